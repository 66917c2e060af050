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
//! This is LLVM's `si-optimize-exec-masking`. [`optimise`] applies it anywhere in a block, and [`optimise_as_llvm`] only
//! where LLVM does. Both see code through [`Instruction`], so it may hold instructions that they do not know.

mod as_llvm;
mod rewrites;

use cranelift_entity::SecondaryMap;
use wavelift_isa::{Feature, Inst, Op, Operand, Reg, Target, Traits};
use wavelift_mir::Block;

use crate::code::{self, Code, Line};
pub use crate::registers::Scalars;
pub use crate::scalar_liveness::Effects;
pub use as_llvm::{LlvmBlock, optimise_as_llvm};
use rewrites::{MASK_WINDOW, Tail, Widths, is_mask_operation};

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

    /// The same instruction reading `new` in place of `old`, if it can.
    fn reading(&self, old: Reg, new: Reg) -> Option<Self> {
        let mut reader = *self.known().filter(|reader| is_mask_operation(reader))?;
        reader.srcs = reader.srcs.map(|src| if src == old.into() { new.into() } else { src });
        (!code::reads(&reader, old)).then(|| self.replaced_by(reader))
    }

    /// False if the code marks the last use of each register, and this copy's source is not so marked.
    fn ends_source_life(&self) -> bool {
        true
    }
}

/// Which input of `and_not` and `or_not` may be EXEC in a `saveexec` form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negation {
    /// The negated one.
    OfExec,
    /// The processor has the `not0` forms too.
    Either,
    /// LLVM fuses `exec & ~y`, and into the form that computes `y & ~exec`. Its tests demand that, and its own
    /// lowering never makes the sequence.
    AsLlvm,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// EXEC at the wave's width.
    pub exec: Reg,
    /// `v_cmpx` writes EXEC alone, and is faster than a compare and a scalar write.
    pub fuses_compares: bool,
    pub negation: Negation,
}

impl Rules {
    pub fn of(target: &Target) -> Rules {
        let negation = if target.supports(Op::S_AND_NOT0_SAVEEXEC_B64) { Negation::Either } else { Negation::OfExec };
        Rules { exec: target.exec(), fuses_compares: target.has(Feature::FAST_CMPX), negation }
    }

    fn sized(&self, ops: Widths) -> Op {
        ops[usize::from(self.exec.count) - 1]
    }
}

/// Optimises one block, and returns the number of rewrites. `live_out` is what is live after its last instruction.
pub fn optimise<I: Instruction>(block: &mut Vec<I>, live_out: Scalars, rules: &Rules) -> u32 {
    let exec = Operand::Reg(rules.exec);
    let sets_exec = |it: &I| it.known().is_some_and(|inst| inst.defs[0] == exec || inst.op.is(Traits::WRITES_EXEC));
    let Some(first) = block.iter().position(sets_exec) else { return 0 };
    let (mut tail, mut rewrites) = (Tail::new(block, live_out, rules), 0);
    while tail.block.len() > first.saturating_sub(MASK_WINDOW) {
        let is_rewritten = tail.block.last().is_some_and(sets_exec)
            && tail
                .compute_in_place()
                .or_else(|| tail.save_exec())
                .or_else(|| tail.enter_else())
                .or_else(|| tail.compare())
                .is_some();
        if is_rewritten { rewrites += 1 } else { tail.step_back() }
    }
    tail.close();
    rewrites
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

pub(crate) fn optimise_code(code: &mut Code, live_out: &SecondaryMap<Block, Scalars>, target: &Target) -> u32 {
    let rules = Rules::of(target);
    code.iter_mut().map(|(block, data)| optimise(&mut data.lines, live_out[block], &rules)).sum()
}
