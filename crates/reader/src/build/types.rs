//! Makes types, within the limits.

use wavelift_ir::{AddressSpace, Aggregate, Aggregates, Type};

use crate::MAX_NESTING;

/// A type, or why there is none.
pub type Checked = Result<Type, String>;

#[inline]
pub fn integer(bits: u64) -> Checked {
    if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
        return Err(format!("an integer must have from 1 to {} bits", Type::MAX_INT_BITS));
    }
    Ok(Type::int(bits as u32))
}

#[inline]
pub fn pointer(space: u64) -> Checked {
    let number = space.try_into().map_err(|_| format!("there is no address space {space}"))?;
    Ok(Type::pointer(AddressSpace(number)))
}

#[inline]
pub fn vector(lanes: u64, element: Type) -> Checked {
    if !(1..=Type::MAX_LANES.into()).contains(&lanes) {
        Err(format!("a vector must have from 1 to {} elements", Type::MAX_LANES))
    } else if element.is_vector() || element.is_aggregate() {
        Err("the elements of a vector must be scalars".into())
    } else {
        Ok(element.vector(lanes as u32))
    }
}

pub fn aggregate(aggregates: &mut Aggregates, shape: Aggregate) -> Checked {
    let ty = aggregates.intern(shape);
    if aggregates.depth(ty) > MAX_NESTING { Err(too_deep()) } else { Ok(ty) }
}

#[inline]
pub fn of_value(ty: Type) -> Checked {
    if ty == Type::VOID { Err("a value cannot have the type void".into()) } else { Ok(ty) }
}

pub fn unsupported(name: &str) -> Checked {
    Err(format!("the type `{name}` is not supported"))
}

pub fn too_deep() -> String {
    format!("a type or a constant is nested deeper than the limit of {MAX_NESTING}")
}
