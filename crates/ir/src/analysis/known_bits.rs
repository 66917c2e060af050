//! Which bits of integers and pointers are known, found in one forward pass.
//!
//! It does not rely on flags such as `nsw`, so what it says of a value holds of the bits that the hardware computes.

use cranelift_entity::EntityRef;

use super::Counter;
use crate::{Block, Body, Function, Intrinsic, Module, Op, Symbol, Value, low_mask, sign_extend};

/// What is known of a scalar of at most 64 bits. Of any other value, nothing is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub zero: u64,
    pub one: u64,
    width: u32,
    /// How many of the highest bits are known to equal the sign bit, not counting it. It is never less than `zero` and
    /// `one` show.
    sign_copies: u32,
}

impl Bits {
    fn new(width: u32, zero: u64, one: u64) -> Bits {
        let [zero, one] = [zero << (64 - width), one << (64 - width)];
        let sign_copies = zero.max(one).leading_ones().saturating_sub(1);
        Bits { zero: zero >> (64 - width), one: one >> (64 - width), width, sign_copies }
    }

    fn unknown(width: u32) -> Bits {
        Bits::new(width, 0, 0)
    }

    fn constant(width: u32, bits: u64) -> Bits {
        Bits::new(width, !bits, bits)
    }

    fn at_most(width: u32, most: u64) -> Bits {
        Bits::new(width, !low_mask(64 - most.leading_zeros()), 0)
    }

    fn multiple_of(width: u32, log2: u32) -> Bits {
        Bits::new(width, low_mask(log2), 0)
    }

    fn with_sign_bits(self, count: u32) -> Bits {
        Bits { sign_copies: self.sign_bits().max(count.min(self.width)) - 1, ..self }
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.width > 0 && self.zero | self.one == low_mask(self.width)).then_some(self.one)
    }

    /// The most that it can be as an unsigned number; the least is `one`.
    pub fn max(self) -> u64 {
        if self.width == 0 { u64::MAX } else { !self.zero & low_mask(self.width) }
    }

    /// How many bits hold it as an unsigned number.
    pub fn active_bits(self) -> u32 {
        64 - self.max().leading_zeros()
    }

    /// How many bits hold it as a signed number.
    pub fn signed_bits(self) -> u32 {
        if self.width == 0 { 64 } else { self.width + 1 - self.sign_bits() }
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }

    /// How many of the highest bits are known to be equal; at least one.
    pub fn sign_bits(self) -> u32 {
        self.sign_copies + 1
    }

    pub fn is_non_negative(self) -> bool {
        self.active_bits() < self.width
    }

    /// What holds of a value that is one of the two.
    fn either(self, other: Bits) -> Bits {
        let common = Bits::new(self.width, self.zero & other.zero, self.one & other.one);
        common.with_sign_bits(self.sign_bits().min(other.sign_bits()))
    }

    /// What holds of a value of which both hold.
    fn and(self, other: Bits) -> Bits {
        Bits::new(self.width, self.zero | other.zero, self.one | other.one).with_sign_bits(self.sign_bits())
    }

    fn not(self) -> Bits {
        Bits { zero: self.one, one: self.zero, ..self }
    }

    /// A carry is known where the least and the greatest sum agree on it.
    fn add(self, other: Bits, carry: u64) -> Bits {
        let sum = |a: u64, b: u64| a.wrapping_add(b).wrapping_add(carry);
        let carries = |a: u64, b: u64| sum(a, b) ^ a ^ b;
        let known = (self.zero | self.one)
            & (other.zero | other.one)
            & !(carries(self.one, other.one) ^ carries(self.max(), other.max()));
        let least = sum(self.one, other.one);
        Bits::new(self.width, !least & known, least & known).with_sign_bits(self.sign_bits().min(other.sign_bits()) - 1)
    }

    fn multiply(self, other: Bits) -> Bits {
        let (width, most) = (self.width, self.max().saturating_mul(other.max()));
        let low = Bits::multiple_of(width, self.trailing_zeros() + other.trailing_zeros());
        low.and(Bits::at_most(width, most))
            .with_sign_bits((width + 1).saturating_sub(self.signed_bits() + other.signed_bits()))
    }

    fn shift(self, op: Op, amount: Bits) -> Bits {
        let width = self.width;
        let extended = |known: u64, by: u64| (sign_extend(known, width) >> by) as u64;
        match (op, amount.as_constant().filter(|&by| by < width.into())) {
            (Op::Shl, Some(by)) => Bits::new(width, !(!self.zero << by), self.one << by)
                .with_sign_bits(self.sign_bits().saturating_sub(by as u32)),
            (Op::LShr, Some(by)) => Bits::new(width, !(self.max() >> by), self.one >> by),
            (_, Some(by)) => Bits::new(width, extended(self.zero, by), extended(self.one, by))
                .with_sign_bits(self.sign_bits() + by as u32),
            (Op::Shl, None) => {
                let active = u64::from(self.active_bits()).saturating_add(amount.max()).min(64) as u32;
                Bits::multiple_of(width, self.trailing_zeros()).and(Bits::at_most(width, low_mask(active)))
            }
            (Op::LShr, None) => Bits::at_most(width, self.max()),
            (_, None) => Bits::at_most(width, self.max()).with_sign_bits(self.sign_bits()),
        }
    }

    fn resize(self, width: u32, signed: bool) -> Bits {
        let sign_bits = (self.sign_bits() + width).saturating_sub(self.width);
        match signed {
            true => {
                Bits::new(width, sign_extend(self.zero, self.width) as u64, sign_extend(self.one, self.width) as u64)
                    .with_sign_bits(sign_bits)
            }
            false => Bits::new(width, !self.max(), self.one),
        }
    }
}

