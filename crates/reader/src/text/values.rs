//! Reads operands: local names, symbols and constants. A constant expression becomes instructions.

use smallvec::SmallVec;
use wavelift_ir::{Aggregate, Block, Error, FloatTest, IntTest, Op, Type, Value};

use super::cursor::unescape;
use super::names::Name;
use super::{Parser, literals};
use crate::build::Result;

/// What a name that starts with `%` stands for in a function.
#[derive(Clone, Copy)]
pub enum Local {
    Value(Value),
    Block(Block),
    /// Used, but not yet defined. The value is a placeholder.
    ForwardValue(Value),
    /// With the line of its first use.
    ForwardBlock(Block, u32),
}

impl<'a> Parser<'a> {
    pub fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    pub fn value(&mut self, ty: Type) -> Result<Value> {
        if self.cursor.peek() != b'%' {
            return self.constant(ty);
        }
        let name = self.cursor.symbol(b'%')?;
        let slot = self.locals.slot(name);
        match *slot {
            Some(Local::Value(value) | Local::ForwardValue(value)) if self.function.body.ty(value) == ty => Ok(value),
            Some(Local::Value(value) | Local::ForwardValue(value)) => {
                Err(self.mismatch(self.function.line, name, self.function.body.ty(value), ty))
            }
            Some(_) => self.cursor.fault(format!("`%{name}` is a label, not a value")),
            None => {
                let placeholder = self.function.placeholder(ty);
                *slot = Some(Local::ForwardValue(placeholder));
                self.undefined += 1;
                Ok(placeholder)
            }
        }
    }

    #[cold]
    fn mismatch(&self, line: u32, name: Name, defined: Type, used: Type) -> Error {
        let [defined, used] = [defined, used].map(|ty| self.builder.module.aggregates.show(ty));
        Error::new(line, format!("`%{name}` has the type {defined}, but is used as {used}"))
    }

    /// Gives a value its name, or else the next number.
    pub fn define_value(&mut self, name: Option<Name<'a>>, value: Value) -> Result<()> {
        let name = self.next_name(name);
        match self.locals.slot(name).replace(Local::Value(value)) {
            None => Ok(()),
            Some(Local::ForwardValue(placeholder)) => {
                let body = &self.function.body;
                if body.ty(placeholder) != body.ty(value) {
                    return Err(self.mismatch(body[placeholder].line, name, body.ty(value), body.ty(placeholder)));
                }
                if body.resolve(value) == placeholder {
                    return self.function.fault(format!("`%{name}` is defined as itself"));
                }
                self.function.body.replace(placeholder, value);
                self.undefined -= 1;
                Ok(())
            }
            Some(Local::ForwardBlock(_, line)) => Err(Error::new(line, format!("`%{name}` is a value, not a label"))),
            Some(_) => self.function.fault(format!("`%{name}` is defined twice")),
        }
    }

    /// Starts the block of this name, or else of the next number.
    pub fn define_block(&mut self, name: Option<Name<'a>>, is_entry: bool) -> Result<()> {
        let name = self.next_name(name);
        let slot = self.locals.slot(name);
        match *slot {
            None if is_entry => {}
            None => self.function.block = self.function.body.add_block(),
            Some(Local::ForwardBlock(block, _)) => (self.function.block, self.undefined) = (block, self.undefined - 1),
            Some(Local::ForwardValue(_)) => return self.cursor.fault(format!("`%{name}` is a label, not a value")),
            Some(_) => return self.cursor.fault(format!("`%{name}` is defined twice")),
        }
        *slot = Some(Local::Block(self.function.block));
        Ok(())
    }

