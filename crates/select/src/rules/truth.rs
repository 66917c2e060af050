//! Truth values: comparisons, logic and selects.
//!
//! Every truth value is a lane mask. A comparison that the scalar unit can do is done again right before a user that
//! wants it in SCC, which leaves the mask unused in most cases.

use wavelift_ir::{FloatTest, IntTest, Op, Type, Value};
use wavelift_isa::Op as Hw;
use wavelift_mir::{Arg, InstFlags};

use super::Rule;
use crate::emit::{Args, Logic, Src};
use crate::selector::{Field, Rest, Selector};

/// By [`IntTest`].
#[rustfmt::skip]
const SCALAR_TESTS: [Hw; 10] = [
    Hw::S_CMP_EQ_U32, Hw::S_CMP_LG_U32, Hw::S_CMP_GT_U32, Hw::S_CMP_GE_U32, Hw::S_CMP_LT_U32,
    Hw::S_CMP_LE_U32, Hw::S_CMP_GT_I32, Hw::S_CMP_GE_I32, Hw::S_CMP_LT_I32, Hw::S_CMP_LE_I32,
];

/// By [`IntTest`], then for 16, 32 and 64 bits.
const INTEGER_TESTS: [[Hw; 3]; 10] = [
    [Hw::V_CMP_EQ_U16, Hw::V_CMP_EQ_U32, Hw::V_CMP_EQ_U64],
    [Hw::V_CMP_NE_U16, Hw::V_CMP_NE_U32, Hw::V_CMP_NE_U64],
    [Hw::V_CMP_GT_U16, Hw::V_CMP_GT_U32, Hw::V_CMP_GT_U64],
    [Hw::V_CMP_GE_U16, Hw::V_CMP_GE_U32, Hw::V_CMP_GE_U64],
    [Hw::V_CMP_LT_U16, Hw::V_CMP_LT_U32, Hw::V_CMP_LT_U64],
    [Hw::V_CMP_LE_U16, Hw::V_CMP_LE_U32, Hw::V_CMP_LE_U64],
    [Hw::V_CMP_GT_I16, Hw::V_CMP_GT_I32, Hw::V_CMP_GT_I64],
    [Hw::V_CMP_GE_I16, Hw::V_CMP_GE_I32, Hw::V_CMP_GE_I64],
    [Hw::V_CMP_LT_I16, Hw::V_CMP_LT_I32, Hw::V_CMP_LT_I64],
    [Hw::V_CMP_LE_I16, Hw::V_CMP_LE_I32, Hw::V_CMP_LE_I64],
];

/// By [`FloatTest`] less one, then for 16, 32 and 64 bits.
const FLOAT_TESTS: [[Hw; 3]; 14] = [
    [Hw::V_CMP_EQ_F16, Hw::V_CMP_EQ_F32, Hw::V_CMP_EQ_F64],
    [Hw::V_CMP_GT_F16, Hw::V_CMP_GT_F32, Hw::V_CMP_GT_F64],
    [Hw::V_CMP_GE_F16, Hw::V_CMP_GE_F32, Hw::V_CMP_GE_F64],
    [Hw::V_CMP_LT_F16, Hw::V_CMP_LT_F32, Hw::V_CMP_LT_F64],
    [Hw::V_CMP_LE_F16, Hw::V_CMP_LE_F32, Hw::V_CMP_LE_F64],
    [Hw::V_CMP_LG_F16, Hw::V_CMP_LG_F32, Hw::V_CMP_LG_F64],
    [Hw::V_CMP_O_F16, Hw::V_CMP_O_F32, Hw::V_CMP_O_F64],
    [Hw::V_CMP_U_F16, Hw::V_CMP_U_F32, Hw::V_CMP_U_F64],
    [Hw::V_CMP_NLG_F16, Hw::V_CMP_NLG_F32, Hw::V_CMP_NLG_F64],
    [Hw::V_CMP_NLE_F16, Hw::V_CMP_NLE_F32, Hw::V_CMP_NLE_F64],
    [Hw::V_CMP_NLT_F16, Hw::V_CMP_NLT_F32, Hw::V_CMP_NLT_F64],
    [Hw::V_CMP_NGE_F16, Hw::V_CMP_NGE_F32, Hw::V_CMP_NGE_F64],
    [Hw::V_CMP_NGT_F16, Hw::V_CMP_NGT_F32, Hw::V_CMP_NGT_F64],
    [Hw::V_CMP_NEQ_F16, Hw::V_CMP_NEQ_F32, Hw::V_CMP_NEQ_F64],
];

/// An index into a row of opcodes for 16, 32 and 64 bits.
pub fn by_width(bits: u32) -> Option<usize> {
    [16, 32, 64].iter().position(|&width| width == bits)
}

