//! Repeats cheap addresses and conditions in the blocks that use them.
//!
//! Selection folds an operation into its user best when the two share a block. Takes any body, and copies:
//!
//! - an address that is a small constant away from another, or a 32-bit offset from an argument, which costs nothing;
//! - a uniform comparison, for a branch, which can then take its result from SCC with no mask in between.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavelift_ir::analysis::{Dominators, Loops, Uniformity};
use wavelift_ir::{AddressSpace, Block, Body, Builder, Error, Flags, Op, Type, Value};

use crate::Context;

/// How many additions of an address are copied at most.
const LONGEST_CHAIN: u32 = 3;
/// Every kind of access has room for an offset up to this.
const LARGEST_OFFSET: u64 = 2047;

pub fn copy(context: &Context, body: &mut Body) -> Result<(), Error> {
    if body.blocks.len() == 1 {
        return Ok(());
    }
    let homes = body.homes(); // The first operand of each user is its address or its condition.
    let is_remote = |block: Block, user: Value| {
        let first = || body.operand(user, 0);
        let is_wanted = match body[user].op {
            Op::Branch => matches!(body[first()].op, Op::ICmp(_)),
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => body[first()].op == Op::PtrAdd,
            _ => false,
        };
        is_wanted && homes[first().index()] != block
    };
    let all = body.blocks.iter().skip(1).flat_map(|(block, data)| data.insts.iter().map(move |&user| (block, user)));
    let users: Vec<(Block, Value)> = all.filter(|&(block, user)| is_remote(block, user)).collect();
    if users.is_empty() {
        return Ok(());
    }
    let dominators = Dominators::compute(body);
    let loops = Loops::compute(body, &dominators);
    let uniformity = Uniformity::compute(body, &loops, context.function.is_kernel);
    let mut pass = Copier { homes, loops, uniformity, copies: FxHashMap::default() };
    let count = body.value_count();
    for mut users in users.chunk_by(|a, b| a.0 == b.0).filter(|users| dominators.is_reachable(users[0].0)) {
        let insts = std::mem::take(&mut body[users[0].0].insts);
        let mut out = Builder::new(body, users[0].0);
        pass.copies.clear();
        for value in insts {
            if users.first().is_some_and(|user| user.1 == value) {
                let operand = out.body.operand(value, 0);
                out.body.operands_mut(value)[0] = pass.localise(&mut out, operand, LONGEST_CHAIN);
                users = &users[1..];
            }
            out.keep(value);
        }
    }
    if body.value_count() > count {
        body.remove_dead_code();
    }
    Ok(())
}

struct Copier {
    homes: Vec<Block>,
    loops: Loops,
    uniformity: Uniformity,
    /// Those made in the current block.
    copies: FxHashMap<Value, Value>,
}

impl Copier {
    /// A copy of the value at the end of the block, if one is worth making; else the value.
    fn localise(&mut self, out: &mut Builder, value: Value, depth: u32) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        if depth == 0 || !self.is_worth_copying(out.body, value, out.block) {
            return value;
        }
        let (inst, mut operands) = (out.body[value], [0, 1].map(|at| out.body.operand(value, at)));
        if inst.op == Op::PtrAdd && out.body[operands[0]].op == Op::PtrAdd {
            operands[0] = self.localise(out, operands[0], depth - 1);
        }
        out.line = inst.line;
        let copy = out.push(inst, &operands);
        self.copies.insert(value, copy);
        copy
    }

    fn is_worth_copying(&self, body: &Body, value: Value, user: Block) -> bool {
        // A copy is already in the block that uses it.
        let Some(&home) = self.homes.get(value.index()).filter(|&&home| home != user) else { return false };
        let (a, b) = (body.operand(value, 0), body.operand(value, 1));
        let is_divergent = |value: Value| self.uniformity.is_divergent(value);
        let is_in_same_loop = self.loops.innermost(home) == self.loops.innermost(user);
        if self.loops.left_between(home, user).next().is_some() || body.ty(value).is_vector() {
            return false;
        }
        if body[value].op != Op::PtrAdd {
            return !is_divergent(value) && body.ty(a) == Type::I32 && body[b].op.is_constant() && is_in_same_loop;
        }
        let space = body.ty(value).address_space();
        if let Some(offset) = body.as_constant(b) {
            // A flat access chooses its aperture before it adds the offset.
            return offset <= LARGEST_OFFSET
                && (space != AddressSpace::FLAT || body[value].flags.contains(Flags::INBOUNDS));
        }
        let is_short_offset = body[b].op == Op::ZExt && body.ty(body.operand(b, 0)).bits() <= 32;
        space == AddressSpace::GLOBAL && is_argument(body, a) && !is_divergent(a) && is_divergent(b) && is_short_offset
    }
}

/// Such a pointer is sure to be in SGPRs if it is uniform.
fn is_argument(body: &Body, mut pointer: Value) -> bool {
    if body[pointer].op == Op::AddrSpaceCast {
        pointer = body.operand(pointer, 0);
    }
    body[pointer].op.is_floating() || body[pointer].flags.contains(Flags::INVARIANT)
}
