//! A body as steps that read and write dwords of VGPRs.
//!
//! A value is a list of dwords. Casts, extracts, inserts and constant offsets only rearrange those lists, so they are
//! no steps. Truth values, constants and what the scalar unit computes take no VGPR.
//!
//! The steps are grouped in regions. A region is a block, or a chain of blocks and the small branches between them,
//! across which the scheduler moves instructions freely.

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::{Loops, Uniformity};
use wavelift_ir::{AddressSpace, Aggregates, Block, Body, Divergence, Effect, Flags, Op, Type, Value};

/// Dwords are numbered in the order of the steps that write them.
pub type Dword = u32;
const NO_VGPR: Dword = u32::MAX;
/// A larger value is counted as this large, which is more than any processor has.
const MOST_DWORDS: u64 = 1024;
/// The most instructions on a side of a branch that lies within a region.
const LONGEST_SIDE: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Pure,
    Load,
    Store,
    /// No access crosses it. A region starts with one that writes its phis, and ends with one.
    Barrier,
}

pub struct Step {
    pub kind: Kind,
    pub results: Range<Dword>,
    reads: Range<u32>,
}

pub struct Region {
    pub first: Block,
    /// The last one reads what the successors' phis take.
    pub steps: Range<usize>,
}

pub struct Trace {
    pub steps: Vec<Step>,
    /// In the order of [`Loops`].
    pub regions: Vec<Region>,
    /// By block. One that is unreachable is past all regions.
    pub region_of: Vec<u32>,
    /// By dword: its step.
    pub writers: Vec<u32>,
    reads: Vec<Dword>,
}

impl Trace {
    pub fn new(aggregates: &Aggregates, body: &Body, loops: &Loops, uniformity: &Uniformity) -> Trace {
        let count = body.value_count();
        let trace = Trace {
            steps: Vec::with_capacity(count),
            regions: Vec::new(),
            region_of: vec![u32::MAX; body.blocks.len()],
            writers: Vec::with_capacity(count),
            reads: Vec::with_capacity(2 * count),
        };
        let (lists, pool) = (vec![(0, 0); count], Vec::with_capacity(2 * count));
        let mut tracer = Tracer { aggregates, body, uniformity, trace, lists, pool };
        let (mut chains, mut rest) = (Vec::new(), &loops.order[..]);
        while !rest.is_empty() {
            let chain = rest.split_off(..chain_length(body, rest)).expect("a chain lies within the order");
            chain.iter().for_each(|block| tracer.trace.region_of[block.index()] = chains.len() as u32);
            chains.push(chain);
        }
        let mut edges: Vec<(u32, Block, usize)> = Vec::new();
        for block in chains.iter().map(|chain| chain[0]).filter(|&block| !body[block].phis.is_empty()) {
            let regions = body[block].preds.iter().map(|pred| tracer.trace.region_of[pred.index()]);
            edges.extend(regions.enumerate().map(|(at, region)| (region, block, at)));
        }
        edges.sort_unstable();
        let mut edges = edges.into_iter().peekable();
        for (index, chain) in (0..).zip(chains) {
            let start = tracer.trace.steps.len();
            tracer.enter(chain[0]);
            for &block in chain {
                let (phis, insts) = (if block == chain[0] { &[] } else { &body[block].phis[..] }, &body[block].insts);
                phis.iter().chain(&insts[..insts.len() - 1]).for_each(|&value| tracer.instruction(value));
            }
            body.operands(body.terminator(chain[chain.len() - 1])).iter().for_each(|&operand| tracer.read(operand));
            while let Some((_, next, at)) = edges.next_if(|edge| edge.0 == index) {
                body[next].phis.iter().for_each(|&phi| tracer.read(body.operand(phi, at)));
            }
            tracer.finish_step(Kind::Barrier);
            tracer.trace.regions.push(Region { first: chain[0], steps: start..tracer.trace.steps.len() });
        }
        tracer.trace.forget_dead_steps();
        tracer.trace
    }

