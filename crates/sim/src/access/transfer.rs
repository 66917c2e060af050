//! Checks half a wave's addresses and moves its data, one region at a time.

use std::sync::atomic::Ordering::Relaxed;

use multiversion::multiversion;
use wavelift_isa::Unit;

use super::address::Addresses;
use super::atomic::Atomic;
use crate::Cause;
use crate::fault::forbid;
use crate::memory::{PRIVATE_BASE, Region, SHARED_BASE, WINDOW_BITS};
use crate::wave::{Context, LANES, Lanes, Wave, active_lanes, mask_of};

/// Up to four dwords for each lane: what is stored, then what was loaded.
pub type Data = [Lanes; 4];

pub enum Work {
    Load,
    Store,
    Atomic(Atomic),
}

/// The kinds of memory that an access has reached.
#[derive(Clone, Copy, Default)]
pub struct Touched {
    pub global: bool,
    pub lds: bool,
    pub scratch: bool,
}

/// The memory that half a wave can reach with one kind of instruction.
pub struct Reach<'a, 'b> {
    pub unit: Unit,
    pub wave: &'a Wave,
    pub context: &'a Context<'b>,
    pub first_lane: usize,
}

impl Reach<'_, '_> {
    pub fn transfer(
        &self,
        work: &Work,
        bytes: u32,
        addresses: &mut Addresses,
        lanes: u32,
        data: &mut Data,
        touched: &mut Touched,
    ) -> Result<(), Cause> {
        let (dwords, dropped) = (bytes.div_ceil(4) as usize, addresses.dropped.map(|mask| mask & lanes));
        let dropped_at_all = dropped[..dwords].iter().fold(0, |all, mask| all | mask);
        transfer_whole(self, work, bytes, &addresses.lanes, lanes & !dropped_at_all, data, touched)?;
        // A buffer's range check drops single dwords, or all of an atomic. What a load does not get is zero.
        for dword in (0..dwords).filter(|_| dropped_at_all != 0) {
            let kept = if matches!(work, Work::Atomic(_)) { 0 } else { dropped_at_all & !dropped[dword] };
            transfer_whole(self, work, bytes.min(4), &addresses.lanes, kept, &mut data[dword..], touched)?;
            active_lanes((dropped_at_all & !kept).into()).for_each(|lane| data[dword][lane] = 0);
            addresses.lanes.iter_mut().for_each(|address| *address = address.wrapping_add(4));
        }
        Ok(())
    }

    fn region(&self, lane: usize, address: u64, touched: &mut Touched) -> Result<&Region, Cause> {
        let is_in = |unit: Unit, aperture: u64| {
            self.unit == unit || matches!(self.unit, Unit::Flat | Unit::Buffer) && address >> 32 == aperture >> 32
        };
        if is_in(Unit::Lds, SHARED_BASE) {
            touched.lds = true;
            Ok(self.context.lds)
        } else if is_in(Unit::Scratch, PRIVATE_BASE) {
            forbid(self.unit != Unit::Buffer && !self.wave.has_flat_scratch(), "the flat scratch base is not set up")?;
            touched.scratch = true;
            Ok(&self.wave.scratch)
        } else {
            touched.global = true;
            self.context.memory.region(self.first_lane + lane, address)
        }
    }

    /// The exact check, for lanes that the quick one cannot clear.
    #[cold]
    fn check(
        &self,
        work: &Work,
        bytes: u32,
        region: &Region,
        addresses: &[u64; LANES],
        lanes: u32,
    ) -> Result<(), Cause> {
        let is_load = matches!(work, Work::Load);
        for (lane, address) in active_lanes(lanes.into()).map(|lane| (self.first_lane + lane, addresses[lane])) {
            let offset = address.wrapping_sub(region.base);
            if !region.holds(offset, bytes, is_load) {
                return Err(region.out_of_bounds(lane, offset, bytes));
            } else if !is_load && offset < region.writable_from {
                return Err(Cause::ReadOnly { lane, place: region.name.clone() });
            }
        }
        Ok(())
    }

    fn check_transfers(&self, offsets: &Lanes, bytes: u32, lanes: u32) -> Result<(), Cause> {
        for offset in active_lanes(lanes.into()).map(|lane| offsets[lane] as usize) {
            if (offset / 4..(offset + bytes as usize).div_ceil(4)).any(|dword| self.context.transfers.covers(dword)) {
                return Err(Cause::MissingWait(format!("LDS at offset {offset}")));
            }
        }
        Ok(())
    }

