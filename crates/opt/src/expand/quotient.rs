//! Floating-point division, remainder and square root: correctly rounded, unless flags or `!fpmath` allow less.
//!
//! All start from the hardware's approximations, which err by one unit in the last place for `float`, and refine them
//! by Newton's method with fused multiply-adds.

use smallvec::smallvec;
use wavelift_ir::Intrinsic::*;
use wavelift_ir::{Denormals, Flags, FloatFormat, FloatTest, Inst, IntTest, Op, Type, Value, power_of_two};

use super::Expander;
use crate::emit::{Emit, nest};

/// The two bits of the mode register that keep denormal floats, as `s_setreg` names them: register 1, from bit 4.
const DENORMAL_FIELD: u32 = 1 | 4 << 6 | (2 - 1) << 11;
/// Zeros and positive infinity, as a mask of classes: the numbers that are their own roots.
const OWN_ROOTS: u32 = 0x260;

impl Expander<'_> {
    fn allowed_error(&self, inst: Inst) -> f32 {
        self.context.module.notes[inst.note as usize].ulps
    }

    pub(super) fn quotient(&mut self, inst: Inst, a: Value, b: Value) -> Value {
        let (ty, format) = (inst.ty, FloatFormat::of(inst.ty));
        let number = |value: Value| self.out.body.as_constant(value).map(|bits| format.decode(bits));
        let is_reciprocal = number(a).is_some_and(|number| number.abs() == 1.0);
        let (is_rough, may_invert) = (inst.flags.contains(Flags::AFN), inst.flags.contains(Flags::ARCP));
        // The product with a rounded inverse errs by less than two units in the last place.
        let ulps = self.allowed_error(inst);
        let rounded = number(b).map(|divisor| 1.0 / divisor).filter(|&inverse| {
            (may_invert || ulps >= 2.0)
                && (format.least_normal()..format.infinity()).contains(&format.encode(inverse.abs()))
        });
        let inverse = match ty {
            _ if let Some(inverse) = self.exact_reciprocal(b).or(rounded) => self.constant(ty, inverse),
            Type::F16 if is_rough || may_invert || is_reciprocal => self.rcp(b),
            Type::F16 => return self.half_quotient(a, b),
            Type::F32 if is_rough => self.rcp(b),
            Type::F32 if ulps >= 1.0 && (is_reciprocal || may_invert) && self.flushes() => self.rcp(b),
            Type::F32 if ulps >= 1.0 && (is_reciprocal || may_invert) => {
                nest!(self: ldexp(rcp(unary(FrexpMant, b)), negate(exponent(b))))
            }
            Type::F32 if ulps >= 2.5 && self.flushes() => return self.flushing_quotient(a, b),
            Type::F32 if ulps >= 2.0 => {
                return nest!(self: ldexp(fmul(unary(FrexpMant, a), rcp(unary(FrexpMant, b))), sub(exponent(a), exponent(b))));
            }
            Type::F64 if is_rough => {
                let (negated, rough) = (self.fneg(b), self.rcp(b));
                let inverse = nest!(self: refine_reciprocal(negated, refine_reciprocal(negated, rough)));
                let quotient = self.fmul(inverse, a);
                return nest!(self: fma(fma(negated, quotient, a), inverse, quotient));
            }
            _ => return self.rounded_quotient(a, b),
        };
        match self.out.body.as_constant(a) {
            Some(bits) if is_reciprocal => {
                if bits & format.sign() == 0 {
                    inverse
                } else {
                    self.fneg(inverse)
                }
            }
            _ => self.emit(inst.with(Op::FMul, ty), &[a, inverse]),
        }
    }

    fn refine_reciprocal(&mut self, negated: Value, inverse: Value) -> Value {
        nest!(self: fma(fma(negated, inverse, 1.0), inverse, inverse))
    }

    /// Scales a huge divisor down first, since its reciprocal would be flushed.
    pub(super) fn flushing_quotient(&mut self, a: Value, b: Value) -> Value {
        let scale = nest!(self: choose(Type::F32, fcmp(FloatTest::OGT, fabs(b), 2f64.powi(96)), 2f64.powi(-32), 1.0));
        nest!(self: fmul(scale, fmul(a, rcp(fmul(b, scale)))))
    }

    /// In `float`, which has bits enough that a quotient within one of its last places rounds right.
    fn half_quotient(&mut self, a: Value, b: Value) -> Value {
        let (x, y) = (self.convert(a, Type::F32), self.convert(b, Type::F32));
        let inverse = self.rcp(y);
        let rough = self.fmul(x, inverse);
        let quotient = nest!(self: fma(fma(fneg(y), rough, x), inverse, rough));
        nest!(self: ternary(DivFixup, convert(quotient, Type::F16), b, a))
    }

    /// The sequence that the hardware's three helpers are made for: they scale the operands away from the ends of the
    /// range, undo that in the last step, and put in the special cases.
    fn rounded_quotient(&mut self, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        let [divisor, dividend] = [0, 1].map(|which| {
            let which = self.constant(Type::I1, which);
            self.op(Op::Intrinsic(DivScale), ty, &[a, b, which])
        });
        let is_scaled = self.op(Op::Intrinsic(DivScaleFlag), Type::I1, &[dividend]);
        let (negated, rough) = (self.fneg(divisor), self.rcp(divisor));

        // The errors can be denormal, and must not be flushed.
        let field = self.constant(Type::I32, DENORMAL_FIELD);
        let mode = match self.context.function.attributes.denormals_f32 {
            Denormals::Flush if ty == Type::F32 => Some(self.constant(Type::I32, 0)),
            Denormals::Dynamic if ty == Type::F32 => Some(self.unary(SGetreg, field)),
            _ => None,
        };
        let set_mode = |this: &mut Self, mode: Option<Value>| {
            mode.map(|mode| this.op(Op::Intrinsic(SSetreg), Type::VOID, &[field, mode]))
        };
        let keep = mode.map(|_| self.constant(Type::I32, 3));
        set_mode(self, keep);
        let mut inverse = self.refine_reciprocal(negated, rough);
        if ty == Type::F64 {
            inverse = self.refine_reciprocal(negated, inverse);
        }
        let mut quotient = self.fmul(dividend, inverse);
        if ty == Type::F32 {
            quotient = nest!(self: fma(fma(negated, quotient, dividend), inverse, quotient));
        }
        let error = self.fma(negated, quotient, dividend);
        set_mode(self, mode);
        nest!(self: ternary(DivFixup, op(Op::Intrinsic(DivFmas), ty, &[error, inverse, quotient, is_scaled]), b, a))
    }

    /// Works on the fractions, and takes off a good part of the difference in exponents each time round. Every step is
    /// exact, as what is left is smaller than the divisor and a multiple of its last place.
    pub(super) fn remainder(&mut self, inst: Inst, a: Value, b: Value) -> Value {
        let ty = inst.ty;
        if inst.flags.contains(Flags::AFN) {
            return nest!(self: fma(fneg(unary(Trunc, emit(inst.with(Op::FDiv, ty), &[a, b]))), b, a));
        }
        let (x, y) = (self.fabs(a), self.fabs(b));
        let (divisor, scale) = (self.unary(FrexpMant, y), self.exponent(y));
        let (negated, mut inverse) = (self.fneg(divisor), self.rcp(divisor));
        if ty == Type::F64 {
            inverse = nest!(self: refine_reciprocal(negated, refine_reciprocal(negated, inverse)));
        }
        let initial = [self.unary(FrexpMant, x), nest!(self: smax(sub(exponent(x), scale), 0))];
        let left = self.repeat(&initial, |this, state| {
            let bits = this.smin(state[1], FloatFormat::of(ty).fraction_bits - 5);
            let (dividend, distance) = (this.ldexp(state[0], bits), this.sub(state[1], bits));
            let left = nest!(this: fma(unary(Rint, fmul(dividend, inverse)), negated, dividend));
            (smallvec![left, distance], this.icmp(IntTest::Ne, distance, 0))
        })[0];
        let left = nest!(self: select(fcmp(FloatTest::OLT, left, 0.0), fadd(left, divisor), left));
        let result = nest!(self: select(fcmp(FloatTest::OLT, x, y), a, copysign(ldexp(left, scale), a)));
        nest!(self: select(or(fcmp(FloatTest::UEQ, b, 0.0), fcmp(FloatTest::UEQ, x, f64::INFINITY)), f64::NAN, result))
    }

    pub(super) fn square_root(&mut self, inst: Inst, a: Value) -> Value {
        let (ty, ulps) = (inst.ty, self.allowed_error(inst));
        let is_rough = inst.flags.contains(Flags::AFN) || ulps >= 1.0 && !self.may_be_denormal(a);
        if ty == Type::F16 || ty == Type::F32 && is_rough {
            return self.unary(HwSqrt, a);
        }
        // A tiny number is scaled up, so that neither it nor the errors are denormal.
        let (tiny, scale) = if ty == Type::F32 { (-96, 32) } else { (-767, 256) };
        let is_tiny = self.fcmp(FloatTest::OLT, a, power_of_two(tiny));
        let x = nest!(self: ldexp(a, choose(Type::I32, is_tiny, scale, 0)));
        let (root, is_special_right) = match ty {
            Type::F32 if ulps >= 1.0 => (self.unary(HwSqrt, x), true),
            Type::F32 if !self.flushes() => (self.nearest_root(x), true),
            _ => (self.root_by_iteration(x), false),
        };
        let root = nest!(self: ldexp(root, choose(Type::I32, is_tiny, -scale / 2, 0)));
        if is_special_right {
            return root;
        }
        let own_roots = self.constant(Type::I32, OWN_ROOTS);
        nest!(self: select(op(Op::Intrinsic(Class), Type::I1, &[x, own_roots]), x, root))
    }

    /// The hardware's root or one of its neighbours. For zero and infinity both tests fail.
    fn nearest_root(&mut self, x: Value) -> Value {
        let root = self.unary(HwSqrt, x);
        let [below, above] = [-1, 1].map(|step| nest!(self: bitcast(add(bitcast(root, Type::I32), step), Type::F32)));
        let lower = nest!(self: select(fcmp(FloatTest::OLE, fma(fneg(below), root, x), 0.0), below, root));
        nest!(self: select(fcmp(FloatTest::OGT, fma(fneg(above), root, x), 0.0), above, lower))
    }

    /// Goldschmidt's step refines the root and half its reciprocal together; Newton's steps finish.
    fn root_by_iteration(&mut self, x: Value) -> Value {
        let inverse = self.unary(Rsq, x);
        let (root, half) = (self.fmul(x, inverse), self.fmul(inverse, 0.5));
        let error = nest!(self: fma(fneg(half), root, 0.5));
        let (mut root, half) = (self.fma(root, error, root), self.fma(half, error, half));
        for _ in 0..self.ty(x).dwords() {
            root = nest!(self: fma(fma(fneg(root), root, x), half, root));
        }
        root
    }
}
