//! What a kernel has before its first instruction: the registers that the hardware fills, its arguments, and the
//! addresses of its variables in LDS, scratch and global memory.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use wavelift_ir::{AddressSpace, Error, Global, Intrinsic, Op, Symbol, Value};
use wavelift_isa::{Feature, Reg};
use wavelift_mir::{Arg, Bank, Memory, Opcode, Slot, Spaces};
use wavelift_object::{HIDDEN_ARGUMENT_BYTES, Input, Inputs};

use crate::emit::{Args, Src};
use crate::selector::{Field, Rest, Selector};

/// How many dwords of arguments are loaded on entry. Any others are loaded where they are used.
const MOST_EARLY_DWORDS: usize = 48;
/// The bits that each work-item id takes of v0.
const ID_BITS: u32 = 10;
/// The most scratch memory that a work-item can have.
const MAX_FRAME_BYTES: u64 = 1 << 17;

#[derive(Default)]
pub struct Entry {
    inputs: Vec<(Input, Args)>,
    item_ids: Option<Arg>,
    /// Dwords of the argument segment that are in SGPRs, in order.
    arguments: Vec<(u32, Arg)>,
}

/// The register that an intrinsic reads.
fn input_of(intrinsic: Intrinsic) -> Option<Input> {
    Some(match intrinsic {
        Intrinsic::DispatchPtr => Input::DispatchPointer,
        Intrinsic::QueuePtr => Input::QueuePointer,
        Intrinsic::KernargSegmentPtr | Intrinsic::ImplicitargPtr => Input::KernargPointer,
        Intrinsic::DispatchId => Input::DispatchId,
        Intrinsic::WorkgroupIdX => Input::GroupIdX,
        Intrinsic::WorkgroupIdY => Input::GroupIdY,
        Intrinsic::WorkgroupIdZ => Input::GroupIdZ,
        _ => return None,
    })
}

fn item_dimension(intrinsic: Intrinsic) -> Option<usize> {
    [Intrinsic::WorkitemIdX, Intrinsic::WorkitemIdY, Intrinsic::WorkitemIdZ].iter().position(|&id| id == intrinsic)
}

