//! Writes the assigned function out as a [`Program`]: instructions get their registers, and copies become moves.

mod frame;
mod moves;
mod parallel;

use wavelift_isa::{Accepts, Extension, Feature, Operand, Reg};
use wavelift_mir::{Arg, Inst, Item, ItemKind, Liveness, Memory, Opcode, Point, Program, ProgramBlock, Slot};

use crate::Error;
use crate::assign::{Assignment, Move, Source};
use crate::code::Code;
use crate::place::{Class, Place};
pub use frame::Frame;
pub use moves::SPILL_AREA;
use parallel::Sequencer;

/// A branch reaches 128 KiB. An item takes at most 12 bytes, and seldom needs more than a wait and a no-op before it.
const MOST_ITEMS_FOR_NEAR_BRANCHES: usize = (128 << 10) / 32;

pub struct Emitted {
    pub program: Program,
    pub frame: Frame,
    /// For each item in order, the first part of the instruction that it stands for, unless it is a move.
    /// `u32::MAX` stands for an instruction without parts.
    pub origins: Vec<Option<u32>>,
    /// The moves between registers and lanes.
    pub copies: u32,
}

struct Emitter<'a> {
    code: &'a Code<'a>,
    places: &'a [Place],
    /// The assignment's moves that are still to come.
    planned: &'a [(Point, Move)],
    frame: Frame,
    items: Vec<Item>,
    line: u32,
    moves: Vec<Move>,
    sequencer: Sequencer,
    /// What the spare VGPR last got in this parallel copy. Constants come before the cycles that also use it.
    spare_holds: Option<Move>,
    copies: u32,
}

/// Fills in the origins only if `traced`.
pub fn emit(
    code: &Code,
    liveness: &Liveness,
    assigned: &Assignment,
    frame: Frame,
    traced: bool,
) -> Result<Emitted, Error> {
    let mut emitter = Emitter {
        code,
        places: &assigned.places,
        planned: &assigned.moves,
        frame,
        items: Vec::new(),
        line: 0,
        moves: Vec::new(),
        sequencer: Sequencer::default(),
        spare_holds: None,
        copies: 0,
    };
    let (mut program, mut origins, mut item_count) = (Program::default(), Vec::new(), 0);
    for (block, data) in code.function.blocks.iter() {
        emitter.items.reserve(data.insts.len() + data.insts.len() / 16);
        emitter.line = data.insts.first().map_or(emitter.line, |inst| inst.line);
        emitter.planned_moves(liveness.entry(block));
        for (point, inst) in (liveness.entry(block) + 1..).zip(&data.insts) {
            emitter.line = inst.line;
            emitter.planned_moves(point);
            emitter.instruction(inst)?;
            if traced && !matches!(inst.opcode, Opcode::Copy | Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_)) {
                origins.resize(item_count + emitter.items.len() - 1, None);
                origins.push(Some(if inst.def_count + inst.use_count > 0 { code.origin(inst) } else { u32::MAX }));
            }
        }
        emitter.planned_moves(liveness.exit(block));
        item_count += emitter.items.len();
        let items = std::mem::take(&mut emitter.items);
        program.blocks.push(ProgramBlock { items, exit: data.exit, loop_depth: data.loop_depth });
    }
    origins.resize(if traced { item_count } else { 0 }, None);
    // A directive such as `.fill` may stand for any number of instructions.
    let weight = |line: &str| if line.trim_start().starts_with('.') { MOST_ITEMS_FOR_NEAR_BRANCHES } else { 1 };
    let asm_lines: usize = code.function.templates.iter().flat_map(|template| template.text.lines()).map(weight).sum();
    if item_count + asm_lines + program.blocks.len() > MOST_ITEMS_FOR_NEAR_BRANCHES
        && program.blocks.len() + asm_lines > 1
    {
        program.far_branch_pair = Some(emitter.frame.spare_pair().reg(2));
    }
    program.usage = emitter.frame.usage();
    let spilled_to = |class: Class| code.classes.values().filter(|&&other| other == class).count() as u32;
    (program.usage.spilled_vgprs, program.usage.spilled_sgprs) = (spilled_to(Class::Scratch), spilled_to(Class::Lane));
    Ok(Emitted { program, frame: emitter.frame, origins, copies: emitter.copies })
}

