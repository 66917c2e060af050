//! Reads a pointer as a root plus scaled terms plus a constant.
//!
//! A sum in 32 bits may be taken apart beneath an extension only if it cannot wrap, which a flag or the known bits must
//! show. A part that holds no constant and whose terms would all go to the same place is left whole, since its value
//! exists already.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_ir::analysis::{Induction, KnownBits, Loop, Loops, Uniformity};
use wavelift_ir::{Block, Body, Flags, Op, Value, low_mask};

use crate::Context;
use crate::cost::is_speculable;
use crate::emit::{Emit, Plain, Values};

/// The most instructions that are computed again before a loop for one term.
const MOST_HOISTED: u8 = 24;
/// How many instructions are looked through for one pointer.
const MOST_STEPS: u32 = 40;

/// How a value comes to the pointer's width.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum View {
    /// It is at least as wide, so wrapping does no harm.
    Modular,
    Signed,
    Unsigned,
}

/// How a term changes in the innermost loop around the access.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Never,
    /// By the same amount in each iteration.
    Steadily,
    Otherwise,
}

/// `view(value ^ flip) * scale`. The order of the fields is the order in which terms are summed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub change: Change,
    pub is_divergent: bool,
    pub value: Value,
    pub flip: u64,
    pub view: View,
    pub scale: i64,
}

pub type Terms = SmallVec<[Term; 4]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sum {
    pub root: Value,
    pub terms: Terms,
}

/// What is known of a body.
pub struct Facts<'a> {
    pub loops: Loops,
    pub uniformity: Uniformity,
    pub known: KnownBits<'a>,
    pub homes: Vec<Block>,
    /// The vector unit takes several instructions to add an index to a 64-bit base.
    pub wide_sums_are_slow: bool,
    /// By value: the first block in which it could be computed.
    earliest: Vec<Block>,
}

impl<'a> Facts<'a> {
    pub fn new(context: &Context<'a>, body: &Body, loops: Loops) -> Self {
        let homes = body.homes();
        let (mut earliest, mut sizes) = (homes.clone(), vec![0u8; homes.len()]);
        for &block in loops.order.iter().filter(|&&block| loops.innermost(block).is_some()) {
            for &value in
                body[block].insts.iter().filter(|&&value| !body.ty(value).is_float() && is_speculable(body[value].op))
            {
                let operands = body.operands(value).iter().map(|operand| operand.index());
                let size = operands.clone().fold(1, |size, operand| sizes[operand].saturating_add(size));
                let last = operands.map(|operand| earliest[operand]).max_by_key(|&block| loops.position(block));
                let last = last.unwrap_or(Body::ENTRY);
                if size <= MOST_HOISTED && loops.innermost(block).is_some_and(|of| !loops.contains(of, last)) {
                    (earliest[value.index()], sizes[value.index()]) = (last, size);
                }
            }
        }
        Facts {
            uniformity: Uniformity::compute(body, &loops, context.function.is_kernel),
            known: KnownBits::compute(context.module, context.function, body, &loops.order),
            wide_sums_are_slow: !context.target.supports(wavelift_isa::Op::V_LSHL_ADD_U64),
            homes,
            earliest,
            loops,
        }
    }

    /// Whether the value could be computed before the loop.
    pub fn is_outside(&self, of: Option<Loop>, value: Value) -> bool {
        of.is_none_or(|of| !self.loops.contains(of, self.earliest[value.index()]))
    }

    /// The same value, computed again before the loop if it is computed inside.
    pub fn hoisted(&self, out: &mut Plain, of: Loop, value: Value) -> Value {
        if !self.loops.contains(of, self.homes[value.index()]) {
            return value;
        }
        let mut operands = Values::from_slice(out.0.body.operands(value));
        operands.iter_mut().for_each(|operand| *operand = self.hoisted(out, of, *operand));
        out.emit(out.0.body[value], &operands)
    }

