//! The machine IR, before and after register assignment.
//!
//! A [`Function`] is in SSA form over virtual registers of one dword each. A [`Program`] is what assignment makes
//! of it: hardware instructions on real registers, which still lack their waits and wait states.

mod asm;
mod function;
mod graph;
mod inst;
mod liveness;
mod memory;
mod operand;
mod program;
mod text;
mod verify;

pub use asm::{Asm, Gap, Link, Template};
pub use function::{Bank, Block, BlockData, Exit, Function, Limits, Phi, Test};
pub use graph::{Edge, Graph, Graphs, Loop};
pub use inst::{Arg, FRAME_END, Inst, InstFlags, Opcode, Part, Slot, VReg};
pub use liveness::{Liveness, Point, Span};
pub use memory::{Asynchrony, Memory, Ordering, Scope, Spaces};
pub use operand::Operand;
pub use program::{Item, ItemKind, Program, ProgramBlock, Usage};
pub use verify::verify;
