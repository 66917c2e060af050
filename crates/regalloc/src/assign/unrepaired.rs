//! The usual case, in which the plan is whole and every value stays at home.
//!
//! The plan has then proved that no two values meet, so nothing needs to know what is in which register.

use cranelift_entity::EntityRef;

use wavelift_mir::{Arg, Bank, Inst, InstFlags, Opcode, Point, Slot};

use super::{Assigner, Move, Source};
use crate::place::{PerClass, Place};

impl Assigner<'_> {
    /// Returns whether that worked. If not, it has left some moves and places behind.
    pub(super) fn stay_at_home(&mut self) -> bool {
        let (code, homes) = (self.code, &self.plan.homes);
        if self.plan.misfits != PerClass::default() || code.exposure.endangers_any() {
            return false;
        }
        for &(reg, register) in &code.function.inputs {
            let arrival = Place::register(register.file, register.index);
            if let Some(to) = homes[reg.index()].known().filter(|&home| home != arrival) {
                self.count(arrival);
                self.done.moves.push((0, Move { to, from: Source::Place(arrival) }));
            }
        }
        for (block, data) in code.function.blocks.iter() {
            if !(self.liveness.entry(block) + 1..).zip(&data.insts).all(|(point, inst)| self.is_at_home(inst, point)) {
                return false;
            }
            for bank in [Bank::Scalar, Bank::Vector] {
                for &edge in code.graphs[bank].edges(block) {
                    let point = self.point_on(block, edge, bank);
                    for (phi, input) in code.function.phi_inputs(edge, bank) {
                        let (to, from) = (homes[phi.index()], Source::of(input, |reg| Some(homes[reg.index()])));
                        self.done.moves.extend(
                            from.filter(|&from| from != Source::Place(to)).map(|from| (point, Move { to, from })),
                        );
                    }
                }
            }
        }
        true
    }

    /// Records the operands' places, and says whether they meet the instruction's demands.
    fn is_at_home(&mut self, inst: &Inst, point: Point) -> bool {
        let (code, homes) = (self.code, &self.plan.homes);
        let range = inst.def_range().start..inst.use_range().end;
        for (place, part) in self.done.places[range.clone()].iter_mut().zip(&code.function.parts[range]) {
            if let Arg::Reg(reg) = part.arg {
                *place = homes[reg.index()];
            }
        }
        if inst.opcode == Opcode::Copy || inst.flags.contains(InstFlags::PLAIN) {
            return true;
        }
        for operand in code.function.operands(inst).filter(|operand| operand.regs().next().is_some()) {
            let Some(first) = self.row(&operand, homes) else { return false };
            self.record(&operand, first);
            let result = code.tied_result(inst, &operand, self.liveness, point);
            let result = result.and_then(|result| code.function.operand(inst, Slot::Def(result)));
            if result.is_some_and(|result| self.done.places[result.first_part] != first) {
                return false;
            }
        }
        code.function.clobbers(inst).is_empty()
    }
}
