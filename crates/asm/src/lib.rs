//! Assembles and disassembles AMD GPU code, in LLVM's syntax.
//!
//! The text is read once. No instruction changes size afterwards, so each label's offset is known where it stands, and
//! whatever names a later symbol is filled in at the end.

mod cursor;
mod expression;
mod file;
mod instruction;
mod listing;
mod symbols;

pub use file::{assemble, assemble_fragment};
pub use instruction::parse_register;
pub use listing::{Listing, disassemble};

/// What is wrong with the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// Counted from 1.
    pub line: u32,
    pub cause: String,
}

/// Within a statement only the cause is known. The loop over statements adds the line.
type Result<T> = std::result::Result<T, String>;

fn require(holds: bool, cause: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(cause.to_string()) }
}
