//! Memory instructions: global, flat, scratch, buffer and LDS here, and scalar loads in their own module.
//!
//! Half a wave at a time, [`address`] gives each lane an address, [`transfer`] moves the data, and this module connects
//! those to the registers and the scoreboard.

mod address;
mod atomic;
mod scalar;
mod transfer;
mod transpose;

use std::ops::Range;

use multiversion::multiversion;
use wavelift_isa::{Feature, Flags, Inst, Op, Operand, Setting, Target, Traits, Unit};

pub use self::address::scratch_resource;
use self::address::{Addresses, Addressing};
use self::atomic::Atomic;
use self::transfer::{Data, Reach, Touched, Work};
use crate::fault::Stop;
use crate::memory::{SHARED_BASE, garbage};
use crate::number::sign_extend;
use crate::program::{Action, Machine, nothing};
use crate::scoreboard::{BOTH_HALVES, Halves, Pending, Queue, Slot};
use crate::wave::{Context, LANES, Row, Wave, active_lanes, blend};
use crate::{Cause, vector};

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let only_counted = |queue| -> Action {
        Box::new(move |wave, context| {
            wave.scoreboard.begin(queue, Pending::Nothing, context.transfers);
            Ok(())
        })
    };
    Ok(match inst.op {
        op if op.unit() == Unit::ScalarMemory => scalar::prepare(machine, inst)?,
        op if op.is(Traits::CROSS_LANE) && !op.is(Traits::LOAD) => vector::permute_through_lds(machine, inst)?,
        // There are no caches here.
        Op::BUFFER_GL0_INV | Op::BUFFER_GL1_INV => nothing(),
        Op::BUFFER_INVL2 | Op::BUFFER_WBINVL1 | Op::BUFFER_WBINVL1_VOL => nothing(),
        Op::BUFFER_INV | Op::BUFFER_WBL2 | Op::GLOBAL_INV => only_counted(Queue::Vector),
        Op::GLOBAL_WB | Op::GLOBAL_WBINV => only_counted(Queue::Stores),
        Op::DS_NOP => only_counted(Queue::Lds),
        Op::DS_APPEND | Op::DS_CONSUME => append(machine, inst)?,
        _ => {
            let access = Access::new(machine, inst)?;
            let load: Action = Box::new(move |wave, context| run(&access, wave, context));
            if inst.op.is(Traits::CROSS_LANE) { transpose::after(load, machine, inst)? } else { load }
        }
    })
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn run(access: &Access, wave: &mut Wave, context: &mut Context) -> Result<(), Stop> {
    access.run(wave, context)
}

/// Adds the number of active lanes to a counter in LDS, or takes it away. Every lane gets the old count.
fn append(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (row, offset, sign) =
        (machine.row(inst.defs[0])?, inst.mods.imm as u32, if inst.op == Op::DS_APPEND { 1 } else { -1 });
    let slots = inst.def_regs().next().map_or(0..0, |register| machine.slots(register));
    Ok(Box::new(move |wave, context| {
        let (exec, at) = (wave.exec(), u64::from((wave.m0() & 0xFFFF) + offset));
        if let Some(lane) = active_lanes(exec).next() {
            if !context.lds.holds(at, 4, false) {
                return Err(context.lds.out_of_bounds(lane, at, 4).into());
            }
            let old = context.lds.read(at as usize);
            context.lds.write(at as usize, 4, old.wrapping_add_signed(sign * exec.count_ones() as i32));
            active_lanes(exec).for_each(|lane| wave.row_mut(row)[lane] = old);
        }
        Ok(wave.begin_load(Queue::Lds, slots.clone(), context.transfers)?)
    }))
}

/// What a load into half a register does with the other half.
#[derive(Clone, Copy, PartialEq)]
enum OtherHalf {
    Kept,
    Zero,
    /// Either, as SRAM-ECC may be on or off.
    Unknown,
}

/// One of the two addresses of a paired LDS access, or the only one of any other.
struct Part {
    offset: i64,
    /// The registers of the data to store, by dword.
    data: Vec<Row>,
    result: Option<Row>,
}

struct Access {
    unit: Unit,
    addressing: Addressing,
    parts: Vec<Part>,
    work: Work,
    /// For each lane and part.
    bytes: u32,
    is_signed: bool,
    /// The first bit of the half of a register that a `d16` access uses.
    half: Option<(u32, OtherHalf)>,
    to_lds: bool,
    /// It can see what other workgroups store.
    is_coherent: bool,
    result_slots: Option<Range<Slot>>,
}

/// The cache bit with which a load sees what other compute units store.
fn coherent_flag(target: &Target, op: Op) -> Flags {
    match () {
        _ if target.has(Feature::TEMPORAL_HINTS) => Flags::DEVICE_SCOPE,
        _ if target.has(Feature::SCOPE_BITS) && op.unit() != Unit::ScalarMemory => Flags::SC1,
        _ => Flags::GLC,
    }
}

