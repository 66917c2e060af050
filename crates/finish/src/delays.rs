//! Inserts `s_delay_alu`, which lets other waves run while an instruction waits for a vector result.
//!
//! The hint is not needed for correctness, and takes room in the instruction stream. So it is given only before a long
//! stall, only within a block, and for two instructions at once where the second is near enough.

use wavelift_isa::{Inst, Op, Reg, Target, Unit};

use crate::code::{Code, CodeBlock, Insertions, Line, reads};

/// The shortest stall, in cycles, that is worth a hint.
const WORTHWHILE_STALL: u32 = 3;
/// How many vector instructions back a hint can point.
const DEPTH: usize = 4;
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
            block.splice(&insertions, |_| true);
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
    // The latest first.
    let mut in_flight = [InFlight::default(); DEPTH];
    let mut cycle = 0;
    // The number of the instruction that the last hint is for, while that hint has room for a second.
    let mut open = None;
    for (number, (position, bundle)) in (0u32..).zip(block.bundles()) {
        let op = bundle[0].inst.op;
        cycle += 1;
        if op.unit().is_memory() || matches!(op, Op::S_WAITCNT | Op::S_WAITCNT_DEPCTR | Op::S_BARRIER) {
            // These take longer than any result.
            in_flight = [InFlight::default(); DEPTH];
        }
        if !op.unit().is_vector_alu() {
            continue;
        }
        let is_read = |result: &Reg| bundle.iter().any(|Line { inst, .. }| reads(inst, *result));
        let stalls = |it: &InFlight| it.ready >= cycle + WORTHWHILE_STALL && it.results.iter().flatten().any(is_read);
        if let Some(back) = in_flight.iter().position(stalls) {
            cycle = in_flight[back].ready;
            let dependency = back as u32 + 1;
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
        // Transcendentals have a pipe and a count of their own.
        if op.unit() != Unit::Transcendental {
            let mut results = bundle.iter().flat_map(|line| line.inst.def_regs());
            let latency = if op.unit() == Unit::Matrix { 0 } else { target.cost(op).latency.into() };
            in_flight.rotate_right(1);
            in_flight[0] = InFlight { results: [results.next(), results.next()], ready: cycle + latency };
        }
    }
}
