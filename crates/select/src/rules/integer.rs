//! Integers of 8, 16 and 32 bits. The narrow ones use 32-bit instructions, and are extended only where the bits above
//! them would change the result.

use wavelift_ir::{Flags, Intrinsic, Op, Value};
use wavelift_isa::Op as Hw;
use wavelift_mir::{Arg, InstFlags};

use super::Rule;
use crate::emit::{Extras, Src};
use crate::selector::{Field, Rest, Selector};

const SMIN: Op = Op::Intrinsic(Intrinsic::Smin);
const SMAX: Op = Op::Intrinsic(Intrinsic::Smax);
const UMIN: Op = Op::Intrinsic(Intrinsic::Umin);
const UMAX: Op = Op::Intrinsic(Intrinsic::Umax);

/// `outer(inner(a, b), c)` as one instruction with the sources a, b and c. All but the shift commute.
const FUSIONS: &[(Op, Op, Hw)] = &[
    (Op::Add, Op::Shl, Hw::V_LSHL_ADD_U32),
    (Op::Add, Op::Add, Hw::V_ADD3_U32),
    (Op::Add, Op::Xor, Hw::V_XAD_U32),
    (Op::Or, Op::Shl, Hw::V_LSHL_OR_B32),
    (Op::Or, Op::And, Hw::V_AND_OR_B32),
    (Op::Or, Op::Or, Hw::V_OR3_B32),
    (Op::Xor, Op::Xor, Hw::V_XOR3_B32),
    (Op::Shl, Op::Add, Hw::V_ADD_LSHL_U32),
    (SMIN, SMIN, Hw::V_MIN3_I32),
    (SMAX, SMAX, Hw::V_MAX3_I32),
    (UMIN, UMIN, Hw::V_MIN3_U32),
    (UMAX, UMAX, Hw::V_MAX3_U32),
    (SMIN, SMAX, Hw::V_MAXMIN_I32),
    (SMAX, SMIN, Hw::V_MINMAX_I32),
];

const SCALAR_SHIFT_ADDS: [Hw; 4] = [Hw::S_LSHL1_ADD_U32, Hw::S_LSHL2_ADD_U32, Hw::S_LSHL3_ADD_U32, Hw::S_LSHL4_ADD_U32];

