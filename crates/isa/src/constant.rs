//! Operand types, and the constants that an operand of each type can hold.

use crate::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// An unsigned integer, or plain bits.
    Unsigned,
    Signed,
    Float,
    BFloat,
    /// A bit per lane. It counts as 64 bits here; [`Target::dwords`](crate::Target::dwords) knows better.
    Mask,
}

/// How an instruction reads or writes an operand: `lanes` elements of `bits` each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    pub bits: u8,
    pub lanes: u8,
}

impl Type {
    pub const U16: Type = Type::scalar(Element::Unsigned, 16);
    pub const U32: Type = Type::scalar(Element::Unsigned, 32);
    pub const U64: Type = Type::scalar(Element::Unsigned, 64);
    pub const I16: Type = Type::scalar(Element::Signed, 16);
    pub const I32: Type = Type::scalar(Element::Signed, 32);
    pub const I64: Type = Type::scalar(Element::Signed, 64);
    pub const F16: Type = Type::scalar(Element::Float, 16);
    pub const F32: Type = Type::scalar(Element::Float, 32);
    pub const F64: Type = Type::scalar(Element::Float, 64);
    pub const BF16: Type = Type::scalar(Element::BFloat, 16);
    pub const MASK: Type = Type::scalar(Element::Mask, 64);

    const fn scalar(element: Element, bits: u8) -> Type {
        Type { element, bits, lanes: 1 }
    }

    /// `lanes` of this type's elements.
    pub const fn times(self, lanes: u8) -> Type {
        Type { lanes, ..self }
    }

    pub const fn total_bits(self) -> u32 {
        self.bits as u32 * self.lanes as u32
    }

    pub const fn dwords(self) -> u8 {
        self.total_bits().div_ceil(32) as u8
    }

    pub const fn is_float(self) -> bool {
        matches!(self.element, Element::Float | Element::BFloat)
    }

    pub const fn is_mask(self) -> bool {
        matches!(self.element, Element::Mask)
    }

    pub const fn is_packed(self) -> bool {
        self.lanes == 2 && self.bits <= 32
    }

    /// The bits that a constant supplies: all of a packed 16-bit pair, and otherwise one element.
    const fn constant_mask(self) -> u64 {
        let bits = if self.bits == 16 && self.lanes == 2 { 32 } else { self.bits };
        u64::MAX >> (64 - bits)
    }

    /// What the inline codes from `FIRST_FLOAT` on read as. Integer operands of 16 bits see single precision.
    const fn inline_floats(self) -> &'static [u64; 9] {
        match (self.element, self.bits) {
            (_, 64) => &INLINE_F64,
            (Element::Float, 16) => &INLINE_F16,
            (Element::BFloat, _) => &INLINE_BF16,
            _ => &INLINE_F32,
        }
    }
}

const ZERO: u8 = 128;
const SIXTY_FOUR: u8 = 192;
const MINUS_SIXTEEN: u8 = 208;
pub(crate) const FIRST_FLOAT: u8 = 240;
pub(crate) const ONE_OVER_TWO_PI: u8 = 248;

// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / 2π.
const INLINE_F16: [u64; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const INLINE_BF16: [u64; 9] = [0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22];
const INLINE_F32: [u64; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
const INLINE_F64: [u64; 9] = [
    0x3fe0 << 48,
    0xbfe0 << 48,
    0x3ff0 << 48,
    0xbff0 << 48,
    0x4000 << 48,
    0xc000 << 48,
    0x4010 << 48,
    0xc010 << 48,
    0x3fc4_5f30_6dc9_c882,
];

impl Operand {
    pub const ZERO: Operand = Operand::Inline(ZERO);

    /// The inline constant for an integer from -16 to 64.
    #[inline]
    pub const fn inline_integer(value: i64) -> Option<Operand> {
        match value {
            0..=64 => Some(Operand::Inline(ZERO + value as u8)),
            -16..=-1 => Some(Operand::Inline(SIXTY_FOUR + -value as u8)),
            _ => None,
        }
    }

    /// A constant for an operand of 32 bits, inline if possible.
    #[inline]
    pub fn dword(bits: u32) -> Operand {
        Operand::inline(bits.into(), Type::U32).unwrap_or(Operand::Literal(bits))
    }

    /// The inline constant that an operand of type `ty` reads as `bits`; see [`Operand::constant`].
    #[inline]
    pub fn inline(bits: u64, ty: Type) -> Option<Operand> {
        if ty.is_packed() && ty.bits == 32 {
            return (bits == 0).then_some(Operand::ZERO);
        }
        let mask = ty.constant_mask();
        let (bits, unused) = (bits & mask, mask.leading_zeros());
        Operand::inline_integer((bits << unused) as i64 >> unused).or_else(|| {
            // The manuals do not say what a bfloat operand makes of these codes.
            let floats = Some(ty.inline_floats()).filter(|_| ty.element != Element::BFloat)?;
            floats.iter().position(|&float| float == bits).map(|index| Operand::Inline(FIRST_FLOAT + index as u8))
        })
    }

    /// Whether an assembler could take the number `bits` for an inline constant.
    pub(crate) fn has_inline_spelling(bits: u32, ty: Type) -> bool {
        let value = Operand::Literal(bits).value(ty).unwrap_or_default();
        Operand::inline(bits.into(), ty).is_some() || ty.inline_floats().contains(&value)
    }

    /// The operand that reads as `bits`: inline if possible, else a literal, else nothing.
    ///
    /// For packed 16-bit types `bits` holds both halves, as read with the default `op_sel_hi`. A constant does not fill
    /// both halves of a packed 32-bit operand unless it is zero. To repeat one element in a packed operand of either
    /// kind, ask for the element's type and clear the source's bit in `op_sel_hi`. For a matrix accumulator `bits` is
    /// one element, which the hardware repeats.
    #[inline]
    pub fn constant(bits: u64, ty: Type) -> Option<Operand> {
        Operand::inline(bits, ty).or_else(|| match (ty.total_bits(), ty.element) {
            (..=32, _) => Some(Operand::Literal((bits & ty.constant_mask()) as u32)),
            _ if ty.lanes > 1 => None,
            (_, Element::Float) => (bits as u32 == 0).then_some(Operand::Literal((bits >> 32) as u32)),
            // Only these are the same whether the opcode extends with zeros or with the sign.
            _ => (bits < 1 << 31).then_some(Operand::Literal(bits as u32)),
        })
    }

    /// What an operand of type `ty` reads from a constant, before `op_sel`: both halves of a packed 16-bit type, and
    /// one element of any other.
    #[inline]
    pub fn value(self, ty: Type) -> Option<u64> {
        let bits = match self {
            Operand::Inline(code @ ZERO..=SIXTY_FOUR) => u64::from(code - ZERO),
            Operand::Inline(code @ ZERO..=MINUS_SIXTEEN) => u64::from(code - SIXTY_FOUR).wrapping_neg(),
            Operand::Inline(code) => *ty.inline_floats().get(usize::from(code.checked_sub(FIRST_FLOAT)?))?,
            Operand::Literal(bits) => match (ty.element, ty.bits) {
                (Element::Float, 64) => u64::from(bits) << 32,
                (Element::Signed, _) => i64::from(bits as i32) as u64,
                _ => bits.into(),
            },
            _ => return None,
        };
        Some(bits & ty.constant_mask())
    }
}
