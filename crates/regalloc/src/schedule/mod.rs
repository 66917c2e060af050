//! Orders the instructions within each region, in two steps that pull in opposite directions.
//!
//! [`lower_pressure`] comes first, and finds out how few registers will do; that settles the occupancy. Once spilling
//! has made the code fit, [`hide_latency`] spends the registers that are left up to the top of that occupancy step.

mod compact;
mod dag;
mod effects;
mod groups;
mod hoist;
mod region;

use wavelift_mir::{Block, Liveness};

use crate::budget::Budget;
use crate::code::Code;
use crate::place::{Class, PerClass};
use crate::pressure::Pressure;
use compact::{Compactor, Counts, Rule};
use dag::Dag;
pub use effects::may_alias;
pub use groups::follow_groups;
use hoist::Hoister;
pub use region::Chains;
use region::{Piece, Region};

/// The registers that hoisting may take within a gap.
const MOST_FOR_GAP: usize = 8;

/// The first block of each region. Those in a gap come before the region that holds the gap.
fn regions<'a>(code: &'a Code) -> impl Iterator<Item = Block> + use<'a> {
    let blocks = code.function.blocks.iter().rev().filter(|(_, data)| data.in_thread_graph);
    blocks.map(|(block, _)| block).filter(|&block| code.chains.first(block) == block)
}

/// Reorders the regions whose pressure costs occupancy, the worst first. Returns whether it changed any.
pub fn lower_pressure(code: &mut Code, liveness: &Liveness, pressure: &Pressure, budget: &Budget) -> bool {
    let counts = |point| [Class::Sgpr, Class::Vgpr].map(|class| pressure.at(point, class) as i32);
    let peaks = |first| {
        let points = code.chains.blocks(first).flat_map(|block| liveness.entry(block)..liveness.exit(block));
        points.map(counts).fold([0; 2], |peaks: Counts, live| [peaks[0].max(live[0]), peaks[1].max(live[1])])
    };
    let scalars = budget.free_sgprs(0) as i32;
    // What is needed in any case. Regions within it keep their order.
    let mut enough = budget.comfortable(0) as i32;
    let is_outermost = |&first: &Block| !code.chains.is_in_gap(first);
    let regions = regions(code).filter(is_outermost).map(|first| (first, peaks(first)));
    let mut regions: Vec<_> = regions.filter(|&(_, peaks)| peaks[0] > scalars || peaks[1] > enough).collect();
    if regions.is_empty() {
        return false;
    }
    regions.sort_by_key(|&(_, peaks)| -peaks[1]);

    let (mut region, mut dag, mut compactor) = (Region::default(), Dag::new(code), Compactor::default());
    let (mut best_order, mut order, mut changed) = (Vec::new(), Vec::new(), false);
    for (first, mut best) in regions {
        let excess = |peaks: Counts| 2 * (peaks[1] - enough).max(0) + (peaks[0] - scalars).max(0);
        if excess(best) > 0 {
            region.read(&code.function, liveness, code.chains, first);
            dag.build(code, liveness, &region);
            best_order.clear();
            compactor.find_epochs(&dag);
            for rule in [Rule::Cheapest, Rule::Latest] {
                let peaks = compactor.order(&dag, rule, counts(liveness.exit(region.last) - 1), &mut order);
                if excess(peaks) < excess(best) {
                    best = peaks;
                    std::mem::swap(&mut best_order, &mut order);
                }
                if excess(best) == 0 {
                    break;
                }
            }
            changed |= region.write(&mut code.function, &best_order);
        }
        if best[1] as u32 <= budget.files()[Class::Vgpr] {
            enough = enough.max(budget.comfortable(best[1] as u32) as i32);
        }
    }
    changed
}

/// Raises the pressure of no class above its limit. Returns whether it changed any region.
pub fn hide_latency(code: &mut Code, liveness: &Liveness, pressure: &Pressure, limits: PerClass<u32>) -> bool {
    let (mut region, mut dag, mut hoister) = (Region::default(), Dag::new(code), Hoister::default());
    let (mut order, mut changed) = (Vec::new(), false);
    for first in regions(code).collect::<Vec<_>>() {
        region.read(&code.function, liveness, code.chains, first);
        if region.pieces.len() <= 2 {
            continue;
        }
        dag.build(code, liveness, &region);
        let room = |piece: &Piece, class| {
            if limits[class] == 0 && pressure.peak[class] == 0 {
                return (0, 0);
            }
            let live = pressure.at(piece.points.start, class);
            let inside =
                piece.points.clone().skip(1).map(|point| pressure.at(point, class)).fold(live, u32::max) - live;
            let (free, insts) = (limits[class] as i16 - live as i16, &region.insts[piece.insts.clone()]);
            let needed = match insts {
                // The code in a gap has been scheduled already, and may have taken what was free.
                _ if piece.gap.is_some() => {
                    let results = insts.iter().flat_map(|inst| code.function.def_regs(inst));
                    results.filter(|&reg| code.classes[reg] == class).count().min(MOST_FOR_GAP)
                }
                // The margin covers narrow results.
                [inst] if inst.def_count > 2 => code.extra_registers(inst, liveness, piece.points.end, class),
                _ => 0,
            };
            (
                if code.chains.is_in_gap(first) { free.min(MOST_FOR_GAP as i16) } else { free },
                (inside as usize + needed) as i16,
            )
        };
        hoister.order(code, &region, &dag, room, &mut order);
        changed |= region.write(&mut code.function, &order);
    }
    changed
}
