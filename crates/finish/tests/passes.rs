//! Small programs, each with the text that it must become.

mod common;

use common::{OFF, inst, s, v};
use cranelift_entity::EntityRef;
use wavelift_finish::{Error, Fixup, Options, finish};
use wavelift_isa::{Extension, Flags, Inst, Op, Operand, Reg, Target};
use wavelift_mir::{Block, Exit, Item, ItemKind, Memory, Ordering, Program, ProgramBlock, Scope, Spaces, Test};

fn item(kind: ItemKind, memory: Memory) -> Item {
    Item { kind, memory, line: 7 }
}

fn block(insts: &[Inst], exit: Exit) -> ProgramBlock {
    let items = insts.iter().map(|&inst| item(ItemKind::Inst(inst), Memory::default())).collect();
    ProgramBlock { items, exit, loop_depth: 0 }
}

fn jump(to: usize) -> Exit {
    Exit::Jump(Block::new(to))
}

fn branch(test: Test, taken: usize, otherwise: usize) -> Exit {
    Exit::Branch { test, taken: Block::new(taken), otherwise: Block::new(otherwise), optional: test == Test::ExecZero }
}

fn program<const N: usize>(blocks: [ProgramBlock; N]) -> Program {
    Program { blocks: blocks.into_iter().collect(), ..Program::default() }
}

/// The lines of the finished program, joined by semicolons, without the last `s_endpgm`.
fn text(processor: &str, program: Program) -> String {
    let target = Target::parse(processor).unwrap();
    let finished = finish(program, &target, &Options::default()).unwrap();
    let text = finished.assembly(&target, "L", |fixup| format!("symbol{:+}", fixup.addend), |_| None).to_string();
    text.trim_end().trim_end_matches("s_endpgm").trim_end().lines().map(str::trim).collect::<Vec<_>>().join("; ")
}

fn straight(processor: &str, insts: &[Inst]) -> String {
    text(processor, program([block(insts, Exit::End)]))
}

/// The text with every line but the labels, branches, waits and cures shortened to a dot.
fn outline(text: String) -> String {
    let kept = ["L", "s_branch", "s_cbranch", "s_wait", "s_nop", "v_nop", "s_delay", "s_barrier", "s_endpgm"];
    let lines = text.split("; ").map(|line| if kept.iter().any(|start| line.starts_with(start)) { line } else { "." });
    lines.collect::<Vec<_>>().join(" ")
}

fn long(inst: Inst) -> Inst {
    Inst { long: true, ..inst }
}

fn load(def: u8) -> Inst {
    inst(Op::GLOBAL_LOAD_B32, v(def, 1), [v(100, 2)])
}

fn lds_load(def: u8) -> Inst {
    inst(Op::DS_LOAD_B32, v(def, 1), [v(100, 1)])
}

fn read(src: u8) -> Inst {
    inst(Op::V_NOT_B32, v(90, 1), [v(src, 1)])
}

fn compare() -> Inst {
    inst(Op::S_CMP_EQ_U32, OFF, [s(0, 1), Operand::ZERO])
}

#[test]
fn waits_are_as_loose_as_the_order_allows() {
    let waits = |insts: &[Inst]| outline(straight("gfx1100", insts));
    assert_eq!(
        waits(&[load(0), load(1), read(0), read(0), read(1)]),
        ". . s_waitcnt vmcnt(1) . . s_waitcnt vmcnt(0) ."
    );
    assert_eq!(waits(&[load(0), load(0), lds_load(0)]), ". . s_waitcnt vmcnt(0) .");
    let scalar = inst(Op::S_LOAD_B32, s(4, 1), [s(0, 2)]);
    assert_eq!(waits(&[lds_load(0), lds_load(1), read(0)]), ". . s_waitcnt lgkmcnt(1) .");
    assert_eq!(waits(&[scalar, lds_load(0), lds_load(1), read(0)]), ". . . s_waitcnt lgkmcnt(0) .");
    let flat = inst(Op::FLAT_LOAD_B32, v(0, 1), [v(100, 2)]);
    assert_eq!(waits(&[flat, load(1), read(0)]), ". . s_waitcnt vmcnt(0) lgkmcnt(0) .");
    let many: Vec<_> = (0..70).map(load).chain([read(0)]).collect();
    assert!(waits(&many).ends_with("s_waitcnt vmcnt(62) ."));
}

