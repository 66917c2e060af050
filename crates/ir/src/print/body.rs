//! Prints blocks, instructions and constants.

use std::fmt;

use cranelift_entity::EntityRef;

use super::{Printer, identifier, list, param_attributes, quoted};
use crate::{
    Access, Aggregate, AliasScope, Block, Body, Flags, FloatFormat, Function, Intrinsic, Kind, Op, Ordering, Scope,
    Symbol, Type, Value,
};

/// Parameters keep their names, which show in a kernel's metadata. Values and blocks are named to stay clear of them.
pub(super) struct Names {
    pub params: Vec<String>,
    prefix: String,
}

pub(super) fn param_names(function: &Function) -> Names {
    let mut numbers = 0..;
    let name = |name: &str| if name.is_empty() { numbers.next().unwrap_or(0).to_string() } else { identifier(name) };
    let params = function.params.iter().map(|param| param.name.as_str()).map(name).map(|name| format!("%{name}"));
    let mut prefix = String::new();
    let clashes = |name: &str, prefix: &str| {
        let rest = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix(['v', 'b']));
        rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    while function.params.iter().any(|param| clashes(&param.name, &prefix)) {
        prefix.push('_');
    }
    Names { params: params.collect(), prefix }
}

struct BodyPrinter<'a, 'b> {
    printer: &'a mut Printer<'b>,
    body: &'a Body,
    names: &'a Names,
    /// The instruction being printed, and how many helpers it has needed.
    current: Value,
    helpers: u32,
}

impl Printer<'_> {
    pub(super) fn body(&mut self, body: &Body, names: &Names) -> fmt::Result {
        let mut this = BodyPrinter { printer: self, body, names, current: Value::default(), helpers: 0 };
        let dominators = crate::analysis::Dominators::compute(body);
        let unreachable = body.blocks.keys().filter(|&block| !dominators.is_reachable(block));
        for block in dominators.reverse_post_order.iter().copied().chain(unreachable) {
            writeln!(this.printer.out, "{}b{}:", names.prefix, block.index())?;
            for &value in body[block].phis.iter().chain(&body[block].insts) {
                (this.current, this.helpers) = (value, 0);
                let mut text = this.instruction(block, value)?;
                if this.helpers == 0 {
                    text += &this.metadata(value);
                }
                match body.ty(value) {
                    Type::VOID => writeln!(this.printer.out, "  {text}")?,
                    _ => writeln!(this.printer.out, "  {} = {text}", this.name(value))?,
                }
            }
        }
        Ok(())
    }
}

impl BodyPrinter<'_, '_> {
    fn show(&self, ty: Type) -> String {
        self.printer.module.aggregates.show(ty).to_string()
    }

    fn label(&self, block: Block) -> String {
        format!("%{}b{}", self.names.prefix, block.index())
    }

    fn name(&self, value: Value) -> String {
        let (ty, operands) = (self.body.ty(value), self.body.operands(value));
        match self.body[value].op {
            Op::Const(bits) => scalar(ty, bits),
            Op::Zero if ty.is_pointer() && !ty.is_vector() => "null".into(),
            Op::Zero => "zeroinitializer".into(),
            Op::Undef => "undef".into(),
            Op::Address(symbol) => self.printer.symbol(symbol),
            Op::Param(index) => self.names.params[index as usize].clone(),
            Op::Alias => self.name(operands[0]),
            Op::ConstParts => match self.printer.module.aggregates.shape(ty) {
                Some(Aggregate::Array { .. }) => format!("[{}]", self.typed_list(operands)),
                Some(Aggregate::Struct { packed: false, .. }) => format!("{{ {} }}", self.typed_list(operands)),
                Some(Aggregate::Struct { .. }) => format!("<{{ {} }}>", self.typed_list(operands)),
                None if ty.is_vector() => format!("<{}>", self.typed_list(operands)),
                None => {
                    let limbs = operands.iter().rev().map(|&limb| self.body.as_constant(limb).unwrap_or(0));
                    limbs.fold("u0x".to_owned(), |text, limb| format!("{text}{limb:016X}"))
                }
            },
            _ => format!("%{}v{}", self.names.prefix, value.index()),
        }
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", self.show(self.body.ty(value)), self.name(value))
    }

