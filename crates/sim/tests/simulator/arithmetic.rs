//! The scalar and vector ALUs.

use wavelift_isa::{
    Extension, Flags, Inst, Modifiers, Op, Op::*, Operand, Select, Target, Traits, Unused, encode_dual,
};
use wavelift_object::{Denormals, FloatMode};

use crate::harness::*;

fn f(value: f32) -> u64 {
    value.to_bits().into()
}

/// The first lane's result of `op`, in 64 bits if it has that many.
fn evaluate(test: Test, op: Op, sources: &[u64], modify: impl FnOnce(&mut Inst)) -> u64 {
    let mut inst = with_registers(&test.target, op);
    modify(&mut inst);
    let initial = |register: usize, _| match (register.checked_sub(32), op.info().tied) {
        (Some(place), _) => sources.get(place / 8).map_or(OLD, |source| (source >> (place % 2 * 32)) as u32),
        (None, Some(2)) if register == 0 && op.is(Traits::ACCUMULATES) => sources[2] as u32,
        (None, _) => OLD,
    };
    let registers = test.registers(initial, &[inst]);
    let high = if inst.defs[0].reg().unwrap().count > 1 { registers[1][0] } else { 0 };
    u64::from(high) << 32 | u64::from(registers[0][0])
}

#[track_caller]
fn check(target: &str, op: Op, sources: &[u64], mods: Modifiers, expected: u64) {
    let modify = |inst: &mut Inst| {
        let op_sel_hi = if mods.op_sel_hi == 0 { inst.mods.op_sel_hi } else { mods.op_sel_hi };
        inst.mods = Modifiers { op_sel_hi, ..mods };
        inst.long &= mods.extension == Extension::None;
    };
    let result = evaluate(Test::new(target), op, sources, modify);
    assert_eq!(result, expected, "{op:?} on {target}: {result:#x}, not {expected:#x}");
}

/// Checks each row on every processor that has its opcode.
#[track_caller]
fn check_all(mods: Modifiers, rows: &[(Op, &[u64], u64)]) {
    for &(op, sources, expected) in rows {
        let targets = BOTH.into_iter().filter(|target| Target::parse(target).unwrap().supports(op));
        targets.for_each(|target| check(target, op, sources, mods, expected));
    }
}

fn plain() -> Modifiers {
    Modifiers::default()
}

#[test]
fn integer_corner_cases() {
    check_all(
        plain(),
        &[
            (V_PERM_B32, &[0x8877_6655, 0x4433_2211, 0x0B0C_0D05], 0xFF00_FF66),
            (V_BFE_I32, &[0x0000_0F00, 8, 4], 0xFFFF_FFFF),
            (V_BFE_I32, &[0xFFFF_FFFF, 8, 32], 0),
            (V_BFE_U32, &[0xF000_0000, 28, 8], 15),
            (V_ALIGNBIT_B32, &[0x1234_5678, 0x9ABC_DEF0, 36], 0x89AB_CDEF),
            (V_MUL_I32_I24, &[0x7F80_0000, 2], 0xFF00_0000),
            (V_MUL_HI_I32_I24, &[0x80_0000, 0x7F_FFFF], 0xFFFF_C000),
            (V_MAD_I64_I32, &[0xFFFF_FFFE, 3, 1], -5i64 as u64),
            (V_LSHL_ADD_U64, &[1, 5, 10], 11),
            (V_CLS_I32, &[0xFFFF_3333], 16),
            (V_CLZ_I32_U32, &[0], 0xFFFF_FFFF),
            (V_MSAD_U8, &[0x0A0A_0A0A, 0x0001_0014, 100], 119),
            (V_QSAD_PK_U16_U8, &[0x07_0605_0403_0201, 0, 1 << 48], 0x0017_0012_000E_000A),
            (V_LERP_U8, &[0xFF01_0100, 0xFF02_0200, 0x0001_0000], 0xFF02_0100),
            (V_PK_ASHRREV_I16, &[0x0011_0004, 0x8000_8000], 0xC000_F800),
            (V_PK_MAX_U16, &[0x8000_0001, 0x7FFF_0002], 0x8000_0002),
            (V_DOT4_I32_I8, &[0xFF02_0304, 0x0101_0101, 10], 18),
            (V_DOT8_U32_U4, &[0xFFFF_FFFF, 0x1111_1112, 1], 136),
            (V_DOT2_I32_I16, &[0xFFFF_0002, 0x0003_0004, 1], 6),
        ],
    );
    check(RDNA, V_DOT4_I32_IU8, &[0xFF, 0xFF, 0], Modifiers { neg: 1, ..plain() }, -255i32 as u32 as u64);
}

