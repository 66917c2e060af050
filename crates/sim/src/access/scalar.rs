//! Scalar loads, and the other instructions of the scalar cache.

use std::sync::atomic::Ordering::Relaxed;

use wavelift_isa::{Inst, Op, Traits};

use super::address::Resource;
use crate::fault::forbid;
use crate::memory::Writer;
use crate::program::{Action, Machine, nothing};
use crate::scoreboard::Queue;
use crate::{Cause, control};

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    match inst.op {
        Op::S_MEMTIME | Op::S_MEMREALTIME => control::read_clock(machine, inst),
        Op::S_DCACHE_INV | Op::S_DCACHE_INV_VOL => Ok(control::simple(|wave| wave.scalar_cache_invalidated = true)),
        Op::S_DCACHE_WB | Op::S_DCACHE_WB_VOL | Op::S_GL1_INV => Ok(nothing()),
        op if op.is(Traits::LOAD) && !op.name().contains("scratch") => load(machine, inst),
        _ => Err(Cause::UNKNOWN),
    }
}

fn load(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (result, address) = (control::scalar_result(inst)?, inst.srcs[0].reg().ok_or(Cause::UNKNOWN)?);
    let (base, register_offset) = (machine.scalar_source(inst, 0)?, machine.scalar_source(inst, 1)?);
    let (imm, slots, is_buffer) = (i64::from(inst.mods.imm), machine.slots(result), address.count == 4);
    let bypasses_cache = inst.mods.flags.contains(super::coherent_flag(&machine.target, inst.op));
    // The size of an element, whose multiples the parts of the address are cut to.
    let (size, is_signed) =
        super::data_type(inst.op).map(|(bytes, signed)| (bytes.min(4), signed)).ok_or(Cause::UNKNOWN)?;
    let align = !(u64::from(size) - 1);
    let overwrites_address =
        machine.target.is_early_clobber(inst.op) && inst.src_regs().any(|source| source.overlaps(result));
    Ok(Box::new(move |wave, context| {
        if bypasses_cache {
            context.poll()?;
        }
        let offset = (imm & align as i64) + (wave.scalar(register_offset) & align) as i64;
        forbid(offset < 0, "a scalar load's offsets add up to less than zero")?;
        let (mut base, mut dwords) = (wave.scalar(base), slots.len());
        if is_buffer {
            let resource = Resource::at(wave, address.index.into());
            let size = u64::from(resource.stride.max(1)) * u64::from(resource.records);
            (base, dwords) = (resource.base, dwords.min(size.saturating_sub(offset as u64).div_ceil(4) as usize));
        }
        let (address, bytes) = ((base & align).wrapping_add_signed(offset), size * dwords as u32);
        let is_replayable = !overwrites_address || address.is_multiple_of(bytes.into());
        forbid(
            !is_replayable,
            "a scalar load that is not naturally aligned overwrites its address, and may be replayed",
        )?;
        wave.sgprs[slots.start.into()..slots.end.into()].fill(0);
        if dwords > 0 {
            let region = context.memory.region(0, address)?;
            let offset = address.wrapping_sub(region.base);
            if !region.holds(offset, bytes, true) {
                return Err(region.out_of_bounds(0, offset, bytes).into());
            }
            let may_be_stale = !bypasses_cache && !wave.scalar_cache_invalidated;
            for (index, register) in (offset as usize / 4..).zip(result.range().take(dwords)) {
                let writer = region.writers.get(index).map(|writer| Writer(writer.load(Relaxed)));
                if may_be_stale && writer.is_some_and(|writer| writer.precedes(wave.writer)) {
                    return Err(Cause::StaleScalarLoad { offset: 4 * index as u64, place: region.name.clone() }.into());
                }
                let (bits, unused) = (region.word(index) >> (offset % 4 * 8), 32 - 8 * size);
                wave.sgprs[register] =
                    if is_signed { ((bits << unused) as i32 >> unused) as u32 } else { bits << unused >> unused };
            }
        }
        Ok(wave.begin_load(Queue::Unordered, slots.clone(), context.transfers)?)
    }))
}
