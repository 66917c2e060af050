//! Matrix instructions: MFMA, its sparse kin, and WMMA.

use wavelift_ir::{Intrinsic, Type, Value};
use wavelift_isa::{Extension, Feature, Flags, Inst, Op as Hw, Operand, Traits};
use wavelift_mir::{Arg, Bank, Slot};

use super::Rule;
use crate::emit::{Args, Src};
use crate::selector::Selector;

/// The bit of `op_sel` that puts a 16-bit WMMA's accumulator in the high halves.
const HIGH_ACCUMULATOR: u8 = 1 << 2;

/// The operands of a scaled product that hold the scales. Before each is the byte to use of it.
const SCALES: [usize; 2] = [6, 8];

fn opcode(intrinsic: Intrinsic, is_scaled: bool) -> Option<Hw> {
    use Intrinsic::*;
    Some(match intrinsic {
        MfmaF3232x32x1f32 => Hw::V_MFMA_F32_32X32X1_2B_F32,
        MfmaF3216x16x1f32 => Hw::V_MFMA_F32_16X16X1_4B_F32,
        MfmaF324x4x1f32 => Hw::V_MFMA_F32_4X4X1_16B_F32,
        MfmaF3232x32x2f32 => Hw::V_MFMA_F32_32X32X2_F32,
        MfmaF3216x16x4f32 => Hw::V_MFMA_F32_16X16X4_F32,
        MfmaF3232x32x4f16 => Hw::V_MFMA_F32_32X32X4_2B_F16,
        MfmaF3216x16x4f16 => Hw::V_MFMA_F32_16X16X4_4B_F16,
        MfmaF324x4x4f16 => Hw::V_MFMA_F32_4X4X4_16B_F16,
        MfmaF3232x32x8f16 => Hw::V_MFMA_F32_32X32X8_F16,
        MfmaF3216x16x16f16 => Hw::V_MFMA_F32_16X16X16_F16,
        MfmaF3232x32x2bf16 => Hw::V_MFMA_F32_32X32X2_2B_BF16,
        MfmaF3216x16x2bf16 => Hw::V_MFMA_F32_16X16X2_4B_BF16,
        MfmaF324x4x2bf16 => Hw::V_MFMA_F32_4X4X2_16B_BF16,
        MfmaF3232x32x4bf16 => Hw::V_MFMA_F32_32X32X4_BF16,
        MfmaF3216x16x8bf16 => Hw::V_MFMA_F32_16X16X8_BF16,
        MfmaF3232x32x4bf161k => Hw::V_MFMA_F32_32X32X4_2B_BF16,
        MfmaF3216x16x4bf161k => Hw::V_MFMA_F32_16X16X4_4B_BF16,
        MfmaF324x4x4bf161k => Hw::V_MFMA_F32_4X4X4_16B_BF16,
        MfmaF3232x32x8bf161k => Hw::V_MFMA_F32_32X32X8_BF16,
        MfmaF3216x16x16bf161k => Hw::V_MFMA_F32_16X16X16_BF16,
        MfmaF3216x16x8Xf32 => Hw::V_MFMA_F32_16X16X8_XF32,
        MfmaF3232x32x4Xf32 => Hw::V_MFMA_F32_32X32X4_XF32,
        MfmaF3216x16x32Bf8Bf8 => Hw::V_MFMA_F32_16X16X32_BF8_BF8,
        MfmaF3232x32x16Bf8Bf8 => Hw::V_MFMA_F32_32X32X16_BF8_BF8,
        MfmaF3216x16x32Bf8Fp8 => Hw::V_MFMA_F32_16X16X32_BF8_FP8,
        MfmaF3232x32x16Bf8Fp8 => Hw::V_MFMA_F32_32X32X16_BF8_FP8,
        MfmaF3216x16x32Fp8Bf8 => Hw::V_MFMA_F32_16X16X32_FP8_BF8,
        MfmaF3232x32x16Fp8Bf8 => Hw::V_MFMA_F32_32X32X16_FP8_BF8,
        MfmaF3216x16x32Fp8Fp8 => Hw::V_MFMA_F32_16X16X32_FP8_FP8,
        MfmaF3232x32x16Fp8Fp8 => Hw::V_MFMA_F32_32X32X16_FP8_FP8,
        MfmaI3232x32x4i8 => Hw::V_MFMA_I32_32X32X4_2B_I8,
        MfmaI3216x16x4i8 => Hw::V_MFMA_I32_16X16X4_4B_I8,
        MfmaI324x4x4i8 => Hw::V_MFMA_I32_4X4X4_16B_I8,
        MfmaI3232x32x8i8 => Hw::V_MFMA_I32_32X32X8_I8,
        MfmaI3216x16x16i8 => Hw::V_MFMA_I32_16X16X16_I8,
        MfmaI3216x16x32I8 => Hw::V_MFMA_I32_16X16X32_I8,
        MfmaI3232x32x16I8 => Hw::V_MFMA_I32_32X32X16_I8,
        MfmaF3216x16x32F16 => Hw::V_MFMA_F32_16X16X32_F16,
        MfmaF3232x32x16F16 => Hw::V_MFMA_F32_32X32X16_F16,
        MfmaF3216x16x32Bf16 => Hw::V_MFMA_F32_16X16X32_BF16,
        MfmaF3232x32x16Bf16 => Hw::V_MFMA_F32_32X32X16_BF16,
        MfmaI3216x16x64I8 => Hw::V_MFMA_I32_16X16X64_I8,
        MfmaI3232x32x32I8 => Hw::V_MFMA_I32_32X32X32_I8,
        MfmaScaleF3216x16x128F8f6f4 if is_scaled => Hw::V_MFMA_SCALE_F32_16X16X128_F8F6F4,
        MfmaScaleF3232x32x64F8f6f4 if is_scaled => Hw::V_MFMA_SCALE_F32_32X32X64_F8F6F4,
        MfmaScaleF3216x16x128F8f6f4 => Hw::V_MFMA_F32_16X16X128_F8F6F4,
        MfmaScaleF3232x32x64F8f6f4 => Hw::V_MFMA_F32_32X32X64_F8F6F4,
        MfmaF6416x16x4f64 => Hw::V_MFMA_F64_16X16X4_F64,
        MfmaF644x4x4f64 => Hw::V_MFMA_F64_4X4X4_4B_F64,
        SmfmacF3216x16x32F16 => Hw::V_SMFMAC_F32_16X16X32_F16,
        SmfmacF3232x32x16F16 => Hw::V_SMFMAC_F32_32X32X16_F16,
        SmfmacF3216x16x32Bf16 => Hw::V_SMFMAC_F32_16X16X32_BF16,
        SmfmacF3232x32x16Bf16 => Hw::V_SMFMAC_F32_32X32X16_BF16,
        SmfmacI3216x16x64I8 => Hw::V_SMFMAC_I32_16X16X64_I8,
        SmfmacI3232x32x32I8 => Hw::V_SMFMAC_I32_32X32X32_I8,
        SmfmacF3216x16x64Bf8Bf8 => Hw::V_SMFMAC_F32_16X16X64_BF8_BF8,
        SmfmacF3232x32x32Bf8Bf8 => Hw::V_SMFMAC_F32_32X32X32_BF8_BF8,
        SmfmacF3216x16x64Bf8Fp8 => Hw::V_SMFMAC_F32_16X16X64_BF8_FP8,
        SmfmacF3232x32x32Bf8Fp8 => Hw::V_SMFMAC_F32_32X32X32_BF8_FP8,
        SmfmacF3216x16x64Fp8Bf8 => Hw::V_SMFMAC_F32_16X16X64_FP8_BF8,
        SmfmacF3232x32x32Fp8Bf8 => Hw::V_SMFMAC_F32_32X32X32_FP8_BF8,
        SmfmacF3216x16x64Fp8Fp8 => Hw::V_SMFMAC_F32_16X16X64_FP8_FP8,
        SmfmacF3232x32x32Fp8Fp8 => Hw::V_SMFMAC_F32_32X32X32_FP8_FP8,
        SmfmacF3216x16x64F16 => Hw::V_SMFMAC_F32_16X16X64_F16,
        SmfmacF3216x16x64Bf16 => Hw::V_SMFMAC_F32_16X16X64_BF16,
        SmfmacF3232x32x32F16 => Hw::V_SMFMAC_F32_32X32X32_F16,
        SmfmacF3232x32x32Bf16 => Hw::V_SMFMAC_F32_32X32X32_BF16,
        SmfmacI3216x16x128I8 => Hw::V_SMFMAC_I32_16X16X128_I8,
        SmfmacF3216x16x128Bf8Bf8 => Hw::V_SMFMAC_F32_16X16X128_BF8_BF8,
        SmfmacF3216x16x128Bf8Fp8 => Hw::V_SMFMAC_F32_16X16X128_BF8_FP8,
        SmfmacF3216x16x128Fp8Bf8 => Hw::V_SMFMAC_F32_16X16X128_FP8_BF8,
        SmfmacF3216x16x128Fp8Fp8 => Hw::V_SMFMAC_F32_16X16X128_FP8_FP8,
        SmfmacI3232x32x64I8 => Hw::V_SMFMAC_I32_32X32X64_I8,
        SmfmacF3232x32x64Bf8Bf8 => Hw::V_SMFMAC_F32_32X32X64_BF8_BF8,
        SmfmacF3232x32x64Bf8Fp8 => Hw::V_SMFMAC_F32_32X32X64_BF8_FP8,
        SmfmacF3232x32x64Fp8Bf8 => Hw::V_SMFMAC_F32_32X32X64_FP8_BF8,
        SmfmacF3232x32x64Fp8Fp8 => Hw::V_SMFMAC_F32_32X32X64_FP8_FP8,
        WmmaF3216x16x16F16 => Hw::V_WMMA_F32_16X16X16_F16,
        WmmaF3216x16x16Bf16 => Hw::V_WMMA_F32_16X16X16_BF16,
        WmmaF1616x16x16F16 => Hw::V_WMMA_F16_16X16X16_F16,
        WmmaF1616x16x16F16Tied => Hw::V_WMMA_F16_16X16X16_F16,
        WmmaBf1616x16x16Bf16 => Hw::V_WMMA_BF16_16X16X16_BF16,
        WmmaBf1616x16x16Bf16Tied => Hw::V_WMMA_BF16_16X16X16_BF16,
        WmmaI3216x16x16Iu8 => Hw::V_WMMA_I32_16X16X16_IU8,
        WmmaI3216x16x16Iu4 => Hw::V_WMMA_I32_16X16X16_IU4,
        _ => return None,
    })
}

