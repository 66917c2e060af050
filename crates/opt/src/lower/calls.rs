//! Makes the calls that remain after inlining fit the calling convention.
//!
//! Afterwards no parameter is `byval`, and the arguments and the result of every call are scalars and vectors that fit
//! the registers. Any other signature becomes one pointer, to a record in the caller's frame that holds the result and
//! then the arguments. The types alone decide, so that indirect calls agree with their callees.

use wavelift_ir::{
    Access, AddressSpace, Aggregates, Body, Builder, Error, Function, Module, Op, Param, ParamFlags, Type, Value,
    Workers,
};
use wavelift_isa::convention::{MOST_DWORDS, STACK_ALIGNMENT};

use crate::emit::{Emit, Plain, rewrite};
use crate::inline::copy_by_value;

const POINTER: Type = Type::pointer(AddressSpace::PRIVATE);

pub fn lower(module: &mut Module, workers: &Workers) -> Result<(), Error> {
    if module.functions.iter().all(|function| function.is_kernel)
        && !workers.survey(module, |_, body| body.makes_calls()).contains(&true)
    {
        return Ok(());
    }
    let Module { functions, aggregates, .. } = module;
    for function in functions {
        let Some(mut body) = function.body.take() else { continue };
        if !function.is_kernel {
            lower_signature(function, &mut body, aggregates)?;
        }
        let mut records = Vec::new();
        rewrite(
            &mut body,
            |op| op == Op::Call,
            |out, call, operands| {
                let Some(record) = Record::of(aggregates, call.ty, operands[1..].iter().map(|&each| out.ty(each)))
                else {
                    return Ok(Some(out.emit(call, operands)).filter(|_| call.ty != Type::VOID));
                };
                let alloca = Op::Alloca { size: record.size, align_log2: STACK_ALIGNMENT.ilog2() as u8 };
                let pointer = out.0.body.create(call.with(alloca, POINTER), &[]);
                records.push(pointer);
                operands[1..]
                    .iter()
                    .zip(record.offsets)
                    .for_each(|(&argument, offset)| store(out, pointer, offset, argument));
                out.emit(call.with(Op::Call, Type::VOID), &[operands[0], pointer]);
                Ok((call.ty != Type::VOID).then(|| load(out, pointer, 0, call.ty)))
            },
        )?;
        body[Body::ENTRY].insts.splice(..0, records);
        function.body = Some(body);
    }
    Ok(())
}

pub fn fits_registers(result: Type, mut params: impl Iterator<Item = Type> + Clone) -> bool {
    let is_plain = |ty: Type| match ty.is_vector() {
        true => matches!(ty.element_bits(), 8 | 16 | 32 | 64) && ty.bits().is_multiple_of(32),
        false => ty == Type::VOID || matches!(ty.bits(), 1 | 8 | 16 | 32 | 64),
    };
    let dwords = result.dwords().max(params.clone().map(Type::dwords).sum());
    is_plain(result) && params.all(is_plain) && dwords <= MOST_DWORDS
}

struct Record {
    /// Of the arguments.
    offsets: Vec<u32>,
    size: u32,
}

impl Record {
    /// None if the signature fits the registers.
    fn of(aggregates: &Aggregates, result: Type, params: impl Iterator<Item = Type> + Clone) -> Option<Record> {
        if fits_registers(result, params.clone()) {
            return None;
        }
        let room = |ty: Type| if ty == Type::VOID { 0 } else { (aggregates.size(ty) as u32).next_multiple_of(4) };
        let mut size = room(result);
        let place = |ty| {
            size += room(ty);
            size - room(ty)
        };
        let offsets = params.map(place).collect();
        Some(Record { offsets, size })
    }
}

fn load(out: &mut Plain, record: Value, offset: u32, ty: Type) -> Value {
    let pointer = out.offset(record, offset);
    out.op(Op::Load(Access::aligned(4)), ty, &[pointer])
}

fn store(out: &mut Plain, record: Value, offset: u32, value: Value) {
    let pointer = out.offset(record, offset);
    out.op(Op::Store(Access::aligned(4)), Type::VOID, &[pointer, value]);
}

fn lower_signature(function: &mut Function, body: &mut Body, aggregates: &Aggregates) -> Result<(), Error> {
    let record = Record::of(aggregates, function.result, function.params.iter().map(|param| param.ty));
    let (rest, old_params) = (std::mem::take(&mut body[Body::ENTRY].insts), body.params.clone());
    let pointer = record.as_ref().map(|_| body.create(wavelift_ir::Inst::new(Op::Param(0), POINTER), &[]));
    body.params = pointer.map_or_else(Vec::new, |pointer| vec![pointer]);

    let (mut allocas, line) = (Vec::new(), function.line);
    let mut out = Plain(Builder { body, block: Body::ENTRY, line });
    for (index, (param, old)) in function.params.iter_mut().zip(old_params).enumerate() {
        let mut value = match record.as_ref().zip(pointer) {
            Some((record, pointer)) => load(&mut out, pointer, record.offsets[index], param.ty),
            None => {
                let new = out.0.body.create(out.0.body[old], &[]);
                out.0.body.params.push(new);
                new
            }
        };
        if param.flags.contains(ParamFlags::BYVAL) {
            value = copy_by_value(&mut out, param, value, &mut allocas);
            param.flags -= ParamFlags::BYVAL;
        }
        out.0.body.replace(old, value);
    }
    let block = out.0.block;
    body[block].insts.extend(rest);
    body[Body::ENTRY].insts.splice(..0, allocas);
    body.resolve_aliases();

    let Some(pointer) = pointer else { return Ok(()) };
    (function.params, function.result) = (vec![Param::new(POINTER)], Type::VOID);
    for block in body.blocks.keys() {
        let exit = body.terminator(block);
        if let (Op::Return, &[result]) = (body[exit].op, body.operands(exit)) {
            body[block].insts.pop();
            store(&mut Plain(Builder { body, block, line }), pointer, 0, result);
            body.set_operands(exit, &[]);
            body[block].insts.push(exit);
        }
    }
    Ok(())
}
