//! Works out each lane's address, in the flat address space, and how much of a buffer access is within range.

use wavelift_isa::{Feature, Flags, Inst, Operand, Target, Unit};

use crate::Cause;
use crate::fault::forbid;
use crate::memory::{PRIVATE_BASE, SCRATCH_BACKING, SHARED_BASE, WINDOW_BITS};
use crate::program::Machine;
use crate::wave::{LANES, Lanes, Row, Scalar, Wave, active_lanes, mask_of};

#[derive(Default)]
pub struct Addresses {
    pub lanes: [u64; LANES],
    /// For each dword of the access, the lanes in which a buffer's range check drops it.
    pub dropped: [u32; 4],
}

pub enum Addressing {
    /// A pair of vector registers.
    Pointer {
        row: Row,
        is_flat: bool,
    },
    /// A scalar address and a vector offset. Without that, each lane is a dword further on.
    Based {
        base: Scalar,
        row: Option<Row>,
    },
    /// Without a register, the address is M0 and a dword for each lane.
    Lds(Option<Row>),
    Scratch {
        base: Scalar,
        row: Option<Row>,
        has_swizzle_bug: bool,
    },
    Buffer {
        resource: usize,
        index: Option<Row>,
        offset: Option<Row>,
        scalar_offset: Scalar,
    },
}

const ZEROS: Lanes = [0; LANES];

impl Addressing {
    pub fn new(machine: &Machine, inst: &Inst) -> Result<Addressing, Cause> {
        let row = (inst.srcs[0] != Operand::None).then(|| machine.row(inst.srcs[0])).transpose()?;
        let (has_base, flags) = (inst.srcs[2] != Operand::None, inst.mods.flags);
        Ok(match inst.op.unit() {
            Unit::Lds => Addressing::Lds(row),
            Unit::Global if has_base => Addressing::Based { base: machine.scalar_source(inst, 2)?, row },
            Unit::Scratch => {
                let has_swizzle_bug = has_base && row.is_some() && machine.target.has(Feature::SCRATCH_SWIZZLE_BUG);
                Addressing::Scratch { base: machine.scalar_source(inst, 2)?, row, has_swizzle_bug }
            }
            Unit::Buffer => Addressing::Buffer {
                resource: inst.srcs[3].reg().ok_or(Cause::UNKNOWN)?.index.into(),
                index: row.filter(|_| flags.contains(Flags::IDXEN)),
                offset: row
                    .filter(|_| flags.contains(Flags::OFFEN))
                    .map(|row| row + usize::from(flags.contains(Flags::IDXEN))),
                scalar_offset: machine.scalar_source(inst, 2)?,
            },
            unit => Addressing::Pointer { row: machine.row(inst.srcs[0])?, is_flat: unit == Unit::Flat },
        })
    }

