//! What the floating-point instructions do in a lane.
//!
//! An f16 arrives as an f32, and is rounded again on the way out. For one addition, multiplication, division or root,
//! rounding twice like that gives the same as rounding once.

use std::f64::consts::TAU;

use multiversion::multiversion;
use wavelift_isa::{Op, Op::*, Traits, Type};

use super::division;
use super::function::Function;
use super::integer::relation;
use super::operation::Directed;
use crate::number::{
    Float, Format, Rounding, from_half, maximum, minimum, power_of_two, sum_to_odd, to_half, unless_nan,
};
use crate::wave::Mode;

#[inline(always)]
fn min<T: Float>(a: T, b: T, mode: Mode) -> T {
    quiet_if_fixed(minimum(a, b, mode.has(Mode::IEEE)), mode)
}

#[inline(always)]
fn max<T: Float>(a: T, b: T, mode: Mode) -> T {
    quiet_if_fixed(maximum(a, b, mode.has(Mode::IEEE)), mode)
}

#[inline(always)]
fn quiet_if_fixed<T: Float>(value: T, mode: Mode) -> T {
    if mode.has(Mode::FIXED_NANS) { value.quieted() } else { value }
}

fn median(a: f32, b: f32, c: f32, mode: Mode) -> f32 {
    match max(max(a, b, mode), c, mode) {
        _ if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b, mode), c, mode),
        largest if largest == a => max(b, c, mode),
        largest if largest == b => max(a, c, mode),
        _ => max(a, b, mode),
    }
}

fn flushed(value: f32) -> f32 {
    f32::of_bits(Format::F32.flush(value.bits()))
}

/// The fraction above the floor, at most `below_one`.
fn fraction(value: f64, below_one: f64) -> f64 {
    let fraction = value - value.floor();
    if fraction > below_one { below_one } else { fraction }
}

/// The mantissa, from a half up to one, and the exponent.
fn split(value: f64) -> (f64, i32) {
    if value.is_finite() { libm::frexp(value) } else { (value, 0) }
}

/// `value` times a power of two; exact, unless that is far outside an f32's range.
#[inline(always)]
fn scaled(value: f32, exponent: i32) -> f64 {
    f64::from(value) * power_of_two(exponent.clamp(-400, 400))
}

/// The sine of an angle in turns, with exact zeros and ones.
fn sine(turns: f64) -> f64 {
    let within = turns - turns.round_ties_even();
    let folded = if within.abs() > 0.25 { 0.5f64.copysign(within) - within } else { within };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round_ties_even()).abs())
}

/// The hardware's f64 reciprocals and roots are good to about single precision, and code must refine them.
fn approximately(value: f64) -> f64 {
    if value.is_normal() { f64::from_bits(value.to_bits() >> 26 << 26) } else { value }
}

/// `function` of `source`, with the hardware's NaN for an invalid operation.
fn checked(function: fn(f64) -> f64, source: f32) -> f32 {
    let value = function(source.into());
    if value.is_nan() && !source.is_nan() { -f32::NAN } else { value as f32 }
}