#[test]
fn clamp_saturates_integers_and_limits_floats() {
    check_all(
        Modifiers { flags: Flags::CLAMP, ..plain() },
        &[
            (V_ADD_NC_U32, &[0xFFFF_FFF0, 0x20], 0xFFFF_FFFF),
            (V_SUB_NC_I32, &[0x8000_0000, 1], 0x8000_0000),
            (V_PK_ADD_I16, &[0x8000_7FFF, 0xFFFF_0001], 0x8000_7FFF),
            (V_PK_SUB_U16, &[0x0005_0001, 0x0001_0002], 0x0004_0000),
            (V_MAD_U32_U24, &[0xFF_FFFF, 0xFF_FFFF, 0], 0xFFFF_FFFF),
            (V_ADD_F32, &[f(0.75), f(0.75)], f(1.0)),
            (V_MUL_F32, &[f(-1.0), f(0.0)], 0),
            (V_ADD_F32, &[f(f32::NAN), 0], 0),
            (V_ADD_F64, &[2f64.to_bits(), 0], 1f64.to_bits()),
            (V_PK_MUL_F16, &[0x4000_3800, 0x4000_3800], 0x3C00_3400),
        ],
    );
}

#[test]
fn float_corner_cases() {
    let (quiet, signalling) = (0x7FC0_0000, 0x7F80_0001);
    check_all(
        plain(),
        &[
            (V_MIN_F32, &[0, f(-0.0)], f(-0.0)),
            (V_MAX_F32, &[f(-0.0), 0], 0),
            (V_MAX_F32, &[quiet, f(2.0)], f(2.0)),
            (V_MAX_F32, &[f(2.0), signalling], 0x7FC0_0001),
            (V_PK_MIN_F16, &[0x7C01_7E00, 0x3C00_3C00], 0x7E01_3C00),
            (V_MED3_F32, &[f(3.0), quiet, f(2.0)], f(2.0)),
            (V_FRACT_F32, &[f(-1e-20)], 0x3F7F_FFFF),
            (V_FREXP_EXP_I32_F32, &[1], -148i32 as u32 as u64),
            (V_FREXP_MANT_F32, &[f(-12.0)], f(-0.75)),
            (V_LDEXP_F32, &[f(1.5), -149i32 as u32 as u64], 2),
            (V_RCP_F32, &[0x007F_FFFF], f(f32::INFINITY)),
            (V_EXP_F32, &[f(-130.0)], 0),
            (V_LOG_F32, &[f(-1.0)], 0xFFC0_0000),
            (V_SIN_F32, &[f(0.25)], f(1.0)),
            (V_SIN_F32, &[0xFF7F_FFFF], 0),
            (V_SIN_F32, &[f(-0.0)], f(-0.0)),
            (V_COS_F32, &[f(2.5)], f(-1.0)),
            (V_MUL_DX9_ZERO_F32, &[0, f(f32::INFINITY)], 0),
            (V_CVT_I32_F32, &[f(-1e20)], 0x8000_0000),
            (V_CVT_U32_F32, &[quiet], 0),
            (V_CVT_PK_RTZ_F16_F32, &[f(1e9), f(-1.0009)], 0xBC00_7BFF),
            (V_CVT_PK_NORM_I16_F32, &[f(-2.0), f(1.0)], 0x7FFF_8001),
            (V_CVT_PK_FP8_F32, &[f(1.0), f(-240.0)], 0xAAAA_FF40),
            (V_CVT_PK_F32_BF8, &[0xC040], f(-1.0) << 32 | f(1.0)),
            (V_DOT2_F32_F16, &[0x4000_3C00, 0x4200_4400, f(0.5)], f(10.5)),
            (V_DOT2ACC_F32_F16, &[0x4000_3C00, 0x4200_4400, f(0.5)], f(10.5)),
            // The product lies halfway between two f16, and an addend too small for f32 to hold decides.
            (V_PK_FMA_F16, &[0x5C10_5C10, 0x5020_5020, 0x8001_0001], 0x7030_7031),
            (V_TRIG_PREOP_F64, &[1f64.to_bits(), 0], 0x3FE4_5F30_6DC9_C882),
            (V_TRIG_PREOP_F64, &[1f64.to_bits(), 1], 0x3C94_A7F0_9D5F_47D4),
        ],
    );
}

