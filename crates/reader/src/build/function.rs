//! Builds one body. Types are checked here only as far as building needs; the verifier does the rest.

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavelift_ir::{
    Access, AddressSpace, Aggregate, Aggregates, Block, Body, Builder, Error, Flags, Inst, IntTest, Intrinsic, Op,
    Type, Value,
};

use super::{Attachment, Incoming, Name, Node, Pending, Result};

pub struct FunctionBuilder<'a> {
    pub body: Body,
    /// Where instructions go.
    pub block: Block,
    pub line: u32,
    pending: Pending<'a>,
    /// Each phi with its block and its part of `incoming`.
    phis: Vec<(Value, Block, Range<usize>)>,
    incoming: Vec<Incoming>,
    /// The instructions that compute the constant operands of phis.
    hoisted: Vec<Value>,
}

impl<'a> FunctionBuilder<'a> {
    pub fn new(params: impl Iterator<Item = Type>) -> Self {
        let mut body = Body::default();
        let block = body.add_block();
        body.params = (0..).zip(params).map(|(index, ty)| body.create(Inst::new(Op::Param(index), ty), &[])).collect();
        let (phis, incoming, hoisted) = Default::default();
        FunctionBuilder { body, block, line: 0, pending: Pending::default(), phis, incoming, hoisted }
    }

