//! Gives a region the order that its author asked for with `llvm.amdgcn.sched.group.barrier`.
//!
//! Each group in turn takes the first instructions of its kind that come before it and that no other group has, along
//! with all that they depend on. It then becomes a plain barrier to the kinds that the region's groups name, so that the
//! later steps keep that order and are free with the rest. All groups form one sequence, whatever their sync id.

use rustc_hash::FxHashMap;
use wavelift_mir::{Inst, Liveness, Opcode};

use super::dag::Dag;
use super::effects::{complement, is_named_by};
use super::region::Region;
use super::regions;
use crate::code::Code;

fn is_group(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::ScheduleGroup(_))
}

/// Returns whether there was any group.
pub fn follow_groups(code: &mut Code, liveness: &Liveness) -> bool {
    if !code.function.blocks.values().flat_map(|block| &block.insts).any(is_group) {
        return false;
    }
    let (mut region, mut dag) = (Region::default(), Dag::new(code));
    for first in regions(code).collect::<Vec<_>>() {
        region.read(&code.function, liveness, code.chains, first);
        let named = region.insts.iter().filter(|inst| is_group(inst)).map(|group| group.mods.imm).reduce(|a, b| a | b);
        let Some(named) = named else { continue };
        dag.build(code, liveness, &region);
        region.write(&mut code.function, &order(&region, &dag));
        for block in code.chains.blocks(first) {
            for group in code.function.blocks[block].insts.iter_mut().filter(|inst| is_group(inst)) {
                (group.opcode, group.mods.imm) = (Opcode::ScheduleBarrier, complement(named));
            }
        }
    }
    true
}

fn order(region: &Region, dag: &Dag) -> Vec<u32> {
    let insts = |node: u32| &region.insts[region.pieces[node as usize].insts.clone()];
    let mut placer = Placer { dag, is_placed: vec![false; region.pieces.len()], order: Vec::new() };
    // By mask: the node at which the search for its kind goes on.
    let mut searches: FxHashMap<i32, u32> = FxHashMap::default();
    for group in 0..dag.node_count() {
        let &[Inst { opcode: Opcode::ScheduleGroup(mut size), mods, .. }] = insts(group) else { continue };
        // What lies before a plain barrier is out of the group's reach.
        dag.preds(group).iter().for_each(|pred| placer.place(pred.node));
        let node = searches.entry(mods.imm).or_default();
        while size > 0 && *node < group {
            if !placer.is_placed[*node as usize] && insts(*node).iter().any(|inst| is_named_by(mods.imm, inst)) {
                placer.place(*node);
                size -= 1;
            }
            *node += 1;
        }
        placer.place(group);
    }
    (0..dag.node_count()).for_each(|node| placer.place(node));
    placer.order
}

struct Placer<'a> {
    dag: &'a Dag,
    is_placed: Vec<bool>,
    order: Vec<u32>,
}

impl Placer<'_> {
    /// Appends a node and all that it depends on, as far as they are not placed yet, in their old order.
    fn place(&mut self, node: u32) {
        let (first, mut wanted) = (self.order.len(), vec![node]);
        while let Some(node) = wanted.pop() {
            if !std::mem::replace(&mut self.is_placed[node as usize], true) {
                self.order.push(node);
                wanted.extend(self.dag.preds(node).iter().map(|pred| pred.node));
            }
        }
        self.order[first..].sort_unstable();
    }
}
