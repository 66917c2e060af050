//! Reads calls, and the attributes of calls, parameters and functions.

use smallvec::SmallVec;
use wavelift_ir::{AddressSpace, Flags, InlineAsm, Op, Param, ParamFlags, Type, Value};

use super::Parser;
use super::cursor::text;
use crate::build::{Attribute, Callee, Result, is_kernel_convention, set_pointee};

/// The attributes of a function as written: in place, and as the numbers of groups.
#[derive(Default)]
pub struct AttributeList<'a> {
    pub own: Vec<Attribute<'a>>,
    pub groups: SmallVec<[u64; 2]>,
}

/// Attributes of parameters and results that nothing here uses.
fn is_ignored_param_attribute(word: &[u8]) -> bool {
    matches!(
        word,
        b"noundef"
            | b"nonnull"
            | b"captures"
            | b"nocapture"
            | b"nofree"
            | b"immarg"
            | b"returned"
            | b"nofpclass"
            | b"dereferenceable"
            | b"dereferenceable_or_null"
            | b"sret"
            | b"elementtype"
            | b"initializes"
            | b"writable"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"noext"
            | b"nest"
            | b"allocalign"
            | b"allocptr"
            | b"alignstack"
    )
}

impl<'a> Parser<'a> {
    /// Says whether the convention, if there is one, is that of kernels.
    pub fn calling_convention(&mut self) -> Result<bool> {
        let word = self.cursor.peek_word();
        if !(word.ends_with(b"cc") || [&b"amdgpu_"[..], b"spir_", b"ptx_"].iter().any(|start| word.starts_with(start)))
        {
            return Ok(false);
        }
        is_kernel_convention(&text(self.cursor.word())).or_else(|fault| self.cursor.fault(fault))
    }

    /// Reads the attributes of a parameter or a result into `param`, and gives the value's range if one is stated.
    pub fn param_attributes(&mut self, param: &mut Param) -> Result<Option<(u64, u64)>> {
        let mut range = None;
        loop {
            let start = self.cursor;
            if start.peek() == b'"' {
                self.attribute()?;
                continue;
            } else if !start.peek().is_ascii_lowercase() {
                return Ok(range);
            }
            match self.cursor.word() {
                b"inreg" => param.flags |= ParamFlags::INREG,
                b"noalias" => param.flags |= ParamFlags::NOALIAS,
                b"readonly" | b"readnone" => param.flags |= ParamFlags::READONLY,
                b"writeonly" => param.flags |= ParamFlags::WRITEONLY,
                b"zeroext" => param.flags |= ParamFlags::ZEROEXT,
                b"signext" => param.flags |= ParamFlags::SIGNEXT,
                b"align" => {
                    let enclosed = self.cursor.eat(b'(');
                    param.align = Some(self.alignment()?);
                    if enclosed {
                        self.cursor.expect(b')')?;
                    }
                }
                word @ (b"byref" | b"byval") => {
                    self.cursor.expect(b'(')?;
                    let pointee = self.value_type()?;
                    self.cursor.expect(b')')?;
                    let flag = if word == b"byref" { ParamFlags::BYREF } else { ParamFlags::BYVAL };
                    set_pointee(param, flag, pointee, &self.builder.module.aggregates)
                        .or_else(|fault| self.cursor.fault(fault))?;
                }
                b"range" => {
                    self.cursor.expect(b'(')?;
                    let ty = self.value_type()?;
                    let [start, end] =
                        self.operands(|this| this.constant(ty))?.map(|bound| self.function.body.as_constant(bound));
                    self.cursor.expect(b')')?;
                    range = start.zip(end);
                }
                word if is_ignored_param_attribute(word) => {
                    if self.cursor.peek() == b'(' {
                        self.cursor.skip_brackets()?;
                    }
                }
                _ => {
                    self.cursor = start;
                    return Ok(range);
                }
            }
        }
    }

