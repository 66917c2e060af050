//! The target's own intrinsics: arithmetic that is one instruction, and control of the wave.

use smallvec::SmallVec;
use wavelift_ir::{AddressSpace, Intrinsic, Op, Type, Value};
use wavelift_isa::syntax::byte_selects;
use wavelift_isa::{Accepts, Feature, Op as Hw, Select};
use wavelift_mir::{Arg, Bank, InstFlags, Opcode};

use super::Rule;
use super::convert::selector_of;
use super::float::direct_opcodes;
use crate::emit::{Extras, Src};
use crate::selector::{Field, Rest, Selector};

const WORKGROUP_BARRIER: i32 = -1;
const TRAP: i32 = 2;
const DEBUG_TRAP: i32 = 3;
const MESSAGE_INTERRUPT: i32 = 1;
const MESSAGE_GET_DOORBELL: i32 = 128;
const DOORBELL_MASK: u32 = 0x3ff;
const ABORT_QUEUE: u32 = 0x400;
const HALT_FATALLY: i32 = 5;
/// A mask of `sched.barrier` that lets all but memory accesses cross.
const ALU_MAY_CROSS: i32 = 0x40f;

/// The opcode of an intrinsic whose operands are the instruction's sources, followed perhaps by a clamp bit.
fn plain_opcode(intrinsic: Intrinsic) -> Option<Hw> {
    use Intrinsic::*;
    Some(match intrinsic {
        MbcntLo => Hw::V_MBCNT_LO_U32_B32,
        MbcntHi => Hw::V_MBCNT_HI_U32_B32,
        FmulLegacy => Hw::V_MUL_DX9_ZERO_F32,
        FmaLegacy => Hw::V_FMA_DX9_ZERO_F32,
        Cubeid => Hw::V_CUBEID_F32,
        Cubema => Hw::V_CUBEMA_F32,
        Cubesc => Hw::V_CUBESC_F32,
        Cubetc => Hw::V_CUBETC_F32,
        TrigPreop => Hw::V_TRIG_PREOP_F64,
        Ubfe => Hw::V_BFE_U32,
        Sbfe => Hw::V_BFE_I32,
        Sffbh => Hw::V_CLS_I32,
        MulI24 => Hw::V_MUL_I32_I24,
        MulU24 => Hw::V_MUL_U32_U24,
        MulhiI24 => Hw::V_MUL_HI_I32_I24,
        MulhiU24 => Hw::V_MUL_HI_U32_U24,
        PrngB32 => Hw::V_PRNG_B32,
        Perm => Hw::V_PERM_B32,
        Alignbyte => Hw::V_ALIGNBYTE_B32,
        Lerp => Hw::V_LERP_U8,
        SadU8 => Hw::V_SAD_U8,
        SadHiU8 => Hw::V_SAD_HI_U8,
        SadU16 => Hw::V_SAD_U16,
        MsadU8 => Hw::V_MSAD_U8,
        QsadPkU16U8 => Hw::V_QSAD_PK_U16_U8,
        MqsadPkU16U8 => Hw::V_MQSAD_PK_U16_U8,
        CvtPkrtz => Hw::V_CVT_PK_RTZ_F16_F32,
        CvtPknormI16 => Hw::V_CVT_PK_NORM_I16_F32,
        CvtPknormU16 => Hw::V_CVT_PK_NORM_U16_F32,
        CvtPkI16 => Hw::V_CVT_PK_I16_I32,
        CvtPkU16 => Hw::V_CVT_PK_U16_U32,
        CvtPkU8F32 => Hw::V_CVT_PK_U8_F32,
        CvtOffF32I4 => Hw::V_CVT_OFF_F32_I4,
        Fdot2 => Hw::V_DOT2_F32_F16,
        Fdot2F16F16 => Hw::V_DOT2_F16_F16,
        Fdot2Bf16Bf16 => Hw::V_DOT2_BF16_BF16,
        Fdot2F32Bf16 => Hw::V_DOT2_F32_BF16,
        Sdot2 => Hw::V_DOT2_I32_I16,
        Udot2 => Hw::V_DOT2_U32_U16,
        Sdot4 => Hw::V_DOT4_I32_I8,
        Udot4 => Hw::V_DOT4_U32_U8,
        Sdot8 => Hw::V_DOT8_I32_I4,
        Udot8 => Hw::V_DOT8_U32_U4,
        Dot4F32Fp8Fp8 => Hw::V_DOT4_F32_FP8_FP8,
        Dot4F32Fp8Bf8 => Hw::V_DOT4_F32_FP8_BF8,
        Dot4F32Bf8Fp8 => Hw::V_DOT4_F32_BF8_FP8,
        Dot4F32Bf8Bf8 => Hw::V_DOT4_F32_BF8_BF8,
        _ => return None,
    })
}

