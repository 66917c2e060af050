//! From code with assigned registers to bytes.
//!
//! The passes that choose instructions come first. Those that keep the hardware's timing rules come after them,
//! because any later change to the order of instructions would undo their work.

mod branches;
mod clauses;
mod code;
mod dataflow;
mod delays;
mod dual_issue;
mod emit;
pub mod exec_masks;
mod hazards;
mod inline_asm;
mod listing;
mod memory_model;
mod registers;
mod scalar_liveness;
mod sgpr_reads;
mod shrink;
mod wait_counts;
mod wave64;
mod wide_shifts;

pub use emit::{Finished, Fixup};
use wavelift_isa::{Fault, Target};
use wavelift_mir::Program;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Also run the passes that only make the code faster.
    pub optimise: bool,
    /// Among those, the exec-mask optimiser.
    pub optimise_exec_masks: bool,
    /// Check each instruction against the operand rules before encoding it.
    pub verify: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { optimise: true, optimise_exec_masks: true, verify: true }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A fault of an earlier pass. `line` is the line of the input that the instruction came from.
    #[error("the compiler made the illegal instruction `{text}`: {fault}")]
    Illegal { line: u32, text: String, fault: Fault },
    #[error("in inline assembly: {cause}")]
    Asm { line: u32, cause: String },
    #[error("a branch is too far for 16 bits, and no registers were set aside for it")]
    NoFarBranchPair,
}

/// Makes `program` safe to run on `target`, and encodes it.
pub fn finish(program: Program, target: &Target, options: &Options) -> Result<Finished, Error> {
    let Program { far_branch_pair, is_callee, .. } = program;
    let (mut code, usage) = code::lower(program, target)?;
    branches::simplify(&mut code);
    let mut exec_mask_rewrites = 0;
    if options.optimise {
        branches::drop_skips(&mut code);
        branches::simplify(&mut code);
        let live_out = scalar_liveness::remove_dead(&mut code, target);
        if options.optimise_exec_masks {
            exec_mask_rewrites = exec_masks::optimise_code(&mut code, &live_out, target);
        }
        branches::simplify(&mut code);
        shrink::shrink(&mut code, target);
        dual_issue::pair(&mut code, target);
    }
    wide_shifts::cure(&mut code, target);
    wait_counts::insert(&mut code, target);
    clauses::break_unsafe(&mut code, target);
    wave64::cure(&mut code, target);
    hazards::cure(&mut code, target);
    sgpr_reads::cure(&mut code, target, is_callee);
    if options.optimise {
        delays::insert(&mut code, target);
    }
    Ok(Finished { usage, exec_mask_rewrites, ..emit::emit(&code, target, far_branch_pair, options.verify)? })
}