    /// The addresses of `bytes` in one half of a wave. They mean nothing outside `lanes`.
    #[inline(always)]
    pub fn compute(
        &self,
        wave: &Wave,
        half: usize,
        lanes: u32,
        offset: i64,
        bytes: u32,
        out: &mut Addresses,
    ) -> Result<(), Cause> {
        let read = |row: Option<Row>| row.map_or(&ZEROS, |row| wave.half(row, half));
        let by_lane = || -> Lanes { std::array::from_fn(|lane| 4 * (half * LANES + lane) as u32) };
        match *self {
            Addressing::Pointer { row, is_flat } => {
                let (low, high) = (wave.half(row, half), wave.half(row + 1, half));
                for (lane, address) in out.lanes.iter_mut().enumerate() {
                    *address = (u64::from(high[lane]) << 32 | u64::from(low[lane])).wrapping_add_signed(offset);
                }
                let space = |high: u32| [SHARED_BASE, PRIVATE_BASE].iter().position(|base| (base >> 32) as u32 == high);
                let strays = is_flat
                    && offset != 0
                    && mask_of(|lane| space(high[lane]) != space((out.lanes[lane] >> 32) as u32)) & lanes != 0;
                forbid(strays, "a flat address is in another aperture before its offset is added")?;
            }
            Addressing::Based { base, row: Some(row) } => {
                out.set(wave.scalar(base).wrapping_add_signed(offset), wave.half(row, half), 0)
            }
            Addressing::Based { base, row: None } => {
                out.set(wave.scalar(base).wrapping_add_signed(offset), &by_lane(), 0)
            }
            Addressing::Lds(Some(row)) => out.set(SHARED_BASE, wave.half(row, half), offset as u32),
            Addressing::Lds(None) => out.set(SHARED_BASE, &by_lane(), (wave.m0() & 0xFFFF) + offset as u32),
            Addressing::Scratch { base, row, has_swizzle_bug } => {
                let (uniform, offsets) = (u64::from(wave.scalar(base) as u32).wrapping_add_signed(offset), read(row));
                let carries =
                    has_swizzle_bug && mask_of(|lane| offsets[lane] % 4 + uniform as u32 % 4 >= 4) & lanes != 0;
                forbid(
                    carries,
                    "the two scratch addresses carry out of their low two bits, which the hardware gets wrong",
                )?;
                out.set(PRIVATE_BASE.wrapping_add(uniform), offsets, 0);
            }
            Addressing::Buffer { resource, index, offset: offsets, scalar_offset } => {
                let resource = Resource::at(wave, resource);
                if resource.base >> WINDOW_BITS == SCRATCH_BACKING >> WINDOW_BITS {
                    let frame = resource.frame(wave, wave.scalar(scalar_offset) as u32)?;
                    forbid(bytes > 4 || index.is_some(), "the scratch resource has elements of a dword, and no index")?;
                    out.set(PRIVATE_BASE + frame, read(offsets), offset as u32);
                    return Ok(());
                }
                let request =
                    Request { has_index: index.is_some(), scalar_offset: wave.scalar(scalar_offset) as u32, bytes };
                let (mut indices, mut offsets) = (*read(index), *read(offsets));
                for lane in 0..LANES {
                    indices[lane] =
                        indices[lane].wrapping_add(u32::from(resource.adds_lane) * (half * LANES + lane) as u32);
                    offsets[lane] = offsets[lane].wrapping_add(offset as u32);
                }
                resource.locate(&request, &indices, &offsets, lanes, out)?;
            }
        }
        Ok(())
    }
}

impl Addresses {
    /// Sets each to `base` plus the 32-bit sum of its offset and `addend`.
    #[inline(always)]
    fn set(&mut self, base: u64, offsets: &Lanes, addend: u32) {
        for (address, offset) in self.lanes.iter_mut().zip(offsets) {
            *address = base.wrapping_add(offset.wrapping_add(addend).into());
        }
    }
}

struct Request {
    has_index: bool,
    scalar_offset: u32,
    bytes: u32,
}

/// A buffer resource.
pub struct Resource {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    /// The bytes of an element, and how many indices are interleaved.
    swizzle: Option<(u32, u32)>,
    adds_lane: bool,
    is_bound: bool,
    /// RDNA's choice of range check.
    range_check: Option<u32>,
}

/// The resource that a driver gives for scratch: swizzled dwords, with the lane as the index and no range check.
pub fn scratch_resource(target: &Target) -> [u32; 4] {
    let unchecked = if target.has(Feature::RANGE_CHECKS_SCALAR_OFFSET) { 2 << 28 } else { 0 };
    let control = unchecked | 1 << 23 | (target.wave_size().ilog2() - 3) << 21;
    [SCRATCH_BACKING as u32, 1 << 31 | (SCRATCH_BACKING >> 32) as u32, u32::MAX, control]
}

impl Resource {
    /// Where in each lane's scratch the scratch resource starts, with `scalar_offset` bytes of the whole wave's added.
    fn frame(&self, wave: &Wave, scalar_offset: u32) -> Result<u64, Cause> {
        let (lanes, start) = (wave.lanes() as u64, self.base + u64::from(scalar_offset));
        let is_swizzled = self.adds_lane && self.swizzle == Some((4, lanes as u32));
        let bytes = start.checked_sub(wave.scratch_address).filter(|bytes| is_swizzled && bytes % (4 * lanes) == 0);
        Ok(bytes.ok_or(Cause::Illegal("the scratch resource does not lead to this wave's scratch"))? / lanes)
    }

