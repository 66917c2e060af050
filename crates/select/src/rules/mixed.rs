//! Single-precision arithmetic that starts from halves or ends in one.
//!
//! `v_fma_mix` widens any of its sources and can round its result. A product or a sum is a fused multiply-add too, with
//! an addend of minus zero or a factor of one, and gives the same bits.

use wavelift_ir::{Op, Type, Value};
use wavelift_isa::Op as Hw;
use wavelift_mir::{Arg, Bank};

use crate::emit::{Extras, Src};
use crate::selector::{Field, Selector};

const ONE: u32 = 1f32.to_bits();

impl Selector<'_> {
    /// The half that `value` extends, if it is in a register and is not extended outside the current loop.
    fn widened_half(&self, value: Value) -> Option<Value> {
        let half = (self.body[value].op == Op::FpExt).then(|| self.body.operand(value, 0))?;
        let is_near = self.shape.loops.depth(self.home(value)) >= self.shape.loops.depth(self.block);
        (self.body.ty(half) == Type::F16 && is_near && self.field(half).dword.reg().is_some()).then_some(half)
    }

    fn mixed_source(&mut self, term: Value) -> Src {
        let Some(half) = self.widened_half(term) else {
            let src = self.float_source(term);
            return self.single_source(src);
        };
        Src { flip: true, ..self.float_source(half) }
    }

    /// The instruction takes no literal, and it is not settled whether an inline constant is a float or a half there.
    /// Only zero is the same either way.
    fn single_source(&mut self, src: Src) -> Src {
        if src.constant().is_some_and(|bits| bits != 0) { self.out.source_in(src, Bank::Scalar) } else { src }
    }

    /// The sources of the `v_fma_mix` that computes a float, if it has a half to widen or `is_rounded` to one.
    pub fn mixed_sources(&mut self, value: Value, is_rounded: bool) -> Option<[Src; 3]> {
        (self.body.ty(value) == Type::F32).then_some(())?;
        let signed = |src: Src, negate: bool| Src { neg: src.neg ^ negate, ..src };
        if let Some((terms, [product, addend])) = self.fusable(value) {
            (is_rounded || terms.iter().any(|&term| self.widened_half(term).is_some())).then_some(())?;
            let [a, b, c] = terms.map(|term| self.mixed_source(term));
            return Some([signed(a, product), b, signed(c, addend)]);
        }
        let op = Some(self.body[value].op).filter(|op| matches!(op, Op::FMul | Op::FAdd | Op::FSub))?;
        let terms = [0, 1].map(|index| self.body.operand(value, index));
        (is_rounded || terms.iter().any(|&term| self.widened_half(term).is_some())).then_some(())?;
        let [a, b] = terms.map(|term| self.mixed_source(term));
        Some(if op == Op::FMul {
            [a, b, signed(0.into(), true)]
        } else {
            [a, self.single_source(ONE.into()), signed(b, op == Op::FSub)]
        })
    }

    /// Rounds a float to a half. With `low`, the result goes in the high half of that register.
    pub fn round_to_half(&mut self, float: Value, low: Option<Arg>) -> Arg {
        if let Some(srcs) = self.is_foldable(float).then(|| self.mixed_sources(float, true)).flatten() {
            let op = if low.is_some() { Hw::V_FMA_MIXHI_F16 } else { Hw::V_FMA_MIXLO_F16 };
            return self.out.valu_with(op, &srcs, Extras { old: low.map(Src::from), ..Extras::default() }).0.low();
        }
        let extras = low.map_or_else(Extras::default, |low| Extras::into_high_half(self.out.target, low));
        let src = self.float_source(float);
        self.out.valu_with(Hw::V_CVT_F16_F32, &[src], extras).0.low()
    }

    /// If `high` is a float rounded for this use alone, rounds it straight into the register that holds `low`.
    pub fn round_into_high_half(&mut self, high: Value, low: Field) -> Option<Arg> {
        let float =
            (self.body[high].op == Op::FpTrunc && self.is_foldable(high)).then(|| self.body.operand(high, 0))?;
        let fits = low.byte == 0 && self.out.is_vector(low.dword) && self.body.ty(high) == Type::F16;
        (fits && self.body.ty(float) == Type::F32).then(|| self.round_to_half(float, Some(low.dword)))
    }
}
