//! Estimates from the IR how many vector registers a function will use.
//!
//! It takes a body in any form, from freshly read to prepared, and follows the back end in outline:
//!
//! 1. `trace` sees values as selection does, as lists of dwords of which only some are in VGPRs.
//! 2. `liveness` finds the dwords that outlive each region of blocks, back edges included.
//! 3. `peak` reorders the regions whose pressure costs occupancy, as the scheduler first does. That gives the
//!    registers *needed*.
//! 4. The scheduler then issues loads early and fills stalls (`overlap`), up to the top of the occupancy step. That
//!    gives the registers *expected*.

mod liveness;
mod overlap;
mod peak;
mod trace;

use std::cmp::Reverse;

use wavelift_ir::analysis::{Dominators, Loops, Uniformity};
use wavelift_ir::{AddressSpace, Attributes, Body, Symbol};
use wavelift_isa::Target;

use crate::Context;
use liveness::Liveness;
use peak::{Rule, Walk};
use trace::Trace;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// The registers that will do without spilling, which decide the occupancy. Below the first step in occupancy
    /// fewer might do.
    pub needed: u32,
}

impl Estimate {
    pub fn of(context: &Context, body: &Body) -> Estimate {
        let (trace, liveness) = analyse(context, body);
        let mut walk = Walk::new(&trace, &liveness);
        let mut peaks: Vec<_> = (0..trace.regions.len()).map(|region| (walk.in_order(region).live, region)).collect();
        peaks.sort_unstable_by_key(|&peak| Reverse(peak));
        let mut needed = 0;
        for (mut live, region) in peaks {
            // The first step in occupancy, less the margin that tuples need.
            let enough = needed.max(context.target.vgprs_for_waves(u32::MAX) * 15 / 16);
            for rule in [Rule::Cheapest, Rule::Latest] {
                live = if live > enough { live.min(walk.reordered(region, rule)) } else { live };
            }
            needed = needed.max(live);
        }
        Estimate { needed }
    }

    /// The count that the finished code of the same body is likely to have.
    pub fn expected(self, context: &Context, body: &Body, allowance: &Allowance) -> u32 {
        let ((trace, liveness), target) = (analyse(context, body), context.target);
        let mut walk = Walk::new(&trace, &liveness);
        let wanted = trace.regions.iter().enumerate().map(|(index, region)| {
            let peak = walk.in_order(index);
            peak.with_early_loads.max(peak.live + overlap::registers(&trace, region, target))
        });
        let (wanted, step_top) =
            (wanted.max().unwrap_or(0), target.vgprs_for_waves(target.waves_for_vgprs(self.needed)));
        // Tuples do not pack perfectly.
        (wanted + wanted / 32).min(step_top).min(allowance.vgprs)
    }
}

fn analyse(context: &Context, body: &Body) -> (Trace, Liveness) {
    let loops = Loops::compute(body, &Dominators::compute(body));
    let uniformity = Uniformity::compute(body, &loops, context.function.is_kernel);
    let trace = Trace::new(&context.module.aggregates, body, &loops, &uniformity);
    let liveness = Liveness::compute(body, &loops, &trace);
    (trace, liveness)
}

/// What bounds a function's occupancy and registers, whatever its code.
#[derive(Clone, Copy, Debug)]
pub struct Allowance<'a> {
    target: &'a Target,
    /// The waves per SIMD that a workgroup or the attributes demand, and the most that they and the LDS permit.
    pub min_waves: u32,
    pub max_waves: u32,
    /// With more vector registers than this, it spills.
    pub vgprs: u32,
}

impl<'a> Allowance<'a> {
    pub fn new(target: &'a Target, attributes: &Attributes, lds_bytes: u32) -> Self {
        let work_items = attributes.max_work_group_size();
        let (least, most) = attributes.waves_per_eu.unwrap_or((1, None));
        let min_waves = least.max(target.min_waves(work_items)).min(target.max_waves());
        let max_waves = target.waves_for_lds(lds_bytes, work_items).min(most.unwrap_or(u32::MAX)).max(min_waves);
        let vgprs =
            target.vgprs_for_waves(min_waves).min(target.vgprs_for_request(attributes.num_vgpr.unwrap_or(u32::MAX)));
        Allowance { target, min_waves, max_waves, vgprs }
    }

    pub fn at_most(self, vgprs: Option<u32>) -> Self {
        Allowance { vgprs: self.vgprs.min(vgprs.unwrap_or(u32::MAX)), ..self }
    }

    /// With the LDS of the variables that the body names.
    pub fn of(context: &Context<'a>, body: &Body) -> Self {
        let globals = &context.module.globals;
        let size = |symbol| match symbol {
            Symbol::Global(global) if globals[global as usize].space == AddressSpace::LDS => {
                globals[global as usize].size
            }
            _ => 0,
        };
        let bytes = body.symbols().map(size).fold(0, u64::saturating_add).min(context.target.lds_bytes().into());
        Allowance::new(context.target, &context.function.attributes, bytes as u32)
    }

    /// The occupancy of a function that needs so many registers.
    pub fn waves(&self, needed: u32) -> u32 {
        self.target.waves_for_vgprs(needed.min(self.vgprs)).min(self.max_waves)
    }

    /// The most registers that neither spill nor cost more occupancy than `needed` do.
    pub fn free_up_to(&self, needed: u32) -> u32 {
        self.target.vgprs_for_waves(self.waves(needed)).min(self.vgprs)
    }
}
