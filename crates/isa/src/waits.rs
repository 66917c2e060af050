//! The counters of outstanding memory operations, and the operand of `s_waitcnt`.

use std::ops::{Index, IndexMut};

use crate::{Feature, Inst, Op, Reg, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// Vector memory: loads, and stores too without [`Feature::STORE_COUNTER`].
    Vm,
    /// Exports and GDS.
    Exp,
    /// LDS and GDS; scalar memory and messages too without [`Feature::SPLIT_COUNTERS`].
    Lgkm,
    /// Vector stores, with [`Feature::STORE_COUNTER`].
    Vs,
    /// Scalar memory and messages, with [`Feature::SPLIT_COUNTERS`].
    Km,
}

impl Counter {
    pub const ALL: [Counter; 5] = [Counter::Vm, Counter::Exp, Counter::Lgkm, Counter::Vs, Counter::Km];
}

/// For each counter, how many operations may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waits([u8; Counter::ALL.len()]);

/// Where the counters stand in `s_waitcnt`: the shift and width of a low and of a high part of each.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct WaitLayout([[(u8, u8); 2]; 3]);

impl WaitLayout {
    pub const GFX9: WaitLayout = WaitLayout([[(0, 4), (14, 2)], [(4, 3), (0, 0)], [(8, 4), (0, 0)]]);
    pub const GFX10: WaitLayout = WaitLayout([[(0, 4), (14, 2)], [(4, 3), (0, 0)], [(8, 6), (0, 0)]]);
    pub const GFX11: WaitLayout = WaitLayout([[(10, 6), (0, 0)], [(0, 3), (0, 0)], [(4, 6), (0, 0)]]);
}

const STORE_COUNTER_LIMIT: u8 = 63;
const SCALAR_COUNTER_LIMIT: u8 = 31;

/// With [`Feature::SPLIT_COUNTERS`], the instruction that waits for each counter.
const SINGLE_WAITS: [(Counter, Op); 5] = [
    (Counter::Vm, Op::S_WAIT_LOADCNT),
    (Counter::Vs, Op::S_WAIT_STORECNT),
    (Counter::Lgkm, Op::S_WAIT_DSCNT),
    (Counter::Km, Op::S_WAIT_KMCNT),
    (Counter::Exp, Op::S_WAIT_EXPCNT),
];
/// Those that wait for LDS too, with its count in the low byte and the other in the high one.
const JOINT_WAITS: [(Counter, Op); 2] =
    [(Counter::Vm, Op::S_WAIT_LOADCNT_DSCNT), (Counter::Vs, Op::S_WAIT_STORECNT_DSCNT)];

impl Target {
    /// The largest value of a counter. Waiting for it waits for nothing.
    pub fn counter_limit(&self, counter: Counter) -> u8 {
        match self.processor.waits.0.get(counter as usize) {
            Some([(_, low), (_, high)]) => (1 << (low + high)) - 1,
            None if counter == Counter::Vs && self.has(Feature::STORE_COUNTER) => STORE_COUNTER_LIMIT,
            None if self.has(Feature::SPLIT_COUNTERS) => SCALAR_COUNTER_LIMIT,
            None => 0,
        }
    }

    /// The counter of vector stores, and of atomics that return nothing.
    #[inline]
    pub fn store_counter(&self) -> Counter {
        if self.has(Feature::STORE_COUNTER) { Counter::Vs } else { Counter::Vm }
    }

    /// The counter of scalar loads and messages.
    #[inline]
    pub fn scalar_counter(&self) -> Counter {
        if self.has(Feature::SPLIT_COUNTERS) { Counter::Km } else { Counter::Lgkm }
    }
}

impl Waits {
    /// The count that asks for no wait.
    pub const ANY: u8 = u8::MAX;
    pub const NONE: Waits = Waits([Waits::ANY; Counter::ALL.len()]);

    pub const ALL: Waits = Waits([0; Counter::ALL.len()]);

    pub fn only(counter: Counter, count: u8) -> Waits {
        let mut waits = Waits::NONE;
        waits[counter] = count;
        waits
    }

    /// The waits that satisfy both.
    pub fn and(self, other: Waits) -> Waits {
        Waits(std::array::from_fn(|index| self.0[index].min(other.0[index])))
    }

    /// The operand of `s_waitcnt`, which has room for the first three counters.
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

    /// Gives `emit` the fewest instructions that wait so.
    #[inline]
    pub fn emit(mut self, target: &Target, mut emit: impl FnMut(Inst)) {
        let wait = |op, imm: u16| Inst::new(op).with_imm(imm.into());
        if !target.has(Feature::SPLIT_COUNTERS) {
            if self.0[..3] != [Waits::ANY; 3] {
                emit(wait(Op::S_WAITCNT, self.pack(target)));
            }
            if self[Counter::Vs] != Waits::ANY && target.has(Feature::STORE_COUNTER) {
                emit(wait(Op::S_WAITCNT_VSCNT, self[Counter::Vs].into()).with_src(0, Reg::sgpr(Reg::NULL_INDEX, 1)));
            }
            return;
        }
        for (counter, op) in JOINT_WAITS {
            if self[counter].max(self[Counter::Lgkm]) != Waits::ANY {
                emit(wait(op, u16::from_le_bytes([self[Counter::Lgkm], self[counter]])));
                (self[counter], self[Counter::Lgkm]) = (Waits::ANY, Waits::ANY);
            }
        }
        for (counter, op) in SINGLE_WAITS.into_iter().filter(|&(counter, _)| self[counter] != Waits::ANY) {
            emit(wait(op, self[counter].into()));
        }
    }

    /// What `inst` waits for, if it is a wait on counters with a constant count.
    pub fn of(target: &Target, inst: &Inst) -> Option<Waits> {
        let only = |counter, count: i32| Waits::only(counter, count as u8 & target.counter_limit(counter));
        let counter = match inst.op {
            // What is left of it waits for everything.
            Op::S_WAITCNT if target.has(Feature::SPLIT_COUNTERS) => return Some(Waits::ALL),
            Op::S_WAITCNT => return Some(Waits::unpack(target, inst.mods.imm as u16)),
            Op::S_WAITCNT_VMCNT => Counter::Vm,
            Op::S_WAITCNT_EXPCNT => Counter::Exp,
            Op::S_WAITCNT_LGKMCNT => Counter::Lgkm,
            Op::S_WAITCNT_VSCNT => Counter::Vs,
            _ if !target.has(Feature::SPLIT_COUNTERS) => return None,
            op if let Some(&(counter, _)) = JOINT_WAITS.iter().find(|row| row.1 == op) => {
                return Some(only(counter, inst.mods.imm >> 8).and(only(Counter::Lgkm, inst.mods.imm)));
            }
            op => return SINGLE_WAITS.iter().find(|row| row.1 == op).map(|row| only(row.0, inst.mods.imm)),
        };
        inst.srcs[0].reg().is_some_and(|reg| reg.is_null()).then(|| only(counter, inst.mods.imm))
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
