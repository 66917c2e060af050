//! The registers that the scheduler spends on filling the stalls between dependent instructions.
//!
//! It fills them from other chains of computation, as many at once as the ALU's latency calls for and the region has.
//! Each chain that is under way holds its own temporaries.

use wavelift_isa::{Op, Target};

use super::trace::{Kind, Region, Trace};

/// What a chain holds as a rule: the operands of an instruction or two.
const TEMPORARIES: f32 = 4.0;

pub fn registers(trace: &Trace, region: &Region, target: &Target) -> u32 {
    // By step: the length of the longest chain that ends in it.
    let mut depths = vec![0u32; region.steps.len()];
    let mut stalls = 0u32;
    for (at, step) in region.steps.clone().enumerate() {
        let writers = trace.writers_from(region.steps.start, step);
        stalls += u32::from(trace.steps[step].kind == Kind::Pure && writers.clone().any(|writer| writer + 1 == at));
        depths[at] = 1 + writers.map(|writer| depths[writer]).max().unwrap_or(0);
    }
    let (steps, cost) = (depths.len() as f32, target.cost(Op::V_ADD_F32));
    // Even where plain arithmetic never stalls, the slower kinds do.
    let wanted = (f32::from(cost.latency) / f32::from(cost.issue)).max(2.0);
    let chains = wanted.min(steps / depths.into_iter().max().unwrap_or(1) as f32);
    (TEMPORARIES * (chains - 1.0) * stalls as f32 / steps).round() as u32
}
