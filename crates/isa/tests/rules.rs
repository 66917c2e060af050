//! Each rule of the verifier, with an instruction that breaks it and a neighbour that does not.

use wavelift_isa::Position::{Def, Src};
use wavelift_isa::{Extension, Fault, Flags, Inst, Op, Operand, Reg, Select, Target, Unused, verify, verify_dual};

const OFF: Operand = Operand::None;
const LITERAL: Operand = Operand::Literal(1000);

fn s(index: u8, count: u8) -> Operand {
    Reg::sgpr(index, count).into()
}

fn v(index: u8, count: u8) -> Operand {
    Reg::vgpr(index, count).into()
}

fn a(index: u8, count: u8) -> Operand {
    Reg::agpr(index, count).into()
}

fn inst<const N: usize>(op: Op, def: Operand, srcs: [Operand; N]) -> Inst {
    Inst::new(op).with_def(def).with_srcs(srcs)
}

fn long(inst: Inst) -> Inst {
    Inst { long: true, ..inst }
}

#[track_caller]
fn check(target: &str, good: Inst, bad: Inst, fault: Fault) {
    let target = Target::parse(target).unwrap();
    assert_eq!((verify(&target, &good), verify(&target, &bad)), (Ok(()), Err(fault)));
}

#[test]
fn opcodes_and_forms_must_exist() {
    let add = inst(Op::V_ADD3_U32, v(0, 1), [v(1, 1); 3]);
    check("gfx942", add, Inst { op: Op::V_XOR3_B32, ..add }, Fault::NoSuchOpcode);
    check("gfx942", add, long(add), Fault::NoSuchForm);
}

#[test]
fn operands_have_a_file_a_width_and_a_limit() {
    let add = inst(Op::V_ADD_F32, v(0, 1), [s(0, 1), v(1, 1)]);
    check("gfx942", add, add.with_src(1, s(0, 1)), Fault::Kind(Src(1)));
    check("gfx942", add, add.with_src(1, a(0, 1)), Fault::Kind(Src(1)));
    check("gfx942", add, add.with_src(1, OFF), Fault::Kind(Src(1)));
    check("gfx942", add, add.with_src(0, s(Reg::NULL_INDEX, 1)), Fault::Kind(Src(0)));
    check("gfx942", add, add.with_def(v(0, 2)), Fault::Width(Def(0), 1));
    check("gfx942", add.with_src(0, s(101, 1)), add.with_src(0, s(102, 1)), Fault::OutOfRange(Src(0)));
}

#[test]
fn tuples_are_aligned() {
    let load = inst(Op::GLOBAL_LOAD_B64, v(2, 2), [v(4, 2)]);
    check("gfx942", load, load.with_def(v(1, 2)), Fault::Misaligned(Def(0)));
    check("gfx1100", load.with_def(v(1, 2)), load.with_srcs([v(0, 1), OFF, s(1, 2)]), Fault::Misaligned(Src(2)));
    let load = inst(Op::S_LOAD_B128, s(4, 4), [s(0, 2)]);
    check("gfx1100", load, load.with_def(s(6, 4)), Fault::Misaligned(Def(0)));
}

#[test]
fn the_constant_bus_and_literals_are_limited() {
    let fma = |srcs| inst(Op::V_FMA_F32, v(0, 1), srcs);
    check("gfx942", fma([s(0, 1), s(0, 1), v(0, 1)]), fma([s(0, 1), s(1, 1), v(0, 1)]), Fault::ConstantBus);
    check("gfx1100", fma([s(0, 1), LITERAL, LITERAL]), fma([s(0, 1), s(1, 1), LITERAL]), Fault::ConstantBus);
    check("gfx1100", fma([LITERAL; 3]), fma([LITERAL, Operand::Literal(1001), v(0, 1)]), Fault::TwoLiterals);
    let add = inst(Op::V_ADD_F32, v(0, 1), [LITERAL, v(1, 1)]);
    check("gfx942", add, long(add), Fault::Kind(Src(0)));
    let vcc = Operand::Reg(Reg::vcc(1));
    let fmas = inst(Op::V_DIV_FMAS_F32, v(0, 1), [v(0, 1), v(0, 1), s(0, 1), vcc]);
    check("gfx1100", fmas, fmas.with_src(0, vcc), Fault::ConstantBus);
    let shift = inst(Op::V_LSHLREV_B64, v(0, 2), [s(0, 1), v(0, 2)]);
    check("gfx1100", shift, shift.with_src(1, s(2, 2)), Fault::ConstantBus);
    let add = inst(Op::S_ADD_U32, s(0, 1), [LITERAL; 2]);
    check("gfx942", add, add.with_src(0, Operand::Literal(1001)), Fault::TwoLiterals);
}

