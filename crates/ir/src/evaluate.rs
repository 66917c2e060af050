//! What operations give for constant scalars of up to 128 bits. The folder and the tests share it.

use crate::{FloatFormat, IntTest, Intrinsic, Op, Type, power_of_two};

/// A constant scalar: its type, and its bits with zeros above them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub ty: Type,
    pub bits: u128,
}

impl Scalar {
    /// Excess bits are dropped.
    pub fn new(ty: Type, bits: u128) -> Scalar {
        Scalar { ty, bits: bits & !u128::MAX.unbounded_shl(ty.bits()) }
    }

    pub fn signed(self) -> i128 {
        let unused = 128 - self.ty.bits();
        (self.bits << unused) as i128 >> unused
    }

    pub fn float(self) -> f64 {
        FloatFormat::of(self.ty).decode(self.bits as u64)
    }
}

/// None if the result is poison or undefined, or is not for the IR to say. Denormals are kept.
pub fn evaluate(op: Op, ty: Type, operands: &[Scalar]) -> Option<Scalar> {
    let a = *operands.first()?;
    let (b, c) = (*operands.get(1).unwrap_or(&a), *operands.get(2).unwrap_or(&a));
    let bits = match op {
        Op::Select => (if a.bits != 0 { b } else { c }).bits,
        Op::Bitcast | Op::Freeze | Op::PtrToInt | Op::IntToPtr => a.bits,
        Op::UiToFp => from_integer(a.bits, ty).into(),
        Op::SiToFp => {
            let sign = if a.signed() < 0 { FloatFormat::of(ty).sign() } else { 0 };
            (sign | from_integer(a.signed().unsigned_abs(), ty)).into()
        }
        _ if a.ty.is_float() => float(op, ty, a, b, c)?,
        _ => integer(op, a, b, c)?,
    };
    Some(Scalar::new(ty, bits))
}

fn integer(op: Op, a: Scalar, b: Scalar, c: Scalar) -> Option<u128> {
    let (width, x, y) = (a.ty.bits(), a.bits, b.bits);
    let (unused, count) = (128 - width, (y < width.into()).then_some(y as u32));
    let (most, least) = (i128::MAX >> unused, i128::MIN >> unused);
    let divides = y != 0 && (a.signed(), b.signed()) != (least, -1);
    let clamp = |number: i128| number.clamp(least, most) as u128;
    let turn = (c.bits % u128::from(width)) as u32;
    use Intrinsic::*;
    Some(match op {
        Op::Add | Op::PtrAdd => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::UMulHigh if width <= 64 => (x * y) >> width,
        Op::SMulHigh if width <= 64 => ((a.signed() * b.signed()) >> width) as u128,
        Op::UDiv => x.checked_div(y)?,
        Op::URem => x.checked_rem(y)?,
        Op::SDiv if divides => (a.signed() / b.signed()) as u128,
        Op::SRem if divides => (a.signed() % b.signed()) as u128,
        Op::Shl => x << count?,
        Op::LShr => x >> count?,
        Op::AShr => (a.signed() >> count?) as u128,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Trunc | Op::ZExt => x,
        Op::SExt => a.signed() as u128,
        Op::ICmp(test) => test.holds(if test.is_signed() { a.signed().cmp(&b.signed()) } else { x.cmp(&y) }).into(),
        Op::Intrinsic(Ctlz | Cttz) if x == 0 && y != 0 => return None,
        Op::Intrinsic(intrinsic) => match intrinsic {
            Umin => x.min(y),
            Umax => x.max(y),
            Smin => a.signed().min(b.signed()) as u128,
            Smax => a.signed().max(b.signed()) as u128,
            UaddSat => x.saturating_add(y).min(u128::MAX >> unused),
            UsubSat => x.saturating_sub(y),
            SaddSat => clamp(a.signed().saturating_add(b.signed())),
            SsubSat => clamp(a.signed().saturating_sub(b.signed())),
            UshlSat => x.saturating_mul(1 << count?).min(u128::MAX >> unused),
            SshlSat => clamp((0..count?).fold(a.signed(), |number, _| number.saturating_mul(2))),
            Abs => a.signed().unsigned_abs(),
            Ctlz => (x.leading_zeros() - unused).into(),
            Cttz => x.trailing_zeros().min(width).into(),
            Ctpop => x.count_ones().into(),
            Bitreverse => x.reverse_bits() >> unused,
            Bswap => x.swap_bytes() >> unused,
            Fshl => x << turn | y.unbounded_shr(width - turn),
            Fshr => x.unbounded_shl(width - turn) | y >> turn,
            Ucmp => x.cmp(&y) as i128 as u128,
            Scmp => a.signed().cmp(&b.signed()) as i128 as u128,
            _ => return None,
        },
        _ => return None,
    })
}

