//! Drops the instructions, phis and parts of copies that nothing with an effect depends on.
//!
//! Selection leaves unused constants and copies behind, and spilling leaves values that every user recomputes.

use cranelift_entity::EntityRef;
use wavelift_isa::Traits;
use wavelift_mir::{Arg, Block, Function, Inst, InstFlags, Opcode, VReg};

#[derive(Clone, Copy)]
enum Source {
    Copy(VReg),
    Phi(Block, u32),
    Inst(Block, u32),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Needed,
    /// The sweep has passed its definition, and so far nothing needs it.
    Passed,
}

/// Sweeps the function backwards, which meets all users before their sources except round a loop.
struct Marker<'a> {
    function: &'a Function,
    /// The number of each block's first instruction in the function.
    first_inst: Vec<usize>,
    needed_insts: Vec<bool>,
    /// By register. Only those that were passed have a source.
    states: Vec<State>,
    sources: Vec<Option<Source>>,
    /// Registers that turned out to be needed after they were passed.
    late: Vec<VReg>,
}

pub fn drop_dead_code(function: &mut Function) {
    let Marker { needed_insts, states, .. } = Marker::mark(function);
    let (mut needed_insts, is_needed) = (needed_insts.into_iter(), |reg: VReg| states[reg.index()] == State::Needed);
    let Function { blocks, parts, inputs, .. } = function;
    inputs.retain(|&(reg, _)| is_needed(reg));
    for block in blocks.values_mut() {
        block.phis.retain(|phi| is_needed(phi.result));
        block.insts.retain_mut(|inst| {
            let needed = needed_insts.next() == Some(true);
            if inst.opcode != Opcode::Copy {
                return needed;
            }
            let (first, count) = (inst.first_part as usize, usize::from(inst.def_count));
            let mut kept = 0;
            for index in first..first + count {
                if parts[index].arg.reg().is_some_and(is_needed) {
                    (parts[first + kept], parts[first + count + kept]) = (parts[index], parts[index + count]);
                    kept += 1;
                }
            }
            parts.copy_within(first + count..first + count + kept, first + kept);
            (inst.def_count, inst.use_count) = (kept as u16, kept as u16);
            kept > 0
        });
    }
}

impl<'a> Marker<'a> {
    fn mark(function: &'a Function) -> Marker<'a> {
        let (mut first_inst, mut count) = (Vec::with_capacity(function.blocks.len()), 0);
        for data in function.blocks.values() {
            first_inst.push(count);
            count += data.insts.len();
        }
        let mut marker = Marker {
            function,
            first_inst,
            needed_insts: vec![false; count],
            states: vec![State::Unseen; function.banks.len()],
            sources: vec![None; function.banks.len()],
            late: Vec::new(),
        };
        function.blocks.keys().rev().for_each(|block| marker.sweep(block));
        while let Some(reg) = marker.late.pop() {
            marker.need_source(marker.sources[reg.index()].expect("it was passed"));
        }
        marker
    }

    fn sweep(&mut self, block: Block) {
        let (function, data) = (self.function, &self.function.blocks[block]);
        if data.exit.reads_scc()
            && let Some(writer) = last_scc_writer(&data.insts)
        {
            self.need_inst(block, writer);
        }
        for (index, inst) in data.insts.iter().enumerate().rev() {
            if inst.opcode == Opcode::Copy {
                for (to, from) in function.defs(inst).iter().zip(function.uses(inst)) {
                    if let (Arg::Reg(to), Arg::Reg(from)) = (to.arg, from.arg) {
                        self.visit(to, Source::Copy(from));
                    }
                }
            } else if function.def_regs(inst).any(|reg| self.states[reg.index()] == State::Needed)
                || function.has_effect(inst)
            {
                self.need_inst(block, index);
            } else {
                function.def_regs(inst).for_each(|reg| self.visit(reg, Source::Inst(block, index as u32)));
            }
        }
        (0..).zip(&data.phis).for_each(|(index, phi)| self.visit(phi.result, Source::Phi(block, index)));
    }

    fn visit(&mut self, reg: VReg, source: Source) {
        match self.states[reg.index()] {
            State::Needed => self.need_source(source),
            _ => (self.states[reg.index()], self.sources[reg.index()]) = (State::Passed, Some(source)),
        }
    }

    fn need_source(&mut self, source: Source) {
        match source {
            Source::Copy(from) => self.need_reg(from),
            Source::Inst(block, index) => self.need_inst(block, index as usize),
            Source::Phi(block, index) => {
                let inputs = &self.function.blocks[block].phis[index as usize].inputs;
                inputs.iter().filter_map(|input| input.reg()).for_each(|input| self.need_reg(input));
            }
        }
    }

    fn need_reg(&mut self, reg: VReg) {
        if std::mem::replace(&mut self.states[reg.index()], State::Needed) == State::Passed {
            self.late.push(reg);
        }
    }

    fn need_inst(&mut self, block: Block, index: usize) {
        let (function, mut next) = (self.function, Some(index));
        let insts = &function.blocks[block].insts;
        while let Some(index) = next.take() {
            if !std::mem::replace(&mut self.needed_insts[self.first_inst[block.index()] + index], true) {
                function.use_regs(&insts[index]).for_each(|reg| self.need_reg(reg));
                if reads_scc(function, &insts[index]) {
                    next = last_scc_writer(&insts[..index]);
                }
            }
        }
    }
}

fn reads_scc(function: &Function, inst: &Inst) -> bool {
    let names_scc = || function.uses(inst).iter().any(|part| part.arg == Arg::Special(wavelift_isa::Special::Scc));
    inst.is(Traits::READS_SCC) || (inst.flags.contains(InstFlags::GLUED) && names_scc())
}

fn last_scc_writer(insts: &[Inst]) -> Option<usize> {
    insts.iter().rposition(Inst::writes_scc)
}
