//! Scalar arithmetic.

use std::cmp::Ordering;

use wavelift_isa::{Inst, Op, Op::*, Operand, Reg, Traits, Type};

use crate::control::{scalar_result, simple};
use crate::number::{leading_sign_bits, position, relations, sign_extend};
use crate::program::{Action, Machine};
use crate::wave::{Scalar, Wave};
use crate::{Cause, scalar_float};

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    if scalar_float::is_float(inst.op) {
        return scalar_float::prepare(machine, inst);
    }
    let (op, result) = (inst.op, scalar_result(inst)?);
    let mut sources = [machine.scalar_source(inst, 0)?, machine.scalar_source(inst, 1)?];
    if op.is(Traits::IMMEDIATE) {
        let imm = if op.name().ends_with("u32") { inst.mods.imm as u16 as u32 } else { inst.mods.imm as i16 as u32 };
        // The immediate is the first source, except after what it is compared with.
        sources = if op.is(Traits::COMPARE) {
            [sources[0], Scalar::Constant(imm.into())]
        } else {
            [Scalar::Constant(imm.into()), sources[0]]
        };
    }
    let read = move |wave: &Wave| (wave.scalar(sources[0]), wave.scalar(sources[1]));
    let width = u64::MAX >> (64 - 32 * op.info().defs[0].map_or(1, |ty| ty.dwords()));

    if op.is(Traits::WRITES_EXEC) {
        let (combine, keeps_new) = (exec_function(op)?, op.name().contains("wrexec"));
        let exec = Reg::exec(op.info().defs[0].map_or(1, |ty| ty.dwords()));
        let old = machine.scalar(exec.into(), Type::U64)?;
        return Ok(simple(move |wave| {
            let old = wave.scalar(old);
            let new = combine(read(wave).0, old) & width;
            wave.write_scalar(result, if keeps_new { new } else { old });
            wave.write_scalar(exec, new);
            wave.scc = new != 0;
        }));
    }
    if let Some(function) = function(op) {
        let writes_scc = op.is(Traits::WRITES_SCC);
        return Ok(simple(move |wave| {
            let (a, b) = read(wave);
            let value = function(a, b) & width;
            wave.write_scalar(result, value);
            wave.scc = if writes_scc { value != 0 } else { wave.scc };
        }));
    }
    if let Some(function) = function_with_scc(op) {
        return Ok(simple(move |wave| {
            let (a, b) = read(wave);
            let (value, scc) = function(a, b, wave.scc);
            wave.write_scalar(result, value);
            wave.scc = scc;
        }));
    }
    if op.is(Traits::COMPARE) {
        let (wanted, is_signed) = (relations(op.name()).ok_or(Cause::UNKNOWN)?, op.name().ends_with("i32"));
        return Ok(simple(move |wave| {
            let (a, b) = read(wave);
            let order: Ordering = if is_signed { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) };
            wave.scc = wanted >> (order as i32 + 1) & 1 == 1;
        }));
    }
    relative_move(machine, inst)
}

fn relative_move(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let distances: fn(u32) -> [u32; 2] = match inst.op {
        S_MOVRELS_B32 | S_MOVRELS_B64 => |m0| [m0, 0],
        S_MOVRELD_B32 | S_MOVRELD_B64 => |m0| [0, m0],
        S_MOVRELSD_2_B32 => |m0| [m0 & 0x3FF, m0 >> 16 & 0x3FF],
        _ => return Err(Cause::UNKNOWN),
    };
    let (machine, inst, result) = (*machine, *inst, scalar_result(inst)?);
    Ok(Box::new(move |wave, _| {
        let ([from, to], mut inst) = (distances(wave.m0()), inst);
        if let (Operand::Reg(source), 1..) = (inst.srcs[0], from) {
            inst.srcs[0] = wave.indexed(source, from)?.into();
        }
        let result = if to == 0 { result } else { wave.indexed(result, to)? };
        wave.write_scalar(result, wave.scalar(machine.scalar_source(&inst, 0)?));
        Ok(())
    }))
}

type Binary = fn(u64, u64) -> u64;

