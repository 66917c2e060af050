//! What a kernel has before its first instruction: the registers that the hardware fills, its arguments, and the
//! addresses of its variables in LDS, scratch and global memory.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use wavelift_ir::{AddressSpace, Error, Intrinsic, Op, Symbol, Value};
use wavelift_isa::convention::{DYNAMIC_LDS, WORK_ITEM_IDS};
use wavelift_isa::{Feature, Op as Hw, Reg};
use wavelift_mir::{Arg, Bank, Memory, Opcode, Slot, Spaces};
use wavelift_object::{GROUP_ID_REGISTERS, HIDDEN_ARGUMENT_BYTES, Input, Inputs, WAVE_ID};

use crate::emit::{Args, Src};
use crate::memory::Width;
use crate::selector::{Field, Rest, Selector};

/// How many dwords of arguments are loaded on entry. Any others are loaded where they are used.
const MOST_EARLY_DWORDS: usize = 48;
/// The bits that each work-item id takes of v0.
const ID_BITS: u32 = 10;

#[derive(Default)]
pub struct Entry {
    inputs: Vec<(Input, Args)>,
    /// Where the hardware gives it.
    wave_id: Option<Arg>,
    /// The work-item's ids: one dword with all three, or one for each that is wanted.
    item_ids: Args,
    /// Where dynamic LDS starts, if a function uses it.
    pub dynamic_lds: Option<Arg>,
    /// Dwords of the argument segment that are in SGPRs, in order.
    arguments: Vec<(u32, Arg)>,
}