#[test]
fn short_encodings_imply_vcc_and_reach_half_the_true16_registers() {
    let compare = inst(Op::V_CMP_LT_F32, s(0, 1), [v(0, 1); 2]);
    check("gfx1100", long(compare), compare, Fault::NotVcc(Def(0)));
    let fmas = inst(Op::V_DIV_FMAS_F32, v(0, 1), [v(0, 1), v(0, 1), v(0, 1), Reg::vcc(2).into()]);
    check("gfx942", fmas, fmas.with_src(3, s(0, 2)), Fault::NotVcc(Src(3)));
    let add = inst(Op::V_ADD_F16, v(128, 1), [v(0, 1); 2]);
    check("gfx1100", long(add), add, Fault::OutOfRange(Def(0)));
}

#[test]
fn lane_reads_cannot_write_m0() {
    let read = inst(Op::V_READFIRSTLANE_B32, s(0, 1), [v(0, 1)]);
    check("gfx942", read, read.with_def(Reg::M0), Fault::OutOfRange(Def(0)));
}

#[test]
fn a_division_scales_one_of_its_operands() {
    let mut scale = inst(Op::V_DIV_SCALE_F32, v(0, 1), [v(1, 1), v(2, 1), v(1, 1)]);
    scale.defs[1] = s(0, 2);
    check("gfx942", scale, scale.with_src(0, v(3, 1)), Fault::ScalesNeither);
}

#[test]
fn tied_sources_equal_the_result() {
    let fmac = inst(Op::V_FMAC_F32, v(0, 1), [v(1, 1), v(2, 1), v(0, 1)]);
    check("gfx942", fmac, fmac.with_src(2, v(3, 1)), Fault::NotTied(Src(2)));
}

#[test]
fn early_results_are_apart_from_sources() {
    let wmma = inst(Op::V_WMMA_F32_16X16X16_F16, v(0, 8), [v(8, 8), v(16, 8), v(0, 8)]);
    check("gfx1100", wmma, wmma.with_src(0, v(7, 8)), Fault::EarlyClobber(Src(0)));
    check("gfx1100", wmma.with_src(2, v(24, 8)), wmma.with_src(2, v(1, 8)), Fault::EarlyClobber(Src(2)));
    let mut mad = inst(Op::V_MAD_U64_U32, v(0, 2), [v(2, 1), v(3, 1), v(4, 2)]);
    mad.defs[1] = s(0, 1);
    check("gfx1100", mad, mad.with_src(0, v(1, 1)), Fault::EarlyClobber(Src(0)));
    let sad = inst(Op::V_QSAD_PK_U16_U8, v(0, 2), [v(2, 2), v(4, 1), v(2, 2)]);
    check("gfx942", sad, sad.with_src(1, v(0, 1)), Fault::EarlyClobber(Src(1)));
    let mfma = inst(Op::V_MFMA_F32_32X32X8_F16, a(0, 16), [v(0, 2), v(2, 2), a(0, 16)]);
    check("gfx942", mfma, mfma.with_src(2, a(8, 16)), Fault::EarlyClobber(Src(2)));
    check("gfx942", mfma.with_src(2, Operand::ZERO), mfma.with_src(2, v(16, 16)), Fault::MixedFiles);
}

#[test]
fn a_scalar_load_that_may_be_replayed_keeps_its_address() {
    let load = inst(Op::S_LOAD_B64, s(0, 2), [s(0, 2)]);
    check("gfx942", load.with_def(s(2, 2)), load, Fault::EarlyClobber(Src(0)));
    assert_eq!(verify(&Target::parse("gfx942:xnack-").unwrap(), &load), Ok(()));
}

#[test]
fn fp8_conversions_need_sdwa() {
    let plain = inst(Op::V_CVT_F32_FP8, v(0, 1), [v(1, 1)]);
    let (mut sdwa, srcs) = (plain, [Select::Byte0, Select::Dword]);
    sdwa.mods.extension = Extension::Sdwa { dst: Select::Dword, unused: Unused::Pad, srcs, sign_extend: 0 };
    check("gfx942", sdwa, plain, Fault::NeedsSdwa);
    check("gfx942", sdwa.with_src(0, s(0, 1)), sdwa.with_src(0, Operand::ZERO), Fault::Kind(Src(0)));
}

