//! Judges whether a function is bound by memory, and whether fewer waves might spare a kernel's caches.
//!
//! The costs are static sums over a function and its callees, with LLVM's weights and thresholds, so that the answers
//! are those that its users know. The one departure is that buffer accesses count as memory.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Components;
use wavelift_ir::{
    AddressSpace, Block, Body, Effect, Error, Intrinsic, MemoryCosts, Module, Op, Symbol, Type, Value, Workers,
};
use wavelift_isa::{self as isa, Target};

/// A share of the instructions above this many percent sets a hint.
const THRESHOLD: u64 = 50;
/// What an indirect access or a large stride weighs beside a plain access.
const SCATTER_WEIGHT: u64 = 1000;
/// In bytes, between one access and the next.
const LARGE_STRIDE: u64 = 64;

pub fn annotate(module: &mut Module, target: &Target, workers: &Workers) -> Result<(), Error> {
    let called = |body: &Body| body.placed().filter_map(|value| callee(body, value)).collect::<Vec<_>>();
    let has_many = module.functions.iter().filter(|function| function.body.is_some()).count() > 1;
    let callees = workers.survey(module, |_, body| if has_many { called(body) } else { Vec::new() });
    // Those that call nothing need not wait for others.
    let leaves =
        workers.survey(module, |index, body| callees[index].is_empty().then(|| Survey::run(module, target, body)));
    for &index in Components::compute(callees.len(), |index| callees[index].iter().copied()).iter().flatten() {
        let Some(body) = &module.functions[index].body else { continue };
        let costs = leaves[index].unwrap_or_else(|| Survey::run(module, target, body));
        let function = &mut module.functions[index];
        let exceeds = |cost: u64| cost.saturating_mul(100) / costs.instructions.max(1) > THRESHOLD;
        let scattered = costs.indirect.saturating_add(costs.large_stride).saturating_mul(SCATTER_WEIGHT);
        let attributes = &mut function.attributes;
        attributes.memory_costs = Some(costs);
        attributes.memory_bound |= costs.has_dense_block || exceeds(costs.memory);
        attributes.wave_limiter |= function.is_kernel && exceeds(costs.memory.saturating_add(scattered));
    }
    Ok(())
}

fn callee(body: &Body, value: Value) -> Option<usize> {
    match (body[value].op == Op::Call).then(|| body[body.operand(value, 0)].op)? {
        Op::Address(Symbol::Function(index)) => Some(index as usize),
        _ => None,
    }
}

struct MemoryAccess {
    /// A pointer, or a buffer's offset.
    address: Value,
    dwords: u64,
    is_global: bool,
    is_load: bool,
}

fn memory_access(body: &Body, value: Value) -> Option<MemoryAccess> {
    use Intrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline};
    let (op, operands) = (body[value].op, body.operands(value));
    let dwords = |ty: Type| if ty.is_pointer() { 0 } else { ty.dwords().into() };
    let ty = match op {
        Op::Load(_) => body.ty(value),
        Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => body.ty(operands[1]),
        Op::Intrinsic(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline) => Type::I8,
        Op::Intrinsic(intrinsic) if intrinsic.touches_memory() => {
            let resource = Type::pointer(AddressSpace::BUFFER_RESOURCE);
            let at = operands.iter().position(|&operand| body.ty(operand) == resource)?;
            let data = if at > 0 { operands[0] } else { value };
            let (dwords, is_load) = (dwords(body.ty(data)).max(1), intrinsic.effect() == Effect::Reads);
            return Some(MemoryAccess { address: *operands.get(at + 1)?, dwords, is_global: true, is_load });
        }
        _ => return None,
    };
    let is_global = matches!(
        body.ty(operands[0]).address_space(),
        AddressSpace::GLOBAL | AddressSpace::FLAT | AddressSpace::BUFFER_FAT | AddressSpace::BUFFER_STRIDED
    );
    Some(MemoryAccess { address: operands[0], dwords: dwords(ty), is_global, is_load: matches!(op, Op::Load(_)) })
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// It is computed from what a global load gave.
    is_loaded: bool,
    /// Of a global load in the current block that has no user there yet: its dwords.
    unused_dwords: u32,
    /// Of a pointer that is another plus a constant.
    origin: Option<(Value, i64)>,
}

struct Survey<'a> {
    module: &'a Module,
    target: &'a Target,
    body: &'a Body,
    facts: Vec<Facts>,
    costs: MemoryCosts,
}