/// With [`Feature::SPREAD_FACTORS`].
fn spread_opcode(intrinsic: Intrinsic) -> Option<Hw> {
    use Intrinsic::*;
    Some(match intrinsic {
        WmmaF3216x16x16F16 => Hw::V_WMMA2_F32_16X16X16_F16,
        WmmaF3216x16x16Bf16 => Hw::V_WMMA2_F32_16X16X16_BF16,
        WmmaF1616x16x16F16 => Hw::V_WMMA2_F16_16X16X16_F16,
        WmmaBf1616x16x16Bf16 => Hw::V_WMMA2_BF16_16X16X16_BF16,
        WmmaF3216x16x16Fp8Fp8 => Hw::V_WMMA2_F32_16X16X16_FP8_FP8,
        WmmaF3216x16x16Fp8Bf8 => Hw::V_WMMA2_F32_16X16X16_FP8_BF8,
        WmmaF3216x16x16Bf8Fp8 => Hw::V_WMMA2_F32_16X16X16_BF8_FP8,
        WmmaF3216x16x16Bf8Bf8 => Hw::V_WMMA2_F32_16X16X16_BF8_BF8,
        WmmaI3216x16x16Iu8 => Hw::V_WMMA2_I32_16X16X16_IU8,
        WmmaI3216x16x16Iu4 => Hw::V_WMMA2_I32_16X16X16_IU4,
        WmmaI3216x16x32Iu4 => Hw::V_WMMA2_I32_16X16X32_IU4,
        SwmmacF3216x16x32F16 => Hw::V_SWMMAC_F32_16X16X32_F16,
        SwmmacF3216x16x32Bf16 => Hw::V_SWMMAC_F32_16X16X32_BF16,
        SwmmacF1616x16x32F16 => Hw::V_SWMMAC_F16_16X16X32_F16,
        SwmmacBf1616x16x32Bf16 => Hw::V_SWMMAC_BF16_16X16X32_BF16,
        SwmmacF3216x16x32Fp8Fp8 => Hw::V_SWMMAC_F32_16X16X32_FP8_FP8,
        SwmmacF3216x16x32Fp8Bf8 => Hw::V_SWMMAC_F32_16X16X32_FP8_BF8,
        SwmmacF3216x16x32Bf8Fp8 => Hw::V_SWMMAC_F32_16X16X32_BF8_FP8,
        SwmmacF3216x16x32Bf8Bf8 => Hw::V_SWMMAC_F32_16X16X32_BF8_BF8,
        SwmmacI3216x16x32Iu8 => Hw::V_SWMMAC_I32_16X16X32_IU8,
        SwmmacI3216x16x32Iu4 => Hw::V_SWMMAC_I32_16X16X32_IU4,
        SwmmacI3216x16x64Iu4 => Hw::V_SWMMAC_I32_16X16X64_IU4,
        _ => return None,
    })
}

