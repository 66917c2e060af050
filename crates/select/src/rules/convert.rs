//! Conversions between integers, floats and pointers.

use wavelift_ir::{AddressSpace, Intrinsic, Op, Type, Value};
use wavelift_isa::{Feature, Op as Hw, Select, Special};
use wavelift_mir::{Arg, InstFlags};

use super::Rule;
use crate::emit::{Args, Extras, Src};
use crate::selector::{Field, Rest, Selector};

/// The null pointer of LDS and of private memory.
const SEGMENT_NULL: Arg = Arg::Const(u32::MAX);
const FROM_BYTE: [Hw; 4] = [Hw::V_CVT_F32_UBYTE0, Hw::V_CVT_F32_UBYTE1, Hw::V_CVT_F32_UBYTE2, Hw::V_CVT_F32_UBYTE3];

/// The SDWA selector of an 8-bit or 16-bit field.
pub fn selector_of(field: Field, bits: u32) -> Option<Select> {
    match (bits, field.byte) {
        (8, byte) => Some([Select::Byte0, Select::Byte1, Select::Byte2, Select::Byte3][usize::from(byte)]),
        (16, 0) => Some(Select::Word0),
        (16, 2) => Some(Select::Word1),
        _ => None,
    }
}

impl Selector<'_> {
    pub fn select_conversion(&mut self, value: Value, op: Op) -> Rule {
        let source = *self.body.operands(value).first()?;
        let (from, to) = (self.body.ty(source), self.body.ty(value));
        let result = match op {
            _ if from.is_vector() => return None,
            Op::Trunc | Op::PtrToInt | Op::IntToPtr if to.bits() <= from.bits() => return self.truncate(value, source),
            Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr => return self.extend(value, source, op == Op::SExt),
            Op::AddrSpaceCast => self.cast_pointer(value, source, false)?,
            Op::UiToFp | Op::SiToFp => self.integer_to_float(source, to, op == Op::SiToFp)?,
            Op::FpToUi | Op::FpToSi | Op::FpExt | Op::FpTrunc | Op::Intrinsic(Intrinsic::FrexpExp) => {
                self.convert_float(value, op, source)?
            }
            _ => return None,
        };
        self.define(value, result.args());
        Some(())
    }

    fn truncate(&mut self, value: Value, source: Value) -> Rule {
        match self.body.ty(value).bits() {
            1 => {
                let dword = self.word(source);
                let (bit, zero) = (self.bitwise(Op::And, dword, Arg::Const(1)).into(), 0.into());
                let mask = self.out.valu_wide(Hw::V_CMP_NE_U32, &[bit, zero]);
                self.define_mask(value, mask, Rest::Zeros);
            }
            bits @ (8 | 16) => {
                let shifted = self.with_constant(Op::LShr, source).or_else(|| self.with_constant(Op::AShr, source));
                let width = u64::from(self.body.ty(source).bits());
                let is_field = |&(_, amount): &(Value, u64)| amount % u64::from(bits) == 0 && amount < width;
                let (source, amount) = shifted.filter(is_field).unwrap_or((source, 0));
                let (field, dword) = (self.field(source), self.stored(source)[amount as usize / 32]);
                let is_clean = amount == 0 && (field.rest == Rest::Zeros || width >= 32);
                let rest = if is_clean && self.fits_unsigned(source, bits) { Rest::Zeros } else { Rest::Unknown };
                self.define_field(value, Field { dword, byte: field.byte + (amount % 32 / 8) as u8, rest });
            }
            bits if bits % 32 == 0 => self.define(value, &self.stored(source)[..bits as usize / 32]),
            _ => return None,
        }
        Some(())
    }

    fn extend(&mut self, value: Value, source: Value, signed: bool) -> Rule {
        let is_non_negative = self.body[value].flags.contains(wavelift_ir::Flags::NNEG) || self.is_non_negative(source);
        let mut dwords: Args = match self.body.ty(source).bits() {
            1 => self.choose(source, &[Arg::Const(if signed { u32::MAX } else { 1 })], &[Arg::Const(0)]),
            8 | 16 | 32 => Args::from_elem(self.extended(source, signed), 1),
            64 => self.stored(source),
            _ => return None,
        };
        let (bits, top) = (self.body.ty(value).bits(), *dwords.last()?);
        if bits <= 32 {
            self.define_field(
                value,
                Field { dword: top, byte: 0, rest: if signed { Rest::Signs } else { Rest::Zeros } },
            );
            return Some(());
        }
        let above =
            if signed && !is_non_negative { self.shift_right_signed(top, Arg::Const(31)) } else { Arg::Const(0) };
        dwords.resize(bits.div_ceil(32) as usize, above);
        self.define(value, &dwords);
        Some(())
    }

    fn integer_to_float(&mut self, source: Value, to: Type, mut signed: bool) -> Option<Src> {
        let mut narrow = source;
        if let op @ (Op::ZExt | Op::SExt) = self.body[source].op
            && (signed || op == Op::ZExt)
            && self.body.ty(self.body.operand(source, 0)) != Type::I1
        {
            (narrow, signed) = (self.body.operand(source, 0), op == Op::SExt);
        }
        let (bits, field) = (self.body.ty(narrow).bits(), self.field(narrow));
        let op = match (to, signed) {
            _ if !(8..=32).contains(&bits) => return None,
            (Type::F32, false) if bits == 8 => {
                return Some(self.out.valu(FROM_BYTE[usize::from(field.byte)], &[field.dword]).into());
            }
            (Type::F32, false) => Hw::V_CVT_F32_U32,
            (Type::F32, true) => Hw::V_CVT_F32_I32,
            (Type::F64, false) => Hw::V_CVT_F64_U32,
            (Type::F64, true) => Hw::V_CVT_F64_I32,
            _ => return None,
        };
        let can_select = to == Type::F32 && self.out.target.has(Feature::SDWA) && field.rest == Rest::Unknown;
        if let Some(part) = selector_of(field, bits).filter(|_| can_select && field.dword.reg().is_some()) {
            return Some(self.out.valu_with(op, &[field.dword.into()], Extras::selecting(part, signed)).0);
        }
        let dword = self.extended(narrow, signed);
        Some(self.out.valu_wide(op, &[dword.into()]))
    }

    fn convert_float(&mut self, value: Value, op: Op, source: Value) -> Option<Src> {
        let (from, to) = (self.body.ty(source), self.body.ty(value));
        let opcode = match (op, from, to) {
            (Op::FpExt, Type::F16, Type::F32) => Hw::V_CVT_F32_F16,
            (Op::FpExt, Type::F32, Type::F64) => Hw::V_CVT_F64_F32,
            (Op::FpTrunc, Type::F32, Type::F16) => return Some(self.round_to_half(source, None).into()),
            (Op::FpTrunc, Type::F32, Type::BF16) => {
                let srcs = [self.float_source(source), 0.into()];
                return Some(self.out.valu_wide(Hw::V_CVT_PK_BF16_F32, &srcs));
            }
            (Op::FpTrunc, Type::F64, Type::F32) => Hw::V_CVT_F32_F64,
            (Op::FpToSi, Type::F32, Type::I32) => Hw::V_CVT_I32_F32,
            (Op::FpToUi, Type::F32, Type::I32) => Hw::V_CVT_U32_F32,
            (Op::FpToSi, Type::F64, Type::I32) => Hw::V_CVT_I32_F64,
            (Op::FpToUi, Type::F64, Type::I32) => Hw::V_CVT_U32_F64,
            (Op::Intrinsic(_), Type::F16, Type::I16 | Type::I32) => Hw::V_FREXP_EXP_I16_F16,
            (Op::Intrinsic(_), Type::F32, Type::I16 | Type::I32) => Hw::V_FREXP_EXP_I32_F32,
            (Op::Intrinsic(_), Type::F64, Type::I16 | Type::I32) => Hw::V_FREXP_EXP_I32_F64,
            _ => return None,
        };
        let src = self.float_source(source);
        let result = self.out.valu_wide(opcode, &[src]);
        Some(match opcode {
            Hw::V_FREXP_EXP_I16_F16 => self.extract_bits(result.low(), 0, 16, true).into(),
            // This is how integer division starts. What follows is cheaper on the scalar unit.
            _ if matches!(op, Op::FpToUi | Op::FpToSi) && !self.is_divergent(value) => {
                self.out.scalar(result.low()).into()
            }
            _ => result,
        })
    }

    /// If both elements are floats rounded for this use alone, rounds them at once.
    pub fn round_pair(&mut self, elements: &[Value]) -> Option<Arg> {
        let &[low, high] = elements else { return None };
        let op = if self.body.ty(low) == Type::BF16 { Hw::V_CVT_PK_BF16_F32 } else { Hw::V_CVT_PK_F16_F32 };
        let float = |element: Value| {
            let is_rounded = self.body[element].op == Op::FpTrunc && self.is_foldable(element);
            is_rounded.then(|| self.body.operand(element, 0)).filter(|&float| self.body.ty(float) == Type::F32)
        };
        self.out.target.supports(op).then_some(())?;
        let srcs = [float(low)?, float(high)?].map(|float| self.float_source(float));
        Some(self.out.valu_wide(op, &srcs).low())
    }

    /// The high dword of the flat addresses of LDS or of private memory.
    pub fn aperture(&mut self, space: AddressSpace) -> Option<Arg> {
        let base = match space {
            AddressSpace::LDS => Special::SharedBase,
            AddressSpace::PRIVATE => Special::PrivateBase,
            _ => return None,
        };
        Some(self.out.salu_wide(Hw::S_MOV_B64, &[Src::pair(Arg::Special(base), Arg::Special(base))]).top())
    }

    pub fn cast_pointer(&mut self, value: Value, source: Value, is_never_null: bool) -> Option<Src> {
        let (from, to) = (self.body.ty(source).address_space(), self.body.ty(value).address_space());
        let is_wide = |space| matches!(space, AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT);
        (from.pointer_bits() <= 64).then_some(())?;
        let pointer = self.src(source);
        let (result, null, own_null) = match (from, to) {
            _ if is_wide(from) && is_wide(to) => return Some(pointer),
            (AddressSpace::CONSTANT_32BIT, _) if is_wide(to) => return Some(Src::pair(pointer.low(), Arg::Const(0))),
            (_, AddressSpace::CONSTANT_32BIT) if is_wide(from) => return Some(pointer.low().into()),
            (_, AddressSpace::FLAT) => {
                (Src::pair(pointer.low(), self.aperture(from)?), Src::constant64(0), SEGMENT_NULL.into())
            }
            (AddressSpace::FLAT, AddressSpace::LDS | AddressSpace::PRIVATE) => {
                (pointer.low().into(), SEGMENT_NULL.into(), Src::constant64(0))
            }
            _ => return None,
        };
        let is_never_null = is_never_null || self.is_non_negative(source) && pointer.len() == 1;
        Some(match pointer.constant() {
            Some(bits) if Some(bits) == own_null.constant() => null,
            None if !is_never_null => self.unless_equal(pointer, own_null, result, null),
            _ => result,
        })
    }

    /// `otherwise` if `a` equals `b`, else `result`.
    fn unless_equal(&mut self, a: Src, b: Src, result: Src, otherwise: Src) -> Src {
        let is_wide = usize::from(a.len() == 2);
        let dwords = result.args().iter().zip(otherwise.args());
        let chosen: Args = if self.out.any_vector(a.args()) {
            let differs = self.out.valu_wide([Hw::V_CMP_NE_U32, Hw::V_CMP_NE_U64][is_wide], &[a, b]);
            dwords.map(|(&x, &y)| self.out.valu_wide(Hw::V_CNDMASK_B32, &[y.into(), x.into(), differs]).low()).collect()
        } else {
            let choose = |(&x, &y): (&Arg, &Arg)| {
                let choice = self.out.ready(Hw::S_CSELECT_B32, &[x.into(), y.into()]);
                self.out.test([Hw::S_CMP_LG_U32, Hw::S_CMP_LG_U64][is_wide], a, b);
                self.out.emit(choice, InstFlags::GLUED).low()
            };
            dwords.map(choose).collect()
        };
        Src::of(&chosen)
    }
}
