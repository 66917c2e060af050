//! Inline assembly, before and after its registers are known.

use std::fmt::Write;

use wavelift_isa::{Reg, Target};

use crate::Slot;

/// The text of an [`Opcode::Asm`](crate::Opcode::Asm), with gaps for the registers of its operands.
///
/// The instruction has any number of results and sources, all virtual registers, and its vector ones are VGPRs. It may
/// change SCC and M0. It has an effect, and keeps its order among memory accesses, if its `memory` is volatile.
#[derive(Clone, Debug, Default)]
pub struct Template {
    pub text: String,
    /// In order of position.
    pub gaps: Vec<Gap>,
    /// The registers that it may overwrite at any time, which therefore hold none of its operands.
    pub clobbers: Vec<Reg>,
    /// Nothing at all may move across it.
    pub is_barrier: bool,
    pub link: Option<Link>,
}

/// A call or a return. To assignment it is assembly with no text, whose operands are in given registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// To the address in source 0.
    Call,
    Return,
}

#[derive(Clone, Copy, Debug)]
pub struct Gap {
    /// In bytes from the start of the text.
    pub position: usize,
    pub slot: Slot,
    /// Only this dword of the operand.
    pub dword: Option<u8>,
}

/// Inline assembly on real registers.
#[derive(Clone, Debug)]
pub struct Asm {
    pub text: String,
    /// Results first.
    pub operands: Vec<(Slot, Reg)>,
    pub clobbers: Vec<Reg>,
    pub link: Option<Link>,
}

impl Template {
    /// `operands` must have the slot of every gap.
    pub fn fill(&self, operands: Vec<(Slot, Reg)>, target: &Target) -> Asm {
        let (mut text, mut done) = (String::with_capacity(self.text.len() + 8 * self.gaps.len()), 0);
        for &Gap { position, slot, dword } in &self.gaps {
            let &(_, whole) = operands.iter().find(|operand| operand.0 == slot).expect("a gap names an operand");
            let reg = dword.map_or(whole, |dword| Reg { index: whole.index + dword, count: 1, ..whole });
            write!(text, "{}{}", &self.text[done..position], reg.display(target)).expect("a string has room");
            done = position;
        }
        text.push_str(&self.text[done..]);
        Asm { text, operands, clobbers: self.clobbers.clone(), link: self.link }
    }
}