impl Selector<'_> {
    pub fn select_matrix(&mut self, value: Value, intrinsic: Intrinsic) -> Rule {
        // As in LLVM, two scales that are the constant zero ask for no scaling.
        let is_scaled = SCALES.iter().any(|&index| self.immediate(value, index) != Some(0));
        let is_spread = self.out.target.has(Feature::SPREAD_FACTORS);
        let op = if is_spread { spread_opcode(intrinsic) } else { opcode(intrinsic, is_scaled) };
        let op = op.filter(|&op| self.out.target.supports(op))?;
        let operands = self.body.operands(value);
        let mut mods = wavelift_isa::Modifiers::plain(op);
        let flag = |index| self.immediate(value, index).map(|bits| bits as u8);
        let is_sparse = op.info().tied.is_some();
        // The operands that are the instruction's sources, in its order.
        let sources: &[usize] = match operands.len() {
            4 if is_sparse => &[0, 1, 3, 2],
            7 if is_sparse => {
                mods.neg = flag(0)? | flag(2)? << 1;
                mods.flags.set(Flags::CLAMP, flag(6)? == 1);
                &[1, 3, 5, 4]
            }
            _ if is_sparse => {
                mods.extension = Extension::Mfma { cbsz: flag(4)? & 7, abid: flag(5)? & 15, blgp: 0 };
                &[0, 1, 3, 2]
            }
            _ if op.is(Traits::CHOOSES_FORMATS) => {
                mods.extension = Extension::Mfma { cbsz: flag(3)?, abid: 0, blgp: flag(4)? };
                for (bit, index) in SCALES.into_iter().enumerate().filter(|_| is_scaled) {
                    mods.op_sel |= (flag(index - 1)? & 1) << bit;
                    mods.op_sel_hi |= (flag(index - 1)? >> 1 & 1) << bit;
                }
                if is_scaled { &[0, 1, 2, SCALES[0], SCALES[1]] } else { &[0, 1, 2] }
            }
            6 if self.body.ty(operands[0]) == Type::I1 => {
                mods.neg = flag(0)? | flag(2)? << 1;
                mods.flags.set(Flags::CLAMP, flag(5)? == 1);
                &[1, 3, 4]
            }
            6 => {
                mods.extension = Extension::Mfma { cbsz: flag(3)? & 7, abid: flag(4)? & 15, blgp: flag(5)? & 7 };
                &[0, 1, 2]
            }
            _ => {
                mods.op_sel = flag(3).unwrap_or(0) * HIGH_ACCUMULATOR;
                (mods.op_sel == 0 || !is_spread).then_some(())?;
                &[0, 1, 2]
            }
        };
        let keeps_other_halves =
            matches!(intrinsic, Intrinsic::WmmaF1616x16x16F16Tied | Intrinsic::WmmaBf1616x16x16Bf16Tied);

        let result = self.out.new_regs(Bank::Vector, self.out.target.def_dwords(op, 0).into());
        (result.len() == self.body.ty(value).dwords() as usize).then_some(())?;
        let mut srcs = smallvec::SmallVec::<[Args; 4]>::new();
        for (index, &operand) in sources.iter().enumerate() {
            let mut dwords = self.dwords(operands[operand]);
            let wanted = self.out.target.src_dwords(&Inst { mods, ..Inst::new(op) }, index).into();
            if op.is(Traits::CHOOSES_FORMATS) {
                // A factor may be given in more dwords than its format takes.
                dwords.truncate(wanted);
            }
            (dwords.len() == wanted && wanted > 0).then_some(())?;
            let may_be_inline = index == 2 && !is_sparse && !keeps_other_halves;
            srcs.push(match repeated_constant(&dwords, op).filter(|_| may_be_inline) {
                Some(constant) => constant,
                None => self.out.tuple(&dwords, Bank::Vector),
            });
        }
        let mut inst = self.out.begin(op);
        inst.mods = mods;
        self.out.add(&mut inst, Slot::Def(0), &result);
        (0..).zip(&srcs).for_each(|(index, src)| self.out.add(&mut inst, Slot::Src(index), src));
        if keeps_other_halves {
            self.out.add(&mut inst, Slot::Old(0), &srcs[2]);
        }
        self.out.push(inst);
        self.define(value, &result);
        Some(())
    }
}

/// An accumulator whose elements are all one inline constant, with any undefined dwords filled in.
fn repeated_constant(dwords: &[Arg], op: Hw) -> Option<Args> {
    let ty = op.info().srcs[2]?;
    let mut elements = dwords.chunks(if ty.bits == 64 { 2 } else { 1 }).map(|element| Src::of(element).constant());
    let bits = elements.next()??;
    let is_inline = bits == 0 || ty.bits >= 32 && Operand::inline(bits, ty).is_some();
    let defined = dwords.iter().map(|dword| Arg::Const(dword.constant().unwrap_or(0)));
    (is_inline && elements.all(|element| element == Some(bits))).then(|| defined.collect())
}