/// The new EXEC, from the source and the old EXEC.
fn exec_function(op: Op) -> Result<Binary, Cause> {
    let logic = match op {
        S_AND_SAVEEXEC_B32 | S_AND_SAVEEXEC_B64 => S_AND_B64,
        S_OR_SAVEEXEC_B32 | S_OR_SAVEEXEC_B64 => S_OR_B64,
        S_XOR_SAVEEXEC_B32 | S_XOR_SAVEEXEC_B64 => S_XOR_B64,
        S_NAND_SAVEEXEC_B32 | S_NAND_SAVEEXEC_B64 => S_NAND_B64,
        S_NOR_SAVEEXEC_B32 | S_NOR_SAVEEXEC_B64 => S_NOR_B64,
        S_XNOR_SAVEEXEC_B32 | S_XNOR_SAVEEXEC_B64 => S_XNOR_B64,
        S_OR_NOT1_SAVEEXEC_B32 | S_OR_NOT1_SAVEEXEC_B64 => S_OR_NOT1_B64,
        S_AND_NOT1_SAVEEXEC_B32 | S_AND_NOT1_SAVEEXEC_B64 | S_AND_NOT1_WREXEC_B32 | S_AND_NOT1_WREXEC_B64 => {
            S_AND_NOT1_B64
        }
        S_AND_NOT0_SAVEEXEC_B32 | S_AND_NOT0_SAVEEXEC_B64 | S_AND_NOT0_WREXEC_B32 | S_AND_NOT0_WREXEC_B64 => {
            return Ok(|a, b| !a & b);
        }
        S_OR_NOT0_SAVEEXEC_B32 | S_OR_NOT0_SAVEEXEC_B64 => return Ok(|a, b| !a | b),
        _ => return Err(Cause::UNKNOWN),
    };
    function(logic).ok_or(Cause::UNKNOWN)
}

/// The field of `value` whose place and width are packed in `control`.
fn field(value: u64, control: u64, bits: u64, signed: bool) -> u64 {
    let (shift, width) = (control % bits, (control >> 16 & 127).min(64) as u32);
    let shifted = if signed { (sign_extend(value, bits as u32) >> shift) as u64 } else { value >> shift };
    match width {
        0 => 0,
        _ if signed => sign_extend(shifted, width) as u64,
        _ => shifted & u64::MAX >> (64 - width),
    }
}

/// For each group of four bits with any set, `spread` of the group's number.
fn quads(mask: u64, spread: fn(u32) -> u64) -> u64 {
    (0..16).filter(|quad| mask >> (4 * quad) & 15 != 0).map(spread).sum()
}

/// Operations that set SCC, if at all, to whether the result is not zero. Narrow sources arrive zero-extended, and the
/// result is cut to its width.
fn function(op: Op) -> Option<Binary> {
    Some(match op {
        S_MOV_B32 | S_MOV_B64 | S_MOVK_I32 => |a, _| a,
        S_NOT_B32 | S_NOT_B64 => |a, _| !a,
        S_AND_B32 | S_AND_B64 => |a, b| a & b,
        S_OR_B32 | S_OR_B64 => |a, b| a | b,
        S_XOR_B32 | S_XOR_B64 => |a, b| a ^ b,
        S_NAND_B32 | S_NAND_B64 => |a, b| !(a & b),
        S_NOR_B32 | S_NOR_B64 => |a, b| !(a | b),
        S_XNOR_B32 | S_XNOR_B64 => |a, b| !(a ^ b),
        S_AND_NOT1_B32 | S_AND_NOT1_B64 => |a, b| a & !b,
        S_OR_NOT1_B32 | S_OR_NOT1_B64 => |a, b| a | !b,
        S_LSHL_B32 => |a, b| a << (b % 32),
        S_LSHL_B64 => |a, b| a << (b % 64),
        S_LSHR_B32 => |a, b| a >> (b % 32),
        S_LSHR_B64 => |a, b| a >> (b % 64),
        S_ASHR_I32 => |a, b| (a as i32 >> (b % 32)) as u64,
        S_ASHR_I64 => |a, b| (a as i64 >> (b % 64)) as u64,
        S_MUL_I32 | S_MULK_I32 | S_MUL_U64 => u64::wrapping_mul,
        S_ADD_NC_U64 => u64::wrapping_add,
        S_SUB_NC_U64 => u64::wrapping_sub,
        S_MUL_HI_U32 => |a, b| a.wrapping_mul(b) >> 32,
        S_MUL_HI_I32 => |a, b| (sign_extend(a, 32) * sign_extend(b, 32)) as u64 >> 32,
        S_ABS_I32 => |a, _| (a as i32).unsigned_abs().into(),
        S_ABSDIFF_I32 => |a, b| (a.wrapping_sub(b) as i32).unsigned_abs().into(),
        S_BFE_U32 => |a, b| field(a, b, 32, false),
        S_BFE_I32 => |a, b| field(a, b, 32, true),
        S_BFE_U64 => |a, b| field(a, b, 64, false),
        S_BFE_I64 => |a, b| field(a, b, 64, true),
        S_BFM_B32 => |a, b| ((1 << (a % 32)) - 1) << (b % 32),
        S_BFM_B64 => |a, b| ((1 << (a % 64)) - 1) << (b % 64),
        S_BREV_B32 => |a, _| a.reverse_bits() >> 32,
        S_BREV_B64 => |a, _| a.reverse_bits(),
        S_BCNT0_I32_B32 => |a, _| (a as u32).count_zeros().into(),
        S_BCNT0_I32_B64 => |a, _| a.count_zeros().into(),
        S_BCNT1_I32_B32 | S_BCNT1_I32_B64 => |a, _| a.count_ones().into(),
        S_FF0_I32_B32 => |a, _| position(a.trailing_ones(), 32).into(),
        S_FF0_I32_B64 => |a, _| position(a.trailing_ones(), 64).into(),
        S_CTZ_I32_B32 | S_CTZ_I32_B64 => |a, _| position(a.trailing_zeros(), 64).into(),
        S_CLZ_I32_U32 => |a, _| position((a as u32).leading_zeros(), 32).into(),
        S_CLZ_I32_U64 => |a, _| position(a.leading_zeros(), 64).into(),
        S_CLS_I32 => |a, _| leading_sign_bits(sign_extend(a, 32), 32).into(),
        S_CLS_I32_I64 => |a, _| leading_sign_bits(a as i64, 64).into(),
        S_SEXT_I32_I8 => |a, _| a as i8 as u64,
        S_SEXT_I32_I16 => |a, _| a as i16 as u64,
        S_BITSET0_B32 => |a, old| old & !(1 << (a % 32)),
        S_BITSET0_B64 => |a, old| old & !(1 << (a % 64)),
        S_BITSET1_B32 => |a, old| old | 1 << (a % 32),
        S_BITSET1_B64 => |a, old| old | 1 << (a % 64),
        S_BITCMP0_B32 => |a, b| !a >> (b % 32) & 1,
        S_BITCMP0_B64 => |a, b| !a >> (b % 64) & 1,
        S_BITCMP1_B32 => |a, b| a >> (b % 32) & 1,
        S_BITCMP1_B64 => |a, b| a >> (b % 64) & 1,
        S_PACK_LL_B32_B16 => |a, b| a & 0xFFFF | b << 16,
        S_PACK_LH_B32_B16 => |a, b| a & 0xFFFF | b & !0xFFFF,
        S_PACK_HL_B32_B16 => |a, b| a >> 16 | b << 16,
        S_PACK_HH_B32_B16 => |a, b| a >> 16 | b & !0xFFFF,
        S_WQM_B32 | S_WQM_B64 => |a, _| quads(a, |quad| 15 << (4 * quad)),
        S_QUADMASK_B32 | S_QUADMASK_B64 => |a, _| quads(a, |quad| 1 << quad),
        S_BITREPLICATE_B64_B32 => |a, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum(),
        _ => return None,
    })
}