impl Selector<'_> {
    /// The condition behind a negation, and whether there was one.
    pub fn strip_not(&self, condition: Value) -> (Value, bool) {
        self.with_constant(Op::Xor, condition).map_or((condition, false), |(inner, bit)| (inner, bit == 1))
    }

    fn has_only_active_lanes(&self, condition: Value) -> bool {
        self.rest(condition) == Rest::Zeros && self.have_same_lanes(self.home(condition), self.block)
    }

    /// The condition's mask with the bits of inactive lanes cleared. It may be EXEC itself.
    pub fn active_lanes_of(&mut self, condition: Value) -> Src {
        if self.has_only_active_lanes(condition) {
            return self.mask(condition);
        }
        let (condition, inverted) = self.strip_not(condition);
        self.out.logic(if inverted { Logic::AndNot } else { Logic::And }, self.out.exec(), self.mask(condition))
    }

    /// The operands of an integer comparison in the narrowest form that gives the same answer, and their width.
    fn comparands(&mut self, test: IntTest, a: Value, b: Value) -> (IntTest, Src, Src, u32) {
        let is_vector = self.in_vgprs(a) || self.in_vgprs(b);
        let are_small = self.fits_unsigned(a, 32) && self.fits_unsigned(b, 32);
        let (test, [x, y], bits) = match self.body.ty(a).bits() {
            64 if self.fits_signed(a, 32) && self.fits_signed(b, 32) => {
                (test, [a, b].map(|each| self.word(each).into()), 32)
            }
            64 if are_small => (test.unsigned(), [a, b].map(|each| self.word(each).into()), 32),
            64 => (test, [a, b].map(|each| self.src(each)), 64),
            16 if is_vector => (test, [a, b].map(|each| self.half(each)), 16),
            _ => (test, [a, b].map(|each| self.extended(each, test.is_signed()).into()), 32),
        };
        (test, x, y, bits)
    }

    /// The scalar instruction that does the comparison, if there is one.
    fn scalar_comparison(&mut self, condition: Value) -> Option<(Hw, Src, Src)> {
        let (test, a, b) = match (self.body[condition].op, self.body.operands(condition)) {
            (Op::ICmp(test), &[a, b]) => (test, a, b),
            (Op::FCmp(test), &[a, b]) => return self.scalar_float_comparison(test, a, b),
            _ => return None,
        };
        if self.in_vgprs(a) || self.in_vgprs(b) || !(8..=64).contains(&self.body.ty(a).bits()) {
            return None;
        }
        Some(match self.comparands(test, a, b) {
            (test, x, y, 32) => (SCALAR_TESTS[test as usize], x, y),
            (IntTest::Eq, x, y, _) => (Hw::S_CMP_EQ_U64, x, y),
            (IntTest::Ne, x, y, _) => (Hw::S_CMP_LG_U64, x, y),
            (test @ (IntTest::Slt | IntTest::Sge), x, y, _) if y.low() == Arg::Const(0) => {
                (SCALAR_TESTS[test as usize], x.top().into(), y.top().into())
            }
            _ => return None,
        })
    }

    /// The instruction that made a mask of all lanes or none. It sets SCC as it goes.
    fn scalar_logic(&self, condition: Value) -> Option<(Hw, Src, Src)> {
        let logic = logic_of(self.body[condition].op)
            .filter(|_| self.rest(condition) == Rest::Signs && self.is_foldable(condition))?;
        let (logic, a, b) =
            self.without_negation(logic, self.body.operand(condition, 0), self.body.operand(condition, 1));
        Some((self.out.logic_op(logic), a, b))
    }

    /// Takes one operand's negation into the operation.
    fn without_negation(&self, logic: Logic, a: Value, b: Value) -> (Logic, Src, Src) {
        let (a, b) = if self.strip_not(a).1 { (b, a) } else { (a, b) };
        let (b, inverted) = self.strip_not(b);
        (if inverted { logic.inverting() } else { logic }, self.mask(a), self.mask(b))
    }

    /// Puts a uniform condition in SCC, for an instruction that is glued on next. Returns whether SCC is set if the
    /// condition holds, and not if it fails.
    pub fn set_scc(&mut self, condition: Value) -> bool {
        let (condition, inverted) = self.strip_not(condition);
        let (op, a, b) = self
            .scalar_comparison(condition)
            .or_else(|| self.scalar_logic(condition))
            .unwrap_or_else(|| (self.out.logic_op(Logic::And), self.out.exec(), self.mask(condition)));
        self.out.test(op, a, b);
        !inverted
    }

    /// One of two scalars, by a uniform condition.
    pub fn scalar_choice(&mut self, condition: Value, if_true: Src, if_false: Src) -> Src {
        let op = if if_true.len() == 2 { Hw::S_CSELECT_B64 } else { Hw::S_CSELECT_B32 };
        let (_, inverted) = self.strip_not(condition);
        let choice = self.out.ready(op, &if inverted { [if_false, if_true] } else { [if_true, if_false] });
        self.set_scc(condition);
        self.out.emit(choice, InstFlags::GLUED)
    }

    pub fn select_icmp(&mut self, value: Value, test: IntTest) -> Rule {
        if self.scalar_comparison(value).is_some() {
            let mask = self.scalar_choice(value, self.out.constant_mask(true), self.out.constant_mask(false));
            self.define_mask(value, mask, Rest::Signs);
            return Some(());
        }
        let mask = self.compare_integers(test, self.body.operand(value, 0), self.body.operand(value, 1))?;
        self.define_mask(value, mask, Rest::Zeros);
        Some(())
    }

    /// The active lanes in which the test holds.
    pub fn compare_integers(&mut self, test: IntTest, a: Value, b: Value) -> Option<Src> {
        matches!(self.body.ty(a).bits(), 8 | 16 | 32 | 64).then_some(())?;
        let (test, x, y, bits) = self.comparands(test, a, b);
        Some(self.out.valu_wide(INTEGER_TESTS[test as usize][by_width(bits)?], &[x, y]))
    }

    pub fn select_fcmp(&mut self, value: Value, test: FloatTest) -> Rule {
        match test {
            FloatTest::FALSE | FloatTest::TRUE => {
                self.define(value, self.out.constant_mask(test == FloatTest::TRUE).args())
            }
            _ if self.scalar_comparison(value).is_some() => {
                let mask = self.scalar_choice(value, self.out.constant_mask(true), self.out.constant_mask(false));
                self.define_mask(value, mask, Rest::Signs);
            }
            _ => {
                let mask = self.compare_floats(test, self.body.operand(value, 0), self.body.operand(value, 1))?;
                self.define_mask(value, mask, Rest::Zeros);
            }
        }
        Some(())
    }

    pub fn compare_floats(&mut self, test: FloatTest, a: Value, b: Value) -> Option<Src> {
        let op = FLOAT_TESTS.get(usize::from(test.0).checked_sub(1)?)?[self.float_width(a)?];
        let srcs = [self.float_source(a), self.float_source(b)];
        Some(self.out.valu_wide(op, &srcs))
    }

    pub fn select_logic(&mut self, value: Value, op: Op) -> Rule {
        self.combine_conditions(value, logic_of(op)?, self.body.operand(value, 0), self.body.operand(value, 1));
        Some(())
    }

    fn combine_conditions(&mut self, value: Value, logic: Logic, a: Value, b: Value) {
        let [a_is_clean, b_is_clean] = [a, b].map(|each| self.has_only_active_lanes(each));
        let rest = match logic {
            _ if [a, b].iter().all(|&each| self.rest(each) == Rest::Signs || self.body[each].op.is_constant()) => {
                Rest::Signs
            }
            Logic::And if a_is_clean || b_is_clean => Rest::Zeros,
            _ if a_is_clean && b_is_clean => Rest::Zeros,
            _ => Rest::Unknown,
        };
        let (logic, a, b) = self.without_negation(logic, a, b);
        let mask = self.out.logic(logic, a, b);
        self.define_mask(value, mask, rest);
    }

    pub fn select_choice(&mut self, value: Value) -> Rule {
        let &[condition, a, b] = self.body.operands(value) else { return None };
        match (self.body.ty(value), self.body.as_constant(a), self.body.as_constant(b)) {
            (Type::I1, _, Some(0)) => self.combine_conditions(value, Logic::And, condition, a),
            (Type::I1, Some(1), _) => self.combine_conditions(value, Logic::Or, condition, b),
            (Type::I1, ..) => {
                let if_true = self.out.logic(Logic::And, self.mask(a), self.mask(condition));
                let if_false = self.out.logic(Logic::AndNot, self.mask(b), self.mask(condition));
                let mask = self.out.logic(Logic::Or, if_true, if_false);
                self.define(value, mask.args());
            }
            (Type::I32, ..) if let Some(masked) = self.keep_if_bit(condition, a, b) => self.define(value, &[masked]),
            _ if let Some(bounded) = self.bound_by_constant(value) => self.define(value, bounded.args()),
            (Type::F32, ..) if [a, b].iter().any(|&each| self.has_sign_change(each) && self.in_vgprs(each)) => {
                let (if_true, if_false) = (self.float_source(a), self.float_source(b));
                let result = self.vector_choice(condition, if_true, if_false);
                self.define(value, &[result]);
            }
            (ty, ..) if ty.bits() <= 32 => {
                let (x, y) = (self.field(a), self.field(b));
                // Fields at the same place in their dwords need not move, and a constant can go anywhere.
                let byte = x.byte.max(y.byte);
                let in_place = |field: Field| match field.dword {
                    Arg::Const(bits) => Some(Arg::Const(bits >> (8 * field.byte) << (8 * byte))),
                    dword => (field.byte == byte).then_some(dword),
                };
                let ((if_true, if_false), byte) = match in_place(x).zip(in_place(y)).filter(|_| byte > 0) {
                    Some(dwords) => (dwords, byte),
                    None => ((self.word(a), self.word(b)), 0),
                };
                let dword = self.choose(condition, &[if_true], &[if_false])[0];
                self.define_field(value, Field { dword, byte, rest: Rest::Unknown });
            }
            _ => {
                let result = self.choose(condition, &self.stored(a), &self.stored(b));
                self.define(value, &result);
            }
        }
        Some(())
    }

    /// A choice between a value and zero by one bit, as an `and` with that bit spread over a dword.
    fn keep_if_bit(&mut self, condition: Value, a: Value, b: Value) -> Option<Arg> {
        let (tested, kept, zero) = match self.body[condition].op {
            Op::ICmp(IntTest::Eq) => (self.with_constant(Op::ICmp(IntTest::Eq), condition)?, b, a),
            _ => (self.with_constant(Op::ICmp(IntTest::Ne), condition)?, a, b),
        };
        let (source, bit) =
            self.with_constant(Op::And, tested.0).filter(|_| tested.1 == 0 && self.is_foldable(tested.0))?;
        let is_match =
            bit.is_power_of_two() && self.body.ty(source) == Type::I32 && self.body.as_constant(zero) == Some(0);
        (is_match && self.in_vgprs(source) && self.is_foldable(condition)).then(|| {
            let (source, kept) = (self.word(source), self.word(kept));
            let spread = self.extract_bits(source, bit.ilog2(), 1, true);
            self.bitwise(Op::And, spread, kept)
        })
    }

    /// One of two lists of dwords.
    pub fn choose(&mut self, condition: Value, if_true: &[Arg], if_false: &[Arg]) -> Args {
        // A mask from the vector unit would have to be turned into SCC first.
        let is_scalar = !self.is_divergent(condition)
            && self.rest(self.strip_not(condition).0) != Rest::Zeros
            && !self.out.any_vector(if_true)
            && !self.out.any_vector(if_false);
        if is_scalar && if_true.len() == 2 && self.is_whole(Src::of(if_true)) && self.is_whole(Src::of(if_false)) {
            return self.scalar_choice(condition, Src::of(if_true), Src::of(if_false)).args().into();
        }
        let dword = |(&a, &b): (&Arg, &Arg)| match a == b {
            true => a,
            false if is_scalar => self.scalar_choice(condition, a.into(), b.into()).low(),
            false => self.vector_choice(condition, a.into(), b.into()),
        };
        if_true.iter().zip(if_false).map(dword).collect()
    }

    fn vector_choice(&mut self, condition: Value, if_true: Src, if_false: Src) -> Arg {
        let (condition, inverted) = self.strip_not(condition);
        let [clear, set] = if inverted { [if_true, if_false] } else { [if_false, if_true] };
        let (mask, zero) = (self.mask(condition), Src::from(0));
        // Where the mask takes the one scalar source, an SGPR would need a move. Spread over a VGPR, the mask serves many.
        let (kept, bits) = if set == zero { (clear, [u32::MAX, 0]) } else { (set, [0, u32::MAX]) };
        let is_scalar = kept.low().reg().is_some() && !self.out.is_vector(kept.low()) && !kept.has_modifiers();
        if is_scalar && (set == zero || clear == zero) && self.out.target.processor.constant_bus == 1 {
            let spread = *self.spread_masks.entry((condition, bits[0], self.block)).or_insert_with(|| {
                self.out.valu_wide(Hw::V_CNDMASK_B32, &[bits[0].into(), bits[1].into(), mask]).low()
            });
            return self.bitwise(Op::And, kept.low(), spread);
        }
        self.out.valu_wide(Hw::V_CNDMASK_B32, &[clear, set, mask]).low()
    }
}

fn logic_of(op: Op) -> Option<Logic> {
    [(Op::And, Logic::And), (Op::Or, Logic::Or), (Op::Xor, Logic::Xor)]
        .into_iter()
        .find(|pair| pair.0 == op)
        .map(|pair| pair.1)
}
