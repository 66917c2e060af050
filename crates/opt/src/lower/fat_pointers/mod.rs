//! Splits buffer fat pointers (address space 7) and strided ones (9) into a resource, an offset and perhaps an index,
//! and turns the accesses through them into buffer intrinsics.
//!
//! Takes any body. The parts are separate values, so that a resource stays uniform while offsets differ between lanes.
//! In memory and as an integer, the offset is the lowest dword, the index is next, and the resource is on top.
//! Afterwards a fat pointer remains only where it crosses a call or the function's boundary.

mod access;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavelift_ir::{AddressSpace, Body, Builder, Error, Flags, Inst, IntTest, Intrinsic, Op, Type, Value};

use super::{aggregates, atomics, intrinsics};
use crate::emit::{Emit, Plain, Values, nest};
use crate::{Context, scalarize};

const RESOURCE: Type = Type::pointer(AddressSpace::BUFFER_RESOURCE);
const RESOURCE_DWORDS: Type = Type::I32.vector(4);

/// A pointer's offset, its index if it is strided, and its resource.
type Parts = SmallVec<[Value; 3]>;

fn is_fat(ty: Type) -> bool {
    ty.is_pointer() && matches!(ty.address_space(), AddressSpace::BUFFER_FAT | AddressSpace::BUFFER_STRIDED)
}

fn part_types(ty: Type) -> &'static [Type] {
    &[Type::I32, Type::I32, RESOURCE][usize::from(ty.address_space() == AddressSpace::BUFFER_FAT)..]
}

fn dwords_type(ty: Type) -> Type {
    Type::I32.vector(ty.dwords())
}

pub fn lower(context: &Context, body: &mut Body) -> Result<(), Error> {
    if !(0..body.value_count()).any(|index| is_fat(body.ty(Value::new(index)))) {
        return Ok(());
    }
    // That leaves plain accesses, native atomics, and no operation on a vector of pointers but to build or read it.
    body.remove_unreachable_blocks();
    aggregates::split(context, body)?;
    intrinsics::lower(context, body)?;
    atomics::expand(context, body)?;
    scalarize::scalarize(body, context.target)?;

    let order = body.reverse_post_order();
    let mut pass = Splitter { out: Plain(Builder::new(body, Body::ENTRY)), lanes: FxHashMap::default() };
    let mut phis = Vec::new();
    for block in order {
        let (old_phis, insts) = pass.out.0.reopen(block);
        if block == Body::ENTRY {
            pass.out.0.line = context.function.line;
            pass.split_floating();
        }
        for phi in old_phis {
            let (inst, body) = (pass.out.0.body[phi], &mut *pass.out.0.body);
            if is_fat(inst.ty) {
                let parts = part_types(inst.ty).iter().map(|&ty| body.add_phi(block, ty, &[], inst.line)).collect();
                pass.lanes.insert(phi, vec![parts]);
                phis.push(phi);
            } else {
                body[block].phis.push(phi);
            }
        }
        insts.into_iter().try_for_each(|value| pass.instruction(value))?;
    }
    for phi in phis {
        let incoming: Vec<Parts> = pass.out.0.body.operands(phi).iter().map(|&each| pass.parts(each)).collect();
        for (at, part) in pass.parts(phi).into_iter().enumerate() {
            pass.out.0.body.set_operands(part, &incoming.iter().map(|parts| parts[at]).collect::<Values>());
        }
    }
    body.resolve_aliases();
    body.remove_dead_code();
    Ok(())
}

struct Splitter<'a> {
    out: Plain<'a>,
    /// The parts of each fat pointer, or of each element of a vector of them.
    lanes: FxHashMap<Value, Vec<Parts>>,
}