    pub fn at(wave: &Wave, first: usize) -> Resource {
        let [low, high, records, control] = std::array::from_fn(|index| wave.sgprs[first + index]);
        let is_rdna = wave.machine.target.has(Feature::RANGE_CHECKS_SCALAR_OFFSET);
        let element = if wave.machine.target.has(Feature::SWIZZLE_SIZES) {
            [0, 4, 8, 16][(high >> 30) as usize]
        } else {
            high >> 31 << 2
        };
        let (adds_lane, format) =
            (control >> 23 & 1 == 1, if is_rdna { control >> 12 & 0x3F } else { control >> 15 & 0xF });
        let scale = if wave.machine.target.has(Feature::TEMPORAL_HINTS) {
            [1, 4, 8, 32][control as usize >> 18 & 3]
        } else {
            1
        };
        Resource {
            base: u64::from(high & 0xFFFF) << 32 | u64::from(low),
            // On CDNA, a buffer that adds the lane takes the format's bits for a longer stride.
            stride: (high >> 16 & 0x3FFF | if adds_lane && !is_rdna { format << 14 } else { 0 }) * scale,
            records,
            swizzle: (element > 0).then_some((element, 8 << (control >> 21 & 3))),
            adds_lane,
            is_bound: format != 0 || adds_lane,
            range_check: is_rdna.then_some(control >> 28 & 3),
        }
    }

    #[inline(always)]
    fn locate(
        &self,
        request: &Request,
        indices: &Lanes,
        offsets: &Lanes,
        lanes: u32,
        out: &mut Addresses,
    ) -> Result<(), Cause> {
        let (base, stride) = (self.base + u64::from(request.scalar_offset), self.stride);
        for (lane, address) in out.lanes.iter_mut().enumerate() {
            *address = base + u64::from(indices[lane].wrapping_mul(stride).wrapping_add(offsets[lane]));
        }
        if let Some((element, count)) = self.swizzle {
            forbid(request.bytes > element, "an access to a swizzled buffer is wider than its element")?;
            for lane in active_lanes(lanes.into()) {
                let (index, offset) = (indices[lane], offsets[lane]);
                let record = (index / count).wrapping_mul(stride).wrapping_add(offset / element * element);
                out.lanes[lane] = base
                    + u64::from(record.wrapping_mul(count).wrapping_add(index % count * element + offset % element));
            }
        }
        // An access is in range if its index is below the first limit, and its end at most the second.
        let (records, payload, any) = (u64::from(self.records), u64::from(request.bytes.min(4)), u64::MAX);
        let (index_limit, end_limit) = match self.range_check {
            _ if !self.is_bound => (0, 0),
            None if self.adds_lane && !request.has_index => (any, any),
            None if request.has_index && stride != 0 => (records, any),
            // CDNA checks only where a component starts, and leaves the scalar offset out.
            None => (any, records + payload - 1),
            Some(0) => (records, stride.into()),
            Some(1) => (records, any),
            Some(2) => (if records == 0 { 0 } else { any }, any),
            Some(_) if self.swizzle.is_some() && stride != 0 => (records, stride.into()),
            Some(_) => (any, records.saturating_sub(request.scalar_offset.into())),
        };
        let bad_indices = mask_of(|lane| u64::from(indices[lane]) >= index_limit);
        for (dword, dropped) in out.dropped.iter_mut().enumerate().take(request.bytes.div_ceil(4) as usize) {
            let last_offset =
                end_limit.checked_sub(4 * dword as u64 + payload).map(|last| last.min(u32::MAX.into()) as u32);
            *dropped = match last_offset {
                Some(last) => bad_indices | mask_of(|lane| offsets[lane] > last),
                None => u32::MAX,
            };
        }
        Ok(())
    }
}
