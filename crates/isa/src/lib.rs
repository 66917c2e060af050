//! Facts about AMD GPUs: processors, opcodes, encodings and assembly text.
//!
//! An [`Op`] means the same on every processor and [`OpInfo`] describes it. A [`Target`] says whether a processor has
//! it, and through an [`Encoding`] what its operands may be there.

mod binary;
mod constant;
pub mod convention;
mod dpp;
mod encoding;
mod inst;
mod op;
mod print;
mod processor;
pub mod syntax;
mod target;
mod timing;
mod verify;
mod waits;

pub use binary::{DecodeError, decode, encode, encode_dual, encoded_size};
pub use constant::{Element, Type};
pub use encoding::{Accepts, Code, Encoding, Format, Options};
pub use inst::{
    Bundle, Extension, FACTOR_BITS, File, Flags, Inst, Modifiers, Operand, Reg, SOURCES, Select, Special, Unused,
};
pub use op::{Op, OpInfo, Traits, Unit};
pub use processor::{Family, Feature, PROCESSORS, Processor};
pub use target::{Setting, Target, TargetError};
pub use timing::{Cost, Pipe};
pub use verify::{Fault, Position, banks_conflict, verify, verify_dual, verify_written};
pub use waits::{Counter, Waits};
