//! Fuses the plain moves that change EXEC with the instructions that compute the mask.
//!
//! Lowering keeps them apart, so that assignment can put copies and spills on the right side of each change. Once the
//! registers are known, these rewrites apply at each write of EXEC, in turn:
//!
//! | before | after |
//! | --- | --- |
//! | `z = op a, b` ... `exec = z` | `exec = op a, b` |
//! | `x = exec` ... `exec = op x, y` | `x = op_saveexec y` |
//! | `x = or_saveexec y`, `exec = xor exec, x` | `x = and_not1_saveexec y` |
//! | `c = v_cmp a, b` ... `x = and_saveexec c` | `x = exec`, `v_cmpx a, b` |
//!
//! This is LLVM's `si-optimize-exec-masking`, but applied anywhere in a block and not only at its end. It sees code
//! through [`Instruction`], so it also runs on code that holds instructions that it does not know.

use cranelift_entity::SecondaryMap;
use wavelift_isa::{Extension, Feature, Flags, Inst, Op, Operand, Reg, Target, Traits};
use wavelift_mir::Block;

use crate::code::{self, Code, Line};
pub use crate::registers::Scalars;
pub use crate::scalar_liveness::Effects;

/// How far back a mask's definition or the copy of EXEC may be.
const MASK_WINDOW: usize = 25;
const COMPARE_WINDOW: usize = 20;

/// What the optimiser needs to know of an instruction.
pub trait Instruction: Sized {
    /// The hardware instruction that this is, if it is one that may be rewritten.
    fn known(&self) -> Option<&Inst>;
    /// `exec` is EXEC at the wave's width.
    fn effects(&self, exec: Reg) -> Effects;
    /// Whether it may change a part of `reg`, in any file, or the floating-point mode.
    fn disturbs(&self, reg: Reg) -> bool;
    /// An instruction that stands in this one's place.
    fn replaced_by(&self, inst: Inst) -> Self;
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// EXEC at the wave's width.
    pub exec: Reg,
    /// `v_cmpx` writes EXEC alone, and is faster than a compare and a scalar write.
    pub fuses_compares: bool,
    /// The processor has the `not0` forms of `saveexec`.
    pub has_not0: bool,
}

impl Rules {
    pub fn of(target: &Target) -> Rules {
        let has_not0 = target.supports(Op::S_AND_NOT0_SAVEEXEC_B64);
        Rules { exec: target.exec(), fuses_compares: target.has(Feature::FAST_CMPX), has_not0 }
    }

    fn sized(&self, ops: Widths) -> Op {
        ops[usize::from(self.exec.count) - 1]
    }
}

/// An operation on 32 and on 64 bits.
type Widths = [Op; 2];

const MOVE: Widths = [Op::S_MOV_B32, Op::S_MOV_B64];
const AND: Widths = [Op::S_AND_B32, Op::S_AND_B64];
const XOR: Widths = [Op::S_XOR_B32, Op::S_XOR_B64];
const AND_SAVEEXEC: Widths = [Op::S_AND_SAVEEXEC_B32, Op::S_AND_SAVEEXEC_B64];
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

/// Optimises the instructions of one block. `live_out` is what is live after the last of them.
pub fn optimise<I: Instruction>(block: &mut Vec<I>, live_out: Scalars, rules: &Rules) {
    let exec = Operand::Reg(rules.exec);
    let sets_exec = |it: &I| it.known().is_some_and(|inst| inst.defs[0] == exec || inst.op.is(Traits::WRITES_EXEC));
    let Some(first) = block.iter().position(sets_exec) else { return };
    let mut tail = Tail { block, live: live_out, rules };
    let mut done = Vec::new();
    while tail.block.len() > first.saturating_sub(MASK_WINDOW) {
        let is_rewritten = tail.block.last().is_some_and(sets_exec)
            && tail
                .compute_in_place()
                .or_else(|| tail.save_exec())
                .or_else(|| tail.enter_else())
                .or_else(|| tail.compare())
                .is_some();
        if !is_rewritten && let Some(last) = tail.block.pop() {
            tail.live = last.effects(rules.exec).before(tail.live);
            done.push(last);
        }
    }
    block.extend(done.into_iter().rev());
}

/// A block up to the instruction in hand, which is its last. Each rewrite returns whether it applied.
struct Tail<'a, I> {
    block: &'a mut Vec<I>,
    /// What is live after the last instruction.
    live: Scalars,
    rules: &'a Rules,
}

impl<I: Instruction> Tail<'_, I> {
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

    fn compute_in_place(&mut self) -> Option<()> {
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
        let rewritten = readers.map(|at| {
            let mut reader = self.inst(at).filter(|reader| SAVEEXEC.iter().any(|row| row.0.contains(&reader.op)))?;
            reader.srcs = reader.srcs.map(|src| if src == mask.into() { exec } else { src });
            (!code::reads(&reader, mask)).then_some((at, reader))
        });
        for (at, reader) in rewritten.collect::<Option<Vec<_>>>()? {
            self.replace(at, reader);
        }
        self.replace(position, operation.with_def(exec));
        self.block.pop();
        Some(())
    }

    fn save_exec(&mut self) -> Option<()> {
        let (exec, exec_bits) = (self.exec(), Scalars::of(self.rules.exec));
        let operation = self.inst(self.last()).filter(|inst| inst.defs[0] == exec)?;
        let &(_, exec_second, exec_first) = SAVEEXEC.iter().find(|row| self.rules.sized(row.0) == operation.op)?;
        let is_copy = |inst: &Inst| inst.op == self.rules.sized(MOVE) && inst.srcs[0] == exec && inst.defs[0] != exec;
        let mut earlier = (0..self.last()).rev().take(MASK_WINDOW);
        let (position, copy) = earlier.find_map(|at| Some((at, self.inst(at).filter(is_copy)?)))?;
        let (saved, between) = (copy.defs[0].reg()?, self.since(position));
        require(!between.writes.meets(exec_bits) && !(between.reads | between.writes).meets(Scalars::of(saved)))?;

        let is_exec = |src| src == exec || src == saved.into();
        let (form, other) = match (operation.srcs, exec_first) {
            ([other, second, ..], _) if is_exec(second) => (exec_second, other),
            ([first, other, ..], None) if is_exec(first) => (exec_second, other),
            ([first, other, ..], Some(form)) if is_exec(first) && self.rules.has_not0 => (form, other),
            _ => return None,
        };
        require(!other.reg().is_some_and(|other| other.overlaps(saved)))?;
        self.replace(self.last(), Inst::new(self.rules.sized(form)).with_def(saved).with_src(0, other));
        self.block.remove(position);
        Some(())
    }

    fn enter_else(&mut self) -> Option<()> {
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
    fn compare(&mut self) -> Option<()> {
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

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

impl Instruction for Line {
    fn known(&self) -> Option<&Inst> {
        Some(&self.inst).filter(|_| !self.is_verbatim)
    }

    fn effects(&self, exec: Reg) -> Effects {
        Effects::of(&self.inst, exec)
    }

    fn disturbs(&self, reg: Reg) -> bool {
        code::writes(&self.inst, reg) || self.inst.op.is(Traits::SIDE_EFFECTS | Traits::INDIRECT)
    }

    fn replaced_by(&self, inst: Inst) -> Line {
        Line::new(inst, self.origin)
    }
}

pub(crate) fn optimise_code(code: &mut Code, live_out: &SecondaryMap<Block, Scalars>, target: &Target) {
    let rules = Rules::of(target);
    code.iter_mut().for_each(|(block, data)| optimise(&mut data.lines, live_out[block], &rules));
}
