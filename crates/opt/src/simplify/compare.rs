//! Identities of comparisons, and of the selects and branches that use them.

use wavelift_ir::analysis::Bits;
use wavelift_ir::{Flags, IntTest, Intrinsic, Op, Type, Value};

use super::rules::Outcome::{self, Changed, Equals, Unchanged};
use super::rules::Rules;

impl Rules<'_> {
    /// The outcome of a comparison, if the operands' bounds leave only one.
    pub fn decide(&self, test: IntTest, a: Value, b: Value) -> Option<bool> {
        let ty = self.body.ty(a);
        if a == b || !ty.fits_constant() {
            return (a == b).then(|| test.holds(std::cmp::Ordering::Equal));
        }
        let (x, y) = (self.bits(a), self.bits(b));
        if matches!(test, IntTest::Eq | IntTest::Ne) {
            return (x.one & y.zero | x.zero & y.one != 0).then_some(test == IntTest::Ne);
        }
        // With the sign bit flipped, signed numbers are in unsigned order.
        let sign = if test.is_signed() { 1 << (ty.bits() - 1) } else { 0 };
        let bounds = |bits: Bits| (bits.one & !sign | bits.zero & sign, bits.max() & !sign | !bits.one & sign);
        let ((x_least, x_most), (y_least, y_most)) = (bounds(x), bounds(y));
        let outcome = test.holds(x_least.cmp(&y_most));
        (outcome == test.holds(x_most.cmp(&y_least))).then_some(outcome)
    }

    pub fn compare(&mut self, value: Value, test: IntTest, a: Value, b: Value) -> Outcome {
        let none = Flags::empty();
        if let Some(holds) = self.decide(test, a, b) {
            return self.constant(Type::I1, holds.into());
        }
        if test == IntTest::Ult && self.is_below_group_count(a, b) {
            return self.constant(Type::I1, 1);
        }
        if let Some(c) = self.body.as_constant(b).filter(|_| matches!(test, IntTest::Eq | IntTest::Ne)) {
            let (op, is_equal) = (Op::ICmp(test), test == IntTest::Eq);
            match (self.op(a), self.body.operands(a)) {
                _ if self.body.ty(a) == Type::I1 => {
                    return self.rewrite_with_constant(value, Op::Xor, none, a, c ^ u64::from(is_equal));
                }
                (Op::Sub | Op::Xor, &[x, y]) if c == 0 && self.has_one_use(a) => {
                    return self.rewrite(value, op, none, &[x, y]);
                }
                _ => {}
            }
        }
        if let Some([condition, x, y]) = self.choice(a)
            && let (Some(if_true), Some(if_false)) = (self.decide(test, x, b), self.decide(test, y, b))
        {
            return match if_true == if_false {
                true => self.constant(Type::I1, if_true.into()),
                false => self.rewrite_with_constant(value, Op::Xor, none, condition, if_false.into()),
            };
        }
        // Sign extension keeps both orders. Zero extension keeps the unsigned one, and makes the signed one the same.
        let extension = self.op(a);
        if !matches!(extension, Op::SExt | Op::ZExt) || self.body.ty(self.body.operand(a, 0)) != Type::I32 {
            return Unchanged;
        }
        let (x, y) = (self.body.operand(a, 0), self.bits(b));
        let (needed, test) =
            if extension == Op::SExt { (y.signed_bits(), test) } else { (y.active_bits(), test.unsigned()) };
        match (self.body.as_constant(b), self.source(b, extension)) {
            (Some(bits), _) if needed <= 32 => self.rewrite_with_constant(value, Op::ICmp(test), none, x, bits),
            (_, Some(y)) if self.body.ty(y) == Type::I32 => self.rewrite(value, Op::ICmp(test), none, &[x, y]),
            _ => Unchanged,
        }
    }

    /// A value as a truth value, what it is if that holds, and what it is otherwise.
    fn choice(&mut self, value: Value) -> Option<[Value; 3]> {
        match (self.op(value), self.body.operands(value)) {
            (Op::Select, &[condition, a, b]) if self.body.ty(condition) == Type::I1 => Some([condition, a, b]),
            (op @ (Op::ZExt | Op::SExt), &[condition]) if self.body.ty(condition) == Type::I1 => {
                let ty = self.body.ty(value);
                Some([condition, self.body.splat(ty, if op == Op::ZExt { 1 } else { -1 }), self.body.zero(ty)])
            }
            _ => None,
        }
    }

    pub fn branch(&mut self, value: Value, condition: Value) -> Outcome {
        let Some(holds) = self.outcome(condition).filter(|_| !self.op(condition).is_constant()) else {
            return Unchanged;
        };
        self.body.operands_mut(value)[0] = self.body.constant(Type::I1, holds.into());
        Changed
    }

    pub fn select(&mut self, value: Value, condition: Value, a: Value, b: Value) -> Outcome {
        let (ty, all) = (self.body.ty(value), Flags::all());
        match (self.op(condition), self.op(a), self.op(b)) {
            (Op::Const(0), ..) | (_, Op::Undef, _) => Equals(b),
            (Op::Const(_) | Op::Undef, ..) | (.., Op::Undef) => Equals(a),
            _ if a == b => Equals(a),
            _ if let Some(holds) = self.outcome(condition) => Equals(if holds { a } else { b }),
            (_, Op::Const(x), Op::Const(_)) if ty == Type::I1 => {
                self.rewrite_with_constant(value, Op::Xor, all, condition, x ^ 1)
            }
            _ if let Some((inverse, 1)) = self.with_constant(condition, Op::Xor) => {
                self.rewrite(value, Op::Select, all, &[inverse, b, a])
            }
            _ if let Some((inner, x)) = self.pair(a, Op::Select)
                && inner == condition =>
            {
                self.rewrite(value, Op::Select, all, &[condition, x, b])
            }
            _ if self.source(b, Op::Select) == Some(condition) => {
                self.rewrite(value, Op::Select, all, &[condition, a, self.body.operand(b, 2)])
            }
            _ if let Some(phi) = self.phi_with(a, condition, false, b) => Equals(phi),
            _ if let Some(phi) = self.phi_with(b, condition, true, a) => Equals(phi),
            (Op::ICmp(test), ..) if ty == Type::I32 => self.select_by_comparison(value, test, condition, a, b),
            _ => Unchanged,
        }
    }

    fn select_by_comparison(&mut self, value: Value, test: IntTest, condition: Value, a: Value, b: Value) -> Outcome {
        use IntTest::*;
        let (x, y, none) = (self.body.operand(condition, 0), self.body.operand(condition, 1), Flags::empty());
        if (x, y) == (a, b) || (x, y) == (b, a) {
            let extreme = match if x == a { test } else { test.swapped() } {
                Eq => return Equals(b),
                Ne => return Equals(a),
                Ult | Ule => Intrinsic::Umin,
                Ugt | Uge => Intrinsic::Umax,
                Slt | Sle => Intrinsic::Smin,
                Sgt | Sge => Intrinsic::Smax,
            };
            return self.rewrite(value, Op::Intrinsic(extreme), none, &[a, b]);
        }
        // One bit that chooses between zero and another bit only has to be moved.
        let (if_clear, if_set) = if test == Eq { (a, b) } else { (b, a) };
        let is_bit_test = matches!(test, Eq | Ne) && self.op(y) == Op::Const(0) && self.body.ty(x) == Type::I32;
        match (self.bits(x).max(), self.op(if_clear), self.op(if_set)) {
            (from, Op::Const(0), Op::Const(to)) if is_bit_test && from.is_power_of_two() && to.is_power_of_two() => {
                let op = if to > from { Op::Shl } else { Op::LShr };
                self.rewrite_with_constant(value, op, none, x, from.ilog2().abs_diff(to.ilog2()).into())
            }
            _ => Unchanged,
        }
    }
}
