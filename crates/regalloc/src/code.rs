//! The function being allocated, and what its instructions ask of their registers.

use cranelift_entity::{EntityRef, PrimaryMap};
use wavelift_isa::{Target, Traits, Unit};
use wavelift_mir::{
    Arg, Bank, Function, Graphs, Inst, InstFlags, Liveness, Opcode, Operand, Part, Point, Slot, Span, VReg,
};

use crate::lanes::Exposure;
use crate::place::{Class, RegSet};
use crate::schedule::Chains;

/// The source of a matrix instruction that its result is added to.
pub fn accumulator(inst: &Inst) -> Option<Slot> {
    let op = inst.op().filter(|op| op.unit() == Unit::Matrix)?;
    Some(Slot::Src(op.info().tied.unwrap_or(2)))
}

#[derive(Clone)]
pub struct Code<'a> {
    pub function: Function,
    pub classes: PrimaryMap<VReg, Class>,
    pub graphs: &'a Graphs,
    pub chains: &'a Chains,
    pub exposure: &'a Exposure,
    pub target: &'a Target,
    /// The registers that are read from inactive lanes, in order.
    pub pinned: Vec<VReg>,
    /// See [`Options::fill_holes`](crate::Options::fill_holes).
    pub fills_holes: bool,
    /// The first part of each instruction that repeats another, with that other's, in order.
    pub repeats: Vec<(u32, u32)>,
}

impl<'a> Code<'a> {
    pub fn new(
        function: Function,
        graphs: &'a Graphs,
        chains: &'a Chains,
        exposure: &'a Exposure,
        target: &'a Target,
    ) -> Code<'a> {
        let classes = function.banks.values().map(|&bank| Class::of_bank(bank)).collect();
        Code {
            function,
            classes,
            graphs,
            chains,
            exposure,
            target,
            pinned: Vec::new(),
            fills_holes: false,
            repeats: Vec::new(),
        }
    }

    pub fn reg_count(&self) -> usize {
        self.classes.len()
    }

    pub fn regs(&self) -> impl DoubleEndedIterator<Item = VReg> + use<> {
        (0..self.reg_count()).map(VReg::new)
    }

    pub fn liveness(&self) -> Liveness {
        let mut liveness = Liveness::new(&self.function, self.graphs);
        if self.fills_holes {
            self.regs().for_each(|reg| liveness.set_spans(reg, &mut vec![liveness.hull(reg)]));
        }
        // A pinned register's life has no holes, and lasts as long as any lane stays in a loop that uses it.
        for &reg in &self.pinned {
            let (hull, home) = (liveness.hull(reg), liveness.defining_block(reg));
            let round = self.graphs[Bank::Scalar].outermost_loop_after(home, liveness.block_at(hull.end.max(1) - 1));
            let end = round.map_or(hull.end, |round| liveness.exit(round.latch) + 1);
            liveness.set_spans(reg, &mut vec![Span { end, ..hull }]);
        }
        liveness
    }

    pub fn is_pinned(&self, reg: VReg) -> bool {
        self.pinned.binary_search(&reg).is_ok()
    }

    pub fn new_reg(&mut self, class: Class) -> VReg {
        self.function.banks.push(class.bank());
        self.classes.push(class)
    }

    /// A copy to each register from its source.
    pub fn new_copy(&mut self, pairs: &[(VReg, Arg)], line: u32) -> Inst {
        let defs = pairs.iter().map(|&(to, _)| Part::new(Arg::Reg(to), Slot::Def(0)));
        let uses = pairs.iter().map(|&(_, from)| Part::new(from, Slot::Src(0)));
        self.function.with_parts(Inst { line, ..Inst::new(Opcode::Copy) }, defs, uses)
    }

    /// The first part of the instruction that `inst` repeats, or else its own.
    pub fn origin(&self, inst: &Inst) -> u32 {
        let found = self.repeats.binary_search_by_key(&inst.first_part, |&(repeat, _)| repeat);
        found.map_or(inst.first_part, |index| self.repeats[index].1)
    }

    /// The class of an operand's virtual registers, if it has any.
    pub fn class_of(&self, operand: &Operand) -> Option<Class> {
        operand.regs().next().map(|(_, reg)| self.classes[reg])
    }

    pub fn alignment(&self, class: Class, dwords: usize) -> u32 {
        class.file().map_or(1, |file| self.target.alignment(file, dwords as u8).into())
    }

    /// Whether the results must be apart from all sources that are not tied to them.
    pub fn is_early_clobber(&self, inst: &Inst) -> bool {
        inst.flags.contains(InstFlags::EARLY_CLOBBER)
            || inst.op().is_some_and(|op| {
                let may_replay = op.is(Traits::LOAD) && op.unit().is_vector_memory() && self.target.xnack.may_be_on();
                may_replay || self.target.is_early_clobber(op)
            })
    }

    /// The registers of `class` that `inst` overwrites besides its results.
    #[inline]
    pub fn clobbers(&self, inst: &Inst, class: Class) -> RegSet {
        let regs = self.function.clobbers(inst).iter().filter(|reg| Some(reg.file) == class.file());
        regs.flat_map(|reg| reg.range()).fold(RegSet::EMPTY, |set, index| set | RegSet::one(index as u32))
    }

    /// How many of the first `limit` registers of `class` are lost to the clobbers of `inst`.
    #[inline]
    pub fn clobbered_below(&self, inst: &Inst, class: Class, limit: usize) -> usize {
        self.clobbers(inst, class).iter().take_while(|&index| (index as usize) < limit).count()
    }

    /// The registers of `class` that an instruction needs beyond those that are live before it.
    pub fn extra_registers(&self, inst: &Inst, liveness: &Liveness, point: Point, class: Class) -> usize {
        let function = &self.function;
        let results = function.def_regs(inst).filter(|&reg| self.classes[reg] == class).count();
        let dies = |reg: VReg| self.classes[reg] == class && !liveness.is_live(reg, point);
        if results == 0 || (results == 1 && !self.is_early_clobber(inst) && function.use_regs(inst).any(dies)) {
            return 0;
        }
        if inst.flags.contains(InstFlags::PLAIN) {
            return results;
        }
        let tied = function.operands(inst).filter(|operand| self.tied_result(inst, operand, liveness, point).is_some());
        results.saturating_sub(tied.map(|operand| operand.regs().filter(|&(_, reg)| dies(reg)).count()).sum())
    }

    /// The result that takes over the registers of `operand`: because it must, or because the operand is a matrix
    /// accumulator that nothing else needs.
    pub fn tied_result(&self, inst: &Inst, operand: &Operand, liveness: &Liveness, point: Point) -> Option<u8> {
        let must_share = inst.tied_result(operand.slot);
        if must_share.is_some() || accumulator(inst) != Some(operand.slot) {
            return must_share;
        }
        let is_spent = |part: &Part| part.arg.reg().is_some_and(|reg| !liveness.is_live(reg, point));
        let (lowest, highest) = (operand.regs().map(|(_, reg)| reg).min()?, operand.regs().map(|(_, reg)| reg).max()?);
        let is_inside = |reg| (lowest..=highest).contains(&reg) && operand.regs().any(|(_, own)| own == reg);
        let mut factors = self.function.uses(inst).iter().filter(|part| part.slot != operand.slot);
        (operand.parts.iter().all(is_spent) && !factors.any(|part| part.arg.reg().is_some_and(is_inside))).then_some(0)
    }
}

/// How much more an instruction in a loop of this depth counts than one outside.
pub fn loop_weight(depth: u32) -> u64 {
    1 << (3 * depth.min(8))
}
