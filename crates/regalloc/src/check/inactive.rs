//! Checks the instructions that read or write lanes that are not active.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_isa::Reg;
use wavelift_mir::{Block, Function, Graphs, ItemKind, Program, Slot, VReg};

use super::order::Trace;
use crate::lanes::{reads_all_lanes, waiting_during, writes_all_lanes};

pub struct Inactive<'a> {
    pub function: &'a Function,
    pub graphs: &'a Graphs,
    pub program: &'a Program,
    pub traces: &'a SecondaryMap<Block, Trace<'a>>,
}

impl Inactive<'_> {
    fn insts(&self, blocks: Range<usize>) -> impl Iterator<Item = (&wavelift_isa::Inst, Option<&wavelift_mir::Inst>)> {
        let items =
            blocks.map(Block::new).flat_map(|block| self.program.blocks[block].items.iter().zip(&self.traces[block]));
        items.filter_map(
            |(item, &origin)| if let ItemKind::Inst(inst) = &item.kind { Some((inst, origin)) } else { None },
        )
    }

    /// The registers that are overwritten in all lanes while some wait on a thread edge.
    pub fn overwritten(&self, from: Block, to: Block) -> impl Iterator<Item = Reg> {
        let insts = self.insts(waiting_during(self.function, self.graphs, from, to));
        insts.filter(|(_, origin)| origin.is_some_and(writes_all_lanes)).flat_map(|(inst, _)| inst.def_regs())
    }

    /// Nothing may write a source that is read from inactive lanes, from when the first of them starts to wait.
    pub fn check_sources(&self) -> Result<(), String> {
        let function = self.function;
        let (mut waits, mut defined_in) = (Vec::new(), SecondaryMap::<VReg, Block>::new());
        for (block, data) in function.blocks.iter() {
            waits.extend(data.thread_succs.iter().map(|&to| waiting_during(function, self.graphs, block, to)));
            let results = data.insts.iter().flat_map(|inst| function.def_regs(inst));
            results.chain(data.phis.iter().map(|phi| phi.result)).for_each(|reg| defined_in[reg] = block);
        }
        for block in function.blocks.keys() {
            for (at, (inst, origin)) in self.insts(block.index()..block.index() + 1).enumerate() {
                let Some(origin) = origin else { continue };
                for operand in function.operands(origin).filter(|operand| reads_all_lanes(origin, operand.slot)) {
                    let Slot::Src(index) = operand.slot else { continue };
                    let Some(source) = inst.srcs[usize::from(index)].reg() else { continue };
                    for (offset, reg) in operand.regs() {
                        let source = Reg { index: source.index + offset as u8, count: 1, ..source };
                        let matters = |wait: &&Range<usize>| {
                            wait.contains(&block.index()) && wait.start > defined_in[reg].index()
                        };
                        let Some(since) = waits.iter().filter(matters).map(|wait| wait.start).min() else { continue };
                        let earlier = self.insts(since..block.index());
                        let mut earlier = earlier.chain(self.insts(block.index()..block.index() + 1).take(at));
                        if earlier.any(|(inst, _)| inst.def_regs().any(|def| def.overlaps(source))) {
                            return Err(format!(
                                "{block}: {reg} has lost its inactive lanes, in `{}`",
                                function.show_inst(origin)
                            ));
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
