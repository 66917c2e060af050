//! The intrinsics that the compiler knows: their names, signatures and properties.
//!
//! None yields an aggregate. Where LLVM's gives a pair, ours gives the first member, and a second intrinsic that takes
//! the first as its operand gives the other.

mod signature;
mod table;

pub use signature::{Signature, Slot};
pub use table::Intrinsic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    /// Reads memory through its pointer operands.
    Reads,
    /// Writes, and perhaps reads, memory through its pointer operands.
    Writes,
    /// Writes no memory, but must stay, and in its order.
    Other,
}

/// Whether the lanes of a wave can get different results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    AlwaysDivergent,
    AlwaysUniform,
    FromOperands,
}

/// What a family of intrinsics has in common.
#[derive(Clone, Copy)]
struct Traits {
    effect: Effect,
    divergence: Divergence,
    convergent: bool,
    elementwise: bool,
    matrix: bool,
}

struct Row {
    name: &'static str,
    signature: Signature,
    traits: Traits,
}

impl Intrinsic {
    fn row(self) -> &'static Row {
        &table::ROWS[self as usize]
    }

    /// LLVM's name without type suffixes, such as `llvm.amdgcn.rcp`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn signature(self) -> &'static Signature {
        &self.row().signature
    }

    pub fn effect(self) -> Effect {
        self.row().traits.effect
    }

    /// Whether a call must stay even if its result is unused.
    pub fn has_effects(self) -> bool {
        matches!(self.effect(), Effect::Writes | Effect::Other)
    }

    pub fn touches_memory(self) -> bool {
        matches!(self.effect(), Effect::Reads | Effect::Writes)
    }

    /// Whether what it does depends on which lanes run it, so that it must stay in its block.
    pub fn is_convergent(self) -> bool {
        self.row().traits.convergent
    }

    pub fn divergence(self) -> Divergence {
        self.row().traits.divergence
    }

    /// Whether on vectors it is the same intrinsic on each element, with its scalar operands unchanged.
    pub fn is_elementwise(self) -> bool {
        self.row().traits.elementwise
    }

    /// Whether it is an MFMA, an SMFMAC or a WMMA.
    pub fn is_matrix(self) -> bool {
        self.row().traits.matrix
    }

    /// The intrinsic that gives the second member of the pair whose first member this one gives.
    pub fn second_result(self) -> Option<Intrinsic> {
        match self {
            Intrinsic::DivScale => Some(Intrinsic::DivScaleFlag),
            Intrinsic::Permlane16Swap | Intrinsic::Permlane32Swap => Some(Intrinsic::SwappedSource),
            _ => None,
        }
    }

    /// Whether it is the [`second_result`](Self::second_result) of its operand.
    pub fn is_second_result(self) -> bool {
        matches!(self, Intrinsic::DivScaleFlag | Intrinsic::SwappedSource)
    }
}
