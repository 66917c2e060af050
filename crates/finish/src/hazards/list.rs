//! The hazards: pairs of instructions that must not be too close.
//!
//! The distances are those of LLVM's hazard recogniser. The rows on zero flags, on VCC as a number, on `VSKIP` and on
//! loads over store data come from the tables of required wait states in AMD's CDNA manuals; LLVM has none for them.

use wavelift_isa::{
    Extension, FACTOR_BITS, Feature, File, Inst, Op, Operand, Reg, SOURCES, Select, Special, Target, Traits, Type, Unit,
};

use crate::code::{reads, writes};

bitflags::bitflags! {
    /// What an instruction is, as far as hazards care.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Class: u32 {
        /// Any vector ALU instruction but a matrix one.
        const VALU = 1;
        const MATRIX = 1 << 1;
        const TRANS = 1 << 2;
        const DOT = 1 << 3;
        const DPP = 1 << 4;
        /// A vector ALU instruction that writes an SGPR or EXEC.
        const WRITES_SCALAR = 1 << 5;
        /// A result that is moved into a part of its register.
        const SHIFTS_RESULT = 1 << 6;
        const LANE_ACCESS = 1 << 7;
        const PERMLANE = 1 << 8;
        const DIV_FMAS = 1 << 9;
        const FMA_F64 = 1 << 10;
        const VECTOR_MEMORY = 1 << 11;
        const LDS = 1 << 12;
        /// A store or atomic with more than two dwords of data.
        const WIDE_STORE = 1 << 13;
        const LOADS_TO_LDS = 1 << 14;
        const WRITES_M0 = 1 << 15;
        const READS_M0 = 1 << 16;
        const SETREG = 1 << 17;
        const GETREG = 1 << 18;
        const READS_ZERO_FLAG = 1 << 19;
        /// A conversion into a part of a register, even the lowest.
        const WRITES_PART = 1 << 20;
    }
}

impl Class {
    pub const ANY_VALU: Class = Class::VALU.union(Class::MATRIX);
    pub const MEMORY: Class = Class::VECTOR_MEMORY.union(Class::LDS);
    /// Loads that write LDS pass through the vector ALU.
    const VALU_READER: Class = Class::ANY_VALU.union(Class::LOADS_TO_LDS);

    #[inline]
    pub fn of(inst: &Inst) -> Class {
        let (op, info) = (inst.op, inst.op.info());
        let mut class = match info.unit {
            Unit::VectorAlu => Class::VALU | Class::of_vector(inst),
            Unit::Transcendental => Class::VALU | Class::TRANS | Class::of_vector(inst),
            Unit::Matrix => Class::MATRIX,
            Unit::Lds => Class::LDS,
            Unit::ScalarAlu if matches!(op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32) => Class::SETREG,
            Unit::ScalarAlu if matches!(op, Op::S_GETREG_B32 | Op::S_RFE_B64) => Class::GETREG,
            Unit::ScalarAlu if op.is(Traits::WRITES_M0) || writes(inst, Reg::M0) => Class::WRITES_M0,
            Unit::ScalarAlu | Unit::ScalarMemory | Unit::Control => Class::empty(),
            _ if inst.loads_to_lds() => Class::VECTOR_MEMORY | Class::LOADS_TO_LDS | Class::READS_M0,
            _ if inst.srcs[1].reg().is_some_and(|data| data.count > 2) => Class::VECTOR_MEMORY | Class::WIDE_STORE,
            _ => Class::VECTOR_MEMORY,
        };
        if op.is(Traits::READS_M0) {
            class |= Class::READS_M0;
        }
        class
    }