#[test]
fn stores_count_where_they_share_the_counter() {
    let code = [load(0), read(9), inst(Op::GLOBAL_STORE_B32, OFF, [v(100, 2), v(9, 1)]), read(0)];
    assert_eq!(outline(straight("gfx942", &code)), ". . . s_waitcnt vmcnt(1) .");
    assert_eq!(outline(straight("gfx1100", &code)), ". . . s_waitcnt vmcnt(0) .");
}

#[test]
fn waits_cover_every_path() {
    let entry = block(&[load(0), load(1), compare()], branch(Test::SccSet, 2, 1));
    let diamond = program([entry, block(&[load(2)], jump(2)), block(&[read(0)], Exit::End)]);
    assert_eq!(outline(text("gfx1100", diamond)), ". . . s_cbranch_scc1 L0 . L0: s_waitcnt vmcnt(1) .");

    let body = block(&[read(0), read(1), load(1), load(2), compare()], branch(Test::SccSet, 1, 2));
    let looped = program([block(&[lds_load(0)], jump(1)), body, block(&[], Exit::End)]);
    let expected = ". s_waitcnt lgkmcnt(0) L0: . s_waitcnt vmcnt(1) . . . . s_cbranch_scc1 L0";
    assert_eq!(outline(text("gfx1100", looped)), expected);
}

#[test]
fn memory_dependences_are_awaited() {
    assert_eq!(outline(straight("gfx1100", &[load(0), Inst::new(Op::BUFFER_GL0_INV)])), ". s_waitcnt vmcnt(0) .");
    let to_lds = inst(Op::GLOBAL_LOAD_LDS_B32, OFF, [v(100, 2)]);
    assert_eq!(outline(straight("gfx942", &[to_lds, lds_load(0)])), ". s_waitcnt vmcnt(0) .");
    let store = inst(Op::GLOBAL_STORE_B32, OFF, [v(100, 2), v(9, 1)]);
    for (object, expected) in [(1, ". s_waitcnt lgkmcnt(0) ."), (2, ". .")] {
        let mut code = block(&[inst(Op::S_LOAD_B32, s(4, 1), [s(0, 2)]), store], Exit::End);
        code.items[0].memory = Memory { spaces: Spaces::GLOBAL, object: 1, ..Memory::default() };
        code.items[1].memory = Memory { object, ..code.items[0].memory };
        assert_eq!(outline(text("gfx942", program([code]))), expected);
    }
}

#[test]
fn a_fence_waits_only_for_the_spaces_that_it_names() {
    let fenced = |processor, spaces, scope, ordering| {
        let mut code = block(&[load(0), lds_load(1), Inst::new(Op::S_BARRIER)], Exit::End);
        code.items.insert(2, item(ItemKind::Fence, Memory { spaces, scope, ordering, ..Memory::default() }));
        text(processor, program([code])).splitn(3, "; ").last().unwrap().to_string()
    };
    assert_eq!(fenced("gfx1100", Spaces::LDS, Scope::Workgroup, Ordering::Release), "s_waitcnt lgkmcnt(0); s_barrier");
    assert_eq!(
        fenced("gfx1100", Spaces::all(), Scope::Workgroup, Ordering::AcqRel),
        "s_waitcnt vmcnt(0) lgkmcnt(0); buffer_gl0_inv; s_barrier"
    );
    assert_eq!(
        fenced("gfx942", Spaces::GLOBAL, Scope::Agent, Ordering::SeqCst),
        "buffer_wbl2 sc1; s_waitcnt vmcnt(0); buffer_inv sc1; s_barrier"
    );
}

