//! Schedules instructions and assigns registers.
//!
//! [`allocate_with_statistics`] lists the steps. The count comes first: scheduling and spilling bring the pressure
//! within a budget, and only then are registers chosen, by a plan that assignment follows and repairs.

mod accumulators;
mod assign;
mod budget;
mod check;
mod code;
mod dead;
mod emit;
mod fit;
mod lanes;
mod named;
mod occupancy;
mod place;
mod plan;
mod pressure;
mod profile;
mod schedule;
mod spill;
mod stack;
mod state;
#[cfg(test)]
mod tests;
mod tuples;

use wavelift_isa::{File, Target};
use wavelift_mir::{Function, Graphs, Program};

use budget::Budget;
use code::Code;
use lanes::Exposure;
pub use profile::Sample;
use state::State;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Verify the function, and check the program against it.
    pub verify: bool,
    /// Upper bounds on top of the function's own. Low ones force spilling and repairs.
    pub max_vgprs: Option<u32>,
    pub max_sgprs: Option<u32>,
    /// Find out what is live at the peak.
    pub explain: bool,
    /// Gather [`Statistics::samples`], and give the program's items their numbers in place of lines.
    pub profile: bool,
    /// For testing: leave the instructions in their order.
    pub skip_scheduling: bool,
    /// For testing: make no effort to remove phis and copies.
    pub skip_coalescing: bool,
    /// For testing: take every life to have no holes, as liveness does for a register that takes it too long.
    pub fill_holes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The waves per SIMD that the pressure allowed, and that assignment aimed for.
    pub target_waves: u32,
    /// The most vector values that were live at once before spilling, and the line of the input where.
    pub peak_pressure: u32,
    pub peak_line: u32,
    /// If [`Options::explain`] is set: for each of those values, the line that computes it.
    pub live_lines: Vec<u32>,
    /// If [`Options::profile`] is set: what is live at each instruction.
    pub samples: Vec<Sample>,
    /// The move instructions in the program.
    pub copies: u32,
    /// The instructions for which values had to leave their planned registers.
    pub repairs: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("an instruction needs more {file} than the {limit} that the kernel may use")]
    TooFewRegisters { file: &'static str, limit: u32, line: u32 },
    #[error("a function that is called must keep its spilled and saved registers within {0} bytes")]
    FrameTooLarge(i32),
    /// A fault in the compiler, found by the verifier or the checker.
    #[error("internal error in register allocation: {0}")]
    Internal(String),
}

pub fn allocate(function: Function, target: &Target, options: &Options) -> Result<Program, Error> {
    allocate_with_statistics(function, target, options).map(|(program, _)| program)
}

pub fn allocate_with_statistics(
    mut function: Function,
    target: &Target,
    options: &Options,
) -> Result<(Program, Statistics), Error> {
    if options.verify {
        wavelift_mir::verify(&function, target).map_err(|faults| Error::Internal(faults.join("\n")))?;
    }
    let graphs = Graphs::new(&function);
    let Function { is_callee, is_whole_wave, uses_stack, .. } = function;
    let budget = Budget::new(target, &function.limits, options).beside_agprs(named_agprs(&function));
    let budget = if is_callee { budget.less(stack::EXTRA_REGISTERS) } else { budget };
    named::lower_named_copies(&mut function);
    dead::drop_dead_code(&mut function);
    let original = options.verify.then(|| function.clone());
    let (chains, exposure) = (schedule::Chains::new(&function), Exposure::new(&function, &graphs));
    let mut code = Code::new(function, &graphs, &chains, &exposure, target);
    code.fills_holes = options.fill_holes;
    tuples::separate_tuples(&mut code);
    let mut state = State::new(code);
    if !options.skip_scheduling {
        state.update(|code, liveness, _| schedule::follow_groups(code, liveness));
        state.update(|code, liveness, pressure| schedule::lower_pressure(code, liveness, pressure, &budget));
    }
    occupancy::recompute_for_occupancy(&mut state, &budget);
    let (mut emitted, statistics) = fit::fit(state, &budget, options)?;
    if let Some(original) = original {
        check::check(&original, &graphs, target, &emitted).map_err(Error::Internal)?;
    }
    if is_callee || uses_stack {
        stack::link(&mut emitted.program, target, is_callee, is_whole_wave)?;
    }
    Ok((emitted.program, statistics))
}

/// One more than the highest AGPR that inline assembly clobbers.
fn named_agprs(function: &Function) -> u32 {
    let clobbers = function.templates.iter().flat_map(|template| &template.clobbers);
    clobbers.filter(|reg| reg.file == File::Agpr).map(|reg| reg.range().end as u32).max().unwrap_or(0)
}
