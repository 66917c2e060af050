//! What the checker knows at a point: the values that each place surely holds.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;
use wavelift_mir::VReg;

use crate::place::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Reg(VReg),
    Const(u32),
    Undef,
}

/// Sorted.
pub type Values = SmallVec<[Value; 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    places: BTreeMap<Place, Values>,
    /// Phis that took an undefined input, and so are held by every place.
    undefined: BTreeSet<Value>,
}

impl State {
    pub fn get(&self, place: Place) -> Values {
        self.places.get(&place).cloned().unwrap_or_default()
    }

    /// As `get`, with the undefined phis, of which the other bank's state knows nothing.
    pub fn export(&self, place: Place) -> Values {
        sorted(self.get(place).into_iter().chain(self.undefined.iter().copied()))
    }

    pub fn set(&mut self, place: Place, values: Values) {
        self.places.insert(place, values);
    }

    pub fn forget(&mut self, place: Place) {
        self.places.remove(&place);
    }

    fn is_undefined(&self, value: Value) -> bool {
        value == Value::Undef || self.undefined.contains(&value)
    }

    pub fn holds(&self, place: Place, value: Value) -> bool {
        self.places.get(&place).is_some_and(|values| values.binary_search(&value).is_ok()) || self.is_undefined(value)
    }

    /// The state after an edge on which each phi, the second of a pair, takes the first.
    pub fn across(&self, mut phis: Vec<(Value, Value)>) -> State {
        phis.sort_unstable();
        let renewed: BTreeSet<Value> = phis.iter().map(|&(_, phi)| phi).collect();
        let rename = |(&place, values): (&Place, &Values)| {
            let takers = values.iter().flat_map(|&value| {
                phis[phis.partition_point(|&(input, _)| input < value)..].iter().take_while(move |pair| pair.0 == value)
            });
            let kept = values.iter().copied().filter(|value| !renewed.contains(value));
            (place, sorted(kept.chain(takers.map(|&(_, phi)| phi))))
        };
        let undefined = phis.iter().filter(|&&(input, _)| self.is_undefined(input)).map(|&(_, phi)| phi);
        let undefined = self.undefined.difference(&renewed).copied().chain(undefined).collect();
        State { places: self.places.iter().map(rename).filter(|(_, values)| !values.is_empty()).collect(), undefined }
    }

    /// What is known whichever of the two came before.
    pub fn meet(&self, other: &State) -> State {
        let common = |&place: &Place| {
            let either = self.get(place).into_iter().chain(other.get(place));
            (place, sorted(either.filter(|&value| self.holds(place, value) && other.holds(place, value))))
        };
        let places = self.places.keys().chain(other.places.keys()).map(common).filter(|(_, values)| !values.is_empty());
        State { places: places.collect(), undefined: self.undefined.intersection(&other.undefined).copied().collect() }
    }
}

fn sorted(values: impl Iterator<Item = Value>) -> Values {
    let mut values: Values = values.collect();
    values.sort_unstable();
    values.dedup();
    values
}
