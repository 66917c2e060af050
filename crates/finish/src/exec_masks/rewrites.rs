//! The four rewrites, each with the conditions under which it keeps every live value.

use wavelift_isa::{Extension, Flags, Inst, Op, Operand, Reg};

use super::{Effects, Instruction, Negation, Rules, Scalars};

/// How far back a mask's definition or the copy of EXEC may be.
pub(super) const MASK_WINDOW: usize = 25;
pub(super) const COMPARE_WINDOW: usize = 20;

/// An operation on 32 and on 64 bits.
pub(super) type Widths = [Op; 2];

pub(super) const MOVE: Widths = [Op::S_MOV_B32, Op::S_MOV_B64];
const AND: Widths = [Op::S_AND_B32, Op::S_AND_B64];
const XOR: Widths = [Op::S_XOR_B32, Op::S_XOR_B64];
pub(super) const AND_SAVEEXEC: Widths = [Op::S_AND_SAVEEXEC_B32, Op::S_AND_SAVEEXEC_B64];
const OR_SAVEEXEC: Widths = [Op::S_OR_SAVEEXEC_B32, Op::S_OR_SAVEEXEC_B64];
const AND_NOT1_SAVEEXEC: Widths = [Op::S_AND_NOT1_SAVEEXEC_B32, Op::S_AND_NOT1_SAVEEXEC_B64];

/// Each mask operation with its `saveexec` form, whose second input is EXEC. If the order matters, also the form whose
/// first input is.
const SAVEEXEC: [(Widths, Widths, Option<Widths>); 8] = [
    (AND, AND_SAVEEXEC, None),
    ([Op::S_OR_B32, Op::S_OR_B64], OR_SAVEEXEC, None),
    (XOR, [Op::S_XOR_SAVEEXEC_B32, Op::S_XOR_SAVEEXEC_B64], None),
    ([Op::S_NAND_B32, Op::S_NAND_B64], [Op::S_NAND_SAVEEXEC_B32, Op::S_NAND_SAVEEXEC_B64], None),
    ([Op::S_NOR_B32, Op::S_NOR_B64], [Op::S_NOR_SAVEEXEC_B32, Op::S_NOR_SAVEEXEC_B64], None),
    ([Op::S_XNOR_B32, Op::S_XNOR_B64], [Op::S_XNOR_SAVEEXEC_B32, Op::S_XNOR_SAVEEXEC_B64], None),
    (
        [Op::S_AND_NOT1_B32, Op::S_AND_NOT1_B64],
        AND_NOT1_SAVEEXEC,
        Some([Op::S_AND_NOT0_SAVEEXEC_B32, Op::S_AND_NOT0_SAVEEXEC_B64]),
    ),
    (
        [Op::S_OR_NOT1_B32, Op::S_OR_NOT1_B64],
        [Op::S_OR_NOT1_SAVEEXEC_B32, Op::S_OR_NOT1_SAVEEXEC_B64],
        Some([Op::S_OR_NOT0_SAVEEXEC_B32, Op::S_OR_NOT0_SAVEEXEC_B64]),
    ),
];

pub(super) fn is_mask_operation(inst: &Inst) -> bool {
    SAVEEXEC.iter().any(|row| row.0.contains(&inst.op))
}

/// A block up to the instruction in hand, which is its last. Each rewrite returns whether it applied.
pub(super) struct Tail<'a, I> {
    pub block: &'a mut Vec<I>,
    /// The instructions after it, last first.
    done: Vec<I>,
    /// What is live after the last instruction.
    pub live: Scalars,
    rules: &'a Rules,
}

impl<'a, I: Instruction> Tail<'a, I> {
    pub fn new(block: &'a mut Vec<I>, live: Scalars, rules: &'a Rules) -> Self {
        Tail { block, done: Vec::new(), live, rules }
    }

    pub fn step_back(&mut self) {
        if let Some(last) = self.block.pop() {
            self.live = last.effects(self.rules.exec).before(self.live);
            self.done.push(last);
        }
    }

    /// Makes the block whole again.
    pub fn close(self) {
        self.block.extend(self.done.into_iter().rev());
    }

    fn exec(&self) -> Operand {
        self.rules.exec.into()
    }

    fn last(&self) -> usize {
        self.block.len() - 1
    }

    fn inst(&self, position: usize) -> Option<Inst> {
        self.block[position].known().copied()
    }

    fn effects(&self, position: usize) -> Effects {
        self.block[position].effects(self.rules.exec)
    }

    /// What the instructions after `position` and before the last do together.
    fn since(&self, position: usize) -> Effects {
        (position + 1..self.last()).map(|at| self.effects(at)).fold(Effects::default(), |all, one| Effects {
            reads: all.reads | one.reads,
            writes: all.writes | one.writes,
        })
    }

    /// The nearest instruction before the last that passes `test`.
    fn find(&self, window: usize, test: impl Fn(Effects) -> bool) -> Option<(usize, Inst)> {
        let position = (0..self.last()).rev().take(window).find(|&position| test(self.effects(position)))?;
        Some((position, self.inst(position)?))
    }

    fn replace(&mut self, position: usize, inst: Inst) {
        self.block[position] = self.block[position].replaced_by(inst);
    }

