//! Gives spilled values their slots, by a linear scan in which those that are never live together share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavelift_mir::{Point, Span};

/// Slots without number, handed out in order of time.
#[derive(Default)]
pub struct Slots {
    /// A bit for each slot.
    taken: Vec<u64>,
    /// No word before this one has a free slot.
    first_free: usize,
    releases: BinaryHeap<Reverse<(Point, u32, u32)>>,
}

impl Slots {
    /// The first of `width` slots in a row that are free during `span`. No earlier call may have a later start.
    pub fn take(&mut self, span: Span, width: u32) -> u32 {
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