    fn update(
        &self,
        atomic: &Atomic,
        bytes: u32,
        region: &Region,
        offsets: &Lanes,
        lanes: u32,
        data: &mut [Lanes],
    ) -> Result<(), Cause> {
        let dwords = bytes as usize / 4;
        forbid(bytes == 8 && region.base == PRIVATE_BASE, "a 64-bit atomic on scratch is dropped by the hardware")?;
        for lane in active_lanes(lanes.into()) {
            forbid(!offsets[lane].is_multiple_of(bytes), "an atomic's address is not aligned to its size")?;
            let words = &region.words[offsets[lane] as usize / 4..][..dwords];
            let join = |dword: &dyn Fn(usize) -> u32| {
                (0..dwords).fold(0, |value, index| value | u64::from(dword(index)) << (32 * index))
            };
            let old = join(&|index| words[index].load(Relaxed));
            let operands = [0, dwords].map(|first| join(&|index| data[first + index][lane]));
            let new = atomic.apply(old, operands, self.wave.mode, region.base == SHARED_BASE);
            for (index, word) in words.iter().enumerate() {
                word.store((new >> (32 * index)) as u32, Relaxed);
                data[index][lane] = (old >> (32 * index)) as u32;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn load(region: &Region, offsets: &Lanes, bytes: u32, lanes: u32, is_aligned: bool, data: &mut [Lanes]) {
    for (index, values) in data.iter_mut().enumerate() {
        if is_aligned && lanes == u32::MAX {
            let words = &region.words[index..];
            values
                .iter_mut()
                .zip(offsets)
                .for_each(|(value, &offset)| *value = words[offset as usize / 4].load(Relaxed));
        } else {
            let mask = u32::MAX >> (32 - 8 * bytes.min(4));
            active_lanes(lanes.into())
                .for_each(|lane| values[lane] = region.read(offsets[lane] as usize + 4 * index) & mask);
        }
    }
}

#[inline(always)]
fn store(region: &Region, offsets: &Lanes, bytes: u32, lanes: u32, is_aligned: bool, data: &[Lanes]) {
    // Lane by lane, so that of lanes with the same address one wins altogether.
    for lane in active_lanes(lanes.into()) {
        let offset = offsets[lane] as usize;
        if is_aligned {
            region.words[offset / 4..].iter().zip(data).for_each(|(word, values)| word.store(values[lane], Relaxed));
        } else {
            data.iter()
                .enumerate()
                .for_each(|(index, values)| region.write(offset + 4 * index, bytes.min(4), values[lane]));
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn transfer_whole(
    reach: &Reach,
    work: &Work,
    bytes: u32,
    addresses: &[u64; LANES],
    lanes: u32,
    data: &mut [Lanes],
    touched: &mut Touched,
) -> Result<(), Cause> {
    let (is_load, dwords, mut remaining) = (matches!(work, Work::Load), bytes.div_ceil(4) as usize, lanes);
    while remaining != 0 {
        let first = remaining.trailing_zeros() as usize;
        let region = reach.region(first, addresses[first], touched)?;
        let lowest = if is_load { 0 } else { region.writable_from };
        let (start, room) = (region.base + lowest, (region.size - lowest + 1).saturating_sub(bytes.into()));
        let mut lanes = remaining;
        let doubtful = lanes & mask_of(|lane| addresses[lane].wrapping_sub(start) >= room);
        if doubtful != 0 {
            lanes &= mask_of(|lane| (addresses[lane] ^ addresses[first]) >> WINDOW_BITS == 0) | !doubtful;
            reach.check(work, bytes, region, addresses, doubtful & lanes)?;
        }
        remaining &= !lanes;

        let stride = if region.base == PRIVATE_BASE { region.size.next_multiple_of(4) as u32 } else { 0 };
        let (mut offsets, mut low_bits) = ([0; LANES], 0);
        for (lane, offset) in offsets.iter_mut().enumerate() {
            *offset = (addresses[lane].wrapping_sub(region.base) as u32)
                .wrapping_add((reach.first_lane + lane) as u32 * stride);
            low_bits |= if lanes & 1 << lane != 0 { *offset % 4 } else { 0 };
        }
        if region.base == SHARED_BASE && !matches!(work, Work::Store) && reach.context.transfers.ever_used() {
            reach.check_transfers(&offsets, bytes, lanes)?;
        }
        let is_aligned = bytes >= 4 && low_bits == 0;
        match work {
            Work::Load => load(region, &offsets, bytes, lanes, is_aligned, &mut data[..dwords]),
            Work::Store => store(region, &offsets, bytes, lanes, is_aligned, &data[..dwords]),
            Work::Atomic(atomic) => reach.update(atomic, bytes, region, &offsets, lanes, data)?,
        }
        if !is_load && is_aligned && !region.writers.is_empty() {
            for lane in active_lanes(lanes.into()) {
                region.writers[offsets[lane] as usize / 4..][..dwords]
                    .iter()
                    .for_each(|writer| writer.store(reach.wave.writer.0, Relaxed));
            }
        }
    }
    Ok(())
}
