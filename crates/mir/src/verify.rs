//! Checks what the other modules' comments promise of a [`Function`], and its operands against the opcode table.

use std::fmt::Display;

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_isa::{Accepts, Op, Target, Traits, Unit};

use crate::{Arg, Bank, Block, Function, Graphs, Inst, InstFlags, Opcode, Operand, Slot, VReg};

/// More faults than this would only repeat themselves.
const MOST_FAULTS: usize = 10;

struct Verifier<'a> {
    function: &'a Function,
    target: &'a Target,
    faults: Vec<String>,
}

/// Lists the faults, each with its block and instruction.
pub fn verify(function: &Function, target: &Target) -> Result<(), Vec<String>> {
    let mut verifier = Verifier { function, target, faults: Vec::new() };
    for bank in [Bank::Scalar, Bank::Vector] {
        verifier.graph(bank);
    }
    // Dominators mean nothing in a faulty graph.
    if verifier.faults.is_empty() {
        verifier.single_assignment(&Graphs::new(function));
        function.blocks.keys().for_each(|block| verifier.block(block));
    }
    if verifier.faults.is_empty() { Ok(()) } else { Err(verifier.faults) }
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, block: Block, fault: impl Display) {
        if !holds && self.faults.len() < MOST_FAULTS {
            self.faults.push(format!("{block}: {fault}"));
        }
    }

    fn require_of(&mut self, holds: bool, block: Block, inst: &Inst, fault: impl Display) {
        let text = self.function.show_inst(inst);
        self.require(holds, block, format_args!("{fault}, in `{text}` from line {}", inst.line));
    }

    fn graph(&mut self, bank: Bank) {
        let blocks = &self.function.blocks;
        let name = if bank == Bank::Scalar { "wave" } else { "thread" };
        let succs = |block: Block| match bank {
            Bank::Scalar => blocks[block].exit.successors().collect(),
            Bank::Vector => blocks[block].thread_succs.to_vec(),
        };
        let mut arrivals = SecondaryMap::<Block, usize>::new();
        blocks.keys().flat_map(succs).for_each(|succ| arrivals[succ] += 1);
        let mut open_loops: Vec<(Block, Block)> = Vec::new();
        for (block, data) in blocks.iter() {
            let mut require = |holds, fault| self.require(holds, block, format_args!("{fault} in the {name} graph"));
            let preds = data.preds(bank);
            if !data.holds(bank) {
                require(block.index() > 0 && preds.is_empty() && succs(block).is_empty(), "has edges but is not");
                continue;
            }
            let is_edge = |&pred: &Block| blocks.is_valid(pred) && succs(pred).contains(&block);
            let agrees = preds.iter().all(is_edge) && arrivals[block] == preds.len();
            require(agrees, "predecessors and successors disagree");
            require(!agrees || preds.len() < 2 || preds.iter().all(|&pred| succs(pred).len() == 1), "a critical edge");
            require(block.index() == 0 || preds.iter().any(|&pred| pred < block), "unreachable");
            require(block.index() > 0 || preds.is_empty(), "the entry has predecessors");
            require(preds.iter().filter(|&&pred| pred >= block).count() <= 1, "several back edges");
            while open_loops.pop_if(|&mut (_, latch)| latch < block).is_some() {}
            if let Some(&(header, latch)) = open_loops.last() {
                require(preds.iter().all(|pred| (header..=latch).contains(pred)), "enters a loop past its header");
            }
            open_loops.extend(preds.iter().find(|&&pred| pred >= block).map(|&latch| (block, latch)));
        }
    }

    fn single_assignment(&mut self, graphs: &Graphs) {
        let function = self.function;
        // The block, and 0 for a phi or an input, or one more than the instruction's index.
        let mut definitions = SecondaryMap::<VReg, Option<(Block, usize)>>::new();
        let inputs = function.inputs.iter().map(|&(reg, _)| (reg, (Block::default(), 0)));
        let results = function.blocks.iter().flat_map(|(block, data)| {
            let insts = (1..).zip(&data.insts).flat_map(|(at, inst)| function.def_regs(inst).map(move |reg| (reg, at)));
            data.phis.iter().map(|phi| (phi.result, 0)).chain(insts).map(move |(reg, at)| (reg, (block, at)))
        });
        for (reg, site) in inputs.chain(results) {
            self.require(definitions[reg].replace(site).is_none(), site.0, format_args!("{reg} is defined twice"));
        }
        let reaches = |reg: VReg, block: Block, at: usize| {
            definitions[reg]
                .is_some_and(|site| site < (block, at) && graphs[function.banks[reg]].dominates(site.0, block))
        };
        for (block, data) in function.blocks.iter() {
            for phi in &data.phis {
                let (result, bank) = (phi.result, function.banks[phi.result]);
                let fits = |(&pred, &input): (&Block, &Arg)| match input {
                    Arg::Reg(reg) => function.banks[reg] == bank && reaches(reg, pred, usize::MAX),
                    _ => matches!(input, Arg::Const(_) | Arg::Undef),
                };
                let preds = data.preds(bank);
                let is_whole = preds.len() == phi.inputs.len() && !preds.is_empty();
                self.require(is_whole, block, format_args!("phi {result} lacks one input for each edge"));
                let all_fit = preds.iter().zip(&phi.inputs).all(fits);
                self.require(
                    all_fit,
                    block,
                    format_args!("phi {result} has an input of another bank, or out of reach"),
                );
            }
            for (at, inst) in (1..).zip(&data.insts) {
                for reg in function.use_regs(inst).filter(|&reg| !reaches(reg, block, at)) {
                    self.require_of(false, block, inst, format_args!("the definition of {reg} does not dominate"));
                }
            }
        }
    }

    fn block(&mut self, block: Block) {
        let (function, target, data) = (self.function, self.target, &self.function.blocks[block]);
        let mut chain_sets_scc = false;
        for inst in &data.insts {
            let mut require = |holds, fault| self.require_of(holds, block, inst, fault);
            chain_sets_scc &= inst.flags.contains(InstFlags::GLUED);
            require(chain_sets_scc || !inst.is(Traits::READS_SCC), "reads SCC and is not glued to a writer");
            chain_sets_scc |= inst.writes_scc();
            let is_vector = |reg| function.banks[reg] == Bank::Vector;
            let has_vectors = function.def_regs(inst).chain(function.use_regs(inst)).any(is_vector);
            require(data.in_thread_graph || !has_vectors, "vector code outside the thread graph");
            let names_exec = function.defs(inst).iter().any(|part| part.arg == Arg::EXEC);
            require(
                !data.in_thread_graph || !(names_exec || inst.is(Traits::WRITES_EXEC)),
                "EXEC changes in a thread block",
            );
            let is_def = |part: &crate::Part| matches!(part.slot, Slot::Def(_));
            require(
                function.defs(inst).iter().all(is_def) && !function.uses(inst).iter().any(is_def),
                "misplaced result",
            );
            match inst.opcode {
                Opcode::Hardware(op) if !target.supports(op) => require(false, "no such opcode here"),
                Opcode::Hardware(op) => {
                    for operand in function.operands(inst) {
                        if let Err(fault) = self.operand(inst, op, &operand) {
                            self.require_of(false, block, inst, format_args!("{:?} {fault}", operand.slot));
                        }
                    }
                }
                Opcode::Copy => {
                    let is_vector = |arg: Arg| arg.reg().is_some_and(is_vector);
                    let mut pairs = function.defs(inst).iter().zip(function.uses(inst));
                    require(inst.def_count == inst.use_count, "results and sources differ in number");
                    require(
                        pairs.all(|(to, from)| is_vector(to.arg) || !is_vector(from.arg)),
                        "copies vector to scalar",
                    );
                }
                Opcode::Asm(_) => require(
                    function.operands(inst).all(|operand| operand.regs().next().is_some()),
                    "has an operand without a register",
                ),
                Opcode::SymbolAddress(_) => require(inst.def_count == 2 && !has_vectors, "needs a scalar pair"),
                Opcode::Fence | Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_) => {
                    require(inst.def_count + inst.use_count == 0, "has operands")
                }
            }
        }
        self.require(
            chain_sets_scc || !data.exit.reads_scc(),
            block,
            "branches on SCC, which its last chain does not set",
        );
    }

    fn operand(&self, inst: &Inst, op: Op, operand: &Operand) -> Result<(), &'static str> {
        let (target, function) = (self.target, self.function);
        let Some(encoding) = target.encoding(op) else { return Ok(()) };
        let (accepts, dwords) = match operand.slot {
            Slot::Def(index @ 0..2) | Slot::Old(index @ 0..2) => {
                (encoding.defs[usize::from(index)], target.def_dwords(op, index.into()))
            }
            Slot::Src(index @ 0..5) => {
                let mut shape = wavelift_isa::Inst { mods: inst.mods, ..wavelift_isa::Inst::new(op) };
                if function.operand(inst, Slot::Src(2)).is_some() {
                    shape.srcs[2] = wavelift_isa::Operand::ZERO;
                }
                let accepts = encoding.src(index.into(), true) | encoding.src(index.into(), false);
                (accepts, target.src_dwords(&shape, index.into()))
            }
            _ => return Err("is no slot"),
        };
        let kind = |arg: Arg| match arg {
            Arg::Reg(reg) if function.banks[reg] == Bank::Vector => Some(Accepts::VGPR),
            Arg::Reg(_) | Arg::Named(_) | Arg::Special(_) => Some(Accepts::SGPR),
            Arg::Const(_) => Some(Accepts::INLINE),
            Arg::Undef => None,
        };
        let mut args = operand.parts.iter().map(|part| part.arg).filter(|&arg| arg != Arg::Undef);
        let Some(first) = args.next() else { return Ok(()) };
        if args.any(|arg| kind(arg) != kind(first) || arg.reg().is_some() != first.reg().is_some()) {
            return Err("mixes kinds of part");
        }
        let is_splat = first.constant().is_some() && op.unit() == Unit::Matrix;
        if operand.parts.len() != dwords.into() && !is_splat {
            return Err("has the wrong width");
        }
        let is_accepted = match (first, operand.slot) {
            (Arg::Const(_), slot) if inst.tied_result(slot).is_some() => true,
            (Arg::Const(_), Slot::Src(index)) => {
                operand.constant(target, op, index).is_some_and(|value| accepts.allows(value))
            }
            _ => kind(first).is_some_and(|kind| accepts.contains(kind)),
        };
        if is_accepted { Ok(()) } else { Err("is of a kind that the opcode does not take") }
    }
}
