//! Drops the instructions, phis and parts of copies that nothing with an effect depends on.
//!
//! Selection leaves unused constants and copies behind, and spilling leaves values that every user recomputes.

use cranelift_entity::EntityRef;
use wavelift_isa::Traits;
use wavelift_mir::{Arg, Block, Function, Inst, InstFlags, Opcode, VReg};

#[derive(Clone, Copy)]
enum Source {
    Entry,
    Copy(VReg),
    Phi(Block, u32),
    Inst(Block, u32),
}

struct Marker<'a> {
    function: &'a Function,
    /// The number of each block's first instruction in the function.
    first_inst: Vec<usize>,
    needed_insts: Vec<bool>,
    needed_regs: Vec<bool>,
    unvisited: Vec<VReg>,
}

pub fn drop_dead_code(function: &mut Function) {
    let Marker { needed_insts, needed_regs, .. } = Marker::mark(function);
    let mut needed_insts = needed_insts.into_iter();
    let Function { blocks, parts, inputs, .. } = function;
    inputs.retain(|(reg, _)| needed_regs[reg.index()]);
    for block in blocks.values_mut() {
        block.phis.retain(|phi| needed_regs[phi.result.index()]);
        block.insts.retain_mut(|inst| {
            let needed = needed_insts.next() == Some(true);
            if inst.opcode != Opcode::Copy {
                return needed;
            }
            let (first, count) = (inst.first_part as usize, usize::from(inst.def_count));
            let mut kept = 0;
            for index in first..first + count {
                if parts[index].arg.reg().is_some_and(|reg| needed_regs[reg.index()]) {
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
        let mut marker = Marker {
            function,
            first_inst: Vec::with_capacity(function.blocks.len()),
            needed_insts: Vec::new(),
            needed_regs: vec![false; function.banks.len()],
            unvisited: Vec::new(),
        };
        let mut sources = vec![Source::Entry; function.banks.len()];
        for (block, data) in function.blocks.iter() {
            marker.first_inst.push(marker.needed_insts.len());
            marker.needed_insts.resize(marker.needed_insts.len() + data.insts.len(), false);
            for (index, phi) in data.phis.iter().enumerate() {
                sources[phi.result.index()] = Source::Phi(block, index as u32);
            }
            for (index, inst) in data.insts.iter().enumerate() {
                if inst.opcode == Opcode::Copy {
                    for (to, from) in function.defs(inst).iter().zip(function.uses(inst)) {
                        if let (Arg::Reg(to), Arg::Reg(from)) = (to.arg, from.arg) {
                            sources[to.index()] = Source::Copy(from);
                        }
                    }
                    continue;
                }
                function.def_regs(inst).for_each(|reg| sources[reg.index()] = Source::Inst(block, index as u32));
                if function.has_effect(inst) {
                    marker.need_inst(block, index);
                }
            }
            if data.exit.reads_scc()
                && let Some(writer) = last_scc_writer(&data.insts)
            {
                marker.need_inst(block, writer);
            }
        }
        while let Some(reg) = marker.unvisited.pop() {
            match sources[reg.index()] {
                Source::Entry => {}
                Source::Copy(from) => marker.need_reg(from),
                Source::Inst(block, index) => marker.need_inst(block, index as usize),
                Source::Phi(block, index) => {
                    let inputs = &function.blocks[block].phis[index as usize].inputs;
                    inputs.iter().filter_map(|input| input.reg()).for_each(|input| marker.need_reg(input));
                }
            }
        }
        marker
    }

    fn need_reg(&mut self, reg: VReg) {
        if !std::mem::replace(&mut self.needed_regs[reg.index()], true) {
            self.unvisited.push(reg);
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
