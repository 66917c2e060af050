//! Where each virtual register is live, along the graph of its bank.
//!
//! Every block has an entry point, where its phis are defined; a point for each instruction; and an exit point, where
//! the phis of its successors are read. A register is live *at* a point if it must be kept once that point has passed,
//! so a result does not overlap the sources that die where it is defined.
//!
//! There are no sets per block. In SSA form a register is live from its definition to its last use, or to the end of
//! a loop round that use, except in *holes*: blocks in between from which no use can be reached. A walk back from each
//! use finds them, and leaps over stretches that have none. A register that takes too long keeps only the holes found
//! so far, which are the ones that matter, nearest to its last use.

use cranelift_entity::EntityRef;

use crate::{Arg, Bank, Block, Function, Graph, Graphs, VReg};

/// The blocks that the walk may visit for one register.
const VISITS_PER_REGISTER: u32 = 64;
const NONE: u32 = u32::MAX;

pub type Point = u32;

/// The points from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Point,
    pub end: Point,
}

#[derive(Clone, Copy, Debug, Default)]
struct Life {
    hull: Span,
    block: Block,
    /// Where its spans are in the pool, if it has holes.
    first_span: u32,
    span_count: u32,
}

#[derive(Clone, Debug)]
pub struct Liveness {
    /// The entry point of each block, and then the number of points.
    entries: Vec<Point>,
    lives: Vec<Life>,
    spans: Vec<Span>,
}

/// The last use of a register in a block other than the one that defines it.
#[derive(Clone, Copy)]
struct FarUse {
    block: Block,
    point: Point,
    earlier: u32,
}

impl Liveness {
    pub fn new(function: &Function, graphs: &Graphs) -> Liveness {
        let mut lives = vec![Life::default(); function.banks.len()];
        let mut entries = Vec::with_capacity(function.blocks.len() + 1);
        let mut far_uses: Vec<FarUse> = Vec::new();
        let mut last_far_use = vec![NONE; function.banks.len()];
        let mut point = 0;
        for (block, data) in function.blocks.iter() {
            let born = |point| Life { hull: Span { start: point, end: point }, block, ..Life::default() };
            let mut read = |lives: &mut [Life], arg: Arg, point| {
                let Arg::Reg(reg) = arg else { return };
                if lives[reg.index()].block == block {
                    lives[reg.index()].hull.end = point;
                    return;
                }
                let last = &mut last_far_use[reg.index()];
                match far_uses.get_mut(*last as usize).filter(|far| far.block == block) {
                    Some(far) => far.point = point,
                    None => {
                        let earlier = std::mem::replace(last, far_uses.len() as u32);
                        far_uses.push(FarUse { block, point, earlier });
                    }
                }
            };
            entries.push(point);
            data.phis.iter().for_each(|phi| lives[phi.result.index()] = born(point));
            for inst in &data.insts {
                point += 1;
                function.uses(inst).iter().for_each(|part| read(&mut lives, part.arg, point));
                function.def_regs(inst).for_each(|reg| lives[reg.index()] = born(point));
            }
            point += 1;
            for bank in [Bank::Scalar, Bank::Vector] {
                for &edge in graphs[bank].edges(block) {
                    function.phi_inputs(edge, bank).for_each(|(_, input)| read(&mut lives, input, point));
                }
            }
            point += 1;
        }
        entries.push(point);

        let mut liveness = Liveness { entries, lives, spans: Vec::new() };
        let mut walks = [Bank::Scalar, Bank::Vector].map(|bank| Walk::new(function, &graphs[bank], bank));
        for (reg, &bank) in function.banks.iter().filter(|(reg, _)| last_far_use[reg.index()] != NONE) {
            let at = |index: u32| far_uses.get(index as usize);
            let uses = std::iter::successors(at(last_far_use[reg.index()]), |far| at(far.earlier));
            let spans = walks[bank as usize].spans(&liveness, reg, uses);
            liveness.set_spans(reg, spans);
        }
        liveness
    }

    /// Replaces a register's spans by the union of `spans`.
    pub fn set_spans(&mut self, reg: VReg, spans: &mut Vec<Span>) {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        let life = &mut self.lives[reg.index()];
        life.hull = Span { start: spans[0].start, end: spans[spans.len() - 1].end };
        life.span_count = 0;
        if spans.len() > 1 {
            (life.first_span, life.span_count) = (self.spans.len() as u32, spans.len() as u32);
            self.spans.extend_from_slice(spans);
        }
    }

