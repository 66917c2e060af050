//! Lowers the pressure of one class of registers to a limit.
//!
//! It walks the blocks in layout order with the set of values that are in registers, and when it needs room it evicts
//! the one whose next use is furthest away, as in Belady's rule and Braun and Hack's "Register Spilling and Live-Range
//! Splitting for SSA-Form Programs". An evicted value comes back under a new name: computed again if its recipe's
//! sources are at hand, and otherwise loaded from a slot. Only then is its store put in, where it was first evicted.
//! A phi that is evicted before its first use lives in its slot from the start.
//!
//! Unlike theirs, it never needs a new phi. A name serves only the blocks that its definition dominates, and a value
//! from outside a loop either keeps its register throughout or gives it up before the loop starts.

mod fetch;
mod loops;
mod recipes;
mod uses;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_mir::{Arg, Block, Graph, Inst, InstFlags, Liveness, Point, VReg};

use crate::assign::NoRoom;
use crate::code::Code;
use crate::place::Class;
use crate::pressure::Pressure;
use loops::Demand;
use recipes::{DEEPEST_RECIPE, Recipe, Recipes};
use uses::{NEVER, Uses};

/// Neighbours in a tuple leave together, up to so many, so that one access can move them.
const EVICTED_TOGETHER: usize = 8;
const ABSENT: u32 = u32::MAX;

/// A value in a register.
#[derive(Clone, Copy)]
struct Resident {
    value: VReg,
    name: VReg,
    /// The block that defines the name.
    since: Block,
    is_pinned: bool,
    next_use: Point,
    /// The distance to the next use counts so many times, as the value is that much cheaper to bring back.
    eagerness: u32,
    /// The last point that needs it to stay.
    held_at: Point,
}

impl Resident {
    /// Names from before a loop's header live all the way round it.
    fn may_leave(&self, loop_header: Block) -> bool {
        self.since >= loop_header && !self.is_pinned
    }
}

#[derive(Clone, Copy)]
struct Value {
    /// Its index among the residents.
    resident: u32,
    /// Where its store goes if one is needed: a block, and an index in its new list of instructions.
    store: Option<(Block, u32)>,
    slot: Option<VReg>,
    is_unused_phi: bool,
}

struct Spiller<'a, 'c> {
    code: &'a mut Code<'c>,
    liveness: &'a Liveness,
    graph: &'c Graph,
    class: Class,
    limit: usize,
    /// How many more scalars may be kept live for the sake of vector recipes.
    spare_scalars: u32,
    kept_scalars: Vec<bool>,
    /// How many times worse than usual it is to need a slot.
    slot_penalty: u32,
    uses: Uses,
    recipes: Recipes,
    demands: Vec<Demand>,
    values: Vec<Value>,
    residents: Vec<Resident>,
    /// Residents in a hole of their lives, whose registers others may use meanwhile.
    asleep: Vec<Resident>,
    /// The block that instructions are added to, and the point that they come before.
    block: Block,
    point: Point,
    line: u32,
    /// Of the innermost loop round that block, or else the entry.
    loop_header: Block,
    /// Set while instructions are added inside a glued chain, whose SCC they must leave alone.
    glue: InstFlags,
    /// Copies that are yet to be emitted as one.
    reloads: Vec<(VReg, Arg)>,
}

/// Leaves dead instructions behind, and makes `liveness` stale. If it `shuns_slots`, it stores a value only where none
/// can be computed again.
pub fn spill(
    code: &mut Code,
    liveness: &mut Liveness,
    class: Class,
    limit: u32,
    spare_scalars: u32,
    shuns_slots: bool,
) -> Result<(), NoRoom> {
    let mut recipes = Recipes::new(code, liveness, class);
    if class == Class::Vgpr {
        recipes.keep_roots(code, liveness, class);
    }
    let liveness = &*liveness;
    let mut spiller = Spiller {
        liveness,
        graph: &code.graphs[class.bank()],
        class,
        limit: limit as usize,
        spare_scalars,
        slot_penalty: if shuns_slots { 1 << 16 } else { 1 },
        kept_scalars: vec![false; code.reg_count()],
        uses: Uses::new(code, liveness, &recipes, class),
        recipes,
        demands: loops::demands(code, liveness, &Pressure::new(code, liveness), class, limit as usize),
        values: vec![Value { resident: ABSENT, store: None, slot: None, is_unused_phi: false }; code.reg_count()],
        residents: Vec::new(),
        asleep: Vec::new(),
        block: Block::default(),
        point: 0,
        line: 0,
        loop_header: Block::default(),
        glue: InstFlags::empty(),
        reloads: Vec::new(),
        code,
    };
    for (input, _) in spiller.code.function.inputs.clone() {
        spiller.define(input);
    }
    for block in spiller.code.function.blocks.keys() {
        if spiller.code.function.blocks[block].holds(class.bank()) {
            spiller.walk(block)?;
        }
    }
    spiller.insert_stores();
    Ok(())
}

