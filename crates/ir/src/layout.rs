//! Struct and array types, and how every type lies in memory. The data layout is fixed: it is that of AMD GPUs.

use rustc_hash::FxHashMap;

use crate::Type;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Array { element: Type, count: u64 },
    Struct { members: Vec<Type>, packed: bool },
}

#[derive(Clone, Debug)]
struct Entry {
    shape: Aggregate,
    /// Of a struct's members.
    offsets: Vec<u64>,
    size: u64,
    align: u32,
    depth: u32,
    leaves: u64,
}

/// The aggregate types of a module. Those of the same shape are the same type, whatever their names were.
#[derive(Clone, Debug, Default)]
pub struct Aggregates {
    entries: Vec<Entry>,
    known: FxHashMap<Aggregate, Type>,
}

impl Aggregates {
    /// Sizes and counts saturate, so that a type which is too large stays too large.
    pub fn intern(&mut self, shape: Aggregate) -> Type {
        if let Some(&ty) = self.known.get(&shape) {
            return ty;
        }
        let mut entry = Entry { shape: shape.clone(), offsets: Vec::new(), size: 0, align: 1, depth: 1, leaves: 0 };
        let round_up = |size: u64, align: u32| size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX);
        match shape {
            Aggregate::Array { element, count } => {
                entry.size = self.size(element).saturating_mul(count);
                entry.align = self.align(element);
                entry.depth += self.depth(element);
                entry.leaves = self.leaf_count(element).saturating_mul(count);
            }
            Aggregate::Struct { ref members, packed } => {
                for &member in members {
                    let align = if packed { 1 } else { self.align(member) };
                    let offset = round_up(entry.size, align);
                    entry.offsets.push(offset);
                    entry.size = offset.saturating_add(self.size(member));
                    entry.align = entry.align.max(align);
                    entry.depth = entry.depth.max(self.depth(member) + 1);
                    entry.leaves = entry.leaves.saturating_add(self.leaf_count(member));
                }
                entry.size = round_up(entry.size, entry.align);
            }
        }
        let ty = Type::aggregate(self.entries.len() as u32);
        self.entries.push(entry);
        self.known.insert(shape, ty);
        ty
    }

    fn entry(&self, ty: Type) -> Option<&Entry> {
        ty.aggregate_index().map(|index| &self.entries[index])
    }

    pub fn shape(&self, ty: Type) -> Option<&Aggregate> {
        self.entry(ty).map(|entry| &entry.shape)
    }

    /// The distance in bytes between the elements of an array of this type.
    pub fn size(&self, ty: Type) -> u64 {
        self.entry(ty).map_or_else(|| ty.store_size().next_multiple_of(ty.align()).into(), |entry| entry.size)
    }

    pub fn align(&self, ty: Type) -> u32 {
        self.entry(ty).map_or_else(|| ty.align(), |entry| entry.align)
    }

    /// How deeply aggregates are nested in it.
    pub fn depth(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(0, |entry| entry.depth)
    }

    /// How many scalars and vectors it is made of.
    pub fn leaf_count(&self, ty: Type) -> u64 {
        self.entry(ty).map_or(1, |entry| entry.leaves)
    }

    pub fn member_count(&self, ty: Type) -> u64 {
        match self.shape(ty) {
            Some(Aggregate::Array { count, .. }) => *count,
            Some(Aggregate::Struct { members, .. }) => members.len() as u64,
            None => 0,
        }
    }

    /// The type and the offset of a member, if there is one of that index.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let entry = self.entry(ty).filter(|_| index < self.member_count(ty))?;
        Some(match &entry.shape {
            Aggregate::Array { element, .. } => (*element, self.size(*element).saturating_mul(index)),
            Aggregate::Struct { members, .. } => (members[index as usize], entry.offsets[index as usize]),
        })
    }

    /// The type and the offset of each member.
    pub fn members(&self, ty: Type) -> impl Iterator<Item = (Type, u64)> {
        (0..).map_while(move |index| self.member(ty, index))
    }
}

impl Type {
    /// The bytes that a store of a scalar or a vector writes.
    pub const fn store_size(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The natural alignment of a scalar or a vector.
    pub const fn align(self) -> u32 {
        let natural = self.store_size().next_power_of_two();
        if self.is_int() && !self.is_vector() && natural > 8 { 8 } else { natural }
    }

    /// The type of an offset from this pointer, or from each of this vector of pointers.
    pub const fn index_type(self) -> Type {
        self.with_element(match self.address_space().pointer_bits() {
            64 => Type::I64,
            128 => Type::int(48),
            _ => Type::I32,
        })
    }
}
