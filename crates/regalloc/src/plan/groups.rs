//! Sets of virtual registers that lie at fixed distances from one another.
//!
//! A group is a row of *columns*, one for each register that it will take. Members of one column share that register,
//! so their lives must not overlap. A column is busy only while one of its members is live, and other groups can use
//! its register in between.

use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Liveness, Span, VReg};

use crate::tuples::MAX_CHAIN;

const ALONE: u32 = u32::MAX;

/// In order, and apart.
pub type Column = SmallVec<[Span; 2]>;

#[derive(Default)]
pub struct Group {
    pub columns: SmallVec<[Column; 2]>,
    pub members: SmallVec<[VReg; 4]>,
    /// The position of the first column. Members' positions stay as they are when the group grows to the left.
    first: i32,
    /// The first column's register must leave `remainder` when divided by `alignment`.
    pub alignment: u32,
    pub remainder: u32,
    /// The register that an input or a fixed operand wants for the first column.
    pub wish: Option<i32>,
}

#[derive(Clone, Copy)]
struct Member {
    group: u32,
    position: i32,
}

pub struct Groups<'a> {
    liveness: &'a Liveness,
    members: Vec<Member>,
    /// Those that were merged into others stay here, empty.
    groups: Vec<Group>,
}

impl<'a> Groups<'a> {
    pub fn new(liveness: &'a Liveness, reg_count: usize) -> Groups<'a> {
        Groups {
            liveness,
            members: vec![Member { group: ALONE, position: 0 }; reg_count],
            groups: Vec::with_capacity(reg_count / 4),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| !group.members.is_empty())
    }

    /// The group of `reg`, unless it is on its own and free of constraints.
    pub fn group_of(&self, reg: VReg) -> Option<&Group> {
        self.groups.get(self.members[reg.index()].group as usize)
    }

    pub fn column_of(&self, reg: VReg) -> usize {
        (self.members[reg.index()].position - self.group_of(reg).map_or(0, |group| group.first)) as usize
    }

    /// How many registers after `a` it is to `b`, if that is settled.
    pub fn distance(&self, a: VReg, b: VReg) -> Option<i32> {
        let (of_a, of_b) = (self.members[a.index()], self.members[b.index()]);
        (a == b || (of_a.group == of_b.group && of_a.group != ALONE)).then_some(of_b.position - of_a.position)
    }

    fn index_of(&mut self, reg: VReg) -> usize {
        let member = &mut self.members[reg.index()];
        if member.group == ALONE {
            member.group = self.groups.len() as u32;
            let columns = smallvec![Column::from_slice(self.liveness.spans(reg))];
            self.groups.push(Group { columns, members: smallvec![reg], alignment: 1, ..Group::default() });
        }
        member.group as usize
    }

    /// Makes room for an aligned operand of `width` registers, with `reg` at `offset`.
    pub fn frame(&mut self, reg: VReg, offset: usize, width: usize, alignment: u32) {
        let (index, start) = (self.index_of(reg), self.column_of(reg) as i32 - offset as i32);
        let group = &mut self.groups[index];
        if alignment > group.alignment {
            (group.alignment, group.remainder) = (alignment, (-start).rem_euclid(alignment as i32) as u32);
        }
        group.widen(start, start + width as i32);
    }

    pub fn wish(&mut self, reg: VReg, register: u8) {
        let (index, column) = (self.index_of(reg), self.column_of(reg));
        self.groups[index].wish.get_or_insert(i32::from(register) - column as i32);
    }

    /// Puts `b` at `distance` registers after `a`, unless lives, alignments or wishes clash.
    pub fn join(&mut self, a: VReg, b: VReg, distance: i32) -> bool {
        if let Some(settled) = self.distance(a, b) {
            return settled == distance;
        }
        let size = |reg| self.group_of(reg).map_or(0, |group| group.members.len());
        let (a, b, distance) = if size(a) < size(b) { (b, a, -distance) } else { (a, b, distance) };
        let large = self.index_of(a);
        let shift = self.column_of(a) as i32 + distance - self.column_of(b) as i32;
        let Some(small) = self.group_of(b) else { return self.adopt(large, b, shift) };
        if !self.groups[large].can_take(small, shift) {
            return false;
        }
        let small = std::mem::take(&mut self.groups[self.members[b.index()].group as usize]);
        let moved_by = self.groups[large].first + shift - small.first;
        for reg in &small.members {
            let member = &mut self.members[reg.index()];
            *member = Member { group: large as u32, position: member.position + moved_by };
        }
        self.groups[large].take(small, shift);
        true
    }

    /// Adds a register that is on its own to a group's column, which may be a new one.
    fn adopt(&mut self, index: usize, reg: VReg, column: i32) -> bool {
        let (group, spans) = (&mut self.groups[index], self.liveness.spans(reg));
        let fits = match group.columns.get(column as usize) {
            Some(column) => !spans.iter().any(|&span| overlaps(column, span)),
            None => group.can_span(column, column + 1) && group.wish.is_none_or(|wish| wish + column >= 0),
        };
        if fits {
            self.members[reg.index()] = Member { group: index as u32, position: group.first + column };
            group.widen(column, column + 1);
            spans.iter().for_each(|&span| insert(&mut group.columns[column.max(0) as usize], span));
            group.members.push(reg);
        }
        fits
    }
}

impl Group {
    /// From the first point at which it is busy to the last.
    pub fn hull(&self) -> Span {
        let start = self.columns.iter().filter_map(|column| column.first()).map(|span| span.start).min();
        let end = self.columns.iter().filter_map(|column| column.last()).map(|span| span.end).max();
        Span { start: start.unwrap_or(0), end: end.unwrap_or(0) }
    }

