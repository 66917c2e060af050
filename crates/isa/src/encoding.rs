//! How one family spells and numbers each opcode, and what it lets the operands be. The data is in `opcodes.txt`.

use crate::{Extension, File, Op, Operand, SOURCES};

include!(concat!(env!("OUT_DIR"), "/encodings.rs"));

/// A microcode format, by the name in AMD's manuals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Ds,
    Mubuf,
    Mtbuf,
    Flat,
    Global,
    Scratch,
    /// The first half of a VOPD pair.
    Dualx,
    Dualy,
}

impl Format {
    pub(crate) const COUNT: usize = Format::Dualy as usize + 1;

    /// Whether this is one of the vector ALU's 32-bit formats.
    pub const fn is_short_vector(self) -> bool {
        matches!(self, Format::Vop1 | Format::Vop2 | Format::Vopc)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub format: Format,
    pub number: u16,
}

bitflags::bitflags! {
    /// What an operand may be. Empty if there is no such operand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Accepts: u8 {
        const VGPR = 1;
        const AGPR = 1 << 1;
        const SGPR = 1 << 2;
        const INLINE = 1 << 3;
        const LITERAL = 1 << 4;
        /// [`Operand::None`].
        const OFF = 1 << 5;
        /// A true16 operand: `op_sel` picks a half, even in a short encoding, which then reaches only v0 to v127.
        const HALF = 1 << 6;
        /// `neg` and `abs`; `neg` alone beside a carry out. Packed instructions have [`Options::NEG_LO`] instead.
        const NEG_ABS = 1 << 7;
    }
}

impl Accepts {
    pub const fn file(file: File) -> Accepts {
        match file {
            File::Sgpr => Accepts::SGPR,
            File::Vgpr => Accepts::VGPR,
            File::Agpr => Accepts::AGPR,
        }
    }

    /// Whether `operand` is of an accepted kind.
    #[inline]
    pub fn allows(self, operand: Operand) -> bool {
        match operand {
            Operand::None => self.is_empty() || self.contains(Accepts::OFF),
            Operand::Reg(reg) => self.contains(Accepts::file(reg.file)),
            Operand::Inline(_) => self.contains(Accepts::INLINE),
            Operand::Literal(_) => self.contains(Accepts::LITERAL),
            Operand::Special(_) => self.contains(Accepts::SGPR),
        }
    }
}

bitflags::bitflags! {
    /// The modifiers and extended encodings that a vector opcode has.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Options: u8 {
        const CLAMP = 1;
        const OMOD = 1 << 1;
        const OP_SEL = 1 << 2;
        /// `neg_lo` and `neg_hi`.
        const NEG_LO = 1 << 3;
        const SDWA = 1 << 4;
        /// DPP on the short encoding.
        const DPP = 1 << 5;
        /// DPP on VOP3 or VOP3P.
        const LONG_DPP = 1 << 6;
    }
}

/// Where a mnemonic starts and ends in the text of them all. A pointer would have to be relocated at each start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spelling(u16, u16);

impl Spelling {
    pub fn text(self) -> &'static str {
        &SPELLINGS[self.0.into()..self.1.into()]
    }
}

/// An opcode in one family.
#[derive(Debug)]
pub struct Encoding {
    spelling: Spelling,
    /// The encoding when [`Inst::long`](crate::Inst::long) is false.
    pub code: Code,
    /// The VOP3 encoding of an opcode that also has a short one.
    pub long: Option<Code>,
    /// Its numbers as the first and as the second half of a VOPD pair.
    pub dual: [Option<u8>; 2],
    /// What the results may be. Where there are two encodings, this and `srcs` describe the long one.
    pub defs: [Accepts; 2],
    pub srcs: [Accepts; SOURCES],
    pub options: Options,
}

impl Encoding {
    pub fn mnemonic(&self) -> &'static str {
        self.spelling.text()
    }

    #[inline]
    pub fn code(&self, long: bool) -> Code {
        self.long.filter(|_| long).unwrap_or(self.code)
    }

    /// What source `index` may be in the short or the long encoding, without SDWA or DPP. A short encoding's masks
    /// must also be VCC.
    #[inline]
    pub fn src(&self, index: usize, long: bool) -> Accepts {
        let accepts = self.srcs[index];
        if long || self.long.is_none() {
            return accepts;
        }
        match index {
            0 if accepts.contains(Accepts::INLINE | Accepts::SGPR) => (accepts | Accepts::LITERAL) - Accepts::NEG_ABS,
            1 => accepts & (Accepts::VGPR | Accepts::HALF),
            _ => accepts - Accepts::NEG_ABS,
        }
    }

    /// What source `index` may be beside `extension`.
    #[inline]
    pub fn extended_src(&self, index: usize, long: bool, extension: Extension) -> Accepts {
        match extension {
            // The encoding has room for an inline constant, but LLVM's machine verifier refuses one.
            Extension::Sdwa { .. } => self.srcs[index] - Accepts::LITERAL - Accepts::INLINE,
            Extension::Dpp { .. } | Extension::Dpp8 { .. } if index < 2 || self.code.format == Format::Vop3p => {
                self.srcs[index] - Accepts::LITERAL - Accepts::INLINE - Accepts::SGPR
            }
            Extension::Dpp { .. } | Extension::Dpp8 { .. } => self.srcs[index] - Accepts::LITERAL,
            _ => self.src(index, long),
        }
    }
}

pub(crate) struct OpcodeTable {
    pub encodings: [Option<Encoding>; Op::COUNT],
    /// By format, then by opcode number.
    pub by_number: [&'static [Option<Op>]; Format::COUNT],
}

/// Each table exists once.
impl PartialEq for OpcodeTable {
    fn eq(&self, other: &OpcodeTable) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for OpcodeTable {}

impl std::fmt::Debug for OpcodeTable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("OpcodeTable").finish_non_exhaustive()
    }
}