impl Selector<'_> {
    pub fn is_non_negative(&self, value: Value) -> bool {
        self.fits_unsigned(value, self.body.ty(value).bits() - 1)
    }

    pub fn fits_unsigned(&self, value: Value, bits: u32) -> bool {
        self.known(value).active_bits() <= bits
    }

    pub fn fits_signed(&self, value: Value, bits: u32) -> bool {
        self.known(value).signed_bits() <= bits
    }

    /// Whether the value is an instance of `op`, counting the ways in which a sum can be written.
    pub fn acts_as(&self, value: Value, op: Op) -> bool {
        let inst = &self.body[value];
        let is_sum = inst.op == Op::PtrAdd || inst.op == Op::Or && inst.flags.contains(Flags::DISJOINT);
        inst.op == op || op == Op::Add && is_sum
    }

    pub fn select_integer(&mut self, value: Value, op: Op) -> Rule {
        let merges = matches!(op, Op::Or | Op::Xor)
            && self.merged_bits(op, self.body.operand(value, 0), self.body.operand(value, 1)).is_some();
        let (dword, rest) = match if merges { None } else { self.fuse(value) } {
            Some(fused) => (fused, Rest::Unknown),
            None => self.integer_operation(value, op)?,
        };
        self.define_field(value, Field { dword, byte: 0, rest });
        Some(())
    }

    /// The instruction for a product of 24-bit numbers, if that is enough: the plain one and the one that adds.
    fn short_product(&self, a: Value, b: Value) -> Option<[Hw; 2]> {
        if self.body.ty(a).bits() <= 16 || self.fits_unsigned(a, 24) && self.fits_unsigned(b, 24) {
            return Some([Hw::V_MUL_U32_U24, Hw::V_MAD_U32_U24]);
        }
        (self.fits_signed(a, 24) && self.fits_signed(b, 24)).then_some([Hw::V_MUL_I32_I24, Hw::V_MAD_I32_I24])
    }

    /// A factor of a 24-bit product, from before it was cut down to the bits that the instruction reads.
    fn short_factor(&mut self, factor: Value) -> Arg {
        let masked = self.with_constant(Op::And, factor).filter(|&(_, mask)| mask as u32 == 0xff_ffff);
        let lowered =
            self.with_constant(Op::AShr, factor).filter(|&(_, down)| down == 8 && self.body.ty(factor).bits() == 32);
        let extended = lowered.and_then(|(raised, _)| self.with_constant(Op::Shl, raised)).filter(|&(_, up)| up == 8);
        self.word(masked.or(extended).map_or(factor, |(whole, _)| whole))
    }

    /// A product on the vector unit that needs no full multiplication, which takes four times as long on some.
    fn cheap_product(&mut self, a: Value, b: Value) -> Option<Arg> {
        (self.in_vgprs(a) || self.in_vgprs(b)).then_some(())?;
        if let Some([op, _]) = self.short_product(a, b) {
            let factors = [a, b].map(|factor| self.short_factor(factor));
            return Some(self.out.valu(op, &factors));
        }
        let less_one = (self.body.as_constant(b)? as u32).wrapping_sub(1);
        less_one.is_power_of_two().then(|| {
            let x = self.word(a);
            self.out.valu(Hw::V_LSHL_ADD_U32, &[x, Arg::Const(less_one.ilog2()), x])
        })
    }

    /// For an `and` or an `or`: what one operand is the complement of, and the other operand.
    pub fn inverted_operand(&self, op: Op, a: Value, b: Value) -> Option<(Value, Value)> {
        let complement = |(operand, other): (Value, Value)| {
            let (inverted, ones) = self.operands_of(Op::Xor, operand)?;
            let is_worth_it = self.is_foldable(operand) && self.in_vgprs(inverted) >= self.in_vgprs(other);
            (self.body.as_signed(ones) == Some(-1) && is_worth_it).then_some((inverted, other))
        };
        complement((a, b)).or_else(|| complement((b, a))).filter(|_| self.merged_bits(op, a, b).is_none())
    }

    /// `a & !b` or `a | !b`.
    pub fn bitwise_with_inverse(&mut self, op: Op, a: Arg, b: Arg) -> Arg {
        match (op, self.out.any_vector(&[a, b])) {
            (Op::And, true) => self.out.valu(Hw::V_BFI_B32, &[b, Arg::Const(0), a]),
            (Op::And, false) => self.out.salu(Hw::S_AND_NOT1_B32, a, b),
            (_, true) => self.out.valu(Hw::V_BFI_B32, &[b, a, Arg::Const(u32::MAX)]),
            (_, false) => self.out.salu(Hw::S_OR_NOT1_B32, a, b),
        }
    }

    /// The low dword of the operation, if one instruction can do it together with an operand's.
    pub fn fuse(&mut self, value: Value) -> Option<Arg> {
        let &[first, second] = self.body.operands(value) else { return None };
        let bits = self.body.ty(value).bits();
        let orders = [(first, second), (second, first)];
        for (inner, other) in orders.into_iter().take(if self.body[value].op == Op::Shl { 1 } else { 2 }) {
            let &[a, b] = self.body.operands(inner) else { continue };
            if !self.is_foldable(inner) || self.body[inner].op == Op::Phi || self.body.ty(a).bits() != bits {
                continue;
            }
            let args = [a, b, other].map(|each| self.field(each));
            if args.iter().any(|field| field.byte != 0) {
                continue;
            }
            let args = [self.word(a), self.word(b), self.word(other)];
            let shifts_little = |of: Value| {
                self.body[of].op != Op::Shl || bits <= 32 || self.fits_unsigned(self.body.operand(of, 1), 5)
            };
            if !shifts_little(inner) || !shifts_little(value) {
                continue;
            }
            if !self.out.any_vector(&args) {
                match (self.acts_as(value, Op::Add), self.with_constant(Op::Shl, inner)) {
                    (true, Some((_, amount @ 1..=4))) => {
                        return Some(self.out.salu(SCALAR_SHIFT_ADDS[amount as usize - 1], args[0], args[2]));
                    }
                    _ => continue,
                }
            }
            let matches = |&&(outer, wanted, op): &&(Op, Op, Hw)| {
                let is_exact = bits == 32 || !matches!(outer, Op::Intrinsic(_));
                self.acts_as(value, outer) && self.acts_as(inner, wanted) && is_exact && self.out.target.supports(op)
            };
            let multiplies = self.acts_as(value, Op::Add) && self.body[inner].op == Op::Mul;
            let mad = multiplies.then(|| self.short_product(a, b)).flatten().map(|ops| ops[1]);
            let op = mad.or_else(|| FUSIONS.iter().find(matches).map(|fusion| fusion.2));
            let args = if mad.is_some() { [self.short_factor(a), self.short_factor(b), args[2]] } else { args };
            if let Some(op) =
                op.filter(|_| self.out.fit_bus(&args) && self.out.any_vector(&args[..2]) && args[2] != Arg::Const(0))
            {
                self.mark_fused(value);
                return Some(self.out.valu(op, &args));
            }
        }
        None
    }

    /// The operation on the operands' low dwords.
    pub fn integer_operation(&mut self, value: Value, op: Op) -> Option<(Arg, Rest)> {
        let operands = self.body.operands(value);
        let (a, b) = (*operands.first()?, *operands.last()?);
        let result = match op {
            Op::And | Op::Or if let Some((inverted, other)) = self.inverted_operand(op, a, b) => {
                let (inverted, other) = (self.word(inverted), self.word(other));
                self.mark_fused(value);
                self.bitwise_with_inverse(op, other, inverted)
            }
            Op::Mul if let Some(product) = self.cheap_product(a, b) => product,
            Op::And => return Some(self.and(a, b)),
            Op::LShr => return Some((self.shift_down(a, b, false), Rest::Zeros)),
            Op::AShr => return Some((self.shift_down(a, b, true), Rest::Signs)),
            SMIN | SMAX | UMIN | UMAX => return Some(self.extreme(op, a, b)),
            Op::Shl => self.shift_up(a, b),
            Op::Or | Op::Xor if let Some(terms) = self.merged_bits(op, a, b) => {
                let args = terms.map(|term| self.word(term));
                self.mark_fused(value);
                self.out.valu(Hw::V_BFI_B32, &args)
            }
            Op::Intrinsic(intrinsic) => self.integer_intrinsic(intrinsic, operands)?,
            _ => {
                let (x, y) = (self.word(a), self.word(b));
                match op {
                    Op::Add | Op::PtrAdd => self.add32(x, y),
                    Op::Sub => self.alu(Hw::S_SUB_I32, Hw::V_SUB_NC_U32, x, y),
                    Op::Mul => self.alu(Hw::S_MUL_I32, Hw::V_MUL_LO_U32, x, y),
                    Op::UMulHigh => self.alu(Hw::S_MUL_HI_U32, Hw::V_MUL_HI_U32, x, y),
                    Op::SMulHigh => self.alu(Hw::S_MUL_HI_I32, Hw::V_MUL_HI_I32, x, y),
                    Op::Or | Op::Xor => self.bitwise(op, x, y),
                    _ => return None,
                }
            }
        };
        Some((result, Rest::Unknown))
    }

    fn and(&mut self, a: Value, b: Value) -> (Arg, Rest) {
        let Some(mask) = self.body.as_constant(b).map(|mask| mask as u32) else {
            let (x, y) = (self.word(a), self.word(b));
            return (self.bitwise(Op::And, x, y), Rest::Unknown);
        };
        let bits = self.body.ty(a).bits().min(32);
        let shifted = self.with_constant(Op::LShr, a).or_else(|| self.with_constant(Op::AShr, a));
        let (source, start) =
            shifted.filter(|&(_, start)| start + u64::from(mask.count_ones()) <= bits.into()).unwrap_or((a, 0));
        let Field { dword, byte, .. } = self.field(source);
        let start = start as u32 + 8 * u32::from(byte);
        if mask != 0 && mask & mask.wrapping_add(1) == 0 && start > 0 {
            return (self.extract_bits(dword, start, mask.count_ones(), false), Rest::Zeros);
        }
        let x = self.word(a);
        (self.bitwise(Op::And, x, Arg::Const(mask)), Rest::Zeros)
    }

    /// Matches the two ways to write "these bits from one value, the others from another": the mask and the two values.
    pub fn merged_bits(&self, op: Op, a: Value, b: Value) -> Option<[Value; 3]> {
        self.merged_bits_in_order(op, a, b).or_else(|| self.merged_bits_in_order(op, b, a))
    }

    fn merged_bits_in_order(&self, op: Op, first: Value, second: Value) -> Option<[Value; 3]> {
        let (x, y) = self.operands_of(Op::And, first).filter(|_| self.is_foldable(first) && self.in_vgprs(first))?;
        let (mask, ones, zeros) = if op == Op::Xor {
            // ((a ^ b) & mask) ^ b
            [(x, y), (y, x)].into_iter().find_map(|(difference, mask)| {
                let (a, b) = self.operands_of(Op::Xor, difference).filter(|_| self.is_foldable(difference))?;
                [(a, b), (b, a)].into_iter().find(|pair| pair.1 == second).map(|(a, b)| (mask, a, b))
            })?
        } else {
            // (a & mask) | (b & !mask)
            let (z, w) = self.operands_of(Op::And, second).filter(|_| self.is_foldable(second))?;
            let is_inverse = |mask: Value, other: Value| match self.operands_of(Op::Xor, other) {
                Some((inverted, ones)) => inverted == mask && self.body.as_signed(ones) == Some(-1),
                None => self.body.as_signed(mask).is_some_and(|bits| self.body.as_signed(other) == Some(!bits)),
            };
            let choices = [(x, y, z, w), (x, y, w, z), (y, x, z, w), (y, x, w, z)];
            choices
                .into_iter()
                .find(|&(_, mask, _, other)| is_inverse(mask, other))
                .map(|(a, mask, b, _)| (mask, a, b))?
        };
        Some([mask, ones, zeros])
    }

    fn shift_up(&mut self, a: Value, b: Value) -> Arg {
        let (bits, amount) = (self.body.ty(a).bits().min(32), self.word(b));
        // An extension is not needed if the shift drops all the bits that it adds.
        let narrow = matches!(self.body[a].op, Op::ZExt | Op::SExt).then(|| self.body.operand(a, 0));
        let drops = |&narrow: &Value| {
            let width = self.body.ty(narrow).bits();
            width > 1 && amount.constant().is_some_and(|amount| amount < 32 && amount + width >= bits)
        };
        let source = narrow.filter(drops).unwrap_or(a);
        match (self.field(source), amount) {
            (Field { dword, byte: byte @ 1.., .. }, Arg::Const(amount)) if amount == 8 * u32::from(byte) => {
                self.bitwise(Op::And, dword, Arg::Const(u32::MAX << amount))
            }
            _ => {
                let dword = self.word(source);
                self.shift_left(dword, amount)
            }
        }
    }

    fn shift_down(&mut self, a: Value, b: Value, signed: bool) -> Arg {
        let bits = self.body.ty(a).bits().min(32);
        if let Some(amount) = self.body.as_constant(b).filter(|&amount| amount < bits.into()) {
            let raised = self.with_constant(Op::Shl, a).filter(|&(_, up)| up <= amount && self.body.ty(a).bits() <= 32);
            let (source, up) = raised.unwrap_or((a, 0));
            let Field { dword, byte, .. } = self.field(source);
            return self.extract_bits(dword, (amount - up) as u32 + 8 * u32::from(byte), bits - amount as u32, signed);
        }
        let (dword, amount) = (self.extended(a, signed), self.word(b));
        if signed { self.shift_right_signed(dword, amount) } else { self.shift_right(dword, amount) }
    }

    fn extreme(&mut self, op: Op, a: Value, b: Value) -> (Arg, Rest) {
        let (scalar, vector, rest) = match op {
            SMIN => (Hw::S_MIN_I32, Hw::V_MIN_I32, Rest::Signs),
            SMAX => (Hw::S_MAX_I32, Hw::V_MAX_I32, Rest::Signs),
            UMIN => (Hw::S_MIN_U32, Hw::V_MIN_U32, Rest::Zeros),
            _ => (Hw::S_MAX_U32, Hw::V_MAX_U32, Rest::Zeros),
        };
        let [x, y] = [a, b].map(|operand| self.extended(operand, rest == Rest::Signs));
        (self.alu(scalar, vector, x, y), rest)
    }

    fn integer_intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Option<Arg> {
        (self.body.ty(operands[0]).bits() == 32).then_some(())?;
        let x = self.word(operands[0]);
        let saturating = |this: &mut Self, op| {
            let (y, extras) = (this.word(operands[1]), Extras { clamp: true, ..Extras::default() });
            this.out.valu_with(op, &[x.into(), y.into()], extras).0.low()
        };
        Some(match intrinsic {
            Intrinsic::Ctlz | Intrinsic::Cttz => {
                let count = match intrinsic {
                    Intrinsic::Ctlz => self.unary(Hw::S_CLZ_I32_U32, Hw::V_CLZ_I32_U32, x),
                    _ => self.unary(Hw::S_CTZ_I32_B32, Hw::V_CTZ_I32_B32, x),
                };
                // The hardware gives all ones for zero.
                let zero_is_poison = self.body.as_constant(operands[1]) == Some(1);
                if zero_is_poison { count } else { self.alu(Hw::S_MIN_U32, Hw::V_MIN_U32, count, Arg::Const(32)) }
            }
            Intrinsic::Ctpop if self.out.is_vector(x) => self.out.valu(Hw::V_BCNT_U32_B32, &[x, Arg::Const(0)]),
            Intrinsic::Ctpop => self.out.salu_wide(Hw::S_BCNT1_I32_B32, &[x.into()]).low(),
            Intrinsic::Bitreverse => self.unary(Hw::S_BREV_B32, Hw::V_BFREV_B32, x),
            Intrinsic::Bswap => self.gather_bytes([3, 2, 1, 0].map(|byte| Some((x, byte)))),
            Intrinsic::Abs if self.out.is_vector(x) => {
                let negated = self.out.valu(Hw::V_SUB_NC_U32, &[Arg::Const(0), x]);
                self.out.valu(Hw::V_MAX_I32, &[x, negated])
            }
            Intrinsic::Abs => self.out.salu_wide(Hw::S_ABS_I32, &[x.into()]).low(),
            Intrinsic::Fshr => {
                let (low, amount) = (self.word(operands[1]), self.word(operands[2]));
                self.funnel_shift(Src::pair(low, x), amount)
            }
            Intrinsic::UsubSat if !operands.iter().any(|&each| self.in_vgprs(each)) => {
                let y = self.word(operands[1]);
                let difference = self.out.new_regs(wavelift_mir::Bank::Scalar, 1);
                let subtract = self.out.ready(Hw::S_SUB_U32, &[x.into(), y.into()]);
                let choose = self.out.ready(Hw::S_CSELECT_B32, &[0.into(), difference[0].into()]);
                self.out.emit_into(subtract, &difference, InstFlags::empty());
                self.out.emit(choose, InstFlags::GLUED).low()
            }
            Intrinsic::UaddSat => saturating(self, Hw::V_ADD_NC_U32),
            Intrinsic::UsubSat => saturating(self, Hw::V_SUB_NC_U32),
            Intrinsic::SaddSat => saturating(self, Hw::V_ADD_NC_I32),
            Intrinsic::SsubSat => saturating(self, Hw::V_SUB_NC_I32),
            _ => return None,
        })
    }

    /// The low dword of a pair shifted right by the low five bits of `amount`.
    pub fn funnel_shift(&mut self, pair: Src, amount: Arg) -> Arg {
        if self.out.any_vector(&[pair.low(), pair.top(), amount]) {
            return self.out.valu(Hw::V_ALIGNBIT_B32, &[pair.top(), pair.low(), amount]);
        }
        let amount = self.bitwise(Op::And, amount, Arg::Const(31));
        self.out.salu_wide(Hw::S_LSHR_B64, &[pair, amount.into()]).low()
    }
}
