//! Which registers of a file are taken at which points.
//!
//! It is stored by time, not by register: a tree over the points whose nodes hold sets of registers. So one query
//! answers for the whole file at once, in time logarithmic in the length of the span.

use wavelift_mir::Span;

use crate::place::RegSet;

const FAN_OUT: usize = 8;

#[derive(Clone, Copy, Default)]
struct Node {
    /// Taken at some of the node's points.
    sometimes: RegSet,
    /// Taken at all of them, by a span that no node below knows of.
    always: RegSet,
}

pub struct Timeline {
    points: Vec<RegSet>,
    /// From the finest to the coarsest.
    levels: Vec<Vec<Node>>,
}

/// Trims the ends of `range` to multiples of the fan-out, and gives the ends and the rest in the next level's terms.
fn split(range: std::ops::Range<usize>) -> [std::ops::Range<usize>; 3] {
    let (low, high) = (range.start.div_ceil(FAN_OUT), range.end / FAN_OUT);
    if low < high { [range.start..low * FAN_OUT, high * FAN_OUT..range.end, low..high] } else { [range, 0..0, 0..0] }
}

impl Timeline {
    pub fn new(point_count: usize) -> Timeline {
        let sizes = std::iter::successors(Some(point_count), |&size| (size >= FAN_OUT).then(|| size.div_ceil(FAN_OUT)));
        let levels = sizes.skip(1).map(|size| vec![Node::default(); size]).collect();
        Timeline { points: vec![RegSet::EMPTY; point_count], levels }
    }

    /// The registers that are taken anywhere in a span, which must not be empty.
    pub fn taken(&self, span: Span) -> RegSet {
        let (mut first, mut last) = (span.start as usize, span.end as usize - 1);
        let [left, right, mut middle] = split(first..last + 1);
        let mut taken = RegSet::EMPTY;
        self.points[left].iter().chain(&self.points[right]).for_each(|&point| taken |= point);
        for level in &self.levels {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            taken |= level[first].always;
            if last != first {
                taken |= level[last].always;
            }
            if !middle.is_empty() {
                let [left, right, rest] = split(middle);
                level[left].iter().chain(&level[right]).for_each(|node| taken |= node.sometimes);
                middle = rest;
            }
        }
        taken
    }

    pub fn take(&mut self, span: Span, regs: RegSet) {
        let (mut first, mut last) = (span.start as usize, span.end as usize - 1);
        let [left, right, mut middle] = split(first..last + 1);
        for end in [left, right] {
            self.points[end].iter_mut().for_each(|point| *point |= regs);
        }
        for level in &mut self.levels {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            // What a node has noted, those above it have too.
            if first == last && middle.is_empty() && regs - level[first].sometimes == RegSet::EMPTY {
                return;
            }
            level[first].sometimes |= regs;
            if last != first {
                level[last].sometimes |= regs;
            }
            if !middle.is_empty() {
                let [left, right, rest] = split(middle);
                for index in left.chain(right) {
                    level[index].sometimes |= regs;
                    level[index].always |= regs;
                }
                middle = rest;
            }
        }
    }

    /// Of `choices`, the lowest of those that stay free for about the longest part of `span`.
    pub fn roomiest(&self, mut choices: RegSet, span: Span) -> Option<u32> {
        let mut length = 1;
        loop {
            let end = span.end.clamp(span.start + 1, span.start + length);
            let free = choices - self.taken(Span { start: span.start, end });
            choices = choices.preferring(free);
            if free == RegSet::EMPTY || end >= span.end {
                return choices.first();
            }
            length *= 3;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_array() {
        let mut rng = fastrand::Rng::with_seed(1);
        for points in [1, 7, 8, 9, 64, 65, 512, 700] {
            let (mut timeline, mut plain) = (Timeline::new(points), vec![RegSet::EMPTY; points]);
            for _ in 0..RegSet::CAPACITY {
                let register = rng.u32(0..RegSet::CAPACITY);
                let [asked, taken] = [0; 2].map(|_| {
                    let start = rng.u32(0..points as u32);
                    Span { start, end: rng.u32(start + 1..=points as u32) }
                });
                let range = |span: Span| span.start as usize..span.end as usize;
                assert_eq!(timeline.taken(asked), plain[range(asked)].iter().fold(RegSet::EMPTY, |a, &b| a | b));
                timeline.take(taken, RegSet::one(register));
                plain[range(taken)].iter_mut().for_each(|point| *point |= RegSet::one(register));
            }
        }
    }
}
