//! The driver of the passes that carry a state forwards along the wave graph and insert instructions.

use cranelift_entity::EntityRef;
use wavelift_mir::Block;

use crate::code::{Code, Insertions};

pub(crate) trait Analysis {
    type State: Clone + Default;

    /// Takes `state` through a block, and records what must be inserted in it.
    fn visit(&mut self, block: Block, state: &mut Self::State, insertions: &mut Insertions);

    /// Adapts the state at the end of `from` to the edge that leads to `to`.
    fn follow(&self, _from: Block, _to: Block, _state: &mut Self::State) {}

    /// Widens `into` to cover `other` too. Returns whether it changed.
    fn merge(into: &mut Self::State, other: &Self::State) -> bool;
}

/// The insertions for each block. A block is visited again only when a back edge has widened the state at its start.
pub(crate) fn solve<A: Analysis>(code: &Code, analysis: &mut A) -> Vec<Insertions> {
    let mut insertions = vec![Insertions::new(); code.len()];
    let mut entries: Vec<Option<A::State>> = vec![None; code.len()];
    let mut is_stale = vec![false; code.len()];
    if !code.is_empty() {
        (entries[0], is_stale[0]) = (Some(A::State::default()), true);
    }
    let mut next = 0;
    while let Some(index) = (next..code.len()).find(|&index| is_stale[index]) {
        let (block, mut state) = (Block::new(index), entries[index].clone().unwrap_or_default());
        (is_stale[index], next) = (false, index + 1);
        insertions[index].clear();
        analysis.visit(block, &mut state, &mut insertions[index]);
        for successor in code[block].exit.successors() {
            let mut state = state.clone();
            analysis.follow(block, successor, &mut state);
            let has_changed = match &mut entries[successor.index()] {
                Some(entry) => A::merge(entry, &state),
                unvisited => unvisited.replace(state).is_none(),
            };
            if has_changed {
                is_stale[successor.index()] = true;
                next = next.min(successor.index());
            }
        }
    }
    insertions
}
