//! Decides which workgroup runs when, and on which thread.
//!
//! Workgroups that do not communicate run in parallel, in any order. At the first global atomic or coherent load the
//! launch starts again on one thread, in a fixed order. So a launch without data races gives the same results and
//! statistics every time.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wavelift_object::CodeObject;

use crate::dispatch::{Dispatch, find_kernel};
use crate::group::{self, Group, Halt, Totals};
use crate::wave::Workspace;
use crate::{Error, Launch, Options, Outcome, Statistics, contention};

/// The most workgroups that can wait for each other. Real GPUs hold a few hundred at least.
const MAX_LIVE_GROUPS: usize = 1024;

pub fn run(object: &CodeObject, launch: &Launch, options: &Options) -> Result<Outcome, Error> {
    let kernel = find_kernel(object, &launch.kernel).map_err(Error::Launch)?;
    let target = object.target_of(kernel)?;
    let mut threads = options.threads.get() as u64;
    loop {
        let dispatch = Dispatch::new(object, kernel, target, launch).map_err(Error::Launch)?;
        let finished = group::check_preload_prologue(&dispatch)
            .and_then(|()| run_on_threads(&dispatch, threads.min(dispatch.group_count), options.max_instructions));
        match finished {
            Ok(totals) => return Ok(outcome(&dispatch, &totals)),
            Err(Halt::Fault(fault)) => return Err(fault.into()),
            Err(Halt::NeedsOrder) => threads = 1,
        }
    }
}

fn outcome(dispatch: &Dispatch, totals: &Totals) -> Outcome {
    let contents =
        |(name, &address): (&&str, &u64)| Some((name.to_string(), dispatch.memory.region(0, address).ok()?.bytes()));
    let statistics = Statistics {
        instructions: totals.instructions,
        cycles: totals.cost as f64 / contention::COST_PER_CYCLE,
        latency: totals.latency,
        waves: dispatch.group_count * u64::from(dispatch.waves_per_group),
        resident_groups: dispatch.resident_groups,
    };
    Outcome {
        buffers: dispatch.buffer_addresses.iter().filter_map(contents).collect(),
        printed: dispatch.printed(),
        statistics,
    }
}

fn run_on_threads(dispatch: &Dispatch, threads: u64, max_instructions: u64) -> Result<Totals, Halt> {
    let next = AtomicU64::new(0);
    let work = || {
        let result = run_groups(dispatch, &next, threads == 1, max_instructions);
        // Start no more. The earlier workgroups still finish, so the first fault is always found.
        result.inspect_err(|_| next.store(dispatch.group_count, Relaxed))
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let joined =
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(work()).chain(joined).collect()
    });
    let (mut totals, mut halts) = (Totals::default(), Vec::new());
    for result in results {
        match result {
            Ok(part) => totals.add(&part),
            Err(halt) => halts.push(halt),
        }
    }
    halts.into_iter().min_by_key(|&(group, _)| group).map_or(Ok(totals), |(_, halt)| Err(halt))
}

/// Runs workgroups until there are no more.
///
/// The oldest live one has every other turn. While it may be waiting for a later one, more are started, and those share
/// the remaining turns.
fn run_groups(
    dispatch: &Dispatch,
    next: &AtomicU64,
    ordered: bool,
    max_instructions: u64,
) -> Result<Totals, (u64, Halt)> {
    let (mut live, mut totals, mut workspace) = (VecDeque::new(), Totals::default(), Workspace::default());
    let (mut oldest_polled, mut other) = (false, 0);
    loop {
        if live.is_empty() || oldest_polled && live.len() < MAX_LIVE_GROUPS {
            let index = next.fetch_add(1, Relaxed);
            live.extend((index < dispatch.group_count).then(|| Group::new(dispatch, index)));
        }
        if live.is_empty() {
            return Ok(totals);
        }
        other = if other + 1 < live.len() { other + 1 } else { 1 };
        for place in [other, 0] {
            let Some(group) = live.get_mut(place) else { continue };
            let turn = group.run(dispatch, &mut workspace, ordered).map_err(|halt| (group.index, halt))?;
            oldest_polled = turn.polled && !turn.ended;
            if turn.ended {
                totals.add(&group.totals(dispatch));
                live.remove(place);
            } else if place == 0 && group.instructions > max_instructions {
                return Err((group.index, group.hang(dispatch, max_instructions)));
            }
        }
    }
}
