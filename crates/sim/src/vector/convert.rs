//! What the conversions do in a lane. Reading and writing the operands does the widening and narrowing of f16.

use multiversion::multiversion;
use wavelift_isa::{Op, Op::*};

use super::function::Function;
use super::integer::clamp_i16;
use crate::minifloat::Minifloat;
use crate::number::{Float, Format, Rounding, from_bfloat, to_bfloat, to_half};
use crate::wave::Mode;

#[inline(always)]
fn pack(low: i32, high: i32) -> u32 {
    (low & 0xFFFF | high << 16) as u32
}

fn signed_normal(value: f32) -> i32 {
    (f64::from(value).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i32
}

fn unsigned_normal(value: f32) -> i32 {
    (f64::from(value).clamp(0.0, 1.0) * 65535.0).round_ties_even() as i32
}

/// Half of a packed result, whose two halves are not numbers to the code that writes them.
fn packed_half(value: f32, rounding: Rounding, mode: Mode) -> i32 {
    let bits = u64::from(Format::F16.round(value.into(), rounding));
    (if mode.has(Mode::keep_denormal_inputs(Format::F16) << 1) { bits } else { Format::F16.flush(bits) }) as i32
}

fn two_halves(low: f32, high: f32, rounding: Rounding, mode: Mode) -> u32 {
    pack(packed_half(low, rounding, mode), packed_half(high, rounding, mode))
}

/// Two numbers, shifted right and saturated to the bytes whose range starts at `least`.
fn shifted_bytes(values: [i32; 2], shift: u32, least: i32) -> u32 {
    let [low, high] = values.map(|value| (value >> (shift % 32)).clamp(least, least + 0xFF) as u32 & 0xFF);
    low | high << 8
}

fn two_bytes(format: Minifloat, low: f32, high: f32, mode: Mode) -> u32 {
    let [low, high] =
        [low, high].map(|value| format.round(value.into(), Rounding::Nearest, mode.has(Mode::FP16_OVERFLOW)));
    low | high << 8
}

/// Adds the top bits of `random` below the last place of `format`, and truncates.
fn stochastic(format: Minifloat, value: f32, random: u32, mode: Mode) -> u32 {
    let noisy = f32::from_bits(value.to_bits().wrapping_add(random >> (9 + format.format.mantissa_bits)));
    let value = if value.is_finite() && noisy.is_finite() { noisy } else { value };
    format.round(value.into(), Rounding::TowardZero, mode.has(Mode::FP16_OVERFLOW))
}

#[inline(always)]
fn two_floats(format: Minifloat, bytes: u32) -> u64 {
    format.value(bytes).bits() | format.value(bytes >> 8).bits() << 32
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn function(op: Op) -> Option<Function> {
    Some(match op {
        V_CVT_F32_F16 | V_CVT_F16_F32 => lanes!(|a: f32| a.quieted()),
        V_CVT_F64_F32 => lanes!(|a: f32| f64::from(a)),
        V_CVT_F32_F64 => lanes!(|a: f64| a as f32),
        V_CVT_F32_I32 | V_CVT_F16_I16 | V_CVT_F16_U16 => lanes!(|a: i32| a as f32),
        V_CVT_F32_U32 => lanes!(|a: u32| a as f32),
        V_CVT_F64_I32 => each!(|a: i32| f64::from(a)),
        V_CVT_F64_U32 => each!(|a: u32| f64::from(a)),
        V_CVT_F32_UBYTE0 => lanes!(|a: u32| f32::from(a as u8)),
        V_CVT_F32_UBYTE1 => lanes!(|a: u32| f32::from((a >> 8) as u8)),
        V_CVT_F32_UBYTE2 => lanes!(|a: u32| f32::from((a >> 16) as u8)),
        V_CVT_F32_UBYTE3 => lanes!(|a: u32| f32::from((a >> 24) as u8)),
        V_CVT_OFF_F32_I4 => each!(|a: i32| (a << 28 >> 28) as f32 / 16.0),

        // Like Rust's, these truncate, saturate, and make zero of a NaN.
        V_CVT_I32_F32 => lanes!(|a: f32| a as i32),
        V_CVT_U32_F32 => lanes!(|a: f32| a as u32),
        V_CVT_I32_F64 => each!(|a: f64| a as i32),
        V_CVT_U32_F64 => each!(|a: f64| a as u32),
        V_CVT_I16_F16 => each!(|a: f32| i32::from(a as i16)),
        V_CVT_U16_F16 => each!(|a: f32| i32::from(a as u16)),
        V_CVT_FLOOR_I32_F32 => each!(|a: f32| a.floor() as i32),
        V_CVT_NEAREST_I32_F32 => each!(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        V_CVT_NORM_I16_F16 => each!(|a: f32| signed_normal(a)),
        V_CVT_NORM_U16_F16 => each!(|a: f32| unsigned_normal(a)),

        V_PACK_B32_F16 => lanes!(|a: f32, b: f32| to_half(a) | to_half(b) << 16),
        V_CVT_PK_RTZ_F16_F32 => {
            each!(|a: f32, b: f32; mode| two_halves(a, b, Rounding::TowardZero, mode))
        }
        V_CVT_PK_F16_F32 => each!(|a: f32, b: f32; mode| two_halves(a, b, Rounding::Nearest, mode)),
        V_CVT_PK_BF16_F32 => each!(|a: f32, b: f32| to_bfloat(a) | to_bfloat(b) << 16),
        V_CVT_F32_BF16 => lanes!(|a: u32| from_bfloat(a)),
        V_ASHR_PK_I8_I32 => each!(|a: i32, b: i32, c: u32| shifted_bytes([a, b], c, -128)),
        V_ASHR_PK_U8_I32 => each!(|a: i32, b: i32, c: u32| shifted_bytes([a, b], c, 0)),
        V_CVT_PK_NORM_I16_F32 | V_CVT_PK_NORM_I16_F16 => {
            each!(|a: f32, b: f32| pack(signed_normal(a), signed_normal(b)))
        }
        V_CVT_PK_NORM_U16_F32 | V_CVT_PK_NORM_U16_F16 => {
            each!(|a: f32, b: f32| pack(unsigned_normal(a), unsigned_normal(b)))
        }
        V_CVT_PK_I16_F32 => each!(|a: f32, b: f32| pack((a as i16).into(), (b as i16).into())),
        V_CVT_PK_U16_F32 => each!(|a: f32, b: f32| pack((a as u16).into(), (b as u16).into())),
        V_CVT_PK_I16_I32 => each!(|a: i32, b: i32| pack(clamp_i16(a), clamp_i16(b))),
        V_CVT_PK_U16_U32 => each!(|a: u32, b: u32| a.min(0xFFFF) | b.min(0xFFFF) << 16),
        V_SAT_PK_U8_I16 => each!(|a: i32| (a << 16 >> 16).clamp(0, 0xFF) | (a >> 16).clamp(0, 0xFF) << 8),
        V_CVT_PK_U8_F32 | V_CVT_PKACCUM_U8_F32 => {
            each!(|a: f32, b: u32, c: u32| c & !(0xFF << (b % 4 * 8))
                | u32::from(a.round_ties_even() as u8) << (b % 4 * 8))
        }

        // A last source says which pair of 8-bit formats the processor has.
        V_CVT_F32_FP8 => lanes!(|a: u32, is_ocp: bool| Minifloat::fp8(is_ocp).value(a)),
        V_CVT_F32_BF8 => lanes!(|a: u32, is_ocp: bool| Minifloat::bf8(is_ocp).value(a)),
        V_CVT_PK_F32_FP8 => lanes!(|a: u32, is_ocp: bool| two_floats(Minifloat::fp8(is_ocp), a)),
        V_CVT_PK_F32_BF8 => lanes!(|a: u32, is_ocp: bool| two_floats(Minifloat::bf8(is_ocp), a)),
        V_CVT_PK_FP8_F32 => each!(|a: f32, b: f32, is_ocp: bool; mode| two_bytes(Minifloat::fp8(is_ocp), a, b, mode)),
        V_CVT_PK_BF8_F32 => each!(|a: f32, b: f32, is_ocp: bool; mode| two_bytes(Minifloat::bf8(is_ocp), a, b, mode)),
        V_CVT_SR_FP8_F32 => each!(|a: f32, b: u32, is_ocp: bool; mode| stochastic(Minifloat::fp8(is_ocp), a, b, mode)),
        V_CVT_SR_BF8_F32 => each!(|a: f32, b: u32, is_ocp: bool; mode| stochastic(Minifloat::bf8(is_ocp), a, b, mode)),
        _ => return None,
    })
}
