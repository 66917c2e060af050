//! A vector as a list of parts, and the ways between parts, elements and whole vectors.
//!
//! A part is one element, or a dword that holds two 16-bit or four 8-bit elements. It may have any type of its width,
//! and is cast only when an instruction needs it. Packing what was just unpacked gives the old part back, which is
//! how chains of inserts, extracts and shuffles come to nothing.

use smallvec::SmallVec;
use wavelift_ir::{Builder, Op, Type, Value};

pub type Parts = SmallVec<[Part; 16]>;
pub type Values = SmallVec<[Value; 16]>;

/// A value, or one element of a vector that stays whole.
#[derive(Clone, Copy, PartialEq)]
pub struct Part {
    value: Value,
    element: Option<u32>,
}

/// How many of the type's elements share a part.
pub fn per_part(ty: Type) -> u32 {
    match ty.element_bits() {
        bits @ (8 | 16) if ty.lanes() > 1 => 32 / bits,
        _ => 1,
    }
}

pub fn part_count(ty: Type) -> usize {
    ty.lanes().div_ceil(per_part(ty)) as usize
}

pub fn part_type(ty: Type) -> Type {
    if per_part(ty) > 1 { ty.vector(per_part(ty)) } else { ty.element() }
}

fn dwords_type(count: usize) -> Type {
    if count == 1 { Type::I32 } else { Type::I32.vector(count as u32) }
}

pub struct Packer<'a>(pub Builder<'a>);

