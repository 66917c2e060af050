//! Clean-up of the control flow that lowering and assignment leave behind.
//!
//! The order of the blocks never changes, so loops stay contiguous and only their back edges point backwards.

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_isa::{Traits, Unit};
use wavelift_mir::{Block, Exit, Test};

use crate::code::{Code, CodeBlock, Line, Role};

/// The most work that is cheaper to issue with no lane active than to guard with a branch.
const SKIP_THRESHOLD: u32 = 6;

/// Threads jumps through empty blocks, drops unreachable blocks, and joins each block to a sole predecessor before it.
pub(crate) fn simplify(code: &mut Code) {
    thread_jumps(code);
    let mut predecessors = SecondaryMap::<Block, u32>::with_capacity(code.len());
    let mut work: Vec<Block> = code.keys().take(1).collect();
    while let Some(block) = work.pop() {
        predecessors[block] += 1;
        if predecessors[block] == 1 {
            work.extend(code[block].exit.successors());
        }
    }

    let mut renamed = SecondaryMap::<Block, Block>::with_capacity(code.len());
    let old = std::mem::replace(code, Code::with_capacity(code.len()));
    for (block, mut data) in old.into_iter().filter(|&(block, _)| predecessors[block] > 0) {
        match code.last_mut() {
            Some((_, last)) if last.exit == Exit::Jump(block) && predecessors[block] == 1 => {
                last.lines.append(&mut data.lines);
                last.exit = data.exit;
            }
            _ => renamed[block] = code.push(data),
        }
    }
    code.values_mut().for_each(|block| block.exit = retarget(block.exit, |to| renamed[to]));
}

pub(crate) fn retarget(exit: Exit, to: impl Fn(Block) -> Block) -> Exit {
    match exit {
        Exit::Jump(next) => Exit::Jump(to(next)),
        Exit::Branch { taken, otherwise, .. } if to(taken) == to(otherwise) => Exit::Jump(to(taken)),
        Exit::Branch { test, taken, otherwise, optional } => {
            Exit::Branch { test, taken: to(taken), otherwise: to(otherwise), optional }
        }
        Exit::End => Exit::End,
    }
}

/// Going backwards, a forward edge leads to a block that is already threaded, so one step is enough.
fn thread_jumps(code: &mut Code) {
    for block in code.keys().rev() {
        let exit_if_empty = |to: Block| code[to].lines.is_empty().then_some(code[to].exit);
        let threaded = |to| if let Some(Exit::Jump(next)) = exit_if_empty(to) { next } else { to };
        code[block].exit = match retarget(code[block].exit, threaded) {
            Exit::Jump(to) if exit_if_empty(to) == Some(Exit::End) && to.index() != block.index() + 1 => Exit::End,
            exit => exit,
        };
    }
}

/// Drops each optional branch that skips only a little harmless code. Inner ones go first.
pub(crate) fn drop_skips(code: &mut Code) {
    for block in code.keys().rev() {
        if let Exit::Branch { test: Test::ExecZero, taken, otherwise, optional: true } = code[block].exit
            && is_cheap_path(code, otherwise, taken)
        {
            code[block].exit = Exit::Jump(otherwise);
        }
    }
}

fn is_cheap_path(code: &Code, from: Block, to: Block) -> bool {
    let (mut block, mut cost) = (from, 0);
    for _ in 0..=SKIP_THRESHOLD {
        if block == to {
            return true;
        }
        let CodeBlock { lines, exit } = &code[block];
        for line in lines {
            match idle_cost(line) {
                Some(more) if cost + more <= SKIP_THRESHOLD => cost += more,
                _ => return false,
            }
        }
        match *exit {
            Exit::Jump(next) => block = next,
            Exit::End => return code[to].lines.is_empty() && code[to].exit == Exit::End,
            Exit::Branch { .. } => return false,
        }
    }
    false
}

/// What a line costs with no lane active, if it is harmless then. A scalar load is not: its address may be wild.
fn idle_cost(line: &Line) -> Option<u32> {
    let op = line.inst.op;
    if line.is_verbatim
        || op.is(Traits::SIDE_EFFECTS | Traits::CROSS_LANE | Traits::INDIRECT)
        || matches!(line.role, Role::Ordering { .. })
    {
        return None;
    }
    match op.unit() {
        Unit::ScalarAlu | Unit::VectorAlu => Some(1),
        // Without the branch, the waits for loads can be exact. Nothing waits for a store.
        _ if op.is(Traits::STORE) && op.unit() != Unit::Lds => Some(4),
        Unit::Transcendental | Unit::Global | Unit::Flat | Unit::Scratch | Unit::Buffer | Unit::Lds => Some(2),
        Unit::ScalarMemory | Unit::Control | Unit::Matrix => None,
    }
}
