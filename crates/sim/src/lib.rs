//! Runs AMD GPU code objects on the CPU, strictly: what would go wrong silently on a GPU is a [`Fault`] here.
//!
//! [`run`] loads a code object as ROCm does and runs one [`Launch`]. Each instruction is decoded when a wave first
//! reaches it, into a closure with its operands resolved. A scoreboard per wave checks the waits and keeps time.
//! `docs/simulator.md` describes the launch file, the faults and the timing model.

mod access;
mod array;
mod contention;
mod control;
mod dispatch;
mod fault;
mod group;
mod host;
mod launch;
mod memory;
mod minifloat;
mod number;
mod program;
mod scalar;
mod scalar_float;
mod schedule;
mod scoreboard;
mod vector;
mod wave;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

pub use array::Array;
pub use fault::{Cause, Fault};
pub use host::Printed;
pub use launch::{Argument, Buffer, Launch, LaunchFile};
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Object(#[from] wavelift_object::Error),
    /// The launch is malformed, or does not suit the kernel.
    #[error("{0}")]
    Launch(String),
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most threads to run workgroups on. Results and statistics do not depend on it.
    pub threads: NonZeroUsize,
    /// How many instructions one workgroup may issue before that counts as a hang.
    pub max_instructions: u64,
}

impl Options {
    pub const DEFAULT_MAX_INSTRUCTIONS: u64 = 200_000_000;
}

impl Default for Options {
    fn default() -> Options {
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Options { threads, max_instructions: Options::DEFAULT_MAX_INSTRUCTIONS }
    }
}

/// The times come from a model, not from a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Statistics {
    /// Issued, summed over waves. A VOPD pair counts once.
    pub instructions: u64,
    /// What the launch costs one compute unit that is kept full of workgroups like these.
    pub cycles: f64,
    /// The cycles that the slowest workgroup takes with a compute unit to itself.
    pub latency: u64,
    pub waves: u64,
    /// How many workgroups fit a compute unit at once, or a pair of them in WGP mode.
    pub resident_groups: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Each buffer after the launch.
    pub buffers: BTreeMap<String, Vec<u8>>,
    pub printed: Printed,
    pub statistics: Statistics,
}

/// Checks that a launch suits its kernel, as [`run`] does first.
pub fn check(code: &[u8], launch: &Launch) -> Result<(), Error> {
    let object = wavelift_object::CodeObject::read(code, memory::IMAGE_BASE)?;
    let kernel = dispatch::find_kernel(&object, &launch.kernel).map_err(Error::Launch)?;
    dispatch::Dispatch::new(&object, kernel, object.target_of(kernel)?, launch).map(drop).map_err(Error::Launch)
}

/// Runs one launch of a kernel in the linked code object `code`.
pub fn run(code: &[u8], launch: &Launch, options: &Options) -> Result<Outcome, Error> {
    let object = wavelift_object::CodeObject::read(code, memory::IMAGE_BASE)?;
    schedule::run(&object, launch, options)
}
