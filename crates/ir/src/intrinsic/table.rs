//! The table of intrinsics. A row gives the variant, the end of LLVM's name, and the signature.

use super::{Divergence, Effect, Row, Signature, Slot, Traits};
use crate::{AddressSpace, Type};

const PURE: Traits = Traits {
    effect: Effect::Pure,
    divergence: Divergence::FromOperands,
    convergent: false,
    elementwise: false,
    matrix: false,
};
const ELEMENTWISE: Traits = Traits { elementwise: true, ..PURE };
const READS: Traits = Traits { effect: Effect::Reads, ..PURE };
const WRITES: Traits = Traits { effect: Effect::Writes, ..PURE };
const OTHER: Traits = Traits { effect: Effect::Other, ..PURE };
const CROSS_LANE: Traits = PURE.convergent();
const MATRIX: Traits = Traits { matrix: true, ..CROSS_LANE.divergent() };

impl Traits {
    const fn convergent(self) -> Traits {
        Traits { convergent: true, ..self }
    }

    const fn uniform(self) -> Traits {
        Traits { divergence: Divergence::AlwaysUniform, ..self }
    }

    const fn divergent(self) -> Traits {
        Traits { divergence: Divergence::AlwaysDivergent, ..self }
    }
}

const INT: Slot = Slot::Int;
const FLOAT: Slot = Slot::Float;
const PTR: Slot = Slot::Pointer;
const ANY: Slot = Slot::Any;
const T: Slot = Slot::Same(0);
const U: Slot = Slot::Same(1);
const ELEMENT: Slot = Slot::Element;
const TEST: Slot = Slot::Test;
const IMM1: Slot = Slot::Immediate(Type::I1);
const IMM16: Slot = Slot::Immediate(Type::I16);
const IMM32: Slot = Slot::Immediate(Type::I32);
const I1: Slot = Slot::Exactly(Type::I1);
const I8: Slot = Slot::Exactly(Type::I8);
const I16: Slot = Slot::Exactly(Type::I16);
const I32: Slot = Slot::Exactly(Type::I32);
const I64: Slot = Slot::Exactly(Type::I64);
const F16: Slot = Slot::Exactly(Type::F16);
const BF16: Slot = Slot::Exactly(Type::BF16);
const F32: Slot = Slot::Exactly(Type::F32);
const F64: Slot = Slot::Exactly(Type::F64);
const V2BF16: Slot = Slot::Exactly(Type::BF16.vector(2));
const V8BF16: Slot = Slot::Exactly(Type::BF16.vector(8));
const V16BF16: Slot = Slot::Exactly(Type::BF16.vector(16));
const V32BF16: Slot = Slot::Exactly(Type::BF16.vector(32));
const V2F16: Slot = Slot::Exactly(Type::F16.vector(2));
const V4F16: Slot = Slot::Exactly(Type::F16.vector(4));
const V8F16: Slot = Slot::Exactly(Type::F16.vector(8));
const V16F16: Slot = Slot::Exactly(Type::F16.vector(16));
const V32F16: Slot = Slot::Exactly(Type::F16.vector(32));
const V2F32: Slot = Slot::Exactly(Type::F32.vector(2));
const V4F32: Slot = Slot::Exactly(Type::F32.vector(4));
const V16F32: Slot = Slot::Exactly(Type::F32.vector(16));
const V32F32: Slot = Slot::Exactly(Type::F32.vector(32));
const V4F64: Slot = Slot::Exactly(Type::F64.vector(4));
const V2I16: Slot = Slot::Exactly(Type::I16.vector(2));
const V4I16: Slot = Slot::Exactly(Type::I16.vector(4));
const V8I16: Slot = Slot::Exactly(Type::I16.vector(8));
const V2I32: Slot = Slot::Exactly(Type::I32.vector(2));
const V4I32: Slot = Slot::Exactly(Type::I32.vector(4));
const V6I32: Slot = Slot::Exactly(Type::I32.vector(6));
const V8I32: Slot = Slot::Exactly(Type::I32.vector(8));
const V16I32: Slot = Slot::Exactly(Type::I32.vector(16));
const V32I32: Slot = Slot::Exactly(Type::I32.vector(32));
const FLAT_PTR: Slot = Slot::Exactly(Type::pointer(AddressSpace::FLAT));
const GLOBAL_PTR: Slot = Slot::Exactly(Type::pointer(AddressSpace::GLOBAL));
const LDS_PTR: Slot = Slot::Exactly(Type::pointer(AddressSpace::LDS));
const CONSTANT_PTR: Slot = Slot::Exactly(Type::pointer(AddressSpace::CONSTANT));
const RESOURCE: Slot = Slot::Exactly(Type::pointer(AddressSpace::BUFFER_RESOURCE));

