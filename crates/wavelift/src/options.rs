//! What a caller can ask of the compiler.

use std::num::NonZeroUsize;

use wavelift_isa::Target;
use wavelift_opt::{GuardSettings, Recording};

use crate::LibraryMath;

/// The form of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// A linked code object, ready to load.
    #[default]
    Hsaco,
    /// A relocatable object, for a linker.
    Object,
    /// Assembly text, for `llvm-mc`.
    Assembly,
}

/// How to compile. Start from [`Options::new`], and set the fields that should differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The processor. A kernel's `target-features` may still set its wave size and CU mode.
    pub target: Target,
    pub emit: Emit,
    /// Also fill in [`Compiled::assembly`](crate::Compiled::assembly), which is cheaper than compiling twice.
    pub with_assembly: bool,
    /// The most threads to use; by default, one for each core. The output does not depend on it.
    pub jobs: Option<NonZeroUsize>,
    /// Check the code after every pass. This is for finding faults in the compiler.
    pub verify: bool,
    /// The most vector and scalar registers that a kernel may use, if fewer than its attributes allow.
    pub max_vgprs: Option<u32>,
    pub max_sgprs: Option<u32>,
    /// If not, only what is needed for right code runs, as with `-O0`.
    pub optimise: bool,
    /// Those of the [`optional_passes`](crate::optional_passes) to leave out.
    pub disabled_passes: Vec<String>,
    /// Let any multiplication fuse with an addition, as if each had the `contract` flag.
    pub contract: bool,
    /// What AMD's device libraries may assume, if they are linked.
    pub library_math: LibraryMath,
    /// When a pass is undone for costing too many registers.
    pub guard: GuardSettings,
    /// What to put in the [`Log`](crate::Log).
    pub recording: Recording,
    /// Add an [`Explanation`](crate::report::Explanation) to each kernel's report. It takes time, and changes no code.
    pub explain: bool,
    /// Gather a [`Profile`](crate::profile::Profile) of each function. It takes time, and changes no code.
    pub profile: bool,
}

impl Options {
    /// The options that give the best code for `target`.
    pub fn new(target: Target) -> Options {
        Options {
            target,
            emit: Emit::default(),
            with_assembly: false,
            jobs: None,
            verify: false,
            max_vgprs: None,
            max_sgprs: None,
            optimise: true,
            disabled_passes: Vec::new(),
            contract: false,
            library_math: LibraryMath::default(),
            guard: GuardSettings::default(),
            recording: Recording::default(),
            explain: false,
            profile: false,
        }
    }

    /// Whether an optional pass runs.
    pub(crate) fn enables(&self, pass: &str) -> bool {
        self.optimise && !self.disabled_passes.iter().any(|name| name == pass)
    }
}
