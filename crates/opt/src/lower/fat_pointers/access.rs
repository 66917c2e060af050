//! A load, a store or an atomic through a fat pointer, as buffer intrinsics.
//!
//! The intrinsics have no ordering, so fences around them give it.

use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{Access, AtomicOp, Error, Flags, Inst, Op, Ordering, Type, Value};

use crate::emit::{Emit, Plain, Values};

/// The bit of a buffer intrinsic's last operand that makes it volatile, and so pass the caches.
const VOLATILE: u32 = 1 << 31;

/// `parts` are the pointer's, and `data` the other operands. The result of a store means nothing.
pub fn lower(out: &mut Plain, inst: Inst, parts: &[Value], data: &[Value]) -> Result<Value, Error> {
    use Ordering::{AcqRel, Acquire, Release, SeqCst};
    let access = inst.op.access().expect("it is an access");
    let fence = |out: &mut Plain, ordering| {
        let Access { scope, one_address_space, .. } = access;
        out.op(Op::Fence(Access { ordering, scope, one_address_space, ..Access::default() }), Type::VOID, &[]);
    };
    let orderings = [access.ordering, access.failure_ordering];
    if orderings.iter().any(|ordering| matches!(ordering, Release | AcqRel | SeqCst)) {
        fence(out, Release);
    }
    let is_one_way = matches!(inst.op, Op::Load(_) | Op::Store(_));
    let is_volatile = is_one_way && (access.volatile || access.ordering > Ordering::Unordered);
    let buffer =
        Buffer { parts, policy: if is_volatile { VOLATILE } else { 0 }, flags: inst.flags & Flags::NONTEMPORAL };
    let result = match inst.op {
        Op::Load(_) => buffer.load(out, inst.ty, !access.is_plain()),
        Op::Store(_) => buffer.store(out, data[0]),
        Op::AtomicRmw(operation, _) => {
            let unsupported = || Error::new(inst.line, "buffers have no instruction for this atomic operation");
            let ty = if operation.is_float() { inst.ty } else { Type::int(inst.ty.bits()) };
            let data = [out.bitcast(data[0], ty)];
            let old = buffer.call(out, atomic(operation).ok_or_else(unsupported)?, ty, &data, 0);
            out.bitcast(old, inst.ty)
        }
        _ => {
            let ty = Type::int(inst.ty.bits());
            let data = [data[1], data[0]].map(|operand| out.bitcast(operand, ty));
            let old = buffer.call(out, [RawPtrBufferAtomicCmpswap, StructPtrBufferAtomicCmpswap], ty, &data, 0);
            out.bitcast(old, inst.ty)
        }
    };
    if orderings.iter().any(|ordering| matches!(ordering, Acquire | AcqRel | SeqCst)) {
        fence(out, Acquire);
    }
    Ok(result)
}

/// An intrinsic without an index, and with one.
type Forms = [Intrinsic; 2];

fn atomic(operation: AtomicOp) -> Option<Forms> {
    Some(match operation {
        AtomicOp::Xchg => [RawPtrBufferAtomicSwap, StructPtrBufferAtomicSwap],
        AtomicOp::Add => [RawPtrBufferAtomicAdd, StructPtrBufferAtomicAdd],
        AtomicOp::Sub => [RawPtrBufferAtomicSub, StructPtrBufferAtomicSub],
        AtomicOp::And => [RawPtrBufferAtomicAnd, StructPtrBufferAtomicAnd],
        AtomicOp::Or => [RawPtrBufferAtomicOr, StructPtrBufferAtomicOr],
        AtomicOp::Xor => [RawPtrBufferAtomicXor, StructPtrBufferAtomicXor],
        AtomicOp::Max => [RawPtrBufferAtomicSmax, StructPtrBufferAtomicSmax],
        AtomicOp::Min => [RawPtrBufferAtomicSmin, StructPtrBufferAtomicSmin],
        AtomicOp::UMax => [RawPtrBufferAtomicUmax, StructPtrBufferAtomicUmax],
        AtomicOp::UMin => [RawPtrBufferAtomicUmin, StructPtrBufferAtomicUmin],
        AtomicOp::UIncWrap => [RawPtrBufferAtomicInc, StructPtrBufferAtomicInc],
        AtomicOp::UDecWrap => [RawPtrBufferAtomicDec, StructPtrBufferAtomicDec],
        AtomicOp::FAdd => [RawPtrBufferAtomicFadd, StructPtrBufferAtomicFadd],
        AtomicOp::FMax => [RawPtrBufferAtomicFmax, StructPtrBufferAtomicFmax],
        AtomicOp::FMin => [RawPtrBufferAtomicFmin, StructPtrBufferAtomicFmin],
        _ => return None,
    })
}

