//! The numbers by which bitcode names blocks, records, operations and flags.

use wavelift_ir::{AtomicOp, Flags, FloatTest, IntTest, Linkage, Op, Ordering, Type, Visibility};

macro_rules! codes {
    ($($group:ident { $($name:ident $number:literal)* })*) => {
        $(pub mod $group { $(pub const $name: u64 = $number;)* })*
    };
}

codes! {
    block {
        INFO 0 MODULE 8 ATTRIBUTE_LISTS 9 ATTRIBUTE_GROUPS 10 CONSTANTS 11 FUNCTION 12 VALUE_NAMES 14 METADATA 15
        ATTACHMENTS 16 TYPES 17 METADATA_KINDS 22 STRINGS 23 SYNC_SCOPES 26
    }
    module { VERSION 1 TRIPLE 2 DATA_LAYOUT 3 ASM 4 VARIABLE 7 FUNCTION 8 ALIAS 14 IFUNC 18 }
    types {
        COUNT 1 VOID 2 FLOAT 3 DOUBLE 4 OPAQUE 6 INTEGER 7 TYPED_POINTER 8 HALF 10 ARRAY 11 VECTOR 12 X86_FP80 13
        FP128 14 PPC_FP128 15 METADATA 16 STRUCT 18 STRUCT_NAME 19 NAMED_STRUCT 20 FUNCTION 21 TOKEN 22 BFLOAT 23
        POINTER 25 TARGET 26
    }
    attribute {
        ALIGN 1 ALWAYS_INLINE 2 BYVAL 3 INLINE_HINT 4 INREG 5 NOALIAS 9 NO_INLINE 14 READNONE 20 READONLY 21 SIGNEXT 24
        ZEROEXT 34 WRITEONLY 52 BYREF 69 RANGE 92 DENORMAL_FPENV 106
    }
    constant {
        SET_TYPE 1 NULL 2 UNDEF 3 INTEGER 4 WIDE_INTEGER 5 FLOAT 6 AGGREGATE 7 STRING 8 C_STRING 9 BINARY 10 CAST 11
        PLAIN_GEP 12 SELECT 13 COMPARE 17 INBOUNDS_GEP 20 DATA 22 GEP_WITH_INDEX 24 POISON 26 INLINE_ASM 30
        GEP_WITH_RANGE 31 GEP 32
    }
    metadata {
        VALUE 2 TUPLE 3 NAME 4 DISTINCT_TUPLE 5 KIND 6 NAMED 10 FILE 16 SUBPROGRAM 21 LEXICAL_BLOCK 22
        LEXICAL_BLOCK_FILE 23 STRINGS 35 GLOBAL_ATTACHMENT 36 INDEX_OFFSET 38 INDEX 39
    }
    instruction {
        BLOCK_COUNT 1 BINARY 2 CAST 3 EXTRACT_ELEMENT 6 INSERT_ELEMENT 7 SHUFFLE 8 RETURN 10 BRANCH 11 SWITCH 12
        INVOKE 13 UNREACHABLE 15 PHI 16 ALLOCA 19 LOAD 20 VA_ARG 23 EXTRACT_VALUE 26 INSERT_VALUE 27 COMPARE 28
        SELECT 29 INDIRECT_BRANCH 31 SAME_LOCATION 33 CALL 34 LOCATION 35 FENCE 36 ATOMIC_LOAD 41 GEP 43 STORE 44
        ATOMIC_STORE 45 CMPXCHG 46 OPERAND_BUNDLE 55 UNARY 56 CALL_BRANCH 57 FREEZE 58 ATOMIC_RMW 59
        BLOCK_ADDRESS_USERS 60 FIRST_DEBUG_RECORD 61 LAST_DEBUG_RECORD 66
    }
}

fn nth<T: Copy>(list: &[T], code: u64) -> Option<T> {
    list.get(code as usize).copied()
}

pub fn binary(code: u64, ty: Type) -> Option<Op> {
    use Op::*;
    match nth(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code)? {
        op if !ty.is_float() => Some(op),
        Add => Some(FAdd),
        Sub => Some(FSub),
        Mul => Some(FMul),
        SDiv => Some(FDiv),
        SRem => Some(FRem),
        _ => None,
    }
}

/// The last is `ptrtoaddr`.
pub fn cast(code: u64) -> Option<Op> {
    use Op::*;
    let numbers = [Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt];
    numbers.into_iter().chain([PtrToInt, IntToPtr, Bitcast, AddrSpaceCast, PtrToInt]).nth(code as usize)
}

pub fn comparison(code: u64) -> Option<Op> {
    use IntTest::*;
    match code {
        0..16 => Some(Op::FCmp(FloatTest(code as u8))),
        _ => nth(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle], code.checked_sub(32)?).map(Op::ICmp),
    }
}

pub fn atomic(code: u64) -> Option<AtomicOp> {
    use AtomicOp::*;
    let first = [Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin];
    first.into_iter().chain([UIncWrap, UDecWrap, USubCond, USubSat, FMaximum, FMinimum]).nth(code as usize)
}

pub fn ordering(code: u64) -> Option<Ordering> {
    use Ordering::*;
    nth(&[NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst], code)
}

/// What each bit means depends on the operation.
pub fn flags(op: Op, bits: u64) -> Flags {
    use Flags as F;
    use Op::*;
    let meanings: &[Flags] = match op {
        _ if bits == 0 => return F::empty(),
        Add | Sub | Mul | Shl | Trunc => &[F::NUW, F::NSW],
        UDiv | SDiv | LShr | AShr => &[F::EXACT],
        Or => &[F::DISJOINT],
        ZExt | UiToFp => &[F::NNEG],
        ICmp(_) => &[F::SAMESIGN],
        PtrAdd => &[F::INBOUNDS, F::NSW, F::NUW],
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp(_) | FpTrunc | FpExt | Select | Phi | Call => {
            &[F::FAST, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC]
        }
        _ => &[],
    };
    (0..).zip(meanings).filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, &flag)| flag).collect()
}

pub fn linkage(code: u64) -> Linkage {
    match code {
        3 | 9 => Linkage::Internal,
        7 | 8 | 16 | 17 => Linkage::Weak,
        12 | 18 | 19 => Linkage::LinkOnce,
        _ => Linkage::External,
    }
}

pub fn visibility(code: u64) -> Visibility {
    nth(&[Visibility::Default, Visibility::Hidden, Visibility::Protected], code).unwrap_or_default()
}

/// A calling convention's name in LLVM's text.
pub fn convention(code: u64) -> String {
    let name = match code {
        0 => "ccc",
        8 => "fastcc",
        9 => "coldcc",
        71 => "ptx_kernel",
        72 => "ptx_device",
        75 => "spir_func",
        76 => "spir_kernel",
        87 => "amdgpu_vs",
        88 => "amdgpu_gs",
        89 => "amdgpu_ps",
        90 => "amdgpu_cs",
        91 => "amdgpu_kernel",
        93 => "amdgpu_hs",
        95 => "amdgpu_ls",
        96 => "amdgpu_es",
        100 => "amdgpu_gfx",
        104 => "amdgpu_cs_chain",
        105 => "amdgpu_cs_chain_preserve",
        124 => "amdgpu_gfx_whole_wave",
        _ => return format!("cc{code}"),
    };
    name.into()
}
