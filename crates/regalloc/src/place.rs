//! Where a value can be kept.
//!
//! Spill slots are treated as two more kinds of register. A spill or a reload is then a copy, a phi can merge slots,
//! and the code that removes copies between registers removes them between slots too.

use std::fmt;

use wavelift_isa::{File, Reg};
use wavelift_mir::Bank;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Sgpr,
    Vgpr,
    Agpr,
    /// A scalar's spill slot: one lane of a reserved VGPR.
    Lane,
    /// A vector's spill slot: one dword of scratch memory.
    Scratch,
}

impl Class {
    pub const ALL: [Class; 5] = [Class::Sgpr, Class::Vgpr, Class::Agpr, Class::Lane, Class::Scratch];
    pub const REGISTERS: [Class; 3] = [Class::Sgpr, Class::Vgpr, Class::Agpr];

    pub fn of_bank(bank: Bank) -> Class {
        match bank {
            Bank::Scalar => Class::Sgpr,
            Bank::Vector => Class::Vgpr,
        }
    }

    pub fn bank(self) -> Bank {
        match self {
            Class::Sgpr | Class::Lane => Bank::Scalar,
            Class::Vgpr | Class::Agpr | Class::Scratch => Bank::Vector,
        }
    }

    pub fn file(self) -> Option<File> {
        match self {
            Class::Sgpr => Some(File::Sgpr),
            Class::Vgpr => Some(File::Vgpr),
            Class::Agpr => Some(File::Agpr),
            Class::Lane | Class::Scratch => None,
        }
    }

    pub fn is_slot(self) -> bool {
        self.file().is_none()
    }

    /// The class that its values are spilled to.
    pub fn slots(self) -> Class {
        match self.bank() {
            Bank::Scalar => Class::Lane,
            Bank::Vector => Class::Scratch,
        }
    }
}

/// One `T` for each class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerClass<T>(pub [T; 5]);

impl<T> PerClass<T> {
    pub fn from_fn(make: impl FnMut(Class) -> T) -> PerClass<T> {
        PerClass(Class::ALL.map(make))
    }
}

impl<T> std::ops::Index<Class> for PerClass<T> {
    type Output = T;

    fn index(&self, class: Class) -> &T {
        &self.0[class as usize]
    }
}

impl<T> std::ops::IndexMut<Class> for PerClass<T> {
    fn index_mut(&mut self, class: Class) -> &mut T {
        &mut self.0[class as usize]
    }
}

/// One dword of storage: a class and an index, ordered in that way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(u32);

impl Place {
    const CLASS_SHIFT: u32 = 28;
    /// Stands for no place. It equals no real one, whatever operand's width is added to it.
    pub const NOWHERE: Place = Place(7 << Place::CLASS_SHIFT);
    pub const VCC: Place = Place(Reg::VCC_INDEX as u32);

    pub fn new(class: Class, index: u32) -> Place {
        Place((class as u32) << Place::CLASS_SHIFT | index)
    }

    pub fn register(file: File, index: u8) -> Place {
        let class = match file {
            File::Sgpr => Class::Sgpr,
            File::Vgpr => Class::Vgpr,
            File::Agpr => Class::Agpr,
        };
        Place::new(class, index.into())
    }

    pub fn class(self) -> Class {
        Class::ALL[(self.0 >> Place::CLASS_SHIFT) as usize]
    }

    pub fn index(self) -> u32 {
        self.0 & ((1 << Place::CLASS_SHIFT) - 1)
    }

    pub fn known(self) -> Option<Place> {
        (self < Place::NOWHERE).then_some(self)
    }

    pub fn plus(self, offset: usize) -> Place {
        Place(self.0 + offset as u32)
    }

    pub fn minus(self, offset: usize) -> Option<Place> {
        (self.index() >= offset as u32).then(|| Place(self.0 - offset as u32))
    }

    /// The `count` registers that start here. A slot counts as a VGPR, which is how instructions reach it.
    pub fn reg(self, count: usize) -> Reg {
        Reg { file: self.class().file().unwrap_or(File::Vgpr), index: self.index() as u8, count: count as u8 }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(_) => write!(f, "{}{}", ["s", "v", "a", "lane", "slot"][self.class() as usize], self.index()),
            None => f.write_str("nowhere"),
        }
    }
}

/// A set of the registers of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet([u64; 4]);

impl RegSet {
    pub const CAPACITY: u32 = 256;
    pub const EMPTY: RegSet = RegSet([0; 4]);

    fn from_words(word: impl Fn(usize) -> u64) -> RegSet {
        RegSet([word(0), word(1), word(2), word(3)])
    }

    pub fn below(limit: u32) -> RegSet {
        RegSet::from_words(|word| !u64::MAX.unbounded_shl(limit.saturating_sub(64 * word as u32)))
    }

    pub fn one(index: u32) -> RegSet {
        RegSet::from_words(|word| u64::from(index as usize / 64 == word) << (index % 64))
    }

    /// The registers whose numbers leave `remainder` when divided by `step`, a power of two up to 32.
    pub fn every(step: u32, remainder: u32) -> RegSet {
        RegSet([(u64::MAX / ((1 << step) - 1)) << remainder; 4])
    }

    /// `by` must be less than 64.
    pub fn shifted_down(self, by: u32) -> RegSet {
        RegSet::from_words(|word| {
            self.0[word] >> by | self.0.get(word + 1).map_or(0, |next| next.unbounded_shl(64 - by))
        })
    }

    pub fn contains(self, index: u32) -> bool {
        self.0.get(index as usize / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn insert(&mut self, index: u32) {
        self.0[index as usize / 64] |= 1 << (index % 64);
    }

    pub fn remove(&mut self, index: u32) {
        self.0[index as usize / 64] &= !(1 << (index % 64));
    }

    pub fn first(self) -> Option<u32> {
        self.iter().next()
    }

    pub fn iter(mut self) -> impl Iterator<Item = u32> {
        let mut word = 0;
        std::iter::from_fn(move || {
            while *self.0.get(word)? == 0 {
                word += 1;
            }
            let bit = self.0[word].trailing_zeros();
            self.0[word] &= self.0[word] - 1;
            Some(64 * word as u32 + bit)
        })
    }

    /// The part of this set that lies in `preferred`, unless that is empty.
    pub fn preferring(self, preferred: RegSet) -> RegSet {
        if self & preferred == RegSet::EMPTY { self } else { self & preferred }
    }
}

impl std::ops::BitOr for RegSet {
    type Output = RegSet;

    fn bitor(self, other: RegSet) -> RegSet {
        RegSet::from_words(|word| self.0[word] | other.0[word])
    }
}

impl std::ops::BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}

impl std::ops::BitAnd for RegSet {
    type Output = RegSet;

    fn bitand(self, other: RegSet) -> RegSet {
        RegSet::from_words(|word| self.0[word] & other.0[word])
    }
}

impl std::ops::Not for RegSet {
    type Output = RegSet;

    fn not(self) -> RegSet {
        RegSet::from_words(|word| !self.0[word])
    }
}

impl std::ops::Sub for RegSet {
    type Output = RegSet;

    fn sub(self, other: RegSet) -> RegSet {
        self & !other
    }
}
