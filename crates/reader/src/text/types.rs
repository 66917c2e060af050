//! Reads types, including the typed pointers of older LLVM versions and of tinygrad.

use smallvec::SmallVec;
use wavelift_ir::{AddressSpace, Aggregate, Type};

use super::Parser;
use super::cursor::decimal;
use crate::MAX_NESTING;
use crate::build::{Node, Result, types};

/// A named type is read when it is first used, as its definition may name types that follow it.
#[derive(Clone, Copy)]
pub enum NamedType {
    At(Node),
    Read(Type),
}

/// A short cut for the usual types as LLVM prints them, followed by a space or a comma. Gives the rest as well.
#[inline]
fn plain_type(text: &[u8]) -> Option<(Type, &[u8])> {
    let digit = |byte: &u8| u32::from(byte - b'0');
    let (lanes, text) = match text {
        [b'<', units @ b'1'..=b'9', b' ', b'x', b' ', rest @ ..] => (Some(digit(units)), rest),
        [b'<', tens @ b'1'..=b'9', units @ b'0'..=b'9', b' ', b'x', b' ', rest @ ..] => {
            (Some(10 * digit(tens) + digit(units)), rest)
        }
        _ => (None, text),
    };
    let (element, rest) = match text {
        [b'i', b'3', b'2', rest @ ..] => (Type::I32, rest),
        [b'i', b'6', b'4', rest @ ..] => (Type::I64, rest),
        [b'i', b'1', b'6', rest @ ..] => (Type::I16, rest),
        [b'i', b'1', rest @ ..] => (Type::I1, rest),
        [b'i', b'8', rest @ ..] => (Type::I8, rest),
        _ if let Some(rest) = text.strip_prefix(b"float") => (Type::F32, rest),
        _ if let Some(rest) = text.strip_prefix(b"half") => (Type::F16, rest),
        _ if let Some(rest) = text.strip_prefix(b"ptr addrspace(1)") => (Type::pointer(AddressSpace::GLOBAL), rest),
        _ if let Some(rest) = text.strip_prefix(b"ptr addrspace(3)") => (Type::pointer(AddressSpace::LDS), rest),
        _ => return None,
    };
    match (lanes, rest) {
        (None, [b' ' | b',', ..]) => Some((element, rest)),
        (Some(lanes), [b'>', rest @ ..]) if matches!(rest, [b' ' | b',', ..]) => {
            Some((types::vector(lanes.into(), element).ok()?, rest))
        }
        _ => None,
    }
}

