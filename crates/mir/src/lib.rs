//! The machine IR, before and after register assignment.
//!
//! A [`Function`] is in SSA form over virtual registers of one dword each. A [`Program`] is what assignment makes
//! of it: hardware instructions on real registers, which still lack their waits and wait states.

mod function;
mod inst;
mod memory;
mod program;

pub use function::{Bank, Block, BlockData, Exit, Function, Limits, Phi, Test};
pub use inst::{Arg, Inst, InstFlags, Opcode, Part, Slot, VReg};
pub use memory::{Memory, Ordering, Scope, Spaces};
pub use program::{Item, ItemKind, Program, ProgramBlock, Usage};
