//! Rearranges registers for an instruction that cannot follow the plan.
//!
//! Each operand gets a *window* of registers, the widest first, where the fewest values have to move. Then whatever
//! is in the way moves to a free register. If the windows scatter so that a later one finds no room, they are packed
//! from the bottom of the file instead, which works whenever the values fit at all.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_mir::{Inst, Opcode, Operand, Part, Point, Slot, Span, VReg};

use super::{Assigner, Move, NoRoom, Source};
use crate::lanes::{reads_all_lanes, writes_all_lanes};
use crate::place::{Class, Place, RegSet};

/// From the fewest moves to the most certain success.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    /// A value that is wanted elsewhere is copied there, and stays at home.
    Copy,
    /// It moves there, and frees its register.
    Move,
    /// As that, with the registers that cost occupancy.
    Spread,
    Pack,
}

/// The registers of a source, of a result, or of a result and the source that is tied to it.
#[derive(Clone, Copy)]
struct Window<'a> {
    source: Option<Operand<'a>>,
    result: Option<Operand<'a>>,
    width: usize,
    fixed: Option<u32>,
    first: u32,
}

impl<'a> Window<'a> {
    fn new(source: Option<Operand<'a>>, result: Option<Operand<'a>>) -> Window<'a> {
        let operands = || result.iter().chain(&source);
        let fixed = operands().flat_map(|operand| (0..).zip(operand.parts));
        let fixed =
            fixed.filter_map(|(offset, part): (u32, &Part)| u32::from(part.fixed?.1).checked_sub(offset)).next();
        let width = operands().map(|operand| operand.parts.len()).max().unwrap_or(0);
        Window { source, result, width, fixed, first: 0 }
    }

    fn wants(&self, offset: usize) -> Option<VReg> {
        self.source?.parts.get(offset)?.arg.reg()
    }
}

/// What the windows chosen so far ask of one file.
struct Layout {
    class: Class,
    point: Point,
    is_early: bool,
    wanted: [Option<VReg>; RegSet::CAPACITY as usize],
    /// Registers that a result must keep off, for the sake of waiting lanes.
    off_limits: RegSet,
    /// Registers that every operand must keep off. They count as written.
    clobbers: RegSet,
    read: RegSet,
    written: RegSet,
}

impl<'a> Assigner<'a> {
    pub(super) fn repair(&mut self, inst: &Inst, point: Point) -> Result<(), NoRoom> {
        let moves_before = self.done.moves.len();
        for class in Class::REGISTERS {
            let mut windows = self.windows(inst, point, class);
            windows.iter_mut().for_each(|window| window.fixed = window.fixed.or(self.pinned_start(inst, window)));
            windows.sort_by_key(|window| (window.fixed.is_none(), usize::MAX - window.width, window.source.is_none()));
            let attempt = |effort| self.attempt(inst, point, class, &mut windows, effort);
            if [Effort::Copy, Effort::Move, Effort::Spread, Effort::Pack].into_iter().find_map(attempt).is_none() {
                return Err(NoRoom { class, line: inst.line });
            }
        }
        if inst.opcode == Opcode::Copy {
            for (index, part) in inst.use_range().zip(self.code.function.uses(inst)) {
                self.done.places[index] = part.arg.reg().map_or(Place::NOWHERE, |reg| self.current[reg.index()]);
            }
        }
        self.done.repairs += u32::from(self.done.moves.len() > moves_before);
        Ok(())
    }

    fn windows(&self, inst: &Inst, point: Point, class: Class) -> SmallVec<[Window<'a>; 6]> {
        let (code, function) = (self.code, &self.code.function);
        let is_here = |operand: &Operand| code.class_of(operand) == Some(class);
        if inst.opcode == Opcode::Copy {
            // A copy reads its sources wherever they are, and each of its results is on its own.
            let alone = |at| Operand { slot: Slot::Def(0), first_part: at, parts: &function.parts[at..=at] };
            return inst.def_range().map(alone).filter(is_here).map(|result| Window::new(None, Some(result))).collect();
        }
        let tie = |source: &Operand| code.tied_result(inst, source, self.liveness, point).map(Slot::Def);
        let sources = || function.sources(inst).filter(is_here);
        let results = function.results(inst).filter(is_here);
        let results = results.map(|result| Window::new(sources().find(|s| tie(s) == Some(result.slot)), Some(result)));
        results.chain(sources().filter(|source| tie(source).is_none()).map(|s| Window::new(Some(s), None))).collect()
    }

