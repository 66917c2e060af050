//! A table of names, most of which are small consecutive numbers.

use rustc_hash::FxHashMap;

use super::cursor::decimal;
pub use crate::build::Name;

/// How far ahead of the numbers seen so far one may be and still get a place in the array.
const MAX_GAP: usize = 1 << 16;
/// By how many places the array grows at least.
const STEP: usize = 32;
const MOST_RESERVED: usize = 256;

impl<'a> Name<'a> {
    #[inline]
    pub fn new(written: &'a [u8]) -> Self {
        decimal(written).and_then(|number| number.try_into().ok()).map_or(Name::Word(written), Name::Number)
    }
}

pub struct Names<'a, T> {
    numbered: Vec<Option<T>>,
    others: FxHashMap<Name<'a>, Option<T>>,
    /// Whether any of the others is a number.
    has_far_numbers: bool,
}

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Names { numbered: Vec::new(), others: FxHashMap::default(), has_far_numbers: false }
    }
}

impl<'a, T: Copy> Names<'a, T> {
    /// An empty table with room for as many names, since neighbouring functions tend to be alike.
    pub fn empty_alike(&self) -> Self {
        let others = FxHashMap::with_capacity_and_hasher(self.others.len().min(MOST_RESERVED), Default::default());
        Names { others, ..Names::default() }
    }

    /// The place of a name, which is empty if the name is new.
    #[inline]
    pub fn slot(&mut self, name: Name<'a>) -> &mut Option<T> {
        if let Name::Number(number) = name {
            let (number, length) = (number as usize, self.numbered.len());
            if number < length && self.numbered[number].is_some() {
                return &mut self.numbered[number];
            }
            if number < length + MAX_GAP && !(self.has_far_numbers && self.others.contains_key(&name)) {
                if number >= length {
                    self.numbered.resize(number + STEP, None);
                }
                return &mut self.numbered[number];
            }
            self.has_far_numbers = true;
        }
        self.others.entry(name).or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Name<'a>, T)> {
        let numbered = (0..).map(Name::Number).zip(&self.numbered);
        numbered
            .chain(self.others.iter().map(|(&name, entry)| (name, entry)))
            .filter_map(|(name, entry)| Some((name, (*entry)?)))
    }
}
