//! Floating-point operations that are a few others, and all of those on `bfloat`, which is computed as `float`.

use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{Flags, FloatFormat, FloatTest, Inst, Op, Type, Value};

use super::Expander;
use crate::emit::{Emit, Values, nest};

/// The type in which the hardware gives the exponent of a float of this type.
pub fn exponent_type(ty: Type) -> Type {
    if ty == Type::F16 { Type::I16 } else { Type::I32 }
}

impl Expander<'_> {
    pub(super) fn float(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let ty = self.ty(a);
        match inst.op {
            _ if ty.is_vector() => None,
            _ if ty == Type::BF16 => Some(self.bfloat(inst, operands)),
            Op::FDiv => Some(self.quotient(inst, a, b)),
            Op::FRem if ty == Type::F16 => Some(self.in_single(inst, operands)),
            Op::FRem => Some(self.remainder(inst, a, b)),
            Op::Intrinsic(intrinsic) => self.float_intrinsic(inst, intrinsic, a, b),
            _ => None,
        }
    }

    fn bfloat(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let (a, b, sign) = (operands[0], operands[operands.len() - 1], FloatFormat::of(Type::BF16).sign());
        let bits = match inst.op {
            Op::FNeg => nest!(self: xor(bitcast(a, Type::I16), sign)),
            Op::Intrinsic(Fabs) => nest!(self: and(bitcast(a, Type::I16), !sign)),
            Op::Intrinsic(Copysign) => {
                nest!(self: or(and(bitcast(a, Type::I16), !sign), and(bitcast(b, Type::I16), sign)))
            }
            // These give one of their operands, or a NaN, so there is nothing to round.
            Op::Intrinsic(Minnum | Maxnum | Minimum | Maximum | Canonicalize) => {
                let wide: Values = operands.iter().map(|&each| self.convert(each, Type::F32)).collect();
                nest!(self: fit(lshr(bitcast(emit(inst.with(inst.op, Type::F32), &wide), Type::I32), 16), Type::I16))
            }
            _ => return self.in_single(inst, operands),
        };
        self.bitcast(bits, Type::BF16)
    }

    /// Does an operation on 16-bit floats in `float`.
    pub(super) fn in_single(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let wide: Values = operands
            .iter()
            .map(|&each| if self.ty(each).is_float() { self.convert(each, Type::F32) } else { each })
            .collect();
        if !inst.ty.is_float() {
            return self.emit(inst, &wide);
        }
        let result = self.emit(inst.with(inst.op, Type::F32), &wide);
        self.emit(inst.with(Op::FpTrunc, inst.ty), &[result])
    }

    fn float_intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        Some(match intrinsic {
            Nearbyint | Roundeven => self.unary(Rint, a),
            Round => {
                let whole = self.unary(Trunc, a);
                let step = nest!(self: choose(ty, fcmp(FloatTest::OGE, fabs(fsub(a, whole)), 0.5), 1.0, 0.0));
                nest!(self: fadd(whole, copysign(step, a)))
            }
            Lround | Llround => nest!(self: to_signed(unary(Round, a), inst.ty)),
            Lrint | Llrint => nest!(self: to_signed(unary(Rint, a), inst.ty)),
            FptosiSat | FptouiSat => self.saturate_to_integer(a, inst.ty, intrinsic == FptosiSat),
            Minimum | Maximum | Minimumnum | Maximumnum => {
                // The hardware already orders the two zeros.
                let op = Op::Intrinsic(if matches!(intrinsic, Minimum | Minimumnum) { Minnum } else { Maxnum });
                let number = self.emit(inst.with(op, ty), &[a, b]);
                if matches!(intrinsic, Minimumnum | Maximumnum) || inst.flags.contains(Flags::NNAN) {
                    return Some(number);
                }
                nest!(self: select(fcmp(FloatTest::UNO, a, b), f64::NAN, number))
            }
            IsFpclass => self.op(Op::Intrinsic(Class), Type::I1, &[a, b]),
            Ldexp if self.ty(b).bits() < 32 => nest!(self: ldexp(a, resize(b, Type::I32, true))),
            Ldexp => nest!(self: ldexp(a, fit(smin(smax(b, i32::MIN), i32::MAX), Type::I32))),
            FrexpExp => nest!(self: resize(op(inst.op, self::exponent_type(ty), &[a]), inst.ty, true)),
            Powi => self.integer_power(inst, a, self.out.body.as_signed(b)?),
            Sqrt => self.square_root(inst, a),
            FdivFast => self.flushing_quotient(a, b),
            _ => self.transcendental(inst, intrinsic, a, b)?,
        })
    }

    fn integer_power(&mut self, inst: Inst, a: Value, exponent: i64) -> Value {
        let one = self.constant(inst.ty, 1.0);
        let mut power = one;
        for bit in (0..64 - exponent.unsigned_abs().leading_zeros()).rev() {
            power = self.fmul(power, power);
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                power = self.fmul(power, a);
            }
        }
        if exponent < 0 { self.emit(inst.with(Op::FDiv, inst.ty), &[one, power]) } else { power }
    }

    /// The power of two by which a float exceeds its `FrexpMant`, which is at least a half and below one.
    pub(super) fn exponent(&mut self, a: Value) -> Value {
        self.op(Op::Intrinsic(FrexpExp), Type::I32, &[a])
    }

    /// Whether denormal floats are certainly flushed.
    pub(super) fn flushes(&self) -> bool {
        self.context.function.attributes.denormals_f32 == wavelift_ir::Denormals::Flush
    }

    /// Whether a float that is an operand may be denormal, which the hardware's approximations take for zero.
    pub(super) fn may_be_denormal(&self, a: Value) -> bool {
        let body = &*self.out.body;
        !self.flushes()
            && match body[a].op {
                Op::FpExt => body.ty(body.operand(a, 0)) != Type::F16,
                Op::UiToFp | Op::SiToFp | Op::Intrinsic(FrexpMant | HwSqrt | HwLog | HwExp2) => false,
                _ => true,
            }
    }

    /// A constant whose reciprocal is exact.
    pub(super) fn exact_reciprocal(&self, b: Value) -> Option<f64> {
        let (ty, bits) = (self.ty(b), self.out.body.as_constant(b)?);
        let format = FloatFormat::of(ty);
        let reciprocal = 1.0 / format.decode(bits);
        let is_power = |bits: u64| {
            bits & (format.least_normal() - 1) == 0 && (1..format.infinity()).contains(&(bits & !format.sign()))
        };
        (is_power(bits) && is_power(format.encode(reciprocal))).then_some(reciprocal)
    }
}
