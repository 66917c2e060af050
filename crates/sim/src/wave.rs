//! The state of one wave, and what its instructions can reach.

use std::ops::Range;

use wavelift_isa::{Feature, File, Reg};

use crate::Cause;
use crate::fault::Stop;
use crate::memory::{Memory, PRIVATE_BASE, Region, Writer, garbage};
use crate::number::{Format, Rounding};
use crate::program::Machine;
use crate::scoreboard::{BOTH_HALVES, LdsTransfers, Pending, Queue, Scoreboard, Slot};
pub use crate::vector::Workspace;

/// Vector work is done this many lanes at a time: a whole wave32, or half a wave64.
pub const LANES: usize = 32;
pub type Lanes = [u32; LANES];

/// A vector register's place in a wave: the VGPRs, then the AGPRs.
pub type Row = usize;

/// The set bits of `mask`, from the lowest.
#[inline]
pub fn active_lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A bit for each lane of which `holds` is true.
#[inline(always)]
pub fn mask_of(holds: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(holds(lane)) << lane;
    }
    mask
}

/// Replaces the lanes of `mask` in `old` by what `new` makes of the lane's number and old value.
#[inline(always)]
pub fn blend(old: &mut Lanes, mask: u32, new: impl Fn(usize, u32) -> u32) {
    let mut lanes = *old;
    for (lane, bits) in lanes.iter_mut().enumerate() {
        *bits ^= (*bits ^ new(lane, *bits)) & (mask >> lane & 1).wrapping_neg();
    }
    *old = lanes;
}

/// The MODE register.
#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    pub const ROUNDING: u32 = 0xF;
    pub const DENORMALS: u32 = 0xF0;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    /// No bit of the register: it stands for [`Feature::FIXED_NAN_RULES`].
    pub const FIXED_NANS: u32 = 1 << 10;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    pub const INDEXING: u32 = 1 << 27;

    /// The bit that keeps denormal inputs of a format. The next one keeps denormal results.
    pub fn keep_denormal_inputs(format: Format) -> u32 {
        if format == Format::F32 { 1 << 4 } else { 1 << 6 }
    }

    #[inline]
    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    pub fn rounding(self, format: Format) -> Rounding {
        let field = if format == Format::F32 { self.0 } else { self.0 >> 2 };
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::TowardZero][field as usize & 3]
    }
}

/// A value that is the same in every lane.
#[derive(Clone, Copy)]
pub enum Scalar {
    Constant(u64),
    Register(u8),
    Pair(u8),
    Scc,
    /// Whether a lane mask is empty.
    IsZero(Reg),
}

pub struct Wave {
    /// The address of the next instruction.
    pub pc: u64,
    /// The address of the one being carried out.
    pub current: u64,
    /// By operand number, so with VCC, M0 and EXEC.
    pub sgprs: [u32; 256],
    pub scc: bool,
    pub mode: Mode,
    /// By row, then by half.
    pub vgprs: Vec<Lanes>,
    /// 1 in wave32 and 2 in wave64.
    pub halves: usize,
    /// Each lane's bytes in turn.
    pub scratch: Region,
    /// Where that is in global memory, which matters only where scratch is not architected.
    pub scratch_address: u64,
    /// RDNA 2's hardware registers for that address.
    pub flat_scratch: [u32; 2],
    /// It has signalled the barrier, and not yet waited for it.
    pub has_signalled: bool,
    pub scoreboard: Scoreboard,
    pub writer: Writer,
    pub scalar_cache_invalidated: bool,
    pub vgprs_released: bool,
    pub machine: Machine,
}

/// What an instruction can reach besides its wave.
pub struct Context<'a> {
    pub memory: &'a Memory,
    pub lds: &'a Region,
    pub transfers: &'a mut LdsTransfers,
    pub workspace: &'a mut Workspace,
    /// No other thread is running.
    pub ordered: bool,
    /// See [`Turn::polled`](crate::group::Turn::polled).
    pub polled: bool,
}

impl Context<'_> {
    /// Announces an access that can see what other workgroups do.
    pub fn poll(&mut self) -> Result<(), Stop> {
        self.polled = true;
        if self.ordered { Ok(()) } else { Err(Stop::NeedsOrder) }
    }
}

