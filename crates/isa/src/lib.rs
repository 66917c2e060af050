//! Facts about AMD GPUs: processors, opcodes, encodings and assembly text.

mod inst;

pub use inst::{Extension, File, Flags, Inst, Modifiers, Operand, Reg, Select, Special, Unused};

/// An opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {}
