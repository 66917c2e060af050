//! The most dwords that are live at once in a region, in its own order and in one chosen for low pressure.
//!
//! A region is walked from the bottom up, where a step ends the lives of its results and starts those of its sources.
//! The reordering follows the scheduler's rules. In place of its dependences on memory, barriers divide the region into
//! stretches, and a step leaves its stretch only if it is pure and does not raise the pressure.

use std::collections::BinaryHeap;

use super::liveness::Liveness;
use super::trace::{Dword, Kind, Trace};

/// Ranks above every real stretch, and fits the top 23 bits of a priority.
const ANY_STRETCH: u32 = (1 << 23) - 1;

/// How the next step is chosen among those that raise the pressure. The number caps the rise that a rule tells apart.
#[derive(Clone, Copy)]
pub enum Rule {
    Latest = 1,
    Cheapest = 255,
}

#[derive(Clone, Copy)]
pub struct Peak {
    pub live: u32,
    /// The most that would be live at the top of a stretch if all its loads went there.
    pub with_early_loads: u32,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The barrier that opens its stretch.
    stretch: u32,
    /// By how much placing it would raise the pressure.
    growth: i32,
    unplaced_reads: u32,
    is_placed: bool,
}

pub struct Walk<'a> {
    trace: &'a Trace,
    liveness: &'a Liveness,
    is_live: Vec<bool>,
    live: u32,
    /// By dword: the last entry of `readers` for it in this region. Each has a step, and the entry before it.
    last_reader: Vec<Option<u32>>,
    readers: Vec<(u32, Option<u32>)>,
}

impl<'a> Walk<'a> {
    pub fn new(trace: &'a Trace, liveness: &'a Liveness) -> Self {
        let is_live = vec![false; trace.writers.len()];
        Walk { trace, liveness, is_live, live: 0, last_reader: Vec::new(), readers: Vec::new() }
    }

    /// Goes to the end of a region.
    fn start(&mut self, region: usize) {
        let own = self.trace.results(&self.trace.regions[region]);
        let own = own.start as usize..own.end as usize;
        self.is_live[own.clone()].copy_from_slice(&self.liveness.is_exported[own]);
        self.liveness.imports(region).iter().for_each(|import| self.is_live[import.dword as usize] = import.outlives);
        self.live = self.liveness.live_out[region];
    }

    /// Moves above a step, and reports each dword that it is the last to read.
    fn place(&mut self, step: usize, mut on_start: impl FnMut(&Self, Dword)) {
        let ended = self.trace.steps[step].results.clone().filter(|&dword| self.is_live[dword as usize]).count();
        // Liveness in an irreducible graph can fall short.
        self.live = self.live.saturating_sub(ended as u32);
        for &dword in self.trace.reads(step) {
            if !std::mem::replace(&mut self.is_live[dword as usize], true) {
                self.live += 1;
                on_start(self, dword);
            }
        }
    }

    pub fn in_order(&mut self, region: usize) -> Peak {
        self.start(region);
        let (mut peak, mut loaded) = (Peak { live: self.live, with_early_loads: 0 }, 0);
        for index in self.trace.regions[region].steps.clone().rev() {
            let step = &self.trace.steps[index];
            match step.kind {
                Kind::Load => loaded += step.results.len() as u32,
                Kind::Barrier => {
                    peak.with_early_loads = peak.with_early_loads.max(self.live + std::mem::take(&mut loaded))
                }
                Kind::Pure | Kind::Store => {}
            }
            self.place(index, |_, _| {});
            peak.live = peak.live.max(self.live);
        }
        peak
    }

    pub fn reordered(&mut self, region: usize, rule: Rule) -> u32 {
        self.start(region);
        let (trace, first) = (self.trace, self.trace.regions[region].steps.start);
        let mut nodes = self.link(region);
        // The highest goes next: by stretch, then by least growth, then by place. One number compares fastest.
        let priority = |node: &Node, at: usize| {
            let (kind, growth) = (trace.steps[first + at].kind, node.growth.clamp(0, rule as i32));
            let stretch = if kind == Kind::Pure && growth == 0 { ANY_STRETCH } else { node.stretch.min(ANY_STRETCH) };
            let saving = if kind == Kind::Barrier { 0 } else { 256 - growth as u64 };
            u64::from(stretch) << 41 | saving << 32 | at as u64
        };
        let roots = nodes.iter().enumerate().filter(|(_, node)| node.unplaced_reads == 0);
        let mut ready: BinaryHeap<_> = roots.map(|(at, node)| priority(node, at)).collect();
        let mut peak = self.live;
        while let Some(at) = ready.pop().map(|priority| priority as u32) {
            if std::mem::replace(&mut nodes[at as usize].is_placed, true) {
                continue;
            }
            self.place(first + at as usize, |walk, dword| {
                let mut next = walk.last_reader[dword as usize];
                while let Some((reader, earlier)) = next.map(|entry| walk.readers[entry as usize]) {
                    let node = &mut nodes[reader as usize];
                    node.growth -= 1;
                    if node.unplaced_reads == 0 && !node.is_placed && (0..rule as i32).contains(&node.growth) {
                        ready.push(priority(node, reader as usize));
                    }
                    next = earlier;
                }
            });
            peak = peak.max(self.live);
            for writer in trace.writers_from(first, first + at as usize) {
                nodes[writer].unplaced_reads -= 1;
                if nodes[writer].unplaced_reads == 0 {
                    ready.push(priority(&nodes[writer], writer));
                }
            }
        }
        peak
    }

    /// Makes the region's nodes, and lists the readers of each dword that dies in it.
    fn link(&mut self, region: usize) -> Vec<Node> {
        let (trace, steps) = (self.trace, self.trace.regions[region].steps.clone());
        self.last_reader.resize(trace.writers.len(), None);
        steps.clone().flat_map(|step| trace.reads(step)).for_each(|&dword| self.last_reader[dword as usize] = None);
        self.readers.clear();
        let (mut nodes, mut stretch) = (Vec::<Node>::with_capacity(steps.len()), 0);
        for (at, step) in (0..).zip(steps.clone()) {
            stretch = if trace.steps[step].kind == Kind::Barrier { at } else { stretch };
            let mut growth = -(trace.steps[step].results.len() as i32);
            for &dword in trace.reads(step).iter().filter(|&&dword| !self.is_live[dword as usize]) {
                let earlier = self.last_reader[dword as usize].replace(self.readers.len() as u32);
                self.readers.push((at, earlier));
                growth += 1;
            }
            trace.writers_from(steps.start, step).for_each(|writer| nodes[writer].unplaced_reads += 1);
            nodes.push(Node { stretch, growth, ..Node::default() });
        }
        nodes
    }
}
