//! Prints a function for people to read.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;
use wavelift_isa::{Extension, Modifiers};

use crate::{Arg, Bank, Block, Exit, Function, Inst, Memory, Opcode, Operand, Slot};

fn list<T: Display>(f: &mut Formatter<'_>, items: impl IntoIterator<Item = T>) -> fmt::Result {
    items
        .into_iter()
        .enumerate()
        .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
}

impl Function {
    fn show_arg(&self, arg: Arg) -> impl Display {
        fmt::from_fn(move |f| match arg {
            Arg::Reg(reg) if self.banks.get(reg) == Some(&Bank::Scalar) => write!(f, "%s{}", reg.index()),
            Arg::Reg(reg) => write!(f, "%v{}", reg.index()),
            Arg::Const(bits @ 0..=64) => write!(f, "{bits}"),
            Arg::Const(bits) => write!(f, "{bits:#x}"),
            Arg::Undef => f.write_str("undef"),
            Arg::Named(number) => write!(f, "s{number}"),
            Arg::Special(special) => write!(f, "{special:?}"),
        })
    }

    fn show_operand(&self, operand: Operand) -> impl Display {
        fmt::from_fn(move |f| {
            let (open, close) = if operand.parts.len() > 1 { ("[", "]") } else { ("", "") };
            write!(f, "{}{open}", if matches!(operand.slot, Slot::Old(_)) { "old " } else { "" })?;
            list(f, operand.parts.iter().map(|part| self.show_arg(part.arg)))?;
            f.write_str(close)?;
            operand.parts[0].fixed.map_or(Ok(()), |(file, index)| write!(f, " in {file:?} {index}"))
        })
    }

    pub fn show_inst(&self, inst: &Inst) -> impl Display {
        fmt::from_fn(move |f| {
            list(f, self.operands(inst).filter(Operand::is_def).map(|operand| self.show_operand(operand)))?;
            f.write_str(if inst.def_count > 0 { " = " } else { "" })?;
            match inst.opcode {
                Opcode::Hardware(op) => write!(f, "{} ", op.name())?,
                Opcode::Copy => f.write_str("copy ")?,
                Opcode::Fence => f.write_str("fence")?,
                Opcode::SymbolAddress(symbol) => write!(f, "symbol_address {symbol}")?,
                Opcode::Asm(index) => write!(f, "asm {:?} ", self.templates[index as usize].text)?,
                Opcode::ScheduleBarrier => f.write_str("schedule_barrier")?,
                Opcode::ScheduleGroup(size) => write!(f, "schedule_group {size}")?,
            }
            list(f, self.operands(inst).filter(|operand| !operand.is_def()).map(|operand| self.show_operand(operand)))?;
            show_modifiers(f, inst.mods, inst.op().map(Modifiers::plain).unwrap_or_default())?;
            show_memory(f, inst.memory)?;
            inst.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))
        })
    }
}

fn show_modifiers(f: &mut Formatter<'_>, mods: Modifiers, plain: Modifiers) -> fmt::Result {
    let fields = |m: Modifiers| [m.imm, m.neg.into(), m.abs.into(), m.op_sel.into(), m.op_sel_hi.into(), m.omod.into()];
    let names = ["imm", "neg", "abs", "op_sel", "op_sel_hi", "omod"];
    for ((name, value), _) in names.into_iter().zip(fields(mods)).zip(fields(plain)).filter(|&((_, a), b)| a != b) {
        write!(f, " {name}:{value}")?;
    }
    mods.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))?;
    if mods.extension == Extension::None { Ok(()) } else { write!(f, " {:?}", mods.extension) }
}

fn show_memory(f: &mut Formatter<'_>, memory: Memory) -> fmt::Result {
    memory.spaces.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))?;
    if memory.object != 0 {
        write!(f, " object:{}", memory.object)?;
    }
    if memory.ordering != Memory::default().ordering {
        write!(f, " {:?} {:?}", memory.ordering, memory.scope)?;
    }
    let marks = [
        (memory.one_address_space, " one-as"),
        (memory.volatile, " volatile"),
        (memory.nontemporal, " nontemporal"),
        (memory.invariant, " invariant"),
    ];
    marks.into_iter().filter(|&(is_set, _)| is_set).try_for_each(|(_, mark)| f.write_str(mark))
}

impl Display for Exit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Jump(to) => write!(f, "jump {to}"),
            Exit::Branch { test, taken, otherwise, optional } => {
                write!(f, "if {test:?} {taken} else {otherwise}{}", if *optional { " optional" } else { "" })
            }
            Exit::End => f.write_str("end"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for &(reg, register) in &self.inputs {
            writeln!(f, "input {} in {:?} {}", self.show_arg(Arg::Reg(reg)), register.file, register.index)?;
        }
        for (block, data) in self.blocks.iter() {
            let blocks = |blocks: &[Block]| blocks.iter().map(Block::to_string).collect::<Vec<_>>().join(" ");
            write!(f, "{block}: depth {}, wave from [{}]", data.loop_depth, blocks(&data.wave_preds))?;
            if data.in_thread_graph {
                write!(f, ", thread from [{}] to [{}]", blocks(&data.thread_preds), blocks(&data.thread_succs))?;
            }
            for phi in &data.phis {
                write!(f, "\n    {} = phi ", self.show_arg(Arg::Reg(phi.result)))?;
                list(f, phi.inputs.iter().map(|&input| self.show_arg(input)))?;
            }
            data.insts.iter().try_for_each(|inst| write!(f, "\n    {}", self.show_inst(inst)))?;
            writeln!(f, "\n    {}", data.exit)?;
        }
        Ok(())
    }
}
