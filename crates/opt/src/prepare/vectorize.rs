//! Merges the loads, or the stores, of neighbouring addresses in a block into wider ones.
//!
//! Takes any body. Accesses with the same base and element size form a group, which ends at anything that it could not
//! be moved across. A merged load stands where the first of its loads stood, and a merged store where the last of its
//! stores did. Groups are few and short, so the pass is linear.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_ir::analysis::{Object, Objects};
use wavelift_ir::{Access, AddressSpace, Block, Body, Builder, Effect, Error, Flags, Inst, Op, Type, Value};

use super::linear::{Base, decompose};
use crate::Context;
use crate::emit::{Emit, Plain, Values};

const MOST_GROUPS: usize = 32;
const MOST_MEMBERS: usize = 64;
/// How many instructions apart two accesses may be. Merging them makes a value live for that much longer.
const FARTHEST: usize = 400;

/// Whether a block has two accesses of the kinds that are not merged after selection in any case: those of less than a
/// dword, and those through buffer pointers.
pub fn has_narrow_accesses(body: &Body) -> bool {
    let is_narrow = |value: &&Value| {
        let space = || body.ty(body.operand(**value, 0)).address_space();
        let is_buffer = || matches!(space(), AddressSpace::BUFFER_FAT | AddressSpace::BUFFER_STRIDED);
        accessed_type(body, **value).is_some_and(|ty| ty.bits() < 32 || is_buffer())
    };
    body.blocks.values().any(|block| block.insts.iter().filter(is_narrow).nth(1).is_some())
}

/// Of a plain load or store that can be merged. Pointers are not, since they would lose their objects.
fn accessed_type(body: &Body, value: Value) -> Option<Type> {
    let ty = match body[value].op {
        Op::Load(access) if access.is_plain() => body.ty(value),
        Op::Store(access) if access.is_plain() => body.ty(body.operand(value, 1)),
        _ => return None,
    };
    (matches!(ty.element_bits(), 8 | 16 | 32 | 64) && !ty.is_pointer() && ty.bits() < 128).then_some(ty)
}

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    ty: Type,
    /// Its place in the block.
    at: usize,
    offset: i64,
}

impl Member {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.ty.store_size())
    }
}

type Members = SmallVec<[Member; 8]>;

struct Group {
    is_store: bool,
    base: Base,
    flags: Flags,
    space: AddressSpace,
    object: Object,
    members: Members,
}

impl Group {
    /// The group of one access.
    fn of(body: &Body, objects: &Objects, value: Value, at: usize) -> Option<Group> {
        let (ty, pointer) = (accessed_type(body, value)?, body.operand(value, 0));
        let (base, offset) = decompose(body, pointer);
        // Small offsets cannot wrap round to meet each other, even in 32 bits.
        (offset.unsigned_abs() < 1 << 30).then(|| Group {
            is_store: matches!(body[value].op, Op::Store(_)),
            base,
            flags: body[value].flags,
            space: body.ty(pointer).address_space(),
            object: objects.of(pointer),
            members: SmallVec::from_elem(Member { value, ty, at, offset }, 1),
        })
    }

    fn admits(&self, other: &Group) -> bool {
        let key = |group: &Group| (group.is_store, group.base, group.flags, group.members[0].ty.element_bits());
        key(self) == key(other)
    }

    /// Whether it must end at this instruction, whose own group is `own` if it has one.
    fn is_ended_by(&self, body: &Body, objects: &Objects, value: Value, own: Option<&Group>) -> bool {
        let writes = match body[value].op {
            Op::Load(access) if access.is_plain() => false,
            Op::Store(access) if access.is_plain() => true,
            Op::Intrinsic(intrinsic) if intrinsic.effect() == Effect::Reads => false,
            _ => return true,
        };
        match own {
            _ if !self.is_store && (!writes || self.flags.contains(Flags::INVARIANT)) => false,
            // Only the stores so far move past it. Loads that are yet to join would too, so this is not for them.
            Some(own) if self.is_store && own.base == self.base => {
                let new = own.members[0];
                self.members.iter().any(|old| old.offset < new.end() && new.offset < old.end())
            }
            _ => body.locations(value).map(|location| location.pointer).any(|pointer| {
                self.space.may_overlap(body.ty(pointer).address_space()) && self.object.may_overlap(objects.of(pointer))
            }),
        }
    }

    /// Adds each run of members that one instruction can move.
    fn close(mut self, body: &Body, runs: &mut Vec<Members>) {
        self.members.sort_unstable_by_key(|member| (member.offset, member.at));
        let mut rest = &self.members[..];
        while let [first, _, ..] = rest {
            let align = 1 << access_of(body, first.value).align_log2.min(4);
            let adjacent = rest.windows(2).take(15).take_while(|pair| pair[0].end() == pair[1].offset).count();
            let fits = |last: &usize| is_one_instruction(self.space, (rest[*last].end() - first.offset) as u32, align);
            let count = 1 + (1..=adjacent).rfind(fits).unwrap_or(0);
            runs.extend((count > 1).then(|| Members::from_slice(&rest[..count])));
            rest = &rest[count..];
        }
    }
}

