//! Bytes to instructions. Decoding ignores the fields that an opcode does not use, and checks no operand rules.

use super::layout::{self, Field, Fields, Layout};
use super::{ACCUMULATOR, DPP8, DPP8_FETCH_INACTIVE, DPP16, HIGH_HALF, LITERAL, RESULT_BIT, SDWA, SPECIALS, VECTOR};
use super::{
    NO_ADDRESS, Place, SCALED_PRODUCTS, TRUTH_TABLE, USES_SCALES, def_place, has_sdwa_result, implies_vcc, off_code,
    op_sel_hi_bits, scalar_code, src_place, tied_half_bit,
};
use crate::{Accepts, Bundle, Encoding, Extension, Feature, File, Flags, Format, Inst, Modifiers, Op, Operand};
use crate::{Options, Reg, SOURCES, Select, Target, Traits, Unit, Unused};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{0:#010x} starts no compute instruction of this processor")]
    UnknownOpcode(u32),
    #[error("a field of `{}` holds the reserved value {value}", op.name())]
    Reserved { op: Op, value: u32 },
}

type Result<T> = std::result::Result<T, DecodeError>;

/// The instruction or VOPD pair that `bytes` start with, and its size in bytes.
pub fn decode(target: &Target, bytes: &[u8]) -> Result<(Bundle, usize)> {
    let mut dwords = Dwords { bytes, used: 0, last: None };
    let first = dwords.next()?;
    let (format, layout) = layout::recognise(target, first).ok_or(DecodeError::UnknownOpcode(first))?;
    let second = if layout.dwords > 1 { dwords.next()? } else { 0 };
    let code = u64::from(second) << 32 | u64::from(first);
    let bundle = if format == Format::Dualx {
        let x = Decoder::new(target, code, Format::Dualx, layout)?;
        let mut y = Decoder::new(target, code, Format::Dualy, &layout::DUAL_Y)?;
        y.fields[Field::Dst] |= !x.fields[Field::Dst] & 1;
        Bundle::Dual([x.finish(&mut dwords)?, y.finish(&mut dwords)?])
    } else if layout::SCALES.starts(first) {
        let product = u64::from(dwords.next()?) | u64::from(dwords.next()?) << 32;
        Bundle::One(Decoder::scaled(target, code, product, layout)?.finish(&mut dwords)?)
    } else {
        let mut decoder = Decoder::new(target, code, format, layout)?;
        if layout.dwords == 3 {
            layout::THIRD_DWORD.unpack(dwords.next()?.into(), &mut decoder.fields);
        }
        Bundle::One(decoder.finish(&mut dwords)?)
    };
    Ok((bundle, dwords.used))
}

struct Dwords<'a> {
    bytes: &'a [u8],
    used: usize,
    last: Option<u32>,
}

impl Dwords<'_> {
    fn next(&mut self) -> Result<u32> {
        let dword = self.bytes[self.used..].first_chunk().ok_or(DecodeError::Truncated)?;
        self.used += dword.len();
        Ok(u32::from_le_bytes(*dword))
    }

    /// The one dword that may follow the format's own: a literal, which operands share, or an extension.
    fn last(&mut self) -> Result<u32> {
        let dword = self.last.map_or_else(|| self.next(), Ok)?;
        self.last = Some(dword);
        Ok(dword)
    }
}

struct Decoder<'a> {
    target: &'a Target,
    format: Format,
    layout: &'static Layout,
    encoding: &'static Encoding,
    fields: Fields,
    inst: Inst,
}

