//! If-conversion: a short side of a branch runs for all lanes, and selects take the place of the phis.
//!
//! A wave whose lanes part runs both sides anyway, and pays for the masks besides. Joins are visited in reverse
//! post-order, so an inner `if` is flat by the time that the one around it is looked at.

use std::cell::OnceCell;

use wavelift_ir::analysis::{Dominators, Loops, Uniformity};
use wavelift_ir::{Block, Body, Builder, Module, Op, Type, Value};

use super::copy::{before_terminator, incoming};
use super::{absorb, follower};
use crate::Context;
use crate::cost::{cost, is_speculable};
use crate::emit::{Emit, Plain, Values};

/// The most that the moved instructions and the new selects may cost together.
const BUDGET: u32 = 6;
/// Larger joins and sides are not looked at.
const MOST_EDGES: usize = 16;
const MOST_INSTRUCTIONS: usize = 16;

pub fn flatten(context: &Context, body: &mut Body) {
    let (module, uniformity) = (context.module, OnceCell::new());
    let is_uniform = |body: &Body, value: Value| {
        let loops = || Loops::compute(body, &Dominators::compute(body));
        !uniformity.get_or_init(|| Uniformity::compute(body, &loops(), context.function.is_kernel)).is_divergent(value)
    };
    for join in body.reverse_post_order() {
        while (2..=MOST_EDGES).contains(&body[join].preds.len())
            && (0..body[join].preds.len())
                .any(|edge| convert(module, body, body[join].preds[edge], join, is_uniform).is_some())
        {}
        skip_repeated_test(module, body, join);
        if let [pred] = body[join].preds[..]
            && follower(body, pred).is_some()
        {
            absorb(body, pred, join);
        }
    }
    body.resolve_aliases();
    body.remove_unreachable_blocks();
}

/// What it costs to run a block in its only predecessor, if that is possible.
fn side_cost(body: &Body, side: Block) -> Option<u32> {
    let (_, insts) = body[side].insts.split_last().filter(|(_, insts)| insts.len() <= MOST_INSTRUCTIONS)?;
    let is_simple = body[side].preds.len() == 1 && body[side].phis.is_empty();
    insts
        .iter()
        .map(|&value| is_speculable(body[value].op).then(|| cost(body, value)))
        .sum::<Option<u32>>()
        .filter(|_| is_simple)
}

/// Moves `side`, which leads to `join`, into the block that branches to it. That block's other edge must go to the
/// join too, at once or through a second side. If `side` branches as well, the two conditions become one.
fn convert(
    module: &Module,
    body: &mut Body,
    side: Block,
    join: Block,
    is_uniform: impl Fn(&Body, Value) -> bool,
) -> Option<()> {
    let &[head] = &body[side].preds[..] else { return None };
    let branch = body.terminator(head);
    let (Op::Branch, &[first, second]) = (body[branch].op, &body[head].succs[..]) else { return None };
    let (is_first, other) = if first == side { (true, second) } else { (false, first) };
    let onward = match (body[body.terminator(side)].op, &body[side].succs[..]) {
        (Op::Jump, _) => None,
        (Op::Branch, &[a, b]) if a != b && other == join => Some(if a == join { b } else { a }),
        _ => return None,
    };
    if head == join || other != join && body[other].succs[..] != [join] {
        return None;
    }
    let (other_pred, other_cost) = if other == join { (head, 0) } else { (other, side_cost(body, other)?) };
    let mut total = side_cost(body, side)? + other_cost;
    let resolved = |values: Values| values.into_iter().map(|value| body.resolve(value)).collect::<Values>();
    let (near, far) = (resolved(incoming(body, join, side)), resolved(incoming(body, join, other_pred)));
    for (&a, _) in near.iter().zip(&far).filter(|(a, b)| a != b) {
        total += if body.ty(a).is_aggregate() { return None } else { body.ty(a).dwords() };
    }
    // A wave leaves a chain of uniform tests, each with a result of its own, at the first that holds.
    let is_search = onward.is_some() && near != far;
    if total > BUDGET || is_search && is_uniform(body, branch) && is_uniform(body, body.terminator(side)) {
        return None;
    }

    let condition = body.operand(branch, 0);
    let mut last = branch;
    for block in [other, side].into_iter().filter(|&block| block != join) {
        let mut insts = std::mem::take(&mut body[block].insts);
        last = insts.pop().expect("a block ends in a terminator");
        hoist(module, body, insts, head);
        body[block].preds.clear();
    }
    body[head].insts.pop();
    let out = &mut Plain(Builder { line: body[branch].line, body, block: head });
    let choose = |out: &mut Plain, near: Value, far: Value| match is_first {
        _ if near == far => near,
        true => out.select(condition, near, far),
        false => out.select(condition, far, near),
    };
    let edge = out.0.body[join].preds.iter().position(|&pred| pred == side).expect("an edge is listed at both ends");
    for (at, (near, far)) in near.into_iter().zip(far).enumerate() {
        let (phi, chosen) = (out.0.body[join].phis[at], choose(out, near, far));
        out.0.body.operands_mut(phi)[edge] = chosen;
    }
    if onward.is_some() {
        let to_join = out.constant(Type::I1, u32::from(out.0.body[side].succs[0] == join));
        out.0.body.operands_mut(last)[0] = choose(out, out.0.body.operand(last, 0), to_join);
    }
    out.0.keep(last);
    body.retain_predecessors(join, |pred| pred != other_pred);
    body[other_pred].succs.clear();
    body.move_successors(side, head);
    Some(())
}

/// Appends instructions to an earlier block. A range may have been true only where they were.
fn hoist(module: &Module, body: &mut Body, insts: Vec<Value>, to: Block) {
    for &value in &insts {
        if module.note(body, value).range.is_some() {
            body[value].note = 0;
        }
    }
    before_terminator(body, to, |out| out.body[to].insts.extend(insts));
}

/// Turns `if c { a } if c { b }` into `if c { a b }`. Triton guards each element's store like that.
fn skip_repeated_test(module: &Module, body: &mut Body, join: Block) -> Option<()> {
    let (&[a, b], &[second, after]) = (&body[join].preds[..], &body[join].succs[..]) else { return None };
    let (head, first) = if body[a].succs.len() == 2 { (a, b) } else { (b, a) };
    let condition = |block: Block| {
        let branch = body.terminator(block);
        (body[branch].op == Op::Branch).then(|| body.resolve(body.operand(branch, 0)))
    };
    let is_triangle =
        body[head].succs[..] == [first, join] && body[first].preds.len() == 1 && body[first].succs.len() == 1;
    let (_, between) = body[join].insts.split_last()?;
    let is_movable = body[join].phis.is_empty() && between.iter().all(|&value| is_speculable(body[value].op));
    if head == join
        || !is_triangle
        || !is_movable
        || body[second].preds.len() != 1
        || condition(head)? != condition(join)?
    {
        return None;
    }
    hoist(module, body, between.to_vec(), head);
    (body[head].succs[1], body[first].succs[0], body[second].preds[0]) = (after, second, first);
    *body[after].preds.iter_mut().find(|pred| **pred == join).expect("an edge is listed at both ends") = head;
    body[join] = Default::default();
    Some(())
}