impl Wave {
    pub fn new(machine: &Machine, pc: u64, mode: u32, scratch_bytes: u32, writer: Writer) -> Wave {
        let halves = usize::from(machine.target.mask_dwords());
        let mut sgprs = std::array::from_fn(garbage);
        sgprs[Reg::NULL_INDEX.into()..].fill(0);
        let lanes: Lanes = std::array::from_fn(garbage);
        Wave {
            pc,
            current: pc,
            sgprs,
            scc: true,
            mode: Mode(if machine.target.has(Feature::FIXED_NAN_RULES) {
                mode & !Mode::IEEE | Mode::DX10_CLAMP | Mode::FIXED_NANS
            } else {
                mode
            }),
            vgprs: (0..machine.rows() * halves).map(|index| lanes.map(|bits| bits ^ (index as u32) << 1)).collect(),
            halves,
            scratch: Region::local("scratch", PRIVATE_BASE, scratch_bytes, halves * LANES),
            scratch_address: 0,
            flat_scratch: [0; 2],
            has_signalled: false,
            scoreboard: Scoreboard::new(machine),
            writer,
            scalar_cache_invalidated: false,
            vgprs_released: false,
            machine: *machine,
        }
    }

    pub fn lanes(&self) -> usize {
        self.halves * LANES
    }

    #[inline]
    fn pair(&self, index: u8) -> u64 {
        u64::from(self.sgprs[usize::from(index)]) | u64::from(self.sgprs[usize::from(index.wrapping_add(1))]) << 32
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.pair(Reg::EXEC_INDEX) & u64::MAX >> (64 - self.lanes())
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.write_scalar(Reg::exec(self.halves as u8), mask);
    }

    /// Whether scratch and flat instructions find the wave's scratch.
    pub fn has_flat_scratch(&self) -> bool {
        let (target, [low, high]) = (&self.machine.target, self.flat_scratch.map(u64::from));
        let is_in_sgprs = target.addressable(File::Sgpr) <= Reg::FLAT_SCRATCH_INDEX.into();
        let base = if is_in_sgprs { self.pair(Reg::FLAT_SCRATCH_INDEX) } else { high << 32 | low };
        target.has(Feature::ARCHITECTED_SCRATCH) || base == self.scratch_address
    }

    pub fn m0(&self) -> u32 {
        self.sgprs[usize::from(Reg::M0_INDEX)]
    }

    #[inline]
    pub fn scalar(&self, source: Scalar) -> u64 {
        match source {
            Scalar::Constant(value) => value,
            Scalar::Register(index) => self.sgprs[usize::from(index)].into(),
            Scalar::Pair(index) => self.pair(index),
            Scalar::Scc => self.scc.into(),
            Scalar::IsZero(mask) => self.sgprs[mask.range()].iter().all(|&bits| bits == 0).into(),
        }
    }

    /// Writes one or two SGPRs.
    #[inline]
    pub fn write_scalar(&mut self, register: Reg, value: u64) {
        debug_assert_eq!(register.file, File::Sgpr);
        if !register.is_null() {
            self.sgprs[usize::from(register.index)] = value as u32;
            if register.count > 1 {
                self.sgprs[usize::from(register.index.wrapping_add(1))] = (value >> 32) as u32;
            }
        }
    }

    #[inline]
    pub fn half(&self, row: Row, half: usize) -> &Lanes {
        &self.vgprs[row * self.halves + half]
    }

    #[inline]
    pub fn half_mut(&mut self, row: Row, half: usize) -> &mut Lanes {
        &mut self.vgprs[row * self.halves + half]
    }

    /// Every lane of a register.
    #[inline]
    pub fn row(&self, row: Row) -> &[u32] {
        self.vgprs[row * self.halves..][..self.halves].as_flattened()
    }

    #[inline]
    pub fn row_mut(&mut self, row: Row) -> &mut [u32] {
        self.vgprs[row * self.halves..][..self.halves].as_flattened_mut()
    }

    #[cold]
    pub fn missing_wait(&self, slot: Slot) -> Cause {
        Cause::MissingWait(self.machine.slot_name(slot))
    }

    /// Counts the current instruction as a load into `slots` that has yet to complete.
    pub fn begin_load(&mut self, queue: Queue, slots: Range<Slot>, transfers: &mut LdsTransfers) -> Result<(), Cause> {
        if let Some(slot) = self.scoreboard.overtaken(queue, slots.clone()) {
            return Err(self.missing_wait(slot));
        }
        self.scoreboard.begin(queue, Pending::Registers(slots, BOTH_HALVES), transfers);
        Ok(())
    }

    /// `register` moved up by `distance`, as relative addressing does, if the wave may use that now.
    pub fn indexed(&self, register: Reg, distance: u32) -> Result<Reg, Cause> {
        let index = u32::from(register.index).saturating_add(distance);
        self.machine.check_range(register.file, index, register.count)?;
        let moved = Reg { index: index as u8, ..register };
        match self.machine.slots(moved).find(|&slot| self.scoreboard.is_pending(slot)) {
            Some(slot) => Err(self.missing_wait(slot)),
            None => Ok(moved),
        }
    }
}
