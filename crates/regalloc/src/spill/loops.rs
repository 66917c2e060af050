//! Which values from outside a loop keep their registers while it runs.
//!
//! The loop's own values come first, since spilling one costs a store as well as a load in every iteration. What they
//! leave goes to the outside values that would cost most to fetch.

use cranelift_entity::EntityRef;
use wavelift_mir::{Liveness, Loop, Span, VReg};

use super::Spiller;
use crate::assign::NoRoom;
use crate::code::{Code, loop_weight};
use crate::place::Class;
use crate::pressure::Pressure;

/// No more uses than this are counted for one value and one loop.
const USES_WEIGHED: usize = 8;
/// How much more a load costs than an instruction that recomputes a value.
const LOAD_COST: u64 = 8;

/// What a loop asks of the class, before spilling.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    peak: usize,
    /// The values from outside, which are live throughout.
    through: usize,
    /// The most that one instruction needs for its operands.
    widest: usize,
    has_inner_loops: bool,
}

/// By loop header.
pub fn demands(code: &Code, liveness: &Liveness, pressure: &Pressure, class: Class, limit: usize) -> Vec<Demand> {
    let (function, graph) = (&code.function, &code.graphs[class.bank()]);
    let mut demands = vec![Demand::default(); function.blocks.len()];
    for (block, data) in function.blocks.iter().rev().filter(|(_, data)| data.holds(class.bank())) {
        let Some(inner) = graph.innermost_loop(block) else { continue };
        let (demand, entry) = (&mut demands[inner.header.index()], liveness.entry(block));
        demand.peak = demand.peak.max(pressure.at(entry, class) as usize);
        for (point, inst) in (entry + 1..).zip(&data.insts) {
            let clobbered = code.clobbered_below(inst, class, limit);
            let extra = clobbered + code.extra_registers(inst, liveness, point, class);
            demand.peak = demand.peak.max(pressure.at(point - 1, class) as usize + extra);
            let regs = function.def_regs(inst).chain(function.use_regs(inst));
            demand.widest = demand.widest.max(clobbered + regs.filter(|&reg| code.classes[reg] == class).count());
        }
        if block == inner.header {
            let phis = data.phis.iter().filter(|phi| code.classes[phi.result] == class).count();
            demand.through = pressure.at(entry, class) as usize - phis;
            let Demand { peak, widest, .. } = *demand;
            if let Some(outer) = graph.outer_loop(inner).map(|outer| &mut demands[outer.header.index()]) {
                (outer.peak, outer.widest, outer.has_inner_loops) =
                    (outer.peak.max(peak), outer.widest.max(widest), true);
            }
        }
    }
    demands
}

impl Spiller<'_, '_> {
    /// Evicts and reloads at the end of the block before the loop.
    pub(super) fn enter_loop(&mut self, entered: Loop) -> Result<(), NoRoom> {
        let demand = self.demands[entered.header.index()];
        let span = Span { start: self.point, end: self.liveness.exit(entered.latch) + 1 };
        self.loop_header = self.graph.outer_loop(entered).map_or(Default::default(), |outer| outer.header);
        let movable = self.residents.iter().filter(|resident| resident.may_leave(self.loop_header));
        let mut candidates: Vec<VReg> = movable.map(|resident| resident.value).collect();
        let staying = self.residents.len() - candidates.len();
        let has_preheader = self.code.function.blocks[entered.header].preds(self.class.bank()).len() == 2;
        if has_preheader && !demand.has_inner_loops {
            self.add_absent_sources(entered, &mut candidates);
        }
        let depth = self.code.function.blocks[entered.header].loop_depth;
        let benefit = |&value: &VReg| {
            let uses = self.uses.depths(value, span).take(USES_WEIGHED);
            let uses: u64 = uses.map(|at| loop_weight(at.saturating_sub(depth))).sum();
            let cost = self
                .recipe_length(value)
                .filter(|_| !self.recipes.is_root[value.index()])
                .map_or(LOAD_COST * u64::from(self.slot_penalty), |length| length as u64);
            let worth = ((uses + u64::from(self.slot_penalty > 1)) * cost, cost);
            (std::cmp::Reverse(worth), self.uses.next(value, span.start), value)
        };
        candidates.sort_by_cached_key(benefit);

        let own = demand.peak - demand.through;
        let is_crowded = staying + candidates.len() + own > self.limit || demand.through > staying + candidates.len();
        let room = self.limit.saturating_sub(staying + if is_crowded { own.max(demand.widest) } else { own });
        let (kept, dropped) = candidates.split_at(room.min(candidates.len()));
        for &value in dropped {
            if self.name(value).is_some() {
                self.evict(value);
            }
        }
        kept.iter().for_each(|&value| _ = self.hold(value));
        for &value in kept {
            self.fetch(value)?;
        }
        self.flush_reloads();
        // Recomputing may have brought back more than was asked for.
        let strays = self.residents.iter().filter(|resident| !self.is_stuck(resident));
        strays.map(|resident| resident.value).collect::<Vec<_>>().into_iter().for_each(|value| self.evict(value));
        Ok(())
    }

    /// Adds the values from outside that the loop reads and that are in no register.
    fn add_absent_sources(&self, entered: Loop, values: &mut Vec<VReg>) {
        let function = &self.code.function;
        let blocks =
            (entered.header.index()..=entered.latch.index()).map(|index| &function.blocks[EntityRef::new(index)]);
        let sources = blocks.flat_map(|block| &block.insts).flat_map(|inst| function.use_regs(inst));
        let is_outside = |reg| self.liveness.defining_block(reg) < entered.header;
        values.extend(sources.filter(|&reg| self.is_value(reg) && is_outside(reg) && self.name(reg).is_none()));
        values.sort_unstable();
        values.dedup();
    }
}
