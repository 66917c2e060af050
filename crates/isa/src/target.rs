//! A processor with its settings, and the questions that passes ask of it.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{Accepts, Encoding, Feature, File, Flags, Format, Inst, Op, Operand, PROCESSORS, Processor, Reg};
use crate::{FACTOR_BITS, Traits, Type, Unit};

/// The state of XNACK or SRAM-ECC that code is built for, numbered as in ELF's `e_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported,
    Any,
    Off,
    On,
}

impl Setting {
    pub const fn may_be_on(self) -> bool {
        matches!(self, Setting::Any | Setting::On)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("unknown processor `{0}`; the known ones are {known}", known = known_processors())]
    UnknownProcessor(String),
    #[error("{processor} has no setting `{setting}`")]
    UnknownSetting { processor: &'static str, setting: String },
    #[error("the ELF flags {0:#x} name no known processor")]
    UnknownElfFlags(u32),
}

fn known_processors() -> String {
    PROCESSORS.iter().map(|processor| processor.name).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub processor: &'static Processor,
    /// The processor's, kept at hand.
    opcodes: &'static crate::encoding::OpcodeTable,
    wave_size: u8,
    pub xnack: Setting,
    pub sramecc: Setting,
    /// A workgroup stays on one compute unit. Always so without [`Feature::WGP_MODE`].
    pub cu_mode: bool,
}

const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;
/// The registers that an 8-bit field can name.
const NAMEABLE_VECTOR_REGISTERS: u32 = 256;
/// Each workgroup of several waves holds one of its compute unit's barriers.
const BARRIERS_PER_CU: u32 = 16;

impl Target {
    /// A processor with LLVM's default settings.
    pub fn new(processor: &'static Processor) -> Target {
        let has = |feature| processor.features.contains(feature);
        let setting = |feature| if has(feature) { Setting::Any } else { Setting::Unsupported };
        Target {
            processor,
            opcodes: processor.family.opcodes(),
            wave_size: if has(Feature::WAVE32) { 32 } else { 64 },
            xnack: setting(Feature::XNACK),
            sramecc: setting(Feature::SRAMECC),
            cu_mode: !has(Feature::WGP_MODE),
        }
    }

    /// The first processor of each family. The others have the same opcodes and encodings.
    pub fn of_each_family() -> impl Iterator<Item = Target> {
        PROCESSORS.chunk_by(|a, b| a.family == b.family).map(|family| Target::new(&family[0]))
    }

    /// Reads a target id such as `gfx942` or `gfx942:sramecc+:xnack-`.
    pub fn parse(id: &str) -> Result<Target, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let processor = PROCESSORS.iter().find(|processor| processor.name == name);
        let mut target = Target::new(processor.ok_or_else(|| TargetError::UnknownProcessor(name.into()))?);
        for part in parts {
            match (part.strip_suffix('+'), part.strip_suffix('-')) {
                (Some(setting), _) => target.set(setting, true)?,
                (_, Some(setting)) => target.set(setting, false)?,
                _ => return Err(target.unknown_setting(part)),
            }
        }
        Ok(target)
    }

    /// Turns `xnack`, `sramecc`, `cumode`, `wavefrontsize32` or `wavefrontsize64` on or off.
    pub fn set(&mut self, setting: &str, on: bool) -> Result<(), TargetError> {
        let state = if on { Setting::On } else { Setting::Off };
        match (setting, on) {
            ("xnack", _) if self.has(Feature::XNACK) => self.xnack = state,
            ("sramecc", _) if self.has(Feature::SRAMECC) => self.sramecc = state,
            ("cumode", _) => self.cu_mode = on || !self.has(Feature::WGP_MODE),
            ("wavefrontsize32", true) | ("wavefrontsize64", false) if self.has(Feature::WAVE32) => self.wave_size = 32,
            ("wavefrontsize64", true) | ("wavefrontsize32", false) => self.wave_size = 64,
            _ => return Err(self.unknown_setting(setting)),
        }
        Ok(())
    }

    /// Applies a list in LLVM's spelling, such as `+xnack,-cumode`.
    pub fn set_features(&mut self, list: &str) -> Result<(), TargetError> {
        let mut features = list.split(',').filter(|feature| !feature.is_empty());
        features.try_for_each(|feature| self.set(feature.trim_start_matches(['+', '-']), !feature.starts_with('-')))
    }

    fn unknown_setting(&self, setting: &str) -> TargetError {
        TargetError::UnknownSetting { processor: self.name(), setting: setting.into() }
    }

