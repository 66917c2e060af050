//! What an operation does in one lane, written as a closure over plain numbers.
//!
//! `lanes!` makes a loop over 32 lanes of it, for the compiler to vectorise. `each!` is for rare or slow operations: it
//! is called for each active lane, and costs little to compile. Either may name the MODE register after a semicolon.

use crate::wave::{LANES, Lanes, Mode};

/// A number of up to 64 bits in each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Value {
    pub low: Lanes,
    pub high: Lanes,
}

impl Value {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> u64 {
        u64::from(self.low[lane]) | u64::from(self.high[lane]) << 32
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, bits: u64) {
        (self.low[lane], self.high[lane]) = (bits as u32, (bits >> 32) as u32);
    }
}

#[derive(Default)]
pub struct Results {
    pub value: Value,
    /// A carry or the outcome of a comparison: zero or one.
    pub flags: [u32; LANES],
}

#[derive(Clone, Copy)]
pub enum Function {
    Lanes(fn(&[Value; 4], Mode, &mut Results)),
    Each(fn([u64; 4], Mode) -> (u64, bool)),
}

/// What a function can take and give.
pub trait Number {
    const BITS: u32;
    const HAS_FLAG: bool = false;
    fn from_lane(bits: u64) -> Self;
    fn into_lane(self) -> (u64, bool);
}

macro_rules! number {
    ($($type:ty, $bits:literal, $from:expr, $into:expr;)*) => {$(
        impl Number for $type {
            const BITS: u32 = $bits;
            #[inline(always)]
            fn from_lane(bits: u64) -> Self {
                $from(bits)
            }
            #[inline(always)]
            fn into_lane(self) -> (u64, bool) {
                ($into(self), false)
            }
        }
    )*};
}

number! {
    u32, 32, |bits| bits as u32, u64::from;
    i32, 32, |bits| bits as i32, |value| u64::from(value as u32);
    f32, 32, |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    u64, 64, u64::from, u64::from;
    i64, 64, u64::cast_signed, i64::cast_unsigned;
    f64, 64, f64::from_bits, f64::to_bits;
}

impl Number for bool {
    const BITS: u32 = 0;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn from_lane(bits: u64) -> bool {
        bits as u32 != 0
    }
    #[inline(always)]
    fn into_lane(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Number> Number for (T, bool) {
    const BITS: u32 = T::BITS;
    const HAS_FLAG: bool = true;
    fn from_lane(bits: u64) -> Self {
        (T::from_lane(bits), false)
    }
    #[inline(always)]
    fn into_lane(self) -> (u64, bool) {
        (self.0.into_lane().0, self.1)
    }
}

impl Results {
    #[inline(always)]
    pub fn put<T: Number>(&mut self, lane: usize, number: T) {
        let (bits, flag) = number.into_lane();
        match T::BITS {
            64 => self.value.set(lane, bits),
            32 => self.value.low[lane] = bits as u32,
            _ => {}
        }
        if T::HAS_FLAG {
            self.flags[lane] = flag.into();
        }
    }
}

macro_rules! lanes {
    (|$($name:ident: $type:ty),* $(; $mode:ident)?| $body:expr) => {
        Function::Lanes(|sources, _mode, results| {
            $(let $mode = _mode;)?
            let [$($name,)* ..] = sources;
            for lane in 0..crate::wave::LANES {
                $(let $name = <$type as crate::vector::function::Number>::from_lane($name.get(lane));)*
                results.put(lane, $body);
            }
        })
    };
}

macro_rules! each {
    (|$($name:ident: $type:ty),* $(; $mode:ident)?| $body:expr) => {
        Function::Each(|[$($name,)* ..], _mode| {
            $(let $mode = _mode;)?
            $(let $name = <$type as crate::vector::function::Number>::from_lane($name);)*
            crate::vector::function::Number::into_lane($body)
        })
    };
}
