//! Calls, returns and the stack, which can be laid out only when it is known what assignment has used.
//!
//! A kernel's frame is at address 0: its variables, then its spills. A function's is at the stack pointer: its spills,
//! then the registers that it saves, then its variables. Registers are saved in all lanes, because the caller's waiting
//! lanes hold values too; scalars wait in the lanes of further VGPRs.

use wavelift_isa::convention::{RETURN_ADDRESS, STACK_ALIGNMENT, STACK_POINTER, TEMPORARIES};
use wavelift_isa::{File, Inst, Op, Operand, Reg, Target, Unit};
use wavelift_mir::{FRAME_END, Item, ItemKind, Link, Memory, Program, Slot, Spaces};

use crate::Error;
use crate::emit::SPILL_AREA;

/// Beyond those assigned, a function uses an SGPR for its frame's address, and up to this many VGPRs for saved scalars.
pub const EXTRA_REGISTERS: u32 = 4;

/// Turns the calls and returns into instructions. `is_callee`: the program is a function, not a kernel.
pub fn link(program: &mut Program, target: &Target, is_callee: bool, is_whole_wave: bool) -> Result<(), Error> {
    program.is_callee = is_callee;
    let saver = is_callee.then(|| Saver::new(program, target, is_whole_wave)).transpose()?;
    if let Some(saver) = &saver {
        program.usage.sgprs = program.usage.sgprs.max(saver.frame.range().end as u32);
        program.usage.vgprs =
            saver.carriers.iter().map(|carrier| carrier.range().end as u32).fold(program.usage.vgprs, u32::max);
        program.usage.scratch_bytes = saver.end();
        let reach = *target.offset_range(Op::SCRATCH_STORE_B32, true).end();
        if saver.end() as i32 > reach {
            return Err(Error::FrameTooLarge(reach));
        }
    }
    program.usage.scratch_bytes = program.usage.scratch_bytes.next_multiple_of(STACK_ALIGNMENT);
    let frame_end = Operand::dword(program.usage.scratch_bytes);
    let mut prologue = saver.as_ref().map(Saver::prologue);
    for block in program.blocks.values_mut() {
        let old = std::mem::replace(&mut block.items, items(prologue.take().unwrap_or_default(), 0).collect());
        for mut item in old {
            let expansion = match (&mut item.kind, &saver) {
                (&mut ItemKind::SymbolAddress { result, symbol: FRAME_END, .. }, _) => {
                    vec![Inst::new(Op::S_MOV_B32).with_def(Reg { count: 1, ..result }).with_src(0, frame_end)]
                }
                (ItemKind::Asm(call), _) if call.link == Some(Link::Call) => {
                    let callee = call.operands.iter().find(|operand| operand.0 == Slot::Src(0));
                    let callee = callee.expect("a call has a callee").1;
                    vec![Inst::new(Op::S_SWAPPC_B64).with_def(RETURN_ADDRESS).with_src(0, callee)]
                }
                (ItemKind::Asm(exit), Some(saver)) if exit.link == Some(Link::Return) => {
                    saver.epilogue(exit.operands.iter().filter(|operand| operand.1.file == File::Vgpr).count())
                }
                (kind, _) => {
                    if let (ItemKind::Inst(spill), Some(saver), SPILL_AREA) = (kind, &saver, item.memory.object) {
                        spill.srcs[2] = saver.frame.into();
                    }
                    block.items.push(item);
                    continue;
                }
            };
            block.items.extend(items(expansion, item.line));
        }
    }
    Ok(())
}

fn items(insts: Vec<Inst>, line: u32) -> impl Iterator<Item = Item> {
    insts.into_iter().map(move |inst| {
        let spaces = if inst.op.unit().is_memory() { Spaces::SCRATCH } else { Spaces::empty() };
        Item { kind: ItemKind::Inst(inst), memory: Memory { spaces, ..Memory::default() }, line }
    })
}

/// What a function saves, and where.
struct Saver<'a> {
    target: &'a Target,
    is_whole_wave: bool,
    /// Holds the stack pointer while the function runs. It is that register itself if nothing writes there.
    frame: Reg,
    /// The VGPRs whose lanes hold the scalars.
    carriers: Vec<Reg>,
    /// One dword each, in order, the carriers last.
    vectors: Vec<Reg>,
    scalars: Vec<Reg>,
    start: u32,
}

