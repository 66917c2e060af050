//! Opcodes and what they mean, whatever the family. The data is in `opcodes.txt`.

use crate::{SOURCES, Type};

macro_rules! op_enum {
    ($($name:ident,)*) => {
        /// An operation, by RDNA 3's mnemonic if RDNA 3 has it and by its own family's otherwise. RDNA 4's WMMA,
        /// whose operands are laid out in another way, is `V_WMMA2`.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u16)]
        pub enum Op { $($name,)* }
    };
}

include!(concat!(env!("OUT_DIR"), "/meanings.rs"));

/// The part of the processor that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    ScalarAlu,
    ScalarMemory,
    /// Branches, waits, barriers and messages: the instructions that have only a 16-bit immediate.
    Control,
    VectorAlu,
    Transcendental,
    Matrix,
    Global,
    Flat,
    Scratch,
    Buffer,
    Lds,
}

impl Unit {
    /// Whether this is the vector ALU, with its transcendental and matrix parts.
    pub const fn is_vector_alu(self) -> bool {
        matches!(self, Unit::VectorAlu | Unit::Transcendental | Unit::Matrix)
    }

    /// Whether this is vector memory, which LDS is not.
    pub const fn is_vector_memory(self) -> bool {
        matches!(self, Unit::Global | Unit::Flat | Unit::Scratch | Unit::Buffer)
    }

    pub const fn is_memory(self) -> bool {
        self.is_vector_memory() || matches!(self, Unit::Lds | Unit::ScalarMemory)
    }

    pub const fn is_scalar(self) -> bool {
        matches!(self, Unit::ScalarAlu | Unit::ScalarMemory | Unit::Control)
    }
}

bitflags::bitflags! {
    /// What an opcode does besides reading its sources and writing its results.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Traits: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        const READS_EXEC = 1 << 2;
        const WRITES_EXEC = 1 << 3;
        /// Branches on VCC, which no operand names.
        const READS_VCC = 1 << 4;
        const READS_M0 = 1 << 5;
        const WRITES_M0 = 1 << 6;
        /// The tied source takes part in the operation.
        const ACCUMULATES = 1 << 7;
        /// The tied source only fills the bits or lanes left unwritten, and may be left out if those do not matter.
        const MERGES = 1 << 8;
        /// On every processor; see [`Target::is_early_clobber`](crate::Target::is_early_clobber).
        const EARLY_CLOBBER = 1 << 9;
        const COMMUTATIVE = 1 << 10;
        const LOAD = 1 << 11;
        const STORE = 1 << 12;
        /// Reads and writes memory; has neither `LOAD` nor `STORE`.
        const ATOMIC = 1 << 13;
        /// A paired LDS access.
        const TWO_OFFSETS = 1 << 14;
        const COMPARE = 1 << 15;
        /// Jumps by the signed number of dwords in `mods.imm`, always or on a condition.
        const BRANCH = 1 << 16;
        /// A call, or a jump to an address in registers.
        const INDIRECT = 1 << 17;
        const ENDS = 1 << 18;
        /// Reads or writes lanes other than its own.
        const CROSS_LANE = 1 << 19;
        /// Has an effect that neither the operands nor the other traits show.
        const SIDE_EFFECTS = 1 << 20;
        /// A scalar instruction with an operand in `mods.imm`.
        const IMMEDIATE = 1 << 21;
        /// `op_sel_hi` is all ones by default: see [`Modifiers::plain`](crate::Modifiers::plain).
        const PACKED = 1 << 22;
        const DOT = 1 << 23;
        /// A conversion whose `op_sel` says which half of the first source it reads.
        const SOURCE_WORD = 1 << 24;
        /// The same for a byte, in the two low bits.
        const SOURCE_BYTE = 1 << 25;
        /// A conversion whose `op_sel` says which half of the result it writes.
        const RESULT_WORD = 1 << 26;
        /// The same for a byte, in the two high bits.
        const RESULT_BYTE = 1 << 27;
        /// `mods.imm` holds a result bit for each combination of the sources' bits, the first source highest.
        const TRUTH_TABLE = 1 << 28;
        /// A matrix product whose `cbsz` and `blgp` choose the formats of its factors: see [`FACTOR_BITS`](crate::FACTOR_BITS).
        const CHOOSES_FORMATS = 1 << 29;
        /// The fourth and fifth sources hold powers of two for the factors. `op_sel` and `op_sel_hi` give the low and
        /// the high bit of the byte to use of each.
        const SCALED = 1 << 30;
    }
}

/// What an opcode means. [`Encoding`](crate::Encoding) says what one family lets its operands be.
#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub unit: Unit,
    /// The result types. WMMA's are those of wave32. A returning buffer compare-and-swap is as wide as its data, and
    /// writes only the first half.
    pub defs: [Option<Type>; 2],
    /// The source types. A global address is 32 bits wide beside a scalar address, and a buffer address is 64 bits
    /// wide with both an index and an offset.
    pub srcs: [Option<Type>; SOURCES],
    pub traits: Traits,
    /// The source that must be the same register as the first result.
    pub tied: Option<u8>,
    swapped: Option<Op>,
    writing_exec: Option<Op>,
}

impl Op {
    pub const COUNT: usize = COUNT;

    /// Every opcode of every family, in alphabetical order.
    pub fn all() -> &'static [Op] {
        &ALL
    }

    /// The opcode whose [`name`](Op::name) this is.
    pub fn from_name(name: &str) -> Option<Op> {
        let wanted = name.to_ascii_uppercase();
        let order = |op: &Op| op.name().bytes().map(|byte| byte.to_ascii_uppercase()).cmp(wanted.bytes());
        ALL.binary_search_by(order).ok().map(|index| ALL[index])
    }

    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &INFO[self as usize]
    }

    /// The variant's name in lower case. A family may spell it otherwise.
    #[inline]
    pub fn name(self) -> &'static str {
        self.info().name
    }

    #[inline]
    pub fn unit(self) -> Unit {
        self.info().unit
    }

    /// Whether the opcode has any of `traits`.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.info().traits.intersects(traits)
    }

    /// The opcode that gives the same result with the first two sources exchanged. A target may lack it.
    #[inline]
    pub fn swapped(self) -> Option<Op> {
        self.info().swapped
    }

    /// Whether it exchanges its result with its first source, which is thus its second result.
    #[inline]
    pub fn is_swap(self) -> bool {
        self.info().defs[1].is_some_and(|ty| !ty.is_mask())
    }

    /// Whether it is a barrier, or a half of one.
    #[inline]
    pub fn is_barrier(self) -> bool {
        matches!(self, Op::S_BARRIER | Op::S_BARRIER_SIGNAL | Op::S_BARRIER_WAIT)
    }

    /// The `v_cmpx` that goes with a `v_cmp`.
    #[inline]
    pub fn writing_exec(self) -> Option<Op> {
        self.info().writing_exec
    }
}
