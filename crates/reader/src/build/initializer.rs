//! Lays a global's initialiser out as bytes and relocations.

use wavelift_ir::{AddressSpace, Body, Contents, Module, Op, Relocation, Symbol, Value};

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
        let offset = |index: u64| match aggregates.member(ty, index) {
            Some((_, offset)) => 8 * offset,
            None => index * u64::from(if ty.is_vector() { ty.element_bits() } else { 64 }),
        };
        while let Op::InsertValue(index) = body[value].op {
            self.write(body.operand(value, 1), position + offset(index.into()))?;
            value = body.operand(value, 0);
        }
        if matches!(body[value].op, Op::ConstParts | Op::BuildVector) {
            return (0..)
                .zip(body.operands(value))
                .try_for_each(|(index, &part)| self.write(part, position + offset(index)));
        }
        match self.evaluate(value)? {
            (None, number) => {
                let mut bits = u128::from(number as u64 & wavelift_ir::low_mask(ty.bits())) << (position % 8);
                let mut at = (position / 8) as usize;
                while bits != 0 {
                    self.bytes.resize(self.bytes.len().max(at + 1), 0);
                    self.bytes[at] |= bits as u8;
                    (bits, at) = (bits >> 8, at + 1);
                }
            }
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