#[test]
fn sixteen_bit_results_treat_the_other_half_by_family() {
    check(CDNA, V_ADD_F16, &[0x3C00, 0x3C00], plain(), 0x0000_4000);
    check(RDNA, V_ADD_F16, &[0x3C00, 0x3C00], plain(), 0xAAAA_4000);
    check(CDNA, V_MAD_LEGACY_U16, &[2, 3, 4], plain(), 10);
    check_all(plain(), &[(V_MAD_U16, &[2, 3, 4], 0xAAAA_000A)]);
    check_all(Modifiers { op_sel: 0b1001, ..plain() }, &[(V_MAD_U16, &[0x5_0002, 3, 4], 0x0013_AAAA)]);
    let mix = Modifiers { op_sel: 1, op_sel_hi: 1, neg: 4, ..plain() };
    check_all(mix, &[(V_FMA_MIXHI_F16, &[0x4000_0000, f(3.0), f(1.0)], 0x4500_AAAA)]);
}

#[test]
fn packed_sources_are_selected_and_negated_by_half() {
    let mods = Modifiers { op_sel: 1, op_sel_hi: 2, abs: 2, ..plain() };
    check_all(
        mods,
        &[
            (V_PK_ADD_F16, &[0x4000_3C00, 0x4400_4200], 0xC200_4500),
            (V_PK_ADD_F32, &[f(2.0) << 32 | f(1.0), f(4.0) << 32 | f(3.0)], f(-3.0) << 32 | f(5.0)),
        ],
    );
    check(CDNA, V_PK_MOV_B32, &[2 << 32 | 1, 4 << 32 | 3], Modifiers { op_sel: 1, ..plain() }, 3 << 32 | 2);
}

#[test]
fn sdwa_selects_extends_and_places() {
    for (unused, expected) in
        [(Unused::Pad, 0x0000_8100), (Unused::SignExtend, 0xFFFF_8100), (Unused::Preserve, 0xAAAA_81AA)]
    {
        let extension =
            Extension::Sdwa { dst: Select::Byte1, unused, srcs: [Select::Byte2, Select::Word1], sign_extend: 0 };
        check(CDNA, V_ADD_NC_U32, &[0x0080_0000, 0x0001_0000], Modifiers { extension, ..plain() }, expected);
    }
    let extension =
        Extension::Sdwa { dst: Select::Dword, unused: Unused::Pad, srcs: [Select::Byte3; 2], sign_extend: 1 };
    check(CDNA, V_ADD_NC_U32, &[0xFE00_0000, 0xFE00_0000], Modifiers { extension, ..plain() }, 252);
    check(CDNA, V_LSHRREV_B16, &[0x0100_0000, 0xFE00_0000], Modifiers { extension, ..plain() }, 0x7F);
}

