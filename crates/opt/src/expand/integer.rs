//! Integer operations: by their definition where that is short, else at the next width that has them.

use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{Inst, IntTest, Op, Type, Value};

use super::Expander;
use super::limbs::container;
use crate::emit::{Emit, Values, nest};

impl Expander<'_> {
    pub(super) fn integer(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let (op, a) = (inst.op, operands[0]);
        let ty = self.ty(operands[usize::from(op == Op::Select)]);
        match (op, operands) {
            (Op::ICmp(test), &[a, b]) if ty.is_pointer() => {
                let bits = Type::int(ty.bits());
                return Some(nest!(self: icmp(test, bitcast(a, bits), bitcast(b, bits))));
            }
            (Op::Intrinsic(Ptrmask), &[_, mask]) if ty.fits_constant() => {
                return Some(nest!(self: bitcast(and(bitcast(a, self.ty(mask)), mask), ty)));
            }
            (Op::Freeze, _) => return Some(nest!(self: of_limbs(ty, limbs(a)))),
            (Op::Intrinsic(intrinsic), _) if !intrinsic.is_elementwise() => return None,
            _ if !ty.is_int() || ty.is_vector() => return None,
            _ => {}
        }
        if let Some(result) = self.by_definition(inst, operands) {
            return Some(result);
        }
        if ty != container(ty) {
            return self.promote(inst, ty, operands);
        }
        Some(match op {
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(inst, a, operands[1]),
            Op::Intrinsic(intrinsic) => self.intrinsic_of_words(intrinsic, operands)?,
            _ => self.wide(op, inst.ty, operands)?,
        })
    }

    /// The operations that are best done the same way at any width.
    fn by_definition(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let &[a, b, ..] = operands else { return None };
        let (ty, bits) = (self.ty(a), self.ty(a).bits());
        Some(match inst.op {
            Op::Add | Op::Sub if bits == 1 => self.xor(a, b),
            Op::Mul if bits == 1 => self.and(a, b),
            Op::ICmp(IntTest::Ne) if bits == 1 => self.xor(a, b),
            Op::ICmp(IntTest::Eq) if bits == 1 => nest!(self: xor(a, not(b))),
            Op::SMulHigh if bits >= 64 => {
                nest!(self: sub(sub(mul_high(a, b), and(ashr(a, bits - 1), b)), and(ashr(b, bits - 1), a)))
            }
            op @ (Op::UMulHigh | Op::SMulHigh) => {
                let (wide, signed) = (container(Type::int(2 * bits)), op == Op::SMulHigh);
                nest!(self: fit(lshr(mul(resize(a, wide, signed), resize(b, wide, signed)), bits), ty))
            }
            Op::Intrinsic(UaddSat) => nest!(self: add(umin(a, not(b)), b)),
            Op::Intrinsic(UsubSat) => nest!(self: sub(a, umin(a, b))),
            Op::Intrinsic(intrinsic @ (UshlSat | SshlSat)) => {
                let shifted = self.shl(a, b);
                let (back, limit) = if intrinsic == UshlSat {
                    (self.lshr(shifted, b), self.constant(ty, -1))
                } else {
                    (self.ashr(shifted, b), self.signed_limit(a))
                };
                nest!(self: select(icmp(IntTest::Eq, back, a), shifted, limit))
            }
            Op::Intrinsic(intrinsic @ (Ucmp | Scmp)) => {
                let less = if intrinsic == Ucmp { IntTest::Ult } else { IntTest::Slt };
                nest!(self: select(icmp(less, a, b), -1, fit(icmp(less, b, a), inst.ty)))
            }
            Op::Intrinsic(intrinsic @ (Fshl | Fshr)) => self.funnel_shift(intrinsic == Fshl, a, b, operands[2]),
            _ => return None,
        })
    }

    /// The least number if `a` is negative, else the greatest.
    fn signed_limit(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        nest!(self: xor(ashr(a, ty.bits() - 1), lshr(constant(ty, -1), 1)))
    }

    fn funnel_shift(&mut self, left: bool, high: Value, low: Value, amount: Value) -> Value {
        let bits = self.ty(high).bits();
        if let Some(amount) = self.out.body.as_constant(amount).map(|amount| (amount % u64::from(bits)) as u32) {
            let right = if left { bits - amount } else { amount };
            return match bits {
                _ if amount == 0 => [low, high][usize::from(left)],
                32 => self.ternary(Fshr, high, low, right),
                64 => {
                    let (words, first) = ([self.halves(low), self.halves(high)].concat(), right as usize / 32);
                    let [low, high] =
                        [first, first + 1].map(|at| self.ternary(Fshr, words[at + 1], words[at], right % 32));
                    self.join(low, high)
                }
                _ => nest!(self: or(shl(high, bits - right), lshr(low, right))),
            };
        }
        match bits {
            1 => [low, high][usize::from(left)],
            32 if high == low => nest!(self: ternary(Fshr, high, low, negate(amount))),
            32 => nest!(self: ternary(Fshr, lshr(high, 1), ternary(Fshr, high, low, 1), not(amount))),
            _ => {
                // The other operand moves in two steps, as a shift by the whole width is poison.
                let amount = if bits.is_power_of_two() {
                    self.and(amount, bits - 1)
                } else {
                    self.binary(Op::URem, amount, bits)
                };
                let rest = nest!(self: sub(constant(self.ty(high), bits - 1), amount));
                if left {
                    nest!(self: or(shl(high, amount), lshr(lshr(low, 1), rest)))
                } else {
                    nest!(self: or(lshr(low, amount), shl(shl(high, 1), rest)))
                }
            }
        }
    }

    /// Does an operation on the type `ty` in its container.
    fn promote(&mut self, inst: Inst, ty: Type, operands: &[Value]) -> Option<Value> {
        let (op, wide) = (inst.op, container(ty));
        let padding = wide.bits() - ty.bits();
        let mut widened = Values::new();
        for (at, &operand) in operands.iter().enumerate() {
            widened.push(match (op, at) {
                (Op::Select, 0) | (Op::Intrinsic(Ctlz | Cttz), 1) => operand,
                (Op::Intrinsic(Abs), 1) => self.constant(Type::I1, 0),
                (
                    Op::Add
                    | Op::Sub
                    | Op::Mul
                    | Op::And
                    | Op::Or
                    | Op::Xor
                    | Op::Select
                    | Op::Intrinsic(Bswap | Bitreverse),
                    _,
                )
                | (Op::Shl, 0) => {
                    nest!(self: of_limbs(wide, limbs(operand)))
                }
                (Op::Intrinsic(SaddSat | SsubSat), _) => nest!(self: shl(of_limbs(wide, limbs(operand)), padding)),
                (Op::Intrinsic(Cttz), _) => {
                    nest!(self: or(of_limbs(wide, limbs(operand)), shl(constant(wide, 1), ty.bits())))
                }
                (Op::SDiv | Op::SRem | Op::Intrinsic(Smin | Smax | Abs), _) | (Op::AShr, 0) => {
                    self.resize(operand, wide, true)
                }
                (Op::ICmp(test), _) => self.resize(operand, wide, test.is_signed()),
                _ => self.fit(operand, wide),
            });
        }
        if let Op::ICmp(_) = op {
            return Some(self.op(op, Type::I1, &widened));
        }
        let result = self.op(op, wide, &widened);
        let result = match op {
            Op::Intrinsic(Ctlz) => self.sub(result, padding),
            Op::Intrinsic(Bswap | Bitreverse | SaddSat | SsubSat) => self.lshr(result, padding),
            _ => result,
        };
        Some(self.fit(result, ty))
    }

    /// An intrinsic on a multiple of 64 bits.
    fn intrinsic_of_words(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Option<Value> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let ty = self.ty(a);
        let mut first_if = |test: IntTest| nest!(self: select(icmp(test, a, b), a, b));
        Some(match intrinsic {
            Umin => first_if(IntTest::Ult),
            Umax => first_if(IntTest::Ugt),
            Smin => first_if(IntTest::Slt),
            Smax => first_if(IntTest::Sgt),
            Abs => {
                let sign = self.ashr(a, ty.bits() - 1);
                self.negate_if(a, sign)
            }
            SaddSat | SsubSat => {
                let (op, falls) = if intrinsic == SaddSat { (Op::Add, IntTest::Slt) } else { (Op::Sub, IntTest::Sgt) };
                let result = self.binary(op, a, b);
                nest!(self: select(xor(icmp(IntTest::Slt, result, a), icmp(falls, b, 0)), signed_limit(a), result))
            }
            Bswap | Bitreverse => {
                let words = self.words(a).into_iter().rev().map(|word| self.unary(intrinsic, word)).collect();
                self.of_words(ty, words)
            }
            Ctpop => {
                let counts: Values = self.words(a).into_iter().map(|word| self.unary(Ctpop, word)).collect();
                let total = counts.into_iter().reduce(|total, count| self.add(total, count))?;
                self.fit(total, ty)
            }
            Ctlz | Cttz => {
                // From the far end, so that the nearest word that is not zero has the last say.
                let mut words = self.words(a);
                if intrinsic == Cttz {
                    words.reverse();
                }
                let (count_in, not_zero) = (Op::Intrinsic(intrinsic), self.constant(Type::I1, 1));
                let mut count = self.op(count_in, Type::I32, &[words[0], b]);
                for &word in &words[1..] {
                    count = nest!(self: select(icmp(IntTest::Eq, word, 0), add(count, 32), op(count_in, Type::I32, &[word, not_zero])));
                }
                self.fit(count, ty)
            }
            _ => return None,
        })
    }

    /// `sign` is 0 or -1.
    pub(super) fn negate_if(&mut self, a: Value, sign: Value) -> Value {
        nest!(self: sub(xor(a, sign), sign))
    }
}
