//! Branches, calls, waits, barriers, messages and the hardware registers.

use std::mem::replace;

use wavelift_isa::{Feature, File, Inst, Op, Operand, Reg, Traits, Waits};
use wavelift_object::FLAT_SCRATCH_REGISTERS;

use crate::Cause;
use crate::fault::{Stop, forbid};
use crate::program::{Action, Machine, nothing};
use crate::scoreboard::Queue;
use crate::wave::{Mode, Scalar, Wave};

const WORKGROUP_BARRIER: i16 = -1;
const DEBUG_TRAP: u16 = 3;
const MESSAGE_RELEASE_VGPRS: u16 = 3;
const MESSAGE_REAL_TIME: u16 = 0x83;
const REGISTER_MODE: u16 = 1;
const REGISTER_SHADER_CYCLES: u16 = 29;
const REGISTER_SHADER_CYCLES_HIGH: u16 = 30;
const SLEEP_CYCLES: u64 = 64;
/// The bits of MODE that a kernel may change: all but those for debugging and for skipping vector instructions.
const WRITABLE_MODE: u32 = !(1 << 11 | 1 << 28);
const NAN_RULES: u32 = Mode::DX10_CLAMP | Mode::IEEE | Mode::FIXED_NANS;

/// The scalar result of `inst`; the null register if it has none.
pub fn scalar_result(inst: &Inst) -> Result<Reg, Cause> {
    match inst.defs[0] {
        Operand::None => Ok(Reg::sgpr(Reg::NULL_INDEX, 1)),
        Operand::Reg(register) if register.file == File::Sgpr => Ok(register),
        _ => Err(Cause::Illegal("the result must be a scalar register")),
    }
}

/// An action that cannot fail and needs only its wave.
pub fn simple(action: impl Fn(&mut Wave) + Send + Sync + 'static) -> Action {
    Box::new(move |wave, _| {
        action(wave);
        Ok(())
    })
}

/// The action of `inst`, unless it is plain scalar arithmetic.
pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Option<Action>, Cause> {
    let (target, imm) = (machine.target, inst.mods.imm as u16);
    if let Some(waits) = Waits::of(&target, inst) {
        return Ok(Some(Box::new(move |wave, context| {
            wave.scoreboard.wait(waits, context.transfers);
            Ok(())
        })));
    }
    Ok(Some(match inst.op {
        Op::S_RFE_B64 => return Err(Cause::UNKNOWN),
        op if op.is(Traits::BRANCH | Traits::INDIRECT) => jump(machine, inst)?,
        Op::S_GETPC_B64 => {
            let result = scalar_result(inst)?;
            simple(move |wave| wave.write_scalar(result, wave.pc))
        }
        Op::S_ENDPGM => end(machine),
        Op::S_BARRIER => Box::new(|_, _| Err(Stop::Barrier)),
        Op::S_BARRIER_SIGNAL if Some(inst.srcs[0]) == Operand::inline_integer(WORKGROUP_BARRIER.into()) => {
            Box::new(|wave, _| Ok(forbid(replace(&mut wave.has_signalled, true), "a wave signals the barrier twice")?))
        }
        Op::S_BARRIER_WAIT if imm as i16 == WORKGROUP_BARRIER => Box::new(|wave, _| {
            forbid(!replace(&mut wave.has_signalled, false), "a wave waits for a barrier that it has not signalled")?;
            Err(Stop::Barrier)
        }),
        Op::S_BARRIER_SIGNAL | Op::S_BARRIER_WAIT => return Err(Cause::Unsupported("this barrier")),
        // Nothing that these count is simulated.
        Op::S_WAIT_SAMPLECNT | Op::S_WAIT_BVHCNT => nothing(),
        Op::S_SLEEP_VAR => sleep(machine.scalar_source(inst, 0)?),
        Op::S_TRAP if imm == DEBUG_TRAP => nothing(),
        Op::S_TRAP | Op::S_SETHALT | Op::S_SETKILL => return Err(Cause::Trap),
        Op::S_CODE_END => return Err(Cause::LeftCode),
        Op::S_NOP => {
            let cycles = u64::from(imm % 16 * target.issue_cycles());
            simple(move |wave| wave.scoreboard.clock += cycles)
        }
        Op::S_SLEEP => sleep(Scalar::Constant(imm.into())),
        Op::S_DELAY_ALU => simple(move |wave| wave.scoreboard.delay(imm)),
        Op::S_WAITCNT_DEPCTR => simple(move |wave| wave.scoreboard.wait_for_vector_alu((imm >> 12).into())),
        Op::S_WAIT_IDLE => Box::new(|wave, context| {
            wave.scoreboard.wait_for_all(context.transfers);
            Ok(())
        }),
        Op::S_CLAUSE
        | Op::S_SETPRIO
        | Op::S_WAKEUP
        | Op::S_ICACHE_INV
        | Op::S_VERSION
        | Op::S_INCPERFLEVEL
        | Op::S_DECPERFLEVEL
        | Op::S_TTRACEDATA
        | Op::S_TTRACEDATA_IMM
        | Op::S_SET_INST_PREFETCH_DISTANCE => nothing(),
        Op::S_SENDMSG if imm == MESSAGE_RELEASE_VGPRS && target.has(Feature::VGPR_DEALLOCATION) => release_vgprs(),
        Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64 if imm == MESSAGE_REAL_TIME => read_clock(machine, inst)?,
        Op::S_SENDMSG | Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64 => {
            return Err(Cause::Unsupported("this message"));
        }
        Op::S_ROUND_MODE => set_mode(Mode::ROUNDING, 0, Scalar::Constant(imm.into())),
        Op::S_DENORM_MODE => set_mode(Mode::DENORMALS, 4, Scalar::Constant(imm.into())),
        Op::S_GETREG_B32 | Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32 => hardware_register(machine, inst)?,
        Op::S_SET_GPR_IDX_OFF => set_mode(Mode::INDEXING, 0, Scalar::Constant(0)),
        Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_IDX | Op::S_SET_GPR_IDX_MODE => set_indexing(machine, inst)?,
        _ => return Ok(None),
    }))
}

