//! The vector ALU.
//!
//! Nearly every instruction is one or two [`Operation`]s: read the sources through their modifiers, apply a function
//! to each lane, and write the result through its modifiers. Reading widens 16-bit numbers to 32 bits and writing
//! narrows them again, so few functions are needed. A packed instruction or a VOPD pair is two operations.

#[macro_use]
mod function;

mod convert;
mod cross_lane;
mod division;
mod dot;
mod float;
mod integer;
mod matrix;
mod operands;
mod operation;
mod scaled;

pub use cross_lane::permute_through_lds;
pub use operation::Workspace;
use wavelift_isa::{File, Inst, Op, Operand, Traits, Unit};

use self::cross_lane::Dpp;
use self::operation::{Operation, execute};
use crate::Cause;
use crate::program::{Action, Machine, nothing};
use crate::wave::{Mode, Wave};

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    match inst.op {
        Op::V_NOP | Op::V_CLREXCP | Op::V_PIPEFLUSH => Ok(nothing()),
        op if op.is(Traits::CHOOSES_FORMATS) => scaled::prepare_product(machine, inst),
        op if op.name().starts_with("v_cvt_scalef32") => scaled::prepare_conversion(machine, inst),
        Op::V_CVT_SR_F16_F32 | Op::V_CVT_SR_BF16_F32 => Err(Cause::Unsupported("stochastic rounding to 16 bits")),
        op if op.unit() == Unit::Matrix => matrix::prepare(machine, inst),
        op if op.is(Traits::CROSS_LANE) => cross_lane::prepare(machine, inst),
        _ => prepare_lanewise(machine, inst),
    }
}

pub fn prepare_dual(machine: &Machine, pair: &[Inst; 2]) -> Result<Action, Cause> {
    let mut operations = operands::operations(machine, &pair[0])?;
    operations.extend(operands::operations(machine, &pair[1])?);
    Ok(Box::new(move |wave, context| Ok(execute(&operations, wave.exec(), wave, context.workspace)?)))
}

struct Lanewise {
    operations: Vec<Operation>,
    dpp: Option<Box<Dpp>>,
}

impl Lanewise {
    fn new(machine: &Machine, inst: &Inst) -> Result<Lanewise, Cause> {
        Ok(Lanewise { operations: operands::operations(machine, inst)?, dpp: Dpp::of(machine, inst)?.map(Box::new) })
    }

    #[inline]
    fn run(&self, wave: &mut Wave, workspace: &mut Workspace) -> Result<(), Cause> {
        let lanes = self.dpp.as_ref().map_or(wave.exec(), |dpp| dpp.fetch(wave, workspace));
        execute(&self.operations, lanes, wave, workspace)
    }
}

fn prepare_lanewise(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (plain, inst) = (Lanewise::new(machine, inst)?, *inst);
    let is_relative = inst.op.is(Traits::READS_M0);
    Ok(Box::new(move |wave, context| {
        if is_relative || wave.mode.has(Mode::INDEXING) {
            Ok(Lanewise::new(&wave.machine, &indexed(&inst, wave)?)?.run(wave, context.workspace)?)
        } else {
            Ok(plain.run(wave, context.workspace)?)
        }
    }))
}

/// `inst` with the registers that M0 makes of its operands.
#[cold]
fn indexed(inst: &Inst, wave: &Wave) -> Result<Inst, Cause> {
    let m0 = wave.m0();
    let ([first, second, third], result) = match inst.op {
        Op::V_MOVRELS_B32 => ([m0, 0, 0], 0),
        Op::V_MOVRELD_B32 => ([0; 3], m0),
        Op::V_MOVRELSD_B32 => ([m0, 0, 0], m0),
        Op::V_MOVRELSD_2_B32 | Op::V_SWAPREL_B32 => ([m0 & 0x3FF, 0, 0], m0 >> 16 & 0x3FF),
        _ => ([12, 13, 14].map(|bit| (m0 >> bit & 1) * (m0 & 0xFF)), (m0 >> 15 & 1) * (m0 & 0xFF)),
    };
    let moved = |operand: Operand, distance| match operand {
        Operand::Reg(register) if register.file != File::Sgpr => wave.indexed(register, distance).map(Operand::Reg),
        _ => Ok(operand),
    };
    let (mut indexed, mut distances) = (*inst, [first, second, third, 0]);
    if let Some(tied) = inst.op.info().tied {
        distances[usize::from(tied)] = result;
    }
    for (source, distance) in indexed.srcs.iter_mut().zip(distances) {
        *source = moved(*source, distance)?;
    }
    // The second result is a mask, or the first source of a swap.
    indexed.defs = [moved(inst.defs[0], result)?, moved(inst.defs[1], first)?];
    Ok(indexed)
}
