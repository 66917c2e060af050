//! Decides which virtual registers go together.
//!
//! Operands come first, as they must be met: tuples, tied results and accumulators. Those groups are *bundles*. Phis
//! and copies then join bundles wherever their lives allow, the most often run first.

use cranelift_entity::EntityRef;
use wavelift_isa::{Op, Traits};
use wavelift_mir::{Arg, Block, Inst, Liveness, Opcode, Point, Slot, Span, VReg};

use super::groups::Groups;
use crate::code::Code;
use crate::lanes::waiting_during;
use crate::place::Class;

/// The widest access to scratch, in dwords.
const WIDEST_SPILL: usize = 4;

/// Every instruction with its point, in order.
pub fn insts_at<'a>(code: &'a Code, liveness: &'a Liveness) -> impl Iterator<Item = (Point, &'a Inst)> {
    code.function.blocks.iter().flat_map(|(block, data)| (liveness.entry(block) + 1..).zip(&data.insts))
}

/// For how long each value keeps its register from others, which can be longer than it is live.
pub fn reservations(code: &Code, liveness: &Liveness) -> Liveness {
    let mut reserved = liveness.clone();
    for (point, inst) in insts_at(code, liveness) {
        // An unused part of a load is still written, at some time before the used parts are read.
        let is_load = inst.def_count > 1 && inst.is(Traits::LOAD);
        let ends = code.function.def_regs(inst).map(|reg| liveness.hull(reg).end).filter(|&end| end > point);
        let written = is_load.then(|| ends.min()).flatten();
        let written = written.map_or(point + 1, |end| end.min(liveness.exit(liveness.block_at(point))));
        for reg in code.function.def_regs(inst).filter(|&reg| liveness.hull(reg).end == point) {
            reserved.prolong(reg, point, written);
        }
        if code.is_early_clobber(inst) {
            for operand in code.function.operands(inst).filter(|operand| !operand.is_def()) {
                if code.tied_result(inst, &operand, liveness, point).is_none() {
                    operand.regs().for_each(|(_, reg)| reserved.prolong(reg, point, point + 1));
                }
            }
        }
    }
    if code.exposure.endangers_any() {
        reserve_for_waiting_lanes(code, liveness, &mut reserved);
    }
    reserved
}

/// Keeps what waiting lanes hold away from the results that are written in all lanes.
fn reserve_for_waiting_lanes(code: &Code, liveness: &Liveness, reserved: &mut Liveness) {
    let function = &code.function;
    let is_vector = |reg: &VReg| matches!(code.classes[*reg], Class::Vgpr | Class::Agpr);
    let mut add = |reg: VReg, blocks: std::ops::Range<usize>| {
        let (start, end) = (liveness.entry(Block::new(blocks.start)), liveness.exit(Block::new(blocks.end - 1)) + 1);
        reserved.set_spans(reg, &mut [reserved.spans(reg), &[Span { start, end }]].concat());
    };
    for reg in code.regs().filter(is_vector) {
        for pair in liveness.spans(reg).windows(2) {
            let hole = liveness.block_at(pair[0].end - 1).index() + 1..liveness.block_at(pair[1].start).index();
            if code.exposure.endangers(&hole) {
                add(reg, hole);
            }
        }
    }
    for (block, data) in function.blocks.iter().filter(|(_, data)| !data.phis.is_empty()) {
        let waits = data.thread_preds.iter().map(|&pred| waiting_during(function, code.graphs, pred, block));
        if let Some(wait) = waits.filter(|wait| code.exposure.endangers(wait)).min_by_key(|wait| wait.start) {
            data.phis.iter().map(|phi| phi.result).filter(is_vector).for_each(|phi| add(phi, wait.clone()));
        }
    }
}

pub fn bundles<'a>(code: &Code, liveness: &Liveness, reserved: &'a Liveness) -> Groups<'a> {
    let mut groups = Groups::new(reserved, code.reg_count());
    for (point, inst) in insts_at(code, liveness).filter(|(_, inst)| inst.opcode != Opcode::Copy) {
        for operand in code.function.operands(inst) {
            let Some((first_offset, first)) = operand.regs().next() else { continue };
            if operand.parts.len() > 1 {
                let alignment = code.alignment(code.classes[first], operand.parts.len());
                groups.frame(first, first_offset, operand.parts.len(), alignment);
                for (offset, reg) in operand.regs().skip(1) {
                    groups.join(first, reg, (offset - first_offset) as i32);
                }
            }
            if let Some((_, register)) = operand.parts[first_offset].fixed {
                groups.wish(first, register);
            }
            if let Some(result) = code.tied_result(inst, &operand, liveness, point)
                && let Some(result) = code.function.operand(inst, Slot::Def(result))
                && let Arg::Reg(result) = result.parts[0].arg
            {
                groups.join(result, first, first_offset as i32);
            }
        }
    }
    code.function.inputs.iter().for_each(|&(reg, register)| groups.wish(reg, register.index));
    groups
}

