//! How long instructions take, in clock cycles. The scheduler and the simulator share these figures.
//!
//! Latencies are those of LLVM's scheduling models, whose unit on CDNA is four cycles. LLVM has few rates, so those
//! follow from AMD's published peak throughputs. Memory latencies are for a cache hit.

use crate::{Element, Family, Feature, Op, Target, Traits, Type, Unit};

/// A part of the processor that works on one instruction at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pipe {
    Scalar,
    Vector,
    Transcendental,
    Matrix,
    ScalarMemory,
    VectorMemory,
    Lds,
}

impl Pipe {
    pub const ALL: [Pipe; 7] = [
        Pipe::Scalar,
        Pipe::Vector,
        Pipe::Transcendental,
        Pipe::Matrix,
        Pipe::ScalarMemory,
        Pipe::VectorMemory,
        Pipe::Lds,
    ];

    /// Memory pipes queue their work, and the SIMDs of a compute unit share them. The others are each SIMD's own, and a
    /// wave waits until they are free.
    pub const fn is_memory(self) -> bool {
        matches!(self, Pipe::ScalarMemory | Pipe::VectorMemory | Pipe::Lds)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// Until the wave can issue its next instruction. A vector instruction holds [`Pipe::Vector`] at least this long.
    pub issue: u16,
    /// Until the result can be used.
    pub latency: u16,
    pub pipe: Pipe,
    /// Until the pipe can take another instruction, from any wave.
    pub busy: u16,
}

/// A pipe, the latency and the time that the pipe is busy.
type Row = (Pipe, u16, u16);

struct Timing {
    /// The time between two instructions of one wave.
    issue: u16,
    taken_branch: u16,
    scalar: Row,
    scalar_float: Row,
    vector: Row,
    conversion: Row,
    wide_integer: Row,
    multiply: Row,
    quarter_rate: Row,
    packed_f32: Row,
    double: Row,
    transcendental: Row,
    double_transcendental: Row,
    /// One whose result is an SGPR.
    scalar_transcendental: Row,
    /// The latency beyond the time that the pipe is busy, and that time for each pass.
    matrix: Row,
    /// For memory, the last figure is the bytes that a compute unit moves in a cycle.
    scalar_memory: Row,
    vector_memory: Row,
    lds: Row,
}

const CDNA3: Timing = Timing {
    issue: 4,
    taken_branch: 32,
    scalar: (Pipe::Scalar, 4, 4),
    scalar_float: (Pipe::Scalar, 4, 4),
    vector: (Pipe::Vector, 4, 4),
    conversion: (Pipe::Vector, 16, 4),
    wide_integer: (Pipe::Vector, 4, 4),
    multiply: (Pipe::Vector, 4, 4),
    quarter_rate: (Pipe::Vector, 16, 16),
    // It cannot issue beside a matrix instruction.
    packed_f32: (Pipe::Matrix, 4, 4),
    double: (Pipe::Vector, 4, 4),
    transcendental: (Pipe::Vector, 16, 16),
    double_transcendental: (Pipe::Vector, 16, 16),
    scalar_transcendental: (Pipe::Vector, 16, 16),
    matrix: (Pipe::Matrix, 0, 4),
    scalar_memory: (Pipe::ScalarMemory, 20, 16),
    vector_memory: (Pipe::VectorMemory, 320, 64),
    lds: (Pipe::Lds, 20, 128),
};

const RDNA3: Timing = Timing {
    issue: 1,
    taken_branch: 32,
    scalar: (Pipe::Scalar, 2, 1),
    scalar_float: (Pipe::Scalar, 2, 1),
    vector: (Pipe::Vector, 5, 1),
    conversion: (Pipe::Vector, 5, 1),
    wide_integer: (Pipe::Vector, 6, 2),
    multiply: (Pipe::Vector, 8, 4),
    quarter_rate: (Pipe::Vector, 8, 4),
    packed_f32: (Pipe::Vector, 5, 1),
    double: (Pipe::Vector, 38, 32),
    transcendental: (Pipe::Transcendental, 10, 4),
    double_transcendental: (Pipe::Vector, 40, 32),
    scalar_transcendental: (Pipe::Transcendental, 7, 1),
    matrix: (Pipe::Vector, 4, 4),
    scalar_memory: (Pipe::ScalarMemory, 20, 16),
    vector_memory: (Pipe::VectorMemory, 320, 128),
    lds: (Pipe::Lds, 20, 128),
};

const RDNA2: Timing = Timing { double: (Pipe::Vector, 22, 16), double_transcendental: (Pipe::Vector, 24, 16), ..RDNA3 };
const RDNA4: Timing = Timing { scalar_float: (Pipe::Scalar, 4, 1), ..RDNA3 };

impl Timing {
    fn vector_row(&self, op: Op) -> Row {
        let info = op.info();
        let has = |ty| info.defs[0] == Some(ty) || info.srcs[0] == Some(ty);
        match op {
            _ if info.unit == Unit::Transcendental && has(Type::F64) => self.double_transcendental,
            _ if info.unit == Unit::Transcendental && info.name.starts_with("v_s_") => self.scalar_transcendental,
            _ if info.unit == Unit::Transcendental => self.transcendental,
            _ if has(Type::F64) => self.double,
            _ if has(Type::F32.times(2)) && op.is(Traits::PACKED) => self.packed_f32,
            Op::V_MUL_LO_U32 | Op::V_MUL_HI_U32 | Op::V_MUL_HI_I32 | Op::V_MAD_U64_U32 | Op::V_MAD_I64_I32 => {
                self.multiply
            }
            Op::V_QSAD_PK_U16_U8 | Op::V_MQSAD_U32_U8 => self.quarter_rate,
            Op::V_SWAP_B32 | Op::V_SWAP_B16 | Op::V_SWAPREL_B32 => self.wide_integer,
            Op::V_CVT_F32_UBYTE0
            | Op::V_CVT_F32_UBYTE1
            | Op::V_CVT_F32_UBYTE2
            | Op::V_CVT_F32_UBYTE3
            | Op::V_MQSAD_PK_U16_U8 => self.vector,
            Op::V_CVT_PK_FP8_F32
            | Op::V_CVT_PK_BF8_F32
            | Op::V_CVT_SR_FP8_F32
            | Op::V_CVT_SR_BF8_F32
            | Op::V_CVT_PK_F32_FP8
            | Op::V_CVT_PK_F32_BF8 => self.conversion,
            _ if has(Type::U64) || has(Type::I64) => self.wide_integer,
            _ if info.srcs[1].is_none() && info.name.starts_with("v_cvt_") && has(Type::F32) => self.conversion,
            _ => self.vector,
        }
    }
}

impl Target {
    fn timing(&self) -> &'static Timing {
        match self.processor.family {
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 | Family::Cdna34 => &CDNA3,
            Family::Rdna2 => &RDNA2,
            Family::Rdna3 | Family::Rdna35 => &RDNA3,
            Family::Rdna4 => &RDNA4,
        }
    }

