//! Identities of integer arithmetic. Where there is a constant operand it is the second, and is called `c`.

use wavelift_ir::{Flags, IntTest, Intrinsic, Op, Type, Value, low_mask, sign_extend};

use super::rules::Outcome::{self, Equals, Unchanged};
use super::rules::Rules;

/// How deep selects are searched for a divisor's exponent.
const MOST_CHOICES: u32 = 4;

impl Rules<'_> {
    pub fn arithmetic(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        let (op, ty, none) = (self.op(value), self.body.ty(value), Flags::empty());
        if op == Op::Add
            && self.bits(a).max().checked_add(self.bits(b).max()).is_some_and(|sum| sum <= low_mask(ty.bits()))
        {
            self.body[value].flags |= Flags::NUW;
        }
        if op == Op::Mul
            && let Some((condition, other)) = self.truth_factor(a, b).or(self.truth_factor(b, a))
        {
            let zero = self.body.zero(ty);
            return self.rewrite(value, Op::Select, none, &[condition, other, zero]);
        }
        if let Some(c) = self.body.as_constant(b) {
            return self.arithmetic_with_constant(value, a, c);
        }
        if op == Op::Add
            && let Some(rotation) = self.rotation(value, a, b)
        {
            return rotation;
        }
        let negated = |value: Value| self.pair(value, Op::Sub).filter(|&(zero, _)| self.op(zero) == Op::Const(0));
        match op {
            Op::Sub
                if self.op(a) == Op::Const(0)
                    && let Some((condition, _)) = self.truth_factor(b, a) =>
            {
                self.rewrite(value, Op::SExt, none, &[condition])
            }
            Op::Sub if a == b => self.constant(ty, 0),
            Op::Sub
                if let Some((x, y)) = self.pair(a, Op::Add)
                    && (x == b || y == b) =>
            {
                Equals(if x == b { y } else { x })
            }
            Op::Sub
                if let Some((x, y)) = self.pair(b, Op::Sub)
                    && x == a =>
            {
                Equals(y)
            }
            Op::Sub if let Some((_, y)) = negated(b) => self.rewrite(value, Op::Add, none, &[a, y]),
            Op::Add
                if let Some((x, y)) = self.pair(a, Op::Sub)
                    && y == b =>
            {
                Equals(x)
            }
            Op::Add
                if let Some((x, y)) = self.pair(b, Op::Sub)
                    && y == a =>
            {
                Equals(x)
            }
            Op::Add if let Some((_, y)) = negated(b) => self.rewrite(value, Op::Sub, none, &[a, y]),
            Op::Add if let Some((_, x)) = negated(a) => self.rewrite(value, Op::Sub, none, &[b, x]),
            _ => Unchanged,
        }
    }

    /// The truth value of which `factor` is the extension, and the other factor.
    fn truth_factor(&self, factor: Value, other: Value) -> Option<(Value, Value)> {
        self.source(factor, Op::ZExt).filter(|&condition| self.body.ty(condition) == Type::I1).zip(Some(other))
    }

    fn arithmetic_with_constant(&mut self, value: Value, a: Value, c: u64) -> Outcome {
        let (op, width, none) = (self.op(value), self.body.ty(value).bits(), Flags::empty());
        // The least signed number is its own negation, and a power of two only without a sign.
        let signed = if c == 1 << (width - 1) { none } else { Flags::NSW };
        match (op, self.with_constant(a, op)) {
            (Op::Add | Op::PtrAdd | Op::Sub, _) if c == 0 => Equals(a),
            (Op::Sub, _) => self.rewrite_with_constant(value, Op::Add, signed, a, c.wrapping_neg()),
            (Op::Add | Op::PtrAdd, Some((x, d))) => {
                // Two steps in one direction that wrap nowhere make one such step.
                let [c, d, sum] = [c, d, c.wrapping_add(d)].map(|bits| sign_extend(bits, width));
                let signed =
                    if (c < 0) == (d < 0) && (c < 0) == (sum < 0) { Flags::NSW | Flags::INBOUNDS } else { none };
                self.rewrite_with_constant(value, op, self.body[a].flags & (Flags::NUW | signed), x, sum as u64)
            }
            (Op::Mul, Some((x, d))) => self.rewrite_with_constant(value, op, none, x, c.wrapping_mul(d)),
            (Op::Mul, _) if c.is_power_of_two() => {
                self.rewrite_with_constant(value, Op::Shl, Flags::NUW | signed, a, c.ilog2().into())
            }
            (Op::Mul, _) if c == low_mask(width) => {
                let zero = self.body.zero(self.body.ty(a));
                self.rewrite(value, Op::Sub, Flags::NSW, &[zero, a])
            }
            _ => Unchanged,
        }
    }

    pub fn division(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        let (op, x, y, none) = (self.op(value), self.bits(a), self.bits(b), Flags::empty());
        let unsigned = x.is_non_negative() && y.is_non_negative();
        match (op, y.as_constant().filter(|c| c.is_power_of_two())) {
            (Op::SDiv, _) if unsigned => self.rewrite(value, Op::UDiv, Flags::EXACT, &[a, b]),
            (Op::SRem, _) if unsigned => self.rewrite(value, Op::URem, none, &[a, b]),
            (Op::SDiv, Some(c))
                if y.is_non_negative()
                    && (self.body[value].flags.contains(Flags::EXACT) || x.trailing_zeros() >= c.ilog2()) =>
            {
                self.rewrite_with_constant(value, Op::AShr, none, a, c.ilog2().into())
            }
            (Op::UDiv, Some(c)) => self.rewrite_with_constant(value, Op::LShr, Flags::EXACT, a, c.ilog2().into()),
            (Op::URem, Some(c)) => self.rewrite_with_constant(value, Op::And, none, a, c - 1),
            (Op::URem, _) if x.max() < y.one => Equals(a),
            (Op::UDiv, None) if self.is_power_of_two(b, MOST_CHOICES) => {
                let exponent = self.exponent(b);
                self.rewrite(value, Op::LShr, Flags::EXACT, &[a, exponent])
            }
            _ => Unchanged,
        }
    }

    /// Whether it is such a constant, a shifted one, or a choice between these.
    fn is_power_of_two(&self, value: Value, depth: u32) -> bool {
        match (self.op(value), self.body.operands(value)) {
            (Op::Const(c), _) => c.is_power_of_two(),
            (Op::Shl, &[one, _]) => self.op(one) == Op::Const(1),
            (Op::Select, &[_, a, b]) => depth > 0 && [a, b].iter().all(|&side| self.is_power_of_two(side, depth - 1)),
            _ => false,
        }
    }

    fn exponent(&mut self, power: Value) -> Value {
        match (self.op(power), self.body.operands(power)) {
            (Op::Const(c), _) => self.body.constant(self.body.ty(power), c.ilog2().into()),
            (Op::Select, &[condition, a, b]) => {
                let operands = [condition, self.exponent(a), self.exponent(b)];
                self.add(Op::Select, self.body.ty(power), &operands)
            }
            (_, operands) => operands[1],
        }
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, a: Value, b: Value, c: Value) -> Outcome {
        let first_if = |holds: Option<bool>| holds.map_or(Unchanged, |holds| Equals(if holds { a } else { b }));
        match intrinsic {
            Intrinsic::Umin => first_if(self.decide(IntTest::Ule, a, b)),
            Intrinsic::Umax => first_if(self.decide(IntTest::Uge, a, b)),
            Intrinsic::Smin => first_if(self.decide(IntTest::Sle, a, b)),
            Intrinsic::Smax => first_if(self.decide(IntTest::Sge, a, b)),
            Intrinsic::Abs if self.bits(a).is_non_negative() => Equals(a),
            Intrinsic::Fshr if self.op(c) == Op::Const(0) => Equals(b),
            Intrinsic::Readfirstlane if matches!(self.op(a), Op::Const(_)) => Equals(a),
            Intrinsic::Wavefrontsize => self.constant(Type::I32, self.context.target.wave_size().into()),
            _ => Unchanged,
        }
    }
}
