//! Combines accesses that have the same base: neighbours into one wider access, and two LDS accesses into a pair.
//!
//! Needs machine IR in SSA form. A combined load stands where the first of its loads stood, and a combined store where
//! the last of its stores did, so a group ends at anything that it could not be moved across. This comes after
//! selection because only then is it known which accesses share their registers, whatever made their addresses.

use smallvec::SmallVec;
use wavelift_isa::{Op, Traits, Unit};
use wavelift_mir::{Arg, Function, Inst, Memory, Opcode, Ordering, Part, Slot, Spaces};

use super::opcodes::{self, Width};

/// How many groups, and how many accesses in a group, are kept open.
const MOST_OPEN: usize = 32;
/// How many instructions apart two accesses may be. Combining them makes a value live for that much longer.
const FARTHEST: usize = 400;

#[derive(Clone, Copy)]
struct Member {
    index: usize,
    offset: i32,
    dwords: usize,
}

struct Group {
    is_store: bool,
    unit: Unit,
    base: SmallVec<[Arg; 3]>,
    memory: Memory,
    members: SmallVec<[Member; 8]>,
}

struct Combiner<'a> {
    parts: &'a mut Vec<Part>,
    insts: &'a mut Vec<Inst>,
    is_gone: Vec<bool>,
}

pub fn combine(function: &mut Function) {
    for block in function.blocks.values_mut().filter(|block| block.insts.len() > 1) {
        let mut combiner = Combiner { parts: &mut function.parts, insts: &mut block.insts, is_gone: Vec::new() };
        combiner.run();
        let mut is_gone = combiner.is_gone.into_iter();
        block.insts.retain(|_| is_gone.next() != Some(true));
    }
}

fn may_overlap(a: Memory, b: Memory) -> bool {
    let are_apart = a.object != 0 && b.object != 0 && a.object != b.object;
    a.spaces.intersects(b.spaces) && !are_apart && !a.invariant && !b.invariant
}