    pub fn elf_flags(&self) -> u32 {
        let settings = (self.xnack as u32) << XNACK_SHIFT | (self.sramecc as u32) << SRAMECC_SHIFT;
        u32::from(self.processor.elf_machine)
            | settings
            | u32::from(self.processor.generic_version) << GENERIC_VERSION_SHIFT
    }

    /// The target of a code object. Its wave size and CU mode are in each kernel's descriptor, not here.
    pub fn from_elf_flags(flags: u32) -> Result<Target, TargetError> {
        let processor = PROCESSORS.iter().find(|processor| processor.elf_machine == flags as u8);
        let settings = [Setting::Unsupported, Setting::Any, Setting::Off, Setting::On];
        let [xnack, sramecc] = [XNACK_SHIFT, SRAMECC_SHIFT].map(|shift| settings[(flags >> shift & 3) as usize]);
        Ok(Target { xnack, sramecc, ..Target::new(processor.ok_or(TargetError::UnknownElfFlags(flags))?) })
    }

    pub fn name(&self) -> &'static str {
        self.processor.name
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.processor.features.contains(feature)
    }

    #[inline]
    pub fn wave_size(&self) -> u32 {
        self.wave_size.into()
    }

    /// The SGPRs that a lane mask takes.
    #[inline]
    pub fn mask_dwords(&self) -> u8 {
        self.wave_size / 32
    }

    #[inline]
    pub fn exec(&self) -> Reg {
        Reg::exec(self.mask_dwords())
    }

    #[inline]
    pub fn vcc(&self) -> Reg {
        Reg::vcc(self.mask_dwords())
    }

    /// Of a scalar operation's two widths, the one that fits a lane mask.
    #[inline]
    pub fn mask_op(&self, b32: Op, b64: Op) -> Op {
        if self.wave_size == 32 { b32 } else { b64 }
    }
}