    pub fn compute_in_place(&mut self) -> Option<()> {
        let (exec, copy) = (self.exec(), self.inst(self.last())?);
        let mask = copy.srcs[0].reg().filter(|_| copy.op == self.rules.sized(MOVE) && copy.defs[0] == exec)?;
        let (mask_bits, exec_bits) = (Scalars::of(mask), Scalars::of(self.rules.exec));
        require(!self.live.meets(mask_bits))?;
        let (position, operation) = self.find(MASK_WINDOW, |effects| effects.writes.meets(mask_bits))?;
        require(
            operation.defs[0] == mask.into() && SAVEEXEC.iter().any(|row| self.rules.sized(row.0) == operation.op),
        )?;
        let between = self.since(position);
        require(!(between.reads | between.writes).meets(exec_bits))?;

        // Scalar readers of the mask can read EXEC instead.
        let readers = (position + 1..self.last()).filter(|&at| self.effects(at).reads.meets(mask_bits));
        let rewritten = readers.map(|at| Some((at, self.block[at].reading(mask, self.rules.exec)?)));
        for (at, reader) in rewritten.collect::<Option<Vec<_>>>()? {
            self.block[at] = reader;
        }
        self.replace(position, operation.with_def(exec));
        self.block.pop();
        Some(())
    }

    pub fn save_exec(&mut self) -> Option<()> {
        let (exec, exec_bits) = (self.exec(), Scalars::of(self.rules.exec));
        let operation = self.inst(self.last()).filter(|inst| inst.defs[0] == exec)?;
        let &(_, exec_second, exec_first) = SAVEEXEC.iter().find(|row| self.rules.sized(row.0) == operation.op)?;
        let is_copy = |inst: &Inst| inst.op == self.rules.sized(MOVE) && inst.srcs[0] == exec && inst.defs[0] != exec;
        let mut earlier = (0..self.last()).rev().take(MASK_WINDOW);
        let (position, copy) = earlier.find_map(|at| Some((at, self.inst(at).filter(is_copy)?)))?;
        let (saved, between) = (copy.defs[0].reg()?, self.since(position));
        require(!between.writes.meets(exec_bits) && !(between.reads | between.writes).meets(Scalars::of(saved)))?;

        let is_exec = |src| src == exec || src == saved.into();
        let (form, other) = match (operation.srcs, exec_first, self.rules.negation) {
            ([first, other, ..], Some(_), Negation::AsLlvm) => is_exec(first).then_some((exec_second, other))?,
            ([other, second, ..], ..) if is_exec(second) => (exec_second, other),
            ([first, other, ..], None, _) if is_exec(first) => (exec_second, other),
            ([first, other, ..], Some(form), Negation::Either) if is_exec(first) => (form, other),
            _ => return None,
        };
        require(!other.reg().is_some_and(|other| other.overlaps(saved)))?;
        self.replace(self.last(), Inst::new(self.rules.sized(form)).with_def(saved).with_src(0, other));
        self.block.remove(position);
        Some(())
    }

    pub fn enter_else(&mut self) -> Option<()> {
        let (exec, xor) = (self.exec(), self.inst(self.last())?);
        require(xor.op == self.rules.sized(XOR) && xor.defs[0] == exec)?;
        let position = self.last().checked_sub(1)?;
        let or = self.inst(position).filter(|or| or.op == self.rules.sized(OR_SAVEEXEC))?;
        require([[exec, or.defs[0]], [or.defs[0], exec]].contains(&[xor.srcs[0], xor.srcs[1]]) && or.defs[0] != exec)?;
        self.replace(position, Inst { op: self.rules.sized(AND_NOT1_SAVEEXEC), ..or });
        self.block.pop();
        Some(())
    }

    /// A compare gives zero for inactive lanes, so its mask is the new EXEC with or without an `and`.
    pub fn compare(&mut self) -> Option<()> {
        let (exec, write) = (self.exec(), self.inst(self.last())?);
        let is = |ops| write.op == self.rules.sized(ops);
        let (mask, saved) = match (write.defs[0], write.srcs) {
            (saved, [mask, ..]) if is(AND_SAVEEXEC) => (mask, saved.reg()),
            (def, [mask, ..]) if is(MOVE) && def == exec => (mask, None),
            (def, [first, second, ..]) if is(AND) && def == exec && first == exec => (second, None),
            (def, [first, second, ..]) if is(AND) && def == exec && second == exec => (first, None),
            _ => return None,
        };
        let (mask_bits, written) = (Scalars::of(mask.reg()?), self.effects(self.last()).writes);
        let changes_scc = written.meets(Scalars::SCC) && self.live.meets(Scalars::SCC);
        require(self.rules.fuses_compares && mask != exec && !changes_scc && !(self.live - written).meets(mask_bits))?;

        let (position, compare) = self.find(COMPARE_WINDOW, |effects| effects.writes.meets(mask_bits))?;
        let op = compare.op.writing_exec().filter(|_| compare.defs[0] == mask)?;
        let between = self.since(position);
        require(!between.reads.meets(mask_bits) && !between.writes.meets(Scalars::of(self.rules.exec)))?;
        require(compare.mods.extension == Extension::None && !compare.mods.flags.contains(Flags::CLAMP))?;
        let is_kept = |src: Reg| {
            !saved.is_some_and(|saved| saved.overlaps(src))
                && !self.block[position + 1..self.last()].iter().any(|between| between.disturbs(src))
        };
        require(compare.src_regs().all(is_kept))?;

        let fused = self.block.remove(position).replaced_by(Inst { op, defs: [Operand::None; 2], ..compare });
        let write = self.block.pop()?;
        let copy = saved.map(|saved| Inst::new(self.rules.sized(MOVE)).with_def(saved).with_src(0, exec));
        self.block.extend(copy.map(|copy| write.replaced_by(copy)).into_iter().chain([fused]));
        Some(())
    }
}

pub(super) fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
