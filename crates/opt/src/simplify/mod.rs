//! Folds constants, applies identities, numbers values and drops dead code, in one pass in dominator order.
//!
//! It moves no instruction. A branch on a constant becomes a jump, and what only that branch reached is removed.

mod numbering;
mod rules;

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::{Dominators, KnownBits};
use wavelift_ir::{Block, Body, Denormals, Error, FloatFormat, Function, Op, Scalar, Type, Value, evaluate};

use crate::Context;
use numbering::Numbering;
use rules::{Outcome, Rules};

pub fn simplify(context: &Context, body: &mut Body) -> Result<(), Error> {
    let dominators = Dominators::compute(body);
    let mut numbering = Numbering::new(body, &dominators);
    // By block, once it has been visited.
    let mut is_live = vec![None; body.blocks.len()];
    let mut rules = Rules { known: KnownBits::new(context.module, context.function, body), context, body };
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
        if rules.body[block].preds.iter().any(|pred| is_live[pred.index()].is_some()) {
            for at in 0..rules.body[block].phis.len() {
                rules.phi(rules.body[block].phis[at]);
            }
        }
        is_live[block.index()] = Some(true);
        for at in 0..rules.body[block].insts.len() {
            let value = rules.body[block].insts[at];
            rules.body.resolve_operands(value);
            let equal = loop {
                match rules.apply(value) {
                    Outcome::Changed => {}
                    Outcome::Equals(other) => break Some(other),
                    Outcome::Unchanged => break numbering.find_or_add(rules.body, block, value),
                }
            };
            if let Some(other) = equal {
                rules.body.replace(value, other);
            }
        }
        has_folded |= fold_branch(rules.body, block);
    }
    body.resolve_aliases();
    if has_folded {
        body.remove_unreachable_blocks();
    }
    body.remove_dead_code();
    Ok(())
}

/// Turns a branch that can go only one way into a jump.
fn fold_branch(body: &mut Body, block: Block) -> bool {
    let (branch, &[if_true, if_false]) = (body.terminator(block), &body[block].succs[..]) else { return false };
    let (taken, other) = match (body[branch].op, body[body.operand(branch, 0)].op) {
        (Op::Branch, Op::Const(0) | Op::Undef) => (if_false, if_true),
        (Op::Branch, condition) if condition == Op::Const(1) || if_true == if_false => (if_true, if_false),
        _ => return false,
    };
    body[branch].op = Op::Jump;
    body.set_operands(branch, &[]);
    body[block].succs = [taken].into_iter().collect();
    body.replace_predecessor(other, block, if taken == other { std::slice::from_ref(&block) } else { &[] });
    true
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
