//! A short way to write sequences of instructions, with branches and loops.

use smallvec::SmallVec;
use wavelift_ir::{
    Access, Block, Body, Builder, Error, FloatFormat, FloatTest, Inst, IntTest, Intrinsic, Op, Type, Value,
};

pub type Values = SmallVec<[Value; 4]>;

/// Nests calls of an emitter's methods: `nest!(e: add(mul(a, b), 1))`. Arguments are emitted from left to right.
macro_rules! nest {
    ($emitter:ident: $method:ident($($arguments:tt)*)) => { nest!(@ $emitter $method [] $($arguments)*) };
    (@ $emitter:ident $method:ident [$($done:ident)*]) => { $emitter.$method($($done),*) };
    (@ $emitter:ident $method:ident [$($done:ident)*] $inner:ident($($arguments:tt)*) $(, $($rest:tt)*)?) => {{
        let argument = nest!($emitter: $inner($($arguments)*));
        nest!(@ $emitter $method [$($done)* argument] $($($rest)*)?)
    }};
    (@ $emitter:ident $method:ident [$($done:ident)*] $plain:expr $(, $($rest:tt)*)?) => {{
        let argument = $plain;
        nest!(@ $emitter $method [$($done)* argument] $($($rest)*)?)
    }};
}
pub(crate) use nest;

/// A value, or a number that becomes a constant of the type that its place asks for.
pub trait Operand: Copy {
    fn value(self, body: &mut Body, ty: Type) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Body, _: Type) -> Value {
        self
    }
}

impl Operand for f64 {
    fn value(self, body: &mut Body, ty: Type) -> Value {
        body.constant(ty, FloatFormat::of(ty).encode(self))
    }
}

macro_rules! integer_operands {
    ($($number:ty)*) => {$(
        impl Operand for $number {
            fn value(self, body: &mut Body, ty: Type) -> Value {
                body.splat(ty, self as i64)
            }
        }
    )*};
}
integer_operands!(i32 u32 i64 u64);

macro_rules! binary_methods {
    ($($name:ident $op:expr;)*) => {$(
        fn $name(&mut self, a: Value, b: impl Operand) -> Value {
            self.binary($op, a, b)
        }
    )*};
}

macro_rules! unary_methods {
    ($($name:ident $op:expr;)*) => {$(
        fn $name(&mut self, a: Value) -> Value {
            self.op($op, self.ty(a), &[a])
        }
    )*};
}

macro_rules! cast_methods {
    ($($name:ident $op:ident;)*) => {$(
        fn $name(&mut self, a: Value, ty: Type) -> Value {
            self.cast(Op::$op, a, ty)
        }
    )*};
}

