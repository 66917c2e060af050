//! The opcodes of memory accesses, by unit and width.

use wavelift_ir::{AtomicOp, Kind, Type};
use wavelift_isa::{Op as Hw, Unit};

/// How much one instruction moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// A load extends it with its sign if asked; a store takes it from the high half if asked.
    Byte(bool),
    Short(bool),
    /// One to four.
    Dwords(usize),
}

impl Width {
    fn column(self) -> usize {
        match self {
            Width::Byte(variant) => variant.into(),
            Width::Short(variant) => 2 + usize::from(variant),
            Width::Dwords(count) => 3 + count,
        }
    }
}

const FIRST_DWORD_COLUMN: usize = 4;
const UNITS: [Unit; 5] = [Unit::Global, Unit::Flat, Unit::Scratch, Unit::Buffer, Unit::Lds];

#[rustfmt::skip]
const LOADS: [[Hw; 8]; 5] = [
    [Hw::GLOBAL_LOAD_U8, Hw::GLOBAL_LOAD_I8, Hw::GLOBAL_LOAD_U16, Hw::GLOBAL_LOAD_I16,
     Hw::GLOBAL_LOAD_B32, Hw::GLOBAL_LOAD_B64, Hw::GLOBAL_LOAD_B96, Hw::GLOBAL_LOAD_B128],
    [Hw::FLAT_LOAD_U8, Hw::FLAT_LOAD_I8, Hw::FLAT_LOAD_U16, Hw::FLAT_LOAD_I16,
     Hw::FLAT_LOAD_B32, Hw::FLAT_LOAD_B64, Hw::FLAT_LOAD_B96, Hw::FLAT_LOAD_B128],
    [Hw::SCRATCH_LOAD_U8, Hw::SCRATCH_LOAD_I8, Hw::SCRATCH_LOAD_U16, Hw::SCRATCH_LOAD_I16,
     Hw::SCRATCH_LOAD_B32, Hw::SCRATCH_LOAD_B64, Hw::SCRATCH_LOAD_B96, Hw::SCRATCH_LOAD_B128],
    [Hw::BUFFER_LOAD_U8, Hw::BUFFER_LOAD_I8, Hw::BUFFER_LOAD_U16, Hw::BUFFER_LOAD_I16,
     Hw::BUFFER_LOAD_B32, Hw::BUFFER_LOAD_B64, Hw::BUFFER_LOAD_B96, Hw::BUFFER_LOAD_B128],
    [Hw::DS_LOAD_U8, Hw::DS_LOAD_I8, Hw::DS_LOAD_U16, Hw::DS_LOAD_I16,
     Hw::DS_LOAD_B32, Hw::DS_LOAD_B64, Hw::DS_LOAD_B96, Hw::DS_LOAD_B128],
];

#[rustfmt::skip]
const STORES: [[Hw; 8]; 5] = [
    [Hw::GLOBAL_STORE_B8, Hw::GLOBAL_STORE_D16_HI_B8, Hw::GLOBAL_STORE_B16, Hw::GLOBAL_STORE_D16_HI_B16,
     Hw::GLOBAL_STORE_B32, Hw::GLOBAL_STORE_B64, Hw::GLOBAL_STORE_B96, Hw::GLOBAL_STORE_B128],
    [Hw::FLAT_STORE_B8, Hw::FLAT_STORE_D16_HI_B8, Hw::FLAT_STORE_B16, Hw::FLAT_STORE_D16_HI_B16,
     Hw::FLAT_STORE_B32, Hw::FLAT_STORE_B64, Hw::FLAT_STORE_B96, Hw::FLAT_STORE_B128],
    [Hw::SCRATCH_STORE_B8, Hw::SCRATCH_STORE_D16_HI_B8, Hw::SCRATCH_STORE_B16, Hw::SCRATCH_STORE_D16_HI_B16,
     Hw::SCRATCH_STORE_B32, Hw::SCRATCH_STORE_B64, Hw::SCRATCH_STORE_B96, Hw::SCRATCH_STORE_B128],
    [Hw::BUFFER_STORE_B8, Hw::BUFFER_STORE_D16_HI_B8, Hw::BUFFER_STORE_B16, Hw::BUFFER_STORE_D16_HI_B16,
     Hw::BUFFER_STORE_B32, Hw::BUFFER_STORE_B64, Hw::BUFFER_STORE_B96, Hw::BUFFER_STORE_B128],
    [Hw::DS_STORE_B8, Hw::DS_STORE_B8_D16_HI, Hw::DS_STORE_B16, Hw::DS_STORE_B16_D16_HI,
     Hw::DS_STORE_B32, Hw::DS_STORE_B64, Hw::DS_STORE_B96, Hw::DS_STORE_B128],
];

