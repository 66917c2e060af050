//! Loads, stores, atomics and fences. Their waits and cache bits are added after register assignment.

mod address;
mod buffer;
mod combine;
mod opcodes;

use address::{Address, unit_of};
pub use buffer::scalar_operands;
pub use combine::combine;
pub use opcodes::Width;
use wavelift_ir::{Access, AddressSpace, Flags, Intrinsic, Op, Ordering, Type, Value};
use wavelift_isa::{self as isa, Op as Hw, Unit};
use wavelift_mir::{Arg, Bank, InstFlags, Memory, Opcode, Slot, Spaces};

use crate::emit::{Args, Src};
use crate::selector::{Field, Rest, Selector};

/// The most dwords that a scalar load reads.
const WIDEST_SCALAR_LOAD: usize = 16;

/// The weakest ordering that serves a compare-and-swap whether it succeeds or fails.
fn ordering(access: Access) -> Ordering {
    match (access.ordering, access.failure_ordering) {
        (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
        (success, failure) => success.max(failure),
    }
}

fn describe(access: Access, flags: Flags, spaces: Spaces) -> Memory {
    Memory {
        spaces,
        object: 0,
        ordering: ordering(access),
        scope: access.scope,
        one_address_space: access.one_address_space,
        volatile: access.volatile,
        nontemporal: flags.contains(Flags::NONTEMPORAL),
        invariant: flags.contains(Flags::INVARIANT) && access.is_plain(),
        align_log2: access.align_log2,
        asynchrony: None,
    }
}

/// How many of `dwords` the next instruction moves. LDS is slow unless a wide access is aligned, and two narrower
/// ones are paired later.
fn next_width(unit: Unit, dwords: usize, align_log2: u8) -> usize {
    match (unit, align_log2) {
        (Unit::Lds, 2) => 1,
        (Unit::Lds, 3) => dwords.min(2),
        _ => dwords.min(4),
    }
}

fn at_offset(memory: Memory, offset: u32) -> Memory {
    Memory { align_log2: memory.align_log2.min(offset.trailing_zeros() as u8), ..memory }
}

/// What an instruction reads besides its address, and what it writes.
#[derive(Default)]
struct Data<'a> {
    sources: [&'a [Arg]; 2],
    result_dwords: usize,
    /// What the result keeps in the half that is not loaded.
    old: Option<Arg>,
    /// An LDS address for M0.
    m0: Option<Arg>,
    extension: isa::Extension,
}

impl Selector<'_> {
    pub fn select_memory(&mut self, value: Value) -> Option<()> {
        let (inst, operands) = (self.body[value], self.body.operands(value));
        let (Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg(access)) = inst.op else {
            return self.select_fence(value);
        };
        let (pointer, space) = (operands[0], self.body.ty(operands[0]).address_space());
        let unit = unit_of(space)?;
        let spaces = match unit {
            Unit::Global => Spaces::GLOBAL,
            Unit::Lds => Spaces::LDS,
            Unit::Scratch => Spaces::SCRATCH,
            _ => Spaces::all(),
        };
        let mut memory = Memory { object: self.object_of(pointer), ..describe(access, inst.flags, spaces) };
        let is_constant = matches!(space, AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT);
        memory.invariant |= is_constant && access.is_plain();
        let address = |this: &mut Self, extra| this.address(unit, pointer, extra);
        match inst.op {
            Op::Load(_) if self.select_argument(value) => Some(()),
            Op::Load(_) => {
                let is_unwritten = memory.invariant || inst.flags.contains(Flags::NO_CLOBBER) && access.is_plain();
                let is_uniform = !self.is_divergent(value) && !self.in_vgprs(pointer);
                if unit == Unit::Global && is_unwritten && is_uniform {
                    if access.align_log2 >= 2 {
                        return self.select_scalar_load(value, memory);
                    } else if inst.ty.bits() == 8 << access.align_log2 && self.out.target.supports(Hw::S_LOAD_U8) {
                        return self.select_narrow_scalar_load(value, memory);
                    }
                }
                self.load(value, unit, memory, address)
            }
            Op::Store(_) => self.store(operands[1], unit, memory, address),
            Op::AtomicRmw(op, _) => {
                let (op, address) = (opcodes::atomic(op, inst.ty, unit, self.is_used(value))?, address(self, 0));
                self.atomic(value, op, address, [&self.stored(operands[1]), &[]], memory)
            }
            _ => {
                let address = address(self, 0);
                self.compare_and_swap(value, unit, address, [operands[2], operands[1]], memory)
            }
        }
    }

    fn select_fence(&mut self, value: Value) -> Option<()> {
        let (Op::Fence(access), flags) = (self.body[value].op, self.body[value].flags) else { return None };
        let mut spaces = Spaces::empty();
        spaces.set(Spaces::LDS, flags.contains(Flags::SYNC_LDS));
        spaces.set(Spaces::GLOBAL, flags.contains(Flags::SYNC_GLOBAL));
        let mut inst = self.out.begin_pseudo(Opcode::Fence);
        inst.memory = describe(access, flags, if spaces.is_empty() { Spaces::all() } else { spaces });
        self.out.push(inst);
        Some(())
    }

    /// Emits one access and returns its result.
    fn access(&mut self, op: Hw, address: &Address, data: Data, memory: Memory) -> Args {
        let sources = data.sources.map(|dwords| self.out.tuple(dwords, Bank::Vector));
        let result = self.out.new_regs(Bank::Vector, data.result_dwords);
        data.m0.into_iter().for_each(|m0| self.out.set_m0(m0));
        let mut inst = self.out.begin(op);
        (inst.mods.imm, inst.mods.flags, inst.memory) = (address.offset, address.flags, memory);
        inst.mods.extension = data.extension;
        inst.flags.set(InstFlags::GLUED, data.m0.is_some());
        self.out.add(&mut inst, Slot::Def(0), &result);
        let third = if op.unit() == Unit::Lds { &sources[1] } else { &address.scalar };
        for (index, args) in (0..).zip([&address.vector, &sources[0], third, &address.resource]) {
            self.out.add(&mut inst, Slot::Src(index), args);
        }
        self.out.add(&mut inst, Slot::Old(0), data.old.as_slice());
        self.out.push(inst);
        if op.unit() == Unit::Scratch && self.kernel.function.is_kernel {
            self.cover_in_frame(address, result.len() + sources[0].len());
        }
        result
    }

    /// A kernel that uses scratch must have some, even if a stray pointer is all that leads there. A fixed address
    /// past its variables is kept off the spill slots too.
    fn cover_in_frame(&mut self, address: &Address, dwords: usize) {
        let is_fixed = address.vector.is_empty() && address.scalar.is_empty();
        let end = if is_fixed { (address.offset as u32 & !3) + 4 * dwords as u32 } else { 4 };
        self.out.function.frame_bytes = self.out.function.frame_bytes.max(end);
    }

    /// `address(offset)` locates the value's bytes from `offset` on.
    fn load(
        &mut self,
        value: Value,
        unit: Unit,
        memory: Memory,
        address: impl Fn(&mut Self, u32) -> Address,
    ) -> Option<()> {
        let ty = self.body.ty(value);
        if matches!(ty.bits(), 8 | 16) {
            let address = address(self, 0);
            self.load_narrow(value, unit, &address, memory);
            return Some(());
        }
        let (total, mut dwords) = (whole_dwords(ty)?, Args::new());
        while dwords.len() < total {
            let (offset, memory) = (4 * dwords.len() as u32, at_offset(memory, 4 * dwords.len() as u32));
            let (count, address) = (next_width(unit, total - dwords.len(), memory.align_log2), address(self, offset));
            let data = Data { result_dwords: count, ..Data::default() };
            dwords.extend(self.access(opcodes::load(unit, Width::Dwords(count)), &address, data, memory));
        }
        self.define(value, &dwords);
        Some(())
    }

    fn load_narrow(&mut self, value: Value, unit: Unit, address: &Address, memory: Memory) {
        let data = Data { result_dwords: 1, ..Data::default() };
        if let Some((is_high, other)) = self.half_of_pair(value) {
            let byte = 2 * u8::from(is_high);
            let is_ready = |field: &Field| field.byte == 2 - byte && self.out.is_vector(field.dword);
            let old =
                (self.is_selected(other) && self.home(other) == self.block).then(|| self.field(other)).filter(is_ready);
            if is_high || old.is_some() {
                let data = Data { old: old.map(|field| field.dword), ..data };
                let dword = self.access(opcodes::half_load(unit, is_high), address, data, memory)[0];
                old.into_iter()
                    .for_each(|_| self.define_field(other, Field { dword, byte: 2 - byte, rest: Rest::Unknown }));
                return self.define_field(value, Field { dword, byte, rest: Rest::Unknown });
            }
        }
        let (width, rest) = self.narrow_width(value);
        let dword = self.access(opcodes::load(unit, width), address, data, memory)[0];
        self.define_field(value, Field { dword, byte: 0, rest });
    }

    /// How to load 8 or 16 bits, and what then lies above them.
    fn narrow_width(&self, loaded: Value) -> (Width, Rest) {
        let signed =
            self.shape.sole_user(loaded).is_some_and(|user| matches!(self.body[user].op, Op::SExt | Op::SiToFp));
        let width = if self.body.ty(loaded).bits() == 8 { Width::Byte(signed) } else { Width::Short(signed) };
        (width, if signed { Rest::Signs } else { Rest::Zeros })
    }

    /// If two loads of 16 bits serve only to make a pair, they can fill one register between them. Gives whether this
    /// one is the high half, and the other half.
    fn half_of_pair(&self, loaded: Value) -> Option<(bool, Value)> {
        // With SRAM-ECC a load into one half clears the other.
        (self.body.ty(loaded).bits() == 16 && !self.out.target.sramecc.may_be_on()).then_some(())?;
        let user = self.shape.sole_user(loaded)?;
        let own = if self.body[user].op == Op::Bitcast { user } else { loaded };
        let pair = self.shape.sole_user(own).filter(|&pair| self.body.ty(pair).bits() == 32)?;
        let (low, high) = self.operands_of(Op::BuildVector, pair)?;
        let other = if high == own { low } else { high };
        let source = self.strip_casts(other);
        let is_load = matches!(self.body[source].op, Op::Load(_) | Op::Intrinsic(Intrinsic::RawPtrBufferLoad));
        let is_unshared = [other, source].iter().all(|&each| self.shape.sole_user(each).is_some());
        (is_load && is_unshared).then_some((high == own, other))
    }

    fn store(
        &mut self,
        value: Value,
        unit: Unit,
        memory: Memory,
        address: impl Fn(&mut Self, u32) -> Address,
    ) -> Option<()> {
        let ty = self.body.ty(value);
        if matches!(ty.bits(), 8 | 16) {
            let field = self.field(value);
            let dword = if field.byte == 2 { field.dword } else { self.word(value) };
            let width = if ty.bits() == 8 { Width::Byte(field.byte == 2) } else { Width::Short(field.byte == 2) };
            let address = address(self, 0);
            self.access(
                opcodes::store(unit, width),
                &address,
                Data { sources: [&[dword], &[]], ..Data::default() },
                memory,
            );
            return Some(());
        }
        let (total, dwords, mut done) = (whole_dwords(ty)?, self.stored(value), 0);
        while done < total {
            let (offset, memory) = (4 * done as u32, at_offset(memory, 4 * done as u32));
            let (count, address) = (next_width(unit, total - done, memory.align_log2), address(self, offset));
            let data = Data { sources: [&dwords[done..done + count], &[]], ..Data::default() };
            self.access(opcodes::store(unit, Width::Dwords(count)), &address, data, memory);
            done += count;
        }
        Some(())
    }

    fn atomic(
        &mut self,
        value: Value,
        op: Hw,
        mut address: Address,
        sources: [&[Arg]; 2],
        memory: Memory,
    ) -> Option<()> {
        let returns = if op.unit() == Unit::Lds { op.info().defs[0].is_some() } else { self.is_used(value) };
        if op.unit() != Unit::Lds {
            address.flags.set(isa::Flags::GLC, returns);
        }
        let result_dwords = if returns { self.out.target.def_dwords(op, 0).into() } else { 0 };
        let result = self.access(op, &address, Data { sources, result_dwords, ..Data::default() }, memory);
        self.define(value, &result);
        Some(())
    }

    fn compare_and_swap(
        &mut self,
        value: Value,
        unit: Unit,
        address: Address,
        operands: [Value; 2],
        memory: Memory,
    ) -> Option<()> {
        let new_first = self.out.target.supports(Hw::DS_CMPSTORE_B32);
        let op = opcodes::compare_and_swap(self.body.ty(value).bits(), unit, self.is_used(value), new_first)?;
        let [new, expected] = operands.map(|operand| self.stored(operand));
        let both = [&new[..], &expected[..]].concat();
        let sources: [&[Arg]; 2] = match unit {
            Unit::Lds if new_first => [&new, &expected],
            Unit::Lds => [&expected, &new],
            _ => [&both, &[]],
        };
        self.atomic(value, op, address, sources, memory)
    }

    fn select_scalar_load(&mut self, value: Value, memory: Memory) -> Option<()> {
        let (ty, mut dwords) = (self.body.ty(value), Args::new());
        (matches!(ty.bits(), 8 | 16) || whole_dwords(ty).is_some()).then_some(())?;
        while let left @ 1.. = ty.dwords() - dwords.len() as u32 {
            let (base, variable, offset) = self.scalar_address(self.body.operand(value, 0), 4 * dwords.len() as u32, 4);
            dwords.extend(self.scalar_load(
                base,
                variable,
                offset,
                Width::Dwords((1 << left.ilog2()).min(WIDEST_SCALAR_LOAD)),
                memory,
            ));
        }
        self.define(value, &dwords);
        Some(())
    }

    fn select_narrow_scalar_load(&mut self, value: Value, memory: Memory) -> Option<()> {
        let (base, variable, offset) =
            self.scalar_address(self.body.operand(value, 0), 0, self.body.ty(value).bits() / 8);
        let (width, rest) = self.narrow_width(value);
        let dword = self.scalar_load(base, variable, offset, width, memory)[0];
        self.define_field(value, Field { dword, byte: 0, rest });
        Some(())
    }

    /// A width in dwords is a power of two.
    pub fn scalar_load(&mut self, base: Src, variable: Option<Arg>, offset: i32, width: Width, memory: Memory) -> Args {
        let base = if base.len() == 1 { Src::pair(base.low(), Arg::Const(0)) } else { base };
        let (base, variable) =
            (self.out.tuple(base.args(), Bank::Scalar), self.out.tuple(variable.as_slice(), Bank::Scalar));
        let op = opcodes::load(Unit::ScalarMemory, width);
        let (result, mut inst) =
            (self.out.new_regs(Bank::Scalar, self.out.target.def_dwords(op, 0).into()), self.out.begin(op));
        (inst.mods.imm, inst.memory) = (offset, Memory { nontemporal: false, ..memory });
        self.out.add(&mut inst, Slot::Def(0), &result);
        self.out.add(&mut inst, Slot::Src(0), &base);
        self.out.add(&mut inst, Slot::Src(1), &variable);
        self.out.push(inst);
        result
    }
}

fn whole_dwords(ty: Type) -> Option<usize> {
    ty.bits().is_multiple_of(32).then_some(ty.dwords() as usize)
}
