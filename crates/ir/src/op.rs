//! Operations, and the flags and attributes that go with them.

use crate::{Intrinsic, Symbol};

/// What an instruction does. Operands are as in LLVM unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // These stand in no block and are available everywhere.
    /// A scalar of at most 64 bits, zero-extended; floats and pointers by their bits.
    Const(u64),
    /// An integer wider than 64 bits (operands: `i64` constants, low first), or a vector or aggregate of constants.
    ConstParts,
    /// All bits zero, of a vector, an aggregate or a scalar wider than 64 bits.
    Zero,
    /// `undef`, or `poison`, which is read as `undef`.
    Undef,
    /// The address of a global or a function.
    Address(Symbol),
    Param(u32),

    /// One operand for each of its block's predecessors, in their order.
    Phi,
    /// Another name for its operand, left by [`Body::replace`](crate::Body::replace).
    Alias,

    Add,
    Sub,
    Mul,
    /// The high half of an unsigned product. Only expansions make it.
    UMulHigh,
    SMulHigh,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    FNeg,
    ICmp(IntTest),
    FCmp(FloatTest),
    Select,
    Freeze,

    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    IntToPtr,
    /// Unlike LLVM's, it also goes between pointers and other types of their size.
    Bitcast,
    AddrSpaceCast,

    /// A pointer plus a number of bytes, given as an integer of the pointer's index width.
    PtrAdd,

    /// Operands: vector, index.
    ExtractElement,
    /// Operands: vector, element, index.
    InsertElement,
    /// Operands: two vectors and a constant vector of indices.
    Shuffle,
    /// A vector from its elements.
    BuildVector,
    /// A member of an aggregate, one level down.
    ExtractValue(u32),
    InsertValue(u32),

    /// `size` bytes of private memory, times the operand if there is one.
    Alloca {
        size: u32,
        align_log2: u8,
    },
    /// Operand: pointer.
    Load(Access),
    /// Operands: pointer, value.
    Store(Access),
    /// Operands: pointer, value.
    AtomicRmw(AtomicOp, Access),
    /// Operands: pointer, expected, new. The result is the old value alone.
    CmpXchg(Access),
    Fence(Access),

    Intrinsic(Intrinsic),
    /// Operands: callee, arguments.
    Call,
    /// Inline assembly, by its index in the module. Operands: the inputs.
    Asm(u32),

    /// Its operand as each lane last computed it, for use after a loop that lanes leave at different times.
    /// Nothing may look through it.
    LastValue,

    // Terminators. Their targets are the block's successors.
    Jump,
    /// To the first successor if the operand is true, otherwise to the second.
    Branch,
    /// Operands: selector, then a constant for each successor but the first, which is the default.
    Switch,
    Return,
    Unreachable,
}