/// Opcodes and operands.
impl Target {
    #[inline]
    pub fn encoding(&self, op: Op) -> Option<&'static Encoding> {
        self.opcodes.encodings[op as usize].as_ref()
    }

    #[inline]
    pub fn supports(&self, op: Op) -> bool {
        self.encoding(op).is_some()
    }

    /// Whether `op` has a VOP1, VOP2 or VOPC encoding.
    #[inline]
    pub fn has_short_form(&self, op: Op) -> bool {
        self.encoding(op).is_some_and(|encoding| encoding.code.format.is_short_vector())
    }

    /// Whether `op` has a VOP3 or VOP3P encoding. [`Inst::long`] is set only if it has a short one too.
    #[inline]
    pub fn has_long_form(&self, op: Op) -> bool {
        self.encoding(op).is_some_and(|encoding| matches!(encoding.code(true).format, Format::Vop3 | Format::Vop3p))
    }

    /// What source `index` of `op` may be, in the long encoding or in the short one if there are two.
    #[inline]
    pub fn accepts(&self, op: Op, index: usize, long: bool) -> Accepts {
        self.encoding(op).map_or(Accepts::empty(), |encoding| encoding.src(index, long))
    }

    /// The registers that a value of type `ty` takes.
    #[inline]
    pub fn dwords(&self, ty: Type) -> u8 {
        if ty.is_mask() { self.mask_dwords() } else { ty.dwords() }
    }

    /// The registers that result `index` of `op` takes; zero if there is none.
    #[inline]
    pub fn def_dwords(&self, op: Op, index: usize) -> u8 {
        let dwords = op.info().defs[index].map_or(0, |ty| self.dwords(ty));
        // WMMA and its transposing loads spread a matrix over the lanes that there are.
        let is_spread = || op.is(Traits::CROSS_LANE) && matches!(op.unit(), Unit::Matrix | Unit::Global);
        if self.wave_size == 64 && self.has(Feature::WAVE32) && is_spread() { dwords / 2 } else { dwords }
    }

    /// [`def_dwords`](Target::def_dwords), and one more for the status that [`Flags::TFE`] asks for.
    #[inline]
    pub(crate) fn result_dwords(&self, inst: &Inst, index: usize) -> u8 {
        self.def_dwords(inst.op, index) + u8::from(inst.mods.flags.contains(Flags::TFE))
    }

    /// The registers that source `index` of `inst` takes. An address's depend on the other operands and the flags.
    #[inline]
    pub fn src_dwords(&self, inst: &Inst, index: usize) -> u8 {
        let info = inst.op.info();
        match (info.unit, index) {
            (Unit::Global, 0) if inst.srcs[2] != Operand::None => 1,
            (Unit::Buffer, 0) => (inst.mods.flags & (Flags::OFFEN | Flags::IDXEN)).bits().count_ones() as u8,
            (Unit::Matrix, 0 | 1) if inst.op.is(Traits::CHOOSES_FORMATS) => {
                // A lane holds 32 elements.
                FACTOR_BITS.get(inst.factor_formats()[index]).copied().unwrap_or(0)
            }
            (Unit::Matrix, 0 | 1) if self.has(Feature::SPREAD_FACTORS) => {
                info.srcs[index].map_or(0, |ty| ty.dwords().div_ceil(self.mask_dwords()))
            }
            (Unit::Matrix, _) if index == info.tied.map_or(2, usize::from) => self.def_dwords(inst.op, 0),
            _ => info.srcs[index].map_or(0, |ty| self.dwords(ty)),
        }
    }

    /// Whether the result must be apart from the sources. A matrix result may still be exactly its third source.
    #[inline]
    pub fn is_early_clobber(&self, op: Op) -> bool {
        match op {
            Op::V_MAD_U64_U32 | Op::V_MAD_I64_I32 => self.has(Feature::MAD64_FORWARDING_BUG),
            _ => {
                let dwords = || self.def_dwords(op, 0);
                // A load that is replayed must find its address again.
                let replays = op.unit() == Unit::ScalarMemory && op.is(Traits::LOAD) && self.xnack.may_be_on();
                op.is(Traits::EARLY_CLOBBER) || (op.unit() == Unit::Matrix && dwords() > 4) || (replays && dwords() > 1)
            }
        }
    }

    /// Whether a product's `blgp` holds the signs of its sources.
    pub fn negates_by_blgp(&self, op: Op) -> bool {
        op.info().srcs[0] == Some(Type::F64) && !self.has(Feature::FIRST_MATRIX_CORE)
    }

    /// The number that the first register of a tuple must be a multiple of.
    #[inline]
    pub fn alignment(&self, file: File, dwords: u8) -> u8 {
        match (file, dwords) {
            (_, ..=1) => 1,
            (File::Sgpr, 2) => 2,
            (File::Sgpr, _) => 4,
            _ => 1 + u8::from(self.has(Feature::ALIGNED_VGPRS)),
        }
    }

    /// How many different SGPRs and literals a vector instruction can read, lane masks included.
    #[inline]
    pub fn constant_bus_limit(&self, op: Op) -> u8 {
        match op {
            Op::V_LSHLREV_B64 | Op::V_LSHRREV_B64 | Op::V_ASHRREV_I64 => 1,
            _ => self.processor.constant_bus,
        }
    }

    /// The legal values of a memory instruction's `mods.imm`; in a paired LDS access, of each of its two offsets.
    pub fn offset_range(&self, op: Op, has_scalar_address: bool) -> RangeInclusive<i32> {
        let not_negative = |range: &RangeInclusive<i32>| 0..=*range.end();
        let Processor { global_offsets, scalar_offsets, buffer_offsets, .. } = self.processor;
        match op.unit() {
            Unit::Scratch if has_scalar_address && self.has(Feature::NEGATIVE_SCRATCH_OFFSET_BUG) => {
                not_negative(global_offsets)
            }
            Unit::Global | Unit::Scratch => global_offsets.clone(),
            Unit::Flat if self.has(Feature::SIGNED_FLAT_OFFSETS) => global_offsets.clone(),
            Unit::Flat => not_negative(global_offsets),
            Unit::Buffer => buffer_offsets.clone(),
            Unit::ScalarMemory if op.info().srcs[0] == Some(Type::U64) => scalar_offsets.clone(),
            Unit::ScalarMemory => not_negative(scalar_offsets),
            Unit::Lds if op.is(Traits::TWO_OFFSETS) => 0..=u8::MAX.into(),
            Unit::Lds => 0..=u16::MAX.into(),
            _ => 0..=0,
        }
    }
}

/// Registers, LDS and occupancy. Occupancy is in waves per SIMD.
impl Target {
    /// How many registers of a file code can name by number.
    pub fn addressable(&self, file: File) -> u32 {
        match file {
            File::Sgpr => self.processor.addressable_sgprs,
            File::Agpr if !self.has(Feature::AGPRS) => 0,
            File::Vgpr | File::Agpr => NAMEABLE_VECTOR_REGISTERS,
        }
    }