impl Spiller<'_, '_> {
    fn walk(&mut self, block: Block) -> Result<(), NoRoom> {
        self.enter(block)?;
        let insts = std::mem::take(&mut self.code.function.blocks[block].insts);
        self.code.function.blocks[block].insts.reserve(insts.len() + insts.len() / 8);
        for (point, inst) in (self.liveness.entry(block) + 1..).zip(insts) {
            (self.point, self.line) = (point, inst.line);
            self.instruction(inst)?;
        }
        self.point = self.liveness.exit(block);
        self.leave(block);
        Ok(())
    }

    fn enter(&mut self, block: Block) -> Result<(), NoRoom> {
        self.point = self.liveness.entry(block);
        // What is evicted on entry is stored at the end of the dominator.
        self.block = self.graph.dominator(block);
        self.glue.set(InstFlags::GLUED, self.code.function.blocks[self.block].exit.reads_scc());
        for resident in std::mem::take(&mut self.asleep) {
            // A recipe may have computed it again meanwhile.
            if self.name(resident.value).is_some() {
                self.remove(resident.value);
            }
            self.admit(resident);
        }
        for index in (0..self.residents.len()).rev() {
            let Resident { value, name, since, next_use, .. } = self.residents[index];
            let is_valid = name == value || self.graph.dominates(since, block);
            if !is_valid || self.liveness.hull(value).end <= self.point {
                self.remove(value);
            } else if !self.liveness.is_live(value, self.point) {
                let resident = self.remove(value);
                self.asleep.push(resident);
            } else if next_use <= self.point {
                self.residents[index].next_use = self.uses.next(value, self.point);
            }
        }
        let inner = self.graph.innermost_loop(block);
        if let Some(entered) = inner.filter(|inner| inner.header == block) {
            self.enter_loop(entered)?;
        }
        self.loop_header = inner.map_or(Block::default(), |inner| inner.header);
        let dominator = std::mem::replace(&mut self.block, block);
        for index in 0..self.code.function.blocks[block].phis.len() {
            let phi = self.code.function.blocks[block].phis[index].result;
            self.values[phi.index()].is_unused_phi = true;
            self.define(phi);
        }
        self.block = dominator;
        self.make_room(0)?;
        self.block = block;
        Ok(())
    }

    /// A phi takes each input from wherever it is, so nothing needs a register here.
    fn leave(&mut self, block: Block) {
        for edge in self.graph.edges(block) {
            for index in 0..self.code.function.blocks[edge.to].phis.len() {
                let phi = &self.code.function.blocks[edge.to].phis[index];
                if self.code.function.banks[phi.result] != self.class.bank() {
                    continue;
                }
                let (result, input) = (phi.result, phi.inputs[edge.input as usize]);
                let Some(value) = input.reg().filter(|&reg| self.is_value(reg)) else { continue };
                let has_slot = |reg: VReg| self.values.get(reg.index()).is_some_and(|value| value.slot.is_some());
                let is_in_slot = |reg: VReg| has_slot(reg) && self.values[reg.index()].is_unused_phi;
                let input = match (self.name(value), self.recipes.get(value)) {
                    (Some(_), _) if value == result && is_in_slot(result) => Arg::Reg(self.slot(value)),
                    (Some(_), _) => self.renamed(input),
                    (None, Some(Recipe::Copy(constant @ (Arg::Const(_) | Arg::Undef)))) => constant,
                    (None, _) => Arg::Reg(self.slot(value)),
                };
                self.code.function.blocks[edge.to].phis[index].inputs[edge.input as usize] = input;
            }
        }
    }

