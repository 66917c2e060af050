//! Lane masks and EXEC. A mask's bits for inactive lanes may be anything.

use wavelift_isa::{Op, Reg};
use wavelift_mir::{Arg, InstFlags};

use super::{Emitter, Src};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    /// The first and not the second.
    AndNot,
    Or,
    /// The first or not the second.
    OrNot,
    Xor,
    Xnor,
}

impl Logic {
    /// The opcodes for 32 and for 64 bits.
    fn ops(self) -> [Op; 2] {
        match self {
            Logic::And => [Op::S_AND_B32, Op::S_AND_B64],
            Logic::AndNot => [Op::S_AND_NOT1_B32, Op::S_AND_NOT1_B64],
            Logic::Or => [Op::S_OR_B32, Op::S_OR_B64],
            Logic::OrNot => [Op::S_OR_NOT1_B32, Op::S_OR_NOT1_B64],
            Logic::Xor => [Op::S_XOR_B32, Op::S_XOR_B64],
            Logic::Xnor => [Op::S_XNOR_B32, Op::S_XNOR_B64],
        }
    }

    /// The same with the second operand inverted.
    pub fn inverting(self) -> Logic {
        use Logic::*;
        [AndNot, And, OrNot, Or, Xnor, Xor][self as usize]
    }
}

impl Emitter<'_> {
    fn mask_of(&self, args: [Arg; 2]) -> Src {
        Src::of(&args[..self.target.mask_dwords().into()])
    }

    pub fn exec(&self) -> Src {
        self.mask_of([Arg::EXEC, Arg::named(Reg::EXEC_INDEX + 1)])
    }

    /// All lanes or none.
    pub fn constant_mask(&self, value: bool) -> Src {
        self.mask_of([Arg::Const(u32::from(value).wrapping_neg()); 2])
    }

    pub fn logic_op(&self, logic: Logic) -> Op {
        let [b32, b64] = logic.ops();
        self.target.mask_op(b32, b64)
    }

    /// Combines two masks. The result may be one of them, EXEC included.
    pub fn logic(&mut self, logic: Logic, a: Src, b: Src) -> Src {
        let known = |mask| [false, true].into_iter().find(|&value| mask == self.constant_mask(value));
        match (logic, known(a), known(b)) {
            (Logic::And, Some(true), _) | (Logic::Or | Logic::Xor, Some(false), _) => b,
            (Logic::And, _, Some(false)) | (Logic::Or, _, Some(true)) => b,
            (Logic::And | Logic::AndNot, Some(false), _) | (Logic::Or | Logic::OrNot, Some(true), _) => a,
            (Logic::And | Logic::OrNot, _, Some(true)) | (Logic::Or | Logic::Xor | Logic::AndNot, _, Some(false)) => a,
            _ => self.salu_wide(self.logic_op(logic), &[a, b]),
        }
    }

    fn mask_move(&self) -> Op {
        self.target.mask_op(Op::S_MOV_B32, Op::S_MOV_B64)
    }

    /// EXEC as it is now, in registers of its own.
    pub fn read_exec(&mut self) -> Src {
        self.salu_wide(self.mask_move(), &[self.exec()])
    }

    pub fn set_exec(&mut self, mask: Src) {
        let ready = self.ready(self.mask_move(), &[mask]);
        self.emit_into(ready, self.exec().args(), InstFlags::empty());
    }

    pub fn combine_into_exec(&mut self, logic: Logic, a: Src, b: Src) {
        let ready = self.ready(self.logic_op(logic), &[a, b]);
        self.emit_into(ready, self.exec().args(), InstFlags::empty());
    }
}
