//! Lays a global's initialiser out as bytes and relocations.

use wavelift_ir::{AddressSpace, Aggregate, Body, Contents, Module, Op, Relocation, Symbol, Value};

const TOO_HARD: &str = "the initialiser holds an expression that is neither a number nor an address plus a constant";

struct Image<'a> {
    module: &'a Module,
    body: &'a Body,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

pub fn contents(module: &Module, body: &Body, value: Value) -> Result<Contents, &'static str> {
    if body[value].op == Op::Undef {
        return Ok(Contents::Undefined);
    }
    let mut image = Image { module, body, bytes: Vec::new(), relocations: Vec::new() };
    image.write(value, 0)?;
    image.relocations.sort_by_key(|relocation| relocation.offset);
    Ok(Contents::Data { bytes: image.bytes, relocations: image.relocations })
}

impl Image<'_> {
    /// Positions are in bits, as the elements of a vector need not fill whole bytes.
    fn write(&mut self, mut value: Value, position: u64) -> Result<(), &'static str> {
        let (body, aggregates) = (self.body, &self.module.aggregates);
        let ty = body.ty(value);
        let stride = match aggregates.shape(ty) {
            Some(&Aggregate::Array { element, .. }) => Some(8 * aggregates.size(element)),
            Some(Aggregate::Struct { .. }) => None,
            None => Some(if ty.is_vector() { ty.element_bits().into() } else { 64 }),
        };
        let offset = |index: u64| match stride {
            Some(stride) => index * stride,
            None => aggregates.member(ty, index).map_or(0, |(_, offset)| 8 * offset),
        };
        while let Op::InsertValue(index) = body[value].op {
            self.write(body.operand(value, 1), position + offset(index.into()))?;
            value = body.operand(value, 0);
        }
        if matches!(body[value].op, Op::ConstParts | Op::BuildVector) {
            return (0..).zip(body.operands(value)).try_for_each(|(index, &part)| match body.as_constant(part) {
                Some(number) => {
                    self.write_number(number, position + offset(index));
                    Ok(())
                }
                None => self.write(part, position + offset(index)),
            });
        }
        match self.evaluate(value)? {
            (None, number) => self.write_number(number as u64 & wavelift_ir::low_mask(ty.bits()), position),
            (Some(symbol), addend) => {
                let space = if ty.is_pointer() { ty.address_space() } else { self.module.space(symbol) };
                if space.pointer_bits() != ty.bits() {
                    return Err(TOO_HARD);
                }
                self.relocations.push(Relocation { offset: position / 8, symbol, addend, space });
            }
        }
        Ok(())
    }

    /// Zeros at the end are left out.
    fn write_number(&mut self, number: u64, position: u64) {
        let (bits, at) = (u128::from(number) << (position % 8), (position / 8) as usize);
        let length = (u128::BITS - bits.leading_zeros()).div_ceil(8) as usize;
        if length > 0 {
            self.bytes.resize(self.bytes.len().max(at + length), 0);
            self.bytes[at..][..length].iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, own)| *byte |= own);
        }
    }

    /// A scalar, as a number or as an offset from a symbol.
    fn evaluate(&self, value: Value) -> Result<(Option<Symbol>, i64), &'static str> {
        let (body, ty) = (self.body, self.body.ty(value));
        let operand = |at: usize| self.evaluate(body.operand(value, at));
        match body[value].op {
            Op::Const(bits) => Ok((None, bits as i64)),
            Op::Zero | Op::Undef => Ok((None, 0)),
            Op::Address(symbol) => Ok((Some(symbol), 0)),
            _ if !ty.fits_constant() => Err(TOO_HARD),
            Op::PtrAdd | Op::Add => match (operand(0)?, body.as_signed(body.operand(value, 1))) {
                ((symbol, base), Some(offset)) => Ok((symbol, base.wrapping_add(offset))),
                _ => Err(TOO_HARD),
            },
            Op::AddrSpaceCast | Op::PtrToInt | Op::IntToPtr | Op::Bitcast
                if body.ty(body.operand(value, 0)).bits() == ty.bits() =>
            {
                operand(0)
            }
            // Null is 0 in the flat space, but -1 in LDS and scratch.
            Op::AddrSpaceCast
                if operand(0)? == (None, 0)
                    && matches!(ty.address_space(), AddressSpace::LDS | AddressSpace::PRIVATE) =>
            {
                Ok((None, -1))
            }
            _ => Err(TOO_HARD),
        }
    }
}
