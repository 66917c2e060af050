//! Single instructions: what the printer writes reads back, and so do the other ways to write it.

#[path = "../../isa/tests/common/mod.rs"]
mod samples;
mod spellings;

use wavelift_asm::assemble_fragment;
use wavelift_isa::{Target, decode};

#[test]
fn the_text_of_every_form_of_every_opcode_assembles_to_its_code() {
    for target in samples::targets() {
        for bundle in samples::samples(&target, 3) {
            let text = bundle.display(&target).to_string();
            assert_eq!(assemble_fragment(&text, &target), Ok(samples::bytes(&target, &bundle)), "{target}: {text}");
        }
    }
}

#[test]
fn other_spellings_mean_the_printed_one() {
    for (processor, written, printed) in spellings::all() {
        let target = Target::parse(processor).unwrap();
        let code = assemble_fragment(written, &target).unwrap_or_else(|error| panic!("{written}: {error}"));
        assert_eq!(decode(&target, &code).unwrap().0.display(&target).to_string(), printed, "{written}");
    }
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("gfx942", "v_plus v0, v1", "unknown instruction `v_plus`"),
        ("gfx942", "s_clause 1", "gfx942 has no instruction `s_clause`"),
        ("gfx942", "image_load v0, v1, s[0:7]", "not supported"),
        ("gfx942", "v_mov_b32 v0", "takes 2 operands, not 1"),
        ("gfx942", "v_mov_b32 v256, 0", "has 256 `v` registers"),
        ("gfx942", "s_mov_b32 s0, v0", "operand 2 is of a kind"),
        ("gfx942", "v_mov_b64 v[1:2], 0", "operand 1 is not aligned"),
        ("gfx942", "v_add_f32 v0, s0, s1", "constant bus"),
        ("gfx942", "v_add_f16 v0, 1e9, v0", "operand 2"),
        ("gfx942", "s_mov_b32 s0, 0x100000000", "does not fit in 32 bits"),
        ("gfx942", "s_movk_i32 s0, 0x10000", "out of range"),
        ("gfx942", "s_waitcnt lgkmcnt(16)", "from 0 to 15"),
        ("gfx942", "global_load_dword v0, v[0:1], off glc", "`glc` is no register, modifier or number"),
        ("gfx942", "global_load_dword v0, v[0:1], off offset:4096", "4096 is out of range"),
        ("gfx942", "v_mov_b32_dpp v0, v1 row_mask:1", "needs a DPP pattern"),
        ("gfx942", "v_mov_b32 v0, v1 row_share:1", "has no such `row_share`"),
        ("gfx942", "v_mov_b32 v0, V1", "`V1` is no register"),
        ("gfx942", "s_mov_b32 s0, 1 / 0", "divisor"),
        ("gfx1100", "s_getreg_b32 s0, hwreg(HW_REG_XCC_ID)", "a hardware register of gfx1100"),
        ("gfx1100", "v_mov_b32 v0.h, v1", "half of a register"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v2", "same register bank"),
        ("gfx1201", "s_barrier", "gfx1201 has no instruction `s_barrier`"),
        ("gfx1201", "global_load_b32 v0, v[0:1], off glc", "`glc`"),
        ("gfx1030", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2", "gfx1030 has no instruction"),
        ("gfx90a", "v_mov_b64 v[0:1], 0", "gfx90a has no instruction `v_mov_b64`"),
        ("gfx1100", "s_add_u32 s0, later, 0x1234", "two different literals"),
    ];
    for (processor, text, cause) in cases {
        let error = assemble_fragment(&format!("s_nop 0\n{text}"), &Target::parse(processor).unwrap()).unwrap_err();
        assert!(error.line == 2 && error.cause.contains(cause), "{text}: {error}");
    }
}
