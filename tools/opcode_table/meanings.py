"""What llvm-mc cannot tell: an opcode's name across families, its operand types and its effects.

Each rule is a pattern that must match a whole mnemonic. All but RENAMES see the common name.
"""

import re

# Graphics, debugger and fork-join instructions.
LEFT_OUT = (
    r"s_atc_probe.*|s_cbranch_(._fork|join|cdbg.*)|s_subvector.*|s_rfe_restore_b64|ds_(bvh|gws|ordered).*"
    r"|ds_.*_gs_reg_rtn|v_interp.*|v_screen_partition.*|v_dot2acc_f32_bf16|buffer_store_lds_dword"
    r"|s_(buffer_)?prefetch.*|.*_block|s_alloc_vgpr|s_barrier_(init|join|leave|signal_isfirst)|s_get_barrier_state"
    r"|s_wakeup_barrier|global_atomic_ordered.*"
)

# The families whose global and scratch loads have a bit that sends the data to LDS.
WITH_LDS_BIT = ("cdna2", "rdna2")
# The families where a buffer's scalar offset must be a register.
WITHOUT_CONSTANT_OFFSETS = ("rdna4",)

# These exchange their first source with their result.
SWAPS = r"v_(permlane\d+_)?swap.*"

# With AGPRs, LLVM refuses some of these, drops `sc1` from others and crashes on the rest.
WITHOUT_AGPRS = r"(flat|global)_atomic_.*_b?f\d+|ds_b?permute_b32"

# Inline constants, literals and VGPRs that these opcodes do not read as their operand type says, or that llc refuses.
UNCLEAR_OPERANDS = {
    "i": r"v_pk_fmac_f16",
    "l": r"v_fma_mix.*|v_writelane_b32|v_cvt_scalef32_.*",
    "v": r"v_s_.*",
}

WIDTHS = {"ubyte": "u8", "sbyte": "i8", "ushort": "u16", "sshort": "i16", "byte": "b8", "short": "b16", "dword": "b32"}
WIDTHS |= {f"dwordx{count}": f"b{32 * count}" for count in (2, 3, 4, 8, 16)}
ATOMICS = {"smin": "min_i", "umin": "min_u", "smax": "max_i", "umax": "max_u"}
ATOMICS |= {name: f"{name}_u" for name in ("add", "sub", "inc", "dec")}
ATOMICS |= {name: f"{name}_b" for name in ("swap", "cmpswap", "and", "or", "xor")}

