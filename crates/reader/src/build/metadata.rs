//! The meaning of the metadata that affects code. Nodes are asked for only when something needs them.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use wavelift_ir::{AddressSpace, AliasScope, Attributes, Error, Flags, Function, Inst, Module, Note, Type};

use super::Result;

/// Where the input holds a metadata node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub position: u32,
    pub line: u32,
}

pub enum Item {
    Integer(u64),
    Float(f64),
    String(String),
    /// Equal for references to the same node.
    Node(Node),
    /// Any other constant, such as one that is there only for its type.
    Typed(Type),
    Other,
}

pub trait Metadata {
    /// The node that a reference leads to.
    fn follow(&mut self, reference: Node) -> Result<Node>;

    fn tuple(&mut self, node: Node) -> Result<Vec<Item>>;

    /// The tuples that a tuple lists.
    fn tuples(&mut self, node: Node) -> Result<Vec<(Node, Vec<Item>)>> {
        let nodes = self
            .tuple(node)?
            .into_iter()
            .filter_map(|item| if let Item::Node(node) = item { Some(node) } else { None });
        nodes.map(|node| Ok((node, self.tuple(node)?))).collect()
    }
}

/// The kinds of metadata on instructions whose content matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attachment {
    Range,
    FpMath,
    AliasScope,
    NoAlias,
    NoAliasAddressSpace,
    Mmra,
    Loop,
}

impl Attachment {
    pub fn named(name: &[u8]) -> Option<Attachment> {
        Some(match name {
            b"range" => Attachment::Range,
            b"fpmath" => Attachment::FpMath,
            b"alias.scope" => Attachment::AliasScope,
            b"noalias" => Attachment::NoAlias,
            b"noalias.addrspace" => Attachment::NoAliasAddressSpace,
            b"mmra" => Attachment::Mmra,
            b"llvm.loop" => Attachment::Loop,
            _ => return None,
        })
    }
}

/// What attaching a node to an instruction with a given note has come to before: flags, and a new note.
#[derive(Default)]
pub struct Meanings(FxHashMap<(u32, Attachment, Node), (Flags, u32)>);

impl Meanings {
    pub fn apply(
        &mut self,
        notes: &mut Vec<Note>,
        inst: &mut Inst,
        kind: Attachment,
        node: Node,
        metadata: &mut impl Metadata,
    ) -> Result<()> {
        let node = metadata.follow(node)?;
        let (flags, note) = match self.0.entry((inst.note, kind, node)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                let mut note = notes[inst.note as usize].clone();
                let flags = interpret(&mut note, kind, node, metadata)?;
                notes.push(note);
                *slot.insert((flags, notes.len() as u32 - 1))
            }
        };
        (inst.flags, inst.note) = (inst.flags | flags, note);
        Ok(())
    }
}

fn interpret(note: &mut Note, kind: Attachment, node: Node, metadata: &mut impl Metadata) -> Result<Flags> {
    let mut flags = Flags::empty();
    match (kind, &metadata.tuple(node)?[..]) {
        (Attachment::Range, &[Item::Integer(start), Item::Integer(end)]) if start != end => {
            note.range = Some((start, end))
        }
        (Attachment::FpMath, &[Item::Float(ulps)]) => note.ulps = ulps as f32,
        (Attachment::AliasScope, _) => note.scopes = scopes(node, metadata)?,
        (Attachment::NoAlias, _) => note.disjoint_scopes = scopes(node, metadata)?,
        (Attachment::NoAliasAddressSpace, ranges) => {
            let private = u64::from(AddressSpace::PRIVATE.0);
            let excludes = |range: &[Item]| matches!(*range, [Item::Integer(start), Item::Integer(end)] if (start..end).contains(&private));
            flags.set(Flags::NOT_PRIVATE, ranges.chunks(2).any(excludes));
        }
        (Attachment::Loop, _) => flags = metadata.tuples(node)?.iter().map(|(_, hint)| unrolling(hint)).collect(),
        (Attachment::Mmra, tag @ [Item::String(_), ..]) => flags = synchronized_space(tag),
        (Attachment::Mmra, _) => {
            flags = metadata.tuples(node)?.iter().map(|(_, tag)| synchronized_space(tag)).collect()
        }
        _ => {}
    }
    Ok(flags)
}

/// What one of a loop's hints says about unrolling.
fn unrolling(hint: &[Item]) -> Flags {
    match hint {
        [Item::String(name)] if **name == *"llvm.loop.unroll.disable" => Flags::NO_UNROLL,
        [Item::String(name)] if **name == *"llvm.loop.unroll.enable" || **name == *"llvm.loop.unroll.full" => {
            Flags::UNROLL
        }
        _ => Flags::empty(),
    }
}

