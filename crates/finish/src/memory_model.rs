//! The cache bits, waits, write-backs and invalidations that atomic, volatile and non-temporal accesses need.
//!
//! The rules are those of the memory model in LLVM's AMDGPU usage guide. A release writes back and waits for earlier
//! accesses; an acquire waits for the access itself and then invalidates. How far each reaches depends on the caches
//! that the threads in its scope do not share, which is all that the table says.

#[cfg(all(test, feature = "llvm-tests"))]
mod against_llvm;

use smallvec::SmallVec;
use wavelift_isa::{Counter, Family, Feature, Flags, Inst, Op, Operand, Target, Traits, Unit, Waits};
use wavelift_mir::{Memory, Ordering, Scope, Spaces};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// `lds_loads` also asks for loads that write LDS to have landed.
    Wait {
        waits: Waits,
        lds_loads: bool,
    },
    Cache(Op, Flags),
}

pub(crate) type Steps = SmallVec<[Step; 4]>;

#[derive(Default)]
pub(crate) struct Plan {
    pub before: Steps,
    pub bits: Flags,
    pub after: Steps,
}

/// What global memory needs at one scope.
struct Level {
    load: Flags,
    store: Flags,
    atomic: Flags,
    waits_for: WaitsFor,
    write_back: &'static [Step],
    invalidate: &'static [Step],
}

/// The orderings at which outstanding global accesses must finish.
#[derive(PartialEq)]
enum WaitsFor {
    Nothing,
    Releases,
    Everything,
}

struct Model {
    workgroup_on_cu: Level,
    workgroup_on_wgp: Level,
    agent: Level,
    system: Level,
    /// The bits of a load and of a store.
    volatile: [Flags; 2],
    nontemporal: [Flags; 2],
}

const NONE: Flags = Flags::empty();
const COHERENT: Level =
    Level { load: NONE, store: NONE, atomic: NONE, waits_for: WaitsFor::Nothing, write_back: &[], invalidate: &[] };

const SC0: Flags = Flags::GLC;
const SC0_SC1: Flags = SC0.union(Flags::SC1);
const CDNA3: Model = Model {
    workgroup_on_cu: Level { load: SC0, store: SC0, ..COHERENT },
    workgroup_on_wgp: COHERENT,
    agent: Level {
        load: Flags::SC1,
        store: Flags::SC1,
        atomic: NONE,
        waits_for: WaitsFor::Everything,
        write_back: &[Step::Cache(Op::BUFFER_WBL2, Flags::SC1)],
        invalidate: &[Step::Cache(Op::BUFFER_INV, Flags::SC1)],
    },
    system: Level {
        load: SC0_SC1,
        store: SC0_SC1,
        atomic: Flags::SC1,
        waits_for: WaitsFor::Everything,
        write_back: &[Step::Cache(Op::BUFFER_WBL2, SC0_SC1)],
        invalidate: &[Step::Cache(Op::BUFFER_INV, SC0_SC1)],
    },
    volatile: [SC0_SC1; 2],
    nontemporal: [Flags::SLC; 2],
};

const INVALIDATE_L0: Step = Step::Cache(Op::BUFFER_GL0_INV, NONE);
const RDNA3_DEVICE: Level = Level {
    load: Flags::GLC,
    waits_for: WaitsFor::Everything,
    invalidate: &[Step::Cache(Op::BUFFER_GL1_INV, NONE), INVALIDATE_L0],
    ..COHERENT
};
const RDNA3: Model = Model {
    workgroup_on_cu: Level { waits_for: WaitsFor::Releases, ..COHERENT },
    workgroup_on_wgp: Level { invalidate: &[INVALIDATE_L0], ..RDNA3_DEVICE },
    agent: RDNA3_DEVICE,
    system: RDNA3_DEVICE,
    volatile: [Flags::GLC.union(Flags::DLC), Flags::DLC],
    nontemporal: [Flags::SLC.union(Flags::DLC), Flags::GLC.union(Flags::SLC).union(Flags::DLC)],
};

fn model(target: &Target) -> &'static Model {
    match target.processor.family {
        Family::Cdna3 | Family::Cdna4 => &CDNA3,
        Family::Rdna3 | Family::Rdna35 => &RDNA3,
    }
}

/// The counter of vector stores, and of atomics that return nothing.
pub(crate) fn store_counter(target: &Target) -> Counter {
    if target.has(Feature::STORE_COUNTER) { Counter::Vs } else { Counter::Vm }
}

/// An atomic access or a fence.
struct Synchronisation<'a> {
    target: &'a Target,
    memory: Memory,
    level: &'static Level,
    /// The spaces whose other accesses it orders.
    ordered: Spaces,
}