    /// Such a step is what is left of an operation that was folded into its users.
    fn forget_dead_steps(&mut self) {
        let mut is_read = vec![false; self.writers.len()];
        for index in (0..self.steps.len()).rev() {
            let step = &mut self.steps[index];
            if step.kind == Kind::Pure
                && !step.results.is_empty()
                && !step.results.clone().any(|at| is_read[at as usize])
            {
                step.reads.end = step.reads.start;
            }
            self.reads(index).iter().for_each(|&dword| is_read[dword as usize] = true);
        }
    }

    pub fn reads(&self, step: usize) -> &[Dword] {
        let reads = &self.steps[step].reads;
        &self.reads[reads.start as usize..reads.end as usize]
    }

    /// The steps from `first` on that write what a step reads, counted from there.
    pub fn writers_from(&self, first: usize, step: usize) -> impl Iterator<Item = usize> + Clone {
        self.reads(step).iter().filter_map(move |&dword| (self.writers[dword as usize] as usize).checked_sub(first))
    }

    /// The dwords that a region writes.
    pub fn results(&self, region: &Region) -> Range<Dword> {
        self.steps[region.steps.start].results.start..self.steps[region.steps.end - 1].results.end
    }
}

/// How many of the blocks, from the first, make a region.
fn chain_length(body: &Body, blocks: &[Block]) -> usize {
    let mut last = 0;
    loop {
        let (head, rest) = (blocks[last], &blocks[last + 1..]);
        let is_side = |block: &&Block| {
            let data = &body[**block];
            data.preds[..] == [head] && data.succs.len() == 1 && data.insts.len() <= LONGEST_SIDE
        };
        let sides = &rest[..rest.iter().take(2).take_while(is_side).count()];
        let joins = |&join: &Block| {
            let is_inner = |block: &Block| *block == join || sides.contains(block);
            body[join].preds.len() == 2
                && body[head].succs.len() == 2
                && body[head].succs.iter().all(is_inner)
                && sides.iter().all(|&side| body[side].succs[0] == join)
        };
        if !rest.get(sides.len()).is_some_and(joins) {
            return last + 1;
        }
        last += sides.len() + 1;
    }
}

struct Tracer<'a> {
    aggregates: &'a Aggregates,
    body: &'a Body,
    uniformity: &'a Uniformity,
    trace: Trace,
    /// By value: where its dwords start and end in `pool`. Those past the end are in no VGPR.
    lists: Vec<(u32, u32)>,
    pool: Vec<Dword>,
}

