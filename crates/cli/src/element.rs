//! The types of number that a buffer's bytes can be read as.

use clap::ValueEnum;
use half::{bf16, f16};
use wavelift_sim::Array;

#[derive(Clone, Copy, ValueEnum)]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    /// An array's own, unless it holds something other than plain numbers.
    pub fn of(array: &Array) -> Option<Element> {
        // The short name is NumPy's first letter and the bits: `f32` for `float32`.
        let (kind, bits) = array.type_name()?.split_at(1);
        Element::from_str(&format!("{kind}{}", bits.trim_start_matches(char::is_alphabetic)), false).ok()
    }

    /// The whole elements in `bytes`, as text.
    pub fn show(self, bytes: &[u8]) -> String {
        fn join<T: std::fmt::Debug, const N: usize>(bytes: &[u8], read: fn([u8; N]) -> T) -> String {
            bytes.as_chunks().0.iter().map(|&chunk| format!("{:?}", read(chunk))).collect::<Vec<_>>().join(" ")
        }
        match self {
            Element::I8 => join(bytes, i8::from_le_bytes),
            Element::I16 => join(bytes, i16::from_le_bytes),
            Element::I32 => join(bytes, i32::from_le_bytes),
            Element::I64 => join(bytes, i64::from_le_bytes),
            Element::U8 => join(bytes, u8::from_le_bytes),
            Element::U16 => join(bytes, u16::from_le_bytes),
            Element::U32 => join(bytes, u32::from_le_bytes),
            Element::U64 => join(bytes, u64::from_le_bytes),
            Element::F16 => join(bytes, f16::from_le_bytes),
            Element::Bf16 => join(bytes, bf16::from_le_bytes),
            Element::F32 => join(bytes, f32::from_le_bytes),
            Element::F64 => join(bytes, f64::from_le_bytes),
        }
    }
}
