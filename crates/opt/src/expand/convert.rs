//! Conversions between types, by way of those that the hardware has.

use wavelift_ir::{Flags, FloatFormat, FloatTest, Inst, IntTest, Intrinsic, Op, Type, Value, power_of_two};

use super::Expander;
use crate::emit::{Emit, Values, nest};

impl Expander<'_> {
    pub(super) fn conversion(&mut self, inst: Inst, a: Value) -> Option<Value> {
        let (from, to) = (self.ty(a), inst.ty);
        Some(match inst.op {
            Op::Trunc | Op::ZExt | Op::SExt => self.resize_odd(inst.op, a, to),
            Op::PtrToInt => nest!(self: fit(bitcast(a, Type::int(from.bits())), to)),
            Op::IntToPtr => nest!(self: bitcast(fit(a, Type::int(to.bits())), to)),
            Op::Bitcast if from.bits() > 32 && from.bits().is_multiple_of(32) => self.reinterpret(a, to),
            Op::FpExt if from == Type::BF16 => {
                nest!(self: convert(bitcast(shl(fit(bitcast(a, Type::I16), Type::I32), 16), Type::F32), to))
            }
            Op::FpExt => nest!(self: convert(convert(a, Type::F32), to)),
            Op::FpTrunc if from == Type::F32 => self.round_to_bfloat(a, inst.flags),
            Op::FpTrunc if inst.flags.contains(Flags::AFN) => nest!(self: convert(convert(a, Type::F32), to)),
            Op::FpTrunc => nest!(self: convert(round_to_odd(a), to)),
            Op::UiToFp | Op::SiToFp => self.integer_to_float(inst.op, a, to),
            Op::FpToUi | Op::FpToSi => self.float_to_integer(inst.op, a, to),
            _ => return None,
        })
    }

    /// Between a wide integer and something else of whole dwords.
    fn reinterpret(&mut self, a: Value, to: Type) -> Value {
        let dwords = Type::I32.vector(to.dwords());
        if super::is_odd(to) {
            let vector = self.bitcast(a, dwords);
            let words: Values = (0..dwords.lanes()).map(|lane| self.element(vector, lane)).collect();
            return self.of_words(to, words);
        }
        let words = self.words(a);
        nest!(self: bitcast(op(Op::BuildVector, dwords, &words[..dwords.lanes() as usize]), to))
    }

    /// Adds just under half of what is dropped, or half if the rest is odd. That could turn a NaN into another number.
    fn round_to_bfloat(&mut self, a: Value, flags: Flags) -> Value {
        let bits = self.bitcast(a, Type::I32);
        let mut rounded = nest!(self: add(add(and(lshr(bits, 16), 1), bits), 0x7fff));
        if !flags.contains(Flags::NNAN) {
            let quiet = FloatFormat::of(Type::F32).least_normal() >> 1;
            rounded = nest!(self: select(fcmp(FloatTest::UNO, a, a), or(bits, quiet), rounded));
        }
        nest!(self: bitcast(fit(lshr(rounded, 16), Type::I16), Type::BF16))
    }

    /// A double as a float whose last bit says whether anything was lost, so that rounding it again is harmless
    /// (Boldo and Melquiond, 2005).
    fn round_to_odd(&mut self, a: Value) -> Value {
        let nearest = self.convert(a, Type::F32);
        let (back, bits) = (self.convert(nearest, Type::F64), self.bitcast(nearest, Type::I32));
        let towards_zero = nest!(self: sub(bits, fit(fcmp(FloatTest::OGT, fabs(back), fabs(a)), Type::I32)));
        nest!(self: bitcast(or(towards_zero, fit(fcmp(FloatTest::ONE, back, a), Type::I32)), Type::F32))
    }

    fn integer_to_float(&mut self, op: Op, a: Value, to: Type) -> Value {
        let (from, signed) = (self.ty(a), op == Op::SiToFp);
        let needed = if signed { self.bits(a).signed_bits() } else { self.bits(a).active_bits() };
        match (from.bits(), to) {
            (1, _) => self.choose(to, a, if signed { -1.0 } else { 1.0 }, 0.0),
            (_, Type::F16 | Type::BF16) => nest!(self: convert(cast(op, a, Type::F32), to)),
            (bits, _) if bits < 32 || needed <= 32 => nest!(self: cast(op, resize(a, Type::I32, signed), to)),
            (..64, _) => nest!(self: cast(op, resize(a, Type::I64, signed), to)),
            (64, Type::F64) => {
                let [low, high] = self.halves(a);
                nest!(self: fma(cast(op, high, to), 2f64.powi(32), unsigned_to_float(low, to)))
            }
            (bits, _) if signed => {
                let sign = self.ashr(a, bits - 1);
                let magnitude = nest!(self: unsigned_to_float(negate_if(a, sign), to));
                nest!(self: copysign(magnitude, bitcast(fit(sign, Type::int(to.bits())), to)))
            }
            (64, _) => {
                // Move the leading one into the high half, and let the low half only say whether it is zero.
                let (high, defined) = (self.halves(a)[1], self.constant(Type::I1, 0));
                let shift = self.op(Op::Intrinsic(Intrinsic::Ctlz), Type::I32, &[high, defined]);
                let [low, high] = nest!(self: halves(shl(a, fit(shift, from))));
                nest!(self: ldexp(unsigned_to_float(or(high, umin(low, 1)), to), sub(constant(Type::I32, 32), shift)))
            }
            (bits, _) => {
                let defined = self.constant(Type::I1, 0);
                let zeros = nest!(self: fit(op(Op::Intrinsic(Intrinsic::Ctlz), from, &[a, defined]), Type::I32));
                let shift = self.umin(zeros, bits - 64);
                let normal = nest!(self: shl(a, fit(shift, from)));
                let top = nest!(self: or(fit(lshr(normal, bits - 64), Type::I64), fit(icmp(IntTest::Ne, shl(normal, 64), 0), Type::I64)));
                nest!(self: ldexp(unsigned_to_float(top, to), sub(constant(Type::I32, bits - 64), shift)))
            }
        }
    }

    fn float_to_integer(&mut self, op: Op, a: Value, to: Type) -> Value {
        let (from, signed) = (self.ty(a), op == Op::FpToSi);
        match (from, to.bits()) {
            (Type::F16, _) => nest!(self: resize(cast(op, convert(a, Type::F32), Type::I32), to, signed)),
            (Type::BF16, _) => nest!(self: cast(op, convert(a, Type::F32), to)),
            (_, ..32) => nest!(self: fit(cast(op, a, Type::I32), to)),
            (_, ..64) => nest!(self: fit(cast(op, a, Type::I64), to)),
            // A negative float's low half would need more bits than a float has.
            (Type::F32, 64) if signed => {
                nest!(self: negate_if(to_unsigned(fabs(a), to), resize(ashr(bitcast(a, Type::I32), 31), to, true)))
            }
            (_, 64) => {
                let whole = self.unary(Intrinsic::Trunc, a);
                let high = nest!(self: unary(Intrinsic::Floor, fmul(whole, 2f64.powi(-32))));
                nest!(self: join(to_unsigned(fma(high, -power_of_two(32), whole), Type::I32), cast(op, high, Type::I32)))
            }
            _ => {
                // Convert the leading 64 bits, and shift them into place.
                let excess = nest!(self: smax(sub(exponent(a), 64), 0));
                let top = nest!(self: to_unsigned(ldexp(fabs(a), negate(excess)), Type::I64));
                let magnitude = nest!(self: shl(fit(top, to), fit(excess, to)));
                nest!(self: negate_if(magnitude, resize(fcmp(FloatTest::OLT, a, 0.0), to, true)))
            }
        }
    }

    pub(super) fn saturate_to_integer(&mut self, a: Value, to: Type, signed: bool) -> Value {
        let a = if self.ty(a).bits() == 16 { self.convert(a, Type::F32) } else { a };
        let bits = to.bits() - u32::from(signed);
        let limit = if bits < 1024 { power_of_two(bits as i32) } else { f64::INFINITY };
        let converted = self.cast(if signed { Op::FpToSi } else { Op::FpToUi }, a, to);
        let least = if signed { nest!(self: shl(constant(to, 1), bits)) } else { self.constant(to, 0) };
        let below = nest!(self: select(fcmp(FloatTest::ULE, a, if signed { -limit } else { 0.0 }), least, converted));
        let clamped = nest!(self: select(fcmp(FloatTest::OGE, a, limit), not(least), below));
        if signed { nest!(self: select(fcmp(FloatTest::UNO, a, a), 0, clamped)) } else { clamped }
    }
}
