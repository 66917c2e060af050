//! Where each field stands in each microcode format. The source is the last chapter of AMD's ISA manuals.

use std::ops::{Index, IndexMut};

use crate::{Family, Feature, Flags, Format, Op, Target, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Opcode,
    Dst,
    CarryOut,
    Src0,
    Src1,
    Src2,
    Src3,
    Src4,
    Imm,
    /// [`Flags`](crate::Flags), bit for bit.
    Bits,
    Neg,
    Abs,
    OpSel,
    OpSelHi,
    Omod,
    /// A scratch access has a vector address; a scalar access has a scalar offset beside its constant one.
    HasRegister,
    HasImm,
    DataFormat,
    Cbsz,
    Abid,
    Blgp,
    /// The first source, when its own field announces SDWA or DPP.
    MovedSrc0,
    DppControl,
    RowMask,
    BankMask,
    BoundControl,
    FetchInactive,
    DstSelect,
    DstUnused,
    Src0Select,
    Src1Select,
    SignExtend,
}

const FIELD_COUNT: usize = Field::SignExtend as usize + 1;

#[derive(Clone, Copy, Default)]
pub(super) struct Fields([u32; FIELD_COUNT]);

impl Index<Field> for Fields {
    type Output = u32;

    #[inline]
    fn index(&self, field: Field) -> &u32 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Fields {
    #[inline]
    fn index_mut(&mut self, field: Field) -> &mut u32 {
        &mut self.0[field as usize]
    }
}

/// `width` bits of a field, from its bit `from`, stand at bit `at` of the code.
#[derive(Clone, Copy)]
struct Span {
    field: Field,
    at: u8,
    width: u8,
    from: u8,
}

impl Span {
    const fn from(self, from: u8) -> Span {
        Span { from, ..self }
    }

    const fn mask(self) -> u32 {
        (1 << self.width) - 1
    }
}

const fn span(field: Field, at: u8, width: u8) -> Span {
    Span { field, at, width, from: 0 }
}

const fn flag(flag: Flags, at: u8) -> Span {
    span(Field::Bits, at, 1).from(flag.bits().trailing_zeros() as u8)
}

/// The bit that makes a vector operand an AGPR.
const fn accumulator(field: Field, at: u8) -> Span {
    span(field, at, 1).from(9)
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// A third is always [`THIRD_DWORD`].
    pub dwords: usize,
    /// The bits of the first dword that tell the format.
    mask: u32,
    /// The code when every field is zero. A field's bit is stored inverted where this has a one.
    blank: u64,
    spans: &'static [Span],
}

impl Layout {
    /// A format known by the top `width` bits of its first dword.
    const fn new(dwords: usize, prefix: u32, width: u32, spans: &'static [Span]) -> Layout {
        Layout { dwords, mask: !(u32::MAX >> width), blank: (prefix as u64) << (32 - width), spans }
    }

    const fn extension(inverted: u32, spans: &'static [Span]) -> Layout {
        Layout { dwords: 1, mask: 0, blank: inverted as u64, spans }
    }

    /// Flat, scratch and global instructions differ in a two-bit segment.
    const fn segment(self, segment: u64, at: u32) -> Layout {
        Layout { mask: self.mask | 3 << at, blank: self.blank | segment << at, ..self }
    }

    /// RDNA 4's untyped and typed buffer accesses differ in one bit.
    const fn marked(self, bit: u64, at: u32) -> Layout {
        Layout { mask: self.mask | 1 << at, blank: self.blank | bit << at, ..self }
    }

    /// With ones that belong to no field.
    const fn with_ones(self, ones: u64) -> Layout {
        Layout { blank: self.blank | ones, ..self }
    }

    /// Whether code that starts with `dword` is of this format.
    #[inline]
    pub fn starts(&self, dword: u32) -> bool {
        (dword ^ self.blank as u32) & self.mask == 0
    }