#[test]
fn the_mode_decides_denormals_omod_and_rounding() {
    for target in BOTH {
        let under = |denormals_f32, ieee| {
            Test::new(target).with(|test| test.kernel.mode = FloatMode { denormals_f32, ieee, ..FloatMode::default() })
        };
        let modes = [Denormals::Flush, Denormals::KeepInputs, Denormals::KeepOutputs, Denormals::Keep];
        assert_eq!(
            modes.map(|mode| evaluate(under(mode, true), V_MUL_F32, &[1 << 22, f(2.0)], |_| {})),
            [0, 1 << 23, 0, 1 << 23]
        );
        assert_eq!(
            modes.map(|mode| evaluate(under(mode, true), V_MUL_F32, &[1 << 23, f(0.5)], |_| {})),
            [0, 0, 1 << 22, 1 << 22]
        );
        let doubled = |test| evaluate(test, V_ADD_F32, &[f(1.0), f(2.0)], |inst| inst.mods.omod = 1);
        let tests = [under(Denormals::Flush, false), under(Denormals::Flush, true), under(Denormals::Keep, false)];
        assert_eq!(tests.map(doubled), [f(6.0), f(3.0), f(3.0)]);
        assert_eq!(evaluate(under(Denormals::Keep, false), V_MAX_F32, &[0x7F80_0001, f(2.0)], |_| {}), f(2.0));

        let rounding = |mode| {
            Test::new(target).then(&[inst(S_SETREG_IMM32_B32, NONE, [Operand::Literal(mode)]).with_imm(1 | 3 << 11)])
        };
        let sums = [0, 1, 2, 3].map(|mode| evaluate(rounding(mode), V_ADD_F32, &[f(-1.0), f(-1e-30)], |_| {}));
        assert_eq!(sums, [f(-1.0), f(-1.0), f(-1.0) + 1, f(-1.0)]);
        assert_eq!(evaluate(rounding(1 << 2), V_CVT_F16_F32, &[f(1.0001)], |_| {}) & 0xFFFF, 0x3C01);
    }
}

/// The usual sequence for `v[0] = v[2] / v[4]`, in registers of `dwords` each.
fn division(target: &Target, dwords: u8, [scale, rcp, fma, mul, fmas, fixup]: [Op; 6]) -> Vec<Inst> {
    let [quotient, top, bottom, d, n, r, e] = [0, 2, 4, 6, 8, 10, 12].map(|first| v(first, dwords));
    let (one, vcc) = (Operand::Inline(242), Operand::from(target.vcc()));
    let scaled = |result, value| Inst { defs: [result, vcc], ..inst(scale, NONE, [value, bottom, top]) };
    let error = |factor, goal| Inst { mods: Modifiers { neg: 1, ..plain() }, ..inst(fma, e, [d, factor, goal]) };
    let mut all = vec![scaled(d, bottom), inst(rcp, r, [d]), scaled(n, top)];
    all.extend([error(r, one), inst(fma, r, [e, r, r])].repeat(dwords.into()));
    all.extend([inst(mul, quotient, [n, r]), error(quotient, n)]);
    all.extend([inst(fma, quotient, [e, r, quotient]), error(quotient, n)].repeat(2 - usize::from(dwords)));
    all.extend([inst(fmas, quotient, [e, r, quotient, vcc]), inst(fixup, quotient, [quotient, bottom, top])]);
    all
}

#[test]
fn the_division_sequence_rounds_correctly_at_every_exponent() {
    let (target, mut random) = (Target::parse(CDNA).unwrap(), fastrand::Rng::with_seed(7));
    let single =
        division(&target, 1, [V_DIV_SCALE_F32, V_RCP_F32, V_FMA_F32, V_MUL_F32, V_DIV_FMAS_F32, V_DIV_FIXUP_F32]);
    let double =
        division(&target, 2, [V_DIV_SCALE_F64, V_RCP_F64, V_FMA_F64, V_MUL_F64, V_DIV_FMAS_F64, V_DIV_FIXUP_F64]);
    for _ in 0..400 {
        // Most exponents are near zero or an end of the range, in either format.
        let mut number = || {
            let exponent = [0, 0x3F00_0000, 0x7F00_0000, random.u32(..)][random.usize(..4)];
            exponent ^ random.u32(..) & [0x8000_0000, 0x803F_FFFF, 0x80FF_FFFF, 0x87FF_FFFF][random.usize(..4)]
        };
        let values: Vec<[u32; 4]> = (0..64).map(|_| [(); 4].map(|()| number())).collect();
        let [singles, doubles] = [&single, &double]
            .map(|body| Test::new(CDNA).registers(|register, lane| values[lane][(register + 2) % 4], body));
        for (lane, &[a, b, c, d]) in values.iter().enumerate() {
            let (got, wanted) = (f32::from_bits(singles[0][lane]), f32::from_bits(a) / f32::from_bits(c));
            assert!(
                got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan(),
                "{a:#x} / {c:#x}: {got:e}, not {wanted:e}"
            );
            let join = |low: u32, high: u32| f64::from_bits(u64::from(high) << 32 | u64::from(low));
            let (got, wanted) = (join(doubles[0][lane], doubles[1][lane]), join(a, b) / join(c, d));
            assert!(
                got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan(),
                "{:e} / {:e}: {got:e}",
                join(a, b),
                join(c, d)
            );
        }
    }
}

