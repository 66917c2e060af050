//! The instructions that help with exact division and with reducing an angle.
//!
//! The manuals' pseudocode for division cannot be right as printed: it scales a huge denominator up, and undoes a
//! scaling by 2^64 with 2^32. These follow its stated purpose, and a test checks that the usual sequence then gives
//! correctly rounded quotients.

use crate::number::{Float, Format, power_of_two};

/// The power of two by which division's operands are scaled.
fn scaling<T: Float>() -> i32 {
    if T::FORMAT == Format::F32 { 64 } else { 128 }
}

fn exponent<T: Float>(value: T) -> i32 {
    T::FORMAT.exponent(value.bits())
}

fn times<T: Float>(value: T, exponent: i32) -> T {
    T::nearest(value.into() * power_of_two(exponent))
}

/// `v_div_scale`: scales `value`, which is one of the other two, so that no step of the division is denormal or
/// overflows. The flag says that this changes the quotient.
pub fn scale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let (format, by) = (T::FORMAT, scaling::<T>());
    let is_tiny = |number: f64| number.abs() < power_of_two(1 - format.bias);
    let only = |which: T, by| (if value == which { times(value, by) } else { value }, true);
    let (tiny_reciprocal, tiny_quotient) =
        (is_tiny(1.0 / denominator.into()), is_tiny(numerator.into() / denominator.into()));
    let tiny_numerator = if format == Format::F32 { 23 } else { 53 };
    match () {
        _ if numerator == T::ZERO || denominator == T::ZERO => (T::nearest(-f64::NAN), false),
        _ if exponent(numerator) - exponent(denominator) >= (format.bias + 1) / 4 * 3 => only(denominator, by),
        _ if exponent(denominator) == 0 => (times(value, by), false),
        _ if tiny_reciprocal && tiny_quotient => only(denominator, -by),
        _ if tiny_reciprocal => (times(value, -by), false),
        _ if tiny_quotient => only(numerator, by),
        _ if exponent(numerator) <= tiny_numerator => (times(value, by), false),
        _ => (value, false),
    }
}

/// `v_div_fmas`: `error * reciprocal + quotient`, with the scaling undone before the one rounding.
#[inline(always)]
pub fn last_step<T: Float>(error: T, reciprocal: T, quotient: T, is_scaled: bool) -> T {
    let (sum, by) = (error.fused(reciprocal, quotient), scaling::<T>());
    if !is_scaled || exponent(quotient) > T::FORMAT.bias {
        return if is_scaled { times(sum, by) } else { sum };
    }
    // If `sum` lies halfway between two denormal results, what it lost in rounding decides between them.
    let (result, lost) = (times(sum, -by), error.fused(reciprocal, quotient - sum));
    let half_place = power_of_two(by - T::FORMAT.bias - T::FORMAT.mantissa_bits as i32);
    if (sum - times(result, by)).into().abs() != half_place || lost == T::ZERO {
        return result;
    }
    times(T::nearest(sum.into() + half_place.copysign(lost.into())), -by)
}

/// `v_div_fixup`: gives the special cases their results, and the quotient its sign.
pub fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let (format, top, bottom) = (T::FORMAT, numerator.into().abs(), denominator.into().abs());
    let magnitude = match () {
        _ if top.is_nan() => return numerator.quieted(),
        _ if bottom.is_nan() => return denominator.quieted(),
        _ if top == bottom && (top == 0.0 || top.is_infinite()) => return T::nearest(-f64::NAN),
        _ if bottom == 0.0 || top.is_infinite() => format.infinity(),
        _ if top == 0.0 || bottom.is_infinite() => 0,
        _ if exponent(numerator) - exponent(denominator) < -format.bias - format.mantissa_bits as i32 => 0,
        _ => (quotient.bits() & !format.sign()).min(format.infinity()),
    };
    T::of_bits(magnitude | (numerator.bits() ^ denominator.bits()) & format.sign())
}

/// The first 1201 bits of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xA2F9_836E_4E44_1529, 0xFC27_57D1_F534_DDC0, 0xDB62_9599_3C43_9041, 0xFE51_63AB_DEBB_C561,
    0xB724_6E3A_424D_D2E0, 0x0649_2EEA_09D1_921C, 0xFE1D_EB1C_B129_A73E, 0xE882_35F5_2EBB_4484,
    0xE99C_7026_B45F_7E41, 0x3991_D639_8353_39F4, 0x9C84_5F8B_BDF9_283B, 0x1FF8_97FF_DE05_980F,
    0xEF2F_118B_5A0A_6D1F, 0x6D36_7ECF_27CB_09B7, 0x4F46_3F66_9E5F_EA2D, 0x7527_BAC7_EBE5_F17B,
    0x3D07_39F7_8A52_92EA, 0x6BFB_5FB1_1F8D_5D08, 0x5603_3046_FC7B_0000,
];

/// `v_trig_preop_f64`: a 53-bit segment of 2/π, counted from the first bit that matters for `angle`.
pub fn two_over_pi(angle: f64, segment: u32) -> f64 {
    let skipped = (segment % 32 * 53) as i32 + (exponent(angle) - 1077).max(0);
    let word = |next: usize| u128::from(TWO_OVER_PI.get(skipped as usize / 64 + next).copied().unwrap_or(0));
    let bits = ((word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53)) as u64;
    let scale = (if exponent(angle) >= 1968 { 128 } else { 0 }) - 53 - skipped;
    // A denormal result is rounded toward zero.
    let lost = (-1074 - scale).clamp(0, 63);
    libm::scalbn((bits >> lost << lost) as f64, scale)
}
