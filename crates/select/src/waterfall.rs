//! Loops for instructions that want a scalar operand and are given a divergent one.
//!
//! Each round takes the first active lane's value, and runs the instruction for all lanes that share it.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Uniformity;
use wavelift_ir::{Block, Body, Builder, IntTest, Intrinsic, Op, Type, Value};

use crate::memory::scalar_operands;

/// Returns whether it inserted any. `swapped` follows the branches that move to new blocks.
pub fn insert_loops(body: &mut Body, uniformity: &Uniformity, swapped: &mut Vec<bool>) -> bool {
    let divergent_operands = |body: &Body, value: Value| {
        let is_divergent = |&index: &usize| uniformity.is_divergent(body.operand(value, index));
        scalar_operands(body, value).filter(is_divergent).collect::<Vec<_>>()
    };
    let needs_loop = |body: &Body, value: Value| {
        matches!(body[value].op, Op::Intrinsic(_) | Op::Call) && !divergent_operands(body, value).is_empty()
    };
    let blocks = body.blocks.len();
    for first in body.blocks.keys() {
        if !body[first].insts.iter().any(|&value| needs_loop(body, value)) {
            continue;
        }
        let (insts, succs) = (std::mem::take(&mut body[first].insts), std::mem::take(&mut body[first].succs));
        let mut builder = Builder::new(body, first);
        for value in insts {
            match divergent_operands(builder.body, value) {
                operands if operands.is_empty() => builder.keep(value),
                operands => wrap(&mut builder, value, &operands),
            }
        }
        let last = builder.block;
        for &succ in &succs {
            body[succ].preds.iter_mut().filter(|pred| **pred == first).for_each(|pred| *pred = last);
        }
        body[last].succs = succs;
        swapped.resize(body.blocks.len(), false);
        swapped.swap(first.index(), last.index());
    }
    body.resolve_aliases();
    body.blocks.len() > blocks
}

/// Appends the loop, and leaves the builder in the block after it.
fn wrap(builder: &mut Builder, value: Value, divergent: &[usize]) {
    let inst = builder.body[value];
    builder.line = inst.line;
    let [header, chosen, others, merge, latch, after] = std::array::from_fn(|_| builder.body.add_block());
    end_block(builder, &[], &[header], header);

    let mut operands = builder.body.operands(value).to_vec();
    let mut is_chosen = builder.body.constant(Type::I1, 1);
    for &index in divergent {
        let own = operands[index];
        operands[index] = builder.intrinsic(Intrinsic::Readfirstlane, builder.body.ty(own), &[own]);
        for dword in 0..builder.body.ty(own).dwords() {
            let [own, first] = [own, operands[index]].map(|whole| dword_of(builder, whole, dword));
            let is_same = builder.icmp(IntTest::Eq, own, first);
            is_chosen = builder.binary(Op::And, is_chosen, is_same);
        }
    }
    end_block(builder, &[is_chosen], &[chosen, others], chosen);
    let result = builder.push(inst, &operands);
    end_block(builder, &[], &[merge], others);
    end_block(builder, &[], &[merge], merge);
    if inst.ty != Type::VOID {
        let undef = builder.body.undef(inst.ty);
        let phi = builder.body.create(inst.with(Op::Phi, inst.ty), &[result, undef]);
        builder.body[merge].phis.push(phi);
        builder.body.replace(value, phi);
    }
    end_block(builder, &[is_chosen], &[after, latch], latch);
    end_block(builder, &[], &[header], after);
}

fn dword_of(builder: &mut Builder, value: Value, index: u32) -> Value {
    let dwords = builder.op(Op::Bitcast, Type::I32.vector(builder.body.ty(value).dwords()), &[value]);
    let index = builder.body.constant(Type::I32, index.into());
    builder.op(Op::ExtractElement, Type::I32, &[dwords, index])
}

fn end_block(builder: &mut Builder, condition: &[Value], succs: &[Block], next: Block) {
    builder.op(if condition.is_empty() { Op::Jump } else { Op::Branch }, Type::VOID, condition);
    succs.iter().for_each(|&succ| builder.body.add_edge(builder.block, succ));
    builder.block = next;
}
