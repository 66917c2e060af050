//! Floating point, one value at a time. Negation and absolute value ride on their users as source modifiers.

use wavelift_ir::{Denormals, Flags, FloatTest, Intrinsic, Kind, Op, Value};
use wavelift_isa::{Feature, Op as Hw};
use wavelift_mir::Arg;

use super::truth::by_width;
use crate::emit::Src;
use crate::selector::{Field, Selector};

pub const FABS: Op = Op::Intrinsic(Intrinsic::Fabs);
pub const MINNUM: Op = Op::Intrinsic(Intrinsic::Minnum);
pub const MAXNUM: Op = Op::Intrinsic(Intrinsic::Maxnum);

/// Opcodes for 16, 32 and 64 bits.
type Row = [Hw; 3];

const EXPONENT_BITS: [u32; 3] = [5, 8, 11];

const ADD: Row = [Hw::V_ADD_F16, Hw::V_ADD_F32, Hw::V_ADD_F64];
const MUL: Row = [Hw::V_MUL_F16, Hw::V_MUL_F32, Hw::V_MUL_F64];
const FMA: Row = [Hw::V_FMA_F16, Hw::V_FMA_F32, Hw::V_FMA_F64];
const MIN: Row = [Hw::V_MIN_F16, Hw::V_MIN_F32, Hw::V_MIN_F64];
const MAX: Row = [Hw::V_MAX_F16, Hw::V_MAX_F32, Hw::V_MAX_F64];

/// The opcodes of an intrinsic that is one instruction on its operands as they stand, narrowest first.
pub fn direct_opcodes(intrinsic: Intrinsic) -> Option<&'static [Hw]> {
    use Intrinsic::*;
    Some(match intrinsic {
        Floor => &[Hw::V_FLOOR_F16, Hw::V_FLOOR_F32, Hw::V_FLOOR_F64],
        Ceil => &[Hw::V_CEIL_F16, Hw::V_CEIL_F32, Hw::V_CEIL_F64],
        Trunc => &[Hw::V_TRUNC_F16, Hw::V_TRUNC_F32, Hw::V_TRUNC_F64],
        Rint | Nearbyint | Roundeven => &[Hw::V_RNDNE_F16, Hw::V_RNDNE_F32, Hw::V_RNDNE_F64],
        Fract => &[Hw::V_FRACT_F16, Hw::V_FRACT_F32, Hw::V_FRACT_F64],
        FrexpMant => &[Hw::V_FREXP_MANT_F16, Hw::V_FREXP_MANT_F32, Hw::V_FREXP_MANT_F64],
        Rcp => &[Hw::V_RCP_F16, Hw::V_RCP_F32, Hw::V_RCP_F64],
        Rsq => &[Hw::V_RSQ_F16, Hw::V_RSQ_F32, Hw::V_RSQ_F64],
        HwSqrt => &[Hw::V_SQRT_F16, Hw::V_SQRT_F32, Hw::V_SQRT_F64],
        HwExp2 => &[Hw::V_EXP_F16, Hw::V_EXP_F32],
        HwLog => &[Hw::V_LOG_F16, Hw::V_LOG_F32],
        HwSin => &[Hw::V_SIN_F16, Hw::V_SIN_F32],
        HwCos => &[Hw::V_COS_F16, Hw::V_COS_F32],
        FmadFtz => &[Hw::V_MAD_F16, Hw::V_MAD_F32],
        Fmed3 => &[Hw::V_MED3_F16, Hw::V_MED3_F32],
        DivFixup => &[Hw::V_DIV_FIXUP_F16, Hw::V_DIV_FIXUP_F32, Hw::V_DIV_FIXUP_F64],
        Class => &[Hw::V_CMP_CLASS_F16, Hw::V_CMP_CLASS_F32, Hw::V_CMP_CLASS_F64],
        _ => return None,
    })
}

