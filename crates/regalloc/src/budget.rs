//! How many registers a kernel may use, and how many it should.
//!
//! Registers cost occupancy in steps. Up to the top of the step that the pressure forces they are free, and beyond
//! the limit that the workgroup's size sets they do not exist.

use wavelift_isa::{File, Target};
use wavelift_mir::Limits;

use crate::Options;
use crate::place::{Class, PerClass};

/// Scalars kept out of assignment: an aligned pair for far branches and a saved EXEC, and a temporary for moves.
pub const RESERVED_SGPRS: u32 = 3;

/// For the sake of its loads, no kernel takes more registers than this many waves could each have.
const FEWEST_WAVES_FOR_LOADS: u32 = 4;
const MOST_ROOM_FOR_LOADS: u32 = 12;

/// The pressure at which `registers` can be planned without repairs, as a rule.
pub fn with_margin(registers: u32) -> u32 {
    registers.saturating_sub(2 + registers / 24)
}

#[derive(Clone, Copy)]
pub struct Budget<'a> {
    target: &'a Target,
    max_waves: u32,
    memory_bound: bool,
    /// The most SGPRs that may be used, reserved ones included.
    pub sgprs: u32,
    /// The most VGPRs and AGPRs together.
    pub vectors: u32,
}

impl<'a> Budget<'a> {
    pub fn new(target: &'a Target, limits: &Limits, options: &Options) -> Budget<'a> {
        let lowest = |limits: [Option<u32>; 2], most: u32| limits.into_iter().flatten().fold(most, u32::min);
        let max_waves = if limits.max_waves == 0 { u32::MAX } else { limits.max_waves.max(limits.min_waves) };
        Budget {
            target,
            memory_bound: limits.memory_bound,
            max_waves: max_waves.min(target.max_waves()),
            sgprs: lowest([limits.max_sgprs, options.max_sgprs], target.sgprs_for_waves(limits.min_waves)),
            vectors: lowest([limits.max_vgprs, options.max_vgprs], target.vgprs_for_waves(limits.min_waves)),
        }
    }

    /// Sets aside so many SGPRs and VGPRs.
    pub fn less(self, registers: u32) -> Budget<'a> {
        let vectors = self.vectors.min(self.target.addressable(File::Vgpr));
        Budget { sgprs: self.sgprs.saturating_sub(registers), vectors: vectors.saturating_sub(registers), ..self }
    }

    /// Leaves room for the first `agprs` AGPRs, which the code names itself.
    pub fn beside_agprs(self, agprs: u32) -> Budget<'a> {
        let is_short = agprs > self.files()[Class::Agpr] && agprs + 4 <= self.vectors;
        Budget { vectors: if is_short { (self.vectors - agprs) & !3 } else { self.vectors }, ..self }
    }

    /// The registers of each file that assignment can hand out, if it needs no vector ones for itself.
    pub fn files(&self) -> PerClass<u32> {
        let vgprs = self.vectors.min(self.target.addressable(File::Vgpr));
        PerClass::from_fn(|class| match class {
            Class::Sgpr => self.sgprs.saturating_sub(RESERVED_SGPRS) & !1,
            Class::Vgpr => vgprs,
            Class::Agpr => self.vectors - vgprs,
            Class::Lane | Class::Scratch => u32::MAX,
        })
    }

    /// The occupancy of a kernel that uses so many vector registers.
    pub fn waves(&self, vectors: u32) -> u32 {
        self.target.waves_for_vgprs(vectors).min(self.max_waves)
    }

    /// The most vector registers that cost no more occupancy than `vectors` do.
    pub fn step_top(&self, vectors: u32) -> u32 {
        self.target.vgprs_for_waves(self.target.waves_for_vgprs(vectors)).min(self.vectors)
    }

    /// How many vector registers a kernel that needs `vectors` may take to hide latency. One that is bound by memory
    /// wants its loads in flight, and takes all that it can without falling below the waves that LDS or its attributes
    /// leave it in any case.
    pub fn worth_spending(&self, vectors: u32) -> u32 {
        let waves = if self.memory_bound { self.max_waves.max(FEWEST_WAVES_FOR_LOADS) } else { u32::MAX };
        self.step_top(vectors.max(self.target.vgprs_for_waves(waves)))
    }

    /// The registers to add to the need of a kernel whose loops load so many dwords. With no room for those, it would
    /// wait for each load in turn, which one more wave does not make up for.
    pub fn room_for_loads(&self, vectors: u32, loaded: u32) -> u32 {
        let room = (loaded / 4).min(MOST_ROOM_FOR_LOADS);
        if self.target.waves_for_vgprs(vectors + room) >= FEWEST_WAVES_FOR_LOADS { room } else { 0 }
    }

    /// The most vector registers that allow more waves than `vectors` do, if nothing else rules those out.
    pub fn step_below(&self, vectors: u32) -> Option<u32> {
        let waves = self.target.waves_for_vgprs(vectors);
        (waves < self.max_waves && vectors <= self.vectors).then(|| self.target.vgprs_for_waves(waves + 1))
    }

    /// The pressure up to which a kernel that needs `vectors` can go with no loss of occupancy, and with some
    /// registers left for tuples that do not pack perfectly.
    pub fn comfortable(&self, vectors: u32) -> u32 {
        with_margin(self.step_top(vectors))
    }

    /// The most SGPRs to hand out without lowering the occupancy that `vectors` registers allow.
    pub fn free_sgprs(&self, vectors: u32) -> u32 {
        self.target.sgprs_for_waves(self.waves(vectors)).min(self.files()[Class::Sgpr])
    }
}