    #[inline]
    pub fn pack(&self, fields: &Fields) -> u64 {
        let bits = |span: &Span| u64::from(fields[span.field] >> span.from & span.mask()) << span.at;
        self.blank ^ self.spans.iter().fold(0, |code, span| code | bits(span))
    }

    #[inline]
    pub fn unpack(&self, code: u64, fields: &mut Fields) {
        for span in self.spans {
            fields[span.field] |= (((code ^ self.blank) >> span.at) as u32 & span.mask()) << span.from;
        }
    }

    /// The bits of `field` that the format has room for.
    #[inline]
    pub fn room(&self, field: Field) -> u32 {
        let third = if self.dwords == 3 { THIRD_DWORD.spans } else { &[] };
        self.spans
            .iter()
            .chain(third)
            .filter(|span| span.field == field)
            .fold(0, |bits, span| bits | span.mask() << span.from)
    }
}

use Field::{
    Abid, Abs, BankMask, Blgp, BoundControl, CarryOut, Cbsz, DataFormat, DppControl, Dst, DstSelect, DstUnused,
    FetchInactive, HasImm, HasRegister, Imm, MovedSrc0, Neg, Omod, OpSel, OpSelHi, Opcode, RowMask, SignExtend, Src0,
    Src0Select, Src1, Src1Select, Src2, Src3, Src4,
};

#[rustfmt::skip]
mod table {
    use super::*;

    // Where two fields share bits, no opcode has both.
    pub const SOP1: Layout = Layout::new(1, 0b1_0111_1101, 9, &[
        span(Src0, 0, 8), span(Imm, 0, 8), span(Opcode, 8, 8), span(Dst, 16, 7),
    ]);
    pub const SOP2: Layout = Layout::new(1, 0b10, 2, &[
        span(Src0, 0, 8), span(Src1, 8, 8), span(Dst, 16, 7), span(Opcode, 23, 7),
    ]);
    pub const SOPC: Layout = Layout::new(1, 0b1_0111_1110, 9, &[
        span(Src0, 0, 8), span(Src1, 8, 8), span(Imm, 8, 8), span(Opcode, 16, 7),
    ]);
    pub const SOPK: Layout = Layout::new(1, 0b1011, 4, &[
        span(Imm, 0, 16), span(Dst, 16, 7), span(Src0, 16, 7), span(Opcode, 23, 5),
    ]);
    pub const SOPP: Layout = Layout::new(1, 0b1_0111_1111, 9, &[span(Imm, 0, 16), span(Opcode, 16, 7)]);

    pub const VOP1: Layout = Layout::new(1, 0b011_1111, 7, &[span(Src0, 0, 9), span(Opcode, 9, 8), span(Dst, 17, 8)]);
    pub const VOP2: Layout = Layout::new(1, 0, 1, &[
        span(Src0, 0, 9), span(Src1, 9, 8), span(Dst, 17, 8), span(Opcode, 25, 6),
    ]);
    pub const VOPC: Layout = Layout::new(1, 0b011_1110, 7, &[span(Src0, 0, 9), span(Src1, 9, 8), span(Opcode, 17, 8)]);

