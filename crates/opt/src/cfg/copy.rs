//! Copies blocks, for the passes that peel and unroll.
//!
//! A copy gives a value a second definition. So [`demote`] first sends each value that is used outside the copied part
//! through a private variable, and [`promote`](crate::sroa::promote) afterwards finds the phis that this calls for.

use cranelift_entity::EntityRef;
use wavelift_ir::{Access, AddressSpace, Block, Body, Builder, Inst, Op, Type, Value};

use crate::emit::Values;

/// Whether a second copy of the instruction does the same for the lanes that run it.
pub fn is_separable(op: Op) -> bool {
    match op {
        Op::Intrinsic(intrinsic) => !intrinsic.is_convergent(),
        _ => !matches!(op, Op::Call | Op::Asm(_) | Op::Alloca { .. }),
    }
}

/// Turns each use for which `leaves(home, user)` holds into a load. A phi uses its operand in the predecessor.
pub fn demote(body: &mut Body, leaves: impl Fn(Block, Block) -> bool) {
    let homes = body.homes();
    let mut slots: Vec<Option<Value>> = vec![None; homes.len()];
    let mut demoted = Vec::new();
    let mut reload = |body: &mut Body, user: Value, at: usize, block: Block| {
        let value = body.operand(user, at);
        let home = homes[value.index()];
        if home == Body::ENTRY || home == block || !leaves(home, block) {
            return None;
        }
        let (ty, line) = (body.ty(value), body[user].line);
        let slot = *slots[value.index()].get_or_insert_with(|| {
            let op = Op::Alloca { size: ty.store_size(), align_log2: 0 };
            let slot = body.create(Inst::new(op, Type::pointer(AddressSpace::PRIVATE)), &[]);
            demoted.push((value, slot));
            slot
        });
        let load = Builder { body, block, line }.op(Op::Load(Access::default()), ty, &[slot]);
        body.operands_mut(user)[at] = load;
        Some(())
    };
    for block in body.blocks.keys() {
        for value in std::mem::take(&mut body[block].insts) {
            (0..body.operands(value).len()).for_each(|at| _ = reload(body, value, at, block));
            body[block].insts.push(value);
        }
    }
    for block in body.blocks.keys() {
        for (at, pred) in body[block].preds.clone().into_iter().enumerate() {
            before_terminator(body, pred, |out| {
                (0..out.body[block].phis.len())
                    .for_each(|index| _ = reload(out.body, out.body[block].phis[index], at, pred))
            });
        }
    }
    for &(value, slot) in &demoted {
        before_terminator(body, homes[value.index()], |out| {
            out.op(Op::Store(Access::default()), Type::VOID, &[slot, value])
        });
    }
    body[Body::ENTRY].insts.splice(..0, demoted.into_iter().map(|(_, slot)| slot));
}

/// Lets `emit` append to a block as if it had no terminator yet.
pub fn before_terminator<T>(body: &mut Body, block: Block, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let terminator = body[block].insts.pop().expect("a block ends in a terminator");
    let result = emit(&mut Builder { line: body[terminator].line, body, block });
    body[block].insts.push(terminator);
    result
}

/// The latest copy of each value. One that was never copied stands for itself.
#[derive(Default)]
pub struct Copies {
    table: Vec<Option<Value>>,
}

impl Copies {
    pub fn of(&self, value: Value) -> Value {
        self.table.get(value.index()).copied().flatten().unwrap_or(value)
    }

    fn set(&mut self, value: Value, copy: Option<Value>) {
        if value.index() >= self.table.len() {
            self.table.resize(value.index() + 1, None);
        }
        self.table[value.index()] = copy;
    }

    pub fn forget(&mut self, body: &Body, blocks: &[Block]) {
        let values = blocks.iter().flat_map(|&block| body[block].phis.iter().chain(&body[block].insts));
        values.for_each(|&value| self.set(value, None));
    }

    /// Copies blocks of which only the first is entered from outside. Its copy has no predecessors yet, and its phis
    /// stand for `incoming`. Edges that leave the blocks, or return to the first, are copied by [`link`](Self::link).
    pub fn copy(&mut self, body: &mut Body, blocks: &[Block], incoming: &[Value]) -> Vec<Block> {
        body[blocks[0]].phis.iter().zip(incoming).for_each(|(&phi, &value)| self.set(phi, Some(value)));
        let copies: Vec<Block> = blocks.iter().map(|_| body.add_block()).collect();
        let mut sorted: Vec<(Block, Block)> = blocks.iter().copied().zip(copies.iter().copied()).skip(1).collect();
        sorted.push((blocks[0], copies[0]));
        sorted.sort_unstable();
        let moved = |block: Block| sorted.binary_search_by_key(&block, |pair| pair.0).map_or(block, |at| sorted[at].1);
        let first_new = body.value_count();
        for (&block, &copy) in blocks.iter().zip(&copies) {
            let mut data = body[block].clone();
            if block == blocks[0] {
                (data.phis, data.preds) = Default::default();
            }
            for value in data.phis.iter_mut().chain(&mut data.insts) {
                let new = body.create(body[*value], &Values::from_slice(body.operands(*value)));
                self.set(std::mem::replace(value, new), Some(new));
            }
            let inner_succs = data.succs.iter_mut().filter(|next| **next != blocks[0]);
            data.preds.iter_mut().chain(inner_succs).for_each(|other| *other = moved(*other));
            body[copy] = data;
        }
        for value in (first_new..body.value_count()).map(Value::new) {
            body.operands_mut(value).iter_mut().for_each(|operand| *operand = self.of(*operand));
        }
        copies
    }

    /// Lists `copy` as a predecessor of `target`, bringing the copies of what `original` brings.
    pub fn link(&self, body: &mut Body, original: Block, copy: Block, target: Block) {
        let edge =
            body[target].preds.iter().position(|&pred| pred == original).expect("an edge is listed at both ends");
        body[target].preds.push(copy);
        for phi in body[target].phis.clone() {
            let mut operands = Values::from_slice(body.operands(phi));
            operands.push(self.of(operands[edge]));
            body.set_operands(phi, &operands);
        }
    }

    /// Gives `pred`, which has one edge to `block`, a copy of that block for itself.
    pub fn peel(&mut self, body: &mut Body, block: Block, pred: Block) {
        let incoming = incoming(body, block, pred);
        let copy = self.copy(body, &[block], &incoming)[0];
        body[block].succs.clone().into_iter().for_each(|next| self.link(body, block, copy, next));
        body.retain_predecessors(block, |other| other != pred);
        retarget(body, pred, block, copy);
        self.forget(body, &[block]);
    }
}

/// What the edge from `pred` brings to each of the block's phis.
pub fn incoming(body: &Body, block: Block, pred: Block) -> Values {
    let edge = body[block].preds.iter().position(|&other| other == pred).expect("an edge is listed at both ends");
    body[block].phis.iter().map(|&phi| body.operand(phi, edge)).collect()
}

/// Leads an edge to `new` in place of `old`. The caller sees to `old`'s predecessors and `new`'s phis.
pub fn retarget(body: &mut Body, block: Block, old: Block, new: Block) {
    *body[block].succs.iter_mut().find(|next| **next == old).expect("an edge is listed at both ends") = new;
    body[new].preds.push(block);
}
