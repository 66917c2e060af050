//! An instruction's parts, seen as operands.

use wavelift_isa::{Accepts, Op, Reg, Target, Traits, Type, Unit};

use crate::{Arg, Bank, Block, BlockData, Edge, Function, Inst, InstFlags, Opcode, Ordering, Part, Slot, VReg};

/// The parts of one operand.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub slot: Slot,
    /// Where its parts start in the function's pool.
    pub first_part: usize,
    pub parts: &'a [Part],
}

impl<'a> Operand<'a> {
    #[inline]
    pub fn is_def(&self) -> bool {
        matches!(self.slot, Slot::Def(_))
    }

    /// How source `index` of `op` encodes these parts, if they are constants that it can.
    pub fn constant(&self, target: &Target, op: Op, index: u8) -> Option<wavelift_isa::Operand> {
        let dword = |part: &Part| part.arg.constant().map(u64::from);
        let bits = dword(&self.parts[0])? | self.parts.get(1).map_or(Some(0), dword)? << 32;
        if op == wavelift_isa::Op::S_SETREG_IMM32_B32 {
            return Some(wavelift_isa::Operand::Literal(bits as u32));
        }
        let ty = op.info().srcs[usize::from(index)]?;
        let ty = match self.parts.len() {
            1 if ty.is_mask() => Type::U32,
            // A matrix accumulator repeats one element.
            2.. if op.unit() == Unit::Matrix => Type { lanes: 1, ..ty },
            // So does a pair of floats whose bit of `op_sel_hi` is clear.
            2 if ty.is_packed() && self.parts[0].arg == self.parts[1].arg => Type { lanes: 1, ..ty },
            _ => ty,
        };
        let accepts = target.accepts(op, index.into(), true);
        if accepts.contains(Accepts::LITERAL) && !accepts.contains(Accepts::INLINE) {
            return Some(wavelift_isa::Operand::Literal(bits as u32));
        }
        wavelift_isa::Operand::constant(bits, ty)
    }

    /// Its virtual registers, each with its distance from the operand's start.
    #[inline]
    pub fn regs(&self) -> impl Iterator<Item = (usize, VReg)> + use<'a> {
        self.parts.iter().enumerate().filter_map(|(offset, part)| Some((offset, part.arg.reg()?)))
    }
}

impl Part {
    #[inline]
    pub fn new(arg: Arg, slot: Slot) -> Part {
        Part { arg, slot, fixed: None }
    }
}

impl Inst {
    #[inline]
    pub fn op(&self) -> Option<Op> {
        if let Opcode::Hardware(op) = self.opcode { Some(op) } else { None }
    }

    #[inline]
    pub fn unit(&self) -> Option<Unit> {
        self.op().map(Op::unit)
    }

    /// Whether it is a hardware instruction with any of `traits`.
    #[inline]
    pub fn is(&self, traits: Traits) -> bool {
        self.op().is_some_and(|op| op.is(traits))
    }

    /// The result that the operand in `slot` must share its registers with.
    #[inline]
    pub fn tied_result(&self, slot: Slot) -> Option<u8> {
        match slot {
            Slot::Old(result) => Some(result),
            Slot::Src(source) if self.def_count > 0 && self.op().is_some_and(|op| op.info().tied == Some(source)) => {
                Some(0)
            }
            Slot::Src(0) if self.op().is_some_and(|op| op.is_swap()) => Some(1),
            Slot::Src(_) | Slot::Def(_) => None,
        }
    }

    #[inline]
    pub fn writes_scc(&self) -> bool {
        self.is(Traits::WRITES_SCC) || matches!(self.opcode, Opcode::SymbolAddress(_) | Opcode::Asm(_))
    }

    /// Whether it is a volatile or an atomic access.
    #[inline]
    pub fn is_ordered_access(&self) -> bool {
        self.memory.volatile || self.memory.ordering != Ordering::NotAtomic || self.is(Traits::ATOMIC)
    }
}

impl Function {
    /// `inst` with these operands, which are added to the pool.
    pub fn with_parts(
        &mut self,
        inst: Inst,
        defs: impl IntoIterator<Item = Part>,
        uses: impl IntoIterator<Item = Part>,
    ) -> Inst {
        let first = self.parts.len();
        self.parts.extend(defs);
        let middle = self.parts.len();
        self.parts.extend(uses);
        let (def_count, use_count) = ((middle - first) as u16, (self.parts.len() - middle) as u16);
        Inst { first_part: first as u32, def_count, use_count, ..inst }
    }

