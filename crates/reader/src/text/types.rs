//! Reads types, including the typed pointers of older LLVM versions and of tinygrad.

use smallvec::SmallVec;
use wavelift_ir::{AddressSpace, Aggregate, Type};

use super::Parser;
use super::cursor::decimal;
use crate::MAX_NESTING;
use crate::build::{Node, Result};

/// A named type is read when it is first used, as its definition may name types that follow it.
#[derive(Clone, Copy)]
pub enum NamedType {
    At(Node),
    Read(Type),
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
    pub fn value_type(&mut self) -> Result<Type> {
        match self.ty()? {
            Type::VOID => self.cursor.fault("a value cannot have the type void"),
            ty => Ok(ty),
        }
    }

    fn at_pointer_suffix(&self) -> bool {
        let mut ahead = self.cursor;
        (!ahead.eat_word(b"addrspace") || ahead.skip_brackets().is_ok()) && ahead.peek() == b'*'
    }

    /// Runs `read` one level further down in a type or a constant.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.too_deep();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn too_deep<T>(&self) -> Result<T> {
        self.cursor.fault(format!("a type or a constant is nested deeper than the limit of {MAX_NESTING}"))
    }

    pub fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if !self.cursor.eat_word(b"addrspace") {
            return Ok(None);
        }
        self.cursor.expect(b'(')?;
        let number = self.cursor.number()?;
        self.cursor.expect(b')')?;
        match number.try_into() {
            Ok(number) => Ok(Some(AddressSpace(number))),
            Err(_) => self.cursor.fault(format!("there is no address space {number}")),
        }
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
            [b'i', digits @ ..] if let Some(bits) = decimal(digits) => {
                if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
                    return self.cursor.fault(format!("an integer must have from 1 to {} bits", Type::MAX_INT_BITS));
                }
                Type::int(bits as u32)
            }
            word @ (b"fp128" | b"x86_fp80" | b"ppc_fp128" | b"token" | b"metadata" | b"target" | b"opaque") => {
                return self.cursor.fault(format!("the type `{}` is not supported", word.escape_ascii()));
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
            if !(1..=Type::MAX_LANES.into()).contains(&lanes) {
                return self.cursor.fault(format!("a vector must have from 1 to {} elements", Type::MAX_LANES));
            }
            if element.is_vector() || element.is_aggregate() {
                return self.cursor.fault("the elements of a vector must be scalars");
            }
            return Ok(element.vector(lanes as u32));
        } else {
            self.cursor.expect(b'[')?;
            let (count, element) = self.count_and_element(b']')?;
            Aggregate::Array { element, count }
        };
        if angled {
            self.cursor.expect(b'>')?;
        }
        let aggregates = &mut self.builder.module.aggregates;
        let ty = aggregates.intern(shape);
        if aggregates.depth(ty) > MAX_NESTING { self.too_deep() } else { Ok(ty) }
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