    pub const VOP3: &[Span] = &[
        span(Dst, 0, 8), span(Abs, 8, 3), span(OpSel, 11, 4), flag(Flags::CLAMP, 15), span(Opcode, 16, 10),
        span(Src0, 32, 9), span(Src1, 41, 9), span(Src2, 50, 9), span(Omod, 59, 2), span(Neg, 61, 3),
    ];
    pub const VOP3_WITH_CARRY: &[Span] = &[
        span(Dst, 0, 8), span(CarryOut, 8, 7), flag(Flags::CLAMP, 15), span(Opcode, 16, 10),
        span(Src0, 32, 9), span(Src1, 41, 9), span(Src2, 50, 9), span(Omod, 59, 2), span(Neg, 61, 3),
    ];
    pub const VOP3P: &[Span] = &[
        span(Dst, 0, 8), span(Abs, 8, 3), span(OpSel, 11, 3), span(OpSelHi, 14, 1).from(2), flag(Flags::CLAMP, 15),
        span(Opcode, 16, 7), span(Src0, 32, 9), span(Src1, 41, 9), span(Src2, 50, 9), span(OpSelHi, 59, 2),
        span(Neg, 61, 3),
    ];
    pub const MFMA: Layout = Layout::new(2, 0b1_1010_0111, 9, &[
        span(Dst, 0, 8), span(Cbsz, 8, 3), span(Abid, 11, 4), accumulator(Dst, 15), accumulator(Src2, 15),
        span(Opcode, 16, 7), span(Src0, 32, 9), span(Src1, 41, 9), span(Src2, 50, 9), accumulator(Src0, 59),
        accumulator(Src1, 60), span(Blgp, 61, 3),
    ]);
    /// The two dwords before a scaled product.
    pub const SCALES: Layout = Layout::new(2, 0xd3ac, 16, &[
        span(OpSel, 11, 2), span(Src3, 32, 9), span(Src4, 41, 9), span(OpSelHi, 59, 2),
    ]);
    pub const DUAL_X: Layout = Layout::new(2, 0b11_0010, 6, &[
        span(Src0, 0, 9), span(Src1, 9, 8), span(Opcode, 22, 4), span(Dst, 56, 8),
    ]);
    pub const DUAL_Y: Layout = Layout::new(2, 0b11_0010, 6, &[
        span(Opcode, 17, 5), span(Src0, 32, 9), span(Src1, 41, 8), span(Dst, 49, 7).from(1),
    ]);

    pub const SDWA: Layout = Layout::extension(1 << 23 | 1 << 31, &[
        span(MovedSrc0, 0, 8), span(DstSelect, 8, 3), span(DstUnused, 11, 2), flag(Flags::CLAMP, 13), span(Omod, 14, 2),
        span(Src0Select, 16, 3), span(SignExtend, 19, 1), span(Neg, 20, 1), span(Abs, 21, 1),
        span(MovedSrc0, 23, 1).from(8), span(Src1Select, 24, 3), span(SignExtend, 27, 1).from(1),
        span(Neg, 28, 1).from(1), span(Abs, 29, 1).from(1), span(Src1, 31, 1).from(8),
    ]);
    pub const SDWA_COMPARE: Layout = Layout::extension(1 << 23 | 1 << 31, &[
        span(MovedSrc0, 0, 8), span(Dst, 8, 7), span(HasRegister, 15, 1),
        span(Src0Select, 16, 3), span(SignExtend, 19, 1), span(Neg, 20, 1), span(Abs, 21, 1),
        span(MovedSrc0, 23, 1).from(8), span(Src1Select, 24, 3), span(SignExtend, 27, 1).from(1),
        span(Neg, 28, 1).from(1), span(Abs, 29, 1).from(1), span(Src1, 31, 1).from(8),
    ]);
    pub const DPP16: Layout = Layout::extension(0, &[
        span(MovedSrc0, 0, 8), span(DppControl, 8, 9), span(FetchInactive, 18, 1), span(BoundControl, 19, 1),
        span(Neg, 20, 1), span(Abs, 21, 1), span(Neg, 22, 1).from(1), span(Abs, 23, 1).from(1),
        span(BankMask, 24, 4), span(RowMask, 28, 4),
    ]);
    pub const LONG_DPP16: Layout = Layout::extension(0, &[
        span(MovedSrc0, 0, 8), span(DppControl, 8, 9), span(FetchInactive, 18, 1), span(BoundControl, 19, 1),
        span(BankMask, 24, 4), span(RowMask, 28, 4),
    ]);
    pub const DPP8: Layout = Layout::extension(0, &[span(MovedSrc0, 0, 8), span(DppControl, 8, 24)]);
    pub const THIRD_DWORD: Layout = Layout::extension(0, &[span(Src0, 0, 8), span(Imm, 8, 24)]);

