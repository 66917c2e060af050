//! Breaks the runs of memory instructions that could not be replayed.
//!
//! With XNACK, a page fault may run a whole run of adjacent scalar or vector memory instructions again. So in a run
//! of several, none may write a register that any of them reads, and no store may follow a load that would then see it.

use wavelift_isa::{Inst, Op, Target, Traits, Unit};
use wavelift_mir::Exit;

use crate::code::{Branches, Code, Insertions};
use crate::registers::RegSet;

#[derive(Default)]
struct Run {
    is_scalar: bool,
    read: RegSet,
    written: RegSet,
    has_result: bool,
    overwrites_a_source: bool,
}

impl Run {
    fn add(&mut self, inst: &Inst) {
        self.read.extend(inst.src_regs());
        self.written.extend(inst.def_regs());
        self.has_result |= inst.def_regs().next().is_some();
        self.overwrites_a_source |=
            inst.def_regs().any(|def| self.read.overlaps(def)) || inst.src_regs().any(|src| self.written.overlaps(src));
    }
}

pub(crate) fn break_unsafe(code: &mut Code, target: &Target) {
    if !target.xnack.may_be_on() {
        return;
    }
    let (mut run, mut insertions) = (None::<Run>, Insertions::new());
    for (block, data) in code.iter_mut() {
        for (position, inst) in data.lines.iter().map(|line| &line.inst).enumerate() {
            let is_scalar = inst.op.unit() == Unit::ScalarMemory;
            if !is_scalar && !inst.op.unit().is_vector_memory() {
                run = None;
                continue;
            }
            if let Some(run) = run.as_mut().filter(|run| run.is_scalar == is_scalar) {
                let had_result = run.has_result;
                run.add(inst);
                let stores = inst.op.is(Traits::STORE | Traits::ATOMIC) || inst.loads_to_lds();
                if !(had_result && (stores || run.overwrites_a_source)) {
                    continue;
                }
                insertions.push((position, Inst::new(Op::S_NOP)));
            }
            run.insert(Run { is_scalar, ..Run::default() }).add(inst);
        }
        if !insertions.is_empty() {
            data.splice(&std::mem::take(&mut insertions));
        }
        if !matches!(data.exit, Exit::Jump(to) if Branches::of(block, data.exit).issued(to) == 0) {
            run = None;
        }
    }
}
