//! Fits code into the budget: choose files, spill, hide latency, plan, assign and emit.
//!
//! The pressure does not show what alignment, early clobbers and fixed registers waste. Assignment nearly always gets
//! by all the same. When it does not, the steps run again with a few registers of that class left as slack.

use wavelift_isa::{Traits, Unit};
use wavelift_mir::{BlockData, Inst};

use crate::accumulators::choose_files;
use crate::assign::{NoRoom, assign};
use crate::budget::{Budget, with_margin};
use crate::code::Code;
use crate::dead::drop_dead_code;
use crate::emit::{Emitted, Frame, emit};
use crate::place::{Class, PerClass};
use crate::plan::plan;
use crate::profile::number_samples;
use crate::schedule::hide_latency;
use crate::spill::spill;
use crate::state::State;
use crate::{Error, Options, Statistics};

/// At most this share of the VGPRs holds spilled scalars. The rest of those go to scratch.
const LANE_SHARE: u32 = 8;
/// Where values go to AGPRs in any case, so many more do, to leave the plan and the schedule some room.
const ROOM_BY_AGPRS: u32 = 32;

enum Failure {
    /// Assignment found no room; it may after more spilling.
    Crowded(NoRoom),
    /// Spilling cannot go that far.
    Hopeless(NoRoom),
    Other(Error),
}

struct Fitter<'a> {
    budget: &'a Budget<'a>,
    options: &'a Options,
    /// For the classes in which assignment has failed.
    slack: PerClass<Option<u32>>,
}

pub fn fit(mut state: State, budget: &Budget, options: &Options) -> Result<(Emitted, Statistics), Error> {
    let (mut fitter, files) = (Fitter { budget, options, slack: PerClass::default() }, budget.files());
    loop {
        // An attempt that only reorders leaves the code fit for the next one.
        let spills = Class::REGISTERS.into_iter().any(|class| fitter.must_spill(&state, class, files[class]));
        let outcome = if spills { fitter.attempt(&mut state.clone()) } else { fitter.attempt(&mut state) };
        let NoRoom { class, line } = match outcome {
            Ok(done) => return Ok(done),
            Err(Failure::Other(error)) => return Err(error),
            Err(Failure::Crowded(NoRoom { class, .. })) if fitter.slack[class] < Some(files[class]) => {
                fitter.slack[class] = Some(fitter.slack[class].map_or(0, |slack| slack + slack / 2 + 1));
                continue;
            }
            Err(Failure::Crowded(no_room) | Failure::Hopeless(no_room)) => no_room,
        };
        let (file, limit) = if class == Class::Sgpr { ("SGPRs", budget.sgprs) } else { ("VGPRs", budget.vectors) };
        return Err(Error::TooFewRegisters { file, limit, line });
    }
}

