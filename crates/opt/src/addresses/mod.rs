//! Regroups the sums that make addresses, so that the hardware's address modes and the loops around them do the most.
//!
//! A global access can add a 64-bit base in SGPRs, an unsigned 32-bit offset in a VGPR, and a constant. So the constant
//! is split off, after which neighbouring accesses share the rest; uniform terms join the base; and divergent terms are
//! summed in 32 bits where they are known to fit. In a loop, what does not change is summed before it, and a base that
//! moves steadily becomes a phi (strength reduction). LDS addresses are treated alike, in 32 bits throughout.
//!
//! It leaves repeated and dead instructions for `simplify`.

mod sum;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavelift_ir::analysis::{Dominators, Induction, Loop, Loops};
use wavelift_ir::{AddressSpace, Block, Body, Builder, Error, Op, Type, Value};

use crate::Context;
use crate::cfg::copy::before_terminator;
use crate::emit::{Emit, Plain};
use crate::loops::entry_and_latch;
use sum::{Change, Facts, Reading, Sum, Term, Terms, View};

/// How many registers the sums that are carried into one loop may take, of each kind.
const MOST_CARRIED_REGISTERS: u32 = 24;

struct Site {
    access: Value,
    block: Block,
    group: usize,
    constant: i64,
}

/// The accesses in one loop whose addresses differ by constants.
struct Group {
    sum: Sum,
    /// The loop before which a part of the sum is to be made.
    within: Option<Loop>,
    first_pointer: Value,
    pays: bool,
    /// The base and the 32-bit offset, so far as they are made before the loop or carried round it.
    carried: Option<(Value, Option<Value>)>,
    /// The nearest block that dominates the accesses, and whether one of them is in it.
    home: (Block, bool),
    made: Option<Value>,
}

pub fn regroup(context: &Context, body: &mut Body) -> Result<(), Error> {
    if !body.placed().any(|value| pointer_of(body, value).is_some()) {
        return Ok(());
    }
    let dominators = Dominators::compute(body);
    let facts = Facts::new(context, body, Loops::compute(body, &dominators));
    let (mut groups, mut sites) = collect(&facts, body, &dominators);
    let mut carrier = Carrier { facts: &facts, registers: FxHashMap::default(), pointers: FxHashMap::default() };
    groups.iter_mut().filter(|group| group.pays).for_each(|group| carrier.carry(body, group));
    for group in groups.iter_mut().filter(|group| group.pays && !group.home.1) {
        group.made = Some(emit_in(body, group.home.0, |out| finish(&facts, out, group)));
    }
    sites.retain(|site| groups[site.group].pays);
    for sites in sites.chunk_by(|a, b| a.block == b.block) {
        let (block, mut sites) = (sites[0].block, sites.iter().peekable());
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        for value in insts {
            if let Some(site) = sites.next_if(|site| site.access == value) {
                out.0.line = out.0.body[value].line;
                let group = &mut groups[site.group];
                let sum = group.made.unwrap_or_else(|| finish(&facts, out, group));
                group.made = Some(sum);
                let pointer = out.offset(sum, site.constant);
                out.0.body.operands_mut(value)[0] = pointer;
            }
            out.0.keep(value);
        }
    }
    Ok(())
}

/// The address of an access to global memory or LDS, if it has a variable offset.
fn pointer_of(body: &Body, access: Value) -> Option<Value> {
    let pointer = *body.operands(access).first().filter(|_| body[access].op.access().is_some())?;
    let is_sum = body[body.base_and_offset(pointer).0].op == Op::PtrAdd;
    let space = body.ty(pointer).address_space();
    (is_sum && matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::LDS)).then_some(pointer)
}

fn collect(facts: &Facts, body: &Body, dominators: &Dominators) -> (Vec<Group>, Vec<Site>) {
    let (mut groups, mut sites) = (Vec::<Group>::new(), Vec::new());
    let mut numbers: FxHashMap<(Sum, Option<Loop>), usize> = FxHashMap::default();
    // By variable part of a pointer, in the current block: its group and its constant.
    let mut seen: FxHashMap<Value, (usize, i64)> = FxHashMap::default();
    for &block in &facts.loops.order {
        seen = if seen.is_empty() { seen } else { FxHashMap::default() };
        let innermost = facts.loops.innermost(block).filter(|&of| entry_and_latch(body, &facts.loops, of).is_some());
        for &access in &body[block].insts {
            let Some((pointer, offset)) = pointer_of(body, access).map(|pointer| body.base_and_offset(pointer)) else {
                continue;
            };
            let (group, constant) = *seen.entry(pointer).or_insert_with(|| {
                let (reading, within) = read(facts, body, pointer, innermost);
                // On its own, an access gains only if its sum changes, and outside a loop does not get longer.
                let pays = (within.is_some() || reading.sum.terms.len() <= reading.offsets)
                    && !is_as_written(facts, body, block, pointer, &reading, within);
                let group = *numbers.entry((reading.sum.clone(), within)).or_insert(groups.len());
                match groups.get_mut(group) {
                    Some(group) => group.pays |= group.first_pointer != pointer,
                    None => groups.push(Group {
                        sum: reading.sum,
                        within,
                        first_pointer: pointer,
                        pays,
                        carried: None,
                        home: (block, true),
                        made: None,
                    }),
                }
                (group, reading.constant)
            });
            let home = dominators.common(groups[group].home.0, block);
            groups[group].home = (home, groups[group].home == (home, true));
            sites.push(Site { access, block, group, constant: constant.wrapping_add(offset) });
        }
    }
    (groups, sites)
}