    /// `key`, `key(value)`, `key=value`, or the same with strings.
    pub fn attribute(&mut self) -> Result<Attribute<'a>> {
        let cursor = &mut self.cursor;
        let (line, is_string) = (cursor.line, cursor.peek() == b'"');
        let token = |cursor: &mut super::cursor::Cursor<'a>| match cursor.peek() {
            b'"' => cursor.string(),
            _ if cursor.peek_word().is_empty() => Err(cursor.unexpected("an attribute")),
            _ => Ok(cursor.word()),
        };
        let key = token(cursor)?;
        let value = if cursor.eat(b'=') {
            token(cursor)?
        } else if cursor.peek() == b'(' {
            cursor.skip_brackets()?
        } else {
            b""
        };
        Ok(Attribute { key: text(key), value: text(value), is_string, line })
    }

    /// What follows the parameters or arguments. Unless a body comes next, words count only on the same line.
    pub fn attribute_list(&mut self, before_body: bool) -> Result<AttributeList<'a>> {
        let mut list = AttributeList::default();
        loop {
            match self.cursor.peek() {
                b'#' if self.cursor.peek_at(1).is_ascii_digit() => {
                    self.cursor.advance(1);
                    list.groups.push(self.cursor.number()?);
                }
                // It matters only for exceptions.
                b'p' if self.cursor.eat_word(b"personality") => drop(self.typed_value()?),
                b'"' | b'a'..=b'z' | b'0'..=b'9' if before_body || !self.cursor.starts_line() => {
                    list.own.push(self.attribute()?);
                }
                _ => return Ok(list),
            }
        }
    }

    pub fn call(&mut self, flags: Flags) -> Result<Value> {
        let is_kernel = self.calling_convention()?;
        self.function.check_callable(is_kernel)?;
        let range = self.param_attributes(&mut Param::new(Type::VOID))?;
        let space = self.address_space()?.unwrap_or(AddressSpace::FLAT);
        let ty = self.ty()?;
        let value = if self.cursor.rest().starts_with(b"@llvm.") {
            self.call_intrinsic(ty, flags)?
        } else if self.cursor.eat_word(b"asm") {
            let (asm, arguments) = (self.inline_asm()?, self.arguments()?);
            self.function.at().op(Op::Asm(asm), ty, &arguments)
        } else {
            let (callee, mut operands) = (self.value(Type::pointer(space))?, self.arguments()?);
            operands.insert(0, callee);
            self.function.at().flagged(Op::Call, ty, flags, &operands)
        };
        self.attribute_list(false)?;
        if self.cursor.peek() == b'[' {
            self.cursor.skip_brackets()?;
        }
        let argument_align_log2 = std::mem::take(&mut self.argument_align_log2);
        self.function.note_call(&mut self.builder.module.notes, value, range, argument_align_log2);
        Ok(value)
    }

    fn call_intrinsic(&mut self, ty: Type, flags: Flags) -> Result<Value> {
        let name = self.cursor.name(b'@')?;
        let callee = match self.intrinsics.get(name) {
            Some(&callee) => callee,
            None => {
                let callee = Callee::named(&text(name)).or_else(|fault| self.cursor.fault(fault))?;
                *self.intrinsics.entry(name).or_insert(callee)
            }
        };
        let arguments = match callee {
            Callee::Ignored => self.cursor.skip_brackets().map(|_| SmallVec::new())?,
            Callee::ReadRegister => {
                self.cursor.expect(b'(').and_then(|()| self.cursor.expect_word(b"metadata"))?;
                let name = self.skip_node()?;
                return self.cursor.expect(b')').map(|()| self.function.read_register(ty, name));
            }
            _ => self.arguments()?,
        };
        self.function.call_intrinsic(&mut self.builder.module.aggregates, callee, ty, flags, &arguments)
    }

    fn inline_asm(&mut self) -> Result<u32> {
        let has_side_effects = self.cursor.eat_word(b"sideeffect");
        self.cursor.eat_word(b"alignstack");
        let text = self.cursor.text()?.into();
        self.cursor.expect(b',')?;
        let constraints = self.cursor.text()?.into();
        Ok(self.builder.add_asm(InlineAsm { text, constraints, has_side_effects }))
    }

    fn arguments(&mut self) -> Result<SmallVec<[Value; 8]>> {
        self.cursor.expect(b'(')?;
        let mut position = 0;
        self.list(b')', |this| {
            let ty = this.value_type()?;
            if this.cursor.peek() != b'%' {
                let mut param = Param::new(ty);
                this.param_attributes(&mut param)?;
                if let Some((slot, align)) = this.argument_align_log2.get_mut(position).zip(param.align) {
                    *slot = align.ilog2() as u8;
                }
            }
            position += 1;
            this.value(ty)
        })
    }
}