    const CDNA3_FLAT: Layout = Layout::new(2, 0b11_0111, 6, &[
        span(Imm, 0, 13), span(HasRegister, 13, 1), flag(Flags::GLC, 16), flag(Flags::SLC, 17), span(Opcode, 18, 7),
        flag(Flags::SC1, 25), span(Src0, 32, 8), span(Src1, 40, 8), span(Src2, 48, 7), accumulator(Dst, 55),
        accumulator(Src1, 55), span(Dst, 56, 8),
    ]);
    pub static CDNA3: Layouts = Layouts::new(Layout::new(2, 0b11_0100, 6, VOP3_WITH_CARRY), &[
        (Format::Vop3p, Layout::new(2, 0b1_1010_0111, 9, VOP3P)),
        (Format::Vop3, Layout::new(2, 0b11_0100, 6, VOP3)),
        (Format::Vop1, VOP1), (Format::Vopc, VOPC), (Format::Vop2, VOP2),
        (Format::Sopp, SOPP), (Format::Sop1, SOP1), (Format::Sopc, SOPC), (Format::Sopk, SOPK), (Format::Sop2, SOP2),
        (Format::Smem, Layout::new(2, 0b11_0000, 6, &[
            span(Src0, 0, 6).from(1), span(Dst, 6, 7), span(Src2, 6, 7), span(HasRegister, 14, 1), flag(Flags::GLC, 16),
            span(HasImm, 17, 1), span(Opcode, 18, 8), span(Imm, 32, 21), span(Src1, 57, 7),
        ])),
        (Format::Ds, Layout::new(2, 0b11_0110, 6, &[
            span(Imm, 0, 16), span(Opcode, 17, 8), accumulator(Dst, 25), accumulator(Src1, 25), accumulator(Src2, 25),
            span(Src0, 32, 8), span(Src1, 40, 8), span(Src2, 48, 8), span(Dst, 56, 8),
        ])),
        (Format::Mubuf, Layout::new(2, 0b11_1000, 6, &[
            span(Imm, 0, 12), flag(Flags::OFFEN, 12), flag(Flags::IDXEN, 13), flag(Flags::GLC, 14),
            flag(Flags::SC1, 15), flag(Flags::LDS, 16), flag(Flags::SLC, 17), span(Opcode, 18, 7), span(Src0, 32, 8),
            span(Dst, 40, 8), span(Src1, 40, 8), span(Src3, 48, 5).from(2), accumulator(Dst, 55), accumulator(Src1, 55),
            span(Src2, 56, 8),
        ])),
        (Format::Mtbuf, Layout::new(2, 0b11_1010, 6, &[
            span(Imm, 0, 12), flag(Flags::OFFEN, 12), flag(Flags::IDXEN, 13), flag(Flags::GLC, 14), span(Opcode, 15, 4),
            span(DataFormat, 19, 7), span(Src0, 32, 8), span(Dst, 40, 8), span(Src1, 40, 8), span(Src3, 48, 5).from(2),
            flag(Flags::SC1, 53), flag(Flags::SLC, 54), accumulator(Dst, 55), accumulator(Src1, 55), span(Src2, 56, 8),
        ])),
        (Format::Flat, CDNA3_FLAT.segment(0, 14)),
        (Format::Scratch, CDNA3_FLAT.segment(1, 14)),
        (Format::Global, CDNA3_FLAT.segment(2, 14)),
    ]);