macro_rules! intrinsics {
    (@result) => { Slot::Exactly(Type::VOID) };
    (@result $slot:ident) => { $slot };
    ($($traits:expr, $prefix:literal {
        $($variant:ident $name:literal ($($operand:ident),*) $(-> $result:ident)?;)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($($variant,)*)*
        }

        impl Intrinsic {
            pub const ALL: &[Intrinsic] = &[$($(Intrinsic::$variant,)*)*];

            /// The intrinsic of a name that has no type suffixes.
            pub fn named(name: &str) -> Option<Intrinsic> {
                match name {
                    $($(concat!($prefix, $name) => Some(Intrinsic::$variant),)*)*
                    _ => None,
                }
            }
        }

        pub(super) static ROWS: &[Row] = &[$($(Row {
            name: concat!($prefix, $name),
            signature: Signature { result: intrinsics!(@result $($result)?), operands: &[$($operand),*] },
            traits: $traits,
        },)*)*];
    };
}

intrinsics! {
    ELEMENTWISE, "llvm." {
        Smin "smin" (T, T) -> INT;
        Smax "smax" (T, T) -> INT;
        Umin "umin" (T, T) -> INT;
        Umax "umax" (T, T) -> INT;
        UaddSat "uadd.sat" (T, T) -> INT;
        UsubSat "usub.sat" (T, T) -> INT;
        SaddSat "sadd.sat" (T, T) -> INT;
        SsubSat "ssub.sat" (T, T) -> INT;
        UshlSat "ushl.sat" (T, T) -> INT;
        SshlSat "sshl.sat" (T, T) -> INT;
        Abs "abs" (T, IMM1) -> INT;
        Ctlz "ctlz" (T, IMM1) -> INT;
        Cttz "cttz" (T, IMM1) -> INT;
        Ctpop "ctpop" (T) -> INT;
        Bitreverse "bitreverse" (T) -> INT;
        Bswap "bswap" (T) -> INT;
        Fshl "fshl" (T, T, T) -> INT;
        Fshr "fshr" (T, T, T) -> INT;
        Ucmp "ucmp" (INT, U) -> INT;
        Scmp "scmp" (INT, U) -> INT;
        Expect "expect" (T, T) -> INT;
        Fabs "fabs" (T) -> FLOAT;
        Canonicalize "canonicalize" (T) -> FLOAT;
        Floor "floor" (T) -> FLOAT;
        Ceil "ceil" (T) -> FLOAT;
        Trunc "trunc" (T) -> FLOAT;
        Rint "rint" (T) -> FLOAT;
        Nearbyint "nearbyint" (T) -> FLOAT;
        Round "round" (T) -> FLOAT;
        Roundeven "roundeven" (T) -> FLOAT;
        Sqrt "sqrt" (T) -> FLOAT;
        Exp "exp" (T) -> FLOAT;
        Exp2 "exp2" (T) -> FLOAT;
        Exp10 "exp10" (T) -> FLOAT;
        Log "log" (T) -> FLOAT;
        Log2 "log2" (T) -> FLOAT;
        Log10 "log10" (T) -> FLOAT;
        Sin "sin" (T) -> FLOAT;
        Cos "cos" (T) -> FLOAT;
        Copysign "copysign" (T, T) -> FLOAT;
        Minnum "minnum" (T, T) -> FLOAT;
        Maxnum "maxnum" (T, T) -> FLOAT;
        Minimum "minimum" (T, T) -> FLOAT;
        Maximum "maximum" (T, T) -> FLOAT;
        Minimumnum "minimumnum" (T, T) -> FLOAT;
        Maximumnum "maximumnum" (T, T) -> FLOAT;
        Pow "pow" (T, T) -> FLOAT;
        Fma "fma" (T, T, T) -> FLOAT;
        Fmuladd "fmuladd" (T, T, T) -> FLOAT;
        Ldexp "ldexp" (T, INT) -> FLOAT;
        Powi "powi" (T, INT) -> FLOAT;
        IsFpclass "is.fpclass" (FLOAT, IMM32) -> TEST;
        FptosiSat "fptosi.sat" (FLOAT) -> INT;
        FptouiSat "fptoui.sat" (FLOAT) -> INT;
        Lround "lround" (FLOAT) -> INT;
        Llround "llround" (FLOAT) -> INT;
        Lrint "lrint" (FLOAT) -> INT;
        Llrint "llrint" (FLOAT) -> INT;
        Ptrmask "ptrmask" (T, INT) -> ANY;
        ArithmeticFence "arithmetic.fence" (T) -> FLOAT;
    }
    PURE, "llvm." {
        VectorReduceAdd "vector.reduce.add" (INT) -> ELEMENT;
        VectorReduceMul "vector.reduce.mul" (INT) -> ELEMENT;
        VectorReduceAnd "vector.reduce.and" (INT) -> ELEMENT;
        VectorReduceOr "vector.reduce.or" (INT) -> ELEMENT;
        VectorReduceXor "vector.reduce.xor" (INT) -> ELEMENT;
        VectorReduceSmin "vector.reduce.smin" (INT) -> ELEMENT;
        VectorReduceSmax "vector.reduce.smax" (INT) -> ELEMENT;
        VectorReduceUmin "vector.reduce.umin" (INT) -> ELEMENT;
        VectorReduceUmax "vector.reduce.umax" (INT) -> ELEMENT;
        VectorReduceFmin "vector.reduce.fmin" (FLOAT) -> ELEMENT;
        VectorReduceFmax "vector.reduce.fmax" (FLOAT) -> ELEMENT;
        VectorReduceFminimum "vector.reduce.fminimum" (FLOAT) -> ELEMENT;
        VectorReduceFmaximum "vector.reduce.fmaximum" (FLOAT) -> ELEMENT;
        VectorReduceFadd "vector.reduce.fadd" (ELEMENT, FLOAT) -> ELEMENT;
        VectorReduceFmul "vector.reduce.fmul" (ELEMENT, FLOAT) -> ELEMENT;
        LaunderInvariantGroup "launder.invariant.group" (T) -> PTR;
        StripInvariantGroup "strip.invariant.group" (T) -> PTR;
        IsConstant "is.constant" (ANY) -> I1;
        Objectsize "objectsize" (PTR, IMM1, IMM1, IMM1) -> INT;
    }
    WRITES, "llvm." {
        Memcpy "memcpy" (PTR, PTR, INT, IMM1);
        MemcpyInline "memcpy.inline" (PTR, PTR, INT, IMM1);
        Memmove "memmove" (PTR, PTR, INT, IMM1);
        Memset "memset" (PTR, I8, INT, IMM1);
        MemsetInline "memset.inline" (PTR, I8, INT, IMM1);
        LifetimeStart "lifetime.start" (PTR);
        LifetimeEnd "lifetime.end" (PTR);
    }
    OTHER, "llvm." {
        Assume "assume" (I1);
        Trap "trap" ();
        Debugtrap "debugtrap" ();
        Stackrestore "stackrestore" (PTR);
    }
    OTHER.uniform(), "llvm." {
        Stacksave "stacksave" () -> PTR;
        Readcyclecounter "readcyclecounter" () -> I64;
        Readsteadycounter "readsteadycounter" () -> I64;
    }
    // What a wave is given at its start, and who a lane is.
    PURE.divergent(), "llvm.amdgcn." {
        WorkitemIdX "workitem.id.x" () -> I32;
        WorkitemIdY "workitem.id.y" () -> I32;
        WorkitemIdZ "workitem.id.z" () -> I32;
        MbcntLo "mbcnt.lo" (I32, I32) -> I32;
        MbcntHi "mbcnt.hi" (I32, I32) -> I32;
    }
    PURE.uniform(), "llvm.amdgcn." {
        WorkgroupIdX "workgroup.id.x" () -> I32;
        WorkgroupIdY "workgroup.id.y" () -> I32;
        WorkgroupIdZ "workgroup.id.z" () -> I32;
        WaveId "wave.id" () -> I32;
        Wavefrontsize "wavefrontsize" () -> I32;
        Groupstaticsize "groupstaticsize" () -> I32;
        LdsKernelId "lds.kernel.id" () -> I32;
        DispatchPtr "dispatch.ptr" () -> CONSTANT_PTR;
        QueuePtr "queue.ptr" () -> CONSTANT_PTR;
        KernargSegmentPtr "kernarg.segment.ptr" () -> CONSTANT_PTR;
        ImplicitargPtr "implicitarg.ptr" () -> CONSTANT_PTR;
        DispatchId "dispatch.id" () -> I64;
        SGetpc "s.getpc" () -> I64;
    }
    // Arithmetic.
    ELEMENTWISE, "llvm.amdgcn." {
        FrexpMant "frexp.mant" (T) -> FLOAT;
        FrexpExp "frexp.exp" (FLOAT) -> INT;
    }
    PURE, "llvm.amdgcn." {
        Rcp "rcp" (T) -> FLOAT;
        Rsq "rsq" (T) -> FLOAT;
        RsqClamp "rsq.clamp" (T) -> FLOAT;
        HwSqrt "sqrt" (T) -> FLOAT;
        HwExp2 "exp2" (T) -> FLOAT;
        HwLog "log" (T) -> FLOAT;
        HwSin "sin" (T) -> FLOAT;
        HwCos "cos" (T) -> FLOAT;
        Fract "fract" (T) -> FLOAT;
        DivScale "div.scale" (T, T, IMM1) -> FLOAT;
        DivScaleFlag "div.scale.flag" (FLOAT) -> I1;
        DivFmas "div.fmas" (T, T, T, I1) -> FLOAT;
        DivFixup "div.fixup" (T, T, T) -> FLOAT;
        Fmed3 "fmed3" (T, T, T) -> FLOAT;
        FmadFtz "fmad.ftz" (T, T, T) -> FLOAT;
        FdivFast "fdiv.fast" (F32, F32) -> F32;
        FmulLegacy "fmul.legacy" (F32, F32) -> F32;
        FmaLegacy "fma.legacy" (F32, F32, F32) -> F32;
        Cubeid "cubeid" (F32, F32, F32) -> F32;
        Cubema "cubema" (F32, F32, F32) -> F32;
        Cubesc "cubesc" (F32, F32, F32) -> F32;
        Cubetc "cubetc" (F32, F32, F32) -> F32;
        Class "class" (FLOAT, I32) -> I1;
        TrigPreop "trig.preop" (T, I32) -> FLOAT;
        Ubfe "ubfe" (T, I32, I32) -> INT;
        Sbfe "sbfe" (T, I32, I32) -> INT;
        Sffbh "sffbh" (T) -> INT;
        MulI24 "mul.i24" (I32, I32) -> INT;
        MulU24 "mul.u24" (I32, I32) -> INT;
        MulhiI24 "mulhi.i24" (I32, I32) -> I32;
        MulhiU24 "mulhi.u24" (I32, I32) -> I32;
        Perm "perm" (I32, I32, I32) -> I32;
        Alignbyte "alignbyte" (I32, I32, I32) -> I32;
        Lerp "lerp" (I32, I32, I32) -> I32;
        SadU8 "sad.u8" (I32, I32, I32) -> I32;
        SadHiU8 "sad.hi.u8" (I32, I32, I32) -> I32;
        SadU16 "sad.u16" (I32, I32, I32) -> I32;
        MsadU8 "msad.u8" (I32, I32, I32) -> I32;
        QsadPkU16U8 "qsad.pk.u16.u8" (I64, I32, I64) -> I64;
        MqsadPkU16U8 "mqsad.pk.u16.u8" (I64, I32, I64) -> I64;
        MqsadU32U8 "mqsad.u32.u8" (I64, I32, V4I32) -> V4I32;
        Bitop3 "bitop3" (T, T, T, IMM32) -> INT;
        CvtPkrtz "cvt.pkrtz" (F32, F32) -> V2F16;
        CvtPknormI16 "cvt.pknorm.i16" (F32, F32) -> V2I16;
        CvtPknormU16 "cvt.pknorm.u16" (F32, F32) -> V2I16;
        CvtPkI16 "cvt.pk.i16" (I32, I32) -> V2I16;
        CvtPkU16 "cvt.pk.u16" (I32, I32) -> V2I16;
        CvtPkU8F32 "cvt.pk.u8.f32" (F32, I32, I32) -> I32;
        CvtOffF32I4 "cvt.off.f32.i4" (I32) -> F32;
        CvtF32Fp8 "cvt.f32.fp8" (I32, IMM32) -> F32;
        CvtF32Bf8 "cvt.f32.bf8" (I32, IMM32) -> F32;
        CvtPkF32Fp8 "cvt.pk.f32.fp8" (I32, IMM1) -> V2F32;
        CvtPkF32Bf8 "cvt.pk.f32.bf8" (I32, IMM1) -> V2F32;
        CvtPkFp8F32 "cvt.pk.fp8.f32" (F32, F32, I32, IMM1) -> I32;
        CvtPkBf8F32 "cvt.pk.bf8.f32" (F32, F32, I32, IMM1) -> I32;
        CvtSrFp8F32 "cvt.sr.fp8.f32" (F32, I32, I32, IMM32) -> I32;
        CvtSrBf8F32 "cvt.sr.bf8.f32" (F32, I32, I32, IMM32) -> I32;
        CvtScalef32F32Fp8 "cvt.scalef32.f32.fp8" (I32, F32, IMM32) -> F32;
        CvtScalef32PkF16Fp8 "cvt.scalef32.pk.f16.fp8" (I32, F32, IMM1) -> V2F16;
        CvtScalef32PkBf16Fp8 "cvt.scalef32.pk.bf16.fp8" (I32, F32, IMM1) -> V2BF16;
        CvtScalef32PkFp8F16 "cvt.scalef32.pk.fp8.f16" (V2I16, V2F16, F32, IMM1) -> V2I16;
        CvtScalef32PkFp8Bf16 "cvt.scalef32.pk.fp8.bf16" (V2I16, V2BF16, F32, IMM1) -> V2I16;
        CvtScalef32F32Bf8 "cvt.scalef32.f32.bf8" (I32, F32, IMM32) -> F32;
        CvtScalef32PkF16Bf8 "cvt.scalef32.pk.f16.bf8" (I32, F32, IMM1) -> V2F16;
        CvtScalef32PkBf16Bf8 "cvt.scalef32.pk.bf16.bf8" (I32, F32, IMM1) -> V2BF16;
        CvtScalef32PkBf8F16 "cvt.scalef32.pk.bf8.f16" (V2I16, V2F16, F32, IMM1) -> V2I16;
        CvtScalef32PkBf8Bf16 "cvt.scalef32.pk.bf8.bf16" (V2I16, V2BF16, F32, IMM1) -> V2I16;
        CvtScalef32PkF32Fp4 "cvt.scalef32.pk.f32.fp4" (I32, F32, IMM32) -> V2F32;
        CvtScalef32PkF16Fp4 "cvt.scalef32.pk.f16.fp4" (I32, F32, IMM32) -> V2F16;
        CvtScalef32PkBf16Fp4 "cvt.scalef32.pk.bf16.fp4" (I32, F32, IMM32) -> V2BF16;
        CvtScalef32PkFp4F32 "cvt.scalef32.pk.fp4.f32" (I32, F32, F32, F32, IMM32) -> I32;
        CvtScalef32PkFp4F16 "cvt.scalef32.pk.fp4.f16" (I32, V2F16, F32, IMM32) -> I32;
        CvtScalef32PkFp4Bf16 "cvt.scalef32.pk.fp4.bf16" (I32, V2BF16, F32, IMM32) -> I32;
        PrngB32 "prng.b32" (I32) -> I32;
        CvtScalef32PkF32Fp8 "cvt.scalef32.pk.f32.fp8" (I32, F32, IMM1) -> V2F32;
        CvtScalef32PkF32Bf8 "cvt.scalef32.pk.f32.bf8" (I32, F32, IMM1) -> V2F32;
        CvtScalef32PkFp8F32 "cvt.scalef32.pk.fp8.f32" (V2I16, F32, F32, F32, IMM1) -> V2I16;
        CvtScalef32PkBf8F32 "cvt.scalef32.pk.bf8.f32" (V2I16, F32, F32, F32, IMM1) -> V2I16;
        CvtScalef32F16Fp8 "cvt.scalef32.f16.fp8" (V2F16, I32, F32, IMM32, IMM1) -> V2F16;
        CvtScalef32F16Bf8 "cvt.scalef32.f16.bf8" (V2F16, I32, F32, IMM32, IMM1) -> V2F16;
        CvtScalef32Pk32F32Fp6 "cvt.scalef32.pk32.f32.fp6" (V6I32, F32) -> V32F32;
        CvtScalef32Pk32F16Fp6 "cvt.scalef32.pk32.f16.fp6" (V6I32, F32) -> V32F16;
        CvtScalef32Pk32Bf16Fp6 "cvt.scalef32.pk32.bf16.fp6" (V6I32, F32) -> V32BF16;
        CvtScalef32Pk32Fp6F16 "cvt.scalef32.pk32.fp6.f16" (V32F16, F32) -> V6I32;
        CvtScalef32Pk32Fp6Bf16 "cvt.scalef32.pk32.fp6.bf16" (V32BF16, F32) -> V6I32;
        CvtScalef322xpk16Fp6F32 "cvt.scalef32.2xpk16.fp6.f32" (V16F32, V16F32, F32) -> V6I32;
        CvtScalef32SrPk32Fp6F32 "cvt.scalef32.sr.pk32.fp6.f32" (V32F32, I32, F32) -> V6I32;
        CvtScalef32SrPk32Fp6F16 "cvt.scalef32.sr.pk32.fp6.f16" (V32F16, I32, F32) -> V6I32;
        CvtScalef32SrPk32Fp6Bf16 "cvt.scalef32.sr.pk32.fp6.bf16" (V32BF16, I32, F32) -> V6I32;
        CvtScalef32Pk32F32Bf6 "cvt.scalef32.pk32.f32.bf6" (V6I32, F32) -> V32F32;
        CvtScalef32Pk32F16Bf6 "cvt.scalef32.pk32.f16.bf6" (V6I32, F32) -> V32F16;
        CvtScalef32Pk32Bf16Bf6 "cvt.scalef32.pk32.bf16.bf6" (V6I32, F32) -> V32BF16;
        CvtScalef32Pk32Bf6F16 "cvt.scalef32.pk32.bf6.f16" (V32F16, F32) -> V6I32;
        CvtScalef32Pk32Bf6Bf16 "cvt.scalef32.pk32.bf6.bf16" (V32BF16, F32) -> V6I32;
        CvtScalef322xpk16Bf6F32 "cvt.scalef32.2xpk16.bf6.f32" (V16F32, V16F32, F32) -> V6I32;
        CvtScalef32SrPk32Bf6F32 "cvt.scalef32.sr.pk32.bf6.f32" (V32F32, I32, F32) -> V6I32;
        CvtScalef32SrPk32Bf6F16 "cvt.scalef32.sr.pk32.bf6.f16" (V32F16, I32, F32) -> V6I32;
        CvtScalef32SrPk32Bf6Bf16 "cvt.scalef32.sr.pk32.bf6.bf16" (V32BF16, I32, F32) -> V6I32;
        CvtScalef32SrFp8F32 "cvt.scalef32.sr.fp8.f32" (I32, F32, I32, F32, IMM32) -> I32;
        CvtScalef32SrFp8F16 "cvt.scalef32.sr.fp8.f16" (I32, F16, I32, F32, IMM32) -> I32;
        CvtScalef32SrFp8Bf16 "cvt.scalef32.sr.fp8.bf16" (I32, BF16, I32, F32, IMM32) -> I32;
        CvtScalef32SrBf8F32 "cvt.scalef32.sr.bf8.f32" (I32, F32, I32, F32, IMM32) -> I32;
        CvtScalef32SrBf8F16 "cvt.scalef32.sr.bf8.f16" (I32, F16, I32, F32, IMM32) -> I32;
        CvtScalef32SrBf8Bf16 "cvt.scalef32.sr.bf8.bf16" (I32, BF16, I32, F32, IMM32) -> I32;
        CvtScalef32SrPkFp4F32 "cvt.scalef32.sr.pk.fp4.f32" (I32, V2F32, I32, F32, IMM32) -> I32;
        CvtScalef32SrPkFp4F16 "cvt.scalef32.sr.pk.fp4.f16" (I32, V2F16, I32, F32, IMM32) -> I32;
        CvtScalef32SrPkFp4Bf16 "cvt.scalef32.sr.pk.fp4.bf16" (I32, V2BF16, I32, F32, IMM32) -> I32;
        CvtSrF16F32 "cvt.sr.f16.f32" (V2F16, F32, I32, IMM1) -> V2F16;
        CvtSrBf16F32 "cvt.sr.bf16.f32" (V2BF16, F32, I32, IMM1) -> V2BF16;
        Fdot2 "fdot2" (V2F16, V2F16, F32, IMM1) -> F32;
        Fdot2F16F16 "fdot2.f16.f16" (V2F16, V2F16, F16) -> F16;
        Fdot2Bf16Bf16 "fdot2.bf16.bf16" (V2BF16, V2BF16, BF16) -> BF16;
        Fdot2F32Bf16 "fdot2.f32.bf16" (V2BF16, V2BF16, F32, IMM1) -> F32;
        Sdot2 "sdot2" (V2I16, V2I16, I32, IMM1) -> I32;
        Udot2 "udot2" (V2I16, V2I16, I32, IMM1) -> I32;
        Sdot4 "sdot4" (I32, I32, I32, IMM1) -> I32;
        Udot4 "udot4" (I32, I32, I32, IMM1) -> I32;
        Dot4F32Fp8Fp8 "dot4.f32.fp8.fp8" (I32, I32, F32) -> F32;
        Dot4F32Fp8Bf8 "dot4.f32.fp8.bf8" (I32, I32, F32) -> F32;
        Dot4F32Bf8Fp8 "dot4.f32.bf8.fp8" (I32, I32, F32) -> F32;
        Dot4F32Bf8Bf8 "dot4.f32.bf8.bf8" (I32, I32, F32) -> F32;
        Sdot8 "sdot8" (I32, I32, I32, IMM1) -> I32;
        Udot8 "udot8" (I32, I32, I32, IMM1) -> I32;
        Sudot4 "sudot4" (IMM1, I32, IMM1, I32, I32, IMM1) -> I32;
        Sudot8 "sudot8" (IMM1, I32, IMM1, I32, I32, IMM1) -> I32;
        IsShared "is.shared" (FLAT_PTR) -> I1;
        IsPrivate "is.private" (FLAT_PTR) -> I1;
        AddrspacecastNonnull "addrspacecast.nonnull" (PTR) -> PTR;
        MakeBufferRsrc "make.buffer.rsrc" (PTR, I16, I64, I32) -> PTR;
    }
    // Between lanes.
    CROSS_LANE.uniform(), "llvm.amdgcn." {
        Readfirstlane "readfirstlane" (T) -> ANY;
        Readlane "readlane" (T, I32) -> ANY;
        Ballot "ballot" (I1) -> INT;
        Icmp "icmp" (INT, U, IMM32) -> INT;
        Fcmp "fcmp" (FLOAT, U, IMM32) -> INT;
        WaveReduceAdd "wave.reduce.add" (T, IMM32) -> ANY;
        WaveReduceSub "wave.reduce.sub" (T, IMM32) -> ANY;
        WaveReduceMin "wave.reduce.min" (T, IMM32) -> ANY;
        WaveReduceMax "wave.reduce.max" (T, IMM32) -> ANY;
        WaveReduceUmin "wave.reduce.umin" (T, IMM32) -> ANY;
        WaveReduceUmax "wave.reduce.umax" (T, IMM32) -> ANY;
        WaveReduceAnd "wave.reduce.and" (T, IMM32) -> ANY;
        WaveReduceOr "wave.reduce.or" (T, IMM32) -> ANY;
        WaveReduceXor "wave.reduce.xor" (T, IMM32) -> ANY;
        WaveReduceFadd "wave.reduce.fadd" (T, IMM32) -> ANY;
        WaveReduceFsub "wave.reduce.fsub" (T, IMM32) -> ANY;
        WaveReduceFmin "wave.reduce.fmin" (T, IMM32) -> ANY;
        WaveReduceFmax "wave.reduce.fmax" (T, IMM32) -> ANY;
        SBitreplicate "s.bitreplicate" (I32) -> I64;
        SQuadmask "s.quadmask" (T) -> INT;
        SWqm "s.wqm" (T) -> INT;
    }
    CROSS_LANE.divergent(), "llvm.amdgcn." {
        Writelane "writelane" (T, I32, T) -> ANY;
        InverseBallot "inverse.ballot" (INT) -> I1;
        UpdateDpp "update.dpp" (T, T, IMM32, IMM32, IMM32, IMM1) -> ANY;
        MovDpp "mov.dpp" (T, IMM32, IMM32, IMM32, IMM1) -> ANY;
        MovDpp8 "mov.dpp8" (T, IMM32) -> ANY;
        DsPermute "ds.permute" (I32, I32) -> I32;
        DsBpermute "ds.bpermute" (I32, I32) -> I32;
        DsSwizzle "ds.swizzle" (I32, IMM32) -> I32;
        Permlane16 "permlane16" (T, T, I32, I32, IMM1, IMM1) -> ANY;
        Permlanex16 "permlanex16" (T, T, I32, I32, IMM1, IMM1) -> ANY;
        Permlane16Var "permlane16.var" (I32, I32, I32, IMM1, IMM1) -> I32;
        Permlanex16Var "permlanex16.var" (I32, I32, I32, IMM1, IMM1) -> I32;
        Permlane64 "permlane64" (T) -> ANY;
        Permlane16Swap "permlane16.swap" (I32, I32, IMM1, IMM1) -> I32;
        Permlane32Swap "permlane32.swap" (I32, I32, IMM1, IMM1) -> I32;
        SwappedSource "swapped.source" (I32) -> I32;
        SetInactive "set.inactive" (T, T) -> ANY;
        StrictWwm "strict.wwm" (T) -> ANY;
    }
    // Memory. A buffer access names a resource, an index if `struct`, a vector and a scalar offset, and cache bits.
    READS, "llvm.amdgcn." {
        RawPtrBufferLoad "raw.ptr.buffer.load" (RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferLoadFormat "raw.ptr.buffer.load.format" (RESOURCE, I32, I32, IMM32) -> ANY;
        StructPtrBufferLoad "struct.ptr.buffer.load" (RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferLoadFormat "struct.ptr.buffer.load.format" (RESOURCE, I32, I32, I32, IMM32) -> ANY;
        RawPtrTbufferLoad "raw.ptr.tbuffer.load" (RESOURCE, I32, I32, IMM32, IMM32) -> ANY;
        StructPtrTbufferLoad "struct.ptr.tbuffer.load" (RESOURCE, I32, I32, I32, IMM32, IMM32) -> ANY;
        SBufferLoad "s.buffer.load" (V4I32, I32, IMM32) -> ANY;
    }
    READS.convergent().divergent(), "llvm.amdgcn." {
        DsReadTr4B64 "ds.read.tr4.b64" (LDS_PTR) -> ANY;
        DsReadTr6B96 "ds.read.tr6.b96" (LDS_PTR) -> ANY;
        DsReadTr8B64 "ds.read.tr8.b64" (LDS_PTR) -> ANY;
        DsReadTr16B64 "ds.read.tr16.b64" (LDS_PTR) -> ANY;
        GlobalLoadTrB64 "global.load.tr.b64" (GLOBAL_PTR) -> ANY;
        GlobalLoadTrB128 "global.load.tr.b128" (GLOBAL_PTR) -> ANY;
    }
    WRITES, "llvm.amdgcn." {
        RawPtrAtomicBufferLoad "raw.ptr.atomic.buffer.load" (RESOURCE, I32, I32, IMM32) -> ANY;
        StructPtrAtomicBufferLoad "struct.ptr.atomic.buffer.load" (RESOURCE, I32, I32, I32, IMM32) -> ANY;
        RawPtrBufferStore "raw.ptr.buffer.store" (ANY, RESOURCE, I32, I32, IMM32);
        RawPtrBufferStoreFormat "raw.ptr.buffer.store.format" (ANY, RESOURCE, I32, I32, IMM32);
        StructPtrBufferStore "struct.ptr.buffer.store" (ANY, RESOURCE, I32, I32, I32, IMM32);
        StructPtrBufferStoreFormat "struct.ptr.buffer.store.format" (ANY, RESOURCE, I32, I32, I32, IMM32);
        RawPtrTbufferStore "raw.ptr.tbuffer.store" (ANY, RESOURCE, I32, I32, IMM32, IMM32);
        StructPtrTbufferStore "struct.ptr.tbuffer.store" (ANY, RESOURCE, I32, I32, I32, IMM32, IMM32);
        RawPtrBufferLoadLds "raw.ptr.buffer.load.lds" (RESOURCE, LDS_PTR, IMM32, I32, I32, IMM32, IMM32);
        RawPtrBufferLoadAsyncLds "raw.ptr.buffer.load.async.lds" (RESOURCE, LDS_PTR, IMM32, I32, I32, IMM32, IMM32);
        StructPtrBufferLoadLds "struct.ptr.buffer.load.lds" (RESOURCE, LDS_PTR, IMM32, I32, I32, I32, IMM32, IMM32);
        GlobalLoadLds "global.load.lds" (GLOBAL_PTR, LDS_PTR, IMM32, IMM32, IMM32);
        GlobalLoadAsyncLds "global.load.async.lds" (GLOBAL_PTR, LDS_PTR, IMM32, IMM32, IMM32);
    }
    WRITES.divergent(), "llvm.amdgcn." {
        RawPtrBufferAtomicSwap "raw.ptr.buffer.atomic.swap" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicAdd "raw.ptr.buffer.atomic.add" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicSub "raw.ptr.buffer.atomic.sub" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicSmin "raw.ptr.buffer.atomic.smin" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicUmin "raw.ptr.buffer.atomic.umin" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicSmax "raw.ptr.buffer.atomic.smax" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicUmax "raw.ptr.buffer.atomic.umax" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicAnd "raw.ptr.buffer.atomic.and" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicOr "raw.ptr.buffer.atomic.or" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicXor "raw.ptr.buffer.atomic.xor" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicInc "raw.ptr.buffer.atomic.inc" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicDec "raw.ptr.buffer.atomic.dec" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicFadd "raw.ptr.buffer.atomic.fadd" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicFmin "raw.ptr.buffer.atomic.fmin" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicFmax "raw.ptr.buffer.atomic.fmax" (T, RESOURCE, I32, I32, IMM32) -> ANY;
        RawPtrBufferAtomicCmpswap "raw.ptr.buffer.atomic.cmpswap" (T, T, RESOURCE, I32, I32, IMM32) -> INT;
        StructPtrBufferAtomicSwap "struct.ptr.buffer.atomic.swap" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicAdd "struct.ptr.buffer.atomic.add" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicSub "struct.ptr.buffer.atomic.sub" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicSmin "struct.ptr.buffer.atomic.smin" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicUmin "struct.ptr.buffer.atomic.umin" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicSmax "struct.ptr.buffer.atomic.smax" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicUmax "struct.ptr.buffer.atomic.umax" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicAnd "struct.ptr.buffer.atomic.and" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicOr "struct.ptr.buffer.atomic.or" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicXor "struct.ptr.buffer.atomic.xor" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicInc "struct.ptr.buffer.atomic.inc" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicDec "struct.ptr.buffer.atomic.dec" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicFadd "struct.ptr.buffer.atomic.fadd" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicFmin "struct.ptr.buffer.atomic.fmin" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicFmax "struct.ptr.buffer.atomic.fmax" (T, RESOURCE, I32, I32, I32, IMM32) -> ANY;
        StructPtrBufferAtomicCmpswap "struct.ptr.buffer.atomic.cmpswap" (T, T, RESOURCE, I32, I32, I32, IMM32) -> INT;
    }
    WRITES.convergent(), "llvm.amdgcn." {
        DsAppend "ds.append" (PTR, IMM1) -> I32;
        DsConsume "ds.consume" (PTR, IMM1) -> I32;
    }
    // Synchronisation and control of the wave.
    OTHER.convergent(), "llvm.amdgcn." {
        SBarrier "s.barrier" ();
        WaveBarrier "wave.barrier" ();
        Endpgm "endpgm" ();
        SBarrierSignal "s.barrier.signal" (IMM32);
        SchedBarrier "sched.barrier" (IMM32);
        IglpOpt "iglp.opt" (IMM32);
        SSethalt "s.sethalt" (IMM32);
        SBarrierWait "s.barrier.wait" (IMM16);
        SchedGroupBarrier "sched.group.barrier" (IMM32, IMM32, IMM32);
        DsGwsInit "ds.gws.init" (I32, I32);
        DsGwsBarrier "ds.gws.barrier" (I32, I32);
        DsGwsSemaBr "ds.gws.sema.br" (I32, I32);
        DsGwsSemaP "ds.gws.sema.p" (I32);
        DsGwsSemaV "ds.gws.sema.v" (I32);
        DsGwsSemaReleaseAll "ds.gws.sema.release.all" (I32);
    }
    OTHER, "llvm.amdgcn." {
        SWaitcnt "s.waitcnt" (IMM32);
        SSleep "s.sleep" (IMM32);
        SIncperflevel "s.incperflevel" (IMM32);
        SDecperflevel "s.decperflevel" (IMM32);
        SNop "s.nop" (IMM16);
        SSetprio "s.setprio" (IMM16);
        WaitAsyncmark "wait.asyncmark" (IMM16);
        SWaitLoadcnt "s.wait.loadcnt" (IMM16);
        SWaitStorecnt "s.wait.storecnt" (IMM16);
        SWaitDscnt "s.wait.dscnt" (IMM16);
        SWaitKmcnt "s.wait.kmcnt" (IMM16);
        SWaitExpcnt "s.wait.expcnt" (IMM16);
        SWaitSamplecnt "s.wait.samplecnt" (IMM16);
        SWaitBvhcnt "s.wait.bvhcnt" (IMM16);
        SSendmsg "s.sendmsg" (IMM32, I32);
        SSendmsghalt "s.sendmsghalt" (IMM32, I32);
        SSetreg "s.setreg" (IMM32, I32);
        Asyncmark "asyncmark" ();
        SDcacheInv "s.dcache.inv" ();
        SDcacheInvVol "s.dcache.inv.vol" ();
        SDcacheWb "s.dcache.wb" ();
        SDcacheWbVol "s.dcache.wb.vol" ();
        BufferWbinvl1 "buffer.wbinvl1" ();
        BufferWbinvl1Vol "buffer.wbinvl1.vol" ();
    }
    OTHER.uniform(), "llvm.amdgcn." {
        SGetreg "s.getreg" (IMM32) -> I32;
        SSendmsgRtn "s.sendmsg.rtn" (IMM32) -> INT;
        SMemtime "s.memtime" () -> I64;
        SMemrealtime "s.memrealtime" () -> I64;
    }
    MATRIX, "llvm.amdgcn." {
        MfmaF3232x32x1f32 "mfma.f32.32x32x1f32" (F32, F32, V32F32, IMM32, IMM32, IMM32) -> V32F32;
        MfmaF3216x16x1f32 "mfma.f32.16x16x1f32" (F32, F32, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF324x4x1f32 "mfma.f32.4x4x1f32" (F32, F32, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x2f32 "mfma.f32.32x32x2f32" (F32, F32, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x4f32 "mfma.f32.16x16x4f32" (F32, F32, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x4f16 "mfma.f32.32x32x4f16" (V4F16, V4F16, V32F32, IMM32, IMM32, IMM32) -> V32F32;
        MfmaF3216x16x4f16 "mfma.f32.16x16x4f16" (V4F16, V4F16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF324x4x4f16 "mfma.f32.4x4x4f16" (V4F16, V4F16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x8f16 "mfma.f32.32x32x8f16" (V4F16, V4F16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x16f16 "mfma.f32.16x16x16f16" (V4F16, V4F16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x2bf16 "mfma.f32.32x32x2bf16" (V2I16, V2I16, V32F32, IMM32, IMM32, IMM32) -> V32F32;
        MfmaF3216x16x2bf16 "mfma.f32.16x16x2bf16" (V2I16, V2I16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF324x4x2bf16 "mfma.f32.4x4x2bf16" (V2I16, V2I16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x4bf16 "mfma.f32.32x32x4bf16" (V2I16, V2I16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x8bf16 "mfma.f32.16x16x8bf16" (V2I16, V2I16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x4bf161k "mfma.f32.32x32x4bf16.1k" (V4I16, V4I16, V32F32, IMM32, IMM32, IMM32) -> V32F32;
        MfmaF3216x16x4bf161k "mfma.f32.16x16x4bf16.1k" (V4I16, V4I16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF324x4x4bf161k "mfma.f32.4x4x4bf16.1k" (V4I16, V4I16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x8bf161k "mfma.f32.32x32x8bf16.1k" (V4I16, V4I16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x16bf161k "mfma.f32.16x16x16bf16.1k" (V4I16, V4I16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3216x16x8Xf32 "mfma.f32.16x16x8.xf32" (V2F32, V2F32, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x4Xf32 "mfma.f32.32x32x4.xf32" (V2F32, V2F32, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x32Bf8Bf8 "mfma.f32.16x16x32.bf8.bf8" (I64, I64, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x16Bf8Bf8 "mfma.f32.32x32x16.bf8.bf8" (I64, I64, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x32Bf8Fp8 "mfma.f32.16x16x32.bf8.fp8" (I64, I64, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x16Bf8Fp8 "mfma.f32.32x32x16.bf8.fp8" (I64, I64, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x32Fp8Bf8 "mfma.f32.16x16x32.fp8.bf8" (I64, I64, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x16Fp8Bf8 "mfma.f32.32x32x16.fp8.bf8" (I64, I64, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x32Fp8Fp8 "mfma.f32.16x16x32.fp8.fp8" (I64, I64, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x16Fp8Fp8 "mfma.f32.32x32x16.fp8.fp8" (I64, I64, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x32F16 "mfma.f32.16x16x32.f16" (V8F16, V8F16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x16F16 "mfma.f32.32x32x16.f16" (V8F16, V8F16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaF3216x16x32Bf16 "mfma.f32.16x16x32.bf16" (V8BF16, V8BF16, V4F32, IMM32, IMM32, IMM32) -> V4F32;
        MfmaF3232x32x16Bf16 "mfma.f32.32x32x16.bf16" (V8BF16, V8BF16, V16F32, IMM32, IMM32, IMM32) -> V16F32;
        MfmaI3232x32x4i8 "mfma.i32.32x32x4i8" (I32, I32, V32I32, IMM32, IMM32, IMM32) -> V32I32;
        MfmaI3216x16x4i8 "mfma.i32.16x16x4i8" (I32, I32, V16I32, IMM32, IMM32, IMM32) -> V16I32;
        MfmaI324x4x4i8 "mfma.i32.4x4x4i8" (I32, I32, V4I32, IMM32, IMM32, IMM32) -> V4I32;
        MfmaI3232x32x8i8 "mfma.i32.32x32x8i8" (I32, I32, V16I32, IMM32, IMM32, IMM32) -> V16I32;
        MfmaI3216x16x16i8 "mfma.i32.16x16x16i8" (I32, I32, V4I32, IMM32, IMM32, IMM32) -> V4I32;
        MfmaI3216x16x32I8 "mfma.i32.16x16x32.i8" (I64, I64, V4I32, IMM32, IMM32, IMM32) -> V4I32;
        MfmaI3232x32x16I8 "mfma.i32.32x32x16.i8" (I64, I64, V16I32, IMM32, IMM32, IMM32) -> V16I32;
        MfmaI3216x16x64I8 "mfma.i32.16x16x64.i8" (V4I32, V4I32, V4I32, IMM32, IMM32, IMM32) -> V4I32;
        MfmaI3232x32x32I8 "mfma.i32.32x32x32.i8" (V4I32, V4I32, V16I32, IMM32, IMM32, IMM32) -> V16I32;
        MfmaF6416x16x4f64 "mfma.f64.16x16x4f64" (F64, F64, V4F64, IMM32, IMM32, IMM32) -> V4F64;
        MfmaF644x4x4f64 "mfma.f64.4x4x4f64" (F64, F64, F64, IMM32, IMM32, IMM32) -> F64;
        MfmaScaleF3216x16x128F8f6f4 "mfma.scale.f32.16x16x128.f8f6f4" (ANY, ANY, V4F32, IMM32, IMM32, IMM32, I32, IMM32, I32) -> V4F32;
        MfmaScaleF3232x32x64F8f6f4 "mfma.scale.f32.32x32x64.f8f6f4" (ANY, ANY, V16F32, IMM32, IMM32, IMM32, I32, IMM32, I32) -> V16F32;
        SmfmacF3216x16x32F16 "smfmac.f32.16x16x32.f16" (V4F16, V8F16, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x16F16 "smfmac.f32.32x32x16.f16" (V4F16, V8F16, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3216x16x32Bf16 "smfmac.f32.16x16x32.bf16" (V4I16, V8I16, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x16Bf16 "smfmac.f32.32x32x16.bf16" (V4I16, V8I16, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacI3216x16x64I8 "smfmac.i32.16x16x64.i8" (V2I32, V4I32, V4I32, I32, IMM32, IMM32) -> V4I32;
        SmfmacI3232x32x32I8 "smfmac.i32.32x32x32.i8" (V2I32, V4I32, V16I32, I32, IMM32, IMM32) -> V16I32;
        SmfmacF3216x16x64Bf8Bf8 "smfmac.f32.16x16x64.bf8.bf8" (V2I32, V4I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x32Bf8Bf8 "smfmac.f32.32x32x32.bf8.bf8" (V2I32, V4I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3216x16x64Bf8Fp8 "smfmac.f32.16x16x64.bf8.fp8" (V2I32, V4I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x32Bf8Fp8 "smfmac.f32.32x32x32.bf8.fp8" (V2I32, V4I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3216x16x64Fp8Bf8 "smfmac.f32.16x16x64.fp8.bf8" (V2I32, V4I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x32Fp8Bf8 "smfmac.f32.32x32x32.fp8.bf8" (V2I32, V4I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3216x16x64Fp8Fp8 "smfmac.f32.16x16x64.fp8.fp8" (V2I32, V4I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x32Fp8Fp8 "smfmac.f32.32x32x32.fp8.fp8" (V2I32, V4I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3216x16x64F16 "smfmac.f32.16x16x64.f16" (V8F16, V16F16, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3216x16x64Bf16 "smfmac.f32.16x16x64.bf16" (V8BF16, V16BF16, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3232x32x32F16 "smfmac.f32.32x32x32.f16" (V8F16, V16F16, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3232x32x32Bf16 "smfmac.f32.32x32x32.bf16" (V8BF16, V16BF16, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacI3216x16x128I8 "smfmac.i32.16x16x128.i8" (V4I32, V8I32, V4I32, I32, IMM32, IMM32) -> V4I32;
        SmfmacF3216x16x128Bf8Bf8 "smfmac.f32.16x16x128.bf8.bf8" (V4I32, V8I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3216x16x128Bf8Fp8 "smfmac.f32.16x16x128.bf8.fp8" (V4I32, V8I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3216x16x128Fp8Bf8 "smfmac.f32.16x16x128.fp8.bf8" (V4I32, V8I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacF3216x16x128Fp8Fp8 "smfmac.f32.16x16x128.fp8.fp8" (V4I32, V8I32, V4F32, I32, IMM32, IMM32) -> V4F32;
        SmfmacI3232x32x64I8 "smfmac.i32.32x32x64.i8" (V4I32, V8I32, V16I32, I32, IMM32, IMM32) -> V16I32;
        SmfmacF3232x32x64Bf8Bf8 "smfmac.f32.32x32x64.bf8.bf8" (V4I32, V8I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3232x32x64Bf8Fp8 "smfmac.f32.32x32x64.bf8.fp8" (V4I32, V8I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3232x32x64Fp8Bf8 "smfmac.f32.32x32x64.fp8.bf8" (V4I32, V8I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        SmfmacF3232x32x64Fp8Fp8 "smfmac.f32.32x32x64.fp8.fp8" (V4I32, V8I32, V16F32, I32, IMM32, IMM32) -> V16F32;
        WmmaF3216x16x16F16 "wmma.f32.16x16x16.f16" (FLOAT, U, T) -> FLOAT;
        WmmaF3216x16x16Bf16 "wmma.f32.16x16x16.bf16" (INT, U, T) -> FLOAT;
        WmmaF3216x16x16Bf8Bf8 "wmma.f32.16x16x16.bf8.bf8" (INT, U, T) -> FLOAT;
        WmmaF3216x16x16Bf8Fp8 "wmma.f32.16x16x16.bf8.fp8" (INT, U, T) -> FLOAT;
        WmmaF3216x16x16Fp8Bf8 "wmma.f32.16x16x16.fp8.bf8" (INT, U, T) -> FLOAT;
        WmmaF3216x16x16Fp8Fp8 "wmma.f32.16x16x16.fp8.fp8" (INT, U, T) -> FLOAT;
        WmmaF1616x16x16F16 "wmma.f16.16x16x16.f16" (FLOAT, U, T, IMM1) -> FLOAT;
        WmmaF1616x16x16F16Tied "wmma.f16.16x16x16.f16.tied" (FLOAT, U, T, IMM1) -> FLOAT;
        WmmaBf1616x16x16Bf16 "wmma.bf16.16x16x16.bf16" (INT, U, T, IMM1) -> INT;
        WmmaBf1616x16x16Bf16Tied "wmma.bf16.16x16x16.bf16.tied" (INT, U, T, IMM1) -> INT;
        WmmaI3216x16x16Iu8 "wmma.i32.16x16x16.iu8" (IMM1, INT, IMM1, U, T, IMM1) -> INT;
        WmmaI3216x16x16Iu4 "wmma.i32.16x16x16.iu4" (IMM1, INT, IMM1, U, T, IMM1) -> INT;
        WmmaI3216x16x32Iu4 "wmma.i32.16x16x32.iu4" (IMM1, INT, IMM1, U, T, IMM1) -> INT;
        SwmmacF3216x16x32F16 "swmmac.f32.16x16x32.f16" (ANY, ANY, T, INT) -> ANY;
        SwmmacF3216x16x32Bf16 "swmmac.f32.16x16x32.bf16" (ANY, ANY, T, INT) -> ANY;
        SwmmacF1616x16x32F16 "swmmac.f16.16x16x32.f16" (ANY, ANY, T, INT) -> ANY;
        SwmmacBf1616x16x32Bf16 "swmmac.bf16.16x16x32.bf16" (ANY, ANY, T, INT) -> ANY;
        SwmmacF3216x16x32Fp8Fp8 "swmmac.f32.16x16x32.fp8.fp8" (ANY, ANY, T, INT) -> ANY;
        SwmmacF3216x16x32Fp8Bf8 "swmmac.f32.16x16x32.fp8.bf8" (ANY, ANY, T, INT) -> ANY;
        SwmmacF3216x16x32Bf8Fp8 "swmmac.f32.16x16x32.bf8.fp8" (ANY, ANY, T, INT) -> ANY;
        SwmmacF3216x16x32Bf8Bf8 "swmmac.f32.16x16x32.bf8.bf8" (ANY, ANY, T, INT) -> ANY;
        SwmmacI3216x16x32Iu8 "swmmac.i32.16x16x32.iu8" (IMM1, INT, IMM1, INT, T, INT, IMM1) -> INT;
        SwmmacI3216x16x32Iu4 "swmmac.i32.16x16x32.iu4" (IMM1, INT, IMM1, INT, T, INT, IMM1) -> INT;
        SwmmacI3216x16x64Iu4 "swmmac.i32.16x16x64.iu4" (IMM1, INT, IMM1, INT, T, INT, IMM1) -> INT;
    }
}
