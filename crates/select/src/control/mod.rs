//! Lays down the wave graph, and the code that gives each block its lanes.
//!
//! A block whose lanes may differ from those of the block that the wave comes from gets a *guard* in front: a block
//! of the wave graph alone that sets EXEC and, if no lane is left, skips to the next block at which lanes may wait.
//! Loops need nothing more. A lane that leaves waits at its exit block, and the wave leaves by the skip of the latch.

mod phis;
mod plan;
mod variables;

use cranelift_entity::EntityRef;
use plan::{BlockPlan, MaskSource};
use smallvec::SmallVec;
use variables::{Edge, Variable, Variables};
use wavelift_ir::{Block, Body, Error};
use wavelift_mir::{self as mir, Test};

use crate::emit::{Logic, Src};
use crate::selector::Selector;
use crate::shape::Shape;

/// The state of the walk over the blocks.
pub struct Control {
    plans: Vec<BlockPlan>,
    blocks: Vec<BlockState>,
    variables: Variables,
    /// By loop: the lane masks that it adds to and that are read after it.
    carried: Vec<Vec<Variable>>,
}

#[derive(Default)]
struct BlockState {
    arrivals: SmallVec<[Edge; 2]>,
    /// The block that holds its code.
    code: mir::Block,
    saved_mask: Option<Src>,
    /// What its phis are given, for each predecessor in turn.
    phi_inputs: Vec<phis::Inputs>,
}

impl Control {
    pub fn new(body: &Body, shape: &Shape, is_kernel: bool) -> Control {
        let plans = plan::plan(body, shape, is_kernel);
        let loops = &shape.loops;
        let mut carried = vec![Vec::new(); loops.iter().len()];
        for &block in loops.order.iter().filter(|block| plans[block.index()].source == MaskSource::Collected) {
            for left in loops.left_between(body[block].preds[0], block) {
                carried[left.index()].push(Variable::Waiting(block));
            }
        }
        for escape in &shape.escaping_masks {
            for left in loops.left_between(escape.block, escape.exit) {
                carried[left.index()].push(Variable::Latest(escape.value));
            }
        }
        let blocks = body.blocks.values().map(|_| BlockState::default()).collect();
        Control { plans, blocks, variables: Variables::default(), carried }
    }
}

