//! `memcpy`, `memmove` and `memset` as loads and stores: in a row if the length is a small constant, else in loops.

use smallvec::smallvec;
use wavelift_ir::{Access, AddressSpace, Inst, IntTest, Intrinsic, Op, Type, Value};

use crate::emit::{Emit, Plain, Values, nest};

/// The widest access.
const CHUNK: u32 = 16;
const MAX_UNROLLED_BYTES: u64 = 1024;
/// How many loads may be in flight, each holding registers. A `memmove` is unrolled only if that covers all of it.
const BATCH: usize = 8;

#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    /// A pointer, or the byte to fill with.
    from: Value,
    to_access: Access,
    from_access: Access,
}

pub fn lower(out: &mut Plain, intrinsic: Intrinsic, operands: &[Value], align_log2: [u8; 2]) {
    let &[to, from, length, volatile] = operands else { unreachable!("the verifier has checked the signature") };
    let volatile = out.0.body.as_constant(volatile) == Some(1);
    let [to_access, from_access] = align_log2.map(|align_log2| Access { align_log2, volatile, ..Access::default() });
    let transfer = Transfer { to, from, to_access, from_access };
    let may_overlap =
        intrinsic == Intrinsic::Memmove && out.ty(to).address_space().may_overlap(out.ty(from).address_space());
    let limit = if may_overlap { u64::from(CHUNK) * (BATCH as u64 - 3) } else { MAX_UNROLLED_BYTES };
    if let Some(length) = out.0.body.as_constant(length).filter(|&length| length <= limit) {
        return transfer.unrolled(out, length as u32);
    }
    let counter = if out.ty(length).bits() <= 32 || out.ty(to).bits() == 32 { Type::I32 } else { Type::I64 };
    let length = out.fit(length, counter);
    let (zero, whole) = (out.constant(counter, 0), out.and(length, -i64::from(CHUNK)));
    let forwards = |out: &mut Plain| {
        transfer.in_loop(out, zero, whole, CHUNK, false);
        transfer.in_loop(out, whole, length, 1, false);
        Values::new()
    };
    if !may_overlap {
        forwards(out);
        return;
    }
    let common = if out.ty(to) == out.ty(from) { out.ty(to) } else { Type::pointer(AddressSpace::FLAT) };
    let is_downwards =
        nest!(out: icmp(IntTest::Ule, cast(Op::AddrSpaceCast, to, common), cast(Op::AddrSpaceCast, from, common)));
    out.if_else(is_downwards, forwards, |out| {
        transfer.in_loop(out, whole, length, 1, true);
        transfer.in_loop(out, zero, whole, CHUNK, true);
        Values::new()
    });
}

impl Transfer {
    fn unrolled(self, out: &mut Plain, length: u32) {
        let mut pieces = Vec::new();
        let mut offset = 0;
        while offset < length {
            let left = (length - offset).min(CHUNK);
            let bytes = if left >= 4 { left & !3 } else { left.min(2) };
            pieces.push((offset, bytes));
            offset += bytes;
        }
        for batch in pieces.chunks(BATCH) {
            let values: Vec<Value> = batch.iter().map(|&(offset, bytes)| self.fetch(out, offset, bytes)).collect();
            let store = Inst::new(Op::Store(self.to_access), Type::VOID);
            values
                .into_iter()
                .zip(batch)
                .for_each(|(value, &(offset, _))| out.store_part(store, value, self.to, offset));
        }
    }

    fn fetch(self, out: &mut Plain, offset: u32, bytes: u32) -> Value {
        let ty = if bytes > 4 { Type::I32.vector(bytes / 4) } else { Type::int(8 * bytes) };
        if out.ty(self.from).is_pointer() {
            return out.load_part(Inst::new(Op::Load(self.from_access), ty), ty, self.from, offset);
        }
        let element = nest!(out: mul(fit(self.from, ty.element()), 0x0101_0101));
        if ty.is_vector() { out.op(Op::BuildVector, ty, &vec![element; ty.lanes() as usize]) } else { element }
    }

    /// Moves the bytes from `start` to `end`, `step` at a time.
    fn in_loop(self, out: &mut Plain, start: Value, end: Value, step: u32, backwards: bool) {
        let iteration = |out: &mut Plain, carried: &[Value]| {
            let next = if backwards { out.sub(carried[0], step) } else { out.add(carried[0], step) };
            let position = if backwards { next } else { carried[0] };
            let piece = Transfer {
                to: out.offset(self.to, position),
                from: if out.ty(self.from).is_pointer() { out.offset(self.from, position) } else { self.from },
                to_access: self.to_access.at_offset(step),
                from_access: self.from_access.at_offset(step),
            };
            piece.unrolled(out, step);
            (smallvec![next], out.icmp(IntTest::Ne, next, if backwards { start } else { end }))
        };
        let run = |out: &mut Plain| {
            out.repeat(&[if backwards { end } else { start }], iteration);
            Values::new()
        };
        let has_bytes = out.icmp(IntTest::Ne, start, end);
        out.if_else(has_bytes, run, |_| Values::new());
    }
}
