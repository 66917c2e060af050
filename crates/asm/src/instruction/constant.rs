//! From a written number to an inline constant or a literal, as LLVM's assembler chooses.

use half::{bf16, f16};
use wavelift_isa::{Accepts, Element, Op, Operand, Traits, Type, Unit};

use super::operand::{Content, Written};
use crate::{Result, require};

/// The inline codes of 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / 2π.
const INLINE_FLOATS: std::ops::RangeInclusive<u8> = 240..=248;

/// A source of `op`. LLVM's assembler gives a few sources another type than the hardware does, and a constant whose
/// code would depend on that is refused.
pub(super) fn source(written: &Written, op: Op, ty: Type, accepts: Accepts, folds: bool) -> Result<Operand> {
    let own = operand(written, ty, folds)?;
    let agrees_with = |other| operand(written, other, folds).is_ok_and(|theirs| theirs == own);
    let is_lone_pair = ty.bits == 32 && ty.lanes == 2 && op.unit() != Unit::Matrix && !op.is(Traits::PACKED);
    let is_unary_or_comparison = op.info().srcs[1].is_none() || op.info().defs[0].is_none();
    let is_clear = match op {
        Op::V_CMP_CLASS_F16 | Op::V_CMPX_CLASS_F16 => agrees_with(Type::F16),
        Op::V_CVT_PK_F32_FP8 | Op::V_CVT_PK_F32_BF8 if accepts.contains(Accepts::HALF) => agrees_with(Type::F16),
        Op::V_CVT_SCALEF32_SR_PK_FP4_F32 if is_lone_pair => false,
        _ if op.unit() == Unit::ScalarAlu && ty == Type::F16 && is_unary_or_comparison => agrees_with(Type::F32),
        _ => !(is_lone_pair && matches!(own, Operand::Inline(code) if INLINE_FLOATS.contains(&code))),
    };
    require(is_clear, "is a constant that assemblers read differently here: put it in a register").map(|()| own)
}

/// If `folds`, `neg` and `abs` are applied to the constant's sign bit.
fn operand(written: &Written, ty: Type, folds: bool) -> Result<Operand> {
    let width = if ty.bits == 16 && ty.lanes == 2 { 32 } else { u32::from(ty.bits) };
    let mut bits = match written.content {
        Content::Integer(number) => number,
        Content::Float(float) => float_bits(float, ty).ok_or("is a float that its type cannot hold")?,
        _ => return require(!(written.neg || written.abs), "takes no modifier").map(|()| Operand::Literal(0)),
    };
    let is_double = ty.element == Element::Float && width == 64;
    let is_float = matches!(written.content, Content::Float(_));
    let is_inline_integer = |bits| Operand::inline_integer(bits).is_some() && !written.is_literal;
    // A literal is the high half of a double, and an integer gives that half.
    if is_double && !is_float && fits(bits, 32) && !is_inline_integer(bits) {
        bits <<= 32;
    } else if !is_float && width < 64 {
        require(fits(bits, width), format_args!("does not fit in {width} bits"))?;
    }
    if folds && (written.neg || written.abs) {
        require(is_float || width < 64, "is an integer, whose modifier needs the long encoding")?;
        let sign = 1 << (u32::from(ty.bits) - 1);
        bits = (bits & !(sign * i64::from(written.abs))) ^ (sign * i64::from(written.neg));
    }

    // A 16-bit integer operand reads a constant as a 32-bit one does.
    let read = if width == 16 && !ty.is_float() { Type::U32 } else { ty };
    let unused = 64 - if read == ty { width } else { 32 };
    let is_same = |operand: &Operand| operand.value(read) == Some((bits << unused) as u64 >> unused);
    let inline =
        Operand::inline_integer(bits << unused >> unused).or_else(|| INLINE_FLOATS.map(Operand::Inline).find(is_same));
    match inline.filter(|_| !written.is_literal) {
        Some(inline) => Ok(inline),
        None if is_double && (is_float || bits as u32 == 0) => Ok(Operand::Literal((bits >> 32) as u32)),
        None if is_float && (width == 64 || read != ty) => Err("is an integer, which takes no such float".into()),
        None if is_double || !fits(bits, 32) => Err("does not fit in a 32-bit literal".into()),
        None => Ok(Operand::Literal(((bits << unused) as u64 >> unused) as u32)),
    }
}

/// Whether `number` is a signed or an unsigned integer of `bits` bits.
pub(crate) fn fits(number: i64, bits: u32) -> bool {
    bits >= 64 || (-1 << (bits - 1)..1 << bits).contains(&number)
}

/// The nearest value of an element of `ty`, unless that is infinite or zero and `float` is not.
fn float_bits(float: f64, ty: Type) -> Option<i64> {
    const ONE_OVER_TWO_PI: Operand = Operand::Inline(*INLINE_FLOATS.end());
    let (bits, nearest) = match (ty.element, ty.bits) {
        (_, 64) => (float.to_bits(), float),
        // The inline constant is cut off, not rounded.
        (Element::BFloat, _) if ONE_OVER_TWO_PI.value(Type::F32) == Some((float as f32).to_bits().into()) => {
            (ONE_OVER_TWO_PI.value(ty)?, float)
        }
        (Element::BFloat, _) => (bf16::from_f64(float).to_bits().into(), bf16::from_f64(float).to_f64()),
        (Element::Float, 16) => (f16::from_f64(float).to_bits().into(), f16::from_f64(float).to_f64()),
        _ => ((float as f32).to_bits().into(), (float as f32).into()),
    };
    (nearest.is_finite() && (nearest != 0.0 || float == 0.0)).then_some(bits as i64)
}