#[test]
fn wait_states_separate_hazards() {
    let mask = long(inst(Op::V_CMP_EQ_U32, s(0, 2), [v(0, 1); 2]));
    let mfma = |op, dwords, accumulator| inst(op, v(0, dwords), [v(40, 2), v(42, 2), v(accumulator, dwords)]);
    let (small, large) = (mfma(Op::V_MFMA_F32_16X16X16_F16, 4, 0), mfma(Op::V_MFMA_F32_32X32X8_F16, 16, 16));
    let write = |def| inst(Op::V_NOT_B32, v(def, 1), [v(99, 1)]);
    let dot = inst(Op::V_DOT4C_I32_I8, v(0, 1), [v(1, 1), v(1, 1), v(0, 1)]);
    let mut dpp = read(0);
    dpp.mods.extension =
        Extension::Dpp { control: 0x111, row_mask: 15, bank_mask: 15, bound_control: true, fetch_inactive: false };
    let cases = [
        (mask, inst(Op::GLOBAL_LOAD_B32, v(1, 1), [v(0, 1), OFF, s(0, 2)]), 5),
        (mask, long(inst(Op::V_CNDMASK_B32, v(1, 1), [v(0, 1), v(0, 1), s(0, 2)])), 2),
        (mask, inst(Op::V_READLANE_B32, s(9, 1), [v(1, 1), s(0, 1)]), 4),
        (write(0), dpp, 2),
        (write(0), inst(Op::V_READFIRSTLANE_B32, s(9, 1), [v(0, 1)]), 1),
        (inst(Op::V_RCP_F32, v(0, 1), [v(1, 1)]), read(0), 1),
        (inst(Op::V_PK_ADD_F16, v(0, 1), [v(1, 1); 2]), read(0), 1),
        (inst(Op::GLOBAL_STORE_B128, OFF, [v(100, 2), v(0, 4)]), write(3), 2),
        (inst(Op::V_DOT4_I32_I8, v(0, 1), [v(1, 1); 3]), read(0), 3),
        (dot, dot, 0),
        (dot, long(dot.with_flags(Flags::CLAMP)), 3),
        (write(40), small, 2),
        (small, small, 0),
        (small, read(3), 7),
        (large, read(3), 11),
        (large, small, 9),
        (large, write(16), 7),
        (inst(Op::S_MOV_B32, Reg::M0.into(), [s(0, 1)]), inst(Op::GLOBAL_LOAD_LDS_B32, OFF, [v(100, 2)]), 1),
        (load(0), load(100), 1),
        (load(0), load(1), 0),
    ];
    for (first, second, states) in cases {
        let expected = if states == 0 { ". .".into() } else { format!(". s_nop {} .", states - 1) };
        assert_eq!(outline(straight("gfx942", &[first, second])), expected, "{:?}, {:?}", first.op, second.op);
    }
    assert_eq!(outline(straight("gfx942:xnack-", &[load(0), load(100)])), ". .");

    let body = block(&[read(3), small, compare()], branch(Test::SccSet, 1, 2));
    let looped = program([block(&[write(50)], jump(1)), body, block(&[], Exit::End)]);
    assert_eq!(outline(text("gfx942", looped)), ". L0: s_nop 4 . . . s_cbranch_scc1 L0");
}

#[test]
fn interlocked_processors_have_cures_of_their_own() {
    let cured = |insts: &[Inst]| outline(straight("gfx1100", insts));
    let reciprocal = inst(Op::V_RCP_F32, v(0, 1), [v(1, 1)]);
    assert_eq!(cured(&[reciprocal, read(0), read(0)]), ". s_waitcnt_depctr 0xfff . .");
    assert_eq!(cured(&[reciprocal, load(5), read(0)]), ". . s_delay_alu 5 .");
    let wmma = |def, first| inst(Op::V_WMMA_F32_16X16X16_F16, v(def, 8), [v(first, 8), v(40, 8), v(def, 8)]);
    assert_eq!(cured(&[wmma(0, 16), wmma(0, 16), wmma(8, 0)]), ". s_delay_alu 0x121 . v_nop_e32 .");
    let permute = inst(Op::V_PERMLANE64_B32, v(1, 1), [v(2, 1)]);
    let text = straight("gfx1100", &[inst(Op::V_CMPX_EQ_U32, OFF, [v(0, 1); 2]), permute]);
    assert!(text.contains("v_mov_b32_e32 v2, v2"), "{text}");
}

