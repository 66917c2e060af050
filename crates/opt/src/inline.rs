//! Inlines every direct call of a function that is not recursive and has no reason to stay apart.
//!
//! It drops what is then out of reach. It works from the entries down, copying each callee as it was written and then the calls in the copy. So each
//! instruction of the result is copied once, however deep the calls go.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Components;
use wavelift_ir::{
    AddressSpace, Block, Body, Builder, Error, Flags, Function, Inlining, Intrinsic, Module, Op, Param, ParamFlags,
    Symbol, Type, Value,
};

use crate::emit::{Emit, Plain, Values};
use crate::lower::memory;
use crate::lower::stack::has_variable_size;
use crate::{Context, cfg, simplify, sroa, symbols};

/// The most instructions that inlining may add to one function.
const MAX_GROWTH: u64 = 1 << 22;

/// From this many instructions on, a call costs little beside the function's own work.
const LARGE_FUNCTION: u64 = 1000;

/// Tidies a function once, before it is copied for each call. The device libraries choose between versions of their
/// code by constants; with those folded, the versions for other processors and what only they call are never copied.
pub fn prepare_callee(context: &Context, body: &mut Body) -> Result<(), Error> {
    if context.function.is_kernel {
        return Ok(());
    }
    body.remove_unreachable_blocks();
    sroa::promote(body);
    simplify::simplify(context, body)?;
    cfg::merge_blocks(context, body)
}

pub fn inline(module: &mut Module) -> Result<(), Error> {
    if module.functions.iter().all(|function| function.is_kernel || function.body.is_none()) {
        return Ok(());
    }
    let callees: Vec<Vec<usize>> = module.functions.iter().map(|function| direct_callees(module, function)).collect();
    let mut is_inlined = vec![false; callees.len()];
    let (mut growth, mut size) = (vec![0u64; callees.len()], vec![0u64; callees.len()]);
    for component in Components::compute(callees.len(), |index| callees[index].iter().copied()).iter() {
        for &index in component {
            let inlined = callees[index].iter().filter(|&&callee| is_inlined[callee]);
            growth[index] = inlined.fold(0, |sum, &callee| size[callee].saturating_add(sum));
            size[index] =
                growth[index].saturating_add(module.functions[index].body.as_ref().map_or(0, Body::value_count) as u64);
            is_inlined[index] = component.len() == 1
                && !callees[index].contains(&index)
                && !stays_apart(&module.functions[index], size[index]);
        }
    }
    let expand = |module: &mut Module, index: usize| {
        let function = &mut module.functions[index];
        if growth[index] > MAX_GROWTH {
            let message =
                format!("inlining makes `{}` larger than the limit of {MAX_GROWTH} instructions", function.name);
            return Err(Error::new(function.line, message));
        }
        if let Some(mut body) = function.body.take_if(|_| growth[index] > 0) {
            inline_all(module, &is_inlined, &mut body, size[index] as usize);
            module.functions[index].body = Some(body);
        }
        Ok(())
    };
    let reached = symbols::reach(module, expand)?;
    symbols::retain(module, reached);
    Ok(())
}

/// A function that grows the stack must shrink it by returning. One that asks not to be inlined has its way if a copy
/// would be large, or if its assembly may count on the calling convention.
fn stays_apart(function: &Function, size: u64) -> bool {
    let refuses = function.attributes.inlining == Inlining::Never;
    let is_tied =
        |body: &Body, value: Value| has_variable_size(body, value) || refuses && matches!(body[value].op, Op::Asm(_));
    refuses && size > LARGE_FUNCTION || function.body.iter().any(|body| body.placed().any(|value| is_tied(body, value)))
}

fn direct_callees(module: &Module, function: &Function) -> Vec<usize> {
    function.body.iter().flat_map(|body| body.placed().filter_map(|value| direct_callee(module, body, value))).collect()
}

/// The function that an instruction calls, if it has a body and the types agree.
fn direct_callee(module: &Module, body: &Body, call: Value) -> Option<usize> {
    let (Op::Call, [callee, arguments @ ..]) = (body[call].op, body.operands(call)) else { return None };
    let Op::Address(Symbol::Function(index)) = body[body.resolve(*callee)].op else { return None };
    let function = &module.functions[index as usize];
    let agrees = function.result == body.ty(call)
        && function.params.iter().map(|param| param.ty).eq(arguments.iter().map(|&each| body.ty(each)));
    (agrees && !function.is_kernel && function.body.is_some()).then_some(index as usize)
}