    const RDNA3_FLAT: Layout = Layout::new(2, 0b11_0111, 6, &[
        span(Imm, 0, 13), flag(Flags::DLC, 13), flag(Flags::GLC, 14), flag(Flags::SLC, 15), span(Opcode, 18, 7),
        span(Src0, 32, 8), span(Src1, 40, 8), span(Src2, 48, 7), span(HasRegister, 55, 1), span(Dst, 56, 8),
    ]);
    pub static RDNA3: Layouts = Layouts::new(Layout::new(2, 0b11_0101, 6, VOP3_WITH_CARRY), &[
        (Format::Vop3p, Layout::new(2, 0b1100_1100, 8, VOP3P)),
        (Format::Vop3, Layout::new(2, 0b11_0101, 6, VOP3)),
        (Format::Vop1, VOP1), (Format::Vopc, VOPC), (Format::Vop2, VOP2),
        (Format::Sopp, SOPP), (Format::Sop1, SOP1), (Format::Sopc, SOPC), (Format::Sopk, SOPK), (Format::Sop2, SOP2),
        (Format::Dualx, DUAL_X), (Format::Dualy, DUAL_Y),
        (Format::Smem, Layout::new(2, 0b11_1101, 6, &[
            span(Src0, 0, 6).from(1), span(Dst, 6, 7), flag(Flags::DLC, 13), flag(Flags::GLC, 14), span(Opcode, 18, 8),
            span(Imm, 32, 21), span(Src1, 57, 7),
        ])),
        (Format::Ds, Layout::new(2, 0b11_0110, 6, &[
            span(Imm, 0, 16), flag(Flags::GDS, 17), span(Opcode, 18, 8), span(Src0, 32, 8), span(Src1, 40, 8),
            span(Src2, 48, 8), span(Dst, 56, 8),
        ])),
        (Format::Mubuf, Layout::new(2, 0b11_1000, 6, &[
            span(Imm, 0, 12), flag(Flags::SLC, 12), flag(Flags::DLC, 13), flag(Flags::GLC, 14), span(Opcode, 18, 8),
            span(Src0, 32, 8), span(Dst, 40, 8), span(Src1, 40, 8), span(Src3, 48, 5).from(2), flag(Flags::TFE, 53),
            flag(Flags::OFFEN, 54), flag(Flags::IDXEN, 55), span(Src2, 56, 8),
        ])),
        (Format::Mtbuf, Layout::new(2, 0b11_1010, 6, &[
            span(Imm, 0, 12), flag(Flags::SLC, 12), flag(Flags::DLC, 13), flag(Flags::GLC, 14), span(Opcode, 15, 4),
            span(DataFormat, 19, 7), span(Src0, 32, 8), span(Dst, 40, 8), span(Src1, 40, 8), span(Src3, 48, 5).from(2),
            flag(Flags::OFFEN, 54), flag(Flags::IDXEN, 55), span(Src2, 56, 8),
        ])),
        (Format::Flat, RDNA3_FLAT.segment(0, 16)),
        (Format::Scratch, RDNA3_FLAT.segment(1, 16)),
        (Format::Global, RDNA3_FLAT.segment(2, 16)),
    ]);

    const CDNA2_FLAT: Layout = Layout::new(2, 0b11_0111, 6, &[
        span(Imm, 0, 13), flag(Flags::LDS, 13), flag(Flags::GLC, 16), flag(Flags::SLC, 17), span(Opcode, 18, 7),
        span(Src0, 32, 8), span(Src1, 40, 8), span(Src2, 48, 7), accumulator(Dst, 55), accumulator(Src1, 55),
        span(Dst, 56, 8),
    ]);
    pub static CDNA2: Layouts = CDNA3.changed(&[
        (Format::Mubuf, Layout::new(2, 0b11_1000, 6, &[
            span(Imm, 0, 12), flag(Flags::OFFEN, 12), flag(Flags::IDXEN, 13), flag(Flags::GLC, 14),
            flag(Flags::LDS, 16), flag(Flags::SLC, 17), span(Opcode, 18, 7), span(Src0, 32, 8), span(Dst, 40, 8),
            span(Src1, 40, 8), span(Src3, 48, 5).from(2), accumulator(Dst, 55), accumulator(Src1, 55), span(Src2, 56, 8),
        ])),
        (Format::Mtbuf, Layout::new(2, 0b11_1010, 6, &[
            span(Imm, 0, 12), flag(Flags::OFFEN, 12), flag(Flags::IDXEN, 13), flag(Flags::GLC, 14), span(Opcode, 15, 4),
            span(DataFormat, 19, 7), span(Src0, 32, 8), span(Dst, 40, 8), span(Src1, 40, 8), span(Src3, 48, 5).from(2),
            flag(Flags::SLC, 54), accumulator(Dst, 55), accumulator(Src1, 55), span(Src2, 56, 8),
        ])),
        (Format::Flat, CDNA2_FLAT.segment(0, 14)),
        (Format::Scratch, CDNA2_FLAT.segment(1, 14)),
        (Format::Global, CDNA2_FLAT.segment(2, 14)),
    ]);

