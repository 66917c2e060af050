//! The table of processors. Everything that differs between them, opcodes apart, is here.

use std::ops::RangeInclusive;

use crate::encoding::{self, OpcodeTable};
use crate::waits::WaitLayout;

bitflags::bitflags! {
    /// What a processor has, or gets wrong. For an instruction, ask [`Target::supports`](crate::Target::supports).
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Feature: u64 {
        /// Accumulator registers, which share a file with the VGPRs and can be loaded and stored.
        const AGPRS = 1;
        /// Tuples of VGPRs and AGPRs start on an even register.
        const ALIGNED_VGPRS = 1 << 1;
        const WAVE32 = 1 << 2;
        /// Two compute units can share a workgroup.
        const WGP_MODE = 1 << 3;
        const XNACK = 1 << 4;
        const SRAMECC = 1 << 5;
        const NULL_REGISTER = 1 << 6;
        const VOP3_LITERAL = 1 << 7;
        const SDWA = 1 << 8;
        const DPP8 = 1 << 9;
        /// The DPP controls `wave_shl`, `wave_shr`, `wave_rol`, `wave_ror` and `row_bcast`.
        const DPP_WAVE_SHIFTS = 1 << 10;
        /// The DPP controls `row_share` and `row_xmask`, and `fetch_inactive`.
        const DPP_ROW_SHARE = 1 << 11;
        /// The DPP control `row_newbcast`, the only one for 64-bit operands.
        const DPP_NEW_BROADCAST = 1 << 12;
        /// 16-bit operands name halves of registers, and results keep the other half.
        const TRUE16 = 1 << 13;
        const VOPD = 1 << 14;
        const PACKED_F32 = 1 << 15;
        /// Stores have a counter of their own.
        const STORE_COUNTER = 1 << 16;
        /// The cache bits are `sc0`, `sc1` and `nt`, not `glc`, `slc` and `dlc`.
        const SCOPE_BITS = 1 << 17;
        /// Buffer loads can write LDS.
        const BUFFER_LOAD_TO_LDS = 1 << 18;
        /// The hardware sets up scratch for `scratch_*` instructions.
        const ARCHITECTED_SCRATCH = 1 << 19;
        /// The work-item ids arrive in 10-bit fields of v0.
        const PACKED_WORK_ITEM_IDS = 1 << 20;
        const KERNARG_PRELOAD = 1 << 21;
        /// A raw buffer's range check counts the scalar offset.
        const RANGE_CHECKS_SCALAR_OFFSET = 1 << 22;
        /// The descriptor has the `MEM_ORDERED` and `FWD_PROGRESS` bits, and no SGPR count.
        const ORDERED_MEMORY_MODE = 1 << 23;
        /// A message frees a wave's VGPRs while its last stores drain.
        const VGPR_DEALLOCATION = 1 << 24;
        /// The descriptor says how much of a kernel's code to fetch before it starts.
        const PREFETCH_SIZE = 1 << 31;
        /// M0 and null have changed places in the code.
        const NULL_BEFORE_M0 = 1 << 25;
        /// The sources `vccz`, `execz` and `pops_exiting_wave_id`.
        const ZERO_FLAG_SOURCES = 1 << 26;
        /// Below system scope, every atomic works on fine-grained and remote memory too.
        const FINE_GRAINED_AGENT_ATOMICS = 1 << 29;
        /// `v_cmpx` writes EXEC alone, and is faster than a compare and a scalar write.
        const FAST_CMPX = 1 << 27;
        /// The hardware stalls where an instruction needs an earlier one's result, so code counts no wait states.
        const INTERLOCKS = 1 << 28;
        /// fp8 and bf8 are the Open Compute Project's formats, not those without infinity and negative zero.
        const OCP_FP8 = 1 << 48;
        /// The result of a product of narrow factors comes one wait state later.
        const LATE_MATRIX_RESULTS = 1 << 49;
        const HALF_RATE_F64_MATRIX = 1 << 50;
        /// The result of a conversion into a part of a register is never forwarded, not even from the lowest part.
        const UNFORWARDED_PARTS = 1 << 51;
        /// Transcendental results, parts of registers and SGPRs that the vector ALU writes are not forwarded at once.
        const LATE_FORWARDING = 1 << 54;
        /// Matrix products all run on one engine, at half of CDNA 3's rate, and flush denormals of 16 bits.
        const FIRST_MATRIX_CORE = 1 << 55;
        /// An atomic sum of floats in memory flushes denormals, whatever the mode.
        const FLUSHING_ATOMIC_SUMS = 1 << 56;
        /// Loads, stores, LDS and scalar memory each have a counter, and an instruction that waits for it.
        const SPLIT_COUNTERS = 1 << 30;
        /// The cache bits are a temporal hint and a scope.
        const TEMPORAL_HINTS = 1 << 39;
        /// The workgroup ids and the wave's number arrive in trap temporaries, not in SGPRs.
        const IDS_IN_TRAP_REGISTERS = 1 << 40;
        /// There are no IEEE and DX10 clamp modes: minima ignore signalling NaNs too, and a clamp makes zero of a NaN.
        const FIXED_NAN_RULES = 1 << 41;
        /// A later vector load may write its registers before an earlier one does.
        const UNORDERED_LOAD_RESULTS = 1 << 43;
        /// A flat offset may be negative.
        const SIGNED_FLAT_OFFSETS = 1 << 44;
        /// WMMA spreads its factors over all lanes, where RDNA 3 repeats them in every sixteen.
        const SPREAD_FACTORS = 1 << 45;
        /// `s_getpc_b64` does not extend the sign of a 48-bit address.
        const UNSIGNED_PC = 1 << 46;
        /// A scratch access needs an address in a register.
        const SCRATCH_NEEDS_ADDRESS = 1 << 47;
        /// Of two moves in a VOPD pair, the second reads through a port of its own. The first half of any pair must not
        /// write what the second reads.
        const ORDERED_PAIRS = 1 << 57;
        /// Disassemblers read a short instruction on a high half only if told to, so code keeps the long encoding.
        const OPTIONAL_TRUE16 = 1 << 58;
        /// The field of [`Feature::PREFETCH_SIZE`] has eight bits, and waves of 64 cannot share VGPRs.
        const LONG_PREFETCH_SIZE = 1 << 59;
        /// A buffer resource says how wide its swizzled elements are. Otherwise they are dwords.
        const SWIZZLE_SIZES = 1 << 60;
/// The scalar unit computes with floats of 16 and 32 bits.
const SCALAR_FLOATS = 1 << 61;

        /// `v_mad_u64_u32` and `v_mad_i64_i32` must not write a source.
        const MAD64_FORWARDING_BUG = 1 << 32;
        /// A negative scratch offset with a scalar address faults.
        const NEGATIVE_SCRATCH_OFFSET_BUG = 1 << 33;
        /// With both scratch addresses, a carry out of the low two bits gives a wrong address.
        const SCRATCH_SWIZZLE_BUG = 1 << 34;
        /// In wave32, user and system SGPRs must number at least 16.
        const USER_SGPR_INIT_BUG = 1 << 35;
        /// The plain VOP1 conversions from fp8 and bf8 are unreliable; SDWA is not.
        const FP8_VOP1_BUG = 1 << 36;
        /// `s_trap 2` can be a no-op.
        const TRAP_BUG = 1 << 37;
        /// Using a transcendental result too soon needs a wait.
        const TRANS_USE_BUG = 1 << 38;
        /// In wave64, results can be forwarded wrongly across a change of EXEC, and into a register that was a mask.
        const WAVE64_FORWARDING_BUGS = 1 << 52;
        /// Once the vector ALU has read a pair of SGPRs, reading what is later written to it needs a wait.
        const SGPR_READ_BUG = 1 << 42;
        /// A 64-bit shift misreads an amount that is in the last VGPR of a wave.
        const SHIFT64_BUG = 1 << 53;
    }
}