    fn instruction(&mut self, inst: Inst) -> Result<(), NoRoom> {
        let mut sources: SmallVec<[VReg; 32]> =
            self.code.function.use_regs(&inst).filter(|&reg| self.is_value(reg)).collect();
        sources.iter().for_each(|&value| _ = self.hold(value));
        self.glue = inst.flags & InstFlags::GLUED;
        for &value in &sources {
            self.fetch(value)?;
        }
        let clobbered = self.code.clobbered_below(&inst, self.class, self.limit);
        self.make_room(clobbered + self.code.extra_registers(&inst, self.liveness, self.point, self.class))?;
        for index in inst.use_range() {
            self.code.function.parts[index].arg = self.renamed(self.code.function.parts[index].arg);
        }
        self.emit(inst);
        for index in 0..sources.len() {
            self.recipes.for_each_root(sources[index], DEEPEST_RECIPE, &mut |root| sources.push(root));
        }
        for &value in &sources {
            let Some(resident) = self.residents.get_mut(self.values[value.index()].resident as usize) else { continue };
            resident.next_use = self.uses.next(value, self.point);
            let is_spent = resident.next_use == NEVER && resident.may_leave(self.loop_header);
            if is_spent || self.liveness.hull(value).end <= self.point {
                self.remove(value);
            } else if !self.liveness.is_live(value, self.point) {
                let resident = self.remove(value);
                self.asleep.push(resident);
            }
        }
        for index in inst.def_range() {
            self.code.function.parts[index].arg.reg().into_iter().for_each(|reg| self.define(reg));
        }
        Ok(())
    }

    /// Whether `reg` is of the class, and is not a name made here.
    fn is_value(&self, reg: VReg) -> bool {
        reg.index() < self.values.len() && self.code.classes[reg] == self.class
    }

    fn name(&self, value: VReg) -> Option<VReg> {
        self.residents.get(self.values[value.index()].resident as usize).map(|resident| resident.name)
    }

    /// `arg` under its present name, if it is in a register. That counts as a use.
    fn renamed(&mut self, arg: Arg) -> Arg {
        let Some(value) = arg.reg().filter(|&reg| self.is_value(reg)) else { return arg };
        let name = self.name(value);
        self.values[value.index()].is_unused_phi &= name != Some(value);
        name.map_or(arg, Arg::Reg)
    }

    /// Keeps a resident in its register for the current point. Returns whether it was held already.
    fn hold(&mut self, value: VReg) -> bool {
        let resident = self.residents.get_mut(self.values[value.index()].resident as usize);
        resident.is_some_and(|resident| std::mem::replace(&mut resident.held_at, self.point) == self.point)
    }

    fn define(&mut self, value: VReg) {
        if self.is_value(value) && self.liveness.hull(value).end > self.point {
            self.admit(self.resident(value, value));
        }
    }

    fn resident(&self, value: VReg, name: VReg) -> Resident {
        let next_use = self.uses.next(value, self.point);
        let eagerness = match self.recipes.get(value) {
            Some(_) if self.lasts_until(value, next_use, DEEPEST_RECIPE) => 256 * self.slot_penalty,
            _ if name != value => 16,
            _ => 2,
        };
        Resident {
            value,
            name,
            since: self.block,
            is_pinned: self.code.is_pinned(value),
            next_use,
            eagerness,
            held_at: NEVER,
        }
    }

    /// Whether what `value` is computed from will still be live at `point`.
    fn lasts_until(&self, value: VReg, point: Point, depth: u32) -> bool {
        let lasts = |source| {
            let is_scalar_operand =
                !self.is_value(source) && self.code.classes[source] == Class::Sgpr && self.spare_scalars > 0;
            is_scalar_operand || self.liveness.hull(source).end >= point || self.lasts_until(source, point, depth - 1)
        };
        depth > 0 && self.recipes.get(value).is_some_and(|recipe| self.recipes.sources(recipe).all(lasts))
    }

    fn admit(&mut self, resident: Resident) {
        self.values[resident.value.index()].resident = self.residents.len() as u32;
        self.residents.push(resident);
    }

    fn remove(&mut self, value: VReg) -> Resident {
        let index = std::mem::replace(&mut self.values[value.index()].resident, ABSENT);
        let resident = self.residents.swap_remove(index as usize);
        if let Some(moved) = self.residents.get(index as usize) {
            self.values[moved.value.index()].resident = index;
        }
        resident
    }

    fn evict(&mut self, value: VReg) {
        if self.remove(value).name == value {
            let index = self.code.function.blocks[self.block].insts.len() as u32;
            self.values[value.index()].store = Some((self.block, index));
        }
    }

