//! Pairs independent vector instructions into VOPD, which issues both in one cycle.
//!
//! Each instruction takes the nearest partner that can be moved up to it. A partner moves only past a few ALU
//! instructions, so the schedule's distances from loads to their uses stay about as they were.

use wavelift_isa::{Feature, Inst, Modifiers, Target, Traits, Unit, banks_conflict, verify_dual};

use crate::code::{Code, Line, Role, reads};
use crate::registers::RegSet;
use crate::shrink::commuted;

const WINDOW: usize = 8;

pub(crate) fn pair(code: &mut Code, target: &Target) {
    if !target.has(Feature::VOPD) || target.wave_size() != 32 {
        return;
    }
    for block in code.values_mut() {
        let mut position = 0;
        while position < block.lines.len() {
            let lines = &mut block.lines[position..];
            let Some((distance, [x, y])) = partner(lines, target) else {
                position += 1;
                continue;
            };
            lines[1..=distance].rotate_right(1);
            (lines[0].inst, lines[0].role, lines[1].inst) = (x, Role::Dual, y);
            position += 2;
        }
    }
}

#[inline]
fn can_pair(inst: &Inst, target: &Target) -> bool {
    let has_form = target.encoding(inst.op).is_some_and(|encoding| encoding.dual != [None; 2]);
    has_form && !inst.long && inst.mods == Modifiers::default()
}

/// How far away the first line's partner is, and the pair that the two make.
fn partner(lines: &[Line], target: &Target) -> Option<(usize, [Inst; 2])> {
    let first = Some(&lines[0].inst).filter(|inst| can_pair(inst, target) && !lines[0].is_verbatim)?;
    // The first's sources are not in `read`: a pair reads before it writes.
    let (mut read, mut written) = (RegSet::default(), RegSet::default());
    written.extend(first.def_regs());
    for (distance, Line { inst, .. }) in
        lines.iter().enumerate().skip(1).take(WINDOW).take_while(|it| !it.1.is_verbatim)
    {
        let is_free = || {
            !inst.src_regs().any(|src| written.overlaps(src))
                && !inst.def_regs().any(|def| written.overlaps(def) || read.overlaps(def))
        };
        if can_pair(inst, target)
            && is_free()
            && let Some(pair) = arrange(first, inst, target)
        {
            return Some((distance, pair));
        }
        read.extend(inst.src_regs());
        written.extend(inst.def_regs());
        let is_alu = matches!(inst.op.unit(), Unit::VectorAlu | Unit::Transcendental | Unit::ScalarAlu);
        let is_barrier = inst.op.is(Traits::SIDE_EFFECTS | Traits::WRITES_EXEC | Traits::INDIRECT);
        if !is_alu || is_barrier || written.overlaps(target.exec()) {
            break;
        }
    }
    None
}

/// An order of the two instructions, and of their sources, that keeps the rules of VOPD.
fn arrange(first: &Inst, second: &Inst, target: &Target) -> Option<[Inst; 2]> {
    let parity = |inst: &Inst| inst.defs[0].reg().map(|def| def.index % 2);
    if parity(first) == parity(second) {
        return None;
    }
    let can_lead = |inst: &Inst| target.encoding(inst.op).is_some_and(|encoding| encoding.dual[0].is_some());
    let attempt = |first: &Inst, second: &Inst| {
        let pair = match can_lead(first) {
            _ if banks_conflict(target, first, second) => return None,
            true => [*first, *second],
            false if target.has(Feature::ORDERED_PAIRS) && second.def_regs().any(|def| reads(first, def)) => {
                return None;
            }
            false => [*second, *first],
        };
        verify_dual(target, &pair).is_ok().then_some(pair)
    };
    attempt(first, second).or_else(|| attempt(first, &commuted(second)?)).or_else(|| attempt(&commuted(first)?, second))
}
