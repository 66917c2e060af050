//! Instructions on virtual registers.
//!
//! Every virtual register is one dword. A wider operand, such as a 64-bit address, a wave64 lane mask or a matrix
//! tile, is a run of [`Part`]s with the same [`Slot`], which assignment must put in consecutive, aligned registers.
//! So vectors are split and joined at no cost, and each dword lives only as long as it is needed.

use cranelift_entity::entity_impl;
use wavelift_isa::{File, Modifiers, Op, Reg, Special};

use crate::Memory;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// One dword of an operand.
///
/// The parts of an operand are all constants, which the instruction can encode; all named registers; or virtual
/// registers of one bank, mixed with `Undef`. A virtual register may stand in many operands, and twice in one.
///
/// All payloads are 32 bits wide, so that the whole is passed in two machine registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Reg(VReg),
    Const(u32),
    /// Any value. As a result: unused, but the instruction needs a place to write (a carry out: scalar).
    Undef,
    /// A scalar register that is never assigned, by number: EXEC, M0 or null.
    Named(u32),
    Special(Special),
}

impl Arg {
    pub const EXEC: Arg = Arg::named(Reg::EXEC_INDEX);
    pub const M0: Arg = Arg::named(Reg::M0_INDEX);
    pub const NULL: Arg = Arg::named(Reg::NULL_INDEX);

    pub const fn named(index: u8) -> Arg {
        Arg::Named(index as u32)
    }

    #[inline]
    pub fn reg(self) -> Option<VReg> {
        if let Arg::Reg(reg) = self { Some(reg) } else { None }
    }

    #[inline]
    pub fn constant(self) -> Option<u32> {
        if let Arg::Const(bits) = self { Some(bits) } else { None }
    }
}

/// Which operand a part belongs to. Results and sources are numbered as in [`wavelift_isa::Inst`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Def(u8),
    Src(u8),
    /// What that result's registers must hold beforehand, as the instruction writes only some of their bits or lanes.
    Old(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub arg: Arg,
    pub slot: Slot,
    /// The one register that will do at this instruction.
    pub fixed: Option<(File, u8)>,
}

/// A symbol whose address is the size of what assignment lays out on the stack.
pub const FRAME_END: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// Vector ALU operands obey the rules of the long encoding if the opcode has one and no SDWA or DPP extension is
    /// in use. A literal where only the short encoding takes one (source 0, with a VGPR as source 1) asks for that.
    Hardware(Op),
    /// Copies its source to its result, dword by dword: any bank or constant to vector, scalar or constant to scalar.
    /// No part needs to be next to another. A copy of a constant can be made again in place of a spill.
    Copy,
    /// A fence, described by the instruction's `memory`.
    Fence,
    /// Puts the address of a symbol, plus `mods.imm`, in a scalar pair. Changes SCC.
    SymbolAddress(u32),
    /// Emits nothing. Only the kinds of instruction in the mask `mods.imm`, as for `llvm.amdgcn.sched.barrier`,
    /// may be moved across it.
    ScheduleBarrier,
    /// Emits nothing. Asks for so many instructions of the kinds in the mask `mods.imm` to come next, as
    /// `llvm.amdgcn.sched.group.barrier` does.
    ScheduleGroup(u32),
    /// Inline assembly, by its index in the function's templates.
    Asm(u32),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstFlags: u8 {
        /// Reads SCC or M0 as the instruction before it left them, so the two are scheduled as one. These registers
        /// are live nowhere else, except SCC from a block's last instruction to its exit.
        const GLUED = 1;
        /// No result may share a register with a source, although the opcode would allow it.
        const EARLY_CLOBBER = 2;
/// Set by allocation: each operand is one dword, and may be in any register of its bank.
const PLAIN = 4;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub mods: Modifiers,
    pub flags: InstFlags,
    pub memory: Memory,
    /// The line of the input that it came from.
    pub line: u32,
    /// Where its parts start in the function's pool: results first.
    pub first_part: u32,
    pub def_count: u16,
    pub use_count: u16,
}

impl Inst {
    pub fn new(opcode: Opcode) -> Inst {
        Inst {
            opcode,
            mods: Modifiers::default(),
            flags: InstFlags::empty(),
            memory: Memory::default(),
            line: 0,
            first_part: 0,
            def_count: 0,
            use_count: 0,
        }
    }

    #[inline]
    pub fn def_range(&self) -> std::ops::Range<usize> {
        self.first_part as usize..self.first_part as usize + usize::from(self.def_count)
    }

    #[inline]
    pub fn use_range(&self) -> std::ops::Range<usize> {
        self.def_range().end..self.def_range().end + usize::from(self.use_count)
    }
}