    fn typed_list(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.typed(value)))
    }

    /// Prints an instruction on the way to the current one, and gives its name.
    fn helper(&mut self, text: String) -> Result<String, fmt::Error> {
        self.helpers += 1;
        let name = format!("{}.{}", self.name(self.current), self.helpers);
        writeln!(self.printer.out, "  {name} = {text}").map(|()| name)
    }

    /// The keywords of the flags that LLVM allows on this instruction.
    fn flags(&self, value: Value) -> String {
        let inst = &self.body[value];
        let allowed = match inst.op {
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => Flags::NUW | Flags::NSW,
            Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => Flags::EXACT,
            Op::Or => Flags::DISJOINT,
            Op::ZExt | Op::UiToFp => Flags::NNEG,
            Op::ICmp(_) => Flags::SAMESIGN,
            Op::PtrAdd => Flags::INBOUNDS | Flags::NUW | Flags::NSW,
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FNeg | Op::FCmp(_) => Flags::FAST,
            Op::FpTrunc | Op::FpExt | Op::Select | Op::Phi | Op::Intrinsic(_) if inst.ty.is_float() => Flags::FAST,
            _ => Flags::empty(),
        };
        let name = |flag: Flags| if flag == Flags::NSW && inst.op == Op::PtrAdd { Some("nusw") } else { flag.name() };
        (inst.flags & allowed).iter().filter_map(name).flat_map(|name| [" ", name]).collect()
    }

    fn instruction(&mut self, block: Block, value: Value) -> Result<String, fmt::Error> {
        let body = self.body;
        let (op, ty, operands) = (body[value].op, body.ty(value), body.operands(value));
        let (head, all) = (format!("{}{}", op.describe(), self.flags(value)), self.typed_list(operands));
        let target = |at: usize| format!("label {}", self.label(body[block].succs[at]));
        let pair = || format!("{}, {}", self.typed(operands[0]), self.name(operands[1]));
        Ok(match op {
            Op::Phi => {
                let entries = operands.iter().zip(&body[block].preds);
                let entries =
                    entries.map(|(&operand, &pred)| format!("[ {}, {} ]", self.name(operand), self.label(pred)));
                format!("{head} {} {}", self.show(ty), list(entries))
            }
            Op::UMulHigh | Op::SMulHigh => {
                let (bits, extend) = (ty.element_bits(), if op == Op::UMulHigh { "zext" } else { "sext" });
                let wide = ty.with_element(Type::int(2 * bits));
                let a = self.helper(format!("{extend} {} to {wide}", self.typed(operands[0])))?;
                let b = self.helper(format!("{extend} {} to {wide}", self.typed(operands[1])))?;
                let product = self.helper(format!("mul {wide} {a}, {b}"))?;
                let count =
                    if ty.is_vector() { format!("splat ({} {bits})", wide.element()) } else { bits.to_string() };
                format!("trunc {wide} {} to {ty}", self.helper(format!("lshr {wide} {product}, {count}"))?)
            }
            Op::ICmp(test) => format!("{head} {} {}", test.name().unwrap_or_default(), pair()),
            Op::FCmp(test) => format!("{head} {} {}", test.name().unwrap_or_default(), pair()),
            Op::Bitcast => self.bitcast(operands[0], ty)?,
            Op::LastValue => format!("freeze {all}"),
            Op::PtrAdd => format!("{head} i8, {all}"),
            Op::BuildVector => {
                let mut text = String::new();
                for (index, &element) in operands.iter().enumerate() {
                    let vector = if index == 0 { "undef".to_owned() } else { self.helper(text)? };
                    text = format!("insertelement {ty} {vector}, {}, i32 {index}", self.typed(element));
                }
                text
            }
            Op::ExtractValue(index) | Op::InsertValue(index) => format!("{head} {all}, {index}"),
            Op::Alloca { size, align_log2 } => {
                let count = if operands.is_empty() { all } else { format!(", {all}") };
                format!("alloca [{size} x i8]{count}, align {}, addrspace(5)", 1u64 << align_log2)
            }
            Op::Load(access) => format!("load{} {}, {all}{}", qualifiers(access), self.show(ty), ending(access)),
            Op::Store(access) => {
                format!(
                    "store{} {}{}",
                    qualifiers(access),
                    self.typed_list(&[operands[1], operands[0]]),
                    ending(access)
                )
            }
            Op::AtomicRmw(operation, access) => {
                format!("{head}{} {} {all}{}", volatile(access), operation.name().unwrap_or_default(), ending(access))
            }
            Op::CmpXchg(access) => {
                let metadata = self.metadata(value);
                let pair = self.helper(format!("{head}{} {all}{}{metadata}", volatile(access), ending(access)))?;
                format!("extractvalue {{ {ty}, i1 }} {pair}, 0")
            }
            Op::Fence(access) => format!("fence{}", ordering(access)),
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, value, &head)?,
            Op::Call => {
                let params = match body[operands[0]].op {
                    Op::Address(Symbol::Function(index)) => &self.printer.module.functions[index as usize].params[..],
                    _ => &[],
                };
                let arguments = operands[1..].iter().enumerate().map(|(index, &argument)| {
                    let param = params.get(index).filter(|param| param.ty == body.ty(argument));
                    let attributes = param.map(param_attributes).unwrap_or_default();
                    format!("{}{attributes} {}", self.show(body.ty(argument)), self.name(argument))
                });
                let space = body.ty(operands[0]).address_space().0;
                format!("call addrspace({space}) {} {}({})", self.show(ty), self.name(operands[0]), list(arguments))
            }
            Op::Asm(index) => {
                let asm = &self.printer.module.asm[index as usize];
                let effects = if asm.has_side_effects { " sideeffect" } else { "" };
                format!(
                    "call {} asm{effects} {}, {}({all})",
                    self.show(ty),
                    quoted(&asm.text),
                    quoted(&asm.constraints)
                )
            }
            Op::Jump => format!("br {}", target(0)),
            Op::Branch => format!("br {all}, {}, {}", target(0), target(1)),
            Op::Switch => {
                let cases = (1..operands.len()).map(|at| format!("    {}, {}\n", self.typed(operands[at]), target(at)));
                format!("switch {}, {} [\n{}  ]", self.typed(operands[0]), target(0), cases.collect::<String>())
            }
            Op::Return if operands.is_empty() => "ret void".into(),
            Op::Unreachable => head,
            _ if op.is_binary() => format!("{head} {}", pair()),
            _ if op.is_cast() => format!("{head} {all} to {ty}"),
            _ => format!("{head} {all}"),
        })
    }

    /// LLVM's `bitcast` does not take pointers apart.
    fn bitcast(&mut self, source: Value, to: Type) -> Result<String, fmt::Error> {
        let as_integers = |ty: Type| ty.with_element(Type::int(ty.element_bits()));
        let (from, mut source) = (self.body.ty(source), self.typed(source));
        if from.is_pointer() {
            let integers = as_integers(from);
            source = format!("{integers} {}", self.helper(format!("ptrtoint {source} to {integers}"))?);
        }
        if !to.is_pointer() {
            return Ok(format!("bitcast {source} to {to}"));
        }
        let integers = as_integers(to);
        Ok(format!("inttoptr {integers} {} to {to}", self.helper(format!("bitcast {source} to {integers}"))?))
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, value: Value, head: &str) -> Result<String, fmt::Error> {
        let (body, ty) = (self.body, self.body.ty(value));
        let operands = body.operands(value);
        if intrinsic.is_second_result() {
            return Ok(format!("extractvalue {{ {}, {ty} }} {}.1, 1", body.ty(operands[0]), self.name(operands[0])));
        }
        let types = operands.iter().map(|&operand| body.ty(operand));
        let overloads = intrinsic.signature().overloads(ty, types.clone()).unwrap_or_default();
        let name = overloads.iter().fold(intrinsic.name().to_owned(), |name, &ty| name + "." + &mangled(ty));
        let result = match intrinsic.second_result() {
            Some(Intrinsic::DivScaleFlag) => format!("{{ {ty}, i1 }}"),
            Some(_) => format!("{{ {ty}, {ty} }}"),
            None => ty.to_string(),
        };
        self.printer.declarations.insert(format!("{result} @{name}({})", list(types)));
        let aligns = self.printer.module.note(body, value).argument_align_log2;
        let arguments = operands.iter().enumerate().map(|(at, &operand)| match aligns.get(at) {
            Some(&log2) if log2 > 0 => format!("{} align {} {}", body.ty(operand), 1u64 << log2, self.name(operand)),
            _ => self.typed(operand),
        });
        let call = format!("{result} @{name}({})", list(arguments));
        Ok(match intrinsic.second_result() {
            Some(_) => format!("extractvalue {result} {}, 0", self.helper(format!("call {call}"))?),
            None => format!("call{} {call}", &head[intrinsic.name().len()..]),
        })
    }

    fn metadata(&mut self, value: Value) -> String {
        let (inst, note) = (self.body[value], self.printer.module.note(self.body, value));
        let is_load = matches!(inst.op, Op::Load(_));
        let mut attachments: Vec<(&str, String)> = Vec::new();
        if inst.op.access().is_some() {
            for (kind, flag) in Flags::ATTACHMENTS.into_iter().filter(|&(_, flag)| inst.flags.contains(flag)) {
                attachments.push((kind, if flag == Flags::NONTEMPORAL { "i32 1".into() } else { String::new() }));
            }
            if inst.flags.contains(Flags::NOT_PRIVATE) {
                attachments.push(("noalias.addrspace", "i32 5, i32 6".into()));
            }
            let spaces = [(Flags::SYNC_LDS, "local"), (Flags::SYNC_GLOBAL, "global")].into_iter();
            let tags: Vec<String> = spaces
                .filter(|&(flag, _)| inst.flags.contains(flag))
                .map(|(_, space)| self.printer.node(format!("!\"amdgpu-synchronize-as\", !\"{space}\"")))
                .collect();
            attachments.extend((!tags.is_empty()).then(|| ("mmra", list(tags))));
        }
        if inst.op.access().is_some() || matches!(inst.op, Op::Intrinsic(_)) {
            for (kind, scopes) in [("alias.scope", &note.scopes), ("noalias", &note.disjoint_scopes)] {
                attachments
                    .extend((!scopes.is_empty()).then(|| (kind, list(scopes.iter().map(|&scope| self.scope(scope))))));
            }
        }
        if let Some((start, end)) =
            note.range.filter(|_| inst.ty.is_int() && (is_load || matches!(inst.op, Op::Intrinsic(_))))
        {
            let ty = inst.ty.element();
            attachments.push(("range", format!("{ty} {}, {ty} {}", scalar(ty, start), scalar(ty, end))));
        }
        if note.ulps > 0.0 && inst.ty.is_float() {
            attachments.push(("fpmath", format!("float {}", scalar(Type::F32, note.ulps.to_bits().into()))));
        }
        attachments.into_iter().map(|(kind, contents)| format!(", !{kind} {}", self.printer.node(contents))).collect()
    }

    fn scope(&mut self, scope: AliasScope) -> String {
        let domain = self.printer.node(format!("!\"domain {}\"", scope.domain));
        self.printer.node(format!("!\"scope {}\", {domain}", scope.id))
    }
}

