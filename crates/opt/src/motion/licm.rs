//! Hoists what every iteration of a loop computes alike to the block before the loop.
//!
//! Takes any body, and leaves its graph as it is. An instruction goes out of as many loops as its operands allow, in
//! one walk. A load goes out of one loop, if nothing there can write what it reads and the loop starts with it, so
//! that it would have run anyway.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_ir::analysis::{Dominators, Loop, Loops, Object, Objects, Uniformity};
use wavelift_ir::{AddressSpace, Block, Body, Effect, Error, Flags, Op, Type, Value};

use super::{Place, is_free, is_pure, relocate};
use crate::Context;

/// A loop that writes more objects than this is taken to write all memory.
const MOST_OBJECTS: usize = 8;
/// How many more uniform values and masks may live across a loop. They take SGPRs, which the guard does not watch.
const MOST_SCALARS: i32 = 24;

pub fn hoist(context: &Context, body: &mut Body) -> Result<(), Error> {
    let dominators = Dominators::compute(body);
    let loops = Loops::compute(body, &dominators);
    if loops.iter().len() == 0 {
        return Ok(());
    }
    let mut homes = body.homes();
    let (mut memory, mut scalars) = (None, None);
    // Each value with the block that it left.
    let mut moves: Vec<(Value, Block)> = Vec::new();
    for &block in &loops.order {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut is_sure_to_run = has_preheader(body, &dominators, &loops, block);
        for &value in &body[block].insts {
            let is_invariant =
                |of: &Loop| body.operands(value).iter().all(|at| !loops.contains(*of, homes[at.index()]));
            let op = body[value].op;
            is_sure_to_run &= !op.has_effects() || matches!(op, Op::Store(access) if access.is_plain());
            let left = match op {
                _ if !is_invariant(&innermost) => None,
                Op::Load(access) if access.is_plain() && is_sure_to_run => {
                    let memory = memory.get_or_insert_with(|| Writes::compute(context, body, &loops));
                    Some(innermost).filter(|&of| !memory.may_change(body, of, value))
                }
                _ if is_pure(op) && !may_trap(body, value) => {
                    std::iter::successors(Some(innermost), |&of| loops.parent(of)).take_while(is_invariant).last()
                }
                _ => None,
            };
            let before = |of: &Loop| dominators.parent(loops.header(*of));
            // A loop that follows another at once has no block of its own before it.
            if let Some(left) = left.filter(|of| loops.innermost(before(of)) == loops.parent(*of))
                && (is_free(body, value)
                    || scalars.get_or_insert_with(|| Scalars::new(context, body, &loops)).admit(body, left, value))
            {
                homes[value.index()] = before(&left);
                moves.push((value, block));
            }
        }
    }

    // What is free moves only for the sake of a user that moves.
    let mut is_wanted = vec![false; if moves.is_empty() { 0 } else { body.value_count() }];
    let mut moved = Vec::new();
    for &(value, old_home) in moves.iter().rev() {
        if is_wanted[value.index()] || !is_free(body, value) {
            body.operands(value).iter().for_each(|operand| is_wanted[operand.index()] = true);
            moved.push(value);
        } else {
            homes[value.index()] = old_home;
        }
    }
    if !moved.is_empty() {
        moved.reverse();
        relocate(body, &homes, moved, Place::End);
    }
    Ok(())
}

/// Whether the block is a loop's header, and its dominator leads to it alone.
fn has_preheader(body: &Body, dominators: &Dominators, loops: &Loops, block: Block) -> bool {
    loops.headed_by(block).is_some() && body[dominators.parent(block)].succs[..] == [block]
}

/// Whether running it where the program did not could be undefined.
fn may_trap(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
        && body.as_signed(body.operand(value, 1)).is_none_or(|divisor| matches!(divisor, 0 | -1))
}

/// Counts the uniform values and masks that hoisting leaves live across each loop.
struct Scalars {
    uniformity: Uniformity,
    /// By value: how many of its uses have not been hoisted.
    uses_left: Vec<u32>,
    is_hoisted: Vec<bool>,
    live: Vec<i32>,
}

impl Scalars {
    fn new(context: &Context, body: &Body, loops: &Loops) -> Scalars {
        let uniformity = Uniformity::compute(body, loops, context.function.is_kernel);
        let (is_hoisted, live) = (vec![false; body.value_count()], vec![0; loops.iter().len()]);
        Scalars { uniformity, uses_left: body.use_counts(), is_hoisted, live }
    }

    /// Whether there is room to hoist the value out of the loop. If so, counts it.
    fn admit(&mut self, body: &Body, of: Loop, value: Value) -> bool {
        let is_scalar = !self.uniformity.is_divergent(value) || body.ty(value).element() == Type::I1;
        let live = &mut self.live[of.index()];
        if is_scalar && *live >= MOST_SCALARS {
            return false;
        }
        self.is_hoisted[value.index()] = is_scalar;
        *live += i32::from(is_scalar);
        for operand in body.operands(value).iter().filter(|operand| self.is_hoisted[operand.index()]) {
            self.uses_left[operand.index()] -= 1;
            *live -= i32::from(self.uses_left[operand.index()] == 0);
        }
        true
    }
}

type Written = SmallVec<[(AddressSpace, Object); MOST_OBJECTS]>;

struct Writes {
    objects: Objects,
    /// By loop, with its inner loops. None if anything may change, as after a barrier.
    written: Vec<Option<Written>>,
}

impl Writes {
    fn compute(context: &Context, body: &Body, loops: &Loops) -> Writes {
        let objects = Objects::compute(context.module, context.function, body, &loops.order);
        let mut written = vec![Some(Written::new()); loops.iter().len()];
        let add = |list: &mut Option<Written>, entry| {
            list.iter_mut().filter(|list| !list.contains(&entry)).for_each(|list| list.push(entry));
            list.take_if(|list| list.len() > MOST_OBJECTS);
        };
        for &block in &loops.order {
            let Some(list) = loops.innermost(block).map(|of| &mut written[of.index()]) else { continue };
            for &value in &body[block].insts {
                match body[value].op {
                    Op::Store(access) if access.is_plain() => {}
                    Op::Intrinsic(intrinsic) if intrinsic.effect() == Effect::Writes => {}
                    op if op.has_effects() && !op.is_terminator() => *list = None,
                    _ => continue,
                }
                for pointer in body.locations(value).map(|location| location.pointer) {
                    add(list, (body.ty(pointer).address_space(), objects.of(pointer)));
                }
            }
        }
        for (inner, outer) in loops.iter().filter_map(|inner| Some((inner.index(), loops.parent(inner)?.index()))) {
            match written[inner].clone() {
                Some(entries) => entries.into_iter().for_each(|entry| add(&mut written[outer], entry)),
                None => written[outer] = None,
            }
        }
        Writes { objects, written }
    }

    fn may_change(&self, body: &Body, of: Loop, load: Value) -> bool {
        let pointer = body.operand(load, 0);
        let (space, object) = (body.ty(pointer).address_space(), self.objects.of(pointer));
        let overlaps = |written: &(AddressSpace, Object)| written.0.may_overlap(space) && written.1.may_overlap(object);
        !body[load].flags.contains(Flags::INVARIANT)
            && self.written[of.index()].as_ref().is_none_or(|written| written.iter().any(overlaps))
    }
}
