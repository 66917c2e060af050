//! Which values are the same in all active lanes of a wave.
//!
//! A value diverges through its operands (data), at a phi where lanes that took different paths meet (sync), or by
//! being used after a loop that lanes leave in different iterations (temporal). The last two are read off the
//! [`Waiting`] chains, which are built in the same forward pass. The pass is repeated while a back edge brings news.
//!
//! The result can be relied on only for a reducible graph; for another it is an estimate.

use cranelift_entity::EntityRef;

use super::{Loop, Loops, Waiting};
use crate::{AddressSpace, Block, Body, Divergence, Op, Value};

/// After this many passes every loop is taken to diverge, which keeps the analysis linear.
const MOST_PASSES: u32 = 12;

pub struct Uniformity {
    pub waiting: Waiting,
    divergent: Vec<bool>,
    divergent_joins: Vec<bool>,
    divergent_loops: Vec<bool>,
    /// As of the start of the current pass.
    has_divergent_loop: bool,
    /// By value: the innermost divergent loop that holds its definition. Empty while there is no such loop.
    enclosing: Vec<Option<Loop>>,
}

impl Uniformity {
    /// A kernel's parameters are uniform; another function's are not.
    pub fn compute(body: &Body, loops: &Loops, is_kernel: bool) -> Uniformity {
        let mut analysis = Uniformity {
            waiting: Waiting::new(body.blocks.len()),
            divergent: vec![false; body.value_count()],
            divergent_joins: vec![false; body.blocks.len()],
            divergent_loops: vec![false; loops.iter().len()],
            has_divergent_loop: false,
            enclosing: Vec::new(),
        };
        body.params.iter().for_each(|param| analysis.divergent[param.index()] = !is_kernel);
        let mut passes = 1;
        while analysis.pass(body, loops) {
            analysis.waiting = Waiting::new(body.blocks.len());
            passes += 1;
            if passes == MOST_PASSES {
                analysis.divergent_loops.fill(true);
                loops.iter().for_each(|each| analysis.divergent_joins[loops.header(each).index()] = true);
            }
        }
        analysis
    }

    /// Values made since the analysis count as divergent.
    pub fn is_divergent(&self, value: Value) -> bool {
        self.divergent.get(value.index()).is_none_or(|&divergent| divergent)
    }

    /// Whether the lanes of a block may take different successors.
    pub fn branches_apart(&self, body: &Body, block: Block) -> bool {
        body[block].succs.len() > 1 && self.is_divergent(body.terminator(block))
    }

    /// Whether lanes may reach the block together by different edges.
    pub fn is_divergent_join(&self, block: Block) -> bool {
        self.divergent_joins[block.index()]
    }

    /// Whether lanes may leave the loop at different times.
    pub fn is_divergent_loop(&self, of: Loop) -> bool {
        self.divergent_loops[of.index()]
    }

    /// The outermost divergent loop that holds the value's definition but not `user`.
    pub fn escaped_loop(&self, loops: &Loops, value: Value, user: Block) -> Option<Loop> {
        let innermost = (*self.enclosing.get(value.index())?)?;
        loops.left_between(loops.header(innermost), user).filter(|&left| self.is_divergent_loop(left)).last()
    }

    /// Returns whether it found something that an earlier block depends on.
    fn pass(&mut self, body: &Body, loops: &Loops) -> bool {
        self.has_divergent_loop = self.divergent_loops.contains(&true);
        if self.has_divergent_loop {
            self.enclosing.resize(body.value_count(), None);
        }
        let exits = self.exits_of_divergent_loops(body, loops);
        let mut enclosing: Vec<Option<Loop>> = vec![None; exits.len()];
        let mut again = false;
        for &block in &loops.order {
            if let Some(this) = loops.headed_by(block) {
                let outer = loops.parent(this).and_then(|parent| enclosing[parent.index()]);
                enclosing[this.index()] = if self.is_divergent_loop(this) { Some(this) } else { outer };
                for &exit in exits[this.index()].iter().rev() {
                    self.waiting.add(loops, block, exit);
                }
            }
            let around = loops.innermost(block).and_then(|innermost| enclosing[innermost.index()]);
            for values in [&body[block].phis, &body[block].insts] {
                values.iter().for_each(|&value| _ = self.update(body, loops, block, value));
                if around.is_some() {
                    values.iter().for_each(|value| self.enclosing[value.index()] = around);
                }
            }
            again |= self.leave(body, loops, block);
        }
        again
    }

    /// By loop, the blocks outside it that its edges lead to.
    fn exits_of_divergent_loops(&self, body: &Body, loops: &Loops) -> Vec<Vec<Block>> {
        let mut exits = vec![Vec::new(); self.divergent_loops.len()];
        if self.has_divergent_loop {
            for &to in &loops.order {
                for left in body[to].preds.iter().flat_map(|&from| loops.left_between(from, to)) {
                    if self.is_divergent_loop(left) {
                        exits[left.index()].push(to);
                    }
                }
            }
        }
        exits
    }

    /// Returns whether the value turned divergent.
    #[inline]
    fn update(&mut self, body: &Body, loops: &Loops, block: Block, value: Value) -> bool {
        if self.divergent[value.index()] {
            return false;
        }
        let operands = body.operands(value);
        let inherited = || {
            let escapes =
                |operand: &Value| self.enclosing[operand.index()].is_some_and(|of| !loops.contains(of, block));
            operands.iter().fold(false, |any, operand| any | self.divergent[operand.index()])
                || self.has_divergent_loop && operands.iter().any(escapes)
        };
        let divergent = match body[value].op {
            Op::Phi => inherited() || self.is_divergent_join(block) && operands.iter().any(|&each| each != operands[0]),
            Op::Load(_) => {
                inherited()
                    || matches!(body.ty(operands[0]).address_space(), AddressSpace::PRIVATE | AddressSpace::FLAT)
            }
            Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Call | Op::Asm(_) | Op::LastValue => true,
            Op::Intrinsic(intrinsic) => match intrinsic.divergence() {
                Divergence::AlwaysDivergent => true,
                Divergence::AlwaysUniform => false,
                Divergence::FromOperands => inherited(),
            },
            _ => inherited(),
        };
        self.divergent[value.index()] = divergent;
        divergent
    }

    /// Follows the block's edges. Returns whether a loop or one of its phis turned divergent.
    fn leave(&mut self, body: &Body, loops: &Loops, block: Block) -> bool {
        let apart = self.branches_apart(body, block);
        let is_forward = |to: &&Block| loops.position(**to) > loops.position(block);
        let nearest = body[block].succs.iter().filter(is_forward).min_by_key(|&&to| loops.position(to));
        let mut again = false;
        for &to in &body[block].succs {
            let others_within = |of| apart || self.waiting.first(block).is_some_and(|at| loops.contains(of, at));
            for left in loops.left_between(block, to).filter(|&left| others_within(left)) {
                again |= !std::mem::replace(&mut self.divergent_loops[left.index()], true);
            }
            if is_forward(&&to) {
                self.divergent_joins[to.index()] |= self.waiting.follow(loops, block, to);
                if let Some(&nearest) = nearest.filter(|&&nearest| apart && nearest != to) {
                    self.waiting.add(loops, nearest, to);
                }
            } else {
                let has_one_latch = loops.headed_by(to).is_some() && body[to].preds.len() == 2;
                self.divergent_joins[to.index()] |= !has_one_latch && loops.innermost(to).is_none_or(others_within);
                for &phi in &body[to].phis {
                    again |= self.update(body, loops, to, phi);
                }
            }
        }
        again
    }
}
