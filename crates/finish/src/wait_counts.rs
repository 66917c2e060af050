//! Inserts the waits for memory operations, as late and as loose as is right.
//!
//! The hardware does not interlock on loads; it only counts outstanding operations. While those on a counter finish in
//! order, a load has landed once no more are outstanding than were issued after it. Scalar loads, messages and flat
//! accesses finish in any order, and then only zero says anything. Where paths join, the fewest later operations count.
//!
//! Needs the final order of instructions. Afterwards no register is touched before its load lands, and every
//! [`Role::Ordering`] line has become a real wait or has proved needless.

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_isa::{Counter, Feature, File, Op, Operand, Reg, Target, Traits, Unit, Waits};
use wavelift_mir::{Asynchrony, Block, Exit, Spaces, Test};

use crate::code::{Code, Insertions, Line, Role};
use crate::dataflow::{self, Analysis};

use crate::registers::RegSet;

pub(crate) fn insert(code: &mut Code, target: &Target) {
    let mut latches = SecondaryMap::new();
    for (block, data) in code.iter() {
        data.exit.successors().filter(|&to| to <= block).for_each(|header| latches[header] = Some(block));
    }
    let insertions = dataflow::solve(code, &mut WaitCounts { code, target, latches, awaited: RegSet::default() });
    for (block, insertions) in code.values_mut().zip(insertions) {
        block.splice(&insertions);
        block.lines.retain(|line| {
            !matches!(line.role, Role::Ordering { .. } | Role::Asynchronous(Asynchrony::Mark | Asynchrony::Wait(_)))
        });
    }
}

/// Batches of asynchronous loads that are older than this many marks are not told apart.
const OLDEST_BATCH: u8 = 16;

/// What an outstanding operation has yet to write or read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Registers(File, u8, u8),
    /// LDS, which a vector load writes.
    Lds,
    /// The same by an asynchronous load, with the number of marks since.
    Batch(u8),
    /// A global object that a scalar load reads. A vector store could overtake that load.
    ScalarRead(u16),
}

impl Place {
    fn reg(self) -> Option<Reg> {
        if let Place::Registers(file, index, count) = self { Some(Reg { file, index, count }) } else { None }
    }
}

#[derive(Clone, Copy)]
struct Pending {
    place: Place,
    counter: Counter,
    /// How many operations on the counter were issued after it.
    later: u8,
}

impl Pending {
    fn key(&self) -> (Place, u8) {
        (self.place, self.counter as u8)
    }
}

bitflags::bitflags! {
    /// The kinds of operation on a counter since it was last known to be zero.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Kinds: u8 {
        const IN_ORDER = 1;
        const ANY_ORDER = 2;
        const FLAT = 4;
    }
}

#[derive(Clone, Default)]
struct Outstanding {
    /// In order of their keys.
    pending: Vec<Pending>,
    kinds: [Kinds; Counter::ALL.len()],
}

impl Outstanding {
    fn is_in_order(&self, counter: Counter) -> bool {
        let has_flat = (self.kinds[Counter::Vm as usize] | self.kinds[Counter::Lgkm as usize]).contains(Kinds::FLAT);
        !has_flat && !self.kinds[counter as usize].contains(Kinds::ANY_ORDER)
    }

    /// Tightens `waits` until every operation that passes `test` has finished.
    fn demand(&self, target: &Target, waits: &mut Waits, test: impl Fn(&Pending) -> bool) {
        for &Pending { counter, later, .. } in self.pending.iter().filter(|pending| test(pending)) {
            let count = if self.is_in_order(counter) { later.min(target.counter_limit(counter) - 1) } else { 0 };
            waits[counter] = waits[counter].min(count);
        }
    }

    fn wait(&mut self, waits: Waits) {
        let in_order = Counter::ALL.map(|counter| self.is_in_order(counter));
        self.pending.retain(|&Pending { counter, later, .. }| {
            waits[counter] != 0 && !(in_order[counter as usize] && waits[counter] <= later)
        });
        for counter in Counter::ALL.into_iter().filter(|&counter| waits[counter] == 0) {
            self.kinds[counter as usize] = Kinds::empty();
        }
    }

    fn issue(&mut self, counter: Counter, kind: Kinds, places: impl IntoIterator<Item = Place>) {
        self.kinds[counter as usize] |= kind;
        for pending in self.pending.iter_mut().filter(|pending| pending.counter == counter) {
            pending.later = (pending.later + 1).min(Waits::ANY - 1);
        }
        for pending in places.into_iter().map(|place| Pending { place, counter, later: 0 }) {
            self.note(pending);
        }
    }

    /// Closes a batch of asynchronous loads.
    fn mark(&mut self) {
        let batches: Vec<_> = self.pending.extract_if(.., |pending| matches!(pending.place, Place::Batch(_))).collect();
        for pending in batches {
            if let Place::Batch(marks) = pending.place {
                self.note(Pending { place: Place::Batch((marks + 1).min(OLDEST_BATCH)), ..pending });
            }
        }
    }