#[test]
fn modifiers_need_room_and_a_meaning() {
    let mut add = inst(Op::V_ADD_F32, v(0, 1), [v(1, 1); 2]);
    add.mods.neg = 1;
    check("gfx942", long(add), add, Fault::Modifier("neg or abs"));
    check("gfx942", long(add), Inst { op: Op::V_AND_B32, ..long(add) }, Fault::Modifier("neg or abs"));
    let mut select = inst(Op::V_CNDMASK_B16, v(0, 1), [v(1, 1), v(2, 1), s(0, 1)]);
    select.mods.op_sel = 0b1001;
    check("gfx1100", select, select.with_src(2, Reg::exec(1)), Fault::Kind(Src(2)));
    check("gfx1100", select, select.with_src(0, s(1, 1)), Fault::Modifier("op_sel"));
    let dpp = |control| {
        let mut mov = inst(Op::V_MOV_B32, v(0, 1), [v(1, 1)]);
        mov.mods.extension =
            Extension::Dpp { control, row_mask: 15, bank_mask: 15, bound_control: true, fetch_inactive: false };
        mov
    };
    check("gfx1100", dpp(0x111), dpp(0x142), Fault::Modifier("extension"));
    let load = inst(Op::GLOBAL_LOAD_B32, v(0, 1), [v(2, 2)]);
    check("gfx942", load.with_flags(Flags::SC1), load.with_flags(Flags::DLC), Fault::Modifier("flag"));
}

#[test]
fn offsets_are_in_range() {
    let limit = |inst: Inst, good, bad| check("gfx942", inst.with_imm(good), inst.with_imm(bad), Fault::Immediate(bad));
    limit(inst(Op::GLOBAL_LOAD_B32, v(0, 1), [v(2, 2)]), -4096, -4097);
    limit(inst(Op::GLOBAL_LOAD_B32, v(0, 1), [v(2, 2)]), 4095, 4096);
    limit(inst(Op::FLAT_LOAD_B32, v(0, 1), [v(2, 2)]), 0, -1);
    limit(inst(Op::SCRATCH_LOAD_B32, v(0, 1), [OFF, OFF, s(0, 1)]), 0, -4);
    limit(inst(Op::SCRATCH_LOAD_B32, v(0, 1), [v(1, 1)]), -4, 4096);
    limit(inst(Op::BUFFER_LOAD_B32, v(0, 1), [OFF, OFF, Operand::ZERO, s(0, 4)]), 4095, 4096);
    limit(inst(Op::DS_LOAD_B32, v(0, 1), [v(1, 1)]), 65535, 65536);
    limit(inst(Op::S_BUFFER_LOAD_B32, s(4, 1), [s(0, 4)]), 0, -4);
    limit(Inst::new(Op::S_BRANCH), 32767, 32768);
}

#[test]
fn flags_agree_with_operands() {
    let atomic = inst(Op::GLOBAL_ATOMIC_ADD_U32, v(0, 1), [v(2, 2), v(1, 1)]);
    check("gfx1100", atomic.with_flags(Flags::GLC), atomic, Fault::Returning);
    let load = inst(Op::BUFFER_LOAD_B32, v(0, 1), [v(1, 1), OFF, Operand::ZERO, s(0, 4)]);
    check("gfx1100", load.with_flags(Flags::OFFEN), load, Fault::Width(Src(0), 0));
}

#[test]
fn the_halves_of_a_pair_use_different_banks() {
    let mut target = Target::parse("gfx1100").unwrap();
    let mul = |def, first, second| inst(Op::V_MUL_F32, v(def, 1), [v(first, 1), v(second, 1)]);
    assert_eq!(verify_dual(&target, &[mul(0, 4, 8), mul(1, 5, 9)]), Ok(()));
    for second in [mul(2, 5, 9), mul(1, 8, 9), mul(1, 5, 12)] {
        assert_eq!(verify_dual(&target, &[mul(0, 4, 8), second]), Err(Fault::BankConflict));
    }
    let select = inst(Op::V_CNDMASK_B32, v(1, 1), [s(1, 1), v(9, 1), target.vcc().into()]);
    assert_eq!(verify_dual(&target, &[mul(0, 4, 8).with_src(0, target.vcc()), select]), Err(Fault::ConstantBus));
    target.set("wavefrontsize64", true).unwrap();
    assert_eq!(verify_dual(&target, &[mul(0, 4, 8), mul(1, 5, 9)]), Err(Fault::NoSuchForm));
}