fn scopes(list: Node, metadata: &mut impl Metadata) -> Result<Vec<AliasScope>> {
    let scope = |(node, items): (Node, Vec<Item>)| match items.get(1) {
        Some(Item::Node(domain)) => Ok(AliasScope { domain: domain.position, id: node.position }),
        _ => Err(Error::new(node.line, "an alias scope must name its domain")),
    };
    let mut scopes = metadata.tuples(list)?.into_iter().map(scope).collect::<Result<Vec<_>>>()?;
    scopes.sort_unstable();
    Ok(scopes)
}

fn synchronized_space(tag: &[Item]) -> Flags {
    let [Item::String(key), Item::String(space)] = tag else { return Flags::empty() };
    match (key.as_str(), space.as_str()) {
        ("amdgpu-synchronize-as" | "amdgpu-as", "local") => Flags::SYNC_LDS,
        ("amdgpu-synchronize-as" | "amdgpu-as", "global") => Flags::SYNC_GLOBAL,
        _ => Flags::empty(),
    }
}

/// Where the register that `llvm.read_register` names lies in the mask of active lanes: its first bit and its width.
pub fn exec_field(name: Node, metadata: &mut impl Metadata) -> Result<Option<(u64, u32)>> {
    let [Item::String(name)] = &metadata.tuple(name)?[..] else { return Ok(None) };
    let fields = [("exec", (0, 64)), ("exec_lo", (0, 32)), ("exec_hi", (32, 32))];
    Ok(fields.into_iter().find(|field| field.0 == name).map(|field| field.1))
}

pub fn apply_to_function(function: &mut Function, kind: &[u8], node: Node, metadata: &mut impl Metadata) -> Result<()> {
    if let Some(column) = kind.strip_prefix(b"kernel_arg_") {
        for (param, item) in function.params.iter_mut().zip(metadata.tuple(node)?) {
            let Item::String(text) = item else { break };
            let argument = param.opencl.get_or_insert_default();
            *match column {
                b"name" => &mut argument.name,
                b"type" => &mut argument.type_name,
                b"base_type" => &mut argument.base_type_name,
                b"access_qual" => &mut argument.access_qualifier,
                b"type_qual" => &mut argument.type_qualifiers,
                _ => break,
            } = Some(text);
        }
    } else if kind == b"vec_type_hint" {
        if let [Item::Typed(ty), Item::Integer(is_signed)] = metadata.tuple(node)?[..] {
            function.attributes.vector_type_hint = opencl_name(ty, is_signed != 0);
        }
    } else if matches!(kind, b"reqd_work_group_size" | b"work_group_size_hint") {
        let [Item::Integer(x), Item::Integer(y), Item::Integer(z)] = metadata.tuple(node)?[..] else {
            return Err(Error::new(node.line, "a workgroup size needs three numbers"));
        };
        let (sizes, limit) = (Some([x, y, z].map(|size| size as u32)), Attributes::MAX_WORK_GROUP_SIZE);
        if kind == b"work_group_size_hint" {
            function.attributes.work_group_size_hint = sizes;
        } else if (1..=limit.into()).contains(&x.saturating_mul(y).saturating_mul(z)) {
            function.attributes.required_work_group_size = sizes;
        } else {
            return Err(Error::new(node.line, format!("a workgroup must have from 1 to {limit} work-items")));
        }
    }
    Ok(())
}

fn opencl_name(ty: Type, is_signed: bool) -> Option<String> {
    let element = match ty.element() {
        Type::I8 => "char",
        Type::I16 => "short",
        Type::I32 => "int",
        Type::I64 => "long",
        Type::F16 => "half",
        Type::F32 => "float",
        Type::F64 => "double",
        _ => return None,
    };
    let sign = if ty.is_int() && !is_signed { "u" } else { "" };
    Some(if ty.is_vector() { format!("{sign}{element}{}", ty.lanes()) } else { format!("{sign}{element}") })
}

pub fn apply_to_module(module: &mut Module, name: &[u8], node: Node, metadata: &mut impl Metadata) -> Result<()> {
    if !matches!(name, b"llvm.module.flags" | b"llvm.printf.fmts" | b"opencl.ocl.version") {
        return Ok(());
    }
    for (entry, items) in metadata.tuples(node)? {
        match (name, &items[..]) {
            (b"llvm.module.flags", [_, Item::String(key), Item::Integer(version)])
                if matches!(key.as_str(), "amdhsa_code_object_version" | "amdgpu_code_object_version") =>
            {
                if !matches!(version, 400 | 500 | 600) {
                    return Err(Error::new(entry.line, format!("code object version {version} is not supported")));
                }
                module.code_object_version = Some((version / 100) as u8);
            }
            (b"llvm.printf.fmts", [Item::String(format)]) => module.printf_formats.push(format.clone()),
            (b"opencl.ocl.version", &[Item::Integer(major), Item::Integer(minor)]) => {
                module.opencl_version.get_or_insert([major as u32, minor as u32]);
            }
            _ => {}
        }
    }
    Ok(())
}