pub struct KnownBits<'a> {
    module: &'a Module,
    function: &'a Function,
    table: Vec<Bits>,
}

impl<'a> KnownBits<'a> {
    /// Knows only constants, until it is told of instructions by [`update`](Self::update).
    pub fn new(module: &'a Module, function: &'a Function, body: &Body) -> Self {
        KnownBits { module, function, table: vec![Bits::default(); body.value_count()] }
    }

    /// `order` lists blocks after their dominators.
    pub fn compute(module: &'a Module, function: &'a Function, body: &Body, order: &[Block]) -> Self {
        let mut known = KnownBits::new(module, function, body);
        for &block in order {
            body[block].phis.iter().for_each(|&phi| known.update_phi(body, block, phi));
            body[block].insts.iter().for_each(|&value| _ = known.update(body, value));
        }
        known
    }

    #[inline]
    pub fn of(&self, body: &Body, value: Value) -> Bits {
        match self.table.get(value.index()) {
            Some(&bits) if bits.width > 0 => bits,
            _ if !body.ty(value).fits_constant() => Bits::default(),
            _ => {
                let width = body.ty(value).bits();
                let align = match body[value].op {
                    Op::Const(bits) => return Bits::constant(width, bits),
                    Op::Address(Symbol::Global(index)) => self.module.globals[index as usize].align,
                    _ => 1,
                };
                Bits::multiple_of(width, align.ilog2())
            }
        }
    }

    /// Works out what is known of an instruction from what is known of its operands.
    pub fn update(&mut self, body: &Body, value: Value) -> Bits {
        let inst = &body[value];
        if !inst.ty.fits_constant() || inst.ty.is_float() {
            return Bits::default();
        }
        let width = inst.ty.bits();
        let mut bits = self.derive(body, value, width).unwrap_or_else(|| Bits::unknown(width));
        if inst.note != 0
            && let Some((start, end)) = self.module.note(body, value).range.filter(|(start, end)| start < end)
        {
            let differing = low_mask(64 - (start ^ (end - 1)).leading_zeros());
            bits = bits.and(Bits::new(width, !start & !differing, start & !differing));
        }
        if value.index() >= self.table.len() {
            self.table.resize(body.value_count(), Bits::default());
        }
        self.table[value.index()] = bits;
        bits
    }

    /// Like `update`, but it also finds the bounds of a loop's counter.
    pub fn update_phi(&mut self, body: &Body, block: Block, phi: Value) {
        self.update(body, phi);
        if let Some(counter) = Counter::of(body, block, phi) {
            let [start, limit] = [counter.induction.start, counter.limit].map(|value| self.of(body, value).max());
            self.assume_at_most(phi, counter.most(body, start, limit).unwrap_or(u64::MAX));
        }
    }

    /// Adds a bound that the operands do not show, to an instruction that has been through `update`.
    pub fn assume_at_most(&mut self, value: Value, most: u64) {
        if let Some(bits) = self.table.get_mut(value.index()).filter(|bits| bits.width > 0) {
            *bits = bits.and(Bits::at_most(bits.width, most));
        }
    }

