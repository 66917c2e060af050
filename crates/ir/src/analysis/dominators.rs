//! Reverse post-order and the dominator tree, after Cooper, Harvey and Kennedy (2001).

use cranelift_entity::EntityRef;

use crate::{Block, Body};

const UNREACHED: u32 = u32::MAX;

pub struct Dominators {
    pub reverse_post_order: Vec<Block>,
    /// The reachable blocks, each followed by the blocks that it dominates. Only back edges point backwards.
    pub preorder: Vec<Block>,
    parent: Vec<Block>,
    /// By block: where its subtree starts and ends in `preorder`.
    subtree: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn compute(body: &Body) -> Dominators {
        let order = body.reverse_post_order();
        let mut rank = vec![UNREACHED; body.blocks.len()];
        order.iter().enumerate().for_each(|(at, block)| rank[block.index()] = at as u32);
        let parents = parents_by_rank(body, &order, &rank);

        let mut sizes = vec![1; order.len()];
        for at in (1..order.len()).rev() {
            sizes[parents[at] as usize] += sizes[at];
        }
        let mut next_child = vec![1; order.len()];
        let mut preorder = vec![Body::ENTRY; order.len()];
        let mut parent = vec![Body::ENTRY; body.blocks.len()];
        let mut subtree = vec![(UNREACHED, 0); body.blocks.len()];
        subtree[0] = (0, sizes[0]);
        for (at, &block) in order.iter().enumerate().skip(1) {
            let start = next_child[parents[at] as usize];
            next_child[parents[at] as usize] += sizes[at];
            next_child[at] = start + 1;
            preorder[start as usize] = block;
            parent[block.index()] = order[parents[at] as usize];
            subtree[block.index()] = (start, start + sizes[at]);
        }
        Dominators { reverse_post_order: order, preorder, parent, subtree }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.subtree[block.index()].0 != UNREACHED
    }

    /// The immediate dominator; the entry's is itself.
    pub fn parent(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    /// Whether every path to the reachable block `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, end) = self.subtree[a.index()];
        (start..end).contains(&self.subtree[b.index()].0)
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }
}

impl Body {
    /// The reachable blocks. A branch's first successor comes before its second if it can.
    pub fn reverse_post_order(&self) -> Vec<Block> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen = vec![false; self.blocks.len()];
        let mut path = Vec::with_capacity(self.blocks.len());
        path.push((Body::ENTRY, self[Body::ENTRY].succs.iter()));
        seen[0] = true;
        while let Some((block, successors)) = path.last_mut() {
            match successors.next_back() {
                Some(&next) if !std::mem::replace(&mut seen[next.index()], true) => {
                    path.push((next, self[next].succs.iter()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

/// Each block's immediate dominator, both as positions in `order`.
fn parents_by_rank(body: &Body, order: &[Block], rank: &[u32]) -> Vec<u32> {
    let mut parents = vec![UNREACHED; order.len()];
    parents[0] = 0;
    // Only a block with an edge from a later one can be wrong after the first round, and only in an irreducible graph.
    let mut headers = Vec::new();
    for (at, &block) in order.iter().enumerate().skip(1) {
        parents[at] = common_parent(&body[block].preds, rank, &parents);
        let is_later = |pred: &Block| (at as u32..UNREACHED).contains(&rank[pred.index()]);
        headers.extend(body[block].preds.iter().any(is_later).then_some(at));
    }
    let mut changed = headers.iter().any(|&at| parents[at] != common_parent(&body[order[at]].preds, rank, &parents));
    while std::mem::take(&mut changed) {
        for (at, &block) in order.iter().enumerate().skip(1) {
            let common = common_parent(&body[block].preds, rank, &parents);
            changed |= std::mem::replace(&mut parents[at], common) != common;
        }
    }
    parents
}

/// The nearest common dominator of those predecessors that have a parent so far.
fn common_parent(preds: &[Block], rank: &[u32], parents: &[u32]) -> u32 {
    let ranks = preds.iter().map(|pred| rank[pred.index()]);
    let known = ranks.filter(|&pred| pred != UNREACHED && parents[pred as usize] != UNREACHED);
    let common = known.reduce(|mut a, mut b| {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = parents[*later as usize];
        }
        a
    });
    common.expect("a predecessor comes earlier in reverse post-order")
}