impl Synchronisation<'_> {
    fn new(target: &Target, memory: Memory, ordered: Spaces) -> Synchronisation<'_> {
        let model = model(target);
        let level = match memory.scope {
            Scope::SingleThread | Scope::Wavefront => &COHERENT,
            Scope::Workgroup if target.cu_mode => &model.workgroup_on_cu,
            Scope::Workgroup => &model.workgroup_on_wgp,
            Scope::Agent => &model.agent,
            Scope::System => &model.system,
        };
        Synchronisation { target, memory, level, ordered }
    }

    fn releases(&self) -> bool {
        matches!(self.memory.ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }

    fn acquires(&self) -> bool {
        matches!(self.memory.ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    /// Waits for the accesses to `spaces`; in global memory, for those on `counters`.
    fn wait(&self, spaces: Spaces, counters: &[Counter], steps: &mut Steps) {
        let mut waits = Waits::NONE;
        let waits_for = &self.level.waits_for;
        if spaces.contains(Spaces::GLOBAL)
            && (*waits_for == WaitsFor::Everything || (*waits_for == WaitsFor::Releases && self.releases()))
        {
            counters.iter().for_each(|&counter| waits[counter] = 0);
        }
        // All waves see LDS accesses in one order, so only their order against other spaces needs a wait.
        let shares_lds = spaces.contains(Spaces::LDS) && self.memory.scope >= Scope::Workgroup;
        if shares_lds && !self.memory.one_address_space {
            waits[Counter::Lgkm] = 0;
        }
        let has_lds_loads = self.target.has(Feature::BUFFER_LOAD_TO_LDS);
        let lds_loads = has_lds_loads && shares_lds && self.memory.scope == Scope::Workgroup && self.releases();
        if waits != Waits::NONE || lds_loads {
            steps.push(Step::Wait { waits, lds_loads });
        }
    }

    fn wait_for_earlier(&self, steps: &mut Steps) {
        self.wait(self.ordered, &[Counter::Vm, store_counter(self.target)], steps);
    }

    fn maintain(&self, operations: &[Step], steps: &mut Steps) {
        if self.ordered.contains(Spaces::GLOBAL) {
            steps.extend_from_slice(operations);
        }
    }
}

pub(crate) fn fence(target: &Target, memory: Memory) -> Steps {
    let ordered = if memory.spaces.is_empty() { Spaces::all() } else { memory.spaces };
    let (fence, mut steps) = (Synchronisation::new(target, memory, ordered), Steps::new());
    if fence.releases() {
        fence.maintain(fence.level.write_back, &mut steps);
    }
    fence.wait_for_earlier(&mut steps);
    if fence.acquires() {
        fence.maintain(fence.level.invalidate, &mut steps);
    }
    steps
}

/// A fence's wait for LDS holds up to the barrier after it, whatever was scheduled between the two.
pub(crate) fn before_barrier(fence: &[Step]) -> Option<Step> {
    let waits_for_lds = fence.iter().any(|step| matches!(step, Step::Wait { waits, .. } if waits[Counter::Lgkm] == 0));
    waits_for_lds.then(|| Step::Wait { waits: Waits::only(Counter::Lgkm, 0), lds_loads: false })
}

#[inline]
pub(crate) fn access(target: &Target, inst: &Inst, memory: Memory) -> Plan {
    match memory.ordering {
        Ordering::NotAtomic if memory.volatile || memory.nontemporal => hinted_access(target, inst, memory),
        Ordering::NotAtomic | Ordering::Unordered => Plan::default(),
        _ => atomic_access(target, inst, memory),
    }
}

fn hinted_access(target: &Target, inst: &Inst, memory: Memory) -> Plan {
    let (model, mut plan) = (model(target), Plan::default());
    if !inst.op.unit().is_vector_memory() || inst.op.is(Traits::ATOMIC) {
        return plan;
    }
    let is_store = inst.op.is(Traits::STORE);
    plan.bits = if memory.volatile { model.volatile } else { model.nontemporal }[usize::from(is_store)];
    if memory.volatile {
        let counter = if is_store { store_counter(target) } else { Counter::Vm };
        plan.after.push(Step::Wait { waits: Waits::only(counter, 0), lds_loads: false });
    }
    plan
}

fn atomic_access(target: &Target, inst: &Inst, memory: Memory) -> Plan {
    // No scope is wider than the threads that can reach the memory.
    let (spaces, widest) = match inst.op.unit() {
        Unit::Flat => (Spaces::all(), Scope::System),
        Unit::Lds => (Spaces::LDS, Scope::Workgroup),
        Unit::Scratch => (Spaces::SCRATCH, Scope::SingleThread),
        _ => (Spaces::GLOBAL, Scope::System),
    };
    let ordered = if memory.one_address_space { spaces } else { Spaces::all() };
    let access = Synchronisation::new(target, Memory { scope: memory.scope.min(widest), ..memory }, ordered);
    let (level, is_load, is_store) = (access.level, inst.op.is(Traits::LOAD), inst.op.is(Traits::STORE));
    let mut plan = Plan::default();
    if spaces.contains(Spaces::GLOBAL) {
        plan.bits = match (is_load, is_store) {
            (true, _) => level.load,
            (_, true) => level.store,
            _ => level.atomic,
        };
    }
    if access.releases() {
        if !is_load {
            access.maintain(level.write_back, &mut plan.before);
        }
        access.wait_for_earlier(&mut plan.before);
    }
    if access.acquires() && !is_store {
        let counter = if inst.defs[0] == Operand::None { store_counter(target) } else { Counter::Vm };
        access.wait(spaces, &[counter], &mut plan.after);
        access.maintain(level.invalidate, &mut plan.after);
    }
    plan
}
