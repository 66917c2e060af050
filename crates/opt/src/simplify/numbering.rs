//! Finds an earlier instruction that computes the same value.
//!
//! Blocks come in the dominator tree's preorder, so an entry that does not dominate the current block never will
//! again, and can be overwritten: the table needs no scopes.

use std::hash::BuildHasher;

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxBuildHasher;
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{AddressSpace, Block, Body, Effect, Flags, Op, Value};

pub struct Numbering<'a> {
    dominators: &'a Dominators,
    /// Open addressing, with room for every instruction and some new ones.
    slots: Vec<Slot>,
    room: usize,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    value: PackedOption<Value>,
    home: Block,
    /// It spares looking at most instructions that differ.
    hash: u32,
}

#[derive(PartialEq)]
enum Reach {
    Nowhere,
    Block,
    Dominated,
}

/// Where an instruction's value may stand in for another's.
fn reach(body: &Body, value: Value) -> Reach {
    match body[value].op {
        Op::Intrinsic(intrinsic) if intrinsic.effect() != Effect::Pure => Reach::Nowhere,
        Op::Intrinsic(intrinsic) if intrinsic.is_convergent() || intrinsic.is_second_result() => Reach::Block,
        // These cost little or nothing to repeat, and would keep a second form of a value in registers.
        Op::ExtractElement | Op::BuildVector | Op::Bitcast => Reach::Block,
        Op::Load(access) if access.is_plain() && is_unchanging(body, value) => Reach::Dominated,
        Op::Load(_) | Op::Alloca { .. } | Op::LastValue => Reach::Nowhere,
        op if op.has_effects() => Reach::Nowhere,
        _ => Reach::Dominated,
    }
}

/// Whether nothing can have written what a load reads since the kernel began.
fn is_unchanging(body: &Body, load: Value) -> bool {
    body[load].flags.intersects(Flags::INVARIANT | Flags::NO_CLOBBER)
        || body.ty(body.operand(load, 0)).address_space() == AddressSpace::CONSTANT
}

impl<'a> Numbering<'a> {
    pub fn new(body: &Body, dominators: &'a Dominators) -> Self {
        let count: usize = body.blocks.values().map(|block| block.insts.len()).sum();
        let size = (count + count / 2 + 16).next_power_of_two();
        Numbering { dominators, slots: vec![Slot::default(); size], room: size - size / 8 }
    }

    /// The instruction that is found keeps only the assumptions that both make.
    pub fn find_or_add(&mut self, body: &mut Body, block: Block, value: Value) -> Option<Value> {
        let reach = reach(body, value);
        if reach == Reach::Nowhere || self.room == 0 {
            return None;
        }
        let key = |value: Value| (body[value].op, body.ty(value), body.operands(value));
        let mask = self.slots.len() - 1;
        let hash = FxBuildHasher.hash_one(key(value)) as u32;
        let differs =
            |slot: Slot| slot.value.expand().is_some_and(|other| slot.hash != hash || key(other) != key(value));
        let mut at = hash as usize & mask;
        while differs(self.slots[at]) {
            at = (at + 1) & mask;
        }
        let Slot { value: earlier, home, .. } = self.slots[at];
        let is_available = home == block || reach == Reach::Dominated && self.dominators.dominates(home, block);
        let Some(earlier) = earlier.expand().filter(|_| is_available) else {
            self.room -= usize::from(earlier.is_none());
            self.slots[at] = Slot { value: value.into(), home: block, hash };
            return None;
        };
        let (flags, note) = (body[value].flags, body[value].note);
        body[earlier].flags &= flags;
        if body[earlier].note != note {
            body[earlier].note = 0;
        }
        Some(earlier)
    }
}
