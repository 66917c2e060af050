//! Reads the blocks and instructions of a function.

use smallvec::SmallVec;
use wavelift_ir::{Access, AddressSpace, AtomicOp, Block, Flags, FloatTest, IntTest, Op, Ordering, Type, Value};

use super::Parser;
use super::names::Name;
use crate::build::{Incoming, Result, alignment, scoped};

impl<'a> Parser<'a> {
    /// From after `{` to after `}`.
    pub fn blocks(&mut self) -> Result<()> {
        let mut is_entry = true;
        loop {
            let label = self.label()?;
            self.define_block(label, std::mem::take(&mut is_entry))?;
            while !self.statement()? {}
            while self.cursor.peek() == b'u' && self.cursor.eat_word(b"uselistorder") {
                self.skip_line()?;
            }
            if self.cursor.eat(b'}') {
                return self.close_scope();
            }
        }
    }

    fn label(&mut self) -> Result<Option<Name<'a>>> {
        let mut after = self.cursor;
        let name = if after.peek() == b'"' { after.string()? } else { after.word() };
        let found = after.eat(b':');
        if found {
            self.cursor = after;
        }
        Ok(found.then(|| Name::new(name)))
    }

    /// Reads an instruction with its name and metadata, and says whether it ends the block.
    fn statement(&mut self) -> Result<bool> {
        self.function.line = self.cursor.line;
        let mut name = None;
        if self.cursor.peek() == b'%' {
            name = Some(self.cursor.symbol(b'%')?);
            self.cursor.expect(b'=')?;
        } else if self.cursor.rest().starts_with(b"#dbg_") {
            self.cursor.name(b'#')?;
            return self.cursor.skip_brackets().map(|_| false);
        }
        let first = self.function.body[self.function.block].insts.len();
        let value = self.instruction()?;
        if self.cursor.peek() == b',' {
            self.attachments(value, first)?;
        }
        let inst = self.function.body[value];
        if inst.ty != Type::VOID {
            self.define_value(name, value)?;
        } else if let Some(name) = name {
            return self.function.fault(format!("`%{name}` names an instruction that has no result"));
        }
        Ok(inst.op.is_terminator())
    }

    fn instruction(&mut self) -> Result<Value> {
        let start = self.cursor;
        let word = self.cursor.word();
        if self.cursor.peek() == b':' || start.peek() == b'}' {
            return Err(start.unexpected("a terminator such as `br` or `ret` at the end of the block"));
        }
        if let Some(op) = Op::named(word) {
            return self.operation(op);
        }
        match word {
            b"load" => self.load(),
            b"store" => self.store(),
            b"icmp" => self.comparison(|word| IntTest::named(word).map(Op::ICmp)),
            b"fcmp" => self.comparison(|word| FloatTest::named(word).map(Op::FCmp)),
            b"tail" | b"musttail" | b"notail" => {
                self.cursor.expect_word(b"call").and_then(|()| self.operation(Op::Call))
            }
            b"extractvalue" => {
                let (from, path) = (self.typed_value()?, self.path()?);
                self.function.extract_value(&self.builder.module.aggregates, from, &path)
            }
            b"insertvalue" => {
                let ([into, member], path) = (self.operands(Self::typed_value)?, self.path()?);
                self.function.insert_value(&self.builder.module.aggregates, into, member, &path)
            }
            b"ptrtoaddr" => self.cast(Op::PtrToInt, Flags::empty(), Self::typed_value),
            b"alloca" => self.alloca(),
            b"atomicrmw" => self.atomic_rmw(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => {
                let access = self.ordering(Access::default())?;
                Ok(self.function.at().op(Op::Fence(access), Type::VOID, &[]))
            }
            b"invoke" | b"callbr" | b"indirectbr" | b"resume" | b"landingpad" | b"va_arg" => {
                self.function.unsupported(&String::from_utf8_lossy(word))
            }
            _ => Err(start.unexpected("an instruction")),
        }
    }

    /// An instruction whose keyword alone gives its operation.
    fn operation(&mut self, op: Op) -> Result<Value> {
        let flags = self.flags();
        match op {
            _ if op.is_binary() => {
                let (ty, operands) = self.two_of_a_type()?;
                Ok(self.function.at().flagged(op, ty, flags, &operands))
            }
            _ if op.is_cast() => self.cast(op, flags, Self::typed_value),
            Op::PtrAdd => self.element_pointer(flags, Self::typed_value),
            Op::Call => self.call(flags),
            Op::Phi => self.phi(flags),
            Op::Select => self.plain(op, flags, |[_, ty, _]| ty),
            Op::ExtractElement => self.plain(op, flags, |[vector, _]| vector.element()),
            Op::InsertElement => self.plain(op, flags, |[vector, _, _]| vector),
            Op::Shuffle => self.plain(op, flags, |[vector, _, mask]| mask.with_element(vector.element())),
            Op::Branch => self.branch(),
            Op::Switch => self.switch(),
            Op::Return => {
                let ty = self.ty()?;
                let result = if ty == Type::VOID { None } else { Some(self.value(ty)?) };
                Ok(self.function.terminate(op, result.as_slice(), &[]))
            }
            Op::Unreachable => Ok(self.function.terminate(op, &[], &[])),
            _ => self.plain(op, flags, |[ty]| ty),
        }
    }

    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        // Most often a type follows, and its first two bytes say so.
        while !matches!(self.cursor.rest(), [b'i', b'0'..=b'9', ..] | [b'<' | b'p' | b'h', ..] | [b'f', b'l', ..])
            && let Some(flag) =
                self.cursor.keyword(|word| if word == b"nusw" { Some(Flags::NSW) } else { Flags::named(word) })
        {
            flags |= flag;
        }
        flags
    }

    /// `N` operands with commas between them.
    pub fn operands<const N: usize>(&mut self, read: impl Fn(&mut Self) -> Result<Value>) -> Result<[Value; N]> {
        let mut operands = [read(self)?; N];
        for operand in &mut operands[1..] {
            self.cursor.expect(b',')?;
            *operand = read(self)?;
        }
        Ok(operands)
    }

    fn plain<const N: usize>(&mut self, op: Op, flags: Flags, result: impl Fn([Type; N]) -> Type) -> Result<Value> {
        let operands = self.operands::<N>(Self::typed_value)?;
        let ty = result(operands.map(|operand| self.function.body.ty(operand)));
        Ok(self.function.at().flagged(op, ty, flags, &operands))
    }

    fn two_of_a_type(&mut self) -> Result<(Type, [Value; 2])> {
        let ty = self.value_type()?;
        Ok((ty, self.operands(|this| this.value(ty))?))
    }

    fn comparison(&mut self, test: impl Fn(&[u8]) -> Option<Op>) -> Result<Value> {
        let flags = self.flags();
        let op = self.cursor.keyword(test).ok_or_else(|| self.cursor.unexpected("a condition"))?;
        let (ty, operands) = self.two_of_a_type()?;
        Ok(self.function.at().flagged(op, ty.with_element(Type::I1), flags, &operands))
    }

    pub fn cast(&mut self, op: Op, flags: Flags, read: impl Fn(&mut Self) -> Result<Value>) -> Result<Value> {
        let value = read(self)?;
        self.cursor.expect_word(b"to")?;
        let ty = self.value_type()?;
        self.function.cast(op, flags, value, ty)
    }

    pub fn element_pointer(&mut self, flags: Flags, read: impl Fn(&mut Self) -> Result<Value>) -> Result<Value> {
        let element = self.value_type()?;
        self.cursor.expect(b',')?;
        let base = read(self)?;
        let mut indices: SmallVec<[Value; 4]> = SmallVec::new();
        while self.cursor.eat_operand_comma() {
            self.cursor.eat_word(b"inrange");
            indices.push(read(self)?);
        }
        self.function.element_pointer(&self.builder.module.aggregates, flags, element, base, &indices)
    }

    /// The indices of `extractvalue` or `insertvalue`.
    fn path(&mut self) -> Result<SmallVec<[u32; 4]>> {
        let mut path = SmallVec::new();
        while self.cursor.eat_operand_comma() {
            path.push(self.cursor.number()?.try_into().unwrap_or(u32::MAX));
        }
        if path.is_empty() { Err(self.cursor.unexpected("an index")) } else { Ok(path) }
    }

    fn phi(&mut self, flags: Flags) -> Result<Value> {
        let ty = self.value_type()?;
        let first_constant = self.function.body[self.function.block].insts.len();
        let mut entries: SmallVec<[Incoming; 4]> = SmallVec::new();
        while self.cursor.eat(b'[') {
            let value = self.value(ty)?;
            self.cursor.expect(b',')?;
            entries.push((value, self.block()?));
            self.cursor.expect(b']')?;
            if !self.cursor.eat_operand_comma() {
                break;
            }
        }
        self.function.phi(ty, flags, &entries, first_constant)
    }

    /// `, label %name`
    fn target(&mut self) -> Result<Block> {
        self.cursor.expect(b',')?;
        self.cursor.expect_word(b"label")?;
        self.block()
    }

    fn branch(&mut self) -> Result<Value> {
        if self.cursor.eat_word(b"label") {
            let target = self.block()?;
            return Ok(self.function.terminate(Op::Jump, &[], &[target]));
        }
        let (condition, targets) = (self.typed_value()?, [self.target()?, self.target()?]);
        Ok(self.function.terminate(Op::Branch, &[condition], &targets))
    }

    fn switch(&mut self) -> Result<Value> {
        let (mut operands, mut targets) = (vec![self.typed_value()?], vec![self.target()?]);
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            operands.push(self.typed_value()?);
            targets.push(self.target()?);
        }
        Ok(self.function.terminate(Op::Switch, &operands, &targets))
    }

    /// The number after `align`.
    pub fn alignment(&mut self) -> Result<u32> {
        alignment(self.cursor.number()?).or_else(|fault| self.cursor.fault(fault))
    }

    fn alloca(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        let (mut count, mut align, mut space) = (None, self.builder.module.aggregates.align(ty), AddressSpace::FLAT);
        while self.cursor.eat_operand_comma() {
            if self.cursor.eat_word(b"align") {
                align = self.alignment()?;
            } else if let Some(given) = self.address_space()? {
                space = given;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        self.function.alloca(self.builder.module.aggregates.size(ty), count, align, space)
    }

    /// Adds `syncscope(...)`, if it is there, and an ordering.
    fn ordering(&mut self, mut access: Access) -> Result<Access> {
        if self.cursor.eat_word(b"syncscope") {
            self.cursor.expect(b'(')?;
            let name = self.cursor.string()?;
            self.cursor.expect(b')')?;
            access = scoped(access, name).or_else(|fault| self.cursor.fault(fault))?;
        }
        access.ordering = self.cursor.keyword(Ordering::named).ok_or_else(|| self.cursor.unexpected("an ordering"))?;
        Ok(access)
    }

    /// What follows the operands of an access to a value of type `ty`.
    fn access(&mut self, atomic: bool, volatile: bool, ty: Type) -> Result<Access> {
        let mut access = Access { volatile, ..Access::default() };
        if atomic {
            access = self.ordering(access)?;
            access.failure_ordering = self.cursor.keyword(Ordering::named).unwrap_or_default();
        }
        let align = if self.cursor.eat_operand_comma() {
            self.cursor.expect_word(b"align").and_then(|()| self.alignment())?
        } else if atomic {
            ty.store_size().next_power_of_two()
        } else {
            self.builder.module.aggregates.align(ty)
        };
        Ok(Access { align_log2: align.trailing_zeros() as u8, ..access })
    }

    fn load(&mut self) -> Result<Value> {
        let (atomic, volatile) = (self.cursor.eat_word(b"atomic"), self.cursor.eat_word(b"volatile"));
        let ty = self.value_type()?;
        self.cursor.expect(b',')?;
        let (pointer, access) = (self.typed_value()?, self.access(atomic, volatile, ty)?);
        Ok(self.function.at().op(Op::Load(access), ty, &[pointer]))
    }

    fn store(&mut self) -> Result<Value> {
        let (atomic, volatile) = (self.cursor.eat_word(b"atomic"), self.cursor.eat_word(b"volatile"));
        let [value, pointer] = self.operands(Self::typed_value)?;
        let access = self.access(atomic, volatile, self.function.body.ty(value))?;
        Ok(self.function.at().op(Op::Store(access), Type::VOID, &[pointer, value]))
    }

    fn atomic_rmw(&mut self) -> Result<Value> {
        let volatile = self.cursor.eat_word(b"volatile");
        let operation =
            self.cursor.keyword(AtomicOp::named).ok_or_else(|| self.cursor.unexpected("an atomic operation"))?;
        let operands: [Value; 2] = self.operands(Self::typed_value)?;
        let ty = self.function.body.ty(operands[1]);
        let access = self.access(true, volatile, ty)?;
        Ok(self.function.at().op(Op::AtomicRmw(operation, access), ty, &operands))
    }

    fn compare_exchange(&mut self) -> Result<Value> {
        self.cursor.eat_word(b"weak");
        let volatile = self.cursor.eat_word(b"volatile");
        let operands: [Value; 3] = self.operands(Self::typed_value)?;
        let access = self.access(true, volatile, self.function.body.ty(operands[1]))?;
        Ok(self.function.compare_exchange(&mut self.builder.module.aggregates, access, operands))
    }
}