#[test]
fn one_delay_serves_two_dependences() {
    assert_eq!(outline(straight("gfx1100", &[read(0), read(90), read(90)])), ". s_delay_alu 0x91 . .");
    assert_eq!(outline(straight("gfx1100", &[read(0), read(1)])), ". .");
}

#[test]
fn instructions_shrink() {
    let (literal, used) = (Operand::Literal(1000), inst(Op::V_NOT_B32, v(0, 1), [s(0, 1)]));
    let cases = [
        (long(inst(Op::V_SUB_F32, v(0, 1), [v(1, 1), s(2, 1)])), "v_subrev_f32_e32 v0, s2, v1"),
        (long(inst(Op::V_ADD_F16, v(128, 1), [v(1, 1); 2])), "v_add_f16_e64 v128.l, v1.l, v1.l"),
        (inst(Op::V_FMA_F32, v(0, 1), [v(1, 1), v(2, 1), v(0, 1)]), "v_fmac_f32_e32 v0, v1, v2"),
        (inst(Op::V_FMA_F32, v(0, 1), [literal, v(1, 1), v(2, 1)]), "v_fmamk_f32 v0, v1, 0x3e8, v2"),
        (inst(Op::V_FMA_F32, v(0, 1), [v(1, 1), s(2, 1), literal]), "v_fmaak_f32 v0, s2, v1, 0x3e8"),
        (inst(Op::S_MOV_B32, s(0, 1), [literal]), "s_movk_i32 s0, 0x3e8"),
        (inst(Op::S_MOV_B32, s(0, 1), [Operand::Literal(0x8000)]), "s_mov_b32 s0, 0x8000"),
        (inst(Op::S_MOV_B32, s(0, 1), [Operand::Literal(1 << 31)]), "s_brev_b32 s0, 1"),
        (inst(Op::S_ADD_I32, s(0, 1), [literal, s(0, 1)]), "s_addk_i32 s0, 0x3e8"),
    ];
    for (inst, expected) in cases {
        assert_eq!(straight("gfx1100", &[inst, used]).split("; ").next(), Some(expected));
    }
    let select = inst(Op::S_CSELECT_B32, s(0, 1), [s(1, 1), s(2, 1)]);
    let compared = straight("gfx942", &[inst(Op::S_CMP_LT_U32, OFF, [literal, s(0, 1)]), select, used]);
    assert!(compared.starts_with("s_cmpk_gt_u32 s0, 0x3e8"), "{compared}");
}

#[test]
fn only_independent_instructions_pair() {
    let mul = |def, first, second| long(inst(Op::V_MUL_F32, v(def, 1), [v(first, 1), v(second, 1)]));
    assert_eq!(
        straight("gfx1100", &[mul(0, 4, 9), read(20), mul(1, 8, 5)]),
        "v_dual_mul_f32 v0, v4, v9 :: v_dual_mul_f32 v1, v5, v8; v_not_b32_e32 v90, v20"
    );
    for (between, second) in [(read(20), mul(1, 5, 0)), (read(1), mul(1, 5, 8)), (read(20), mul(1, 90, 8))] {
        assert!(!straight("gfx1100", &[mul(0, 4, 9), between, second]).contains("dual"));
    }
}

#[test]
fn branches_are_threaded_inverted_and_dropped() {
    let skipping = |body: &[Inst], on_edge: &[Inst]| {
        let entry = block(&[], branch(Test::ExecZero, 2, 1));
        let blocks = [entry, block(body, jump(3)), block(on_edge, jump(3)), block(&[read(9)], Exit::End)];
        outline(text("gfx942", program(blocks)))
    };
    let lane = inst(Op::V_READFIRSTLANE_B32, s(0, 1), [v(0, 1)]);
    assert_eq!(skipping(&[read(0)], &[]), ". .");
    assert_eq!(skipping(&[lane], &[]), "s_cbranch_execz L0 . L0: .");
    assert_eq!(skipping(&[read(0); 7], &[]), "s_cbranch_execz L0 . . . . . . . L0: .");
    assert_eq!(skipping(&[read(0)], &[read(1)]), "s_cbranch_execz L0 . s_branch L1 L0: . L1: .");

    let body = block(&[read(0)], branch(Test::ExecZero, 2, 1));
    let looped = program([body, block(&[], jump(0)), block(&[], Exit::End), block(&[read(1)], Exit::End)]);
    assert_eq!(outline(text("gfx942", looped)), "L0: . s_cbranch_execnz L0");
}