# From older spellings to RDNA 3's, applied in order. `ds_cmpst` is not `ds_cmpstore`: their data change places.
RENAMES = [
    *((rf"(.*(?:load|store|lds))_{old}(_d16(?:_hi)?)?", rf"\1\2_{new}") for old, new in WIDTHS.items()),
    *((rf"(.*atomic)_{old}", rf"\1_{new}32") for old, new in ATOMICS.items()),
    *((rf"(.*atomic)_{old}_x2", rf"\1_{new}64") for old, new in ATOMICS.items()),
    (r"(.*)_format_(d16(?:_hi)?)_(.*)", r"\1_\2_format_\3"),
    (r"ds_read(.*)", r"ds_load\1"),
    (r"ds_write(.*)", r"ds_store\1"),
    (r"ds_wrxchg(.*)", r"ds_storexchg\1"),
    (r"(ds_[a-z]+)2st64_(.*)", r"\1_2addr_stride64_\2"),
    (r"(ds_[a-z]+)2_(.*)", r"\1_2addr_\2"),
    (r"s_(and|or)n1_(.*)", r"s_\1_not0_\2"),
    (r"s_(and|or)n2_(.*)", r"s_\1_not1_\2"),
    (r"s_ff1_(.*)", r"s_ctz_\1"),
    (r"s_flbit_i32_b(..)", r"s_clz_i32_u\1"),
    (r"s_flbit_(i32|i32_i64)", r"s_cls_\1"),
    (r"v_ffbh_u32", "v_clz_i32_u32"),
    (r"v_ffbh_i32", "v_cls_i32"),
    (r"v_ffbl_b32", "v_ctz_i32_b32"),
    (r"v_(add|sub|subrev)_([ui](?:16|32))", r"v_\1_nc_\2"),
    (r"v_(add|sub)[cb](rev)?_co_u32", r"v_\1\2_co_ci_u32"),
    (r"(v_cmpx?)_tru_(.*)", r"\1_t_\2"),
    (r"v_cvt_rpi_(.*)", r"v_cvt_nearest_\1"),
    (r"v_cvt_flr_(.*)", r"v_cvt_floor_\1"),
    (r"v_cvt_pk(norm|rtz)_(.*)", r"v_cvt_pk_\1_\2"),
    (r"v_mul_legacy_f32", "v_mul_dx9_zero_f32"),
    (r"v_dot2c_f32_f16", "v_dot2acc_f32_f16"),
    (r"v_(fmac?)_legacy_f32", r"v_\1_dx9_zero_f32"),
    (r"s_inst_prefetch", "s_set_inst_prefetch_distance"),
    (r"(.*atomic)_f(min|max|cmpswap)", r"\1_\2_f32"),
    (r"(.*atomic)_f(min|max|cmpswap)_x2", r"\1_\2_f64"),
    (r"(.*atomic)_csub", r"\1_csub_u32"),
    (r"(.*)_num(_.*)", r"\1\2"),
    (r"(.*)_sub_clamp_(.*)", r"\1_csub_\2"),
    (r"s_add_co_ci_u32", "s_addc_u32"),
    (r"s_sub_co_ci_u32", "s_subb_u32"),
    (r"s_(addk?|sub)_co_(.32)", r"s_\1_\2"),
    (r"s_wait_alu", "s_waitcnt_depctr"),
    (r"v_mad_co_(.*)", r"v_mad_\1"),
    (r"(global_.*)_dword_addtid", r"\1_addtid_b32"),
]

# Applied first. CDNA 2 does not say how many blocks a product has, and RDNA 4's WMMA lays its operands out anew.
FAMILY_RENAMES = {
    "cdna2": [
        (r"v_mfma_f32_32x32x4bf16_1k", "v_mfma_f32_32x32x4_two_bf16"),
        (r"(v_mfma_..._\d+x\d+x\d+)([a-z]\w*?)(?:_1k)?", r"\1_\2"),
        (r"(v_mfma_f64_4x4x4)_(.*)", r"\1_4b_\2"),
        (r"(v_mfma_.32_4x4x\d)_(.*)", r"\1_16b_\2"),
        (r"(v_mfma_.32_16x16x(?:[12]|4(?!_f32)))_(.*)", r"\1_4b_\2"),
        (r"(v_mfma_.32_32x32x(?:1|2(?!_f32)|4(?!_bf16)))_(?:two_)?(.*)", r"\1_2b_\2"),
    ],
    "rdna4": [(r"v_wmma_(.*)", r"v_wmma2_\1")],
}

UNITS = [
    (r"v_(s?mfmac?|wmma2?|swmmac)_.*", "Matrix"),
    (r"v_(s_)?(exp|log|rcp|rsq|sqrt|sin|cos)_.*", "Transcendental"),
    (r"v_.*", "VectorAlu"),
    (r"ds_.*", "Lds"),
    (r"t?buffer_.*", "Buffer"),
    (r"global_.*", "Global"),
    (r"flat_.*", "Flat"),
    (r"scratch_.*", "Scratch"),
    (r"s_((buffer_|scratch_)?(load|store|atomic)_|dcache|gl1|mem).*", "ScalarMemory"),
]