impl Parser<'_> {
    /// Any type. A function type comes out as its result.
    pub fn ty(&mut self) -> Result<Type> {
        let mut ty = match self.cursor.peek() {
            b'<' | b'[' | b'{' | b'%' => self.nested(Self::composite_type)?,
            _ => self.simple_type()?,
        };
        loop {
            match self.cursor.peek() {
                b'(' => drop(self.cursor.skip_brackets()?),
                b'*' | b'a' if self.at_pointer_suffix() => {
                    ty = Type::pointer(self.address_space()?.unwrap_or(AddressSpace::FLAT));
                    self.cursor.expect(b'*')?;
                }
                _ => return Ok(ty),
            }
        }
    }

    /// A type that values can have.
    #[inline]
    pub fn value_type(&mut self) -> Result<Type> {
        let rest = self.cursor.rest();
        if let Some((ty, after)) = plain_type(rest)
            && !matches!(after, [b' ', ..=b' ' | b'*' | b'(' | b'a' | b';' | b'/', ..])
        {
            self.cursor.advance(rest.len() - after.len());
            return Ok(ty);
        }
        let ty = self.ty()?;
        self.checked(types::of_value(ty))
    }

    #[inline]
    fn checked(&self, ty: types::Checked) -> Result<Type> {
        ty.or_else(|fault| self.cursor.fault(fault))
    }

    fn at_pointer_suffix(&self) -> bool {
        let mut ahead = self.cursor;
        (!ahead.eat_word(b"addrspace") || ahead.skip_brackets().is_ok()) && ahead.peek() == b'*'
    }

    /// Runs `read` one level further down in a type or a constant.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.cursor.fault(types::too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if !self.cursor.eat_word(b"addrspace") {
            return Ok(None);
        }
        self.cursor.expect(b'(')?;
        let number = self.cursor.number()?;
        self.cursor.expect(b')')?;
        self.checked(types::pointer(number)).map(|ty| Some(ty.address_space()))
    }

    fn simple_type(&mut self) -> Result<Type> {
        let start = self.cursor;
        Ok(match self.cursor.word() {
            b"i32" => Type::I32,
            b"float" => Type::F32,
            b"ptr" => Type::pointer(self.address_space()?.unwrap_or(AddressSpace::FLAT)),
            b"half" => Type::F16,
            b"bfloat" => Type::BF16,
            b"double" => Type::F64,
            b"void" => Type::VOID,
            [b'i', digits @ ..] if let Some(bits) = decimal(digits) => self.checked(types::integer(bits))?,
            word @ (b"fp128" | b"x86_fp80" | b"ppc_fp128" | b"token" | b"metadata" | b"target" | b"opaque") => {
                self.checked(types::unsupported(&String::from_utf8_lossy(word)))?
            }
            _ => return Err(start.unexpected("a type")),
        })
    }

    fn composite_type(&mut self) -> Result<Type> {
        if self.cursor.peek() == b'%' {
            return self.named_type();
        }
        let angled = self.cursor.eat(b'<');
        let shape = if self.cursor.eat(b'{') {
            let members: SmallVec<[Type; 8]> = self.list(b'}', Self::value_type)?;
            Aggregate::Struct { members: members.into_vec(), packed: angled }
        } else if angled {
            let (lanes, element) = self.count_and_element(b'>')?;
            return self.checked(types::vector(lanes, element));
        } else {
            self.cursor.expect(b'[')?;
            let (count, element) = self.count_and_element(b']')?;
            Aggregate::Array { element, count }
        };
        if angled {
            self.cursor.expect(b'>')?;
        }
        let ty = types::aggregate(&mut self.builder.module.aggregates, shape);
        self.checked(ty)
    }

    fn count_and_element(&mut self, close: u8) -> Result<(u64, Type)> {
        let count = self.cursor.number()?;
        self.cursor.expect(b'x')?;
        let element = self.value_type()?;
        self.cursor.expect(close)?;
        Ok((count, element))
    }

    fn named_type(&mut self) -> Result<Type> {
        let name = self.cursor.name(b'%')?;
        match self.types.get(name) {
            // What a pointer points to does not matter, and may be opaque or hold that pointer.
            _ if self.at_pointer_suffix() => Ok(Type::I8),
            Some(&NamedType::Read(ty)) => Ok(ty),
            Some(&NamedType::At(definition)) => {
                let ty = self.elsewhere(definition, Self::value_type)?;
                self.types.insert(name, NamedType::Read(ty));
                Ok(ty)
            }
            None => self.cursor.fault(format!("the type `%{}` is not defined before this use", name.escape_ascii())),
        }
    }

    /// `%name = type ...`
    pub fn type_definition(&mut self) -> Result<()> {
        let name = self.cursor.name(b'%')?;
        self.cursor.expect(b'=')?;
        self.cursor.expect_word(b"type")?;
        if self.types.insert(name, NamedType::At(self.cursor.here())).is_some() {
            return self.cursor.fault(format!("the type `%{}` is defined twice", name.escape_ascii()));
        }
        let mut after = self.cursor;
        let packed = after.eat(b'<');
        if matches!(after.peek(), b'{' | b'[') {
            after.skip_brackets()?;
            self.cursor = after;
            if packed { self.cursor.expect(b'>') } else { Ok(()) }
        } else if self.cursor.eat_word(b"opaque") {
            Ok(())
        } else {
            self.value_type().map(drop)
        }
    }
}