impl<'a> Decoder<'a> {
    fn new(target: &'a Target, code: u64, format: Format, general: &Layout) -> Result<Decoder<'a>> {
        let unpack = |layout: &Layout| {
            let mut fields = Fields::default();
            layout.unpack(code, &mut fields);
            fields
        };
        let ops = target.processor.family.opcodes().by_number[format as usize];
        let op = ops.get(unpack(general)[Field::Opcode] as usize).copied().flatten();
        let (op, encoding) =
            op.zip(op.and_then(|op| target.encoding(op))).ok_or(DecodeError::UnknownOpcode(code as u32))?;
        let layout = layout::layout(target, op, format);
        let inst = Inst { long: format == Format::Vop3 && encoding.long.is_some(), ..Inst::new(op) };
        Ok(Decoder { target, format, layout, encoding, fields: unpack(layout), inst })
    }

    /// A product with the `prefix` that holds its scales.
    fn scaled(target: &'a Target, prefix: u64, product: u64, general: &Layout) -> Result<Decoder<'a>> {
        let unknown = DecodeError::UnknownOpcode(prefix as u32);
        let mut plain = Decoder::new(target, product, Format::Vop3p, general).map_err(|_| unknown)?;
        let is_product =
            general.starts(product as u32) && std::mem::take(&mut plain.fields[Field::Abid]) == USES_SCALES;
        let &(_, op) = SCALED_PRODUCTS.iter().find(|row| is_product && row.0 == plain.inst.op).ok_or(unknown)?;
        layout::SCALES.unpack(prefix, &mut plain.fields);
        Ok(Decoder { encoding: target.encoding(op).ok_or(unknown)?, inst: Inst::new(op), ..plain })
    }

    fn finish(mut self, dwords: &mut Dwords) -> Result<Inst> {
        if self.inst.op.is(Traits::TRUTH_TABLE) {
            for (field, first) in TRUTH_TABLE {
                self.fields[Field::Imm] |= std::mem::take(&mut self.fields[field]) << first;
            }
        }
        let extension = self.extension(dwords)?;
        let byte = |field| self.fields[field] as u8;
        self.inst.mods = Modifiers {
            imm: 0,
            flags: Flags::from_bits_truncate(self.fields[Field::Bits] as u16),
            neg: byte(Field::Neg),
            abs: byte(Field::Abs),
            op_sel: byte(Field::OpSel) & !tied_half_bit(self.inst.op, self.encoding),
            op_sel_hi: byte(Field::OpSelHi) & op_sel_hi_bits(self.inst.op, self.encoding),
            omod: byte(Field::Omod),
            extension,
        };
        let off = self.optional_source_is_off();
        self.inst.mods.imm = self.immediate();
        self.results(dwords)?;
        self.sources(off, dwords)?;
        let (op, flags) = (self.inst.op, self.inst.mods.flags);
        let is_silent = flags.contains(Flags::LDS) || (op.is(Traits::ATOMIC) && !flags.contains(Flags::GLC));
        if is_silent && self.encoding.defs[0].contains(Accepts::OFF) {
            self.inst.defs[0] = Operand::None;
        }
        Ok(self.inst)
    }

    fn reserved(&self, value: u32) -> DecodeError {
        DecodeError::Reserved { op: self.inst.op, value }
    }

    fn choose<T: Copy>(&self, choices: &[T], field: Field) -> Result<T> {
        choices.get(self.fields[field] as usize).copied().ok_or(self.reserved(self.fields[field]))
    }

    fn extension(&mut self, dwords: &mut Dwords) -> Result<Extension> {
        let is_short = self.format.is_short_vector();
        let has = |option| self.encoding.options.contains(option);
        let has_dpp = (is_short && has(Options::DPP)) || (!implies_vcc(self.format) && has(Options::LONG_DPP));
        let marker = self.fields[Field::Src0];
        let layout = match marker {
            SDWA if has(Options::SDWA) && self.format == Format::Vopc => &layout::SDWA_COMPARE,
            SDWA if has(Options::SDWA) && is_short => &layout::SDWA,
            DPP16 if has_dpp && is_short => &layout::DPP16,
            DPP16 if has_dpp => &layout::LONG_DPP16,
            DPP8 | DPP8_FETCH_INACTIVE if has_dpp && self.target.has(Feature::DPP8) => &layout::DPP8,
            _ => return Ok(self.extension_in_format()),
        };
        layout.unpack(dwords.last()?.into(), &mut self.fields);
        self.fields[Field::Src0] = self.fields[Field::MovedSrc0] | if marker == SDWA { 0 } else { VECTOR };
        let fields = &self.fields;
        Ok(match marker {
            SDWA => {
                let select =
                    |field, is_used| if is_used { self.choose(&Select::ALL, field) } else { Ok(Select::Dword) };
                Extension::Sdwa {
                    dst: select(Field::DstSelect, has_sdwa_result(self.inst.op))?,
                    unused: self.choose(&[Unused::Pad, Unused::SignExtend, Unused::Preserve], Field::DstUnused)?,
                    srcs: [select(Field::Src0Select, true)?, select(Field::Src1Select, self.format != Format::Vop1)?],
                    sign_extend: fields[Field::SignExtend] as u8,
                }
            }
            DPP16 => Extension::Dpp {
                control: fields[Field::DppControl] as u16,
                row_mask: fields[Field::RowMask] as u8,
                bank_mask: fields[Field::BankMask] as u8,
                bound_control: fields[Field::BoundControl] != 0,
                fetch_inactive: fields[Field::FetchInactive] != 0,
            },
            _ => {
                let [low, middle, high, _] = fields[Field::DppControl].to_le_bytes();
                Extension::Dpp8 { lanes: [low, middle, high], fetch_inactive: marker == DPP8_FETCH_INACTIVE }
            }
        })
    }

    fn extension_in_format(&self) -> Extension {
        match [Field::Cbsz, Field::Abid, Field::Blgp].map(|field| self.fields[field] as u8) {
            _ if self.format == Format::Mtbuf => Extension::Typed { format: self.fields[Field::DataFormat] as u8 },
            [0, 0, 0] => Extension::None,
            [cbsz, abid, blgp] => Extension::Mfma { cbsz, abid, blgp },
        }
    }

    /// For each source, whether the code leaves it out.
    fn optional_source_is_off(&mut self) -> [bool; 4] {
        let is_off = |field| self.fields[field] == off_code(self.target);
        let has_register = self.fields[Field::HasRegister] != 0;
        match self.format {
            Format::Global => [false, false, is_off(Field::Src2), false],
            Format::Scratch if !self.target.has(Feature::ARCHITECTED_SCRATCH) => {
                [!is_off(Field::Src2), false, is_off(Field::Src2) || self.fields[Field::Src2] == NO_ADDRESS, false]
            }
            Format::Scratch => [!has_register, false, is_off(Field::Src2), false],
            Format::Mubuf | Format::Mtbuf => [self.target.src_dwords(&self.inst, 0) == 0, false, false, false],
            Format::Smem if self.target.has(Feature::NULL_REGISTER) => [false, is_off(Field::Src1), false, false],
            Format::Smem if self.fields[Field::HasImm] != 0 => [false, !has_register, false, false],
            Format::Smem => {
                let register = std::mem::take(&mut self.fields[Field::Imm]) & 0x7f;
                if !has_register {
                    self.fields[Field::Src1] = register;
                }
                [false; 4]
            }
            _ => [false; 4],
        }
    }

    fn immediate(&self) -> i32 {
        let (op, bits) = (self.inst.op, self.fields[Field::Imm]);
        let is_signed = match op.unit() {
            Unit::Control => op.is(Traits::BRANCH),
            Unit::ScalarAlu if op.is(Traits::IMMEDIATE) => op.is(Traits::INDIRECT) || op.name().ends_with("i32"),
            Unit::ScalarAlu => return 0,
            Unit::Flat => self.target.has(Feature::SIGNED_FLAT_OFFSETS),
            unit => matches!(unit, Unit::Global | Unit::Scratch | Unit::ScalarMemory),
        };
        let unused = if is_signed { self.layout.room(Field::Imm).leading_zeros() } else { 0 };
        (bits << unused) as i32 >> unused
    }

    fn results(&mut self, dwords: &mut Dwords) -> Result<()> {
        for (index, accepts) in self.encoding.defs.into_iter().enumerate().filter(|(_, accepts)| !accepts.is_empty()) {
            let count = self.target.result_dwords(&self.inst, index);
            let bit = if index == 0 { RESULT_BIT } else { 0 };
            self.inst.defs[index] = match def_place(self.inst.op, self.format, index) {
                Place::Field(field) => self.operand(field, accepts, count, bit, dwords)?,
                _ if self.fields[Field::HasRegister] != 0 => self.operand(Field::Dst, accepts, count, bit, dwords)?,
                _ => self.target.vcc().into(),
            };
        }
        Ok(())
    }

    fn sources(&mut self, off: [bool; 4], dwords: &mut Dwords) -> Result<()> {
        let is_sdwa = matches!(self.inst.mods.extension, Extension::Sdwa { .. });
        // The width of a global address depends on a later source.
        for index in (0..SOURCES).rev().filter(|&index| off.get(index) != Some(&true)) {
            let accepts = self.encoding.src(index, self.inst.long || is_sdwa);
            if accepts.is_empty() {
                continue;
            }
            self.inst.srcs[index] = match src_place(self.inst.op, self.encoding, self.format, index) {
                Place::Field(field) => {
                    self.operand(field, accepts, self.target.src_dwords(&self.inst, index), index, dwords)?
                }
                Place::Vcc => self.target.vcc().into(),
                Place::Literal => Operand::Literal(dwords.last()?),
                Place::Tied => self.inst.defs[0],
            };
        }
        Ok(())
    }

    /// The operand in `field`. `bit` is its bit of `op_sel`.
    fn operand(
        &mut self,
        field: Field,
        accepts: Accepts,
        count: u8,
        bit: usize,
        dwords: &mut Dwords,
    ) -> Result<Operand> {
        let mut code = self.fields[field];
        let may_be_scalar = accepts.intersects(Accepts::SGPR | Accepts::INLINE);
        if code & VECTOR != 0 || (!may_be_scalar && self.layout.room(field) & VECTOR == 0) {
            if accepts.contains(Accepts::HALF) && self.format.is_short_vector() && code & HIGH_HALF != 0 {
                self.inst.mods.op_sel |= 1 << bit;
                code -= HIGH_HALF;
            }
            let is_agpr =
                accepts.contains(Accepts::AGPR) && (code & ACCUMULATOR != 0 || !accepts.contains(Accepts::VGPR));
            return Ok(Reg { file: if is_agpr { File::Agpr } else { File::Vgpr }, index: code as u8, count }.into());
        }
        Ok(match code & !ACCUMULATOR {
            code @ ..=127 => Reg::sgpr(scalar_code(self.target, code as u8), count).into(),
            code @ (128..=208 | 240..=248) => Operand::Inline(code as u8),
            LITERAL => Operand::Literal(dwords.last()?),
            code => Operand::Special(SPECIALS.iter().find(|special| special.1 == code).ok_or(self.reserved(code))?.0),
        })
    }
}
