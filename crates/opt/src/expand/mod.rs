//! Rewrites scalar operations that the target has no instruction for into ones that it has.
//!
//! Needs a body whose vectors have been taken apart; what is left of them it does not touch. [`is_native`] says what
//! remains afterwards. An expansion may use any operation on any type, since what it emits is expanded in turn.

mod convert;
mod divide;
mod float;
mod integer;
mod limbs;
mod quotient;
mod transcendental;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavelift_ir::analysis::{Bits, KnownBits};
use wavelift_ir::{AddressSpace, Body, Builder, Error, Inst, Intrinsic, Op, Type, Value};

use crate::Context;
use crate::emit::{Emit, Values};
use crate::simplify::fold;

struct Expander<'a> {
    out: Builder<'a>,
    context: &'a Context<'a>,
    known: KnownBits<'a>,
    /// The pieces of the integers that have no native width.
    limbs: FxHashMap<Value, Values>,
    /// The quotient and the remainder of this block's divisions that needed branches: by operands and signedness.
    divisions: FxHashMap<(Value, Value, bool), [Value; 2]>,
    /// The first operation that could not be expanded.
    error: Option<Error>,
}

pub fn expand(context: &Context, body: &mut Body) -> Result<(), Error> {
    let has_foreign_types = (0..body.value_count()).any(|index| is_foreign_type(body.ty(Value::new(index))));
    let check = if has_foreign_types { is_native } else { is_native_operation };
    let is_foreign = |&value: &Value| !check(context, body, body[value].op, body.ty(value), body.operands(value));
    let mut foreign = Vec::new();
    body.placed().filter(is_foreign).for_each(|value| foreign.push(value));
    if foreign.is_empty() {
        return Ok(());
    }
    let reads_bits = foreign.iter().flat_map(|&value| body.operands(value)).any(|&each| !body.ty(each).is_float());
    let mut is_foreign = vec![false; body.value_count()];
    foreign.iter().for_each(|value| is_foreign[value.index()] = true);
    let order = body.reverse_post_order();
    let known = KnownBits::new(context.module, context.function, body);
    let (limbs, divisions) = Default::default();
    let mut pass = Expander { out: Builder::new(body, Body::ENTRY), context, known, limbs, divisions, error: None };
    let (mut phis, mut left) = (Vec::new(), foreign.len());
    for block in order {
        if left == phis.len() {
            break;
        }
        let (old_phis, insts) = pass.out.reopen(block);
        pass.divisions.clear();
        phis.extend(old_phis.into_iter().flat_map(|phi| pass.open_phi(phi)));
        for value in insts {
            pass.out.body.resolve_operands(value);
            if is_foreign[value.index()] {
                pass.replace(value);
                left -= 1;
                continue;
            }
            if reads_bits {
                pass.known.update(pass.out.body, value);
            }
            pass.out.keep(value);
        }
    }
    phis.into_iter().for_each(|phi| pass.close_phi(phi));
    let error = pass.error;
    body.resolve_aliases();
    error.map_or(Ok(()), Err)
}

/// Whether it is an integer of a width that selection does not know.
fn is_odd(ty: Type) -> bool {
    let bits = ty.element_bits();
    // The tests are not lazy, as their outcomes are hard to predict.
    ty.is_int() & !ty.is_vector() & !(bits.is_power_of_two() & (bits & (1 | 8 | 16 | 32 | 64) != 0))
}

fn is_foreign_type(ty: Type) -> bool {
    is_odd(ty) || is_fat_pointer(ty)
}

/// Whether selection takes the operation as it is.
fn is_native(context: &Context, body: &Body, op: Op, ty: Type, operands: &[Value]) -> bool {
    !is_foreign_type(ty)
        && !operands.iter().any(|&operand| is_foreign_type(body.ty(operand)))
        && is_native_operation(context, body, op, ty, operands)
}

/// Likewise, if none of its types is foreign.
fn is_native_operation(context: &Context, body: &Body, op: Op, ty: Type, operands: &[Value]) -> bool {
    let from = operands.first().map_or(ty, |&operand| body.ty(operand));
    let is_hardware_float = |ty: Type| matches!(ty, Type::F16 | Type::F32 | Type::F64);
    use Intrinsic::*;
    match op {
        _ if ty.is_vector() => true,
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr => ty != Type::I1,
        Op::ICmp(_) => from != Type::I1 && from.bits() <= 64,
        Op::UMulHigh | Op::SMulHigh => ty == Type::I32,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::FRem | Op::PtrToInt | Op::IntToPtr => false,
        Op::FAdd | Op::FSub | Op::FMul | Op::FNeg | Op::FCmp(_) => is_hardware_float(from),
        Op::FpTrunc if ty == Type::BF16 => {
            from == Type::F32 && context.target.supports(wavelift_isa::Op::V_CVT_PK_BF16_F32)
        }
        Op::FpExt | Op::FpTrunc => {
            is_hardware_float(from) && is_hardware_float(ty) && (from == Type::F32 || ty == Type::F32)
        }
        Op::FpToUi | Op::FpToSi => ty == Type::I32 && matches!(from, Type::F32 | Type::F64),
        Op::UiToFp | Op::SiToFp => from == Type::I32 && matches!(ty, Type::F32 | Type::F64),
        Op::Load(_) => ty != Type::I1,
        Op::Store(_) => body.ty(operands[1]) != Type::I1,
        Op::Intrinsic(intrinsic) => match intrinsic {
            Smin | Smax | Umin | Umax => matches!(ty, Type::I8 | Type::I16 | Type::I32),
            Ctlz | Cttz | Ctpop | Bitreverse | Bswap | Fshr | Abs | UaddSat | UsubSat | SaddSat | SsubSat => {
                ty == Type::I32
            }
            Fma | Fmuladd | Fabs | Copysign | Minnum | Maxnum | Canonicalize | Floor | Ceil | Trunc | Rint
            | FrexpMant => is_hardware_float(ty),
            Ldexp => is_hardware_float(ty) && body.ty(operands[1]) == Type::I32,
            FrexpExp => is_hardware_float(from) && ty == float::exponent_type(from),
            Icmp | Fcmp | FdivFast => false,
            _ => !intrinsic.is_elementwise(),
        },
        _ => true,
    }
}

