//! The registers that hold something for waiting lanes, and those that have been written in all lanes.

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavelift_mir::Block;

use crate::place::{Class, PerClass, Place, RegSet};

type Registers = PerClass<RegSet>;

#[derive(Default)]
pub struct Waiting {
    block: usize,
    /// Each with the index of the block in which its lanes are active again.
    waits: Vec<(usize, Registers)>,
    held: Registers,
    /// By block, for those that have any.
    overwritten: Vec<(usize, Registers)>,
}

fn union(a: Registers, b: Registers) -> Registers {
    PerClass::from_fn(|class| a[class] | b[class])
}

fn set_of(places: &[Place]) -> Registers {
    let mut set = Registers::default();
    places.iter().filter(|place| !place.class().is_slot()).for_each(|place| set[place.class()].insert(place.index()));
    set
}

impl Waiting {
    pub fn enter(&mut self, block: Block) {
        self.block = block.index();
        if self.waits.iter().any(|&(until, _)| until <= self.block) {
            self.waits.retain(|&(until, _)| until > self.block);
            self.held = self.waits.iter().map(|&(_, held)| held).fold(Registers::default(), union);
        }
    }

    /// Lanes keep `places` during these blocks. Fails if some are behind us, in a loop, and have overwritten one.
    pub fn add(&mut self, blocks: Range<usize>, places: &[Place]) -> Result<(), Class> {
        let (held, overwritten) = (set_of(places), self.overwritten_since(blocks.start));
        match self.waits.iter_mut().find(|(until, _)| *until == blocks.end) {
            Some((_, known)) => *known = union(*known, held),
            None => self.waits.push((blocks.end, held)),
        }
        self.held = union(self.held, held);
        Class::REGISTERS
            .into_iter()
            .find(|&class| held[class] & overwritten[class] != RegSet::EMPTY)
            .map_or(Ok(()), Err)
    }

    pub fn registers(&self, class: Class) -> RegSet {
        self.held[class]
    }

    pub fn holds(&self, first: Place, count: usize) -> bool {
        !self.waits.is_empty() && (first.index()..).take(count).any(|index| self.held[first.class()].contains(index))
    }

    pub fn overwrite(&mut self, places: &[Place]) {
        match self.overwritten.last_mut().filter(|(block, _)| *block == self.block) {
            Some((_, known)) => *known = union(*known, set_of(places)),
            None => self.overwritten.push((self.block, set_of(places))),
        }
    }

    pub fn overwritten_since(&self, block: usize) -> Registers {
        let since = self.overwritten.iter().rev().take_while(|&&(at, _)| at >= block);
        since.map(|&(_, set)| set).fold(Registers::default(), union)
    }
}
