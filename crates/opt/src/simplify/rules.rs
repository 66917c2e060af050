//! The identities. A rule finds a value that equals an instruction's, or rewrites the instruction in place; it never
//! adds one.

use wavelift_ir::analysis::{Bits, KnownBits};
use wavelift_ir::{
    Body, Contents, Flags, FloatFormat, IntTest, Intrinsic, Op, Symbol, Type, Value, low_mask, sign_extend,
};

use super::{fold, keeps_denormals};
use crate::Context;

pub enum Outcome {
    Unchanged,
    /// Rewritten to something simpler, to which more rules may apply.
    Changed,
    Equals(Value),
}
use Outcome::{Changed, Equals, Unchanged};

pub struct Rules<'a> {
    pub context: &'a Context<'a>,
    pub body: &'a mut Body,
    pub known: KnownBits<'a>,
}

impl Rules<'_> {
    pub fn phi(&mut self, phi: Value) {
        self.body.resolve_operands(phi);
        let mut others = self.body.operands(phi).iter().copied().filter(|&operand| operand != phi);
        match others.next() {
            Some(first) if others.all(|other| other == first) => self.body.replace(phi, first),
            _ => drop(self.known.update(self.body, phi)),
        }
    }

    pub fn apply(&mut self, value: Value) -> Outcome {
        let (op, ty) = (self.body[value].op, self.body.ty(value));
        let operands = self.body.operands(value);
        let count = operands.len().min(3);
        let all @ [a, b, c] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(value));
        if self.body.as_constant(a).is_some() && operands.len() == count {
            if let Some(constant) = fold(self.context.function, self.body, op, ty, &all[..count]) {
                return Equals(constant);
            }
            if let Some(swapped) = swapped(op).filter(|_| self.body.as_constant(b).is_none()) {
                self.body[value].op = swapped;
                self.body.operands_mut(value).swap(0, 1);
                return Changed;
            }
        }
        if let Some(bits) = self.known.update(self.body, value).as_constant().filter(|_| !op.has_effects()) {
            return self.constant(ty, bits);
        }
        match op {
            Op::Select => self.select(value, a, b, c),
            Op::Bitcast => self.bitcast(value, a),
            Op::ExtractElement => self.extract(a, b),
            Op::BuildVector => self.build(value),
            // An undefined value is the only one whose uses could disagree.
            Op::Freeze if self.op(a) == Op::Undef => Equals(self.body.zero(ty)),
            Op::Freeze => Equals(a),
            _ if !ty.fits_constant() => Unchanged,
            Op::Load(access) if access.is_plain() => self.load(ty, a).map_or(Unchanged, |bits| self.constant(ty, bits)),
            Op::ICmp(test) => self.compare(value, test, a, b),
            Op::Trunc | Op::ZExt | Op::SExt => self.resize(value, a),
            _ if ty.is_float() => self.float(value, a, b),
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, a, b, c),
            _ if op.is_binary() || op == Op::PtrAdd => self.integer(value, a, b),
            _ => Unchanged,
        }
    }

    fn op(&self, value: Value) -> Op {
        self.body[value].op
    }

    fn bits(&self, value: Value) -> Bits {
        self.known.of(self.body, value)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Outcome {
        Equals(self.body.constant(ty, bits))
    }

    /// The first operand of `value`, if it is an `op`.
    fn source(&self, value: Value, op: Op) -> Option<Value> {
        (self.op(value) == op).then(|| self.body.operand(value, 0))
    }

    /// The operands of `value`, if it is an `op` of something and a constant.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        Some((self.source(value, op)?, self.body.as_constant(self.body.operand(value, 1))?))
    }

    /// Rewrites an instruction, which keeps those of its flags that are in `flags`.
    fn rewrite(&mut self, value: Value, op: Op, flags: Flags, operands: &[Value]) -> Outcome {
        self.body[value].op = op;
        self.body[value].flags &= flags;
        self.body.set_operands(value, operands);
        Changed
    }

    fn rewrite_with_constant(&mut self, value: Value, op: Op, flags: Flags, a: Value, bits: u64) -> Outcome {
        let ty = self.body.ty(a);
        let constant = self.body.constant(if op == Op::PtrAdd { ty.index_type() } else { ty }, bits);
        self.rewrite(value, op, flags, &[a, constant])
    }

    fn integer(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        let (op, ty, x, y) = (self.op(value), self.body.ty(value), self.bits(a), self.bits(b));
        match op {
            Op::And | Op::Or if a == b => return Equals(a),
            Op::Sub | Op::Xor if a == b => return self.constant(ty, 0),
            Op::And if x.max() & !y.one == 0 => return Equals(a),
            Op::And if y.max() & !x.one == 0 => return Equals(b),
            Op::Or if y.max() & !x.one == 0 => return Equals(a),
            Op::Or if x.max() & y.max() == 0 => self.body[value].flags |= Flags::DISJOINT,
            Op::Add if x.max().checked_add(y.max()).is_some_and(|sum| sum <= low_mask(ty.bits())) => {
                self.body[value].flags |= Flags::NUW
            }
            Op::AShr if x.sign_bits() == ty.bits() => return Equals(a),
            Op::AShr if x.is_non_negative() => return self.rewrite(value, Op::LShr, Flags::EXACT, &[a, b]),
            _ => {}
        }
        self.body.as_constant(b).map_or(Unchanged, |constant| self.integer_and_constant(value, a, constant))
    }

    fn integer_and_constant(&mut self, value: Value, a: Value, c: u64) -> Outcome {
        let (op, width, none) = (self.op(value), u64::from(self.body.ty(value).bits()), Flags::empty());
        match (op, self.with_constant(a, op)) {
            (Op::Add | Op::PtrAdd | Op::Sub | Op::Xor | Op::Shl | Op::LShr | Op::AShr, _) if c == 0 => Equals(a),
            (Op::Sub, _) => self.rewrite_with_constant(value, Op::Add, none, a, c.wrapping_neg()),
            (Op::Mul, _) if c.is_power_of_two() => {
                self.rewrite_with_constant(value, Op::Shl, Flags::NUW, a, c.ilog2().into())
            }
            (Op::Add | Op::PtrAdd, Some((x, d))) => {
                // Two steps in one direction that wrap nowhere make one such step.
                let [c, d, sum] = [c, d, c.wrapping_add(d)].map(|bits| sign_extend(bits, width as u32));
                let signed =
                    if (c < 0) == (d < 0) && (c < 0) == (sum < 0) { Flags::NSW | Flags::INBOUNDS } else { none };
                self.rewrite_with_constant(value, op, self.body[a].flags & (Flags::NUW | signed), x, sum as u64)
            }
            (Op::And, Some((x, d))) => self.rewrite_with_constant(value, op, none, x, c & d),
            (Op::Or, Some((x, d))) => self.rewrite_with_constant(value, op, self.body[a].flags, x, c | d),
            (Op::Xor, Some((x, d))) => self.rewrite_with_constant(value, op, none, x, c ^ d),
            (Op::Shl | Op::LShr | Op::AShr, Some((x, d))) if c.saturating_add(d) < width => {
                self.rewrite_with_constant(value, op, self.body[a].flags, x, c + d)
            }
            (Op::LShr | Op::AShr, _)
                if let Some((x, d)) = self.with_constant(a, Op::Shl)
                    && c == d
                    && c < width =>
            {
                match op {
                    Op::LShr => self.rewrite_with_constant(value, Op::And, none, x, low_mask((width - c) as u32)),
                    _ if u64::from(self.bits(x).sign_bits()) > c => Equals(x),
                    _ => Unchanged,
                }
            }
            (Op::Shl, _)
                if let Some((x, d)) = self.with_constant(a, Op::LShr)
                    && c == d
                    && c < width =>
            {
                self.rewrite_with_constant(value, Op::And, none, x, u64::MAX << c)
            }
            _ => Unchanged,
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, a: Value, b: Value, c: Value) -> Outcome {
        let first_if = |holds: Option<bool>| holds.map_or(Unchanged, |holds| Equals(if holds { a } else { b }));
        match intrinsic {
            Intrinsic::Umin => first_if(self.decide(IntTest::Ule, a, b)),
            Intrinsic::Umax => first_if(self.decide(IntTest::Uge, a, b)),
            Intrinsic::Smin => first_if(self.decide(IntTest::Sle, a, b)),
            Intrinsic::Smax => first_if(self.decide(IntTest::Sge, a, b)),
            Intrinsic::Abs if self.bits(a).is_non_negative() => Equals(a),
            Intrinsic::Fshr if self.op(c) == Op::Const(0) => Equals(b),
            Intrinsic::Readfirstlane if matches!(self.op(a), Op::Const(_)) => Equals(a),
            _ => Unchanged,
        }
    }

    /// The outcome of a comparison, if the operands' bounds leave only one.
    fn decide(&self, test: IntTest, a: Value, b: Value) -> Option<bool> {
        let ty = self.body.ty(a);
        if a == b || !ty.fits_constant() {
            return (a == b).then(|| test.holds(std::cmp::Ordering::Equal));
        }
        let (x, y) = (self.bits(a), self.bits(b));
        if matches!(test, IntTest::Eq | IntTest::Ne) {
            return (x.one & y.zero | x.zero & y.one != 0).then_some(test == IntTest::Ne);
        }
        // With the sign bit flipped, signed numbers are in unsigned order.
        let sign = if test.is_signed() { 1 << (ty.bits() - 1) } else { 0 };
        let bounds = |bits: Bits| (bits.one & !sign | bits.zero & sign, bits.max() & !sign | !bits.one & sign);
        let ((x_least, x_most), (y_least, y_most)) = (bounds(x), bounds(y));
        let outcome = test.holds(x_least.cmp(&y_most));
        (outcome == test.holds(x_most.cmp(&y_least))).then_some(outcome)
    }

    fn compare(&mut self, value: Value, test: IntTest, a: Value, b: Value) -> Outcome {
        if let Some(holds) = self.decide(test, a, b) {
            return self.constant(Type::I1, holds.into());
        }
        // Sign extension keeps both orders, and zero extension the unsigned one.
        let extension = self.op(a);
        if extension != Op::SExt && (extension != Op::ZExt || test.is_signed()) {
            return Unchanged;
        }
        let (x, y) = (self.body.operand(a, 0), self.bits(b));
        let narrow = self.body.ty(x);
        let needed = if extension == Op::SExt { y.signed_bits() } else { y.active_bits() };
        match (narrow, self.body.as_constant(b), self.source(b, extension)) {
            (Type::I1, Some(0), _) if test == IntTest::Ne => Equals(x),
            (Type::I32, Some(bits), _) if needed <= 32 => {
                self.rewrite_with_constant(value, Op::ICmp(test), Flags::empty(), x, bits)
            }
            (Type::I32, _, Some(y)) if self.body.ty(y) == narrow => {
                self.rewrite(value, Op::ICmp(test), Flags::empty(), &[x, y])
            }
            _ => Unchanged,
        }
    }

    fn resize(&mut self, value: Value, a: Value) -> Outcome {
        let (op, ty, inner, none) = (self.op(value), self.body.ty(value), self.op(a), Flags::empty());
        if op == Op::SExt && self.bits(a).is_non_negative() {
            self.body[value].flags = Flags::NNEG;
            return self.rewrite(value, Op::ZExt, Flags::NNEG, &[a]);
        }
        if !matches!(inner, Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast) {
            return Unchanged;
        }
        let (x, narrow) = (self.body.operand(a, 0), self.body.ty(a).bits());
        let from = self.body.ty(x);
        match (op, inner) {
            (Op::Trunc, Op::Bitcast)
                if let Some(low) = self.source(x, Op::BuildVector)
                    && self.body.ty(low) == ty =>
            {
                Equals(low)
            }
            (_, Op::Bitcast) => Unchanged,
            (Op::Trunc, _) if from == ty => Equals(x),
            (Op::Trunc, _) => self.rewrite(value, if from.bits() > ty.bits() { op } else { inner }, none, &[x]),
            (Op::ZExt, Op::Trunc) if from == ty && self.bits(x).active_bits() <= narrow => Equals(x),
            (Op::SExt, Op::Trunc) if from == ty && self.bits(x).signed_bits() <= narrow => Equals(x),
            _ if op == inner => self.rewrite(value, op, none, &[x]),
            _ => Unchanged,
        }
    }

    fn select(&mut self, value: Value, condition: Value, a: Value, b: Value) -> Outcome {
        match (self.op(condition), self.op(a), self.op(b)) {
            (Op::Const(0), ..) | (_, Op::Undef, _) => Equals(b),
            (Op::Const(_) | Op::Undef, ..) | (.., Op::Undef) => Equals(a),
            _ if a == b => Equals(a),
            (_, Op::Const(1), Op::Const(0)) if self.body.ty(a) == Type::I1 => Equals(condition),
            _ if let Some((inverse, 1)) = self.with_constant(condition, Op::Xor) => {
                self.rewrite(value, Op::Select, Flags::all(), &[inverse, b, a])
            }
            _ => Unchanged,
        }
    }

    fn bitcast(&mut self, value: Value, a: Value) -> Outcome {
        let ty = self.body.ty(value);
        match self.source(a, Op::Bitcast) {
            _ if self.body.ty(a) == ty => Equals(a),
            _ if self.op(a) == Op::Undef => Equals(self.body.undef(ty)),
            Some(x) => self.rewrite(value, Op::Bitcast, Flags::empty(), &[x]),
            None => Unchanged,
        }
    }

    fn extract(&mut self, vector: Value, index: Value) -> Outcome {
        let ty = self.body.ty(vector);
        let Some(lane) = self.body.as_constant(index).filter(|&lane| lane < ty.lanes().into()) else {
            return Unchanged;
        };
        match self.op(vector) {
            Op::BuildVector | Op::ConstParts => Equals(self.body.operand(vector, lane as usize)),
            Op::Undef => Equals(self.body.undef(ty.element())),
            Op::Zero => Equals(self.body.zero(ty.element())),
            Op::Bitcast => {
                let whole = self.body.operand(vector, 0);
                match (self.op(whole), self.body.operands(whole)) {
                    (Op::Const(bits), _) => self.constant(ty.element(), bits >> (lane as u32 * ty.element_bits())),
                    (Op::ZExt | Op::SExt, &[low])
                        if lane == 0 && !self.body.ty(low).is_vector() && self.body.ty(low) == ty.element() =>
                    {
                        Equals(low)
                    }
                    _ => Unchanged,
                }
            }
            _ => Unchanged,
        }
    }

    /// A vector of all the elements of another, in order, is that vector.
    fn build(&mut self, value: Value) -> Outcome {
        let elements = self.body.operands(value);
        let Some(vector) = self.source(elements[0], Op::ExtractElement) else { return Unchanged };
        let in_place = |(lane, &element)| self.with_constant(element, Op::ExtractElement) == Some((vector, lane));
        if self.body.ty(vector) == self.body.ty(value) && (0..).zip(elements).all(in_place) {
            Equals(vector)
        } else {
            Unchanged
        }
    }

    fn float(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        const FABS: Op = Op::Intrinsic(Intrinsic::Fabs);
        let (op, ty) = (self.op(value), self.body.ty(value));
        let (format, is_exact) = (FloatFormat::of(ty), keeps_denormals(self.context.function, ty));
        let any_zero = self.body[value].flags.contains(Flags::NSZ);
        let is = |operand: Value, number: f64| self.body.as_constant(operand) == Some(format.encode(number));
        match op {
            Op::FNeg if let Some(x) = self.source(a, Op::FNeg) => Equals(x),
            FABS if let Some(x) = self.source(a, Op::FNeg).or(self.source(a, FABS)) => {
                self.rewrite(value, FABS, Flags::all(), &[x])
            }
            _ if !is_exact => Unchanged,
            Op::FMul if is(b, 1.0) => Equals(a),
            Op::FAdd if is(b, -0.0) || any_zero && is(b, 0.0) => Equals(a),
            Op::FSub if is(b, 0.0) => Equals(a),
            Op::FMul if is(b, -1.0) => self.rewrite(value, Op::FNeg, Flags::all(), &[a]),
            Op::FSub if is(a, -0.0) || any_zero && is(a, 0.0) => self.rewrite(value, Op::FNeg, Flags::all(), &[b]),
            Op::FpTrunc
                if let Some(x) = self.source(a, Op::FpExt)
                    && self.body.ty(x) == ty =>
            {
                Equals(x)
            }
            _ => Unchanged,
        }
    }

    /// The bits at a fixed place in a constant variable.
    fn load(&self, ty: Type, pointer: Value) -> Option<u64> {
        let (base, offset) = self.body.base_and_offset(pointer);
        let Op::Address(Symbol::Global(index)) = self.op(self.source(base, Op::AddrSpaceCast).unwrap_or(base)) else {
            return None;
        };
        let global = &self.context.module.globals[index as usize];
        let Contents::Data { bytes, relocations } = &global.contents else { return None };
        let start = usize::try_from(offset).ok().filter(|_| global.is_constant && relocations.is_empty())?;
        let places = (start..start + ty.store_size() as usize).rev();
        Some(places.fold(0, |bits, at| bits << 8 | u64::from(bytes.get(at).copied().unwrap_or(0))))
    }
}

/// The operation that gives the same with its first two operands exchanged.
fn swapped(op: Op) -> Option<Op> {
    match op {
        Op::ICmp(test) => Some(Op::ICmp(test.swapped())),
        Op::FCmp(test) => Some(Op::FCmp(test.swapped())),
        _ => op.is_commutative().then_some(op),
    }
}
