//! Gives each instruction its shortest encoding. That saves instruction cache, and only short instructions pair.

use wavelift_isa::{Accepts, Extension, Feature, File, Inst, Modifiers, Op, Operand, Target, Type, Unit};

use crate::code::{Code, Role};

pub(crate) fn shrink(code: &mut Code, target: &Target) {
    for line in code
        .values_mut()
        .flat_map(|block| &mut block.lines)
        .filter(|line| line.role == Role::Plain && !line.is_verbatim)
    {
        let shorter = match line.inst.op.unit() {
            Unit::VectorAlu | Unit::Transcendental => vector(&line.inst, target),
            Unit::ScalarAlu => scalar(&line.inst, target),
            _ => None,
        };
        if let Some(shorter) = shorter {
            line.inst = shorter;
        }
    }
}

/// The same operation with the first two sources exchanged. It must have no modifier but `op_sel`.
pub(crate) fn commuted(inst: &Inst) -> Option<Inst> {
    let mut commuted = Inst { op: inst.op.swapped()?, ..*inst };
    commuted.srcs.swap(0, 1);
    let op_sel = inst.mods.op_sel;
    commuted.mods.op_sel = op_sel & !0b11 | (op_sel & 1) << 1 | op_sel >> 1 & 1;
    Some(commuted)
}

fn vector(inst: &Inst, target: &Target) -> Option<Inst> {
    let Modifiers { neg, abs, omod, flags, extension, .. } = inst.mods;
    if neg | abs | omod != 0 || !flags.is_empty() || extension != Extension::None {
        return None;
    }
    if inst.mods.op_sel != 0 && target.has(Feature::OPTIONAL_TRUE16) {
        return None;
    }
    let is_literal = |index: usize| matches!(inst.srcs[index], Operand::Literal(_));
    let op = match inst.op {
        Op::V_FMA_F32 if inst.srcs[2] == inst.defs[0] => Op::V_FMAC_F32,
        Op::V_FMA_F64 if inst.srcs[2] == inst.defs[0] => Op::V_FMAC_F64,
        Op::V_FMA_F32 if is_literal(2) => Op::V_FMAAK_F32,
        Op::V_FMA_F32 if is_literal(1) => Op::V_FMAMK_F32,
        Op::V_FMA_F32 if is_literal(0) => return vector(&commuted(inst)?, target),
        op if inst.long => op,
        _ => return None,
    };
    let short = Inst { op, long: false, ..*inst };
    if fits_short(&short, target) { Some(short) } else { commuted(&short).filter(|short| fits_short(short, target)) }
}

#[inline]
fn fits_short(inst: &Inst, target: &Target) -> bool {
    let Some(encoding) = target.encoding(inst.op).filter(|it| it.code.format.is_short_vector()) else { return false };
    let (info, op_sel) = (inst.op.info(), inst.mods.op_sel);
    let fits = |operand: Operand, ty: Option<Type>, accepts: Accepts, is_high: bool| match operand {
        _ if !accepts.allows(operand) => false,
        Operand::Reg(reg) if reg.file == File::Vgpr && accepts.contains(Accepts::HALF) => reg.index < 128,
        Operand::Reg(reg) if ty.is_some_and(Type::is_mask) => reg == target.vcc(),
        _ => !is_high,
    };
    (0..3).rev().all(|at| fits(inst.srcs[at], info.srcs[at], encoding.src(at, false), op_sel >> at & 1 != 0))
        && (0..2).all(|at| fits(inst.defs[at], info.defs[at], encoding.defs[at], op_sel >> 3 != 0))
}

/// Each compare with the forms that take a signed and an unsigned 16-bit constant.
const SHORT_COMPARES: [(Op, Option<Op>, Option<Op>); 12] = [
    (Op::S_CMP_EQ_I32, Some(Op::S_CMPK_EQ_I32), Some(Op::S_CMPK_EQ_U32)),
    (Op::S_CMP_EQ_U32, Some(Op::S_CMPK_EQ_I32), Some(Op::S_CMPK_EQ_U32)),
    (Op::S_CMP_LG_I32, Some(Op::S_CMPK_LG_I32), Some(Op::S_CMPK_LG_U32)),
    (Op::S_CMP_LG_U32, Some(Op::S_CMPK_LG_I32), Some(Op::S_CMPK_LG_U32)),
    (Op::S_CMP_LT_I32, Some(Op::S_CMPK_LT_I32), None),
    (Op::S_CMP_LE_I32, Some(Op::S_CMPK_LE_I32), None),
    (Op::S_CMP_GT_I32, Some(Op::S_CMPK_GT_I32), None),
    (Op::S_CMP_GE_I32, Some(Op::S_CMPK_GE_I32), None),
    (Op::S_CMP_LT_U32, None, Some(Op::S_CMPK_LT_U32)),
    (Op::S_CMP_LE_U32, None, Some(Op::S_CMPK_LE_U32)),
    (Op::S_CMP_GT_U32, None, Some(Op::S_CMPK_GT_U32)),
    (Op::S_CMP_GE_U32, None, Some(Op::S_CMPK_GE_U32)),
];

/// Moves a literal into the instruction's own dword.
fn scalar(inst: &Inst, target: &Target) -> Option<Inst> {
    let bits = inst.literal()?;
    let (signed, unsigned) = (i16::try_from(bits as i32).ok().map(i32::from), u16::try_from(bits).ok().map(i32::from));
    if inst.op == Op::S_MOV_B32 {
        let reversed = Operand::inline(bits.reverse_bits().into(), Type::U32);
        let short = signed.map(|imm| Inst::new(Op::S_MOVK_I32).with_def(inst.defs[0]).with_imm(imm));
        return short.or_else(|| Some(Inst::new(Op::S_BREV_B32).with_def(inst.defs[0]).with_src(0, reversed?)));
    }
    let inst = if matches!(inst.srcs[0], Operand::Literal(_)) { commuted(inst)? } else { *inst };
    let source = inst.srcs[0].reg()?;
    let (op, imm) = match inst.op {
        Op::S_ADD_I32 if inst.defs[0] == source.into() => (Op::S_ADDK_I32, signed?),
        Op::S_MUL_I32 if inst.defs[0] == source.into() => (Op::S_MULK_I32, signed?),
        op => {
            let &(_, signed_op, unsigned_op) = SHORT_COMPARES.iter().find(|row| row.0 == op)?;
            signed_op.zip(signed).or(unsigned_op.zip(unsigned))?
        }
    };
    target.supports(op).then(|| Inst::new(op).with_def(inst.defs[0]).with_src(0, source).with_imm(imm))
}
