//! The bits of number literals, in the spellings of LLVM 22 and of LLVM 24.

use wavelift_ir::{FloatFormat, Type};

use super::cursor::decimal;

/// The low 64 bits of a decimal integer whose magnitude fits in as many.
#[inline]
pub fn short_integer(word: &[u8]) -> Option<u64> {
    let is_negative = word.starts_with(b"-");
    decimal(&word[usize::from(is_negative)..]).map(|number| if is_negative { number.wrapping_neg() } else { number })
}

/// An integer's 64-bit limbs, low first. Like LLVM, it wraps round if it does not fit in `bits`.
pub fn integer(word: &[u8], bits: u32) -> Option<Vec<u64>> {
    let (negative, radix, digits) = match word {
        [b'-', digits @ ..] => (true, 10, digits),
        [b'u', b'0', b'x', digits @ ..] => (false, 16, digits),
        digits => (false, 10, digits),
    };
    let mut limbs = vec![0u64; bits.div_ceil(64) as usize];
    let multiply_add = |limbs: &mut [u64], factor: u32, addend: u32| {
        limbs.iter_mut().fold(u64::from(addend), |carry, limb| {
            let sum = u128::from(*limb) * u128::from(factor) + u128::from(carry);
            *limb = sum as u64;
            (sum >> 64) as u64
        });
    };
    for &digit in digits {
        multiply_add(&mut limbs, radix, char::from(digit).to_digit(radix)?);
    }
    if negative {
        limbs.iter_mut().for_each(|limb| *limb = !*limb);
        multiply_add(&mut limbs, 1, 1);
    }
    (!digits.is_empty()).then_some(limbs)
}

/// `payload` is what follows `nan` or `snan` in parentheses.
pub fn float(word: &str, payload: Option<&str>, ty: Type) -> Option<u64> {
    let format = FloatFormat::of(ty);
    let hexadecimal = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let own_bits = |digits: &str| hexadecimal(digits).filter(|&bits| bits <= wavelift_ir::low_mask(ty.bits()));
    if let Some(digits) = word.strip_prefix("0x") {
        return match digits.split_at_checked(1)? {
            ("H", digits) => own_bits(digits).filter(|_| ty == Type::F16),
            ("R", digits) => own_bits(digits).filter(|_| ty == Type::BF16),
            _ => Some(format.encode(f64::from_bits(hexadecimal(digits)?))),
        };
    }
    if let Some(digits) = word.strip_prefix("f0x") {
        return own_bits(digits);
    }
    let payload = || hexadecimal(payload?.strip_prefix("0x")?).filter(|&payload| payload < format.least_normal());
    let magnitude = match word.trim_start_matches(['+', '-']) {
        "inf" => format.infinity(),
        "qnan" => format.quiet_nan(),
        "nan" => format.quiet_nan() | payload()?,
        "snan" => format.infinity() | payload()?,
        digits if !digits.starts_with(|first: char| first.is_ascii_digit()) => return None,
        digits if ty == Type::F32 => digits.parse::<f32>().ok()?.to_bits().into(),
        digits => format.encode(digits.parse().ok()?),
    };
    Some(if word.starts_with('-') { magnitude | format.sign() } else { magnitude })
}
