//! Which dwords are live at the end of each region.
//!
//! Only the few that are read outside their own region matter. They are taken 64 at a time, a bit each, over just the
//! regions in which those can be live, so the memory used is linear whatever the number of regions and values.

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavelift_ir::Body;
use wavelift_ir::analysis::Loops;

use super::trace::{Dword, Trace};

/// A region reads a dword that another one wrote.
#[derive(Clone, Copy)]
pub struct Import {
    pub dword: Dword,
    /// It is still live at the end of the region.
    pub outlives: bool,
    region_index: u32,
}

pub struct Liveness {
    /// By region: how many dwords are live at its end.
    pub live_out: Vec<u32>,
    /// By dword: whether it outlives the region that writes it.
    pub is_exported: Vec<bool>,
    imports: Vec<Import>,
    import_ranges: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Default)]
struct Masks {
    written: u64,
    live_in: u64,
    live_out: u64,
}

impl Liveness {
    pub fn compute(body: &Body, loops: &Loops, trace: &Trace) -> Liveness {
        let mut liveness = Liveness {
            live_out: vec![0; trace.regions.len()],
            is_exported: vec![false; trace.writers.len()],
            imports: Vec::new(),
            import_ranges: Vec::with_capacity(trace.regions.len()),
        };
        liveness.find_imports(trace);
        let Liveness { imports, live_out, .. } = &mut liveness;
        let mut by_dword: Vec<(Dword, u32)> = imports.iter().map(|import| import.dword).zip(0..).collect();
        by_dword.sort_unstable();
        let groups: Vec<&[(Dword, u32)]> = by_dword.chunk_by(|a, b| a.0 == b.0).collect();
        let home = |dword: Dword| trace.regions.partition_point(|region| trace.results(region).end <= dword);

        let mut masks = Vec::new();
        for batch in groups.chunks(64) {
            let readers = || (0..).zip(batch).flat_map(|(bit, group)| group.iter().map(move |at| (bit, at.1 as usize)));
            let first = home(batch[0][0].0);
            let last = readers().map(|(_, at)| imports[at].region_index).max().unwrap_or(0);
            let outermost = loops.left_between(trace.regions[last as usize].first, trace.regions[first].first).last();
            let last =
                outermost.and_then(|of| loops.blocks(of).last()).map_or(last, |block| trace.region_of[block.index()]);
            masks.clear();
            masks.resize(last as usize + 1 - first, Masks::default());
            (0..).zip(batch).for_each(|(bit, group)| masks[home(group[0].0) - first].written |= 1 << bit);
            readers().for_each(|(bit, at)| masks[imports[at].region_index as usize - first].live_in |= 1 << bit);
            propagate(body, trace, first, &mut masks);
            live_out[first..].iter_mut().zip(&masks).for_each(|(count, masks)| *count += masks.live_out.count_ones());
            for (bit, at) in readers() {
                imports[at].outlives = masks[imports[at].region_index as usize - first].live_out >> bit & 1 == 1;
            }
        }
        liveness
    }

    fn find_imports(&mut self, trace: &Trace) {
        let mut last_reader = vec![0; trace.writers.len()];
        for (region_index, region) in (0..).zip(&trace.regions) {
            let (start, first_own) = (self.imports.len(), trace.results(region).start);
            for &dword in region.steps.clone().flat_map(|step| trace.reads(step)).filter(|&&dword| dword < first_own) {
                if std::mem::replace(&mut last_reader[dword as usize], region_index) != region_index {
                    self.is_exported[dword as usize] = true;
                    self.imports.push(Import { dword, outlives: false, region_index });
                }
            }
            self.import_ranges.push(start..self.imports.len());
        }
    }

    pub fn imports(&self, region_index: usize) -> &[Import] {
        &self.imports[self.import_ranges[region_index].clone()]
    }
}

/// Carries liveness backwards through the regions from `first` on. Each depth of loops takes one more sweep.
fn propagate(body: &Body, trace: &Trace, first: usize, masks: &mut [Masks]) {
    let mut again = true;
    while std::mem::take(&mut again) {
        for at in (0..masks.len()).rev() {
            let live_in = (masks[at].live_in | masks[at].live_out) & !masks[at].written;
            for &pred in body[trace.regions[first + at].first].preds.iter().filter(|_| live_in != 0) {
                let from = (trace.region_of[pred.index()] as usize).wrapping_sub(first);
                if let Some(pred) = masks.get_mut(from) {
                    again |= from >= at && live_in & !pred.live_out != 0;
                    pred.live_out |= live_in;
                }
            }
        }
    }
}
