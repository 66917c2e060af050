//! Fits scheduled code into the budget: spill, plan, assign and emit.
//!
//! The pressure does not show what alignment, early clobbers and fixed registers waste. Assignment nearly always gets
//! by all the same. When it does not, the steps run again with a few registers of that class left as slack.

use wavelift_mir::Liveness;

use crate::assign::{NoRoom, assign};
use crate::budget::Budget;
use crate::code::Code;
use crate::dead::drop_dead_code;
use crate::emit::{Emitted, Frame, emit};
use crate::place::{Class, PerClass};
use crate::plan::plan;
use crate::pressure::Pressure;
use crate::spill::spill;
use crate::{Error, Options, Statistics};

/// At most this share of the VGPRs holds spilled scalars. The rest of those go to scratch.
const LANE_SHARE: u32 = 8;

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

/// Code with its analyses, which is copied only if it has to change.
struct State<'a, 'c> {
    code: std::borrow::Cow<'a, Code<'c>>,
    liveness: Liveness,
    pressure: Pressure,
}

impl<'a, 'c> State<'a, 'c> {
    fn new(code: &'a Code<'c>) -> State<'a, 'c> {
        let liveness = code.liveness();
        State { pressure: Pressure::new(code, &liveness), liveness, code: std::borrow::Cow::Borrowed(code) }
    }

    fn refresh(&mut self) {
        drop_dead_code(&mut self.code.to_mut().function);
        self.liveness = self.code.liveness();
        self.pressure = Pressure::new(&self.code, &self.liveness);
    }
}

pub fn fit(code: Code, budget: &Budget, options: &Options) -> Result<(Emitted, Statistics), Error> {
    let mut fitter = Fitter { budget, options, slack: PerClass::default() };
    loop {
        let NoRoom { class, line } = match fitter.attempt(State::new(&code)) {
            Ok(done) => return Ok(done),
            Err(Failure::Other(error)) => return Err(error),
            Err(Failure::Crowded(NoRoom { class, .. })) if fitter.slack[class] < Some(budget.files()[class]) => {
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

    fn spill(&self, state: &mut State, class: Class, limits: PerClass<u32>) -> Result<(), Failure> {
        if self.must_spill(state, class, limits[class]) {
            let limit = limits[class].saturating_sub(self.slack[class].unwrap_or(0));
            let scalars = state.pressure.peak[Class::Sgpr] + self.slack[Class::Sgpr].map_or(8, |_| limits[Class::Sgpr]);
            let spare_scalars = limits[Class::Sgpr].saturating_sub(scalars);
            spill(state.code.to_mut(), &state.liveness, &state.pressure, class, limit, spare_scalars)
                .map_err(Failure::Hopeless)?;
            state.refresh();
        }
        Ok(())
    }

    fn attempt(&self, mut state: State) -> Result<(Emitted, Statistics), Failure> {
        let (budget, target) = (self.budget, state.code.target);
        let (peak_pressure, peak_line) = state.pressure.vector_peak(&state.code, &state.liveness);
        let mut hard = budget.files();

        self.spill(&mut state, Class::Sgpr, hard)?;
        let lanes = state.pressure.peak[Class::Lane];
        let lane_vgprs = Frame::vgprs_for_lanes(target, lanes).min((hard[Class::Vgpr] / LANE_SHARE).max(1));
        hard[Class::Vgpr] = hard[Class::Vgpr].saturating_sub(lane_vgprs);

        if self.must_spill(&state, Class::Vgpr, hard[Class::Vgpr]) {
            // Moves between AGPRs and slots go through a spare VGPR.
            hard[Class::Vgpr] = hard[Class::Vgpr].saturating_sub(1);
            self.spill(&mut state, Class::Vgpr, hard)?;
        } else {
            hard[Class::Agpr] = 0;
        }

        let vectors = budget.step_top(peak_pressure + lane_vgprs);
        let mut soft = hard;
        soft[Class::Vgpr] = hard[Class::Vgpr].min(vectors.saturating_sub(lane_vgprs));
        soft[Class::Sgpr] = budget.free_sgprs(vectors).max(state.pressure.peak[Class::Sgpr]).min(hard[Class::Sgpr]);
        let plan = plan(&state.code, &state.liveness, soft, !self.options.skip_coalescing);
        if plan.counts[Class::Agpr] > 0 {
            let classes = state.code.to_mut().classes.values_mut().zip(&plan.homes);
            classes.for_each(|(class, home)| *class = home.known().map_or(*class, |home| home.class()));
        }
        let assignment = assign(&state.code, &state.liveness, &plan, soft, hard).map_err(Failure::Crowded)?;
        let frame = Frame::new(target, assignment.counts, lane_vgprs, state.code.function.frame_bytes);
        let emitted =
            emit(&state.code, &state.liveness, &assignment, frame, self.options.verify).map_err(Failure::Other)?;
        let (copies, repairs) = (emitted.copies, assignment.repairs);
        Ok((emitted, Statistics { target_waves: budget.waves(vectors), peak_pressure, peak_line, copies, repairs }))
    }
}