/// Processors that share their opcodes and encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Cdna2,
    Cdna3,
    Cdna4,
    /// What CDNA 3 and CDNA 4 share.
    Cdna34,
    Rdna2,
    Rdna3,
    Rdna35,
    Rdna4,
}

impl Family {
    #[inline]
    pub(crate) fn opcodes(self) -> &'static OpcodeTable {
        match self {
            Family::Cdna2 => &encoding::CDNA2,
            Family::Cdna3 => &encoding::CDNA3,
            Family::Cdna4 => &encoding::CDNA4,
            Family::Cdna34 => &encoding::CDNA34,
            Family::Rdna2 => &encoding::RDNA2,
            Family::Rdna3 => &encoding::RDNA3,
            Family::Rdna35 => &encoding::RDNA35,
            Family::Rdna4 => &encoding::RDNA4,
        }
    }

    /// AMD's name for the architecture.
    pub fn name(self) -> &'static str {
        match self {
            Family::Cdna2 => "CDNA 2",
            Family::Cdna3 | Family::Cdna34 => "CDNA 3",
            Family::Cdna4 => "CDNA 4",
            Family::Rdna2 => "RDNA 2",
            Family::Rdna3 => "RDNA 3",
            Family::Rdna35 => "RDNA 3.5",
            Family::Rdna4 => "RDNA 4",
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    pub family: Family,
    /// The low byte of ELF's `e_flags`.
    pub elf_machine: u8,
    /// Not zero if this stands for several processors, and has only what they share and all their errata.
    pub generic_version: u8,
    pub features: Feature,
    /// SGPRs that code can name by number.
    pub addressable_sgprs: u32,
    /// SGPRs allocated above those that the code names, for VCC and the like.
    pub extra_sgprs: u32,
    /// A SIMD's SGPRs, where they can run out before the wave slots do.
    pub simd_sgprs: Option<u32>,
    /// A SIMD's vector registers in wave64; wave32 has twice as many.
    pub simd_vgprs: u32,
    /// The vector registers that wave64 is given at a time; wave32 gets twice as many.
    pub vgpr_granule: u32,
    /// The descriptor's unit of vector registers in wave64; twice as many in wave32.
    pub vgpr_encoding_granule: u32,
    pub waves_per_simd: u32,
    pub simds_per_cu: u32,
    /// The bytes of LDS that a compute unit has, and that a workgroup can address.
    pub lds_bytes: u32,
    pub lds_granule: u32,
    /// The scalar values that one vector instruction can read.
    pub constant_bus: u8,
    /// Of global and scratch instructions. Flat ones are negative only with [`Feature::SIGNED_FLAT_OFFSETS`].
    pub global_offsets: RangeInclusive<i32>,
    pub buffer_offsets: RangeInclusive<i32>,
    pub scalar_offsets: RangeInclusive<i32>,
    pub cache_line_bytes: u32,
    /// How far past the end of the code, aligned to a cache line, instructions may be fetched.
    pub prefetch_bytes: u32,
    pub(crate) waits: WaitLayout,
}

