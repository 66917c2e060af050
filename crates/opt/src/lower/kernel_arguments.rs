//! Turns each parameter that a kernel uses into an invariant load from the kernarg segment.
//!
//! Every load is of whole, aligned dwords, so that it can be a scalar load and be merged with its neighbours.

use cranelift_entity::EntityRef;
use wavelift_ir::{
    Access, AddressSpace, Aggregates, Body, Builder, Error, Flags, Function, Inst, Intrinsic, Op, Param, ParamFlags,
    Type, Value,
};

use crate::Context;
use crate::emit::{Emit, Plain, nest};

/// The alignment that the runtime gives the segment.
const SEGMENT_ALIGN: u32 = 16;
const MAX_SEGMENT_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernargSlot {
    pub offset: u32,
    pub size: u32,
}

/// Where a kernel's explicit arguments lie in the kernarg segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernargLayout {
    /// By parameter.
    pub slots: Vec<KernargSlot>,
    /// The end of the last one.
    pub size: u32,
    /// The greatest alignment of any; at least 1.
    pub align: u32,
}

pub fn kernarg_layout(aggregates: &Aggregates, kernel: &Function) -> Result<KernargLayout, Error> {
    let mut layout = KernargLayout { slots: Vec::with_capacity(kernel.params.len()), size: 0, align: 1 };
    for param in &kernel.params {
        let (size, align) = match param.flags.contains(ParamFlags::BYREF) {
            true => (param.pointee_size.into(), param.align.unwrap_or(1)),
            false => (aggregates.size(param.ty), aggregates.align(param.ty)),
        };
        let offset = u64::from(layout.size).next_multiple_of(align.into());
        if offset.saturating_add(size) > MAX_SEGMENT_BYTES {
            let message =
                format!("the arguments of `{}` are larger than the limit of {MAX_SEGMENT_BYTES} bytes", kernel.name);
            return Err(Error::new(kernel.line, message));
        }
        if param.flags.contains(ParamFlags::BYVAL) {
            return Err(Error::new(kernel.line, "a kernel's parameter cannot be `byval`: use `byref`"));
        }
        layout.slots.push(KernargSlot { offset: offset as u32, size: size as u32 });
        (layout.size, layout.align) = ((offset + size) as u32, layout.align.max(align));
    }
    Ok(layout)
}

pub fn lower(context: &Context, body: &mut Body) -> Result<(), Error> {
    let (kernel, aggregates) = (context.function, &context.module.aggregates);
    if !kernel.is_kernel {
        return Ok(());
    }
    let (layout, uses) = (kernarg_layout(aggregates, kernel)?, body.use_counts());
    let params = body.params.iter().copied().zip(kernel.params.iter().zip(layout.slots));
    let used: Vec<(Value, (&Param, KernargSlot))> = params.filter(|(value, _)| uses[value.index()] > 0).collect();
    if used.is_empty() {
        return Ok(());
    }
    let rest = std::mem::take(&mut body[Body::ENTRY].insts);
    let out = &mut Plain(Builder { body, block: Body::ENTRY, line: kernel.line });
    let segment = out.op(Op::Intrinsic(Intrinsic::KernargSegmentPtr), Type::pointer(AddressSpace::CONSTANT), &[]);
    for (value, (param, slot)) in used {
        let argument = match param.flags.contains(ParamFlags::BYREF) {
            true => nest!(out: cast(Op::AddrSpaceCast, offset(segment, slot.offset), param.ty)),
            false => load(out, aggregates, segment, param.ty, slot.offset),
        };
        if param.flags & (ParamFlags::NOALIAS | ParamFlags::BYREF) == ParamFlags::NOALIAS {
            out.0.body[argument].flags |= Flags::NOALIAS;
            out.0.body[argument].flags.set(Flags::READONLY, param.flags.contains(ParamFlags::READONLY));
        }
        out.0.body.replace(value, argument);
    }
    body[Body::ENTRY].insts.extend(rest);
    body.resolve_aliases();
    Ok(())
}

fn load(out: &mut Plain, aggregates: &Aggregates, segment: Value, ty: Type, offset: u32) -> Value {
    if ty.is_aggregate() {
        let mut whole = out.0.body.undef(ty);
        for (index, (member, at)) in
            (0..).zip(aggregates.members(ty)).filter(|(_, (member, _))| aggregates.size(*member) > 0)
        {
            let member = load(out, aggregates, segment, member, offset + at as u32);
            whole = out.op(Op::InsertValue(index), ty, &[whole, member]);
        }
        return whole;
    }
    let mut segment_load = Inst::new(Op::Load(Access::aligned(SEGMENT_ALIGN)), Type::VOID);
    segment_load.flags = Flags::INVARIANT;
    let skipped = offset % 4 * 8;
    let enclosing = (skipped + ty.bits()).next_multiple_of(32);
    if enclosing == ty.bits() || enclosing > Type::MAX_INT_BITS {
        return out.load_part(segment_load, ty, segment, offset);
    }
    let mut dwords = out.load_part(segment_load, Type::int(enclosing), segment, offset & !3);
    if skipped > 0 {
        dwords = out.lshr(dwords, skipped);
    }
    nest!(out: bitcast(fit(dwords, Type::int(ty.bits())), ty))
}
