//! Intrinsics that move values between the lanes of a wave.

use wavelift_ir::{Intrinsic, Type, Value};
use wavelift_isa::{Extension, Feature, Op as Hw};
use wavelift_mir::{Arg, Bank, Slot};

use super::Rule;
use crate::emit::{Args, Extras, Src};
use crate::selector::Selector;

impl Selector<'_> {
    /// A constant operand.
    pub fn immediate(&self, value: Value, index: usize) -> Option<u32> {
        self.body.as_constant(*self.body.operands(value).get(index)?).map(|bits| bits as u32)
    }

    pub fn select_lane_operation(&mut self, value: Value, intrinsic: Intrinsic) -> Rule {
        use Intrinsic::*;
        let operands = self.body.operands(value);
        let result = match intrinsic {
            Ballot => self.ballot(value),
            InverseBallot => {
                let mask = self.stored(operands[0]);
                mask.get(..self.out.exec().len())?.iter().map(|&dword| self.out.scalar(dword)).collect()
            }
            Permlane16Swap => self.swap_lanes(value, Hw::V_PERMLANE16_SWAP_B32)?,
            Permlane32Swap => self.swap_lanes(value, Hw::V_PERMLANE32_SWAP_B32)?,
            DsBpermute | DsPermute | DsSwizzle => Args::from_elem(self.through_lds_unit(value, intrinsic)?, 1),
            Readfirstlane | Readlane | Writelane | UpdateDpp | MovDpp | MovDpp8 | Permlane16 | Permlanex16
            | Permlane16Var | Permlanex16Var | Permlane64
                if self.body.ty(value) != Type::I1 =>
            {
                let (source, old) = match intrinsic {
                    UpdateDpp | Permlane16 | Permlanex16 | Permlane16Var | Permlanex16Var => {
                        (operands[1], Some(operands[0]))
                    }
                    Writelane => (operands[0], Some(operands[2])),
                    _ => (operands[0], None),
                };
                let (sources, olds) = (self.dwords(source), old.map(|old| self.dwords(old)));
                let dword =
                    |at: usize| self.move_dword(value, intrinsic, sources[at], olds.as_ref().map(|olds| olds[at]));
                (0..sources.len()).map(dword).collect::<Option<_>>()?
            }
            _ => return None,
        };
        self.define(value, &result);
        Some(())
    }

    /// Exchanges lanes of two registers in place. Returns the new first; the new second is the second result.
    fn swap_lanes(&mut self, value: Value, op: Hw) -> Option<Args> {
        let [first, second] = [0, 1].map(|index| {
            // An undefined operand still needs a register of its own.
            let dword = Some(self.word(self.body.operand(value, index))).filter(|&dword| dword != Arg::Undef);
            self.out.in_bank(dword.unwrap_or(Arg::Const(0)), Bank::Vector)
        });
        let (results, mut inst) = (self.out.new_regs(Bank::Vector, 2), self.out.begin(op));
        inst.mods.op_sel = (self.immediate(value, 2)? | self.immediate(value, 3)? << 1) as u8;
        let slots = [Slot::Def(0), Slot::Def(1), Slot::Src(0), Slot::Src(1)];
        for (slot, dword) in slots.into_iter().zip([results[0], results[1], second, first]) {
            self.out.add(&mut inst, slot, &[dword]);
        }
        self.out.push(inst);
        self.second_results.insert(value, results[1].into());
        Some(Args::from_elem(results[0], 1))
    }

    fn ballot(&mut self, value: Value) -> Args {
        let mask = self.active_lanes_of(self.body.operand(value, 0));
        let mut dwords: Args = if mask == self.out.exec() { self.out.read_exec() } else { mask }.args().into();
        dwords.resize(self.body.ty(value).dwords() as usize, Arg::Const(0));
        dwords
    }

    fn move_dword(&mut self, value: Value, intrinsic: Intrinsic, source: Arg, old: Option<Arg>) -> Option<Arg> {
        use Intrinsic::*;
        let mut scalar_operand = |index| -> Src {
            let dword = self.word(self.body.operand(value, index));
            let dword = self.out.scalar(dword);
            dword
                .constant()
                .filter(|_| matches!(intrinsic, Readlane | Writelane))
                .map_or(dword, |lane| Arg::Const(lane % 64))
                .into()
        };
        let mut extras = Extras { old: old.map(Src::from), ..Extras::default() };
        let (op, srcs): (_, &[Src]) = match intrinsic {
            Readfirstlane => return Some(self.out.scalar(source)),
            Readlane if !matches!(source, Arg::Reg(_)) => return Some(source),
            Readlane => (Hw::V_READLANE_B32, &[source.into(), scalar_operand(1)]),
            Writelane => {
                let lane = scalar_operand(1);
                return Some(self.write_lane(source, lane.low(), old?));
            }
            Permlane64 => (Hw::V_PERMLANE64_B32, &[source.into()]),
            Permlane16 | Permlanex16 => {
                let srcs = [source.into(), scalar_operand(2), scalar_operand(3)];
                extras.op_sel = (self.immediate(value, 4)? | self.immediate(value, 5)? << 1) as u8;
                // With both bits set every active lane is written.
                extras.old = extras.old.filter(|_| extras.op_sel & 1 == 0);
                (if intrinsic == Permlane16 { Hw::V_PERMLANE16_B32 } else { Hw::V_PERMLANEX16_B32 }, &{ srcs })
            }
            Permlane16Var | Permlanex16Var => {
                extras.op_sel = (self.immediate(value, 3)? | self.immediate(value, 4)? << 1) as u8;
                let op = if intrinsic == Permlane16Var { Hw::V_PERMLANE16_VAR_B32 } else { Hw::V_PERMLANEX16_VAR_B32 };
                (op, &[source.into(), self.src(self.body.operand(value, 2))])
            }
            MovDpp8 => {
                let [first, second, third, _] =
                    self.immediate(value, 1).filter(|_| self.out.target.has(Feature::DPP8))?.to_le_bytes();
                extras.extension = Extension::Dpp8 { lanes: [first, second, third], fetch_inactive: false };
                (Hw::V_MOV_B32, &[source.into()])
            }
            _ => {
                (extras.extension, extras.old) = self.dpp_pattern(value, old.unwrap_or(source))?;
                (Hw::V_MOV_B32, &[source.into()])
            }
        };
        Some(self.out.valu_with(op, srcs, extras).0.low())
    }

    /// The pattern of a DPP intrinsic, and the old value if some lane may keep it.
    pub fn dpp_pattern(&self, value: Value, old: Arg) -> Option<(Extension, Option<Src>)> {
        let first = self.body.operands(value).len() - 4;
        let control = self.immediate(value, first)? as u16;
        let [row_mask, bank_mask, bound] =
            [1, 2, 3].map(|index| self.immediate(value, first + index).unwrap_or(0) as u8 & 15);
        let extension =
            Extension::Dpp { control, row_mask, bank_mask, bound_control: bound == 1, fetch_inactive: false };
        let writes_all = row_mask & bank_mask == 15 && bound == 1;
        self.out.target.supports_dpp_control(control).then_some((extension, (!writes_all).then_some(old.into())))
    }

    fn write_lane(&mut self, source: Arg, lane: Arg, old: Arg) -> Arg {
        let (source, old) = (self.out.tuple(&[source], Bank::Scalar)[0], self.out.in_bank(old, Bank::Vector));
        let (result, uses_m0) = (self.out.new_regs(Bank::Vector, 1), !self.out.fit_bus(&[source, lane]));
        if uses_m0 {
            self.out.set_m0(lane);
        }
        let mut inst = self.out.begin(Hw::V_WRITELANE_B32);
        inst.flags.set(wavelift_mir::InstFlags::GLUED, uses_m0);
        self.out.add(&mut inst, Slot::Def(0), &result);
        self.out.add(&mut inst, Slot::Src(0), &[source]);
        self.out.add(&mut inst, Slot::Src(1), &[if uses_m0 { Arg::M0 } else { lane }]);
        if old != Arg::Undef {
            self.out.add(&mut inst, Slot::Old(0), &[old]);
        }
        self.out.push(inst);
        result[0]
    }

    /// The permutes that use the LDS crossbar but no LDS memory.
    fn through_lds_unit(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Arg> {
        let (op, count, imm) = match intrinsic {
            Intrinsic::DsBpermute => (Hw::DS_BPERMUTE_B32, 2, 0),
            Intrinsic::DsPermute => (Hw::DS_PERMUTE_B32, 2, 0),
            _ => (Hw::DS_SWIZZLE_B32, 1, self.immediate(value, 1)? & 0xffff),
        };
        let operands = &self.body.operands(value)[..count];
        let in_vgpr = |&operand: &Value| self.out.tuple(&self.stored(operand), Bank::Vector)[0];
        let srcs: Args = operands.iter().map(in_vgpr).collect();
        let (result, mut inst) = (self.out.new_regs(Bank::Vector, 1), self.out.begin(op));
        inst.mods.imm = imm as i32;
        self.out.add(&mut inst, Slot::Def(0), &result);
        (0..).zip(srcs).for_each(|(index, src)| self.out.add(&mut inst, Slot::Src(index), &[src]));
        self.out.push(inst);
        Some(result[0])
    }
}
