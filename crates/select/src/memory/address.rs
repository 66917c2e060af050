//! Address modes: which part of a pointer goes in SGPRs, which in VGPRs, and which in the instruction.

use std::ops::RangeInclusive;

use wavelift_ir::{AddressSpace, Flags, Op, Value};
use wavelift_isa::{self as isa, Feature, Unit};
use wavelift_mir::{Arg, Bank};

use super::opcodes::{self, Width};
use crate::emit::{Args, Src};
use crate::selector::Selector;

/// The operands that locate an access. An empty one is `off`.
#[derive(Clone, Default)]
pub struct Address {
    pub vector: Args,
    /// A base, or a buffer's scalar offset.
    pub scalar: Args,
    pub resource: Args,
    pub offset: i32,
    pub flags: isa::Flags,
}

pub fn unit_of(space: AddressSpace) -> Option<Unit> {
    Some(match space {
        AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT => Unit::Global,
        AddressSpace::FLAT => Unit::Flat,
        AddressSpace::LDS => Unit::Lds,
        AddressSpace::PRIVATE => Unit::Scratch,
        _ => return None,
    })
}

/// Splits an offset into a round part for the base, the same for all nearby offsets, and a rest within `range`.
fn split_offset(offset: i64, range: RangeInclusive<i32>) -> (i64, i32) {
    let (least, span) = (i64::from(*range.start()), i64::from(*range.end()) - i64::from(*range.start()) + 1);
    let rest = offset.wrapping_sub(least).rem_euclid(span) + least;
    (offset.wrapping_sub(rest), rest as i32)
}