macro_rules! features {
    ($($name:ident)*) => { Feature::empty()$(.union(Feature::$name))* };
}

const GFX942: Processor = Processor {
    name: "gfx942",
    family: Family::Cdna3,
    elf_machine: 0x4c,
    generic_version: 0,
    features: features!(
        AGPRS ALIGNED_VGPRS XNACK SRAMECC SDWA DPP_WAVE_SHIFTS DPP_NEW_BROADCAST PACKED_F32 SCOPE_BITS
        BUFFER_LOAD_TO_LDS ARCHITECTED_SCRATCH PACKED_WORK_ITEM_IDS KERNARG_PRELOAD NEGATIVE_SCRATCH_OFFSET_BUG
        FP8_VOP1_BUG ZERO_FLAG_SOURCES FINE_GRAINED_AGENT_ATOMICS LATE_FORWARDING
    ),
    addressable_sgprs: 102,
    extra_sgprs: 6,
    simd_sgprs: Some(800),
    simd_vgprs: 512,
    vgpr_granule: 8,
    vgpr_encoding_granule: 8,
    waves_per_simd: 8,
    simds_per_cu: 4,
    lds_bytes: 64 << 10,
    lds_granule: 512,
    constant_bus: 1,
    global_offsets: -4096..=4095,
    buffer_offsets: 0..=4095,
    scalar_offsets: -(1 << 20)..=(1 << 20) - 1,
    cache_line_bytes: 64,
    prefetch_bytes: 1024,
    waits: WaitLayout::GFX9,
};

const GFX1100: Processor = Processor {
    name: "gfx1100",
    family: Family::Rdna3,
    elf_machine: 0x41,
    generic_version: 0,
    features: features!(
        WAVE32 WGP_MODE NULL_REGISTER VOP3_LITERAL DPP8 DPP_ROW_SHARE TRUE16 VOPD STORE_COUNTER ARCHITECTED_SCRATCH
        PACKED_WORK_ITEM_IDS RANGE_CHECKS_SCALAR_OFFSET ORDERED_MEMORY_MODE VGPR_DEALLOCATION MAD64_FORWARDING_BUG
        SCRATCH_SWIZZLE_BUG USER_SGPR_INIT_BUG TRAP_BUG TRANS_USE_BUG NULL_BEFORE_M0 PREFETCH_SIZE FAST_CMPX
        INTERLOCKS WAVE64_FORWARDING_BUGS SWIZZLE_SIZES
    ),
    addressable_sgprs: 106,
    extra_sgprs: 2,
    simd_sgprs: None,
    simd_vgprs: 768,
    vgpr_granule: 12,
    vgpr_encoding_granule: 4,
    waves_per_simd: 16,
    simds_per_cu: 2,
    lds_bytes: 64 << 10,
    lds_granule: 512,
    constant_bus: 2,
    global_offsets: -4096..=4095,
    buffer_offsets: 0..=4095,
    scalar_offsets: -(1 << 20)..=(1 << 20) - 1,
    cache_line_bytes: 128,
    prefetch_bytes: 384,
    waits: WaitLayout::GFX11,
};

const GFX950: Processor = Processor {
    name: "gfx950",
    family: Family::Cdna4,
    elf_machine: 0x4f,
    features: GFX942
        .features
        .difference(Feature::FP8_VOP1_BUG)
        .union(features!(OCP_FP8 LATE_MATRIX_RESULTS HALF_RATE_F64_MATRIX UNFORWARDED_PARTS)),
    lds_bytes: 160 << 10,
    lds_granule: 1280,
    ..GFX942
};

