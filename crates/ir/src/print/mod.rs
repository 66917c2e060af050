//! Prints a module as text that LLVM 22 accepts, so that LLVM can judge a pass, or carry on after it.
//!
//! Values and blocks are named by their ids. What LLVM has no single instruction for is spelled as several.

mod body;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Write};

use crate::{
    Attributes, Contents, Denormals, Function, Global, Inlining, Linkage, Module, OpenClArgument, Param, ParamFlags,
    Symbol, Type, Visibility,
};

const HEADER: &str = "target datalayout = \"e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32\
    -p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256\
    -v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9\"\ntarget triple = \"amdgcn-amd-amdhsa\"\n";

impl Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { module: self, out, declarations: BTreeSet::new(), nodes: BTreeMap::new() };
        printer.module()
    }
}

struct Printer<'a> {
    module: &'a Module,
    out: &'a mut dyn Write,
    /// Of the intrinsics called so far.
    declarations: BTreeSet<String>,
    /// The number of each metadata tuple, by its contents.
    nodes: BTreeMap<String, usize>,
}

impl Printer<'_> {
    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        writeln!(self.out, "{HEADER}")?;
        module.globals.iter().try_for_each(|global| self.global(global))?;
        module.functions.iter().try_for_each(|function| self.function(function))?;
        writeln!(self.out)?;
        self.declarations.iter().try_for_each(|declaration| writeln!(self.out, "declare {declaration}"))?;

        let version = module.code_object_version.map(|v| format!("i32 1, !\"amdhsa_code_object_version\", i32 {v}00"));
        self.named_node("llvm.module.flags", version)?;
        self.named_node("opencl.ocl.version", module.opencl_version.map(integers))?;
        self.named_node("llvm.printf.fmts", module.printf_formats.iter().map(|format| format!("!{}", quoted(format))))?;
        let mut nodes: Vec<_> = self.nodes.iter().collect();
        nodes.sort_by_key(|(_, number)| **number);
        nodes.iter().try_for_each(|(contents, number)| writeln!(self.out, "!{number} = !{{{contents}}}"))
    }

    /// A reference to the metadata tuple with these contents.
    fn node(&mut self, contents: String) -> String {
        let next = self.nodes.len();
        format!("!{}", self.nodes.entry(contents).or_insert(next))
    }

    fn named_node(&mut self, name: &str, tuples: impl IntoIterator<Item = String>) -> fmt::Result {
        let nodes: Vec<String> = tuples.into_iter().map(|contents| self.node(contents)).collect();
        if nodes.is_empty() { Ok(()) } else { writeln!(self.out, "!{name} = !{{{}}}", nodes.join(", ")) }
    }

    fn symbol(&self, symbol: Symbol) -> String {
        global_name(self.module.symbol_name(symbol))
    }

    fn global(&mut self, global: &Global) -> fmt::Result {
        let (external, contents) = match &global.contents {
            Contents::External => ("external ", format!("[{} x i8]", global.size)),
            Contents::Undefined => ("", format!("[{} x i8] poison", global.size)),
            Contents::Data { bytes, relocations } => {
                let (mut parts, mut at) = (Vec::new(), 0);
                for relocation in relocations {
                    parts.extend(data(bytes, at, relocation.offset));
                    let (ty, home) =
                        (Type::pointer(relocation.space), Type::pointer(self.module.space(relocation.symbol)));
                    let mut address = self.symbol(relocation.symbol);
                    if relocation.addend != 0 {
                        address = format!("getelementptr (i8, {home} {address}, i64 {})", relocation.addend);
                    }
                    parts.push((
                        ty.to_string(),
                        if ty == home { address } else { format!("addrspacecast ({home} {address} to {ty})") },
                    ));
                    at = relocation.offset + u64::from(ty.store_size());
                }
                parts.extend(data(bytes, at, global.size));
                let types = list(parts.iter().map(|(ty, _)| ty));
                (
                    "",
                    format!(
                        "<{{ {types} }}> <{{ {} }}>",
                        list(parts.iter().map(|(ty, value)| format!("{ty} {value}")))
                    ),
                )
            }
        };
        writeln!(
            self.out,
            "{} = {external}{}addrspace({}) {}{} {contents}, align {}",
            global_name(&global.name),
            linkage(global.linkage, global.visibility, external.is_empty()),
            global.space.0,
            if global.is_externally_initialized { "externally_initialized " } else { "" },
            if global.is_constant { "constant" } else { "global" },
            global.align
        )
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        let names = body::param_names(function);
        let params = function.params.iter().zip(&names.params);
        let params = params.map(|(param, name)| {
            format!("{}{} {name}", self.module.aggregates.show(param.ty), param_attributes(param))
        });
        write!(
            self.out,
            "\n{} {}{}{} {}({}){}{}",
            if function.body.is_some() { "define" } else { "declare" },
            linkage(function.linkage, function.visibility, function.body.is_some()),
            if function.is_kernel { "amdgpu_kernel " } else { "" },
            self.module.aggregates.show(function.result),
            global_name(&function.name),
            list(params),
            if function.body.as_ref().is_some_and(|body| body.is_optimised && !body.has_inlined) {
                " local_unnamed_addr"
            } else {
                ""
            },
            fmt::from_fn(|out| write_attributes(&function.attributes, out)),
        )?;
        let Some(body) = &function.body else { return writeln!(self.out) };
        self.function_metadata(function)?;
        writeln!(self.out, " {{")?;
        self.body(body, &names)?;
        writeln!(self.out, "}}")
    }

    fn function_metadata(&mut self, function: &Function) -> fmt::Result {
        let attributes = &function.attributes;
        let column = |field: fn(&OpenClArgument) -> &Option<String>| {
            let entries = function
                .params
                .iter()
                .map(|param| Some(format!("!{}", quoted(field(param.opencl.as_ref()?).as_ref()?))));
            entries.collect::<Option<Vec<String>>>().filter(|entries| !entries.is_empty()).map(list)
        };
        let attachments = [
            ("reqd_work_group_size", attributes.required_work_group_size.map(integers)),
            ("work_group_size_hint", attributes.work_group_size_hint.map(integers)),
            ("kernel_arg_name", column(|argument| &argument.name)),
            ("kernel_arg_type", column(|argument| &argument.type_name)),
            ("kernel_arg_base_type", column(|argument| &argument.base_type_name)),
            ("kernel_arg_access_qual", column(|argument| &argument.access_qualifier)),
            ("kernel_arg_type_qual", column(|argument| &argument.type_qualifiers)),
        ];
        for (kind, contents) in attachments {
            if let Some(node) = contents.map(|contents| self.node(contents)) {
                write!(self.out, " !{kind} {node}")?;
            }
        }
        Ok(())
    }
}