/// The half of its data register that a narrow store reads.
pub fn stored_half(op: Op) -> Option<Halves> {
    let is_narrow = op.is(Traits::STORE) && !op.is(Traits::ATOMIC) && data_type(op)?.0 <= 2;
    is_narrow.then(|| 1 << u8::from(has_word(op, "hi")))
}

fn has_word(op: Op, wanted: &str) -> bool {
    op.name().split('_').any(|word| word == wanted)
}

/// The bytes of an access and whether they are signed, from the last word of its name that is like `i8` or `b128`.
fn data_type(op: Op) -> Option<(u32, bool)> {
    let parse =
        |word: &str| Some((word.strip_prefix(['b', 'u', 'i', 'f'])?.parse::<u32>().ok()? / 8, word.starts_with('i')));
    // The name of a transposing load from LDS ends with the size of an element.
    let name = if op.unit() == Unit::Lds { op.name().split("_tr_").next()? } else { op.name() };
    if has_word(op, "pk") { Some((4, false)) } else { name.rsplit('_').find_map(parse) }
}

fn parts(machine: &Machine, inst: &Inst, bytes: u32) -> Vec<Part> {
    let op = inst.op;
    let rows = |operand: Operand| {
        operand.reg().map_or(0..0, |reg| machine.row_of(reg)..machine.row_of(reg) + usize::from(reg.count))
    };
    let data = |index: usize| {
        if op.is(Traits::LOAD) || index == 2 && op.unit() != Unit::Lds { 0..0 } else { rows(inst.srcs[index]) }
    };
    let (result, imm) = (rows(inst.defs[0]).next(), i64::from(inst.mods.imm));
    if !op.is(Traits::TWO_OFFSETS) {
        return vec![Part { offset: imm, data: data(1).chain(data(2)).collect(), result }];
    }
    let unit = i64::from(bytes) * if has_word(op, "stride64") { 64 } else { 1 };
    let part = |nth: usize| Part {
        offset: (imm >> (8 * nth) & 0xFF) * unit,
        data: data(1 + nth).collect(),
        result: result.map(|row| row + nth * bytes as usize / 4),
    };
    vec![part(0), part(1)]
}

impl Access {
    fn new(machine: &Machine, inst: &Inst) -> Result<Access, Cause> {
        let (op, target) = (inst.op, &machine.target);
        if has_word(op, "format") {
            return Err(Cause::Unsupported("formatted buffer accesses"));
        }
        let (bytes, is_signed) = data_type(op).ok_or(Cause::UNKNOWN)?;
        let work = match () {
            _ if op.is(Traits::LOAD) => Work::Load,
            _ if op.is(Traits::STORE) => Work::Store,
            _ if op.is(Traits::ATOMIC) => Work::Atomic(Atomic::of(op, bytes)?),
            _ => return Err(Cause::UNKNOWN),
        };
        let other_half = match target.sramecc {
            Setting::On => OtherHalf::Zero,
            Setting::Any => OtherHalf::Unknown,
            Setting::Off | Setting::Unsupported => OtherHalf::Kept,
        };
        let scope = coherent_flag(target, op);
        let is_global = !matches!(op.unit(), Unit::Lds | Unit::Scratch);
        Ok(Access {
            unit: op.unit(),
            addressing: Addressing::new(machine, inst)?,
            parts: parts(machine, inst, bytes),
            work,
            bytes,
            is_signed,
            half: has_word(op, "d16").then(|| (if has_word(op, "hi") { 16 } else { 0 }, other_half)),
            to_lds: inst.loads_to_lds(),
            is_coherent: is_global && (op.is(Traits::ATOMIC) || op.is(Traits::LOAD) && inst.mods.flags.contains(scope)),
            result_slots: inst.def_regs().next().map(|register| machine.slots(register)),
        })
    }

    fn dwords(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }

    #[inline(always)]
    fn run(&self, wave: &mut Wave, context: &mut Context) -> Result<(), Stop> {
        if self.is_coherent {
            context.poll()?;
        }
        let (exec, mut touched) = (wave.exec(), Touched::default());
        let (mut addresses, mut data) = (Addresses::default(), [Data::default(); 2]);
        for half in (0..wave.halves).filter(|half| (exec >> (half * LANES)) as u32 != 0) {
            let lanes = (exec >> (half * LANES)) as u32;
            // A result may overwrite the address, so it is written only after both parts.
            for (part, data) in self.parts.iter().zip(&mut data) {
                part.data.iter().zip(&mut *data).for_each(|(&row, dword)| *dword = *wave.half(row, half));
                if let (Some((shift, _)), Work::Store) = (self.half, &self.work) {
                    data[0].iter_mut().for_each(|bits| *bits >>= shift);
                }
                self.addressing.compute(wave, half, lanes, part.offset, self.bytes, &mut addresses)?;
                let reach = Reach { unit: self.unit, wave, context, first_lane: half * LANES };
                reach.transfer(&self.work, self.bytes, &mut addresses, lanes, data, &mut touched)?;
            }
            for (part, data) in self.parts.iter().zip(&mut data) {
                if self.bytes < 4 && self.is_signed {
                    data[0].iter_mut().for_each(|bits| *bits = sign_extend((*bits).into(), 8 * self.bytes) as u32);
                }
                match part.result {
                    Some(row) => self.write_result(wave, row, half, lanes, data),
                    None if self.writes_lds(wave) => self.write_lds(wave, context, half, lanes, data)?,
                    None => {}
                }
            }
        }
        Ok(self.count(wave, context, touched)?)
    }

