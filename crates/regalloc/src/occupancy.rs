//! Trades a little work for a wave of occupancy.
//!
//! The spiller is tried with the next step's registers. Its result is kept only if it stored nothing.

use wavelift_mir::{BlockData, Function, Inst, Opcode};

use crate::budget::{Budget, with_margin};
use crate::code::loop_weight;
use crate::dead::drop_dead_code;
use crate::place::Class;
use crate::spill::spill;
use crate::state::State;

/// For a wave of occupancy, this share of the registers may be recomputed, at this share of extra work.
const RECOMPUTED_SHARE: u32 = 8;
const EXTRA_WORK_SHARE: u64 = 25;

/// The instructions of a function, counted by loop weight.
fn work(function: &Function) -> u64 {
    let size = |inst: &Inst| if inst.opcode == Opcode::Copy { inst.def_count.into() } else { 1 };
    let work = |block: &BlockData| loop_weight(block.loop_depth) * block.insts.iter().map(size).sum::<u64>();
    function.blocks.values().map(work).sum()
}

/// If a few values keep the kernel from one more wave, tries to compute them again where they are needed.
pub fn recompute_for_occupancy(state: &mut State, budget: &Budget) {
    let (peak, scalars) = (state.pressure.peak[Class::Vgpr], state.pressure.peak[Class::Sgpr]);
    let Some(limit) = budget.step_below(peak).filter(|&limit| peak <= limit + limit / RECOMPUTED_SHARE) else { return };
    let spare_scalars = with_margin(budget.free_sgprs(limit)).saturating_sub(scalars);
    let mut trial = state.clone();
    // One register is left for tuples that do not pack perfectly.
    if spill(&mut trial.code, &mut trial.liveness, Class::Vgpr, limit - 1, spare_scalars, true).is_ok() {
        drop_dead_code(&mut trial.code.function);
        let (before, after) = (work(&state.code.function), work(&trial.code.function));
        if after <= before + before / EXTRA_WORK_SHARE && !trial.code.classes.values().any(|class| class.is_slot()) {
            trial.refresh();
            *state = trial;
        }
    }
}
