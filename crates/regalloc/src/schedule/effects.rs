//! The order that barriers and memory impose on a region's instructions.
//!
//! Every search here has a window. What falls out of it is ordered whether it needs to be or not.

use wavelift_isa::{Traits, Unit};
use wavelift_mir::{Arg, Function, Inst, Opcode, Ordering, Slot, Spaces};

/// How many earlier accesses one access is compared with.
const ALIAS_WINDOW: usize = 32;
const SPACES: [Spaces; 3] = [Spaces::GLOBAL, Spaces::LDS, Spaces::SCRATCH];

bitflags::bitflags! {
    /// The sorts of instruction that a barrier may stop or let pass.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Sorts: u16 {
        const VECTOR = 1;
        const SCALAR = 1 << 1;
        const MATRIX = 1 << 2;
        const TRANSCENDENTAL = 1 << 3;
        const VECTOR_READ = 1 << 4;
        const VECTOR_WRITE = 1 << 5;
        const LDS_READ = 1 << 6;
        const LDS_WRITE = 1 << 7;
        const SCALAR_READ = 1 << 8;
        /// Touches memory that may change, and so is stopped by fences too.
        const SHARED = 1 << 9;
    }
}

const SORT_COUNT: usize = Sorts::all().bits().count_ones() as usize;

/// What each bit of `llvm.amdgcn.sched.barrier`'s mask lets pass.
const PASSES: [Sorts; 11] = [
    Sorts::VECTOR.union(Sorts::SCALAR).union(Sorts::MATRIX).union(Sorts::TRANSCENDENTAL),
    Sorts::VECTOR,
    Sorts::SCALAR,
    Sorts::MATRIX,
    Sorts::VECTOR_READ.union(Sorts::VECTOR_WRITE),
    Sorts::VECTOR_READ,
    Sorts::VECTOR_WRITE,
    Sorts::LDS_READ.union(Sorts::LDS_WRITE),
    Sorts::LDS_READ,
    Sorts::LDS_WRITE,
    Sorts::TRANSCENDENTAL,
];

fn named_by(mask: i32) -> Sorts {
    (0..PASSES.len()).filter(|bit| mask >> bit & 1 != 0).map(|bit| PASSES[bit]).collect()
}

/// Whether `inst` is of a kind that the mask of a barrier names.
pub fn is_named_by(mask: i32, inst: &Inst) -> bool {
    inst.op().is_some() && named_by(mask).intersects(sorts_of(inst))
}

/// The mask that names all that `mask` does not.
pub fn complement(mask: i32) -> i32 {
    (0..PASSES.len()).filter(|&bit| !PASSES[bit].intersects(named_by(mask))).map(|bit| 1 << bit).sum()
}

fn writes_memory(inst: &Inst) -> bool {
    inst.is(Traits::STORE | Traits::ATOMIC) || (inst.is(Traits::LOAD) && inst.def_count == 0)
}

pub fn writes_exec(function: &Function, inst: &Inst) -> bool {
    inst.is(Traits::WRITES_EXEC) || function.defs(inst).iter().any(|part| part.arg == Arg::EXEC)
}

fn sorts_of(inst: &Inst) -> Sorts {
    let by_direction = |read, write| if writes_memory(inst) { write } else { read };
    let sort = match inst.unit() {
        None | Some(Unit::VectorAlu) => Sorts::VECTOR,
        Some(Unit::ScalarAlu | Unit::Control) => Sorts::SCALAR,
        Some(Unit::Matrix) => Sorts::MATRIX,
        Some(Unit::Transcendental) => Sorts::TRANSCENDENTAL,
        Some(Unit::ScalarMemory) => Sorts::SCALAR_READ,
        Some(Unit::Lds) => by_direction(Sorts::LDS_READ, Sorts::LDS_WRITE),
        Some(_) => by_direction(Sorts::VECTOR_READ, Sorts::VECTOR_WRITE),
    };
    if inst.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC) && !inst.memory.invariant {
        sort | Sorts::SHARED
    } else {
        sort
    }
}

/// What may not move across `inst`, if it is a barrier of any kind.
fn stops(function: &Function, inst: &Inst) -> Option<Sorts> {
    const STOPS_ALL: Traits =
        Traits::SIDE_EFFECTS.union(Traits::WRITES_EXEC).union(Traits::INDIRECT).union(Traits::ENDS);
    let is_mode = |arg| matches!(arg, Arg::Named(_) if arg != Arg::M0 && arg != Arg::NULL);
    match inst.opcode {
        Opcode::Copy | Opcode::SymbolAddress(_) | Opcode::ScheduleGroup(_) => None,
        Opcode::Fence => Some(Sorts::SHARED),
        Opcode::Hardware(op) if op.is_barrier() => Some(Sorts::SHARED),
        Opcode::Asm(index) if function.templates[index as usize].is_barrier => Some(Sorts::all()),
        Opcode::Asm(_) => inst.memory.volatile.then_some(Sorts::SHARED),
        Opcode::ScheduleBarrier => Some(Sorts::all() - Sorts::SHARED - named_by(inst.mods.imm)),
        Opcode::Hardware(op) if op.is(STOPS_ALL) || op.unit() == Unit::Control => Some(Sorts::all()),
        Opcode::Hardware(_) if function.defs(inst).iter().any(|part| is_mode(part.arg)) => Some(Sorts::all()),
        Opcode::Hardware(_) => {
            let orders_others =
                !matches!(inst.memory.ordering, Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic);
            (inst.memory.volatile || orders_others).then_some(Sorts::SHARED)
        }
    }
}