    /// Adds an operation, unless a more recent one on the same place is known. Returns whether it did.
    fn note(&mut self, pending: Pending) -> bool {
        match self.pending.binary_search_by_key(&pending.key(), Pending::key) {
            Ok(index) if self.pending[index].later <= pending.later => return false,
            Ok(index) => self.pending[index] = pending,
            Err(index) => self.pending.insert(index, pending),
        }
        true
    }
}

struct WaitCounts<'a> {
    code: &'a Code,
    target: &'a Target,
    /// For a loop's header, its last block.
    latches: SecondaryMap<Block, Option<Block>>,
    /// Covers the registers of the pending operations, so that most instructions need no search.
    awaited: RegSet,
}

impl Analysis for WaitCounts<'_> {
    type State = Outstanding;

    fn visit(&mut self, block: Block, state: &mut Outstanding, insertions: &mut Insertions) {
        let data = &self.code[block];
        self.find_awaited(state);
        // The memory model's waits join those of the next instruction.
        let mut waits = Waits::NONE;
        for (position, bundle) in data.bundles() {
            if let Role::Ordering { waits: wanted, lds_loads } = bundle[0].role {
                for counter in Counter::ALL.into_iter().filter(|&counter| !state.kinds[counter as usize].is_empty()) {
                    waits[counter] = waits[counter].min(wanted[counter]);
                }
                state.demand(self.target, &mut waits, |pending| lds_loads && pending.place == Place::Lds);
                continue;
            }
            match bundle[0].role {
                Role::Asynchronous(Asynchrony::Mark) => {
                    state.mark();
                    continue;
                }
                Role::Asynchronous(Asynchrony::Wait(latest)) => {
                    let is_due = |place| matches!(place, Place::Batch(marks) if marks > latest.min(OLDEST_BATCH - 1));
                    state.demand(self.target, &mut waits, |pending| is_due(pending.place));
                    continue;
                }
                _ => {}
            }
            bundle.iter().for_each(|line| self.demand(line, state, &mut waits));
            self.wait(std::mem::replace(&mut waits, Waits::NONE), position, state, insertions);
            self.issue(&bundle[0], state);
        }
        if let Exit::Jump(header) = data.exit
            && let Some(latch) = self.latches[header].filter(|_| header > block && !state.pending.is_empty())
        {
            self.demand_before_loop(header, latch, state, &mut waits);
        }
        if let Exit::Branch { test: Test::VccZero | Test::VccNotZero, .. } = data.exit {
            let is_vcc = |reg: Reg| reg.overlaps(self.target.vcc());
            state.demand(self.target, &mut waits, |pending| pending.place.reg().is_some_and(is_vcc));
        }
        self.wait(waits, data.lines.len(), state, insertions);
    }

    fn merge(into: &mut Outstanding, other: &Outstanding) -> bool {
        let kinds = std::array::from_fn(|index| into.kinds[index] | other.kinds[index]);
        let has_changed = std::mem::replace(&mut into.kinds, kinds) != kinds;
        other.pending.iter().fold(has_changed, |has_changed, &pending| into.note(pending) | has_changed)
    }
}

