//! Folds constants, applies identities, numbers values and drops dead code, in one pass in dominator order.
//!
//! It moves no instruction. A branch on a constant becomes a jump, and what only that branch reached is removed. No
//! rule makes an operation that the target lacks out of ones that it has, so the pass may also run after `expand`.

mod bitwise;
mod casts;
mod compare;
mod float;
mod integer;
mod launch;
mod numbering;
mod phis;
mod rules;

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Block, Body, Denormals, Error, FloatFormat, Function, Op, Scalar, Type, Value, evaluate};

use crate::{Context, cfg};
pub use phis::value_if;
use rules::Rules;

pub fn simplify(context: &Context, body: &mut Body) -> Result<(), Error> {
    let dominators = Dominators::compute(body);
    // By block, once it has been visited.
    let mut is_live = vec![None; body.blocks.len()];
    let mut rules = Rules::new(context, body, &dominators);
    let mut has_folded = false;
    for &block in &dominators.preorder {
        if has_folded && block != Body::ENTRY {
            let body = &mut *rules.body;
            body.retain_predecessors(block, |pred| is_live[pred.index()] != Some(false));
            if body[block].preds.iter().all(|&pred| dominators.dominates(block, pred)) {
                is_live[block.index()] = Some(false);
                continue;
            }
        }
        // In a cycle that nothing enters any more, folding phis could make a value its own operand.
        let is_entered = rules.body[block].preds.iter().any(|pred| is_live[pred.index()].is_some());
        is_live[block.index()] = Some(true);
        rules.block(block, is_entered);
        if let Some(taken) = only_target(rules.body, block) {
            cfg::take_only(rules.body, block, taken);
            has_folded = true;
        }
    }
    // A loop's phi may have turned out to get only itself from the back edge.
    for &block in dominators.preorder.iter().filter(|block| !has_folded && is_live[block.index()] == Some(true)) {
        (0..rules.body[block].phis.len()).for_each(|at| rules.fold_phi(block, rules.body[block].phis[at]));
    }
    body.resolve_aliases();
    if has_folded {
        body.remove_unreachable_blocks();
    }
    body.remove_dead_code();
    Ok(())
}

/// Where a branch or a switch goes, if it can go only one way.
fn only_target(body: &Body, block: Block) -> Option<Block> {
    let (terminator, targets) = (body.terminator(block), &body[block].succs);
    let (selector, cases) = body.operands(terminator).split_first()?;
    let position = match (body[terminator].op, body[*selector].op) {
        (Op::Branch, Op::Const(0) | Op::Undef) => 1,
        (Op::Branch, condition) if condition == Op::Const(1) || targets[0] == targets[1] => 0,
        (Op::Switch, Op::Const(_)) => cases.iter().position(|case| case == selector).map_or(0, |at| at + 1),
        _ => return None,
    };
    Some(targets[position])
}

/// Whether the function is sure to keep denormals of this type.
pub fn keeps_denormals(function: &Function, ty: Type) -> bool {
    let attributes = &function.attributes;
    let is_single = matches!(ty.element(), Type::F32 | Type::BF16);
    (if is_single { attributes.denormals_f32 } else { attributes.denormals_f16_f64 }) == Denormals::Keep
}

/// The constant that an operation on constants gives.
pub fn fold(function: &Function, body: &mut Body, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let mut scalars = [Scalar { ty, bits: 0 }; 3];
    for (at, &operand) in operands.iter().enumerate() {
        *scalars.get_mut(at)? = Scalar { bits: body.as_constant(operand)?.into(), ty: body.ty(operand) };
    }
    let scalars = &scalars[..operands.len()];
    let result = if ty.fits_constant() { evaluate(op, ty, scalars)? } else { return None };
    let may_flush = |scalar: &Scalar| {
        scalar.ty.is_float()
            && !keeps_denormals(function, scalar.ty)
            && FloatFormat::of(scalar.ty).is_denormal(scalar.bits as u64)
    };
    let is_exact = matches!(op, Op::Bitcast | Op::Select) || !scalars.iter().chain([&result]).any(may_flush);
    is_exact.then(|| body.constant(ty, result.bits as u64))
}
