//! The address space: regions of global memory far apart, and an aperture each for LDS and scratch.
//!
//! Memory is made of relaxed atomic dwords, which cost no more than plain ones and let threads share it safely.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::Cause;

/// Each region has a window of addresses to itself, so that a stray access finds no neighbour.
pub const WINDOW_BITS: u32 = 34;
pub const MAX_REGIONS: usize = (1 << (47 - WINDOW_BITS)) - 1;
pub const MAX_BUFFER_BYTES: u64 = u32::MAX as u64 - 255;
/// The code object is the first region.
pub const IMAGE_BASE: u64 = 1 << WINDOW_BITS | 1 << 32;
pub const SHARED_BASE: u64 = 0x1000 << 48;
pub const PRIVATE_BASE: u64 = 0x2000 << 48;
/// Where scratch lies in global memory, on the processors that tell a kernel so. A wave's offset carries into bit 32.
pub const SCRATCH_BACKING: u64 = 1 << 47 | 0xFFFF_F000;

/// The widest load, in bytes. It may start at a region's last byte: see [`Region::holds`].
const SLACK: usize = 64;

/// What uninitialised storage holds: different everywhere, and huge as an integer or as any kind of float.
#[inline]
pub fn garbage(index: usize) -> u32 {
    (index as u32).wrapping_mul(0x9E37_79B1) & 0x83FF_83FF | 0x7400_7401
}

pub struct Region {
    /// How a message names it.
    pub name: String,
    pub base: u64,
    pub size: u64,
    pub writable_from: u64,
    pub words: Vec<AtomicU32>,
    /// For each dword of writable global memory, the [`Writer`] that last stored all of it.
    pub writers: Vec<AtomicU32>,
}

impl Region {
    /// LDS or scratch: `copies` times `size` bytes of garbage.
    pub fn local(name: &str, base: u64, size: u32, copies: usize) -> Region {
        let words = (0..size.div_ceil(4) as usize * copies + SLACK / 4).map(|index| garbage(index).into()).collect();
        Region { name: name.into(), base, size: size.into(), writable_from: 0, words, writers: Vec::new() }
    }

    /// Whether `bytes` at `offset` may be accessed.
    ///
    /// Compilers widen a load to its alignment, since it then stays in its page. So a naturally aligned load need only
    /// start inside.
    pub fn holds(&self, offset: u64, bytes: u32, is_load: bool) -> bool {
        let is_aligned = bytes.is_power_of_two() && offset.is_multiple_of(bytes.into());
        offset < self.size && (offset + u64::from(bytes) <= self.size || is_load && is_aligned)
    }

    #[cold]
    pub fn out_of_bounds(&self, lane: usize, offset: u64, bytes: u32) -> Cause {
        Cause::OutOfBounds { lane, bytes, offset: offset as i64, place: self.name.clone(), size: self.size }
    }

    #[inline]
    pub fn word(&self, index: usize) -> u32 {
        self.words[index].load(Relaxed)
    }

    /// The four bytes at any offset.
    #[inline]
    pub fn read(&self, offset: usize) -> u32 {
        let pair = u64::from(self.word(offset / 4)) | u64::from(self.word(offset / 4 + 1)) << 32;
        (pair >> (offset % 4 * 8)) as u32
    }

    /// Writes the low `bytes` of `value`, at most four, at any offset.
    #[inline]
    pub fn write(&self, offset: usize, bytes: u32, value: u32) {
        let shift = offset % 4 * 8;
        let (mask, value) = (u64::from(u32::MAX >> (32 - 8 * bytes)) << shift, u64::from(value) << shift);
        self.merge(offset / 4, mask as u32, value as u32);
        if mask >> 32 != 0 {
            self.merge(offset / 4 + 1, (mask >> 32) as u32, (value >> 32) as u32);
        }
    }

    #[inline]
    fn merge(&self, index: usize, mask: u32, value: u32) {
        let (word, old) = (&self.words[index], self.word(index));
        let change = (old ^ value) & mask;
        // Another thread may be writing the other bytes of a global dword.
        if self.writers.is_empty() {
            word.store(old ^ change, Relaxed);
        } else {
            word.fetch_xor(change, Relaxed);
        }
    }

    pub fn write_bytes(&self, offset: usize, bytes: &[u8]) {
        for (index, chunk) in bytes.chunks(4).enumerate() {
            let at = offset + 4 * index;
            match chunk.try_into() {
                Ok(dword) if at.is_multiple_of(4) => self.words[at / 4].store(u32::from_le_bytes(dword), Relaxed),
                _ => (at..).zip(chunk).for_each(|(at, &byte)| self.write(at, 1, byte.into())),
            }
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).collect();
        bytes.truncate(self.size as usize);
        bytes
    }
}

/// Names a wave and the number of barriers that it has passed, for the check on scalar loads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Writer(pub u32);

impl Writer {
    pub fn new(group: u64, barriers: u64, wave: usize) -> Writer {
        Writer(((group % 0xFFFF + 1) << 16 | barriers.min(0x7FF) << 5) as u32 | wave as u32)
    }

    /// Whether the program itself puts this writer's stores before what `reader` does now.
    pub fn precedes(self, reader: Writer) -> bool {
        self == reader || self.0 >> 16 == reader.0 >> 16 && self.0 >> 5 < reader.0 >> 5
    }
}

#[derive(Default)]
pub struct Memory {
    regions: Vec<Region>,
}

impl Memory {
    /// Adds zeroed memory, or fails if the host has too little.
    ///
    /// All but the code object straddle a multiple of 4 GiB, which shows up a lost carry in address arithmetic.
    pub fn add(&mut self, name: String, size: u64, writable_from: u64) -> Result<&Region, String> {
        let zeros = |count: usize| {
            let mut words = Vec::new();
            words.try_reserve_exact(count).map_err(|_| format!("there is not enough memory for {name}"))?;
            words.resize_with(count, AtomicU32::default);
            Ok::<_, String>(words)
        };
        let count = (size as usize + SLACK).div_ceil(4);
        let (words, writers) = (zeros(count)?, zeros(if writable_from < size { count } else { 0 })?);
        let before_boundary = if self.regions.is_empty() { 0 } else { size / 2 / 256 * 256 };
        let base = IMAGE_BASE + ((self.regions.len() as u64) << WINDOW_BITS) - before_boundary;
        self.regions.push(Region { name, base, size, writable_from, words, writers });
        Ok(&self.regions[self.regions.len() - 1])
    }

    /// The region in whose window `address` is.
    #[inline]
    pub fn region(&self, lane: usize, address: u64) -> Result<&Region, Cause> {
        match self.regions.get(((address >> WINDOW_BITS) as usize).wrapping_sub(1)) {
            Some(region) => Ok(region),
            None => Err(Cause::Unmapped { lane, address }),
        }
    }
}
