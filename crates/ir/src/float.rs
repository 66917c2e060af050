//! The binary formats of floating-point types. Every one of them fits exactly in an `f64`.

use crate::{Kind, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    /// Without the leading one.
    pub fraction_bits: u32,
}

impl FloatFormat {
    const DOUBLE: FloatFormat = FloatFormat::of(Type::F64);

    /// Of a float or a vector of floats.
    pub const fn of(ty: Type) -> FloatFormat {
        let (exponent_bits, fraction_bits) = match ty.kind() {
            Kind::Half => (5, 10),
            Kind::BFloat => (8, 7),
            Kind::Float => (8, 23),
            _ => (11, 52),
        };
        FloatFormat { exponent_bits, fraction_bits }
    }

    pub const fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub const fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    pub const fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub const fn quiet_nan(self) -> u64 {
        self.infinity() | self.least_normal() >> 1
    }

    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    pub const fn is_denormal(self, bits: u64) -> bool {
        bits & self.infinity() == 0 && bits & !self.sign() != 0
    }

    /// The number that the bits stand for. A NaN keeps its payload.
    pub fn decode(self, bits: u64) -> f64 {
        if self == Self::DOUBLE {
            return f64::from_bits(bits);
        }
        let fraction = bits & (self.least_normal() - 1);
        let exponent = ((bits & self.infinity()) >> self.fraction_bits) as i32;
        let magnitude = if bits & self.infinity() == self.infinity() {
            f64::from_bits(Self::DOUBLE.infinity() | fraction << (52 - self.fraction_bits))
        } else {
            let significand = if exponent == 0 { fraction } else { fraction | self.least_normal() };
            significand as f64 * power_of_two(exponent.max(1) - self.bias() - self.fraction_bits as i32)
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// The bits of the nearest number, ties to even. A NaN keeps what fits of its payload.
    pub fn encode(self, number: f64) -> u64 {
        if self == Self::DOUBLE {
            return number.to_bits();
        }
        let sign = if number.is_sign_negative() { self.sign() } else { 0 };
        let bits = number.abs().to_bits();
        if number.is_nan() {
            let payload = (bits & !Self::DOUBLE.infinity()) >> (52 - self.fraction_bits);
            return sign | if payload == 0 { self.quiet_nan() } else { self.infinity() | payload };
        }
        let exponent = ((bits >> 52) as i32 - 1023).max(1 - self.bias());
        if exponent > self.bias() {
            return sign | self.infinity();
        }
        // The significand's leading one, and any carry from rounding, add themselves to the exponent field.
        let significand = (number.abs() * power_of_two(self.fraction_bits as i32 - exponent)).round_ties_even();
        sign | ((((exponent + self.bias() - 1) as u64) << self.fraction_bits) + significand as u64)
    }
}

/// For an exponent in the normal range of `f64`.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_float_survives_a_round_trip() {
        for format in [FloatFormat::of(Type::F16), FloatFormat::of(Type::BF16)] {
            (0..=0xffff).for_each(|bits| assert_eq!(format.encode(format.decode(bits)), bits));
        }
    }

    #[test]
    fn rounding_agrees_with_the_host() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let fraction = random.u64(..1 << 52) & u64::MAX << random.u32(..52);
            let number = f64::from_bits(random.u64(860..1160) << 52 | fraction);
            assert_eq!(FloatFormat::of(Type::F32).encode(number), u64::from((number as f32).to_bits()), "{number:e}");
        }
    }
}
