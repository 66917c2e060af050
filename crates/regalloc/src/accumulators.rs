//! Moves values to AGPRs for life, when the VGPRs are too few.
//!
//! Matrix instructions, loads and stores can use AGPRs as they are; every other instruction needs a copy. Values that
//! must share a file form a *web*: an accumulator with its phis, say, or a tile that is loaded and multiplied. The webs
//! that relieve the most for the fewest copies go first, until the rest fits. The spiller uses the AGPRs left over.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavelift_isa::{Accepts, Unit};
use wavelift_mir::{Arg, Block, Inst, Liveness, Opcode, Operand, Point, Slot, Span, VReg};

use crate::code::{Code, accumulator, loop_weight};
use crate::place::{Class, PerClass};
use crate::pressure::Pressure;

/// Webs that are turned down may together take this many passes over the function.
const REJECTED_PASSES: usize = 256;
/// The VGPRs that are worth freeing beyond need, by webs that take at most one copy for so many direct accesses.
const HEADROOM: i32 = 32;
const FREE_SHARE: u64 = 8;
/// For how many instructions a copy in a VGPR is used again.
const COPY_REACH: usize = 16;

#[derive(Clone, Default)]
struct Web {
    spans: Vec<Span>,
    /// The copies that it needs in AGPRs, and about those that it would need as a spilled value, by loop weight.
    copies: u64,
    accesses: u64,
    /// The points of too high a pressure that its members cover.
    relief: u64,
}

struct Webs(Vec<u32>);

impl Webs {
    fn find(&mut self, reg: VReg) -> usize {
        let mut at = reg.index();
        while self.0[at] as usize != at {
            self.0[at] = self.0[self.0[at] as usize];
            at = self.0[at] as usize;
        }
        at
    }

    fn unite(&mut self, mut regs: impl Iterator<Item = VReg>) {
        let Some(root) = regs.next().map(|first| self.find(first)) else { return };
        for reg in regs {
            let other = self.find(reg);
            self.0[other] = root as u32;
        }
    }
}

fn takes_agprs(code: &Code, inst: &Inst, slot: Slot) -> bool {
    let Some(encoding) = inst.op().and_then(|op| code.target.encoding(op)) else { return inst.opcode == Opcode::Copy };
    let accepts = match slot {
        Slot::Def(index) | Slot::Old(index) => encoding.defs[usize::from(index)],
        Slot::Src(index) => encoding.srcs[usize::from(index)],
    };
    accepts.contains(Accepts::VGPR | Accepts::AGPR)
}

fn find_webs(code: &Code) -> Webs {
    let mut webs = Webs((0..code.reg_count() as u32).collect());
    for block in code.function.blocks.values() {
        for phi in block.phis.iter().filter(|phi| code.classes[phi.result] == Class::Vgpr) {
            webs.unite(phi.inputs.iter().filter_map(|input| input.reg()).chain([phi.result]));
        }
        for inst in
            block.insts.iter().filter(|inst| inst.unit().is_some_and(|unit| unit == Unit::Matrix || unit.is_memory()))
        {
            // All of an instruction's data is in one file, except that a matrix product's factors are free.
            let is_factor =
                |operand: &Operand| !operand.is_def() && accumulator(inst).is_some_and(|slot| slot != operand.slot);
            let data = || code.function.operands(inst).filter(|operand| takes_agprs(code, inst, operand.slot));
            data().filter(is_factor).for_each(|factor| webs.unite(factor.regs().map(|(_, reg)| reg)));
            webs.unite(
                data().filter(|operand| !is_factor(operand)).flat_map(|operand| operand.regs()).map(|(_, reg)| reg),
            );
        }
    }
    webs
}

