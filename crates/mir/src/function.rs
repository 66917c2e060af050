//! A function in SSA form, with two graphs over its blocks.
//!
//! The *thread* graph has the program's own edges: the paths that one lane can take. The *wave* graph has the order
//! in which a wave visits blocks, running both sides of a divergent branch in turn. Vector registers live and merge
//! along the thread graph, since an instruction leaves waiting lanes alone; scalar registers along the wave graph.
//!
//! - Blocks are numbered in layout order. In both graphs only a loop's one back edge points backwards, a loop's
//!   blocks are contiguous, a definition dominates its uses, and no edge is critical.
//! - Blocks that are not in the thread graph hold only scalar code, and only they change EXEC. So a copy or a spill
//!   anywhere in a thread block runs for exactly the lanes that are in that block.
//! - A thread block is entered with no lane active only if an optional skip was dropped.

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;
use wavelift_isa::Reg;

use crate::{Arg, Inst, Part, Template, VReg};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// Where a virtual register lives. Assignment chooses between VGPRs and AGPRs for vector ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Scalar,
    Vector,
}

/// What a conditional branch asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    SccSet,
    SccClear,
    ExecZero,
    ExecNotZero,
    /// These two come only from inline assembly.
    VccZero,
    VccNotZero,
}

/// How a wave leaves a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump(Block),
    /// An `optional` branch skips code that computes nothing that is needed later when no lane is active. It may be
    /// dropped if that code is harmless and assignment put nothing on the edge that is taken.
    Branch {
        test: Test,
        taken: Block,
        otherwise: Block,
        optional: bool,
    },
    /// The kernel ends.
    #[default]
    End,
}

impl Exit {
    #[inline]
    pub fn reads_scc(self) -> bool {
        matches!(self, Exit::Branch { test: Test::SccSet | Test::SccClear, .. })
    }

    #[inline]
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let targets = match self {
            Exit::Jump(to) => [Some(to), None],
            Exit::Branch { taken, otherwise, .. } => [Some(otherwise), Some(taken)],
            Exit::End => [None, None],
        };
        targets.into_iter().flatten()
    }
}

/// A vector phi has an input for each thread predecessor, a scalar one for each wave predecessor. An input is a
/// register of the same bank, a constant or `Undef`.
#[derive(Clone, Debug)]
pub struct Phi {
    pub result: VReg,
    pub inputs: SmallVec<[Arg; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    pub wave_preds: SmallVec<[Block; 2]>,
    pub in_thread_graph: bool,
    pub thread_preds: SmallVec<[Block; 2]>,
    pub thread_succs: SmallVec<[Block; 2]>,
    /// How many loops hold the block.
    pub loop_depth: u32,
}

/// What bounds the number of registers that a kernel may use or would gain from saving.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// So many waves must fit on a SIMD, because of the workgroup's size or the kernel's attributes.
    pub min_waves: u32,
    /// More waves than this cannot be resident, because of LDS or the kernel's attributes.
    pub max_waves: u32,
    /// Upper bounds that the kernel or the options set.
    pub max_vgprs: Option<u32>,
    pub max_sgprs: Option<u32>,
    /// The performance hints say that memory, not occupancy, limits the kernel.
    pub memory_bound: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: PrimaryMap<Block, BlockData>,
    pub banks: PrimaryMap<VReg, Bank>,
    /// The operands of all instructions.
    pub parts: Vec<Part>,
    /// The registers that hold something on entry, one dword each.
    pub inputs: Vec<(VReg, Reg)>,
    /// The scratch memory that the function's own variables take, from address 0. Spills go after it.
    pub frame_bytes: u32,
    pub limits: Limits,
    /// It is a function, not a kernel.
    pub is_callee: bool,
    /// It runs in all lanes. VCC holds the caller's mask on entry, and must again at the return.
    pub is_whole_wave: bool,
    /// It calls, or asks for [`FRAME_END`](crate::FRAME_END).
    pub uses_stack: bool,
    pub templates: Vec<Template>,
}

impl Function {
    #[inline]
    pub fn defs(&self, inst: &Inst) -> &[Part] {
        &self.parts[inst.def_range()]
    }

    #[inline]
    pub fn uses(&self, inst: &Inst) -> &[Part] {
        &self.parts[inst.use_range()]
    }
}