    const RDNA2_FLAT: Layout = Layout::new(2, 0b11_0111, 6, &[
        span(Imm, 0, 12), flag(Flags::DLC, 12), flag(Flags::LDS, 13), flag(Flags::GLC, 16), flag(Flags::SLC, 17),
        span(Opcode, 18, 7), span(Src0, 32, 8), span(Src1, 40, 8), span(Src2, 48, 7), span(Dst, 56, 8),
    ]);
    pub static RDNA2: Layouts = RDNA3.changed(&[
        (Format::Smem, Layout::new(2, 0b11_1101, 6, &[
            span(Src0, 0, 6).from(1), span(Dst, 6, 7), flag(Flags::DLC, 14), flag(Flags::GLC, 16), span(Opcode, 18, 8),
            span(Imm, 32, 21), span(Src1, 57, 7),
        ])),
        (Format::Mubuf, Layout::new(2, 0b11_1000, 6, &[
            span(Imm, 0, 12), flag(Flags::OFFEN, 12), flag(Flags::IDXEN, 13), flag(Flags::GLC, 14), flag(Flags::DLC, 15),
            flag(Flags::LDS, 16), span(Opcode, 18, 8), span(Src0, 32, 8), span(Dst, 40, 8), span(Src1, 40, 8),
            span(Src3, 48, 5).from(2), flag(Flags::SLC, 54), flag(Flags::TFE, 55), span(Src2, 56, 8),
        ])),
        (Format::Mtbuf, Layout::new(2, 0b11_1010, 6, &[
            span(Imm, 0, 12), flag(Flags::OFFEN, 12), flag(Flags::IDXEN, 13), flag(Flags::GLC, 14), flag(Flags::DLC, 15),
            span(Opcode, 16, 3), span(DataFormat, 19, 7), span(Src0, 32, 8), span(Dst, 40, 8), span(Src1, 40, 8),
            span(Src3, 48, 5).from(2), span(Opcode, 53, 1).from(3), flag(Flags::SLC, 54), span(Src2, 56, 8),
        ])),
        (Format::Flat, RDNA2_FLAT.segment(0, 14)),
        (Format::Scratch, RDNA2_FLAT.segment(1, 14)),
        (Format::Global, RDNA2_FLAT.segment(2, 14)),
    ]);

