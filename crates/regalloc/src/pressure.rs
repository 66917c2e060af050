//! How many values of each class are live at each point.

use cranelift_entity::SecondaryMap;
use wavelift_mir::{Liveness, Point, VReg};

use crate::code::Code;
use crate::place::{Class, PerClass};

#[derive(Clone)]
pub struct Pressure {
    /// By point, for each class but scratch.
    live: Vec<[i32; 4]>,
    pub peak: PerClass<u32>,
}

impl Pressure {
    pub fn new(code: &Code, liveness: &Liveness) -> Pressure {
        let mut live = vec![[0; 4]; liveness.point_count() + 1];
        for (reg, &class) in code.classes.iter().filter(|(_, class)| **class != Class::Scratch) {
            for span in liveness.spans(reg) {
                live[span.start as usize][class as usize] += 1;
                live[span.end as usize][class as usize] -= 1;
            }
        }
        let (mut running, mut peak) = ([0; 4], PerClass::<u32>::default());
        for counts in &mut live {
            for class in [Class::Sgpr, Class::Vgpr, Class::Agpr, Class::Lane] {
                running[class as usize] += counts[class as usize];
                peak[class] = peak[class].max(running[class as usize] as u32);
            }
            *counts = running;
        }
        Pressure { live, peak }
    }

    pub fn at(&self, point: Point, class: Class) -> u32 {
        self.live[point as usize][class as usize] as u32
    }

    fn vectors_at(&self, point: Point) -> u32 {
        self.at(point, Class::Vgpr) + self.at(point, Class::Agpr)
    }

    fn peak_point(&self, liveness: &Liveness) -> Point {
        (0..liveness.point_count() as Point).rev().max_by_key(|&point| self.vectors_at(point)).unwrap_or(0)
    }

    /// For each vector register that is live at the peak, the input line that computes it. A phi takes the line of
    /// one of its inputs.
    pub fn live_lines(&self, code: &Code, liveness: &Liveness) -> Vec<u32> {
        let (function, point) = (&code.function, self.peak_point(liveness));
        let mut lines = SecondaryMap::<VReg, u32>::new();
        for inst in function.blocks.values().flat_map(|block| &block.insts) {
            function.defs(inst).iter().filter_map(|part| part.arg.reg()).for_each(|reg| lines[reg] = inst.line);
        }
        for phi in function.blocks.values().flat_map(|block| &block.phis) {
            let inputs = phi.inputs.iter().filter_map(|input| input.reg());
            lines[phi.result] = inputs.map(|reg| lines[reg]).max().unwrap_or(0);
        }
        let vectors = code.classes.iter().filter(|(_, class)| matches!(class, Class::Vgpr | Class::Agpr));
        vectors.filter(|&(reg, _)| liveness.is_live(reg, point)).map(|(reg, _)| lines[reg]).collect()
    }

    /// The most vector registers that are live at once, and the input line where that is first so.
    pub fn vector_peak(&self, code: &Code, liveness: &Liveness) -> (u32, u32) {
        let point = self.peak_point(liveness);
        let block = liveness.block_at(point);
        let insts = &code.function.blocks[block].insts;
        let inst = insts.get((point - liveness.entry(block)).saturating_sub(1) as usize).or(insts.last());
        (self.vectors_at(point), inst.map_or(0, |inst| inst.line))
    }
}