/// The register that an intrinsic reads.
pub fn input_of(intrinsic: Intrinsic) -> Option<Input> {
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

pub fn item_dimension(intrinsic: Intrinsic) -> Option<usize> {
    [Intrinsic::WorkitemIdX, Intrinsic::WorkitemIdY, Intrinsic::WorkitemIdZ].iter().position(|&id| id == intrinsic)
}

impl Selector<'_> {
    /// Emits what the whole kernel shares, at the start of its first block.
    pub fn select_entry(&mut self) -> Result<(), Error> {
        let (mut argument_dwords, mut allocas, mut shares) = (Vec::new(), Vec::new(), !self.kernel.function.is_kernel);
        for &value in self.shape.loops.order.iter().flat_map(|&block| &self.body[block].insts) {
            match self.body[value].op {
                Op::Intrinsic(intrinsic) => self.ask_for(intrinsic),
                Op::Load(_) => {
                    argument_dwords.extend(self.argument_bytes(value).into_iter().flatten().map(|at| at / 4))
                }
                Op::Alloca { .. } => allocas.push(value),
                Op::Call => shares = true,
                _ => {}
            }
        }
        if shares {
            self.ask_for_shared();
        }
        // Only assignment will tell whether there is scratch, and by then the other inputs have their places.
        if self.kernel.function.is_kernel && !self.out.target.has(Feature::ARCHITECTED_SCRATCH) {
            self.needs.inputs.enable(Input::ScratchResource);
        }
        argument_dwords.sort_unstable();
        argument_dwords.dedup();
        self.choose_preloaded(&argument_dwords);
        self.receive_inputs();
        argument_dwords.retain(|&dword| dword >= self.needs.inputs.preloaded_dwords.into());
        self.load_arguments(&argument_dwords[..argument_dwords.len().min(MOST_EARLY_DWORDS)]);
        self.place_variables(&allocas)?;
        self.place_globals(shares)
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

    fn ask_for_shared(&mut self) {
        let (shared, inputs) = (self.kernel.shared.inputs, &mut self.needs.inputs);
        Input::ALL.into_iter().filter(|&input| shared.has(input)).for_each(|input| inputs.enable(input));
        inputs.last_item_dimension = inputs.last_item_dimension.max(shared.last_item_dimension);
        self.needs.hidden_arguments |= shared.has(Input::KernargPointer);
    }

    /// Has the hardware put the first arguments in the user SGPRs that are left, as far as they are wanted.
    fn choose_preloaded(&mut self, wanted: &[u32]) {
        let room = u32::from(Inputs::MAX_USER_SGPRS - self.needs.inputs.first_preloaded_sgpr());
        let limit =
            if self.out.target.has(Feature::KERNARG_PRELOAD) { room.min(self.kernel.preloadable_bytes / 4) } else { 0 };
        self.needs.inputs.preloaded_dwords =
            wanted.iter().rfind(|&&dword| dword < limit).map_or(0, |&last| last as u8 + 1);
    }

    pub fn receive(&mut self, register: Reg, bank: Bank) -> Args {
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
            } else if self.needs.inputs.has(input) {
                let id = self.group_id_in_trap_register(input);
                self.entry.inputs.push((input, Args::from_elem(id, 1)));
            }
        }
        let preloaded = Reg::sgpr(self.needs.inputs.first_preloaded_sgpr(), self.needs.inputs.preloaded_dwords);
        self.entry.arguments = (0..).zip(self.receive(preloaded, Bank::Scalar)).collect();
        let is_kernel = self.kernel.function.is_kernel;
        let is_packed = self.out.target.has(Feature::PACKED_WORK_ITEM_IDS);
        let ids = Reg::vgpr(0, if is_packed { 1 } else { self.needs.inputs.last_item_dimension + 1 });
        self.entry.item_ids = self.receive(if is_kernel { ids } else { WORK_ITEM_IDS }, Bank::Vector);
        if self.out.target.has(Feature::IDS_IN_TRAP_REGISTERS) {
            let (register, first_bit, width) = WAVE_ID;
            self.entry.wave_id =
                Some(self.out.salu(Hw::S_BFE_U32, Arg::named(register.index), Arg::Const(width << 16 | first_bit)));
        }
        if !is_kernel {
            self.receive_params();
        }
    }

    fn group_id_in_trap_register(&mut self, input: Input) -> Arg {
        let [x, y_and_z] = GROUP_ID_REGISTERS.map(|register| Arg::named(register.index));
        match input {
            Input::GroupIdX => self.out.salu_wide(Hw::S_MOV_B32, &[x.into()]).low(),
            Input::GroupIdY => self.out.salu(Hw::S_AND_B32, y_and_z, Arg::Const(0xffff)),
            _ => self.out.salu(Hw::S_LSHR_B32, y_and_z, Arg::Const(16)),
        }
    }

    /// The work-item's ids as a function takes them.
    pub fn packed_item_ids(&mut self) -> Arg {
        let ids = self.entry.item_ids.clone();
        (1..).zip(&ids[1..]).fold(ids[0], |packed, (dimension, &id)| {
            self.out.valu(Hw::V_LSHL_OR_B32, &[id, Arg::Const(dimension * ID_BITS), packed])
        })
    }

    pub fn input(&self, input: Input) -> Src {
        Src::of(&self.entry.inputs.iter().find(|known| known.0 == input).expect("the input was asked for").1)
    }

    pub fn hidden_pointer(&mut self) -> Src {
        self.add64(self.input(Input::KernargPointer), Src::constant64(self.kernel.hidden_offset.into()))
    }

    /// Selects an intrinsic that reads something set up on entry. Returns whether it is one.
    pub fn select_input(&mut self, value: Value, intrinsic: Intrinsic) -> bool {
        let result = if let Some(input) = input_of(intrinsic) {
            if intrinsic == Intrinsic::ImplicitargPtr { self.hidden_pointer() } else { self.input(input) }
        } else if let Some(dimension) = item_dimension(intrinsic) {
            self.item_id(dimension).into()
        } else if intrinsic == Intrinsic::WaveId
            && let Some(id) = self.entry.wave_id
        {
            id.into()
        } else {
            return false;
        };
        self.define(value, result.args());
        true
    }

    fn item_id(&mut self, dimension: usize) -> Arg {
        let ids = self.entry.item_ids[0];
        match (dimension as u32, self.needs.inputs.last_item_dimension) {
            _ if self.kernel.function.attributes.max_work_item_id(dimension) == 0 => Arg::Const(0),
            (0, 0) => ids,
            _ if self.entry.item_ids.len() > 1 => self.entry.item_ids[dimension],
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
            let dwords = self.scalar_load(
                self.input(Input::KernargPointer),
                None,
                4 * start as i32,
                Width::Dwords(size as usize),
                memory,
            );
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

    /// Gives the LDS variables their addresses, and computes those of the other symbols. `shares`: the variables
    /// that functions use come first, as everywhere else.
    fn place_globals(&mut self, shares: bool) -> Result<(), Error> {
        let globals = &self.kernel.module.globals;
        let shared = if shares { &self.kernel.shared.lds[..] } else { &[] };
        let mut in_lds: Vec<(u32, Option<Value>)> = shared.iter().map(|&index| (index, None)).collect();
        for value in (0..self.body.value_count()).map(Value::new) {
            match self.body[value].op {
                Op::Address(_) if !self.is_used(value) => {}
                Op::Address(Symbol::Global(index)) if globals[index as usize].space == AddressSpace::LDS => {
                    match shared.binary_search(&index) {
                        Ok(at) => in_lds[at].1 = Some(value),
                        Err(_) => in_lds.push((index, Some(value))),
                    }
                }
                Op::Address(symbol) => {
                    let address = self.symbol_address(self.needs.symbols.len() as u32);
                    self.needs.symbols.push(symbol);
                    self.define(value, &address);
                }
                _ => {}
            }
        }
        // Dynamic LDS, which has no size, comes last and is as aligned as any of its names asks.
        let is_dynamic = |index: u32| globals[index as usize].size == 0;
        in_lds.sort_by_key(|&(index, _)| {
            let global = &globals[index as usize];
            let is_own = is_dynamic(index) || shared.binary_search(&index).is_err();
            (is_dynamic(index), is_own, Reverse(global.align), Reverse(global.size), index)
        });
        let shares_dynamic = shared.iter().any(|&index| is_dynamic(index));
        let given =
            (shares_dynamic && !self.kernel.function.is_kernel).then(|| self.receive(DYNAMIC_LDS, Bank::Scalar)[0]);
        let mut end = 0u64;
        for (index, value) in in_lds {
            let global = &globals[index as usize];
            let start = end.next_multiple_of(global.align.max(1).into());
            end = start.saturating_add(global.size);
            self.needs.dynamic_lds |= is_dynamic(index);
            let address = given.filter(|_| is_dynamic(index)).unwrap_or(Arg::Const(start as u32));
            value.into_iter().for_each(|value| self.define(value, &[address]));
            if end > self.out.target.lds_bytes().into() {
                let (name, limit, processor) = (&global.name, self.out.target.lds_bytes(), self.out.target.name());
                let message = format!("with `{name}` the kernel needs {end} bytes of LDS, but {processor} has {limit}");
                return Err(Error::new(global.line, message));
            }
        }
        self.needs.lds_bytes = end as u32;
        self.entry.dynamic_lds = given.or(shares_dynamic.then_some(Arg::Const(end as u32)));
        Ok(())
    }

    pub fn symbol_address(&mut self, number: u32) -> Args {
        let result = self.out.new_regs(Bank::Scalar, 2);
        let mut inst = self.out.begin_pseudo(Opcode::SymbolAddress(number));
        self.out.add(&mut inst, Slot::Def(0), &result);
        self.out.push(inst);
        result
    }
}
