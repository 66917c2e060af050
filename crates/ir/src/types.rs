//! Types. Scalars and vectors describe themselves in 32 bits; only aggregates need the module's table.

/// Where a pointer points, by LLVM's numbering for AMD GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u16);

impl AddressSpace {
    pub const FLAT: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    pub const REGION: Self = Self(2);
    pub const LDS: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    pub const PRIVATE: Self = Self(5);
    pub const CONSTANT_32BIT: Self = Self(6);
    pub const BUFFER_FAT: Self = Self(7);
    pub const BUFFER_RESOURCE: Self = Self(8);
    pub const BUFFER_STRIDED: Self = Self(9);

    pub const fn pointer_bits(self) -> u32 {
        match self.0 {
            2 | 3 | 5 | 6 => 32,
            7 => 160,
            8 => 128,
            9 => 192,
            _ => 64,
        }
    }
}

/// What a type is, or what its elements are if it is a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Int,
    Half,
    BFloat,
    Float,
    Double,
    Pointer,
    /// A struct or an array.
    Aggregate,
}

/// Bits 0 to 2 hold the kind. An aggregate keeps its index in the rest. Other types keep the vector length (0 for a
/// scalar) in bits 3 to 15, and the width or a pointer's address space above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    pub const MAX_LANES: u32 = 4096;
    pub const MAX_INT_BITS: u32 = 4096;

    pub const VOID: Type = Type::scalar(Kind::Void, 0);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const F16: Type = Type::scalar(Kind::Half, 16);
    pub const BF16: Type = Type::scalar(Kind::BFloat, 16);
    pub const F32: Type = Type::scalar(Kind::Float, 32);
    pub const F64: Type = Type::scalar(Kind::Double, 64);

    const LANES: u32 = 0xfff8;

    const fn scalar(kind: Kind, payload: u32) -> Type {
        Type(kind as u32 | payload << 16)
    }

    pub const fn int(bits: u32) -> Type {
        Type::scalar(Kind::Int, bits)
    }

    pub const fn pointer(space: AddressSpace) -> Type {
        Type::scalar(Kind::Pointer, space.0 as u32)
    }

    pub const fn aggregate(index: u32) -> Type {
        Type(Kind::Aggregate as u32 | index << 3)
    }

    /// A vector of `lanes` of this type's elements.
    pub const fn vector(self, lanes: u32) -> Type {
        Type(self.0 & !Self::LANES | lanes << 3)
    }

    /// The same shape, scalar or vector, with other elements.
    pub const fn with_element(self, element: Type) -> Type {
        if self.is_vector() { element.vector(self.lanes()) } else { element }
    }

    pub const fn kind(self) -> Kind {
        // Unlike a table, this compiles to nothing.
        match self.0 & 7 {
            0 => Kind::Void,
            1 => Kind::Int,
            2 => Kind::Half,
            3 => Kind::BFloat,
            4 => Kind::Float,
            5 => Kind::Double,
            6 => Kind::Pointer,
            _ => Kind::Aggregate,
        }
    }

    pub const fn aggregate_index(self) -> Option<usize> {
        if self.is_aggregate() { Some(self.0 as usize >> 3) } else { None }
    }

    pub const fn is_aggregate(self) -> bool {
        matches!(self.kind(), Kind::Aggregate)
    }

    pub const fn is_vector(self) -> bool {
        self.0 & Self::LANES != 0 && !self.is_aggregate()
    }

    /// Whether it is an integer or a vector of them; likewise the next two.
    pub const fn is_int(self) -> bool {
        matches!(self.kind(), Kind::Int)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Half | Kind::BFloat | Kind::Float | Kind::Double)
    }

    pub const fn is_pointer(self) -> bool {
        matches!(self.kind(), Kind::Pointer)
    }

    /// The number of elements; 1 for a scalar.
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & Self::LANES) >> 3 } else { 1 }
    }

    /// A vector's element type, or the type itself.
    pub const fn element(self) -> Type {
        if self.is_vector() { Type(self.0 & !Self::LANES) } else { self }
    }

    /// Of a pointer or a vector of pointers.
    pub const fn address_space(self) -> AddressSpace {
        AddressSpace((self.0 >> 16) as u16)
    }

    /// The width of a scalar or of a vector's element; 0 for aggregates.
    pub const fn element_bits(self) -> u32 {
        let other = if self.is_aggregate() { 0 } else { self.0 >> 16 };
        if self.is_pointer() { self.address_space().pointer_bits() } else { other }
    }

    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// Whether it is a scalar of at most 64 bits, whose constants are `Op::Const`.
    pub const fn fits_constant(self) -> bool {
        self.0 & Self::LANES == 0 && matches!(self.element_bits(), 1..=64)
    }

    pub const fn dwords(self) -> u32 {
        self.bits().div_ceil(32)
    }
}

/// A number whose lowest `bits` bits are set, for 0 to 64 bits.
pub const fn low_mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// The signed number in the lowest `bits` bits, for 1 to 64 bits.
pub const fn sign_extend(number: u64, bits: u32) -> i64 {
    (number << (64 - bits)) as i64 >> (64 - bits)
}