    fn next_name(&mut self, given: Option<Name<'a>>) -> Name<'a> {
        let name = given.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
        name
    }

    pub fn block(&mut self) -> Result<Block> {
        let line = self.cursor.line;
        let name = self.cursor.symbol(b'%')?;
        let slot = self.locals.slot(name);
        match *slot {
            Some(Local::Block(block) | Local::ForwardBlock(block, _)) => Ok(block),
            Some(_) => self.cursor.fault(format!("`%{name}` is a value, not a label")),
            None => {
                let block = self.function.body.add_block();
                *slot = Some(Local::ForwardBlock(block, line));
                self.undefined += 1;
                Ok(block)
            }
        }
    }

    /// Ends the scope of local names, all of which must be defined by now.
    pub fn close_scope(&mut self) -> Result<()> {
        let next = self.locals.empty_alike();
        let locals = std::mem::replace(&mut self.locals, next);
        self.next_number = 0;
        if self.undefined == 0 {
            return Ok(());
        }
        let undefined = locals.iter().filter_map(|(name, local)| match local {
            Local::ForwardValue(value) => Some((self.function.body[value].line, format!("the value `%{name}`"))),
            Local::ForwardBlock(_, line) => Some((line, format!("the label `%{name}`"))),
            _ => None,
        });
        undefined.min().map_or(Ok(()), |(line, what)| Err(Error::new(line, what + " is not defined")))
    }

    pub fn constant(&mut self, ty: Type) -> Result<Value> {
        let (start, is_scalar) = (self.cursor, !ty.is_vector());
        let body = &mut self.function.body;
        let found = match self.cursor.peek() {
            b'@' if ty.is_pointer() && is_scalar => {
                let name = self.cursor.name(b'@')?;
                Some(self.builder.address(&mut self.function, Name::new(name), ty))
            }
            b'<' | b'[' | b'{' => self.nested(|this| this.composite_constant(ty))?,
            b'0'..=b'9' | b'-' | b'+' | b'f' if ty.is_float() && is_scalar => {
                self.float_literal(ty)?.map(|bits| self.function.body.constant(ty, bits))
            }
            _ => match self.cursor.word() {
                word @ ([b'0'..=b'9' | b'-', ..] | [b'u', b'0', ..]) if ty.is_int() && is_scalar => {
                    match literals::short_integer(word).filter(|_| ty.fits_constant()) {
                        Some(bits) => Some(body.constant(ty, bits)),
                        None => literals::integer(word, ty.bits()).map(|limbs| body.wide_constant(ty, &limbs)),
                    }
                }
                word @ (b"true" | b"false") if ty == Type::I1 => Some(body.constant(ty, (word == b"true").into())),
                b"poison" | b"undef" => Some(body.undef(ty)),
                b"zeroinitializer" => Some(body.zero(ty)),
                b"null" if ty.is_pointer() && is_scalar => Some(body.zero(ty)),
                b"c" => self.string_constant(ty)?,
                word => self.nested(|this| this.constant_expression(word, ty))?,
            },
        };
        let found = found.filter(|&value| self.function.body.ty(value) == ty);
        found.ok_or_else(|| start.unexpected(&format!("a value of type {}", self.builder.module.aggregates.show(ty))))
    }

    pub fn float_literal(&mut self, ty: Type) -> Result<Option<u64>> {
        let rest = self.cursor.rest();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        self.cursor.advance(length);
        let payload = if rest[..length].ends_with(b"nan") && self.cursor.peek() == b'(' {
            Some(self.cursor.skip_brackets()?)
        } else {
            None
        };
        let text = |bytes| str::from_utf8(bytes).unwrap_or_default();
        Ok(literals::float(text(&rest[..length]), payload.map(text), ty))
    }

    fn typed_constant(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// None if it does not have the type `ty`; likewise the next two.
    fn composite_constant(&mut self, ty: Type) -> Result<Option<Value>> {
        let angled = self.cursor.eat(b'<');
        let close = if self.cursor.eat(b'{') {
            b'}'
        } else if angled {
            b'>'
        } else {
            self.cursor.expect(b'[').map(|()| b']')?
        };
        let members: SmallVec<[Value; 16]> = self.list(close, Self::typed_constant)?;
        if angled && close == b'}' {
            self.cursor.expect(b'>')?;
        }
        let composed = self.function.compose_checked(&self.builder.module.aggregates, ty, &members);
        Ok(composed.filter(|_| ty.is_vector() == (close == b'>')))
    }

    fn string_constant(&mut self, ty: Type) -> Result<Option<Value>> {
        let (bytes, body) = (unescape(self.cursor.string()?), &mut self.function.body);
        let shape = Aggregate::Array { element: Type::I8, count: bytes.len() as u64 };
        let members: Vec<Value> = bytes.iter().map(|&byte| body.constant(Type::I8, byte.into())).collect();
        Ok((self.builder.module.aggregates.shape(ty) == Some(&shape)).then(|| body.constant_parts(ty, &members)))
    }

    pub fn constant_expression(&mut self, word: &[u8], ty: Type) -> Result<Option<Value>> {
        let op = match word {
            b"icmp" => self.cursor.keyword(IntTest::named).map(Op::ICmp),
            b"fcmp" => self.cursor.keyword(FloatTest::named).map(Op::FCmp),
            b"ptrtoaddr" => Some(Op::PtrToInt),
            _ => Op::named(word).filter(|op| op.is_cast() || op.is_binary() || matches!(op, Op::PtrAdd | Op::Select)),
        };
        if op.is_none() && word != b"splat" {
            return Ok(None);
        }
        let flags = self.flags();
        if self.cursor.eat_word(b"inrange") {
            self.cursor.skip_brackets()?;
        }
        self.cursor.expect(b'(')?;
        let value = match op {
            Some(Op::PtrAdd) => self.element_pointer(flags, Self::typed_constant)?,
            Some(op) if op.is_cast() => self.cast(op, flags, Self::typed_constant)?,
            Some(Op::Select) => {
                let operands = self.operands::<3>(Self::typed_constant)?;
                self.function.at().op(Op::Select, ty, &operands)
            }
            Some(op) => {
                let operands = self.operands::<2>(Self::typed_constant)?;
                self.function.at().flagged(op, ty, flags, &operands)
            }
            None => {
                let element = self.typed_constant()?;
                if !ty.is_vector() || self.function.body.ty(element) != ty.element() {
                    return Ok(None);
                }
                self.function.compose(ty, &vec![element; ty.lanes() as usize])
            }
        };
        self.cursor.expect(b')').map(|()| Some(value))
    }
}
