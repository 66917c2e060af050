//! A compiler from LLVM IR to AMD GPU code objects.
//!
//! ```
//! use wavelift::{Options, Target};
//!
//! let source = "
//!     define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
//!       store i32 42, ptr addrspace(1) %out
//!       ret void
//!     }";
//! let compiled = wavelift::compile(source.as_bytes(), &Options::new(Target::parse("gfx942")?))?;
//! assert!(compiled.bytes.starts_with(b"\x7fELF"));
//! assert_eq!(compiled.kernels[0].name, "answer");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod callees;
mod describe;
mod options;
mod output;
mod pipeline;
pub mod report;
mod runtime;
mod symbols;

pub use options::{Emit, Options};
pub use pipeline::{Compiled, Transformed, compile, compile_linked, optional_passes, pass_names, transform};
pub use report::KernelReport;
pub use runtime::LibraryMath;
pub use wavelift_ir::{Error, Lines, Location, SourceFile};
pub use wavelift_isa::{Target, TargetError};
pub use wavelift_opt::{Decision, GuardSettings, Log, PREPARE as IR_PASSES, Pass, Recording, Totals, Verdict};
pub use wavelift_reader::{Input, MAX_INPUT_BYTES};

/// The version, and a hash of the compiler's sources. Use it in the key of a cache of compiled kernels.
pub const BUILD_ID: &str = concat!("wavelift-", env!("CARGO_PKG_VERSION"), "-", env!("WAVELIFT_SOURCE_HASH"));
