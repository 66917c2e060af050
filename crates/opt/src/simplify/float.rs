//! Identities of floating-point operations. Each holds for NaNs, infinities and both zeros, unless a flag excuses it.

use wavelift_ir::{Flags, FloatFormat, Intrinsic, Op, Value};

use super::keeps_denormals;

use super::rules::Outcome::{self, Equals, Unchanged};
use super::rules::Rules;

impl Rules<'_> {
    pub fn float(&mut self, value: Value, a: Value, b: Value) -> Outcome {
        const FABS: Op = Op::Intrinsic(Intrinsic::Fabs);
        let (op, ty) = (self.op(value), self.body.ty(value));
        let (format, is_exact) = (FloatFormat::of(ty), keeps_denormals(self.context.function, ty));
        let any_zero = self.body[value].flags.contains(Flags::NSZ);
        let is = |operand: Value, number: f64| self.body.as_constant(operand) == Some(format.encode(number));
        let is_undefined = |operand: Value| self.op(operand) == Op::Undef;
        match op {
            // The undefined operand may as well be a NaN.
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd)
                if is_undefined(a) || is_undefined(b) =>
            {
                self.constant(ty, format.quiet_nan())
            }
            Op::FNeg if let Some(x) = self.source(a, Op::FNeg) => Equals(x),
            FABS if let Some(x) = self.source(a, Op::FNeg).or(self.source(a, FABS)) => {
                self.rewrite(value, FABS, Flags::all(), &[x])
            }
            Op::FSub if let Some(c) = self.body.as_constant(b) => {
                self.rewrite_with_constant(value, Op::FAdd, Flags::all(), a, c ^ format.sign())
            }
            _ if !is_exact => Unchanged,
            Op::FMul if is(b, 1.0) => Equals(a),
            Op::FAdd if is(b, -0.0) || any_zero && is(b, 0.0) => Equals(a),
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
}
