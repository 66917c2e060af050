//! Carries vectors of bytes from block to block as dwords, where that pays.
//!
//! Otherwise each byte crosses a phi in a register of its own. Takes any body. The phis that feed each other form a
//! web with their inputs, and a web is packed as a whole or not at all. Packed, it must be put together after each
//! definition that makes single bytes, and taken apart for each user that wants them; unpacked, the same is true of the
//! definitions and users that work on dwords. The cheaper form wins, and a tie goes to packing, which saves registers.
//! So does any web with a user of dwords, or that a loop carries and anything packed feeds: taking a byte out of a
//! dword often folds into its user.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavelift_ir::analysis::{Components, Dominators, Loops};
use wavelift_ir::{Block, Body, Builder, Error, Op, Type, Value};

use crate::Context;
use crate::emit::{Emit, Plain, Values};

fn is_byte_vector(ty: Type) -> bool {
    ty.element() == Type::I8 && ty.lanes() > 1
}

/// Selection keeps any other vector in the form that it was made in.
pub fn has_byte_phis(body: &Body) -> bool {
    body.blocks.values().flat_map(|block| &block.phis).any(|&phi| is_byte_vector(body.ty(phi)))
}

/// Whether the operation makes or takes its vectors as dwords; None if it has no preference.
fn works_on_dwords(op: Op) -> Option<bool> {
    match op {
        Op::Phi | Op::Shuffle | Op::Select | Op::Freeze => None,
        _ if op.is_constant() => None,
        Op::Intrinsic(intrinsic) => Some(!intrinsic.is_elementwise()),
        Op::Load(_) | Op::Store(_) | Op::Bitcast | Op::And | Op::Or | Op::Xor | Op::Param(_) => Some(true),
        _ => Some(matches!(op, Op::Call | Op::Asm(_) | Op::Return)),
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    packed_definitions: u32,
    packed_users: u32,
    /// Definitions and users of single bytes. One that handles one byte of four counts a quarter.
    quarters_unpacked: u32,
    is_in_loop: bool,
}

impl Tally {
    fn favours_packing(self) -> bool {
        self.packed_users > 0
            || self.is_in_loop && self.packed_definitions > 0
            || 4 * self.packed_definitions >= self.quarters_unpacked
    }
}

pub fn pack(_: &Context, body: &mut Body) -> Result<(), Error> {
    body.remove_unreachable_blocks();
    let homes = body.homes();
    let chosen = choose(body, &homes);
    if chosen.is_empty() {
        return Ok(());
    }
    // By value: its dwords, and in the current block its bytes again.
    let mut packed: FxHashMap<Value, Value> = FxHashMap::default();
    let mut unpacked: FxHashMap<Value, Value> = FxHashMap::default();
    let mut is_chosen = vec![false; body.value_count()];
    chosen.iter().for_each(|value| is_chosen[value.index()] = true);
    let is_chosen = |value: Value| is_chosen.get(value.index()) == Some(&true);
    let mut phis = Vec::new();
    for block in body.reverse_post_order() {
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        unpacked.clear();
        out.0.line = out.0.body[insts[0]].line;
        for &value in chosen.iter().take(if block == Body::ENTRY { usize::MAX } else { 0 }) {
            if out.0.body[value].op.is_floating() {
                packed.insert(value, to_dwords(out, value));
            }
        }
        for at in 0..out.0.body[block].phis.len() {
            let old = out.0.body[block].phis[at];
            if is_chosen(old) {
                let inst = out.0.body[old];
                let new = out.0.body.create(inst.with(Op::Phi, dwords_type(inst.ty)), &[]);
                out.0.body[block].phis[at] = new;
                packed.insert(old, new);
                phis.push((old, new));
            }
        }
        for value in insts {
            out.0.line = out.0.body[value].line;
            for at in 0..out.0.body.operands(value).len() {
                let operand = out.0.body.operand(value, at);
                if is_chosen(operand) && crosses(out.0.body, &homes, operand, block) {
                    let ty = out.ty(operand);
                    let bytes = *unpacked.entry(operand).or_insert_with(|| to_bytes(out, packed[&operand], ty));
                    out.0.body.operands_mut(value)[at] = bytes;
                }
            }
            out.0.keep(value);
            if is_chosen(value) {
                packed.insert(value, to_dwords(out, value));
            }
        }
    }
    for (old, new) in phis {
        let operands: Vec<Value> = body.operands(old).iter().map(|operand| packed[operand]).collect();
        body.set_operands(new, &operands);
    }
    Ok(())
}

/// Whether a use in the block gets the value over an edge.
fn crosses(body: &Body, homes: &[Block], value: Value, user: Block) -> bool {
    body[value].op == Op::Phi || !body[value].op.is_floating() && homes[value.index()] != user
}

/// The members of the webs that are better packed.
fn choose(body: &Body, homes: &[Block]) -> Vec<Value> {
    // The values that cross an edge, each with its neighbours in the web and its own tally.
    let mut nodes: Vec<(Value, Vec<usize>, Tally)> = Vec::new();
    let mut indices: FxHashMap<Value, usize> = FxHashMap::default();
    let mut node = |nodes: &mut Vec<_>, value: Value| {
        *indices.entry(value).or_insert_with(|| {
            let mut tally = Tally::default();
            match works_on_dwords(body[value].op) {
                Some(true) => tally.packed_definitions = 1,
                Some(false) => tally.quarters_unpacked = 4,
                None => {}
            }
            nodes.push((value, Vec::new(), tally));
            nodes.len() - 1
        })
    };
    let loops = Loops::compute(body, &Dominators::compute(body));
    for (block, data) in &body.blocks {
        for &phi in data.phis.iter().filter(|&&phi| is_byte_vector(body.ty(phi))) {
            let own = node(&mut nodes, phi);
            nodes[own].2.is_in_loop = loops.depth(block) > 0;
            for &operand in body.operands(phi) {
                let other = node(&mut nodes, operand);
                // A constant is shared, and ties no webs together.
                if !body[operand].op.is_constant() {
                    nodes[own].1.push(other);
                    nodes[other].1.push(own);
                }
            }
        }
        for &user in &data.insts {
            let operands = body.operands(user).iter().filter(|&&operand| is_byte_vector(body.ty(operand)));
            for &operand in operands.filter(|&&operand| crosses(body, homes, operand, block)) {
                let index = node(&mut nodes, operand);
                let tally = &mut nodes[index].2;
                match works_on_dwords(body[user].op) {
                    Some(true) => tally.packed_users += 1,
                    Some(false) if matches!(body[user].op, Op::ExtractElement) => tally.quarters_unpacked += 1,
                    Some(false) => tally.quarters_unpacked += 4,
                    None => {}
                }
            }
        }
    }
    let total = |web: &[usize]| {
        web.iter().map(|&index| nodes[index].2).fold(Tally::default(), |a, b| Tally {
            packed_definitions: a.packed_definitions + b.packed_definitions,
            packed_users: a.packed_users + b.packed_users,
            quarters_unpacked: a.quarters_unpacked + b.quarters_unpacked,
            is_in_loop: a.is_in_loop || b.is_in_loop,
        })
    };
    let webs = Components::compute(nodes.len(), |index| nodes[index].1.iter().copied());
    webs.iter().filter(|web| total(web).favours_packing()).flatten().map(|&index| nodes[index].0).collect()
}

fn dwords_type(bytes: Type) -> Type {
    if bytes.dwords() == 1 { Type::I32 } else { Type::I32.vector(bytes.dwords()) }
}

/// The first `lanes` elements of the vector, with zeros after its end.
fn resize(out: &mut Plain, vector: Value, lanes: u32) -> Value {
    let ty = out.ty(vector);
    if ty.lanes() == lanes {
        return vector;
    }
    let indices: Values = (0..lanes).map(|lane| out.constant(Type::I32, lane.min(ty.lanes()))).collect();
    let operands = [vector, out.0.body.zero(ty), out.0.body.constant_parts(Type::I32.vector(lanes), &indices)];
    out.op(Op::Shuffle, ty.vector(lanes), &operands)
}

fn to_dwords(out: &mut Plain, bytes: Value) -> Value {
    let ty = dwords_type(out.ty(bytes));
    match out.0.body[bytes].op {
        Op::Zero => out.0.body.zero(ty),
        Op::Undef => out.0.body.undef(ty),
        op => {
            // Arithmetic may make one byte poison, which must not spoil its neighbours.
            let frozen =
                if works_on_dwords(op) == Some(true) { bytes } else { out.op(Op::Freeze, out.ty(bytes), &[bytes]) };
            let padded = resize(out, frozen, 4 * ty.lanes());
            out.bitcast(padded, ty)
        }
    }
}

fn to_bytes(out: &mut Plain, dwords: Value, ty: Type) -> Value {
    let padded = out.bitcast(dwords, ty.vector(4 * ty.dwords()));
    resize(out, padded, ty.lanes())
}