const GFX90A: Processor = Processor {
    name: "gfx90a",
    family: Family::Cdna2,
    elf_machine: 0x3f,
    features: GFX942
        .features
        .difference(features!(SCOPE_BITS ARCHITECTED_SCRATCH FP8_VOP1_BUG FINE_GRAINED_AGENT_ATOMICS LATE_FORWARDING))
        .union(features!(FIRST_MATRIX_CORE FLUSHING_ATOMIC_SUMS SCRATCH_NEEDS_ADDRESS SHIFT64_BUG)),
    ..GFX942
};

const GFX1030: Processor = Processor {
    name: "gfx1030",
    family: Family::Rdna2,
    elf_machine: 0x36,
    features: features!(
        WAVE32 WGP_MODE NULL_REGISTER VOP3_LITERAL SDWA DPP8 DPP_ROW_SHARE STORE_COUNTER BUFFER_LOAD_TO_LDS
        RANGE_CHECKS_SCALAR_OFFSET ORDERED_MEMORY_MODE ZERO_FLAG_SOURCES FAST_CMPX INTERLOCKS
    ),
    simd_vgprs: 512,
    vgpr_granule: 8,
    global_offsets: -2048..=2047,
    cache_line_bytes: 64,
    prefetch_bytes: 192,
    waits: WaitLayout::GFX10,
    ..GFX1100
};

const GFX1200: Processor = Processor {
    name: "gfx1200",
    family: Family::Rdna4,
    elf_machine: 0x48,
    features: GFX1151.features.difference(features!(SCRATCH_SWIZZLE_BUG WAVE64_FORWARDING_BUGS)).union(features!(
        FINE_GRAINED_AGENT_ATOMICS OCP_FP8 SPLIT_COUNTERS TEMPORAL_HINTS IDS_IN_TRAP_REGISTERS FIXED_NAN_RULES
        UNORDERED_LOAD_RESULTS SIGNED_FLAT_OFFSETS SPREAD_FACTORS UNSIGNED_PC ORDERED_PAIRS OPTIONAL_TRUE16
        LONG_PREFETCH_SIZE SGPR_READ_BUG
    )),
    global_offsets: -(1 << 23)..=(1 << 23) - 1,
    buffer_offsets: 0..=(1 << 23) - 1,
    scalar_offsets: -(1 << 23)..=(1 << 23) - 1,
    ..GFX1100
};

const GFX1101: Processor = Processor {
    name: "gfx1101",
    elf_machine: 0x46,
    features: GFX1100.features.difference(Feature::USER_SGPR_INIT_BUG),
    ..GFX1100
};

const GFX1151: Processor = Processor {
    name: "gfx1151",
    family: Family::Rdna35,
    elf_machine: 0x4a,
    features: GFX1101
        .features
        .difference(features!(MAD64_FORWARDING_BUG TRAP_BUG TRANS_USE_BUG))
        .union(Feature::SCALAR_FLOATS),
    ..GFX1101
};

/// A processor that runs the same code as `other`.
const fn twin(name: &'static str, elf_machine: u8, other: Processor) -> Processor {
    Processor { name, elf_machine, ..other }
}

/// A relative of `larger` with two thirds of its vector registers.
const fn smaller(name: &'static str, elf_machine: u8, larger: Processor) -> Processor {
    Processor { name, elf_machine, simd_vgprs: 512, vgpr_granule: 8, ..larger }
}

pub static PROCESSORS: [Processor; 24] = [
    GFX90A,
    GFX942,
    GFX950,
    Processor { generic_version: 1, family: Family::Cdna34, ..twin("gfx9-4-generic", 0x5f, GFX942) },
    GFX1030,
    twin("gfx1031", 0x37, GFX1030),
    twin("gfx1032", 0x38, GFX1030),
    twin("gfx1033", 0x39, GFX1030),
    twin("gfx1034", 0x3e, GFX1030),
    twin("gfx1035", 0x3d, GFX1030),
    twin("gfx1036", 0x45, GFX1030),
    Processor { generic_version: 1, ..twin("gfx10-3-generic", 0x53, GFX1030) },
    GFX1100,
    GFX1101,
    smaller("gfx1102", 0x47, GFX1100),
    smaller("gfx1103", 0x44, GFX1101),
    Processor { generic_version: 1, ..smaller("gfx11-generic", 0x54, GFX1100) },
    smaller("gfx1150", 0x43, GFX1151),
    GFX1151,
    smaller("gfx1152", 0x55, GFX1151),
    smaller("gfx1153", 0x58, GFX1151),
    GFX1200,
    twin("gfx1201", 0x4e, GFX1200),
    Processor { generic_version: 1, ..twin("gfx12-generic", 0x59, GFX1200) },
];