impl Survey<'_> {
    fn run(module: &Module, target: &Target, body: &Body) -> MemoryCosts {
        let facts = vec![Facts::default(); body.value_count()];
        let mut survey = Survey { module, target, body, facts, costs: MemoryCosts::default() };
        body.reverse_post_order().into_iter().for_each(|block| survey.block(block));
        survey.costs
    }

    fn origin(&self, pointer: Value) -> (Value, i64) {
        self.facts[pointer.index()].origin.unwrap_or((pointer, 0))
    }

    fn block(&mut self, block: Block) {
        let body = self.body;
        let (insts, phis) = (&body[block].insts, &body[block].phis);
        let (mut length, mut used_dwords, mut previous) = (phis.len() as u64, 0, None);
        let mut loads = Vec::new();
        self.costs.instructions = self.costs.instructions.saturating_add(length);
        for (at, &value) in insts.iter().enumerate() {
            used_dwords += self.trace(value);
            let own = if let Some(access) = memory_access(body, value) {
                if access.is_global && access.is_load {
                    self.facts[value.index()] =
                        Facts { is_loaded: true, unused_dwords: access.dwords as u32, origin: None };
                    loads.push(value);
                }
                self.access_costs(&access, &mut previous)
            } else if insts.get(at + 1).is_some_and(|&next| is_step_towards(body, value, next)) {
                continue;
            } else {
                self.other_costs(value)
            };
            length += 1;
            self.costs.include(own);
        }
        used_dwords += phis.iter().map(|&phi| self.trace(phi)).sum::<u64>();
        loads.into_iter().for_each(|load| self.facts[load.index()].unused_dwords = 0);
        self.costs.has_dense_block |= 100 * used_dwords / length.max(1) > THRESHOLD;
    }

    /// Derives the value's facts. Returns the dwords of the block's global loads of which it is the first user.
    fn trace(&mut self, value: Value) -> u64 {
        let (body, op, operands) = (self.body, self.body[value].op, self.body.operands(value));
        let sources = match op {
            Op::Select => &operands[1..],
            Op::ExtractElement => &operands[..1],
            Op::PtrAdd | Op::FNeg | Op::Freeze | Op::ExtractValue(_) => operands,
            _ if op.is_binary() || op.is_cast() => operands,
            _ => &[],
        };
        let origin = match (op, operands) {
            (Op::AddrSpaceCast, &[pointer]) => Some(self.origin(pointer)),
            // The constant part of an element's address does not count if it has a variable part too.
            (Op::PtrAdd, &[pointer, offset]) if !is_step_towards(body, pointer, value) => {
                let (base, known) = self.origin(pointer);
                body.as_signed(offset).map(|offset| (base, known.wrapping_add(offset)))
            }
            _ => None,
        };
        let is_loaded = sources.iter().any(|source| self.facts[source.index()].is_loaded);
        self.facts[value.index()] = Facts { is_loaded, unused_dwords: 0, origin };
        operands.iter().map(|operand| u64::from(std::mem::take(&mut self.facts[operand.index()].unused_dwords))).sum()
    }

    /// `previous` is the origin of the block's last access outside LDS.
    fn access_costs(&self, access: &MemoryAccess, previous: &mut Option<(Value, i64)>) -> MemoryCosts {
        let (base, offset) = self.origin(access.address);
        let is_far = self.body.ty(access.address) != Type::pointer(AddressSpace::LDS)
            && previous
                .replace((base, offset))
                .is_some_and(|last| last.0 == base && last.1.abs_diff(offset) > LARGE_STRIDE);
        let is_indirect = access.is_global && self.facts[access.address.index()].is_loaded;
        MemoryCosts {
            instructions: access.dwords,
            memory: access.dwords,
            indirect: access.dwords * u64::from(is_indirect),
            large_stride: access.dwords * u64::from(is_far),
            has_dense_block: false,
        }
    }

    fn other_costs(&self, value: Value) -> MemoryCosts {
        let defined = callee(self.body, value).map(|index| &self.module.functions[index]).filter(|f| f.body.is_some());
        if let Some(function) = defined {
            return function.attributes.memory_costs.unwrap_or_default();
        }
        let is_free = self.body[value].op == Op::PtrAdd && self.fits_address_mode(value);
        MemoryCosts { instructions: u64::from(!is_free), ..MemoryCosts::default() }
    }

    fn fits_address_mode(&self, pointer: Value) -> bool {
        let (base, offset) = self.origin(pointer);
        let load = match self.body.ty(pointer).address_space() {
            AddressSpace::GLOBAL => isa::Op::GLOBAL_LOAD_B32,
            AddressSpace::LDS | AddressSpace::REGION => isa::Op::DS_LOAD_B32,
            AddressSpace::PRIVATE => isa::Op::SCRATCH_LOAD_B32,
            AddressSpace::FLAT => isa::Op::FLAT_LOAD_B32,
            _ => isa::Op::S_LOAD_B32,
        };
        let fits = i32::try_from(offset).is_ok_and(|offset| self.target.offset_range(load, false).contains(&offset));
        fits && !matches!(self.body[base].op, Op::Address(_))
    }
}

/// Whether the value is only a part of the input's instruction that `next` stands for, such as a scaled index.
fn is_step_towards(body: &Body, value: Value, next: Value) -> bool {
    let is_address_arithmetic = matches!(body[value].op, Op::PtrAdd | Op::Shl | Op::Mul | Op::SExt | Op::Trunc);
    body[value].line == body[next].line && body[value].line != 0 && is_address_arithmetic
}
