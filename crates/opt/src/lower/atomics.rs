//! Leaves only the atomics that the target has an instruction for, and that the instruction does right.
//!
//! The rest become compare-and-swap loops, on the enclosing dword if they are narrower. Private memory, which no
//! other lane sees, is simply loaded and stored. The choices are those of LLVM 22.

use smallvec::smallvec;
use wavelift_ir::{
    Access, AddressSpace, AtomicOp, Body, Denormals, Error, Flags, Inst, IntTest, Intrinsic, Op, Ordering, Scope, Type,
    Value,
};
use wavelift_isa::{self as isa, Feature, Target};

use crate::Context;
use crate::emit::{Emit, Plain, nest, rewrite};

pub fn expand(context: &Context, body: &mut Body) -> Result<(), Error> {
    let is_atomic = |op: Op| {
        !matches!(op, Op::Fence(_)) && op.access().is_some_and(|access| access.ordering != Ordering::NotAtomic)
    };
    rewrite(body, is_atomic, |out, inst, operands| {
        let ty = operands.get(1).map_or(inst.ty, |&value| out.ty(value));
        let access = inst.op.access().expect("an atomic is an access");
        if ty.bits() > 64 {
            return Err(Error::new(inst.line, "atomics of more than 64 bits are not supported"));
        } else if 1 << access.align_log2 < ty.store_size() {
            return Err(Error::new(inst.line, "an atomic must be aligned to its size"));
        }
        let must_keep_denormals = context.target.has(Feature::FLUSHING_ATOMIC_SUMS)
            && context.function.attributes.denormals_f32 != Denormals::Flush
            && !inst.flags.contains(Flags::IGNORE_DENORMAL_MODE);
        let result = match inst.op {
            Op::Load(_) | Op::Store(_) => out.emit(inst, operands),
            _ => Atomic { target: context.target, inst, access, must_keep_denormals }.lower(
                out,
                operands[0],
                &operands[1..],
            ),
        };
        Ok((inst.ty != Type::VOID).then_some(result))
    })
}

/// An `AtomicRmw` or a `CmpXchg`.
#[derive(Clone, Copy)]
struct Atomic<'a> {
    target: &'a Target,
    inst: Inst,
    access: Access,
    /// The processor's atomic sum of floats in memory would flush denormals that the program wants.
    must_keep_denormals: bool,
}