    const fn hint(at: u8, width: u8) -> Span {
        Span { width, ..flag(Flags::GLC, at) }
    }
    const RDNA4_FLAT: Layout = Layout::new(3, 0b11_1011, 6, &[
        span(Src2, 0, 7), span(Opcode, 14, 8), span(Dst, 32, 8), span(HasRegister, 49, 1), flag(Flags::ENGINE_SCOPE, 50),
        flag(Flags::DEVICE_SCOPE, 51), hint(52, 3), span(Src1, 55, 8),
    ]);
    pub static RDNA4: Layouts = RDNA3.changed(&[
        (Format::Smem, Layout::new(2, 0b11_1101, 6, &[
            span(Src0, 0, 6).from(1), span(Dst, 6, 7), span(Opcode, 13, 6), flag(Flags::ENGINE_SCOPE, 21),
            flag(Flags::DEVICE_SCOPE, 22), hint(23, 2), span(Imm, 32, 24), span(Src1, 57, 7),
        ])),
        (Format::Ds, Layout::new(2, 0b11_0110, 6, &[
            span(Imm, 0, 16), span(Opcode, 18, 8), span(Src0, 32, 8), span(Src1, 40, 8), span(Src2, 48, 8),
            span(Dst, 56, 8),
        ])),
        (Format::Mubuf, Layout::new(3, 0b11_0001, 6, &[
            span(Src2, 0, 7), span(Opcode, 14, 7), flag(Flags::TFE, 22), span(Dst, 32, 8), span(Src1, 32, 8),
            span(Src3, 41, 7), flag(Flags::ENGINE_SCOPE, 50), flag(Flags::DEVICE_SCOPE, 51), hint(52, 3),
            flag(Flags::OFFEN, 62), flag(Flags::IDXEN, 63),
        ]).marked(0, 21).with_ones(1 << 55)),
        (Format::Mtbuf, Layout::new(3, 0b11_0001, 6, &[
            span(Src2, 0, 7), span(Opcode, 14, 7), span(Dst, 32, 8), span(Src1, 32, 8), span(Src3, 41, 7),
            flag(Flags::ENGINE_SCOPE, 50), flag(Flags::DEVICE_SCOPE, 51), hint(52, 3), span(DataFormat, 55, 7),
            flag(Flags::OFFEN, 62), flag(Flags::IDXEN, 63),
        ]).marked(1, 21)),
        (Format::Flat, RDNA4_FLAT.segment(0, 24)),
        (Format::Scratch, RDNA4_FLAT.segment(1, 24)),
        (Format::Global, RDNA4_FLAT.segment(2, 24)),
    ]);
}

pub(super) use table::{DPP8, DPP16, DUAL_X, DUAL_Y, LONG_DPP16, SCALES, SDWA, SDWA_COMPARE, THIRD_DWORD};

/// A family's formats.
pub(super) struct Layouts {
    /// Those with longer prefixes first.
    order: &'static [(Format, Layout)],
    by_format: [Option<&'static Layout>; Format::COUNT],
    vop3_with_carry: Layout,
}

impl Layouts {
    const fn new(vop3_with_carry: Layout, formats: &'static [(Format, Layout)]) -> Layouts {
        Layouts { order: formats, by_format: [None; Format::COUNT], vop3_with_carry }.changed(formats)
    }

    /// The same, but for `formats`.
    const fn changed(&self, mut formats: &'static [(Format, Layout)]) -> Layouts {
        let mut by_format = self.by_format;
        while let [(format, layout), rest @ ..] = formats {
            (by_format[*format as usize], formats) = (Some(layout), rest);
        }
        Layouts { by_format, ..*self }
    }

    #[inline]
    fn of(target: &Target) -> &'static Layouts {
        match target.processor.family {
            Family::Cdna2 => &table::CDNA2,
            Family::Cdna3 | Family::Cdna4 | Family::Cdna34 => &table::CDNA3,
            Family::Rdna2 => &table::RDNA2,
            Family::Rdna3 | Family::Rdna35 => &table::RDNA3,
            Family::Rdna4 => &table::RDNA4,
        }
    }
}

/// The format of the instruction that starts with `dword`, and a layout that is right about its opcode.
pub(super) fn recognise(target: &Target, dword: u32) -> Option<(Format, &'static Layout)> {
    let layouts = Layouts::of(target);
    let mut formats =
        layouts.order.iter().filter_map(|&(format, _)| Some((format, layouts.by_format[format as usize]?)));
    formats.find(|(_, layout)| layout.starts(dword))
}

/// The layout of `op` in `format`, which the target's opcode table must give it.
#[inline]
pub(super) fn layout(target: &Target, op: Op, format: Format) -> &'static Layout {
    let layouts = Layouts::of(target);
    match format {
        Format::Vop3 if op.info().defs[1].is_some() && !op.is_swap() => &layouts.vop3_with_carry,
        Format::Vop3p if op.unit() == Unit::Matrix && target.has(Feature::AGPRS) => &table::MFMA,
        _ => layouts.by_format[format as usize].expect("the family has the format"),
    }
}

/// The flags that the target's `format` has room for.
pub(crate) fn flags_in(target: &Target, op: Op, format: Format) -> Flags {
    Flags::from_bits_truncate(layout(target, op, format).room(Field::Bits) as u16)
}
