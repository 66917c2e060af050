//! Replaces each struct or array value by the scalars and vectors that it is made of.
//!
//! Afterwards an aggregate only crosses the boundary of a function or of inline assembly, where `ExtractValue` takes
//! it apart at once, or `InsertValue` has just put it together.

use cranelift_entity::EntityRef;
use wavelift_ir::{Aggregate, Aggregates, Body, Builder, Error, Op, Type, Value};

use crate::Context;
use crate::emit::{Emit, Plain};

const UNSPLIT: u32 = u32::MAX;

struct Splitter<'a> {
    out: Plain<'a>,
    aggregates: &'a Aggregates,
    uses: Vec<u32>,
    /// By value: where its leaves start in `pool`.
    starts: Vec<u32>,
    pool: Vec<Value>,
}

pub fn split(context: &Context, body: &mut Body) -> Result<(), Error> {
    if !(0..body.value_count()).any(|index| body.ty(Value::new(index)).is_aggregate()) {
        return Ok(());
    }
    let (order, uses) = (body.reverse_post_order(), body.use_counts());
    let (aggregates, starts) = (&context.module.aggregates, vec![UNSPLIT; body.value_count()]);
    let mut pass = Splitter { out: Plain(Builder::new(body, Body::ENTRY)), aggregates, uses, starts, pool: Vec::new() };
    let mut phis = Vec::new();
    for block in order {
        let (old_phis, insts) = pass.out.0.reopen(block);
        if block == Body::ENTRY {
            pass.split_params(context.function.line);
        }
        for phi in old_phis {
            phis.extend(pass.open_phi(phi).map(|leaves| (phi, leaves)));
        }
        insts.into_iter().for_each(|value| pass.instruction(value));
    }
    for (phi, leaves) in phis {
        let incoming: Vec<usize> =
            pass.body().operands(phi).to_vec().into_iter().map(|each| pass.start(each)).collect();
        for (index, leaf) in leaves.into_iter().enumerate() {
            let operands: Vec<Value> = incoming.iter().map(|start| pass.pool[start + index]).collect();
            pass.body().set_operands(leaf, &operands);
        }
    }
    body.resolve_aliases();
    Ok(())
}