/// A cube map's face, its two coordinates and twice its major axis.
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    let by_sign = |major: f32, positive: f32, negative: f32| if major < 0.0 { negative } else { positive };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [by_sign(z, 4.0, 5.0), by_sign(z, x, -x), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [by_sign(y, 2.0, 3.0), x, by_sign(y, z, -z), 2.0 * y]
    } else {
        [by_sign(x, 0.0, 1.0), by_sign(x, -z, z), -y, 2.0 * x]
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn function(op: Op) -> Option<Function> {
    Some(match op {
        V_ADD_F32 | V_ADD_F16 | V_PK_ADD_F32 | V_PK_ADD_F16 => lanes!(|a: f32, b: f32| a + b),
        V_SUB_F32 | V_SUB_F16 => lanes!(|a: f32, b: f32| a - b),
        V_SUBREV_F32 | V_SUBREV_F16 => lanes!(|a: f32, b: f32| b - a),
        V_MUL_F32 | V_MUL_F16 | V_PK_MUL_F32 | V_PK_MUL_F16 => lanes!(|a: f32, b: f32| a * b),
        V_FMA_F32 | V_FMAC_F32 | V_FMAAK_F32 | V_FMAMK_F32 | V_PK_FMA_F32 | V_FMA_MIX_F32 | V_FMA_MIXLO_F16
        | V_FMA_MIXHI_F16 => lanes!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
        // The product of two f16 is exact.
        V_FMA_F16 | V_FMAC_F16 | V_FMAAK_F16 | V_FMAMK_F16 | V_FMA_LEGACY_F16 | V_PK_FMA_F16 | V_PK_FMAC_F16 => {
            lanes!(|a: f32, b: f32, c: f32| sum_to_odd(a * b, c))
        }
        V_MAD_F16 | V_MAD_LEGACY_F16 | V_MAC_F16 | V_MADAK_F16 | V_MADMK_F16 => {
            each!(|a: f32, b: f32, c: f32| from_half(Format::F16.flush(to_half(a * b).into()) as u32) + c)
        }
        V_MAD_F32 | V_MAC_F32 | V_MADAK_F32 | V_MADMK_F32 => each!(|a: f32, b: f32, c: f32| flushed(a * b) + c),
        V_MAD_LEGACY_F32 => each!(|a: f32, b: f32, c: f32| c + if a == 0.0 || b == 0.0 { 0.0 } else { flushed(a * b) }),
        V_MUL_DX9_ZERO_F32 => each!(|a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
        V_FMA_DX9_ZERO_F32 | V_FMAC_DX9_ZERO_F32 => {
            each!(|a: f32, b: f32, c: f32| if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) })
        }
        V_ADD_F64 => lanes!(|a: f64, b: f64| a + b),
        V_MUL_F64 => lanes!(|a: f64, b: f64| a * b),
        V_FMA_F64 | V_FMAC_F64 => lanes!(|a: f64, b: f64, c: f64| a.mul_add(b, c)),

        V_MIN_F32 | V_MIN_F16 | V_PK_MIN_F16 => lanes!(|a: f32, b: f32; mode| min(a, b, mode)),
        V_MAX_F32 | V_MAX_F16 | V_PK_MAX_F16 => lanes!(|a: f32, b: f32; mode| max(a, b, mode)),
        V_MIN_F64 => each!(|a: f64, b: f64; mode| min(a, b, mode)),
        V_MAX_F64 => each!(|a: f64, b: f64; mode| max(a, b, mode)),
        V_MINIMUM_F32 | V_MINIMUM_F16 | V_PK_MINIMUM_F16 => {
            lanes!(|a: f32, b: f32; mode| unless_nan([a, b], min(a, b, mode)))
        }
        V_MAXIMUM_F32 | V_MAXIMUM_F16 | V_PK_MAXIMUM_F16 => {
            lanes!(|a: f32, b: f32; mode| unless_nan([a, b], max(a, b, mode)))
        }
        V_MINIMUM_F64 => each!(|a: f64, b: f64; mode| unless_nan([a, b], min(a, b, mode))),
        V_MAXIMUM_F64 => each!(|a: f64, b: f64; mode| unless_nan([a, b], max(a, b, mode))),
        V_MINIMUMMAXIMUM_F32 | V_MINIMUMMAXIMUM_F16 => {
            each!(|a: f32, b: f32, c: f32; mode| unless_nan([a, b, c], max(min(a, b, mode), c, mode)))
        }
        V_MAXIMUMMINIMUM_F32 | V_MAXIMUMMINIMUM_F16 => {
            each!(|a: f32, b: f32, c: f32; mode| unless_nan([a, b, c], min(max(a, b, mode), c, mode)))
        }
        V_MINIMUM3_F32 | V_MINIMUM3_F16 | V_PK_MINIMUM3_F16 => {
            each!(|a: f32, b: f32, c: f32; mode| unless_nan([a, b, c], min(min(a, b, mode), c, mode)))
        }
        V_MAXIMUM3_F32 | V_MAXIMUM3_F16 | V_PK_MAXIMUM3_F16 => {
            each!(|a: f32, b: f32, c: f32; mode| unless_nan([a, b, c], max(max(a, b, mode), c, mode)))
        }
        V_MIN3_F32 | V_MIN3_F16 => each!(|a: f32, b: f32, c: f32; mode| min(min(a, b, mode), c, mode)),
        V_MAX3_F32 | V_MAX3_F16 => lanes!(|a: f32, b: f32, c: f32; mode| max(max(a, b, mode), c, mode)),
        V_MINMAX_F32 | V_MINMAX_F16 => each!(|a: f32, b: f32, c: f32; mode| max(min(a, b, mode), c, mode)),
        V_MAXMIN_F32 | V_MAXMIN_F16 => each!(|a: f32, b: f32, c: f32; mode| min(max(a, b, mode), c, mode)),
        V_MED3_F32 | V_MED3_F16 => each!(|a: f32, b: f32, c: f32; mode| median(a, b, c, mode)),

        V_FLOOR_F32 | V_FLOOR_F16 => lanes!(|a: f32| a.floor()),
        V_CEIL_F32 | V_CEIL_F16 => lanes!(|a: f32| a.ceil()),
        V_TRUNC_F32 | V_TRUNC_F16 => lanes!(|a: f32| a.trunc()),
        V_RNDNE_F32 | V_RNDNE_F16 => lanes!(|a: f32| a.round_ties_even()),
        V_FLOOR_F64 => each!(|a: f64| a.floor()),
        V_CEIL_F64 => each!(|a: f64| a.ceil()),
        V_TRUNC_F64 => each!(|a: f64| a.trunc()),
        V_RNDNE_F64 => each!(|a: f64| a.round_ties_even()),
        V_FRACT_F16 => each!(|a: f32| fraction(a.into(), 1.0 - power_of_two(-11)) as f32),
        V_FRACT_F32 => each!(|a: f32| fraction(a.into(), 1.0 - power_of_two(-24)) as f32),
        V_FRACT_F64 => each!(|a: f64| fraction(a, 1.0 - power_of_two(-53))),
        V_FREXP_MANT_F32 | V_FREXP_MANT_F16 => each!(|a: f32| split(a.into()).0 as f32),
        V_FREXP_EXP_I32_F32 | V_FREXP_EXP_I16_F16 => each!(|a: f32| split(a.into()).1),
        V_FREXP_MANT_F64 => each!(|a: f64| split(a).0),
        V_FREXP_EXP_I32_F64 => each!(|a: f64| split(a).1),
        V_LDEXP_F32 | V_LDEXP_F16 => lanes!(|a: f32, b: i32| scaled(a, b) as f32),
        V_LDEXP_F64 => each!(|a: f64, b: i32| libm::scalbn(a, b)),

        V_RCP_F32 | V_RCP_IFLAG_F32 | V_RCP_F16 => lanes!(|a: f32| 1.0 / a),
        V_SQRT_F32 | V_SQRT_F16 => lanes!(|a: f32| a.sqrt()),
        V_RSQ_F32 | V_RSQ_F16 => lanes!(|a: f32| (1.0 / f64::from(a).sqrt()) as f32),
        V_RCP_F64 => each!(|a: f64| approximately(1.0 / a)),
        V_SQRT_F64 => each!(|a: f64| approximately(a.sqrt())),
        V_RSQ_F64 => each!(|a: f64| approximately(1.0 / a.sqrt())),
        V_EXP_F32 | V_EXP_F16 | V_EXP_LEGACY_F32 => each!(|a: f32| f64::from(a).exp2() as f32),
        V_LOG_F32 | V_LOG_F16 | V_LOG_LEGACY_F32 => each!(|a: f32| checked(f64::log2, a)),
        V_SIN_F32 | V_SIN_F16 => each!(|a: f32| checked(sine, a)),
        V_COS_F32 | V_COS_F16 => each!(|a: f32| checked(cosine, a)),

        V_DIV_SCALE_F32 => each!(|a: f32, b: f32, c: f32| division::scale(a, b, c)),
        V_DIV_SCALE_F64 => each!(|a: f64, b: f64, c: f64| division::scale(a, b, c)),
        V_DIV_FMAS_F32 => each!(|a: f32, b: f32, c: f32, scaled: bool| division::last_step(a, b, c, scaled)),
        V_DIV_FMAS_F64 => each!(|a: f64, b: f64, c: f64, scaled: bool| division::last_step(a, b, c, scaled)),
        V_DIV_FIXUP_F32 | V_DIV_FIXUP_F16 | V_DIV_FIXUP_LEGACY_F16 => {
            each!(|a: f32, b: f32, c: f32| division::fix_up(a, b, c))
        }
        V_DIV_FIXUP_F64 => each!(|a: f64, b: f64, c: f64| division::fix_up(a, b, c)),
        V_TRIG_PREOP_F64 => each!(|a: f64, b: u32| division::two_over_pi(a, b)),

        V_CUBEID_F32 => each!(|a: f32, b: f32, c: f32| cube(a, b, c)[0]),
        V_CUBESC_F32 => each!(|a: f32, b: f32, c: f32| cube(a, b, c)[1]),
        V_CUBETC_F32 => each!(|a: f32, b: f32, c: f32| cube(a, b, c)[2]),
        V_CUBEMA_F32 => each!(|a: f32, b: f32, c: f32| cube(a, b, c)[3]),

        V_CMP_CLASS_F16 | V_CMPX_CLASS_F16 => each!(|a: u32, b: u32| b >> Format::F16.class(a.into()) & 1 == 1),
        V_CMP_CLASS_F32 | V_CMPX_CLASS_F32 => lanes!(|a: u32, b: u32| b >> Format::F32.class(a.into()) & 1 == 1),
        V_CMP_CLASS_F64 | V_CMPX_CLASS_F64 => each!(|a: u64, b: u32| b >> Format::F64.class(a) & 1 == 1),
        _ if !op.is(Traits::COMPARE) => return None,
        _ if op.info().srcs[0] == Some(Type::F64) => lanes!(|a: f64, b: f64, wanted: u32| relation(a, b) & wanted != 0),
        _ => lanes!(|a: f32, b: f32, wanted: u32| relation(a, b) & wanted != 0),
    })
}

