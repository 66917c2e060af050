//! The most dwords that are live at once in each block.
//!
//! A block is walked from the bottom up, where a step ends the lives of its results and starts those of its sources.
//! A step whose readers are all placed is placed at once if that does not raise the pressure; any other waits for its
//! turn in the original order. This is the scheduler's rule, without its graph of dependences.

use std::ops::Range;

use super::Estimate;
use super::liveness::Liveness;
use super::trace::{Kind, Memory, Trace};

const PLACED: u32 = u32::MAX;

pub fn measure(trace: &Trace, liveness: &Liveness) -> Estimate {
    let mut walk = Walk {
        trace,
        is_live: liveness.is_exported.clone(),
        unplaced_readers: vec![0; trace.steps.len()],
        ready: Vec::new(),
        live: 0,
        peak: 0,
    };
    let mut estimate = Estimate::default();
    for (position, block) in trace.blocks.iter().enumerate() {
        liveness.imports(position).iter().for_each(|import| walk.is_live[import.dword as usize] = import.outlives);
        (walk.live, walk.peak) = (liveness.live_out[position], liveness.live_out[position]);
        let eager = walk.block(block);
        estimate = Estimate { needed: estimate.needed.max(walk.peak), eager: estimate.eager.max(eager) };
    }
    estimate
}

struct Walk<'a> {
    trace: &'a Trace,
    is_live: Vec<bool>,
    /// By step, counting only its own block.
    unplaced_readers: Vec<u32>,
    ready: Vec<usize>,
    live: u32,
    peak: u32,
}

impl Walk<'_> {
    /// Returns the peak if every load went to the top of its stretch between barriers.
    fn block(&mut self, block: &Range<usize>) -> u32 {
        let trace = self.trace;
        let first_own = trace.results(block).start;
        for &dword in block.clone().flat_map(|step| trace.reads(step)).filter(|&&dword| dword >= first_own) {
            self.unplaced_readers[trace.writers[dword as usize] as usize] += 1;
        }
        // By kind of memory: the nearest unplaced step that a load cannot sink below.
        let mut obstacles = [block.end; 3];
        let (mut loaded, mut eager) = (0, 0);
        for turn in block.clone().rev() {
            let step = &trace.steps[turn];
            for memory in [Memory::Lds, Memory::Global, Memory::Unwritten] {
                if obstacles[memory as usize] >= turn {
                    let stops = |kind| kind == Kind::Barrier || kind == Kind::Store(memory);
                    let found = (block.start..turn).rev().find(|&step| stops(trace.steps[step].kind));
                    obstacles[memory as usize] = found.unwrap_or(block.start);
                }
            }
            match step.kind {
                Kind::Load(_) => loaded += step.results.len() as u32,
                Kind::Barrier | Kind::Entry => eager = eager.max(self.live + std::mem::take(&mut loaded)),
                _ => {}
            }
            if self.unplaced_readers[turn] != PLACED {
                self.place(turn, first_own);
            }
            while let Some(next) = self.ready.pop() {
                let may_sink = match trace.steps[next].kind {
                    Kind::Load(memory) => next > obstacles[memory as usize],
                    kind => kind == Kind::Pure,
                };
                if may_sink && self.frees_enough(next) {
                    self.place(next, first_own);
                }
            }
        }
        eager.max(self.peak)
    }

    fn live_results(&self, step: usize) -> u32 {
        self.trace.steps[step].results.clone().filter(|&dword| self.is_live[dword as usize]).count() as u32
    }

    fn frees_enough(&self, step: usize) -> bool {
        let started = self.trace.reads(step).iter().filter(|&&dword| !self.is_live[dword as usize]).count();
        started as u32 <= self.live_results(step)
    }

    fn place(&mut self, step: usize, first_own: u32) {
        let trace = self.trace;
        self.unplaced_readers[step] = PLACED;
        let ended = self.live_results(step);
        // A step that nothing needs will be dropped.
        let results = &trace.steps[step].results;
        let is_dead = ended == 0 && !results.is_empty() && trace.steps[step].kind == Kind::Pure;
        // Liveness in an irreducible graph can fall short.
        self.live = self.live.saturating_sub(ended);
        for &dword in trace.reads(step) {
            if !is_dead {
                self.live += u32::from(!std::mem::replace(&mut self.is_live[dword as usize], true));
            }
            if dword >= first_own {
                let writer = trace.writers[dword as usize] as usize;
                self.unplaced_readers[writer] -= 1;
                self.ready.extend((self.unplaced_readers[writer] == 0).then_some(writer));
            }
        }
        self.peak = self.peak.max(self.live);
    }
}