/// A result and SCC, from two sources and SCC.
type WithScc = fn(u64, u64, bool) -> (u64, bool);

fn function_with_scc(op: Op) -> Option<WithScc> {
    fn carry(exact: u64) -> (u64, bool) {
        (exact, exact >> 32 != 0)
    }
    fn overflow(exact: i64) -> (u64, bool) {
        (exact as u64, i32::try_from(exact).is_err())
    }
    fn first_if(holds: bool, a: u64, b: u64) -> (u64, bool) {
        (if holds { a } else { b }, holds)
    }
    Some(match op {
        S_ADD_U32 => |a, b, _| carry(a + b),
        S_ADDC_U32 => |a, b, scc| carry(a + b + u64::from(scc)),
        S_SUB_U32 => |a, b, _| carry(a.wrapping_sub(b)),
        S_SUBB_U32 => |a, b, scc| carry(a.wrapping_sub(b + u64::from(scc))),
        S_ADD_I32 | S_ADDK_I32 => |a, b, _| overflow(sign_extend(a, 32) + sign_extend(b, 32)),
        S_SUB_I32 => |a, b, _| overflow(sign_extend(a, 32) - sign_extend(b, 32)),
        S_LSHL1_ADD_U32 => |a, b, _| carry((a << 1) + b),
        S_LSHL2_ADD_U32 => |a, b, _| carry((a << 2) + b),
        S_LSHL3_ADD_U32 => |a, b, _| carry((a << 3) + b),
        S_LSHL4_ADD_U32 => |a, b, _| carry((a << 4) + b),
        S_MIN_U32 => |a, b, _| first_if(a < b, a, b),
        S_MAX_U32 => |a, b, _| first_if(a >= b, a, b),
        S_MIN_I32 => |a, b, _| first_if((a as i32) < b as i32, a, b),
        S_MAX_I32 => |a, b, _| first_if(a as i32 >= b as i32, a, b),
        S_CSELECT_B32 | S_CSELECT_B64 | S_CMOV_B32 | S_CMOV_B64 | S_CMOVK_I32 => |a, b, scc| first_if(scc, a, b),
        _ => return None,
    })
}
