//! The values that are cheaper to compute again than to store and load.
//!
//! Kernels hold dozens of addresses that each follow from the same few values in a step or two. Those *roots* have
//! often died by the time that an address is evicted, so their lives are stretched to cover their dependants'.

use cranelift_entity::EntityRef;
use wavelift_isa::{Element, Extension, Op, Traits, Unit};
use wavelift_mir::{Arg, Bank, Inst, InstFlags, Liveness, Opcode, Point, Span, VReg};

use crate::code::Code;
use crate::place::Class;
use crate::plan::insts_at;

/// A value with a shorter life is seldom evicted, and keeps no root alive.
pub const LONG_LIFE: u32 = 48;
/// A root is kept alive for no fewer values than this.
const FEWEST_DEPENDANTS: u32 = 3;
/// How many instructions deep a vector may be recomputed.
pub const DEEPEST_RECIPE: u32 = 3;

#[derive(Clone, Copy)]
pub enum Recipe {
    Copy(Arg),
    /// An instruction with one dword of result, by its index in the list of them.
    Inst(u32),
}

pub struct Recipes {
    by_value: Vec<Option<Recipe>>,
    insts: Vec<(Inst, [Arg; 3])>,
    /// The values that have a recipe, in the order of their definitions.
    order: Vec<VReg>,
    pub is_root: Vec<bool>,
}

impl Recipes {
    pub fn new(code: &Code, liveness: &Liveness, class: Class) -> Recipes {
        let (by_value, is_root) = (vec![None; code.reg_count()], vec![false; code.reg_count()]);
        let mut recipes = Recipes { by_value, insts: Vec::new(), order: Vec::new(), is_root };
        let function = &code.function;
        for (_, inst) in insts_at(code, liveness) {
            let (defs, uses) = (function.defs(inst), function.uses(inst));
            if inst.opcode == Opcode::Copy {
                for (to, from) in function.def_regs(inst).zip(uses).filter(|(to, _)| code.classes[*to] == class) {
                    recipes.by_value[to.index()] = Some(Recipe::Copy(from.arg));
                    recipes.order.push(to);
                }
            } else if let ([result], ..=3) = (defs, uses.len())
                && let Arg::Reg(result) = result.arg
                && code.classes[result] == class
                && is_repeatable(code, inst, class)
            {
                recipes.by_value[result.index()] = Some(Recipe::Inst(recipes.insts.len() as u32));
                let sources = std::array::from_fn(|index| uses.get(index).map_or(Arg::Undef, |part| part.arg));
                recipes.order.push(result);
                recipes.insts.push((*inst, sources));
            }
        }
        if class.bank() == Bank::Vector {
            recipes.drop_expired(code, liveness);
        }
        recipes
    }

    /// Lanes may leave a loop at different times, each with what it last computed, while a scalar holds only the value
    /// of the last iteration of all. So a recipe that reads a loop's scalar, however indirectly, is good in that loop
    /// alone, and a value that outlives the loop must do without.
    fn drop_expired(&mut self, code: &Code, liveness: &Liveness) {
        let graph = &code.graphs[Bank::Scalar];
        let mut good_until = vec![Point::MAX; code.reg_count()];
        for &value in &self.order {
            let until = |source: VReg| match code.classes[source].bank() {
                Bank::Vector => good_until[source.index()],
                Bank::Scalar => {
                    let innermost = graph.innermost_loop(liveness.defining_block(source));
                    let mut loops = std::iter::successors(innermost, |&inner| graph.outer_loop(inner));
                    let shared = loops.find(|around| around.latch >= liveness.defining_block(value));
                    shared.map_or(Point::MAX, |around| liveness.exit(around.latch) + 1)
                }
            };
            let sources = self.get(value).into_iter().flat_map(|recipe| self.sources(recipe));
            match sources.map(until).min().unwrap_or(Point::MAX) {
                end if liveness.hull(value).end <= end => good_until[value.index()] = end,
                _ => self.by_value[value.index()] = None,
            }
        }
    }

