//! Edits of the control-flow graph that keep predecessor lists and phis in step.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Inst, Op, Type, Value};

impl Body {
    /// The phis and instructions of all blocks.
    pub fn placed(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.phis.iter().chain(&block.insts)).copied()
    }

    /// Appends a terminator, and leaves the edges to the caller.
    pub fn terminate(&mut self, block: Block, op: Op, operands: &[Value], line: u32) {
        let mut inst = Inst::new(op, Type::VOID);
        inst.line = line;
        let terminator = self.create(inst, operands);
        self[block].insts.push(terminator);
    }

    /// Adds a phi with an operand for each of the block's predecessors, present or to come.
    pub fn add_phi(&mut self, block: Block, ty: Type, operands: &[Value], line: u32) -> Value {
        let mut inst = Inst::new(Op::Phi, ty);
        inst.line = line;
        let phi = self.create(inst, operands);
        self[block].phis.push(phi);
        phi
    }

    /// Makes `to` the origin of the edges that leave `from`.
    pub fn move_successors(&mut self, from: Block, to: Block) {
        let successors = std::mem::take(&mut self[from].succs);
        for &successor in &successors {
            let pred = self[successor].preds.iter_mut().find(|pred| **pred == from);
            *pred.expect("an edge is listed at both ends") = to;
        }
        self[to].succs = successors;
    }

    /// Puts edges from `new` in the place of all the edges from `old` in a block's predecessors and phis.
    pub fn replace_predecessor(&mut self, block: Block, old: Block, new: &[Block]) {
        let first = self[block].preds.iter().position(|&pred| pred == old).expect("an edge is listed at both ends");
        let kept = (0..self[block].preds.len()).filter(|&at| self[block].preds[at] != old);
        let edges: Vec<(Block, usize)> =
            kept.map(|at| (self[block].preds[at], at)).chain(new.iter().map(|&pred| (pred, first))).collect();
        self.set_predecessors(block, &edges);
    }

    /// Each new predecessor comes with the position of the old one whose phi operands it takes.
    fn set_predecessors(&mut self, block: Block, edges: &[(Block, usize)]) {
        self[block].preds = edges.iter().map(|&(pred, _)| pred).collect();
        // A phi that has been replaced stays in its block until aliases are resolved.
        let mut phis = std::mem::take(&mut self[block].phis);
        phis.retain(|&phi| self[phi].op == Op::Phi);
        let mut operands = Vec::new();
        for &phi in &phis {
            operands.clear();
            operands.extend(edges.iter().map(|&(_, at)| self.operand(phi, at)));
            self.set_operands(phi, &operands);
        }
        self[block].phis = phis;
    }

    /// Drops the entries of a block's predecessors, and of its phis, that `keep` does not accept.
    pub fn retain_predecessors(&mut self, block: Block, keep: impl Fn(Block) -> bool) {
        if !self[block].preds.iter().all(|&pred| keep(pred)) {
            let kept: Vec<(Block, usize)> =
                self[block].preds.iter().copied().zip(0..).filter(|&(pred, _)| keep(pred)).collect();
            self.set_predecessors(block, &kept);
        }
    }

    /// Drops the blocks that no path from the entry reaches, and numbers the rest afresh.
    pub fn remove_unreachable_blocks(&mut self) {
        let mut reached = vec![false; self.blocks.len()];
        let mut work = vec![Body::ENTRY];
        reached[0] = true;
        while let Some(block) = work.pop() {
            work.extend(self[block].succs.iter().filter(|next| !std::mem::replace(&mut reached[next.index()], true)));
        }
        if reached.iter().all(|&reached| reached) {
            return;
        }
        for block in self.blocks.keys().filter(|block| reached[block.index()]) {
            self.retain_predecessors(block, |pred| reached[pred.index()]);
        }
        let mut renamed = vec![Body::ENTRY; reached.len()];
        for (block, data) in std::mem::take(&mut self.blocks) {
            if reached[block.index()] {
                renamed[block.index()] = self.blocks.push(data);
            }
        }
        for data in self.blocks.values_mut() {
            data.preds.iter_mut().chain(&mut data.succs).for_each(|block| *block = renamed[block.index()]);
        }
    }
}