/// A call through a parameter can become direct, and may then recur without end. So the work stops, leaving calls,
/// well past the size that was expected.
fn inline_all(module: &Module, is_inlined: &[bool], body: &mut Body, expected_size: usize) {
    let mut allocas = Vec::new();
    let mut next = 0;
    while next < body.blocks.len() && body.value_count() < 16 * expected_size {
        let block = Block::new(next);
        next += 1;
        // Last call first, so that each instruction moves to a continuation only once.
        for position in (0..body[block].insts.len()).rev() {
            let call = body[block].insts[position];
            if let Some(callee) = direct_callee(module, body, call).filter(|&callee| is_inlined[callee]) {
                inline_call(module, &module.functions[callee], body, block, position, &mut allocas);
            }
        }
    }
    body[Body::ENTRY].insts.splice(..0, allocas);

    body.resolve_aliases();
    body.remove_unreachable_blocks();
}

fn inline_call(
    module: &Module,
    callee: &Function,
    body: &mut Body,
    block: Block,
    position: usize,
    allocas: &mut Vec<Value>,
) {
    let source = callee.body.as_ref().expect("a callee has a body");
    (body.has_inlined, body.is_optimised) = (true, body.is_optimised && source.is_optimised);
    let continuation = body.add_block();
    body[continuation].insts = body[block].insts.split_off(position + 1);
    body.move_successors(block, continuation);
    let call = body[block].insts.pop().expect("the call is there");
    let line = body[call].line;

    let mut copies = vec![None; source.value_count()];
    let mut out = Plain(Builder { body, block, line });
    for (index, param) in callee.params.iter().enumerate() {
        let mut argument = out.0.body.operand(call, index + 1);
        if param.flags.contains(ParamFlags::BYVAL) {
            argument = copy_by_value(&mut out, param, argument, allocas);
        }
        copies[source.params[index].index()] = Some(argument);
    }
    let before = out.0.block;
    for value in source.placed() {
        let mut inst = source[value];
        // What these say holds within one call only.
        inst.flags -= Flags::NO_CLOBBER;
        let note = module.note(source, value);
        if !note.scopes.is_empty() || !note.disjoint_scopes.is_empty() {
            inst.note = 0;
        }
        copies[value.index()] = Some(body.create(inst, source.operands(value)));
    }

    let first = body.blocks.len();
    let moved = |block: &Block| Block::new(first + block.index());
    let mut results = Vec::new();
    for (original, data) in source.blocks.iter() {
        let copy = body.add_block();
        (body[copy].preds, body[copy].succs) =
            (data.preds.iter().map(moved).collect(), data.succs.iter().map(moved).collect());
        for &value in data.phis.iter().chain(&data.insts) {
            let new = copy_value(source, body, &mut copies, value);
            for (at, &operand) in source.operands(value).iter().enumerate() {
                body.operands_mut(new)[at] = copy_value(source, body, &mut copies, operand);
            }
            match source[value].op {
                Op::Phi => body[copy].phis.push(new),
                Op::Alloca { .. } if original == Body::ENTRY && source.operands(value).is_empty() => allocas.push(new),
                Op::Return => {
                    results.extend_from_slice(body.operands(new));
                    body.terminate(copy, Op::Jump, &[], source[value].line);
                    body.add_edge(copy, continuation);
                }
                _ => body[copy].insts.push(new),
            }
        }
    }
    body.terminate(before, Op::Jump, &[], line);
    body.add_edge(before, Block::new(first));
    if callee.result != Type::VOID {
        let result = body.add_phi(continuation, callee.result, &results, line);
        body.replace(call, result);
    }
}

/// The copy of an instruction or a parameter, which exists, or of a constant, which is made when first needed.
fn copy_value(source: &Body, body: &mut Body, copies: &mut [Option<Value>], value: Value) -> Value {
    if let Some(copy) = copies[value.index()] {
        return copy;
    }
    let parts: Values = source.operands(value).iter().map(|&part| copy_value(source, body, copies, part)).collect();
    let copy = if parts.is_empty() {
        body.intern(source[value].op, source.ty(value))
    } else {
        body.create(source[value], &parts)
    };
    *copies[value.index()].insert(copy)
}

/// Gives a pointer to the callee's own copy of a `byval` argument.
pub fn copy_by_value(out: &mut Plain, param: &Param, argument: Value, allocas: &mut Vec<Value>) -> Value {
    let align_log2 = param.align.unwrap_or(1).ilog2() as u8;
    let copy = out.op(Op::Alloca { size: param.pointee_size, align_log2 }, Type::pointer(AddressSpace::PRIVATE), &[]);
    allocas.extend(out.0.body[out.0.block].insts.pop());
    let operands = [copy, argument, out.constant(Type::I32, param.pointee_size), out.constant(Type::I1, 0)];
    memory::lower(out, Intrinsic::Memcpy, &operands, [align_log2; 2]);
    out.cast(Op::AddrSpaceCast, copy, param.ty)
}