impl Tracer<'_> {
    fn size(&self, ty: Type) -> u32 {
        match ty.element() {
            Type::I1 => 0,
            _ if ty.is_aggregate() => self.aggregates.size(ty).div_ceil(4).min(MOST_DWORDS) as u32,
            // Only the offset, and the index if there is one, differ between lanes.
            element if element == Type::pointer(AddressSpace::BUFFER_FAT) => ty.lanes(),
            element if element == Type::pointer(AddressSpace::BUFFER_STRIDED) => 2 * ty.lanes(),
            _ => ty.dwords().min(MOST_DWORDS as u32),
        }
    }

    fn list(&self, value: Value) -> Range<usize> {
        let (start, end) = self.lists[value.index()];
        start as usize..end as usize
    }

    fn dword(&self, value: Value, at: u32) -> Dword {
        self.pool[self.list(value)].get(at as usize).copied().unwrap_or(NO_VGPR)
    }

    fn in_vgprs(&self, value: Value) -> bool {
        self.pool[self.list(value)].iter().any(|&dword| dword != NO_VGPR)
    }

    /// Whether it is all that a load gave.
    fn is_loaded(&self, value: Value) -> bool {
        let step =
            self.trace.writers.get(self.dword(value, 0) as usize).and_then(|&at| self.trace.steps.get(at as usize));
        step.is_some_and(|step| step.kind == Kind::Load && step.results.len() == 1)
    }

    fn read(&mut self, value: Value) {
        let list = self.list(value);
        self.trace.reads.extend(self.pool[list].iter().filter(|&&dword| dword != NO_VGPR));
    }

    /// A result of the step that is under way.
    fn new_dword(&mut self) -> Dword {
        self.trace.writers.push(self.trace.steps.len() as u32);
        self.trace.writers.len() as Dword - 1
    }

    fn finish_step(&mut self, kind: Kind) {
        let trace = &mut self.trace;
        let (first_result, first_read) = trace.steps.last().map_or((0, 0), |last| (last.results.end, last.reads.end));
        let (results, reads) = (first_result..trace.writers.len() as u32, first_read..trace.reads.len() as u32);
        trace.steps.push(Step { kind, results, reads });
    }

    fn define(&mut self, value: Value, mut dword_at: impl FnMut(&mut Self, u32) -> Dword) {
        let start = self.pool.len() as u32;
        for at in 0..self.size(self.body.ty(value)) {
            let dword = dword_at(self, at);
            self.pool.push(dword);
        }
        self.lists[value.index()] = (start, self.pool.len() as u32);
    }

    fn enter(&mut self, block: Block) {
        let body = self.body;
        for &value in if block == Body::ENTRY { &body.params } else { &body[block].phis } {
            let inherits = body.operands(value).iter().any(|&operand| self.in_vgprs(operand));
            let is_float_phi = body[value].op == Op::Phi && body.ty(value).is_float();
            if inherits || is_float_phi || self.uniformity.is_divergent(value) {
                self.define(value, |this, _| this.new_dword());
            }
        }
        self.finish_step(Kind::Barrier);
    }

    fn instruction(&mut self, value: Value) {
        if self.rearrange(value) {
            return;
        }
        let (body, reads) = (self.body, self.trace.reads.len());
        body.operands(value).iter().for_each(|&operand| self.read(operand));
        let has_vector_source = self.trace.reads.len() > reads;
        let is_vector = match body[value].op {
            Op::Intrinsic(intrinsic) if intrinsic.divergence() == Divergence::AlwaysUniform => false,
            _ => has_vector_source || self.uniformity.is_divergent(value) || needs_vector_unit(body, value),
        };
        if is_vector {
            self.define(value, |this, _| this.new_dword());
        }
        let kind = kind_of(body, value);
        if is_vector || has_vector_source || matches!(kind, Kind::Store | Kind::Barrier) {
            self.finish_step(kind);
        }
    }

    /// Defines the value from its operands' dwords, if that takes no instruction.
    fn rearrange(&mut self, value: Value) -> bool {
        let body = self.body;
        let (ty, bits) = (body.ty(value), body.ty(value).element_bits());
        let constant = |index: Value| body.as_constant(index).map(|index| index.min(Type::MAX_LANES.into()) as u32);
        let member = |ty, index: u32| {
            self.aggregates.member(ty, index.into()).map_or(0, |(_, offset)| (offset / 4).min(MOST_DWORDS) as u32)
        };
        let is_scalar_base = |pointer: Value| {
            matches!(ty.address_space(), AddressSpace::GLOBAL | AddressSpace::CONSTANT) && !self.in_vgprs(pointer)
        };
        let (source, first) = match (body[value].op, body.operands(value)) {
            (Op::Bitcast | Op::Freeze | Op::LastValue | Op::PtrToInt | Op::IntToPtr, &[source]) => (source, 0),
            (Op::Trunc, &[source]) if !ty.is_vector() && bits > 1 => (source, 0),
            (Op::ZExt, &[source]) if body.ty(source) == Type::I32 => (source, 0),
            (Op::PtrAdd, &[base, offset]) if body.as_constant(offset).is_some() => (base, 0),
            (Op::PtrAdd, &[base, offset]) if ty.bits() == 32 && body[base].op.is_constant() => {
                (without_constant(body, offset), 0)
            }
            (Op::PtrAdd, &[base, offset]) if is_scalar_base(base) && self.list(offset).len() == 1 => (offset, 0),
            (Op::ExtractElement, &[vector, index]) if let Some(lane) = constant(index) => (vector, lane * bits / 32),
            (Op::ExtractValue(index), &[whole]) => (whole, member(body.ty(whole), index)),
            (Op::InsertValue(index), &[whole, part]) => return self.insert(value, whole, part, member(ty, index)),
            (Op::InsertElement, &[whole, part, index]) if let Some(lane) = constant(index) => {
                return self.insert(value, whole, part, lane * bits / 32);
            }
            (Op::BuildVector, elements) if bits % 32 == 0 => {
                let size = self.size(ty.element());
                self.define(value, |this, at| this.dword(elements[(at / size) as usize], at % size));
                return true;
            }
            // The scheduler packs narrow values as soon as they arrive, in the register of the first.
            (Op::BuildVector, elements) if ty.bits() == 32 && elements.iter().all(|&each| self.is_loaded(each)) => {
                (elements.iter().copied().min_by_key(|&each| self.dword(each, 0)).unwrap_or(value), 0)
            }
            (Op::Shuffle, &[a, b, lanes]) => {
                let count = body.ty(a).lanes();
                self.define(value, |this, at| {
                    let lane = body.operands(lanes).get((32 * at / bits) as usize).map_or(Some(0), |&at| constant(at));
                    let Some(lane) = lane else { return NO_VGPR };
                    this.dword(if lane < count { a } else { b }, (lane % count * bits + 32 * at % bits) / 32)
                });
                return true;
            }
            _ => return false,
        };
        let list = self.list(source);
        let start = (list.start as u32 + first).min(list.end as u32);
        self.lists[value.index()] = (start, (start + self.size(ty)).min(list.end as u32));
        true
    }

    fn insert(&mut self, value: Value, whole: Value, part: Value, first: u32) -> bool {
        let place = first..first + self.size(self.body.ty(part));
        let (old, mut merged) = (self.dword(whole, first), None);
        if self.body.ty(part).bits() < 32 && self.body.ty(whole).is_vector() && old != NO_VGPR {
            self.trace.reads.push(old);
            self.read(part);
            merged = Some(self.new_dword());
            self.finish_step(Kind::Pure);
        }
        self.define(value, |this, at| match place.contains(&at) {
            true => merged.unwrap_or(this.dword(part, at - first)),
            false => this.dword(whole, at),
        });
        true
    }
}

