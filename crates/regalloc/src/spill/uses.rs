//! The points at which each value of one class is read, for asking which is needed last.
//!
//! A root counts as read wherever a value that may be recomputed from it is.

use cranelift_entity::EntityRef;
use wavelift_mir::{Liveness, Point, Span, VReg};

use super::recipes::{DEEPEST_RECIPE, LONG_LIFE, Recipes};
use crate::code::Code;
use crate::place::Class;

pub const NEVER: Point = Point::MAX;

pub struct Uses {
    /// Where each register's points start, and then where the last one's end.
    starts: Vec<u32>,
    /// Each with the loop depth there.
    points: Vec<(Point, u32)>,
}

impl Uses {
    pub fn new(code: &Code, liveness: &Liveness, recipes: &Recipes, class: Class) -> Uses {
        let (function, bank) = (&code.function, class.bank());
        let mut reads: Vec<(VReg, Point, u32)> = Vec::new();
        for (block, data) in function.blocks.iter() {
            let mut read = |reg, point| {
                if code.classes[reg] == class {
                    reads.push((reg, point, data.loop_depth));
                    if liveness.defining_block(reg) != block || point >= liveness.hull(reg).start + LONG_LIFE {
                        let mut read_root = |root| {
                            reads.extend((liveness.hull(root).end >= point).then_some((root, point, data.loop_depth)))
                        };
                        recipes.for_each_root(reg, DEEPEST_RECIPE, &mut read_root);
                    }
                }
            };
            for (point, inst) in (liveness.entry(block) + 1..).zip(&data.insts) {
                function.use_regs(inst).for_each(|reg| read(reg, point));
            }
            let inputs = code.graphs[bank].edges(block).iter().flat_map(|&edge| function.phi_inputs(edge, bank));
            inputs.filter_map(|(_, input)| input.reg()).for_each(|reg| read(reg, liveness.exit(block)));
        }
        let mut starts = vec![0; code.reg_count() + 1];
        reads.iter().for_each(|(reg, ..)| starts[reg.index()] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut points = vec![(0, 0); reads.len()];
        for &(reg, point, depth) in reads.iter().rev() {
            starts[reg.index()] -= 1;
            points[starts[reg.index()] as usize] = (point, depth);
        }
        Uses { starts, points }
    }

    fn after(&self, reg: VReg, point: Point) -> &[(Point, u32)] {
        let all = &self.points[self.starts[reg.index()] as usize..self.starts[reg.index() + 1] as usize];
        &all[all.partition_point(|&(at, _)| at <= point)..]
    }

    pub fn next(&self, reg: VReg, after: Point) -> Point {
        self.after(reg, after).first().map_or(NEVER, |&(point, _)| point)
    }

    /// The loop depths of the uses in `span`, whose first point is no use.
    pub fn depths(&self, reg: VReg, span: Span) -> impl Iterator<Item = u32> {
        self.after(reg, span.start).iter().take_while(move |&&(point, _)| point < span.end).map(|&(_, depth)| depth)
    }
}
