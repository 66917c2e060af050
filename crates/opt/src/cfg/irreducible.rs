//! Gives each cycle that has several entries a single one: a block that dispatches to the old entries by number.
//!
//! Nothing is cloned, so the growth is linear and convergent operations stay single. Definitions keep dominating
//! their uses, since whatever dominates one entry of a cycle dominates them all.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavelift_ir::analysis::{Components, Dominators};
use wavelift_ir::{Block, Body, Error, Op, Type, Value};

use super::{interpose, switches};
use crate::Context;

pub fn fix(_: &Context, body: &mut Body) -> Result<(), Error> {
    if is_reducible(body) {
        return Ok(());
    }
    // A region is searched for cycles, and each cycle without its entries is a region in turn.
    let mut regions: Vec<Vec<Block>> = vec![body.blocks.keys().collect()];
    while let Some(region) = regions.pop() {
        let numbers: FxHashMap<Block, usize> = region.iter().copied().zip(0..).collect();
        let successors = |at: usize| body[region[at]].succs.iter().filter_map(|next| numbers.get(next).copied());
        let components = Components::compute(region.len(), successors);
        let mut cycle_of = vec![usize::MAX; region.len()];
        components.iter().for_each(|cycle| cycle.iter().for_each(|&at| cycle_of[at] = cycle[0]));
        let split = |cycle: &[usize]| {
            let is_inside = |pred: &Block| numbers.get(pred).is_some_and(|&at| cycle_of[at] == cycle[0]);
            cycle.iter().map(|&at| region[at]).partition(|&block| body[block].preds.iter().all(is_inside))
        };
        let cycles: Vec<(Vec<Block>, Vec<Block>)> =
            components.iter().filter(|cycle| cycle.len() > 1).map(split).collect();
        for (inner, entries) in cycles {
            if entries.len() > 1 {
                dispatch(body, &entries);
            }
            regions.extend((!entries.is_empty()).then_some(inner));
        }
    }
    body.resolve_aliases();
    Ok(())
}

/// Whether every edge that goes backwards goes to a dominator.
fn is_reducible(body: &Body) -> bool {
    let dominators = Dominators::compute(body);
    let mut seen = vec![false; body.blocks.len()];
    dominators.reverse_post_order.iter().all(|&block| {
        seen[block.index()] = true;
        body[block].succs.iter().all(|&next| !seen[next.index()] || dominators.dominates(next, block))
    })
}

fn dispatch(body: &mut Body, entries: &[Block]) {
    let (header, line) = (body.add_block(), body[body[entries[0]].insts[0]].line);
    let edge_count = entries.iter().map(|&entry| body[entry].preds.len()).sum();
    let (mut selectors, mut cases) = (Vec::new(), Vec::new());
    // The entries share the header's phis, since only one of them needs its values at a time.
    let mut shared: FxHashMap<(Type, usize), Value> = FxHashMap::default();
    for (number, &entry) in (0..).zip(entries) {
        let (first_edge, case) = (selectors.len(), body.constant(Type::I32, number));
        for at in 0..body[entry].preds.len() {
            let edge = interpose(body, entry, &[at], line);
            body[edge].succs.clear();
            body.add_edge(edge, header);
            selectors.push(case);
        }
        let mut taken: FxHashMap<Type, usize> = FxHashMap::default();
        for old in std::mem::take(&mut body[entry].phis) {
            let (ty, values) = (body.ty(old), body.operands(old).to_vec());
            let slot = *taken.entry(ty).and_modify(|slot| *slot += 1).or_default();
            let new = *shared.entry((ty, slot)).or_insert_with(|| {
                let undefined = vec![body.undef(ty); edge_count];
                body.add_phi(header, ty, &undefined, line)
            });
            body.operands_mut(new)[first_edge..][..values.len()].copy_from_slice(&values);
            body.replace(old, new);
        }
        body[entry].preds.clear();
        body.add_edge(header, entry);
        cases.push(case);
    }
    cases[0] = body.add_phi(header, Type::I32, &selectors, line);
    body.terminate(header, Op::Switch, &cases, line);
    switches::lower_block(body, header);
}
