//! The numbered values: the module's symbols and constants, then those of the function being read.
//!
//! A constant stays a record until an instruction uses it, and is then built just as its text would be.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_ir::{Flags, InlineAsm, Op, Type, Value};

use super::Reader;
use super::codes::{self, constant as code};
use super::stream::{Block, Fields, damaged, signed, string};
use crate::MAX_NESTING;
use crate::build::{Result, types};

#[derive(Clone, Copy)]
pub enum Slot {
    /// By its index among the reader's symbols.
    Symbol(usize),
    Constant(Constant),
    Local(Value),
}

#[derive(Clone, Copy)]
pub struct Constant {
    pub ty: u64,
    pub code: u64,
    start: usize,
    end: usize,
    /// What it was last built as, and in which body.
    built: Option<(u32, Value)>,
}

impl Constant {
    pub fn fields(&self) -> Range<usize> {
        self.start..self.end
    }
}

#[derive(Default)]
pub struct Values {
    pub slots: Vec<Slot>,
    /// Of all constants.
    pub fields: Vec<u64>,
    /// Placeholders for the values that were used before their definitions.
    pub forward: FxHashMap<usize, Value>,
    /// Changes whenever another body is built.
    pub body: u32,
    /// How many more parts of constants may be built. Constants share parts, so a few records can spell very many.
    pub allowance: usize,
}

impl Values {
    pub fn read_constants(&mut self, mut block: Block) -> Result<()> {
        let mut ty = u64::MAX;
        while block.next_record()? {
            if block.code == code::SET_TYPE {
                ty = Fields(&block.fields).next()?;
            } else {
                let start = self.fields.len();
                self.fields.extend_from_slice(&block.fields);
                let constant = Constant { ty, code: block.code, start, end: self.fields.len(), built: None };
                self.slots.push(Slot::Constant(constant));
            }
        }
        Ok(())
    }

    /// The inline assembly that a value is, if it is any.
    pub fn inline_asm(&self, number: usize) -> Result<Option<InlineAsm>> {
        let Some(Slot::Constant(record @ Constant { code: code::INLINE_ASM, .. })) = self.slots.get(number) else {
            return Ok(None);
        };
        let mut fields = Fields(&self.fields[record.fields()]);
        let [_, flags] = fields.array()?;
        let mut text = || fields.next().and_then(|length| fields.take(length)).map(string);
        Ok(Some(InlineAsm { text: text()?, constraints: text()?, has_side_effects: flags & 1 == 1 }))
    }
}