    /// Finds the roots, and stretches their lives.
    pub fn keep_roots(&mut self, code: &Code, liveness: &mut Liveness, class: Class) {
        #[derive(Clone, Copy, Default)]
        struct Dependants {
            count: u32,
            end: Point,
            depth: u32,
        }
        let mut dependants = vec![Dependants::default(); code.reg_count()];
        for &value in self.order.iter().rev() {
            let (hull, theirs) = (liveness.hull(value), dependants[value.index()]);
            let is_long =
                hull.end - hull.start >= LONG_LIFE || hull.end > liveness.exit(liveness.defining_block(value));
            let passed_on = if theirs.count < FEWEST_DEPENDANTS && theirs.depth < DEEPEST_RECIPE {
                theirs
            } else {
                Dependants::default()
            };
            let (count, end) = (passed_on.count + u32::from(is_long), passed_on.end.max(hull.end));
            for source in self.get(value).into_iter().flat_map(|recipe| self.sources(recipe)) {
                if count > 0 && code.classes[source] == class {
                    let known = &mut dependants[source.index()];
                    *known = Dependants {
                        count: known.count + count,
                        end: known.end.max(end),
                        depth: known.depth.max(passed_on.depth + 1),
                    };
                }
            }
        }
        for (root, Dependants { end, .. }) in
            code.regs().zip(dependants).filter(|(_, of)| of.count >= FEWEST_DEPENDANTS)
        {
            let hull = liveness.hull(root);
            liveness.set_spans(root, &mut vec![Span { end: end.max(hull.end), ..hull }]);
            self.is_root[root.index()] = true;
        }
    }

    /// Calls `visit` with each root that computing `value` again would read.
    pub fn for_each_root(&self, value: VReg, depth: u32, visit: &mut impl FnMut(VReg)) {
        for source in self.get(value).filter(|_| depth > 0).into_iter().flat_map(|recipe| self.sources(recipe)) {
            if self.is_root[source.index()] { visit(source) } else { self.for_each_root(source, depth - 1, visit) }
        }
    }

    pub fn get(&self, value: VReg) -> Option<Recipe> {
        self.by_value[value.index()]
    }

    /// The instruction of a recipe, and its sources as they were before any renaming.
    pub fn inst(&self, index: u32) -> (Inst, [Arg; 3]) {
        self.insts[index as usize]
    }

    pub fn args(&self, recipe: Recipe) -> [Arg; 3] {
        match recipe {
            Recipe::Copy(source) => [source, Arg::Undef, Arg::Undef],
            Recipe::Inst(index) => self.inst(index).1,
        }
    }

    pub fn sources(&self, recipe: Recipe) -> impl Iterator<Item = VReg> + use<> {
        self.args(recipe).into_iter().filter_map(Arg::reg)
    }
}

/// Whether `inst` is quick, and gives the same result in each lane under any mask and in any mode.
fn is_repeatable(code: &Code, inst: &Inst, class: Class) -> bool {
    const UNSTEADY: Traits = Traits::READS_SCC.union(Traits::READS_M0).union(Traits::CROSS_LANE);
    let unit = if class == Class::Sgpr { Unit::ScalarAlu } else { Unit::VectorAlu };
    let Some(op) = inst.op().filter(|op| op.unit() == unit && !op.is(UNSTEADY)) else { return false };
    let info = op.info();
    let is_integer =
        info.defs.iter().chain(&info.srcs).flatten().all(|ty| !ty.is_float() && ty.element != Element::Mask);
    let is_plain = |part: &wavelift_mir::Part| {
        matches!(part.arg, Arg::Reg(_) | Arg::Const(_)) && part.fixed.is_none() && inst.tied_result(part.slot).is_none()
    };
    (is_integer || op == Op::V_CNDMASK_B32)
        && (unit == Unit::VectorAlu || !op.is(Traits::READS_EXEC))
        && matches!(inst.mods.extension, Extension::None | Extension::Sdwa { .. })
        && !inst.flags.contains(InstFlags::GLUED)
        && !code.function.has_effect(inst)
        && code.function.uses(inst).iter().all(is_plain)
}
