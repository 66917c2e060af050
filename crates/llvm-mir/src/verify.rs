//! The checks of LLVM's machine verifier that bear on this pass, for instructions of any opcode.

use rustc_hash::FxHashSet;
use wavelift_isa::{File, Reg, Traits, Unit};

use crate::Error;
use crate::file::{Block, Function};
use crate::instruction::{Instruction, Operand};
use crate::pass::hardware;
use crate::register::{Register, is_half};

/// The stack, frame and base pointers, which hold something even where the text does not reserve them.
const POINTERS: Reg = Reg::sgpr(32, 3);

/// A register of one dword; none for SCC.
type Dword = Option<(File, usize)>;

fn dwords(register: Register) -> impl Iterator<Item = Dword> {
    let plain = register.plain().into_iter().flat_map(|reg| reg.range().map(move |index| Some((reg.file, index))));
    plain.chain((register == Register::Scc).then_some(None))
}

pub fn function(function: &Function) -> Result<(), Error> {
    let reserved = function.reserved.iter().copied().chain([Register::Plain(POINTERS)]).flat_map(dwords).collect();
    for block in &function.blocks {
        let mut live = block.live_ins.iter().copied().flat_map(dwords).collect();
        let successors: FxHashSet<_> = block.successors.iter().map(|&to| function.blocks[to].number).collect();
        for (position, inst) in block.insts.iter().enumerate() {
            let liveness = if function.tracks_liveness { step(inst, &reserved, &mut live) } else { Ok(()) };
            let outcome = placement(block, position, &successors).and_then(|()| operands(inst)).and(liveness);
            outcome.map_err(|cause| Error::new(inst.line, format!("in `{}`: {cause}", function.name)))?;
        }
    }
    Ok(())
}

fn placement(block: &Block, position: usize, successors: &FxHashSet<u32>) -> Result<(), String> {
    let inst = &block.insts[position];
    if !inst.is_terminator() {
        let follows_terminator = position > 0 && block.insts[position - 1].is_terminator();
        return if follows_terminator { Err(format!("`{}` follows a terminator", inst.opcode)) } else { Ok(()) };
    }
    let stray = inst.operands.iter().filter_map(Operand::block).find(|number| !successors.contains(number));
    stray.map_or(Ok(()), |number| Err(format!("the branch leads to `bb.{number}`, which is not a successor")))
}

/// The number, widths and files of the operands of a scalar instruction on masks.
fn operands(text: &Instruction) -> Result<(), String> {
    let Some(inst) = hardware(text).filter(|inst| inst.op.unit() == Unit::ScalarAlu && text.opcode != "COPY") else {
        return Ok(());
    };
    let info = inst.op.info();
    let (count, wanted) = (text.sources().count(), info.srcs.iter().flatten().count());
    if count != wanted && info.tied.is_none() {
        return Err(format!("`{}` takes {wanted} sources, not {count}", text.opcode));
    }
    let mut typed = inst.defs.iter().zip(info.defs).chain(inst.srcs.iter().zip(info.srcs));
    if typed.any(|(operand, ty)| {
        operand.reg().zip(ty).is_some_and(|(reg, ty)| reg.file != File::Sgpr || reg.count != ty.dwords())
    }) {
        return Err(format!("an operand of `{}` is a register of the wrong class", text.opcode));
    }
    let names_scc = text.operands.iter().any(|operand| operand.is_def && operand.register == Some(Register::Scc));
    if inst.op.is(Traits::WRITES_SCC) && !names_scc {
        return Err(format!("`{}` lacks `implicit-def $scc`", text.opcode));
    }
    Ok(())
}

/// Checks that some part of each source holds a value, and takes `live` past the instruction.
fn step(inst: &Instruction, reserved: &FxHashSet<Dword>, live: &mut FxHashSet<Dword>) -> Result<(), String> {
    let registers =
        |is_def| inst.operands.iter().filter(move |it| it.is_def == is_def).filter_map(|it| Some((it, it.register?)));
    for (operand, register) in registers(false).filter(|(operand, _)| !operand.has("undef")) {
        let is_tracked = match register {
            Register::Plain(reg) => reg.file != File::Sgpr || reg.index < Reg::TTMP_INDEX,
            _ => register == Register::Scc,
        };
        // A copy of part of a tuple names the whole implicitly, and then only the whole is checked.
        let is_wider =
            |other: &Operand| operand.reg().zip(other.reg()).is_some_and(|(a, b)| a.overlaps(b) && b.count > a.count);
        let is_covered = || registers(false).any(|(other, _)| other.is_implicit() && is_wider(other));
        if is_tracked && !dwords(register).any(|it| live.contains(&it) || reserved.contains(&it)) && !is_covered() {
            return Err(format!("`${}` is read but holds no value", operand.name()));
        }
    }
    let ends =
        |(operand, _): &(&Operand, _)| (operand.has("killed") || operand.has("dead")) && !is_half(operand.name());
    for dword in registers(false).chain(registers(true)).filter(ends).flat_map(|(_, register)| dwords(register)) {
        live.remove(&dword);
    }
    live.extend(registers(true).filter(|(operand, _)| !operand.has("dead")).flat_map(|(_, register)| dwords(register)));
    Ok(())
}
