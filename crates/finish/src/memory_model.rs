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

const INVALIDATE_L1: Step = Step::Cache(Op::BUFFER_WBINVL1_VOL, NONE);
const CDNA2_AGENT: Level =
    Level { load: Flags::GLC, waits_for: WaitsFor::Everything, invalidate: &[INVALIDATE_L1], ..COHERENT };
const CDNA2: Model = Model {
    workgroup_on_cu: COHERENT,
    workgroup_on_wgp: COHERENT,
    agent: CDNA2_AGENT,
    system: Level {
        write_back: &[Step::Cache(Op::BUFFER_WBL2, NONE)],
        invalidate: &[Step::Cache(Op::BUFFER_INVL2, NONE), INVALIDATE_L1],
        ..CDNA2_AGENT
    },
    volatile: [Flags::GLC, NONE],
    nontemporal: [Flags::GLC.union(Flags::SLC); 2],
};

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

const GLC_DLC: Flags = Flags::GLC.union(Flags::DLC);
const RDNA2: Model = Model {
    agent: Level { load: GLC_DLC, ..RDNA3_DEVICE },
    system: Level { load: GLC_DLC, ..RDNA3_DEVICE },
    volatile: [GLC_DLC, NONE],
    nontemporal: [Flags::SLC, Flags::GLC.union(Flags::SLC)],
    ..RDNA3
};

/// On RDNA 4 every access and invalidation names its scope.
macro_rules! scoped {
    ($scope:expr) => {
        Level {
            load: $scope,
            store: $scope,
            atomic: $scope,
            waits_for: WaitsFor::Everything,
            write_back: &[],
            invalidate: &[Step::Cache(Op::GLOBAL_INV, $scope)],
        }
    };
}
const RDNA4: Model = Model {
    workgroup_on_wgp: scoped!(Flags::ENGINE_SCOPE),
    agent: scoped!(Flags::DEVICE_SCOPE),
    system: Level { write_back: &[Step::Cache(Op::GLOBAL_WB, Flags::SYSTEM_SCOPE)], ..scoped!(Flags::SYSTEM_SCOPE) },
    volatile: [Flags::SYSTEM_SCOPE; 2],
    nontemporal: [Flags::GLC; 2],
    ..RDNA3
};

fn model(target: &Target) -> &'static Model {
    match target.processor.family {
        Family::Cdna2 => &CDNA2,
        Family::Cdna3 | Family::Cdna4 | Family::Cdna34 => &CDNA3,
        Family::Rdna2 => &RDNA2,
        Family::Rdna3 | Family::Rdna35 => &RDNA3,
        Family::Rdna4 => &RDNA4,
    }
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
        self.wait(self.ordered, &[Counter::Vm, self.target.store_counter()], steps);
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
        Ordering::NotAtomic
            if memory.volatile || memory.nontemporal || inst.mods.flags.contains(Flags::SYSTEM_SCOPE) =>
        {
            hinted_access(target, inst, memory)
        }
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
    // Only a hint that has a field of its own goes with the bits of a volatile access.
    if memory.nontemporal && (!memory.volatile || target.has(Feature::TEMPORAL_HINTS)) {
        plan.bits = model.nontemporal[usize::from(is_store)];
    }
    if memory.volatile {
        plan.bits |= model.volatile[usize::from(is_store)];
        let counter = if is_store { target.store_counter() } else { Counter::Vm };
        plan.after.push(Step::Wait { waits: Waits::only(counter, 0), lds_loads: false });
    }
    // A plain store of system scope could overtake earlier accesses.
    if is_store && (plan.bits | inst.mods.flags).contains(Flags::SYSTEM_SCOPE) {
        let earlier = [Counter::Vm, Counter::Vs, Counter::Km].map(|counter| Waits::only(counter, 0));
        plan.before.push(Step::Wait { waits: earlier.into_iter().fold(Waits::NONE, Waits::and), lds_loads: false });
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
        let counter = if inst.defs[0] == Operand::None { target.store_counter() } else { Counter::Vm };
        access.wait(spaces, &[counter], &mut plan.after);
        access.maintain(level.invalidate, &mut plan.after);
    }
    plan
}
