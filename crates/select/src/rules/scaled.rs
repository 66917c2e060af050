//! Conversions to and from the 8-bit and 4-bit floats that scale by a power of two on the way.

use smallvec::SmallVec;
use wavelift_ir::{Intrinsic, Type, Value};
use wavelift_isa::{Op as Hw, Traits};

use crate::emit::{Extras, Src};
use crate::selector::Selector;

fn opcode(intrinsic: Intrinsic) -> Option<Hw> {
    use Intrinsic::*;
    Some(match intrinsic {
        CvtScalef32F32Bf8 => Hw::V_CVT_SCALEF32_F32_BF8,
        CvtScalef32F32Fp8 => Hw::V_CVT_SCALEF32_F32_FP8,
        CvtScalef32PkBf16Bf8 => Hw::V_CVT_SCALEF32_PK_BF16_BF8,
        CvtScalef32PkBf16Fp4 => Hw::V_CVT_SCALEF32_PK_BF16_FP4,
        CvtScalef32PkBf16Fp8 => Hw::V_CVT_SCALEF32_PK_BF16_FP8,
        CvtScalef32PkBf8Bf16 => Hw::V_CVT_SCALEF32_PK_BF8_BF16,
        CvtScalef32PkBf8F16 => Hw::V_CVT_SCALEF32_PK_BF8_F16,
        CvtScalef32PkBf8F32 => Hw::V_CVT_SCALEF32_PK_BF8_F32,
        CvtScalef32PkF16Bf8 => Hw::V_CVT_SCALEF32_PK_F16_BF8,
        CvtScalef32PkF16Fp4 => Hw::V_CVT_SCALEF32_PK_F16_FP4,
        CvtScalef32PkF16Fp8 => Hw::V_CVT_SCALEF32_PK_F16_FP8,
        CvtScalef32PkF32Bf8 => Hw::V_CVT_SCALEF32_PK_F32_BF8,
        CvtScalef32PkF32Fp4 => Hw::V_CVT_SCALEF32_PK_F32_FP4,
        CvtScalef32PkF32Fp8 => Hw::V_CVT_SCALEF32_PK_F32_FP8,
        CvtScalef32PkFp4Bf16 => Hw::V_CVT_SCALEF32_PK_FP4_BF16,
        CvtScalef32PkFp4F16 => Hw::V_CVT_SCALEF32_PK_FP4_F16,
        CvtScalef32PkFp4F32 => Hw::V_CVT_SCALEF32_PK_FP4_F32,
        CvtScalef32PkFp8Bf16 => Hw::V_CVT_SCALEF32_PK_FP8_BF16,
        CvtScalef32PkFp8F16 => Hw::V_CVT_SCALEF32_PK_FP8_F16,
        CvtScalef32PkFp8F32 => Hw::V_CVT_SCALEF32_PK_FP8_F32,
        _ => return None,
    })
}

impl Selector<'_> {
    /// The operands are the old value if a part of it is kept, the sources, and the part to read or to write.
    pub fn convert_scaled(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let (op, operands) = (opcode(intrinsic)?, self.body.operands(value));
        let part = self.immediate(value, operands.len() - 1)? as u8 & 3;
        let op_sel = match () {
            _ if op.is(Traits::RESULT_WORD) => part << 3,
            _ if op.is(Traits::RESULT_BYTE) => part << 2,
            _ => part,
        };
        let old = op.is(Traits::MERGES).then(|| self.src(operands[0]));
        let srcs: SmallVec<[Src; 3]> = operands[usize::from(old.is_some())..operands.len() - 1]
            .iter()
            .map(
                |&operand| {
                    if self.body.ty(operand) == Type::F32 { self.float_source(operand) } else { self.src(operand) }
                },
            )
            .collect();
        Some(self.out.valu_with(op, &srcs, Extras { op_sel, old, ..Extras::default() }).0)
    }
}
