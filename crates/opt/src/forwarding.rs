//! Reuses what memory is known to hold, and drops stores that are overwritten before anything can read them.
//!
//! It remembers the last few plain accesses, and hands them on to a block that has one predecessor. Anything that
//! orders memory, or may write it in a way that is not described, clears the list. The list is short so that the pass
//! stays linear, and so that a value is not held in a register for long to save one load.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_ir::analysis::{Dominators, Location, Objects};
use wavelift_ir::{Body, Effect, Error, Op, Value};

use crate::Context;

const WINDOW: usize = 16;

#[derive(Clone, Copy)]
struct Known {
    location: Location,
    value: Value,
    /// It is a store in the current block that nothing can have read yet.
    is_unread: bool,
}

type Window = SmallVec<[Known; WINDOW]>;

pub fn forward(context: &Context, body: &mut Body) -> Result<(), Error> {
    if !repeats_an_address(body) {
        return Ok(());
    }
    let order = Dominators::compute(body).preorder;
    let objects = Objects::compute(context.module, context.function, body, &order);
    let mut windows: Vec<Option<Box<Window>>> = vec![None; body.blocks.len()];
    let mut is_dead = vec![false; body.value_count()];
    for block in order {
        let mut window = match body[block].preds[..] {
            [pred] => windows[pred.index()].as_deref().cloned().unwrap_or_default(),
            _ => Window::new(),
        };
        for at in 0..body[block].insts.len() {
            let value = body[block].insts[at];
            body.resolve_operands(value);
            let (is_store, held) = match body[value].op {
                Op::Load(access) if access.is_plain() => (false, value),
                Op::Store(access) if access.is_plain() => (true, body.operand(value, 1)),
                Op::Intrinsic(intrinsic) if intrinsic.effect() == Effect::Reads => {
                    window.iter_mut().for_each(|known| known.is_unread = false);
                    continue;
                }
                op if op.has_effects() && !op.is_terminator() || matches!(op, Op::Load(_)) => {
                    window.clear();
                    continue;
                }
                _ => continue,
            };
            let Some(location) = body.locations(value).next() else { continue };
            let is_same =
                |known: &Known| known.location.pointer == location.pointer && body.ty(known.value) == body.ty(held);
            let may_alias = |known: &Known| objects.may_alias(context.module, body, known.location, location);
            match window.iter().copied().find(is_same) {
                Some(known) if !is_store => {
                    let earlier = known.location.access;
                    if earlier == known.value && body[earlier].note != body[value].note {
                        body[earlier].note = 0;
                    }
                    body.replace(value, known.value);
                    continue;
                }
                Some(known) => is_dead[known.location.access.index()] |= known.is_unread,
                None => {}
            }
            if is_store {
                window.retain(|known| !may_alias(known));
            } else {
                window.iter_mut().for_each(|known| known.is_unread = known.is_unread && !may_alias(known));
            }
            if window.len() == WINDOW {
                window.remove(0);
            }
            window.push(Known { location, value: held, is_unread: is_store });
        }
        body[block].insts.retain(|value| !is_dead[value.index()]);
        window.iter_mut().for_each(|known| known.is_unread = false);
        windows[block.index()] = (body[block].succs.len() > 1 && !window.is_empty()).then(|| Box::new(window));
    }
    body.resolve_aliases();
    Ok(())
}

fn repeats_an_address(body: &Body) -> bool {
    let mut is_seen = vec![false; body.value_count()];
    let mut accesses = body.placed().filter(|&value| matches!(body[value].op, Op::Load(_) | Op::Store(_)));
    accesses.any(|access| std::mem::replace(&mut is_seen[body.operand(access, 0).index()], true))
}
