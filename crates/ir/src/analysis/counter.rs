//! Loop counters: phis that move by a constant step, and whose test decides whether the loop goes round again.

use crate::{Block, Body, Flags, IntTest, Op, Value, low_mask};

/// A phi that is `start` on entry to its loop, and `next`, which is itself plus `step`, on the back edge.
#[derive(Clone, Copy)]
pub struct Induction {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub step: Value,
    /// Which of the header's two predecessors is the latch.
    pub back_edge: usize,
}

impl Induction {
    pub fn of(body: &Body, phi: Value) -> Option<Induction> {
        let (Op::Phi, &[a, b]) = (body[phi].op, body.operands(phi)) else { return None };
        [(b, a), (a, b)].into_iter().enumerate().find_map(|(back_edge, (start, next))| {
            let (start, next) = (body.resolve(start), body.resolve(next));
            let (Op::Add | Op::PtrAdd, &[x, y]) = (body[next].op, body.operands(next)) else { return None };
            let (x, y) = (body.resolve(x), body.resolve(y));
            (x == phi || y == phi).then_some(Induction {
                phi,
                start,
                next,
                step: if x == phi { y } else { x },
                back_edge,
            })
        })
    }
}

/// An induction with a constant step. The back edge is taken only if `phi + lead` passes `test` against `limit`.
#[derive(Clone, Copy)]
pub struct Counter {
    pub induction: Induction,
    step: i64,
    lead: i64,
    test: IntTest,
    pub limit: Value,
}

impl Counter {
    pub fn of(body: &Body, header: Block, phi: Value) -> Option<Counter> {
        let induction = Induction::of(body, phi)?;
        let step = body
            .as_signed(induction.step)
            .filter(|&step| step != 0 && body.ty(phi).is_int() && body.ty(phi).bits() > 1)?;
        let (mut latch, mut target) = (body[header].preds[induction.back_edge], header);
        if let ([before], [_]) = (&body[latch].preds[..], &body[latch].succs[..]) {
            (latch, target) = (*before, latch);
        }
        // A block that a pass is rebuilding has no terminator for the moment.
        let branch = *body[latch].insts.last()?;
        let (Op::Branch, &[if_true, if_false]) = (body[branch].op, &body[latch].succs[..]) else { return None };
        let condition = body.resolve(body.operand(branch, 0));
        let (Op::ICmp(test), &[a, b]) = (body[condition].op, body.operands(condition)) else { return None };
        let (a, b, test) = (body.resolve(a), body.resolve(b), if if_true == target { test } else { test.inverse() });
        let mut sides = [(a, test, b), (b, test.swapped(), a)].into_iter();
        let lead = |tested: Value| match (body[tested].op, body.operands(tested)) {
            _ if tested == phi => Some(0),
            _ if tested == induction.next => Some(step),
            (op, &[base, lead]) if op == Op::Add || op == Op::Or && body[tested].flags.contains(Flags::DISJOINT) => {
                body.as_signed(lead).filter(|_| body.resolve(base) == phi)
            }
            _ => None,
        };
        let (lead, test, limit) = sides.find_map(|(tested, test, limit)| Some((lead(tested)?, test, limit)))?;
        (if_true != if_false).then_some(Counter { induction, step, lead, test, limit })
    }

    pub fn tests_next_value(&self) -> bool {
        self.lead == self.step
    }

    /// The next value in the last trip, where that is a constant that it has not been before.
    pub fn last_value(&self, body: &Body) -> Option<u64> {
        Some(body.as_constant(self.induction.start)?.wrapping_add(self.trips(body)?.wrapping_mul(self.step as u64)))
    }

    /// How often the header runs if no other exit is taken, where that is a constant and the counter does not wrap.
    pub fn trips(&self, body: &Body) -> Option<u64> {
        let is_signed = self.test.is_signed() || self.test == IntTest::Ne;
        let number = |value: Value| match is_signed {
            true => body.as_signed(value).map(i128::from),
            false => body.as_constant(value).map(i128::from),
        };
        let (step, most) = (i128::from(self.step), i128::from(low_mask(body.ty(self.induction.phi).bits())));
        let first = number(self.induction.start)? + i128::from(self.lead);
        let distance = (number(self.limit)? - first) * step.signum();
        let passes = match (self.test.unsigned(), step > 0) {
            (IntTest::Ne, _) if distance >= 0 && distance % step == 0 => distance / step.abs(),
            (IntTest::Ult, true) | (IntTest::Ugt, false) => (distance + step.abs() - 1).max(0) / step.abs(),
            (IntTest::Ule, true) | (IntTest::Uge, false) => (distance + step.abs()).max(0) / step.abs(),
            _ => return None,
        };
        let range = if is_signed { -most / 2 - 1..=most / 2 } else { 0..=most };
        u64::try_from(passes + 1).ok().filter(|_| range.contains(&first) && range.contains(&(first + passes * step)))
    }

    /// The most that the phi can be as an unsigned number, given the same of its start and its limit.
    pub fn most(&self, body: &Body, start: u64, limit: u64) -> Option<u64> {
        let all = low_mask(body.ty(self.induction.phi).bits());
        if let Some(trips) = self.trips(body) {
            let last = i128::from(start) + i128::from(trips - 1) * i128::from(self.step);
            return u64::try_from(last).ok().filter(|&last| last <= all).map(|last| last.max(start));
        }
        let step = u64::try_from(self.step).ok().filter(|_| self.tests_next_value())?;
        let most = start.max(limit.saturating_sub(1));
        match self.test {
            IntTest::Ult => Some(most),
            IntTest::Slt if start < all / 2 && (step == 1 || most.saturating_add(step) <= all / 2) => {
                Some(most.min(all / 2))
            }
            _ => None,
        }
    }
}