fn sleep(duration: Scalar) -> Action {
    Box::new(move |wave, _| {
        wave.scoreboard.clock += wave.scalar(duration) % 128 * SLEEP_CYCLES;
        Err(Stop::Yield)
    })
}

fn jump(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let target = &machine.target;
    let (condition, wanted) = match inst.op {
        Op::S_CBRANCH_SCC0 => (Scalar::Scc, 0),
        Op::S_CBRANCH_SCC1 => (Scalar::Scc, 1),
        Op::S_CBRANCH_VCCNZ => (Scalar::IsZero(target.vcc()), 0),
        Op::S_CBRANCH_VCCZ => (Scalar::IsZero(target.vcc()), 1),
        Op::S_CBRANCH_EXECNZ => (Scalar::IsZero(target.exec()), 0),
        Op::S_CBRANCH_EXECZ => (Scalar::IsZero(target.exec()), 1),
        Op::S_BRANCH | Op::S_CALL_B64 | Op::S_SETPC_B64 | Op::S_SWAPPC_B64 => (Scalar::Constant(0), 0),
        _ => return Err(Cause::UNKNOWN),
    };
    let address = (inst.srcs[0] != Operand::None).then(|| machine.scalar_source(inst, 0)).transpose()?;
    let (link, distance) = (scalar_result(inst)?, 4 * i64::from(inst.mods.imm as i16));
    let cycles = u64::from(target.taken_branch_cycles() - target.issue_cycles());
    Ok(simple(move |wave| {
        if wave.scalar(condition) == wanted {
            let next = wave.pc;
            wave.pc = address.map_or(next.wrapping_add_signed(distance), |address| wave.scalar(address));
            wave.write_scalar(link, next);
            wave.scoreboard.clock += cycles;
        }
    }))
}