impl Selector<'_> {
    pub fn select_block(&mut self, block: Block) -> Result<(), Error> {
        self.enter(block);
        if block == Body::ENTRY {
            self.select_entry()?;
        }
        let insts = &self.body[block].insts;
        self.out.function.blocks[self.out.block].insts.reserve(insts.len() - 1);
        for &value in &insts[..insts.len() - 1] {
            self.select_instruction(value)?;
        }
        self.out.line = self.body[self.body.terminator(block)].line;
        self.leave(block);
        Ok(())
    }

    /// Whether all lanes of the one block are those of the other.
    pub fn have_same_lanes(&self, a: Block, b: Block) -> bool {
        self.plan(a).same_lanes_as == self.plan(b).same_lanes_as
    }

    fn plan(&self, block: Block) -> BlockPlan {
        self.control.plans[block.index()]
    }

    fn state(&mut self, block: Block) -> &mut BlockState {
        &mut self.control.blocks[block.index()]
    }

    fn enter(&mut self, block: Block) {
        let loops = &self.shape.loops;
        self.block = block;
        if let Some(entered) = loops.headed_by(block) {
            let preheader = self.state(self.shape.dominators.parent(block)).code;
            self.out.enter_loop(preheader, loops.position(block) + loops.blocks(entered).len() as u32);
        }
        self.out.move_to(loops.position(block));

        let arrivals = std::mem::take(&mut self.state(block).arrivals);
        let first = arrivals.first().and_then(|edge| edge.lanes);
        let lanes = first.filter(|_| arrivals.iter().all(|edge| edge.lanes == first));
        self.control.variables = self.out.start_block_after(arrivals);
        self.finish_escaping_masks(block);
        let handed = self.close_phi_variables(block);
        if self.set_mask(block, lanes) {
            self.skip_if_empty(block);
        }

        let code = self.out.block;
        self.state(block).code = code;
        self.out.function.blocks[code].in_thread_graph = true;
        match loops.headed_by(block) {
            Some(entered) => self.open_loop(block, entered),
            None => self.join_phis(block, handed),
        }
    }

    /// Fills the guard. Returns whether the block needs one.
    fn set_mask(&mut self, block: Block, arriving_lanes: Option<Block>) -> bool {
        let exec = self.out.exec();
        match self.plan(block).source {
            MaskSource::Inherited | MaskSource::Irrelevant => return false,
            MaskSource::Restored(origin) => {
                let mask = self.saved_mask(origin);
                self.out.set_exec(mask);
            }
            MaskSource::Collected => {
                let mask = self.control.variables.close(Variable::Waiting(block), exec.len());
                self.out.set_exec(Src::of(&mask));
            }
            MaskSource::NearSide => self.fork(self.body[block].preds[0], block),
            MaskSource::FarSide => {
                let fork = self.body[block].preds[0];
                let all = self.saved_mask(fork);
                let near = self.shape.loops.order[self.shape.loops.position(fork) as usize + 1];
                // If the wave comes with the first side's lanes, the condition need not be kept until here.
                let (logic, side) = match arriving_lanes == Some(self.plan(near).same_lanes_as) {
                    true => (Logic::AndNot, exec),
                    false => self.side_of(fork, block),
                };
                self.out.combine_into_exec(logic, all, side);
            }
        }
        true
    }

    fn saved_mask(&mut self, block: Block) -> Src {
        self.state(block).saved_mask.expect("a block whose mask is needed saves it")
    }

    /// How to narrow a mask to the lanes that go from a divergent branch to its successor `to`.
    fn side_of(&mut self, fork: Block, to: Block) -> (Logic, Src) {
        let (condition, inverted) = self.strip_not(self.body.operand(self.body.terminator(fork), 0));
        let if_true = (self.body[fork].succs[0] == to) ^ self.shape.swapped[fork.index()] ^ inverted;
        (if if_true { Logic::And } else { Logic::AndNot }, self.mask(condition))
    }

    /// Sets the far side's lanes aside and goes on with the near side's.
    fn fork(&mut self, fork: Block, near: Block) {
        let far = self.body[fork].succs[usize::from(self.body[fork].succs[0] == near)];
        let exec = self.out.exec();
        if self.plan(far).source == MaskSource::Collected {
            let (logic, side) = self.side_of(fork, far);
            let lanes = self.out.logic(logic, exec, side);
            self.send_lanes(far, lanes);
        }
        let (logic, side) = self.side_of(fork, near);
        let all = if self.plan(fork).saves_mask { self.save_mask(fork) } else { exec };
        let lanes = self.out.logic(logic, all, side);
        self.out.set_exec(lanes);
    }

    fn save_mask(&mut self, block: Block) -> Src {
        let saved = self.out.read_exec();
        self.state(block).saved_mask = Some(saved);
        saved
    }

    /// Adds lanes to those that wait for a block.
    fn send_lanes(&mut self, to: Block, lanes: Src) {
        self.gather(Variable::Waiting(to), lanes);
    }

    fn gather(&mut self, variable: Variable, lanes: Src) {
        let before = Src::of(&self.control.variables.get(variable, lanes.len()));
        let after = self.out.logic(Logic::Or, before, lanes);
        let after = if after == self.out.exec() { self.out.read_exec() } else { after };
        self.control.variables.set(variable, after.args().into());
    }

    /// Ends the guard and starts the block behind it.
    fn skip_if_empty(&mut self, block: Block) {
        let (guard, plan, loops) = (self.out.block, self.plan(block), &self.shape.loops);
        let may_be_empty = !matches!(plan.source, MaskSource::Restored(_));
        if let Some(next) = self.shape.uniformity.waiting.first(block).filter(|_| may_be_empty) {
            let optional = plan.next_header >= loops.position(next) && loops.innermost(next) == loops.innermost(block);
            self.out.end_with_branch(Test::ExecZero, optional);
            self.arrive(next, true, Some(plan.same_lanes_as));
        }
        let code = self.out.start_block();
        self.out.connect(guard, false, code);
    }

    /// Adds an edge from the current block to the guard of `to`, or to its code if it has none.
    fn arrive(&mut self, to: Block, is_taken: bool, lanes: Option<Block>) {
        let edge = Edge { from: self.out.block, is_taken, variables: self.control.variables.clone(), lanes };
        self.state(to).arrivals.push(edge);
    }

    fn leave(&mut self, block: Block) {
        let (lanes, loops) = (Some(self.plan(block).same_lanes_as), &self.shape.loops);
        let is_fork = self.shape.uniformity.branches_apart(self.body, block);
        if self.plan(block).saves_mask && !is_fork {
            self.save_mask(block);
        }
        match self.body[block].succs[..] {
            [] if self.kernel.function.is_kernel => {}
            [] => self.select_return(self.body.terminator(block)),
            [to] if loops.position(to) <= loops.position(block) => self.close_loop(block, to),
            [to] => {
                self.feed_phis(block, to);
                self.go_towards(block, to);
            }
            [first, second] => {
                let near = loops.order[loops.position(block) as usize + 1];
                if is_fork {
                    return self.arrive(near, false, lanes);
                }
                let far = if first == near { second } else { first };
                let far_if_true = (far == first) ^ self.shape.swapped[block.index()];
                let set_if_true = self.set_scc(self.body.operand(self.body.terminator(block), 0));
                self.out.end_with_branch(if far_if_true == set_if_true { Test::SccSet } else { Test::SccClear }, false);
                self.arrive(near, false, lanes);
                if self.plan(far).source == MaskSource::Inherited {
                    return self.arrive(far, true, lanes);
                }
                let (branch, detour) = (self.out.block, self.out.start_block());
                self.out.connect(branch, true, detour);
                self.go_towards(block, far);
            }
            _ => unreachable!("switches are lowered before selection"),
        }
    }

    /// Sends all lanes of `from` to `to`, and the wave to the first block at which any wait.
    fn go_towards(&mut self, from: Block, to: Block) {
        if self.plan(to).source == MaskSource::Collected {
            self.send_lanes(to, self.out.exec());
        }
        let candidates = self.shape.uniformity.waiting.first(from).into_iter().chain([to]);
        let next = candidates.min_by_key(|&block| self.shape.loops.position(block)).unwrap_or(to);
        self.arrive(next, false, Some(self.plan(from).same_lanes_as));
    }

    /// Copies the program's own edges, in the order that the vector phis' inputs have.
    pub fn link_thread_graph(&mut self) {
        for &block in &self.shape.loops.order {
            let code = |block: &Block| self.control.blocks[block.index()].code;
            let data = &mut self.out.function.blocks[code(&block)];
            data.thread_succs = self.body[block].succs.iter().map(code).collect();
            data.thread_preds = self.body[block].preds.iter().map(code).collect();
            if self.shape.loops.headed_by(block).is_some() {
                data.thread_preds.sort_unstable();
            }
        }
    }
}
