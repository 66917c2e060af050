//! Appends instructions to a block.

use crate::{Block, Body, Flags, Inst, IntTest, Intrinsic, Op, Type, Value};

pub struct Builder<'a> {
    pub body: &'a mut Body,
    pub block: Block,
    /// The input line that new instructions are charged to.
    pub line: u32,
}

impl<'a> Builder<'a> {
    pub fn new(body: &'a mut Body, block: Block) -> Self {
        Builder { body, block, line: 0 }
    }

    /// Empties a block in order to build it anew, and gives its phis and its instructions.
    pub fn reopen(&mut self, block: Block) -> (Vec<Value>, Vec<Value>) {
        self.block = block;
        let data = &mut self.body[block];
        let room = Vec::with_capacity(data.insts.len());
        (std::mem::take(&mut data.phis), std::mem::replace(&mut data.insts, room))
    }

    /// Appends an instruction that exists already.
    pub fn keep(&mut self, value: Value) {
        self.body[self.block].insts.push(value);
    }

    /// Appends a new instruction with the flags and notes of `inst`.
    pub fn push(&mut self, mut inst: Inst, operands: &[Value]) -> Value {
        inst.line = self.line;
        let value = self.body.create(inst, operands);
        self.keep(value);
        value
    }

    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.push(Inst::new(op, ty), operands)
    }

    pub fn flagged(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let value = self.op(op, ty, operands);
        self.body[value].flags = flags;
        value
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.op(op, self.body.ty(a), &[a, b])
    }

    /// A binary operation on a scalar and a constant.
    pub fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.body.constant(self.body.ty(a), bits);
        self.binary(op, a, b)
    }

    /// A cast, unless the value has that type already.
    pub fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.body.ty(value) == ty { value } else { self.op(op, ty, &[value]) }
    }

    /// An integer at another width: truncated, or extended by `extend`.
    pub fn resize(&mut self, extend: Op, value: Value, ty: Type) -> Value {
        let op = if ty.element_bits() < self.body.ty(value).element_bits() { Op::Trunc } else { extend };
        self.cast(op, value, ty)
    }

    pub fn icmp(&mut self, test: IntTest, a: Value, b: Value) -> Value {
        self.op(Op::ICmp(test), self.body.ty(a).with_element(Type::I1), &[a, b])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, self.body.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, operands: &[Value]) -> Value {
        self.op(Op::Intrinsic(intrinsic), ty, operands)
    }
}