/// Loads of 16 bits into the low and into the high half of a register, which keep the other half.
const HALF_LOADS: [[Hw; 2]; 5] = [
    [Hw::GLOBAL_LOAD_D16_B16, Hw::GLOBAL_LOAD_D16_HI_B16],
    [Hw::FLAT_LOAD_D16_B16, Hw::FLAT_LOAD_D16_HI_B16],
    [Hw::SCRATCH_LOAD_D16_B16, Hw::SCRATCH_LOAD_D16_HI_B16],
    [Hw::BUFFER_LOAD_D16_B16, Hw::BUFFER_LOAD_D16_HI_B16],
    [Hw::DS_LOAD_U16_D16, Hw::DS_LOAD_U16_D16_HI],
];

/// For 1, 2, 4, 8 and 16 dwords.
const SCALAR_LOADS: [Hw; 5] = [Hw::S_LOAD_B32, Hw::S_LOAD_B64, Hw::S_LOAD_B128, Hw::S_LOAD_B256, Hw::S_LOAD_B512];

fn row_of(unit: Unit) -> usize {
    UNITS.iter().position(|&each| each == unit).expect("the unit accesses memory by lane")
}

pub fn load(unit: Unit, width: Width) -> Hw {
    match (unit, width) {
        (Unit::ScalarMemory, Width::Dwords(count)) => SCALAR_LOADS[count.ilog2() as usize],
        (Unit::ScalarMemory, _) => [Hw::S_LOAD_U8, Hw::S_LOAD_I8, Hw::S_LOAD_U16, Hw::S_LOAD_I16][width.column()],
        _ => LOADS[row_of(unit)][width.column()],
    }
}

pub fn half_load(unit: Unit, is_high: bool) -> Hw {
    HALF_LOADS[row_of(unit)][usize::from(is_high)]
}

pub fn store(unit: Unit, width: Width) -> Hw {
    STORES[row_of(unit)][width.column()]
}

/// Whether the opcode is a plain load or store of whole dwords.
pub fn moves_dwords(op: Hw) -> bool {
    let is_in = |table: &[[Hw; 8]; 5]| table[row_of(op.unit())][FIRST_DWORD_COLUMN..].contains(&op);
    SCALAR_LOADS.contains(&op) || UNITS.contains(&op.unit()) && (is_in(&LOADS) || is_in(&STORES))
}

/// The LDS access with two addresses, for one or two dwords each, with offsets in elements or in 64s of them.
pub fn paired(is_store: bool, dwords: usize, is_strided: bool) -> Hw {
    let table = [
        [
            [Hw::DS_LOAD_2ADDR_B32, Hw::DS_LOAD_2ADDR_STRIDE64_B32],
            [Hw::DS_LOAD_2ADDR_B64, Hw::DS_LOAD_2ADDR_STRIDE64_B64],
        ],
        [
            [Hw::DS_STORE_2ADDR_B32, Hw::DS_STORE_2ADDR_STRIDE64_B32],
            [Hw::DS_STORE_2ADDR_B64, Hw::DS_STORE_2ADDR_STRIDE64_B64],
        ],
    ];
    table[usize::from(is_store)][dwords - 1][usize::from(is_strided)]
}