/// A wave keeps its place until its stores are done, unless it has given up its VGPRs and those are what is scarce.
fn end(machine: &Machine) -> Action {
    let vgprs_are_scarce = machine.target.waves_for_vgprs(machine.rows() as u32) < machine.target.max_waves();
    Box::new(move |wave, context| {
        let clock = wave.scoreboard.clock;
        wave.scoreboard.wait_for_all(context.transfers);
        if wave.vgprs_released && vgprs_are_scarce {
            wave.scoreboard.clock = clock;
        }
        Err(Stop::Ended)
    })
}

fn release_vgprs() -> Action {
    Box::new(|wave, _| {
        forbid(wave.scoreboard.has_scratch_store(), "VGPRs are released while a scratch store is outstanding")?;
        wave.vgprs_released = true;
        Ok(())
    })
}

/// Both the shader clock and the real-time one count the wave's own cycles.
pub fn read_clock(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let result = scalar_result(inst)?;
    let slots = machine.slots(result);
    Ok(Box::new(move |wave, context| {
        wave.write_scalar(result, wave.scoreboard.clock);
        Ok(wave.begin_load(Queue::Unordered, slots.clone(), context.transfers)?)
    }))
}

fn set_mode(mask: u32, shift: u16, value: Scalar) -> Action {
    Box::new(move |wave, _| {
        let changed = (wave.mode.0 ^ (wave.scalar(value) as u32) << shift) & mask;
        if changed & !WRITABLE_MODE != 0 {
            return Err(Cause::Unsupported("the debug and skip modes").into());
        }
        wave.mode.0 ^= changed;
        Ok(())
    })
}

fn hardware_register(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let imm = inst.mods.imm as u16;
    let (register, shift, mask) = (imm & 63, imm >> 6 & 31, u32::MAX >> (31 - (imm >> 11)));
    let (target, is_read) = (&machine.target, inst.op == Op::S_GETREG_B32);
    let is_fixed = target.has(Feature::FIXED_NAN_RULES);
    let read: fn(&Wave) -> u32 = match register {
        _ if let Some(half) = FLAT_SCRATCH_REGISTERS.iter().position(|&id| id == register)
            && !is_read
            && mask == u32::MAX
            && target.has(Feature::WAVE32)
            && !target.has(Feature::ARCHITECTED_SCRATCH) =>
        {
            let source = machine.scalar_source(inst, 0)?;
            return Ok(simple(move |wave| wave.flat_scratch[half] = wave.scalar(source) as u32));
        }
        REGISTER_MODE if !is_read => {
            let absent = if is_fixed { NAN_RULES } else { Mode::FIXED_NANS };
            return Ok(set_mode(mask << shift & !absent, shift, machine.scalar_source(inst, 0)?));
        }
        REGISTER_MODE if is_fixed => |wave| wave.mode.0 & !NAN_RULES,
        REGISTER_MODE => |wave| wave.mode.0,
        REGISTER_SHADER_CYCLES if is_read && is_fixed => |wave| wave.scoreboard.clock as u32,
        REGISTER_SHADER_CYCLES_HIGH if is_read && is_fixed => |wave| (wave.scoreboard.clock >> 32) as u32,
        REGISTER_SHADER_CYCLES if is_read => |wave| wave.scoreboard.clock as u32 & 0xF_FFFF,
        _ => return Err(Cause::Unsupported("this hardware register")),
    };
    let result = scalar_result(inst)?;
    Ok(simple(move |wave| wave.write_scalar(result, (read(wave) >> shift & mask).into())))
}

/// M0 holds the index in its low byte, and in bits 12 to 15 the operands that it applies to.
fn set_indexing(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (index, operands) = (machine.scalar_source(inst, 0)?, (inst.mods.imm as u32 & 15) << 12);
    let (mask, mode) = match inst.op {
        Op::S_SET_GPR_IDX_IDX => (0x00FF, 0),
        Op::S_SET_GPR_IDX_MODE => (0xF000, 0),
        _ => (0xF0FF, Mode::INDEXING),
    };
    Ok(simple(move |wave| {
        let fields = wave.scalar(index) as u32 & 0xFF | operands;
        wave.write_scalar(Reg::M0, (wave.m0() & !mask | fields & mask).into());
        wave.mode.0 |= mode;
    }))
}
