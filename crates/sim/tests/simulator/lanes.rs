//! EXEC, and what moves data between lanes.

use wavelift_isa::{Extension, Inst, Op::*, Operand};

use crate::harness::*;

/// v0 after `body`, in the `wanted` lanes, when lane 2 is off. v1 holds 100 and the lane's number, and v2 the address of
/// the lane after next.
#[track_caller]
fn check<const N: usize>(target: &str, body: Inst, wanted: [(usize, u32); N]) {
    let test = Test::new(target);
    let body = [test.exec(!4), vec![body]].concat();
    let initial = |register, lane| [OLD, 100 + lane as u32, 4 * (lane as u32 + 2)].get(register).copied().unwrap_or(0);
    let registers = test.registers(initial, &body);
    assert_eq!(wanted.map(|(lane, _)| (lane, registers[0][lane])), wanted);
}

fn moved(extension: Extension) -> Inst {
    let mut inst = inst(V_MOV_B32, v(0, 1), [v(1, 1)]);
    inst.mods.extension = extension;
    inst
}

fn dpp(control: u16, row_mask: u8, bound_control: bool, fetch_inactive: bool) -> Inst {
    moved(Extension::Dpp { control, row_mask, bank_mask: 15, bound_control, fetch_inactive })
}

#[test]
fn dpp_heeds_bounds_masks_and_inactive_lanes() {
    for target in BOTH {
        check(target, dpp(0x111, 15, false, false), [(0, OLD), (1, 100), (2, OLD), (3, OLD), (16, OLD), (17, 116)]);
        check(target, dpp(0x111, 1, true, false), [(0, 0), (1, 100), (2, OLD), (3, 0), (17, OLD)]);
        check(target, dpp(0x123, 15, false, false), [(0, 113), (19, 116)]);
        check(target, dpp(0b00_01_10_11, 15, false, false), [(4, 107), (5, 106)]);
    }
    check(RDNA, dpp(0x111, 15, false, true), [(3, 102)]);
    check(RDNA, dpp(0x165, 15, false, false), [(16, 121)]);
    check(
        RDNA,
        moved(Extension::Dpp8 { lanes: [0b010_111, 0, 0], fetch_inactive: false }),
        [(0, 107), (1, 0), (9, 110)],
    );
    check(CDNA, dpp(0x142, 0b1010, false, false), [(5, OLD), (20, 115), (40, OLD), (63, 147)]);
    check(CDNA, dpp(0x143, 0b1100, false, false), [(20, OLD), (32, 131), (63, 131)]);
    check(CDNA, dpp(0x13C, 15, false, false), [(0, 163), (32, 131)]);
}

#[test]
fn permutations() {
    for (target, last) in [(CDNA, 63), (RDNA, 31)] {
        check(target, inst(DS_BPERMUTE_B32, v(0, 1), [v(2, 1), v(1, 1)]), [(0, 0), (1, 103), (2, OLD), (last, 101)]);
        check(target, inst(DS_PERMUTE_B32, v(0, 1), [v(2, 1), v(1, 1)]), [(3, 101), (4, 0), (1, 100 + last as u32)]);
        check(target, inst(DS_SWIZZLE_B32, v(0, 1), [v(1, 1)]).with_imm(16 << 10 | 31), [(1, 117), (18, 0)]);
        check(
            target,
            inst(DS_SWIZZLE_B32, v(0, 1), [v(1, 1)]).with_imm(0xC000 | 1 << 10 | 1 << 5),
            [(0, 131), (5, 104)],
        );
        check(target, inst(V_WRITELANE_B32, v(0, 1), [int(7), int(2), v(0, 1)]), [(1, OLD), (2, 7)]);
        check(target, inst(V_MBCNT_LO_U32_B32, v(0, 1), [int(-1), v(3, 1)]), [(5, 5), (31, 31)]);
    }
    let exchange = inst(V_PERMLANEX16_B32, v(0, 1), [v(1, 1), Operand::Literal(0x7654_3210), int(1), v(0, 1)]);
    check(RDNA, exchange, [(1, 117), (8, 117), (9, 116), (17, 101), (18, OLD)]);
}

#[test]
fn wave64_on_rdna_swaps_its_halves() {
    let test = Test::empty(RDNA).with(|test| {
        test.target.set("wavefrontsize64", true).unwrap();
        test.launch.group_size[0] = 64;
    });
    let test = test.then(&[inst(S_LOAD_B128, s(40, 4), [s(0, 2), NONE]), wait()]);
    let registers = test.registers(|_, lane| lane as u32, &[inst(V_PERMLANE64_B32, v(0, 1), [v(0, 1)])]);
    assert_eq!([registers[0][1], registers[0][40]], [33, 8]);
}

#[test]
fn a_comparison_gives_zero_for_inactive_lanes() {
    for target in BOTH {
        let test = Test::new(target);
        let compare = inst(V_CMP_GT_U32, test.target.vcc().into(), [int(4), v(1, 1)]);
        let body = [test.exec(!4), vec![compare, inst(V_MOV_B32, v(0, 1), [s(106, 1)])]].concat();
        assert_eq!(test.registers(|_, lane| lane as u32, &body)[0][0], 0b1011);
    }
}
