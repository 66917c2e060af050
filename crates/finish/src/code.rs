//! The form that the passes work on: hardware instructions in blocks, with branches still implied by the exits.

use cranelift_entity::{EntityRef, PrimaryMap};
use wavelift_isa::{Extension, Feature, Inst, Op, Operand, Reg, Target, Traits, Unused, Waits};
use wavelift_mir::{Asynchrony, Block, Exit, Item, ItemKind, Memory, Program, Spaces, Test, Usage};

use crate::branches::retarget;
use crate::memory_model::{self, Step};
use crate::{Error, inline_asm};

pub(crate) type Code = PrimaryMap<Block, CodeBlock>;

#[derive(Default)]
pub(crate) struct CodeBlock {
    pub lines: Vec<Line>,
    pub exit: Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// A memory access, with what it may overlap.
    Access {
        spaces: Spaces,
        object: u16,
    },
    /// A wait of the memory model. It is left out if nothing that it waits for is outstanding.
    Ordering {
        waits: Waits,
        lds_loads: bool,
    },
    /// An asynchronous load to LDS, or a mark or a wait for such loads. The last two emit nothing themselves.
    Asynchronous(Asynchrony),
    /// The first half of a VOPD pair; the next line is the second.
    Dual,
    /// Its literal is a half of the distance from the last `s_getpc_b64` to a symbol plus `addend`.
    Fixup {
        symbol: u32,
        addend: i32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub inst: Inst,
    pub role: Role,
    /// The line of the input that it came from.
    pub origin: u32,
    /// It is from inline assembly, and must stay as it is.
    pub is_verbatim: bool,
}

impl Line {
    pub fn new(inst: Inst, origin: u32) -> Line {
        Line { inst, role: Role::Plain, origin, is_verbatim: false }
    }
}

/// The registers that `inst` reads, if only to keep what it does not write.
#[inline]
pub(crate) fn read_regs(inst: &Inst) -> impl Iterator<Item = Reg> {
    let keeps = matches!(
        inst.mods.extension,
        Extension::Dpp { .. } | Extension::Dpp8 { .. } | Extension::Sdwa { unused: Unused::Preserve, .. }
    );
    inst.src_regs().chain(keeps.then(|| inst.def_regs()).into_iter().flatten())
}

#[inline]
pub(crate) fn reads(inst: &Inst, reg: Reg) -> bool {
    read_regs(inst).any(|src| src.overlaps(reg))
}

/// Whether a result of `inst` overlaps `reg`.
#[inline]
pub(crate) fn writes(inst: &Inst, reg: Reg) -> bool {
    inst.def_regs().any(|def| def.overlaps(reg))
}

/// The branch instructions that end a block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Branches {
    pub conditional: Option<(Test, Block)>,
    pub jump: Option<Block>,
}

impl Branches {
    /// The fewest branches that leave `block` by `exit`.
    pub fn of(block: Block, exit: Exit) -> Branches {
        let next = Block::new(block.index() + 1);
        let jump = |to| Some(to).filter(|&to| to != next);
        match exit {
            Exit::End => Branches::default(),
            Exit::Jump(to) => Branches { conditional: None, jump: jump(to) },
            // Of two real branches, the one round a loop should be the first.
            Exit::Branch { test, taken, otherwise, .. } if taken == next || (otherwise <= block && taken > block) => {
                Branches { conditional: Some((opposite(test), otherwise)), jump: jump(taken) }
            }
            Exit::Branch { test, taken, otherwise, .. } => {
                Branches { conditional: Some((test, taken)), jump: jump(otherwise) }
            }
        }
    }

    /// How many of them a wave issues on its way to `successor`.
    pub fn issued(self, successor: Block) -> u8 {
        match self.conditional {
            Some((_, taken)) if taken == successor => 1,
            conditional => u8::from(conditional.is_some()) + u8::from(self.jump.is_some()),
        }
    }
}

pub(crate) fn opposite(test: Test) -> Test {
    match test {
        Test::SccSet => Test::SccClear,
        Test::SccClear => Test::SccSet,
        Test::ExecZero => Test::ExecNotZero,
        Test::ExecNotZero => Test::ExecZero,
        Test::VccZero => Test::VccNotZero,
        Test::VccNotZero => Test::VccZero,
    }
}

/// New lines for a block, each with the position of the line that it goes before, in order.
pub(crate) type Insertions = Vec<(usize, Inst)>;

impl CodeBlock {
    /// Makes the insertions in place. Each new line takes the origin of the one that it goes before.
    pub fn splice(&mut self, insertions: &[(usize, Inst)]) {
        let Some(&(_, any)) = insertions.first() else { return };
        let (mut end, lines) = (self.lines.len(), &mut self.lines);
        lines.resize(end + insertions.len(), Line::new(any, 0));
        let mut origin = 0;
        for (earlier, &(position, inst)) in insertions.iter().enumerate().rev() {
            origin = if position < end { lines[position].origin } else { origin };
            lines.copy_within(position..end, position + earlier + 1);
            lines[position + earlier] = Line::new(inst, origin);
            end = position;
        }
    }

    /// What the processor issues at once, a line or a VOPD pair, with its position.
    pub fn bundles(&self) -> impl Iterator<Item = (usize, &[Line])> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let start = next;
            next += if self.lines.get(start)?.role == Role::Dual { 2 } else { 1 };
            Some((start, &self.lines[start..next]))
        })
    }
}

