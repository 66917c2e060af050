//! The types that an intrinsic takes and gives.

use smallvec::SmallVec;

use crate::Type;

/// What may stand in one place of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Exactly(Type),
    /// A constant of this type.
    Immediate(Type),
    // The next four are overloads: LLVM appends their types to the name.
    /// Any integer or vector of integers.
    Int,
    Float,
    /// Any scalar pointer.
    Pointer,
    /// Any scalar or vector.
    Any,
    /// The type of the overload with this number.
    Same(usize),
    /// The element of the first overload.
    Element,
    /// An `i1` for each element of the first overload.
    Test,
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub result: Slot,
    pub operands: &'static [Slot],
}

impl Signature {
    /// The overloaded types, if the result and the operands fit.
    pub fn overloads(
        &self,
        result: Type,
        operands: impl ExactSizeIterator<Item = Type> + Clone,
    ) -> Option<SmallVec<[Type; 4]>> {
        if operands.len() != self.operands.len() {
            return None;
        }
        let places = std::iter::once((&self.result, result)).chain(self.operands.iter().zip(operands));
        let is_overload = |slot: &Slot| matches!(slot, Slot::Int | Slot::Float | Slot::Pointer | Slot::Any);
        let overloads: SmallVec<[Type; 4]> =
            places.clone().filter(|(slot, _)| is_overload(slot)).map(|(_, ty)| ty).collect();
        let fits = |(slot, ty): (&Slot, Type)| match *slot {
            Slot::Exactly(wanted) | Slot::Immediate(wanted) => ty == wanted,
            Slot::Int => ty.is_int(),
            Slot::Float => ty.is_float(),
            Slot::Pointer => ty.is_pointer() && !ty.is_vector(),
            Slot::Any => ty.bits() > 0,
            Slot::Same(index) => ty == overloads[index],
            Slot::Element => ty == overloads[0].element(),
            Slot::Test => ty == overloads[0].with_element(Type::I1),
        };
        places.into_iter().all(fits).then_some(overloads)
    }
}