    /// A pinned register is born at home, and is read from its inactive lanes where it is.
    fn pinned_start(&self, inst: &Inst, window: &Window) -> Option<u32> {
        let start = |operand: Operand, places: &[Place]| {
            let (offset, reg) = operand.regs().find(|&(_, reg)| self.code.is_pinned(reg))?;
            Some(places[reg.index()].known()?.minus(offset)?.index())
        };
        let source = window.source.filter(|source| reads_all_lanes(inst, source.slot));
        source.and_then(|source| start(source, &self.current)).or_else(|| start(window.result?, &self.plan.homes))
    }

    /// Changes nothing if it fails.
    fn attempt(
        &mut self,
        inst: &Inst,
        point: Point,
        class: Class,
        windows: &mut [Window],
        effort: Effort,
    ) -> Option<()> {
        let clobbers = self.code.clobbers(inst, class);
        if windows.is_empty() && clobbers == RegSet::EMPTY {
            return Some(());
        }
        let (wanted, is_early) = ([None; RegSet::CAPACITY as usize], self.code.is_early_clobber(inst));
        let off_limits = if writes_all_lanes(inst) { self.waiting.registers(class) } else { RegSet::EMPTY };
        let mut layout =
            Layout { class, point, is_early, off_limits, wanted, clobbers, read: RegSet::EMPTY, written: clobbers };
        for window in windows.iter_mut() {
            window.first = self.choose(&layout, window, effort)?;
            for (offset, index) in (window.first..).take(window.width).enumerate() {
                if let Some(reg) = window.wants(offset) {
                    layout.wanted[index as usize] = Some(reg);
                    layout.read.insert(index);
                }
                if window.result.is_some() {
                    layout.written.insert(index);
                }
            }
        }
        let relocations = self.relocations(&layout, effort)?;

        let filled = layout.read.iter().filter_map(|at| Some((layout.wanted[at as usize]?, Place::new(class, at))));
        let evicted = relocations.iter().copied().filter(|(_, to)| !layout.read.contains(to.index()));
        for (reg, to) in filled.chain(evicted).filter(|&(reg, to)| self.current[reg.index()] != to) {
            self.done.moves.push((point, Move { to, from: Source::Place(self.current[reg.index()]) }));
        }
        relocations.iter().for_each(|&(reg, _)| self.vacate(self.current[reg.index()]));
        relocations.iter().for_each(|&(reg, to)| self.occupy(reg, to));
        (clobbers & RegSet::below(self.hard_limits[class])).iter().for_each(|at| self.count(Place::new(class, at)));
        for window in windows {
            for operand in window.source.iter().chain(&window.result) {
                self.record(operand, Place::new(class, window.first));
            }
        }
        Some(())
    }

    fn choose(&self, layout: &Layout, window: &Window, effort: Effort) -> Option<u32> {
        let Layout { class, point, .. } = *layout;
        let is_allowed = |&first: &u32| self.is_allowed(layout, window, first, effort);
        if let Some(first) = window.fixed {
            let is_legal = first % self.code.alignment(class, window.width) == 0
                && (class == Class::Sgpr || first + window.width as u32 <= self.hard_limits[class]);
            let is_in_place = |(offset, reg): (usize, VReg)| {
                !self.code.is_pinned(reg) || self.current[reg.index()] == Place::new(class, first).plus(offset)
            };
            let keeps_lanes = window.result.is_some() || window.source.iter().flat_map(Operand::regs).all(is_in_place);
            return Some(first).filter(|first| is_legal && keeps_lanes && is_allowed(first));
        }
        let aligned = RegSet::every(self.code.alignment(class, window.width), 0);
        let below = |limit: u32| RegSet::below((limit + 1).saturating_sub(window.width as u32)) & aligned;
        if effort == Effort::Pack {
            return below(self.hard_limits[class]).iter().find(is_allowed);
        }
        let here = window.source.and_then(|source| self.row(&source, &self.current)).map(Place::index);
        let home = window.result.or(window.source).and_then(|operand| self.row(&operand, &self.plan.homes));
        let home = home.map(Place::index);
        let moves = |first| self.moves_needed(layout, window, first);
        if let Some(free) = here.or(home).filter(|first| is_allowed(first) && moves(*first) == 0) {
            return Some(free);
        }
        let (_, reg) = window.result.or(window.source)?.regs().next()?;
        let life = Span { start: point, end: self.liveness.hull(reg).end.max(point + 1) };
        if window.width == 1 && window.source.is_none() {
            let dying =
                self.occupants(class).filter(|&(reg, _)| !layout.is_early && !self.liveness.is_live(reg, point));
            let taken =
                dying.fold(self.occupied[class as usize] | layout.read, |set, (_, at)| set - RegSet::one(at.index()));
            let free = below(self.soft_limits[class]) - taken - layout.written;
            if let Some(first) = self.plan.timelines[class].roomiest(free, life).filter(is_allowed) {
                return Some(first);
            }
        }
        // A register that the plan needs again will probably cost a move then.
        let needed = self.plan.timelines[class].taken(life);
        let later = |first: u32| (first..).take(window.width).filter(|&at| needed.contains(at)).count() as u32;
        let cost = |&first: &u32| moves(first) + if Some(first) == home { 0 } else { later(first) };
        let choices = here.into_iter().chain(home).chain(below(self.soft_limits[class]).iter());
        choices
            .filter(is_allowed)
            .min_by_key(cost)
            .or_else(|| below(self.hard_limits[class]).iter().filter(|_| effort == Effort::Spread).find(is_allowed))
    }