/// The type in which a value of `bytes` moves, and how many of its elements one instruction takes.
fn carrier(bytes: u32) -> (Type, usize) {
    let unit = 1 << bytes.trailing_zeros().min(2);
    (vector_or_scalar(Type::int(8 * unit), (bytes / unit) as usize), if unit == 4 { 4 } else { 1 })
}

fn vector_or_scalar(element: Type, lanes: usize) -> Type {
    if lanes == 1 { element } else { element.vector(lanes as u32) }
}

fn elements(out: &mut Plain, value: Value) -> Values {
    let ty = out.ty(value);
    (0..ty.lanes()).map(|lane| if ty.is_vector() { out.element(value, lane) } else { value }).collect()
}

fn join(out: &mut Plain, elements: &[Value]) -> Value {
    let ty = vector_or_scalar(out.ty(elements[0]), elements.len());
    if ty.is_vector() { out.op(Op::BuildVector, ty, elements) } else { elements[0] }
}

/// The same bits as another type, with zeros added or dropped if one of the two does not fill its bytes.
fn reinterpret(out: &mut Plain, mut value: Value, ty: Type) -> Value {
    if out.ty(value).bits() != ty.bits() {
        value = out.bitcast(value, Type::int(out.ty(value).bits()));
        value = out.fit(value, Type::int(ty.bits()));
    }
    out.bitcast(value, ty)
}

struct Buffer<'a> {
    parts: &'a [Value],
    policy: u32,
    flags: Flags,
}

impl Buffer<'_> {
    /// Accesses the buffer `bytes` after the pointer.
    fn call(&self, out: &mut Plain, forms: Forms, ty: Type, data: &[Value], bytes: u32) -> Value {
        let mut operands = Values::from_slice(data);
        operands.extend(self.parts[1..].iter().rev().copied());
        let mut offset = self.parts[0];
        if bytes > 0 {
            offset = out.add(offset, bytes);
        }
        operands.extend([offset, out.constant(Type::I32, 0), out.constant(Type::I32, self.policy)]);
        out.0.flagged(Op::Intrinsic(forms[self.parts.len() - 2]), ty, self.flags, &operands)
    }

    fn load(&self, out: &mut Plain, ty: Type, must_stay: bool) -> Value {
        let forms = match must_stay {
            true => [RawPtrAtomicBufferLoad, StructPtrAtomicBufferLoad],
            false => [RawPtrBufferLoad, StructPtrBufferLoad],
        };
        let ((whole, at_once), mut loaded) = (carrier(ty.store_size()), Values::new());
        while let left @ 1.. = whole.lanes() as usize - loaded.len() {
            let offset = loaded.len() as u32 * whole.element().store_size();
            let piece = self.call(out, forms, vector_or_scalar(whole.element(), left.min(at_once)), &[], offset);
            loaded.extend(elements(out, piece));
        }
        let whole = join(out, &loaded);
        reinterpret(out, whole, ty)
    }

    fn store(&self, out: &mut Plain, value: Value) -> Value {
        let (ty, at_once) = carrier(out.ty(value).store_size());
        let whole = reinterpret(out, value, ty);
        for (index, chunk) in (0..).zip(elements(out, whole).chunks(at_once)) {
            let (piece, offset) = (join(out, chunk), index * at_once as u32 * ty.element().store_size());
            self.call(out, [RawPtrBufferStore, StructPtrBufferStore], Type::VOID, &[piece], offset);
        }
        value
    }
}
