//! The kernel descriptor: the 64 bytes from which the hardware sets up a wave.

use wavelift_isa::{Feature, File, Reg, Target};

use crate::{Denormals, Error, Function, Input, Inputs, Kernel};

/// Firmware that preloads arguments enters a kernel this far in; older firmware enters at its start.
pub const PRELOAD_PROLOGUE_BYTES: u64 = 256;
pub const ENTRY_ALIGN: u64 = 256;

/// A bit field: its dword, lowest bit and width, and the assembler's name for it after `.amdhsa_`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field(usize, u32, u32, pub &'static str);

const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

const LDS_BYTES: Field = Field(0, 0, 32, "group_segment_fixed_size");
const SCRATCH_BYTES: Field = Field(1, 0, 32, "private_segment_fixed_size");
const KERNARG_BYTES: Field = Field(2, 0, 32, "kernarg_size");
pub(crate) const ACCUM_GRANULES: Field = Field(RSRC3, 0, 6, "accum_offset");
const PREFETCH_LINES: Field = Field(RSRC3, 4, 6, "inst_pref_size");
const MORE_PREFETCH_LINES: Field = Field(RSRC3, 4, 8, "inst_pref_size");
pub(crate) const VGPR_GRANULES: Field = Field(RSRC1, 0, 6, "next_free_vgpr");
pub(crate) const SGPR_GRANULES: Field = Field(RSRC1, 6, 4, "next_free_sgpr");
const ROUND_F32: Field = Field(RSRC1, 12, 2, "float_round_mode_32");
const ROUND_F16_F64: Field = Field(RSRC1, 14, 2, "float_round_mode_16_64");
const DENORMALS_F32: Field = Field(RSRC1, 16, 2, "float_denorm_mode_32");
const DENORMALS_F16_F64: Field = Field(RSRC1, 18, 2, "float_denorm_mode_16_64");
const DX10_CLAMP: Field = Field(RSRC1, 21, 1, "dx10_clamp");
const ROUND_ROBIN: Field = Field(RSRC1, 21, 1, "round_robin_scheduling");
const IEEE_MODE: Field = Field(RSRC1, 23, 1, "ieee_mode");
const FP16_OVERFLOW: Field = Field(RSRC1, 26, 1, "fp16_overflow");
const WGP_MODE: Field = Field(RSRC1, 29, 1, "workgroup_processor_mode");
const MEMORY_ORDERED: Field = Field(RSRC1, 30, 1, "memory_ordered");
const FORWARD_PROGRESS: Field = Field(RSRC1, 31, 1, "forward_progress");
const SCRATCH_ENABLED: Field = Field(RSRC2, 0, 1, "enable_private_segment");
/// The same bit, where scratch is not architected.
const SCRATCH_WAVE_OFFSET: Field = Field(RSRC2, 0, 1, "system_sgpr_private_segment_wavefront_offset");
pub(crate) const USER_SGPRS: Field = Field(RSRC2, 1, 5, "user_sgpr_count");
const ITEM_DIMENSION: Field = Field(RSRC2, 11, 2, "system_vgpr_workitem_id");
pub(crate) const WAVE32: Field = Field(PROPERTIES, 10, 1, "wavefront_size32");
const DYNAMIC_STACK: Field = Field(PROPERTIES, 11, 1, "uses_dynamic_stack");
const PRELOAD_DWORDS: Field = Field(PROPERTIES, 16, 7, "user_sgpr_kernarg_preload_length");
const PRELOAD_OFFSET: Field = Field(PROPERTIES, 23, 9, "user_sgpr_kernarg_preload_offset");
/// In the order of [`Input::ALL`].
const INPUTS: [Field; 11] = [
    Field(PROPERTIES, 0, 1, "user_sgpr_private_segment_buffer"),
    Field(PROPERTIES, 1, 1, "user_sgpr_dispatch_ptr"),
    Field(PROPERTIES, 2, 1, "user_sgpr_queue_ptr"),
    Field(PROPERTIES, 3, 1, "user_sgpr_kernarg_segment_ptr"),
    Field(PROPERTIES, 4, 1, "user_sgpr_dispatch_id"),
    Field(PROPERTIES, 5, 1, "user_sgpr_flat_scratch_init"),
    Field(PROPERTIES, 6, 1, "user_sgpr_private_segment_size"),
    Field(RSRC2, 7, 1, "system_sgpr_workgroup_id_x"),
    Field(RSRC2, 8, 1, "system_sgpr_workgroup_id_y"),
    Field(RSRC2, 9, 1, "system_sgpr_workgroup_id_z"),
    Field(RSRC2, 10, 1, "system_sgpr_workgroup_info"),
];

