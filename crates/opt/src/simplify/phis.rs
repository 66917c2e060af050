//! Identities of phis.

use smallvec::SmallVec;
use wavelift_ir::{Block, Body, Op, Scalar, Value, evaluate};

use super::rules::Rules;

/// How many instructions deep a value is followed back to a phi.
const MOST_DEPTH: u32 = 3;

/// What an integer is when `phi` is `state`, if it depends on nothing else.
pub fn value_if(body: &Body, value: Value, phi: Value, state: Scalar) -> Option<Scalar> {
    fn run(body: &Body, value: Value, phi: Value, state: Scalar, depth: u32) -> Option<Scalar> {
        let (value, ty) = (body.resolve(value), body.ty(value));
        match body[value].op {
            Op::Const(bits) => Some(Scalar::new(ty, bits.into())),
            _ if value == phi => Some(state),
            op if depth > 0
                && ty.fits_constant()
                && ty.is_int()
                && op != Op::Phi
                && body.operands(value).len() <= 3 =>
            {
                let operands = body.operands(value).iter().map(|&operand| run(body, operand, phi, state, depth - 1));
                let operands: SmallVec<[Scalar; 3]> = operands.collect::<Option<_>>()?;
                evaluate(op, ty, &operands).filter(|_| operands.iter().all(|operand| operand.ty.is_int()))
            }
            _ => None,
        }
    }
    run(body, value, phi, state, MOST_DEPTH)
}

impl Rules<'_> {
    /// Replaces a phi that only ever has one value. Undefined operands count as that value where it is available.
    pub fn fold_phi(&mut self, block: Block, phi: Value) {
        if self.op(phi) != Op::Phi {
            return;
        }
        self.body.resolve_operands(phi);
        let operands = self.body.operands(phi);
        let is_undefined = |operand: Value| self.op(operand) == Op::Undef;
        let mut others = operands.iter().copied().filter(|&operand| operand != phi && !is_undefined(operand));
        let undefined = operands.iter().copied().find(|&operand| is_undefined(operand));
        let Some(first) = others.next().or(undefined) else { return };
        let is_available = self.home(first).is_some_and(|home| home != block && self.dominators.dominates(home, block));
        if others.all(|other| other == first) && (undefined.is_none() || is_available) {
            self.body.replace(phi, first);
        }
    }

    /// Replaces a phi that starts as a constant and, if it is that constant, gets it again: the index into a ring of
    /// one buffer.
    pub fn fold_fixed_point(&mut self, phi: Value) {
        let (Op::Phi, &[a, b]) = (self.op(phi), self.body.operands(phi)) else { return };
        let (start, next) = if self.op(a).is_constant() { (a, b) } else { (b, a) };
        let state = self.body.as_constant(start).map(|bits| Scalar::new(self.body.ty(phi), bits.into()));
        if state.is_some_and(|state| value_if(self.body, next, phi, state) == Some(state)) {
            self.body.replace(phi, start);
        }
    }

    /// A phi that equals `other` where `condition` is `holds`, and `phi` elsewhere. There is one if `phi` joins the two
    /// sides of a branch on that condition, and `other` is known before the branch.
    pub fn phi_with(&mut self, phi: Value, condition: Value, holds: bool, other: Value) -> Option<Value> {
        let join = self.home(phi).filter(|_| self.op(phi) == Op::Phi)?;
        let (head, body) = (self.dominators.parent(join), &*self.body);
        let branch = body.terminator(head);
        let (Op::Branch, &[first, second]) = (self.op(branch), &body[join].preds[..]) else { return None };
        let is_on_side = |pred: Block, holds: bool| match body[head].succs[usize::from(!holds)] {
            side if side == join => pred == head,
            side => body[side].preds.len() == 1 && self.dominators.dominates(side, pred),
        };
        let edge = [(first, second), (second, first)]
            .iter()
            .position(|&(a, b)| is_on_side(a, holds) && is_on_side(b, !holds))?;
        if body.operand(branch, 0) != condition
            || first == second
            || !self.dominators.dominates(self.home(other)?, head)
        {
            return None;
        }
        let mut operands = [body.operand(phi, 0), body.operand(phi, 1)];
        if std::mem::replace(&mut operands[edge], other) == other {
            return Some(phi);
        }
        self.has_one_use(phi).then(|| self.body.add_phi(join, self.body.ty(phi), &operands, self.body[phi].line))
    }
}