/// `a * b + c`, for rounding to `format`. Numbers that cancel give -0 when rounding down.
fn multiply_add(a: f32, b: f32, c: f32, mode: Mode, format: Format) -> f64 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    if mode.rounding(format) == Rounding::Down { -sum_to_odd(-product, -c) } else { sum_to_odd(product, c) }
}

pub fn directed(op: Op) -> Directed {
    Directed::Round(match op {
        V_ADD_F32 | V_PK_ADD_F32 => each!(|a: f32, b: f32; mode| multiply_add(1.0, a, b, mode, Format::F32)),
        V_ADD_F16 | V_PK_ADD_F16 => each!(|a: f32, b: f32; mode| multiply_add(1.0, a, b, mode, Format::F16)),
        V_SUB_F32 => each!(|a: f32, b: f32; mode| multiply_add(-1.0, b, a, mode, Format::F32)),
        V_SUB_F16 => each!(|a: f32, b: f32; mode| multiply_add(-1.0, b, a, mode, Format::F16)),
        V_SUBREV_F32 => each!(|a: f32, b: f32; mode| multiply_add(-1.0, a, b, mode, Format::F32)),
        V_SUBREV_F16 => each!(|a: f32, b: f32; mode| multiply_add(-1.0, a, b, mode, Format::F16)),
        V_MUL_F32 | V_MUL_F16 | V_PK_MUL_F32 | V_PK_MUL_F16 => each!(|a: f32, b: f32| f64::from(a) * f64::from(b)),
        V_FMA_F32 | V_FMAC_F32 | V_FMAAK_F32 | V_FMAMK_F32 | V_PK_FMA_F32 | V_FMA_MIX_F32 => {
            each!(|a: f32, b: f32, c: f32; mode| multiply_add(a, b, c, mode, Format::F32))
        }
        V_FMA_F16 | V_FMAC_F16 | V_FMAAK_F16 | V_FMAMK_F16 | V_FMA_LEGACY_F16 | V_PK_FMA_F16 | V_PK_FMAC_F16
        | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16 => {
            each!(|a: f32, b: f32, c: f32; mode| multiply_add(a, b, c, mode, Format::F16))
        }
        V_LDEXP_F32 | V_LDEXP_F16 => each!(|a: f32, b: i32| scaled(a, b)),
        V_CVT_F16_F32 => each!(|a: f32| f64::from(a)),
        V_CVT_F32_F64 => each!(|a: f64| a),
        V_CVT_F32_I32 | V_CVT_F16_I16 => each!(|a: i32| f64::from(a)),
        V_CVT_F32_U32 | V_CVT_F16_U16 => each!(|a: u32| f64::from(a)),
        V_ADD_F64 | V_MUL_F64 | V_FMA_F64 | V_FMAC_F64 | V_LDEXP_F64 | V_DIV_FMAS_F32 | V_DIV_FMAS_F64 | V_MAD_F16
        | V_MAD_LEGACY_F16 | V_MAC_F16 | V_MADAK_F16 | V_MADMK_F16 | V_MUL_DX9_ZERO_F32 | V_FMA_DX9_ZERO_F32
        | V_MAD_F32 | V_MAC_F32 | V_MADAK_F32 | V_MADMK_F32 | V_MAD_LEGACY_F32 | V_FMAC_DX9_ZERO_F32 | V_FRACT_F16
        | V_FRACT_F32 | V_FRACT_F64 => return Directed::Unsupported,
        _ => return Directed::Same,
    })
}