    fn make_room(&mut self, wanted: usize) -> Result<(), NoRoom> {
        let (point, header) = (self.point, self.loop_header);
        let may_go = |resident: &&Resident| resident.held_at != point && resident.may_leave(header);
        let worth = |resident: &Resident| {
            (u64::from(resident.next_use.saturating_sub(point)) * u64::from(resident.eagerness), resident.value)
        };
        let excess = (self.residents.len() + wanted).saturating_sub(self.limit);
        if excess > EVICTED_TOGETHER {
            let mut victims: Vec<_> = self.residents.iter().filter(may_go).map(worth).collect();
            victims.sort_unstable();
            victims.iter().rev().take(excess - EVICTED_TOGETHER).for_each(|&(_, victim)| self.evict(victim));
        }
        while self.residents.len() + wanted > self.limit {
            let victim = self.residents.iter().filter(may_go).max_by_key(|resident| worth(resident));
            let victim = *victim.ok_or(NoRoom { class: self.class, line: self.line })?;
            // The values that one instruction reads next leave together, to free a tuple and to share their stores.
            let born = |value| self.liveness.hull(value).start;
            let feeds_phis = self
                .liveness
                .exit(self.liveness.block_at(victim.next_use.min(self.liveness.point_count() as Point - 1)))
                == victim.next_use;
            let is_alike = |other: &&Resident| {
                (other.next_use, other.eagerness) == (victim.next_use, victim.eagerness)
                    && (!feeds_phis || born(other.value) == born(victim.value))
            };
            let mut alike: SmallVec<[VReg; 32]> =
                self.residents.iter().filter(may_go).filter(is_alike).map(|other| other.value).collect();
            alike.sort_unstable();
            alike.iter().rev().take(EVICTED_TOGETHER).for_each(|&value| self.evict(value));
        }
        Ok(())
    }

    /// The slot of a value that has been evicted, with its store moved up if need be to reach the current block.
    fn slot(&mut self, value: VReg) -> VReg {
        let state = &mut self.values[value.index()];
        let home = self.liveness.defining_block(value);
        let (mut block, mut index) = state.store.unwrap_or((home, u32::MAX));
        while block > home && !self.graph.dominates(block, self.block) {
            (block, index) = (self.graph.dominator(block), u32::MAX);
        }
        // Liveness may overestimate, so a value can be evicted in a block that its definition does not reach.
        state.store = Some(if self.graph.dominates(home, block) { (block, index) } else { (home, u32::MAX) });
        *state.slot.get_or_insert_with(|| self.code.new_reg(self.class.slots()))
    }

    fn flush_reloads(&mut self) {
        if !self.reloads.is_empty() {
            let copy = self.code.new_copy(&self.reloads, self.line);
            self.code.function.blocks[self.block].insts.push(Inst { flags: self.glue, ..copy });
            self.reloads.clear();
        }
    }

    fn emit(&mut self, inst: Inst) {
        self.flush_reloads();
        self.code.function.blocks[self.block].insts.push(Inst { flags: inst.flags | self.glue, ..inst });
    }

    fn insert_stores(&mut self) {
        let mut stores = Vec::new();
        for (value, state) in self.values.iter().enumerate().filter(|(_, state)| !state.is_unused_phi) {
            if let (Some(slot), Some((block, index))) = (state.slot, state.store) {
                let index = self.code.function.blocks[block].insts.len().min(index as usize);
                stores.push(((block, index), (slot, Arg::Reg(VReg::new(value)))));
            }
        }
        stores.sort_by_key(|&(site, _)| site);
        let mut copies = Vec::new();
        for stores in stores.chunk_by(|a, b| a.0 == b.0) {
            let ((block, index), pairs) = (stores[0].0, stores.iter().map(|&(_, pair)| pair).collect::<Vec<_>>());
            let line = self.code.function.blocks[block].insts[..index].last().map_or(0, |inst| inst.line);
            copies.push((block, index, self.code.new_copy(&pairs, line)));
        }
        self.code.function.insert(copies);
        for phi in self.code.function.blocks.values_mut().flat_map(|block| &mut block.phis) {
            let state = &self.values[phi.result.index()];
            phi.result = state.slot.filter(|_| state.is_unused_phi).unwrap_or(phi.result);
        }
    }
}