    fn can_span(&self, start: i32, end: i32) -> bool {
        end.max(self.columns.len() as i32) - start.min(0) <= MAX_CHAIN as i32
    }

    /// Whether `other` fits with its first column at this group's column `shift`.
    fn can_take(&self, other: &Group, shift: i32) -> bool {
        let common = self.alignment.min(other.alignment) as i32;
        let allows = |group: &Group, first: i32| (first - group.remainder as i32) % group.alignment as i32 == 0;
        let wish = self.wish.or(other.wish.map(|wish| wish - shift));
        let is_apart = |(index, column): (usize, &Column)| {
            let mine = self.columns.get((index as i32 + shift) as usize);
            mine.is_none_or(|mine| column.iter().all(|&span| !overlaps(mine, span)))
        };
        self.can_span(shift, shift + other.columns.len() as i32)
            && (self.remainder as i32 + shift - other.remainder as i32) % common == 0
            && wish.is_none_or(|wish| {
                let agrees = other.wish.is_none_or(|theirs| theirs == wish + shift);
                agrees && wish + shift.min(0) >= 0 && allows(self, wish) && allows(other, wish + shift)
            })
            && other.columns.iter().enumerate().all(is_apart)
    }

    fn take(&mut self, other: Group, shift: i32) {
        if other.alignment > self.alignment {
            self.alignment = other.alignment;
            self.remainder = (other.remainder as i32 - shift).rem_euclid(other.alignment as i32) as u32;
        }
        self.wish = self.wish.or(other.wish.map(|wish| wish - shift));
        self.widen(shift, shift + other.columns.len() as i32);
        for (mine, theirs) in self.columns[shift.max(0) as usize..].iter_mut().zip(other.columns) {
            theirs.into_iter().for_each(|span| insert(mine, span));
        }
        self.members.extend_from_slice(&other.members);
    }

    /// Adds empty columns so that those from `start` to `end` exist.
    fn widen(&mut self, start: i32, end: i32) {
        if end > self.columns.len() as i32 {
            self.columns.resize_with(end as usize, Column::new);
        }
        if start < 0 {
            self.columns.insert_many(0, (start..0).map(|_| Column::new()));
            self.first += start;
            self.remainder = (self.remainder as i32 + start).rem_euclid(self.alignment as i32) as u32;
            self.wish = self.wish.map(|wish| wish + start);
        }
    }
}

fn overlaps(column: &[Span], span: Span) -> bool {
    column.last().is_some_and(|last| last.end > span.start)
        && column.get(column.partition_point(|other| other.end <= span.start)).is_some_and(|next| next.start < span.end)
}

/// Spans that touch become one, so that a chain of tied results stays one span.
fn insert(column: &mut Column, span: Span) {
    if let Some(last) = column.last_mut().filter(|last| last.end == span.start) {
        last.end = span.end;
        return;
    }
    let mut index = column.partition_point(|other| other.end <= span.start);
    if index > 0 && column[index - 1].end == span.start {
        index -= 1;
        column[index].end = span.end;
    } else {
        column.insert(index, span);
    }
    if column.get(index + 1).is_some_and(|next| next.start == span.end) {
        column[index].end = column.remove(index + 1).end;
    }
}
