//! The object that each pointer points into, and from that, which accesses may touch the same memory.

use cranelift_entity::EntityRef;

use crate::{AddressSpace, Block, Body, Flags, Function, Intrinsic, Module, Note, Op, ParamFlags, Symbol, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// An `alloca` or a `noalias` parameter: memory that only pointers derived from this value reach.
    Own(Value),
    Global(u32),
    /// What some other parameter points to.
    Argument,
    Unknown,
}

impl Object {
    pub fn may_overlap(self, other: Object) -> bool {
        use Object::*;
        self == other
            || matches!((self, other), (Unknown, _) | (_, Unknown) | (Argument, Global(_)) | (Global(_), Argument))
    }
}

impl AddressSpace {
    /// Whether pointers into the two can reach the same memory.
    pub fn may_overlap(self, other: AddressSpace) -> bool {
        let is_apart = |space| matches!(space, AddressSpace::LDS | AddressSpace::PRIVATE | AddressSpace::REGION);
        self == other
            || self == AddressSpace::FLAT
            || other == AddressSpace::FLAT
            || !is_apart(self) && !is_apart(other)
    }
}

pub struct Objects {
    /// None for what is no pointer, or points nowhere.
    table: Vec<Option<Object>>,
}

impl Objects {
    /// `order` lists blocks after their dominators.
    pub fn compute(module: &Module, function: &Function, body: &Body, order: &[Block]) -> Objects {
        let floating = |value: Value| match body[value].op {
            Op::Param(index) if function.params[index as usize].flags.contains(ParamFlags::NOALIAS) => {
                Some(Object::Own(value))
            }
            Op::Param(_) => Some(Object::Argument),
            // The variables that name dynamic LDS all start at the same address.
            Op::Address(Symbol::Global(index)) if module.globals[index as usize].size > 0 => {
                Some(Object::Global(index))
            }
            Op::Undef => None,
            op => op.is_floating().then_some(Object::Unknown),
        };
        let mut table: Vec<Option<Object>> = (0..body.value_count()).map(Value::new).map(floating).collect();
        let values = order.iter().flat_map(|&block| body[block].phis.iter().chain(&body[block].insts));
        let mut pointers = Vec::new();
        values.filter(|&&value| body.ty(value).is_pointer()).for_each(|&value| pointers.push(value));
        // Phis start from the hope that their loops stay in one object. Each round can only give hopes up.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &pointers {
                let operands = body.operands(value);
                let common = |sources: &[Value]| {
                    let objects = sources.iter().filter_map(|source| table[source.index()]);
                    objects.reduce(|a, b| if a == b { a } else { Object::Unknown })
                };
                let object = match body[value].op {
                    Op::PtrAdd | Op::AddrSpaceCast | Op::Freeze | Op::LastValue => table[operands[0].index()],
                    Op::Intrinsic(Intrinsic::MakeBufferRsrc | Intrinsic::Ptrmask) => table[operands[0].index()],
                    Op::Phi => common(operands),
                    Op::Select => common(&operands[1..]),
                    Op::Alloca { .. } => Some(Object::Own(value)),
                    Op::Load(_) if body[value].flags.contains(Flags::NOALIAS) => Some(Object::Own(value)),
                    Op::Load(_) if is_in_kernarg_segment(body, operands[0]) => Some(Object::Argument),
                    _ => Some(Object::Unknown),
                };
                changed |= std::mem::replace(&mut table[value.index()], object) != object;
            }
        }
        Objects { table }
    }

    pub fn of(&self, pointer: Value) -> Object {
        self.table.get(pointer.index()).copied().flatten().unwrap_or(Object::Unknown)
    }

    /// Whether two accesses may touch the same byte.
    pub fn may_alias(&self, module: &Module, body: &Body, a: Location, b: Location) -> bool {
        let space = |location: Location| body.ty(location.pointer).address_space();
        let ((a_base, a_offset), (b_base, b_offset)) =
            (body.base_and_offset(a.pointer), body.base_and_offset(b.pointer));
        let ends_before =
            |location: Location, distance: i64| location.bytes.is_some_and(|bytes| distance >= bytes.into());
        let (a_note, b_note) = (module.note(body, a.access), module.note(body, b.access));
        let distance = b_offset.wrapping_sub(a_offset);
        space(a).may_overlap(space(b))
            && self.of(a.pointer).may_overlap(self.of(b.pointer))
            && !(a_base == b_base && (ends_before(a, distance) || ends_before(b, distance.wrapping_neg())))
            && !is_excluded(a_note, b_note)
            && !is_excluded(b_note, a_note)
    }
}

/// The memory that an instruction touches through one pointer.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub access: Value,
    pub pointer: Value,
    /// From the pointer on. None if it may touch any part of the object.
    pub bytes: Option<u32>,
}

impl Body {
    /// A pointer as another pointer plus a constant.
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        match (self[pointer].op, self.operands(pointer)) {
            (Op::PtrAdd, &[base, offset]) if let Some(offset) = self.as_signed(offset) => (base, offset),
            _ => (pointer, 0),
        }
    }

    /// What an instruction touches through its pointer operands, if it is an access or an intrinsic.
    pub fn locations(&self, access: Value) -> impl Iterator<Item = Location> {
        let operands = self.operands(access);
        let (pointers, ty) = match self[access].op {
            Op::Load(_) => (operands, Some(self.ty(access))),
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => (&operands[..1], Some(self.ty(operands[1]))),
            Op::Intrinsic(intrinsic) if intrinsic.touches_memory() => (operands, None),
            _ => (&operands[..0], None),
        };
        let bytes = ty.filter(|ty| !ty.is_aggregate()).map(|ty| ty.store_size());
        pointers.iter().filter(|&&each| self.ty(each).is_pointer()).map(move |&pointer| Location {
            access,
            pointer,
            bytes,
        })
    }
}

fn is_in_kernarg_segment(body: &Body, pointer: Value) -> bool {
    body[body.base_and_offset(pointer).0].op == Op::Intrinsic(Intrinsic::KernargSegmentPtr)
}

/// Whether, in some domain, `other` stays out of all the scopes that `access` is in.
fn is_excluded(access: &Note, other: &Note) -> bool {
    let mut domains = access.scopes.chunk_by(|a, b| a.domain == b.domain);
    domains.any(|scopes| scopes.iter().all(|scope| other.disjoint_scopes.binary_search(scope).is_ok()))
}
