//! One wave's clock, and what it knows about results that are not there yet.
//!
//! Every instruction takes effect at once. The scoreboard remembers when the hardware would have the result: after an
//! ALU's latency, or for a load not until a wait covers it. Using a register before that wait is a fault, however long
//! ago the load was.

use std::collections::VecDeque;
use std::ops::Range;

use wavelift_isa::{Cost, Counter, Pipe, Unit, Waits};

use crate::contention::Demand;
use crate::program::Machine;
use crate::wave::active_lanes;

/// A register's place in the scoreboard: the scalar ones by number, then SCC, then the vector rows.
pub type Slot = u16;
pub const SCC_SLOT: Slot = 128;
pub const FIRST_ROW_SLOT: Slot = 129;

/// A bit for the low half of a register, and one for the high half.
pub type Halves = u8;
pub const BOTH_HALVES: Halves = 0b11;

/// The time of a register that waits for a load.
const PENDING: u64 = u64::MAX;

/// Operations that complete in the order of issue, except in [`Queue::Unordered`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Vector,
    /// Vector stores, where they have a counter of their own.
    Stores,
    Lds,
    /// Scalar loads and messages. Only a count of zero covers them.
    Unordered,
}

const QUEUES: [Queue; 4] = [Queue::Vector, Queue::Stores, Queue::Lds, Queue::Unordered];

/// What an outstanding operation has yet to write.
#[derive(Clone)]
pub enum Pending {
    Nothing,
    /// With the halves of each that it writes.
    Registers(Range<Slot>, Halves),
    /// For each of `lanes`, `dwords` dwords of LDS, one lane's after the other's.
    Lds {
        first_dword: usize,
        dwords: usize,
        lanes: u64,
    },
    Scratch,
}

struct Entry {
    done: u64,
    pending: Pending,
}

/// For each dword of a workgroup's LDS, how many loads are on their way into it.
#[derive(Default)]
pub struct LdsTransfers(Vec<u16>);

impl LdsTransfers {
    pub fn ever_used(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn covers(&self, dword: usize) -> bool {
        self.0.get(dword).is_some_and(|&count| count > 0)
    }

    fn count(&mut self, first_dword: usize, dwords: usize, lanes: u64, change: i16) {
        self.0.resize(self.0.len().max(first_dword + 64 * dwords), 0);
        for lane in active_lanes(lanes) {
            let counts = &mut self.0[first_dword + lane * dwords..][..dwords];
            counts.iter_mut().for_each(|count| *count = count.wrapping_add_signed(change));
        }
    }
}

/// What the scoreboard needs to know of an instruction.
pub struct Usage {
    /// The slots read, then those written. A load's results are not among them.
    pub slots: Box<[Slot]>,
    pub reads: usize,
    /// For a narrow store: which of `slots` holds its data, and in which half.
    pub stored_half: Option<(usize, Halves)>,
    pub unit: Unit,
    pub cost: Cost,
}

/// The state behind `s_delay_alu`.
#[derive(Default)]
struct Delays {
    /// When the last few results of each kind are ready, the latest first.
    vector: [u64; 4],
    transcendental: [u64; 3],
    scalar_issue: u64,
    /// A delay still to come: after how many instructions, and its code.
    later: Option<(u8, u8)>,
}

pub struct Scoreboard {
    /// When the next instruction can issue.
    pub clock: u64,
    pub demand: Demand,
    ready: Vec<u64>,
    /// For each slot and queue, how many loads are on their way.
    loads: Vec<[u8; QUEUES.len()]>,
    /// For each slot, what those loads write.
    loading: Vec<Halves>,
    queues: [VecDeque<Entry>; QUEUES.len()],
    counters: [Counter; QUEUES.len()],
    limits: [u8; QUEUES.len()],
    pipe_free: [u64; Pipe::ALL.len()],
    /// When the last instruction completes.
    done: u64,
    /// `None` where the hardware always lets other waves run during a stall.
    delays: Option<Delays>,
}

impl Scoreboard {
    pub fn new(machine: &Machine) -> Scoreboard {
        let slots = usize::from(FIRST_ROW_SLOT) + machine.rows();
        let counters = [Counter::Vm, Counter::Vs, Counter::Lgkm, machine.target.scalar_counter()];
        Scoreboard {
            clock: 0,
            demand: Demand::default(),
            ready: vec![0; slots],
            loads: vec![[0; QUEUES.len()]; slots],
            loading: vec![0; slots],
            queues: Default::default(),
            counters,
            limits: counters.map(|counter| machine.target.counter_limit(counter)),
            pipe_free: [0; Pipe::ALL.len()],
            done: 0,
            delays: machine.target.supports(wavelift_isa::Op::S_DELAY_ALU).then(Delays::default),
        }
    }

