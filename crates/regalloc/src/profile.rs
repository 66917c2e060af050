//! Records what is live at each instruction, for a report that draws the pressure along the final code.
//!
//! Later passes add, drop and pair instructions, and all that they carry along is each one's line. So that line is
//! replaced by the number of a [`Sample`], which holds the real one.

use wavelift_isa::Op;
use wavelift_mir::{Liveness, Opcode};

use crate::code::Code;
use crate::place::Class;

/// The state after an instruction, with registers counted in dwords.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub line: u32,
    /// With the AGPRs.
    pub vgprs: u32,
    pub sgprs: u32,
    /// Vector values that wait in scratch memory.
    pub spilled_vgprs: u32,
    /// Scalar values that wait in lanes.
    pub spilled_sgprs: u32,
    pub loop_depth: u32,
    /// The program itself does something here that could be taken for a spill or a reload.
    pub looks_like_spill: bool,
}

/// Sample 0 stands for no instruction, as line 0 does.
pub fn number_samples(code: &mut Code, liveness: &Liveness) -> Vec<Sample> {
    let mut live = vec![[0i32; Class::ALL.len()]; liveness.point_count() + 1];
    for (reg, &class) in code.classes.iter() {
        for span in liveness.spans(reg) {
            live[span.start as usize][class as usize] += 1;
            live[span.end as usize][class as usize] -= 1;
        }
    }
    for point in 1..live.len() {
        live[point] = std::array::from_fn(|class| live[point - 1][class] + live[point][class]);
    }

    let mut samples = vec![Sample::default()];
    for (block, data) in code.function.blocks.iter_mut() {
        for (point, inst) in (liveness.entry(block) + 1..).zip(&mut data.insts) {
            let count = |class: Class| live[point as usize][class as usize] as u32;
            samples.push(Sample {
                line: std::mem::replace(&mut inst.line, samples.len() as u32),
                vgprs: count(Class::Vgpr) + count(Class::Agpr),
                sgprs: count(Class::Sgpr),
                spilled_vgprs: count(Class::Scratch),
                spilled_sgprs: count(Class::Lane),
                loop_depth: data.loop_depth,
                looks_like_spill: match inst.opcode {
                    Opcode::Hardware(op) => {
                        op.unit().is_vector_memory() || matches!(op, Op::V_READLANE_B32 | Op::V_WRITELANE_B32)
                    }
                    opcode => matches!(opcode, Opcode::Asm(_)),
                },
            });
        }
    }
    samples
}
