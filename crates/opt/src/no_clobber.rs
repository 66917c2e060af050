//! Marks the loads from global memory that nothing in the kernel can have written before.
//!
//! The scalar cache does not see vector stores, so only such a load may be a scalar load. A load from memory that the
//! kernel does not write at all is marked as invariant besides.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use wavelift_ir::analysis::{Components, Object, Objects};
use wavelift_ir::{AddressSpace, Block, Body, Effect, Error, Flags, Op, Ordering, ParamFlags, Scope, Value};

use crate::Context;

/// The objects in global memory that may have been written so far.
#[derive(Default)]
struct Written {
    objects: FxHashSet<Object>,
    has_global: bool,
}

impl Written {
    fn may_hold(&self, object: Object) -> bool {
        let has = |other: Object| object.may_overlap(other) && self.objects.contains(&other);
        match object {
            Object::Unknown => !self.objects.is_empty(),
            _ => {
                has(object)
                    || has(Object::Unknown)
                    || has(Object::Argument)
                    || object == Object::Argument && self.has_global
            }
        }
    }

    fn record(&mut self, context: &Context, body: &Body, objects: &Objects, value: Value) {
        let op = body[value].op;
        // After this, the writes of other workgroups and of the host may show.
        let is_acquire = |ordering| matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst);
        let acquires = op.access().is_some_and(|access| {
            access.scope >= Scope::Agent && (is_acquire(access.ordering) || is_acquire(access.failure_ordering))
        });
        let is_opaque = match op {
            Op::Asm(index) => {
                context.module.asm[index as usize].has_side_effects
                    || context.module.asm[index as usize].constraints.contains("memory")
            }
            _ => op == Op::Call,
        };
        if acquires || is_opaque {
            self.objects.insert(Object::Unknown);
        }
        let writes = match op {
            Op::Intrinsic(intrinsic) => intrinsic.effect() == Effect::Writes,
            _ => matches!(op, Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_)),
        };
        if !writes {
            return;
        }
        for location in
            body.locations(value).filter(|each| body.ty(each.pointer).address_space().may_overlap(AddressSpace::GLOBAL))
        {
            let object = objects.of(location.pointer);
            self.has_global |= matches!(object, Object::Global(_));
            self.objects.insert(object);
        }
    }
}

pub fn mark_loads(context: &Context, body: &mut Body) -> Result<(), Error> {
    let is_candidate = |body: &Body, value: Value| {
        matches!(body[value].op, Op::Load(access) if access.is_plain())
            && body.ty(body.operand(value, 0)).address_space() == AddressSpace::GLOBAL
    };
    if !context.function.is_kernel || !body.placed().any(|value| is_candidate(body, value)) {
        return Ok(());
    }
    let components =
        Components::compute(body.blocks.len(), |index| body[Block::new(index)].succs.iter().map(|next| next.index()));
    let order: Vec<Block> = components.iter().rev().flatten().map(|&index| Block::new(index)).collect();
    let objects = Objects::compute(context.module, context.function, body, &order);
    let is_constant = |object: Object| match object {
        Object::Own(value) if let Op::Param(index) = body[value].op => {
            context.function.params[index as usize].flags.contains(ParamFlags::READONLY)
        }
        Object::Own(value) => body[value].flags.contains(Flags::READONLY),
        Object::Global(index) => context.module.globals[index as usize].is_constant,
        _ => false,
    };

    let mut written = Written::default();
    let mut marks = Vec::new();
    for component in components.iter().rev() {
        let values = || component.iter().flat_map(|&index| &body[Block::new(index)].insts).copied();
        let first = Block::new(component[0]);
        if component.len() > 1 || body[first].succs.contains(&first) {
            values().for_each(|value| written.record(context, body, &objects, value));
        }
        for value in values() {
            if !is_candidate(body, value) {
                written.record(context, body, &objects, value);
                continue;
            }
            let object = objects.of(body.operand(value, 0));
            if is_constant(object) {
                marks.push((value, Flags::NO_CLOBBER | Flags::INVARIANT));
            } else if !written.may_hold(object) {
                marks.push((value, Flags::NO_CLOBBER));
            }
        }
    }
    for (value, flags) in marks {
        let is_never_written = !written.may_hold(objects.of(body.operand(value, 0)));
        body[value].flags |= if is_never_written { flags | Flags::INVARIANT } else { flags };
    }
    Ok(())
}
