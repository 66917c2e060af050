//! One hardware instruction, in a form that is the same for every processor family.
//!
//! Operands stand at fixed places, whatever the encoding or the assembly text does with them:
//!
//! | kind | `defs` | `srcs` |
//! | --- | --- | --- |
//! | scalar ALU | result | sources; the 16-bit field of SOPK and SOPP is `mods.imm` |
//! | vector ALU | result, carry out (a compare's mask is its result) | sources; a carry in or a `v_cndmask` mask is the third, the VCC of `v_div_fmas` the fourth |
//! | matrix | D | A, B, C, then the scales of A and B |
//! | scalar memory | data | base, scalar offset, data |
//! | global, flat, scratch | data | vector address, data, scalar address |
//! | buffer | data | vector address, data, scalar offset, resource |
//! | LDS | data | address, first data, second data |
//!
//! VCC is always spelled out, even where a short encoding implies it, and so is the accumulator of `v_fmac` and its
//! kin (the third source, equal to the result). SCC, EXEC and M0 are implied by the opcode.
//! [`OpInfo::tied`](crate::OpInfo::tied) names every such source. RDNA's `v_cmpx` has no result.

use crate::{Op, Traits, Unit};

/// The most sources that an instruction has.
pub const SOURCES: usize = 5;

/// The bits of an element in each format that a product can choose: fp8, bf8, fp6, bf6 and fp4.
pub const FACTOR_BITS: [u8; 5] = [8, 8, 6, 6, 4];

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum File {
    /// Scalar registers, with the named ones numbered as in [`Reg`]'s constants.
    Sgpr,
    /// Vector registers.
    Vgpr,
    /// CDNA's accumulator registers.
    Agpr,
}

/// `count` consecutive 32-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub file: File,
    pub index: u8,
    pub count: u8,
}

impl Reg {
    /// These two exist on processors with only 102 SGPRs.
    pub const FLAT_SCRATCH_INDEX: u8 = 102;
    pub const XNACK_MASK_INDEX: u8 = 104;
    pub const VCC_INDEX: u8 = 106;
    pub const TTMP_INDEX: u8 = 108;
    pub const M0_INDEX: u8 = 124;
    /// Reads as zero and drops writes (RDNA).
    pub const NULL_INDEX: u8 = 125;
    pub const EXEC_INDEX: u8 = 126;

    pub const M0: Reg = Reg::sgpr(Self::M0_INDEX, 1);

    pub const fn sgpr(index: u8, count: u8) -> Reg {
        Reg { file: File::Sgpr, index, count }
    }

    pub const fn vgpr(index: u8, count: u8) -> Reg {
        Reg { file: File::Vgpr, index, count }
    }

    pub const fn agpr(index: u8, count: u8) -> Reg {
        Reg { file: File::Agpr, index, count }
    }

    /// VCC, for a lane mask of `dwords` registers.
    pub const fn vcc(dwords: u8) -> Reg {
        Reg::sgpr(Self::VCC_INDEX, dwords)
    }

    /// EXEC, for a lane mask of `dwords` registers.
    pub const fn exec(dwords: u8) -> Reg {
        Reg::sgpr(Self::EXEC_INDEX, dwords)
    }

    pub const fn is_null(self) -> bool {
        matches!(self.file, File::Sgpr) && self.index == Self::NULL_INDEX
    }

    /// The register numbers covered.
    pub fn range(self) -> std::ops::Range<usize> {
        usize::from(self.index)..usize::from(self.index) + usize::from(self.count)
    }

    pub fn overlaps(self, other: Reg) -> bool {
        self.file == other.file && self.range().start < other.range().end && other.range().start < self.range().end
    }
}

/// A read-only source that is neither a register nor a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// No operand here, or `off`.
    #[default]
    None,
    Reg(Reg),
    /// A constant that the operand field itself holds, by its code (128 to 208, 240 to 248).
    Inline(u8),
    /// A constant in the dword after the instruction.
    Literal(u32),
    Special(Special),
}

impl Operand {
    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        if let Operand::Reg(reg) = self { Some(reg) } else { None }
    }

    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self, Operand::Inline(_) | Operand::Literal(_))
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

/// The part of a register that an SDWA operand names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl Select {
    pub const ALL: [Select; 7] =
        [Select::Byte0, Select::Byte1, Select::Byte2, Select::Byte3, Select::Word0, Select::Word1, Select::Dword];
}

/// What an SDWA instruction does with the bits of its destination that it does not select.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unused {
    #[default]
    Pad,
    SignExtend,
    Preserve,
}

/// Fields that only some encodings have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    #[default]
    None,
    Dpp {
        control: u16,
        row_mask: u8,
        bank_mask: u8,
        bound_control: bool,
        fetch_inactive: bool,
    },
    Dpp8 {
        lanes: [u8; 3],
        fetch_inactive: bool,
    },
    /// `sign_extend` has a bit per source.
    Sdwa {
        dst: Select,
        unused: Unused,
        srcs: [Select; 2],
        sign_extend: u8,
    },
    Mfma {
        cbsz: u8,
        abid: u8,
        blgp: u8,
    },
    /// The data format of a typed buffer access.
    Typed {
        format: u8,
    },
}

impl Extension {
    /// `cbsz`, `abid` and `blgp`, which are zero unless given.
    #[inline]
    pub fn matrix_fields(self) -> [u8; 3] {
        if let Extension::Mfma { cbsz, abid, blgp } = self { [cbsz, abid, blgp] } else { [0; 3] }
    }
}

