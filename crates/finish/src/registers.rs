//! Sets of registers.

use std::ops::{BitOr, BitOrAssign, Sub};

use wavelift_isa::{File, Reg};

/// Registers of all three files.
#[derive(Clone, Copy, Default)]
pub(crate) struct RegSet([u64; 13]);

impl RegSet {
    /// The word that `reg` starts in, and its bits in that word and the next.
    #[inline]
    fn locate(reg: Reg) -> (usize, [u64; 2]) {
        let (bits, shift) = ((1u64 << reg.count) - 1, reg.index % 64);
        (reg.file as usize * 4 + usize::from(reg.index / 64), [bits << shift, bits >> 1 >> (63 - shift)])
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        let (word, [low, high]) = RegSet::locate(reg);
        self.0[word] |= low;
        self.0[word + 1] |= high;
    }

    #[inline]
    pub fn overlaps(&self, reg: Reg) -> bool {
        let (word, [low, high]) = RegSet::locate(reg);
        (self.0[word] & low) | (self.0[word + 1] & high) != 0
    }
}

impl Extend<Reg> for RegSet {
    #[inline]
    fn extend<T: IntoIterator<Item = Reg>>(&mut self, regs: T) {
        regs.into_iter().for_each(|reg| self.insert(reg));
    }
}

/// Scalar registers, the named ones and SCC among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scalars(u128);

impl Scalars {
    pub const NONE: Scalars = Scalars(0);
    pub const ALL: Scalars = Scalars(u128::MAX);
    /// It takes the bit of `null`, which holds nothing.
    pub const SCC: Scalars = Scalars(1 << Reg::NULL_INDEX);

    /// The scalar registers of `reg`; none if it is in another file.
    #[inline]
    pub fn of(reg: Reg) -> Scalars {
        let is_scalar = reg.file == File::Sgpr && !reg.is_null();
        if is_scalar { Scalars(((1 << reg.count) - 1) << (reg.index & 127)) } else { Scalars::NONE }
    }

    #[inline]
    pub fn meets(self, other: Scalars) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Scalars {
    type Output = Scalars;

    #[inline]
    fn bitor(self, other: Scalars) -> Scalars {
        Scalars(self.0 | other.0)
    }
}

impl BitOrAssign for Scalars {
    #[inline]
    fn bitor_assign(&mut self, other: Scalars) {
        self.0 |= other.0;
    }
}

impl Sub for Scalars {
    type Output = Scalars;

    #[inline]
    fn sub(self, other: Scalars) -> Scalars {
        Scalars(self.0 & !other.0)
    }
}
