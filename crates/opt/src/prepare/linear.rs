//! A pointer as `root + scale * index + offset`, so that neighbouring addresses can be recognised.

use wavelift_ir::{Body, Flags, Op, Value};

/// How many operations of an address are looked through.
const DEEPEST: usize = 12;

/// How the index is brought to the pointer's width.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    None,
    Signed,
    Unsigned,
}

/// Two pointers with the same base differ by their offsets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Base {
    root: Value,
    index: Option<(Value, Extension, i64)>,
}

/// The base and the offset. The arithmetic wraps, as the pointer's does.
pub fn decompose(body: &Body, pointer: Value) -> (Base, i64) {
    let (mut base, mut offset) = (Base { root: pointer, index: None }, 0i64);
    for _ in 0..DEEPEST {
        let (Op::PtrAdd, &[root, step]) = (body[base.root].op, body.operands(base.root)) else { break };
        let more = match body.as_signed(step) {
            Some(constant) => constant,
            None if base.index.is_some() => break,
            None => {
                let (index, constant) = split_index(body, step);
                base.index = Some(index);
                constant
            }
        };
        (base.root, offset) = (root, offset.wrapping_add(more));
    }
    (base, offset)
}

fn split_index(body: &Body, mut index: Value) -> ((Value, Extension, i64), i64) {
    let (mut extension, mut scale, mut offset) = (Extension::None, 1i64, 0i64);
    for _ in 0..DEEPEST {
        let (op, flags) = (body[index].op, body[index].flags);
        // Under an extension, a constant comes out only of an operation that cannot wrap.
        let is_exact = match extension {
            Extension::None => true,
            Extension::Signed => flags.contains(Flags::NSW),
            Extension::Unsigned => flags.contains(Flags::NUW),
        };
        let constant = body.operands(index).get(1).and_then(|&constant| match extension {
            Extension::Unsigned => body.as_constant(constant).map(|bits| bits as i64),
            _ => body.as_signed(constant),
        });
        match (op, constant) {
            (Op::SExt, _) if extension != Extension::Unsigned => extension = Extension::Signed,
            (Op::ZExt, _) if flags.contains(Flags::NNEG) && extension != Extension::Unsigned => {
                let is_signed_sum = body[body.operand(index, 0)].flags & (Flags::NSW | Flags::NUW) != Flags::NUW;
                extension = if is_signed_sum { Extension::Signed } else { Extension::Unsigned };
            }
            (Op::ZExt, _) => extension = Extension::Unsigned,
            (Op::Add, Some(term)) if is_exact => offset = offset.wrapping_add(term.wrapping_mul(scale)),
            (Op::Or, Some(term)) if flags.contains(Flags::DISJOINT) => {
                offset = offset.wrapping_add(term.wrapping_mul(scale));
            }
            (Op::Mul, Some(factor)) if is_exact => scale = scale.wrapping_mul(factor),
            (Op::Shl, Some(count @ 0..64)) if is_exact => scale <<= count,
            _ => break,
        }
        index = body.operand(index, 0);
    }
    ((index, extension, scale), offset)
}