    pub fn is_pending(&self, slot: Slot) -> bool {
        self.ready[usize::from(slot)] == PENDING
    }

    pub fn is_idle(&self) -> bool {
        self.queues.iter().all(VecDeque::is_empty)
    }

    pub fn has_scratch_store(&self) -> bool {
        self.queues.iter().flatten().any(|entry| matches!(entry.pending, Pending::Scratch))
    }

    /// Issues an instruction, or fails with a slot that it must not use yet.
    #[inline]
    pub fn issue(&mut self, usage: &Usage) -> Result<(), Slot> {
        let (reads, writes) = usage.slots.split_at(usage.reads);
        let mut operands = reads.iter().fold(0, |latest, &slot| self.ready[usize::from(slot)].max(latest));
        if operands == PENDING
            && let Some((data, half)) = usage.stored_half
            && self.loading[usize::from(reads[data])] & half == 0
        {
            let others = reads[..data].iter().chain(&reads[data + 1..]);
            operands = others.fold(0, |latest, &slot| self.ready[usize::from(slot)].max(latest));
        }
        if operands == PENDING || writes.iter().any(|&slot| self.is_pending(slot)) {
            return Err(usage.slots.iter().copied().find(|&slot| self.is_pending(slot)).unwrap_or_default());
        }
        if let Some(Delays { later: later @ Some(_), .. }) = &mut self.delays {
            match later.take() {
                Some((0, code)) => self.delay_for(code),
                other => *later = other.map(|(skip, code)| (skip - 1, code)),
            }
        }

        let Cost { issue, latency, pipe, busy } = usage.cost;
        let (issue, latency, busy) = (u64::from(issue), u64::from(latency), u64::from(busy));
        let pipe_free = self.pipe_free[pipe as usize];
        let free = if pipe.is_memory() { self.clock } else { self.clock.max(pipe_free) };
        let start = free.max(operands);
        self.clock = start + issue;
        self.pipe_free[pipe as usize] = start.max(pipe_free) + busy;
        self.demand.0[pipe as usize] += busy;
        self.done = latency + if pipe.is_memory() { self.pipe_free[pipe as usize] } else { start };
        writes.iter().for_each(|&slot| self.ready[usize::from(slot)] = self.done);
        if matches!(pipe, Pipe::Transcendental | Pipe::Matrix) {
            self.demand.0[Pipe::Vector as usize] += issue;
        }

        if let Some(delays) = &mut self.delays {
            let ([a, b, c, _], [x, y, _]) = (delays.vector, delays.transcendental);
            match usage.unit {
                Unit::Transcendental => delays.transcendental = [self.done, x, y],
                Unit::VectorAlu | Unit::Matrix => delays.vector = [self.done, a, b, c],
                Unit::ScalarAlu => delays.scalar_issue = start,
                _ => {}
            }
            // A stall that no `s_delay_alu` announced happens inside the ALU, and keeps other waves out.
            if usage.unit.is_vector_alu() {
                self.demand.0[Pipe::Vector as usize] += start - free;
            }
        }
        Ok(())
    }