impl WaitCounts<'_> {
    fn find_awaited(&mut self, state: &Outstanding) {
        self.awaited = RegSet::default();
        self.awaited.extend(state.pending.iter().filter_map(|pending| pending.place.reg()));
    }

    #[inline]
    fn demand(&self, &Line { ref inst, role, .. }: &Line, state: &Outstanding, waits: &mut Waits) {
        // A load that is still under way could put a stale line back in the cache.
        if matches!(inst.op, Op::BUFFER_GL0_INV | Op::BUFFER_GL1_INV | Op::BUFFER_WBINVL1 | Op::BUFFER_WBINVL1_VOL)
            && !state.kinds[Counter::Vm as usize].is_empty()
        {
            waits[Counter::Vm] = 0;
        }
        // A barrier is a good time to wait for scalar loads, behind which no wait for LDS can be partial.
        if inst.op == Op::S_BARRIER && state.kinds[Counter::Lgkm as usize].contains(Kinds::ANY_ORDER) {
            waits[Counter::Lgkm] = 0;
        }
        if state.pending.is_empty() {
            return;
        }
        let covers = |pending: &Pending, reg| pending.place.reg().is_some_and(|place| place.overlaps(reg));
        for src in inst.src_regs().filter(|&src| self.awaited.overlaps(src)) {
            state.demand(self.target, waits, |pending| covers(pending, src));
        }
        let unit = inst.op.unit();
        for def in inst.def_regs().filter(|&def| self.awaited.overlaps(def)) {
            // Before RDNA 4, vector loads write their registers in order.
            let follows = unit.is_vector_memory()
                && unit != Unit::Flat
                && state.is_in_order(Counter::Vm)
                && !self.target.has(Feature::UNORDERED_LOAD_RESULTS);
            state.demand(self.target, waits, |it| covers(it, def) && !(follows && it.counter == Counter::Vm));
        }
        if inst.op.is(Traits::INDIRECT) || inst.op.info().traits.contains(Traits::READS_M0 | Traits::SIDE_EFFECTS) {
            // Callees and indexed moves touch registers that no operand names.
            state.demand(self.target, waits, |_| true);
        }
        if let Role::Access { object, .. } = role {
            let overlaps = |other| object == 0 || other == 0 || object == other;
            let is_access = inst.op.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC);
            let touches_lds = is_access && matches!(unit, Unit::Lds | Unit::Flat);
            let writes_global =
                inst.op.is(Traits::STORE | Traits::ATOMIC) && !matches!(unit, Unit::Lds | Unit::Scratch);
            if touches_lds || writes_global {
                state.demand(self.target, waits, |pending| match pending.place {
                    Place::Lds => touches_lds,
                    Place::ScalarRead(other) => writes_global && overlaps(other),
                    Place::Registers(..) | Place::Batch(_) => false,
                });
            }
        }
    }

    /// A value that is loaded once before a loop is awaited there, and not again in every iteration.
    fn demand_before_loop(&self, header: Block, latch: Block, state: &Outstanding, waits: &mut Waits) {
        let (mut touched, mut loaded) = (RegSet::default(), RegSet::default());
        for Line { inst, .. } in (header.index()..=latch.index()).flat_map(|index| &self.code[Block::new(index)].lines)
        {
            touched.extend(inst.src_regs());
            if inst.op.unit().is_memory() { &mut loaded } else { &mut touched }.extend(inst.def_regs());
        }
        let is_loaded_once = |reg| touched.overlaps(reg) && !loaded.overlaps(reg);
        state.demand(self.target, waits, |pending| pending.place.reg().is_some_and(is_loaded_once));
    }

    #[inline]
    fn wait(&mut self, waits: Waits, position: usize, state: &mut Outstanding, insertions: &mut Insertions) {
        if waits == Waits::NONE {
            return;
        }
        waits.emit(self.target, |wait| insertions.push((position, wait)));
        state.wait(waits);
        self.find_awaited(state);
    }

    #[inline]
    fn issue(&mut self, &Line { ref inst, role, .. }: &Line, state: &mut Outstanding) {
        let unit = inst.op.unit();
        if !unit.is_memory() && !inst.op.is(Traits::SIDE_EFFECTS) {
            return;
        }
        let (spaces, object) =
            if let Role::Access { spaces, object } = role { (spaces, object) } else { (Spaces::all(), 0) };
        let result = inst.def_regs().next();
        let registers = result.map(|Reg { file, index, count }| Place::Registers(file, index, count));
        let is_silent = inst.defs[0] == Operand::None && !inst.op.is(Traits::LOAD);
        let vector_counter = if is_silent { self.target.store_counter() } else { Counter::Vm };
        match (inst.op, unit) {
            // A write-back must be waited for, but nothing says that it keeps its place in the order.
            (Op::BUFFER_WBL2 | Op::GLOBAL_WB | Op::GLOBAL_WBINV, _) => {
                state.kinds[vector_counter as usize] |= Kinds::IN_ORDER
            }
            (Op::GLOBAL_INV, _) => state.kinds[Counter::Vm as usize] |= Kinds::IN_ORDER,
            (Op::BUFFER_INVL2 | Op::BUFFER_WBINVL1 | Op::BUFFER_WBINVL1_VOL, _) => {}
            (Op::BUFFER_INV | Op::BUFFER_GL0_INV | Op::BUFFER_GL1_INV | Op::DS_NOP, _) => {}
            (Op::S_SENDMSG | Op::S_SENDMSGHALT | Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64, _) => {
                state.issue(self.target.scalar_counter(), Kinds::ANY_ORDER, registers);
            }
            (_, Unit::ScalarMemory) => {
                let read = spaces.contains(Spaces::GLOBAL).then_some(Place::ScalarRead(object));
                state.issue(self.target.scalar_counter(), Kinds::ANY_ORDER, registers.into_iter().chain(read));
            }
            (_, Unit::Lds) => state.issue(Counter::Lgkm, Kinds::IN_ORDER, registers),
            (_, Unit::Flat) => {
                state.issue(Counter::Lgkm, Kinds::FLAT, registers);
                state.issue(vector_counter, Kinds::FLAT, registers);
            }
            (_, Unit::Global | Unit::Scratch | Unit::Buffer) => {
                let lds = if role == Role::Asynchronous(Asynchrony::Load) { Place::Batch(0) } else { Place::Lds };
                state.issue(vector_counter, Kinds::IN_ORDER, registers.or(inst.loads_to_lds().then_some(lds)));
            }
            _ => return Waits::of(self.target, inst).into_iter().for_each(|waits| state.wait(waits)),
        }
        self.awaited.extend(result);
    }
}