impl Atomic<'_> {
    fn lower(mut self, out: &mut Plain, pointer: Value, values: &[Value]) -> Value {
        let (ty, space) = (self.inst.ty, out.ty(pointer).address_space());
        if space == AddressSpace::PRIVATE {
            let plain = Access { align_log2: self.access.align_log2, ..Access::default() };
            let old = out.op(Op::Load(plain), ty, &[pointer]);
            let new = self.compute(out, old, values);
            out.op(Op::Store(plain), Type::VOID, &[pointer, new]);
            return old;
        }
        if space == AddressSpace::FLAT && ty.bits() == 64 && !self.inst.flags.contains(Flags::NOT_PRIVATE) {
            self.inst.flags |= Flags::NOT_PRIVATE;
            return self.by_aperture(out, pointer, values);
        }
        match self.inst.op {
            _ if ty.bits() < 32 => self.within_dword(out, pointer, values),
            Op::AtomicRmw(operation, _) if !self.is_native(operation, space) => {
                let update = |out: &mut Plain, old| {
                    let old = out.bitcast(old, ty);
                    let new = self.compute(out, old, values);
                    out.bitcast(new, Type::int(ty.bits()))
                };
                let old = self.retry(out, pointer, Type::int(ty.bits()), update);
                out.bitcast(old, ty)
            }
            _ => out.emit(self.inst, &[&[pointer], values].concat()),
        }
    }

    /// A flat atomic of 64 bits that lands in scratch is dropped, so look where the pointer points.
    fn by_aperture(self, out: &mut Plain, pointer: Value, values: &[Value]) -> Value {
        let in_space = |out: &mut Plain, space: AddressSpace| {
            let pointer = out.cast(Op::AddrSpaceCast, pointer, Type::pointer(space));
            smallvec![self.lower(out, pointer, values)]
        };
        let unless_private = |out: &mut Plain, space: AddressSpace| {
            let is_private = out.op(Op::Intrinsic(Intrinsic::IsPrivate), Type::I1, &[pointer]);
            out.if_else(is_private, |out| in_space(out, AddressSpace::PRIVATE), |out| in_space(out, space))
        };
        let is_double_sum = matches!(self.inst.op, Op::AtomicRmw(AtomicOp::FAdd, _)) && self.inst.ty == Type::F64;
        if !is_double_sum || !self.target.supports(isa::Op::GLOBAL_ATOMIC_ADD_F64) {
            return unless_private(out, AddressSpace::FLAT)[0];
        }
        // In LDS the sum needs no loop, whatever it needs in global memory.
        let is_shared = out.op(Op::Intrinsic(Intrinsic::IsShared), Type::I1, &[pointer]);
        out.if_else(is_shared, |out| in_space(out, AddressSpace::LDS), |out| unless_private(out, AddressSpace::GLOBAL))
            [0]
    }

    fn is_native(self, operation: AtomicOp, space: AddressSpace) -> bool {
        use AtomicOp::*;
        use isa::Op as I;
        const V2F16: Type = Type::F16.vector(2);
        const V2BF16: Type = Type::BF16.vector(2);
        let has = |lds: I, flat: I, global: I| {
            self.target.supports(match space {
                AddressSpace::LDS => lds,
                AddressSpace::FLAT => flat,
                _ => global,
            })
        };
        let exists = match (operation, self.inst.ty) {
            // These two are all that PCIe carries, besides compare-and-swap.
            (Xchg | Add, _) => return true,
            (Sub | And | Or | Xor | Max | Min | UMax | UMin | UIncWrap | UDecWrap, _) => true,
            (USubSat, Type::I32) => has(I::DS_CSUB_U32, I::FLAT_ATOMIC_CSUB_U32, I::GLOBAL_ATOMIC_CSUB_U32),
            (USubCond, Type::I32) => {
                has(I::DS_COND_SUB_U32, I::FLAT_ATOMIC_COND_SUB_U32, I::GLOBAL_ATOMIC_COND_SUB_U32)
            }
            (FAdd, Type::F32) if space != AddressSpace::LDS && self.must_keep_denormals => false,
            (FAdd, Type::F32) => has(I::DS_ADD_F32, I::FLAT_ATOMIC_ADD_F32, I::GLOBAL_ATOMIC_ADD_F32),
            (FAdd, Type::F64) => has(I::DS_ADD_F64, I::FLAT_ATOMIC_ADD_F64, I::GLOBAL_ATOMIC_ADD_F64),
            (FAdd, V2F16) => has(I::DS_PK_ADD_F16, I::FLAT_ATOMIC_PK_ADD_F16, I::GLOBAL_ATOMIC_PK_ADD_F16),
            (FAdd, V2BF16) => has(I::DS_PK_ADD_BF16, I::FLAT_ATOMIC_PK_ADD_BF16, I::GLOBAL_ATOMIC_PK_ADD_BF16),
            (FMin | FMax, Type::F32) => has(I::DS_MAX_F32, I::FLAT_ATOMIC_MAX_F32, I::GLOBAL_ATOMIC_MAX_F32),
            (FMin | FMax, Type::F64) => has(I::DS_MAX_F64, I::FLAT_ATOMIC_MAX_F64, I::GLOBAL_ATOMIC_MAX_F64),
            _ => false,
        };
        // On fine-grained or remote memory the instruction may do nothing.
        let is_local = self.inst.flags.contains(Flags::NO_REMOTE_MEMORY);
        let reaches = match self.target.has(Feature::FINE_GRAINED_AGENT_ATOMICS) {
            true => is_local || self.access.scope != Scope::System,
            false => is_local && !operation.is_float(),
        };
        exists && (space == AddressSpace::LDS || reaches || self.inst.flags.contains(Flags::NO_FINE_GRAINED_MEMORY))
    }

    /// What the atomic stores where it finds `old`.
    fn compute(self, out: &mut Plain, old: Value, values: &[Value]) -> Value {
        let value = values[0];
        let Op::AtomicRmw(operation, _) = self.inst.op else {
            return nest!(out: select(icmp(IntTest::Eq, old, value), values[1], old));
        };
        let op = match operation {
            AtomicOp::Xchg => return value,
            AtomicOp::Nand => return nest!(out: not(and(old, value))),
            AtomicOp::UIncWrap => return nest!(out: select(icmp(IntTest::Uge, old, value), 0, add(old, 1))),
            AtomicOp::UDecWrap => return nest!(out: umin(sub(old, 1), value)),
            AtomicOp::USubCond => return nest!(out: select(icmp(IntTest::Uge, old, value), sub(old, value), old)),
            AtomicOp::Add => Op::Add,
            AtomicOp::Sub => Op::Sub,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::FAdd => Op::FAdd,
            AtomicOp::FSub => Op::FSub,
            AtomicOp::Max => Op::Intrinsic(Intrinsic::Smax),
            AtomicOp::Min => Op::Intrinsic(Intrinsic::Smin),
            AtomicOp::UMax => Op::Intrinsic(Intrinsic::Umax),
            AtomicOp::UMin => Op::Intrinsic(Intrinsic::Umin),
            AtomicOp::FMax => Op::Intrinsic(Intrinsic::Maxnum),
            AtomicOp::FMin => Op::Intrinsic(Intrinsic::Minnum),
            AtomicOp::FMaximum => Op::Intrinsic(Intrinsic::Maximum),
            AtomicOp::FMinimum => Op::Intrinsic(Intrinsic::Minimum),
            AtomicOp::USubSat => Op::Intrinsic(Intrinsic::UsubSat),
        };
        out.binary(op, old, value)
    }

    /// Swaps `update(old)` in until no one else has come between, and gives that `old`.
    fn retry(
        self,
        out: &mut Plain,
        pointer: Value,
        ty: Type,
        update: impl FnOnce(&mut Plain, Value) -> Value,
    ) -> Value {
        let failure_ordering = match self.access.ordering {
            Ordering::Release => Ordering::Monotonic,
            Ordering::AcqRel => Ordering::Acquire,
            ordering => ordering,
        };
        let access = Access { failure_ordering: failure_ordering.max(self.access.failure_ordering), ..self.access };
        let guess = out.op(Op::Load(Access::aligned(1 << access.align_log2)), ty, &[pointer]);
        out.repeat(&[guess], |out, expected| {
            let new = update(out, expected[0]);
            let found = out.emit(self.inst.with(Op::CmpXchg(access), ty), &[pointer, expected[0], new]);
            (smallvec![found], out.icmp(IntTest::Ne, found, expected[0]))
        })[0]
    }

    fn within_dword(self, out: &mut Plain, pointer: Value, values: &[Value]) -> Value {
        let (ty, narrow) = (self.inst.ty, Type::int(self.inst.ty.bits()));
        let misalignment = match self.access.align_log2 {
            2.. => out.constant(Type::I32, 0),
            _ => nest!(out: and(cast(Op::PtrToInt, pointer, Type::I32), 3)),
        };
        let index = out.ty(pointer).index_type();
        let (dword, shift) = (nest!(out: offset(pointer, negate(fit(misalignment, index)))), out.shl(misalignment, 3));
        let others = nest!(out: not(shl(constant(Type::I32, wavelift_ir::low_mask(ty.bits())), shift)));
        let placed = |out: &mut Plain, value| nest!(out: shl(fit(bitcast(value, narrow), Type::I32), shift));
        let field = |out: &mut Plain, dword| nest!(out: bitcast(fit(lshr(dword, shift), narrow), ty));
        let mut wide = Atomic { access: Access { align_log2: 2, ..self.access }, ..self };
        let old = match self.inst.op {
            Op::AtomicRmw(operation @ (AtomicOp::And | AtomicOp::Or | AtomicOp::Xor), _) => {
                let value = placed(out, values[0]);
                let value = if operation == AtomicOp::And { out.or(value, others) } else { value };
                wide.inst = self.inst.with(Op::AtomicRmw(operation, wide.access), Type::I32);
                wide.lower(out, dword, &[value])
            }
            _ => wide.retry(out, dword, Type::I32, |out, old| {
                let own = field(out, old);
                let new = self.compute(out, own, values);
                let new = placed(out, new);
                nest!(out: or(and(old, others), new))
            }),
        };
        field(out, old)
    }
}
