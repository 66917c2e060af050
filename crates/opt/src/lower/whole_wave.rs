//! Moves what `strict.wwm` asks to be computed in all lanes into a function of its own.
//!
//! Inactive lanes hold other paths' values, in any register. A function saves what it writes in all lanes anyway, so it
//! can turn them all on. The computation must be free of memory accesses and phis from `set.inactive` onwards, and
//! `set.inactive` must stand in the block of the `strict.wwm`. Other inputs are taken to be uniform in inactive lanes.

use cranelift_entity::EntityRef;
use wavelift_ir::Intrinsic::{Ballot, Cttz, Readlane, SetInactive, StrictWwm};
use wavelift_ir::{
    AddressSpace, Attributes, Block, Body, Builder, Effect, Error, Function, Inst, IntTest, Linkage, Workers,
};
use wavelift_ir::{Module, Op, Param, Symbol, Type, Value};

use super::calls::fits_registers;
use crate::emit::{Emit, Plain, Values, nest};

pub fn outline(module: &mut Module, workers: &Workers) -> Result<(), Error> {
    let is_root = |body: &Body, value: Value| body[value].op == Op::Intrinsic(StrictWwm);
    let have_roots = workers.survey(module, |_, body| body.placed().any(|value| is_root(body, value)));
    for (index, has_roots) in have_roots.into_iter().enumerate() {
        let Some(mut body) = module.functions[index].body.take_if(|_| has_roots) else { continue };
        body.remove_unreachable_blocks();
        let (order, origins) = origins(&body);
        for (block, root) in order.into_iter().filter(|&(_, value)| is_root(&body, value)).collect::<Vec<_>>() {
            let mut outliner =
                Outliner { source: &body, origins: &origins, block, line: body[root].line, leaves: Vec::new() };
            let mut callee = outliner.function(&module.functions[index], root)?;
            callee.name = format!("{}.whole_wave.{}", callee.name, module.functions.len());
            let address = Op::Address(Symbol::Function(module.functions.len() as u32));
            let mut operands = outliner.leaves;
            operands.insert(0, body.intern(address, Type::pointer(AddressSpace::FLAT)));
            body.set_operands(root, &operands);
            body[root].op = Op::Call;
            module.functions.push(callee);
        }
        body.remove_dead_code();
        module.functions[index].body = Some(body);
    }
    Ok(())
}

/// The instructions in order, and by value whether its inactive lanes stem from a `set.inactive`.
fn origins(body: &Body) -> (Vec<(Block, Value)>, Vec<bool>) {
    let blocks = body.reverse_post_order();
    let values = |&block: &Block| body[block].phis.iter().chain(&body[block].insts).map(move |&value| (block, value));
    let order: Vec<_> = blocks.iter().flat_map(values).collect();
    let (mut stems, mut changed) = (vec![false; body.value_count()], true);
    while std::mem::take(&mut changed) {
        for &(_, value) in order.iter().filter(|(_, value)| body[*value].op != Op::Intrinsic(StrictWwm)) {
            let does = body[value].op == Op::Intrinsic(SetInactive)
                || body.operands(value).iter().any(|each| stems[each.index()]);
            changed |= std::mem::replace(&mut stems[value.index()], does) != does;
        }
    }
    (order, stems)
}

struct Outliner<'a> {
    source: &'a Body,
    origins: &'a [bool],
    block: Block,
    line: u32,
    /// The values that the function is given.
    leaves: Vec<Value>,
}

impl Outliner<'_> {
    fn refusal(&self, cause: &str) -> Error {
        Error::new(self.line, format!("a whole-wave computation {cause} is not supported"))
    }

    fn function(&mut self, caller: &Function, root: Value) -> Result<Function, Error> {
        let (mut body, mut copies) = (Body::default(), vec![None; self.source.value_count()]);
        let block = body.add_block();
        let mut out = Plain(Builder { body: &mut body, block, line: self.line });
        let mut work = vec![self.source.operand(root, 0)];
        while let Some(&value) = work.last() {
            let skipped = usize::from(self.source[value].op == Op::Intrinsic(SetInactive));
            let operands = if self.is_copied(value)? { self.source.operands(value) } else { &[] };
            match operands.iter().skip(skipped).find(|operand| copies[operand.index()].is_none()) {
                Some(&missing) => work.push(missing),
                None => copies[work.pop().unwrap_or(value).index()] = Some(self.copy(&mut out, value, &copies)?),
            }
        }
        out.op(Op::Return, Type::VOID, copies[self.source.operand(root, 0).index()].as_slice());

        let (result, types) = (self.source.ty(root), self.leaves.iter().map(|&leaf| self.source.ty(leaf)));
        if !fits_registers(result, types.clone()) {
            return Err(self.refusal("with so many inputs, or inputs of this type,"));
        }
        let attributes = Attributes { is_whole_wave: true, ..caller.attributes.clone() };
        let (params, body) = (types.map(Param::new).collect(), Some(body));
        Ok(Function {
            linkage: Linkage::Internal,
            is_kernel: false,
            params,
            result,
            attributes,
            body,
            ..caller.clone()
        })
    }

    /// Whether the function computes the value itself.
    fn is_copied(&self, value: Value) -> Result<bool, Error> {
        let is_pure = match self.source[value].op {
            Op::Intrinsic(SetInactive) if !self.source[self.block].insts.contains(&value) => {
                return Err(self.refusal("across blocks"));
            }
            Op::Intrinsic(intrinsic) => intrinsic != StrictWwm && intrinsic.effect() == Effect::Pure,
            Op::Phi | Op::Param(_) | Op::Load(_) | Op::Alloca { .. } | Op::Address(_) => false,
            op => !op.has_effects(),
        };
        match self.origins.get(value.index()) {
            Some(true) if !is_pure => Err(self.refusal("through memory or a phi")),
            _ => Ok(is_pure),
        }
    }

    fn parameter(&mut self, out: &mut Plain, leaf: Value) -> Value {
        let param = out.0.body.create(Inst::new(Op::Param(self.leaves.len() as u32), self.source.ty(leaf)), &[]);
        self.leaves.push(leaf);
        out.0.body.params.push(param);
        param
    }

    fn copy(&mut self, out: &mut Plain, value: Value, copies: &[Option<Value>]) -> Result<Value, Error> {
        let (inst, operands) = (self.source[value], self.source.operands(value));
        if !self.is_copied(value)? {
            let (param, [zero, one]) = (self.parameter(out, value), [0, 1].map(|bit| out.constant(Type::I32, bit)));
            let (is_active, yes) = (
                nest!(out: icmp(IntTest::Ne, op(Op::Intrinsic(SetInactive), Type::I32, &[one, zero]), 0)),
                out.constant(Type::I1, 1),
            );
            let lanes = out.op(Op::Intrinsic(Ballot), Type::I64, &[is_active]);
            let first = nest!(out: fit(op(Op::Intrinsic(Cttz), Type::I64, &[lanes, yes]), Type::I32));
            let common = out.op(Op::Intrinsic(Readlane), inst.ty, &[param, first]);
            return Ok(out.select(is_active, param, common));
        }
        let own = (inst.op == Op::Intrinsic(SetInactive)).then(|| self.parameter(out, operands[0]));
        let rest = operands[own.iter().len()..].iter().filter_map(|operand| copies[operand.index()]);
        let operands: Values = own.into_iter().chain(rest).collect();
        Ok(match inst.op {
            Op::ConstParts => out.0.body.create(inst, &operands),
            op if op.is_constant() => out.0.body.intern(op, inst.ty),
            _ => out.emit(inst, &operands),
        })
    }
}
