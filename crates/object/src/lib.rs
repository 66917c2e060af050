//! Writes and reads AMD GPU code objects, versions 4 to 6.
//!
//! A [`Module`] describes functions, kernels and data in natural units. It can be written three ways: linked and ready
//! to load ([`Module::link`]), relocatable ([`Module::relocatable`]) or as assembly text ([`Module::assembly`]).
//! An assembler fills an [`Unlinked`] itself. [`CodeObject::read`] reads a linked one as ROCm's loader does.

mod assembly;
mod descriptor;
mod directives;
mod elf_file;
mod inputs;
mod layout;
mod line_table;
mod metadata;
mod module;
mod read;
mod unlinked;
mod write;

pub use descriptor::{Descriptor, ENTRY_ALIGN, PRELOAD_PROLOGUE_BYTES};
pub use directives::{DescriptorBuilder, reserved_sgprs};
pub use inputs::{FLAT_SCRATCH_REGISTERS, GROUP_ID_REGISTERS, Input, Inputs, WAVE_ID};
pub use layout::{Area, Image, MAX_ALIGN, MAX_STORED_BYTES, MAX_ZERO_BYTES, Place, S_NOP};
pub use line_table::{DebugSection, LineTable, Row, SourceFile};
pub use metadata::{
    Access, AddressSpace, Argument, ArgumentKind, HIDDEN_ARGUMENT_BYTES, KernelKind, KernelMetadata, MetadataNode,
    PRINTF_ESCAPES,
};
pub use module::{
    Contents, Data, Denormals, Fixup, FloatMode, Function, Half, Kernel, Module, Pointer, Symbol, Version, Visibility,
};
pub use read::{CodeObject, LoadedKernel, NamedRange, Segment};
pub use unlinked::{Definition, Relocation, RelocationKind, SymbolKind, Unlinked};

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
