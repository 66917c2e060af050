//! Number formats, rounding, and small pieces of arithmetic that several kinds of instruction share.

#[inline(always)]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// A count of bits, or -1 if it ran through all `bits` of them.
#[inline(always)]
pub fn position(count: u32, bits: u32) -> u32 {
    if count < bits { count } else { u32::MAX }
}

/// How many leading bits of a `bits`-wide number equal its sign, or -1 if all do.
pub fn leading_sign_bits(value: i64, bits: u32) -> u32 {
    position((value ^ value >> 63).leading_zeros() - (64 - bits), bits)
}

pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;
pub const UNORDERED: u32 = 8;

/// The relations in which a comparison such as `v_cmp_nlt_f32` is true.
pub fn relations(name: &str) -> Option<u32> {
    // Each condition's place in this list is its set of relations.
    const CONDITIONS: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
    let condition = name.split('_').nth(2).map(|condition| if condition == "ne" { "lg" } else { condition })?;
    CONDITIONS.iter().position(|&known| known == condition).map(|index| index as u32)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
}

/// Two to the power of a normal exponent.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    pub bias: i32,
}

impl Format {
    pub const F64: Format = Format { exponent_bits: 11, mantissa_bits: 52, bias: 1023 };
    pub const F32: Format = Format { exponent_bits: 8, mantissa_bits: 23, bias: 127 };
    pub const F16: Format = Format { exponent_bits: 5, mantissa_bits: 10, bias: 15 };
    pub const BF16: Format = Format { exponent_bits: 8, mantissa_bits: 7, bias: 127 };

    #[inline(always)]
    pub const fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The bits of infinity, which are also the mask of the exponent.
    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        self.sign() - (1 << self.mantissa_bits)
    }

    #[inline(always)]
    pub const fn quiet_bit(self) -> u64 {
        1 << (self.mantissa_bits - 1)
    }

    /// The biased exponent.
    #[inline(always)]
    pub fn exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.mantissa_bits) as i32
    }

    /// Makes a denormal number a zero of the same sign.
    #[inline(always)]
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    /// The bit of `v_cmp_class`'s mask that stands for this number's class.
    #[inline(always)]
    pub fn class(self, bits: u64) -> u32 {
        let magnitude = bits & (self.sign() - 1);
        let from_zero = match magnitude {
            _ if magnitude > self.infinity() => return if bits & self.quiet_bit() == 0 { 0 } else { 1 },
            _ if magnitude == self.infinity() => 3,
            0 => 0,
            _ => 1 + u32::from(self.exponent(bits) != 0),
        };
        if bits & self.sign() == 0 { 6 + from_zero } else { 5 - from_zero }
    }

    /// The bits of a finite `value` without its sign, as if the exponent had no upper limit.
    pub fn magnitude(self, value: f64, rounding: Rounding) -> u64 {
        let exponent = (Format::F64.exponent(value.to_bits()) - Format::F64.bias).max(1 - self.bias);
        let scaled = value * power_of_two(self.mantissa_bits as i32 - exponent);
        let rounded = match rounding {
            Rounding::Nearest => scaled.round_ties_even(),
            Rounding::Up => scaled.ceil(),
            Rounding::Down => scaled.floor(),
            Rounding::TowardZero => scaled.trunc(),
        };
        (((exponent + self.bias - 1) as u64) << self.mantissa_bits) + rounded.abs() as u64
    }

    /// Rounds to an IEEE format narrower than f64.
    pub fn round(self, value: f64, rounding: Rounding) -> u32 {
        let (sign, away) = if value.is_sign_negative() { (self.sign(), Rounding::Down) } else { (0, Rounding::Up) };
        let payload = value.to_bits() >> (Format::F64.mantissa_bits - self.mantissa_bits) & (self.quiet_bit() - 1);
        let largest = self.infinity() - u64::from(rounding != Rounding::Nearest && rounding != away);
        let magnitude = match value {
            _ if value.is_nan() => self.infinity() | self.quiet_bit() | payload,
            _ if value.is_infinite() => self.infinity(),
            _ => self.magnitude(value, rounding).min(largest),
        };
        (sign | magnitude) as u32
    }
}

const HALF_REBIAS: u32 = (127 - 15) << 23;

/// The f16 in the low half of `bits`, exactly: a signalling NaN stays one. Written to vectorise.
#[inline(always)]
pub fn from_half(bits: u32) -> f32 {
    let magnitude = bits & 0x7FFF;
    let normal = (magnitude << 13) + if magnitude >= 0x7C00 { 2 * HALF_REBIAS } else { HALF_REBIAS };
    let denormal = (magnitude as i32 as f32 * power_of_two(-24) as f32).to_bits();
    f32::from_bits(if magnitude < 0x400 { denormal } else { normal } | (bits & 0x8000) << 16)
}