const SHARED_VGPRS: Field = Field(RSRC3, 0, 4, "shared_vgpr_count");
const SPLIT_GROUPS: Field = Field(RSRC3, 16, 1, "tg_split");
const EXCEPTIONS: [Field; 7] = [
    Field(RSRC2, 24, 1, "exception_fp_ieee_invalid_op"),
    Field(RSRC2, 25, 1, "exception_fp_denorm_src"),
    Field(RSRC2, 26, 1, "exception_fp_ieee_div_zero"),
    Field(RSRC2, 27, 1, "exception_fp_ieee_overflow"),
    Field(RSRC2, 28, 1, "exception_fp_ieee_underflow"),
    Field(RSRC2, 29, 1, "exception_fp_ieee_inexact"),
    Field(RSRC2, 30, 1, "exception_int_div_zero"),
];

/// Every field that the target has, with its value if no directive gives one.
pub(crate) fn defaults(target: &Target) -> Vec<(Field, u32)> {
    let has = |feature| target.has(feature);
    let always = [LDS_BYTES, SCRATCH_BYTES, KERNARG_BYTES, USER_SGPRS, ITEM_DIMENSION, DYNAMIC_STACK, VGPR_GRANULES];
    let always = always.into_iter().chain([SGPR_GRANULES, ROUND_F32, ROUND_F16_F64, DENORMALS_F32, FP16_OVERFLOW]);
    let inputs = Input::ALL.into_iter().zip(INPUTS).map(|(input, field)| {
        let is_scratch_setup = matches!(input, Input::ScratchResource | Input::FlatScratchInit);
        (field, (input == Input::GroupIdX).into(), !(is_scratch_setup && has(Feature::ARCHITECTED_SCRATCH)))
    });
    let others = [
        (DENORMALS_F16_F64, Denormals::Keep as u32, true),
        (DX10_CLAMP, 1, !has(Feature::FIXED_NAN_RULES)),
        (IEEE_MODE, 1, !has(Feature::FIXED_NAN_RULES)),
        (ROUND_ROBIN, 0, has(Feature::FIXED_NAN_RULES)),
        (SCRATCH_ENABLED, 0, has(Feature::ARCHITECTED_SCRATCH)),
        (SCRATCH_WAVE_OFFSET, 0, !has(Feature::ARCHITECTED_SCRATCH)),
        (PRELOAD_DWORDS, 0, has(Feature::KERNARG_PRELOAD)),
        (PRELOAD_OFFSET, 0, has(Feature::KERNARG_PRELOAD)),
        (ACCUM_GRANULES, 0, has(Feature::AGPRS)),
        (SPLIT_GROUPS, 0, has(Feature::AGPRS)),
        (WAVE32, (target.wave_size() == 32).into(), has(Feature::WAVE32)),
        (SHARED_VGPRS, 0, has(Feature::WAVE32) && !has(Feature::LONG_PREFETCH_SIZE)),
        (WGP_MODE, (!target.cu_mode).into(), has(Feature::WGP_MODE)),
        (MEMORY_ORDERED, 1, has(Feature::ORDERED_MEMORY_MODE)),
        (FORWARD_PROGRESS, 1, has(Feature::ORDERED_MEMORY_MODE)),
        (prefetch_field(target), 0, has(Feature::PREFETCH_SIZE)),
    ];
    let optional = inputs.chain(others).filter_map(|(field, value, exists)| exists.then_some((field, value)));
    always.map(|field| (field, 0)).chain(optional).chain(EXCEPTIONS.map(|field| (field, 0))).collect()
}