impl Fitter<'_> {
    fn must_spill(&self, state: &State, class: Class, limit: u32) -> bool {
        state.pressure.peak[class] > limit || self.slack[class].is_some()
    }

    fn less_slack(&self, limits: PerClass<u32>) -> PerClass<u32> {
        PerClass::from_fn(|class| limits[class].saturating_sub(self.slack[class].unwrap_or(0)))
    }

    fn spill(&self, state: &mut State, class: Class, limits: PerClass<u32>) -> Result<(), Failure> {
        if self.must_spill(state, class, limits[class]) {
            let mut limits = self.less_slack(limits);
            // Lanes are cheap, and a load cannot be hoisted without a few scalars for its address.
            limits[Class::Sgpr] -= limits[Class::Sgpr] / 16;
            let spare_scalars = limits[Class::Sgpr].saturating_sub(2 + state.pressure.peak[Class::Sgpr]);
            spill(&mut state.code, &mut state.liveness, class, limits[class], spare_scalars, false)
                .map_err(Failure::Hopeless)?;
            drop_dead_code(&mut state.code.function);
            state.refresh();
        }
        Ok(())
    }

    fn attempt(&self, state: &mut State) -> Result<(Emitted, Statistics), Failure> {
        let (budget, target) = (self.budget, state.code.target);
        let (peak_pressure, peak_line) = state.pressure.vector_peak(&state.code, &state.liveness);
        let mut hard = budget.files();
        let explain = || state.pressure.live_lines(&state.code, &state.liveness);
        let live_lines = self.options.explain.then(explain).unwrap_or_default();

        self.spill(state, Class::Sgpr, hard)?;
        let lanes = state.pressure.peak[Class::Lane];
        let lane_vgprs = Frame::vgprs_for_lanes(target, lanes).min((hard[Class::Vgpr] / LANE_SHARE).max(1));
        hard[Class::Vgpr] = hard[Class::Vgpr].saturating_sub(lane_vgprs);

        if self.must_spill(state, Class::Vgpr, hard[Class::Vgpr]) || self.slack[Class::Agpr].is_some() {
            // Moves among AGPRs and slots go through a spare VGPR.
            hard[Class::Vgpr] = hard[Class::Vgpr].saturating_sub(1);
            if hard[Class::Agpr] > 0 {
                let mut limits = self.less_slack(hard);
                limits[Class::Vgpr] = with_margin(limits[Class::Vgpr]);
                state.update(|code, liveness, pressure| choose_files(code, liveness, pressure, limits));
                self.spill(state, Class::Agpr, hard)?;
            }
            let mut limits = hard;
            let has_spare_agprs = peak_pressure + ROOM_BY_AGPRS < hard[Class::Vgpr] + hard[Class::Agpr];
            if has_spare_agprs && state.pressure.peak[Class::Vgpr] > hard[Class::Vgpr] {
                limits[Class::Vgpr] -= ROOM_BY_AGPRS;
            }
            self.spill(state, Class::Vgpr, limits)?;
        } else {
            hard[Class::Agpr] = 0;
        }

        // The pressure leaves out what waiting lanes hold.
        let vectors = budget.worth_spending(if state.code.exposure.endangers_any() {
            budget.vectors
        } else {
            peak_pressure + lane_vgprs + budget.room_for_loads(peak_pressure + lane_vgprs, loaded_in_loops(&state.code))
        });
        let mut soft = hard;
        soft[Class::Vgpr] = hard[Class::Vgpr].min(vectors.saturating_sub(lane_vgprs));
        soft[Class::Sgpr] = budget.free_sgprs(vectors).max(state.pressure.peak[Class::Sgpr]).min(hard[Class::Sgpr]);
        if !self.options.skip_scheduling && self.slack == PerClass::default() {
            let mut limits = PerClass(soft.0.map(with_margin));
            limits[Class::Sgpr] = soft[Class::Sgpr].saturating_sub(2);
            state.update(|code, liveness, pressure| hide_latency(code, liveness, pressure, limits));
        }

        let State { code, liveness, .. } = state;
        let plan = plan(code, liveness, soft, !self.options.skip_coalescing);
        for (class, home) in code.classes.values_mut().zip(&plan.homes).filter(|(class, _)| class.is_slot()) {
            *class = home.known().map_or(*class, |home| home.class());
        }
        let assignment = assign(code, liveness, &plan, soft, hard).map_err(Failure::Crowded)?;
        let frame = Frame::new(target, assignment.counts, lane_vgprs, code.function.frame_bytes);
        let samples = if self.options.profile { number_samples(code, liveness) } else { Vec::new() };
        let emitted = emit(code, liveness, &assignment, frame, self.options.verify).map_err(Failure::Other)?;
        let (copies, repairs) = (emitted.copies, assignment.repairs);
        let target_waves = budget.waves(vectors);
        Ok((emitted, Statistics { target_waves, peak_pressure, peak_line, live_lines, samples, copies, repairs }))
    }
}

/// The most dwords that one block of a loop loads from far memory.
fn loaded_in_loops(code: &Code) -> u32 {
    let is_far_load = |inst: &&Inst| inst.is(Traits::LOAD) && inst.unit().is_some_and(Unit::is_vector_memory);
    let loaded = |block: &BlockData| block.insts.iter().filter(is_far_load).map(|load| u32::from(load.def_count)).sum();
    code.function.blocks.values().filter(|block| block.loop_depth > 0).map(loaded).max().unwrap_or(0)
}
