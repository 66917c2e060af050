//! How LLVM's text spells operations, flags and types. The reader and the printer share these tables.

use std::fmt::{self, Display};

use crate::{
    AddressSpace, Aggregate, Aggregates, AtomicOp, Flags, FloatTest, IntTest, Kind, Op, Ordering, Scope, Type,
};

/// Gives a type `name` and `named`, from one list.
macro_rules! names {
    ($ty:ident { $($variant:ident $name:literal)* }) => {
        impl $ty {
            /// Its keyword in LLVM's text, if one alone stands for it.
            pub fn name(self) -> Option<&'static str> {
                $(if self == $ty::$variant { return str::from_utf8($name).ok(); })*
                None
            }

            pub fn named(name: &[u8]) -> Option<$ty> {
                match name {
                    $($name => Some($ty::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

names!(Op {
    Add b"add" Sub b"sub" Mul b"mul" UDiv b"udiv" SDiv b"sdiv" URem b"urem" SRem b"srem"
    Shl b"shl" LShr b"lshr" AShr b"ashr" And b"and" Or b"or" Xor b"xor"
    FAdd b"fadd" FSub b"fsub" FMul b"fmul" FDiv b"fdiv" FRem b"frem" FNeg b"fneg"
    Trunc b"trunc" ZExt b"zext" SExt b"sext" FpTrunc b"fptrunc" FpExt b"fpext"
    FpToUi b"fptoui" FpToSi b"fptosi" UiToFp b"uitofp" SiToFp b"sitofp"
    PtrToInt b"ptrtoint" IntToPtr b"inttoptr" Bitcast b"bitcast" AddrSpaceCast b"addrspacecast"
    Select b"select" Freeze b"freeze" Phi b"phi" PtrAdd b"getelementptr" Call b"call"
    ExtractElement b"extractelement" InsertElement b"insertelement" Shuffle b"shufflevector"
    Branch b"br" Switch b"switch" Return b"ret" Unreachable b"unreachable"
});

names!(IntTest {
    Eq b"eq" Ne b"ne" Ugt b"ugt" Uge b"uge" Ult b"ult" Ule b"ule" Sgt b"sgt" Sge b"sge" Slt b"slt" Sle b"sle"
});

names!(FloatTest {
    FALSE b"false" OEQ b"oeq" OGT b"ogt" OGE b"oge" OLT b"olt" OLE b"ole" ONE b"one" ORD b"ord"
    UNO b"uno" UEQ b"ueq" UGT b"ugt" UGE b"uge" ULT b"ult" ULE b"ule" UNE b"une" TRUE b"true"
});

names!(AtomicOp {
    Xchg b"xchg" Add b"add" Sub b"sub" And b"and" Nand b"nand" Or b"or" Xor b"xor"
    Max b"max" Min b"min" UMax b"umax" UMin b"umin"
    FAdd b"fadd" FSub b"fsub" FMax b"fmax" FMin b"fmin" FMaximum b"fmaximum" FMinimum b"fminimum"
    UIncWrap b"uinc_wrap" UDecWrap b"udec_wrap" USubCond b"usub_cond" USubSat b"usub_sat"
});

names!(Ordering {
    Unordered b"unordered" Monotonic b"monotonic" Acquire b"acquire" Release b"release"
    AcqRel b"acq_rel" SeqCst b"seq_cst"
});

names!(Scope {
    SingleThread b"singlethread" Wavefront b"wavefront" Workgroup b"workgroup" Agent b"agent" System b""
});

names!(Flags {
    NUW b"nuw" NSW b"nsw" EXACT b"exact" DISJOINT b"disjoint" NNEG b"nneg" SAMESIGN b"samesign" INBOUNDS b"inbounds"
    NNAN b"nnan" NINF b"ninf" NSZ b"nsz" ARCP b"arcp" CONTRACT b"contract" AFN b"afn" REASSOC b"reassoc" FAST b"fast"
});

impl Flags {
    /// The flags that LLVM's text gives by attaching metadata of this kind, whatever its content.
    pub const ATTACHMENTS: [(&str, Flags); 6] = [
        ("nontemporal", Flags::NONTEMPORAL),
        ("invariant.load", Flags::INVARIANT),
        ("amdgpu.noclobber", Flags::NO_CLOBBER),
        ("amdgpu.no.fine.grained.memory", Flags::NO_FINE_GRAINED_MEMORY),
        ("amdgpu.no.remote.memory", Flags::NO_REMOTE_MEMORY),
        ("amdgpu.ignore.denormal.mode", Flags::IGNORE_DENORMAL_MODE),
    ];
}

impl Op {
    /// What a message calls it.
    pub fn describe(self) -> &'static str {
        match self {
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::CmpXchg(_) => "cmpxchg",
            Op::Fence(_) => "fence",
            Op::Intrinsic(intrinsic) => intrinsic.name(),
            Op::Asm(_) => "asm",
            Op::Jump => "br",
            Op::UMulHigh | Op::SMulHigh => "mul",
            op => op.name().unwrap_or("value"),
        }
    }
}

/// An aggregate's members are in the module: see [`Aggregates::show`].
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes(), self.element()),
            Kind::Void => f.write_str("void"),
            Kind::Int => write!(f, "i{}", self.bits()),
            Kind::Half => f.write_str("half"),
            Kind::BFloat => f.write_str("bfloat"),
            Kind::Float => f.write_str("float"),
            Kind::Double => f.write_str("double"),
            Kind::Pointer if self.address_space() == AddressSpace::FLAT => f.write_str("ptr"),
            Kind::Pointer => write!(f, "ptr addrspace({})", self.address_space().0),
            Kind::Aggregate => f.write_str("an aggregate"),
        }
    }
}

impl Aggregates {
    /// Any type, as LLVM's text spells it.
    pub fn show(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| self.write(ty, f))
    }

    fn write(&self, ty: Type, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape(ty) {
            None => ty.fmt(f),
            Some(Aggregate::Array { element, count }) => write!(f, "[{count} x {}]", self.show(*element)),
            Some(Aggregate::Struct { members, packed }) => {
                f.write_str(if *packed { "<{" } else { "{" })?;
                for (index, &member) in members.iter().enumerate() {
                    write!(f, "{} {}", if index == 0 { "" } else { "," }, self.show(member))?;
                }
                f.write_str(if *packed { " }>" } else { " }" })
            }
        }
    }
}