/// Leaves the pressure of the AGPRs within their limit. Returns whether it moved anything.
pub fn choose_files(code: &mut Code, liveness: &Liveness, pressure: &Pressure, limits: PerClass<u32>) -> bool {
    let mut ids = find_webs(code);
    let points = 0..liveness.point_count() as Point;
    let mut excess: Vec<i32> =
        points.map(|at| pressure.at(at, Class::Vgpr) as i32 - limits[Class::Vgpr] as i32 + HEADROOM).collect();
    let mut webs = weigh_webs(code, liveness, &excess, &mut ids);
    let mut order: Vec<usize> =
        (0..webs.len()).filter(|&id| webs[id].relief > 0 && webs[id].copies < webs[id].accesses).collect();
    order.sort_by_key(|&id| ((webs[id].copies << 10) / webs[id].relief, std::cmp::Reverse(webs[id].relief)));

    let mut room = vec![limits[Class::Agpr] as i32; excess.len()];
    let (mut is_chosen, mut patience) = (vec![false; webs.len()], REJECTED_PASSES * excess.len());
    for id in order {
        let spans = std::mem::take(&mut webs[id].spans);
        let ranges = || spans.iter().map(|span| span.start as usize..span.end as usize);
        let add = |counts: &mut [i32], change| {
            ranges().for_each(|range| counts[range].iter_mut().for_each(|at| *at += change))
        };
        // A web that is all but free goes sooner, to leave the scheduler some VGPRs.
        let is_free = webs[id].copies * FREE_SHARE <= webs[id].accesses;
        let tolerated = if is_free { 0 } else { HEADROOM };
        add(&mut room, -1);
        is_chosen[id] = ranges().any(|range| excess[range].iter().any(|&excess| excess > tolerated))
            && ranges().all(|range| room[range].iter().all(|&room| room >= 0));
        if is_chosen[id] {
            add(&mut excess, -1);
            continue;
        }
        add(&mut room, 1);
        let Some(left) = patience.checked_sub(ranges().map(|range| range.len()).sum()) else { break };
        patience = left;
    }
    for reg in code.regs().filter(|&reg| is_chosen[ids.find(reg)]) {
        code.classes[reg] = Class::Agpr;
    }
    insert_copies(code);
    is_chosen.contains(&true)
}

/// By the index of each web's root.
fn weigh_webs(code: &Code, liveness: &Liveness, excess: &[i32], ids: &mut Webs) -> Vec<Web> {
    let mut webs = vec![Web::default(); code.reg_count()];
    let mut crowded_before = Vec::with_capacity(excess.len() + 1);
    crowded_before.push(0);
    for (block, data) in code.function.blocks.iter() {
        let weight = loop_weight(data.loop_depth);
        for point in liveness.entry(block) as usize..=liveness.exit(block) as usize {
            crowded_before.push(crowded_before[point] + if excess[point] > 0 { weight } else { 0 });
        }
        for inst in data.insts.iter().filter(|inst| inst.opcode != Opcode::Copy) {
            for operand in code.function.operands(inst) {
                let is_direct = takes_agprs(code, inst, operand.slot);
                for (_, reg) in operand.regs() {
                    let web = &mut webs[ids.find(reg)];
                    *if is_direct { &mut web.accesses } else { &mut web.copies } += weight;
                }
            }
        }
    }
    let inputs = code.function.inputs.iter().map(|(input, _)| input);
    inputs.chain(&code.pinned).for_each(|&reg| webs[ids.find(reg)].accesses = 0);
    for reg in code.regs().filter(|&reg| code.classes[reg] == Class::Vgpr) {
        let web = &mut webs[ids.find(reg)];
        for &span in liveness.spans(reg).iter().filter(|_| web.copies < web.accesses) {
            web.relief += crowded_before[span.end as usize] - crowded_before[span.start as usize];
            web.spans.push(span);
        }
    }
    webs
}

/// Gives VGPRs to the operands that take no AGPRs, with copies before and after.
fn insert_copies(code: &mut Code) {
    let mut copies = Vec::new();
    let mut recent: Vec<Option<(Block, usize, VReg)>> = vec![None; code.reg_count()];
    for block in code.function.blocks.keys() {
        for index in 0..code.function.blocks[block].insts.len() {
            let inst = code.function.blocks[block].insts[index];
            let (mut reads, mut writes) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
            for at in inst.def_range().start..inst.use_range().end {
                let part = code.function.parts[at];
                let Some(reg) = part.arg.reg().filter(|&reg| code.classes[reg] == Class::Agpr) else { continue };
                if takes_agprs(code, &inst, part.slot) {
                    continue;
                }
                let is_shared = inst.tied_result(part.slot).is_none();
                let known = recent[reg.index()]
                    .filter(|&(of, since, _)| is_shared && of == block && index - since <= COPY_REACH);
                let copy = known.map_or_else(|| code.new_reg(Class::Vgpr), |(.., copy)| copy);
                if inst.def_range().contains(&at) {
                    writes.push((reg, Arg::Reg(copy)));
                } else if known.is_none() {
                    reads.push((copy, Arg::Reg(reg)));
                }
                recent[reg.index()] = is_shared.then_some((block, index, copy));
                code.function.parts[at].arg = Arg::Reg(copy);
            }
            for (pairs, index) in
                [(reads, index), (writes, index + 1)].into_iter().filter(|(pairs, _)| !pairs.is_empty())
            {
                copies.push((block, index, code.new_copy(&pairs, inst.line)));
            }
        }
    }
    code.function.insert(copies);
}