impl<'a> Emit<'a> for Expander<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.out
    }

    fn ty(&self, value: Value) -> Type {
        self.out.body.ty(value)
    }

    fn emit(&mut self, inst: Inst, operands: &[Value]) -> Value {
        if let Some(constant) = fold(self.context.function, self.out.body, inst.op, inst.ty, operands) {
            return constant;
        }
        if !is_native(self.context, self.out.body, inst.op, inst.ty, operands) {
            return self.lower(inst, operands).unwrap_or_else(|| self.refuse(inst, operands));
        }
        let value = self.out.push(inst, operands);
        self.known.update(self.out.body, value);
        value
    }
}

impl Expander<'_> {
    fn replace(&mut self, value: Value) {
        let (body, inst) = (&*self.out.body, self.out.body[value]);
        self.out.line = inst.line;
        let operands = Values::from_slice(body.operands(value));
        let result = self.emit(inst, &operands);
        if inst.ty != Type::VOID {
            self.out.body.replace(value, result);
        }
    }

    /// None if there is no expansion.
    fn lower(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        if let Op::Asm(_) = inst.op {
            return self.asm_on_dwords(inst, operands);
        }
        let from = self.ty(*operands.first()?);
        if operands.iter().map(|&operand| self.ty(operand)).chain([inst.ty]).any(is_fat_pointer) {
            return None;
        }
        match inst.op {
            Op::Load(_) => Some(self.load_odd(inst, operands[0])),
            Op::Store(_) => Some(self.store_odd(inst, operands[0], operands[1])),
            Op::Intrinsic(Intrinsic::Icmp | Intrinsic::Fcmp) => self.compare_lanes(inst, operands),
            Op::Call | Op::Return => None,
            op if op.is_cast() => self.conversion(inst, operands[0]),
            _ if from.is_float() => self.float(inst, operands),
            _ => self.integer(inst, operands),
        }
    }

    /// Inline assembly takes and gives a wide integer as a vector of its dwords.
    fn asm_on_dwords(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let as_dwords = |ty: Type| match is_odd(ty) {
            true => ty.bits().is_multiple_of(32).then(|| Type::I32.vector(ty.dwords())),
            false => Some(ty).filter(|&ty| !is_fat_pointer(ty)),
        };
        let cast = |this: &mut Self, value, to| if this.ty(value) == to { value } else { this.bitcast(value, to) };
        let operands = operands.iter().map(|&operand| Some(cast(self, operand, as_dwords(self.ty(operand))?)));
        let operands: Values = operands.collect::<Option<_>>()?;
        let result = self.emit(inst.with(inst.op, as_dwords(inst.ty)?), &operands);
        Some(cast(self, result, inst.ty))
    }

    fn refuse(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let types = || operands.iter().map(|&operand| self.ty(operand)).chain([inst.ty]);
        let ty = types().find(|&ty| is_foreign_type(ty)).or(types().next()).unwrap_or(inst.ty);
        self.fail(format!("`{}` is not supported for the type {ty}", inst.op.describe()));
        self.out.body.undef(inst.ty)
    }

    fn fail(&mut self, message: String) {
        self.error.get_or_insert(Error::new(self.out.line, message));
    }

    fn bits(&self, value: Value) -> Bits {
        self.known.of(self.out.body, value)
    }

    /// `llvm.amdgcn.icmp` and `fcmp` are a ballot of a comparison, whose condition they give by LLVM's number.
    fn compare_lanes(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        use wavelift_ir::IntTest::*;
        let number = self.out.body.as_constant(operands[2])?;
        let op = match number {
            _ if self.ty(operands[0]).is_vector() => return None,
            0..16 if self.ty(operands[0]).is_float() => Op::FCmp(wavelift_ir::FloatTest(number as u8)),
            32..42 if self.ty(operands[0]).is_int() => {
                Op::ICmp([Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][number as usize - 32])
            }
            _ => return Some(self.out.body.undef(inst.ty)),
        };
        let holds = self.compare(op, operands[0], operands[1]);
        Some(self.op(Op::Intrinsic(Intrinsic::Ballot), inst.ty, &[holds]))
    }
}

fn is_fat_pointer(ty: Type) -> bool {
    ty.is_pointer() && matches!(ty.address_space(), AddressSpace::BUFFER_FAT | AddressSpace::BUFFER_STRIDED)
}