    /// The most that a term can be, if it cannot be negative and is below 2^32.
    pub fn most(&self, body: &Body, term: &Term) -> Option<u64> {
        let bits = self.known.of(body, term.value);
        let most = (bits.max() | term.flip).checked_mul(u64::try_from(term.scale).ok()?)?;
        (most <= u32::MAX.into() && (term.view != View::Signed || bits.is_non_negative())).then_some(most)
    }

    /// The view under which a term's step is to be taken, if the term is an induction of the loop that does not wrap.
    pub fn step_view(&self, body: &Body, of: Loop, value: Value, view: View) -> Option<View> {
        let induction = Induction::of(body, value).filter(|_| self.homes[value.index()] == self.loops.header(of))?;
        let (flags, bits) = (body[induction.next].flags, self.known.of(body, value));
        let stays_small =
            bits.signed_bits().max(self.known.of(body, induction.step).signed_bits()) < body.ty(value).bits();
        match view {
            _ if !self.is_outside(Some(of), induction.step) => None,
            View::Modular => Some(view),
            _ if (view == View::Signed || bits.is_non_negative()) && (flags.contains(Flags::NSW) || stays_small) => {
                Some(View::Signed)
            }
            _ => (view == View::Unsigned && flags.contains(Flags::NUW)).then_some(view),
        }
    }
}

pub struct Reader<'a> {
    facts: &'a Facts<'a>,
    body: &'a Body,
    within: Option<Loop>,
    /// Whether uniform terms are to be told from divergent ones.
    by_divergence: bool,
    pointer_bits: u32,
    steps: u32,
    terms: Terms,
    constant: i64,
}

pub struct Reading {
    pub sum: Sum,
    pub constant: i64,
    /// How many variable offsets the pointer had as it was written.
    pub offsets: usize,
}

pub fn read(facts: &Facts, body: &Body, mut pointer: Value, within: Option<Loop>, by_divergence: bool) -> Reading {
    let pointer_bits = body.ty(pointer).bits();
    let mut reader =
        Reader { facts, body, within, by_divergence, pointer_bits, steps: 0, terms: Terms::new(), constant: 0 };
    let mut offsets = 0;
    while let (Op::PtrAdd, &[base, offset], ..MOST_STEPS) = (body[pointer].op, body.operands(pointer), reader.steps) {
        offsets += usize::from(body.as_constant(offset).is_none());
        reader.add(offset, View::Modular, 1);
        pointer = base;
    }
    let Reader { mut terms, constant, .. } = reader;
    terms.sort_unstable();
    terms.dedup_by(|next, term| {
        let is_like = Term { scale: term.scale, ..*next } == *term;
        term.scale = term.scale.wrapping_add(if is_like { next.scale } else { 0 });
        is_like
    });
    terms.retain(|term| term.scale != 0);
    Reading { sum: Sum { root: pointer, terms }, constant, offsets }
}

