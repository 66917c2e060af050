//! Inserts `s_delay_alu`, which lets other waves run while an instruction waits for a vector result.
//!
//! The hint is not needed for correctness, and takes room in the instruction stream. It is given within a block, and
//! for two instructions at once where the second is near enough.

use wavelift_isa::{Inst, Op, Reg, Target, Unit};

use crate::code::{Code, CodeBlock, Insertions, read_regs};
use crate::registers::RegSet;

/// How many instructions back a hint can point. Transcendentals have a pipe and a count of their own.
const VECTOR_DEPTH: usize = 4;
const TRANSCENDENTAL_DEPTH: usize = 3;
/// How many instructions after the first of a hint its second may be.
const FARTHEST_SECOND: u32 = 5;
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;

pub(crate) fn insert(code: &mut Code, target: &Target) {
    if !target.supports(Op::S_DELAY_ALU) {
        return;
    }
    let mut insertions = Insertions::new();
    for block in code.values_mut() {
        find_hints(block, target, &mut insertions);
        if !insertions.is_empty() {
            block.splice(&insertions);
            insertions.clear();
        }
    }
}

#[derive(Clone, Copy, Default)]
struct InFlight {
    results: [Option<Reg>; 2],
    ready: u32,
}

fn find_hints(block: &CodeBlock, target: &Target, insertions: &mut Insertions) {
    // By a hint's number for it, less one: the latest vector results, then the latest transcendental ones.
    let mut in_flight = [InFlight::default(); VECTOR_DEPTH + TRANSCENDENTAL_DEPTH];
    let (mut cycle, mut alu_free_at) = (0, 0);
    // The number of the instruction that the last hint is for, while that hint has room for a second.
    let mut open = None;
    for (number, (position, bundle)) in (0u32..).zip(block.bundles()) {
        let op = bundle[0].inst.op;
        cycle += 1;
        // These take longer than any result.
        if op.is_barrier() || (op == Op::S_WAITCNT_DEPCTR && bundle[0].inst.mods.imm >> 12 == 0) {
            in_flight = Default::default();
        }
        if !op.unit().is_vector_alu() {
            continue;
        }
        let is_transcendental = op.unit() == Unit::Transcendental;
        cycle = if is_transcendental { cycle } else { cycle.max(alu_free_at) };
        let mut read = RegSet::default();
        bundle.iter().for_each(|line| read.extend(read_regs(&line.inst)));
        let stalls =
            |it: &InFlight| it.ready > cycle && it.results.iter().flatten().any(|&result| read.overlaps(result));
        if let Some((dependency, last)) = (1..).zip(&in_flight).filter(|it| stalls(it.1)).max_by_key(|it| it.1.ready) {
            cycle = last.ready;
            match (open.take(), insertions.last_mut()) {
                (Some(first), Some((_, hint))) if number - first <= FARTHEST_SECOND => {
                    hint.mods.imm |= ((number - first) << SKIP_SHIFT | dependency << SECOND_SHIFT) as i32;
                }
                _ => {
                    insertions.push((position, Inst::new(Op::S_DELAY_ALU).with_imm(dependency as i32)));
                    open = Some(number);
                }
            }
        }
        let (cost, mut results) = (target.cost(op), bundle.iter().flat_map(|line| line.inst.def_regs()));
        let (vector, transcendental) = in_flight.split_at_mut(VECTOR_DEPTH);
        let queue = if is_transcendental { transcendental } else { vector };
        queue.copy_within(..queue.len() - 1, 1);
        queue[0] = InFlight { results: [results.next(), results.next()], ready: cycle + u32::from(cost.latency) };
        alu_free_at = if is_transcendental { alu_free_at } else { cycle + u32::from(cost.busy) };
    }
}