bitflags::bitflags! {
    /// The one-bit fields of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const CLAMP = 1;
        /// `sc0` on gfx942. On an atomic: return the old value.
        const GLC = 1 << 1;
        /// `nt` on gfx942.
        const SLC = 1 << 2;
        const DLC = 1 << 3;
        const SC1 = 1 << 4;
        const OFFEN = 1 << 5;
        const IDXEN = 1 << 6;
        /// The load writes LDS, not registers.
        const LDS = 1 << 7;
        const GDS = 1 << 8;
        const TFE = 1 << 9;
        /// With [`Feature::TEMPORAL_HINTS`](crate::Feature::TEMPORAL_HINTS), this and `SC1` are the two bits of a scope.
        const ENGINE_SCOPE = 1 << 10;
    }
}

/// RDNA 4's reading of the cache bits.
impl Flags {
    pub const DEVICE_SCOPE: Flags = Flags::SC1;
    pub const SYSTEM_SCOPE: Flags = Flags::ENGINE_SCOPE.union(Flags::DEVICE_SCOPE);
    /// The bits of a temporal hint, the lowest first.
    pub const HINT: Flags = Flags::GLC.union(Flags::SLC).union(Flags::DLC);

    pub fn of_hint_and_scope(hint: usize, scope: usize) -> Flags {
        let scopes = [Flags::empty(), Flags::ENGINE_SCOPE, Flags::DEVICE_SCOPE, Flags::SYSTEM_SCOPE];
        Flags::from_bits_truncate((hint as u16) << 1) & Flags::HINT | scopes[scope % 4]
    }

    pub fn hint(self) -> usize {
        usize::from((self & Flags::HINT).bits() >> 1)
    }

    /// From 0 for a compute unit to 3 for the system.
    pub fn scope(self) -> usize {
        usize::from(self.contains(Flags::ENGINE_SCOPE)) + 2 * usize::from(self.contains(Flags::DEVICE_SCOPE))
    }
}

/// Everything about an instruction but its opcode and operands. `neg` to `op_sel_hi` have a bit per source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// A memory offset in bytes, the 16-bit field of SOPK and SOPP, or `offset0 | offset1 << 8` of a paired LDS access.
    pub imm: i32,
    pub flags: Flags,
    /// `neg_lo` in packed instructions.
    pub neg: u8,
    /// `neg_hi` in packed instructions.
    pub abs: u8,
    /// Selects the high half of a 16-bit source; bit 3, of the result. Short true16 encodings decode to this too.
    /// A tied source is the same half as the result, and has no bit of its own.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub omod: u8,
    pub extension: Extension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    /// Use the VOP3 encoding of an opcode that also has a short one. False for every other opcode.
    pub long: bool,
    pub defs: [Operand; 2],
    pub srcs: [Operand; SOURCES],
    pub mods: Modifiers,
}

impl Modifiers {
    /// The modifiers that change nothing. Packed sources take their high halves from the high halves.
    #[inline]
    pub fn plain(op: Op) -> Modifiers {
        let op_sel_hi = if op.is(Traits::PACKED) { (1 << op.info().srcs[..3].iter().flatten().count()) - 1 } else { 0 };
        Modifiers { op_sel_hi, ..Modifiers::default() }
    }
}

impl Inst {
    /// An instruction with no operands and plain modifiers.
    #[inline]
    pub fn new(op: Op) -> Inst {
        Inst { op, long: false, defs: [Operand::None; 2], srcs: [Operand::None; SOURCES], mods: Modifiers::plain(op) }
    }

    /// Sets the first result.
    #[inline]
    pub fn with_def(mut self, def: impl Into<Operand>) -> Inst {
        self.defs[0] = def.into();
        self
    }

    #[inline]
    pub fn with_src(mut self, index: usize, src: impl Into<Operand>) -> Inst {
        self.srcs[index] = src.into();
        self
    }

    /// Sets the first `N` sources.
    #[inline]
    pub fn with_srcs<const N: usize>(mut self, srcs: [Operand; N]) -> Inst {
        self.srcs[..N].copy_from_slice(&srcs);
        self
    }

    #[inline]
    pub fn with_imm(mut self, imm: i32) -> Inst {
        self.mods.imm = imm;
        self
    }

    #[inline]
    pub fn with_flags(mut self, flags: Flags) -> Inst {
        self.mods.flags |= flags;
        self
    }

    /// The registers that the results name.
    #[inline]
    pub fn def_regs(&self) -> impl Iterator<Item = Reg> {
        self.defs.iter().filter_map(|def| def.reg()).filter(|reg| !reg.is_null())
    }

    /// The registers that the sources name.
    #[inline]
    pub fn src_regs(&self) -> impl Iterator<Item = Reg> {
        self.srcs.iter().filter_map(|src| src.reg()).filter(|reg| !reg.is_null())
    }

    #[inline]
    pub fn literal(&self) -> Option<u32> {
        self.srcs.iter().find_map(|src| if let Operand::Literal(bits) = src { Some(*bits) } else { None })
    }

    /// The formats that a product with [`Traits::CHOOSES_FORMATS`] has for A and B, as indices of [`FACTOR_BITS`].
    #[inline]
    pub fn factor_formats(&self) -> [usize; 2] {
        let [cbsz, _, blgp] = self.mods.extension.matrix_fields();
        [cbsz.into(), blgp.into()]
    }

    /// Whether this is a load that writes LDS, not registers.
    #[inline]
    pub fn loads_to_lds(&self) -> bool {
        self.op.is(Traits::LOAD) && self.op.unit() != Unit::Lds && self.defs[0] == Operand::None
    }
}

/// What the processor issues at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bundle {
    One(Inst),
    /// A VOPD pair of short instructions. Both read their sources before either writes.
    Dual([Inst; 2]),
}

impl Bundle {
    #[inline]
    pub fn insts(&self) -> &[Inst] {
        match self {
            Bundle::One(inst) => std::slice::from_ref(inst),
            Bundle::Dual(pair) => pair,
        }
    }
}
