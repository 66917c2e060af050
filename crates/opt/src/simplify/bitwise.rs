//! Identities of bitwise operations and shifts. Where there is a constant operand it is the second, and is called `c`.

use wavelift_ir::{Flags, Intrinsic, Op, Type, Value, low_mask};

use super::rules::Outcome::{self, Equals, Unchanged};
use super::rules::Rules;

impl Rules<'_> {
    pub fn bitwise(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        let (op, ty, x, y) = (self.op(value), self.body.ty(value), self.bits(a), self.bits(b));
        match op {
            Op::And | Op::Or if a == b => return Equals(a),
            Op::Xor if a == b => return self.constant(ty, 0),
            Op::And if x.max() & !y.one == 0 => return Equals(a),
            Op::And if y.max() & !x.one == 0 => return Equals(b),
            Op::Or if y.max() & !x.one == 0 => return Equals(a),
            Op::Or if x.max() & y.max() == 0 => self.body[value].flags |= Flags::DISJOINT,
            Op::Xor if x.max() & y.max() == 0 => return self.rewrite(value, Op::Or, Flags::empty(), &[a, b]),
            Op::Xor
                if let Some((p, q)) = self.pair(a, op)
                    && (p == b || q == b) =>
            {
                return Equals(if p == b { q } else { p });
            }
            _ => {}
        }
        if op == Op::Xor
            && let Some(operands) = self.blend(a, b).or_else(|| self.blend(b, a))
        {
            return self.rewrite(value, Op::Select, Flags::empty(), &operands);
        }
        match self.body.as_constant(b) {
            Some(c) => self.bitwise_with_constant(value, a, c),
            None if op == Op::And => Unchanged,
            None => self.join_masks(value, a, b).or_else(|| self.rotation(value, a, b)).unwrap_or(Unchanged),
        }
    }

    fn bitwise_with_constant(&mut self, value: Value, a: Value, c: u64) -> Outcome {
        let (op, none) = (self.op(value), Flags::empty());
        match (op, self.with_constant(a, op)) {
            (Op::And, Some((x, d))) => self.rewrite_with_constant(value, op, none, x, c & d),
            (Op::Or, Some((x, d))) => self.rewrite_with_constant(value, op, self.body[a].flags, x, c | d),
            (Op::Xor, Some((x, d))) => self.rewrite_with_constant(value, op, none, x, c ^ d),
            (Op::And, _) if let Some(x) = self.deciding_operand(a, c) => {
                self.rewrite_with_constant(value, op, none, x, c)
            }
            (Op::Xor, _)
                if let Some((x, d)) = self.with_constant(a, Op::Or)
                    && self.bits(x).max() & d == 0 =>
            {
                self.rewrite_with_constant(value, op, none, x, c ^ d)
            }
            (Op::Xor, _) if c == 1 && self.has_one_use(a) => {
                let inverse = match self.op(a) {
                    Op::ICmp(test) => Op::ICmp(test.inverse()),
                    Op::FCmp(test) => Op::FCmp(test.inverse()),
                    _ => return Unchanged,
                };
                self.rewrite(value, inverse, none, &[self.body.operand(a, 0), self.body.operand(a, 1)])
            }
            _ => Unchanged,
        }
    }

    /// An operand of `value` that equals it in all the bits of `mask`.
    fn deciding_operand(&self, value: Value, mask: u64) -> Option<Value> {
        let reach = match self.op(value) {
            Op::Or | Op::Xor => mask,
            Op::Add => low_mask(64 - mask.leading_zeros()),
            _ => return None,
        };
        let (x, y) = (self.body.operand(value, 0), self.body.operand(value, 1));
        [(x, y), (y, x)].into_iter().find(|&(_, other)| self.bits(other).max() & reach == 0).map(|(kept, _)| kept)
    }

    /// `(x ^ y) & sext(condition) ^ y` is `x` where the condition holds. OpenCL's `select` on vectors is written so.
    fn blend(&self, masked: Value, y: Value) -> Option<[Value; 3]> {
        let (a, b) = self.pair(masked, Op::And)?;
        let (mask, difference) = if self.op(a) == Op::SExt { (a, b) } else { (b, a) };
        let condition = self.source(mask, Op::SExt).filter(|&condition| self.body.ty(condition) == Type::I1)?;
        let (p, q) = self.pair(difference, Op::Xor)?;
        (p == y || q == y).then_some([condition, if p == y { q } else { p }, y])
    }

    /// `x & c | x & d`, or the same with `^`.
    fn join_masks(&mut self, value: Value, a: Value, b: Value) -> Option<Outcome> {
        let ((x, c), (y, d)) = (self.with_constant(a, Op::And)?, self.with_constant(b, Op::And)?);
        let mask = if self.op(value) == Op::Or { c | d } else { c ^ d };
        (x == y).then(|| self.rewrite_with_constant(value, Op::And, Flags::empty(), x, mask))
    }

    /// `x << c` and `x >> 32 - c`, joined by `|`, `^` or `+`.
    pub fn rotation(&mut self, value: Value, a: Value, b: Value) -> Option<Outcome> {
        let (a, b) = if self.op(a) == Op::Shl { (a, b) } else { (b, a) };
        let ((x, left), (y, right)) = (self.with_constant(a, Op::Shl)?, self.with_constant(b, Op::LShr)?);
        let is_rotation = x == y && (1..32).contains(&left) && right == 32 - left && self.body.ty(value) == Type::I32;
        let operands = [x, x, self.body.operand(b, 1)];
        is_rotation.then(|| self.rewrite(value, Op::Intrinsic(Intrinsic::Fshr), Flags::empty(), &operands))
    }

    pub fn shift(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        let (op, width, x, none) =
            (self.op(value), u64::from(self.body.ty(value).bits()), self.bits(a), Flags::empty());
        match op {
            Op::AShr if u64::from(x.sign_bits()) == width => return Equals(a),
            Op::AShr if x.is_non_negative() => return self.rewrite(value, Op::LShr, Flags::EXACT, &[a, b]),
            _ => {}
        }
        let Some(c) = self.body.as_constant(b).filter(|&c| c < width) else { return Unchanged };
        let inner = self.op(a);
        match (op, inner, if inner.is_binary() { self.with_constant(a, inner) } else { None }) {
            _ if c == 0 => Equals(a),
            (_, _, Some((x, d))) if inner == op && c.saturating_add(d) < width => {
                self.rewrite_with_constant(value, op, self.body[a].flags, x, c + d)
            }
            (Op::LShr, Op::Shl, Some((x, d))) if c == d => {
                self.rewrite_with_constant(value, Op::And, none, x, low_mask((width - c) as u32))
            }
            (Op::AShr, Op::Shl, Some((x, d))) if c == d && u64::from(self.bits(x).sign_bits()) > c => Equals(x),
            (Op::Shl, Op::LShr, Some((x, d))) if c == d => {
                self.rewrite_with_constant(value, Op::And, none, x, u64::MAX << c)
            }
            // A shift that lost no bits is simply undone.
            (Op::LShr, Op::Shl, Some((x, d)))
                if d.saturating_add(self.bits(x).active_bits().into()) <= width && d < width =>
            {
                self.rewrite_with_constant(value, if c > d { op } else { inner }, none, x, c.abs_diff(d))
            }
            (Op::Shl, Op::LShr, Some((x, d))) if d <= self.bits(x).trailing_zeros().into() && d < width => {
                self.rewrite_with_constant(value, if c > d { op } else { inner }, none, x, c.abs_diff(d))
            }
            // Outside the shift, the constant can go into an address mode.
            (Op::Shl, Op::Add | Op::Or, Some((x, d)))
                if self.has_one_use(a)
                    && self.op(x) == Op::Phi
                    && !self.body[value].flags.intersects(Flags::NSW | Flags::NUW) =>
            {
                let flags = self.body[a].flags & Flags::DISJOINT;
                let shifted = self.add(op, self.body.ty(x), &[x, b]);
                self.body[value].flags = flags;
                self.rewrite_with_constant(value, inner, flags, shifted, d << c)
            }
            (Op::LShr, Op::Or | Op::Xor, _) if let Some(x) = self.deciding_operand(a, u64::MAX << c) => {
                self.rewrite(value, op, none, &[x, b])
            }
            _ => Unchanged,
        }
    }
}
