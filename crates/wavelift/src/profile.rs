//! A function's final code, instruction by instruction, with the registers that are live along it.

use serde::Serialize;
use wavelift_finish::{Finished, Fixup};
use wavelift_isa::{Inst, Op, Target, Traits, decode};
use wavelift_regalloc::Sample;

/// What [`Options::profile`](crate::Options::profile) gathers of a kernel or of a function that is called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    pub name: String,
    pub instructions: Vec<Instruction>,
    /// The most waves first.
    pub occupancy_steps: Vec<OccupancyStep>,
}

/// The counts are of values that are live, so they leave out what alignment and temporaries waste.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// What the branches to it call it.
    pub label: Option<String>,
    pub text: String,
    /// Where it came from, for [`Lines`](crate::Lines); 0 if from nowhere in the input.
    pub line: u32,
    /// With the AGPRs.
    pub vgprs: u32,
    pub sgprs: u32,
    /// Vector values that wait in scratch memory.
    pub spilled_vgprs: u32,
    /// Scalar values that wait in the lanes of a VGPR.
    pub spilled_sgprs: u32,
    pub loop_depth: u32,
    pub spill: Option<Spill>,
}

/// How an instruction moves a value for which there was no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Spill {
    ToScratch,
    FromScratch,
    ToLane,
    FromLane,
}

/// A SIMD holds `waves` waves that have at most `vgprs` registers each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct OccupancyStep {
    pub waves: u32,
    pub vgprs: u32,
}

impl Profile {
    /// The origins of `code` are numbers of `samples`, and become lines again.
    pub(crate) fn new<'a>(
        name: &str,
        code: &mut Finished,
        samples: &[Sample],
        target: &Target,
        symbol_name: impl Fn(u32) -> &'a str,
    ) -> Profile {
        let spell = |fixup: &Fixup| {
            let half = if fixup.is_high_half { "hi" } else { "lo" };
            format!("{}@rel32@{half}{:+}", symbol_name(fixup.symbol).escape_debug(), fixup.addend)
        };
        let listing = code.assembly(target, ".L", spell, |_| None).to_string();

        let (mut instructions, mut offset, mut label) = (Vec::new(), 0, None);
        for text in listing.lines() {
            let Some(text) = text.strip_prefix('\t') else {
                label = Some(text.trim_end_matches(':').into());
                continue;
            };
            let origin = code.origins[..code.origins.partition_point(|origin| origin.0 as usize <= offset)].last();
            let sample = samples[origin.map_or(0, |origin| origin.1 as usize)];
            let decoded = decode(target, &code.code[offset..]).ok();
            let spill = decoded.and_then(|it| Spill::of(&it.0.insts()[0])).filter(|_| !sample.looks_like_spill);
            let Sample { line, vgprs, sgprs, spilled_vgprs, spilled_sgprs, loop_depth, .. } = sample;
            let (label, text) = (label.take(), text.into());
            instructions.push(Instruction {
                label,
                text,
                line,
                vgprs,
                sgprs,
                spilled_vgprs,
                spilled_sgprs,
                loop_depth,
                spill,
            });
            offset += decoded.map_or(4, |it| it.1);
        }

        code.origins.iter_mut().for_each(|origin| origin.1 = samples[origin.1 as usize].line);
        code.origins.retain(|origin| origin.1 != 0);
        let step = |waves| OccupancyStep { waves, vgprs: target.vgprs_for_waves(waves) };
        let mut occupancy_steps: Vec<_> = (1..=target.max_waves()).rev().map(step).collect();
        occupancy_steps.dedup_by_key(|step| step.vgprs);
        Profile { name: name.into(), instructions, occupancy_steps }
    }
}

impl Spill {
    fn of(inst: &Inst) -> Option<Spill> {
        match inst.op {
            Op::V_WRITELANE_B32 => Some(Spill::ToLane),
            Op::V_READLANE_B32 => Some(Spill::FromLane),
            op if op.unit().is_vector_memory() && op.is(Traits::STORE) => Some(Spill::ToScratch),
            op if op.unit().is_vector_memory() && op.is(Traits::LOAD) => Some(Spill::FromScratch),
            _ => None,
        }
    }
}
