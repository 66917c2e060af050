//! Proves that a program computes what the function that it came from does.
//!
//! It runs the program on symbols, as regalloc2's checker does. Each register, lane and scratch slot holds the set of
//! the function's values that it is known to equal; moves carry the sets along, and joins keep what all edges agree on.
//! Every instruction must then find its sources where it reads them. Scalars flow along the wave graph and vectors
//! along the thread graph.
//!
//! It reads only the function as it was before any step changed it, the final instructions, and which of the former
//! each of the latter claims to be. It shares no analysis with the steps that it checks.

mod inactive;
mod order;
mod state;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::{SmallVec, smallvec};
use wavelift_isa::{File, Op, Operand, Reg, Target, Traits, Type, Unit};
use wavelift_mir::{Arg, Asm, Bank, Block, Function, Graphs, Inst, InstFlags, Item, ItemKind, Opcode, Slot, VReg};

use crate::emit::Emitted;
use crate::lanes::writes_all_lanes;
use crate::place::{Class, Place};
use inactive::Inactive;
use state::{State, Value, Values};

/// Lanes are numbered by VGPR and lane. The scalars in scratch come after them.
const FIRST_LANE_IN_SCRATCH: u32 = 256 * 64;

type Fault = String;

struct Checker<'a> {
    function: &'a Function,
    target: &'a Target,
    emitted: &'a Emitted,
    /// What each register is another name for, through copies and phis with one input.
    values: Vec<Value>,
    /// By bank.
    states: [State; 2],
}

pub fn check(function: &Function, graphs: &Graphs, target: &Target, emitted: &Emitted) -> Result<(), Fault> {
    let mut checker = Checker { function, target, emitted, values: values(function), states: Default::default() };
    let traces = order::trace(function, emitted)?;
    let inactive = Inactive { function, graphs, program: &emitted.program, traces: &traces };
    inactive.check_sources()?;
    let has_overwrites = function.blocks.values().flat_map(|block| &block.insts).any(writes_all_lanes);
    for &(reg, register) in &function.inputs {
        checker.set(Place::register(register.file, register.index), smallvec![Value::Reg(reg)]);
    }
    let mut entries = SecondaryMap::<Block, [Option<State>; 2]>::new();
    entries[Block::default()] = checker.states.clone().map(Some);
    let mut is_stale = vec![true; function.blocks.len()];
    while is_stale.contains(&true) {
        for (block, data) in function.blocks.iter() {
            if !std::mem::take(&mut is_stale[block.index()]) {
                continue;
            }
            checker.states = entries[block].clone().map(Option::unwrap_or_default);
            for (item, origin) in emitted.program.blocks[block].items.iter().zip(&traces[block]) {
                checker.item(item, *origin, data.in_thread_graph).map_err(|fault| match origin {
                    Some(inst) => format!("{block}: {fault}, in `{}`, as {:?}", function.show_inst(inst), item.kind),
                    None => format!("{block}: {fault}, in the move {:?}", item.kind),
                })?;
            }
            for bank in [Bank::Scalar, Bank::Vector] {
                for &edge in graphs[bank].edges(block) {
                    let phis =
                        function.phi_inputs(edge, bank).map(|(phi, input)| (checker.value(input), Value::Reg(phi)));
                    let mut arriving = checker.states[bank as usize].across(phis.collect());
                    if bank == Bank::Vector && has_overwrites {
                        inactive.overwritten(block, edge.to).flat_map(places).for_each(|place| arriving.forget(place));
                    }
                    let entry = &mut entries[edge.to][bank as usize];
                    let merged = Some(entry.as_ref().map(|known| known.meet(&arriving)).unwrap_or(arriving));
                    is_stale[edge.to.index()] |= *entry != merged;
                    *entry = merged;
                }
            }
        }
    }
    Ok(())
}

fn value_of(values: &[Value], arg: Arg) -> Value {
    match arg {
        Arg::Reg(reg) => values[reg.index()],
        Arg::Const(bits) => Value::Const(bits),
        Arg::Undef | Arg::Named(_) | Arg::Special(_) => Value::Undef,
    }
}

