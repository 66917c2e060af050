//! What a kernel takes of the hardware, and why.

use std::fmt;

use serde::Serialize;
use wavelift_ir::Attributes;
use wavelift_isa::Target;
use wavelift_object::Kernel;
use wavelift_opt::Decision;
use wavelift_opt::pressure::Allowance;

/// What a kernel takes of the hardware.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelReport {
    pub name: String,
    /// All its vector registers, `agprs` included.
    pub vgprs: u32,
    pub agprs: u32,
    /// The scalar registers that the code names by number.
    pub sgprs: u32,
    pub spilled_vgprs: u32,
    pub spilled_sgprs: u32,
    /// For each work-item.
    pub scratch_bytes: u32,
    /// For each workgroup, without what a launch adds.
    pub lds_bytes: u32,
    /// Waves per SIMD.
    pub occupancy: u32,
    /// All that allows no more than `occupancy`.
    pub occupancy_limited_by: Vec<Limit>,
    /// The registers that must go for one more wave. None if fewer registers would not gain one.
    pub shed_for_next_wave: Option<Registers>,
    pub memory_bound: bool,
    pub wave_limiter: bool,
    /// What the two hints rest on. None if their pass did not run.
    pub costs: Option<Costs>,
    /// Present if [`Options::explain`](crate::Options::explain) is set.
    #[serde(flatten)]
    pub explanation: Option<Explanation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The SIMD holds no more waves.
    Hardware,
    Vgprs,
    Sgprs,
    Lds,
    /// No further whole workgroup fits.
    WorkgroupSize,
    /// The attribute `amdgpu-waves-per-eu`.
    WavesPerEu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Registers {
    pub vgprs: u32,
    pub sgprs: u32,
}

/// Static sums over the kernel and its callees, in which an access counts its dwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Costs {
    pub instructions: u64,
    pub memory: u64,
    /// Accesses whose address was itself loaded.
    pub indirect: u64,
    /// Accesses far from the one before.
    pub large_stride: u64,
    /// In some block, global loads outweigh half the instructions.
    pub dense_block: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// What was foreseen of `vgprs` from the IR, before selection.
    pub estimated_vgprs: u32,
    /// What the same estimate takes to be the least without spilling. The guard goes by this.
    pub estimated_need: u32,
    pub peak: Peak,
    pub guard: Vec<Decision>,
}

/// The point at which the most vector registers are live, before spilling and before loads are moved up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Peak {
    pub vgprs: u32,
    /// A line of the input.
    pub line: u32,
    /// The largest first.
    pub live: Vec<LiveValue>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LiveValue {
    /// The line of the input that computes it; 0 if it arrives with the wave.
    pub line: u32,
    pub vgprs: u32,
}

impl Peak {
    /// `lines` has an entry for each live register.
    pub(crate) fn new(vgprs: u32, line: u32, mut lines: Vec<u32>) -> Peak {
        lines.sort_unstable();
        let value = |same: &[u32]| LiveValue { line: same[0], vgprs: same.len() as u32 };
        let mut live: Vec<LiveValue> = lines.chunk_by(u32::eq).map(value).collect();
        live.sort_by_key(|value| std::cmp::Reverse(value.vgprs));
        Peak { vgprs, line, live }
    }
}

impl KernelReport {
    pub(crate) fn new(name: &str, attributes: &Attributes, kernel: &Kernel, target: &Target) -> KernelReport {
        let (vgprs, work_items) = (target.total_vgprs(kernel.vgprs, kernel.agprs), attributes.max_work_group_size());
        let by_size = target.waves_for_lds(0, work_items);
        let by_lds = Some(target.waves_for_lds(kernel.lds_bytes, work_items)).filter(|&waves| waves < by_size);
        let asked = attributes.waves_per_eu.and_then(|(_, most)| most);
        let bounds = [
            (Limit::Vgprs, Some(target.waves_for_vgprs(vgprs))),
            (Limit::Sgprs, Some(target.waves_for_sgprs(kernel.sgprs))),
            (Limit::Lds, by_lds),
            (Limit::WorkgroupSize, Some(by_size)),
            (
                Limit::WavesPerEu,
                asked.map(|_| Allowance::new(target, attributes, 0).max_waves).filter(|&at| at < by_size),
            ),
        ];
        let occupancy = bounds.iter().filter_map(|bound| bound.1).fold(target.max_waves(), u32::min);
        let limits: Vec<Limit> = match occupancy == target.max_waves() {
            true => vec![Limit::Hardware],
            false => bounds.iter().filter(|bound| bound.1 == Some(occupancy)).map(|bound| bound.0).collect(),
        };
        let shed = limits.iter().all(|limit| matches!(limit, Limit::Vgprs | Limit::Sgprs)).then(|| Registers {
            vgprs: vgprs.saturating_sub(target.vgprs_for_waves(occupancy + 1)),
            sgprs: kernel.sgprs.saturating_sub(target.sgprs_for_waves(occupancy + 1)),
        });
        KernelReport {
            name: name.into(),
            vgprs,
            agprs: kernel.agprs,
            sgprs: kernel.sgprs,
            spilled_vgprs: kernel.vgpr_spills,
            spilled_sgprs: kernel.sgpr_spills,
            scratch_bytes: kernel.scratch_bytes,
            lds_bytes: kernel.lds_bytes,
            occupancy,
            occupancy_limited_by: limits,
            shed_for_next_wave: shed,
            memory_bound: attributes.memory_bound,
            wave_limiter: attributes.wave_limiter,
            costs: attributes.memory_costs.map(|costs| Costs {
                instructions: costs.instructions,
                memory: costs.memory,
                indirect: costs.indirect,
                large_stride: costs.large_stride,
                dense_block: costs.has_dense_block,
            }),
            explanation: None,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Limit::Hardware => "the hardware",
            Limit::Vgprs => "VGPRs",
            Limit::Sgprs => "SGPRs",
            Limit::Lds => "LDS",
            Limit::WorkgroupSize => "the workgroup size",
            Limit::WavesPerEu => "amdgpu-waves-per-eu",
        })
    }
}
