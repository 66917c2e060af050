//! Finds the address space that each flat pointer points into, and makes its accesses use that space.
//!
//! A flat access takes a 64-bit address in VGPRs and holds up two wait counters. The pass gives each flat pointer whose
//! space is known a twin in that space; the flat one stays for any other use. What the host hands to a kernel, as a
//! parameter or in constant memory, can only point to global memory.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{AddressSpace, Body, Builder, Error, Flags, Intrinsic, Op, ParamFlags, Type, Value};

use crate::Context;
use crate::emit::{Emit, Plain, Values};

const FLAT: AddressSpace = AddressSpace::FLAT;
const FLAT_POINTER: Type = Type::pointer(FLAT);

pub fn has_flat_accesses(body: &Body) -> bool {
    let is_flat = |value: Value| body.operands(value).first().is_some_and(|&pointer| body.ty(pointer) == FLAT_POINTER);
    body.placed().any(|value| body[value].op.access().is_some() && is_flat(value))
}

pub fn infer(context: &Context, body: &mut Body) -> Result<(), Error> {
    let order = Dominators::compute(body).preorder;
    let values = order.iter().flat_map(|&block| body[block].phis.iter().chain(&body[block].insts));
    let pointers: Vec<Value> = values.copied().filter(|&value| body.ty(value) == FLAT_POINTER).collect();
    let mut twins = Twins { spaces: spaces(context, body, &pointers), table: vec![None; body.value_count()] };
    let mut phis = Vec::new();
    for block in order {
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder { body, block, line: context.function.line });
        let params = if block == Body::ENTRY { out.0.body.params.clone() } else { Vec::new() };
        params.into_iter().for_each(|param| twins.define(out, param));
        for phi in out.0.body[block].phis.clone() {
            if let Some(ty) = twins.ty(phi) {
                twins.table[phi.index()] = Some(out.0.body.add_phi(block, ty, &[], out.0.body[phi].line));
                phis.push((phi, ty));
            }
        }
        for value in insts {
            out.0.line = out.0.body[value].line;
            out.0.keep(value);
            twins.define(out, value);
            twins.redirect(out.0.body, value);
        }
    }
    for (phi, ty) in phis {
        let operands: Values =
            (0..body.operands(phi).len()).map(|at| twins.of(body, body.operand(phi, at), ty)).collect();
        let twin = twins.of(body, phi, ty);
        body.set_operands(twin, &operands);
    }
    body.resolve_aliases();
    Ok(())
}

/// By value: flat if it may point anywhere, None if it points nowhere.
fn spaces(context: &Context, body: &Body, pointers: &[Value]) -> Vec<Option<AddressSpace>> {
    let function = context.function;
    let floating = |value: Value| match body[value].op {
        _ if body.ty(value) != FLAT_POINTER => None,
        Op::Param(index)
            if function.is_kernel && !function.params[index as usize].flags.contains(ParamFlags::BYREF) =>
        {
            Some(AddressSpace::GLOBAL)
        }
        Op::Const(0) => Some(AddressSpace::GLOBAL),
        op => (op != Op::Undef && op.is_floating()).then_some(FLAT),
    };
    let mut spaces: Vec<Option<AddressSpace>> = (0..body.value_count()).map(Value::new).map(floating).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in pointers {
            let operands = body.operands(value);
            let common = |sources: &[Value]| {
                sources.iter().filter_map(|source| spaces[source.index()]).reduce(|a, b| if a == b { a } else { FLAT })
            };
            let source = || body.ty(operands[0]).address_space();
            let space = match body[value].op {
                Op::AddrSpaceCast if is_specific(source()) => Some(source()),
                Op::Bitcast if body.ty(operands[0]) == Type::pointer(AddressSpace::GLOBAL) => Some(source()),
                Op::PtrAdd | Op::Freeze => common(&operands[..1]),
                Op::Select => common(&operands[1..]),
                Op::Phi => common(operands),
                Op::Load(_) if source() == AddressSpace::CONSTANT => Some(AddressSpace::GLOBAL),
                _ => Some(FLAT),
            };
            changed |= std::mem::replace(&mut spaces[value.index()], space) != space;
        }
    }
    spaces
}

fn is_specific(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::LDS | AddressSpace::PRIVATE)
}

struct Twins {
    spaces: Vec<Option<AddressSpace>>,
    table: Vec<Option<Value>>,
}

impl Twins {
    /// The type of a value's twin, if it has one.
    fn ty(&self, value: Value) -> Option<Type> {
        self.spaces[value.index()].filter(|&space| space != FLAT).map(Type::pointer)
    }

    fn of(&self, body: &mut Body, value: Value, ty: Type) -> Value {
        self.table[value.index()]
            .unwrap_or_else(|| if self.ty(value).is_some() { body.zero(ty) } else { body.undef(ty) })
    }

    fn define(&mut self, out: &mut Plain, value: Value) {
        let Some(ty) = self.ty(value) else { return };
        let (mut inst, mut operands) = (out.0.body[value], Values::from_slice(out.0.body.operands(value)));
        inst.ty = ty;
        self.table[value.index()] = Some(match inst.op {
            Op::AddrSpaceCast | Op::Bitcast => operands[0],
            Op::PtrAdd | Op::Freeze | Op::Select => {
                for operand in operands.iter_mut() {
                    *operand = match out.ty(*operand) {
                        FLAT_POINTER => self.of(out.0.body, *operand, ty),
                        Type::I64 => out.fit(*operand, ty.index_type()),
                        _ => *operand,
                    };
                }
                inst.flags &= if ty.bits() == 64 { Flags::all() } else { Flags::INBOUNDS };
                out.emit(inst, &operands)
            }
            _ => out.cast(Op::AddrSpaceCast, value, ty),
        });
    }

    /// Makes an instruction use the twins of its operands, where it can.
    fn redirect(&self, body: &mut Body, value: Value) {
        let Some((pointer, ty)) = body.operands(value).first().and_then(|&first| Some((first, self.ty(first)?))) else {
            return;
        };
        let twin = self.of(body, pointer, ty);
        match body[value].op {
            Op::Load(_) => body.operands_mut(value)[0] = twin,
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) if ty.address_space() != AddressSpace::CONSTANT => {
                body.operands_mut(value)[0] = twin
            }
            Op::AddrSpaceCast if body.ty(value) == ty => body.replace(value, twin),
            Op::ICmp(test) if !test.is_signed() && self.ty(body.operand(value, 1)) == Some(ty) => {
                let other = self.of(body, body.operand(value, 1), ty);
                body.set_operands(value, &[twin, other]);
            }
            // A pointer from a narrow space may be null, which lies in none.
            Op::Intrinsic(Intrinsic::IsShared | Intrinsic::IsPrivate) if ty.bits() == 64 => {
                let no = body.zero(Type::I1);
                body.replace(value, no);
            }
            _ => {}
        }
    }
}