    /// The time between two instructions of one wave, which is also the length of one wait state.
    pub fn issue_cycles(&self) -> u16 {
        self.timing().issue
    }

    /// From a jump, or a branch that is taken, to the next instruction.
    pub fn taken_branch_cycles(&self) -> u16 {
        self.timing().taken_branch
    }

    /// The passes of four cycles that a matrix instruction takes.
    pub fn matrix_passes(&self, op: Op) -> u16 {
        match op {
            _ if self.has(Feature::SPREAD_FACTORS) => {
                if op.name().ends_with("16") {
                    4
                } else {
                    2
                }
            }
            Op::V_MFMA_F32_4X4X2_16B_BF16 => 2,
            Op::V_MFMA_F32_4X4X1_16B_F32
            | Op::V_MFMA_F32_4X4X4_16B_F16
            | Op::V_MFMA_F32_4X4X4_16B_BF16
            | Op::V_MFMA_I32_4X4X4_16B_I8 => 2,
            Op::V_WMMA_I32_16X16X16_IU4 => 4,
            Op::V_MFMA_F64_16X16X4_F64 if self.has(Feature::HALF_RATE_F64_MATRIX) => 16,
            // As with 8-bit factors; narrower ones take half as long.
            _ if op.is(Traits::CHOOSES_FORMATS) => 2 * u16::from(self.def_dwords(op, 0) / 2).max(4),
            Op::V_MFMA_F32_16X16X4_F32 | Op::V_MFMA_F64_16X16X4_F64 => 8,
            Op::V_MFMA_F32_32X32X2_F32 => 16,
            _ if !self.has(Feature::AGPRS) => 8,
            Op::V_MFMA_F64_4X4X4_4B_F64 => 4,
            _ if self.has(Feature::FIRST_MATRIX_CORE) => {
                if op.name().contains("32x32") {
                    16
                } else {
                    8
                }
            }
            _ => u16::from(self.def_dwords(op, 0) / 2).max(4),
        }
    }

    /// What `op` costs. A VOPD pair costs as much as one of its halves.
    pub fn cost(&self, op: Op) -> Cost {
        let (timing, info) = (self.timing(), op.info());
        let issue = timing.issue;
        let memory = |(pipe, latency, bytes_per_cycle): Row, lanes: u32| {
            let dwords = |ty: Option<Type>| ty.map_or(0, |ty| u32::from(ty.dwords()));
            let second = if info.unit == Unit::Lds { dwords(info.srcs[2]) } else { 0 };
            let bytes = 4 * lanes * dwords(info.defs[0]).max(dwords(info.srcs[1]) + second);
            Cost { issue, latency, pipe, busy: (bytes as u16 / bytes_per_cycle).max(1) }
        };
        match info.unit {
            Unit::Control => {
                Cost { issue, latency: issue, pipe: Pipe::Scalar, busy: u16::from(op.is(Traits::BRANCH)) * issue }
            }
            Unit::ScalarAlu => {
                let is_float = [info.defs[0], info.srcs[0]].iter().flatten().any(|ty| ty.is_float());
                let (pipe, latency, busy) = if is_float { timing.scalar_float } else { timing.scalar };
                Cost { issue, latency, pipe, busy }
            }
            Unit::VectorAlu | Unit::Transcendental => {
                let (pipe, latency, busy) = timing.vector_row(op);
                // Where wave32 is native, wave64 runs as two halves.
                let halves = if self.has(Feature::WAVE32) { self.mask_dwords().into() } else { 1 };
                Cost { issue: issue * halves, latency: latency + busy * (halves - 1), pipe, busy: busy * halves }
            }
            Unit::Matrix => {
                let (pipe, latency, pass) = timing.matrix;
                let is_double = info.defs[0].is_some_and(|ty| ty.element == Element::Float && ty.bits == 64);
                let busy = pass * self.matrix_passes(op);
                Cost { issue, latency: latency + busy, pipe: if is_double { Pipe::Vector } else { pipe }, busy }
            }
            Unit::ScalarMemory => memory(timing.scalar_memory, 1),
            Unit::Lds => memory(timing.lds, self.wave_size()),
            Unit::Global | Unit::Flat | Unit::Scratch | Unit::Buffer => memory(timing.vector_memory, self.wave_size()),
        }
    }
}