/// Expands fences, atomic orderings, symbol addresses and inline assembly, and spells out every tied source.
/// The usage grows by the registers that inline assembly names.
pub(crate) fn lower(program: Program, target: &Target) -> Result<(Code, Usage), Error> {
    let (mut code, mut usage) = (Code::with_capacity(program.blocks.len()), program.usage);
    // The first and the last of the blocks that each one becomes.
    let mut pieces = Vec::with_capacity(program.blocks.len());
    for block in program.blocks.values() {
        let first = code.push(CodeBlock::default());
        // The passes add waits and hints.
        let (mut last, lines) = (first, Vec::with_capacity(block.items.len() + block.items.len() / 2 + 1));
        let mut lowering = Lowering { target, lines, before_barrier: None };
        for item in &block.items {
            lowering.item(item);
            if let ItemKind::Asm(asm) = &item.kind {
                std::mem::swap(&mut code[last].lines, &mut lowering.lines);
                let outcome = inline_asm::append(&mut code, asm, item.line, target, &mut usage);
                outcome.map_err(|cause| Error::Asm { line: item.line, cause })?;
                last = Block::new(code.len() - 1);
                std::mem::swap(&mut code[last].lines, &mut lowering.lines);
            }
        }
        code[last].lines = lowering.lines;
        pieces.push((first, last));
    }
    for (block, &(_, last)) in program.blocks.values().zip(&pieces) {
        code[last].exit = retarget(block.exit, |to| pieces[to.index()].0);
    }
    Ok((code, usage))
}

struct Lowering<'a> {
    target: &'a Target,
    lines: Vec<Line>,
    /// What the next barrier repeats of the fence before it.
    before_barrier: Option<Step>,
}

impl Lowering<'_> {
    fn item(&mut self, &Item { ref kind, memory, line: origin }: &Item) {
        match *kind {
            ItemKind::Inst(ref inst) if needs_nothing(inst.op) => self.lines.push(Line::new(*inst, origin)),
            ItemKind::Inst(inst) => self.inst(inst, memory, origin),
            ItemKind::Asm(_) => {}
            ItemKind::Fence if let Some(part) = memory.asynchrony => {
                self.lines.push(Line { role: Role::Asynchronous(part), ..Line::new(Inst::new(Op::S_WAITCNT), origin) });
            }
            ItemKind::Fence => {
                let steps = memory_model::fence(self.target, memory);
                self.before_barrier = memory_model::before_barrier(&steps);
                self.steps(&steps, origin);
            }
            ItemKind::SymbolAddress { result, symbol, addend } => {
                self.lines.extend(pc_relative(self.target, result, 0).map(|inst| {
                    let role = if inst.literal().is_some() { Role::Fixup { symbol, addend } } else { Role::Plain };
                    Line { role, ..Line::new(inst, origin) }
                }));
            }
        }
    }

    fn inst(&mut self, mut inst: Inst, memory: Memory, origin: u32) {
        if let Some(tied) = inst.op.info().tied.map(usize::from).filter(|&tied| inst.srcs[tied] == Operand::None) {
            inst.srcs[tied] = inst.defs[0];
        }
        if matches!(inst.op, Op::S_BARRIER | Op::S_BARRIER_SIGNAL) {
            let step = self.before_barrier.take();
            self.steps(step.as_slice(), origin);
        }
        if inst.op.is(Traits::INDIRECT) {
            settle(self.target, |inst| self.lines.push(Line { is_verbatim: true, ..Line::new(inst, origin) }));
        }
        if !inst.op.unit().is_memory() {
            return self.lines.push(Line::new(inst, origin));
        }
        let plan = memory_model::access(self.target, &inst, memory);
        let role =
            memory.asynchrony.map_or(Role::Access { spaces: memory.spaces, object: memory.object }, Role::Asynchronous);
        self.steps(&plan.before, origin);
        self.lines.push(Line { role, ..Line::new(inst.with_flags(plan.bits), origin) });
        self.steps(&plan.after, origin);
    }

    fn steps(&mut self, steps: &[Step], origin: u32) {
        self.lines.extend(steps.iter().map(|&step| match step {
            Step::Wait { waits, lds_loads } => {
                Line { role: Role::Ordering { waits, lds_loads }, ..Line::new(Inst::new(Op::S_WAITCNT), origin) }
            }
            Step::Cache(op, bits) => Line::new(Inst::new(op).with_flags(bits), origin),
        }));
    }
}

/// Whether an instruction is lowered as it is, like most.
fn needs_nothing(op: Op) -> bool {
    op.unit().is_vector_alu() && op.info().tied.is_none()
}

/// What comes before a call or a return, so that the code there starts with no wait and no hazard outstanding.
fn settle(target: &Target, mut emit: impl FnMut(Inst)) {
    Waits::ALL.emit(target, &mut emit);
    let pause = match target.has(Feature::INTERLOCKS) {
        true => [Op::S_WAITCNT_DEPCTR, Op::V_NOP].map(Inst::new),
        // The longest hazard, after a matrix instruction, lasts 20 wait states.
        false => [15, 3].map(|states| Inst::new(Op::S_NOP).with_imm(states)),
    };
    pause.into_iter().for_each(emit);
}

/// Puts in `pair` the address that lies `distance` bytes after the first of these instructions.
pub(crate) fn pc_relative(target: &Target, pair: Reg, distance: i64) -> impl Iterator<Item = Inst> + use<> {
    let add = |op, half: u8, bits: i64| {
        let reg = Reg::sgpr(pair.index + half, 1);
        Inst::new(op).with_def(reg).with_srcs([reg.into(), Operand::Literal(bits as u32)])
    };
    let (get, high) = (Inst::new(Op::S_GETPC_B64).with_def(pair), Reg::sgpr(pair.index + 1, 1));
    let extend =
        target.has(Feature::UNSIGNED_PC).then(|| Inst::new(Op::S_SEXT_I32_I16).with_def(high).with_src(0, high));
    [get].into_iter().chain(extend).chain([add(Op::S_ADD_U32, 0, distance), add(Op::S_ADDC_U32, 1, distance >> 32)])
}
