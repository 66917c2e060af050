//! What each atomic does to a value in memory.

use wavelift_isa::Op;

use crate::Cause;
use crate::number::{Float, Format, from_bfloat, from_half, maximum, minimum, sign_extend, to_bfloat, to_half};
use crate::wave::Mode;

struct Operands {
    old: u64,
    first: u64,
    second: u64,
    bits: u32,
    mode: Mode,
    in_lds: bool,
}

impl Operands {
    fn signed(&self, value: u64) -> i64 {
        sign_extend(value, self.bits)
    }

    /// `bits`, flushed if MODE says so for inputs, or for results.
    fn by_mode(&self, format: Format, bits: u64, is_result: bool) -> u64 {
        if self.mode.has(Mode::keep_denormal_inputs(format) << u8::from(is_result)) { bits } else { format.flush(bits) }
    }

    fn input<T: Float>(&self, bits: u64) -> T {
        T::of_bits(self.by_mode(T::FORMAT, bits, false))
    }

    /// The caches' adder always flushes f32 denormals; that of LDS follows MODE.
    fn add_f32(&self) -> u64 {
        let flush = |bits, is_result| {
            if self.in_lds { self.by_mode(Format::F32, bits, is_result) } else { Format::F32.flush(bits) }
        };
        flush((f32::of_bits(flush(self.old, false)) + f32::of_bits(flush(self.first, false))).bits(), true)
    }

    fn add_pairs(&self, format: Format, widen: fn(u32) -> f32, narrow: fn(f32) -> u32) -> u64 {
        let flush = |bits, is_result| if self.in_lds { self.by_mode(format, bits, is_result) } else { bits };
        let half = |bits: u64, shift: u32| widen(flush(bits >> shift & 0xFFFF, false) as u32);
        [0, 16]
            .map(|shift| flush(narrow(half(self.old, shift) + half(self.first, shift)).into(), true) << shift)
            .iter()
            .sum()
    }

    /// Compares as MODE says, and keeps the winner as it is.
    fn choose<T: Float>(&self, choose: fn(T, T, bool) -> T) -> u64 {
        let (old, new) = (self.input::<T>(self.old), self.input::<T>(self.first));
        match choose(old, new, true).bits() {
            winner if winner == old.bits() => self.old,
            winner if winner == new.bits() => self.first,
            quieted => quieted,
        }
    }

    fn swap_if_equal<T: Float>(&self, new: u64, compared: u64) -> u64 {
        self.input::<T>(if self.input::<T>(self.old) == self.input::<T>(compared) { new } else { self.old }).bits()
    }
}

pub struct Atomic {
    function: fn(&Operands) -> u64,
    bits: u32,
}

impl Atomic {
    /// The atomic with a name such as `global_atomic_add_u32` or `ds_add_rtn_u32`.
    pub fn of(op: Op, bytes: u32) -> Result<Atomic, Cause> {
        let words: Vec<_> = op.name().split('_').skip(1).filter(|word| !matches!(*word, "atomic" | "rtn")).collect();
        let function: fn(&Operands) -> u64 = match words[..] {
            ["add", "f32"] => Operands::add_f32,
            ["add", "f64"] => |x| (f64::from_bits(x.old) + f64::from_bits(x.first)).to_bits(),
            ["pk", "add", "f16"] => |x| x.add_pairs(Format::F16, from_half, to_half),
            ["pk", "add", "bf16"] => |x| x.add_pairs(Format::BF16, from_bfloat, to_bfloat),
            ["min", "f32"] => |x| x.choose::<f32>(minimum),
            ["max", "f32"] => |x| x.choose::<f32>(maximum),
            ["min", "f64"] => |x| x.choose::<f64>(minimum),
            ["max", "f64"] => |x| x.choose::<f64>(maximum),
            ["cmpswap" | "cmpstore", "f32"] => |x| x.swap_if_equal::<f32>(x.first, x.second),
            ["cmpswap" | "cmpstore", "f64"] => |x| x.swap_if_equal::<f64>(x.first, x.second),
            ["cmpst", "f32"] => |x| x.swap_if_equal::<f32>(x.second, x.first),
            ["cmpst", "f64"] => |x| x.swap_if_equal::<f64>(x.second, x.first),
            ["cmpswap" | "cmpstore", _] => |x| if x.old == x.second { x.first } else { x.old },
            ["cmpst", _] => |x| if x.old == x.first { x.second } else { x.old },
            ["swap", _] | ["storexchg", ..] => |x| x.first,
            ["add", _] => |x| x.old.wrapping_add(x.first),
            ["sub", _] => |x| x.old.wrapping_sub(x.first),
            ["rsub", _] => |x| x.first.wrapping_sub(x.old),
            ["csub", _] => |x| x.old.saturating_sub(x.first),
            ["cond", "sub", _] => |x| x.old.checked_sub(x.first).unwrap_or(x.old),
            ["inc", _] => |x| if x.old >= x.first { 0 } else { x.old + 1 },
            ["dec", _] => |x| if x.old == 0 || x.old > x.first { x.first } else { x.old - 1 },
            ["wrap", _] => |x| x.old.checked_sub(x.first).unwrap_or(x.old.wrapping_add(x.second)),
            ["min", "i32" | "i64"] => |x| x.signed(x.old).min(x.signed(x.first)) as u64,
            ["max", "i32" | "i64"] => |x| x.signed(x.old).max(x.signed(x.first)) as u64,
            ["min", _] => |x| x.old.min(x.first),
            ["max", _] => |x| x.old.max(x.first),
            ["and", _] => |x| x.old & x.first,
            ["or", _] => |x| x.old | x.first,
            ["xor", _] => |x| x.old ^ x.first,
            ["mskor", _] => |x| x.old & !x.first | x.second,
            _ => return Err(Cause::UNKNOWN),
        };
        Ok(Atomic { function, bits: 8 * bytes })
    }

    /// The new value.
    pub fn apply(&self, old: u64, [first, second]: [u64; 2], mode: Mode, in_lds: bool) -> u64 {
        (self.function)(&Operands { old, first, second, bits: self.bits, mode, in_lds })
    }
}