# Types of the result and the sources, where the mnemonic's first and last type do not give them.
TYPES = [
    (r"v_cvt_f32_(ubyte.|fp8|bf8)", "f32 u32"),
    (r"v_cvt_scalef32_pk_.f?.[48]_f32", "u32 f32 f32 f32 u32"),
    (r"v_cvt_scalef32_pk_.f?.[48]_(b?f16)", r"u32 \1x2 f32 u32"),
    (r"v_cvt_scalef32_sr_.f?.8_(b?f\d+)", r"u32 \1 u32 f32 u32"),
    (r"v_cvt_scalef32_sr_pk_fp4_(b?f\d+)", r"u32 \1x2 u32 f32 u32"),
    (r"v_cvt_scalef32_pk_(b?f\d\d)_.*", r"\1x2 u32 f32"),
    (r"v_cvt_scalef32_f32_.*", "f32 u32 f32"),
    (r"v_cvt_scalef32_f16_.*", "u32 u32 f32 u32"),
    (r"v_cvt_scalef32_2xpk16_.*", "u32x6 u32x16 u32x16 f32"),
    (r"v_cvt_scalef32_pk32_(fp6|bf6)_.*", "u32x6 u32x16 f32"),
    (r"v_cvt_scalef32_pk32_f32_.*", "u32x32 u32x6 f32"),
    (r"v_cvt_scalef32_pk32_.*", "u32x16 u32x6 f32"),
    (r"v_cvt_scalef32_sr_pk32_.*_f32", "u32x6 u32x32 u32 f32"),
    (r"v_cvt_scalef32_sr_pk32_.*", "u32x6 u32x16 u32 f32"),
    (r"v_cvt_pk_(b?f16)_f32", r"\1x2 f32 f32"),
    (r"v_ashr_pk_.*", "u16 i32 i32 u32"),
    (r"s_cvt_hi_f32_f16", "f32 u32"),
    (r"v_cvt_pk_f32_.f?.8", "f32x2 u32"),
    (r"v_cvt_pk(accum)?_u8_f32", "u32 f32 u32 u32"),
    (r"v_cvt_sr_.*", "u32 f32 u32 u32"),
    (r"._cvt_pk_rtz_f16_f32", "f16x2 f32 f32"),
    (r"v_cvt_pk_(?:norm_)?([iu]16)_(...)", r"\1x2 \2 \2"),
    (r"v_cvt_pk_(fp8|bf8)_f32", "u32 f32 f32 u32"),
    (r"v_ldexp_f(16|32)", r"f\1 f\1 i\1"),
    (r"v_cmpx?_class_f(16|32)", r"mask f\1 u\1"),
    (r"v_mad_([iu])32_.16", r"\g<1>32 \g<1>16 \g<1>16 \g<1>32"),
    (r"v_mad_([iu])64_.32", r"\g<1>64 \g<1>32 \g<1>32 \g<1>64"),
    (r"v_sad_u16", "u32 u32 u32 u32"),
    (r"v_m?qsad_pk_.*", "u64 u64 u32 u64"),
    (r"v_sat_pk_u8_i16", "u16 u32"),
    (r"v_dot2(?:acc|c)?_([a-z]+\d+)_([a-z]+16)", r"\1 \2x2 \2x2 \1"),
    (r"v_dot4_f32_.*", "f32 u32 u32 f32"),
    (r"v_s_(.*)_f16", "f16 f16"),
    (r"v_fma_mix(lo|hi)_f16", "f16 f32 f32 f32 f16"),
    (r"v_pk_.*_b(16|32)", r"u\1x2 u\1x2 u\1x2"),
    (r"v_pk_.*_([a-z]+\d+)", r"\1x2 \1x2 \1x2 \1x2"),
]