fn prefetch_field(target: &Target) -> Field {
    if target.has(Feature::LONG_PREFETCH_SIZE) { MORE_PREFETCH_LINES } else { PREFETCH_LINES }
}

pub(crate) const ACCUM_GRANULE: u32 = 4;
const SGPR_GRANULE: u32 = 8;
const PREFETCH_LINE_BYTES: u64 = 128;

/// A kernel's register counts, with inputs added.
pub(crate) struct Registers {
    /// The first register of the shared file that is an AGPR.
    pub accum_offset: u32,
    /// VGPRs and AGPRs together.
    pub vector: u32,
    pub numbered_sgprs: u32,
    /// With the reserved ones.
    pub scalar: u32,
}

impl Registers {
    pub fn of(target: &Target, kernel: &Kernel) -> Registers {
        let id_vgprs = if target.has(Feature::PACKED_WORK_ITEM_IDS) {
            1
        } else {
            u32::from(kernel.inputs.last_item_dimension) + 1
        };
        let vgprs = kernel.vgprs.max(id_vgprs);
        let accum_offset = vgprs.next_multiple_of(ACCUM_GRANULE);
        let vector = target.total_vgprs(vgprs, kernel.agprs);
        let wave_offset = !target.has(Feature::ARCHITECTED_SCRATCH) && uses_scratch(kernel);
        let numbered_sgprs = kernel.sgprs.max(u32::from(kernel.inputs.sgprs(target)) + u32::from(wave_offset));
        Registers { accum_offset, vector, numbered_sgprs, scalar: numbered_sgprs + target.processor.extra_sgprs }
    }
}

fn uses_scratch(kernel: &Kernel) -> bool {
    kernel.scratch_bytes > 0 || kernel.dynamic_stack
}

/// Refuses a kernel that the descriptor cannot describe or the hardware cannot start.
pub(crate) fn check_limits(target: &Target, name: &str, kernel: &Kernel) -> Result<(), Error> {
    let inputs = kernel.inputs;
    let max_user_sgprs = u32::from(Inputs::MAX_USER_SGPRS);
    let limits = [
        ("VGPRs", kernel.vgprs, target.addressable(File::Vgpr)),
        ("AGPRs", kernel.agprs, target.addressable(File::Agpr)),
        ("SGPRs", kernel.sgprs, target.addressable(File::Sgpr)),
        ("user SGPRs", inputs.user_sgprs(target).into(), max_user_sgprs),
        (
            "preloaded dwords",
            inputs.preloaded_dwords.into(),
            if target.has(Feature::KERNARG_PRELOAD) { max_user_sgprs } else { 0 },
        ),
        ("dwords before the preloaded ones", inputs.preload_offset.into(), PRELOAD_OFFSET.mask()),
        ("work-item dimensions", u32::from(inputs.last_item_dimension) + 1, 3),
        ("bytes of LDS", kernel.lds_bytes, target.lds_bytes()),
        ("work-items in a workgroup", kernel.max_group_size, 1024),
    ];
    match limits.into_iter().find(|(_, needed, limit)| needed > limit) {
        Some((what, needed, limit)) => {
            Err(Error::Limit { name: name.into(), what, needed: needed.into(), limit: limit.into() })
        }
        None => Ok(()),
    }
}