/// Why two registers would like to be one, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Affinity {
    /// A multiply-add has a short encoding if it overwrites its addend.
    Addend,
    Copy,
    Phi,
    /// Phis are joined with their inputs from round the loop before those from outside.
    Carried,
}

pub fn coalesce(code: &Code, groups: &mut Groups) {
    let function = &code.function;
    let mut wanted: Vec<(u32, Affinity, VReg, VReg)> = Vec::new();
    let mut want = |depth, affinity, a: Arg, b: Arg| {
        if let (Arg::Reg(a), Arg::Reg(b)) = (a, b)
            && code.classes[a] == code.classes[b]
        {
            wanted.push((depth, affinity, a, b));
        }
    };
    for (block, data) in function.blocks.iter() {
        for phi in &data.phis {
            for (&pred, &input) in data.preds(function.banks[phi.result]).iter().zip(&phi.inputs) {
                let affinity = if pred >= block { Affinity::Carried } else { Affinity::Phi };
                want(function.blocks[pred].loop_depth + 1, affinity, Arg::Reg(phi.result), input);
            }
        }
        for inst in &data.insts {
            let (defs, uses) = (function.defs(inst), function.uses(inst));
            match inst.opcode {
                Opcode::Copy => {
                    let depth = data.loop_depth + 1;
                    defs.iter().zip(uses).for_each(|(to, from)| want(depth, Affinity::Copy, to.arg, from.arg));
                }
                Opcode::Hardware(Op::V_FMA_F32 | Op::V_FMA_F16) => {
                    let addend = uses.iter().find(|part| part.slot == Slot::Src(2));
                    addend.into_iter().for_each(|addend| want(0, Affinity::Addend, defs[0].arg, addend.arg));
                }
                _ => {}
            }
        }
    }
    wanted.sort_by_key(|&(depth, affinity, ..)| std::cmp::Reverse((depth, affinity)));
    for (_, affinity, a, b) in wanted {
        // A short encoding is not worth making two tuples depend on each other.
        let is_tuple = |reg| groups.group_of(reg).is_some_and(|group| group.columns.len() > 1);
        if affinity != Affinity::Addend || !(is_tuple(a) && is_tuple(b)) {
            groups.join(a, b, 0);
        }
    }
    if code.classes.values().any(|&class| class == Class::Scratch) {
        widen_spills(code, groups);
    }
}

/// Puts the slots of neighbouring registers side by side, so that one access moves several.
fn widen_spills(code: &Code, groups: &mut Groups) {
    let function = &code.function;
    let mut blocks: Vec<_> = function.blocks.values().collect();
    blocks.sort_by_key(|block| std::cmp::Reverse(block.loop_depth));
    let mut spills: Vec<(VReg, usize, VReg, VReg)> = Vec::new();
    for copy in blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.opcode == Opcode::Copy) {
        spills.clear();
        for (to, from) in function.defs(copy).iter().zip(function.uses(copy)) {
            let (Arg::Reg(to), Arg::Reg(from)) = (to.arg, from.arg) else { continue };
            let (reg, slot) = if code.classes[to] == Class::Scratch { (from, to) } else { (to, from) };
            if code.classes[slot] == Class::Scratch
                && let Some(group) = groups.group_of(reg)
            {
                spills.push((group.members[0], groups.column_of(reg), reg, slot));
            }
        }
        spills.sort_unstable_by_key(|&(group, column, ..)| (group.index(), column));
        for pair in spills.windows(2) {
            let ((.., low_reg, low_slot), (.., high_reg, high_slot)) = (pair[0], pair[1]);
            let width = |slot| groups.group_of(slot).map_or(1, |group| group.columns.len());
            if groups.distance(low_reg, high_reg) == Some(1) && width(low_slot) + width(high_slot) <= WIDEST_SPILL {
                groups.join(low_slot, high_slot, 1);
            }
        }
    }
}