impl Op {
    /// Whether it stands in no block.
    pub fn is_floating(self) -> bool {
        self.is_constant() || matches!(self, Op::Param(_))
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::ConstParts | Op::Zero | Op::Undef | Op::Address(_))
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Jump | Op::Branch | Op::Switch | Op::Return | Op::Unreachable)
    }

    /// Whether it takes two operands of its result's type.
    pub fn is_binary(self) -> bool {
        use Op::*;
        matches!(self, Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | Shl | LShr | AShr)
            || matches!(self, And | Or | Xor | FAdd | FSub | FMul | FDiv | FRem)
    }

    /// Whether its first two operands can change places.
    pub fn is_commutative(self) -> bool {
        use crate::Intrinsic::{Fma, Fmuladd, Maxnum, Minnum, SaddSat, Smax, Smin, UaddSat, Umax, Umin};
        use Op::*;
        matches!(self, Add | Mul | UMulHigh | SMulHigh | And | Or | Xor | FAdd | FMul)
            || matches!(
                self,
                Intrinsic(Smin | Smax | Umin | Umax | UaddSat | SaddSat | Minnum | Maxnum | Fma | Fmuladd)
            )
    }

    pub fn is_cast(self) -> bool {
        use Op::*;
        matches!(self, Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp)
            || matches!(self, PtrToInt | IntToPtr | Bitcast | AddrSpaceCast)
    }

    /// Of a load, a store, an atomic or a fence.
    pub fn access(self) -> Option<Access> {
        use Op::*;
        match self {
            Load(access) | Store(access) | AtomicRmw(_, access) | CmpXchg(access) | Fence(access) => Some(access),
            _ => None,
        }
    }

    /// Whether it must stay even if its result is unused.
    pub fn has_effects(self) -> bool {
        match self {
            Op::Load(access) => access.volatile || access.ordering > Ordering::Unordered,
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) | Op::Call | Op::Asm(_) => true,
            Op::Intrinsic(intrinsic) => intrinsic.has_effects(),
            op => op.is_terminator(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntTest {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl IntTest {
    /// The test that holds exactly when this one does not.
    pub fn inverse(self) -> IntTest {
        use IntTest::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> IntTest {
        use IntTest::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same test on unsigned numbers.
    pub fn unsigned(self) -> IntTest {
        use IntTest::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Ugt, Uge, Ult, Ule][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self as u8 >= IntTest::Sgt as u8
    }
}

/// The outcomes of a comparison for which the test holds, a bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatTest(pub u8);

impl FloatTest {
    pub const FALSE: Self = Self(0);
    pub const OEQ: Self = Self(1);
    pub const OGT: Self = Self(2);
    pub const OGE: Self = Self(3);
    pub const OLT: Self = Self(4);
    pub const OLE: Self = Self(5);
    pub const ONE: Self = Self(6);
    pub const ORD: Self = Self(7);
    pub const UNO: Self = Self(8);
    pub const UEQ: Self = Self(9);
    pub const UGT: Self = Self(10);
    pub const UGE: Self = Self(11);
    pub const ULT: Self = Self(12);
    pub const ULE: Self = Self(13);
    pub const UNE: Self = Self(14);
    pub const TRUE: Self = Self(15);

    pub fn inverse(self) -> FloatTest {
        FloatTest(self.0 ^ 15)
    }

    pub fn swapped(self) -> FloatTest {
        FloatTest(self.0 & 9 | (self.0 & 2) << 1 | (self.0 & 4) >> 1)
    }
}

bitflags::bitflags! {
    /// What an instruction may assume.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const NUW = 1;
        /// On `PtrAdd`: LLVM's `nusw`.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const INBOUNDS = 1 << 6;

        const NNAN = 1 << 7;
        const NINF = 1 << 8;
        const NSZ = 1 << 9;
        const ARCP = 1 << 10;
        const CONTRACT = 1 << 11;
        const AFN = 1 << 12;
        const REASSOC = 1 << 13;
        /// All seven of the above.
        const FAST = 0x7f << 7;

        const NONTEMPORAL = 1 << 14;
        /// The memory that a load reads does not change while the kernel runs.
        const INVARIANT = 1 << 15;
        /// Nothing in the kernel writes what a load reads before it does, so it may be a scalar load.
        const NO_CLOBBER = 1 << 16;
        const NO_FINE_GRAINED_MEMORY = 1 << 17;
        const NO_REMOTE_MEMORY = 1 << 18;
        const IGNORE_DENORMAL_MODE = 1 << 19;
        /// A flat pointer that does not point to private memory.
        const NOT_PRIVATE = 1 << 20;
        /// A fence tagged with `amdgpu-synchronize-as` orders only the spaces named by these two.
        const SYNC_LDS = 1 << 21;
        const SYNC_GLOBAL = 1 << 22;
        /// A loaded pointer that was a `noalias` parameter: what it points to is reached through no other pointer.
        const NOALIAS = 1 << 23;
        /// A loaded pointer that was a `readonly` parameter.
        const READONLY = 1 << 27;

        /// On the branch that closes a loop: whether it is to be unrolled.
        const UNROLL = 1 << 28;
        const NO_UNROLL = 1 << 29;
        /// The loop came with its test at the top, so no optimiser has weighed unrolling it.
        const ROTATED = 1 << 30;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Agent,
    #[default]
    System,
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub align_log2: u8,
    pub volatile: bool,
    pub ordering: Ordering,
    /// The ordering of a compare-and-swap that fails.
    pub failure_ordering: Ordering,
    pub scope: Scope,
    /// A `one-as` scope: orders only the address space accessed.
    pub one_address_space: bool,
}

impl Access {
    /// A plain access with the given alignment, a power of two.
    pub fn aligned(bytes: u32) -> Access {
        Access { align_log2: bytes.trailing_zeros() as u8, ..Access::default() }
    }

    /// The same access, `offset` bytes further on.
    pub fn at_offset(self, offset: u32) -> Access {
        Access { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
}

impl AtomicOp {
    pub fn is_float(self) -> bool {
        use AtomicOp::*;
        matches!(self, FAdd | FSub | FMax | FMin | FMaximum | FMinimum)
    }
}