/// The buffer access that converts one to four elements of 16 or 32 bits.
pub fn formatted(ty: Type, is_store: bool, is_typed: bool) -> Option<Hw> {
    let half = [(16, "d16_"), (32, "")].into_iter().find(|&(bits, _)| bits == ty.element_bits())?.1;
    let verb = if is_store { "store" } else { "load" };
    let unit = if is_typed { "tbuffer" } else { "buffer" };
    Hw::from_name(&format!("{unit}_{verb}_{half}format_{}", "xyzw".get(..ty.lanes() as usize)?))
}

/// An atomic's opcodes for global, flat and buffer memory, for LDS, and for LDS with a result.
type AtomicRow = [Option<Hw>; 5];

macro_rules! row {
    (@ _) => { None };
    (@ $op:ident) => { Some(Hw::$op) };
    ($($cell:tt)*) => { [$(row!(@ $cell)),*] };
}

fn pick(row: AtomicRow, unit: Unit, returns: bool) -> Option<Hw> {
    match unit {
        Unit::Global => row[0],
        Unit::Flat => row[1],
        Unit::Buffer => row[2],
        Unit::Lds => row[3].filter(|_| !returns).or(row[4]),
        _ => None,
    }
}

#[rustfmt::skip]
pub fn atomic(op: AtomicOp, ty: Type, unit: Unit, returns: bool) -> Option<Hw> {
    use AtomicOp::*;
    let row = match (op, ty.kind(), ty.bits()) {
        (Xchg, _, 32) => row!(GLOBAL_ATOMIC_SWAP_B32 FLAT_ATOMIC_SWAP_B32 BUFFER_ATOMIC_SWAP_B32 _ DS_STOREXCHG_RTN_B32),
        (Xchg, _, 64) => row!(GLOBAL_ATOMIC_SWAP_B64 FLAT_ATOMIC_SWAP_B64 BUFFER_ATOMIC_SWAP_B64 _ DS_STOREXCHG_RTN_B64),
        (Add, _, 32) => row!(GLOBAL_ATOMIC_ADD_U32 FLAT_ATOMIC_ADD_U32 BUFFER_ATOMIC_ADD_U32 DS_ADD_U32 DS_ADD_RTN_U32),
        (Add, _, 64) => row!(GLOBAL_ATOMIC_ADD_U64 FLAT_ATOMIC_ADD_U64 BUFFER_ATOMIC_ADD_U64 DS_ADD_U64 DS_ADD_RTN_U64),
        (Sub, _, 32) => row!(GLOBAL_ATOMIC_SUB_U32 FLAT_ATOMIC_SUB_U32 BUFFER_ATOMIC_SUB_U32 DS_SUB_U32 DS_SUB_RTN_U32),
        (Sub, _, 64) => row!(GLOBAL_ATOMIC_SUB_U64 FLAT_ATOMIC_SUB_U64 BUFFER_ATOMIC_SUB_U64 DS_SUB_U64 DS_SUB_RTN_U64),
        (And, _, 32) => row!(GLOBAL_ATOMIC_AND_B32 FLAT_ATOMIC_AND_B32 BUFFER_ATOMIC_AND_B32 DS_AND_B32 DS_AND_RTN_B32),
        (And, _, 64) => row!(GLOBAL_ATOMIC_AND_B64 FLAT_ATOMIC_AND_B64 BUFFER_ATOMIC_AND_B64 DS_AND_B64 DS_AND_RTN_B64),
        (Or, _, 32) => row!(GLOBAL_ATOMIC_OR_B32 FLAT_ATOMIC_OR_B32 BUFFER_ATOMIC_OR_B32 DS_OR_B32 DS_OR_RTN_B32),
        (Or, _, 64) => row!(GLOBAL_ATOMIC_OR_B64 FLAT_ATOMIC_OR_B64 BUFFER_ATOMIC_OR_B64 DS_OR_B64 DS_OR_RTN_B64),
        (Xor, _, 32) => row!(GLOBAL_ATOMIC_XOR_B32 FLAT_ATOMIC_XOR_B32 BUFFER_ATOMIC_XOR_B32 DS_XOR_B32 DS_XOR_RTN_B32),
        (Xor, _, 64) => row!(GLOBAL_ATOMIC_XOR_B64 FLAT_ATOMIC_XOR_B64 BUFFER_ATOMIC_XOR_B64 DS_XOR_B64 DS_XOR_RTN_B64),
        (Max, _, 32) => row!(GLOBAL_ATOMIC_MAX_I32 FLAT_ATOMIC_MAX_I32 BUFFER_ATOMIC_MAX_I32 DS_MAX_I32 DS_MAX_RTN_I32),
        (Max, _, 64) => row!(GLOBAL_ATOMIC_MAX_I64 FLAT_ATOMIC_MAX_I64 BUFFER_ATOMIC_MAX_I64 DS_MAX_I64 DS_MAX_RTN_I64),
        (Min, _, 32) => row!(GLOBAL_ATOMIC_MIN_I32 FLAT_ATOMIC_MIN_I32 BUFFER_ATOMIC_MIN_I32 DS_MIN_I32 DS_MIN_RTN_I32),
        (Min, _, 64) => row!(GLOBAL_ATOMIC_MIN_I64 FLAT_ATOMIC_MIN_I64 BUFFER_ATOMIC_MIN_I64 DS_MIN_I64 DS_MIN_RTN_I64),
        (UMax, _, 32) => row!(GLOBAL_ATOMIC_MAX_U32 FLAT_ATOMIC_MAX_U32 BUFFER_ATOMIC_MAX_U32 DS_MAX_U32 DS_MAX_RTN_U32),
        (UMax, _, 64) => row!(GLOBAL_ATOMIC_MAX_U64 FLAT_ATOMIC_MAX_U64 BUFFER_ATOMIC_MAX_U64 DS_MAX_U64 DS_MAX_RTN_U64),
        (UMin, _, 32) => row!(GLOBAL_ATOMIC_MIN_U32 FLAT_ATOMIC_MIN_U32 BUFFER_ATOMIC_MIN_U32 DS_MIN_U32 DS_MIN_RTN_U32),
        (UMin, _, 64) => row!(GLOBAL_ATOMIC_MIN_U64 FLAT_ATOMIC_MIN_U64 BUFFER_ATOMIC_MIN_U64 DS_MIN_U64 DS_MIN_RTN_U64),
        (UIncWrap, _, 32) => row!(GLOBAL_ATOMIC_INC_U32 FLAT_ATOMIC_INC_U32 BUFFER_ATOMIC_INC_U32 DS_INC_U32 DS_INC_RTN_U32),
        (UIncWrap, _, 64) => row!(GLOBAL_ATOMIC_INC_U64 FLAT_ATOMIC_INC_U64 BUFFER_ATOMIC_INC_U64 DS_INC_U64 DS_INC_RTN_U64),
        (UDecWrap, _, 32) => row!(GLOBAL_ATOMIC_DEC_U32 FLAT_ATOMIC_DEC_U32 BUFFER_ATOMIC_DEC_U32 DS_DEC_U32 DS_DEC_RTN_U32),
        (UDecWrap, _, 64) => row!(GLOBAL_ATOMIC_DEC_U64 FLAT_ATOMIC_DEC_U64 BUFFER_ATOMIC_DEC_U64 DS_DEC_U64 DS_DEC_RTN_U64),
        (FAdd, Kind::Float, 32) => row!(GLOBAL_ATOMIC_ADD_F32 FLAT_ATOMIC_ADD_F32 BUFFER_ATOMIC_ADD_F32 DS_ADD_F32 DS_ADD_RTN_F32),
        (FAdd, Kind::Double, 64) => row!(GLOBAL_ATOMIC_ADD_F64 FLAT_ATOMIC_ADD_F64 BUFFER_ATOMIC_ADD_F64 DS_ADD_F64 DS_ADD_RTN_F64),
        (FMax, Kind::Float, 32) => row!(GLOBAL_ATOMIC_MAX_F32 FLAT_ATOMIC_MAX_F32 BUFFER_ATOMIC_MAX_F32 DS_MAX_F32 DS_MAX_RTN_F32),
        (FMax, Kind::Double, 64) => row!(GLOBAL_ATOMIC_MAX_F64 FLAT_ATOMIC_MAX_F64 BUFFER_ATOMIC_MAX_F64 DS_MAX_F64 DS_MAX_RTN_F64),
        (FMin, Kind::Float, 32) => row!(GLOBAL_ATOMIC_MIN_F32 FLAT_ATOMIC_MIN_F32 BUFFER_ATOMIC_MIN_F32 DS_MIN_F32 DS_MIN_RTN_F32),
        (FMin, Kind::Double, 64) => row!(GLOBAL_ATOMIC_MIN_F64 FLAT_ATOMIC_MIN_F64 BUFFER_ATOMIC_MIN_F64 DS_MIN_F64 DS_MIN_RTN_F64),
        (FAdd, Kind::Half, 32) => row!(GLOBAL_ATOMIC_PK_ADD_F16 FLAT_ATOMIC_PK_ADD_F16 BUFFER_ATOMIC_PK_ADD_F16 DS_PK_ADD_F16 DS_PK_ADD_RTN_F16),
        (FAdd, Kind::BFloat, 32) => row!(GLOBAL_ATOMIC_PK_ADD_BF16 FLAT_ATOMIC_PK_ADD_BF16 BUFFER_ATOMIC_PK_ADD_BF16 DS_PK_ADD_BF16 DS_PK_ADD_RTN_BF16),
        (USubSat, _, 32) => row!(GLOBAL_ATOMIC_CSUB_U32 FLAT_ATOMIC_CSUB_U32 BUFFER_ATOMIC_CSUB_U32 DS_CSUB_U32 DS_CSUB_RTN_U32),
        (USubCond, _, 32) => row!(GLOBAL_ATOMIC_COND_SUB_U32 FLAT_ATOMIC_COND_SUB_U32 BUFFER_ATOMIC_COND_SUB_U32 DS_COND_SUB_U32 DS_COND_SUB_RTN_U32),
        _ => return None,
    };
    pick(row, unit, returns)
}

