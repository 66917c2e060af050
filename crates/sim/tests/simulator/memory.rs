//! Loads, stores and atomics. Byte `n` of the buffer `data` starts as `n`.

use wavelift_isa::{Flags, Inst, Op::*, Operand, Special};

use crate::harness::*;

/// The first lane of v0 to v3 after `body`, with v8 and on set to `inputs` and only that lane active.
fn first_lane(target: &str, inputs: &[u32], body: &[Inst]) -> [u32; 4] {
    let test = Test::new(target);
    let off = inst(S_MOV_B32, s(127, 1), [int(0)]);
    let body = [&test.exec(1), &[off][..], body].concat();
    let registers = test.registers(|register, _| inputs.get(register.wrapping_sub(8)).copied().unwrap_or(OLD), &body);
    [0, 1, 2, 3].map(|register| registers[register][0])
}

#[test]
fn narrow_and_unaligned_loads() {
    for target in BOTH {
        let load = |op, result, offset| inst(op, v(result, 1), [v(8, 1), NONE, DATA]).with_imm(offset);
        let body = [load(GLOBAL_LOAD_I8, 0, 0), load(GLOBAL_LOAD_U16, 1, 1), load(GLOBAL_LOAD_B32, 2, -3)];
        assert_eq!(first_lane(target, &[130], &body), [0xFFFF_FF82, 0x8483, 0x8281_807F, OLD]);
    }
}

#[test]
fn a_d16_load_keeps_the_other_half_only_without_sram_ecc() {
    let load = [inst(GLOBAL_LOAD_D16_HI_I8, v(0, 1), [v(8, 1), v(0, 1), DATA])];
    let [kept, off, on, any] =
        [RDNA, "gfx942:sramecc-", "gfx942:sramecc+", CDNA].map(|target| first_lane(target, &[130], &load)[0]);
    assert_eq!([kept, off, on], [0xFF82_AAAA, 0xFF82_AAAA, 0xFF82_0000]);
    assert!(any >> 16 == 0xFF82 && any != kept && any != on);
}

#[test]
fn buffer_ranges_are_checked_by_dword_and_by_family() {
    for (target, control, third) in [(CDNA, 0x0002_7000, 0x0F0E_0D0C), (RDNA, 0x3102_7000, 0)] {
        let body = [
            inst(S_MOV_B64, s(4, 2), [DATA]),
            inst(S_MOV_B32, s(6, 1), [int(12)]),
            inst(S_MOV_B32, s(7, 1), [Operand::Literal(control)]),
            inst(BUFFER_LOAD_B128, v(0, 4), [v(8, 1), NONE, int(4), s(4, 4)]).with_flags(Flags::OFFEN),
        ];
        assert_eq!(first_lane(target, &[0], &body), [0x0706_0504, 0x0B0A_0908, third, 0]);
        assert_eq!(first_lane(target, &[0x8000_0000], &body), [0; 4]);
    }
}

#[test]
fn each_lane_of_a_flat_access_finds_its_own_memory() {
    for target in BOTH {
        let set_high = |lane, high| inst(V_WRITELANE_B32, v(9, 1), [high, int(lane), v(9, 1)]);
        let test = Test::new(target);
        let body = [
            inst(S_MOV_B64, s(4, 2), [Operand::Special(Special::SharedBase)]),
            inst(S_MOV_B64, s(6, 2), [Operand::Special(Special::PrivateBase)]),
            inst(V_WRITELANE_B32, v(8, 1), [s(42, 1), int(0), v(8, 1)]),
            set_high(0, s(43, 1)),
            set_high(1, s(5, 1)),
            set_high(2, s(7, 1)),
            inst(FLAT_STORE_B32, NONE, [v(8, 2), v(10, 1)]).with_imm(8),
            inst(GLOBAL_LOAD_B32, v(0, 1), [v(11, 1), NONE, DATA]).with_imm(8),
            inst(DS_LOAD_B32, v(1, 1), [v(11, 1)]).with_imm(8),
            inst(SCRATCH_LOAD_B32, v(2, 1), [v(11, 1)]).with_imm(8),
        ];
        let body = [&test.exec(7), &[inst(S_MOV_B32, s(127, 1), [int(0)])][..], &body].concat();
        let registers = test.registers(|register, lane| if register == 10 { 50 + lane as u32 } else { 0 }, &body);
        assert_eq!([registers[0][0], registers[1][0], registers[2][2]], [50, 51, 52]);
        assert_ne!(registers[2][1], 52);
    }
}

