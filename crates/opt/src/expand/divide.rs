//! Integer division and remainder, which the hardware does not have.
//!
//! A constant divisor becomes a multiplication (Granlund and Montgomery, PLDI 1994). Any other starts from the
//! hardware's reciprocal of a float, and refines it in integers (Rodeheffer, "Software Integer Division", 2008).

use smallvec::smallvec;
use wavelift_ir::{Flags, Inst, IntTest, Intrinsic, Op, Type, Value, low_mask, power_of_two, sign_extend};

use super::Expander;
use crate::emit::{Emit, Values, nest};

/// The most bits in a dividend for which one float product is the quotient. With half added to the dividend, the true
/// quotient is `0.5 / dividend` of itself away from any integer, and the reciprocal and the product err by `1.5 * 2^-23`.
const FLOAT_DIVIDEND_BITS: u32 = 21;

impl Expander<'_> {
    /// Of `i32`, or of a multiple of 64 bits.
    pub(super) fn divide(&mut self, inst: Inst, a: Value, b: Value) -> Value {
        let (ty, wants_remainder) = (inst.ty, matches!(inst.op, Op::URem | Op::SRem));
        let (a_bits, b_bits) = (self.active_bits(a), self.active_bits(b));
        let signed = matches!(inst.op, Op::SDiv | Op::SRem) && a_bits.max(b_bits) == ty.bits();
        // One more bit than a signed dividend needs keeps the least number over -1 from overflowing.
        let needed = match signed {
            true if ty == Type::I64 => (self.bits(a).signed_bits() + 1).max(self.bits(b).signed_bits()),
            _ => a_bits.max(b_bits),
        };
        if let Some(narrow) =
            [Type::I32, Type::I64].into_iter().find(|narrow| needed <= narrow.bits() && narrow.bits() < ty.bits())
        {
            let op = [[Op::UDiv, Op::URem], [Op::SDiv, Op::SRem]][usize::from(signed)][usize::from(wants_remainder)];
            let operands = [self.fit(a, narrow), self.fit(b, narrow)];
            return nest!(self: resize(emit(inst.with(op, narrow), &operands), ty, signed));
        }

        let quotient = match self.out.body.as_constant(b) {
            Some(0) => return self.out.body.undef(ty),
            Some(divisor) if !signed && divisor.is_power_of_two() && wants_remainder => {
                return self.and(a, divisor - 1);
            }
            Some(divisor) if inst.flags.contains(Flags::EXACT) => self.exact_quotient(a, divisor, signed),
            Some(divisor) if signed => self.signed_by_constant(a, sign_extend(divisor, ty.bits())),
            Some(divisor) => self.unsigned_by_constant(a, divisor),
            None if ty == Type::I32
                && (if signed { self.bits(a).signed_bits() } else { a_bits }) <= FLOAT_DIVIDEND_BITS =>
            {
                self.small_quotient(a, b, signed)
            }
            // A divisor with a high half goes into such a dividend not at all.
            None if ty == Type::I64 && !signed && a_bits <= 32 => {
                let (high, operands) = (self.halves(b)[1], [self.fit(a, Type::I32), self.fit(b, Type::I32)]);
                let short = self.quotient_and_remainder(operands[0], operands[1], false)[usize::from(wants_remainder)];
                let otherwise = if wants_remainder { operands[0] } else { self.constant(Type::I32, 0) };
                return nest!(self: fit(select(icmp(IntTest::Eq, high, 0), short, otherwise), ty));
            }
            None => return self.quotient_and_remainder(a, b, signed)[usize::from(wants_remainder)],
        };
        if !wants_remainder {
            return quotient;
        }
        let remainder = nest!(self: sub(a, mul(quotient, b)));
        if !signed {
            self.known.assume_at_most(remainder, self.bits(b).max().saturating_sub(1));
        }
        remainder
    }

    fn active_bits(&mut self, value: Value) -> u32 {
        let limbs = (0..).zip(self.limbs(value)).map(|(at, limb)| (at, self.bits(limb).active_bits()));
        limbs.filter(|&(_, bits)| bits > 0).last().map_or(0, |(at, bits)| 64 * at + bits)
    }

    /// Where nothing remains, dividing by an odd number is multiplying by its inverse.
    fn exact_quotient(&mut self, a: Value, divisor: u64, signed: bool) -> Value {
        let twos = divisor.trailing_zeros();
        let odd = if signed { (sign_extend(divisor, self.ty(a).bits()) >> twos) as u64 } else { divisor >> twos };
        let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))));
        nest!(self: mul(binary(if signed { Op::AShr } else { Op::LShr }, a, twos), inverse))
    }

    fn unsigned_by_constant(&mut self, a: Value, divisor: u64) -> Value {
        let (ty, bits) = (self.ty(a), self.bits(a).active_bits());
        let width = ty.bits();
        if divisor.is_power_of_two() {
            return self.lshr(a, divisor.ilog2());
        } else if divisor > low_mask(bits) / 2 {
            return nest!(self: fit(icmp(IntTest::Uge, a, divisor), ty));
        }
        // A short product is cheaper than the high half of a long one.
        if let Some((factor, shift)) =
            reciprocal(divisor, bits, 0, (width - bits).min(24)).filter(|_| width == 32 && bits <= 24)
        {
            return nest!(self: lshr(mul(a, factor), shift));
        }
        if let Some((factor, shift)) = reciprocal(divisor, bits, width, width) {
            return nest!(self: lshr(mul_high(a, factor), shift - width));
        }
        if divisor.is_multiple_of(2) {
            let twos = divisor.trailing_zeros();
            return nest!(self: unsigned_by_constant(lshr(a, twos), divisor >> twos));
        }
        // The factor has one bit too many, which is added in a way that cannot overflow.
        let log2 = divisor.ilog2();
        let factor = ((((2u128 << log2) - u128::from(divisor)) << width) / u128::from(divisor) + 1) as u64;
        let high = self.mul_high(a, factor);
        nest!(self: lshr(add(lshr(sub(a, high), 1), high), log2))
    }

    fn signed_by_constant(&mut self, a: Value, divisor: i64) -> Value {
        let (width, magnitude) = (self.ty(a).bits(), divisor.unsigned_abs());
        let quotient = match reciprocal(magnitude, width - 1, width, width) {
            _ if magnitude == 1 => a,
            Some((factor, shift)) if !magnitude.is_power_of_two() => {
                let mut high = self.binary(Op::SMulHigh, a, factor);
                if factor >> (width - 1) == 1 {
                    high = self.add(high, a);
                }
                nest!(self: add(ashr(high, shift - width), lshr(a, width - 1)))
            }
            _ => nest!(self: ashr(add(a, lshr(ashr(a, width - 1), width - magnitude.ilog2())), magnitude.ilog2())),
        };
        if divisor < 0 { self.negate(quotient) } else { quotient }
    }

    fn small_quotient(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let (to_float, to_integer) = if signed { (Op::SiToFp, Op::FpToSi) } else { (Op::UiToFp, Op::FpToUi) };
        let (dividend, mut half) = (self.cast(to_float, a, Type::F32), self.constant(Type::F32, 0.5));
        if signed {
            half = self.copysign(half, dividend);
        }
        let quotient =
            nest!(self: cast(to_integer, fmul(fadd(dividend, half), rcp(cast(to_float, b, Type::F32))), Type::I32));
        if !signed {
            self.known.assume_at_most(quotient, self.bits(a).max());
        }
        quotient
    }

    fn quotient_and_remainder(&mut self, a: Value, b: Value, signed: bool) -> [Value; 2] {
        if let Some(&both) = self.divisions.get(&(a, b, signed)) {
            return both;
        }
        let both = if self.ty(a) == Type::I64 {
            // Most 64-bit operands are small, and then the 32-bit sequence is a fifth as long.
            let high = nest!(self: halves(or(a, b)))[1];
            let are_small = self.icmp(IntTest::Eq, high, 0);
            let short = |this: &mut Self| {
                let both = nest!(this: unsigned_division(fit(a, Type::I32), fit(b, Type::I32)));
                both.map(|value| this.fit(value, Type::I64)).into_iter().collect()
            };
            let both = self.if_else(are_small, short, |this| this.division(a, b, signed).into_iter().collect());
            [both[0], both[1]]
        } else {
            self.division(a, b, signed)
        };
        *self.divisions.entry((a, b, signed)).or_insert(both)
    }

    fn division(&mut self, a: Value, b: Value, signed: bool) -> [Value; 2] {
        if !signed {
            return self.unsigned_division(a, b);
        }
        let (ty, wraps) = (self.ty(a), self.constant(Type::I1, 0));
        let [a_sign, b_sign] = [a, b].map(|value| self.ashr(value, ty.bits() - 1));
        let [a, b] = [a, b].map(|value| self.op(Op::Intrinsic(Intrinsic::Abs), ty, &[value, wraps]));
        let [quotient, remainder] = self.unsigned_division(a, b);
        [nest!(self: negate_if(quotient, xor(a_sign, b_sign))), self.negate_if(remainder, a_sign)]
    }

    fn unsigned_division(&mut self, a: Value, b: Value) -> [Value; 2] {
        let (mut inverse, refinements) = match self.ty(a) {
            Type::I32 => {
                let scale = power_of_two(32) - power_of_two(9);
                (nest!(self: to_unsigned(fmul(rcp(unsigned_to_float(b, Type::F32)), scale), Type::I32)), 1)
            }
            Type::I64 => {
                let [low, high] = self.halves(b).map(|half| self.unsigned_to_float(half, Type::F32));
                let scale = power_of_two(64) - power_of_two(42);
                (nest!(self: to_unsigned(fmul(rcp(fma(high, 2f64.powi(32), low)), scale), Type::I64)), 2)
            }
            _ => return self.long_division(a, b),
        };
        // Newton's steps towards 2^width / b, from below. They leave the quotient at most two short.
        let negated = self.negate(b);
        for _ in 0..refinements {
            inverse = nest!(self: add(inverse, mul_high(inverse, mul(negated, inverse))));
        }
        let mut quotient = self.mul_high(a, inverse);
        let mut remainder = nest!(self: sub(a, mul(quotient, b)));
        for _ in 0..2 {
            let is_short = self.icmp(IntTest::Uge, remainder, b);
            quotient = nest!(self: select(is_short, add(quotient, 1), quotient));
            remainder = nest!(self: select(is_short, sub(remainder, b), remainder));
        }
        [quotient, remainder]
    }

    /// A bit at a time. The dividend leaves at the top of the number that the quotient enters at the bottom.
    fn long_division(&mut self, a: Value, b: Value) -> [Value; 2] {
        let ty = self.ty(a);
        let mut initial: Values = smallvec![self.constant(Type::I32, ty.bits())];
        initial.extend(self.limbs(a));
        initial.extend(nest!(self: limbs(constant(ty, 0))));
        let unpack = |this: &mut Self, state: &[Value]| {
            let (quotient, remainder) = state[1..].split_at(state.len() / 2);
            [this.of_limbs(ty, quotient.into()), this.of_limbs(ty, remainder.into())]
        };
        let last = self.repeat(&initial, |this, state| {
            let [digits, remainder] = unpack(this, state);
            let remainder = nest!(this: or(shl(remainder, 1), lshr(digits, ty.bits() - 1)));
            let fits = this.icmp(IntTest::Uge, remainder, b);
            let mut next: Values = smallvec![this.sub(state[0], 1)];
            next.extend(nest!(this: limbs(or(shl(digits, 1), fit(fits, ty)))));
            next.extend(nest!(this: limbs(select(fits, sub(remainder, b), remainder))));
            let again = this.icmp(IntTest::Ne, next[0], 0);
            (next, again)
        });
        unpack(self, &last)
    }
}

/// A factor of at most `factor_bits` bits and a shift of at least `least_shift`, such that multiplying and shifting
/// divides every number of `bits` bits.
fn reciprocal(divisor: u64, bits: u32, least_shift: u32, factor_bits: u32) -> Option<(u64, u32)> {
    let candidates = (least_shift.max(bits)..128).map(|shift| ((1u128 << shift) / u128::from(divisor) + 1, shift));
    let is_close = |&(factor, shift): &(u128, u32)| factor * u128::from(divisor) - (1 << shift) <= 1 << (shift - bits);
    let found = candidates.take_while(|&(factor, _)| factor >> factor_bits == 0).find(is_close);
    found.map(|(factor, shift)| (factor as u64, shift))
}