impl Selector<'_> {
    /// Emits what the whole kernel shares, at the start of its first block.
    pub fn select_entry(&mut self) -> Result<(), Error> {
        let mut argument_dwords = Vec::new();
        for &value in self.shape.loops.order.iter().flat_map(|&block| &self.body[block].insts) {
            match self.body[value].op {
                Op::Intrinsic(intrinsic) => self.ask_for(intrinsic),
                Op::Load(_) => {
                    argument_dwords.extend(self.argument_bytes(value).into_iter().flatten().map(|at| at / 4))
                }
                _ => {}
            }
        }
        argument_dwords.sort_unstable();
        argument_dwords.dedup();
        self.choose_preloaded(&argument_dwords);
        self.receive_inputs();
        argument_dwords.retain(|&dword| dword >= self.needs.inputs.preloaded_dwords.into());
        self.load_arguments(&argument_dwords[..argument_dwords.len().min(MOST_EARLY_DWORDS)]);
        self.place_globals()
    }

    fn ask_for(&mut self, intrinsic: Intrinsic) {
        input_of(intrinsic).into_iter().for_each(|input| self.needs.inputs.enable(input));
        self.needs.hidden_arguments |= intrinsic == Intrinsic::ImplicitargPtr;
        if let Some(dimension) =
            item_dimension(intrinsic).filter(|&id| self.kernel.function.attributes.max_work_item_id(id) > 0)
        {
            let last = &mut self.needs.inputs.last_item_dimension;
            *last = (*last).max(dimension as u8);
        }
    }

    /// Has the hardware put the first arguments in the user SGPRs that are left, as far as they are wanted.
    fn choose_preloaded(&mut self, wanted: &[u32]) {
        let room = u32::from(Inputs::MAX_USER_SGPRS - self.needs.inputs.first_preloaded_sgpr());
        let limit =
            if self.out.target.has(Feature::KERNARG_PRELOAD) { room.min(self.kernel.preloadable_bytes / 4) } else { 0 };
        self.needs.inputs.preloaded_dwords =
            wanted.iter().rfind(|&&dword| dword < limit).map_or(0, |&last| last as u8 + 1);
    }

    fn receive(&mut self, register: Reg, bank: Bank) -> Args {
        let args = self.out.new_regs(bank, register.count.into());
        let dwords = (register.index..).map(|index| Reg { index, count: 1, ..register });
        self.out.function.inputs.extend(args.iter().filter_map(|arg| arg.reg()).zip(dwords));
        args
    }

    fn receive_inputs(&mut self) {
        for input in Input::ALL {
            if let Some(register) = self.needs.inputs.register(self.out.target, input) {
                let args = self.receive(register, Bank::Scalar);
                self.entry.inputs.push((input, args));
            }
        }
        let preloaded = Reg::sgpr(self.needs.inputs.first_preloaded_sgpr(), self.needs.inputs.preloaded_dwords);
        self.entry.arguments = (0..).zip(self.receive(preloaded, Bank::Scalar)).collect();
        self.entry.item_ids = Some(self.receive(Reg::vgpr(0, 1), Bank::Vector)[0]);
    }

    fn input(&self, input: Input) -> Src {
        Src::of(&self.entry.inputs.iter().find(|known| known.0 == input).expect("the input was asked for").1)
    }

    /// Selects an intrinsic that reads something set up on entry. Returns whether it is one.
    pub fn select_input(&mut self, value: Value, intrinsic: Intrinsic) -> bool {
        let result = if let Some(input) = input_of(intrinsic) {
            let offset = if intrinsic == Intrinsic::ImplicitargPtr { self.kernel.hidden_offset } else { 0 };
            if offset == 0 { self.input(input) } else { self.add64(self.input(input), Src::constant64(offset.into())) }
        } else if let Some(dimension) = item_dimension(intrinsic) {
            self.item_id(dimension).into()
        } else {
            return false;
        };
        self.define(value, result.args());
        true
    }

    fn item_id(&mut self, dimension: usize) -> Arg {
        let ids = self.entry.item_ids.expect("inputs are received first");
        match (dimension as u32, self.needs.inputs.last_item_dimension) {
            _ if self.kernel.function.attributes.max_work_item_id(dimension) == 0 => Arg::Const(0),
            (0, 0) => ids,
            (dimension, _) => self.extract_bits(ids, dimension * ID_BITS, ID_BITS, false),
        }
    }

    /// The bytes of the argument segment that a load reads, if they are known and it can be served from dwords.
    fn argument_bytes(&self, load: Value) -> Option<std::ops::Range<u32>> {
        let (mut pointer, mut offset) = (self.body.operand(load, 0), 0);
        if self.body.ty(pointer).address_space() != AddressSpace::CONSTANT || self.body[load].op.has_effects() {
            return None;
        }
        while let Some((base, more)) = self.with_constant(Op::PtrAdd, pointer) {
            (pointer, offset) = (base, more.wrapping_add(offset));
        }
        let (start, size) = match self.body[pointer].op {
            Op::Intrinsic(Intrinsic::KernargSegmentPtr) => (0, self.kernel.argument_bytes.next_multiple_of(4)),
            Op::Intrinsic(Intrinsic::ImplicitargPtr) => (self.kernel.hidden_offset, HIDDEN_ARGUMENT_BYTES),
            _ => return None,
        };
        let bytes = self.body.ty(load).bits() / 8;
        let offset = u32::try_from(offset).ok().filter(|offset| offset.saturating_add(bytes) <= size)?;
        (bytes > 0 && offset % bytes.min(4) == 0).then_some(start + offset..start + offset + bytes)
    }

    /// Loads the dwords with few instructions, reading past some that are not wanted.
    fn load_arguments(&mut self, mut wanted: &[u32]) {
        let hidden_end = self.needs.hidden_arguments.then_some(self.kernel.hidden_offset + HIDDEN_ARGUMENT_BYTES);
        let end = hidden_end.unwrap_or(self.kernel.argument_bytes).div_ceil(4);
        while let Some(&first) = wanted.first() {
            // A wider load starts on an even dword, so that the pointers in it land in aligned pairs.
            let covered = |size: u32| wanted.partition_point(|&dword| dword < (first & !1) + size);
            let pays = |&size: &u32| {
                (first & !1) + size <= end && covered(size) > covered(size / 2) && 2 * covered(size) >= size as usize
            };
            let (start, size) = [16, 8, 4, 2]
                .into_iter()
                .find(pays)
                .filter(|&size| covered(size) > 1)
                .map_or((first, 1), |size| (first & !1, size));
            let memory = Memory { spaces: Spaces::GLOBAL, invariant: true, ..Memory::default() };
            let dwords = self.scalar_load(self.input(Input::KernargPointer), None, 4 * start as i32, size, memory);
            self.entry.arguments.extend((start..).zip(dwords).filter(|&(dword, _)| dword >= first));
            wanted = &wanted[wanted.partition_point(|&dword| dword < start + size)..];
        }
    }

    /// Serves a load from the arguments that were loaded on entry, if it can.
    pub fn select_argument(&mut self, load: Value) -> bool {
        let Some(bytes) = self.argument_bytes(load) else { return false };
        let loaded = &self.entry.arguments;
        let find = |dword| loaded.binary_search_by_key(&dword, |entry| entry.0).ok().map(|at| loaded[at].1);
        match (bytes.start / 4..bytes.end.div_ceil(4)).map(find).collect::<Option<Args>>() {
            Some(dwords) if bytes.len() >= 4 => self.define(load, &dwords),
            Some(dwords) => {
                self.define_field(load, Field { dword: dwords[0], byte: bytes.start as u8 % 4, rest: Rest::Unknown })
            }
            None => return false,
        }
        true
    }

    /// Gives the LDS variables their addresses, and computes those of the other symbols.
    fn place_globals(&mut self) -> Result<(), Error> {
        let module = self.kernel.module;
        let mut in_lds: Vec<(u32, &Global, Value)> = Vec::new();
        for value in (0..self.body.value_count()).map(Value::new) {
            match self.body[value].op {
                Op::Address(Symbol::Global(index)) if module.globals[index as usize].space == AddressSpace::LDS => {
                    in_lds.extend(self.is_used(value).then_some((index, &module.globals[index as usize], value)));
                }
                Op::Address(symbol) if self.is_used(value) => self.symbol_address(value, symbol),
                _ => {}
            }
        }
        // Dynamic LDS, which has no size, comes last and is as aligned as any of its names asks.
        in_lds
            .sort_by_key(|&(index, global, _)| (global.size == 0, Reverse(global.align), Reverse(global.size), index));
        let mut end = 0u64;
        for (_, global, value) in in_lds {
            let start = end.next_multiple_of(global.align.max(1).into());
            end = start.saturating_add(global.size);
            self.needs.dynamic_lds |= global.size == 0;
            self.define(value, &[Arg::Const(start as u32)]);
            if end > self.out.target.lds_bytes().into() {
                let (name, limit, processor) = (&global.name, self.out.target.lds_bytes(), self.out.target.name());
                let message = format!("with `{name}` the kernel needs {end} bytes of LDS, but {processor} has {limit}");
                return Err(Error::new(global.line, message));
            }
        }
        self.needs.lds_bytes = end as u32;
        Ok(())
    }

    fn symbol_address(&mut self, value: Value, symbol: Symbol) {
        let result = self.out.new_regs(Bank::Scalar, 2);
        let mut inst = self.out.begin_pseudo(Opcode::SymbolAddress(self.needs.symbols.len() as u32));
        self.out.add(&mut inst, Slot::Def(0), &result);
        self.out.push(inst);
        self.needs.symbols.push(symbol);
        self.define(value, &result);
    }

    pub fn select_alloca(&mut self, value: Value, size: u32, align_log2: u8) -> Result<(), Error> {
        let count = match self.body.operands(value) {
            [] => 1,
            counts => self.body.as_constant(counts[0]).ok_or_else(|| self.unsupported(value))?,
        };
        let start = u64::from(self.out.function.frame_bytes).next_multiple_of(1 << align_log2);
        let end = start.saturating_add(count.saturating_mul(size.into()));
        if end > MAX_FRAME_BYTES {
            let message = format!("private variables take {end} bytes, but the limit is {MAX_FRAME_BYTES}");
            return Err(Error::new(self.body[value].line, message));
        }
        self.out.function.frame_bytes = end.next_multiple_of(4) as u32;
        self.define(value, &[Arg::Const(start as u32)]);
        Ok(())
    }
}
