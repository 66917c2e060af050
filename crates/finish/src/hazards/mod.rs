//! Keeps apart the instructions that the hardware does not, by the list of hazards.
//!
//! The state is the few recent instructions that could still be the first of a hazard, each with the least distance to
//! it along any path. Needs the final order of instructions with their waits, which count as wait states. Later
//! passes may only add instructions.

mod joins;
mod list;

use smallvec::SmallVec;
use wavelift_isa::{Feature, Inst, Op, Target};
use wavelift_mir::Block;

use crate::code::{Branches, Code, Insertions};
use crate::dataflow::{self, Analysis};
use list::{Class, Cure, Hazard};

/// The wait states of the longest `s_nop`.
const LONGEST_NOP: u8 = 16;
/// `s_waitcnt_depctr` with `va_vdst`, its top four bits, at zero and no other wait.
pub(crate) const DRAIN_RESULTS: i32 = 0x0fff;

pub(crate) fn cure(code: &mut Code, target: &Target) {
    let insertions = dataflow::solve(code, &mut Hazards::new(code, target));
    for (block, insertions) in code.values_mut().zip(insertions).filter(|(_, insertions)| !insertions.is_empty()) {
        block.splice(&insertions);
    }
}

/// A bit for each hazard in the list.
type HazardSet = u32;

/// An instruction's part in the hazards.
#[derive(Clone, Copy, Default)]
struct Part {
    causes: HazardSet,
    suffers: HazardSet,
    reach: u8,
}

#[derive(Clone, Copy)]
struct Recent<'a> {
    inst: &'a Inst,
    causes: HazardSet,
    reach: u8,
    distance: u8,
    /// The transcendental instructions since. As in LLVM, those with DPP do not count.
    transcendentals: u8,
    /// The block that it last arrived from; none if from several.
    edge: Option<Block>,
    /// An instruction on another path whose opcode it has, as far as LLVM can tell.
    taken_for: Option<&'a Inst>,
}

type State<'a> = SmallVec<[Recent<'a>; 8]>;

struct Hazards<'a> {
    code: &'a Code,
    target: &'a Target,
    has_interlocks: bool,
    list: &'static [Hazard],
    /// By bit of [`Class`].
    parts: [Part; 32],
}

/// The positions of the ones in `bits`.
fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

impl<'a> Hazards<'a> {
    fn new(code: &'a Code, target: &'a Target) -> Hazards<'a> {
        let has_interlocks = target.has(Feature::INTERLOCKS);
        let list: &[Hazard] = if has_interlocks { &list::INTERLOCKED } else { &list::WAIT_STATES };
        let mut parts = [Part::default(); 32];
        for (index, hazard) in list.iter().enumerate().filter(|(_, hazard)| target.has(hazard.needs)) {
            ones(hazard.second.bits()).for_each(|bit| parts[bit].suffers |= 1 << index);
            for bit in ones(hazard.first.bits()) {
                parts[bit].causes |= 1 << index;
                parts[bit].reach = parts[bit].reach.max(hazard.reach);
            }
        }
        Hazards { code, target, has_interlocks, list, parts }
    }

    #[inline]
    fn part(&self, class: Class) -> Part {
        ones(class.bits()).map(|bit| self.parts[bit]).fold(Part::default(), |all, one| Part {
            causes: all.causes | one.causes,
            suffers: all.suffers | one.suffers,
            reach: all.reach.max(one.reach),
        })
    }

    /// The instruction that must next go before `inst`, if any must.
    #[inline]
    fn remedy(&self, inst: &Inst, suffers: HazardSet, state: &State) -> Option<Inst> {
        let mut worst = (0, Cure::WaitStates);
        for recent in state {
            for hazard in ones(recent.causes & suffers).map(|index| &self.list[index]) {
                if hazard.reach > recent.distance + worst.0 {
                    let needed = match recent.taken_for {
                        None => (hazard.distance)(self.target, recent.inst, inst),
                        Some(other) => {
                            (hazard.distance)(self.target, &joins::disguised(recent.inst, other, inst), inst)
                        }
                    };
                    let missing = needed.saturating_sub(recent.distance);
                    worst = if missing > worst.0 { (missing, hazard.cure) } else { worst };
                }
            }
        }
        Some(match worst {
            (0, _) => return None,
            (missing, Cure::WaitStates) => Inst::new(Op::S_NOP).with_imm((missing.min(LONGEST_NOP) - 1).into()),
            (_, Cure::DrainResults) => Inst::new(Op::S_WAITCNT_DEPCTR).with_imm(DRAIN_RESULTS),
            (_, Cure::VectorNop) => Inst::new(Op::V_NOP),
            (_, Cure::SelfMove) => Inst::new(Op::V_MOV_B32).with_def(inst.srcs[0]).with_src(0, inst.srcs[0]),
        })
    }

    /// Moves the recent instructions back by `inst`.
    #[inline]
    fn pass(&self, inst: &Inst, class: Class, state: &mut State) {
        if !self.has_interlocks {
            return advance(state, if inst.op == Op::S_NOP { (inst.mods.imm as u8 % LONGEST_NOP) + 1 } else { 1 });
        }
        // Memory instructions wait for all vector results, and only one transcendental is in flight behind another.
        let drains = class.intersects(Class::MEMORY) || (inst.op == Op::S_WAITCNT_DEPCTR && inst.mods.imm >> 12 == 0);
        state.retain(|recent| {
            let cure = ones(recent.causes).next().map(|index| self.list[index].cure);
            let counts = class.intersects(Class::ANY_VALU) && !(inst.op == Op::V_NOP && cure == Some(Cure::SelfMove));
            recent.distance += u8::from(counts);
            recent.transcendentals += u8::from(class & (Class::TRANS | Class::DPP) == Class::TRANS);
            let is_drained = cure == Some(Cure::DrainResults) && (drains || recent.transcendentals > 1);
            recent.distance < recent.reach && !is_drained
        });
    }
}