    fn derive(&self, body: &Body, value: Value, width: u32) -> Option<Bits> {
        let (op, operands) = (body[value].op, body.operands(value));
        let known = |value: Value| Some(self.of(body, value)).filter(|bits| bits.width > 0);
        let operand = |at: usize| known(operands[at]);
        Some(match op {
            Op::Add | Op::PtrAdd => operand(0)?.add(operand(1)?, 0),
            Op::Sub => operand(0)?.add(operand(1)?.not(), 1),
            Op::Mul => operand(0)?.multiply(operand(1)?),
            Op::UMulHigh => {
                Bits::at_most(width, ((u128::from(operand(0)?.max()) * u128::from(operand(1)?.max())) >> width) as u64)
            }
            Op::UDiv => Bits::at_most(width, operand(0)?.max() / operand(1)?.one.max(1)),
            Op::URem => Bits::at_most(width, operand(0)?.max().min(operand(1)?.max().saturating_sub(1))),
            Op::Shl | Op::LShr | Op::AShr => operand(0)?.shift(op, operand(1)?),
            Op::And | Op::Or | Op::Xor => {
                let (a, b) = (operand(0)?, operand(1)?);
                let (zero, one) = match op {
                    Op::And => (a.zero | b.zero, a.one & b.one),
                    Op::Or => (a.zero & b.zero, a.one | b.one),
                    _ => (a.zero & b.zero | a.one & b.one, a.zero & b.one | a.one & b.zero),
                };
                Bits::new(width, zero, one).with_sign_bits(a.sign_bits().min(b.sign_bits()))
            }
            Op::Select => operand(1)?.either(operand(2)?),
            Op::ZExt | Op::PtrToInt | Op::IntToPtr => operand(0)?.resize(width, false),
            Op::SExt | Op::Trunc => operand(0)?.resize(width, true),
            Op::Bitcast if body[operands[0]].op == Op::BuildVector => {
                let (mut zero, mut one) = (0, 0);
                for &element in body.operands(operands[0]).iter().rev() {
                    let bits = known(element)?;
                    (zero, one) = (
                        u64::unbounded_shl(zero, bits.width) | bits.zero,
                        u64::unbounded_shl(one, bits.width) | bits.one,
                    );
                }
                Bits::new(width, zero, one)
            }
            Op::Bitcast | Op::Freeze | Op::LastValue | Op::Intrinsic(Intrinsic::Readfirstlane) => operand(0)?,
            Op::ExtractElement if body[operands[0]].op == Op::Bitcast => {
                let (whole, lane) = (known(body.operand(operands[0], 0))?, body.as_constant(operands[1])?);
                let position = Bits::constant(64, lane.saturating_mul(width.into()));
                whole.shift(Op::AShr, position).resize(width, true)
            }
            Op::Alloca { align_log2, .. } => Bits::multiple_of(width, align_log2.into()),
            Op::Phi => {
                // A value that goes round a loop by known steps keeps the alignment of its start and its steps.
                let incoming = |&each: &Value| match (body[each].op, body.operands(each)) {
                    (Op::Add | Op::PtrAdd, &[from, step]) if from == value => {
                        Bits::multiple_of(width, self.of(body, step).trailing_zeros())
                    }
                    _ => self.of(body, each),
                };
                operands.iter().map(incoming).reduce(Bits::either)?
            }
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, width, operand)?,
            _ => return None,
        })
    }

    fn intrinsic(&self, intrinsic: Intrinsic, width: u32, operand: impl Fn(usize) -> Option<Bits>) -> Option<Bits> {
        let attributes = &self.function.attributes;
        use Intrinsic::*;
        let most = match intrinsic {
            WorkitemIdX => attributes.max_work_item_id(0).into(),
            WorkitemIdY => attributes.max_work_item_id(1).into(),
            WorkitemIdZ => attributes.max_work_item_id(2).into(),
            MbcntLo | MbcntHi => operand(1)?.max() + 32,
            Ctlz | Cttz if operand(1)?.one == 1 => return None,
            Ctlz | Cttz | Ctpop => width.into(),
            UsubSat => operand(0)?.max(),
            Ubfe => low_mask(operand(2)?.max().min(64) as u32),
            Umin => {
                return Some(
                    operand(0)?.either(operand(1)?).and(Bits::at_most(width, operand(0)?.max().min(operand(1)?.max()))),
                );
            }
            Smax if operand(0)?.is_non_negative() || operand(1)?.is_non_negative() => {
                return Some(operand(0)?.either(operand(1)?).and(Bits::at_most(width, low_mask(width - 1))));
            }
            Umax | Smin | Smax => return Some(operand(0)?.either(operand(1)?)),
            KernargSegmentPtr => return Some(Bits::multiple_of(width, 4)),
            _ => return None,
        };
        Some(Bits::at_most(width, most))
    }
}
