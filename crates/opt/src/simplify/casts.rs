//! Identities of casts, and of vectors that are taken apart and put together.

use wavelift_ir::{Flags, Op, Type, Value};

use super::rules::Outcome::{self, Equals, Unchanged};
use super::rules::Rules;

impl Rules<'_> {
    pub fn resize(&mut self, value: Value, a: Value) -> Outcome {
        let (op, ty, inner, none) = (self.op(value), self.body.ty(value), self.op(a), Flags::empty());
        if op == Op::SExt && self.bits(a).is_non_negative() {
            self.body[value].flags = Flags::NNEG;
            return self.rewrite(value, Op::ZExt, Flags::NNEG, &[a]);
        }
        if op == Op::Trunc
            && ty == Type::I32
            && let Some(narrowed) = self.narrow(value, a)
        {
            return narrowed;
        }
        if !matches!(inner, Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast) {
            return Unchanged;
        }
        let (x, narrow) = (self.body.operand(a, 0), self.body.ty(a).bits());
        let from = self.body.ty(x);
        match (op, inner) {
            (Op::Trunc, Op::Bitcast)
                if let Some(low) = self.source(x, Op::BuildVector)
                    && self.body.ty(low) == ty =>
            {
                Equals(low)
            }
            (_, Op::Bitcast) => Unchanged,
            (Op::Trunc, _) if from == ty => Equals(x),
            (Op::Trunc, _) => self.rewrite(value, if from.bits() > ty.bits() { op } else { inner }, none, &[x]),
            (Op::ZExt, Op::Trunc) if from == ty && self.bits(x).active_bits() <= narrow => Equals(x),
            (Op::SExt, Op::Trunc) if from == ty && self.bits(x).signed_bits() <= narrow => Equals(x),
            _ if op == inner || inner == Op::ZExt => self.rewrite(value, inner, none, &[x]),
            _ => Unchanged,
        }
    }

    /// The low dword of a sum, a product or a bitwise operation needs only those of its operands.
    fn narrow(&mut self, value: Value, wide: Value) -> Option<Outcome> {
        let op = self.op(wide);
        let is_modular = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor)
            || matches!(self.with_constant(wide, Op::Shl), Some((_, ..32)));
        if !is_modular || !self.has_one_use(wide) || self.body.ty(wide) != Type::I64 {
            return None;
        }
        let operands = [0, 1].map(|at| self.add(Op::Trunc, Type::I32, &[self.body.operand(wide, at)]));
        Some(self.rewrite(value, op, Flags::empty(), &operands))
    }

    /// It stays on what may be poison, since later passes rely on flags such as `nsw` and must not do so through it.
    pub fn freeze(&mut self, a: Value) -> Outcome {
        match self.op(a) {
            Op::Undef => Equals(self.body.zero(self.body.ty(a))),
            Op::Const(_) | Op::Param(_) | Op::Load(_) | Op::Freeze => Equals(a),
            _ if !self.body.ty(a).is_int() || self.body.ty(a).element_bits() == 1 => Equals(a),
            _ => Unchanged,
        }
    }

    pub fn bitcast(&mut self, value: Value, a: Value) -> Outcome {
        let ty = self.body.ty(value);
        match self.source(a, Op::Bitcast) {
            _ if self.body.ty(a) == ty => Equals(a),
            _ if self.op(a) == Op::Undef => Equals(self.body.undef(ty)),
            Some(x) => self.rewrite(value, Op::Bitcast, Flags::empty(), &[x]),
            None => Unchanged,
        }
    }

    pub fn extract(&mut self, vector: Value, index: Value) -> Outcome {
        let ty = self.body.ty(vector);
        let Some(lane) = self.body.as_constant(index).filter(|&lane| lane < ty.lanes().into()) else {
            return Unchanged;
        };
        match self.op(vector) {
            Op::BuildVector | Op::ConstParts => Equals(self.body.operand(vector, lane as usize)),
            Op::Undef => Equals(self.body.undef(ty.element())),
            Op::Zero => Equals(self.body.zero(ty.element())),
            Op::Bitcast => {
                let whole = self.body.operand(vector, 0);
                match (self.op(whole), self.body.operands(whole)) {
                    (Op::Const(bits), _) => self.constant(ty.element(), bits >> (lane as u32 * ty.element_bits())),
                    (Op::ZExt | Op::SExt, &[low])
                        if lane == 0 && !self.body.ty(low).is_vector() && self.body.ty(low) == ty.element() =>
                    {
                        Equals(low)
                    }
                    _ => Unchanged,
                }
            }
            _ => Unchanged,
        }
    }

    /// A vector of all the elements of another, in order, is that vector.
    pub fn build(&mut self, value: Value) -> Outcome {
        let elements = self.body.operands(value);
        let Some(vector) = self.source(elements[0], Op::ExtractElement) else { return Unchanged };
        let in_place = |(lane, &element)| self.with_constant(element, Op::ExtractElement) == Some((vector, lane));
        if self.body.ty(vector) == self.body.ty(value) && (0..).zip(elements).all(in_place) {
            Equals(vector)
        } else {
            Unchanged
        }
    }
}