#[inline]
fn advance(state: &mut State, wait_states: u8) {
    state.retain(|recent| {
        recent.distance += wait_states;
        recent.distance < recent.reach
    });
}

impl<'a> Analysis for Hazards<'a> {
    type State = State<'a>;

    fn visit(&mut self, block: Block, state: &mut State<'a>, insertions: &mut Insertions) {
        for (position, bundle) in self.code[block].bundles() {
            // The halves of a VOPD pair are of one class, and neither is the first of a hazard.
            let inst = &bundle[0].inst;
            let class = Class::of(inst);
            let Part { causes, suffers, mut reach } = self.part(class);
            if !state.is_empty() {
                while let Some(remedy) = bundle.iter().find_map(|line| self.remedy(&line.inst, suffers, state)) {
                    self.pass(&remedy, Class::of(&remedy), state);
                    insertions.push((position, remedy));
                }
                self.pass(inst, class, state);
            }
            if class == Class::MATRIX {
                reach = reach.min(list::matrix_reach(self.target, inst));
            }
            let may_reach_join = position + usize::from(joins::REACH) >= self.code[block].lines.len();
            if may_reach_join && !self.has_interlocks && joins::can_be_mistaken(inst) {
                reach = reach.max(joins::REACH);
            }
            if causes != 0 {
                state.push(Recent {
                    inst,
                    causes,
                    reach,
                    distance: 0,
                    transcendentals: 0,
                    edge: None,
                    taken_for: None,
                });
            }
        }
    }

    fn follow(&self, from: Block, to: Block, state: &mut State) {
        if !self.has_interlocks {
            advance(state, Branches::of(from, self.code[from].exit).issued(to));
            state.iter_mut().for_each(|recent| recent.edge = Some(from));
        }
    }

    fn merge(into: &mut State<'a>, other: &State<'a>) -> bool {
        let mut has_changed = false;
        for new in other.iter().chain(&joins::mistakes(into, other)) {
            let is_same = |old: &&mut Recent| {
                std::ptr::eq(old.inst, new.inst) && joins::are_alike(new.inst, old.taken_for, new.taken_for)
            };
            let mut known = into.iter_mut().find(is_same);
            known.iter_mut().for_each(|old| old.edge = old.edge.filter(|_| old.edge == new.edge));
            match known {
                Some(old) if old.distance <= new.distance && old.transcendentals <= new.transcendentals => continue,
                Some(old) => {
                    old.distance = old.distance.min(new.distance);
                    old.transcendentals = old.transcendentals.min(new.transcendentals);
                }
                None => into.push(*new),
            }
            has_changed = true;
        }
        has_changed
    }
}