/// The opcode of an intrinsic that has at most a 16-bit immediate, and no result.
fn control_opcode(intrinsic: Intrinsic) -> Option<Hw> {
    use Intrinsic::*;
    Some(match intrinsic {
        Endpgm => Hw::S_ENDPGM,
        SSethalt => Hw::S_SETHALT,
        SWaitcnt => Hw::S_WAITCNT,
        SSleep => Hw::S_SLEEP,
        SIncperflevel => Hw::S_INCPERFLEVEL,
        SDecperflevel => Hw::S_DECPERFLEVEL,
        SNop => Hw::S_NOP,
        SSetprio => Hw::S_SETPRIO,
        BufferWbinvl1 => Hw::BUFFER_WBINVL1,
        BufferWbinvl1Vol => Hw::BUFFER_WBINVL1_VOL,
        SWaitLoadcnt => Hw::S_WAIT_LOADCNT,
        SWaitStorecnt => Hw::S_WAIT_STORECNT,
        SWaitDscnt => Hw::S_WAIT_DSCNT,
        SWaitKmcnt => Hw::S_WAIT_KMCNT,
        SWaitExpcnt => Hw::S_WAIT_EXPCNT,
        SWaitSamplecnt => Hw::S_WAIT_SAMPLECNT,
        SWaitBvhcnt => Hw::S_WAIT_BVHCNT,
        SDcacheInv => Hw::S_DCACHE_INV,
        SDcacheInvVol => Hw::S_DCACHE_INV_VOL,
        SDcacheWb => Hw::S_DCACHE_WB,
        SDcacheWbVol => Hw::S_DCACHE_WB_VOL,
        _ => return None,
    })
}

/// The opcode of an intrinsic that is one scalar instruction with a result, by the result's dwords.
fn scalar_opcodes(intrinsic: Intrinsic) -> Option<[Option<Hw>; 2]> {
    use Intrinsic::*;
    Some(match intrinsic {
        SGetreg => [Some(Hw::S_GETREG_B32), None],
        SGetpc => [None, Some(Hw::S_GETPC_B64)],
        SMemtime | Readcyclecounter => [None, Some(Hw::S_MEMTIME)],
        SMemrealtime | Readsteadycounter => [None, Some(Hw::S_MEMREALTIME)],
        SSendmsgRtn => [Some(Hw::S_SENDMSG_RTN_B32), Some(Hw::S_SENDMSG_RTN_B64)],
        SBitreplicate => [None, Some(Hw::S_BITREPLICATE_B64_B32)],
        SQuadmask => [Some(Hw::S_QUADMASK_B32), Some(Hw::S_QUADMASK_B64)],
        SWqm => [Some(Hw::S_WQM_B32), Some(Hw::S_WQM_B64)],
        _ => return None,
    })
}

