//! Leaves a loop with fewer counters, and tests the value that it carries on.
//!
//! Front ends carry one offset round a loop for each element of a tile. Those that take the same step and start a
//! constant apart stay that far apart, so one phi serves them all, and the constants end up in address modes.
//!
//! A test of a counter's old value keeps it alive beside the new one, which costs a copy and a branch on the back edge.

use wavelift_ir::analysis::{Counter, Induction};
use wavelift_ir::{Block, Body, Builder, Error, Flags, IntTest, Op, Value};

use crate::Context;
use crate::cfg::copy::before_terminator;

/// Merging forgets that the counter does not wrap, which is not worth it for fewer than these.
const FEWEST_TO_MERGE: usize = 3;

/// An induction that starts at `root + distance`. The order of the fields brings relatives together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    back_edge: usize,
    step: Value,
    /// None if the start is a constant.
    root: Option<Value>,
    distance: i64,
    /// The distance has only bits that are clear in the root.
    is_disjoint: bool,
    phi: Value,
    next: Value,
}

pub fn simplify(_: &Context, body: &mut Body) -> Result<(), Error> {
    let mut members = Vec::new();
    for header in body.blocks.keys() {
        members.clear();
        members.extend(body[header].phis.iter().filter_map(|&phi| Member::of(body, phi)));
        members.sort_unstable();
        members.iter().for_each(|member| _ = test_next_value(body, header, member.phi));
        for family in members.chunk_by(|a, b| (a.back_edge, a.step, a.root) == (b.back_edge, b.step, b.root)) {
            merge(body, header, family);
        }
    }
    body.resolve_aliases();
    Ok(())
}

impl Member {
    fn of(body: &Body, phi: Value) -> Option<Member> {
        let Induction { start, next, step, back_edge, .. } =
            Induction::of(body, phi).filter(|_| body.ty(phi).fits_constant())?;
        let is_disjoint = body[start].op == Op::Or && body[start].flags.contains(Flags::DISJOINT);
        let is_sum = is_disjoint || matches!(body[start].op, Op::Add | Op::PtrAdd);
        let (root, distance, is_disjoint) = match body.as_signed(start) {
            Some(number) if body.ty(phi).is_int() => (None, number, false),
            _ if is_sum && let Some(distance) = body.as_signed(body.operand(start, 1)) => {
                (Some(body.operand(start, 0)), distance, is_disjoint)
            }
            _ => (Some(start), 0, false),
        };
        Some(Member { back_edge, step, root, distance, is_disjoint, phi, next })
    }
}

/// Computes the others from the first.
fn merge(body: &mut Body, header: Block, family: &[Member]) {
    let (leader, others) = (family[0], &family[1..]);
    let are_equal = others.iter().all(|other| other.distance == leader.distance);
    let is_alike = |other: &Member| body.ty(other.phi) == body.ty(leader.phi);
    if others.is_empty() || !(are_equal || family.len() >= FEWEST_TO_MERGE) || !others.iter().all(is_alike) {
        return;
    }
    // The steps never reach the bits below their own lowest.
    let steady_below = body.as_constant(leader.step).map_or(1, |step| step & step.wrapping_neg());
    let (ty, insts) = (body.ty(leader.phi), std::mem::take(&mut body[header].insts));
    let mut out = Builder { line: body[leader.phi].line, body, block: header };
    for other in others {
        let shared = if are_equal { out.body[other.next].flags } else { Flags::empty() };
        out.body[leader.next].flags &= shared;
        let distance = other.distance.wrapping_sub(leader.distance) as u64;
        let (op, flags) = match ty.is_pointer() {
            true => (Op::PtrAdd, Flags::empty()),
            false if other.is_disjoint && leader.distance == 0 && distance < steady_below => (Op::Or, Flags::DISJOINT),
            false => (Op::Add, Flags::empty()),
        };
        let constant = out.body.constant(out.body.ty(leader.step), distance);
        let derived = if distance == 0 { leader.phi } else { out.flagged(op, ty, flags, &[leader.phi, constant]) };
        out.body.replace(other.phi, derived);
    }
    body[header].insts.extend(insts);
}

fn test_next_value(body: &mut Body, header: Block, phi: Value) -> Option<()> {
    let counter = Counter::of(body, header, phi).filter(|counter| !counter.tests_next_value())?;
    let Induction { next, back_edge, .. } = counter.induction;
    let latch = Some(body[header].preds[back_edge]).filter(|&latch| body[latch].succs.len() == 2)?;
    let last = body.constant(body.ty(phi), counter.last_value(body)?);
    let test = if body[latch].succs[0] == header { IntTest::Ne } else { IntTest::Eq };
    let (condition, branch) =
        (before_terminator(body, latch, |out| out.icmp(test, next, last)), body.terminator(latch));
    body.operands_mut(branch)[0] = condition;
    Some(())
}
