//! Short ways to write instructions.

use wavelift_isa::{Inst, Op, Operand, Reg};

pub const OFF: Operand = Operand::None;

pub fn s(index: u8, count: u8) -> Operand {
    Reg::sgpr(index, count).into()
}

pub fn v(index: u8, count: u8) -> Operand {
    Reg::vgpr(index, count).into()
}

pub fn inst<const N: usize>(op: Op, def: Operand, srcs: [Operand; N]) -> Inst {
    Inst::new(op).with_def(def).with_srcs(srcs)
}
