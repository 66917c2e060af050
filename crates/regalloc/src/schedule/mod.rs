//! Orders the instructions within each block, in two steps that pull in opposite directions.
//!
//! [`lower_pressure`] comes first, and finds out how few registers will do; that settles the occupancy. Once spilling
//! has made the code fit, [`hide_latency`] spends the registers that are left up to the top of that occupancy step.

mod compact;
mod dag;
mod effects;
mod hoist;

use wavelift_mir::{Block, Inst, Liveness};

use crate::budget::Budget;
use crate::code::Code;
use crate::place::{Class, PerClass};
use crate::pressure::Pressure;
use compact::{Compactor, Counts, Rule};
use dag::Dag;
pub use effects::may_alias;
use hoist::Hoister;

/// Blocks outside the thread graph only handle masks.
fn is_worth_scheduling(code: &Code, block: Block) -> bool {
    code.function.blocks[block].in_thread_graph && code.function.blocks[block].insts.len() > 2
}

/// Returns whether the order is a new one.
fn reorder(insts: &mut [Inst], dag: &Dag, order: &[u32], buffer: &mut Vec<Inst>) -> bool {
    let is_new = !order.is_sorted();
    if is_new {
        buffer.clear();
        order.iter().for_each(|&node| buffer.extend_from_slice(&insts[dag.insts(node)]));
        insts.copy_from_slice(buffer);
    }
    is_new
}

/// Reorders the blocks whose pressure costs occupancy, the worst first. Returns whether it changed any.
pub fn lower_pressure(code: &mut Code, liveness: &Liveness, pressure: &Pressure, budget: &Budget) -> bool {
    let counts = |point| [Class::Sgpr, Class::Vgpr].map(|class| pressure.at(point, class) as i32);
    let peaks = |block| {
        let points = (liveness.entry(block)..liveness.exit(block)).map(counts);
        points.fold([0; 2], |peaks: Counts, live| [peaks[0].max(live[0]), peaks[1].max(live[1])])
    };
    let scalars = budget.free_sgprs(0) as i32;
    // What is needed in any case. Blocks within it keep their order.
    let mut enough = budget.comfortable(0) as i32;
    let blocks = code.function.blocks.keys().map(|block| (block, peaks(block)));
    let mut blocks: Vec<_> = blocks.filter(|&(_, peaks)| peaks[0] > scalars || peaks[1] > enough).collect();
    if blocks.is_empty() {
        return false;
    }
    blocks.sort_by_key(|&(_, peaks)| -peaks[1]);

    let (mut dag, mut compactor) = (Dag::new(code), Compactor::default());
    let (mut best_order, mut order, mut buffer, mut changed) = (Vec::new(), Vec::new(), Vec::new(), false);
    for (block, mut best) in blocks {
        let excess = |peaks: Counts| 2 * (peaks[1] - enough).max(0) + (peaks[0] - scalars).max(0);
        if excess(best) > 0 && is_worth_scheduling(code, block) {
            dag.build(code, liveness, block);
            best_order.clear();
            for rule in [Rule::Latest, Rule::Cheapest] {
                let peaks = compactor.order(&dag, rule, counts(liveness.exit(block) - 1), &mut order);
                if excess(peaks) < excess(best) {
                    best = peaks;
                    std::mem::swap(&mut best_order, &mut order);
                }
                if excess(best) == 0 {
                    break;
                }
            }
            changed |= reorder(&mut code.function.blocks[block].insts, &dag, &best_order, &mut buffer);
        }
        if best[1] as u32 <= budget.files()[Class::Vgpr] {
            enough = enough.max(budget.comfortable(best[1] as u32) as i32);
        }
    }
    changed
}

/// Raises the pressure of no class above its limit. Returns whether it changed any block.
pub fn hide_latency(code: &mut Code, liveness: &Liveness, pressure: &Pressure, limits: PerClass<u32>) -> bool {
    let (mut dag, mut hoister) = (Dag::new(code), Hoister::default());
    let (mut order, mut buffer, mut changed) = (Vec::new(), Vec::new(), false);
    for block in code.function.blocks.keys() {
        if is_worth_scheduling(code, block) {
            dag.build(code, liveness, block);
            let room = |index: usize, class| {
                let (inst, before) = (&code.function.blocks[block].insts[index], liveness.entry(block) + index as u32);
                // The margin covers narrow results.
                let extra =
                    if inst.def_count > 2 { code.extra_registers(inst, liveness, before + 1, class) } else { 0 };
                (limits[class] as i16 - pressure.at(before, class) as i16, extra as i16)
            };
            hoister.order(code, &code.function.blocks[block].insts, &dag, room, &mut order);
            changed |= reorder(&mut code.function.blocks[block].insts, &dag, &order, &mut buffer);
        }
    }
    changed
}
