//! What a call of a function named `llvm.*` becomes: an intrinsic, other instructions, or nothing.

use smallvec::SmallVec;
use wavelift_ir::{
    Access, AddressSpace, Aggregates, AtomicOp, Flags, IntTest, Intrinsic, Note, Op, Ordering, Scope, Type, Value,
};

use super::{FunctionBuilder, Result};

#[derive(Clone, Copy)]
pub enum Callee {
    Intrinsic(Intrinsic),
    /// A hint, or debug information.
    Ignored,
    /// `*.with.overflow`, signed or not.
    Overflow(Op, bool),
    Frexp,
    /// A buffer intrinsic whose resource is a `<4 x i32>`.
    VectorResource(Intrinsic),
    /// What `atomicrmw` has replaced.
    Atomic(AtomicOp),
    FromHalfBits,
    ToHalfBits,
    FloatMode,
    /// Its argument is metadata, so the readers call [`FunctionBuilder::read_register`] for it.
    ReadRegister,
}

/// Bit 31 of a buffer access's last operand.
const VOLATILE_BUFFER_ACCESS: u64 = 1 << 31;
/// All of MODE, as `s_getreg_b32` names it; and its bits for rounding, denormals, clamping, NaNs and exceptions.
const MODE_REGISTER: u64 = 31 << 11 | 1;
const FLOAT_MODE_BITS: u64 = 0x7f3ff;
/// How the names of the intrinsics for shaders start, after `llvm.amdgcn.`.
const GRAPHICS: [&str; 7] = ["exp", "interp.", "lds.param.load", "kill", "wqm.demote", "ps.live", "live.mask"];

impl Callee {
    /// By the full name. Suffixes that name types are not checked: the call's own types are.
    pub fn named(full_name: &str) -> std::result::Result<Callee, String> {
        let mut name = full_name;
        loop {
            if let Some(callee) = Callee::without_suffixes(name) {
                return Ok(callee);
            }
            match name.rsplit_once('.') {
                Some((stem, suffix)) if is_type_suffix(suffix) => name = stem,
                _ if name.starts_with("llvm.amdgcn.image.") => {
                    return Err(format!("image instructions are not supported: `{full_name}`"));
                }
                _ if GRAPHICS
                    .iter()
                    .any(|start| name.strip_prefix("llvm.amdgcn.").is_some_and(|it| it.starts_with(start))) =>
                {
                    return Err(format!("graphics instructions are not supported: `{full_name}`"));
                }
                _ => return Err(format!("the intrinsic `{full_name}` is unknown or not supported")),
            }
        }
    }

    fn without_suffixes(name: &str) -> Option<Callee> {
        if let Some(intrinsic) = Intrinsic::named(name) {
            return (!intrinsic.is_second_result()).then_some(Callee::Intrinsic(intrinsic));
        }
        Some(match name.strip_prefix("llvm.")? {
            "dbg.value"
            | "dbg.declare"
            | "dbg.assign"
            | "dbg.label"
            | "experimental.noalias.scope.decl"
            | "donothing"
            | "sideeffect"
            | "invariant.start"
            | "invariant.end"
            | "prefetch"
            | "amdgcn.unreachable" => Callee::Ignored,
            "uadd.with.overflow" => Callee::Overflow(Op::Add, false),
            "sadd.with.overflow" => Callee::Overflow(Op::Add, true),
            "usub.with.overflow" => Callee::Overflow(Op::Sub, false),
            "ssub.with.overflow" => Callee::Overflow(Op::Sub, true),
            "umul.with.overflow" => Callee::Overflow(Op::Mul, false),
            "smul.with.overflow" => Callee::Overflow(Op::Mul, true),
            "get.fpmode" => Callee::FloatMode,
            "read_register" => Callee::ReadRegister,
            "frexp" => Callee::Frexp,
            "convert.from.fp16" => Callee::FromHalfBits,
            "convert.to.fp16" => Callee::ToHalfBits,
            "amdgcn.wwm" => Callee::Intrinsic(Intrinsic::StrictWwm),
            "amdgcn.ldexp" => Callee::Intrinsic(Intrinsic::Ldexp),
            "amdgcn.atomic.inc" => Callee::Atomic(AtomicOp::UIncWrap),
            "amdgcn.atomic.dec" => Callee::Atomic(AtomicOp::UDecWrap),
            "amdgcn.global.atomic.csub" => Callee::Atomic(AtomicOp::USubSat),
            "amdgcn.atomic.cond.sub.u32" => Callee::Atomic(AtomicOp::USubCond),
            "amdgcn.ds.fadd" | "amdgcn.global.atomic.fadd" | "amdgcn.flat.atomic.fadd" => {
                Callee::Atomic(AtomicOp::FAdd)
            }
            "amdgcn.ds.fmin" | "amdgcn.global.atomic.fmin" | "amdgcn.flat.atomic.fmin" => {
                Callee::Atomic(AtomicOp::FMin)
            }
            "amdgcn.ds.fmax" | "amdgcn.global.atomic.fmax" | "amdgcn.flat.atomic.fmax" => {
                Callee::Atomic(AtomicOp::FMax)
            }
            other => {
                let (family, rest) = other.strip_prefix("amdgcn.")?.split_once('.')?;
                Callee::VectorResource(Intrinsic::named(&format!("llvm.amdgcn.{family}.ptr.{rest}"))?)
            }
        })
    }
}