    /// Keeps a register live up to `end`, if its life ends before that.
    #[inline]
    pub fn prolong(&mut self, reg: VReg, from: Point, end: Point) {
        let life = &mut self.lives[reg.index()];
        let spans = &mut self.spans[life.first_span as usize..][..life.span_count as usize];
        if let Some(span) = spans.iter_mut().find(|span| (span.start..=span.end).contains(&from)) {
            span.end = span.end.max(end);
        }
        life.hull.end = life.hull.end.max(end);
    }

    pub fn point_count(&self) -> usize {
        self.entries[self.entries.len() - 1] as usize
    }

    #[inline]
    pub fn entry(&self, block: Block) -> Point {
        self.entries[block.index()]
    }

    #[inline]
    pub fn exit(&self, block: Block) -> Point {
        self.entries[block.index() + 1] - 1
    }

    pub fn block_at(&self, point: Point) -> Block {
        Block::new(self.entries.partition_point(|&entry| entry <= point) - 1)
    }

    #[inline]
    pub fn defining_block(&self, reg: VReg) -> Block {
        self.lives[reg.index()].block
    }

    /// From a register's definition to the end of its life, holes included. Empty if it is never used.
    #[inline]
    pub fn hull(&self, reg: VReg) -> Span {
        self.lives[reg.index()].hull
    }

    /// In order, and apart.
    #[inline]
    pub fn spans(&self, reg: VReg) -> &[Span] {
        let life = &self.lives[reg.index()];
        match life.span_count {
            0 => std::slice::from_ref(&life.hull),
            count => &self.spans[life.first_span as usize..][..count as usize],
        }
    }

    #[inline]
    pub fn is_live(&self, reg: VReg, point: Point) -> bool {
        let Life { hull, span_count, .. } = self.lives[reg.index()];
        let is_in = |span: &Span| span.start <= point && point < span.end;
        is_in(&hull) && (span_count == 0 || self.spans(reg).iter().any(is_in))
    }
}

/// Finds the spans of the registers that outlive their block.
struct Walk<'a> {
    function: &'a Function,
    graph: &'a Graph,
    bank: Bank,
    visited_for: Vec<Option<VReg>>,
    /// Blocks that the register is live in, up to a point.
    pending: Vec<(Block, Point)>,
    spans: Vec<Span>,
}

impl<'a> Walk<'a> {
    fn new(function: &'a Function, graph: &'a Graph, bank: Bank) -> Walk<'a> {
        let visited_for = vec![None; function.blocks.len()];
        Walk { function, graph, bank, visited_for, pending: Vec::new(), spans: Vec::new() }
    }

    /// `uses` runs from last to first.
    fn spans<'u>(&mut self, points: &Liveness, reg: VReg, uses: impl Iterator<Item = &'u FarUse>) -> &mut Vec<Span> {
        let Life { hull, block: home, .. } = points.lives[reg.index()];
        self.spans.clear();
        let (mut visits, mut solid_to) = (0, points.exit(home) + 1);
        for far in uses {
            self.pending.push((far.block, far.point));
            while let Some((mut block, mut end)) = self.pending.pop() {
                if let Some(round) = self.graph.outermost_loop_after(home, block) {
                    (block, end) = (round.header, points.exit(round.latch) + 1);
                }
                let top = self.graph.solid_from(block);
                if top <= home || end <= solid_to || visits == VISITS_PER_REGISTER {
                    solid_to = solid_to.max(end);
                    continue;
                }
                visits += 1;
                self.spans.push(Span { start: points.entry(top), end });
                if self.visited_for[top.index()].replace(reg) == Some(reg) {
                    continue;
                }
                // A wide join has more edges than are worth following.
                let preds = self.function.blocks[top].preds(self.bank);
                if preds.len() as u32 > VISITS_PER_REGISTER {
                    solid_to = solid_to.max(end);
                } else {
                    let forward = preds.iter().filter(|&&pred| pred < top);
                    self.pending.extend(forward.map(|&pred| (pred, points.exit(pred) + 1)));
                }
            }
        }
        self.spans.push(Span { start: hull.start, end: solid_to });
        &mut self.spans
    }
}
