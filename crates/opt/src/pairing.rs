//! Joins two like operations into one on a pair, where the target has packed instructions.
//!
//! Needs vectors taken apart. Pairs start where two values sit side by side in a vector that is stored or fed to a
//! matrix instruction, and spread backwards to the operands. The earlier of the two moves down to the later, which is
//! possible if all its users come after that. A pair is made only if a short look ahead finds that its operands need
//! fewer moves than it saves.

use cranelift_entity::EntityRef;
use wavelift_ir::{Block, Body, Builder, Error, Flags, Intrinsic, Op, Type, Value};
use wavelift_isa::Feature;

use crate::Context;
use crate::cfg::copy::before_terminator;
use crate::emit::{Emit, Plain, Values};
use crate::simplify::simplify;

const LOOK_AHEAD: u32 = 3;
/// How many instructions apart the two may be. Moving one keeps its operands alive for that long.
const MOST_DISTANCE: usize = 256;

/// Low half, then high half.
type Pair = [Value; 2];

struct Pairing {
    has_packed_f32: bool,
    homes: Vec<Block>,
    uses: Vec<u32>,
    /// By value: the pair in which a user wants it.
    wanted: Vec<Option<Pair>>,
    is_paired: Vec<bool>,
}

pub fn pair(context: &Context, body: &mut Body) -> Result<(), Error> {
    let has_packed_f32 = context.target.has(Feature::PACKED_F32);
    if !body.placed().any(|value| is_packable(body, value, has_packed_f32)) {
        return Ok(());
    }
    let (count, order) = (body.value_count(), body.reverse_post_order());
    let (homes, uses) = (body.homes(), body.use_counts());
    let mut pass = Pairing { has_packed_f32, homes, uses, wanted: vec![None; count], is_paired: vec![false; count] };
    let (mut waiting, mut positions) = (vec![0; count], vec![0; count]);
    let changed: Vec<Block> =
        order.into_iter().rev().filter(|&block| pass.choose(body, block, &mut waiting, &mut positions)).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let mut phis = Vec::new();
    changed.into_iter().rev().for_each(|block| pass.rewrite(body, block, &mut phis));
    for (block, phi, [low, high]) in phis {
        for (edge, pred) in body[block].preds.clone().into_iter().enumerate() {
            let (ty, halves) = (body.ty(phi), [low[edge], high[edge]]);
            body.operands_mut(phi)[edge] = before_terminator(body, pred, |out| out.op(Op::BuildVector, ty, &halves));
        }
    }
    body.resolve_aliases();
    simplify(context, body)
}

fn is_packable(body: &Body, value: Value, has_packed_f32: bool) -> bool {
    let ty = body.ty(value);
    match body[value].op {
        Op::FAdd | Op::FSub | Op::FMul | Op::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd) => {
            ty == Type::F16 || ty == Type::F32 && has_packed_f32
        }
        Op::Intrinsic(Intrinsic::Minnum | Intrinsic::Maxnum) => ty == Type::F16,
        _ => false,
    }
}

/// The vector and the lane that a value is taken from.
fn lane(body: &Body, value: Value) -> Option<(Value, u64)> {
    let (Op::ExtractElement, &[vector, index]) = (body[value].op, body.operands(value)) else { return None };
    Some((vector, body.as_constant(index)?))
}

/// The operands of two like instructions, side by side.
fn operand_pairs(body: &Body, [low, high]: Pair) -> impl Iterator<Item = Pair> {
    body.operands(low).iter().zip(body.operands(high)).map(|(&x, &y)| [x, y])
}

impl Pairing {
    fn want(&mut self, pair @ [low, high]: Pair) {
        if low != high && pair.iter().all(|half| self.wanted[half.index()].is_none()) {
            pair.iter().for_each(|half| self.wanted[half.index()] = Some(pair));
        }
    }

    fn are_alike(&self, body: &Body, pair @ [low, high]: Pair) -> bool {
        low != high
            && body[low].op == body[high].op
            && (is_packable(body, low, self.has_packed_f32) || body[low].op == Op::Phi && body.ty(low) == Type::F16)
            && self.homes[low.index()] == self.homes[high.index()]
            && pair.iter().all(|half| self.wanted[half.index()].is_none_or(|other| other == pair))
    }

    /// Whether it is a product that selection will fuse with the sum that uses it.
    fn is_fused(&self, body: &Body, value: Value, user: Value) -> bool {
        body[value].op == Op::FMul
            && matches!(body[user].op, Op::FAdd | Op::FSub)
            && (body[value].flags & body[user].flags).contains(Flags::CONTRACT)
            && self.uses[value.index()] == 1
    }

    /// How many instructions it saves to do two like operations as one.
    fn gain(&self, body: &Body, pair: Pair, depth: u32) -> i32 {
        let operand_gain = |operands: Pair| {
            let fused = (0..2).filter(|&side| self.is_fused(body, operands[side], pair[side])).count() as i32;
            let gathered = -self.moves(body, operands) - fused;
            match self.are_alike(body, operands) {
                true if depth == 0 || body[operands[0]].op == Op::Phi => 0,
                true => gathered.max(self.gain(body, operands, depth - 1) - fused.min(1)),
                false => gathered,
            }
        };
        1 + operand_pairs(body, pair).map(operand_gain).sum::<i32>()
    }