#[test]
fn lds_atomics() {
    let denormal = 1;
    let rows = [
        (CDNA, DS_CMPST_RTN_B32, [5, 5, 9], 9),
        (RDNA, DS_CMPSTORE_RTN_B32, [5, 9, 5], 9),
        (RDNA, DS_CMPSTORE_RTN_B32, [5, 5, 9], 5),
        (CDNA, DS_INC_RTN_U32, [5, 5, 0], 0),
        (CDNA, DS_DEC_RTN_U32, [0, 7, 0], 7),
        (RDNA, DS_MIN_RTN_I32, [1, u32::MAX, 0], u32::MAX),
        (RDNA, DS_MSKOR_RTN_B32, [0xFF, 0x0F, 0x100], 0x1F0),
        (CDNA, DS_ADD_RTN_F32, [denormal, denormal, 0], 2),
        (CDNA, DS_PK_ADD_RTN_F16, [0x3C00_4000, 0x3C00_3C00, 0], 0x4000_4200),
        (RDNA, DS_MAX_RTN_F32, [0x7FC0_0000, 0x3F80_0000, 0], 0x3F80_0000),
    ];
    for (target, op, [old, first, second], new) in rows {
        let third = if op.info().srcs[2].is_some() { v(11, 1) } else { NONE };
        let body = [
            inst(DS_STORE_B32, NONE, [v(8, 1), v(9, 1)]),
            inst(op, v(0, 1), [v(8, 1), v(10, 1), third]),
            inst(DS_LOAD_B32, v(1, 1), [v(8, 1)]),
        ];
        assert_eq!(first_lane(target, &[16, old, first, second], &body)[..2], [old, new], "{op:?}");
    }
}

#[test]
fn global_atomics_swap_pairs_and_flush_sums() {
    for target in BOTH {
        let body = [
            inst(GLOBAL_ATOMIC_CMPSWAP_B64, v(0, 2), [v(12, 1), v(8, 4), DATA]).with_flags(Flags::GLC),
            inst(GLOBAL_ATOMIC_ADD_F32, NONE, [v(12, 1), v(8, 1), DATA]),
            inst(GLOBAL_LOAD_B64, v(2, 2), [v(12, 1), NONE, DATA]),
        ];
        assert_eq!(first_lane(target, &[1, 2, 0x0302_0100, 0x0706_0504, 0], &body), [0x0302_0100, 0x0706_0504, 0, 2]);
    }
}

#[test]
fn a_paired_load_may_overwrite_its_address() {
    let body = [
        inst(DS_STORE_2ADDR_STRIDE64_B32, NONE, [v(8, 1), v(9, 1), v(10, 1)]).with_imm(1 << 8),
        inst(V_MOV_B32, v(0, 1), [v(8, 1)]),
        inst(DS_LOAD_2ADDR_B32, v(0, 2), [v(0, 1)]).with_imm(64),
    ];
    assert_eq!(first_lane(RDNA, &[4, 11, 22], &body)[..2], [22, 11]);
}

#[test]
fn a_load_to_lds_puts_each_lane_after_the_last() {
    let body = [
        inst(S_MOV_B32, s(124, 1), [int(64)]),
        inst(GLOBAL_LOAD_LDS_U8, NONE, [v(1, 1), NONE, DATA]).with_imm(4),
        wait(),
        inst(V_LSHLREV_B32, v(1, 1), [int(2), v(1, 1)]),
        inst(DS_LOAD_B32, v(0, 1), [v(1, 1)]).with_imm(68),
    ];
    assert_eq!(Test::new(CDNA).registers(|_, lane| lane as u32, &body)[0], Vec::from_iter(4..68));
}
