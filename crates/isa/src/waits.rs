//! The counters of outstanding memory operations, and the operand of `s_waitcnt`.

use std::ops::{Index, IndexMut};

use crate::{Feature, Inst, Op, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// Vector memory: loads, and stores too without [`Feature::STORE_COUNTER`].
    Vm,
    /// Exports and GDS.
    Exp,
    /// LDS, GDS, scalar memory and messages.
    Lgkm,
    /// Vector stores, with [`Feature::STORE_COUNTER`].
    Vs,
}

impl Counter {
    pub const ALL: [Counter; 4] = [Counter::Vm, Counter::Exp, Counter::Lgkm, Counter::Vs];
}

/// For each counter, how many operations may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waits([u8; Counter::ALL.len()]);

/// Where the counters stand in `s_waitcnt`: the shift and width of a low and of a high part of each.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct WaitLayout([[(u8, u8); 2]; 3]);

impl WaitLayout {
    pub const GFX9: WaitLayout = WaitLayout([[(0, 4), (14, 2)], [(4, 3), (0, 0)], [(8, 4), (0, 0)]]);
    pub const GFX11: WaitLayout = WaitLayout([[(10, 6), (0, 0)], [(0, 3), (0, 0)], [(4, 6), (0, 0)]]);
}

const STORE_COUNTER_LIMIT: u8 = 63;

impl Target {
    /// The largest value of a counter. Waiting for it waits for nothing.
    pub fn counter_limit(&self, counter: Counter) -> u8 {
        match self.processor.waits.0.get(counter as usize) {
            Some([(_, low), (_, high)]) => (1 << (low + high)) - 1,
            None if self.has(Feature::STORE_COUNTER) => STORE_COUNTER_LIMIT,
            None => 0,
        }
    }
}

impl Waits {
    /// The count that asks for no wait.
    pub const ANY: u8 = u8::MAX;
    pub const NONE: Waits = Waits([Waits::ANY; Counter::ALL.len()]);

    pub fn only(counter: Counter, count: u8) -> Waits {
        let mut waits = Waits::NONE;
        waits[counter] = count;
        waits
    }

    /// The waits that satisfy both.
    pub fn and(self, other: Waits) -> Waits {
        Waits(std::array::from_fn(|index| self.0[index].min(other.0[index])))
    }

    /// The operand of `s_waitcnt`, which has no room for [`Counter::Vs`].
    pub fn pack(self, target: &Target) -> u16 {
        let fields = target.processor.waits.0.iter().zip(Counter::ALL);
        fields.fold(0, |packed, (&[(shift, width), (high_shift, _)], counter)| {
            let count = u16::from(self[counter].min(target.counter_limit(counter)));
            packed | (count & ((1 << width) - 1)) << shift | (count >> width) << high_shift
        })
    }

    pub fn unpack(target: &Target, packed: u16) -> Waits {
        let part = |(shift, width): (u8, u8)| (packed >> shift) as u8 & ((1 << width) - 1);
        let mut waits = Waits::NONE;
        for (&[low, high], counter) in target.processor.waits.0.iter().zip(Counter::ALL) {
            let count = part(low) | part(high) << low.1;
            if count < target.counter_limit(counter) {
                waits[counter] = count;
            }
        }
        waits
    }

    /// What `inst` waits for, if it is a wait on counters with a constant count.
    pub fn of(target: &Target, inst: &Inst) -> Option<Waits> {
        let counter = match inst.op {
            Op::S_WAITCNT => return Some(Waits::unpack(target, inst.mods.imm as u16)),
            Op::S_WAITCNT_VMCNT => Counter::Vm,
            Op::S_WAITCNT_EXPCNT => Counter::Exp,
            Op::S_WAITCNT_LGKMCNT => Counter::Lgkm,
            Op::S_WAITCNT_VSCNT => Counter::Vs,
            _ => return None,
        };
        let count = inst.mods.imm as u8 & target.counter_limit(counter);
        inst.srcs[0].reg().is_some_and(|reg| reg.is_null()).then(|| Waits::only(counter, count))
    }
}

impl Index<Counter> for Waits {
    type Output = u8;

    fn index(&self, counter: Counter) -> &u8 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Waits {
    fn index_mut(&mut self, counter: Counter) -> &mut u8 {
        &mut self.0[counter as usize]
    }
}
