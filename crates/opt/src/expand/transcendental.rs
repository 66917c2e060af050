//! Exponentials, logarithms, sine and cosine of `half` and `float`, from the hardware's functions in base two and in
//! turns. Those take denormal floats for zero and give none, so such operands and results are scaled round them.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{Flags, FloatTest, Inst, Op, Type, Value, power_of_two};

use super::Expander;
use crate::emit::{Emit, nest};

/// The exponent of the least normal float.
const LEAST_EXPONENT: i32 = -126;

/// A constant as the sum of two floats.
fn split(constant: f64) -> (f64, f64) {
    let high = f64::from(constant as f32);
    (high, constant - high)
}

impl Expander<'_> {
    pub(super) fn transcendental(&mut self, inst: Inst, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
        let (is_half, is_rough) = (inst.ty == Type::F16, inst.flags.contains(Flags::AFN));
        // What turns the function's base into two.
        let factor = match intrinsic {
            Exp => LOG2_E,
            Exp10 => LOG2_10,
            Log => LN_2,
            _ => LOG10_2,
        };
        Some(match intrinsic {
            _ if !is_half && inst.ty != Type::F32 => return None,
            Sin => nest!(self: unary(HwSin, fmul(a, 1.0 / TAU))),
            Cos => nest!(self: unary(HwCos, fmul(a, 1.0 / TAU))),
            Exp2 if is_half => self.unary(HwExp2, a),
            Exp2 => self.exp2(a),
            Exp | Exp10 if is_half => nest!(self: convert(unary(HwExp2, fmul(convert(a, Type::F32), factor)), inst.ty)),
            Exp if is_rough => nest!(self: exp2(fmul(a, factor))),
            Exp | Exp10 => self.exponential(a, factor, inst.flags),
            Log2 => self.logarithm(a, None, true),
            Log | Log10 => self.logarithm(a, Some(factor), is_half || is_rough),
            Pow if is_half => self.in_single(inst, &[a, b]),
            Pow => nest!(self: unary(HwExp2, binary(Op::Intrinsic(FmulLegacy), b, unary(HwLog, a)))),
            _ => return None,
        })
    }

    fn exp2(&mut self, a: Value) -> Value {
        if self.flushes() {
            return self.unary(HwExp2, a);
        }
        let is_tiny = self.fcmp(FloatTest::OLT, a, f64::from(LEAST_EXPONENT));
        nest!(self: ldexp(unary(HwExp2, fadd(a, choose(Type::F32, is_tiny, 64.0, 0.0))), choose(Type::I32, is_tiny, -64, 0)))
    }

    /// Takes `a * factor` at twice the precision, and gives the hardware only what is left of it after the nearest integer.
    fn exponential(&mut self, a: Value, factor: f64, flags: Flags) -> Value {
        let (high, low) = split(factor);
        let product = self.fmul(a, high);
        let (whole, lost) = (self.unary(Rint, product), nest!(self: fma(a, low, fma(a, high, fneg(product)))));
        let power = nest!(self: ldexp(unary(HwExp2, fadd(fsub(product, whole), lost)), to_signed(whole, Type::I32)));
        let power = nest!(self: select(fcmp(FloatTest::OLT, a, -151.0 / factor), 0.0, power));
        if flags.contains(Flags::NINF) {
            power
        } else {
            nest!(self: select(fcmp(FloatTest::OGT, a, 129.0 / factor), f64::INFINITY, power))
        }
    }

    /// The logarithm in base two, times `factor`.
    fn logarithm(&mut self, a: Value, factor: Option<f64>, is_rough: bool) -> Value {
        let ty = self.ty(a);
        let is_tiny = (ty == Type::F32 && self.may_be_denormal(a))
            .then(|| self.fcmp(FloatTest::OLT, a, power_of_two(LEAST_EXPONENT)));
        let scaled = is_tiny.map_or(a, |is_tiny| nest!(self: ldexp(a, choose(Type::I32, is_tiny, 32, 0))));
        let log2 = self.unary(HwLog, scaled);
        let correction = is_tiny.map(|is_tiny| self.choose(ty, is_tiny, -32.0 * factor.unwrap_or(1.0), 0.0));
        let result = match (factor, correction) {
            (None, _) => log2,
            (Some(factor), Some(correction)) if is_rough => return self.fma(log2, factor, correction),
            (Some(factor), _) if is_rough => self.fmul(log2, factor),
            (Some(factor), _) => {
                // With a low part of the same sign as the high one, an infinite logarithm stays infinite.
                let high = f64::from(f32::from_bits((factor as f32).to_bits() - u32::from(split(factor).1 < 0.0)));
                nest!(self: fma(log2, high, fmul(log2, factor - high)))
            }
        };
        correction.map_or(result, |correction| self.fadd(result, correction))
    }
}