impl<'a> Saver<'a> {
    fn new(program: &Program, target: &'a Target, is_whole_wave: bool) -> Result<Self, Error> {
        let (mut written, mut writes_all_lanes) = (Vec::new(), is_whole_wave);
        for item in program.blocks.values().flat_map(|block| &block.items) {
            writes_all_lanes |= match &item.kind {
                ItemKind::Inst(inst) => inst.op.unit() == Unit::Matrix || inst.op == Op::V_WRITELANE_B32,
                ItemKind::Asm(asm) => asm.link.is_none(),
                _ => false,
            };
            match &item.kind {
                ItemKind::Inst(inst) => written.extend(inst.def_regs()),
                ItemKind::SymbolAddress { result, .. } => written.push(*result),
                ItemKind::Asm(asm) => {
                    written.extend(asm.operands.iter().map(|operand| &operand.1).chain(&asm.clobbers))
                }
                ItemKind::Fence => {}
            }
        }
        written.extend(program.far_branch_pair);
        let dwords = |reg: &Reg| {
            let file = reg.file;
            reg.range().map(move |index| (file, index as u8))
        };
        let mut written: Vec<_> = written.iter().flat_map(dwords).collect();
        written.retain(|&(file, index)| u32::from(index) < target.addressable(file));
        written.sort_unstable();
        written.dedup();

        // Any register that holds no argument will do, since it is saved like the others.
        let free = |file, used: u32, name| {
            let limit = target.addressable(file);
            let index = (used..limit).find(|&index| written.binary_search(&(file, index as u8)).is_err());
            index.map(|index| Reg { file, index: index as u8, count: 1 }).ok_or(Error::TooFewRegisters {
                file: name,
                limit,
                line: 0,
            })
        };
        let frame = match written.contains(&(File::Sgpr, STACK_POINTER.index)) {
            true => free(File::Sgpr, program.usage.sgprs.max(STACK_POINTER.range().end as u32), "SGPRs")?,
            false => STACK_POINTER,
        };

        let is_kept = |reg: &Reg| {
            (writes_all_lanes && reg.file != File::Sgpr)
                || !TEMPORARIES.iter().any(|temporaries| temporaries.overlaps(*reg))
        };
        let written = written.iter().map(|&(file, index)| Reg { file, index, count: 1 });
        let (mut scalars, mut vectors): (Vec<_>, Vec<_>) =
            written.filter(is_kept).partition(|reg| reg.file == File::Sgpr);
        scalars.push(frame);
        scalars.retain(|&reg| reg != STACK_POINTER);
        let (mut carriers, mut used) = (Vec::new(), program.usage.vgprs.max(TEMPORARIES[0].range().end as u32));
        for _ in scalars.chunks(target.wave_size() as usize) {
            let carrier = free(File::Vgpr, used, "VGPRs")?;
            used = carrier.range().end as u32;
            carriers.push(carrier);
        }
        vectors.extend(&carriers);
        Ok(Saver { target, is_whole_wave, frame, carriers, vectors, scalars, start: program.usage.scratch_bytes })
    }

    /// Each scalar with the carrier and the lane that hold it.
    fn carried(&self) -> impl Iterator<Item = (Reg, Reg, Operand)> {
        let lanes = |&carrier: &Reg| (0..self.target.wave_size()).map(move |lane| (carrier, Operand::dword(lane)));
        self.scalars
            .iter()
            .zip(self.carriers.iter().flat_map(lanes))
            .map(|(&reg, (carrier, lane))| (reg, carrier, lane))
    }

    fn end(&self) -> u32 {
        self.start + 4 * self.vectors.len() as u32
    }

    fn access(&self, op: Op, slot: usize) -> Inst {
        Inst::new(op).with_src(2, STACK_POINTER).with_imm(self.start as i32 + 4 * slot as i32)
    }

    fn store(&self, (slot, &reg): (usize, &Reg)) -> Inst {
        self.access(Op::SCRATCH_STORE_B32, slot).with_src(1, reg)
    }

    fn load(&self, (slot, &reg): (usize, &Reg)) -> Inst {
        self.access(Op::SCRATCH_LOAD_B32, slot).with_def(reg)
    }

    /// Turns all lanes on, and keeps the mask in VCC.
    fn all_lanes(&self) -> Inst {
        let op = self.target.mask_op(Op::S_OR_SAVEEXEC_B32, Op::S_OR_SAVEEXEC_B64);
        Inst::new(op).with_def(self.target.vcc()).with_src(0, Operand::dword(u32::MAX))
    }

    /// Turns on the lanes in VCC, or the others.
    fn lanes(&self, are_active: bool) -> Inst {
        let [b32, b64] = if are_active { [Op::S_MOV_B32, Op::S_MOV_B64] } else { [Op::S_NOT_B32, Op::S_NOT_B64] };
        Inst::new(self.target.mask_op(b32, b64)).with_def(self.target.exec()).with_src(0, self.target.vcc())
    }

    fn has_nothing_to_do(&self) -> bool {
        self.vectors.is_empty() && !self.is_whole_wave
    }

    fn prologue(&self) -> Vec<Inst> {
        if self.has_nothing_to_do() {
            return Vec::new();
        }
        let mut code = vec![self.all_lanes()];
        code.extend(self.vectors.iter().enumerate().map(|saved| self.store(saved)));
        let write = |(reg, carrier, lane): (Reg, _, _)| {
            Inst::new(Op::V_WRITELANE_B32).with_def(carrier).with_srcs([reg.into(), lane])
        };
        code.extend(self.carried().map(write));
        code.extend((!self.is_whole_wave).then(|| self.lanes(true)));
        code.push(Inst::new(Op::S_MOV_B32).with_def(self.frame).with_src(0, STACK_POINTER));
        code
    }

    fn epilogue(&self, result_dwords: usize) -> Vec<Inst> {
        let leave = Inst::new(Op::S_SETPC_B64).with_src(0, RETURN_ADDRESS);
        if self.has_nothing_to_do() {
            return vec![leave];
        }
        let mut code = vec![Inst::new(Op::S_MOV_B32).with_def(STACK_POINTER).with_src(0, self.frame)];
        code.extend((!self.is_whole_wave).then(|| self.all_lanes()));
        let read = |(reg, carrier, lane): (_, Reg, _)| {
            Inst::new(Op::V_READLANE_B32).with_def(reg).with_srcs([carrier.into(), lane])
        };
        code.extend(self.carried().map(read));
        let is_result = |(_, reg): &(usize, &Reg)| reg.file == File::Vgpr && usize::from(reg.index) < result_dwords;
        let (results, others): (Vec<_>, Vec<_>) = self.vectors.iter().enumerate().partition(is_result);
        code.extend(others.into_iter().map(|saved| self.load(saved)));
        code.extend((!results.is_empty()).then(|| self.lanes(false)));
        code.extend(results.into_iter().map(|saved| self.load(saved)));
        code.extend([self.lanes(true), leave]);
        code
    }
}
