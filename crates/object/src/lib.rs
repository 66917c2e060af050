//! Writes and reads AMD GPU code objects, versions 5 and 6.
//!
//! A [`Module`] describes functions, kernels and data in natural units. It can be written three ways: linked and ready
//! to load ([`Module::link`]), relocatable ([`Module::relocatable`]) or as assembly text ([`Module::assembly`]).
//! [`CodeObject::read`] reads a linked one as ROCm's loader does.

mod assembly;
mod descriptor;
mod elf_file;
mod inputs;
mod layout;
mod metadata;
mod module;
mod read;
mod write;

pub use descriptor::{Descriptor, PRELOAD_PROLOGUE_BYTES};
pub use inputs::{Input, Inputs};
pub use metadata::{Access, AddressSpace, Argument, ArgumentKind, HIDDEN_ARGUMENT_BYTES, KernelMetadata};
pub use module::{
    Contents, Data, Denormals, Fixup, FloatMode, Function, Half, Kernel, Module, Pointer, Symbol, Version, Visibility,
};
pub use read::{CodeObject, LoadedKernel, NamedRange, Segment};

/// Why a module cannot be written, or a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{name}` needs {needed} {what}, but the limit is {limit}")]
    Limit { name: String, what: &'static str, needed: u64, limit: u64 },
    #[error("`{name}` {fault}")]
    Invalid { name: String, fault: &'static str },
    #[error("not a loadable code object: {0}")]
    Unloadable(String),
}
