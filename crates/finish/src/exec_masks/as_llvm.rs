//! Applies the rewrites only where LLVM's pass does: near the end of a block, and each at most once.

use wavelift_isa::{Inst, Operand, Reg};

use super::rewrites::{AND_SAVEEXEC, COMPARE_WINDOW, MASK_WINDOW, MOVE, Tail, is_mask_operation, require};
use super::{Instruction, Rules, Scalars};

/// How near the branches the copy to EXEC must be.
const COPY_WINDOW: usize = 5;
/// How near the end of the block the last write of EXEC must be, for the other two rewrites.
const WRITE_WINDOW: usize = 10;

/// A block of LLVM's, with what its pass knows of it.
pub struct LlvmBlock<'a, I> {
    pub insts: &'a mut Vec<I>,
    /// Where its branches start.
    pub branches: usize,
    pub live_out: Scalars,
    /// The registers that the successors list. A mask in one of them is kept, even if the block overwrites it.
    pub listed: &'a [Reg],
    /// A compare's mask is kept if it is in one of these, as if a later block read it.
    pub preserved: Scalars,
}

/// Returns the number of rewrites.
pub fn optimise_as_llvm<I: Instruction + Clone>(mut block: LlvmBlock<I>, rules: &Rules) -> u32 {
    let fused = block.fuse_copy(rules);
    [fused, block.fuse_last_write(rules)].iter().flatten().count() as u32
}

impl<I: Instruction + Clone> LlvmBlock<'_, I> {
    /// The nearest instruction among the `window` before `end` that passes `test`.
    fn find(&self, end: usize, window: usize, test: impl Fn(&Inst) -> bool) -> Option<(usize, Inst)> {
        (0..end).rev().take(window).find_map(|at| Some((at, *self.insts[at].known().filter(|inst| test(inst))?)))
    }

    fn unlisted(&self, mask: Operand) -> Option<Scalars> {
        mask.reg().filter(|mask| !self.listed.contains(mask)).map(Scalars::of)
    }

    /// Tries `rewrite` on a copy of the instructions from `first` to `last`, and keeps the result if it succeeds.
    fn attempt(
        &mut self,
        (first, last): (usize, usize),
        live_out: Scalars,
        rules: &Rules,
        rewrite: impl FnOnce(&mut Tail<I>) -> Option<()>,
    ) -> Option<()> {
        let live = self.insts[last + 1..].iter().rev().fold(live_out, |live, it| it.effects(rules.exec).before(live));
        let mut part = self.insts[first..=last].to_vec();
        let mut tail = Tail::new(&mut part, live, rules);
        rewrite(&mut tail)?;
        tail.close();
        self.insts.splice(first..=last, part);
        Some(())
    }

    fn fuse_copy(&mut self, rules: &Rules) -> Option<()> {
        let (exec, is_move) = (Operand::Reg(rules.exec), |inst: &Inst| inst.op == rules.sized(MOVE));
        let sets_exec = |inst: &Inst| is_move(inst) && inst.defs[0] == exec && inst.srcs[0].reg().is_some();
        let (last, to_exec) = self.find(self.branches, COPY_WINDOW, sets_exec)?;
        let Some((first, from_exec)) = self.find(last, MASK_WINDOW, |inst| is_move(inst) && inst.srcs[0] == exec)
        else {
            let (first, _) = self.find(last, 1, |inst| is_mask_operation(inst) && inst.srcs.contains(&exec))?;
            require(self.insts[last].ends_source_life())?;
            return self.attempt((first, last), self.live_out, rules, |tail| tail.compute_in_place());
        };
        let mask = self.unlisted(to_exec.srcs[0])?;
        let mut writers = (first + 1..last).filter(|&at| self.insts[at].effects(rules.exec).writes.meets(mask));
        let position = writers.next().filter(|_| writers.next().is_none())?;
        let srcs = self.insts[position].known()?.srcs;
        require(srcs.contains(&from_exec.defs[0]) && srcs[..2].iter().all(|src| src.reg().is_some()))?;
        self.attempt((first, last), self.live_out, rules, |tail| {
            tail.compute_in_place()?;
            (position + 1..last).for_each(|_| tail.step_back());
            tail.save_exec()
        })
    }

    fn fuse_last_write(&mut self, rules: &Rules) -> Option<()> {
        let writes_exec = |&at: &usize| self.insts[at].effects(rules.exec).writes.meets(Scalars::of(rules.exec));
        let last = (0..self.insts.len()).rev().take(WRITE_WINDOW).find(writes_exec)?;
        let (write, range) = (*self.insts[last].known()?, (last.saturating_sub(COMPARE_WINDOW), last));
        if write.op != rules.sized(AND_SAVEEXEC) {
            self.find(last, 1, |or| or.srcs[0].reg().is_some())?;
            return self.attempt(range, self.live_out, rules, |tail| tail.enter_else());
        }
        let mask = self.unlisted(write.srcs[0])?;
        self.attempt(range, self.live_out | self.preserved, rules, |tail| {
            require(!tail.live.meets(mask))?;
            tail.compare()
        })
    }
}
