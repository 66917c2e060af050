//! The last changes to the IR before selection, and what selection needs to know about its shape.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavelift_ir::analysis::{Dominators, Loop, Loops, Uniformity};
use wavelift_ir::{Block, Body, Op, Type, Value};

use crate::waterfall;

/// A truth value that is computed in `block`, and read from `exit` on, where the wave leaves a divergent loop.
pub struct EscapingMask {
    pub value: Value,
    pub block: Block,
    pub exit: Block,
}

pub struct Shape {
    pub dominators: Dominators,
    pub loops: Loops,
    pub uniformity: Uniformity,
    /// By block: its branch's successors were exchanged, so it goes to the first if its condition is false.
    pub swapped: Vec<bool>,
    /// By block with one successor: which of that block's predecessors it is.
    pub edge_index: Vec<usize>,
    /// In the order of their exits.
    pub escaping_masks: Vec<EscapingMask>,
    /// By value, up to 255.
    pub use_counts: Vec<u8>,
    last_users: Vec<Value>,
}

impl Shape {
    pub fn settle(body: &mut Body, is_kernel: bool) -> Shape {
        let mut swapped = put_empty_sides_last(body);
        let (mut dominators, mut loops, mut uniformity) = analyse(body, is_kernel);
        if waterfall::insert_loops(body, &uniformity, &mut swapped) {
            (dominators, loops, uniformity) = analyse(body, is_kernel);
        }
        let escaping_masks = mark_last_values(body, &loops, &uniformity);

        let mut edge_index = vec![0; body.blocks.len()];
        let mut use_counts = vec![0u8; body.value_count()];
        let mut last_users = vec![Value::default(); body.value_count()];
        for &block in &loops.order {
            body[block].preds.iter().enumerate().for_each(|(index, pred)| edge_index[pred.index()] = index);
            for &value in body[block].phis.iter().chain(&body[block].insts) {
                for operand in body.operands(value) {
                    use_counts[operand.index()] = use_counts[operand.index()].saturating_add(1);
                    last_users[operand.index()] = value;
                }
            }
        }
        Shape { dominators, loops, uniformity, swapped, edge_index, escaping_masks, use_counts, last_users }
    }

    pub fn sole_user(&self, value: Value) -> Option<Value> {
        (self.use_counts[value.index()] == 1).then(|| self.last_users[value.index()])
    }
}

fn analyse(body: &Body, is_kernel: bool) -> (Dominators, Loops, Uniformity) {
    let dominators = Dominators::compute(body);
    let loops = Loops::compute(body, &dominators);
    let uniformity = Uniformity::compute(body, &loops, is_kernel);
    (dominators, loops, uniformity)
}

/// The wave runs a branch's first side first. An empty second side can be left out altogether.
fn put_empty_sides_last(body: &mut Body) -> Vec<bool> {
    let blocks = body.blocks.keys();
    let swap = |block: Block| {
        let is_empty = |side: usize| body[body[block].succs[side]].insts.len() == 1;
        let swaps = body[block].succs.len() == 2 && is_empty(0) && !is_empty(1);
        if swaps {
            body[block].succs.swap(0, 1);
        }
        swaps
    };
    blocks.map(swap).collect()
}

/// Makes each use after a divergent loop read a `LastValue` that stands right after the definition.
fn mark_last_values(body: &mut Body, loops: &Loops, uniformity: &Uniformity) -> Vec<EscapingMask> {
    let mut masks = Vec::new();
    if !loops.iter().any(|each| uniformity.is_divergent_loop(each)) {
        return masks;
    }
    let mut marks: FxHashMap<Value, Vec<(Loop, Value)>> = FxHashMap::default();
    for &block in &loops.order {
        for user in [body[block].phis.clone(), body[block].insts.clone()].concat() {
            for index in 0..body.operands(user).len() {
                let operand = body.operand(user, index);
                let place = if body[user].op == Op::Phi { body[block].preds[index] } else { block };
                let Some(left) = uniformity.escaped_loop(loops, operand, place) else { continue };
                let known = marks.entry(operand).or_default();
                let at = known.iter().position(|mark| mark.0 == left).unwrap_or_else(|| {
                    let inst = body[operand];
                    known.push((left, body.create(inst.with(Op::LastValue, inst.ty), &[operand])));
                    known.len() - 1
                });
                body.operands_mut(user)[index] = known[at].1;
            }
        }
    }
    for &block in loops.order.iter().filter(|&&block| loops.depth(block) > 0) {
        let old = std::mem::take(&mut body[block].insts);
        let phi_count = body[block].phis.len();
        for (index, value) in [body[block].phis.clone(), old].concat().into_iter().enumerate() {
            body[block].insts.extend((index >= phi_count).then_some(value));
            for &(left, mark) in marks.get(&value).into_iter().flatten() {
                body[block].insts.push(mark);
                if body.ty(mark) == Type::I1 {
                    let end = loops.position(loops.header(left)) as usize + loops.blocks(left).len();
                    masks.push(EscapingMask { value: mark, block, exit: loops.order[end] });
                }
            }
        }
    }
    masks.sort_by_key(|mask| loops.position(mask.exit));
    masks
}