fn scalar(ty: Type, bits: u64) -> String {
    match ty.kind() {
        Kind::Half => format!("0xH{bits:04X}"),
        Kind::BFloat => format!("0xR{bits:04X}"),
        Kind::Float | Kind::Double => format!("0x{:016X}", FloatFormat::of(ty).decode(bits).to_bits()),
        Kind::Pointer if bits == 0 => "null".into(),
        Kind::Pointer => format!("inttoptr (i64 {} to {ty})", bits as i64),
        _ if ty == Type::I1 => (bits != 0).to_string(),
        _ => crate::sign_extend(bits, ty.bits()).to_string(),
    }
}

/// A type as it appears in the name of an intrinsic.
fn mangled(ty: Type) -> String {
    match ty.kind() {
        _ if ty.is_vector() => format!("v{}{}", ty.lanes(), mangled(ty.element())),
        Kind::Pointer => format!("p{}", ty.address_space().0),
        Kind::BFloat => "bf16".into(),
        _ => format!("{}{}", if ty.is_int() { 'i' } else { 'f' }, ty.bits()),
    }
}

fn volatile(access: Access) -> &'static str {
    if access.volatile { " volatile" } else { "" }
}

fn qualifiers(access: Access) -> String {
    format!("{}{}", if access.ordering == Ordering::NotAtomic { "" } else { " atomic" }, volatile(access))
}

fn ordering(access: Access) -> String {
    let scope = access.scope.name().unwrap_or_default();
    let scope = match (access.scope, access.one_address_space) {
        _ if access.ordering == Ordering::NotAtomic => return String::new(),
        (Scope::System, false) => String::new(),
        (Scope::System, true) => " syncscope(\"one-as\")".into(),
        (_, false) => format!(" syncscope(\"{scope}\")"),
        (_, true) => format!(" syncscope(\"{scope}-one-as\")"),
    };
    let orderings = [access.ordering, access.failure_ordering].into_iter().filter_map(Ordering::name);
    orderings.fold(scope, |text, ordering| text + " " + ordering)
}

fn ending(access: Access) -> String {
    format!("{}, align {}", ordering(access), 1u64 << access.align_log2)
}