impl Splitter<'_> {
    fn body(&mut self) -> &mut Body {
        self.out.0.body
    }

    fn count(&self, ty: Type) -> usize {
        self.aggregates.leaf_count(ty) as usize
    }

    /// The members that hold anything: index, type and offset.
    fn members(&self, ty: Type) -> Vec<(u32, Type, u32)> {
        let members = (0..).zip(self.aggregates.members(ty)).take_while(|_| self.count(ty) > 0);
        members
            .filter(|(_, (member, _))| self.count(*member) > 0)
            .map(|(index, (member, at))| (index, member, at as u32))
            .collect()
    }

    /// The type and the offset of each leaf.
    fn layout(&self, ty: Type, offset: u32) -> Vec<(Type, u32)> {
        if !ty.is_aggregate() {
            return vec![(ty, offset)];
        }
        self.members(ty).into_iter().flat_map(|(_, member, at)| self.layout(member, offset + at)).collect()
    }

    /// How many leaves come before a member.
    fn leaves_before(&self, ty: Type, index: u32) -> usize {
        match self.aggregates.shape(ty) {
            Some(Aggregate::Array { element, .. }) => self.count(*element) * index as usize,
            Some(Aggregate::Struct { members, .. }) if self.aggregates.depth(ty) > 1 => {
                members[..index as usize].iter().map(|&member| self.count(member)).sum()
            }
            _ => index as usize,
        }
    }

    /// Where an aggregate's leaves start. Those of a constant are made when first needed.
    fn start(&mut self, value: Value) -> usize {
        if self.starts[value.index()] == UNSPLIT {
            let inst = self.body()[value];
            let leaves: Vec<Value> = match inst.op {
                Op::ConstParts => {
                    self.body().operands(value).to_vec().into_iter().flat_map(|part| self.leaves(part)).collect()
                }
                Op::Zero => self.layout(inst.ty, 0).into_iter().map(|(ty, _)| self.body().zero(ty)).collect(),
                _ => self.layout(inst.ty, 0).into_iter().map(|(ty, _)| self.body().undef(ty)).collect(),
            };
            self.define(value, &leaves);
        }
        self.starts[value.index()] as usize
    }

    fn leaves(&mut self, value: Value) -> Vec<Value> {
        if !self.out.ty(value).is_aggregate() {
            return vec![value];
        }
        let start = self.start(value);
        self.pool[start..][..self.count(self.out.ty(value))].to_vec()
    }

    fn define(&mut self, value: Value, leaves: &[Value]) {
        self.starts[value.index()] = self.pool.len() as u32;
        self.pool.extend_from_slice(leaves);
    }

    fn split_params(&mut self, line: u32) {
        self.out.0.line = line;
        for param in self.body().params.clone() {
            if self.out.ty(param).is_aggregate() && self.uses[param.index()] > 0 {
                let leaves = self.take_apart(param);
                self.define(param, &leaves);
            }
        }
    }

    /// Gives the phis that stand for an aggregate one. They get their operands once all blocks are done.
    fn open_phi(&mut self, phi: Value) -> Option<Vec<Value>> {
        let (block, inst) = (self.out.0.block, self.body()[phi]);
        if !inst.ty.is_aggregate() {
            self.body()[block].phis.push(phi);
            return None;
        }
        let leaves: Vec<Value> =
            self.layout(inst.ty, 0).into_iter().map(|(ty, _)| self.body().add_phi(block, ty, &[], inst.line)).collect();
        self.define(phi, &leaves);
        Some(leaves)
    }

    fn instruction(&mut self, value: Value) {
        let body = &*self.out.0.body;
        let inst = body[value];
        if !inst.ty.is_aggregate() && !body.operands(value).iter().any(|&operand| body.ty(operand).is_aggregate()) {
            return self.out.0.keep(value);
        }
        let operands = crate::emit::Values::from_slice(body.operands(value));
        self.out.0.line = inst.line;
        let leaves: Vec<Value> = match inst.op {
            Op::ExtractValue(index) => {
                let first = self.start(operands[0]) + self.leaves_before(self.out.ty(operands[0]), index);
                if !inst.ty.is_aggregate() {
                    return self.out.0.body.replace(value, self.pool[first]);
                }
                self.pool[first..][..self.count(inst.ty)].to_vec()
            }
            Op::InsertValue(index) => return self.insert(value, operands[0], operands[1], index),
            Op::Load(_) => self
                .layout(inst.ty, 0)
                .into_iter()
                .map(|(ty, at)| self.out.load_part(inst, ty, operands[0], at))
                .collect(),
            Op::Store(_) => {
                let parts = self.leaves(operands[1]).into_iter().zip(self.layout(self.out.ty(operands[1]), 0));
                return parts.for_each(|(leaf, (_, at))| self.out.store_part(inst, leaf, operands[0], at));
            }
            Op::Select => {
                let pairs = self.leaves(operands[1]).into_iter().zip(self.leaves(operands[2]));
                pairs.map(|(a, b)| self.out.select(operands[0], a, b)).collect()
            }
            Op::Freeze => self
                .leaves(operands[0])
                .into_iter()
                .map(|leaf| self.out.op(inst.op, self.out.ty(leaf), &[leaf]))
                .collect(),
            _ => {
                for (at, &operand) in operands.iter().enumerate() {
                    let leaves = self.leaves(operand);
                    self.body().operands_mut(value)[at] =
                        self.put_together(self.out.ty(operand), &mut leaves.into_iter());
                }
                self.out.0.keep(value);
                self.take_apart(value)
            }
        };
        self.define(value, &leaves);
    }

    fn insert(&mut self, result: Value, into: Value, member: Value, index: u32) {
        // A chain of inserts works in place, or it would take quadratic time.
        if self.uses[into.index()] == 1 && !self.body()[into].op.is_constant() {
            self.starts[result.index()] = self.start(into) as u32;
        } else {
            let leaves = self.leaves(into);
            self.define(result, &leaves);
        }
        let first = self.start(result) + self.leaves_before(self.out.ty(into), index);
        let leaves = self.leaves(member);
        self.pool[first..][..leaves.len()].copy_from_slice(&leaves);
    }

    fn take_apart(&mut self, value: Value) -> Vec<Value> {
        if !self.out.ty(value).is_aggregate() {
            return vec![value];
        }
        let members = self.members(self.out.ty(value)).into_iter();
        let take = |(index, ty, _)| {
            let member = self.out.op(Op::ExtractValue(index), ty, &[value]);
            self.take_apart(member)
        };
        members.flat_map(take).collect()
    }

    fn put_together(&mut self, ty: Type, leaves: &mut impl Iterator<Item = Value>) -> Value {
        if !ty.is_aggregate() {
            return leaves.next().expect("there is a leaf for each place");
        }
        let mut whole = self.body().undef(ty);
        for (index, member, _) in self.members(ty) {
            let member = self.put_together(member, leaves);
            whole = self.out.op(Op::InsertValue(index), ty, &[whole, member]);
        }
        whole
    }
}