impl Reader<'_> {
    fn add(&mut self, value: Value, view: View, scale: i64) {
        self.steps += 1;
        if let Some(number) = self.number(value, view) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(scale));
            return;
        }
        let (first, constant) = (self.terms.len(), self.constant);
        if self.steps < MOST_STEPS && self.take_apart(value, view, scale).is_some() {
            if self.constant != constant || !self.is_better_whole(value, &self.terms[first..]) {
                return;
            }
            self.terms.truncate(first);
        }
        self.push(value, 0, view, scale);
    }

    fn number(&self, value: Value, view: View) -> Option<i64> {
        if view == View::Unsigned {
            self.body.as_constant(value).map(|bits| bits as i64)
        } else {
            self.body.as_signed(value)
        }
    }

    fn is_better_whole(&self, value: Value, terms: &[Term]) -> bool {
        let Some(first) = terms.first() else { return false };
        let is_alike = |term: &Term| {
            term.change == first.change
                && term.flip == 0
                && (term.is_divergent == first.is_divergent || !self.by_divergence)
        };
        // Extending and scaling one term is left to the new sum, which may be able to do it in 32 bits.
        (terms.len() > 1 || self.body.ty(value).bits() <= 32)
            && terms.iter().all(is_alike)
            && (first.change == Change::Otherwise
                || first.change == Change::Never && self.facts.is_outside(self.within, value))
    }

    fn push(&mut self, value: Value, flip: u64, view: View, scale: i64) {
        let is_either = view == View::Signed && self.facts.known.of(self.body, value).is_non_negative();
        let view = if is_either { View::Unsigned } else { view };
        let change = match self.within {
            _ if self.facts.is_outside(self.within, value) => Change::Never,
            Some(of) if flip == 0 && self.facts.step_view(self.body, of, value, view).is_some() => Change::Steadily,
            _ => Change::Otherwise,
        };
        self.terms.push(Term {
            change,
            is_divergent: self.facts.uniformity.is_divergent(value),
            value,
            flip,
            view,
            scale,
        });
    }

    fn take_apart(&mut self, value: Value, view: View, scale: i64) -> Option<()> {
        let (inst, body) = (&self.body[value], self.body);
        match (inst.op, body.operands(value)) {
            (Op::Trunc, &[wide]) if view == View::Modular && body.ty(wide).bits() == 64 => self.add(wide, view, scale),
            (Op::SExt | Op::ZExt, &[narrow]) if body.ty(narrow).bits() >= 8 => {
                let view = match inst.op {
                    _ if body.ty(narrow).bits() >= self.pointer_bits => View::Modular,
                    Op::SExt if view == View::Unsigned => return None,
                    Op::ZExt if !inst.flags.contains(Flags::NNEG) => View::Unsigned,
                    _ => View::Signed,
                };
                self.add(narrow, view, scale);
            }
            (Op::Add | Op::Sub | Op::Or, &[a, b]) => {
                let view = self.exact_view(value, view, a, b)?;
                self.add(a, view, scale);
                self.add(b, view, if inst.op == Op::Sub { scale.wrapping_neg() } else { scale });
            }
            (Op::Mul | Op::Shl, &[a, b]) => {
                let amount = body.as_constant(b)?;
                let view = self.exact_view(value, view, a, b)?;
                let factor =
                    if inst.op == Op::Mul { self.number(b, view)? } else { (amount < 31).then(|| 1 << amount)? };
                self.add(a, view, scale.wrapping_mul(factor));
            }
            // Flipping a bit that is known to be clear adds it.
            (Op::Xor, &[a, b]) => {
                let (bits, possible) = (u64::try_from(body.as_signed(b)?).ok()?, self.facts.known.of(body, a).max());
                let added = Some(bits & !possible).filter(|&added| added != 0)?;
                self.constant = self.constant.wrapping_add((added as i64).wrapping_mul(scale));
                self.push(a, bits & possible, view, scale);
            }
            _ => return None,
        }
        Some(())
    }

    /// A view of the operands under which the operation gives, with no wrapping, the result under `view`.
    fn exact_view(&self, value: Value, view: View, a: Value, b: Value) -> Option<View> {
        let (inst, known) = (&self.body[value], |value: Value| self.facts.known.of(self.body, value));
        if inst.op == Op::Or {
            return (inst.flags.contains(Flags::DISJOINT) || known(a).max() & known(b).max() == 0).then_some(view);
        }
        if view == View::Modular {
            return Some(view);
        }
        let (x, y, width) = (known(a), known(b), inst.ty.bits());
        let (most, signed_bits) = match inst.op {
            Op::Add => (x.max().checked_add(y.max()), x.signed_bits().max(y.signed_bits()) + 1),
            Op::Sub => (None, x.signed_bits().max(y.signed_bits()) + 1),
            Op::Mul => (x.max().checked_mul(y.max()), x.signed_bits() + y.signed_bits()),
            _ => (x.max().checked_mul(1 << y.max().min(63)), x.signed_bits() + y.max().min(64) as u32),
        };
        let holds = |view: &View| match view {
            View::Signed => inst.flags.contains(Flags::NSW) || signed_bits <= width,
            _ => inst.flags.contains(Flags::NUW) || most.is_some_and(|most| most <= low_mask(width)),
        };
        let views = if known(value).is_non_negative() { [View::Unsigned, View::Signed] } else { [view; 2] };
        views.into_iter().find(holds)
    }
}