impl Reader<'_> {
    /// A value that is defined already.
    #[inline]
    pub(super) fn value(&mut self, number: usize) -> Result<Value> {
        match self.values.slots.get(number) {
            Some(&Slot::Local(value)) => Ok(value),
            _ => self.constant(number as u64, 0),
        }
    }

    /// A value of a known type, which may be defined later.
    #[inline]
    pub(super) fn value_of_type(&mut self, number: usize, ty: Type) -> Result<Value> {
        let value = if number < self.values.slots.len() {
            self.value(number)?
        } else {
            *self.values.forward.entry(number).or_insert_with(|| self.function.placeholder(ty))
        };
        if self.function.body.ty(value) == ty { Ok(value) } else { damaged("a value is used as another type") }
    }

    /// Gives a value the next number.
    pub(super) fn define(&mut self, value: Value) -> Result<()> {
        if !self.values.forward.is_empty()
            && let Some(placeholder) = self.values.forward.remove(&self.values.slots.len())
        {
            let body = &mut self.function.body;
            if body.ty(placeholder) != body.ty(value) || body.resolve(value) == placeholder {
                return damaged("a value's definition does not fit its earlier use");
            }
            body.replace(placeholder, value);
        }
        self.values.slots.push(Slot::Local(value));
        Ok(())
    }

    /// `depth` counts the constants that this one is a part of.
    pub(super) fn constant(&mut self, number: u64, depth: u32) -> Result<Value> {
        let mut record = match self.values.slots.get(number as usize) {
            Some(&Slot::Symbol(index)) => return Ok(self.address(index)),
            Some(&Slot::Constant(Constant { built: Some((body, value)), .. })) if body == self.values.body => {
                return Ok(value);
            }
            Some(&Slot::Constant(record)) => record,
            _ => return damaged("a record names no value"),
        };
        if depth == MAX_NESTING {
            return self.function.fault(types::too_deep());
        }
        let ty = self.types.value_type(record.ty)?;
        let Some(allowance) = self.values.allowance.checked_sub(record.fields().len() + ty.lanes() as usize) else {
            return self.function.fault("the constants, written out, are far larger than the bitcode");
        };
        self.values.allowance = allowance;
        let fields: SmallVec<[u64; 16]> = self.values.fields[record.fields()].into();
        let built = self.build_constant(record.code, ty, &fields, depth + 1)?;
        let Some(value) = built.filter(|&value| self.function.body.ty(value) == ty) else {
            return damaged("a constant does not fit its type");
        };
        // An expression must stand in each block that uses it, and later passes walk an aggregate as a tree.
        if self.function.body[value].op.is_constant() && !ty.is_aggregate() {
            record.built = Some((self.values.body, value));
            self.values.slots[number as usize] = Slot::Constant(record);
        }
        Ok(value)
    }

    fn build_constant(&mut self, code: u64, ty: Type, fields: &[u64], depth: u32) -> Result<Option<Value>> {
        let (body, aggregates) = (&mut self.function.body, &self.builder.module.aggregates);
        let scalar = match (code, fields) {
            (code::NULL, _) => return Ok(Some(body.zero(ty))),
            (code::UNDEF | code::POISON, _) => return Ok(Some(body.undef(ty))),
            (code::INTEGER, &[field]) if ty.is_int() => body.splat(ty.element(), signed(field) as i64),
            (code::FLOAT, &[bits]) if ty.is_float() => body.constant(ty.element(), bits),
            (code::WIDE_INTEGER, _) if ty.is_int() => {
                body.wide_constant(ty.element(), &fields.iter().map(|&limb| signed(limb)).collect::<Vec<_>>())
            }
            (code::DATA | code::STRING | code::C_STRING, _) => {
                let element = aggregates.member(ty, 0).map_or(ty.element(), |(element, _)| element);
                if !element.fits_constant() {
                    return Ok(None);
                }
                let numbers = fields.iter().copied().chain((code == code::C_STRING).then_some(0));
                let members: Vec<Value> = numbers.map(|bits| body.constant(element, bits)).collect();
                return Ok(self.function.compose_checked(aggregates, ty, &members));
            }
            (code::AGGREGATE, _) => {
                let members = self.constants(fields.iter(), depth)?;
                return Ok(self.function.compose_checked(&self.builder.module.aggregates, ty, &members));
            }
            _ => return self.expression(code, ty, fields, depth),
        };
        Ok(Some(if ty.is_vector() { body.constant_parts(ty, &vec![scalar; ty.lanes() as usize]) } else { scalar }))
    }

    fn constants<'r>(&mut self, numbers: impl Iterator<Item = &'r u64>, depth: u32) -> Result<Vec<Value>> {
        numbers.map(|&number| self.constant(number, depth)).collect()
    }

    fn expression(&mut self, code: u64, ty: Type, fields: &[u64], depth: u32) -> Result<Option<Value>> {
        let (op, operands, flags) = match (code, fields) {
            (code::CAST, &[op, _, operand]) if let Some(op) = codes::cast(op) => {
                let operand = self.constant(operand, depth)?;
                return self.function.cast(op, Flags::empty(), operand, ty).map(Some);
            }
            (code::BINARY, &[op, _, _, ref flags @ ..]) => (codes::binary(op, ty), &fields[1..3], flags),
            (code::COMPARE, &[_, _, _, test]) => (codes::comparison(test), &fields[1..3], &[][..]),
            (code::SELECT, [_, _, _]) => (Some(Op::Select), fields, &[][..]),
            (code::PLAIN_GEP | code::INBOUNDS_GEP | code::GEP_WITH_INDEX | code::GEP_WITH_RANGE | code::GEP, _) => {
                return self.constant_element_pointer(code, Fields(fields), depth);
            }
            _ => return self.function.fault(format!("the constant with code {code} is not supported")),
        };
        let operands = self.constants(operands.iter(), depth)?;
        Ok(op.map(|op| self.function.at().flagged(op, ty, codes::flags(op, Fields(flags).optional()), &operands)))
    }

    fn constant_element_pointer(&mut self, code: u64, mut fields: Fields, depth: u32) -> Result<Option<Value>> {
        let element = self.types.value_type(fields.next()?)?;
        let flags = match code {
            code::PLAIN_GEP => 0,
            code::INBOUNDS_GEP => 1,
            code::GEP_WITH_INDEX => fields.next()? & 1,
            _ => fields.next()?,
        };
        if code == code::GEP_WITH_RANGE {
            fields.next().and_then(|bits| fields.range(bits))?;
        }
        // Each operand follows its type.
        let operands = self.constants(fields.0.iter().skip(1).step_by(2), depth)?;
        let Some((&base, indices)) = operands.split_first() else { return Ok(None) };
        let (aggregates, flags) = (&self.builder.module.aggregates, codes::flags(Op::PtrAdd, flags));
        self.function.element_pointer(aggregates, flags, element, base, indices).map(Some)
    }
}
