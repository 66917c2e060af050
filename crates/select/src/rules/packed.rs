//! Operations on pairs: two 16-bit values in a dword, or two floats in an aligned pair of registers.

use wavelift_ir::{Intrinsic, Op, Type, Value};
use wavelift_isa::{self as isa, Op as Hw, Operand};
use wavelift_mir::{Arg, Bank};

use super::float::{FABS, MAXNUM, MINNUM};
use crate::emit::Src;
use crate::selector::Selector;

const BOTH_SIGNS: u32 = 0x8000_8000;

/// Negates both halves of a packed source if asked to.
fn signed(src: Src, negate: bool) -> Src {
    Src { neg: src.neg ^ negate, abs: src.abs ^ negate, ..src }
}

impl Selector<'_> {
    pub fn packed_operation(&mut self, value: Value, op: Op) -> Option<Src> {
        let ty = self.body.ty(value);
        match (ty.lanes(), ty.element()) {
            (2, Type::F32) => self.float_pair_operation(value, op),
            (2, Type::F16) => self.half_pair_operation(value, op),
            (2, Type::I16) => self.integer_pair_operation(value, op),
            _ => None,
        }
    }

    /// A pair of 16-bit values. If both come from one dword, the instruction picks them from there.
    fn half_pair(&mut self, value: Value) -> Src {
        let ty = self.body.ty(value);
        let inner = self.strip_casts(value);
        match (self.body[inner].op, self.body.operands(inner)) {
            (Op::FNeg, &[negated]) if ty.is_float() && self.body.ty(inner) == ty => {
                return signed(self.half_pair(negated), true);
            }
            (Op::BuildVector, &[low, high]) => {
                let (low, high) = (self.field(low), self.field(high));
                if low.dword == high.dword && low.dword.reg().is_some() && (low.byte | high.byte) & 1 == 0 {
                    return Src { high: low.byte == 2, flip: high.byte == 0, ..low.dword.into() };
                }
            }
            _ => {}
        }
        let element = if ty.is_float() { isa::Type::F16 } else { isa::Type::U16 };
        match self.word(value) {
            Arg::Const(bits)
                if bits >> 16 == bits & 0xffff
                    && Operand::inline(bits.into(), element).is_some()
                    && (ty.is_float() || bits & 0xffff <= 64) =>
            {
                Src { flip: true, ..(bits & 0xffff).into() }
            }
            dword => dword.into(),
        }
    }

    fn half_pair_operation(&mut self, value: Value, op: Op) -> Option<Src> {
        let operands = self.body.operands(value);
        if let Some((terms, [product, addend])) = self.fusable(value) {
            let [a, b, c] = terms.map(|term| self.half_pair(term));
            return Some(self.out.valu_wide(Hw::V_PK_FMA_F16, &[signed(a, product), b, signed(c, addend)]));
        }
        if let Op::FNeg | FABS = op {
            let (logic, mask) = if op == FABS { (Op::And, !BOTH_SIGNS) } else { (Op::Xor, BOTH_SIGNS) };
            let dword = self.word(operands[0]);
            return Some(self.bitwise(logic, dword, Arg::Const(mask)).into());
        }
        let opcode = match op {
            Op::FAdd | Op::FSub => Hw::V_PK_ADD_F16,
            Op::FMul => Hw::V_PK_MUL_F16,
            MINNUM => Hw::V_PK_MIN_F16,
            MAXNUM => Hw::V_PK_MAX_F16,
            _ => return None,
        };
        let [a, b] = [operands[0], operands[1]].map(|operand| {
            let src = self.half_pair(operand);
            let quiets = matches!(op, MINNUM | MAXNUM) && self.needs_quieting(value, operand);
            if quiets { self.out.valu_wide(Hw::V_PK_MAX_F16, &[src, src]) } else { src }
        });
        Some(self.out.valu_wide(opcode, &[a, signed(b, op == Op::FSub)]))
    }

    fn integer_pair_operation(&mut self, value: Value, op: Op) -> Option<Src> {
        let operands = self.body.operands(value);
        let scalar = [(Op::Add, Hw::S_ADD_I32), (Op::Sub, Hw::S_SUB_I32), (Op::Mul, Hw::S_MUL_I32)];
        if let Some(&(_, scalar)) =
            scalar.iter().find(|row| row.0 == op).filter(|_| !operands.iter().any(|&each| self.in_vgprs(each)))
        {
            // Half by half, so that what follows can stay on the scalar unit too.
            let low = [0, 1].map(|at| self.word(operands[at]));
            let high = low.map(|pair| self.shift_right(pair, Arg::Const(16)));
            let [low, high] = [low, high].map(|[a, b]| self.out.salu(scalar, a, b));
            return Some(self.out.salu(Hw::S_PACK_LL_B32_B16, low, high).into());
        }
        let opcode = match op {
            Op::Add => Hw::V_PK_ADD_U16,
            Op::Sub => Hw::V_PK_SUB_U16,
            Op::Mul => Hw::V_PK_MUL_LO_U16,
            Op::Shl => Hw::V_PK_LSHLREV_B16,
            Op::LShr => Hw::V_PK_LSHRREV_B16,
            Op::AShr => Hw::V_PK_ASHRREV_I16,
            Op::Intrinsic(Intrinsic::Smin) => Hw::V_PK_MIN_I16,
            Op::Intrinsic(Intrinsic::Smax) => Hw::V_PK_MAX_I16,
            Op::Intrinsic(Intrinsic::Umin) => Hw::V_PK_MIN_U16,
            Op::Intrinsic(Intrinsic::Umax) => Hw::V_PK_MAX_U16,
            _ => return None,
        };
        let [a, b] = [0, 1].map(|index| self.half_pair(self.body.operand(value, index)));
        Some(self.out.valu_wide(opcode, &if matches!(op, Op::Shl | Op::LShr | Op::AShr) { [b, a] } else { [a, b] }))
    }

    /// The two floats of a pair, each with its sign changes.
    fn float_pair(&mut self, value: Value) -> [Src; 2] {
        match (self.body[value].op, self.body.operands(value)) {
            (Op::BuildVector, &[low, high]) => [low, high].map(|each| self.float_source(each)),
            _ => {
                let dwords = self.stored(value);
                [dwords[0].into(), dwords[1].into()]
            }
        }
    }

    /// Whether a packed instruction can read the two floats with no copy.
    fn is_packable(&self, [low, high]: [Src; 2]) -> bool {
        let (a, b) = (low.low(), high.low());
        let are_constant = low.constant().is_some() && high.constant().is_some();
        !low.abs && !high.abs && (a == b || are_constant || self.out.can_pair(a, b) || self.out.can_pair(b, a))
    }

    fn pack_floats(&mut self, [low, high]: [Src; 2]) -> Src {
        let (a, b) = (low.low(), high.low());
        let is_inline = low.constant().is_some_and(|bits| Operand::inline(bits, isa::Type::F32).is_some());
        let pair = if a == b && is_inline {
            Src { flip: true, ..Src::pair(a, b) }
        } else if a == b {
            let a = if a.reg().is_some() { a } else { self.out.in_bank(a, Bank::Scalar) };
            match self.out.is_upper(a) {
                true => Src { high: true, ..Src::pair(Arg::Undef, a) },
                false => Src { flip: true, ..Src::pair(a, Arg::Undef) },
            }
        } else if self.out.can_pair(a, b) || !self.out.can_pair(b, a) {
            Src::pair(a, b)
        } else {
            Src { high: true, flip: true, ..Src::pair(b, a) }
        };
        Src { neg: low.neg, abs: high.neg, ..pair }
    }

    /// One packed instruction, or two plain ones where a pair would first have to be put together.
    fn float_pair_operation(&mut self, value: Value, op: Op) -> Option<Src> {
        let operands = self.body.operands(value);
        let (terms, signs, [packed, plain]): (&[Value], _, _) = match (&self.fusable(value), op) {
            (Some((terms, signs)), _) => (&{ *terms }, [signs[0], false, signs[1]], [Hw::V_PK_FMA_F32, Hw::V_FMA_F32]),
            (_, Op::FAdd | Op::FSub) => (operands, [false, op == Op::FSub, false], [Hw::V_PK_ADD_F32, Hw::V_ADD_F32]),
            (_, Op::FMul) => (operands, [false; 3], [Hw::V_PK_MUL_F32, Hw::V_MUL_F32]),
            _ => return None,
        };
        let signed_pair =
            |(&term, negate): (&Value, bool)| self.float_pair(term).map(|src| Src { neg: src.neg ^ negate, ..src });
        let pairs: smallvec::SmallVec<[[Src; 2]; 3]> = terms.iter().zip(signs).map(signed_pair).collect();
        if pairs.iter().all(|&pair| self.is_packable(pair)) {
            let srcs: smallvec::SmallVec<[Src; 3]> = pairs.iter().map(|&pair| self.pack_floats(pair)).collect();
            return Some(self.out.valu_wide(packed, &srcs));
        }
        let [low, high] = [0, 1].map(|lane| {
            let srcs: smallvec::SmallVec<[Src; 3]> = pairs.iter().map(|pair| pair[lane]).collect();
            self.out.valu_wide(plain, &srcs).low()
        });
        Some(Src::pair(low, high))
    }
}