impl Emitter<'_> {
    fn push(&mut self, mut inst: wavelift_isa::Inst, memory: Memory) {
        let target = self.code.target;
        inst.long = target.has_short_form(inst.op)
            && target.has_long_form(inst.op)
            && inst.mods.extension == Extension::None
            && (target.has(Feature::VOP3_LITERAL) || inst.literal().is_none());
        self.items.push(Item { kind: ItemKind::Inst(inst), memory, line: self.line });
    }

    fn planned_moves(&mut self, point: Point) {
        while let Some((&(_, step), rest)) = self.planned.split_first().filter(|(first, _)| first.0 == point) {
            self.moves.push(step);
            self.planned = rest;
        }
        self.parallel_copy();
    }

    fn instruction(&mut self, inst: &Inst) -> Result<(), Error> {
        let item = |kind| Item { kind, memory: inst.memory, line: inst.line };
        match inst.opcode {
            Opcode::Hardware(op) => {
                let hardware = self.hardware(inst, op)?;
                self.push(hardware, inst.memory);
            }
            Opcode::Copy => {
                for (to, from) in inst.def_range().zip(inst.use_range()) {
                    let from = Source::of(self.code.function.parts[from].arg, |_| Some(self.places[from]));
                    self.moves.extend(from.map(|from| Move { to: self.places[to], from }));
                }
                self.parallel_copy();
            }
            Opcode::Fence => self.items.push(item(ItemKind::Fence)),
            Opcode::SymbolAddress(symbol) => {
                let result = self.places[inst.first_part as usize].reg(2);
                self.items.push(item(ItemKind::SymbolAddress { result, symbol, addend: inst.mods.imm }));
            }
            Opcode::Asm(index) => {
                let (function, lanes) = (&self.code.function, self.frame.lane_registers());
                if self.code.clobbers(inst, Class::Vgpr).iter().any(|index| lanes.contains(&index)) {
                    return Err(Error::TooFewRegisters { file: "VGPRs", limit: lanes.end, line: inst.line });
                }
                let operands =
                    function.operands(inst).map(|it| (it.slot, self.places[it.first_part].reg(it.parts.len())));
                let asm = function.templates[index as usize].fill(operands.collect(), self.code.target);
                self.items.push(item(ItemKind::Asm(Box::new(asm))));
            }
            Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_) => {}
        }
        Ok(())
    }

    fn hardware(&self, inst: &Inst, op: wavelift_isa::Op) -> Result<wavelift_isa::Inst, Error> {
        let mut hardware = wavelift_isa::Inst { mods: inst.mods, ..wavelift_isa::Inst::new(op) };
        for operand in self.code.function.operands(inst) {
            let width = operand.parts.len();
            let value = match (self.places[operand.first_part].known(), operand.parts[0].arg, operand.slot) {
                (Some(place), ..) => Operand::Reg(place.reg(width)),
                (_, Arg::Named(index), _) => Operand::Reg(Reg::sgpr(index as u8, width as u8)),
                (_, Arg::Special(special), _) => Operand::Special(special),
                (_, Arg::Const(_), Slot::Src(index)) => {
                    operand.constant(self.code.target, op, index).ok_or_else(|| {
                        Error::Internal(format!("line {}: {} cannot encode source {index}", inst.line, op.name()))
                    })?
                }
                _ => Operand::None,
            };
            match operand.slot {
                Slot::Def(index) => hardware.defs[usize::from(index)] = value,
                Slot::Src(index) => hardware.srcs[usize::from(index)] = value,
                Slot::Old(_) => {}
            }
        }
        if let Some(tied) = op.info().tied.map(usize::from) {
            let is_optional = self.code.target.accepts(op, tied, true).contains(Accepts::OFF);
            let has_old = || self.code.function.operand(inst, Slot::Old(0)).is_some_and(|old| old.regs().count() > 0);
            if hardware.srcs[tied] == Operand::None && (!is_optional || has_old()) {
                hardware.srcs[tied] = hardware.defs[0];
            }
        }
        Ok(hardware)
    }
}
