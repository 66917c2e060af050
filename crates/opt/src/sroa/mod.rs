//! Promotes private variables to values: scalar replacement of aggregates.
//!
//! Needs a body with no unreachable blocks. A variable qualifies if its address is only loaded from and stored to, at
//! constant offsets. It is cut wherever an access starts or ends, and each slice becomes a value in SSA form. An access
//! that covers several slices is put together from them.

mod choices;
pub mod indexed;
mod pieces;
mod places;
mod ssa;

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Body, Builder, Error, Op, Type};

use crate::Context;
use crate::cfg::merge_blocks;
use crate::emit::Plain;
use crate::simplify::simplify;
use pieces::{Piece, Pieces};
use places::{Access, Places};
use ssa::Variables;

/// A variable whose address is kept in another qualifies only once that one is gone. So many levels are followed.
const MOST_ROUNDS: usize = 6;

pub fn sroa(context: &Context, body: &mut Body) -> Result<(), Error> {
    for _ in 0..MOST_ROUNDS {
        let has_promoted = promote(body);
        if !has_variables(body) {
            break;
        }
        merge_blocks(context, body)?;
        if !(choices::load_early(body) | has_promoted) {
            break;
        }
        simplify(context, body)?;
    }
    Ok(())
}

pub fn has_variables(body: &Body) -> bool {
    body[Body::ENTRY].insts.iter().any(|&value| matches!(body[value].op, Op::Alloca { .. }))
}

#[derive(Clone, Copy)]
struct Slice {
    offset: u32,
    ty: Type,
}

/// One round. Returns whether any variable went.
pub fn promote(body: &mut Body) -> bool {
    if !has_variables(body) {
        return false;
    }
    let dominators = Dominators::compute(body);
    let places = Places::find(body, &dominators.preorder);
    let mut slices = Vec::new();
    let mut covered: Vec<Range<u32>> = vec![0..0; body.value_count()];
    let mut mentions = Vec::new();
    for variable in places.variables.iter().filter(|each| !each.escapes && !each.is_indexed()) {
        let first = slices.len();
        if cut(&variable.accesses, &mut slices).is_none() {
            slices.truncate(first);
            continue;
        }
        for access in &variable.accesses {
            let range = within(&slices[first..], access);
            let range = (first + range.start) as u32..(first + range.end) as u32;
            let is_store = body.ty(access.inst) == Type::VOID;
            mentions.extend(range.clone().map(|slice| ssa::Mention { variable: slice, block: access.block, is_store }));
            covered[access.inst.index()] = range;
        }
    }
    if slices.is_empty() {
        return false;
    }
    let mut variables = Variables::new(body, &dominators, slices.iter().map(|slice| slice.ty).collect(), mentions);
    body.is_optimised = false;
    let mut pieces = Pieces::default();
    for &block in &dominators.preorder {
        variables.enter(block);
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        for value in insts {
            let range = covered[value.index()].clone();
            if range.is_empty() {
                out.0.keep(value);
                continue;
            }
            out.0.line = out.0.body[value].line;
            let start = slices[range.start as usize].offset;
            let parts = range.map(|index| (index, slices[index as usize]));
            if let [_, stored] = *out.0.body.operands(value) {
                let stored = out.0.body.resolve(stored);
                for (index, slice) in parts {
                    variables.set(index, pieces.extract(out, stored, slice.offset - start, slice.ty));
                }
            } else {
                let piece =
                    |(index, slice): (u32, Slice)| Piece { offset: slice.offset - start, value: variables.get(index) };
                let loaded = pieces.join(out, parts.map(piece).collect(), out.0.body.ty(value));
                out.0.body.replace(value, loaded);
            }
        }
        variables.leave(body, block);
    }
    body.resolve_aliases();
    body.remove_dead_code();
    true
}

/// The positions of the slices that an access covers.
fn within(slices: &[Slice], access: &Access) -> Range<usize> {
    let position = |offset: u32| slices.partition_point(|slice| slice.offset < offset);
    position(access.offset)..position(access.end())
}

/// Appends a variable's slices. A slice has the type of an access to just that slice, if there is one.
fn cut(accesses: &[Access], slices: &mut Vec<Slice>) -> Option<()> {
    let first = accesses.first()?;
    if accesses.iter().all(|access| (access.offset, access.ty) == (first.offset, first.ty)) {
        slices.push(Slice { offset: first.offset, ty: first.ty });
        return Some(());
    }
    let mut cuts: Vec<u32> = accesses.iter().flat_map(|access| [access.offset, access.end()]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let start = slices.len();
    slices.extend(cuts.windows(2).map(|pair| Slice { offset: pair[0], ty: Type::VOID }));
    let slices = &mut slices[start..];
    for access in accesses {
        let range = within(slices, access);
        if let [only] = &mut slices[range] {
            only.ty = if only.ty == Type::VOID { access.ty } else { only.ty };
        }
    }
    for access in accesses {
        for at in within(slices, access) {
            if slices[at].ty == Type::VOID {
                slices[at].ty = pieces::type_of_size(cuts[at + 1] - cuts[at]);
            }
            if slices[at].ty != access.ty && !(pieces::is_divisible(access.ty) && pieces::is_divisible(slices[at].ty)) {
                return None;
            }
        }
    }
    // What nothing touches still needs a type.
    slices.iter_mut().filter(|slice| slice.ty == Type::VOID).for_each(|slice| slice.ty = Type::I8);
    Some(())
}