    #[inline(always)]
    fn write_result(&self, wave: &mut Wave, row: Row, half: usize, lanes: u32, data: &Data) {
        if let Some((shift, other)) = self.half {
            return blend(wave.half_mut(row, half), lanes, |lane, old| {
                let rest = [old, 0, garbage(lane)][other as usize];
                (data[0][lane] & 0xFFFF) << shift | rest & !(0xFFFF << shift)
            });
        }
        for (index, dword) in data[..self.dwords()].iter().enumerate() {
            match lanes {
                u32::MAX => *wave.half_mut(row + index, half) = *dword,
                _ => blend(wave.half_mut(row + index, half), lanes, |lane, _| dword[lane]),
            }
        }
    }

    /// Where a load to LDS puts its first lane's data. The instruction's offset counts on both sides.
    fn lds_start(&self, wave: &Wave) -> u32 {
        (wave.m0() & 0x3_FFFC).wrapping_add(self.parts[0].offset as u32)
    }

    /// The hardware drops what is out of range. An address past all LDS is how Triton turns a load off, so only a
    /// nearer one is a fault.
    fn writes_lds(&self, wave: &Wave) -> bool {
        self.to_lds && self.lds_start(wave) < wave.machine.target.lds_bytes()
    }

    fn write_lds(
        &self,
        wave: &Wave,
        context: &mut Context,
        half: usize,
        lanes: u32,
        data: &mut Data,
    ) -> Result<(), Cause> {
        // Three dwords take the room of four.
        let (bytes, start) = (4 * self.dwords(), SHARED_BASE + u64::from(self.lds_start(wave)));
        let mut addresses = Addresses {
            lanes: std::array::from_fn(|lane| start + ((half * LANES + lane) * bytes.next_power_of_two()) as u64),
            dropped: [0; 4],
        };
        let reach = Reach { unit: Unit::Lds, wave, context, first_lane: half * LANES };
        reach.transfer(&Work::Store, bytes as u32, &mut addresses, lanes, data, &mut Touched::default())
    }

    /// Tells the scoreboard what is now outstanding.
    fn count(&self, wave: &mut Wave, context: &mut Context, touched: Touched) -> Result<(), Cause> {
        let target = wave.machine.target;
        let returns = self.result_slots.is_some() || self.to_lds;
        let vector_queue = if returns || !target.has(Feature::STORE_COUNTER) { Queue::Vector } else { Queue::Stores };
        let pending = match &self.result_slots {
            Some(slots) => Pending::Registers(
                slots.clone(),
                match self.half {
                    Some((first_bit, OtherHalf::Kept)) => 1 << (first_bit / 16),
                    _ => BOTH_HALVES,
                },
            ),
            None if self.writes_lds(wave) && wave.exec() != 0 => Pending::Lds {
                first_dword: self.lds_start(wave) as usize / 4,
                dwords: self.dwords().next_power_of_two(),
                lanes: wave.exec(),
            },
            None if touched.scratch => Pending::Scratch,
            None => Pending::Nothing,
        };
        // A flat access completes by the path that it really takes. It raises both counters, but only RDNA keeps it
        // in order on the other path, so that only there it helps to count.
        let uses_lds = self.unit == Unit::Lds || touched.lds;
        let uses_memory = !uses_lds || touched.global || touched.scratch;
        let counts_on_both = self.unit == Unit::Flat && target.has(Feature::ORDERED_MEMORY_MODE);
        let queues = [(vector_queue, uses_memory), (Queue::Lds, uses_lds)];
        if let Some(slots) = &self.result_slots {
            let is_unordered = target.has(Feature::UNORDERED_LOAD_RESULTS) && uses_memory && self.half.is_none();
            let overtaken = queues.iter().filter(|(_, used)| *used).find_map(|&(queue, _)| {
                wave.scoreboard.overtaken(if is_unordered { Queue::Unordered } else { queue }, slots.clone())
            });
            overtaken.map_or(Ok(()), |slot| Err(wave.missing_wait(slot)))?;
        }
        for (queue, used) in queues.into_iter().filter(|&(_, used)| used || counts_on_both) {
            wave.scoreboard.begin(queue, if used { pending.clone() } else { Pending::Nothing }, context.transfers);
        }
        Ok(())
    }
}