# The source that is the result's old value, and whether it takes part in the arithmetic or only fills what the
# instruction leaves unwritten.
TIED = [
    (r"._(pk_)?f?mac_.*|v_dot\d(c|acc)_.*", 2, "ACCUMULATES"),
    (r"v_s(mf|wm)mac_.*", 3, "ACCUMULATES"),
    (r"s_(addk|mulk|cmovk)_i32", 0, "ACCUMULATES"),
    (rf"s_(cmov|bitset.)_b..|{SWAPS}|t?buffer_atomic_.*", 1, "ACCUMULATES"),
    (r"s_(buffer_)?atomic_.*", 2, "ACCUMULATES"),
    (r"v_writelane_b32|v_permlanex?16_var_b32|v_cvt_(pkaccum_u8|(pk|sr)_(fp8|bf8))_f32", 2, "MERGES"),
    (r"v_cvt_sr_b?f16_f32|v_cvt_scalef32_(f16_.*|pk_(fp8|bf8|fp4)_b?f16)", 2, "MERGES"),
    (r"v_permlanex?16_b32|v_fma_mix(lo|hi)_f16", 3, "MERGES"),
    (r"v_cvt_scalef32_(pk_(fp8|bf8|fp4)_f32|sr_(fp8|bf8|pk_fp4)_.*)", 3, "MERGES"),
    (r"(?!.*format).*_load_.*d16.*|.*_load_d16_hi_format_x", 1, "MERGES"),
]

SCALAR_LOGIC = r"n?and|n?or|xn?or|(and|or)_not[01]"
CACHE_CONTROL = r"buffer_(wbl2|inv|invl2|wbinvl1.*|gl._inv)|global_(inv|wb|wbinv)"
TRAITS = {
    "READS_SCC": r"s_(addc|subb|cselect|cmovk?)_.*|s_cbranch_scc.",
    "WRITES_SCC": rf"(?!s_(?!cmp).*_f\d+$|.*_nc_)s_(add[ck]?|subb?|min|max|abs|absdiff|lsh[lr]|lshl._add|ashr|bfe|not|wqm|bcnt.|quadmask"
    rf"|cmpk?|bitcmp.|{SCALAR_LOGIC})_.*",
    "READS_EXEC": rf"(?!v_(read|write)lane|v_nop|v_pipeflush|v_clrexcp|{CACHE_CONTROL})[^s].*|scratch_.*"
    r"|s_.*(save|wr)exec.*|s_cbranch_exec.*|s_sendmsg(halt)?",
    "WRITES_EXEC": r"s_.*(save|wr)exec.*|v_cmpx_.*",
    "READS_VCC": r"s_cbranch_vcc.*",
    "READS_M0": r"._(mov|swap)rel.*|s_sendmsg(halt)?|s_ttracedata|s_set_gpr_idx_(on|idx|mode)|.*_load_lds_.*"
    r"|ds_(.*addtid.*|append|consume)",
    "WRITES_M0": r"s_set_gpr_idx_(on|idx|mode)",
    "EARLY_CLOBBER": r"v_m?qsad_.*|v_(wmma2?|swmmac)_.*|v_cvt_scalef32_.*pk(16|32)_.*",
    "LOAD": r".*_load_.*",
    "STORE": r".*_store_.*",
    "ATOMIC": r".*_atomic_.*|ds_(?!load_|store_|nop|swizzle|b?permute).*",
    "TWO_OFFSETS": r"ds_.*_2addr_.*",
    "PACKED": r"v_pk_(?!fmac).*|v_dot\d_[fiu]32_.*|v_(wmma2?|swmmac)_.*",
    "SOURCE_WORD": r"v_cvt_scalef32_pk_.*_(fp8|bf8)",
    "SOURCE_BYTE": r"v_cvt_scalef32_(f\d+_.*|pk_.*_fp4)",
    "RESULT_WORD": r"v_cvt_(scalef32_)?pk_(fp8|bf8)_.*|v_cvt_(scalef32_f16|sr_b?f16)_.*",
    "RESULT_BYTE": r"v_cvt_(scalef32_)?sr_(fp8|bf8)_.*|v_cvt_scalef32_(sr_)?pk_fp4_.*",
    "TRUTH_TABLE": r"v_bitop3_.*",
    "CHOOSES_FORMATS": r"v_mfma_.*_f8f6f4",
    "SCALED": r"v_mfma_scale_.*",
    "DOT": r"v_dot.*",
    "COMPARE": r"[sv]_cmp[xk]?_.*|s_bitcmp.*",
    "BRANCH": r"s_c?branch.*",
    "INDIRECT": r"s_(setpc|swappc|call|rfe)_b64",
    "ENDS": r"s_endpgm.*|s_code_end",
    "CROSS_LANE": r"v_(read|readfirst|write|perm)lane.*|ds_(swizzle|b?permute.*)_b32|.*_load_.*tr_.*"
    r"|v_(s?mfmac?|wmma2?|swmmac)_.*",
    "SIDE_EFFECTS": r"s_(setreg|getreg|sendmsg|waitcnt|set_gpr_idx|setvskip|mem|dcache|gl1|version).*"
    rf"|{CACHE_CONTROL}|s_barrier.*|s_sleep_var|v_(nop|pipeflush|clrexcp|movrel.*|swaprel.*)|ds_nop|s_movrel.*",
}

