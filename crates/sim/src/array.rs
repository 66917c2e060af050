//! Buffers that are NumPy arrays: read from an `.npy` file, or made from a type and a shape.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use crate::Buffer;
use crate::memory::MAX_BUFFER_BYTES;

/// NumPy itself reads no longer header.
const MAX_HEADER_BYTES: u64 = 10_000;

/// NumPy's names for the types of numbers, and how its files spell them.
const TYPES: [(&str, &str); 11] = [
    ("int8", "|i1"),
    ("int16", "<i2"),
    ("int32", "<i4"),
    ("int64", "<i8"),
    ("uint8", "|u1"),
    ("uint16", "<u2"),
    ("uint32", "<u4"),
    ("uint64", "<u8"),
    ("float16", "<f2"),
    ("float32", "<f4"),
    ("float64", "<f8"),
];

/// The type, the shape and the order of a buffer's elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    dtype: DType,
    shape: Vec<u64>,
    order: Order,
}

impl Array {
    pub(crate) fn new(dtype: &str, shape: Vec<u64>) -> Result<Array, String> {
        let spelling = TYPES.iter().find(|row| row.0 == dtype).and_then(|row| row.1.parse().ok());
        let unknown = || format!("`dtype` is `{dtype}`, not one of {}", TYPES.map(|row| row.0).join(", "));
        Ok(Array { dtype: DType::Plain(spelling.ok_or_else(unknown)?), shape, order: Order::C })
    }

    /// The elements stay in the file's order, as they were in NumPy's memory.
    pub(crate) fn read(path: &Path) -> Result<(Array, Buffer), String> {
        let failure = |error: io::Error| format!("cannot read {}: {error}", path.display());
        let mut file = File::open(path).map_err(failure)?;
        let header = NpyHeader::from_reader((&mut file).take(MAX_HEADER_BYTES)).map_err(failure)?;
        if header.uses_pickled_array() {
            return Err(format!("{} holds Python objects, not numbers", path.display()));
        } else if is_big_endian(&header.dtype()) {
            return Err(format!("{} is big-endian, and a GPU is little-endian", path.display()));
        }
        let array = Array { dtype: header.dtype(), shape: header.shape().into(), order: header.order() };
        let (size, mut contents) = (array.size()?, Vec::new());
        file.take(size + 1).read_to_end(&mut contents).map_err(failure)?;
        if contents.len() as u64 != size {
            return Err(format!("{} does not hold the {size} bytes that its header gives", path.display()));
        }
        Ok((array, Buffer { size, contents }))
    }

    pub(crate) fn size(&self) -> Result<u64, String> {
        let element = self.dtype.num_bytes().map_or(u64::MAX, |bytes| bytes as u64);
        let size = self.shape.iter().fold(element, |size, &length| size.saturating_mul(length));
        (size <= MAX_BUFFER_BYTES).then_some(size).ok_or(format!("it is larger than {MAX_BUFFER_BYTES} bytes"))
    }

    /// NumPy's name for the elements, such as `float32`, if they are plain numbers.
    pub fn type_name(&self) -> Option<&'static str> {
        let DType::Plain(element) = &self.dtype else { return None };
        TYPES.iter().find(|row| row.1[1..] == element.to_string()[1..]).map(|row| row.0)
    }

    /// An `.npy` file of this array, with `contents` as its elements.
    pub fn npy(&self, contents: &[u8]) -> Vec<u8> {
        let options = WriteOptions::new_header_only().dtype(self.dtype.clone()).shape(&self.shape).order(self.order);
        let mut file = options.writer(Vec::new()).write_header_only().expect("a vector takes all that is written");
        file.extend_from_slice(contents);
        file
    }

    /// Integers from 0 to 127, or those less 64, over 64. Every type holds them exactly, and sums of their products.
    ///
    /// Launch files store the seed, so the generator (SplitMix64) stands here, where no update of a library changes it.
    pub(crate) fn random_contents(&self, seed: u64) -> Result<Vec<u8>, String> {
        let DType::Plain(element) = &self.dtype else { return Err("its elements are not numbers".into()) };
        let (width, mut contents) = (element.size_field() as usize, vec![0; self.size()? as usize]);
        for (index, bytes) in (1u64..).zip(contents.chunks_exact_mut(width)) {
            let state = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let integer = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 57;
            let fraction = (integer as f32 - 64.0) / 64.0;
            let bits = match (element.type_char(), width) {
                (TypeChar::Float, 2) => half::f16::from_f32(fraction).to_bits().into(),
                (TypeChar::Float, 4) => fraction.to_bits().into(),
                (TypeChar::Float, _) => f64::from(fraction).to_bits(),
                _ => integer,
            };
            bytes.copy_from_slice(&bits.to_le_bytes()[..width]);
        }
        Ok(contents)
    }
}

fn is_big_endian(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(element) => element.endianness() == Endianness::Big,
        DType::Array(_, element) => is_big_endian(element),
        DType::Record(fields) => fields.iter().any(|field| is_big_endian(&field.dtype)),
    }
}