/// Whether making the sum anew would give the same instructions, in the same `block`.
fn is_as_written(
    facts: &Facts,
    body: &Body,
    block: Block,
    pointer: Value,
    reading: &Reading,
    within: Option<Loop>,
) -> bool {
    let (home, Sum { root, terms }) = (|value: Value| facts.homes[value.index()], &reading.sum);
    let stays = |of: Loop| terms[0].change == Change::Otherwise && !facts.loops.contains(of, home(*root));
    (terms.len(), reading.offsets, reading.constant) == (1, 1, 0)
        && home(body.operand(pointer, 1)) == block
        && within.is_none_or(stays)
        && split(facts, body, &reading.sum).1.is_empty()
}

/// Reads a pointer with an eye to its loop if only a part of it changes there, else to part its uniform terms from the
/// others if that pays, and otherwise for its constant alone.
fn read(facts: &Facts, body: &Body, pointer: Value, innermost: Option<Loop>) -> (Reading, Option<Loop>) {
    if !facts.is_outside(innermost, pointer) {
        let mut reading = sum::read(facts, body, pointer, innermost, body.ty(pointer).bits() == 64);
        if body.ty(pointer).bits() == 64 && split(facts, body, &reading.sum).1.is_empty() {
            reading = sum::read(facts, body, pointer, innermost, false);
        }
        let changes = reading.sum.terms.iter().any(|term| term.change != Change::Never);
        if changes && facts.is_outside(innermost, reading.sum.root) {
            return (reading, innermost);
        }
    }
    if facts.wide_sums_are_slow && body.ty(pointer).bits() == 64 {
        let reading = sum::read(facts, body, pointer, None, true);
        let (base, offset) = split(facts, body, &reading.sum);
        if !offset.is_empty() && !base.is_empty() {
            return (Reading { offsets: usize::MAX, ..reading }, None);
        }
    }
    (sum::read(facts, body, pointer, None, false), None)
}

/// The terms for the base, and those for the 32-bit offset. The offset is of use only if it leaves the base uniform.
fn split(facts: &Facts, body: &Body, sum: &Sum) -> (Terms, Terms) {
    let (mut base, mut offset, mut room) = (Terms::new(), Terms::new(), u64::from(u32::MAX));
    if body.ty(sum.root).bits() == 32 {
        return (sum.terms.clone(), offset);
    }
    let (divergent, uniform): (Terms, Terms) = sum.terms.iter().copied().partition(|term| term.is_divergent);
    for term in divergent.into_iter().chain(uniform) {
        match facts.most(body, &term).and_then(|most| room.checked_sub(most)) {
            Some(left) => {
                offset.push(term);
                room = left;
            }
            None => base.push(term),
        }
    }
    if facts.uniformity.is_divergent(sum.root) || base.iter().any(|term| term.is_divergent) {
        return (sum.terms.clone(), Terms::new());
    }
    offset.sort_unstable();
    (base, offset)
}

fn product(out: &mut Plain, term: &Term, ty: Type) -> Value {
    let value = if term.flip == 0 { term.value } else { out.xor(term.value, term.flip) };
    let value = out.resize(value, ty, term.view == View::Signed);
    match term.scale {
        1 => value,
        scale => out.mul(value, scale),
    }
}

fn add_to_pointer<'a>(out: &mut Plain, pointer: Value, terms: impl Iterator<Item = &'a Term>) -> Value {
    terms.fold(pointer, |pointer, term| {
        let product = product(out, term, out.ty(pointer).index_type());
        out.offset(pointer, product)
    })
}

