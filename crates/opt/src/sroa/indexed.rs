//! Promotes small private arrays that are indexed by a variable.
//!
//! Such an access becomes an access to every element and a chain of selects, after which all offsets are constant.
//! That takes two instructions an element, where scratch memory takes hundreds of cycles.

use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Body, Builder, Error, IntTest, Op, Type, Value};

use super::places::{Places, Variable};
use super::sroa;
use crate::Context;
use crate::emit::{Emit, Plain, nest};

/// The largest array, in dwords, and the most selects that its indexed accesses may come to.
const MOST_DWORDS: u32 = 16;
const MOST_SELECTS: u32 = 128;

pub fn promote(context: &Context, body: &mut Body) -> Result<(), Error> {
    let places = Places::find(body, &Dominators::compute(body).preorder);
    let mut accesses = Vec::new();
    for variable in places.variables.iter().filter(|variable| qualifies(body, variable)) {
        let indexed = variable.accesses.iter().filter(|access| access.is_indexed);
        accesses.extend(indexed.map(|access| (access.block, access.inst, variable)));
    }
    accesses.sort_unstable_by_key(|&(block, inst, _)| (block, inst));
    for accesses in accesses.chunk_by(|a, b| a.0 == b.0) {
        let block = accesses[0].0;
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        for value in insts {
            match accesses.binary_search_by_key(&value, |access| access.1) {
                Ok(at) => spread(out, value, accesses[at].2),
                Err(_) => out.0.keep(value),
            }
        }
    }
    body.resolve_aliases();
    sroa(context, body)
}

/// Alignment must show that each indexed access falls on a multiple of its size.
fn qualifies(body: &Body, variable: &Variable) -> bool {
    let Op::Alloca { align_log2, .. } = body[variable.alloca].op else { return false };
    let mut selects = 0;
    let is_regular = variable.accesses.iter().filter(|access| access.is_indexed).all(|access| {
        let (bytes, stated) = (access.ty.store_size(), body[access.inst].op.access().unwrap_or_default().align_log2);
        selects += variable.size.min(4 * MOST_DWORDS) / bytes.clamp(1, 4);
        bytes.is_power_of_two()
            && bytes.ilog2() <= stated.min(align_log2).into()
            && variable.size <= MOST_DWORDS * bytes.min(4)
    });
    !variable.escapes && is_regular && selects <= MOST_SELECTS
}

fn spread(out: &mut Plain, access: Value, variable: &Variable) {
    let inst = out.0.body[access];
    out.0.line = inst.line;
    let (mut pointer, stored) = (out.0.body.operand(access, 0), out.0.body.operands(access).get(1).copied());
    let mut offset = out.constant(Type::I32, 0);
    while pointer != variable.alloca {
        if let [_, step] = *out.0.body.operands(pointer) {
            offset = nest!(out: add(offset, fit(step, Type::I32)));
        }
        pointer = out.0.body.operand(pointer, 0);
    }
    let ty = stored.map_or(inst.ty, |stored| out.ty(stored));
    let mut loaded = out.0.body.undef(ty);
    for at in (0..variable.size / ty.store_size()).map(|index| index * ty.store_size()) {
        let (is_meant, element) = (out.icmp(IntTest::Eq, offset, at), out.load_part(inst, ty, pointer, at));
        match stored {
            Some(stored) => nest!(out: store_part(inst, select(is_meant, stored, element), pointer, at)),
            None => loaded = out.select(is_meant, element, loaded),
        }
    }
    if stored.is_none() {
        out.0.body.replace(access, loaded);
    }
}