/// Whether two accesses to one space may touch the same bytes.
pub fn may_alias(function: &Function, a: &Inst, b: &Inst) -> bool {
    if a.memory.object != b.memory.object && a.memory.object != 0 && b.memory.object != 0 {
        return false;
    }
    let is_plain = |inst: &Inst| !inst.is(Traits::TWO_OFFSETS) && (inst.is(Traits::STORE) || inst.def_count > 0);
    let bytes = |inst: &Inst| {
        let data = function.uses(inst).iter().filter(|part| part.slot == Slot::Src(1)).count();
        let range = i64::from(inst.mods.imm)..i64::from(inst.mods.imm) + 4 * data.max(inst.def_count.into()) as i64;
        (is_plain(inst) && inst.unit() != Some(Unit::ScalarMemory)).then_some(range)
    };
    let address = |inst| function.uses(inst).iter().filter(|part| !matches!(part.slot, Slot::Src(1) | Slot::Old(_)));
    let is_apart = bytes(a).zip(bytes(b)).is_some_and(|(a, b)| a.end <= b.start || b.end <= a.start);
    !(is_apart && a.unit() == b.unit() && a.mods.flags == b.mods.flags && address(a).eq(address(b)))
}

/// A node, and the index of its instruction that accesses memory.
#[derive(Clone, Copy)]
struct Access {
    node: u32,
    inst: u32,
}

#[derive(Default)]
struct Space {
    /// Writes keep their order.
    writes: Vec<Access>,
    /// Reads that no write waits for yet.
    reads: std::collections::VecDeque<Access>,
}

#[derive(Default)]
pub struct Effects {
    /// By sort: the last barrier that stops it, and the nodes since.
    barriers: [Option<u32>; SORT_COUNT],
    since: [Vec<u32>; SORT_COUNT],
    last_barrier: Option<u32>,
    spaces: [Space; SPACES.len()],
}

impl Effects {
    pub fn clear(&mut self) {
        (self.barriers, self.last_barrier) = Default::default();
        self.since.iter_mut().for_each(Vec::clear);
        self.forget_accesses();
    }

    fn forget_accesses(&mut self) {
        for space in &mut self.spaces {
            space.writes.clear();
            space.reads.clear();
        }
    }

    /// Makes `node` wait for all that came before it.
    pub fn end(&mut self, node: u32, follow: impl FnMut(u32)) {
        self.barrier(node, Sorts::all(), follow);
    }

    fn barrier(&mut self, node: u32, stopped: Sorts, mut follow: impl FnMut(u32)) {
        self.last_barrier.replace(node).into_iter().for_each(&mut follow);
        for sort in (0..SORT_COUNT).filter(|sort| stopped.bits() >> sort & 1 != 0) {
            self.since[sort].drain(..).for_each(&mut follow);
            self.barriers[sort] = Some(node);
        }
        if stopped.contains(Sorts::SHARED) {
            self.forget_accesses();
        }
    }

    /// Adds `insts[index]`, which belongs to `node`, and calls `follow` with each node that must come before it.
    pub fn add(&mut self, function: &Function, insts: &[Inst], index: usize, node: u32, mut follow: impl FnMut(u32)) {
        let (inst, sorts) = (&insts[index], sorts_of(&insts[index]));
        if let Some(stopped) = stops(function, inst) {
            return self.barrier(node, stopped, follow);
        }
        let first = sorts.bits().trailing_zeros() as usize;
        for sort in [first, SORT_COUNT - 1].into_iter().take(1 + usize::from(sorts.contains(Sorts::SHARED))) {
            self.barriers[sort].into_iter().for_each(&mut follow);
            self.since[sort].push(node);
        }
        if !sorts.contains(Sorts::SHARED) {
            return;
        }
        let access = Access { node, inst: index as u32 };
        let aliases = |other: &Access| may_alias(function, inst, &insts[other.inst as usize]);
        let touched = if inst.memory.spaces.is_empty() { Spaces::all() } else { inst.memory.spaces };
        for (space, _) in self.spaces.iter_mut().zip(SPACES).filter(|&(_, space)| touched.contains(space)) {
            if !writes_memory(inst) && !inst.is_ordered_access() {
                let mut writes = space.writes.iter().rev().enumerate();
                writes
                    .find(|&(age, write)| age == ALIAS_WINDOW || aliases(write))
                    .inspect(|(_, write)| follow(write.node));
                space.reads.push_back(access);
                continue;
            }
            space.writes.last().inspect(|write| follow(write.node));
            space.writes.push(access);
            let too_old = space.reads.len().saturating_sub(ALIAS_WINDOW);
            space.reads.drain(..too_old).for_each(|read| follow(read.node));
            space.reads.retain(|read| aliases(read).then(|| follow(read.node)).is_none());
        }
    }
}