    pub fn at(&mut self) -> Builder<'_> {
        Builder { body: &mut self.body, block: self.block, line: self.line }
    }

    pub fn fault<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.line, message))
    }

    pub fn unsupported<T>(&self, instruction: &str) -> Result<T> {
        self.fault(format!("the instruction `{instruction}` is not supported"))
    }

    /// Stands for a value that is defined later, until it is replaced.
    pub fn placeholder(&mut self, ty: Type) -> Value {
        let mut inst = Inst::new(Op::Undef, ty);
        inst.line = self.line;
        self.body.create(inst, &[])
    }

    pub(super) fn symbol_placeholder(&mut self, name: Name<'a>, ty: Type) -> Value {
        if let Some(&known) = self.pending.symbols.get(&(name, ty)) {
            return known;
        }
        let placeholder = self.placeholder(ty);
        self.pending.symbols.insert((name, ty), placeholder);
        placeholder
    }

    /// The instruction that takes the metadata of the input's instruction which gave `result`, and whose translation
    /// starts at position `first` of the block.
    pub fn carrier(&self, result: Value, first: usize) -> Option<Value> {
        let added = &self.body[self.block].insts[first..];
        let exchange = added.iter().find(|&&value| matches!(self.body[value].op, Op::CmpXchg(_)));
        exchange.or(added.last().filter(|&&last| last == result)).copied()
    }

    /// Attaches metadata of the kind that has this name, if that kind means anything here.
    pub fn attach(&mut self, value: Value, kind: &[u8], node: Node) {
        if let Some(kind) = Attachment::named(kind) {
            self.pending.attachments.push((value, kind, node));
        } else if let Some((_, flag)) = Flags::ATTACHMENTS.iter().find(|(name, _)| name.as_bytes() == kind) {
            self.body[value].flags |= *flag;
        }
    }

    /// `llvm.read_register`, by which older versions read the active lanes. The shift is set once `name` is known.
    pub fn read_register(&mut self, ty: Type, name: Node) -> Value {
        let all = self.body.constant(Type::I1, 1);
        let lanes = self.at().intrinsic(Intrinsic::Ballot, Type::I64, &[all]);
        let shift = self.at().with_constant(Op::LShr, lanes, 0);
        self.pending.register_reads.push((shift, ty, name));
        self.at().cast(Op::Trunc, shift, ty)
    }

    /// Adds a phi. What the block holds from `first_constant` on computes its operands, and moves to the entry.
    pub fn phi(&mut self, ty: Type, flags: Flags, entries: &[Incoming], first_constant: usize) -> Result<Value> {
        self.hoisted.extend(self.body[self.block].insts.drain(first_constant..));
        if first_constant > 0 {
            return self.fault("a block's phis must come first");
        }
        let phi = self.body.add_phi(self.block, ty, &[], self.line);
        self.body[phi].flags = flags;
        self.phis.push((phi, self.block, self.incoming.len()..self.incoming.len() + entries.len()));
        self.incoming.extend_from_slice(entries);
        Ok(phi)
    }

    pub fn terminate(&mut self, op: Op, operands: &[Value], targets: &[Block]) -> Value {
        targets.iter().for_each(|&target| self.body.add_edge(self.block, target));
        self.at().op(op, Type::VOID, operands)
    }

    pub fn cast(&mut self, op: Op, flags: Flags, value: Value, to: Type) -> Result<Value> {
        let from = self.body.ty(value);
        match (op, self.body.as_constant(value)) {
            (Op::Bitcast, _) if from == to => Ok(value),
            (Op::Bitcast, _) if (from.is_pointer() || to.is_pointer()) && from.element() != to.element() => {
                self.fault(format!("`bitcast` cannot turn {from} into {to}"))
            }
            (Op::IntToPtr, Some(bits)) if from.is_int() && to.is_pointer() && to.fits_constant() => {
                Ok(self.body.constant(to, bits))
            }
            _ => Ok(self.at().flagged(op, to, flags, &[value])),
        }
    }

    /// A vector or an aggregate that was written as a constant, though its members may need computing.
    pub fn compose(&mut self, ty: Type, members: &[Value]) -> Value {
        if members.iter().all(|&member| self.body[member].op.is_constant()) {
            self.body.constant_parts(ty, members)
        } else if ty.is_vector() {
            self.at().op(Op::BuildVector, ty, members)
        } else {
            self.insert_all(ty, members)
        }
    }

    /// Likewise, but None if the members are not those of the type.
    pub fn compose_checked(&mut self, aggregates: &Aggregates, ty: Type, members: &[Value]) -> Option<Value> {
        let mut types = members.iter().map(|&member| self.body.ty(member));
        let fits = if ty.is_vector() {
            members.len() == ty.lanes() as usize && types.all(|member| member == ty.element())
        } else {
            match aggregates.shape(ty) {
                Some(&Aggregate::Array { element, count }) => {
                    members.len() as u64 == count && types.all(|member| member == element)
                }
                Some(Aggregate::Struct { members, .. }) => types.eq(members.iter().copied()),
                None => false,
            }
        };
        fits.then(|| self.compose(ty, members))
    }

    fn insert_all(&mut self, ty: Type, members: &[Value]) -> Value {
        let start = self.body.undef(ty);
        (0..).zip(members).fold(start, |all, (index, &member)| self.at().op(Op::InsertValue(index), ty, &[all, member]))
    }

    pub fn pair(&mut self, aggregates: &mut Aggregates, members: [Value; 2]) -> Value {
        let types = members.map(|member| self.body.ty(member)).to_vec();
        self.insert_all(aggregates.intern(Aggregate::Struct { members: types, packed: false }), &members)
    }

    pub fn extract_value(&mut self, aggregates: &Aggregates, mut value: Value, path: &[u32]) -> Result<Value> {
        for &index in path {
            let ty = self.body.ty(value);
            let Some((member, _)) = aggregates.member(ty, index.into()) else {
                return self.fault(format!("{} has no member {index}", aggregates.show(ty)));
            };
            value = self.at().op(Op::ExtractValue(index), member, &[value]);
        }
        Ok(value)
    }

    pub fn insert_value(&mut self, aggregates: &Aggregates, into: Value, member: Value, path: &[u32]) -> Result<Value> {
        let Some((&index, rest)) = path.split_first() else { return Ok(member) };
        let mut member = member;
        if !rest.is_empty() {
            let inner = self.extract_value(aggregates, into, &[index])?;
            member = self.insert_value(aggregates, inner, member, rest)?;
        }
        let ty = self.body.ty(into);
        Ok(self.at().op(Op::InsertValue(index), ty, &[into, member]))
    }

    /// Gives LLVM's pair of old value and success.
    pub fn compare_exchange(&mut self, aggregates: &mut Aggregates, access: Access, operands: [Value; 3]) -> Value {
        let ty = self.body.ty(operands[1]);
        let old = self.at().op(Op::CmpXchg(access), ty, &operands);
        let success = self.at().icmp(IntTest::Eq, old, operands[1]);
        self.pair(aggregates, [old, success])
    }

    /// Memory in any other space than the private one is private memory seen through a flat pointer.
    pub fn alloca(&mut self, size: u64, count: Option<Value>, align: u32, space: AddressSpace) -> Result<Value> {
        let fixed = count.map_or(Some(1), |count| self.body.as_constant(count));
        let size = size.saturating_mul(fixed.unwrap_or(1));
        if size > crate::MAX_OBJECT_BYTES {
            return self.fault(format!("`alloca` is larger than the limit of {} bytes", crate::MAX_OBJECT_BYTES));
        }
        if !matches!(space, AddressSpace::PRIVATE | AddressSpace::FLAT) {
            return self.fault("`alloca` must be in address space 5");
        }
        let count = count.filter(|_| fixed.is_none()).map(|count| self.at().resize(Op::ZExt, count, Type::I32));
        let op = Op::Alloca { size: size as u32, align_log2: align.trailing_zeros() as u8 };
        let private = self.at().op(op, Type::pointer(AddressSpace::PRIVATE), count.as_slice());
        Ok(self.at().cast(Op::AddrSpaceCast, private, Type::pointer(space)))
    }

    /// `getelementptr`: a `PtrAdd` for each variable index, then one for the sum of the constant ones, where an
    /// addressing mode can find it.
    pub fn element_pointer(
        &mut self,
        aggregates: &Aggregates,
        mut flags: Flags,
        mut element: Type,
        base: Value,
        indices: &[Value],
    ) -> Result<Value> {
        let mut types = indices.iter().map(|&index| self.body.ty(index));
        let shape = types.clone().fold(self.body.ty(base), |shape, ty| if ty.is_vector() { ty } else { shape });
        let ty = shape.with_element(self.body.ty(base).element());
        let fits = |other: Type| !other.is_vector() || other.lanes() == ty.lanes();
        if !ty.is_pointer() || !fits(self.body.ty(base)) || !types.all(|index| index.is_int() && fits(index)) {
            return self.fault("`getelementptr` takes a pointer and integer indices");
        }
        if flags.contains(Flags::INBOUNDS) {
            flags |= Flags::NSW;
        }
        let mut pointer = self.broadcast(base, ty);
        let mut constant = 0i64;
        for (position, &index) in indices.iter().enumerate() {
            let fixed = self.fixed_index(index);
            match aggregates.shape(element) {
                _ if position == 0 => {}
                Some(Aggregate::Array { element: inner, .. }) => element = *inner,
                None if element.is_vector() => element = element.element(),
                _ => {
                    let Some((member, offset)) = fixed.and_then(|index| aggregates.member(element, index as u64))
                    else {
                        let ty = aggregates.show(element);
                        return self.fault(format!("index {position} of `getelementptr` names no member of {ty}"));
                    };
                    (element, constant) = (member, constant.wrapping_add(offset as i64));
                    continue;
                }
            }
            let stride = aggregates.size(element);
            if fixed.is_some() || stride == 0 {
                constant = constant.wrapping_add(fixed.unwrap_or(0).wrapping_mul(stride as i64));
                continue;
            }
            let offset = self.scaled(index, stride, flags & (Flags::NSW | Flags::NUW), ty.index_type());
            if constant != 0 && !flags.contains(Flags::NUW) {
                // A negative index that overtakes a constant could leave the object on the way.
                flags = Flags::empty();
            }
            pointer = self.at().flagged(Op::PtrAdd, ty, flags, &[pointer, offset]);
        }
        if constant != 0 {
            let offset = self.body.splat(ty.index_type(), constant);
            pointer = self.at().flagged(Op::PtrAdd, ty, flags, &[pointer, offset]);
        }
        Ok(pointer)
    }

    /// An index that is the same constant in every lane.
    fn fixed_index(&self, index: Value) -> Option<i64> {
        match (self.body[index].op, self.body.operands(index)) {
            (Op::Zero, _) => Some(0),
            (Op::ConstParts, [first, rest @ ..]) if self.body.ty(index).is_vector() => {
                self.body.as_signed(*first).filter(|_| rest.iter().all(|other| other == first))
            }
            _ => self.body.as_signed(index),
        }
    }

    fn broadcast(&mut self, value: Value, ty: Type) -> Value {
        if self.body.ty(value) == ty {
            value
        } else {
            self.at().op(Op::BuildVector, ty, &vec![value; ty.lanes() as usize])
        }
    }

    fn scaled(&mut self, index: Value, stride: u64, flags: Flags, ty: Type) -> Value {
        let own = self.body.ty(index).with_element(ty.element());
        let mut offset = self.at().resize(Op::SExt, index, own);
        if stride != 1 {
            let shifts = stride.is_power_of_two() && stride.ilog2() < ty.element_bits();
            let (op, by) = if shifts { (Op::Shl, stride.ilog2().into()) } else { (Op::Mul, stride as i64) };
            let by = self.body.splat(own, by);
            offset = self.at().flagged(op, own, flags, &[offset, by]);
        }
        self.broadcast(offset, ty)
    }

    /// Puts the operands of phis in the order of their blocks' predecessors.
    pub(super) fn finish(mut self) -> Result<(Body, Pending<'a>)> {
        let body = &mut self.body;
        body[Body::ENTRY].insts.splice(..0, self.hoisted.iter().copied());
        // By predecessor: the last phi that named it, and the value given.
        let mut given: Vec<Option<(Value, Value)>> = vec![None; body.blocks.len()];
        let mut operands = Vec::new();
        for (phi, block, entries) in self.phis {
            let entries = &self.incoming[entries];
            let fault = |message: &str| Err(Error::new(body[phi].line, message));
            for &(value, pred) in entries {
                let earlier = given[pred.index()].replace((phi, value));
                if earlier.is_some_and(|(other, first)| other == phi && !are_equal(body, first, value, &self.hoisted)) {
                    return fault("a phi gives two values for one predecessor");
                }
            }
            operands.clear();
            operands.extend(
                body[block]
                    .preds
                    .iter()
                    .filter_map(|pred| given[pred.index()].filter(|entry| entry.0 == phi))
                    .map(|entry| entry.1),
            );
            if operands.len() != body[block].preds.len() {
                return fault("a phi has no entry for one of its block's predecessors");
            }
            if operands.len() != entries.len() {
                return fault("a phi needs exactly one entry for each edge into its block");
            }
            body.set_operands(phi, &operands);
        }
        Ok((self.body, self.pending))
    }
}

/// Whether they are one value, or one constant that the input spells twice. `hoisted` is in order.
fn are_equal(body: &Body, a: Value, b: Value, hoisted: &[Value]) -> bool {
    let is_spelled = |value: Value| body[value].op == Op::ConstParts || hoisted.binary_search(&value).is_ok();
    let mut pairs = body.operands(a).iter().zip(body.operands(b));
    a == b
        || is_spelled(a)
            && is_spelled(b)
            && body[a].op == body[b].op
            && pairs.all(|(&a, &b)| are_equal(body, a, b, hoisted))
}
