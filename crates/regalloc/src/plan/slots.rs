//! Gives spilled values their slots. Those that are never live together share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::EntityRef;
use wavelift_mir::{Opcode, Point, Span};

use super::groups::Groups;
use super::timeline::Timeline;
use super::{Piece, Planner};
use crate::code::loop_weight;
use crate::place::{Class, Place, RegSet};

/// So many scratch slots are planned like registers, which uses the holes in their lives. Any more, and all lanes, are
/// handed out by a linear scan.
const PAGED_SLOTS: u32 = 4 * RegSet::CAPACITY;

impl Planner<'_> {
    pub(super) fn place_slots(&mut self, groups: &Groups, pieces: Vec<Piece>) {
        let (mut vectors, mut scalars): (Vec<Piece>, Vec<Piece>) =
            pieces.iter().partition(|piece| self.code.classes[piece.reg] == Class::Scratch);
        if self.limits[Class::Agpr] > 0 && self.plan.misfits[Class::Agpr] == 0 && !vectors.is_empty() {
            self.sort_by_traffic(&mut vectors);
            self.fill(groups, &mut vectors, Place::new(Class::Agpr, 0));
        }
        vectors.sort_by_key(|piece| piece.hull.start);
        self.limits[Class::Scratch] = RegSet::CAPACITY;
        for page in (0..PAGED_SLOTS).step_by(RegSet::CAPACITY as usize) {
            if !vectors.is_empty() {
                self.plan.timelines[Class::Scratch] = Timeline::new(self.liveness.point_count());
                self.fill(groups, &mut vectors, Place::new(Class::Scratch, page));
            }
        }
        scalars.sort_by_key(|piece| piece.hull.start);
        for (pieces, first) in
            [(vectors, Place::new(Class::Scratch, PAGED_SLOTS)), (scalars, Place::new(Class::Lane, 0))]
        {
            let mut slots = Slots::default();
            pieces.iter().for_each(|piece| {
                self.give_homes(groups, piece, first.plus(slots.take(piece.hull, piece.width()) as usize))
            });
        }
    }

    /// Takes out the pieces that fit in the timeline whose first register stands for `base`.
    fn fill(&mut self, groups: &Groups, pieces: &mut Vec<Piece>, base: Place) {
        pieces.retain(|piece| {
            let Some(first) = self.free_starts(piece, base.class()).first() else { return true };
            self.occupy(piece, Place::new(base.class(), first));
            self.give_homes(groups, piece, base.plus(first as usize));
            false
        });
    }

    /// Spare AGPRs are the best slots, so the values that are moved in the deepest loops choose first.
    fn sort_by_traffic(&self, pieces: &mut [Piece]) {
        let (function, mut traffic) = (&self.code.function, vec![1; self.code.reg_count()]);
        for block in function.blocks.values() {
            for copy in block.insts.iter().filter(|inst| inst.opcode == Opcode::Copy) {
                let regs = function.def_regs(copy).chain(function.use_regs(copy));
                regs.for_each(|reg| traffic[reg.index()] += loop_weight(block.loop_depth));
            }
        }
        let heat = |piece: &Piece| piece.members().iter().map(|reg| traffic[reg.index()]).max().unwrap_or(1);
        pieces.sort_by_cached_key(|piece| (Reverse(heat(piece).ilog(loop_weight(1))), piece.hull.start));
    }
}

/// Slots without number, handed out in order of time.
#[derive(Default)]
struct Slots {
    /// A bit for each slot.
    taken: Vec<u64>,
    /// No word before this one has a free slot.
    first_free: usize,
    releases: BinaryHeap<Reverse<(Point, u32, u32)>>,
}

impl Slots {
    /// The first of `width` slots in a row that are free during `span`. No earlier call may have a later start.
    fn take(&mut self, span: Span, width: u32) -> u32 {
        while let Some(&Reverse((_, first, width))) = self.releases.peek().filter(|next| next.0.0 <= span.start) {
            self.releases.pop();
            self.flip(first, width);
            self.first_free = self.first_free.min(first as usize / 64);
        }
        while self.taken.get(self.first_free) == Some(&u64::MAX) {
            self.first_free += 1;
        }
        let runs = |word: u64| (0..width).fold(u64::MAX, |runs, offset| runs & !word >> offset);
        let word = (self.first_free..self.taken.len()).find(|&index| runs(self.taken[index]) != 0);
        let word = word.unwrap_or_else(|| {
            self.taken.push(0);
            self.taken.len() - 1
        });
        let first = word as u32 * 64 + runs(self.taken[word]).trailing_zeros();
        self.flip(first, width);
        self.releases.push(Reverse((span.end, first, width)));
        first
    }

    fn flip(&mut self, first: u32, width: u32) {
        self.taken[first as usize / 64] ^= ((1 << width) - 1) << (first % 64);
    }
}