fn is_type_suffix(suffix: &str) -> bool {
    let sized =
        |prefix: &&str| suffix.strip_prefix(*prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    ["i", "f", "bf", "v", "p"].iter().any(sized) || matches!(suffix, "half" | "bfloat" | "float" | "double")
}

impl FunctionBuilder<'_> {
    pub fn check_callable(&self, is_kernel: bool) -> Result<()> {
        if is_kernel { self.fault("a kernel cannot be called") } else { Ok(()) }
    }

    /// Keeps what a call's attributes say of its result and of its first two arguments.
    pub fn note_call(
        &mut self,
        notes: &mut Vec<Note>,
        call: Value,
        range: Option<(u64, u64)>,
        argument_align_log2: [u8; 2],
    ) {
        let range = range.filter(|(start, end)| start != end);
        if let Op::Intrinsic(intrinsic) = self.body[call].op
            && (range.is_some() || intrinsic.touches_memory() && argument_align_log2 != [0; 2])
        {
            self.body[call].note = notes.len() as u32;
            notes.push(Note { range, argument_align_log2, ..Note::default() });
        }
    }

    /// Gives the value that stands for the call, of type `ty` if the call is right.
    pub fn call_intrinsic(
        &mut self,
        aggregates: &mut Aggregates,
        callee: Callee,
        ty: Type,
        flags: Flags,
        arguments: &[Value],
    ) -> Result<Value> {
        let member = |index| aggregates.member(ty, index).map_or(Type::VOID, |(member, _)| member);
        let (first, second) = (member(0), member(1));
        let value = match (callee, arguments) {
            (Callee::Ignored, _) => self.placeholder(ty),
            (Callee::Intrinsic(intrinsic), _) => match intrinsic.second_result() {
                None => self.intrinsic(intrinsic, ty, flags, arguments.into()),
                Some(other) => {
                    let value = self.intrinsic(intrinsic, first, flags, arguments.into());
                    let other = self.at().intrinsic(other, second, &[value]);
                    self.pair(aggregates, [value, other])
                }
            },
            (Callee::VectorResource(intrinsic), _) => {
                let resource = Type::pointer(AddressSpace::BUFFER_RESOURCE);
                let slots = intrinsic.signature().operands.iter();
                let mut operands: SmallVec<[Value; 8]> = arguments.into();
                for (operand, _) in
                    operands.iter_mut().zip(slots).filter(|(_, slot)| **slot == wavelift_ir::Slot::Exactly(resource))
                {
                    *operand = self.at().op(Op::Bitcast, resource, &[*operand]);
                }
                self.intrinsic(intrinsic, ty, flags, operands)
            }
            (Callee::Overflow(op, signed), &[a, b]) if self.body.ty(a).is_int() => {
                let both = self.with_overflow(op, signed, a, b);
                self.pair(aggregates, both)
            }
            (Callee::Frexp, [_]) => {
                let fraction = self.at().intrinsic(Intrinsic::FrexpMant, first, arguments);
                let exponent = self.at().intrinsic(Intrinsic::FrexpExp, second, arguments);
                self.pair(aggregates, [fraction, exponent])
            }
            // Before LLVM had `bfloat`, a pair of them was given as integers.
            (Callee::Atomic(AtomicOp::FAdd), &[pointer, pair, ref rest @ ..]) if ty == Type::I16.vector(2) => {
                let pair = self.at().op(Op::Bitcast, Type::BF16.vector(2), &[pair]);
                let old = self.old_atomic(AtomicOp::FAdd, pointer, pair, rest);
                self.at().op(Op::Bitcast, ty, &[old])
            }
            (Callee::Atomic(operation), &[pointer, operand, ref rest @ ..]) => {
                self.old_atomic(operation, pointer, operand, rest)
            }
            (Callee::FloatMode, []) => {
                let field = self.body.constant(Type::I32, MODE_REGISTER);
                let mode = self.at().intrinsic(Intrinsic::SGetreg, Type::I32, &[field]);
                self.at().with_constant(Op::And, mode, FLOAT_MODE_BITS)
            }
            (Callee::FromHalfBits, &[bits]) => {
                let half = self.at().op(Op::Bitcast, Type::F16, &[bits]);
                self.at().op(Op::FpExt, ty, &[half])
            }
            (Callee::ToHalfBits, &[number]) => {
                let half = self.at().op(Op::FpTrunc, Type::F16, &[number]);
                self.at().op(Op::Bitcast, Type::I16, &[half])
            }
            _ => return self.fault("the intrinsic does not take these arguments"),
        };
        if self.body.ty(value) != ty {
            let (actual, stated) = (aggregates.show(self.body.ty(value)), aggregates.show(ty));
            return self.fault(format!("the intrinsic gives {actual}, not {stated}"));
        }
        Ok(value)
    }

    /// Also brings the forms of older LLVM versions up to date.
    fn intrinsic(
        &mut self,
        mut intrinsic: Intrinsic,
        ty: Type,
        flags: Flags,
        mut operands: SmallVec<[Value; 8]>,
    ) -> Value {
        let last = operands.last().and_then(|&last| self.body.as_constant(last));
        let is_volatile = last.is_some_and(|bits| bits & VOLATILE_BUFFER_ACCESS != 0);
        match (intrinsic, operands.len()) {
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, 2) => drop(operands.remove(0)),
            (Intrinsic::MakeBufferRsrc, 4) => operands[2] = self.at().cast(Op::ZExt, operands[2], Type::I64),
            (Intrinsic::RawPtrBufferLoad, _) if is_volatile => intrinsic = Intrinsic::RawPtrAtomicBufferLoad,
            (Intrinsic::StructPtrBufferLoad, _) if is_volatile => intrinsic = Intrinsic::StructPtrAtomicBufferLoad,
            _ => {}
        }
        self.at().flagged(Op::Intrinsic(intrinsic), ty, flags, &operands)
    }

    fn with_overflow(&mut self, op: Op, signed: bool, a: Value, b: Value) -> [Value; 2] {
        let mut at = self.at();
        let ty = at.body.ty(a);
        let (result, zero) = (at.binary(op, a, b), at.body.zero(ty));
        let overflow = match (op, signed) {
            (Op::Add, false) => at.icmp(IntTest::Ult, result, a),
            (Op::Sub, false) => at.icmp(IntTest::Ult, a, b),
            (Op::Add | Op::Sub, true) => {
                let fell = at.icmp(IntTest::Slt, result, a);
                let should_fall = at.icmp(if op == Op::Add { IntTest::Slt } else { IntTest::Sgt }, b, zero);
                at.binary(Op::Xor, fell, should_fall)
            }
            (_, false) => {
                let high = at.binary(Op::UMulHigh, a, b);
                at.icmp(IntTest::Ne, high, zero)
            }
            (_, true) => {
                let top = at.body.splat(ty, i64::from(ty.element_bits()) - 1);
                let (high, sign) = (at.binary(Op::SMulHigh, a, b), at.binary(Op::AShr, result, top));
                at.icmp(IntTest::Ne, high, sign)
            }
        };
        [result, overflow]
    }

    /// These intrinsics always meant the hardware's instruction. `rest` may hold an ordering, a scope and `volatile`.
    fn old_atomic(&mut self, operation: AtomicOp, pointer: Value, operand: Value, rest: &[Value]) -> Value {
        let given = |at: usize| rest.get(at).and_then(|&value| self.body.as_constant(value));
        let ordering = match given(0) {
            Some(2) => Ordering::Monotonic,
            Some(4) => Ordering::Acquire,
            Some(5) => Ordering::Release,
            Some(6) => Ordering::AcqRel,
            _ => Ordering::SeqCst,
        };
        let ty = self.body.ty(operand);
        let access =
            Access { ordering, scope: Scope::Agent, volatile: given(2) == Some(1), ..Access::aligned(ty.align()) };
        let mut flags = Flags::NO_FINE_GRAINED_MEMORY | Flags::NOT_PRIVATE;
        flags.set(Flags::IGNORE_DENORMAL_MODE, operation == AtomicOp::FAdd && ty == Type::F32);
        self.at().flagged(Op::AtomicRmw(operation, access), ty, flags, &[pointer, operand])
    }
}