/// Reports each field that the target has, with its value as an assembler directive gives it.
pub(crate) fn settings(target: &Target, function: &Function, kernel: &Kernel, mut set: impl FnMut(Field, u32)) {
    let (registers, inputs, mode) = (Registers::of(target, kernel), kernel.inputs, kernel.mode);
    set(LDS_BYTES, kernel.lds_bytes);
    set(SCRATCH_BYTES, kernel.scratch_bytes);
    set(KERNARG_BYTES, kernel.kernarg_bytes);
    set(USER_SGPRS, inputs.user_sgprs(target).into());
    for (input, field) in Input::ALL.into_iter().zip(INPUTS) {
        let is_scratch_setup = matches!(input, Input::ScratchResource | Input::FlatScratchInit);
        if inputs.has(input) || !is_scratch_setup {
            set(field, inputs.has(input).into());
        }
    }
    if inputs.preloaded_dwords > 0 {
        set(PRELOAD_DWORDS, inputs.preloaded_dwords.into());
        set(PRELOAD_OFFSET, inputs.preload_offset.into());
    }
    set(ITEM_DIMENSION, inputs.last_item_dimension.into());
    set(
        if target.has(Feature::ARCHITECTED_SCRATCH) { SCRATCH_ENABLED } else { SCRATCH_WAVE_OFFSET },
        uses_scratch(kernel).into(),
    );
    set(DYNAMIC_STACK, kernel.dynamic_stack.into());
    set(VGPR_GRANULES, registers.vector);
    set(SGPR_GRANULES, registers.numbered_sgprs);
    if target.has(Feature::AGPRS) {
        set(ACCUM_GRANULES, registers.accum_offset);
    }
    set(DENORMALS_F32, mode.denormals_f32 as u32);
    set(DENORMALS_F16_F64, mode.denormals_f16_f64 as u32);
    if !target.has(Feature::FIXED_NAN_RULES) {
        set(DX10_CLAMP, mode.dx10_clamp.into());
        set(IEEE_MODE, mode.ieee.into());
    }
    if target.has(Feature::WAVE32) {
        set(WAVE32, (target.wave_size() == 32).into());
    }
    if target.has(Feature::WGP_MODE) {
        set(WGP_MODE, (!target.cu_mode).into());
    }
    if target.has(Feature::ORDERED_MEMORY_MODE) {
        set(MEMORY_ORDERED, 1);
        set(FORWARD_PROGRESS, 1);
    }
    if target.has(Feature::PREFETCH_SIZE) {
        set(prefetch_field(target), Descriptor::prefetch_lines(target, function.code.len() as u64));
    }
}

impl Field {
    /// The unit of a field that counts registers.
    pub fn granule(self, target: &Target) -> Option<u32> {
        match self {
            VGPR_GRANULES => Some(target.vgpr_encoding_granule()),
            ACCUM_GRANULES => Some(ACCUM_GRANULE),
            SGPR_GRANULES => Some(SGPR_GRANULE),
            _ => None,
        }
    }

    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.2)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor([u32; 16]);

impl Descriptor {
    pub const BYTES: u64 = 64;
    /// Where the entry's address is, as 64 bits relative to the descriptor's.
    pub const ENTRY_FIELD: u64 = 16;

    /// The descriptor of a kernel within the limits, with no entry yet.
    pub(crate) fn new(target: &Target, function: &Function, kernel: &Kernel) -> Descriptor {
        let mut descriptor = Descriptor::default();
        settings(target, function, kernel, |field, value| {
            let reserved = if field == SGPR_GRANULES { target.processor.extra_sgprs } else { 0 };
            descriptor.set(target, field, value + reserved);
        });
        descriptor
    }

    /// Fills an empty field. Registers are given by count, the reserved SGPRs included.
    pub(crate) fn set(&mut self, target: &Target, field: Field, value: u32) {
        let encoded = match field {
            // Every wave gets all the SGPRs.
            SGPR_GRANULES if target.processor.simd_sgprs.is_none() => 0,
            _ => field.granule(target).map_or(value, |granule| value.max(1).div_ceil(granule) - 1),
        };
        self.0[field.0] |= encoded << field.1;
    }

    /// The value of `.amdhsa_inst_pref_size` for a kernel's code.
    pub fn prefetch_lines(target: &Target, code_bytes: u64) -> u32 {
        code_bytes.div_ceil(PREFETCH_LINE_BYTES).min(prefetch_field(target).mask().into()) as u32
    }

