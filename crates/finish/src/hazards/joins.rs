//! What LLVM's hazard recogniser demands after a join, beyond what any one path does.
//!
//! Looking back for a matrix or dot instruction it takes the least distance on any path, but the opcode of the last one
//! that it saw, which may be on another. The hardware needs no such thing. Being as cautious costs a few wait states
//! where paths with such instructions meet, and lets LLVM judge all our code.

use wavelift_isa::{Inst, Modifiers, Operand, Traits, Unit};

use super::{Recent, State};

/// How far back LLVM looks, in wait states.
pub(super) const REACH: u8 = 19;

pub(super) fn can_be_mistaken(inst: &Inst) -> bool {
    inst.op.unit() == Unit::Matrix || inst.op.is(Traits::DOT)
}

/// The instructions of each state, as LLVM may take them for those of the other.
pub(super) fn mistakes<'a>(known: &State<'a>, arriving: &State<'a>) -> Vec<Recent<'a>> {
    let is_real = |recent: &&Recent| recent.taken_for.is_none() && can_be_mistaken(recent.inst);
    let holds = |state: &State, recent: &Recent| state.iter().any(|other| std::ptr::eq(other.inst, recent.inst));
    let mut all = Vec::new();
    for new in arriving.iter().filter(is_real) {
        for old in known.iter().filter(is_real).filter(|old| old.edge != new.edge) {
            let is_one_path = holds(known, new) && holds(arriving, old);
            if !is_one_path && are_rivals(old.inst, new.inst) {
                all.extend([(old, new), (new, old)].map(|(one, other)| Recent { taken_for: Some(other.inst), ..*one }));
            }
        }
    }
    all
}

fn are_rivals(a: &Inst, b: &Inst) -> bool {
    let overlap = || a.defs[0].reg().zip(b.defs[0].reg()).is_some_and(|(a, b)| a.overlaps(b));
    a.op.unit() == b.op.unit() && (a.op.unit() == Unit::Matrix || overlap())
}

/// Whether it makes no difference to `inst` which of the two it is taken for.
pub(super) fn are_alike(inst: &Inst, a: Option<&Inst>, b: Option<&Inst>) -> bool {
    let key = |it: &Inst| (it.op, it.long, std::mem::discriminant(&it.mods.extension), it.defs[0] == inst.defs[0]);
    a.map(key) == b.map(key)
}

/// The registers of `inst` under the opcode of `other`, as `second` sees them.
pub(super) fn disguised(inst: &Inst, other: &Inst, second: &Inst) -> Inst {
    let mods = Modifiers { extension: other.mods.extension, ..inst.mods };
    let mut disguised = Inst { op: other.op, long: other.long, mods, ..*inst };
    if inst.op.unit() == Unit::Matrix {
        disguised.srcs[2..].fill(inst.srcs[super::list::accumulator_index(inst)]);
    }
    // The result still overlaps an accumulator, but no longer counts as exactly that one, which would be forwarded.
    if second.op.unit() == Unit::Matrix && other.defs[0] != inst.defs[0] {
        disguised.defs = [Operand::None, inst.defs[0]];
    }
    disguised
}