pub trait Emit<'a>: Sized {
    fn builder(&mut self) -> &mut Builder<'a>;

    fn ty(&self, value: Value) -> Type;

    /// Gives a value that equals the instruction's.
    fn emit(&mut self, inst: Inst, operands: &[Value]) -> Value;

    fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, ty), operands)
    }

    fn constant(&mut self, ty: Type, number: impl Operand) -> Value {
        number.value(self.builder().body, ty)
    }

    fn binary(&mut self, op: Op, a: Value, b: impl Operand) -> Value {
        let (ty, b) = (self.ty(a), self.constant(self.ty(a), b));
        self.op(op, ty, &[a, b])
    }

    binary_methods! {
        add Op::Add; sub Op::Sub; mul Op::Mul; mul_high Op::UMulHigh;
        and Op::And; or Op::Or; xor Op::Xor; shl Op::Shl; lshr Op::LShr; ashr Op::AShr;
        umin Op::Intrinsic(Intrinsic::Umin); smin Op::Intrinsic(Intrinsic::Smin); smax Op::Intrinsic(Intrinsic::Smax);
        fadd Op::FAdd; fsub Op::FSub; fmul Op::FMul; copysign Op::Intrinsic(Intrinsic::Copysign);
    }

    unary_methods! {
        fneg Op::FNeg; fabs Op::Intrinsic(Intrinsic::Fabs); rcp Op::Intrinsic(Intrinsic::Rcp);
    }

    cast_methods! {
        bitcast Bitcast; unsigned_to_float UiToFp; to_unsigned FpToUi; to_signed FpToSi;
    }

    fn cast(&mut self, op: Op, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.op(op, ty, &[a]) }
    }

    /// An integer at another width, extended with its sign if `signed`, or truncated.
    fn resize(&mut self, a: Value, ty: Type, signed: bool) -> Value {
        let extend = if signed { Op::SExt } else { Op::ZExt };
        self.cast(if ty.bits() < self.ty(a).bits() { Op::Trunc } else { extend }, a, ty)
    }

    /// An unsigned integer at another width.
    fn fit(&mut self, a: Value, ty: Type) -> Value {
        self.resize(a, ty, false)
    }

    /// A float at another precision.
    fn convert(&mut self, a: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.ty(a).bits() { Op::FpTrunc } else { Op::FpExt }, a, ty)
    }

    fn not(&mut self, a: Value) -> Value {
        self.xor(a, -1)
    }

    fn negate(&mut self, a: Value) -> Value {
        nest!(self: sub(constant(self.ty(a), 0), a))
    }

    /// An intrinsic of one operand, with a result of the same type.
    fn unary(&mut self, intrinsic: Intrinsic, a: Value) -> Value {
        self.op(Op::Intrinsic(intrinsic), self.ty(a), &[a])
    }

    fn ternary(&mut self, intrinsic: Intrinsic, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let ty = self.ty(a);
        let operands = [a, self.constant(ty, b), self.constant(ty, c)];
        self.op(Op::Intrinsic(intrinsic), ty, &operands)
    }

    fn fma(&mut self, a: Value, b: impl Operand, c: impl Operand) -> Value {
        self.ternary(Intrinsic::Fma, a, b, c)
    }

    fn ldexp(&mut self, a: Value, exponent: impl Operand) -> Value {
        let exponent = self.constant(Type::I32, exponent);
        self.op(Op::Intrinsic(Intrinsic::Ldexp), self.ty(a), &[a, exponent])
    }

    fn compare(&mut self, op: Op, a: Value, b: impl Operand) -> Value {
        let b = self.constant(self.ty(a), b);
        self.op(op, self.ty(a).with_element(Type::I1), &[a, b])
    }

    fn icmp(&mut self, test: IntTest, a: Value, b: impl Operand) -> Value {
        self.compare(Op::ICmp(test), a, b)
    }

    fn fcmp(&mut self, test: FloatTest, a: Value, b: impl Operand) -> Value {
        self.compare(Op::FCmp(test), a, b)
    }

    /// A select of type `ty`.
    fn choose(&mut self, ty: Type, condition: Value, if_true: impl Operand, if_false: impl Operand) -> Value {
        let operands = [condition, self.constant(ty, if_true), self.constant(ty, if_false)];
        self.op(Op::Select, ty, &operands)
    }

    fn select(&mut self, condition: Value, if_true: impl Operand, if_false: Value) -> Value {
        self.choose(self.ty(if_false), condition, if_true, if_false)
    }

    fn element(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.constant(Type::I32, lane);
        self.op(Op::ExtractElement, self.ty(vector).element(), &[vector, lane])
    }

    /// A pointer plus a number of bytes.
    fn offset(&mut self, pointer: Value, bytes: impl Operand) -> Value {
        let ty = self.ty(pointer);
        let bytes = self.constant(ty.index_type(), bytes);
        let bytes = self.fit(bytes, ty.index_type());
        if self.builder().body.as_constant(bytes) == Some(0) {
            pointer
        } else {
            self.op(Op::PtrAdd, ty, &[pointer, bytes])
        }
    }

    /// Loads the part of type `ty` that lies `offset` bytes into what the load `whole` reads.
    fn load_part(&mut self, whole: Inst, ty: Type, pointer: Value, offset: u32) -> Value {
        let (mut inst, pointer) = (whole.with(Op::Load(part_access(whole, offset)), ty), self.offset(pointer, offset));
        inst.note = 0;
        self.emit(inst, &[pointer])
    }

    fn store_part(&mut self, whole: Inst, value: Value, pointer: Value, offset: u32) {
        let pointer = self.offset(pointer, offset);
        self.emit(whole.with(Op::Store(part_access(whole, offset)), Type::VOID), &[pointer, value]);
    }

    /// Emits `then` for where the condition holds and `otherwise` for where it does not, and joins their results.
    fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let join = open_continuation(self.builder());
        let arms = [self.builder().body.add_block(), self.builder().body.add_block()];
        go_to(self.builder(), Some(condition), &arms);
        let first = then(self);
        go_to(self.builder(), None, &[join]);
        self.builder().block = arms[1];
        let second = otherwise(self);
        let at = self.builder();
        go_to(at, None, &[join]);
        first.into_iter().zip(second).map(|(a, b)| at.body.add_phi(join, at.body.ty(a), &[a, b], at.line)).collect()
    }

    /// Emits a loop that runs at least once. `step` takes the values carried round it, and gives their next values
    /// and whether to go on. The result is what it gave last.
    fn repeat(&mut self, initial: &[Value], step: impl FnOnce(&mut Self, &[Value]) -> (Values, Value)) -> Values {
        let at = self.builder();
        let (exit, header) = (open_continuation(at), at.body.add_block());
        go_to(at, None, &[header]);
        let phis: Values =
            initial.iter().map(|&value| at.body.add_phi(header, at.body.ty(value), &[value; 2], at.line)).collect();
        let (next, again) = step(self, &phis);
        let at = self.builder();
        phis.iter().zip(&next).for_each(|(&phi, &next)| at.body.operands_mut(phi)[1] = next);
        go_to(at, Some(again), &[header, exit]);
        at.block = exit;
        next
    }
}

