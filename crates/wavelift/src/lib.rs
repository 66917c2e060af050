//! A compiler from LLVM IR to AMD GPU code objects.
//!
//! [`compile`] takes LLVM text or bitcode with [`Options`] for a [`Target`], and gives [`Compiled`] code or an
//! [`Error`]. [`compile_linked`] does so for several inputs, and [`transform`] runs single passes. There is no global
//! state, so any number of threads may call them at once.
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
//!
//! # Errors
//!
//! Input that is wrong or not supported gives its line and the cause.
//!
//! ```
//! # use wavelift::{Options, Target};
//! let options = Options::new(Target::parse("gfx1100")?);
//! let error = wavelift::compile(b"define void @f() {\n  nonsense\n}", &options).unwrap_err();
//! assert_eq!(error.line, 2);
//! assert!(error.message.contains("nonsense"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Linking, and running without a GPU
//!
//! A library, such as AMD's `ocml.bc`, gives only the functions that are used. The crate `wavelift-sim` runs the result.
//!
//! ```
//! use wavelift::{Input, Options, Target};
//! use wavelift_sim::Launch;
//!
//! let library = b"define i32 @square(i32 %x) { %y = mul i32 %x, %x  ret i32 %y }";
//! let kernel = b"
//!     declare i32 @square(i32)
//!     define amdgpu_kernel void @main(ptr addrspace(1) %out, i32 %x) {
//!       %y = call i32 @square(i32 %x)
//!       store i32 %y, ptr addrspace(1) %out
//!       ret void
//!     }";
//! let inputs = [Input::new("kernel.ll", kernel), Input::library("library.ll", library)];
//! let code = wavelift::compile_linked(&inputs, &Options::new(Target::parse("gfx942")?))?.bytes;
//!
//! let launch = r#"{"kernel": "main", "groups": [1, 1, 1], "group_size": [1, 1, 1],
//!     "buffers": {"out": {"size": 4}}, "args": [{"buffer": "out"}, {"hex": "07000000"}]}"#;
//! let outcome = wavelift_sim::run(&code, &Launch::from_json(launch, ".".as_ref())?, &Default::default())?;
//! assert_eq!(outcome.buffers["out"], 49u32.to_le_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Registers and assembly
//!
//! Every compile gives a [`KernelReport`] for each kernel. Options add the reasons, the assembly text, and a
//! [`profile`] of the registers along the code.
//!
//! ```
//! # use wavelift::{Options, Target};
//! # let source = b"define amdgpu_kernel void @f(ptr addrspace(1) %out) { store i32 42, ptr addrspace(1) %out  ret void }";
//! let mut options = Options::new(Target::parse("gfx942")?);
//! (options.with_assembly, options.profile) = (true, true);
//! let compiled = wavelift::compile(source, &options)?;
//!
//! let kernel = &compiled.kernels[0];
//! assert_eq!((kernel.occupancy, kernel.spilled_vgprs), (8, 0));
//! assert!(compiled.assembly.is_some_and(|text| text.contains("s_endpgm")));
//! assert!(compiled.profiles[0].instructions.iter().all(|instruction| instruction.vgprs <= kernel.vgprs));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod callees;
mod describe;
mod options;
mod output;
mod pipeline;
pub mod profile;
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
