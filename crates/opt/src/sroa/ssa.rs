//! Gives variables SSA form, after Cytron and others (1991): phis on the iterated dominance frontier of the stores,
//! then one walk down the dominator tree.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Block, Body, Type, Value};

/// A load or a store of a variable.
#[derive(Clone, Copy)]
pub struct Mention {
    pub variable: u32,
    pub block: Block,
    pub is_store: bool,
}

pub struct Variables<'a> {
    dominators: &'a Dominators,
    current: Vec<Value>,
    /// By block: its new phis, each with its variable.
    phis: Vec<Vec<(u32, Value)>>,
    /// By block: the successors that have new phis, and which of their predecessors it is.
    edges: Vec<SmallVec<[(Block, u32); 2]>>,
    /// The values that were overwritten on the way down to the current block.
    overwritten: Vec<(u32, Value)>,
    /// That way's blocks, each with the length that `overwritten` had before it.
    path: Vec<(Block, usize)>,
}

fn frontiers(body: &Body, dominators: &Dominators) -> Vec<SmallVec<[Block; 2]>> {
    let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); body.blocks.len()];
    for (join, data) in body.blocks.iter() {
        for mut block in data.preds.iter().copied() {
            while block != dominators.parent(join) && frontiers[block.index()].last() != Some(&join) {
                frontiers[block.index()].push(join);
                block = dominators.parent(block);
            }
        }
    }
    frontiers
}

impl<'a> Variables<'a> {
    /// Places the phis. Each variable's mentions are in the order of the walk.
    pub fn new(body: &mut Body, dominators: &'a Dominators, types: Vec<Type>, mut mentions: Vec<Mention>) -> Self {
        let current: Vec<Value> = types.iter().map(|&ty| body.undef(ty)).collect();
        let (frontiers, count) = (frontiers(body, dominators), body.blocks.len());
        let (mut phis, mut work) = (vec![Vec::<(u32, Value)>::new(); count], Vec::new());
        let mut last_seen = vec![u32::MAX; count];
        mentions.sort_by_key(|mention| mention.variable);
        for mentions in mentions.chunk_by(|a, b| a.variable == b.variable) {
            let Mention { variable, block: first, is_store } = mentions[0];
            // A variable that is set before all its uses is dead outside the part of the tree below that store.
            let is_local = is_store && mentions.iter().all(|mention| dominators.dominates(first, mention.block));
            work.extend(mentions.iter().filter(|mention| mention.is_store).map(|mention| mention.block));
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut last_seen[Block::index(block)], variable) == variable {
                    continue;
                }
                for &join in &frontiers[block.index()] {
                    let is_dead = is_local && (join == first || !dominators.dominates(first, join));
                    if !is_dead && phis[join.index()].last().is_none_or(|&(last, _)| last != variable) {
                        let operands = vec![current[variable as usize]; body[join].preds.len()];
                        let line = body[body.terminator(join)].line;
                        phis[join.index()]
                            .push((variable, body.add_phi(join, types[variable as usize], &operands, line)));
                        work.push(join);
                    }
                }
            }
        }
        let mut edges = vec![SmallVec::new(); count];
        for (join, data) in body.blocks.iter().filter(|(join, _)| !phis[join.index()].is_empty()) {
            (0..).zip(&data.preds).for_each(|(at, pred)| edges[pred.index()].push((join, at)));
        }
        Variables { dominators, current, phis, edges, overwritten: Vec::new(), path: Vec::new() }
    }

    /// Blocks are entered in the dominator tree's preorder.
    pub fn enter(&mut self, block: Block) {
        while let Some((_, length)) = self.path.pop_if(|(above, _)| !self.dominators.dominates(*above, block)) {
            self.overwritten.drain(length..).rev().for_each(|(variable, old)| self.current[variable as usize] = old);
        }
        self.path.push((block, self.overwritten.len()));
        for at in 0..self.phis[block.index()].len() {
            let (variable, phi) = self.phis[block.index()][at];
            self.set(variable, phi);
        }
    }

    pub fn get(&self, variable: u32) -> Value {
        self.current[variable as usize]
    }

    pub fn set(&mut self, variable: u32, value: Value) {
        self.overwritten.push((variable, std::mem::replace(&mut self.current[variable as usize], value)));
    }

    pub fn leave(&self, body: &mut Body, block: Block) {
        for &(join, at) in &self.edges[block.index()] {
            for &(variable, phi) in &self.phis[join.index()] {
                body.operands_mut(phi)[at as usize] = self.get(variable);
            }
        }
    }
}
