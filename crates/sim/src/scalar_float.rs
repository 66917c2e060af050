//! Scalar floating-point arithmetic. It is done exactly in double precision, and then rounded as MODE says.

use wavelift_isa::{Flags, Inst, Op, Op::*, Traits, Type, Unit};

use crate::Cause;
use crate::control::{scalar_result, simple};
use crate::number::{Format, Rounding, UNORDERED, from_half, maximum, minimum, relations, sum_to_odd, unless_nan};
use crate::program::{Action, Machine};
use crate::wave::Mode;

pub fn is_float(op: Op) -> bool {
    [op.info().defs[0], op.info().srcs[0]].into_iter().flatten().any(Type::is_float)
}

fn read(format: Format, bits: u32, mode: Mode) -> f32 {
    let bits = if mode.has(Mode::keep_denormal_inputs(format)) { bits } else { format.flush(bits.into()) as u32 };
    if format == Format::F16 { from_half(bits) } else { f32::from_bits(bits) }
}

fn write(format: Format, value: f64, rounding: Rounding, mode: Mode) -> u32 {
    let bits = format.round(value, rounding);
    if mode.has(Mode::keep_denormal_inputs(format) << 1) { bits } else { format.flush(bits.into()) as u32 }
}

/// The result before rounding, from the sources as numbers and the bits of the first.
type Exact = fn([f32; 3], u32, Mode) -> f64;

fn exact(op: Op) -> Option<Exact> {
    Some(match op {
        S_ADD_F32 | S_ADD_F16 => |[a, b, _], _, _| sum_to_odd(f64::from(a), b.into()),
        S_SUB_F32 | S_SUB_F16 => |[a, b, _], _, _| sum_to_odd(f64::from(a), (-b).into()),
        S_MUL_F32 | S_MUL_F16 => |[a, b, _], _, _| f64::from(a) * f64::from(b),
        S_FMAC_F32 | S_FMAC_F16 | S_FMAAK_F32 | S_FMAMK_F32 => {
            |[a, b, c], _, _| sum_to_odd(f64::from(a) * f64::from(b), c.into())
        }
        S_MIN_F32 | S_MIN_F16 => |[a, b, _], _, mode| minimum(a, b, mode.has(Mode::IEEE)).into(),
        S_MAX_F32 | S_MAX_F16 => |[a, b, _], _, mode| maximum(a, b, mode.has(Mode::IEEE)).into(),
        S_MINIMUM_F32 | S_MINIMUM_F16 => |[a, b, _], _, _| unless_nan([a, b], minimum(a, b, false)).into(),
        S_MAXIMUM_F32 | S_MAXIMUM_F16 => |[a, b, _], _, _| unless_nan([a, b], maximum(a, b, false)).into(),
        V_S_EXP_F32 | V_S_EXP_F16 => |[a, ..], _, _| f64::from(a).exp2(),
        V_S_LOG_F32 | V_S_LOG_F16 => |[a, ..], _, _| f64::from(a).log2(),
        V_S_RCP_F32 | V_S_RCP_F16 => |[a, ..], _, _| f64::from(a).recip(),
        V_S_RSQ_F32 | V_S_RSQ_F16 => |[a, ..], _, _| f64::from(a).sqrt().recip(),
        V_S_SQRT_F32 | V_S_SQRT_F16 => |[a, ..], _, _| f64::from(a).sqrt(),
        S_CEIL_F32 | S_CEIL_F16 => |[a, ..], _, _| a.ceil().into(),
        S_FLOOR_F32 | S_FLOOR_F16 => |[a, ..], _, _| a.floor().into(),
        S_TRUNC_F32 | S_TRUNC_F16 => |[a, ..], _, _| a.trunc().into(),
        S_RNDNE_F32 | S_RNDNE_F16 => |[a, ..], _, _| a.round_ties_even().into(),
        S_CVT_F16_F32 | S_CVT_F32_F16 => |[a, ..], _, _| a.into(),
        S_CVT_HI_F32_F16 => |_, bits, mode| read(Format::F16, bits >> 16, mode).into(),
        S_CVT_F32_I32 => |_, bits, _| (bits as i32).into(),
        S_CVT_F32_U32 => |_, bits, _| bits.into(),
        _ => return None,
    })
}

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (op, result, exact) = (inst.op, scalar_result(inst)?, exact(inst.op));
    let sources = [machine.scalar_source(inst, 0)?, machine.scalar_source(inst, 1)?, machine.scalar_source(inst, 2)?];
    let [from, to] = [op.info().srcs[0], op.info().defs[0]]
        .map(|ty| if ty.is_some_and(|ty| ty.bits == 16) { Format::F16 } else { Format::F32 });
    let wanted = if op.is(Traits::COMPARE) { relations(op.name()) } else { None };
    if exact.is_none() && wanted.is_none() && !matches!(op, S_CVT_I32_F32 | S_CVT_U32_F32 | S_CVT_PK_RTZ_F16_F32) {
        return Err(Cause::UNKNOWN);
    }
    // The transcendentals are the vector ALU's, with its modifiers and its flushing of single precision.
    let (mods, sign) = (inst.mods, from.sign() as u32);
    let kept =
        if op.unit() == Unit::Transcendental { !(Mode::keep_denormal_inputs(Format::F32) * 3) } else { u32::MAX };
    if mods.omod != 0 {
        return Err(Cause::Unsupported("`omod` on a scalar result"));
    }
    Ok(simple(move |wave| {
        let (mut bits, mode) = (sources.map(|source| wave.scalar(source) as u32), Mode(wave.mode.0 & kept));
        bits[0] = bits[0] & !(u32::from(mods.abs) * sign) ^ (u32::from(mods.neg) * sign);
        let numbers @ [a, b, _] = bits.map(|bits| read(from, bits, mode));
        if let Some(wanted) = wanted {
            wave.scc = wanted & a.partial_cmp(&b).map_or(UNORDERED, |order| 1 << (order as i32 + 1)) != 0;
            return;
        }
        let truncated = |value: f32| write(to, value.into(), Rounding::TowardZero, mode);
        let value = match (exact, op) {
            (Some(exact), _) if mods.flags.contains(Flags::CLAMP) => {
                let value = exact(numbers, bits[0], mode);
                write(to, if value > 0.0 { value.min(1.0) } else { 0.0 }, mode.rounding(to), mode)
            }
            (Some(exact), _) => write(to, exact(numbers, bits[0], mode), mode.rounding(to), mode),
            (_, S_CVT_I32_F32) => a as i32 as u32,
            (_, S_CVT_U32_F32) => a as u32,
            _ => truncated(a) | truncated(b) << 16,
        };
        wave.write_scalar(result, value.into());
    }))
}
