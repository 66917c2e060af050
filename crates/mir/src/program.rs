//! Code on real registers, in the wave graph alone.

use cranelift_entity::PrimaryMap;
use wavelift_isa::Reg;

use crate::{Asm, Block, Exit, Memory};

#[derive(Clone, Debug)]
pub enum ItemKind {
    /// In the long encoding wherever that is legal. It has no cache bits yet but a returning atomic's.
    Inst(wavelift_isa::Inst),
    /// A fence, described by the item's `memory`.
    Fence,
    /// Puts the address of a symbol in a scalar pair. Changes SCC.
    SymbolAddress {
        result: Reg,
        symbol: u32,
        addend: i32,
    },
    Asm(Box<Asm>),
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub memory: Memory,
    /// The line of the input that it came from.
    pub line: u32,
}

#[derive(Clone, Debug, Default)]
pub struct ProgramBlock {
    pub items: Vec<Item>,
    pub exit: Exit,
    pub loop_depth: u32,
}

/// What the code needs of the hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One more than the highest register used in each file, not counting VCC and the other named ones.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    /// The frame and the spills.
    pub scratch_bytes: u32,
    /// Values that were stored to scratch, and scalars that were stored in lanes.
    pub spilled_vgprs: u32,
    pub spilled_sgprs: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// In layout order, entry first. Many are empty or lead straight to the next.
    pub blocks: PrimaryMap<Block, ProgramBlock>,
    pub usage: Usage,
    /// It is a function, and not a kernel.
    pub is_callee: bool,
    /// A scalar pair that holds nothing at any branch, set aside if the code may be too long for 16-bit branches.
    /// SCC holds nothing after a branch.
    pub far_branch_pair: Option<Reg>,
}