impl Packer<'_> {
    /// The value as a part, traced back through casts and extractions.
    pub fn part(&self, value: Value) -> Part {
        let body = &*self.0.body;
        let value = body.resolve(value);
        match (body[value].op, body.operands(value)) {
            (Op::Bitcast, &[source]) if body.ty(value).bits() == 32 => self.part(source),
            (Op::ExtractElement, &[vector, index]) if body.ty(value).bits() >= 32 => {
                Part { value: vector, element: body.as_constant(index).map(|index| index as u32) }
            }
            _ => Part { value, element: None },
        }
    }

    pub fn is_undef(&self, part: Part) -> bool {
        self.0.body[part.value].op == Op::Undef
    }

    fn extract(&mut self, vector: Value, index: u32) -> Value {
        let index = self.0.body.constant(Type::I32, index.into());
        self.0.op(Op::ExtractElement, self.0.body.ty(vector).element(), &[vector, index])
    }

    fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        match self.0.body[value].op {
            Op::Undef => self.0.body.undef(ty),
            Op::Const(bits) if !ty.is_vector() => self.0.body.constant(ty, bits),
            _ => self.0.cast(Op::Bitcast, value, ty),
        }
    }

    /// The part as a value of a type of its width.
    pub fn typed(&mut self, part: Part, ty: Type) -> Value {
        let value = part.element.map_or(part.value, |index| self.extract(part.value, index));
        self.bitcast(value, ty)
    }

    /// One element of a vector of type `ty`.
    pub fn element(&mut self, parts: &[Part], ty: Type, index: u32) -> Value {
        let part = parts[(index / per_part(ty)) as usize];
        if per_part(ty) == 1 { self.typed(part, ty.element()) } else { self.unpack(part, ty, index % per_part(ty)) }
    }

    pub fn elements(&mut self, parts: &[Part], ty: Type) -> Values {
        (0..ty.lanes()).map(|index| self.element(parts, ty, index)).collect()
    }

    fn unpack(&mut self, dword: Part, ty: Type, lane: u32) -> Value {
        let (element, lanes) = (ty.element(), 32 / ty.element_bits());
        let inst = self.0.body[dword.value];
        match inst.op {
            Op::Undef => self.0.body.undef(element),
            Op::Const(bits) => self.0.body.constant(element, bits >> (lane * element.bits())),
            Op::BuildVector if dword.element.is_none() && inst.ty.lanes() == lanes => {
                self.bitcast(self.0.body.operand(dword.value, lane as usize), element)
            }
            _ => {
                let vector = self.typed(dword, element.vector(lanes));
                self.extract(vector, lane)
            }
        }
    }

    /// A dword from its first 8-bit or 16-bit elements.
    pub fn pack(&mut self, elements: &[Value]) -> Part {
        let body = &*self.0.body;
        let element = body.ty(elements[0]);
        let mut defined = (0..).zip(elements).filter(|&(_, &each)| body[each].op != Op::Undef);
        let constant = defined.clone().try_fold(0, |bits, (lane, &each)| {
            body.as_constant(each).map(|more| bits | more << (lane * element.bits()))
        });
        let source = |(lane, &each): (u32, &Value)| {
            let each = if body[each].op == Op::Bitcast { body.operand(each, 0) } else { each };
            let in_place = body[each].op == Op::ExtractElement
                && body.ty(body.operand(each, 0)).bits() == 32
                && body.as_constant(body.operand(each, 1)) == Some(lane.into());
            in_place.then(|| self.part(body.operand(each, 0)))
        };
        let value = match (defined.next().map(source), constant) {
            (None, _) => self.0.body.undef(Type::I32),
            (_, Some(bits)) => self.0.body.constant(Type::I32, bits),
            (Some(Some(first)), _) if defined.all(|each| source(each) == Some(first)) => return first,
            _ => {
                let mut elements = Values::from_slice(elements);
                elements.resize((32 / element.bits()) as usize, self.0.body.undef(element));
                self.0.op(Op::BuildVector, element.vector(elements.len() as u32), &elements)
            }
        };
        Part { value, element: None }
    }

    /// The parts of a vector of type `ty` with these elements.
    pub fn gather(&mut self, elements: &[Value], ty: Type) -> Parts {
        match per_part(ty) {
            1 => elements.iter().map(|&each| self.part(each)).collect(),
            count => elements.chunks(count as usize).map(|chunk| self.pack(chunk)).collect(),
        }
    }

    /// The parts of a vector that stays whole.
    pub fn split(&mut self, vector: Value) -> Parts {
        let ty = self.0.body.ty(vector);
        if per_part(ty) == 1 {
            return (0..ty.lanes()).map(|index| Part { value: vector, element: Some(index) }).collect();
        }
        match ty.bits() {
            32 => Parts::from_elem(self.part(vector), 1),
            bits if bits % 32 == 0 => {
                let dwords = self.0.op(Op::Bitcast, dwords_type(part_count(ty)), &[vector]);
                self.split(dwords)
            }
            _ => {
                let elements: Values = (0..ty.lanes()).map(|index| self.extract(vector, index)).collect();
                self.gather(&elements, ty)
            }
        }
    }

    /// A whole vector of type `ty` from its parts.
    pub fn join(&mut self, parts: &[Part], ty: Type) -> Value {
        let source = self.0.body.ty(parts[0].value);
        let in_order = |(index, &part)| part == Part { value: parts[0].value, element: Some(index) };
        if source.bits() == ty.bits() && (0..).zip(parts).all(in_order) {
            return self.bitcast(parts[0].value, ty);
        }
        match (per_part(ty), ty.bits()) {
            (2.., 32) => self.typed(parts[0], ty),
            (2.., bits) if bits % 32 == 0 => {
                let dwords = self.join(parts, dwords_type(parts.len()));
                self.bitcast(dwords, ty)
            }
            _ => {
                let elements = self.elements(parts, ty);
                self.0.op(Op::BuildVector, ty, &elements)
            }
        }
    }

    /// The parts of type `to` with the same bits. A scalar has one part.
    pub fn reinterpret(&mut self, parts: &[Part], from: Type, to: Type) -> Parts {
        let fits_dwords = |ty: Type| ty.is_pointer() || matches!(ty.element_bits(), 8 | 16 | 32 | 64);
        if from.element_bits() == to.element_bits() {
            parts.into()
        } else if fits_dwords(from) && fits_dwords(to) {
            let dwords = self.as_dwords(parts, from);
            self.of_dwords(&dwords, to)
        } else {
            let integer = self.as_integer(parts, from);
            self.of_integer(integer, to)
        }
    }

    fn as_dwords(&mut self, parts: &[Part], ty: Type) -> Parts {
        let mut dwords = Parts::new();
        for &part in parts {
            match part_type(ty).bits() {
                32 => dwords.push(part),
                ..32 => {
                    let element = self.typed(part, ty.element());
                    dwords.push(self.pack(&[element]));
                }
                bits => {
                    let value = self.typed(part, ty.element());
                    let halves = self.0.op(Op::Bitcast, dwords_type(bits as usize / 32), &[value]);
                    dwords.extend(self.split(halves));
                }
            }
        }
        dwords
    }

    fn of_dwords(&mut self, dwords: &[Part], ty: Type) -> Parts {
        let element = ty.element();
        let part = |chunk: &[Part]| {
            let value = match part_type(ty).bits() {
                32 => return chunk[0],
                ..32 => self.unpack(chunk[0], element, 0),
                _ => {
                    let halves = self.join(chunk, dwords_type(chunk.len()));
                    self.bitcast(halves, element)
                }
            };
            Part { value, element: None }
        };
        dwords.chunks(part_type(ty).dwords() as usize).map(part).collect()
    }

    /// All the bits of a value of type `ty`, as one integer.
    pub fn as_integer(&mut self, parts: &[Part], ty: Type) -> Value {
        let whole = Type::int(ty.bits());
        if matches!((ty.bits(), ty.element_bits()), (16, 8)) {
            return self.unpack(parts[0], whole, 0);
        }
        let mut result = None;
        for (index, element) in (0..).zip(self.elements(parts, ty)) {
            let bits = self.bitcast(element, Type::int(ty.element_bits()));
            let wide = self.0.cast(Op::ZExt, bits, whole);
            result = Some(result.map_or(wide, |below| {
                let shifted = self.shift(Op::Shl, wide, index * ty.element_bits());
                self.0.binary(Op::Or, below, shifted)
            }));
        }
        result.expect("a vector has an element")
    }

    pub fn of_integer(&mut self, integer: Value, ty: Type) -> Parts {
        if matches!((ty.bits(), ty.element_bits()), (16, 8)) {
            return Parts::from_elem(self.pack(&[integer]), 1);
        }
        let element = |index| {
            let shifted = if index == 0 { integer } else { self.shift(Op::LShr, integer, index * ty.element_bits()) };
            let bits = self.0.cast(Op::Trunc, shifted, Type::int(ty.element_bits()));
            self.bitcast(bits, ty.element())
        };
        let elements: Values = (0..ty.lanes()).map(element).collect();
        self.gather(&elements, ty)
    }

    fn shift(&mut self, op: Op, value: Value, amount: u32) -> Value {
        let ty = self.0.body.ty(value);
        let narrow = self.0.body.constant(Type::int(ty.bits().min(64)), amount.into());
        let amount = self.0.cast(Op::ZExt, narrow, ty);
        self.0.binary(op, value, amount)
    }
}
