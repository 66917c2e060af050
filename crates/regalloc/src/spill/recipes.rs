//! The values that are cheaper to compute again than to store and load.

use cranelift_entity::EntityRef;
use wavelift_isa::{Element, Extension, Op, Traits, Unit};
use wavelift_mir::{Arg, Inst, InstFlags, Liveness, Opcode, VReg};

use crate::code::Code;
use crate::place::Class;
use crate::plan::insts_at;

/// A value with a shorter life is never worth a recipe.
const SHORTEST_LIFE: u32 = 4;

#[derive(Clone, Copy)]
pub enum Recipe {
    Copy(Arg),
    /// An instruction with one dword of result, by its index in the list of them.
    Inst(u32),
}

pub struct Recipes {
    by_value: Vec<Option<Recipe>>,
    insts: Vec<(Inst, [Arg; 3])>,
}

impl Recipes {
    pub fn new(code: &Code, liveness: &Liveness, class: Class) -> Recipes {
        let mut recipes = Recipes { by_value: vec![None; code.reg_count()], insts: Vec::new() };
        let function = &code.function;
        for (point, inst) in insts_at(code, liveness) {
            let (defs, uses) = (function.defs(inst), function.uses(inst));
            if inst.opcode == Opcode::Copy {
                for (to, from) in function.def_regs(inst).zip(uses).filter(|(to, _)| code.classes[*to] == class) {
                    recipes.by_value[to.index()] = Some(Recipe::Copy(from.arg));
                }
            } else if let ([result], ..=3) = (defs, uses.len())
                && let Arg::Reg(result) = result.arg
                && code.classes[result] == class
                && liveness.hull(result).end >= point + SHORTEST_LIFE
                && is_repeatable(code, inst, class)
            {
                recipes.by_value[result.index()] = Some(Recipe::Inst(recipes.insts.len() as u32));
                let sources = std::array::from_fn(|index| uses.get(index).map_or(Arg::Undef, |part| part.arg));
                recipes.insts.push((*inst, sources));
            }
        }
        recipes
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
