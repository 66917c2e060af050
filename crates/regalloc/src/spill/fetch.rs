//! Brings evicted values back into registers.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_mir::{Arg, Part, VReg};

use super::recipes::Recipe;
use super::uses::NEVER;
use super::{Resident, Spiller};
use crate::assign::NoRoom;
use crate::place::Class;

/// How many instructions deep a vector may be recomputed. Reading a lane is one instruction, so scalars go one deep.
const DEEPEST_RECIPE: u32 = 2;
/// The registers that a recipe may need for each level: three sources and a result.
const RECIPE_ROOM: usize = 4;

/// The values that a recipe holds in their registers while it runs.
type Borrowed = SmallVec<[VReg; 8]>;

impl Spiller<'_, '_> {
    /// Brings a value into a register, and holds it there for the current point.
    pub(super) fn fetch(&mut self, value: VReg) -> Result<(), NoRoom> {
        if self.name(value).is_some() {
            self.hold(value);
            return Ok(());
        }
        let depth = if self.class == Class::Sgpr { 1 } else { DEEPEST_RECIPE };
        let is_constant = self.recipes.get(value).is_some_and(|recipe| self.recipes.sources(recipe).next().is_none());
        let has_room = || {
            let stuck = self.residents.iter().filter(|resident| self.is_stuck(resident)).count();
            stuck + RECIPE_ROOM.pow(depth) <= self.limit
        };
        if self.can_recompute(value, depth) && (is_constant || has_room()) {
            let mut borrowed = Borrowed::new();
            self.borrow_sources(value, &mut borrowed);
            self.recompute(value, &mut borrowed)?;
            for source in borrowed.into_iter().filter(|&source| source != value) {
                self.residents[self.values[source.index()].resident as usize].held_at = NEVER;
            }
        } else {
            self.make_room(1)?;
            let (name, slot) = (self.code.new_reg(self.class), self.slot(value));
            self.reloads.push((name, Arg::Reg(slot)));
            self.admit(Resident { held_at: self.point, ..self.resident(value, name) });
        }
        Ok(())
    }

    pub(super) fn is_stuck(&self, resident: &Resident) -> bool {
        resident.held_at == self.point || !resident.may_leave(self.loop_header)
    }

    /// Whether `value` follows from what is at hand, in at most `depth` steps.
    pub(super) fn can_recompute(&self, value: VReg, depth: u32) -> bool {
        let Some(recipe) = self.recipes.get(value).filter(|_| depth > 0) else { return false };
        let spoils_scc =
            !self.glue.is_empty() && matches!(recipe, Recipe::Inst(index) if self.recipes.inst(index).0.writes_scc());
        let is_at_hand = |source| match self.code.classes[source] {
            _ if self.is_value(source) => self.name(source).is_some() || self.can_recompute(source, depth - 1),
            Class::Sgpr => self.is_scalar_live(source) || self.spare_scalars > DEEPEST_RECIPE,
            _ => false,
        };
        !spoils_scc && self.recipes.sources(recipe).all(is_at_hand)
    }

    fn is_scalar_live(&self, scalar: VReg) -> bool {
        self.kept_scalars[scalar.index()] || self.liveness.is_live(scalar, self.point)
    }

    /// Holds every resident that computing `value` again will read.
    fn borrow_sources(&mut self, value: VReg, borrowed: &mut Borrowed) {
        for source in
            self.recipes.get(value).into_iter().flat_map(|recipe| self.recipes.sources(recipe)).collect::<Borrowed>()
        {
            if !self.is_value(source) {
                self.spare_scalars = self.spare_scalars.saturating_sub((!self.is_scalar_live(source)).into());
                self.kept_scalars[source.index()] = true;
            } else if let Some(resident) = self.residents.get_mut(self.values[source.index()].resident as usize) {
                borrowed.extend((std::mem::replace(&mut resident.held_at, self.point) != self.point).then_some(source));
            } else {
                self.borrow_sources(source, borrowed);
            }
        }
    }

    fn recompute(&mut self, value: VReg, borrowed: &mut Borrowed) -> Result<VReg, NoRoom> {
        let recipe = self.recipes.get(value).expect("it was found to be recomputable");
        let mut sources = self.recipes.args(recipe);
        for source in &mut sources {
            if let Some(value) = source.reg().filter(|&reg| self.is_value(reg)) {
                let name = self.name(value).map_or_else(|| self.recompute(value, borrowed), Ok)?;
                *source = Arg::Reg(self.read(value, name));
            }
        }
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
        borrowed.push(value);
        self.admit(Resident { held_at: self.point, ..self.resident(value, name) });
        Ok(name)
    }
}
