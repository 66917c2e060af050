//! What a function's attributes and metadata ask of the compiler.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// The least and the most work-items in a workgroup.
    pub flat_work_group_size: Option<(u32, u32)>,
    pub required_work_group_size: Option<[u32; 3]>,
    pub work_group_size_hint: Option<[u32; 3]>,
    /// As OpenCL C spells it, such as `uint4`.
    pub vector_type_hint: Option<String>,
    pub max_work_groups: Option<[u32; 3]>,
    /// Every workgroup of a launch is full.
    pub uniform_work_group_size: bool,
    /// The least number of waves on a SIMD, and the most if given.
    pub waves_per_eu: Option<(u32, Option<u32>)>,
    pub num_vgpr: Option<u32>,
    pub num_sgpr: Option<u32>,
    pub implicit_argument_bytes: Option<u32>,
    pub denormals_f32: Denormals,
    pub denormals_f16_f64: Denormals,
    pub ieee_mode: Option<bool>,
    pub dx10_clamp: Option<bool>,
    /// Front ends set these on kernels that do read work-item and workgroup id x: see what the body uses instead.
    pub unused_inputs: UnusedInputs,
    pub target_cpu: Option<String>,
    /// As written: `+cumode,-xnack`.
    pub target_features: String,
    pub inlining: Inlining,
    /// The function runs in all lanes, and `set.inactive` tells those in which it was called from the others.
    pub is_whole_wave: bool,
    /// The performance hints, as the input or their pass gives them, and the costs if that pass has run.
    pub memory_bound: bool,
    pub wave_limiter: bool,
    pub memory_costs: Option<MemoryCosts>,
    /// Other string attributes, kept for printing.
    pub others: Vec<(String, String)>,
}

impl Attributes {
    /// The most work-items that the hardware runs in a workgroup.
    pub const MAX_WORK_GROUP_SIZE: u32 = 1024;

    /// The most work-items that a workgroup can have.
    pub fn max_work_group_size(&self) -> u32 {
        let flat = self.flat_work_group_size.map_or(Self::MAX_WORK_GROUP_SIZE, |(_, most)| most);
        self.required_work_group_size.map_or(flat, |sizes| sizes.into_iter().fold(1, u32::saturating_mul))
    }

    /// The highest work-item id in a dimension (0 to 2).
    pub fn max_work_item_id(&self, dimension: usize) -> u32 {
        self.required_work_group_size.map_or(self.max_work_group_size(), |sizes| sizes[dimension]).saturating_sub(1)
    }
}

/// Static sums over a function and its callees. An access counts once for each of its dwords.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryCosts {
    pub instructions: u64,
    pub memory: u64,
    /// Accesses whose address was itself loaded from global memory.
    pub indirect: u64,
    /// Accesses far from the one before, off the same base.
    pub large_stride: u64,
    /// One of the function's own blocks is mostly global loads.
    pub has_dense_block: bool,
}

impl MemoryCosts {
    /// Adds to the four sums.
    pub fn include(&mut self, other: MemoryCosts) {
        self.instructions = self.instructions.saturating_add(other.instructions);
        self.memory = self.memory.saturating_add(other.memory);
        self.indirect = self.indirect.saturating_add(other.indirect);
        self.large_stride = self.large_stride.saturating_add(other.large_stride);
    }
}

/// What floating-point operations do with denormal operands and results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    #[default]
    Keep,
    Flush,
    /// Whatever the caller does. Never a kernel's.
    Dynamic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Unspecified,
    Hint,
    Always,
    Never,
}

bitflags::bitflags! {
    /// The `amdgpu-no-*` attributes, each named as its attribute ends.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct UnusedInputs: u32 {
        const WORKITEM_ID_X = 1;
        const WORKITEM_ID_Y = 1 << 1;
        const WORKITEM_ID_Z = 1 << 2;
        const WORKGROUP_ID_X = 1 << 3;
        const WORKGROUP_ID_Y = 1 << 4;
        const WORKGROUP_ID_Z = 1 << 5;
        const CLUSTER_ID_X = 1 << 6;
        const CLUSTER_ID_Y = 1 << 7;
        const CLUSTER_ID_Z = 1 << 8;
        const DISPATCH_PTR = 1 << 9;
        const DISPATCH_ID = 1 << 10;
        const QUEUE_PTR = 1 << 11;
        const IMPLICITARG_PTR = 1 << 12;
        const HOSTCALL_PTR = 1 << 13;
        const HEAP_PTR = 1 << 14;
        const MULTIGRID_SYNC_ARG = 1 << 15;
        const DEFAULT_QUEUE = 1 << 16;
        const COMPLETION_ACTION = 1 << 17;
        const LDS_KERNEL_ID = 1 << 18;
        const FLAT_SCRATCH_INIT = 1 << 19;
    }
}