/// The nearest f16. Written to vectorise.
#[inline(always)]
pub fn to_half(value: f32) -> u32 {
    let (bits, magnitude) = (value.to_bits(), value.abs().to_bits());
    // Beside one half, an f32's last place is that of a denormal f16, so the addition does the rounding.
    let denormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (magnitude + 0xFFF + (magnitude >> 13 & 1)).wrapping_sub(HALF_REBIAS) >> 13;
    let finite = if magnitude < HALF_REBIAS + (1 << 23) { denormal } else { normal.min(0x7C00) };
    (if value.is_nan() { 0x7E00 | magnitude >> 13 & 0x1FF } else { finite }) | bits >> 16 & 0x8000
}

/// The bf16 in the low half of `bits`.
#[inline(always)]
pub fn from_bfloat(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

/// The nearest bf16.
pub fn to_bfloat(value: f32) -> u32 {
    Format::BF16.round(value.into(), Rounding::Nearest)
}

/// `a + b`, with the last bit set if it is inexact, so that rounding it to a narrower format rounds only once.
#[inline(always)]
pub fn sum_to_odd<T: Float>(a: T, b: T) -> T {
    let sum = a + b;
    let part = sum - a;
    let error = (a - (sum - part)) + (b - part);
    let is_inexact = error != T::ZERO && !error.is_not_number();
    let truncated = sum.bits().wrapping_sub(u64::from((error < T::ZERO) != (sum < T::ZERO)));
    if is_inexact { T::of_bits(truncated | 1) } else { sum }
}

pub trait Float: Copy + PartialOrd + std::ops::Add<Output = Self> + std::ops::Sub<Output = Self> + Into<f64> {
    const FORMAT: Format;
    const ZERO: Self;
    fn bits(self) -> u64;
    fn of_bits(bits: u64) -> Self;
    /// The nearest number to `value`.
    fn nearest(value: f64) -> Self;
    fn fused(self, factor: Self, addend: Self) -> Self;

    #[inline(always)]
    fn is_not_number(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    #[inline(always)]
    fn is_signalling(self) -> bool {
        self.is_not_number() && self.bits() & Self::FORMAT.quiet_bit() == 0
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        if self.is_not_number() { Self::of_bits(self.bits() | Self::FORMAT.quiet_bit()) } else { self }
    }
}

macro_rules! float {
    ($type:ty, $format:expr) => {
        impl Float for $type {
            const FORMAT: Format = $format;
            const ZERO: Self = 0.0;
            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as _
            }
            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
        }
    };
}

float!(f32, Format::F32);
float!(f64, Format::F64);

/// The hardware's minimum or maximum: -0 is less than +0, and a NaN loses unless it signals in IEEE mode.
#[inline(always)]
fn choose<T: Float>(a: T, b: T, ieee: bool, a_wins: bool, tie: u64) -> T {
    let ordinary = if a == b {
        T::of_bits(tie)
    } else if a_wins || b.is_not_number() {
        a
    } else {
        b
    };
    let unless_b_signals = if ieee && b.is_signalling() { b.quieted() } else { ordinary };
    if ieee && a.is_signalling() { a.quieted() } else { unless_b_signals }
}

#[inline(always)]
pub fn minimum<T: Float>(a: T, b: T, ieee: bool) -> T {
    choose(a, b, ieee, a < b, a.bits() | b.bits())
}

#[inline(always)]
pub fn maximum<T: Float>(a: T, b: T, ieee: bool) -> T {
    choose(a, b, ieee, a > b, a.bits() & b.bits())
}

/// The first NaN among `sources`, or else `result`.
pub fn unless_nan<T: Float, const N: usize>(sources: [T; N], result: T) -> T {
    sources.into_iter().find(|source| source.is_not_number()).map_or(result, Float::quieted)
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn sixteen_bit_conversions_agree_with_the_half_crate() {
        for bits in (0..=u16::MAX).filter(|&bits| !f16::from_bits(bits).is_nan()) {
            let value = from_half(bits.into());
            assert_eq!(value.to_bits(), f16::from_bits(bits).to_f32().to_bits());
            // The number itself, and those around the tie above it.
            for near in [0, 0xFFF, 0x1000, 0x1001, 0x8000, 0x18000].map(|step| f32::from_bits(value.to_bits() + step)) {
                let half = u32::from(f16::from_f32(near).to_bits());
                assert_eq!([to_half(near), Format::F16.round(near.into(), Rounding::Nearest)], [half; 2], "{near}");
                assert_eq!(to_bfloat(near), u32::from(bf16::from_f32(near).to_bits()), "{near}");
            }
        }
        assert_eq!(from_half(0x7D00).to_bits(), 0x7FA0_0000);
    }

    #[test]
    fn directed_rounding_stops_short_of_infinity() {
        let modes = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::TowardZero];
        assert_eq!(modes.map(|mode| Format::F16.round(-1e9, mode)), [0xFC00, 0xFBFF, 0xFC00, 0xFBFF]);
        assert_eq!(modes.map(|mode| Format::F16.round(1e-9, mode)), [0, 1, 0, 0]);
    }
}