fn part_access(whole: Inst, offset: u32) -> Access {
    whole.op.access().expect("the whole is a load or a store").at_offset(offset)
}

/// A new block that takes over the current one's successors, and will get the rest of its instructions.
fn open_continuation(at: &mut Builder) -> Block {
    let continuation = at.body.add_block();
    at.body.move_successors(at.block, continuation);
    continuation
}

/// Ends the current block, and goes on in its first successor.
fn go_to(at: &mut Builder, condition: Option<Value>, targets: &[Block]) {
    at.body.terminate(at.block, if condition.is_some() { Op::Branch } else { Op::Jump }, condition.as_slice(), at.line);
    targets.iter().for_each(|&target| at.body.add_edge(at.block, target));
    at.block = targets[0];
}

/// Emits instructions as they are given.
pub struct Plain<'a>(pub Builder<'a>);

impl<'a> Emit<'a> for Plain<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.0
    }

    fn ty(&self, value: Value) -> Type {
        self.0.body.ty(value)
    }

    fn emit(&mut self, inst: Inst, operands: &[Value]) -> Value {
        self.0.push(inst, operands)
    }
}

/// Puts what `lower` emits, and the result that it gives, in the place of each instruction that is `wanted`.
pub fn rewrite(
    body: &mut Body,
    wanted: impl Fn(Op) -> bool,
    mut lower: impl FnMut(&mut Plain, Inst, &[Value]) -> Result<Option<Value>, Error>,
) -> Result<(), Error> {
    for block in body.blocks.keys() {
        if !body[block].insts.iter().any(|&value| wanted(body[value].op)) {
            continue;
        }
        let insts = std::mem::take(&mut body[block].insts);
        let mut out = Plain(Builder::new(body, block));
        for value in insts {
            let inst = out.0.body[value];
            if !wanted(inst.op) {
                out.0.keep(value);
                continue;
            }
            out.0.line = inst.line;
            out.0.body.resolve_operands(value);
            let operands = Values::from_slice(out.0.body.operands(value));
            if let Some(result) = lower(&mut out, inst, &operands)? {
                out.0.body.replace(value, result);
            }
        }
    }
    body.resolve_aliases();
    Ok(())
}