COMMUTATIVE = (
    r"s_(add|add_nc|addc|mul|mul_hi|min|max|absdiff|n?and|n?or|xn?or)_[biu]\d+|s_cmp_(eq|lg)_.*"
    r"|v_(pk_)?(add|add3|mul|mad|mac|fma|fmac|fmaak|madak|min3?|max3?|minmax|maxmin|and|or3?|xor3?|xnor|xad|sad)_.*"
    r"|v_dot\d(c|acc)?_(?!.*_(iu|[bf].8_)).*|v_cmpx?_(f|t|eq|ne|lg|o|u|neq|nlg)_.*"
)
MIRRORS = [("_sub_", "_subrev_"), ("_lt_", "_gt_"), ("_le_", "_ge_"), ("_nlt_", "_ngt_"), ("_nle_", "_nge_")]


def matches(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name) is not None


def common_name(family: str, mnemonic: str) -> str:
    for pattern, replacement in [*FAMILY_RENAMES.get(family, []), *RENAMES]:
        mnemonic = re.sub(f"^{pattern}$", replacement, mnemonic)
    return mnemonic


def swapped(name: str) -> str | None:
    """The opcode that gives the same result with the first two sources exchanged, if a family should have it."""
    if matches(COMMUTATIVE, name):
        return name
    if matches(r"v_.*|s_cmp_.*", name):
        for one, other in [*MIRRORS, *((other, one) for one, other in MIRRORS)]:
            if one in name:
                return name.replace(one, other)
    return None


def is_mask(name: str, slot: str) -> bool:
    patterns = {"d0": r"v_cmp.*", "d1": rf"(?!{SWAPS})v_.*", "s2": r"v_cndmask.*|v_.*_co_ci_u32", "s3": r"v_div_fmas.*"}
    return slot in patterns and matches(patterns[slot], name)


def operand_type(name: str, slot: str, dwords: int) -> str:
    if is_mask(name, slot):
        return "mask"
    for pattern, types in TYPES:
        if found := re.fullmatch(pattern, name):
            return found.expand(types).split()[0 if slot == "d0" else int(slot[1]) + 1]
    named = re.findall(r"_(bf|[fiub])(\d+)(?=_|$)", name) if matches(r"v_.*|s_.*_(i64|f\d+.*)", name) else []
    kind, bits = named[0 if slot[0] == "d" else -1] if named else ("u", "32")
    if matches(UNITS[0][0], name):
        is_accumulator = slot in ("d0", "s3" if name.startswith("v_s") else "s2")
        if is_accumulator:
            kind, bits = named[0]
        if is_accumulator or (slot != "s2" and matches(r".*_f(32|64)", name)):
            lanes = dwords * 32 // int(bits)
            return f"{kind}{bits}" + (f"x{lanes}" if lanes > 1 else "")
        kind, bits = "u", "32"
    kind = "u" if kind == "b" else kind
    if dwords > 2:
        return f"u32x{dwords}"
    if dwords == 2:
        return f"{kind}64" if bits == "64" else "u64"
    if bits == "64":
        return "i32" if name.startswith("v_ldexp") else "u32"
    return f"{kind}16" if bits == "16" else f"{kind}32"