#[test]
fn scalar_results_and_scc() {
    let rows = [
        (S_ADD_I32, 0x7FFF_FFFF, 1, 0x8000_0000, 1),
        (S_ADD_U32, 0x7FFF_FFFF, 1, 0x8000_0000, 0),
        (S_SUB_U32, 1, 2, 0xFFFF_FFFF, 1),
        (S_LSHL2_ADD_U32, 0x4000_0001, 1, 5, 1),
        (S_LSHL_B32, 0x8000_0000, 33, 0, 0),
        (S_ABSDIFF_I32, 0x8000_0000, 1, 0x7FFF_FFFF, 1),
        (S_BFE_I32, 0x0000_0A00, 4 << 16 | 8, 0xFFFF_FFFA, 1),
        (S_BFE_U32, 0xFFFF_FFFF, 64 << 16 | 4, 0x0FFF_FFFF, 1),
        (S_MIN_I32, 0xFFFF_FFFF, 1, 0xFFFF_FFFF, 1),
        (S_MAX_U32, 1, 0xFFFF_FFFF, 0xFFFF_FFFF, 0),
    ];
    for (target, (op, a, b, result, scc)) in BOTH.into_iter().flat_map(|target| rows.map(|row| (target, row))) {
        let body = [
            inst(S_MOV_B32, s(4, 1), [Operand::dword(a)]),
            inst(op, s(4, 1), [s(4, 1), Operand::dword(b)]),
            inst(S_CSELECT_B32, s(5, 1), [int(1), int(0)]),
            inst(V_MOV_B32, v(0, 1), [s(4, 1)]),
            inst(V_MOV_B32, v(1, 1), [s(5, 1)]),
        ];
        let registers = Test::new(target).registers(|_, _| OLD, &body);
        assert_eq!([registers[0][0], registers[1][0]], [result, scc], "{op:?}");
    }
}

#[test]
fn both_halves_of_a_pair_read_before_either_writes() {
    let mut test = Test::new(RDNA).then(&[inst(V_MOV_B32, v(68, 1), [int(1)]), inst(V_MOV_B32, v(69, 1), [int(2)])]);
    let swap = [inst(V_MOV_B32, v(68, 1), [v(69, 1)]), inst(V_MOV_B32, v(69, 1), [v(68, 1)])];
    encode_dual(&test.target, &swap, &mut test.code).unwrap();
    let registers =
        test.registers(|_, _| OLD, &[inst(V_MOV_B32, v(0, 1), [v(68, 1)]), inst(V_MOV_B32, v(1, 1), [v(69, 1)])]);
    assert_eq!([registers[0][0], registers[1][0]], [2, 1]);
}

#[test]
fn m0_indexes_registers() {
    let relative = [inst(S_MOV_B32, s(124, 1), [int(3)]), inst(V_MOVRELSD_B32, v(1, 1), [v(10, 1)])];
    let indexed = [
        inst(S_MOV_B32, s(4, 1), [int(3)]),
        inst(S_SET_GPR_IDX_ON, NONE, [s(4, 1)]).with_imm(0b1001),
        inst(V_MOV_B32, v(1, 1), [v(10, 1)]),
        Inst::new(S_SET_GPR_IDX_OFF),
    ];
    for (target, body) in [(RDNA, &relative[..]), (CDNA, &indexed[..])] {
        let registers = Test::new(target).registers(|register, _| register as u32, body);
        assert_eq!([registers[1][0], registers[4][0]], [1, 13]);
    }
}
