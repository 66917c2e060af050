//! Shows the optimiser LLVM's instructions, and writes what it makes of them as LLVM would.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use wavelift_finish::exec_masks::{self, Effects, LlvmBlock, Rules, Scalars};
use wavelift_isa::{self as isa, Inst, Op, Reg, Traits, Unit};

use crate::file::{Block, Function};
use crate::instruction::{Instruction, Operand};
use crate::register::{self, Register};

/// The SGPRs that a function must preserve, in LLVM 22's calling convention.
const CALLEE_SAVED: [RangeInclusive<u8>; 5] = [30..=39, 48..=55, 64..=71, 80..=87, 96..=105];
/// Parts of LLVM's opcodes, each with what [`Op`] has in its place.
const SPELLINGS: [(&str, &str); 3] = [("_ANDN2_", "_AND_NOT1_"), ("_ORN2_", "_OR_NOT1_"), ("_TRU_", "_T_")];

/// An instruction, and the hardware instruction that it is if the optimiser may rewrite it.
#[derive(Clone)]
struct Seen<'a> {
    text: Instruction<'a>,
    known: Option<Inst>,
}

fn scalars(register: Register) -> Scalars {
    match register {
        Register::Plain(reg) => Scalars::of(reg),
        Register::Scc => Scalars::SCC,
        Register::Other => Scalars::NONE,
    }
}

fn union(registers: impl Iterator<Item = Register>) -> Scalars {
    registers.fold(Scalars::NONE, |all, register| all | scalars(register))
}

pub fn run(function: &mut Function, rules: &Rules) {
    let live_ins: Vec<_> = function.blocks.iter().map(|block| union(block.live_ins.iter().copied())).collect();
    let scalar_live_ins = |block: &Block| {
        block.listed_live_ins.iter().filter_map(|it| it.plain()).filter(|reg| reg.file == isa::File::Sgpr).collect()
    };
    let listed: Vec<Vec<Reg>> = function.blocks.iter().map(scalar_live_ins).collect();
    let saved = CALLEE_SAVED.into_iter().flatten().filter(|_| function.has_saved_registers && !function.is_entry);
    let preserved =
        union(saved.map(|index| Register::Plain(Reg::sgpr(index, 1))).chain(function.reserved.iter().copied()));
    let mut compared = FxHashSet::default();
    for block in &mut function.blocks {
        let branches = lower_terminators(block);
        let live_out = block.successors.iter().fold(Scalars::of(rules.exec), |live, &to| live | live_ins[to]);
        let listed: &Vec<_> = &block.successors.iter().flat_map(|&to| &listed[to]).copied().collect();
        let mut insts = block.insts.drain(..).map(|text| Seen { known: hardware(&text), text }).collect();
        exec_masks::optimise_as_llvm(LlvmBlock { insts: &mut insts, branches, live_out, listed, preserved }, rules);
        block.insts.extend(insts.into_iter().map(|seen| seen.text));
        extend_compared_lives(block, &mut compared);
    }
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts).filter(|_| !compared.is_empty()) {
        clear_kills(inst, |operand| compared.contains(operand.name()));
    }
}

/// Turns the `_term` pseudo-instructions into ordinary ones. Returns where the branches after them start.
fn lower_terminators(block: &mut Block) -> usize {
    let mut branches = block.insts.iter().rposition(|inst| !inst.is_terminator()).map_or(0, |last| last + 1);
    for (position, inst) in block.insts.iter_mut().enumerate().skip(branches) {
        let Some(plain) = inst.opcode.strip_suffix("_term").filter(|plain| !plain.contains("SAVEEXEC")) else {
            continue;
        };
        let is_copy = plain.starts_with("S_MOV_") && inst.sources().any(|source| source.register.is_some());
        (inst.opcode, inst.original) = (if is_copy { "COPY" } else { plain }.to_owned().into(), None);
        branches = position + 1;
    }
    branches
}

fn clear_kills(inst: &mut Instruction, is_affected: impl Fn(&Operand) -> bool) {
    for operand in inst.operands.iter_mut().filter(|operand| operand.has("killed") && is_affected(operand)) {
        operand.clear("killed");
        inst.original = None;
    }
}

/// A compare that has moved down reads its sources after what was their last use. Their names are added to `compared`,
/// since LLVM then forgets every last use of them in the function.
fn extend_compared_lives(block: &mut Block, compared: &mut FxHashSet<String>) {
    let Some(moved) = (1..block.insts.len()).find(|&at| block.insts[at].line < block.insts[at - 1].line) else {
        return;
    };
    let (before, [compare, ..]) = block.insts.split_at_mut(moved) else { return };
    let overlaps = |operand: &Operand| {
        compare.sources().any(|source| source.reg().zip(operand.reg()).is_some_and(|(a, b)| a.overlaps(b)))
    };
    before.iter_mut().filter(|inst| inst.line > compare.line).for_each(|inst| clear_kills(inst, overlaps));
    compared.extend(compare.sources().filter(|source| source.register.is_some()).map(|source| source.name().into()));
}