#[test]
fn unused_exec_writes_go() {
    let set = |from| inst(Op::S_MOV_B64, Reg::exec(2).into(), [s(from, 2)]);
    assert_eq!(straight("gfx942", &[set(0), set(2), read(0), set(4)]), "s_mov_b64 exec, s[2:3]; v_not_b32_e32 v90, v0");
}

#[test]
fn symbol_addresses_leave_fixups() {
    let mut code = block(&[], Exit::End);
    code.items
        .push(item(ItemKind::SymbolAddress { result: Reg::sgpr(2, 2), symbol: 5, addend: 16 }, Memory::default()));
    let finished = finish(program([code.clone()]), &Target::parse("gfx942").unwrap(), &Options::default()).unwrap();
    let fixup = |offset, is_high_half, addend| Fixup { offset, is_high_half, symbol: 5, addend };
    assert_eq!(finished.fixups, [fixup(8, false, 20), fixup(16, true, 28)]);
    let expected = "s_getpc_b64 s[2:3]; s_add_u32 s2, s2, symbol+20; s_addc_u32 s3, s3, symbol+28";
    assert_eq!(text("gfx942", program([code])), expected);
}

#[test]
fn far_branches_go_through_the_reserved_pair() {
    let spanning = |dwords, far_branch_pair| {
        let entry = block(&[compare()], branch(Test::SccSet, 2, 1));
        Program {
            far_branch_pair,
            ..program([entry, block(&vec![read(0); dwords], jump(2)), block(&[read(1)], Exit::End)])
        }
    };
    assert!(text("gfx942", spanning(32767, None)).starts_with("s_cmp_eq_u32 s0, 0; s_cbranch_scc1 L0; v_not"));
    let expected = "s_cmp_eq_u32 s0, 0; s_cbranch_scc0 L0; s_getpc_b64 s[8:9]; s_add_u32 s8, s8, 0x20014; \
                    s_addc_u32 s9, s9, lit(0x0); s_setpc_b64 s[8:9]; L0:; v_not";
    assert_eq!(&text("gfx942", spanning(32768, Some(Reg::sgpr(8, 2))))[..expected.len()], expected);
    let target = Target::parse("gfx942").unwrap();
    assert_eq!(finish(spanning(32768, None), &target, &Options::default()).unwrap_err(), Error::NoFarBranchPair);
}

#[test]
fn an_illegal_instruction_is_an_error_with_its_line() {
    let code = program([block(&[load(0).with_flags(Flags::DLC)], Exit::End)]);
    let error = finish(code, &Target::parse("gfx942").unwrap(), &Options::default()).unwrap_err();
    assert!(matches!(error, Error::Illegal { line: 7, ref text, .. } if text.ends_with("dlc")), "{error}");
}

#[test]
fn a_join_takes_the_nearest_matrix_result_for_the_slowest() {
    let product = |op, dwords| inst(op, v(0, dwords), [v(40, 2), v(42, 2), Operand::ZERO]);
    let (slow, fast) = (product(Op::V_MFMA_F32_32X32X8_F16, 16), product(Op::V_MFMA_F32_16X16X16_F16, 4));
    let nops = |far: Inst| {
        let far = block(&[far, Inst::new(Op::S_NOP).with_imm(9)], jump(3));
        let entry = block(&[compare()], branch(Test::SccSet, 2, 1));
        outline(text("gfx942", program([entry, far, block(&[fast], jump(3)), block(&[read(0)], Exit::End)])))
    };
    assert!(nops(fast).ends_with("L1: s_nop 6 ."), "{}", nops(fast));
    assert!(nops(slow).ends_with("L1: s_nop 10 ."), "{}", nops(slow));
}