    /// Carries out `s_delay_alu`.
    pub fn delay(&mut self, operand: u16) {
        let (first, skip, second) = (operand as u8 & 15, operand as u8 >> 4 & 7, (operand >> 7) as u8 & 15);
        self.delay_for(first);
        if let Some(delays) = &mut self.delays {
            delays.later = (second != 0).then_some((skip, second));
        }
    }

    fn delay_for(&mut self, code: u8) {
        let Some(delays) = &self.delays else { return };
        self.clock = self.clock.max(match usize::from(code) {
            code @ 1..=4 => delays.vector[code - 1],
            code @ 5..=7 => delays.transcendental[code - 5],
            code @ 9..=11 => delays.scalar_issue + code as u64 - 7,
            _ => 0,
        });
    }

    /// Waits until at most `count` vector ALU results are outstanding.
    pub fn wait_for_vector_alu(&mut self, count: usize) {
        let Some(delays) = &self.delays else { return };
        let older = delays.vector.iter().skip(count).chain(delays.transcendental.iter().skip(count));
        self.clock = older.fold(self.clock, |clock, &done| clock.max(done));
    }

    /// Counts the instruction just issued as outstanding.
    pub fn begin(&mut self, queue: Queue, pending: Pending, transfers: &mut LdsTransfers) {
        match pending {
            Pending::Registers(ref slots, halves) => slots.clone().for_each(|slot| {
                self.loading[usize::from(slot)] |= halves;
                self.loads[usize::from(slot)][queue as usize] += 1;
                self.ready[usize::from(slot)] = PENDING;
            }),
            Pending::Lds { first_dword, dwords, lanes } => transfers.count(first_dword, dwords, lanes, 1),
            Pending::Nothing | Pending::Scratch => {}
        }
        let entries = &mut self.queues[queue as usize];
        let earlier = entries.back().filter(|_| queue != Queue::Unordered).map_or(0, |entry| entry.done);
        entries.push_back(Entry { done: self.done.max(earlier), pending });
        // A full counter holds the wave up until there is room.
        if queue != Queue::Unordered {
            self.retire(queue, self.limits[queue as usize], transfers);
        }
    }

    /// The first of `slots` that an earlier load could write after a new one in `queue` does.
    pub fn overtaken(&self, queue: Queue, mut slots: Range<Slot>) -> Option<Slot> {
        slots.find(|&slot| {
            let counts = self.loads[usize::from(slot)];
            QUEUES.iter().any(|&other| counts[other as usize] > 0 && (other != queue || queue == Queue::Unordered))
        })
    }

    pub fn wait(&mut self, waits: Waits, transfers: &mut LdsTransfers) {
        for (queue, counter) in QUEUES.into_iter().zip(self.counters) {
            if queue != Queue::Unordered || waits[counter] == 0 {
                self.retire(queue, waits[counter], transfers);
            }
        }
    }

    pub fn wait_for_all(&mut self, transfers: &mut LdsTransfers) {
        QUEUES.into_iter().for_each(|queue| self.retire(queue, 0, transfers));
    }

    fn retire(&mut self, queue: Queue, keep: u8, transfers: &mut LdsTransfers) {
        while self.queues[queue as usize].len() > keep.into() {
            let Some(Entry { done, pending }) = self.queues[queue as usize].pop_front() else { break };
            self.clock = self.clock.max(done);
            match pending {
                Pending::Registers(slots, _) => slots.map(usize::from).for_each(|slot| {
                    self.loads[slot][queue as usize] -= 1;
                    if self.loads[slot] == [0; QUEUES.len()] {
                        (self.ready[slot], self.loading[slot]) = (0, 0);
                    }
                }),
                Pending::Lds { first_dword, dwords, lanes } => transfers.count(first_dword, dwords, lanes, -1),
                Pending::Nothing | Pending::Scratch => {}
            }
        }
    }
}