impl Selector<'_> {
    fn offset_range(&self, unit: Unit, has_scalar_address: bool) -> RangeInclusive<i32> {
        self.out.target.offset_range(opcodes::load(unit, Width::Dwords(1)), has_scalar_address)
    }

    /// A term of a sum that is constant, if only by where a variable was placed.
    fn constant_term(&self, value: Value) -> Option<i64> {
        let known = || Src::of(&self.stored(value)).constant().map(|bits| bits as i32 as i64);
        self.body.as_signed(value).or_else(|| known().filter(|_| self.body.ty(value).bits() == 32))
    }

    /// Takes constants out of a sum for as long as `may_take(sum, other term, constant)` allows.
    pub fn split_constant(&self, mut value: Value, may_take: impl Fn(Value, Value, i64) -> bool) -> (Value, i64) {
        let mut total = 0i64;
        while self.acts_as(value, Op::Add) {
            let (a, b) = (self.body.operand(value, 0), self.body.operand(value, 1));
            let terms = [(a, b), (b, a)].map(|(rest, term)| Some((rest, self.constant_term(term)?)));
            let Some((rest, term)) = terms[0].or(terms[1]).filter(|&(rest, term)| may_take(value, rest, term)) else {
                break;
            };
            (value, total) = (rest, total.wrapping_add(term));
        }
        (value, total)
    }

    /// The base plus a constant, computed once in a block.
    fn moved(&mut self, base: Src, distance: i64) -> Src {
        if distance == 0 {
            return base;
        }
        let key = (base.low(), base.top(), distance, self.block);
        if let Some(&known) = self.moved_bases.get(&key) {
            return known;
        }
        let moved = match base.len() {
            1 => self.add32(base.low(), Arg::Const(distance as u32)).into(),
            _ => self.add64(base, Src::constant64(distance as u64)),
        };
        self.moved_bases.insert(key, moved);
        moved
    }

    /// The address `extra` bytes after the pointer.
    pub fn address(&mut self, unit: Unit, pointer: Value, extra: u32) -> Address {
        match unit {
            Unit::Lds => self.lds_address(pointer, extra),
            Unit::Scratch => self.scratch_address(pointer, extra),
            _ => self.wide_address(unit, pointer, extra),
        }
    }

    /// A 64-bit pointer as a base, perhaps an unsigned 32-bit offset from a scalar base, and a constant.
    fn base_and_offsets(&mut self, unit: Unit, pointer: Value) -> (Src, Option<Value>, i64) {
        if self.body.ty(pointer).bits() == 32 {
            return (Src::pair(self.word(pointer), Arg::Const(0)), None, 0);
        }
        // A flat access chooses its aperture before it adds the offset.
        let may_take = |sum: Value, _, _| unit != Unit::Flat || self.body[sum].flags.contains(Flags::INBOUNDS);
        let (base, constant) = self.split_constant(pointer, may_take);
        match self.operands_of(Op::PtrAdd, base) {
            Some((root, offset)) if unit != Unit::Flat && !self.in_vgprs(root) && self.fits_unsigned(offset, 32) => {
                let is_worth_it = self.in_vgprs(offset) || self.is_foldable(base);
                if is_worth_it { (self.src(root), Some(offset), constant) } else { (self.src(base), None, constant) }
            }
            _ => (self.src(base), None, constant),
        }
    }

    fn wide_address(&mut self, unit: Unit, pointer: Value, extra: u32) -> Address {
        let (base, variable, constant) = self.base_and_offsets(unit, pointer);
        let (distance, offset) = split_offset(constant.wrapping_add(extra.into()), self.offset_range(unit, false));
        let base = self.moved(base, distance);
        if unit == Unit::Flat || self.out.any_vector(base.args()) {
            return Address { vector: self.out.tuple(base.args(), Bank::Vector), offset, ..Address::default() };
        }
        let variable = variable.map_or(Arg::Const(0), |variable| self.word(variable));
        let (vector, scalar) = (self.out.tuple(&[variable], Bank::Vector), self.out.tuple(base.args(), Bank::Scalar));
        Address { vector, scalar, offset, ..Address::default() }
    }

    /// The base, scalar offset and constant of a scalar load. The hardware cuts each to a multiple of the `unit` that
    /// it loads, and faults if the offsets are negative.
    pub fn scalar_address(&mut self, pointer: Value, extra: u32, unit: u32) -> (Src, Option<Arg>, i32) {
        let (mut base, mut variable, mut constant) = self.base_and_offsets(Unit::ScalarMemory, pointer);
        if constant < 0
            || constant % i64::from(unit) != 0
            || variable.is_some_and(|variable| self.known(variable).trailing_zeros() < unit.ilog2())
        {
            (base, variable, constant) = (self.src(pointer), None, 0);
        }
        let range = 0..=*self.offset_range(Unit::ScalarMemory, true).end();
        let (distance, offset) = split_offset(constant.wrapping_add(extra.into()), range);
        (self.moved(base, distance), variable.map(|variable| self.word(variable)), offset)
    }

    /// A 32-bit base and constant. A base that is constant too joins the latter.
    fn narrow_terms(&mut self, (base, constant): (Value, i64)) -> (Arg, i64) {
        match self.word(base) {
            Arg::Const(start) => (Arg::Const(0), constant + i64::from(start)),
            base => (base, constant),
        }
    }

    fn lds_address(&mut self, pointer: Value, extra: u32) -> Address {
        let (base, constant) = self.narrow_terms(self.split_constant(pointer, |_, _, _| true));
        let (distance, offset) = split_offset(constant + i64::from(extra), self.offset_range(Unit::Lds, false));
        let (base, offset) = match distance {
            0 => (base, offset),
            _ => (self.word(pointer), extra as i32),
        };
        Address { vector: self.out.tuple(&[base], Bank::Vector), offset, ..Address::default() }
    }

    /// A scratch base is unsigned, so a constant comes out of it only if the rest cannot be negative.
    fn scratch_address(&mut self, pointer: Value, extra: u32) -> Address {
        let may_take = |sum: Value, rest: Value, term: i64| {
            let (inst, first) = (&self.body[sum], self.body.operand(sum, 0));
            let stays_within = inst.flags.contains(Flags::INBOUNDS)
                && (rest == first || matches!(self.body[first].op, Op::Alloca { .. }));
            let cannot_wrap = inst.flags.intersects(Flags::NUW | Flags::DISJOINT);
            term >= 0 && (stays_within || cannot_wrap || self.is_non_negative(rest))
        };
        let (base, constant) = self.narrow_terms(self.split_constant(pointer, may_take));
        let range = 0..=*self.offset_range(Unit::Scratch, true).end();
        let (distance, offset) = split_offset(constant + i64::from(extra), range);
        let mut address = Address { offset, ..Address::default() };
        match self.moved(base.into(), distance).low() {
            Arg::Const(0) if !self.out.target.has(Feature::SCRATCH_NEEDS_ADDRESS) => {}
            base if self.out.is_vector(base) => address.vector.push(base),
            base => address.scalar = self.out.tuple(&[base], Bank::Scalar),
        }
        address
    }

    /// A buffer's vector offset and constant. The range check sees their sum, which must not wrap.
    pub fn buffer_offset(&mut self, offset: Value, extra: u32) -> (Arg, i32) {
        let may_take = |sum: Value, rest: Value, term: i64| {
            term >= 0 && (self.body[sum].flags.intersects(Flags::NUW | Flags::DISJOINT) || self.is_non_negative(rest))
        };
        let (base, constant) = self.narrow_terms(self.split_constant(offset, may_take));
        let (distance, offset) = split_offset(constant + i64::from(extra), self.offset_range(Unit::Buffer, false));
        (self.moved(base.into(), distance).low(), offset)
    }
}
