//! Puts every operand in real registers, in one walk over the blocks in layout order.
//!
//! The walk knows which value is in which register. A value is born at its planned home, and where the plan is whole
//! nothing else happens. Where an instruction finds its operands out of place or its results' homes occupied,
//! [`repair`] rearranges the registers with a parallel copy. The first edge into a block settles where values are in
//! it, and at a loop's header they all return home if they can. A parallel copy on each edge does that, and the phis.
//!
//! It needs the pressure to be within the limits, with room for each instruction's results. It never spills.

mod repair;
mod unrepaired;
mod waiting;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_mir::{Arg, Bank, Block, Edge, Inst, Liveness, Opcode, Operand, Point, Slot, Span, VReg};

use crate::code::Code;
use crate::lanes::{waiting_during, writes_all_lanes};
use crate::place::{Class, PerClass, Place, RegSet};
use crate::plan::Plan;
use waiting::Waiting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Place(Place),
    Const(u32),
}

impl Source {
    /// Nothing needs to be moved for an undefined value, or for a register that has no place.
    pub fn of(arg: Arg, place_of: impl FnOnce(VReg) -> Option<Place>) -> Option<Source> {
        arg.reg().and_then(place_of).map(Source::Place).or(arg.constant().map(Source::Const))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub to: Place,
    pub from: Source,
}

pub struct Assignment {
    /// By part. Only the parts of operands with virtual registers have a place.
    pub places: Vec<Place>,
    /// In order of points. Those of one point happen at once: before its instruction, or on entry or exit.
    pub moves: Vec<(Point, Move)>,
    /// One more than the highest index used in each class, VCC apart.
    pub counts: PerClass<u32>,
    /// The instructions that needed values moved.
    pub repairs: u32,
}

/// The registers of a class were too few or too scattered for the instruction from this line.
#[derive(Clone, Copy, Debug)]
pub struct NoRoom {
    pub class: Class,
    pub line: u32,
}

/// What is in the registers of one bank when a block starts.
type Entry = Vec<(VReg, Place)>;

#[derive(Clone, Copy, Default)]
struct Register {
    occupant: Option<VReg>,
    /// The last point whose instruction wanted to write it.
    claimed_at: Point,
}

struct Assigner<'a> {
    code: &'a Code<'a>,
    liveness: &'a Liveness,
    plan: &'a Plan,
    /// Registers beyond the soft limits cost occupancy, and are the last resort.
    soft_limits: PerClass<u32>,
    hard_limits: PerClass<u32>,
    /// By class, once the walk has begun.
    registers: Vec<[Register; RegSet::CAPACITY as usize]>,
    occupied: [RegSet; 3],
    /// By virtual register.
    current: Vec<Place>,
    /// By block and bank. Made when the first edge arrives.
    entries: Vec<[Option<Entry>; 2]>,
    waiting: Waiting,
    done: Assignment,
}

pub fn assign(
    code: &Code,
    liveness: &Liveness,
    plan: &Plan,
    soft_limits: PerClass<u32>,
    hard_limits: PerClass<u32>,
) -> Result<Assignment, NoRoom> {
    let places = vec![Place::NOWHERE; code.function.parts.len()];
    let mut assigner = Assigner {
        code,
        liveness,
        plan,
        soft_limits,
        hard_limits,
        registers: Vec::new(),
        occupied: [RegSet::EMPTY; 3],
        current: Vec::new(),
        entries: Vec::new(),
        waiting: Waiting::default(),
        done: Assignment { places, moves: Vec::new(), counts: plan.counts, repairs: 0 },
    };
    if assigner.stay_at_home() {
        return Ok(assigner.finish());
    }
    assigner.done.moves.clear();
    assigner.registers = vec![[Register::default(); RegSet::CAPACITY as usize]; Class::REGISTERS.len()];
    (assigner.current, assigner.entries) = (plan.homes.clone(), vec![[None, None]; code.function.blocks.len()]);
    for &(reg, register) in &code.function.inputs {
        assigner.occupy(reg, Place::register(register.file, register.index));
    }
    for (block, data) in code.function.blocks.iter() {
        let banks = [Bank::Scalar, Bank::Vector].into_iter().filter(|&bank| data.holds(bank));
        assigner.waiting.enter(block);
        banks.clone().for_each(|bank| assigner.enter(block, bank));
        for (point, inst) in (liveness.entry(block) + 1..).zip(&data.insts) {
            if !assigner.follow_plan(inst, point) {
                assigner.repair(inst, point)?;
            }
            assigner.step(inst, point);
        }
        for bank in banks {
            code.graphs[bank].edges(block).iter().try_for_each(|&edge| assigner.leave(block, edge, bank))?;
        }
    }
    Ok(assigner.finish())
}

