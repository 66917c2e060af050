//! Moves the amount of a 64-bit shift out of what may be the wave's last VGPR, where gfx90a misreads it.
//!
//! VGPRs are granted in eights, so the last one is the eighth of a group, with nothing in use after it. Comes before
//! the passes that insert waits.

use wavelift_isa::{Feature, File, Inst, Op, Operand, Reg, Target};

use crate::code::{Code, Insertions, Line, reads};
use crate::registers::RegSet;

pub(crate) fn cure(code: &mut Code, target: &Target) {
    let mut lines = code.values().flat_map(|block| &block.lines);
    if !target.has(Feature::SHIFT64_BUG) || !lines.any(|line| doubtful_amount(&line.inst).is_some()) {
        return;
    }
    let mut used = RegSet::default();
    for Line { inst, .. } in code.values().flat_map(|block| &block.lines) {
        used.extend(inst.def_regs().chain(inst.src_regs()));
    }
    let is_last = |amount: &Reg| amount.index.checked_add(1).is_none_or(|next| !used.overlaps(Reg::vgpr(next, 1)));
    for block in code.values_mut() {
        let mut insertions = Insertions::new();
        for (position, Line { inst, .. }) in block.lines.iter_mut().enumerate() {
            let Some((amount, result)) = doubtful_amount(inst).filter(is_last).zip(inst.defs[0].reg()) else {
                continue;
            };
            if inst.srcs[1] == result.into() {
                let swaps = exchange_pair(inst, amount);
                insertions.extend([position, position + 1].into_iter().flat_map(|at| swaps.map(|swap| (at, swap))));
            } else {
                let low = Reg { count: 1, ..result };
                insertions.push((position, Inst::new(Op::V_MOV_B32).with_def(low).with_src(0, amount)));
                inst.srcs[0] = low.into();
            }
        }
        block.splice(&insertions);
    }
}

fn doubtful_amount(inst: &Inst) -> Option<Reg> {
    let is_shift = matches!(inst.op, Op::V_LSHLREV_B64 | Op::V_LSHRREV_B64 | Op::V_ASHRREV_I64);
    inst.srcs[0].reg().filter(|amount| is_shift && amount.file == File::Vgpr && amount.index % 8 == 7)
}

/// Makes a shift in place work on a low pair of VGPRs where it used the pair that ends with `amount`. Returns the swaps
/// that must come before it and again after it.
fn exchange_pair(shift: &mut Inst, amount: Reg) -> [Inst; 2] {
    let (high, low) = (amount.index - 1, if reads(shift, Reg::vgpr(0, 2)) { 2 } else { 0 });
    for operand in shift.defs.iter_mut().chain(&mut shift.srcs) {
        if let Operand::Reg(reg) = operand
            && reg.overlaps(Reg::vgpr(high, 2))
        {
            reg.index -= high - low;
        }
    }
    [0, 1].map(|half| {
        let [a, b] = [low, high].map(|first| Reg::vgpr(first + half, 1).into());
        Inst { defs: [a, b], ..Inst::new(Op::V_SWAP_B32) }.with_srcs([b, a])
    })
}
