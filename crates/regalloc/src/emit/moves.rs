//! The instructions that move values between registers, lanes and scratch. None of them touches SCC, VCC or M0.

use wavelift_isa::{Feature, Inst, Op, Operand, Reg, Type};
use wavelift_mir::{ItemKind, Memory, Spaces};

use super::Emitter;
use super::parallel::Step;
use crate::assign::{Move, Source};
use crate::place::{Class, Place};

/// The [`Memory::object`] of all spill slots.
pub const SPILL_AREA: u16 = u16::MAX;
/// The most adjacent spills that share the setting of their base.
const LONGEST_RUN: usize = 16;
const SCRATCH_LOADS: [Op; 4] =
    [Op::SCRATCH_LOAD_B32, Op::SCRATCH_LOAD_B64, Op::SCRATCH_LOAD_B96, Op::SCRATCH_LOAD_B128];
const SCRATCH_STORES: [Op; 4] =
    [Op::SCRATCH_STORE_B32, Op::SCRATCH_STORE_B64, Op::SCRATCH_STORE_B96, Op::SCRATCH_STORE_B128];

impl Emitter<'_> {
    /// Emits and clears `self.moves`, as if they all happened at once.
    pub(super) fn parallel_copy(&mut self) {
        self.moves.retain(|step| step.from != Source::Place(step.to));
        if self.moves.is_empty() {
            return;
        }
        let mut sequencer = std::mem::take(&mut self.sequencer);
        sequencer.order(&mut self.moves, |class| self.frame.spare(class));
        self.moves.clear();
        self.spare_holds = None;
        let mut steps = &sequencer.steps[..];
        while let Some(&step) = steps.first() {
            let done = match step {
                Step::Move(first) => self.wide_move(first, steps),
                Step::Swap(a, b) => {
                    let [a, b] = [a, b].map(|place| Operand::Reg(place.reg(1)));
                    self.push_move(Inst { defs: [a, b], ..Inst::new(Op::V_SWAP_B32) }.with_srcs([b, a]));
                    1
                }
            };
            steps = &steps[done..];
        }
        self.sequencer = sequencer;
    }

    /// Emits `first`, with as many of the steps after it as one instruction can do. Returns how many it did.
    fn wide_move(&mut self, first: Move, steps: &[Step]) -> usize {
        let Move { to, from } = first;
        let is_aligned = |place: Place, width| place.index().is_multiple_of(self.code.alignment(place.class(), width));
        let pair_op = match to.class() {
            Class::Sgpr => Some(Op::S_MOV_B64),
            Class::Vgpr => Some(Op::V_MOV_B64).filter(|&op| self.code.target.supports(op)),
            _ => None,
        };
        let pair_op = pair_op.filter(|_| is_aligned(to, 2));
        match from {
            Source::Place(from) => {
                let step_at = |offset| Step::Move(Move { to: to.plus(offset), from: Source::Place(from.plus(offset)) });
                let run =
                    (1..4).take_while(|&at| steps.get(at) == Some(&step_at(at)) && from.plus(at) != to).count() + 1;
                let width_for = |reg| if is_aligned(reg, 2) { run } else { 1 };
                match (to.class(), from.class(), pair_op) {
                    (Class::Vgpr | Class::Agpr, Class::Scratch, _) => {
                        return self.load(to.reg(width_for(to)), from.index());
                    }
                    (Class::Scratch, Class::Vgpr | Class::Agpr, _) => {
                        return self.store(to.index(), from.reg(width_for(from)));
                    }
                    (_, Class::Sgpr | Class::Vgpr, Some(op)) if width_for(from) > 1 => {
                        self.push_move(Inst::new(op).with_def(to.reg(2)).with_src(0, from.reg(2)));
                        return 2;
                    }
                    _ => {}
                }
            }
            Source::Const(low) => {
                if let (Some(op), Some(&Step::Move(Move { to: next, from: Source::Const(high) }))) =
                    (pair_op, steps.get(1))
                    && next == to.plus(1)
                    && let Some(constant) = Operand::inline(u64::from(high) << 32 | u64::from(low), Type::U64)
                {
                    self.push_move(Inst::new(op).with_def(to.reg(2)).with_src(0, constant));
                    return 2;
                }
            }
        }
        self.single_move(first);
        1
    }

    fn single_move(&mut self, Move { to, from }: Move) {
        let (class, source) = match from {
            Source::Place(place) => (Some(place.class()), Operand::Reg(place.reg(1))),
            Source::Const(bits) => (None, Operand::dword(bits)),
        };
        let is_literal = matches!(source, Operand::Literal(_));
        let op = match (to.class(), class, from) {
            (Class::Sgpr, Some(Class::Lane), Source::Place(lane)) => return self.read_lane(to.reg(1), lane.index()),
            (Class::Lane, None | Some(Class::Sgpr), _) if !is_literal => return self.write_lane(to.index(), source),
            (Class::Sgpr, ..) => Op::S_MOV_B32,
            (Class::Vgpr, None | Some(Class::Sgpr | Class::Vgpr), _) => Op::V_MOV_B32,
            (Class::Vgpr, Some(Class::Agpr), _) => Op::V_ACCVGPR_READ_B32,
            (Class::Agpr, Some(Class::Agpr), _) => Op::V_ACCVGPR_MOV_B32,
            (Class::Agpr, None | Some(Class::Sgpr | Class::Vgpr), _) if !is_literal => Op::V_ACCVGPR_WRITE_B32,
            (to_class, ..) => {
                let is_scalar = to_class == Class::Lane || class == Some(Class::Lane);
                let temporary = self.frame.spare(if is_scalar { Class::Sgpr } else { Class::Vgpr });
                if class.is_some() || self.spare_holds != Some(Move { to: temporary, from }) {
                    self.wide_move(Move { to: temporary, from }, &[]);
                }
                self.wide_move(Move { to, from: Source::Place(temporary) }, &[]);
                self.spare_holds = Some(Move { to: temporary, from }).filter(|_| !is_scalar);
                return;
            }
        };
        self.push_move(Inst::new(op).with_def(to.reg(1)).with_src(0, source));
    }

    fn push_move(&mut self, inst: Inst) {
        self.copies += 1;
        self.push(inst, Memory::default());
    }

    fn scratch_access(&mut self, access: Inst, slot: u32) {
        let offset = (self.frame.first_slot_byte + 4 * slot) as i32;
        let imm = offset % (self.code.target.offset_range(access.op, false).end() + 1);
        let mut access = access.with_imm(imm);
        if imm != offset || self.code.target.has(Feature::SCRATCH_NEEDS_ADDRESS) {
            let base = self.frame.spare(Class::Sgpr).reg(1);
            let set = Inst::new(Op::S_MOV_B32).with_def(base).with_src(0, Operand::dword((offset - imm) as u32));
            let before_spills = self.items.iter().rev().take(LONGEST_RUN).find(|item| item.memory.object != SPILL_AREA);
            if !before_spills.is_some_and(|item| matches!(item.kind, ItemKind::Inst(inst) if inst == set)) {
                self.push_move(set);
            }
            access = access.with_src(2, base);
        }
        self.push(access, Memory { spaces: Spaces::SCRATCH, object: SPILL_AREA, ..Memory::default() });
    }

    fn load(&mut self, to: Reg, slot: u32) -> usize {
        self.scratch_access(Inst::new(SCRATCH_LOADS[usize::from(to.count) - 1]).with_def(to), slot);
        to.count.into()
    }

    fn store(&mut self, slot: u32, from: Reg) -> usize {
        self.scratch_access(Inst::new(SCRATCH_STORES[usize::from(from.count) - 1]).with_src(1, from), slot);
        from.count.into()
    }

    fn read_lane(&mut self, to: Reg, slot: u32) {
        let (register, lane) = self.frame.lane(slot).unwrap_or_else(|overflow| {
            let window = self.frame.window();
            self.with_exec(1, |emitter| _ = emitter.load(window, overflow));
            (window, 0)
        });
        self.push_move(Inst::new(Op::V_READLANE_B32).with_def(to).with_srcs([register.into(), Operand::dword(lane)]));
    }

    fn write_lane(&mut self, slot: u32, from: Operand) {
        let place = self.frame.lane(slot);
        let (register, lane) = place.unwrap_or((self.frame.window(), 0));
        let sources = [from, Operand::dword(lane), register.into()];
        self.push_move(Inst::new(Op::V_WRITELANE_B32).with_def(register).with_srcs(sources));
        if let Err(overflow) = place {
            self.with_exec(1, |emitter| _ = emitter.store(overflow, register));
        }
    }

    /// Emits `body` under the mask that the inline constant `lanes` stands for.
    pub(super) fn with_exec(&mut self, lanes: i32, body: impl FnOnce(&mut Self)) {
        let target = self.code.target;
        let (saved, exec) = (self.frame.spare_pair().reg(target.mask_dwords().into()), target.exec());
        let copy = Inst::new(target.mask_op(Op::S_MOV_B32, Op::S_MOV_B64));
        self.push_move(copy.with_def(saved).with_src(0, exec));
        self.push_move(copy.with_def(exec).with_src(0, Operand::dword(lanes as u32)));
        body(self);
        self.push_move(copy.with_def(exec).with_src(0, saved));
    }
}
