//! Takes values apart and puts them together by bytes.
//!
//! It remembers what each joined value was made of. So a structure that is copied from variable to variable hands its
//! members on as they are, and a pointer among them can still be traced.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_ir::{Op, Type, Value};

use crate::emit::{Emit, Plain, Values};

#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: u32,
    pub value: Value,
}

#[derive(Default)]
pub struct Pieces {
    joined: FxHashMap<Value, SmallVec<[Piece; 4]>>,
}

/// Whether a value of this type is exactly its bytes, and few enough to be a vector of them.
pub fn is_divisible(ty: Type) -> bool {
    matches!(ty.element_bits(), 8 | 16 | 32 | 64) && ty.store_size() <= 256
}

/// The widest integer, up to a dword, whose size divides `bytes`.
fn unit(bytes: u32) -> Type {
    Type::int(8 << bytes.trailing_zeros().min(2))
}

fn units(unit: Type, bytes: u32) -> Type {
    if bytes == unit.store_size() { unit } else { unit.vector((bytes / unit.store_size()).min(Type::MAX_LANES)) }
}

pub fn type_of_size(bytes: u32) -> Type {
    units(unit(bytes), bytes)
}

/// `count` of a value's elements from the one at `first` on, when it is seen as a vector of `unit`.
fn elements(out: &mut Plain, value: Value, unit: Type, first: u32, count: u32) -> Values {
    let view = out.bitcast(value, units(unit, out.ty(value).store_size()));
    (first..first + count).map(|lane| if out.ty(view) == unit { view } else { out.element(view, lane) }).collect()
}

fn gather(out: &mut Plain, elements: &[Value], ty: Type) -> Value {
    let whole = match *elements {
        [only] => only,
        _ => out.op(Op::BuildVector, out.ty(elements[0]).vector(elements.len() as u32), elements),
    };
    out.bitcast(whole, ty)
}

impl Pieces {
    /// The part of type `ty` that lies `offset` bytes into `whole`.
    pub fn extract(&mut self, out: &mut Plain, whole: Value, offset: u32, ty: Type) -> Value {
        let (bytes, from) = (ty.store_size(), out.ty(whole));
        if from == ty {
            return whole;
        }
        if let Some(pieces) = self.joined.get(&whole).cloned() {
            let mut parts = SmallVec::new();
            for piece in pieces {
                let size = out.ty(piece.value).store_size();
                let (start, end) = (piece.offset.max(offset), (piece.offset + size).min(offset + bytes));
                if start < end {
                    let part = if end - start == size { out.ty(piece.value) } else { type_of_size(end - start) };
                    let value = self.extract(out, piece.value, start - piece.offset, part);
                    parts.push(Piece { offset: start - offset, value });
                }
            }
            return self.join(out, parts, ty);
        }
        if from.store_size() == bytes {
            return out.bitcast(whole, ty);
        }
        let is_element = from.element().store_size() == bytes && offset.is_multiple_of(bytes);
        let unit = if is_element { from.element() } else { unit(offset | bytes | from.store_size()) };
        let elements = elements(out, whole, unit, offset / unit.store_size(), bytes / unit.store_size());
        gather(out, &elements, ty)
    }

    /// The value of type `ty` that consists of these pieces, which are in order and leave no gap.
    pub fn join(&mut self, out: &mut Plain, pieces: SmallVec<[Piece; 4]>, ty: Type) -> Value {
        if let [only] = pieces[..] {
            return out.bitcast(only.value, ty);
        }
        let are_elements = pieces.iter().all(|piece| out.ty(piece.value) == ty.element());
        let offsets = pieces.iter().fold(ty.store_size(), |all, piece| all | piece.offset);
        let unit = if are_elements { ty.element() } else { unit(offsets) };
        let mut all = Values::new();
        for piece in &pieces {
            let count = out.ty(piece.value).store_size() / unit.store_size();
            all.extend(elements(out, piece.value, unit, 0, count));
        }
        let whole = gather(out, &all, ty);
        self.joined.insert(whole, pieces);
        whole
    }
}