/// The variable part of an offset, whose constant goes in the instruction that uses it.
fn without_constant(body: &Body, mut offset: Value) -> Value {
    for _ in 0..2 {
        let is_sum = body[offset].op == Op::Add || body[offset].flags.contains(Flags::DISJOINT);
        if let (true, &[rest, term]) = (is_sum, body.operands(offset)) {
            offset = if body[term].op.is_constant() { rest } else { offset };
        }
    }
    offset
}

fn kind_of(body: &Body, value: Value) -> Kind {
    match body[value].op {
        Op::Load(access) if access.is_plain() => Kind::Load,
        Op::Store(access) if access.is_plain() => Kind::Store,
        Op::Intrinsic(intrinsic) if intrinsic.effect() == Effect::Reads => Kind::Load,
        Op::Intrinsic(intrinsic) if intrinsic.effect() == Effect::Writes => Kind::Store,
        op if op.has_effects() => Kind::Barrier,
        _ => Kind::Pure,
    }
}

/// Whether the result is in VGPRs even if it is uniform.
fn needs_vector_unit(body: &Body, value: Value) -> bool {
    match body[value].op {
        Op::Load(access) => {
            let is_unwritten = body[value].flags.intersects(Flags::INVARIANT | Flags::NO_CLOBBER)
                || body.ty(body.operand(value, 0)).address_space() == AddressSpace::CONSTANT;
            !is_unwritten || access.align_log2 < 2
        }
        Op::Select => false,
        Op::FpToSi | Op::FpToUi => true,
        Op::Intrinsic(intrinsic) if intrinsic.touches_memory() => true,
        _ => body.ty(value).is_float(),
    }
}
