//! Integers of no native width, and the basic operations on those wider than 64 bits.
//!
//! Such an integer is a value that stands in no block, and has limbs: one `i32`, or as many `i64` as it needs, low
//! first. The bits of the last limb beyond the integer's width are undefined.

use smallvec::smallvec;
use wavelift_ir::{Inst, IntTest, Op, Type, Value, low_mask};

use super::{Expander, is_odd};
use crate::emit::{Emit, Values, nest};

/// The type that an integer's limbs fill.
pub fn container(ty: Type) -> Type {
    Type::int(if ty.bits() <= 32 { 32 } else { ty.bits().next_multiple_of(64) })
}

fn limb_type(ty: Type) -> Type {
    Type::int(container(ty).bits().min(64))
}

fn limb_count(ty: Type) -> usize {
    ty.bits().div_ceil(64) as usize
}

impl Expander<'_> {
    /// Of an integer of any width.
    pub(super) fn limbs(&mut self, value: Value) -> Values {
        let (op, ty) = (self.out.body[value].op, self.ty(value));
        let limb = match op {
            _ if !is_odd(ty) => self.fit(value, container(ty)),
            _ if let Some(limbs) = self.limbs.get(&value) => return limbs.clone(),
            Op::ConstParts => return self.out.body.operands(value).into(),
            Op::Const(bits) => self.constant(limb_type(ty), bits),
            Op::Zero | Op::Undef => self.constant(limb_type(ty), 0),
            _ => {
                self.fail(format!("a function's parameter of the type {ty} is not supported"));
                self.constant(limb_type(ty), 0)
            }
        };
        smallvec![limb; limb_count(ty)]
    }

    pub(super) fn of_limbs(&mut self, ty: Type, limbs: Values) -> Value {
        if !is_odd(ty) {
            return self.fit(limbs[0], ty);
        }
        let value = self.out.body.create(Inst::new(Op::Freeze, ty), &[]);
        self.limbs.insert(value, limbs);
        value
    }

    /// The low and the high half of an `i64`.
    pub(super) fn halves(&mut self, value: Value) -> [Value; 2] {
        if let Some(bits) = self.bits(value).as_constant() {
            return [bits, bits >> 32].map(|half| self.constant(Type::I32, half));
        }
        let pair = self.bitcast(value, Type::I32.vector(2));
        [self.element(pair, 0), self.element(pair, 1)]
    }

    pub(super) fn join(&mut self, low: Value, high: Value) -> Value {
        if self.out.body.as_constant(high) == Some(0) {
            return self.fit(low, Type::I64);
        }
        nest!(self: bitcast(op(Op::BuildVector, Type::I32.vector(2), &[low, high]), Type::I64))
    }

    /// The dwords of an integer's limbs.
    pub(super) fn words(&mut self, value: Value) -> Values {
        let limbs = self.limbs(value);
        if self.ty(limbs[0]) == Type::I32 {
            limbs
        } else {
            limbs.into_iter().flat_map(|limb| self.halves(limb)).collect()
        }
    }

    /// Missing words are zero.
    pub(super) fn of_words(&mut self, ty: Type, mut words: Values) -> Value {
        words.resize(container(ty).dwords() as usize, self.constant(Type::I32, 0));
        let limbs =
            if words.len() == 1 { words } else { words.chunks(2).map(|pair| self.join(pair[0], pair[1])).collect() };
        self.of_limbs(ty, limbs)
    }

    /// `Trunc`, `ZExt` or `SExt`.
    pub(super) fn resize_odd(&mut self, op: Op, value: Value, to: Type) -> Value {
        let (from, signed) = (self.ty(value), op == Op::SExt);
        let mut limbs = if is_odd(from) { self.limbs(value) } else { smallvec![value] };
        let last = limbs.len() - 1;
        if op != Op::Trunc && is_odd(from) {
            let unused = container(from).bits() - from.bits();
            limbs[last] = match signed {
                true => nest!(self: ashr(shl(limbs[last], unused), unused)),
                false => self.and(limbs[last], low_mask(limb_type(from).bits() - unused)),
            };
        }
        limbs[0] = self.resize(limbs[0], if is_odd(to) { limb_type(to) } else { to }, signed);
        let fill = if signed && limb_count(to) > limbs.len() {
            self.ashr(limbs[last], 63)
        } else {
            self.constant(Type::I64, 0)
        };
        limbs.resize(limb_count(to), fill);
        self.of_limbs(to, limbs)
    }

    /// Keeps a phi, or gives it back if it has become one for each limb, to be closed once all blocks are done.
    pub(super) fn open_phi(&mut self, phi: Value) -> Option<Value> {
        let (body, block) = (&mut *self.out.body, self.out.block);
        let inst = body[phi];
        if !is_odd(inst.ty) {
            body.resolve_operands(phi);
            body[block].phis.push(phi);
            self.known.update(body, phi);
            return None;
        }
        // Until then they are as long as the old phi, like the list of predecessors.
        let operands = body.operands(phi).to_vec();
        let limbs = (0..limb_count(inst.ty)).map(|_| body.add_phi(block, limb_type(inst.ty), &operands, inst.line));
        self.limbs.insert(phi, limbs.collect());
        Some(phi)
    }

    pub(super) fn close_phi(&mut self, phi: Value) {
        self.out.line = self.out.body[phi].line;
        let limbs = self.limbs(phi);
        for edge in 0..self.out.body.operands(phi).len() {
            let incoming = self.limbs(self.out.body.resolve(self.out.body.operand(phi, edge)));
            limbs.iter().zip(incoming).for_each(|(&limb, value)| self.out.body.operands_mut(limb)[edge] = value);
        }
    }

    pub(super) fn load_odd(&mut self, inst: Inst, pointer: Value) -> Value {
        if inst.ty == Type::I1 {
            return nest!(self: fit(load_part(inst, Type::I8, pointer, 0), Type::I1));
        }
        let mut words = Values::new();
        for (ty, offset) in pieces(inst.ty) {
            let piece = self.load_part(inst, ty, pointer, offset);
            match words.get(offset as usize / 4) {
                _ if ty.is_vector() => words.extend((0..ty.lanes()).map(|lane| self.element(piece, lane))),
                Some(&low) => words[offset as usize / 4] = nest!(self: or(low, shl(fit(piece, Type::I32), 16))),
                None => words.push(self.fit(piece, Type::I32)),
            }
        }
        self.of_words(inst.ty, words)
    }

    pub(super) fn store_odd(&mut self, inst: Inst, pointer: Value, value: Value) -> Value {
        let whole_bytes = Type::int(8 * self.ty(value).store_size());
        let words = nest!(self: words(fit(value, whole_bytes)));
        for (ty, offset) in pieces(whole_bytes) {
            let piece = match ty.is_vector() {
                true => self.op(Op::BuildVector, ty, &words[..ty.lanes() as usize]),
                false => nest!(self: fit(lshr(words[offset as usize / 4], offset % 4 * 8), ty)),
            };
            self.store_part(inst, piece, pointer, offset);
        }
        value
    }

    /// A basic operation on integers of several whole limbs.
    pub(super) fn wide(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let [.., a, b] = *operands else { return None };
        if op == Op::Mul {
            return Some(self.wide_product(a, b));
        }
        let (x, y) = (self.limbs(a), self.limbs(b));
        let pairs = x.iter().copied().zip(y.iter().copied());
        let limbs = match op {
            Op::And | Op::Or | Op::Xor => pairs.map(|(x, y)| self.binary(op, x, y)).collect(),
            Op::Select => pairs.map(|(x, y)| self.select(operands[0], x, y)).collect(),
            Op::Add | Op::Sub => {
                let mut carry = self.constant(Type::I1, 0);
                let step = |(x, y)| {
                    let partial = self.binary(op, x, y);
                    let total = nest!(self: binary(op, partial, fit(carry, Type::I64)));
                    let wrapped = if op == Op::Add { IntTest::Ult } else { IntTest::Ugt };
                    let is_first = self.out.body.as_constant(carry) == Some(0);
                    carry = self.icmp(wrapped, partial, x);
                    if !is_first {
                        carry = nest!(self: or(carry, icmp(wrapped, total, partial)));
                    }
                    total
                };
                pairs.map(step).collect()
            }
            Op::Shl | Op::LShr | Op::AShr => self.wide_shift(op, x, y[0]),
            Op::ICmp(test) => {
                // The highest limb that differs decides, and only the last has a sign.
                let tests = [test.unsigned(), test];
                let lowest = self.icmp(tests[0], x[0], y[0]);
                let decide = |below, at: usize| match test {
                    IntTest::Eq => nest!(self: and(below, icmp(test, x[at], y[at]))),
                    IntTest::Ne => nest!(self: or(below, icmp(test, x[at], y[at]))),
                    _ => {
                        nest!(self: select(icmp(IntTest::Eq, x[at], y[at]), below, icmp(tests[usize::from(at + 1 == x.len())], x[at], y[at])))
                    }
                };
                return Some((1..x.len()).fold(lowest, decide));
            }
            _ => return None,
        };
        Some(self.of_limbs(ty, limbs))
    }

    /// Long multiplication on dwords. Each step is a 32-bit product plus two dwords, which fits in 64 bits.
    fn wide_product(&mut self, a: Value, b: Value) -> Value {
        let (x, y, zero) = (self.words(a), self.words(b), self.constant(Type::I32, 0));
        let mut product: Values = smallvec![zero; x.len()];
        for (row, &factor) in x.iter().enumerate().filter(|&(_, &factor)| factor != zero) {
            let mut carry = zero;
            for (word, &other) in product[row..].iter_mut().zip(&y) {
                let mut sum = nest!(self: mul(fit(factor, Type::I64), fit(other, Type::I64)));
                for addend in [*word, carry].into_iter().filter(|&addend| addend != zero) {
                    sum = nest!(self: add(sum, fit(addend, Type::I64)));
                }
                [*word, carry] = self.halves(sum);
            }
        }
        self.of_words(self.ty(a), product)
    }

    /// Moves whole limbs by each bit of the amount from 64 up, and then bits within limbs.
    fn wide_shift(&mut self, op: Op, mut limbs: Values, amount: Value) -> Values {
        let (towards, back) = if op == Op::Shl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
        let fill = if op == Op::AShr { self.ashr(limbs[limbs.len() - 1], 63) } else { self.constant(Type::I64, 0) };
        // In this order, bits move towards the first limb.
        if op == Op::Shl {
            limbs.reverse();
        }
        for step in (0..limbs.len().next_power_of_two().ilog2()).map(|bit| 1 << bit) {
            let moves = nest!(self: icmp(IntTest::Ne, and(fit(amount, Type::I32), 64 * step as u32), 0));
            for at in 0..limbs.len() {
                let further = limbs.get(at + step).copied().unwrap_or(fill);
                limbs[at] = match self.out.body.as_constant(moves) {
                    Some(moves) => [limbs[at], further][moves as usize],
                    None => self.select(moves, further, limbs[at]),
                };
            }
        }
        let within = self.and(amount, 63);
        for at in 0..limbs.len() {
            limbs[at] = match limbs.get(at + 1) {
                _ if self.out.body.as_constant(within) == Some(0) => break,
                Some(&next) => {
                    nest!(self: or(binary(towards, limbs[at], within), binary(back, binary(back, next, 1), xor(within, 63))))
                }
                None => self.binary(op, limbs[at], within),
            };
        }
        if op == Op::Shl {
            limbs.reverse();
        }
        limbs
    }
}

/// The accesses that cover an integer's bytes: all of its whole dwords, then a short, then a byte.
fn pieces(ty: Type) -> impl Iterator<Item = (Type, u32)> {
    let bytes = ty.store_size();
    let dwords = if bytes / 4 > 1 { Type::I32.vector(bytes / 4) } else { Type::I32 };
    let all =
        [(bytes >= 4, dwords, 0), (bytes & 2 != 0, Type::I16, bytes & !3), (bytes & 1 != 0, Type::I8, bytes & !1)];
    all.into_iter().filter(|&(is_needed, ..)| is_needed).map(|(_, ty, offset)| (ty, offset))
}