impl Selector<'_> {
    pub fn select_intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Rule {
        if self.select_input(value, intrinsic) {
            return Some(());
        }
        if intrinsic.is_matrix() {
            return self.select_matrix(value, intrinsic);
        }
        if let Some(result) = self.compute(value, intrinsic) {
            let rest = if intrinsic == Intrinsic::Class { Rest::Zeros } else { Rest::Unknown };
            self.define_mask(value, result, rest);
            return Some(());
        }
        self.select_buffer_operation(value, intrinsic)
            .or_else(|| self.select_lane_operation(value, intrinsic))
            .or_else(|| self.convert_scaled(value, intrinsic))
            .or_else(|| self.select_wave_control(value, intrinsic))
    }

    /// The intrinsics whose result is at most two dwords, and a function of the operands in one lane.
    fn compute(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        use Intrinsic::*;
        let operands = self.body.operands(value);
        if let Some(op) = plain_opcode(intrinsic) {
            return match intrinsic {
                Sdot4 if !self.out.target.supports(op) => self.mixed_dot(Hw::V_DOT4_I32_IU8, value, [0, 1, 2, 3], 3),
                Sdot8 if !self.out.target.supports(op) => self.mixed_dot(Hw::V_DOT8_I32_IU4, value, [0, 1, 2, 3], 3),
                MbcntHi if self.out.target.wave_size() == 32 => Some(self.src(operands[1])),
                _ => self.one_instruction(op, value),
            };
        }
        if let Some(ops) = direct_opcodes(intrinsic) {
            return self.one_instruction(*ops.get(self.float_width(operands[0])?)?, value);
        }
        let signs = |this: &Self| Some(this.immediate(value, 0)? | this.immediate(value, 2)? << 1);
        Some(match intrinsic {
            Wavefrontsize => self.out.target.wave_size().into(),
            Groupstaticsize => self.needs.lds_bytes.into(),
            DivScale => self.divide_scale(value)?,
            DivScaleFlag | SwappedSource => *self.second_results.get(&operands[0])?,
            DivFmas => self.one_instruction(
                [Hw::V_DIV_FMAS_F32, Hw::V_DIV_FMAS_F64][self.float_width(value)?.checked_sub(1)?],
                value,
            )?,
            Sudot4 => self.mixed_dot(Hw::V_DOT4_I32_IU8, value, [1, 3, 4, 5], signs(self)?)?,
            Sudot8 => self.mixed_dot(Hw::V_DOT8_I32_IU4, value, [1, 3, 4, 5], signs(self)?)?,
            Bitop3 => self.truth_table(value)?,
            AddrspacecastNonnull => self.cast_pointer(value, operands[0], true)?,
            IsShared | IsPrivate => {
                let aperture =
                    self.aperture(if intrinsic == IsShared { AddressSpace::LDS } else { AddressSpace::PRIVATE })?;
                let high = self.src(operands[0]).top();
                self.out.valu_wide(Hw::V_CMP_EQ_U32, &[aperture.into(), high.into()])
            }
            _ => return self.convert_fp8(value, intrinsic),
        })
    }

    fn one_instruction(&mut self, op: Hw, value: Value) -> Option<Src> {
        let (operands, target) = (self.body.operands(value), self.out.target);
        let dwords = |ty: Type| if ty == Type::I1 { target.mask_dwords() } else { ty.dwords() as u8 };
        let mut srcs = SmallVec::<[Src; 4]>::new();
        for (index, (&operand, wanted)) in operands.iter().zip(op.info().srcs.iter().flatten()).enumerate() {
            let ty = self.body.ty(operand);
            (dwords(ty) == target.dwords(*wanted)).then_some(())?;
            let has_signs =
                ty.is_float() && !ty.is_vector() && target.accepts(op, index, true).contains(Accepts::NEG_ABS);
            srcs.push(if has_signs { self.float_source(operand) } else { self.src(operand) });
        }
        (dwords(self.body.ty(value)) == target.def_dwords(op, 0)).then_some(())?;
        let extras = Extras { clamp: self.immediate(value, srcs.len()) == Some(1), ..Extras::default() };
        Some(self.out.valu_with(op, &srcs, extras).0)
    }

    fn truth_table(&mut self, value: Value) -> Option<Src> {
        matches!(self.body.ty(value), Type::I16 | Type::I32).then_some(())?;
        let srcs = [0, 1, 2].map(|index| self.word(self.body.operand(value, index)));
        let (result, table) = (self.out.valu(Hw::V_BITOP3_B32, &srcs), self.immediate(value, 3)? & 0xff);
        self.set_last_immediate(table as i32);
        Some(result.into())
    }

    fn set_last_immediate(&mut self, imm: i32) {
        let block = self.out.block;
        self.out.function.blocks[block].insts.last_mut().into_iter().for_each(|inst| inst.mods.imm = imm);
    }

    /// A dot product that takes the signedness of its factors in `neg`. `at` places its sources and its clamp bit.
    fn mixed_dot(&mut self, op: Hw, value: Value, at: [usize; 4], signs: u32) -> Option<Src> {
        let srcs = [0, 1, 2]
            .map(|index| Src { neg: signs >> index & 1 == 1, ..self.src(self.body.operand(value, at[index])) });
        let extras = Extras { clamp: self.immediate(value, at[3])? == 1, ..Extras::default() };
        Some(self.out.valu_with(op, &srcs, extras).0)
    }

    fn divide_scale(&mut self, value: Value) -> Option<Src> {
        let op = [Hw::V_DIV_SCALE_F32, Hw::V_DIV_SCALE_F64][self.float_width(value)?.checked_sub(1)?];
        // The first source must be the very same operand as one of the others.
        let [numerator, denominator] = [0, 1].map(|index| self.src(self.body.operand(value, index)));
        let is_inline = |src: Src| {
            src.constant()
                .is_some_and(|bits| op.info().srcs[0].and_then(|ty| wavelift_isa::Operand::inline(bits, ty)).is_some())
        };
        let [numerator, denominator] = [numerator, denominator]
            .map(|src| if is_inline(src) { src } else { self.out.source_in(src, Bank::Vector) });
        let scaled = if self.immediate(value, 2)? == 1 { numerator } else { denominator };
        let extras = Extras { wants_carry: true, ..Extras::default() };
        let (result, flag) = self.out.valu_with(op, &[scaled, denominator, numerator], extras);
        self.second_results.insert(value, flag);
        Some(result)
    }

    fn convert_fp8(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        use Intrinsic::*;
        let (op, bits) = match intrinsic {
            CvtF32Fp8 => (Hw::V_CVT_F32_FP8, 8),
            CvtF32Bf8 => (Hw::V_CVT_F32_BF8, 8),
            CvtPkF32Fp8 => (Hw::V_CVT_PK_F32_FP8, 16),
            CvtPkF32Bf8 => (Hw::V_CVT_PK_F32_BF8, 16),
            CvtPkFp8F32 => (Hw::V_CVT_PK_FP8_F32, 16),
            CvtPkBf8F32 => (Hw::V_CVT_PK_BF8_F32, 16),
            CvtSrFp8F32 => (Hw::V_CVT_SR_FP8_F32, 8),
            CvtSrBf8F32 => (Hw::V_CVT_SR_BF8_F32, 8),
            _ => return None,
        };
        let operands = self.body.operands(value);
        let byte = (self.immediate(value, operands.len() - 1)? * bits / 8 % 4) as u8;
        let first = self.src(operands[0]);
        if let [_, second, old, _] = *operands {
            // The two high bits of `op_sel` say at which byte the result goes.
            let (second, old) = (self.src(second), Some(self.src(old)));
            return Some(
                self.out.valu_with(op, &[first, second], Extras { op_sel: byte << 2, old, ..Extras::default() }).0,
            );
        }
        if !self.out.target.has(Feature::SDWA) {
            let op_sel = byte_selects(self.out.target, op).map_or(0, |bytes| bytes[usize::from(byte)]);
            let source = Src { high: bits == 16 && byte == 2, ..self.out.source_in(first, Bank::Vector) };
            return Some(self.out.valu_with(op, &[source], Extras { op_sel, ..Extras::default() }).0);
        }
        let part = selector_of(Field { byte, ..first.low().into() }, bits).unwrap_or(Select::Dword);
        Some(self.out.valu_with(op, &[first], Extras::selecting(part, false)).0)
    }

    fn select_wave_control(&mut self, value: Value, intrinsic: Intrinsic) -> Rule {
        use Intrinsic::*;
        let (operands, imm) = (self.body.operands(value), self.immediate(value, 0).unwrap_or(0) as i32);
        match intrinsic {
            SBarrier => self.barrier(&[SBarrierSignal, SBarrierWait]),
            SBarrierSignal | SBarrierWait => {
                (imm as i16 == WORKGROUP_BARRIER as i16 && self.out.target.supports(Hw::S_BARRIER_SIGNAL))
                    .then_some(())?;
                self.barrier(&[intrinsic]);
            }
            _ if let Some(op) = control_opcode(intrinsic) => self.out.control(op, imm & 0xffff),
            _ if let Some(ops) = scalar_opcodes(intrinsic) => {
                let op = (*ops.get(self.body.ty(value).dwords() as usize - 1)?)?;
                let source = op.info().srcs[0].map(|_| self.src(operands[0]));
                let result = self.scalar_with_immediate(op, source, if source.is_some() { 0 } else { imm & 0xffff });
                self.define(value, &result);
            }
            WaveBarrier => self.guide_schedule(Opcode::ScheduleBarrier, ALU_MAY_CROSS),
            SchedBarrier => self.guide_schedule(Opcode::ScheduleBarrier, imm),
            SchedGroupBarrier => {
                self.guide_schedule(Opcode::ScheduleGroup(self.body.as_constant(operands[1])? as u32), imm)
            }
            // It names one of LLVM's ways to interleave loads and matrix instructions. The scheduler has its own.
            IglpOpt => {}
            SSetreg => {
                let source = self.src(operands[1]);
                let op = if source.constant().is_some() { Hw::S_SETREG_IMM32_B32 } else { Hw::S_SETREG_B32 };
                self.scalar_with_immediate(op, Some(source), imm & 0xffff);
            }
            SSendmsg | SSendmsghalt => {
                let payload = self.word(operands[1]);
                self.send_message(
                    if intrinsic == SSendmsg { Hw::S_SENDMSG } else { Hw::S_SENDMSGHALT },
                    imm & 0xffff,
                    payload,
                );
            }
            Stacksave | Stackrestore => self.select_stack_operation(value, intrinsic),
            SetInactive => self.select_set_inactive(value)?,
            Debugtrap => self.out.control(Hw::S_TRAP, DEBUG_TRAP),
            Trap => self.trap(),
            _ => return None,
        }
        Some(())
    }

    /// The workgroup's barrier, or where it has two halves those that are asked for.
    fn barrier(&mut self, halves: &[Intrinsic]) {
        // A workgroup of one wave has nothing to wait for.
        if self.kernel.function.attributes.max_work_group_size() <= self.out.target.wave_size() {
            return self.guide_schedule(Opcode::ScheduleBarrier, ALU_MAY_CROSS);
        } else if self.out.target.supports(Hw::S_BARRIER) {
            return self.out.control(Hw::S_BARRIER, 0);
        }
        if halves.contains(&Intrinsic::SBarrierSignal) {
            self.scalar_with_immediate(Hw::S_BARRIER_SIGNAL, Some((WORKGROUP_BARRIER as u32).into()), 0);
        }
        if halves.contains(&Intrinsic::SBarrierWait) {
            self.out.control(Hw::S_BARRIER_WAIT, WORKGROUP_BARRIER & 0xffff);
        }
    }

    fn guide_schedule(&mut self, opcode: Opcode, may_cross: i32) {
        let mut inst = self.out.begin_pseudo(opcode);
        inst.mods.imm = may_cross;
        self.out.push(inst);
    }

    fn scalar_with_immediate(&mut self, op: Hw, source: Option<Src>, imm: i32) -> crate::emit::Args {
        let ready = self.out.ready(op, source.as_slice());
        let result = self.out.new_regs(Bank::Scalar, self.out.target.def_dwords(op, 0).into());
        self.out.emit_into(ready, &result, InstFlags::empty());
        self.set_last_immediate(imm);
        result
    }

    fn send_message(&mut self, op: Hw, message: i32, payload: Arg) {
        self.out.set_m0(payload);
        let mut inst = self.out.begin(op);
        (inst.mods.imm, inst.flags) = (message, InstFlags::GLUED);
        self.out.push(inst);
    }

    /// Where `s_trap` may do nothing, the wave also does what the trap handler would: abort its queue and halt.
    fn trap(&mut self) {
        self.out.control(Hw::S_TRAP, TRAP);
        if self.out.target.has(Feature::TRAP_BUG) {
            let doorbell = self.scalar_with_immediate(Hw::S_SENDMSG_RTN_B32, None, MESSAGE_GET_DOORBELL)[0];
            let queue = self.bitwise(Op::And, doorbell, Arg::Const(DOORBELL_MASK));
            let payload = self.bitwise(Op::Or, queue, Arg::Const(ABORT_QUEUE));
            self.send_message(Hw::S_SENDMSG, MESSAGE_INTERRUPT, payload);
            self.out.control(Hw::S_SETHALT, HALT_FATALLY);
        }
    }
}
