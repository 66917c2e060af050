//! Ways to write an instruction, each with the way that it is printed.

const CDNA: &str = r#"
V_PERM_B32 v0, v1, v2, v3; => v_perm_b32 v0, v1, v2, v3
v_add_f32 v0, v1, s2 => v_add_f32_e64 v0, v1, s2
v_add_f32 v0, -|1.5|, v1 => v_add_f32_e32 v0, 0xbfc00000, v1
v_add_f32 v0, neg(2.0), abs(v1) => v_add_f32_e64 v0, neg(2.0), |v1|
v_add_f32 v0, 0x3f800000, v1 mul:2 => v_add_f32_e64 v0, 1.0, v1 mul:2
v_add_f16 v0, -17, v0 => v_add_f16_e32 v0, 0xffef, v0
v_add_f16 v0, 0xffff, v0 => v_add_f16_e32 v0, -1, v0
v_add_f16 v0, 0.1, v0 => v_add_f16_e32 v0, 0x2e66, v0
v_rcp_f64 v[0:1], 1.5 => v_rcp_f64_e32 v[0:1], 0x3ff80000
v_rcp_f64 [v0, v1], 0x3ff0000000000000 => v_rcp_f64_e32 v[0:1], 1.0
v_mov_b32 v[2 * 3], (1 << 4) + 010 | 3 => v_mov_b32_e32 v6, 27
v_mov_b32 v0, 0xffffffff => v_mov_b32_e32 v0, -1
s_mov_b64 s[0:1], 0xffffffff => s_mov_b64 s[0:1], 0xffffffff
s_mov_b64 flat_scratch, 0 => s_mov_b64 flat_scratch, 0
s_movk_i32 s0, -2 => s_movk_i32 s0, 0xfffe
v_add_co_u32 v0, v1, v2 => v_add_co_u32_e32 v0, vcc, v1, v2
v_cmp_eq_u32 v1, v2 => v_cmp_eq_u32_e32 vcc, v1, v2
v_mov_b32 v0, v1 dst_sel:BYTE_1 => v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD
v_cmp_eq_u32_sdwa vcc, sext(v0), 1 => v_cmp_eq_u32_sdwa vcc, sext(v0), 1 src0_sel:DWORD src1_sel:DWORD
v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0 => v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0 => v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0
v_mfma_f32_4x4x4bf16_1k a[0:3], v[0:1], v[2:3], 1.0 => v_mfma_f32_4x4x4_16b_bf16 a[0:3], v[0:1], v[2:3], 1.0
v_accvgpr_read v0, a0 => v_accvgpr_read_b32 v0, a0
s_load_dword s0, s[0:1] => s_load_dword s0, s[0:1], 0x0
s_waitcnt vmcnt_sat(99) & lgkmcnt(1) => s_waitcnt lgkmcnt(1)
s_getreg_b32 s0, hwreg(HW_REG_XCC_ID) => s_getreg_b32 s0, hwreg(20, 0, 32)
s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1) => s_sendmsg 0x122
s_set_gpr_idx_on s0, gpr_idx(SRC0,DST) => s_set_gpr_idx_on s0, 9
ds_swizzle_b32 v0, v0 offset:swizzle(QUAD_PERM,1,0,3,2) => ds_swizzle_b32 v0, v0 offset:32945
ds_swizzle_b32 v0, v0 offset:swizzle(BITMASK_PERM,"01pip") => ds_swizzle_b32 v0, v0 offset:2311
ds_swizzle_b32 v0, v0 offset:swizzle(BROADCAST,8,3) => ds_swizzle_b32 v0, v0 offset:120
ds_swizzle_b32 v0, v0 offset:swizzle(SWAP,4) => ds_swizzle_b32 v0, v0 offset:4127
ds_swizzle_b32 v0, v0 offset:swizzle(REVERSE,8) => ds_swizzle_b32 v0, v0 offset:7199
ds_swizzle_b32 v0, v0 offset:swizzle(ROTATE,1,3) => ds_swizzle_b32 v0, v0 offset:50272
"#;

const RDNA: &str = "
global_load_dword v0, v[0:1], off offset:-8 => global_load_b32 v0, v[0:1], off offset:-8
s_andn2_b32 s0, s0, vcc_lo => s_and_not1_b32 s0, s0, vcc_lo
v_add_u32 v0, v1, v2 => v_add_nc_u32_e32 v0, v1, v2
v_add_f16 v0, v1, v2 => v_add_f16_e32 v0.l, v1.l, v2.l
v_add_f16 v200.l, v1.h, v2.l => v_add_f16_e64 v200.l, v1.h, v2.l op_sel:[1,0,0]
v_cndmask_b32 v0, v1, v2 => v_cndmask_b32_e32 v0, v1, v2, vcc_lo
v_pk_add_f16 v0, 0x3c00, v1 => v_pk_add_f16 v0, 1.0, v1
v_pk_add_u16 v0, 0xffff, v1 => v_pk_add_u16 v0, 0xffff, v1
v_fmaak_f32 v0, v1, v2, 1.0 => v_fmaak_f32 v0, v1, v2, lit(0x3f800000)
v_mad_u64_u32 v[0:1], null, v0, v1, 0 => v_mad_u64_u32 v[0:1], null, v0, v1, 0
v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0 => v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf
s_load_b32 s0, s[0:1], null => s_load_b32 s0, s[0:1], 0x0
s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) => s_sendmsg 3
s_sendmsg_rtn_b64 s[0:1], sendmsg(MSG_RTN_GET_REALTIME) => s_sendmsg_rtn_b64 s[0:1], 0x83
s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0 => s_setreg_b32 hwreg(1, 4, 2), s0
s_waitcnt_depctr depctr_va_vdst(0) depctr_sa_sdst(0) => s_waitcnt_depctr 0xf9e
s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(SALU_CYCLE_1) => s_delay_alu 0x4a1
";

const RDNA4: &str = r"
s_add_i32 s0, s1, s2 => s_add_co_i32 s0, s1, s2
v_min_f32 v0, v1, v2 => v_min_num_f32_e32 v0, v1, v2
global_load_b32 v0, v[0:1], off th:TH_LOAD_RT scope:SCOPE_CU => global_load_b32 v0, v[0:1], off
global_store_b32 v[0:1], v2, off th:TH_STORE_NT scope:SCOPE_DEV => global_store_b32 v[0:1], v2, off th:TH_STORE_NT scope:SCOPE_DEV
v_cvt_f32_fp8 v0, v1 byte_sel:2 => v_cvt_f32_fp8_e64 v0, v1 byte_sel:2
s_wait_alu depctr_sa_sdst(0) => s_wait_alu 0xff9e
";

/// The processor, the written text and the printed one.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    [("gfx942", CDNA), ("gfx1100", RDNA), ("gfx1201", RDNA4)].into_iter().flat_map(|(processor, table)| {
        table.trim().lines().map(|line| line.split_once(" => ").unwrap()).map(move |row| (processor, row.0, row.1))
    })
}
