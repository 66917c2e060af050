//! Decides which virtual registers go together.
//!
//! Operands come first, as they must be met: tuples, tied results and accumulators. Those groups are *bundles*. Phis
//! and copies then join bundles wherever their lives allow, the most often run first.

use cranelift_entity::EntityRef;
use wavelift_isa::{Op, Traits};
use wavelift_mir::{Arg, Block, Inst, InstFlags, Liveness, Opcode, Operand, Point, Slot, Span, VReg};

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
        let is_unused = |reg| liveness.hull(reg).end == point;
        for reg in code.function.def_regs(inst).filter(|&reg| is_unused(reg)) {
            // An unused part of a load is still written, at some time before the used parts are read.
            let used = code.function.def_regs(inst).filter(|&other| inst.is(Traits::LOAD) && !is_unused(other));
            let written =
                used.map(|other| liveness.hull(other).end.min(liveness.exit(liveness.defining_block(reg)))).min();
            reserved.prolong(reg, point, written.unwrap_or(point + 1));
        }
        if code.is_early_clobber(inst) {
            for operand in code.function.sources(inst) {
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
    let has_demands = |inst: &Inst| inst.opcode != Opcode::Copy && !inst.flags.contains(InstFlags::PLAIN);
    for (point, inst) in insts_at(code, liveness).filter(|(_, inst)| has_demands(inst)) {
        // Sources come first, so that a tied result can go straight into its source's group.
        let mut tied = None;
        for source in code.function.sources(inst) {
            let Some((offset, first)) = source.regs().next() else { continue };
            bundle(code, &mut groups, &source, (offset, first));
            if let Some(result) = code.tied_result(inst, &source, liveness, point) {
                let result = code.function.operand(inst, Slot::Def(result));
                tied = result
                    .inspect(|result| bundle(code, &mut groups, result, (offset, first)))
                    .map(|result| result.slot);
            }
        }
        for result in code.function.results(inst) {
            if let Some(first) =
                result.regs().next().filter(|_| tied != Some(result.slot) || !is_in_row(&groups, &result))
            {
                bundle(code, &mut groups, &result, first);
            }
        }
    }
    code.function.inputs.iter().for_each(|&(reg, register)| groups.wish(reg, register.index));
    groups
}

fn is_in_row(groups: &Groups, operand: &Operand) -> bool {
    operand.regs().zip(operand.regs().skip(1)).all(|((_, a), (_, b))| groups.distance(a, b) == Some(1))
}

/// Lines an operand's registers up with `anchor`, which is or shares the part at `anchor_offset`.
fn bundle(code: &Code, groups: &mut Groups, operand: &Operand, (anchor_offset, anchor): (usize, VReg)) {
    let width = operand.parts.len();
    if width > 1 {
        groups.frame(anchor, anchor_offset, width, code.alignment(code.classes[anchor], width));
    }
    for (offset, reg) in operand.regs().filter(|&(_, reg)| reg != anchor) {
        groups.join(anchor, reg, offset as i32 - anchor_offset as i32);
    }
    if let Some((_, register)) = operand.parts.get(anchor_offset).and_then(|part| part.fixed) {
        groups.wish(anchor, register);
    }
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
                Opcode::Hardware(Op::V_FMA_F32 | Op::V_FMA_F16 | Op::V_FMA_F64) => {
                    let addend = uses.iter().find(|part| part.slot == Slot::Src(2));
                    addend.into_iter().for_each(|addend| want(0, Affinity::Addend, defs[0].arg, addend.arg));
                }
                _ => {}
            }
        }
    }
    wanted.sort_by_key(|&(depth, affinity, ..)| std::cmp::Reverse((depth, affinity)));
    for (_, affinity, a, b) in wanted {
        // A short encoding is not worth making wide tuples depend on each other.
        let width = |reg| groups.group_of(reg).map_or(1, |group| group.columns.len());
        if affinity != Affinity::Addend || width(a).min(width(b)) == 1 || width(a).max(width(b)) == 2 {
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