    /// Whether a window that starts at `first` agrees with those already chosen.
    fn is_allowed(&self, layout: &Layout, window: &Window, first: u32, effort: Effort) -> bool {
        let may_overwrite = |reg| !layout.is_early && !self.liveness.is_live(reg, layout.point);
        // Packed tuples leave no gaps if they do not straddle one another.
        let may_share = effort != Effort::Pack || window.width == 1 || window.result.is_none();
        (first..).take(window.width).enumerate().all(|(offset, index)| {
            let (mine, theirs) = (window.wants(offset), layout.wanted[index as usize]);
            let (writes, is_written) = (window.result.is_some(), layout.written.contains(index));
            let occupant = self.registers[layout.class as usize][index as usize].occupant;
            let displaces_pinned = |reg| {
                let is_lost = writes && self.liveness.is_live(reg, layout.point);
                self.code.is_pinned(reg)
                    && (is_lost || mine.is_some_and(|mine| mine != reg) || (writes && layout.is_early))
            };
            (mine.is_none() || theirs.is_none() || mine == theirs)
                && !(writes && (is_written || layout.off_limits.contains(index)))
                && !layout.clobbers.contains(index)
                && !occupant.is_some_and(displaces_pinned)
                && (!writes || theirs.is_none_or(|reg| may_share && may_overwrite(reg)))
                && (!is_written || mine.is_none_or(may_overwrite))
        })
    }

    fn moves_needed(&self, layout: &Layout, window: &Window, first: u32) -> u32 {
        let cost = |(offset, index): (usize, u32)| {
            let (wanted, occupant) =
                (window.wants(offset), self.registers[layout.class as usize][index as usize].occupant);
            let is_filled = wanted.is_some() && wanted != occupant;
            let is_needed = |reg| layout.is_early || self.liveness.is_live(reg, layout.point);
            let is_evicted = occupant
                .is_some_and(|reg| is_filled || (window.result.is_some() && wanted.is_none() && is_needed(reg)));
            u32::from(is_filled) + u32::from(is_evicted)
        };
        (first..).take(window.width).enumerate().map(cost).sum()
    }

    /// The values that leave their registers, each with the one that it has from now on.
    fn relocations(&self, layout: &Layout, effort: Effort) -> Option<Vec<(VReg, Place)>> {
        let Layout { class, point, .. } = *layout;
        let survives = |reg, index| !layout.written.contains(index) || !self.liveness.is_live(reg, point);
        let windows: SmallVec<[(VReg, u32); 32]> =
            layout.read.iter().filter_map(|index| Some((layout.wanted[index as usize]?, index))).collect();
        let (mut relocations, mut evicted, mut taken) = (Vec::new(), Vec::new(), layout.read | layout.written);
        let affected = windows.iter().map(|&(reg, _)| RegSet::one(self.current[reg.index()].index()));
        let affected = affected.fold(taken, |set, one| set | one) & self.occupied[class as usize];
        taken |= self.occupied[class as usize] - affected;
        for index in affected.iter() {
            let reg = self.registers[class as usize][index as usize].occupant?;
            let wanted = layout.wanted[index as usize];
            let can_stay = wanted.is_none_or(|wanted| wanted == reg) && survives(reg, index);
            let is_home = self.plan.homes[reg.index()] == Place::new(class, index);
            let window = windows.iter().find(|&&(other, at)| other == reg && survives(reg, at));
            match window {
                _ if can_stay
                    && (wanted.is_some()
                        || window.is_none()
                        || (is_home && effort == Effort::Copy)
                        || self.code.is_pinned(reg)) =>
                {
                    taken.insert(index);
                }
                Some(&(_, at)) => relocations.push((reg, Place::new(class, at))),
                None if layout.clobbers.contains(index) && self.code.is_pinned(reg) => return None,
                None => evicted.push(reg),
            }
        }
        for reg in evicted {
            let to = self.spare_register(reg, taken, point)?;
            let is_beyond = to.index() >= self.soft_limits[class] && to != self.plan.homes[reg.index()];
            if is_beyond && effort < Effort::Spread {
                return None;
            }
            taken.insert(to.index());
            relocations.push((reg, to));
        }
        Some(relocations)
    }
}