impl Splitter<'_> {
    fn parts(&self, pointer: Value) -> Parts {
        self.lanes[&pointer][0].clone()
    }

    fn split_floating(&mut self) {
        for value in (0..self.out.0.body.value_count()).map(Value::new) {
            let inst = self.out.0.body[value];
            if is_fat(inst.ty) && inst.op.is_floating() {
                self.split_constant_or_param(value);
            }
        }
    }

    fn split_constant_or_param(&mut self, value: Value) {
        let (inst, body) = (self.out.0.body[value], &mut *self.out.0.body);
        let fill = match inst.op {
            Op::Zero => Body::zero,
            Op::Undef => Body::undef,
            _ => return self.take_apart(value, value),
        };
        let parts: Parts = part_types(inst.ty).iter().map(|&ty| fill(body, ty)).collect();
        self.lanes.insert(value, vec![parts; inst.ty.lanes() as usize]);
    }

    /// Defines the parts of `pointer` from any value that has its bits.
    fn take_apart(&mut self, pointer: Value, bits: Value) {
        let (ty, out) = (self.out.ty(pointer), &mut self.out);
        let (dwords, each) = (out.bitcast(bits, dwords_type(ty)), ty.element().dwords());
        let lane = |lane: u32| {
            let mut parts: Parts = (0..each).map(|at| out.element(dwords, lane * each + at)).collect();
            let resource = out.op(Op::BuildVector, RESOURCE_DWORDS, &parts[each as usize - 4..]);
            parts.truncate(each as usize - 4);
            parts.push(out.bitcast(resource, RESOURCE));
            parts
        };
        let lanes = (0..ty.lanes()).map(lane).collect();
        self.lanes.insert(pointer, lanes);
    }

    /// A vector of the dwords of a fat pointer; any other value as it is.
    fn flatten(&mut self, value: Value) -> Value {
        let Some(lanes) = self.lanes.get(&value) else { return value };
        let (out, mut dwords) = (&mut self.out, Values::new());
        for (&resource, rest) in lanes.iter().filter_map(|parts| parts.split_last()) {
            let resource = out.bitcast(resource, RESOURCE_DWORDS);
            dwords.extend(rest.iter().copied().chain((0..4).map(|at| out.element(resource, at))));
        }
        out.op(Op::BuildVector, Type::I32.vector(dwords.len() as u32), &dwords)
    }

    fn instruction(&mut self, value: Value) -> Result<(), Error> {
        let body = &mut *self.out.0.body;
        let (inst, operands) = (body[value], Values::from_slice(body.operands(value)));
        if !is_fat(inst.ty) && !operands.iter().any(|&operand| is_fat(body.ty(operand))) {
            self.out.0.keep(value);
            return Ok(());
        }
        self.out.0.line = inst.line;
        if let Some(lanes) = self.compute_parts(inst, &operands)? {
            self.lanes.insert(value, lanes);
            return Ok(());
        }
        let bits = match inst.op {
            Op::ICmp(test) => self.compare(test, operands[0], operands[1]),
            Op::Bitcast | Op::PtrToInt | Op::IntToPtr => self.convert(operands[0], inst.ty),
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => self.access(inst, &operands)?,
            _ => {
                for (at, &operand) in operands.iter().enumerate() {
                    let (dwords, ty) = (self.flatten(operand), self.out.ty(operand));
                    self.out.0.body.operands_mut(value)[at] = self.out.bitcast(dwords, ty);
                }
                self.out.0.keep(value);
                value
            }
        };
        if is_fat(inst.ty) {
            self.take_apart(value, bits);
        } else if bits != value && inst.ty != Type::VOID {
            self.out.0.body.replace(value, bits);
        }
        Ok(())
    }

    /// The parts of a result, if the operation can work on parts.
    fn compute_parts(&mut self, inst: Inst, operands: &[Value]) -> Result<Option<Vec<Parts>>, Error> {
        let from_resource = |out: &mut Plain, resource: Value| {
            let zeros = part_types(inst.ty)[1..].iter().map(|_| out.constant(Type::I32, 0));
            zeros.chain([resource]).collect::<Parts>()
        };
        let parts = match (inst.op, operands) {
            (Op::BuildVector, _) => return Ok(Some(operands.iter().map(|&each| self.parts(each)).collect())),
            (Op::ExtractElement, &[vector, index]) => {
                self.lanes[&vector][self.out.0.body.as_constant(index).unwrap_or(0) as usize].clone()
            }
            (Op::PtrAdd, &[pointer, bytes]) => {
                let mut parts = self.parts(pointer);
                let is_forward = self.out.0.body.as_signed(bytes).is_some_and(|bytes| bytes >= 0);
                let cannot_wrap = inst.flags.contains(Flags::NUW) || inst.flags.contains(Flags::NSW) && is_forward;
                let flags = if cannot_wrap { Flags::NUW } else { Flags::empty() };
                parts[0] = self.out.0.flagged(Op::Add, Type::I32, flags, &[parts[0], bytes]);
                parts
            }
            (Op::Intrinsic(Intrinsic::Ptrmask), &[pointer, mask]) => {
                let (mut parts, out) = (self.parts(pointer), &mut self.out);
                parts[0] = nest!(out: and(parts[0], fit(mask, Type::I32)));
                parts
            }
            (Op::Select, &[condition, a, b]) => {
                let pairs = self.parts(a).into_iter().zip(self.parts(b));
                pairs.map(|(a, b)| if a == b { a } else { self.out.select(condition, a, b) }).collect()
            }
            (Op::Freeze, &[pointer]) => self
                .parts(pointer)
                .into_iter()
                .map(|part| self.out.op(Op::Freeze, self.out.ty(part), &[part]))
                .collect(),
            (Op::Intrinsic(Intrinsic::MakeBufferRsrc), _) if is_fat(inst.ty) => {
                let resource = self.out.emit(inst.with(inst.op, RESOURCE), operands);
                from_resource(&mut self.out, resource)
            }
            (Op::AddrSpaceCast, &[source]) => {
                let resource = match self.out.0.body[source].op {
                    Op::Const(0) | Op::Zero | Op::Undef if is_fat(inst.ty) => self.out.0.body.zero(RESOURCE),
                    _ if self.out.ty(source) == RESOURCE => source,
                    _ => {
                        let message = "the only address space cast of a buffer fat pointer is from a buffer resource";
                        return Err(Error::new(inst.line, message));
                    }
                };
                from_resource(&mut self.out, resource)
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![parts]))
    }

    fn compare(&mut self, test: IntTest, a: Value, b: Value) -> Value {
        let out_of = |this: &mut Self, pointer| this.convert(pointer, Type::int(this.out.ty(pointer).bits()));
        let (a_parts, b_parts) = (self.parts(a), self.parts(b));
        if a_parts[1..] == b_parts[1..] {
            return self.out.icmp(test.unsigned(), a_parts[0], b_parts[0]);
        }
        let (a, b) = (out_of(self, a), out_of(self, b));
        self.out.icmp(test, a, b)
    }

    /// A value with the source's bits, cut or extended to the size of `ty`. It has that type unless that is fat.
    fn convert(&mut self, source: Value, ty: Type) -> Value {
        let (mut bits, out) = (self.flatten(source), &mut self.out);
        if out.ty(bits).bits() != ty.bits() {
            bits = nest!(out: fit(bitcast(bits, Type::int(out.ty(bits).bits())), Type::int(ty.bits())));
        }
        if is_fat(ty) { bits } else { out.bitcast(bits, ty) }
    }

    fn access(&mut self, mut inst: Inst, operands: &[Value]) -> Result<Value, Error> {
        let data: Values = operands[1..].iter().map(|&operand| self.flatten(operand)).collect();
        inst.flags -= Flags::NOALIAS;
        if is_fat(inst.ty) {
            inst.ty = dwords_type(inst.ty);
        }
        match self.lanes.get(&operands[0]) {
            Some(lanes) => access::lower(&mut self.out, inst, &lanes[0], &data),
            None => {
                let mut operands: Values = smallvec![operands[0]];
                operands.extend(data);
                Ok(self.out.emit(inst, &operands))
            }
        }
    }
}
