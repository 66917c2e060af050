//! How waves slow each other down, and hide each other's latency.
//!
//! A scoreboard times each wave as if it were alone, and adds up how long it keeps each pipe busy. From those two
//! figures, mean value analysis of a closed queue (Reiser and Lavenberg, 1980) gives the time with several waves at
//! once. The result moves smoothly from "latency decides" to "the busiest pipe decides" as waves are added, and a
//! small change in the code never makes it jump, as a cycle-by-cycle arbiter would.

use wavelift_isa::{Pipe, Target};
use wavelift_object::LoadedKernel;

use crate::dispatch::Dispatch;

pub const COST_PER_CYCLE: f64 = 1000.0;

/// The cycles for which each [`Pipe`] is busy.
#[derive(Clone, Copy, Default)]
pub struct Demand(pub [u64; Pipe::ALL.len()]);

impl Demand {
    pub fn add(&mut self, other: &Demand) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, cycles)| *sum += cycles);
    }
}

fn compute_units(target: &Target) -> u32 {
    target.simds_per_workgroup() / target.processor.simds_per_cu
}

/// How many workgroups fit a compute unit at once, or a pair of them in WGP mode.
pub fn resident_groups(target: &Target, kernel: &LoadedKernel, lds_bytes: u32, items: u32) -> u32 {
    let (vgprs, agprs) = kernel.descriptor.vgprs_and_agprs(target);
    let sgprs = kernel.metadata.sgprs.saturating_sub(target.processor.extra_sgprs).min(kernel.descriptor.sgprs(target));
    let waves = target.waves_for_vgprs(vgprs + agprs).min(target.waves_for_sgprs(sgprs));
    let waves = waves.min(target.waves_for_lds(lds_bytes, items));
    let allocated = lds_bytes.next_multiple_of(target.processor.lds_granule);
    let by_lds = (target.lds_bytes() * compute_units(target)).checked_div(allocated).unwrap_or(u32::MAX);
    by_lds.min(waves * target.simds_per_workgroup() / items.div_ceil(target.wave_size()))
}

/// The time that each of `users` takes, if alone it takes `latency` and needs a shared pipe for `busy` of that.
fn shared_time(users: u32, latency: f64, busy: f64) -> f64 {
    if busy == 0.0 {
        return latency;
    }
    let (elsewhere, mut queued, mut time) = ((latency - busy).max(0.0), 0.0, latency);
    for users in 1..=users {
        let at_pipe = busy * (1.0 + queued);
        time = elsewhere + at_pipe;
        queued = f64::from(users) * at_pipe / time;
    }
    time
}

pub struct Contention {
    simds: u32,
    compute_units: u32,
    waves: u32,
    groups: u32,
}

impl Contention {
    pub fn of(dispatch: &Dispatch) -> Contention {
        let (simds, compute_units) = (dispatch.target.simds_per_workgroup(), compute_units(&dispatch.target));
        Contention { simds, compute_units, waves: dispatch.waves_per_group, groups: dispatch.resident_groups }
    }

    fn copies(&self, pipe: Pipe) -> u32 {
        if pipe.is_memory() { self.compute_units } else { self.simds }
    }

    /// The time that a workgroup alone takes from one barrier to the next, if its slowest wave alone takes `latency`.
    pub fn between_barriers(&self, latency: u64, demand: &Demand) -> u64 {
        // Vector memory goes on working across a barrier, so it counts only for the whole workgroup.
        let pipes = Pipe::ALL.into_iter().filter(|&pipe| pipe != Pipe::VectorMemory);
        let times = pipes.map(|pipe| {
            let busy = demand.0[pipe as usize] as f64 / f64::from(self.waves);
            shared_time(self.waves.div_ceil(self.copies(pipe)), latency as f64, busy)
        });
        times.fold(0.0, f64::max).round() as u64
    }

    /// One workgroup's share of the time of a compute unit that is full of its like, in units of [`COST_PER_CYCLE`].
    pub fn group_cost(&self, latency: u64, demand: &Demand) -> u64 {
        let times = Pipe::ALL.map(|pipe| {
            let (copies, used) = (self.copies(pipe), self.copies(pipe).min(self.waves));
            let busy = demand.0[pipe as usize] as f64 / f64::from(used);
            shared_time((self.groups * used).div_ceil(copies), latency as f64, busy)
        });
        let time = times.into_iter().fold(0.0, f64::max);
        (time * f64::from(self.compute_units) / f64::from(self.groups) * COST_PER_CYCLE).round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::shared_time;

    #[test]
    fn sharing_moves_from_latency_to_throughput() {
        assert_eq!(shared_time(1, 100.0, 10.0), 100.0);
        assert_eq!(shared_time(2, 100.0, 10.0), 101.0);
        assert_eq!(shared_time(8, 10.0, 10.0), 80.0);
        assert!((shared_time(40, 100.0, 10.0) - 400.0).abs() < 0.001);
    }
}
