//! Orders the moves of a parallel copy so that none overwrites what another has yet to read.

use crate::assign::{Move, Source};
use crate::place::{Class, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Move(Move),
    /// Of two VGPRs.
    Swap(Place, Place),
}

#[derive(Default)]
pub struct Sequencer {
    /// For each move, how many of those not yet done read the place that it writes.
    readers: Vec<u32>,
    pub steps: Vec<Step>,
}

const DONE: u32 = u32::MAX;

impl Sequencer {
    /// Fills `steps`. A cycle that is not all VGPRs is broken by saving one value in `spare(class)`; the class is that
    /// of a slot if the cycle has one, since moves between slots need the spare register themselves.
    pub fn order(&mut self, moves: &mut [Move], mut spare: impl FnMut(Class) -> Place) {
        moves.sort_unstable_by_key(|step| step.to);
        let writer_of = |from: Source| match from {
            Source::Place(place) => moves.binary_search_by_key(&place, |step| step.to).ok(),
            Source::Const(_) => None,
        };
        self.steps.clear();
        self.readers.clear();
        self.readers.resize(moves.len(), 0);
        moves.iter().filter_map(|step| writer_of(step.from)).for_each(|writer| self.readers[writer] += 1);
        // Two sweeps in order keep neighbours together, so that they can become one wide move.
        for (index, follows) in [false, true].into_iter().flat_map(|last| (0..moves.len()).map(move |at| (at, last))) {
            let mut next = Some(index);
            while let Some(index) = next.filter(|&index| self.readers[index] == 0) {
                self.readers[index] = DONE;
                self.steps.push(Step::Move(moves[index]));
                next = writer_of(moves[index].from).inspect(|&writer| self.readers[writer] -= 1).filter(|_| follows);
            }
        }
        for index in 0..moves.len() {
            if self.readers[index] == DONE {
                continue;
            }
            let next = |&at: &usize| writer_of(moves[at].from).filter(|&writer| writer != index);
            let members: Vec<usize> = std::iter::successors(Some(index), next).collect();
            members.iter().for_each(|&member| self.readers[member] = DONE);
            let mut cycle: Vec<Place> = members.iter().map(|&member| moves[member].to).collect();
            if cycle.iter().all(|place| place.class() == Class::Vgpr) {
                self.steps.extend(cycle.windows(2).map(|pair| Step::Swap(pair[0], pair[1])));
                continue;
            }
            let highest = cycle.iter().map(|place| place.class()).fold(cycle[0].class(), Class::max);
            let saved = spare(highest);
            cycle.insert(0, saved);
            cycle.push(saved);
            self.steps.extend(cycle.windows(2).map(|to| Step::Move(Move { to: to[0], from: Source::Place(to[1]) })));
        }
    }
}