impl Selector<'_> {
    /// The value's place in a row of opcodes, if there is arithmetic on its type.
    pub fn float_width(&self, value: Value) -> Option<usize> {
        let ty = self.body.ty(value);
        by_width(ty.bits()).filter(|_| ty.kind() != Kind::BFloat && !ty.is_vector())
    }

    pub fn has_sign_change(&self, value: Value) -> bool {
        matches!(self.body[value].op, Op::FNeg | FABS)
    }

    /// A 16-bit value, in whichever half it is.
    pub fn half(&mut self, value: Value) -> Src {
        match self.field(value) {
            Field { dword: Arg::Const(bits), byte, .. } => (bits >> (8 * byte) & 0xffff).into(),
            Field { dword: dword @ Arg::Reg(_), byte: 2, .. } => Src { high: true, ..dword.into() },
            _ => self.word(value).into(),
        }
    }

    /// An operand with the modifiers that stand for the sign changes before it.
    pub fn float_source(&mut self, mut value: Value) -> Src {
        let (mut neg, mut abs) = (false, false);
        while self.has_sign_change(value) {
            neg ^= self.body[value].op == Op::FNeg && !abs;
            abs |= self.body[value].op == FABS;
            value = self.body.operand(value, 0);
        }
        let plain = if self.body.ty(value).bits() == 16 { self.half(value) } else { self.src(value) };
        Src { neg, abs, ..plain }
    }

    /// For a sum that may be fused with a product: the factors, the addend, and whether to negate product and addend.
    pub fn fusable(&self, sum: Value) -> Option<([Value; 3], [bool; 2])> {
        let inst = &self.body[sum];
        if matches!(inst.op, Op::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd)) {
            return Some((self.body.operands(sum).try_into().ok()?, [false; 2]));
        }
        let (a, b) = self.operands_of(Op::FAdd, sum).or_else(|| self.operands_of(Op::FSub, sum))?;
        let subtracts = inst.op == Op::FSub;
        let candidates = [(a, b, [false, subtracts]), (b, a, [subtracts, false])];
        let fused = |(product, addend, signs): (Value, Value, [bool; 2])| {
            let product =
                if self.body.ty(self.strip_casts(product)) == inst.ty { self.strip_casts(product) } else { product };
            let (x, y) = self.operands_of(Op::FMul, product)?;
            let may_contract = (inst.flags & self.body[product].flags).contains(Flags::CONTRACT);
            (may_contract && self.home(product) == self.block)
                .then_some((!self.is_foldable(product), ([x, y, addend], signs)))
        };
        // Of two products, take one that has no other user.
        candidates.into_iter().filter_map(fused).min_by_key(|found| found.0).map(|found| found.1)
    }

    pub fn float_operation(&mut self, value: Value, op: Op) -> Option<Src> {
        let operands = self.body.operands(value);
        if matches!(op, Op::FNeg | FABS | Op::Intrinsic(Intrinsic::Copysign)) {
            return Some(self.change_sign(value, op));
        }
        let width = self.float_width(value)?;
        if let Some(srcs) = self.mixed_sources(value, false) {
            return Some(self.out.valu_wide(Hw::V_FMA_MIX_F32, &srcs));
        }
        if let Some((terms, [product, addend])) = self.fusable(value) {
            let [a, b, c] = terms.map(|term| self.float_source(term));
            return Some(
                self.out
                    .valu_wide(FMA[width], &[Src { neg: a.neg ^ product, ..a }, b, Src { neg: c.neg ^ addend, ..c }]),
            );
        }
        let a = self.float_source(operands[0]);
        let (opcode, b) = match op {
            Op::FAdd => (ADD[width], self.float_source(operands[1])),
            Op::FMul => (MUL[width], self.float_source(operands[1])),
            Op::FSub if width == 2 => (ADD[width], self.float_source(operands[1]).negated()),
            Op::FSub => ([Hw::V_SUB_F16, Hw::V_SUB_F32][width], self.float_source(operands[1])),
            MINNUM | MAXNUM => return Some(self.float_extreme(value, op, width)),
            Op::Intrinsic(Intrinsic::Canonicalize) => (MAX[width], a),
            Op::Intrinsic(Intrinsic::Ldexp) => {
                ([Hw::V_LDEXP_F16, Hw::V_LDEXP_F32, Hw::V_LDEXP_F64][width], self.exponent(operands[1], width)?.into())
            }
            Op::Intrinsic(intrinsic) => return Some(self.out.valu_wide(*direct_opcodes(intrinsic)?.get(width)?, &[a])),
            _ => return None,
        };
        Some(self.out.valu_wide(opcode, &[a, b]))
    }

    /// The exponent of `ldexp`. The 16-bit instruction reads 16 bits of it, so it is clamped first.
    fn exponent(&mut self, value: Value, width: usize) -> Option<Arg> {
        (8..=32).contains(&self.body.ty(value).bits()).then_some(())?;
        let exponent = self.extended(value, true);
        if width > 0 || self.fits_signed(value, 16) {
            return Some(exponent);
        }
        let [least, most] = [i16::MIN, i16::MAX].map(|bound| Arg::Const(bound as u32));
        Some(self.out.valu(Hw::V_MED3_I32, &[exponent, least, most]))
    }

    /// Works on the sign bit alone, as these must for a NaN too.
    fn change_sign(&mut self, value: Value, op: Op) -> Src {
        let operands = self.body.operands(value);
        let sign = Arg::Const(1 << ((self.body.ty(value).bits() - 1) % 32));
        let others = Arg::Const(!sign.constant().unwrap_or(0));
        let whole = self.src(operands[0]);
        let top = match op {
            Op::FNeg => self.bitwise(Op::Xor, whole.top(), sign),
            FABS => self.bitwise(Op::And, whole.top(), others),
            _ => {
                let donor = self.src(operands[1]).top();
                self.out.valu(Hw::V_BFI_B32, &[others, whole.top(), donor])
            }
        };
        if whole.len() == 2 { Src::pair(whole.low(), top) } else { top.into() }
    }

    /// Whether the value cannot be a signalling NaN, for which the hardware's minimum and maximum give NaN.
    pub fn is_quiet(&self, value: Value, depth: u32) -> bool {
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        let all = |operands: &[Value]| depth > 0 && operands.iter().all(|&operand| self.is_quiet(operand, depth - 1));
        match inst.op {
            Op::Const(bits) if inst.ty.is_float() => {
                let fraction_bits = inst.ty.bits() - 1 - EXPONENT_BITS[by_width(inst.ty.bits()).unwrap_or(0)];
                let exponent_and_quiet_bit = bits << (65 - inst.ty.bits()) >> (64 - inst.ty.bits() + fraction_bits);
                let is_signalling = exponent_and_quiet_bit + 2 == 1 << (inst.ty.bits() - fraction_bits);
                !(is_signalling && bits << (64 - fraction_bits) != 0)
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FpExt | Op::FpTrunc | Op::SiToFp | Op::UiToFp => true,
            Op::FNeg | FABS | Op::Intrinsic(Intrinsic::Copysign) | Op::LastValue => all(&operands[..1]),
            Op::Select => all(&operands[1..]),
            Op::Phi | Op::BuildVector => operands.len() <= 4 && all(operands),
            Op::ExtractElement => all(&operands[..1]),
            Op::Intrinsic(Intrinsic::Readlane | Intrinsic::Readfirstlane) => all(&operands[..1]),
            Op::Intrinsic(Intrinsic::UpdateDpp | Intrinsic::Permlanex16 | Intrinsic::Permlane16) => all(&operands[..2]),
            Op::Undef | Op::Zero | MINNUM | MAXNUM => true,
            Op::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd | Intrinsic::Canonicalize | Intrinsic::Ldexp) => true,
            Op::Intrinsic(intrinsic) => intrinsic.is_matrix() || direct_opcodes(intrinsic).is_some(),
            _ => false,
        }
    }

    pub fn needs_quieting(&self, user: Value, operand: Value) -> bool {
        let is_ieee =
            self.kernel.function.attributes.ieee_mode.unwrap_or(true) && !self.out.target.has(Feature::FIXED_NAN_RULES);
        is_ieee && !self.body[user].flags.contains(Flags::NNAN) && !self.is_quiet(operand, 3)
    }

    fn quiet_source(&mut self, user: Value, operand: Value, width: usize) -> Src {
        let src = self.float_source(operand);
        if self.needs_quieting(user, operand) { self.out.valu_wide(MAX[width], &[src, src]) } else { src }
    }

    /// A select that keeps a float if it lies beyond a constant and gives the constant otherwise, NaN included.
    pub fn bound_by_constant(&mut self, select: Value) -> Option<Src> {
        let &[condition, if_true, if_false] = self.body.operands(select) else { return None };
        let (Op::FCmp(test), &[kept, bound]) = (self.body[condition].op, self.body.operands(condition)) else {
            return None;
        };
        let (test, kept, bound) =
            if self.body.as_constant(kept).is_some() { (test.swapped(), bound, kept) } else { (test, kept, bound) };
        let keeps_if = if (if_true, if_false) == (kept, bound) { test } else { test.inverse() };
        let (width, bits) = (self.float_width(kept)?, self.body.as_constant(bound)?);
        let magnitude = bits << (65 - self.body.ty(bound).bits());
        let is_number = magnitude <= u64::MAX << (64 - EXPONENT_BITS[width]);
        // The hardware takes minus zero to be less than zero, and the comparison does not.
        let (row, is_exact) = match keeps_if {
            FloatTest::OGT => (MAX, magnitude != 0 || bits == 0),
            FloatTest::OLT => (MIN, magnitude != 0 || bits != 0),
            FloatTest::OGE => (MAX, magnitude != 0),
            FloatTest::OLE => (MIN, magnitude != 0),
            _ => return None,
        };
        let attributes = &self.kernel.function.attributes;
        let keeps_denormals = [attributes.denormals_f32, attributes.denormals_f16_f64] == [Denormals::Keep; 2];
        let is_match = [(kept, bound), (bound, kept)].contains(&(if_true, if_false)) && self.is_foldable(condition);
        (is_match && is_number && is_exact && keeps_denormals).then(|| {
            let srcs = [self.quiet_source(select, kept, width), self.float_source(bound)];
            self.out.valu_wide(row[width], &srcs)
        })
    }

    fn float_extreme(&mut self, value: Value, op: Op, width: usize) -> Src {
        let (a, b) = (self.body.operand(value, 0), self.body.operand(value, 1));
        let triples = if op == MINNUM { [Hw::V_MIN3_F16, Hw::V_MIN3_F32] } else { [Hw::V_MAX3_F16, Hw::V_MAX3_F32] };
        for (inner, other) in [(a, b), (b, a)] {
            if let (Some((x, y)), Some(&triple)) =
                (self.operands_of(op, inner).filter(|_| self.is_foldable(inner)), triples.get(width))
            {
                let srcs =
                    [(inner, x), (inner, y), (value, other)].map(|(user, each)| self.quiet_source(user, each, width));
                self.mark_fused(value);
                return self.out.valu_wide(triple, &srcs);
            }
        }
        let srcs = [a, b].map(|each| self.quiet_source(value, each, width));
        self.out.valu_wide(if op == MINNUM { MIN[width] } else { MAX[width] }, &srcs)
    }
}