impl Combiner<'_> {
    fn run(&mut self) {
        let mut open: Vec<Group> = Vec::new();
        for index in 0..self.insts.len() {
            let inst = self.insts[index];
            let op = match inst.opcode {
                Opcode::Hardware(op) if op.unit().is_memory() || op.is(Traits::SIDE_EFFECTS) => Some(op),
                Opcode::Fence | Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_) => None,
                Opcode::Asm(_) if inst.memory.volatile => None,
                _ => continue,
            };
            let is_plain = !inst.memory.volatile && inst.memory.ordering == Ordering::NotAtomic;
            // No other lane sees scratch, so even a volatile access to it orders nothing else.
            let is_private = inst.memory.spaces == Spaces::SCRATCH;
            let op = op.filter(|op| (is_plain || is_private) && !op.is(Traits::SIDE_EFFECTS));
            let mut own = op.filter(|_| is_plain).and_then(|op| self.group_of(op, index));
            let writes = op.is_none_or(|op| !op.is(Traits::LOAD) || inst.def_count == 0);
            let mut at = 0;
            while at < open.len() {
                let group = &mut open[at];
                let is_fresh = index - group.members[0].index <= FARTHEST && group.members.len() < MOST_OPEN;
                if let Some(joining) = own.take_if(|own| is_fresh && group.admits(own)) {
                    group.members.push(joining.members[0]);
                } else if !is_fresh
                    || op.is_none()
                    || (writes || group.is_store) && may_overlap(group.memory, inst.memory)
                {
                    self.close(open.remove(at));
                    continue;
                }
                at += 1;
            }
            open.extend(own);
            if open.len() > MOST_OPEN {
                self.close(open.remove(0));
            }
        }
        open.into_iter().for_each(|group| self.close(group));
    }

    fn group_of(&self, op: Op, index: usize) -> Option<Group> {
        let (inst, is_store) = (&self.insts[index], op.is(Traits::STORE));
        (opcodes::moves_dwords(op) && op.unit() != Unit::Buffer).then_some(())?;
        let locates = |part: &&Part| !is_store || part.slot != Slot::Src(1);
        let base: SmallVec<[Arg; 3]> =
            self.parts[inst.use_range()].iter().filter(locates).map(|part| part.arg).collect();
        let dwords = usize::from(inst.def_count + inst.use_count) - base.len();
        let members = SmallVec::from_elem(Member { index, offset: inst.mods.imm, dwords }, 1);
        Some(Group { is_store, unit: op.unit(), base, memory: inst.memory, members })
    }

    fn close(&mut self, mut group: Group) {
        if group.members.len() < 2 {
            return;
        }
        group.members.sort_unstable_by_key(|member| (member.offset, member.index));
        let (mut rest, mut single) = (&group.members[..], None);
        while let Some(&first) = rest.first() {
            let count = self.run_length(&group, rest);
            let dwords = rest[..count].iter().map(|member| member.dwords).sum();
            let mut member = first;
            if count > 1 {
                let table = if group.is_store { opcodes::store } else { opcodes::load };
                let op = table(group.unit, Width::Dwords(dwords));
                member = Member { index: self.merge(&group, &rest[..count], op, first.offset), dwords, ..first };
            }
            rest = &rest[count..];
            if group.unit == Unit::Lds && dwords <= 2 && self.insts[member.index].memory.align_log2 as usize > dwords {
                single = match single.filter(|&earlier| self.pair(&group, [earlier, member])) {
                    Some(_) => None,
                    None => Some(member),
                };
            }
        }
    }

    /// How many of the members, from the first, make one access.
    fn run_length(&self, group: &Group, members: &[Member]) -> usize {
        let align_log2 = self.insts[members[0].index].memory.align_log2;
        let (mut dwords, mut best) = (0, 1);
        for (count, member) in (1..).zip(members) {
            if member.offset != members[0].offset + 4 * dwords as i32 {
                break;
            }
            dwords += member.dwords;
            let exists = match group.unit {
                Unit::ScalarMemory => dwords.is_power_of_two() && dwords <= 16,
                Unit::Lds => dwords <= 4 && 4 * dwords.next_power_of_two() <= 1 << align_log2,
                _ => dwords <= 4 && align_log2 >= 2,
            };
            best = if exists { count } else { best };
        }
        best
    }

    /// Makes two LDS accesses of one size into a pair, if their offsets can be encoded.
    fn pair(&mut self, group: &Group, members: [Member; 2]) -> bool {
        let size = 4 * members[0].dwords as i32;
        let encode = |unit: i32| {
            let fits = members.iter().all(|member| member.offset % unit == 0 && member.offset / unit <= u8::MAX.into());
            fits.then(|| (unit > size, (members[0].offset / unit) | (members[1].offset / unit) << 8))
        };
        let encoded = encode(size).or_else(|| encode(64 * size)).filter(|_| members[0].dwords == members[1].dwords);
        let Some((is_strided, offsets)) = encoded else { return false };
        self.merge(group, &members, opcodes::paired(group.is_store, members[0].dwords, is_strided), offsets);
        true
    }

    /// Replaces the members by one instruction, and returns its place.
    fn merge(&mut self, group: &Group, members: &[Member], op: Op, imm: i32) -> usize {
        let places = members.iter().map(|member| member.index);
        let place = if group.is_store { places.max() } else { places.min() }.expect("there are members");
        let (first, start) = (self.insts[members[0].index], self.parts.len());
        let mut merged = Inst { opcode: Opcode::Hardware(op), first_part: start as u32, ..first };
        members.iter().for_each(|member| self.parts.extend_from_within(self.insts[member.index].def_range()));
        merged.def_count = (self.parts.len() - start) as u16;
        for slot in 0..3 {
            let is_data = group.is_store && (slot == 1 || slot == 2 && op.is(Traits::TWO_OFFSETS));
            let (givers, from) = match is_data {
                true if op.is(Traits::TWO_OFFSETS) => (&members[usize::from(slot) - 1..][..1], 1),
                true => (members, 1),
                false => (&members[..1], slot),
            };
            for at in givers.iter().flat_map(|member| self.insts[member.index].use_range()) {
                let part = self.parts[at];
                self.parts.extend((part.slot == Slot::Src(from)).then_some(Part { slot: Slot::Src(slot), ..part }));
            }
        }
        merged.use_count = (self.parts.len() - start) as u16 - merged.def_count;
        merged.mods.imm = imm;
        self.is_gone.resize(self.insts.len(), false);
        members.iter().for_each(|member| self.is_gone[member.index] = member.index != place);
        self.insts[place] = merged;
        place
    }
}

impl Group {
    /// Whether the one access of `other` can join. Stores must not overlap, since their order is lost.
    fn admits(&self, other: &Group) -> bool {
        let new = other.members[0];
        let end = |member: &Member| member.offset + 4 * member.dwords as i32;
        let overlaps = |old: &Member| old.offset < end(&new) && new.offset < end(old);
        (self.is_store, self.unit, &self.base) == (other.is_store, other.unit, &other.base)
            && Memory { align_log2: 0, ..self.memory } == Memory { align_log2: 0, ..other.memory }
            && !(self.is_store && self.members.iter().any(overlaps))
    }
}
