//! The floats of eight bits and fewer.

use crate::number::{Format, Rounding, power_of_two};

/// Which codes are not numbers.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// Negative zero's code is the one NaN.
    UnsignedZero,
    /// The greatest magnitude is NaN.
    TopNan,
    /// The greatest exponent holds infinity and the NaNs.
    Ieee,
    None,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Minifloat {
    pub format: Format,
    specials: Specials,
}

impl Minifloat {
    pub const FP6: Minifloat = Minifloat::new(2, 3, 1, Specials::None);
    pub const BF6: Minifloat = Minifloat::new(3, 2, 3, Specials::None);
    pub const FP4: Minifloat = Minifloat::new(2, 1, 1, Specials::None);

    const fn new(exponent_bits: u32, mantissa_bits: u32, bias: i32, specials: Specials) -> Minifloat {
        Minifloat { format: Format { exponent_bits, mantissa_bits, bias }, specials }
    }

    /// The Open Compute Project's format, or CDNA 3's.
    #[inline(always)]
    pub const fn fp8(is_ocp: bool) -> Minifloat {
        if is_ocp { Minifloat::new(4, 3, 7, Specials::TopNan) } else { Minifloat::new(4, 3, 8, Specials::UnsignedZero) }
    }

    #[inline(always)]
    pub const fn bf8(is_ocp: bool) -> Minifloat {
        if is_ocp { Minifloat::new(5, 2, 15, Specials::Ieee) } else { Minifloat::new(5, 2, 16, Specials::UnsignedZero) }
    }

    pub const fn bits(self) -> u32 {
        1 + self.format.exponent_bits + self.format.mantissa_bits
    }

    /// The code of the largest number.
    #[inline(always)]
    fn largest(self) -> u32 {
        let past = match self.specials {
            Specials::UnsignedZero | Specials::None => self.format.sign(),
            Specials::TopNan => self.format.sign() - 1,
            Specials::Ieee => self.format.infinity(),
        };
        past as u32 - 1
    }

    /// The value of the low bits of `code`.
    #[inline(always)]
    pub fn value(self, code: u32) -> f32 {
        let (Format { mantissa_bits, bias, .. }, sign) = (self.format, self.format.sign() as u32);
        let (magnitude, is_negative) = (code & (sign - 1), code & sign != 0);
        let value = match magnitude {
            0 if is_negative && self.specials == Specials::UnsignedZero => f32::NAN,
            _ if self.specials == Specials::Ieee && magnitude == self.largest() + 1 => f32::INFINITY,
            _ if magnitude > self.largest() => f32::NAN,
            _ if magnitude >> mantissa_bits == 0 => {
                magnitude as f32 * power_of_two(1 - bias - mantissa_bits as i32) as f32
            }
            _ => f32::from_bits((magnitude << (23 - mantissa_bits)) + (((127 - bias) as u32) << 23)),
        };
        f32::from_bits(value.to_bits() | u32::from(is_negative) << 31)
    }

    /// What is too large becomes the largest number if `saturate`, or if there is no infinity or NaN for it.
    pub fn round(self, value: f64, rounding: Rounding, saturate: bool) -> u32 {
        let magnitude = if value.is_finite() { self.format.magnitude(value, rounding) } else { u64::MAX };
        let (sign_bit, largest) = (self.format.sign() as u32, self.largest());
        let overflows = magnitude > largest.into() && (value.is_nan() || !saturate);
        let sign = if value.is_sign_negative() { sign_bit } else { 0 };
        match self.specials {
            Specials::UnsignedZero if overflows => sign_bit,
            Specials::UnsignedZero if magnitude == 0 => 0,
            Specials::TopNan | Specials::Ieee if value.is_nan() => sign | (sign_bit - 1),
            Specials::TopNan | Specials::Ieee if overflows => sign | (largest + 1),
            _ => sign | magnitude.min(largest.into()) as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_have_the_manuals_limits() {
        // The largest number, the exponent of the smallest, and the codes of a negative overflow and underflow.
        let rows = [
            (Minifloat::fp8(false), 240.0, -10, [0x80, 0]),
            (Minifloat::bf8(false), 57344.0, -17, [0x80, 0]),
            (Minifloat::fp8(true), 448.0, -9, [0xFF, 0x80]),
            (Minifloat::bf8(true), 57344.0, -16, [0xFC, 0x80]),
            (Minifloat::FP6, 7.5, -3, [0x3F, 0x20]),
            (Minifloat::BF6, 28.0, -4, [0x3F, 0x20]),
            (Minifloat::FP4, 6.0, -1, [0xF, 0x8]),
        ];
        for (format, largest, smallest, beyond) in rows {
            let round = |value: f32, saturate| format.round(value.into(), Rounding::Nearest, saturate);
            assert_eq!([format.value(round(-1e9, true)), format.value(1)], [-largest, 2f32.powi(smallest)]);
            assert_eq!([round(-1e9, false), round(-1e-9, false)], beyond);
            for code in 0..1 << format.bits() {
                let (value, again) = (format.value(code), round(format.value(code), false));
                assert!(again == code || value.is_nan() && format.value(again).is_nan());
            }
        }
    }
}