/// `new_first`: the target's LDS instructions take the new value before the expected one, as all others do.
#[rustfmt::skip]
pub fn compare_and_swap(bits: u32, unit: Unit, returns: bool, new_first: bool) -> Option<Hw> {
    let row = match (bits, new_first) {
        (32, true) => row!(GLOBAL_ATOMIC_CMPSWAP_B32 FLAT_ATOMIC_CMPSWAP_B32 BUFFER_ATOMIC_CMPSWAP_B32 DS_CMPSTORE_B32 DS_CMPSTORE_RTN_B32),
        (32, false) => row!(GLOBAL_ATOMIC_CMPSWAP_B32 FLAT_ATOMIC_CMPSWAP_B32 BUFFER_ATOMIC_CMPSWAP_B32 DS_CMPST_B32 DS_CMPST_RTN_B32),
        (64, true) => row!(GLOBAL_ATOMIC_CMPSWAP_B64 FLAT_ATOMIC_CMPSWAP_B64 BUFFER_ATOMIC_CMPSWAP_B64 DS_CMPSTORE_B64 DS_CMPSTORE_RTN_B64),
        (64, false) => row!(GLOBAL_ATOMIC_CMPSWAP_B64 FLAT_ATOMIC_CMPSWAP_B64 BUFFER_ATOMIC_CMPSWAP_B64 DS_CMPST_B64 DS_CMPST_RTN_B64),
        _ => return None,
    };
    pick(row, unit, returns)
}