/// The types and values of arrays that hold the bytes `start..end` of contents whose first bytes are given.
fn data(bytes: &[u8], start: u64, end: u64) -> impl Iterator<Item = (String, String)> {
    let given = &bytes[bytes.len().min(start as usize)..bytes.len().min(end as usize)];
    let parts = [
        (given.len() as u64, format!("c{}", quoted(given))),
        (end - start - given.len() as u64, "zeroinitializer".into()),
    ];
    parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, value)| (format!("[{count} x i8]"), value))
}

fn linkage(linkage: Linkage, visibility: Visibility, is_defined: bool) -> String {
    let linkage = match linkage {
        Linkage::Internal => return "internal ".into(),
        Linkage::Weak if is_defined => "weak ",
        Linkage::LinkOnce => "linkonce_odr ",
        _ => "",
    };
    linkage.to_owned() + ["", "hidden ", "protected "][visibility as usize]
}

fn param_attributes(param: &Param) -> String {
    let mut text = String::new();
    for (name, flag) in param.flags.iter_names() {
        text = text + " " + &name.to_lowercase();
        if flag.intersects(ParamFlags::BYREF | ParamFlags::BYVAL) {
            text += &format!("([{} x i8])", param.pointee_size);
        }
    }
    text + &param.align.map(|align| format!(" align {align}")).unwrap_or_default()
}

fn write_attributes(attributes: &Attributes, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    out.write_str(match attributes.inlining {
        Inlining::Unspecified => "",
        Inlining::Hint => " inlinehint",
        Inlining::Always => " alwaysinline",
        Inlining::Never => " noinline",
    })?;
    let text = |number: Option<u32>| number.map(|number| number.to_string());
    let mode =
        |mode: Denormals| ["ieee,ieee", "preserve-sign,preserve-sign", "dynamic,dynamic"][mode as usize].to_owned();
    let (single, others) = (attributes.denormals_f32, attributes.denormals_f16_f64);
    let waves = |(least, most): (u32, Option<u32>)| most.map_or(least.to_string(), |most| format!("{least},{most}"));
    let known = [
        ("amdgpu-flat-work-group-size", attributes.flat_work_group_size.map(|(least, most)| format!("{least},{most}"))),
        ("amdgpu-max-num-workgroups", attributes.max_work_groups.map(|[x, y, z]| format!("{x},{y},{z}"))),
        ("amdgpu-waves-per-eu", attributes.waves_per_eu.map(waves)),
        ("amdgpu-num-vgpr", text(attributes.num_vgpr)),
        ("amdgpu-num-sgpr", text(attributes.num_sgpr)),
        ("amdgpu-implicitarg-num-bytes", text(attributes.implicit_argument_bytes)),
        ("amdgpu-ieee", attributes.ieee_mode.map(|on| on.to_string())),
        ("amdgpu-dx10-clamp", attributes.dx10_clamp.map(|on| on.to_string())),
        ("amdgpu-memory-bound", attributes.memory_bound.then(|| "true".into())),
        ("amdgpu-wave-limiter", attributes.wave_limiter.then(|| "true".into())),
        ("uniform-work-group-size", attributes.uniform_work_group_size.then(|| "true".into())),
        ("denormal-fp-math", (others != Denormals::Keep).then(|| mode(others))),
        ("denormal-fp-math-f32", (single != others).then(|| mode(single))),
        ("target-cpu", attributes.target_cpu.clone()),
        ("target-features", Some(attributes.target_features.clone()).filter(|features| !features.is_empty())),
    ];
    let known = known.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)));
    for (key, value) in known.chain(attributes.others.iter().map(|(key, value)| (key.as_str(), value))) {
        write!(out, " {}={}", quoted(key), quoted(value))?;
    }
    let mut unused = attributes.unused_inputs.iter_names();
    unused.try_for_each(|(name, _)| write!(out, " \"amdgpu-no-{}\"", name.to_lowercase().replace('_', "-")))
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn integers(numbers: impl IntoIterator<Item = u32>) -> String {
    list(numbers.into_iter().map(|number| format!("i32 {}", number as i32)))
}

fn quoted(text: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.as_ref().iter().map(escape).collect::<String>())
}

/// A name, in quotes if it needs them.
fn identifier(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(&byte));
    if is_plain && !name.starts_with(|first: char| first.is_ascii_digit()) { name.into() } else { quoted(name) }
}

fn global_name(name: &str) -> String {
    format!("@{}", identifier(name))
}