    /// Puts each new instruction before the one that now has that index in that block, in the order given. One
    /// that lands inside a glued chain becomes a link of it.
    pub fn insert(&mut self, mut new: Vec<(Block, usize, Inst)>) {
        new.sort_by_key(|&(block, index, _)| (block, index));
        for new in new.chunk_by(|a, b| a.0 == b.0) {
            let BlockData { insts, exit, .. } = &mut self.blocks[new[0].0];
            let mut is_in_chain = exit.reads_scc();
            let mut end = insts.len();
            insts.resize(end + new.len(), new[0].2);
            for (earlier, &(_, index, mut inst)) in new.iter().enumerate().rev() {
                is_in_chain = if index < end { insts[index].flags.contains(InstFlags::GLUED) } else { is_in_chain };
                inst.flags.set(InstFlags::GLUED, is_in_chain);
                insts.copy_within(index..end, index + earlier + 1);
                insts[index + earlier] = inst;
                end = index;
            }
        }
    }

    #[inline]
    fn operands_in(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = Operand<'_>> {
        let (end, mut rest) = (range.end, &self.parts[range]);
        std::iter::from_fn(move || {
            let (slot, first_part) = (rest.first()?.slot, end - rest.len());
            let width = 1 + rest[1..].iter().take_while(|part| part.slot == slot).count();
            Some(Operand { slot, first_part, parts: rest.split_off(..width)? })
        })
    }

    /// Results first.
    #[inline]
    pub fn operands<'a>(&'a self, inst: &Inst) -> impl Iterator<Item = Operand<'a>> + use<'a> {
        self.operands_in(inst.def_range().start..inst.use_range().end)
    }

    #[inline]
    pub fn results<'a>(&'a self, inst: &Inst) -> impl Iterator<Item = Operand<'a>> + use<'a> {
        self.operands_in(inst.def_range())
    }

    #[inline]
    pub fn sources<'a>(&'a self, inst: &Inst) -> impl Iterator<Item = Operand<'a>> + use<'a> {
        self.operands_in(inst.use_range())
    }

    #[inline]
    pub fn operand<'a>(&'a self, inst: &Inst, slot: Slot) -> Option<Operand<'a>> {
        self.operands(inst).find(|operand| operand.slot == slot)
    }

    #[inline]
    pub fn def_regs<'a>(&'a self, inst: &Inst) -> impl Iterator<Item = VReg> + use<'a> {
        self.defs(inst).iter().filter_map(|part| part.arg.reg())
    }

    #[inline]
    pub fn use_regs<'a>(&'a self, inst: &Inst) -> impl Iterator<Item = VReg> + use<'a> {
        self.uses(inst).iter().filter_map(|part| part.arg.reg())
    }

    /// The registers that `inst` overwrites besides its results. No operand and no live value may be in them.
    #[inline]
    pub fn clobbers(&self, inst: &Inst) -> &[Reg] {
        if let Opcode::Asm(index) = inst.opcode { &self.templates[index as usize].clobbers } else { &[] }
    }

    /// The phis of `bank` at the end of an edge, each with what it takes from that edge.
    #[inline]
    pub fn phi_inputs(&self, edge: Edge, bank: Bank) -> impl Iterator<Item = (VReg, Arg)> {
        let phis = self.blocks[edge.to].phis.iter().filter(move |phi| self.banks[phi.result] == bank);
        phis.map(move |phi| (phi.result, phi.inputs[edge.input as usize]))
    }

    /// Whether an instruction must run even if nothing reads its virtual results, SCC apart.
    #[inline]
    pub fn has_effect(&self, inst: &Inst) -> bool {
        const EFFECTS: Traits = Traits::STORE
            .union(Traits::WRITES_EXEC)
            .union(Traits::WRITES_M0)
            .union(Traits::SIDE_EFFECTS)
            .union(Traits::INDIRECT)
            .union(Traits::ENDS);
        let acts = match inst.opcode {
            Opcode::Hardware(op) => op.is(EFFECTS) || (inst.def_count == 0 && !op.is(Traits::WRITES_SCC)),
            Opcode::Copy | Opcode::SymbolAddress(_) | Opcode::Asm(_) => false,
            Opcode::Fence | Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_) => true,
        };
        let writes_named = |part: &Part| matches!(part.arg, Arg::Named(_) if part.arg != Arg::NULL);
        acts || inst.is_ordered_access() || self.defs(inst).iter().any(writes_named)
    }
}