    #[inline]
    fn of_vector(inst: &Inst) -> Class {
        let (op, mods) = (inst.op, &inst.mods);
        let mut class = match op {
            Op::V_READLANE_B32 | Op::V_READFIRSTLANE_B32 | Op::V_WRITELANE_B32 => Class::LANE_ACCESS,
            Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32 | Op::V_PERMLANE64_B32 => Class::PERMLANE,
            Op::V_PERMLANE16_SWAP_B32 | Op::V_PERMLANE32_SWAP_B32 => Class::PERMLANE,
            Op::V_PERMLANE16_VAR_B32 | Op::V_PERMLANEX16_VAR_B32 => Class::PERMLANE,
            Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64 => Class::DIV_FMAS,
            Op::V_FMA_F64 | Op::V_FMAC_F64 => Class::FMA_F64,
            Op::V_FMA_MIXHI_F16 => Class::SHIFTS_RESULT,
            _ if op.is(Traits::RESULT_BYTE) && mods.op_sel != 0 => Class::SHIFTS_RESULT,
            _ if op.is(Traits::RESULT_BYTE | Traits::RESULT_WORD) => Class::WRITES_PART,
            _ if op.is(Traits::DOT) => Class::DOT,
            _ => Class::empty(),
        };
        match mods.extension {
            Extension::Dpp { .. } | Extension::Dpp8 { .. } => class |= Class::DPP,
            Extension::Sdwa { dst, .. } if dst != Select::Dword => class |= Class::SHIFTS_RESULT,
            _ => {}
        }
        // LLVM reads a packed instruction's first `op_sel_hi` as it does the result's `op_sel`.
        if mods.op_sel >> 3 != 0
            || (mods.op_sel_hi & 1 != 0 && op.info().srcs[0].is_some_and(|ty| ty.is_packed() || ty.is_float()))
        {
            class |= Class::SHIFTS_RESULT;
        }
        if op.is(Traits::WRITES_EXEC) || inst.def_regs().any(|def| def.file == File::Sgpr) {
            class |= Class::WRITES_SCALAR;
        }
        if inst.srcs.iter().any(|src| matches!(src, Operand::Special(Special::Vccz | Special::Execz))) {
            class |= Class::READS_ZERO_FLAG;
        }
        class
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cure {
    /// `s_nop`, for as many wait states as are missing.
    WaitStates,
    /// `s_waitcnt_depctr`, until all vector results are written.
    DrainResults,
    VectorNop,
    /// A move of the first source to itself, where `v_nop` would be discarded too early.
    SelfMove,
}

pub(super) struct Hazard {
    pub first: Class,
    pub second: Class,
    /// The most that `distance` can be.
    pub reach: u8,
    /// How much must stand between the two: wait states, or with [`Feature::INTERLOCKS`] vector ALU instructions.
    pub distance: fn(&Target, &Inst, &Inst) -> u8,
    pub cure: Cure,
    pub needs: Feature,
}

impl Hazard {
    /// The same, only on the processors with a feature.
    const fn with(self, needs: Feature) -> Hazard {
        Hazard { needs, ..self }
    }
}

/// A hazard of a fixed distance, which holds if the test on the first and the second instruction does.
macro_rules! hazard {
    ($first:expr, $second:expr, $distance:literal, |$a:pat_param, $b:pat_param| $test:expr) => {
        Hazard {
            first: $first,
            second: $second,
            reach: $distance,
            distance: |_, $a, $b| if $test { $distance } else { 0 },
            cure: Cure::WaitStates,
            needs: Feature::empty(),
        }
    };
}

const fn varying(first: Class, second: Class, reach: u8, distance: fn(&Target, &Inst, &Inst) -> u8) -> Hazard {
    Hazard { first, second, reach, distance, cure: Cure::WaitStates, needs: Feature::empty() }
}

/// Processors without interlocks.
#[rustfmt::skip]
pub(super) static WAIT_STATES: [Hazard; 27] = [
    // Scalar registers that the vector ALU writes.
    hazard!(Class::WRITES_SCALAR, Class::VECTOR_MEMORY, 5, |a, b| writes_exec(a) || feeds(a, b, File::Sgpr)),
    hazard!(Class::WRITES_SCALAR, Class::ANY_VALU, 2, |a, b| feeds(a, b, File::Sgpr) || (writes_exec(a) && reads(b, EXEC)))
        .with(Feature::LATE_FORWARDING),
    hazard!(Class::WRITES_SCALAR, Class::VALU, 1, |a, b| writes(a, VCC) && reads_vcc_as_number(b))
        .with(Feature::FIRST_MATRIX_CORE),
    hazard!(Class::WRITES_SCALAR, Class::LANE_ACCESS, 4, |a, b| writes_exec(a) || feeds_source(a, b.srcs[1])),
    hazard!(Class::WRITES_SCALAR, Class::DIV_FMAS, 4, |a, _| writes(a, VCC)),
    hazard!(Class::WRITES_SCALAR, Class::READS_ZERO_FLAG, 5, |a, _| writes_exec(a) || writes(a, VCC)),
    hazard!(Class::WRITES_SCALAR, Class::DPP, 5, |a, _| writes_exec(a)),
    hazard!(Class::WRITES_SCALAR, Class::MATRIX.union(Class::PERMLANE), 4, |a, _| writes_exec(a)),

    // Vector registers that are not forwarded.
    hazard!(Class::ANY_VALU.union(Class::MEMORY), Class::DPP, 2, |a, b| feeds(a, b, File::Vgpr)),
    hazard!(Class::ANY_VALU, Class::LANE_ACCESS, 1, |a, b| feeds_source(a, b.srcs[0])).with(Feature::LATE_FORWARDING),
    hazard!(Class::TRANS, Class::VALU_READER, 1, |a, b| b.op.unit() != Unit::Transcendental && feeds(a, b, File::Vgpr))
        .with(Feature::LATE_FORWARDING),
    hazard!(Class::SHIFTS_RESULT, Class::VALU_READER, 1, |a, b| touches_result(a, b)).with(Feature::LATE_FORWARDING),
    hazard!(Class::WRITES_PART, Class::VALU_READER, 1, |a, b| touches_result(a, b)).with(Feature::UNFORWARDED_PARTS),
    hazard!(Class::VALU_READER, Class::PERMLANE, 2, |a, b| feeds(a, b, File::Vgpr)),
    varying(Class::WIDE_STORE, Class::ANY_VALU, 2, store_data_overwritten),
    hazard!(Class::WIDE_STORE, Class::MEMORY, 1, |a, b| feeds_source(b, a.srcs[1])),

    // Dot products and matrix instructions.
    hazard!(Class::DOT, Class::VALU.union(Class::MEMORY), 3, |a, b| {
        if same_encoding(a, b) { feeds_source(a, b.srcs[0]) || feeds_source(a, b.srcs[1]) } else { touches_result(a, b) }
    }),
    hazard!(Class::VALU, Class::MATRIX, 2, |a, b| feeds(a, b, File::Vgpr) || feeds(a, b, File::Agpr)),
    hazard!(Class::DOT, Class::MATRIX, 3, |a, b| feeds(a, b, File::Vgpr)),
    varying(Class::MATRIX, Class::MATRIX, 20, matrix_reads_matrix_result),
    varying(Class::MATRIX, Class::VALU.union(Class::MEMORY), 20, matrix_result_touched),
    varying(Class::MATRIX, Class::VALU.union(Class::MEMORY), 15, accumulator_overwritten),
    hazard!(Class::MATRIX, Class::FMA_F64, 2, |a, _| is_double(a)),
    // It hides from the access a result that was written just before it.
    hazard!(Class::MATRIX, Class::MEMORY, 1, |a, _| is_double(a)).with(Feature::FIRST_MATRIX_CORE),

    // Hardware registers and M0.
    hazard!(Class::SETREG, Class::SETREG.union(Class::GETREG), 2, |a, b| b.op == Op::S_RFE_B64 || (a.mods.imm ^ b.mods.imm) & 63 == 0),
    hazard!(Class::SETREG, Class::ANY_VALU.union(Class::MEMORY), 2, |a, _| sets_vector_skip(a)),
    hazard!(Class::WRITES_M0, Class::READS_M0, 1, |_, _| true),
];

/// Processors with interlocks, in wave32.
#[rustfmt::skip]
pub(super) static INTERLOCKED: [Hazard; 3] = [
    Hazard {
        cure: Cure::DrainResults,
        needs: Feature::TRANS_USE_BUG,
        ..hazard!(Class::TRANS, Class::ANY_VALU, 6, |a, b| feeds(a, b, File::Vgpr))
    },
    Hazard {
        cure: Cure::VectorNop,
        ..hazard!(Class::MATRIX, Class::MATRIX, 1, |a, b| feeds_factors(a, b))
    },
    Hazard { cure: Cure::SelfMove, ..hazard!(Class::WRITES_SCALAR, Class::PERMLANE, 1, |a, _| writes_exec(a)) },
];

const EXEC: Reg = Reg::exec(2);
const VCC: Reg = Reg::vcc(2);

fn writes_exec(inst: &Inst) -> bool {
    inst.op.is(Traits::WRITES_EXEC) || writes(inst, EXEC)
}

/// Whether `second` reads a result that `first` has in `file`.
fn feeds(first: &Inst, second: &Inst, file: File) -> bool {
    first.def_regs().any(|def| def.file == file && reads(second, def))
}

fn feeds_source(first: &Inst, source: Operand) -> bool {
    source.reg().is_some_and(|source| writes(first, source))
}

/// Whether a product reads a result of `first` as anything but its accumulator.
fn feeds_factors(first: &Inst, product: &Inst) -> bool {
    (0..SOURCES).any(|index| index != accumulator_index(product) && feeds_source(first, product.srcs[index]))
}

fn reads_vcc_as_number(inst: &Inst) -> bool {
    let mut sources = inst.srcs.iter().zip(inst.op.info().srcs);
    sources.any(|(src, ty)| !ty.is_some_and(Type::is_mask) && src.reg().is_some_and(|reg| reg.overlaps(VCC)))
}

fn is_double(product: &Inst) -> bool {
    product.op.info().srcs[0] == Some(Type::F64)
}

fn touches_result(first: &Inst, second: &Inst) -> bool {
    first.defs[0].reg().is_some_and(|def| reads(second, def) || writes(second, def))
}

fn same_encoding(first: &Inst, second: &Inst) -> bool {
    let key = |inst: &Inst| (inst.op, inst.long, std::mem::discriminant(&inst.mods.extension));
    key(first) == key(second)
}

/// Whether an `s_setreg` covers the mode register's `VSKIP` bit.
fn sets_vector_skip(setreg: &Inst) -> bool {
    const MODE: i32 = 1;
    const VSKIP: i32 = 28;
    let (id, first, size) = (setreg.mods.imm & 63, setreg.mods.imm >> 6 & 31, (setreg.mods.imm >> 11 & 31) + 1);
    id == MODE && (first..first + size).contains(&VSKIP)
}

fn store_data_overwritten(_: &Target, store: &Inst, second: &Inst) -> u8 {
    let has_scalar_offset = store.op.unit() == Unit::Buffer && store.srcs[2].reg().is_some();
    if feeds_source(second, store.srcs[1]) { 2 - u8::from(has_scalar_offset) } else { 0 }
}

/// The part of the matrix core that runs an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    /// XDL, for inputs narrower than single precision.
    Narrow,
    Single,
    Double,
}

impl Engine {
    fn of(target: &Target, inst: &Inst) -> Engine {
        match inst.op.info().srcs[0] {
            Some(Type::F64) => Engine::Double,
            Some(Type::F32) if !target.has(Feature::FIRST_MATRIX_CORE) => Engine::Single,
            _ => Engine::Narrow,
        }
    }
}

pub(super) fn accumulator_index(inst: &Inst) -> usize {
    inst.op.info().tied.map_or(2, usize::from)
}

/// From a matrix instruction until its result is in the registers.
fn result_latency(target: &Target, inst: &Inst) -> u8 {
    let passes = target.matrix_passes(inst.op) as u8;
    match Engine::of(target, inst) {
        Engine::Narrow => passes + 3 + u8::from(passes > 2 && target.has(Feature::LATE_MATRIX_RESULTS)),
        Engine::Double if passes > 4 => passes + 3,
        Engine::Single | Engine::Double => passes + 2,
    }
}

fn matrix_reads_matrix_result(target: &Target, first: &Inst, second: &Inst) -> u8 {
    let accumulator = accumulator_index(second);
    if feeds_factors(first, second) {
        return result_latency(target, first);
    }
    if !feeds_source(first, second.srcs[accumulator]) {
        return 0;
    }
    let (passes, is_whole) = (target.matrix_passes(first.op) as u8, first.defs[0] == second.srcs[accumulator]);
    let is_late = target.has(Feature::LATE_MATRIX_RESULTS);
    match (Engine::of(target, first), Engine::of(target, second)) {
        (Engine::Double, Engine::Double) if passes == 4 => 4,
        // An accumulator that is exactly the earlier result is forwarded.
        _ if is_whole && (!is_late || keep_pace(target, first, second)) => 2 * u8::from(passes == 2),
        (Engine::Narrow, engine) => passes + 1 + u8::from(is_late && (passes > 2 || engine == Engine::Narrow)),
        (_, Engine::Narrow) => 2 * u8::from(is_whole && passes == 2),
        (Engine::Single, _) => passes,
        (Engine::Double, _) => passes + u8::from(passes > 4),
    }
}

/// Whether two products take equally many passes. Those that choose their formats take more for 8-bit ones.
fn keep_pace(target: &Target, first: &Inst, second: &Inst) -> bool {
    let passes = |inst: &Inst| {
        let is_narrow = |format: usize| FACTOR_BITS.get(format).is_some_and(|&bits| bits < 8);
        let is_fast = inst.op.is(Traits::CHOOSES_FORMATS) && inst.factor_formats().into_iter().all(is_narrow);
        target.matrix_passes(inst.op) >> u8::from(is_fast)
    };
    passes(first) == passes(second)
}

fn matrix_result_touched(target: &Target, first: &Inst, second: &Inst) -> u8 {
    let is_stored = || second.op.unit().is_memory() && first.defs[0].reg().is_some_and(|def| reads(second, def));
    match Engine::of(target, first) {
        _ if !touches_result(first, second) => 0,
        Engine::Double if is_stored() => {
            if target.matrix_passes(first.op) > 4 {
                18
            } else {
                9
            }
        }
        _ => result_latency(target, first),
    }
}

fn accumulator_overwritten(target: &Target, first: &Inst, second: &Inst) -> u8 {
    let is_overwritten =
        Engine::of(target, first) == Engine::Narrow && feeds_source(second, first.srcs[accumulator_index(first)]);
    if is_overwritten { target.matrix_passes(first.op) as u8 - 1 } else { 0 }
}

/// The longest distance that any hazard asks for after this matrix instruction.
pub(super) fn matrix_reach(target: &Target, inst: &Inst) -> u8 {
    if is_double(inst) { u8::MAX } else { result_latency(target, inst) }
}