    /// What it takes to bring two values side by side.
    fn moves(&self, body: &Body, pair @ [low, high]: Pair) -> i32 {
        let is_constant = |half: Value| body[half].op.is_constant();
        // A float that has no place yet can be computed straight into its half.
        let is_placed = |half: &&Value| {
            is_constant(**half)
                || lane(body, **half).is_some()
                || self.wanted[half.index()].is_some_and(|other| other != pair)
        };
        match (lane(body, low), lane(body, high)) {
            _ if low == high || is_constant(low) && is_constant(high) => 0,
            (Some((a, i)), Some((b, j))) if a == b && i / 2 == j / 2 => 0,
            _ if body.ty(low) == Type::F16 => 1,
            _ => pair.iter().filter(is_placed).count() as i32,
        }
    }

    /// Walks a block backwards. `waiting` counts each value's users in the block that have not been passed.
    fn choose(&mut self, body: &Body, block: Block, waiting: &mut [u32], positions: &mut [usize]) -> bool {
        let mut has_pairs = false;
        for (position, &value) in body[block].insts.iter().enumerate() {
            (waiting[value.index()], positions[value.index()]) = (0, position);
            body.operands(value).iter().for_each(|operand| waiting[operand.index()] += 1);
        }
        for &value in body[block].insts.iter().rev() {
            if self.is_paired[value.index()] {
                continue;
            }
            if body[value].op == Op::BuildVector && body.ty(value).is_float() {
                body.operands(value).as_chunks().0.iter().for_each(|&pair| self.want(pair));
            }
            let can_move = |half: &Value| {
                let distance = positions[value.index()].checked_sub(positions[half.index()]);
                waiting[half.index()] == 0 && distance.is_some_and(|distance| distance <= MOST_DISTANCE)
            };
            let pair = self.wanted[value.index()].filter(|&pair| {
                self.are_alike(body, pair) && pair.iter().all(can_move) && self.gain(body, pair, LOOK_AHEAD) > 0
            });
            if let Some(pair) = pair {
                self.accept(body, pair);
                has_pairs = true;
            }
            let passed = pair.as_ref().map_or(std::slice::from_ref(&value), |pair| pair);
            passed.iter().flat_map(|&half| body.operands(half)).for_each(|operand| waiting[operand.index()] -= 1);
        }
        for &phi in &body[block].phis {
            let Some(pair @ [_, high]) = self.wanted[phi.index()].filter(|pair| pair[0] == phi) else { continue };
            if self.are_alike(body, pair) {
                self.accept(body, pair);
                has_pairs = true;
            } else if body[high].op == Op::Phi && self.homes[high.index()] == block {
                operand_pairs(body, pair).for_each(|operands| self.want(operands));
            }
        }
        has_pairs
    }

    fn accept(&mut self, body: &Body, pair: Pair) {
        pair.iter().for_each(|half| self.is_paired[half.index()] = true);
        operand_pairs(body, pair).for_each(|operands| self.want(operands));
    }

    fn pair_of(&self, value: Value) -> Option<Pair> {
        self.wanted[value.index()].filter(|_| self.is_paired[value.index()])
    }

    /// Lists in `phis` the new phis, each with the operands of the two that it stands for.
    fn rewrite(&mut self, body: &mut Body, block: Block, phis: &mut Vec<(Block, Value, [Values; 2])>) {
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        let hand_out = |out: &mut Plain, whole: Value, pair: Pair| {
            for (lane, half) in (0..).zip(pair) {
                let element = out.element(whole, lane);
                out.0.body.replace(half, element);
            }
        };
        for phi in out.0.body[block].phis.clone() {
            let Some(pair) = self.pair_of(phi).filter(|pair| pair[0] == phi) else { continue };
            let operands = pair.map(|half| Values::from_slice(out.0.body.operands(half)));
            out.0.line = out.0.body[phi].line;
            let whole = out.0.body.add_phi(block, out.ty(phi).vector(2), &operands[0], out.0.line);
            phis.push((block, whole, operands));
            hand_out(out, whole, pair);
        }
        for value in insts {
            let Some(pair @ [low, high]) = self.pair_of(value) else {
                out.0.keep(value);
                continue;
            };
            self.is_paired[value.index()] = false;
            if self.is_paired[low.index()] || self.is_paired[high.index()] {
                continue;
            }
            let (mut inst, ty) = (out.0.body[value], out.ty(value).vector(2));
            (inst.ty, inst.flags, out.0.line) = (ty, out.0.body[low].flags & out.0.body[high].flags, inst.line);
            let halves: Vec<Pair> = operand_pairs(out.0.body, pair).collect();
            let operands: Values = halves.iter().map(|halves| out.op(Op::BuildVector, ty, halves)).collect();
            let whole = out.emit(inst, &operands);
            hand_out(out, whole, pair);
        }
    }
}
