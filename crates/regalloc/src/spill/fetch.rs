//! Brings evicted values back into registers.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_mir::{Arg, Part, VReg};

use super::recipes::{DEEPEST_RECIPE, Recipe};
use super::uses::NEVER;
use super::{Resident, Spiller};
use crate::assign::NoRoom;
use crate::place::Class;

/// The most instructions and loads that may stand in for one reload of a vector.
const LONGEST_RECIPE: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    /// It is in a register, and has to stay there.
    Hold,
    /// It is a scalar that a vector's recipe reads.
    KeepAlive,
    Load,
    Compute,
}

/// How to get a value: its sources first.
type Steps = SmallVec<[(Action, VReg); 12]>;

impl Spiller<'_, '_> {
    /// Brings a value into a register, and holds it there for the current point.
    pub(super) fn fetch(&mut self, value: VReg) -> Result<(), NoRoom> {
        if self.name(value).is_some() {
            self.hold(value);
            return Ok(());
        }
        let has_room = |steps: &Steps| {
            let stuck = || self.residents.iter().filter(|resident| self.is_stuck(resident)).count();
            steps.len() == 1 || stuck() + steps.len() <= self.limit
        };
        let Some(mut steps) = self.recipe_steps(value).filter(has_room) else { return self.reload(value) };
        steps.retain(|&mut (action, source)| action != Action::Hold || !self.hold(source));
        for &(action, source) in &steps {
            match action {
                Action::Hold => {}
                Action::KeepAlive => {
                    self.kept_scalars[source.index()] = true;
                    self.spare_scalars = self.spare_scalars.saturating_sub(1);
                }
                Action::Load => self.reload(source)?,
                Action::Compute => self.recompute(source)?,
            }
        }
        for &(_, source) in steps.iter().filter(|&&(action, source)| action != Action::KeepAlive && source != value) {
            self.residents[self.values[source.index()].resident as usize].held_at = NEVER;
        }
        Ok(())
    }

    pub(super) fn is_stuck(&self, resident: &Resident) -> bool {
        resident.held_at == self.point || !resident.may_leave(self.loop_header)
    }

    /// How many instructions would compute `value` from what is at hand, if that beats loading it.
    pub(super) fn recipe_length(&self, value: VReg) -> Option<usize> {
        self.recipe_steps(value).map(|steps| length(&steps))
    }

    fn recipe_steps(&self, value: VReg) -> Option<Steps> {
        // Reading a lane is one instruction, so a scalar's recipe has to be no longer.
        let longest = if self.class == Class::Sgpr { 1 } else { LONGEST_RECIPE };
        [false, true].into_iter().find_map(|loads_roots| {
            let mut steps = Steps::new();
            (self.add_steps(value, DEEPEST_RECIPE, loads_roots, &mut steps) && length(&steps) <= longest)
                .then_some(steps)
        })
    }

    /// Adds nothing if it fails.
    fn add_steps(&self, value: VReg, depth: u32, loads_roots: bool, steps: &mut Steps) -> bool {
        let Some(recipe) = self.recipes.get(value).filter(|_| depth > 0) else { return false };
        if !self.glue.is_empty() && matches!(recipe, Recipe::Inst(index) if self.recipes.inst(index).0.writes_scc()) {
            return false;
        }
        let known = steps.len();
        for source in self.recipes.sources(recipe) {
            let is_scalar = !self.is_value(source) && self.code.classes[source] == Class::Sgpr;
            let is_live = || self.kept_scalars[source.index()] || self.liveness.is_live(source, self.point);
            let action = match self.is_value(source) {
                _ if steps.iter().any(|&(_, other)| other == source) || (is_scalar && is_live()) => continue,
                false if is_scalar && self.spare_scalars > DEEPEST_RECIPE => Action::KeepAlive,
                true if self.name(source).is_some() => Action::Hold,
                // One load of a root serves many of its dependants.
                true if loads_roots
                    && self.recipes.is_root[source.index()]
                    && self.values[source.index()].store.is_some() =>
                {
                    Action::Load
                }
                true if self.add_steps(source, depth - 1, loads_roots, steps) => continue,
                _ => {
                    steps.truncate(known);
                    return false;
                }
            };
            steps.push((action, source));
        }
        steps.push((Action::Compute, value));
        true
    }

    fn admit_held(&mut self, value: VReg, name: VReg) {
        self.admit(Resident { held_at: self.point, ..self.resident(value, name) });
    }

    fn reload(&mut self, value: VReg) -> Result<(), NoRoom> {
        self.make_room(1)?;
        let (name, slot) = (self.code.new_reg(self.class), self.slot(value));
        self.reloads.push((name, Arg::Reg(slot)));
        self.admit_held(value, name);
        Ok(())
    }

    /// The recipe's sources must be held.
    fn recompute(&mut self, value: VReg) -> Result<(), NoRoom> {
        let recipe = self.recipes.get(value).expect("only values with recipes are computed");
        let sources = self.recipes.args(recipe).map(|source| self.renamed(source));
        self.make_room(1)?;
        let name = self.code.new_reg(self.class);
        match recipe {
            Recipe::Copy(Arg::Reg(_)) => {
                let copy = self.code.new_copy(&[(name, sources[0])], self.line);
                self.emit(copy);
            }
            Recipe::Copy(constant) => self.reloads.push((name, constant)),
            Recipe::Inst(index) => {
                let (inst, _) = self.recipes.inst(index);
                let (result, uses) = (self.code.function.defs(&inst)[0], self.code.function.uses(&inst));
                let uses: SmallVec<[Part; 3]> =
                    uses.iter().zip(sources).map(|(&part, arg)| Part { arg, ..part }).collect();
                let repeat = self.code.function.with_parts(inst, [Part { arg: Arg::Reg(name), ..result }], uses);
                self.code.repeats.push((repeat.first_part, self.code.origin(&inst)));
                self.emit(repeat);
            }
        }
        self.admit_held(value, name);
        Ok(())
    }
}

fn length(steps: &Steps) -> usize {
    steps.iter().filter(|(action, _)| matches!(action, Action::Load | Action::Compute)).count()
}
