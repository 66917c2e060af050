//! The two hazards that RDNA 3 has only in wave64, where each vector instruction runs as two halves.
//!
//! Both take three instructions, so they do not fit the list of pairs. Each is cured at its middle one, whether or not
//! the last ever comes:
//!
//! | first | middle | last | cure |
//! | --- | --- | --- | --- |
//! | writes a VGPR | soon after, a scalar write of EXEC | reads it beside a newer result | drain results before the middle |
//! | reads an SGPR as a mask | writes that SGPR | reads it | wait for the write straight after the middle |
//!
//! Needs the final order of instructions.

use wavelift_isa::{Feature, File, Inst, Op, Reg, Target, Traits, Type, Unit};

use crate::code::{Code, Insertions, writes};
use crate::hazards::DRAIN_RESULTS;
use crate::registers::RegSet;
use crate::sgpr_reads;

/// The most vector instructions between the first and the middle of the hazard on EXEC.
const FORWARDING_REACH: u8 = 2;

pub(crate) fn cure(code: &mut Code, target: &Target) {
    if !target.has(Feature::WAVE64_FORWARDING_BUGS) || target.wave_size() != 64 {
        return;
    }
    let masks = possible_masks(code);
    for block in code.values_mut() {
        // The vector instructions since one wrote a VGPR. The block before may end with such a one.
        let (mut insertions, mut distance) = (Insertions::new(), 0u8);
        for (position, inst) in block.lines.iter().map(|line| &line.inst).enumerate() {
            let unit = inst.op.unit();
            if unit.is_vector_alu() {
                let writes_vgpr = inst.def_regs().any(|def| def.file == File::Vgpr);
                distance = if writes_vgpr { 0 } else { distance.saturating_add(1) };
            } else if unit.is_vector_memory() || unit == Unit::Lds {
                distance = u8::MAX;
            } else if distance <= FORWARDING_REACH && (inst.op.is(Traits::WRITES_EXEC) || writes(inst, target.exec())) {
                insertions.push((position, Inst::new(Op::S_WAITCNT_DEPCTR).with_imm(DRAIN_RESULTS)));
                distance = u8::MAX;
            }
            let is_alu = unit.is_vector_alu() || (unit == Unit::ScalarAlu && !inst.op.is(Traits::INDIRECT));
            if is_alu && inst.def_regs().any(|def| masks.overlaps(def)) {
                insertions.push((position + 1, sgpr_reads::wait_for(sgpr_reads::ALL_WRITES)));
            }
        }
        block.splice(&insertions);
    }
}

/// The registers that some instruction reads as a mask. A caller or a callee may read any so.
fn possible_masks(code: &Code) -> RegSet {
    let mut masks = RegSet::default();
    for inst in code.values().flat_map(|block| &block.lines).map(|line| &line.inst) {
        if inst.op.is(Traits::INDIRECT) {
            masks.extend((0..Reg::TTMP_INDEX).map(|index| Reg::sgpr(index, 1)));
        }
        let sources = inst.srcs.iter().zip(inst.op.info().srcs);
        masks.extend(sources.filter(|(_, ty)| ty.is_some_and(Type::is_mask)).filter_map(|(src, _)| src.reg()));
    }
    masks
}
