//! Where the registers and the scratch memory that moves need for themselves are: just above all assigned ones.
//!
//! | file | in order |
//! | --- | --- |
//! | SGPRs | assigned, the spare pair, the spare |
//! | VGPRs | assigned, the lanes that hold scalars, the window, the spare |
//! | scratch | the function's frame, vector slots, the spare slot, scalars for which there is no lane |

use wavelift_isa::{Reg, Target};
use wavelift_mir::Usage;

use crate::place::{Class, PerClass, Place};

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    assigned: PerClass<u32>,
    /// As `assigned`, with the spares that were asked for.
    used: PerClass<u32>,
    wave_size: u32,
    /// The VGPRs that hold scalars. If they are too few, the last is a window onto the scalars in scratch.
    lane_vgprs: u32,
    frame_bytes: u32,
    pub first_slot_byte: u32,
}

impl Frame {
    /// The VGPRs that would hold `slots` scalars and the spare.
    pub fn vgprs_for_lanes(target: &Target, slots: u32) -> u32 {
        if slots == 0 { 0 } else { (slots + 1).div_ceil(target.wave_size()) }
    }

    pub fn new(target: &Target, assigned: PerClass<u32>, most_lane_vgprs: u32, frame_bytes: u32) -> Frame {
        let lane_vgprs = Frame::vgprs_for_lanes(target, assigned[Class::Lane]).min(most_lane_vgprs);
        let mut used = assigned;
        used[Class::Vgpr] += lane_vgprs;
        let first_slot_byte = frame_bytes.next_multiple_of(4);
        Frame { assigned, used, wave_size: target.wave_size(), lane_vgprs, frame_bytes, first_slot_byte }
    }

    fn reserve(&mut self, class: Class, index: u32, count: u32) -> Place {
        self.used[class] = self.used[class].max(index + count);
        Place::new(class, index)
    }

    /// A place that holds nothing between parallel copies. A VGPR serves for AGPRs.
    pub fn spare(&mut self, class: Class) -> Place {
        match class {
            Class::Sgpr => self.reserve(class, self.assigned[class].next_multiple_of(2) + 2, 1),
            Class::Vgpr | Class::Agpr => self.reserve(Class::Vgpr, self.assigned[Class::Vgpr] + self.lane_vgprs, 1),
            Class::Lane | Class::Scratch => self.reserve(class, self.assigned[class], 1),
        }
    }

    pub fn spare_pair(&mut self) -> Place {
        self.reserve(Class::Sgpr, self.assigned[Class::Sgpr].next_multiple_of(2), 2)
    }

    pub fn lane_registers(&self) -> std::ops::Range<u32> {
        self.assigned[Class::Vgpr]..self.assigned[Class::Vgpr] + self.lane_vgprs
    }

    pub fn window(&self) -> Reg {
        Reg::vgpr(self.lane_registers().end.saturating_sub(1) as u8, 1)
    }

    /// The first scratch slot that holds a scalar.
    pub fn first_overflow_slot(&self) -> u32 {
        self.assigned[Class::Scratch] + 1
    }

    /// The VGPR and the lane of a scalar's slot, or else the scratch slot whose first lane holds it.
    pub fn lane(&mut self, slot: u32) -> Result<(Reg, u32), u32> {
        let has_window = self.assigned[Class::Lane] >= self.lane_vgprs * self.wave_size;
        match slot.checked_sub((self.lane_vgprs - u32::from(has_window)) * self.wave_size) {
            None => {
                Ok((Reg::vgpr((self.assigned[Class::Vgpr] + slot / self.wave_size) as u8, 1), slot % self.wave_size))
            }
            Some(beyond) => Err(self.reserve(Class::Scratch, self.first_overflow_slot() + beyond, 1).index()),
        }
    }

    pub fn usage(&self) -> Usage {
        let slots = self.used[Class::Scratch];
        Usage {
            sgprs: self.used[Class::Sgpr],
            vgprs: self.used[Class::Vgpr],
            agprs: self.used[Class::Agpr],
            scratch_bytes: if slots == 0 { self.frame_bytes } else { self.first_slot_byte + 4 * slots },
            ..Usage::default()
        }
    }
}