fn add_to_offset<'a>(out: &mut Plain, offset: Option<Value>, terms: impl Iterator<Item = &'a Term>) -> Option<Value> {
    terms.fold(offset, |offset, term| {
        let product = product(out, term, Type::I32);
        Some(offset.map_or(product, |offset| out.add(offset, product)))
    })
}

/// Makes the part of a group's sum that has not been carried into the loop.
fn finish(facts: &Facts, out: &mut Plain, group: &Group) -> Value {
    let (base_terms, offset_terms) = split(facts, out.0.body, &group.sum);
    let (base, offset) = group.carried.unwrap_or((group.sum.root, None));
    let is_left = |term: &&Term, carried: Change| group.carried.is_none() || term.change > carried;
    let carried = if out.ty(base).bits() == 64 { Change::Steadily } else { Change::Never };
    let base = add_to_pointer(out, base, base_terms.iter().filter(|term| is_left(term, carried)));
    let offset = add_to_offset(out, offset, offset_terms.iter().filter(|term| is_left(term, Change::Never)));
    offset.map_or(base, |offset| out.offset(base, offset))
}

/// Makes the parts of sums that stand before their loops or go round them.
struct Carrier<'a> {
    facts: &'a Facts<'a>,
    /// By loop, and by whether they are VGPRs: how many registers they take so far.
    registers: FxHashMap<(Loop, bool), u32>,
    pointers: FxHashMap<(Loop, Sum), Value>,
}

impl Carrier<'_> {
    fn carry(&mut self, body: &mut Body, group: &mut Group) {
        let (facts, root) = (self.facts, group.sum.root);
        let Some(of) = group.within else { return };
        let (entry, latch) = entry_and_latch(body, &facts.loops, of).expect("only such loops are chosen");
        let (mut base, mut offset) = split(facts, body, &group.sum);
        base.retain(|term| {
            term.change == Change::Never || term.change == Change::Steadily && body.ty(root).bits() == 64
        });
        offset.retain(|term| term.change == Change::Never);

        let is_divergent = facts.uniformity.is_divergent(root) || base.iter().any(|term| term.is_divergent);
        let key = (of, Sum { root, terms: base.clone() });
        let new_base = if base.is_empty() || self.pointers.contains_key(&key) { 0 } else { body.ty(root).dwords() };
        for (is_vector, count) in [(is_divergent, new_base), (true, u32::from(!offset.is_empty()))] {
            let taken = self.registers.entry((of, is_vector)).or_default();
            *taken += count;
            group.pays &= count == 0 || *taken <= MOST_CARRIED_REGISTERS;
        }
        if !group.pays {
            return;
        }
        let pointer = *self.pointers.entry(key).or_insert_with(|| {
            let (start, step) = emit_in(body, entry, |out| start_and_step(facts, out, of, root, &base));
            let Some(step) = step else { return start };
            let (header, line) = (facts.loops.header(of), body[body.terminator(latch)].line);
            let phi = body.add_phi(header, body.ty(root), &[start; 2], line);
            let (next, back_edge) = (emit_in(body, latch, |out| out.offset(phi, step)), body[header].preds[1] == latch);
            body.operands_mut(phi)[usize::from(back_edge)] = next;
            phi
        });
        let offset = emit_in(body, entry, |out| {
            offset.iter_mut().for_each(|term| term.value = facts.hoisted(out, of, term.value));
            add_to_offset(out, None, offset.iter())
        });
        group.carried = Some((pointer, offset));
    }
}

/// What a pointer is in the loop's first iteration, and by how much it moves in each.
fn start_and_step(facts: &Facts, out: &mut Plain, of: Loop, root: Value, terms: &[Term]) -> (Value, Option<Value>) {
    let (mut starts, mut step) = (Terms::from_slice(terms), None);
    for term in starts.iter_mut().filter(|term| term.change == Change::Steadily) {
        let induction = Induction::of(out.0.body, term.value).expect("it changes steadily");
        let view = facts.step_view(out.0.body, of, term.value, term.view).expect("it changes steadily");
        let value = facts.hoisted(out, of, induction.step);
        let part = product(out, &Term { value, view, ..*term }, Type::I64);
        step = Some(step.map_or(part, |step| out.add(step, part)));
        term.value = induction.start;
    }
    starts.iter_mut().for_each(|term| term.value = facts.hoisted(out, of, term.value));
    let root = facts.hoisted(out, of, root);
    starts.sort_by_key(|term| term.is_divergent);
    (add_to_pointer(out, root, starts.iter()), step)
}

fn emit_in<T>(body: &mut Body, block: Block, emit: impl FnOnce(&mut Plain) -> T) -> T {
    before_terminator(body, block, |out| emit(&mut Plain(Builder { body: out.body, block, line: out.line })))
}
