//! Integers and pointers of 64 bits. A high dword that is known to be zero is a constant, and costs nothing.

use wavelift_ir::{Op, Value};
use wavelift_isa::{Op as Hw, Operand, Type};
use wavelift_mir::Arg;

use crate::emit::{Extras, Src};
use crate::selector::Selector;

const ZERO: Arg = Arg::Const(0);
/// The largest shift that `v_lshl_add_u64` does.
const MOST_SHIFT_BEFORE_ADD: u64 = 4;

impl Selector<'_> {
    pub fn wide_operation(&mut self, value: Value, op: Op) -> Option<Src> {
        let &[a, b] = self.body.operands(value) else { return None };
        if self.fits_unsigned(value, 32) && self.low_dwords_suffice(op, a, b) {
            let low = self.fuse(value).or_else(|| Some(self.integer_operation(value, op)?.0))?;
            return Some(Src::pair(low, ZERO));
        }
        let (x, y) = (self.src(a), self.src(b));
        Some(match op {
            Op::Or | Op::Xor if let Some(terms) = self.merged_bits(op, a, b) => {
                let [mask, ones, zeros] = terms.map(|term| self.src(term));
                let low = self.out.valu(Hw::V_BFI_B32, &[mask.low(), ones.low(), zeros.low()]);
                Src::pair(low, self.out.valu(Hw::V_BFI_B32, &[mask.top(), ones.top(), zeros.top()]))
            }
            Op::And | Op::Or
                if let Some((inverted, other)) =
                    self.inverted_operand(op, a, b).filter(|_| self.in_vgprs(a) || self.in_vgprs(b)) =>
            {
                let (x, y) = (self.src(other), self.src(inverted));
                Src::pair(
                    self.bitwise_with_inverse(op, x.low(), y.low()),
                    self.bitwise_with_inverse(op, x.top(), y.top()),
                )
            }
            Op::Add | Op::PtrAdd => self.sum(a, b),
            Op::Sub => self.with_carry([Hw::S_SUB_U32, Hw::S_SUBB_U32], [Hw::V_SUB_CO_U32, Hw::V_SUB_CO_CI_U32], x, y),
            Op::Mul => self.product(a, b, Src::constant64(0)),
            Op::And | Op::Or | Op::Xor => self.wide_bitwise(op, x, y),
            Op::Shl | Op::LShr | Op::AShr => self.wide_shift(op, x, y.low()),
            _ => return None,
        })
    }

    /// Whether the low dword of the result depends only on those of the operands.
    fn low_dwords_suffice(&self, op: Op, a: Value, b: Value) -> bool {
        match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => true,
            Op::Shl => self.fits_unsigned(b, 5),
            Op::LShr => self.fits_unsigned(b, 5) && self.fits_unsigned(a, 32),
            _ => false,
        }
    }

    fn sum(&mut self, a: Value, b: Value) -> Src {
        for (term, other) in [(b, a), (a, b)] {
            let addend = self.src(other);
            if !self.in_vgprs(term) || self.home(term) != self.block {
                continue;
            }
            if let Some((x, y)) = self.operands_of(Op::Mul, term).filter(|_| self.is_foldable(term)) {
                return self.product(x, y, addend);
            }
            let Some((index, amount @ ..31)) = self.with_constant(Op::Shl, term) else { continue };
            let can_shift = amount <= MOST_SHIFT_BEFORE_ADD && self.out.target.supports(Hw::V_LSHL_ADD_U64);
            let is_extension = matches!(self.body[index].op, Op::ZExt | Op::SExt) || self.fits_unsigned(index, 32);
            let index_src = self.src(index);
            if let Some(op) = self.widening_multiply(index, index).filter(|_| is_extension && self.is_foldable(term)) {
                return self.out.valu_wide(op, &[index_src.low().into(), (1 << amount).into(), addend]);
            } else if can_shift {
                return self.out.valu_wide(Hw::V_LSHL_ADD_U64, &[index_src, (amount as u32).into(), addend]);
            }
        }
        let (x, y) = (self.src(a), self.src(b));
        self.add64(x, y)
    }

    pub fn add64(&mut self, a: Src, b: Src) -> Src {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Src::constant64(a.wrapping_add(b)),
            (Some(_), None) if b.low() != ZERO => self.add64(b, a),
            (_, Some(0)) => a,
            _ if a.low() == ZERO && b.low() != ZERO => self.add64(b, a),
            _ if b.low() == ZERO => Src::pair(a.low(), self.add32(a.top(), b.top())),
            _ if self.out.target.supports(Hw::V_LSHL_ADD_U64)
                && self.out.any_vector(&[a.args(), b.args()].concat()) =>
            {
                self.out.valu_wide(Hw::V_LSHL_ADD_U64, &[a, 0.into(), b])
            }
            _ => self.with_carry([Hw::S_ADD_U32, Hw::S_ADDC_U32], [Hw::V_ADD_CO_U32, Hw::V_ADD_CO_CI_U32], a, b),
        }
    }

    fn with_carry(&mut self, scalar: [Hw; 2], [first, second]: [Hw; 2], a: Src, b: Src) -> Src {
        if !self.out.any_vector(a.args()) && !self.out.any_vector(b.args()) {
            let whole = if scalar[0] == Hw::S_ADD_U32 { Hw::S_ADD_NC_U64 } else { Hw::S_SUB_NC_U64 };
            if self.out.target.supports(whole) && self.is_whole(a) && self.is_whole(b) {
                return self.out.salu_wide(whole, &[a, b]);
            }
            return self.out.salu_with_carry(scalar, a, b);
        }
        let extras = Extras { wants_carry: true, ..Extras::default() };
        let (low, carry) = self.out.valu_with(first, &[a.low().into(), b.low().into()], extras);
        Src::pair(low.low(), self.out.valu_wide(second, &[a.top().into(), b.top().into(), carry]).low())
    }

    /// The multiply-add that gives the whole product from the low dwords, if one does.
    fn widening_multiply(&self, a: Value, b: Value) -> Option<Hw> {
        if self.fits_unsigned(a, 32) && self.fits_unsigned(b, 32) {
            return Some(Hw::V_MAD_U64_U32);
        }
        (self.fits_signed(a, 32) && self.fits_signed(b, 32)).then_some(Hw::V_MAD_I64_I32)
    }

    /// `a * b + addend`. The addend is zero if the factors are scalar.
    fn product(&mut self, a: Value, b: Value, addend: Src) -> Src {
        let (x, y, widening) = (self.src(a), self.src(b), self.widening_multiply(a, b));
        let is_scalar =
            |this: &Self| !this.out.any_vector(&[x.args(), y.args()].concat()) && addend.constant() == Some(0);
        if self.out.target.supports(Hw::S_MUL_U64) && widening.is_none() && is_scalar(self) {
            return self.out.salu_wide(Hw::S_MUL_U64, &[x, y]);
        }
        let whole = if self.out.any_vector(&[x.low(), y.low()]) || addend.constant() != Some(0) {
            self.out.valu_wide(widening.unwrap_or(Hw::V_MAD_U64_U32), &[x.low().into(), y.low().into(), addend])
        } else {
            let high = if widening == Some(Hw::V_MAD_I64_I32) { Hw::S_MUL_HI_I32 } else { Hw::S_MUL_HI_U32 };
            Src::pair(self.out.salu(Hw::S_MUL_I32, x.low(), y.low()), self.out.salu(high, x.low(), y.low()))
        };
        let mut terms = smallvec::SmallVec::<[Arg; 3]>::from_elem(whole.top(), 1);
        for (low, high) in [(x.low(), y.top()), (y.low(), x.top())] {
            if widening.is_none() && low != ZERO && high != ZERO {
                terms.push(self.alu(Hw::S_MUL_I32, Hw::V_MUL_LO_U32, low, high));
            }
        }
        let high = match terms[..] {
            [_, _, _] if terms.iter().all(|&term| self.out.is_vector(term)) => self.out.valu(Hw::V_ADD3_U32, &terms),
            _ => terms.iter().fold(ZERO, |sum, &term| self.add32(sum, term)),
        };
        Src::pair(whole.low(), high)
    }

    /// Whether a 64-bit instruction can read the value with no move.
    pub fn is_whole(&self, src: Src) -> bool {
        src.constant()
            .map_or_else(|| self.out.can_pair(src.low(), src.top()), |bits| Operand::inline(bits, Type::U64).is_some())
    }

    fn wide_bitwise(&mut self, op: Op, a: Src, b: Src) -> Src {
        if !self.out.any_vector(a.args()) && !self.out.any_vector(b.args()) && self.is_whole(a) && self.is_whole(b) {
            let op = match op {
                Op::And => Hw::S_AND_B64,
                Op::Or => Hw::S_OR_B64,
                _ => Hw::S_XOR_B64,
            };
            return self.out.salu_wide(op, &[a, b]);
        }
        Src::pair(self.bitwise(op, a.low(), b.low()), self.bitwise(op, a.top(), b.top()))
    }

    fn wide_shift(&mut self, op: Op, value: Src, amount: Arg) -> Src {
        let (low, high) = (value.low(), value.top());
        match (op, amount.constant().map(|amount| amount % 64)) {
            (_, Some(0)) => value,
            (Op::Shl, Some(far @ 32..)) => Src::pair(ZERO, self.shift_left(low, Arg::Const(far - 32))),
            (Op::LShr, Some(far @ 32..)) => Src::pair(self.shift_right(high, Arg::Const(far - 32)), ZERO),
            (_, Some(far @ 32..)) => Src::pair(
                self.shift_right_signed(high, Arg::Const(far - 32)),
                self.shift_right_signed(high, Arg::Const(31)),
            ),
            (Op::Shl, Some(near)) if high == ZERO => {
                Src::pair(self.shift_left(low, amount), self.shift_right(low, Arg::Const(32 - near)))
            }
            _ => {
                let [scalar, vector] = match op {
                    Op::Shl => [Hw::S_LSHL_B64, Hw::V_LSHLREV_B64],
                    Op::LShr => [Hw::S_LSHR_B64, Hw::V_LSHRREV_B64],
                    _ => [Hw::S_ASHR_I64, Hw::V_ASHRREV_I64],
                };
                match self.out.any_vector(&[low, high, amount]) {
                    true => self.out.valu_wide(vector, &[amount.into(), value]),
                    false => self.out.salu_wide(scalar, &[value, amount.into()]),
                }
            }
        }
    }
}