    pub(crate) fn from_bytes(bytes: &[u8; 64]) -> Descriptor {
        Descriptor(std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])))
    }

    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.into_iter().flat_map(u32::to_le_bytes)
    }

    pub(crate) fn get(&self, field: Field) -> u32 {
        self.0[field.0] >> field.1 & field.mask()
    }

    pub(crate) fn entry_offset(&self) -> u64 {
        u64::from(self.0[4]) | u64::from(self.0[5]) << 32
    }

    pub fn lds_bytes(&self) -> u32 {
        self.get(LDS_BYTES)
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.get(SCRATCH_BYTES)
    }

    pub fn scratch_enabled(&self) -> bool {
        self.get(SCRATCH_ENABLED) == 1
    }

    pub fn dynamic_stack(&self) -> bool {
        self.get(DYNAMIC_STACK) == 1
    }

    pub fn wave32(&self) -> bool {
        self.get(WAVE32) == 1
    }

    pub fn wgp_mode(&self) -> bool {
        self.get(WGP_MODE) == 1
    }

    /// The VGPRs and AGPRs that a wave may use.
    pub fn vgprs_and_agprs(&self, target: &Target) -> (u32, u32) {
        let all = (self.get(VGPR_GRANULES) + 1) * target.vgpr_encoding_granule();
        let vgprs =
            if target.has(Feature::AGPRS) { all.min((self.get(ACCUM_GRANULES) + 1) * ACCUM_GRANULE) } else { all };
        (vgprs.min(256), (all - vgprs).min(256))
    }

    /// The numbered SGPRs that a wave may use.
    pub fn sgprs(&self, target: &Target) -> u32 {
        let needed = [false, self.inputs().has(Input::FlatScratchInit), target.xnack.may_be_on()];
        self.sgprs_below(target, crate::reserved_sgprs(target, needed))
    }

    pub(crate) fn sgprs_below(&self, target: &Target, reserved: u32) -> u32 {
        let granted = (self.get(SGPR_GRANULES) + 1) * SGPR_GRANULE - reserved;
        if target.processor.simd_sgprs.is_some() {
            granted.min(target.addressable(File::Sgpr))
        } else {
            target.addressable(File::Sgpr)
        }
    }

    /// The value of the hardware's MODE register when a wave starts.
    pub fn mode_register(&self) -> u32 {
        let fields = [
            (ROUND_F32, 0),
            (ROUND_F16_F64, 2),
            (DENORMALS_F32, 4),
            (DENORMALS_F16_F64, 6),
            (DX10_CLAMP, 8),
            (IEEE_MODE, 9),
            (FP16_OVERFLOW, 23),
        ];
        fields.into_iter().map(|(field, place)| self.get(field) << place).sum()
    }

    pub fn inputs(&self) -> Inputs {
        let enabled = Input::ALL.into_iter().zip(INPUTS).filter(|&(_, field)| self.get(field) == 1);
        let mut inputs = enabled.fold(Inputs::default(), |inputs, (input, _)| inputs.with(input));
        inputs.last_item_dimension = self.get(ITEM_DIMENSION) as u8;
        inputs.preloaded_dwords = self.get(PRELOAD_DWORDS) as u8;
        inputs.preload_offset = self.get(PRELOAD_OFFSET) as u16;
        inputs
    }

    pub fn user_sgprs(&self) -> u8 {
        self.get(USER_SGPRS) as u8
    }

    /// Where the offset of the wave's scratch arrives, on a processor that does not add it by itself.
    pub fn scratch_offset(&self, target: &Target) -> Option<Reg> {
        let inputs = self.inputs();
        let index = self.user_sgprs() + inputs.sgprs(target) - inputs.user_sgprs(target);
        (self.scratch_enabled() && !target.has(Feature::ARCHITECTED_SCRATCH)).then(|| Reg::sgpr(index, 1))
    }

    /// Where `input` arrives, if it is enabled.
    pub fn register(&self, target: &Target, input: Input) -> Option<Reg> {
        self.inputs().in_sgprs(target).register_after(self.user_sgprs(), input)
    }
}