impl IntTest {
    /// Whether the test holds of operands that are ordered so.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            IntTest::Eq => order.is_eq(),
            IntTest::Ne => order.is_ne(),
            IntTest::Ugt | IntTest::Sgt => order.is_gt(),
            IntTest::Uge | IntTest::Sge => order.is_ge(),
            IntTest::Ult | IntTest::Slt => order.is_lt(),
            IntTest::Ule | IntTest::Sle => order.is_le(),
        }
    }
}

/// Rounds once: what does not fit in an `f64` is first kept as a sticky bit.
fn from_integer(number: u128, ty: Type) -> u64 {
    let excess = (128 - number.leading_zeros()).saturating_sub(if ty == Type::F64 { 128 } else { 53 });
    let sticky = u128::from(number.trailing_zeros() < excess);
    FloatFormat::of(ty).encode(((number >> excess | sticky) << excess) as f64)
}

/// Works in `f64`, whose precision makes a second rounding to a shorter type harmless for all but `fma`.
fn float(op: Op, ty: Type, a: Scalar, b: Scalar, c: Scalar) -> Option<u128> {
    let (format, x, y) = (FloatFormat::of(a.ty), a.float(), b.float());
    let sign = u128::from(format.sign());
    let least = if y.is_nan() || x.total_cmp(&y).is_le() && !x.is_nan() { x } else { y };
    let most = if y.is_nan() || x.total_cmp(&y).is_ge() && !x.is_nan() { x } else { y };
    let unused = 128 - ty.bits();
    let (signed, unsigned) =
        ((x as i128).clamp(i128::MIN >> unused, i128::MAX >> unused), (x as u128).min(u128::MAX >> unused));
    use Intrinsic::*;
    let number = match op {
        Op::FNeg => return Some(a.bits ^ sign),
        Op::Intrinsic(Fabs) => return Some(a.bits & !sign),
        Op::Intrinsic(Copysign) => return Some(a.bits & !sign | b.bits & sign),
        Op::FCmp(test) => {
            return Some((test.0 >> x.partial_cmp(&y).map_or(3, |order| [2, 0, 1][(order as i8 + 1) as usize])).into());
        }
        Op::FpToSi => {
            return (x.is_finite() && signed == x as i128 && x.trunc() == signed as f64 && x < power_of_two(127))
                .then_some(signed as u128);
        }
        Op::FpToUi => return (x > -1.0 && x < power_of_two(128) && unsigned == x as u128).then_some(unsigned),
        Op::Intrinsic(FptosiSat) => return Some(signed as u128),
        Op::Intrinsic(FptouiSat) => return Some(unsigned),
        Op::Intrinsic(IsFpclass | Class) => return Some(b.bits >> class(format, a.bits as u64)),
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FRem => x % y,
        Op::FpExt | Op::FpTrunc | Op::Intrinsic(Canonicalize) => x,
        Op::Intrinsic(intrinsic) => match intrinsic {
            Fma | Fmuladd if ty == Type::F64 => x.mul_add(y, c.float()),
            Fma | Fmuladd if ty == Type::F32 => (x as f32).mul_add(y as f32, c.float() as f32).into(),
            Sqrt => x.sqrt(),
            Floor => x.floor(),
            Ceil => x.ceil(),
            Trunc => x.trunc(),
            Rint | Nearbyint | Roundeven => x.round_ties_even(),
            Round => x.round(),
            Minimum | Maximum if x.is_nan() || y.is_nan() => f64::NAN,
            Minnum | Minimum | Minimumnum => least,
            Maxnum | Maximum | Maximumnum => most,
            Ldexp if b.signed().unsigned_abs() < 800 || ty != Type::F64 => {
                x * power_of_two(b.signed().clamp(-800, 800) as i32)
            }
            _ => return None,
        },
        _ => return None,
    };
    // The host's choice of NaN must not show in the output.
    let format = FloatFormat::of(ty);
    Some(if number.is_nan() { format.quiet_nan() } else { format.encode(number) }.into())
}

/// The number of the bit that stands for a float's class in the mask of `llvm.is.fpclass`.
fn class(format: FloatFormat, bits: u64) -> u32 {
    let magnitude = bits & !format.sign();
    let rank = [1, format.least_normal(), format.infinity()].iter().filter(|&&least| magnitude >= least).count() as u32;
    match bits {
        _ if format.is_nan(bits) => (magnitude >= format.quiet_nan()).into(),
        _ if bits == magnitude => 6 + rank,
        _ => 5 - rank,
    }
}