fn files_of(bank: Bank) -> &'static [Class] {
    match bank {
        Bank::Scalar => &[Class::Sgpr],
        Bank::Vector => &[Class::Vgpr, Class::Agpr],
    }
}

impl Assigner<'_> {
    fn finish(mut self) -> Assignment {
        self.done.moves.sort_by_key(|&(point, _)| point);
        self.done
    }

    /// Where an edge's moves go. No edge is critical, so one of its ends is its own.
    fn point_on(&self, from: Block, edge: Edge, bank: Bank) -> Point {
        if self.code.graphs[bank].edges(from).len() == 1 {
            self.liveness.exit(from)
        } else {
            self.liveness.entry(edge.to)
        }
    }

    fn register(&mut self, place: Place) -> &mut Register {
        &mut self.registers[place.class() as usize][place.index() as usize]
    }

    fn occupants(&self, class: Class) -> impl Iterator<Item = (VReg, Place)> {
        let occupant = move |index| Some((self.registers[class as usize][index as usize].occupant?, index));
        self.occupied[class as usize].iter().filter_map(occupant).map(move |(reg, at)| (reg, Place::new(class, at)))
    }

    fn count(&mut self, place: Place) {
        let count = &mut self.done.counts[place.class()];
        if place.index() >= *count && !(place.class() == Class::Sgpr && place >= Place::VCC) {
            *count = place.index() + 1;
        }
    }

    fn occupy(&mut self, reg: VReg, place: Place) {
        self.current[reg.index()] = place;
        if !place.class().is_slot() {
            self.register(place).occupant = Some(reg);
            self.occupied[place.class() as usize].insert(place.index());
            self.count(place);
        }
    }

    fn vacate(&mut self, place: Place) {
        if !place.class().is_slot() {
            self.register(place).occupant = None;
            self.occupied[place.class() as usize].remove(place.index());
        }
    }

    /// Whether `reg` is in a register or slot now. One that liveness overestimates may not be.
    fn place_of(&self, reg: VReg) -> Option<Place> {
        let place = self.current[reg.index()].known()?;
        let file = self.registers.get(place.class() as usize);
        file.is_none_or(|file| file[place.index() as usize].occupant == Some(reg)).then_some(place)
    }

    /// The best of the registers that are not `taken`, for `reg` to stay in from `point` on.
    fn spare_register(&self, reg: VReg, taken: RegSet, point: Point) -> Option<Place> {
        let class = self.code.classes[reg];
        if let Some(home) = self.plan.homes[reg.index()].known().filter(|home| !taken.contains(home.index())) {
            return Some(home);
        }
        let life = Span { start: point, end: self.liveness.hull(reg).end };
        let within = self.plan.timelines[class].roomiest(RegSet::below(self.soft_limits[class]) - taken, life);
        within.or_else(|| (RegSet::below(self.hard_limits[class]) - taken).first()).map(|at| Place::new(class, at))
    }

    fn enter(&mut self, block: Block, bank: Bank) {
        let is_header = self.code.graphs[bank].innermost_loop(block).is_some_and(|inner| inner.header == block);
        let Some(entry) = self.entries[block.index()][bank as usize].take() else { return };
        for &class in files_of(bank) {
            self.occupied[class as usize].iter().for_each(|index| self.vacate(Place::new(class, index)));
        }
        entry.iter().for_each(|&(reg, place)| self.occupy(reg, place));
        self.entries[block.index()][bank as usize] = is_header.then_some(entry);
    }

    fn leave(&mut self, block: Block, edge: Edge, bank: Bank) -> Result<(), NoRoom> {
        let entry = match self.entries[edge.to.index()][bank as usize].take() {
            Some(entry) => entry,
            None => self.first_arrival(block, edge, bank)?,
        };
        let point = self.point_on(block, edge, bank);
        let is_only_exit = point == self.liveness.exit(block);
        let is_phi = |reg| self.liveness.hull(reg).start == self.liveness.entry(edge.to);
        let carried = entry.iter().filter(|&&(reg, _)| !is_phi(reg)).map(|&(reg, to)| (to, Arg::Reg(reg)));
        let mut phi_places = entry.iter().filter(|&&(reg, _)| is_phi(reg)).map(|&(_, place)| place);
        let merged = self.code.function.phi_inputs(edge, bank).filter_map(|(_, arg)| Some((phi_places.next()?, arg)));
        let mut moves = std::mem::take(&mut self.done.moves);
        for (to, arg) in carried.chain(merged) {
            let from = Source::of(arg, |reg| self.place_of(reg)).filter(|&from| from != Source::Place(to));
            moves.extend(from.map(|from| (point, Move { to, from })));
        }
        self.done.moves = moves;
        if let Some(wait) = self.exposed_wait(block, edge, bank) {
            let held = |&(reg, place): &(VReg, Place)| match is_only_exit {
                true => Some(place),
                false => self.place_of(reg),
            };
            let inputs = self.code.function.phi_inputs(edge, bank).filter(|_| !is_only_exit);
            let inputs = inputs.filter_map(|(_, input)| self.place_of(input.reg()?));
            let places: Vec<Place> = entry.iter().filter_map(held).chain(inputs).collect();
            self.waiting.add(wait, &places).map_err(|class| NoRoom { class, line: 0 })?;
        }
        self.entries[edge.to.index()][bank as usize] = Some(entry);
        Ok(())
    }

    /// The blocks during which lanes wait on an edge, if some of them write all lanes.
    fn exposed_wait(&self, from: Block, edge: Edge, bank: Bank) -> Option<std::ops::Range<usize>> {
        let Code { function, graphs, exposure, .. } = self.code;
        let wait =
            (bank == Bank::Vector && exposure.endangers_any()).then(|| waiting_during(function, graphs, from, edge.to));
        wait.filter(|wait| exposure.endangers(wait))
    }

    /// Decides where a block's values are on entry: those that live on, and then its phis in order.
    fn first_arrival(&self, block: Block, edge: Edge, bank: Bank) -> Result<Entry, NoRoom> {
        let (point, data) = (self.liveness.entry(edge.to), &self.code.function.blocks[edge.to]);
        let occupants = files_of(bank).iter().flat_map(|&class| self.occupants(class));
        let mut entry: Entry = occupants.filter(|&(reg, _)| self.liveness.is_live(reg, point)).collect();
        let input_place = |input: Arg| input.reg().and_then(|reg| self.place_of(reg)).unwrap_or(Place::NOWHERE);
        let carried = entry.len();
        entry.extend(self.code.function.phi_inputs(edge, bank).map(|(phi, input)| (phi, input_place(input))));
        let wait = self.exposed_wait(block, edge, bank);
        if entry.len() == carried && data.preds(bank).len() == 1 && wait.is_none() {
            return Ok(entry);
        }
        let mut taken = wait.map(|wait| self.waiting.overwritten_since(wait.start)).unwrap_or_default();
        let claim = |taken: &mut PerClass<RegSet>, reg: VReg, place: Place| {
            let class = self.code.classes[reg];
            if place.known().is_none_or(|place| place.class() != class) {
                return false;
            }
            class.is_slot() || {
                let was_free = !taken[class].contains(place.index());
                taken[class].insert(place.index());
                was_free
            }
        };
        let is_header = self.code.graphs[bank].innermost_loop(edge.to).is_some_and(|inner| inner.header == edge.to);
        let goes_home = is_header || taken != PerClass::default();
        let is_settled = |index: usize, reg| index < carried && (!goes_home || self.code.is_pinned(reg));
        for (_, &(reg, place)) in entry.iter().enumerate().filter(|&(index, &(reg, _))| is_settled(index, reg)) {
            claim(&mut taken, reg, place);
        }
        let mut strays = Vec::new();
        for (index, (reg, place)) in entry.iter_mut().enumerate().filter(|(index, (reg, _))| !is_settled(*index, *reg))
        {
            let home = self.plan.homes[reg.index()];
            if claim(&mut taken, *reg, home) { *place = home } else { strays.push(index) }
        }
        strays.retain(|&index| !claim(&mut taken, entry[index].0, entry[index].1));
        for index in strays {
            let (reg, class) = (entry[index].0, self.code.classes[entry[index].0]);
            let line = data.insts.first().map_or(0, |inst| inst.line);
            entry[index].1 = self.spare_register(reg, taken[class], point).ok_or(NoRoom { class, line })?;
            taken[class].insert(entry[index].1.index());
        }
        Ok(entry)
    }

    /// Where an operand starts, if its registers lie in a row as they must by the table `places`.
    fn row(&self, operand: &Operand, places: &[Place]) -> Option<Place> {
        let (offset, reg) = operand.regs().next()?;
        let first = places[reg.index()].known()?.minus(offset)?;
        let is_in_row = |(offset, part): (usize, &wavelift_mir::Part)| {
            part.arg.reg().is_none_or(|reg| places[reg.index()] == first.plus(offset))
                && part.fixed.is_none_or(|(file, index)| Place::register(file, index) == first.plus(offset))
        };
        let (class, width) = (first.class(), operand.parts.len());
        let is_legal = || {
            let end = if first == Place::VCC { first.index() + 2 } else { self.hard_limits[class] };
            first.index() % self.code.alignment(class, width) == 0 && first.index() + width as u32 <= end
        };
        (operand.parts.iter().enumerate().all(is_in_row) && (width == 1 || is_legal())).then_some(first)
    }

    fn record(&mut self, operand: &Operand, first: Place) {
        let places = &mut self.done.places[operand.first_part..][..operand.parts.len()];
        places.iter_mut().enumerate().for_each(|(offset, place)| *place = first.plus(offset));
        self.count(first.plus(operand.parts.len() - 1));
    }

    /// Takes `place` for a result, if it is free or holds a source that dies here and `may_replace` one.
    fn claim(&mut self, place: Place, point: Point, may_replace: bool) -> bool {
        if place.class().is_slot() {
            return true;
        }
        let Register { occupant, claimed_at } = *self.register(place);
        self.register(place).claimed_at = point;
        claimed_at != point && occupant.is_none_or(|reg| may_replace && !self.liveness.is_live(reg, point))
    }

    /// Records the operands' places, if the sources are fine where they are and the results can go home.
    fn follow_plan(&mut self, inst: &Inst, point: Point) -> bool {
        let (code, plan) = (self.code, self.plan);
        if inst.opcode == Opcode::Copy {
            for (index, part) in inst.use_range().zip(code.function.uses(inst)) {
                self.done.places[index] = part.arg.reg().map_or(Place::NOWHERE, |reg| self.current[reg.index()]);
            }
            let mut fits = true;
            for (index, reg) in inst.def_range().zip(code.function.def_regs(inst)) {
                self.done.places[index] = plan.homes[reg.index()];
                fits &= plan.homes[reg.index()].known().is_some_and(|home| self.claim(home, point, true));
            }
            return fits;
        }
        if !code.function.clobbers(inst).is_empty() {
            return false;
        }
        let has_regs = |operand: &Operand| operand.regs().next().is_some();
        let mut tied = SmallVec::<[_; 2]>::new();
        for source in code.function.sources(inst).filter(has_regs) {
            let Some(first) = self.row(&source, &self.current) else { return false };
            self.record(&source, first);
            if let Some(result) = code.tied_result(inst, &source, self.liveness, point) {
                tied.push((Slot::Def(result), (first, source.parts)));
            }
        }
        let is_early = code.is_early_clobber(inst);
        for result in code.function.results(inst).filter(has_regs) {
            let tied = tied.iter().find(|tie| tie.0 == result.slot).map(|tie| tie.1);
            let Some(first) = tied.map(|(first, _)| first).or_else(|| self.row(&result, &plan.homes)) else {
                return false;
            };
            let is_misplaced = tied.is_some()
                && (result.parts[0].fixed.is_some_and(|(file, index)| Place::register(file, index) != first)
                    || code.class_of(&result) != Some(first.class()));
            let is_tied = |at: usize| tied.and_then(|(_, parts)| parts.get(at)?.arg.reg()).is_some();
            let harms_waiting = writes_all_lanes(inst) && self.waiting.holds(first, result.parts.len());
            let claim = |offset| self.claim(first.plus(offset), point, !is_early || is_tied(offset));
            if is_misplaced || harms_waiting || !(0..result.parts.len()).all(claim) {
                return false;
            }
            self.record(&result, first);
        }
        true
    }

    /// Lets the sources that die go, and the results come.
    fn step(&mut self, inst: &Inst, point: Point) {
        let function = &self.code.function;
        if writes_all_lanes(inst) {
            self.waiting.overwrite(&self.done.places[inst.def_range()]);
        }
        for reg in function.use_regs(inst).filter(|&reg| !self.liveness.is_live(reg, point)) {
            self.vacate(self.current[reg.index()]);
        }
        for (index, part) in inst.def_range().zip(function.defs(inst)) {
            if let Some(reg) = part.arg.reg().filter(|&reg| self.liveness.hull(reg).end > point) {
                self.occupy(reg, self.done.places[index]);
            }
        }
    }
}