/// A copy, a scalar instruction on masks or a compare with a result of its own, as the hardware's.
pub fn hardware(text: &Instruction) -> Option<Inst> {
    let result = text.operands[..text.result_count].first()?.reg()?;
    let compare = text.opcode.strip_suffix("_e64").filter(|name| name.starts_with("V_CMP_"));
    let op = match compare.map_or(&*text.opcode, |name| name.trim_end_matches("_t16").trim_end_matches("_fake16")) {
        "COPY" => *[Op::S_MOV_B32, Op::S_MOV_B64].get(usize::from(result.count) - 1)?,
        name if compare.is_none() && !name.starts_with("S_") => return None,
        name => Op::from_name(&SPELLINGS.iter().fold(name.to_owned(), |name, row| name.replace(row.0, row.1)))?,
    };
    let is_mask_work = op.unit() == Unit::ScalarAlu && op.name().contains("_b") && !op.is(Traits::IMMEDIATE);
    let mut inst = Inst::new(op).with_def(result);
    // A compare's modifiers stand among its sources, and no rewrite looks at a constant's value.
    let sources = text.sources().filter(|source| compare.is_none() || source.register.is_some());
    for (src, source) in inst.srcs.iter_mut().zip(sources) {
        *src = source.reg().map_or(isa::Operand::ZERO, isa::Operand::Reg);
    }
    Some(inst).filter(|_| (is_mask_work || compare.is_some()) && text.suffix.is_empty())
}

impl<'a> Seen<'a> {
    /// A new instruction on this one's line. Of its operands only the source location is kept.
    fn fresh(&self, opcode: String, result: Option<Reg>, sources: Vec<String>) -> Instruction<'a> {
        let results = result.map(|reg| (format!("${}", register::name(reg)), true));
        let operands = results.into_iter().chain(sources.into_iter().map(|source| (source, false)));
        let operands = operands.filter_map(|(text, is_result)| Operand::parse(text.into(), is_result).ok());
        let location = self.text.operands.iter().filter(|operand| operand.text.starts_with("debug-location")).cloned();
        let (operands, result_count) = (operands.chain(location).collect(), result.iter().len());
        Instruction { original: None, operands, result_count, flags: "", opcode: opcode.into(), ..self.text }
    }

    fn writing_exec(&self) -> Instruction<'a> {
        let opcode = self.text.opcode.replacen("V_CMP_", "V_CMPX_", 1).replace("_e64", "_nosdst_e64");
        let mode = self.text.operands.iter().any(|operand| operand.name() == "mode").then_some("implicit $mode");
        let implicit = ["implicit-def $exec"].into_iter().chain(mode).chain(["implicit $exec"]);
        self.fresh(opcode, None, self.text.sources().map(|it| &*it.text).chain(implicit).map(String::from).collect())
    }

    fn scalar(&self, inst: &Inst) -> Instruction<'a> {
        let opcode = SPELLINGS.iter().fold(inst.op.name().to_uppercase(), |name, row| name.replace(row.1, row.0));
        let mut sources: Vec<_> = inst.src_regs().map(|reg| format!("${}", register::name(reg))).collect();
        if inst.op.is(Traits::WRITES_EXEC) {
            sources.extend(["implicit-def $exec", "implicit-def $scc", "implicit $exec"].map(String::from));
        }
        self.fresh(opcode, inst.defs[0].reg(), sources)
    }
}

impl exec_masks::Instruction for Seen<'_> {
    fn known(&self) -> Option<&Inst> {
        self.known.as_ref()
    }

    fn effects(&self, _: Reg) -> Effects {
        let of =
            |is_def| union(self.text.operands.iter().filter(|it| it.is_def == is_def).filter_map(|it| it.register));
        Effects { reads: if self.text.is_call() { Scalars::ALL } else { of(false) }, writes: of(true) }
    }

    fn disturbs(&self, reg: Reg) -> bool {
        let mut results = self.text.operands.iter().filter(|operand| operand.is_def).filter_map(Operand::reg);
        self.text.is_call() || results.any(|result| result.overlaps(reg))
    }

    fn replaced_by(&self, inst: Inst) -> Self {
        let text = match inst.defs[0].reg() {
            None => self.writing_exec(),
            Some(result) if self.known.is_some_and(|known| known.op == inst.op) => {
                let mut text = Instruction { original: None, ..self.text.clone() };
                text.operands[0].set_reg(result);
                text
            }
            Some(_) => self.scalar(&inst),
        };
        Seen { text, known: Some(inst) }
    }

    fn reading(&self, old: Reg, new: Reg) -> Option<Self> {
        let mut text = Instruction { original: None, ..self.text.clone() };
        text.operands.iter_mut().filter(|operand| operand.reg() == Some(old)).for_each(|operand| operand.set_reg(new));
        let is_free = !text.is_call() && !text.operands.iter().filter_map(Operand::reg).any(|reg| reg.overlaps(old));
        is_free.then(|| Seen { known: hardware(&text), text })
    }

    fn ends_source_life(&self) -> bool {
        self.text.sources().any(|source| source.has("killed"))
    }
}