fn values(function: &Function) -> Vec<Value> {
    let mut values: Vec<Value> = function.banks.keys().map(Value::Reg).collect();
    for block in function.blocks.values() {
        let phis = block.phis.iter().filter(|phi| phi.inputs.len() == 1).map(|phi| (phi.result, phi.inputs[0]));
        let copies = block.insts.iter().filter(|inst| inst.opcode == Opcode::Copy);
        let copies =
            copies.flat_map(|inst| function.def_regs(inst).zip(function.uses(inst).iter().map(|part| part.arg)));
        phis.chain(copies).for_each(|(reg, source): (VReg, Arg)| values[reg.index()] = value_of(&values, source));
    }
    values
}

fn require(holds: bool, fault: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn places(reg: Reg) -> impl Iterator<Item = Place> {
    (0..reg.count.into()).map(move |offset| Place::register(reg.file, reg.index).plus(offset))
}

impl Checker<'_> {
    fn value(&self, arg: Arg) -> Value {
        value_of(&self.values, arg)
    }

    fn state(&self, place: Place) -> &State {
        &self.states[place.class().bank() as usize]
    }

    fn set(&mut self, place: Place, values: Values) {
        self.states[place.class().bank() as usize].set(place, values);
    }

    fn holds_scalars(&self, reg: Reg) -> bool {
        reg.file == File::Vgpr && reg.range().any(|index| self.emitted.frame.lane_registers().contains(&(index as u32)))
    }

    fn item(&mut self, item: &Item, origin: Option<&Inst>, in_thread_graph: bool) -> Result<(), Fault> {
        let inst = match item.kind {
            ItemKind::Inst(inst) => inst,
            ItemKind::SymbolAddress { result, .. } => wavelift_isa::Inst::new(Op::S_GETPC_B64).with_def(result),
            ItemKind::Fence => return Ok(()),
            ItemKind::Asm(ref asm) => return self.asm(asm, origin.ok_or("assembly stands for nothing")?),
        };
        let usage = self.emitted.program.usage;
        for reg in inst.def_regs().chain(inst.src_regs()) {
            let count = match reg.file {
                File::Sgpr if reg.index >= Reg::VCC_INDEX => u32::MAX,
                File::Sgpr => usage.sgprs,
                File::Vgpr => usage.vgprs,
                File::Agpr => usage.agprs,
            };
            require(reg.range().end as u32 <= count, "a register is beyond the count")?;
            require(reg.index % self.target.alignment(reg.file, reg.count) == 0, "a tuple is misaligned")?;
            require(origin.is_none() || !self.holds_scalars(reg), "a register that holds scalars is used")?;
            require(
                in_thread_graph || reg.file == File::Sgpr || self.holds_scalars(reg),
                "a vector under a passing mask",
            )?;
        }
        let encoding = self.target.encoding(inst.op).ok_or("no such opcode")?;
        let mut operands = inst.defs.iter().zip(encoding.defs).chain(inst.srcs.iter().zip(encoding.srcs));
        require(
            operands.all(|(&operand, accepts)| operand.reg().is_none() || accepts.allows(operand)),
            "a wrong file",
        )?;
        match origin {
            Some(origin) => self.instruction(&inst, origin),
            None => self.transfer(&inst),
        }
    }

    fn instruction(&mut self, inst: &wavelift_isa::Inst, origin: &Inst) -> Result<(), Fault> {
        self.overlaps(inst, origin)?;
        self.operands(origin, |slot| match slot {
            Slot::Def(index) | Slot::Old(index) => inst.defs[usize::from(index)].reg(),
            Slot::Src(index) => inst.srcs[usize::from(index)].reg(),
        })
    }

    fn asm(&mut self, asm: &Asm, origin: &Inst) -> Result<(), Fault> {
        let is_early = origin.flags.contains(InstFlags::EARLY_CLOBBER);
        for (at, &(slot, reg)) in asm.operands.iter().enumerate() {
            let is_rival = |other| matches!(other, Slot::Def(_)) || (is_early && matches!(other, Slot::Src(_)));
            let mut rivals = asm.operands[at + 1..].iter().filter(|it| matches!(slot, Slot::Def(_)) && is_rival(it.0));
            require(!rivals.any(|rival| rival.1.overlaps(reg)), "a result overlaps another operand")?;
            require(!asm.clobbers.iter().any(|clobber| clobber.overlaps(reg)), "an operand is clobbered")?;
            require(reg.file != File::Agpr && !self.holds_scalars(reg), "a wrong file")?;
        }
        self.function
            .clobbers(origin)
            .iter()
            .flat_map(|&reg| places(reg))
            .for_each(|place| self.set(place, smallvec![]));
        self.operands(origin, |slot| asm.operands.iter().find(|operand| operand.0 == slot).map(|operand| operand.1))
    }

    /// Checks the sources of `origin` and defines its results, given the register in each slot.
    fn operands(&mut self, origin: &Inst, actual: impl Fn(Slot) -> Option<Reg>) -> Result<(), Fault> {
        let mut results: SmallVec<[(Place, Value); 4]> = SmallVec::new();
        for operand in self.function.operands(origin) {
            let Some(reg) = actual(origin.tied_result(operand.slot).map_or(operand.slot, Slot::Def)) else {
                require(operand.regs().next().is_none(), "an operand is missing")?;
                continue;
            };
            require(usize::from(reg.count) == operand.parts.len(), "an operand has the wrong width")?;
            for (place, part) in places(reg).zip(operand.parts) {
                let value = self.value(part.arg);
                require(
                    part.fixed.is_none_or(|(file, at)| Place::register(file, at) == place),
                    "a fixed register is not",
                )?;
                if operand.is_def() {
                    results.push((place, value));
                } else if !self.state(place).holds(place, value) {
                    return Err(format!("{place:?} holds {:?}, not {value:?}", self.state(place).get(place)));
                }
            }
        }
        results.into_iter().for_each(|(place, value)| self.set(place, smallvec![value]));
        Ok(())
    }

    /// The rules on which operands may and must share registers.
    fn overlaps(&self, inst: &wavelift_isa::Inst, origin: &Inst) -> Result<(), Fault> {
        let (op, result) = (inst.op, inst.defs[0].reg());
        let tied = op.info().tied.map(usize::from);
        require(
            tied.is_none_or(|at| result.is_none() || [Operand::None, inst.defs[0]].contains(&inst.srcs[at])),
            "a tie is broken",
        )?;
        require(result.zip(inst.defs[1].reg()).is_none_or(|(a, b)| !a.overlaps(b)), "the results overlap")?;
        let files = |a: Operand, b: Operand| a.reg().zip(b.reg()).is_none_or(|(a, b)| a.file == b.file);
        let shares_file = match op.unit() {
            Unit::Matrix => tied.is_some() || files(inst.defs[0], inst.srcs[2]),
            Unit::Lds => files(inst.defs[0], inst.srcs[1]) && files(inst.srcs[1], inst.srcs[2]),
            Unit::Global | Unit::Flat | Unit::Buffer => files(inst.defs[0], inst.srcs[1]),
            _ => true,
        };
        require(shares_file, "data is in two files")?;
        let may_replay = self.target.xnack.may_be_on() && op.is(Traits::LOAD) && op.unit().is_vector_memory();
        let is_early =
            may_replay || self.target.is_early_clobber(op) || origin.flags.contains(InstFlags::EARLY_CLOBBER);
        let is_exempt =
            |at: usize| inst.srcs[at] == inst.defs[0] && (tied == Some(at) || (op.unit() == Unit::Matrix && at == 2));
        let mut sources =
            (0..inst.srcs.len()).filter(|&at| is_early && !is_exempt(at)).filter_map(|at| inst.srcs[at].reg());
        require(!sources.any(|source| inst.def_regs().any(|def| def.overlaps(source))), "a result overlaps a source")
    }

    fn read(&self, operand: Operand, to: File, dwords: u8) -> Result<SmallVec<[Values; 4]>, Fault> {
        if let Some(reg) = operand.reg() {
            let read = if reg.file == File::Sgpr && to != File::Sgpr { State::export } else { State::get };
            return Ok(places(reg).map(|place| read(self.state(place), place)).collect());
        }
        let bits = operand.value(if dwords == 2 { Type::U64 } else { Type::U32 }).ok_or("no source")?;
        Ok((0..dwords).map(|index| smallvec![Value::Const((bits >> (32 * index)) as u32)]).collect())
    }

    fn constant(&self, operand: Operand) -> Result<u32, Fault> {
        let is_constant = |value: &Value| if let Value::Const(bits) = *value { Some(bits) } else { None };
        Ok(self.read(operand, File::Sgpr, 1)?[0].iter().find_map(is_constant).ok_or("an address is not known")?)
    }

    fn lane(&self, register: Reg, lane: u32) -> Result<Place, Fault> {
        require(self.holds_scalars(register) && lane < self.target.wave_size(), "not a reserved lane")?;
        Ok(Place::new(Class::Lane, u32::from(register.index) * 64 + lane))
    }

    /// The first places of a scratch access: in registers, and in memory.
    fn scratch(&self, inst: &wavelift_isa::Inst, data: Reg) -> Result<(Place, Place), Fault> {
        let base = if inst.srcs[2] == Operand::None { 0 } else { self.constant(inst.srcs[2])? };
        let (byte, bytes) = (base + inst.mods.imm as u32, 4 * u32::from(data.count));
        let is_inside = byte >= self.function.frame_bytes && byte + bytes <= self.emitted.program.usage.scratch_bytes;
        require(is_inside && byte % 4 == 0, "a slot is outside the spill area")?;
        let holds_scalar = byte >= self.emitted.frame.first_slot_byte + 4 * self.emitted.frame.first_overflow_slot();
        require(holds_scalar == self.holds_scalars(data), "a slot of the other bank")?;
        if holds_scalar {
            return Ok((self.lane(data, 0)?, Place::new(Class::Lane, FIRST_LANE_IN_SCRATCH + byte / 4)));
        }
        Ok((Place::register(data.file, data.index), Place::new(Class::Scratch, byte / 4)))
    }

    fn transfer(&mut self, inst: &wavelift_isa::Inst) -> Result<(), Fault> {
        let data = inst.defs[0].reg().or(inst.srcs[1].reg()).ok_or("no register")?;
        let first = Place::register(data.file, data.index);
        let read = |from: Place| (0..data.count.into()).map(|at| self.state(from).get(from.plus(at))).collect();
        let (to, values): (Place, SmallVec<[Values; 4]>) = match inst.op {
            Op::S_MOV_B32 | Op::S_MOV_B64 | Op::V_MOV_B32 | Op::V_MOV_B64 => {
                (first, self.read(inst.srcs[0], data.file, data.count)?)
            }
            Op::V_ACCVGPR_READ_B32 | Op::V_ACCVGPR_WRITE_B32 | Op::V_ACCVGPR_MOV_B32 => {
                (first, self.read(inst.srcs[0], data.file, 1)?)
            }
            Op::V_SWAP_B32 => {
                require(inst.defs == [inst.srcs[1], inst.srcs[0]], "a swap of other registers than it writes")?;
                let other = inst.defs[1].reg().map(|reg| Place::register(reg.file, reg.index)).ok_or("no register")?;
                let (mine, theirs) = (self.state(first).get(first), read(other));
                self.set(other, mine);
                (first, theirs)
            }
            Op::V_READLANE_B32 => {
                (first, read(self.lane(inst.srcs[0].reg().ok_or("no register")?, self.constant(inst.srcs[1])?)?))
            }
            Op::V_WRITELANE_B32 => {
                (self.lane(data, self.constant(inst.srcs[1])?)?, self.read(inst.srcs[0], File::Sgpr, 1)?)
            }
            op if op.unit() == Unit::Scratch => {
                let (register, slot) = self.scratch(inst, data)?;
                if op.is(Traits::LOAD) { (register, read(slot)) } else { (slot, read(register)) }
            }
            _ => return Err("not a move".into()),
        };
        values.into_iter().enumerate().for_each(|(offset, values)| self.set(to.plus(offset), values));
        Ok(())
    }
}