    fn per_wave64(&self, registers: u32) -> u32 {
        registers * 64 / self.wave_size()
    }

    /// The vector registers that a wave is given at a time.
    pub fn vgpr_granule(&self) -> u32 {
        self.per_wave64(self.processor.vgpr_granule)
    }

    /// The unit in which the descriptor counts vector registers.
    pub fn vgpr_encoding_granule(&self) -> u32 {
        self.per_wave64(self.processor.vgpr_encoding_granule)
    }

    /// The vector registers that a wave needs in all. AGPRs start at a multiple of four.
    pub fn total_vgprs(&self, vgprs: u32, agprs: u32) -> u32 {
        if agprs == 0 { vgprs } else { vgprs.next_multiple_of(4) + agprs }
    }

    /// The vector registers in all that the attribute `amdgpu-num-vgpr` allows: as many AGPRs again, if there are any.
    pub fn vgprs_for_request(&self, requested: u32) -> u32 {
        requested.saturating_mul(1 + u32::from(self.has(Feature::AGPRS)))
    }

    pub fn max_waves(&self) -> u32 {
        self.processor.waves_per_simd
    }

    /// The occupancy that [`total_vgprs`](Target::total_vgprs) registers allow.
    pub fn waves_for_vgprs(&self, vgprs: u32) -> u32 {
        let allocated = vgprs.max(1).next_multiple_of(self.vgpr_granule());
        (self.per_wave64(self.processor.simd_vgprs) / allocated).min(self.max_waves())
    }

    /// The most VGPRs and AGPRs together that allow an occupancy of `waves`.
    pub fn vgprs_for_waves(&self, waves: u32) -> u32 {
        let share = self.per_wave64(self.processor.simd_vgprs) / waves.clamp(1, self.max_waves());
        (share - share % self.vgpr_granule()).min(self.addressable(File::Vgpr) + self.addressable(File::Agpr))
    }

    /// The occupancy that code naming `sgprs` registers by number allows.
    pub fn waves_for_sgprs(&self, sgprs: u32) -> u32 {
        let waves = self.processor.simd_sgprs.map(|total| total / (sgprs + self.processor.extra_sgprs));
        waves.unwrap_or(u32::MAX).min(self.max_waves())
    }

    /// The most SGPRs that code can name by number at an occupancy of `waves`.
    pub fn sgprs_for_waves(&self, waves: u32) -> u32 {
        let share = |total| total / waves.clamp(1, self.max_waves()) - self.processor.extra_sgprs;
        self.processor.simd_sgprs.map_or(u32::MAX, share).min(self.addressable(File::Sgpr))
    }

    /// The bytes of LDS that a workgroup can have.
    pub fn lds_bytes(&self) -> u32 {
        self.processor.lds_bytes
    }

    fn cus_per_workgroup(&self) -> u32 {
        if self.cu_mode { 1 } else { 2 }
    }

    /// The SIMDs that share a workgroup's waves.
    pub fn simds_per_workgroup(&self) -> u32 {
        self.processor.simds_per_cu * self.cus_per_workgroup()
    }

    /// The occupancy below which a workgroup of `work_items` does not fit at all.
    pub fn min_waves(&self, work_items: u32) -> u32 {
        work_items.max(1).div_ceil(self.wave_size()).div_ceil(self.simds_per_workgroup())
    }

    /// The occupancy that workgroups of `work_items` with `lds_bytes` of LDS each allow.
    pub fn waves_for_lds(&self, lds_bytes: u32, work_items: u32) -> u32 {
        let (cus, simds) = (self.cus_per_workgroup(), self.simds_per_workgroup());
        let waves_per_group = work_items.max(1).div_ceil(self.wave_size());
        let granules = lds_bytes.div_ceil(self.processor.lds_granule);
        let by_lds = (self.lds_bytes() * cus / self.processor.lds_granule).checked_div(granules).unwrap_or(u32::MAX);
        let by_barriers = if waves_per_group > 1 { BARRIERS_PER_CU * cus } else { u32::MAX };
        let groups = (self.max_waves() * simds / waves_per_group).min(by_lds).min(by_barriers);
        (groups * waves_per_group).div_ceil(simds)
    }
}

/// The target id, as in a code object's metadata.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::On => write!(f, ":{name}+")?,
                Setting::Off => write!(f, ":{name}-")?,
                Setting::Any | Setting::Unsupported => {}
            }
        }
        Ok(())
    }
}