fn access_of(body: &Body, value: Value) -> Access {
    body[value].op.access().expect("a member is a load or a store")
}

/// Global memory takes any alignment at full speed. LDS is slow without it, a buffer's range check could drop the
/// part of an unaligned access that is within it, and scratch is interleaved by dwords.
fn is_one_instruction(space: AddressSpace, bytes: u32, align: u32) -> bool {
    let needed_align = match space {
        AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT => 1,
        AddressSpace::LDS | AddressSpace::BUFFER_FAT | AddressSpace::BUFFER_STRIDED => bytes.next_power_of_two(),
        AddressSpace::REGION => return false,
        _ => bytes.min(4),
    };
    matches!(bytes, 2 | 4 | 8 | 12 | 16) && align >= needed_align
}

pub fn vectorize(context: &Context, body: &mut Body) -> Result<(), Error> {
    let order = body.reverse_post_order();
    let objects = Objects::compute(context.module, context.function, body, &order);
    let runs: Vec<(Block, Vec<Members>)> =
        order.iter().map(|&block| (block, find_runs(body, &objects, block))).collect();
    let mut is_merged = Vec::new();
    for (block, runs) in runs.into_iter().filter(|(_, runs)| !runs.is_empty()) {
        is_merged.resize(body.value_count(), false);
        runs.iter().flatten().for_each(|member| is_merged[member.value.index()] = true);
        let place = |run: Members| {
            let is_store = matches!(body[run[0].value].op, Op::Store(_));
            let anchor = run.iter().copied().reduce(|a, b| if (a.at < b.at) == is_store { b } else { a });
            (anchor.expect("a run has members"), run)
        };
        let mut runs: Vec<(Member, Members)> = runs.into_iter().map(place).collect();
        runs.sort_unstable_by_key(|(anchor, _)| std::cmp::Reverse(anchor.at));
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        for value in insts {
            match runs.pop_if(|(anchor, _)| anchor.value == value) {
                Some((anchor, run)) => merge(out, anchor, &run),
                None if is_merged[value.index()] => {}
                None => out.0.keep(value),
            }
        }
    }
    body.resolve_aliases();
    Ok(())
}

fn find_runs(body: &Body, objects: &Objects, block: Block) -> Vec<Members> {
    let (mut open, mut runs) = (Vec::<Group>::new(), Vec::new());
    for (at, &value) in body[block].insts.iter().enumerate() {
        let reads = match body[value].op {
            Op::Intrinsic(intrinsic) => intrinsic.touches_memory(),
            op => matches!(op, Op::Load(_)),
        };
        if !reads && !body[value].op.has_effects() {
            continue;
        }
        let own = Group::of(body, objects, value, at);
        let is_over = |group: &mut Group| {
            at - group.members[0].at > FARTHEST
                || group.members.len() == MOST_MEMBERS
                || group.is_ended_by(body, objects, value, own.as_ref())
        };
        open.extract_if(.., is_over).for_each(|group| group.close(body, &mut runs));
        let Some(own) = own else { continue };
        match open.iter_mut().find(|group| group.admits(&own)) {
            Some(group) => group.members.push(own.members[0]),
            None => open.push(own),
        }
        if open.len() > MOST_GROUPS {
            open.remove(0).close(body, &mut runs);
        }
    }
    runs
}

/// Emits one access for the run, at the place of `anchor`, from whose pointer the address is computed.
fn merge(out: &mut Plain, anchor: Member, run: &[Member]) {
    let (lowest, body) = (run[0], &*out.0.body);
    let ty = lowest.ty.vector(run.iter().map(|member| member.ty.lanes()).sum());
    let mut inst = Inst::new(body[lowest.value].op, Type::VOID);
    (inst.flags, out.0.line) = (body[anchor.value].flags, body[anchor.value].line);
    let pointer = match anchor.offset - lowest.offset {
        _ if lowest.at <= anchor.at => body.operand(lowest.value, 0),
        distance => out.offset(body.operand(anchor.value, 0), -distance),
    };
    if matches!(inst.op, Op::Store(_)) {
        let mut elements = Values::new();
        for member in run {
            let data = out.bitcast(out.0.body.operand(member.value, 1), member.ty.with_element(ty.element()));
            let lanes = 0..member.ty.lanes();
            elements.extend(lanes.map(|lane| if member.ty.is_vector() { out.element(data, lane) } else { data }));
        }
        let whole = out.op(Op::BuildVector, ty, &elements);
        out.emit(inst, &[pointer, whole]);
        return;
    }
    let (whole, mut lanes) = (out.emit(inst.with(inst.op, ty), &[pointer]), 0..);
    for member in run {
        let elements: Values =
            lanes.by_ref().take(member.ty.lanes() as usize).map(|at| out.element(whole, at)).collect();
        let part = match member.ty.is_vector() {
            true => out.op(Op::BuildVector, member.ty.with_element(ty.element()), &elements),
            false => elements[0],
        };
        let part = out.bitcast(part, member.ty);
        out.0.body.replace(member.value, part);
    }
}
