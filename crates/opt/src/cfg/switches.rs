//! Turns each `switch` into a balanced tree of two-way branches, with one test for a run of cases that go to one block.

use wavelift_ir::{Block, Body, Builder, Error, IntTest, Op, Value, low_mask};

use crate::Context;
use crate::emit::{Emit, Plain, nest};

/// Up to this many runs are tested one after the other.
const MAX_CHAIN: usize = 3;

pub fn lower(_: &Context, body: &mut Body) -> Result<(), Error> {
    for block in body.blocks.keys() {
        if body[body.terminator(block)].op == Op::Switch {
            lower_block(body, block);
        }
    }
    Ok(())
}

/// The cases from `first` to `last`, as unsigned numbers.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    last: u64,
    target: Block,
}

struct Tree<'a> {
    out: Plain<'a>,
    selector: Value,
    default: Block,
    /// Nothing may reach the default, so a selector that is no case need not be told from one that is.
    is_exhaustive: bool,
    /// The new edges to the old targets: target, then source.
    edges: Vec<(Block, Block)>,
}

pub(super) fn lower_block(body: &mut Body, block: Block) {
    let switch = body[block].insts.pop().expect("a block ends in a terminator");
    let (operands, mut targets) = (body.operands(switch).to_vec(), std::mem::take(&mut body[block].succs));
    let (selector, default, line) = (operands[0], targets[0], body[switch].line);
    let is_exhaustive = body[body[default].insts.first().copied().unwrap_or(switch)].op == Op::Unreachable;
    let cases = operands.iter().copied().zip(targets.iter().copied()).filter(|&(_, target)| target != default);
    let mut tree =
        Tree { out: Plain(Builder { body, block, line }), selector, default, is_exhaustive, edges: Vec::new() };
    let ty = tree.out.ty(selector);
    if ty.fits_constant() {
        let runs = runs(tree.out.0.body, cases);
        tree.search(&runs, 0, low_mask(ty.bits()));
    } else {
        for (case, target) in cases {
            let is_case = tree.out.icmp(IntTest::Eq, selector, case);
            tree.leave(Some(is_case), target);
        }
        tree.leave(None, default);
    }

    let mut edges = tree.edges;
    edges.sort_unstable();
    targets.sort_unstable();
    targets.dedup();
    for target in targets {
        let rest = &edges[edges.partition_point(|edge| edge.0 < target)..];
        let sources: Vec<Block> = rest.iter().take_while(|edge| edge.0 == target).map(|edge| edge.1).collect();
        body.replace_predecessor(target, block, &sources);
    }
}

fn runs(body: &Body, cases: impl Iterator<Item = (Value, Block)>) -> Vec<Run> {
    let single = |(case, target)| body.as_constant(case).map(|case| Run { first: case, last: case, target });
    let mut runs: Vec<Run> = cases.filter_map(single).collect();
    runs.sort_unstable_by_key(|run| run.first);
    runs.dedup_by(|next, run| {
        let continues = run.target == next.target && run.last + 1 == next.first;
        if continues {
            run.last = next.last;
        }
        continues
    });
    runs
}

impl Tree<'_> {
    /// Fills the current block, in which the selector is known to lie in `least..=most`.
    fn search(&mut self, runs: &[Run], mut least: u64, most: u64) {
        let selector = self.selector;
        if runs.len() > MAX_CHAIN {
            let (lower, upper) = runs.split_at(runs.len() / 2);
            let is_lower = self.out.icmp(IntTest::Ult, selector, upper[0].first);
            let at = &mut self.out.0;
            let (block, halves) = (at.block, [at.body.add_block(), at.body.add_block()]);
            at.body.terminate(block, Op::Branch, &[is_lower], at.line);
            halves.iter().for_each(|&half| at.body.add_edge(block, half));
            at.block = halves[0];
            self.search(lower, least, upper[0].first - 1);
            self.out.0.block = halves[1];
            return self.search(upper, upper[0].first, most);
        }
        for (index, &Run { first, last, target }) in runs.iter().enumerate() {
            if (first, last) == (least, most) || self.is_exhaustive && index + 1 == runs.len() {
                return self.leave(None, target);
            }
            let out = &mut self.out;
            let is_inside = match first {
                _ if first == last => out.icmp(IntTest::Eq, selector, first),
                _ if first == least => out.icmp(IntTest::Ule, selector, last),
                _ => nest!(out: icmp(IntTest::Ule, sub(selector, first), last - first)),
            };
            self.leave(Some(is_inside), target);
            least = if first == least { last + 1 } else { least };
        }
        self.leave(None, self.default);
    }

    /// Goes to one of the switch's targets: always, or on a condition, going on in a new block if it fails.
    fn leave(&mut self, condition: Option<Value>, target: Block) {
        let at = &mut self.out.0;
        at.body.terminate(
            at.block,
            if condition.is_some() { Op::Branch } else { Op::Jump },
            condition.as_slice(),
            at.line,
        );
        at.body[at.block].succs.push(target);
        self.edges.push((target, at.block));
        if condition.is_some() {
            let next = at.body.add_block();
            at.body.add_edge(at.block, next);
            at.block = next;
        }
    }
}
