//! Gives every virtual register one place among its neighbours.
//!
//! Selection may put a register in any number of tuples, at any offset. This step links each register to the ones
//! that must lie before and after it, and copies it wherever a tuple disagrees. It also copies a tied source that
//! others still need. Afterwards all operands can be satisfied at once, and the scheduler and the spiller see the
//! true cost in registers. Planning removes the copies whose source turns out to die at them.
//!
//! Results are linked first, then sources from the deepest loops outwards, so copies land in the coldest code. A copy
//! leaves the loops that its source is invariant in, and equal tuples share their copies.

use cranelift_entity::{EntityRef, packed_option::PackedOption};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_isa::{Accepts, Extension, Feature, Reg, Unit};
use wavelift_mir::{Arg, Block, Function, Inst, InstFlags, Opcode, Part, Slot, VReg};

use crate::code::Code;
use crate::lanes::reads_all_lanes;
use crate::place::Class;

/// The most registers that may be tied to one another: the widest operand.
pub const MAX_CHAIN: usize = 32;

type Args = SmallVec<[Arg; 8]>;

#[derive(Clone, Copy, Default)]
struct Link {
    before: PackedOption<VReg>,
    after: PackedOption<VReg>,
    /// The register's number must leave `remainder` when divided by `alignment`, if that is more than 1.
    alignment: u8,
    remainder: u8,
    block: Block,
    /// The register that it arrives in, if it is an input.
    input: Option<u8>,
    /// How many instructions and phis read it, up to 255.
    readers: u8,
}

struct Linker<'a, 'c> {
    code: &'a mut Code<'c>,
    links: Vec<Link>,
    /// Tuples that needed copies, with the block that made them and the outcome.
    shared: FxHashMap<Args, (Block, Args)>,
    /// Copies to put before an instruction of a block, or at its end.
    copies: Vec<(Block, usize, Inst)>,
}

pub fn separate_tuples(code: &mut Code) {
    mark_plain(&mut code.function);
    let mut linker =
        Linker { links: vec![Link::default(); code.reg_count()], code, shared: Default::default(), copies: Vec::new() };
    linker.survey();
    let mut blocks: Vec<Block> = linker.code.function.blocks.keys().collect();
    for &block in &blocks {
        linker.for_each_operand(block, true, Linker::link_result);
    }
    blocks.sort_by_key(|&block| std::cmp::Reverse(linker.code.function.blocks[block].loop_depth));
    for &block in &blocks {
        linker.for_each_operand(block, false, Linker::link_source);
    }
    linker.code.function.insert(linker.copies);
    linker.code.pinned.sort_unstable();
    linker.code.pinned.dedup();
}

/// Most instructions ask nothing of their registers, and this step and the later ones can pass them by.
fn mark_plain(Function { blocks, parts, .. }: &mut Function) {
    for inst in blocks.values_mut().flat_map(|block| &mut block.insts) {
        let Some(op) = inst.op() else { continue };
        let is_loose = op.info().tied.is_none() && !reads_all_lanes(inst, Slot::Src(0));
        let slots = [Slot::Def(0), Slot::Src(0), Slot::Src(1), Slot::Src(2)];
        let parts = &parts[inst.def_range().start..inst.use_range().end];
        let is_single =
            |(part, slot): (&Part, Slot)| part.slot == slot && part.fixed.is_none() && part.arg != Arg::Undef;
        inst.flags
            .set(InstFlags::PLAIN, is_loose && parts.len() <= slots.len() && parts.iter().zip(slots).all(is_single));
    }
}

/// An operand of the instruction at `index` in `block`.
struct Site {
    block: Block,
    index: usize,
    inst: Inst,
    slot: Slot,
    parts: std::ops::Range<usize>,
}

impl Linker<'_, '_> {
    fn survey(&mut self) {
        let function = &self.code.function;
        for &(reg, register) in &function.inputs {
            let follows = |(_, next): &&(VReg, Reg)| next.file == register.file && next.index == register.index + 1;
            let link = &mut self.links[reg.index()];
            (link.input, link.alignment, link.remainder) = (Some(register.index), 4, register.index % 4);
            if let Some(&(next, _)) = function.inputs.iter().find(follows) {
                link.after = next.into();
                self.links[next.index()].before = reg.into();
            }
        }
        let mut last_reader = vec![u32::MAX; self.links.len()];
        for (block, data) in function.blocks.iter() {
            for phi in &data.phis {
                self.links[phi.result.index()].block = block;
                phi.inputs.iter().filter_map(|input| input.reg()).for_each(|reg| self.links[reg.index()].add_reader());
            }
            for inst in &data.insts {
                function.def_regs(inst).for_each(|reg| self.links[reg.index()].block = block);
                for reg in function.use_regs(inst) {
                    if std::mem::replace(&mut last_reader[reg.index()], inst.first_part) != inst.first_part {
                        self.links[reg.index()].add_reader();
                    }
                }
            }
        }
    }

    /// Visits the results or the sources that may need something done.
    fn for_each_operand(&mut self, block: Block, results: bool, visit: fn(&mut Self, &Site)) {
        for index in 0..self.code.function.blocks[block].insts.len() {
            let inst = &self.code.function.blocks[block].insts[index];
            if inst.opcode == Opcode::Copy || inst.flags.contains(InstFlags::PLAIN) {
                continue;
            }
            let mut rest = if results { inst.def_range() } else { inst.use_range() };
            while !rest.is_empty() {
                let (inst, parts) =
                    (&self.code.function.blocks[block].insts[index], &self.code.function.parts[rest.clone()]);
                let (slot, start) = (parts[0].slot, rest.start);
                let width = parts.iter().take_while(|part| part.slot == slot).count();
                rest.start += width;
                if width > 1
                    || parts[0].arg == Arg::Undef
                    || slot == Slot::Def(1)
                    || inst.tied_result(slot).is_some()
                    || reads_all_lanes(inst, slot)
                {
                    visit(self, &Site { block, index, inst: *inst, slot, parts: start..rest.start });
                }
            }
        }
    }

    fn args(&self, site: &Site) -> Args {
        self.code.function.parts[site.parts.clone()].iter().map(|part| part.arg).collect()
    }

    fn set_args(&mut self, site: &Site, args: &[Arg]) {
        self.code.function.parts[site.parts.clone()].iter_mut().zip(args).for_each(|(part, &arg)| part.arg = arg);
    }

    fn new_reg(&mut self, class: Class, block: Block) -> VReg {
        self.links.push(Link { block, ..Link::default() });
        self.code.new_reg(class)
    }

    fn accepts(&self, site: &Site) -> Accepts {
        let encoding = site.inst.op().and_then(|op| self.code.target.encoding(op));
        encoding.map_or(Accepts::SGPR, |encoding| match site.slot {
            Slot::Def(index) | Slot::Old(index) => encoding.defs[usize::from(index)],
            Slot::Src(index) => encoding.srcs[usize::from(index)],
        })
    }

    fn class(&self, site: &Site, args: &[Arg]) -> Class {
        let unnamed = || if self.accepts(site).contains(Accepts::VGPR) { Class::Vgpr } else { Class::Sgpr };
        args.iter().find_map(|arg| arg.reg()).map_or_else(unnamed, |reg| self.code.classes[reg])
    }

    fn link_result(&mut self, site: &Site) {
        let mut args = self.args(site);
        let class = self.class(site, &args);
        let is_unread = |arg: &Arg| *arg == Arg::Undef || arg.reg().is_some_and(|r| self.links[r.index()].readers == 0);
        let is_carry = site.slot == Slot::Def(1) && site.inst.op().is_some() && class == Class::Sgpr;
        if is_carry && self.code.target.has(Feature::NULL_REGISTER) && args.iter().all(is_unread) {
            args.fill(Arg::NULL);
        }
        for arg in args.iter_mut().filter(|arg| **arg == Arg::Undef) {
            *arg = Arg::Reg(self.new_reg(class, site.block));
        }
        self.set_args(site, &args);
        self.link(&args, class);
    }

    /// Whether a tuple is a stretch of a chain already, with the alignment that it needs. Most are, as they are results.
    fn is_linked(&self, site: &Site) -> bool {
        let parts = &self.code.function.parts[site.parts.clone()];
        let Arg::Reg(first) = parts[0].arg else { return false };
        let alignment = self.code.alignment(self.code.classes[first], parts.len()) as u8;
        let mut next = Some(first);
        (0..).zip(parts).all(|(index, part)| {
            let Some(reg) = next.filter(|&reg| part.arg == Arg::Reg(reg)) else { return false };
            let link = &self.links[reg.index()];
            next = link.after.expand();
            link.alignment >= alignment
                && (link.remainder ^ index) & (alignment - 1) == 0
                && link.input.is_none_or(|register| index <= register)
        })
    }

    fn link_source(&mut self, site: &Site) {
        let is_tied = site.inst.tied_result(site.slot).is_some();
        let may_pin = self.code.exposure.is_masked(site.block) && reads_all_lanes(&site.inst, site.slot);
        if !is_tied && !may_pin && self.is_linked(site) {
            return;
        }
        let mut args = self.args(site);
        let is_undefined = args.iter().all(|&arg| arg == Arg::Undef);
        let takes_constant = || {
            self.accepts(site).contains(Accepts::INLINE)
                && (site.inst.mods.extension == Extension::None || site.inst.unit() == Some(Unit::Matrix))
                && self.code.function.parts[site.parts.start].fixed.is_none()
        };
        if is_undefined && !is_tied && takes_constant() {
            args.fill(Arg::Const(0));
            return self.set_args(site, &args);
        }
        if if is_tied { is_undefined } else { !is_undefined && args.iter().all(|arg| arg.reg().is_none()) } {
            return;
        }
        let is_early = self.code.is_early_clobber(&site.inst);
        let class = match site.inst.tied_result(site.slot) {
            Some(result) => self.result_class(site, result),
            None => self.class(site, &args),
        };
        let mut copied = self.conflicts(&args, class);
        for (copied, &arg) in copied.iter_mut().zip(&args) {
            *copied |= match arg {
                Arg::Undef => !is_tied && (is_undefined || is_early),
                // An input may have to leave its register, which a pinned value cannot.
                Arg::Reg(reg) if self.links[reg.index()].input.is_some() && self.needs_inactive_lanes(site, reg) => {
                    true
                }
                Arg::Reg(reg) => is_tied && !self.may_overwrite(site, reg, class, is_early),
                _ => true,
            };
        }
        self.spread_conflicts(&args, &mut copied);
        if copied.contains(&true) {
            args = self.copy(site, args, &copied, class, is_tied);
            self.set_args(site, &args);
        }
        self.link(&args, class);
        let pinned = args.iter().filter_map(|arg| arg.reg()).filter(|&reg| self.needs_inactive_lanes(site, reg));
        let pinned: SmallVec<[VReg; 8]> = pinned.collect();
        self.code.pinned.extend(pinned);
    }

    fn needs_inactive_lanes(&self, site: &Site, reg: VReg) -> bool {
        self.code.exposure.is_narrower(site.block, self.links[reg.index()].block)
            && reads_all_lanes(&site.inst, site.slot)
    }

    fn result_class(&self, site: &Site, result: u8) -> Class {
        let result = self.code.function.operand(&site.inst, Slot::Def(result));
        result.and_then(|result| self.code.class_of(&result)).unwrap_or(Class::Vgpr)
    }

    /// Whether the instruction is surely the last to need `reg`.
    fn may_overwrite(&self, site: &Site, reg: VReg, class: Class, is_early: bool) -> bool {
        let link = &self.links[reg.index()];
        let is_invariant = self.code.graphs[class.bank()].outermost_loop_after(link.block, site.block).is_some();
        let is_also_source = || self.code.function.use_regs(&site.inst).filter(|&other| other == reg).count() > 1;
        link.readers <= 1 && self.code.classes[reg] == class && !is_invariant && !(is_early && is_also_source())
    }

    /// Which parts of a tuple already have other neighbours or another alignment.
    fn conflicts(&self, args: &[Arg], class: Class) -> SmallVec<[bool; MAX_CHAIN]> {
        let alignment = self.code.alignment(class, args.len()) as u8;
        let reg_at = |index: usize| args.get(index).and_then(|arg| arg.reg());
        let disagrees = |has: PackedOption<VReg>, wants: Option<&Arg>| {
            has.is_some() && wants.is_some_and(|&wants| wants != Arg::Undef && wants.reg() != has.expand())
        };
        // The registers that are chained on beyond the tuple's ends count towards its length.
        let beyond = |end: Option<VReg>, step: fn(&Link) -> PackedOption<VReg>| {
            std::iter::successors(end, move |reg| step(&self.links[reg.index()]).expand()).skip(1).take(MAX_CHAIN)
        };
        let is_linked = |index: usize| reg_at(index).is_some_and(|reg| self.links[reg.index()].after.is_some());
        let too_long = !(0..args.len() - 1).all(is_linked) && {
            let before = beyond(reg_at(0), |link| link.before);
            let after = beyond(reg_at(args.len() - 1), |link| link.after);
            let weight = |reg| if args.contains(&Arg::Reg(reg)) { MAX_CHAIN } else { 1 };
            args.len() + before.chain(after).map(weight).sum::<usize>() > MAX_CHAIN
        };
        let conflicts = |index: usize| {
            let Some(reg) = reg_at(index) else { return false };
            let link = &self.links[reg.index()];
            let common = link.alignment.clamp(1, alignment);
            disagrees(link.before, args.get(index.wrapping_sub(1)))
                || disagrees(link.after, args.get(index + 1))
                || link.input.is_some_and(|register| index > register.into())
                || link.remainder % common != index as u8 % common
                || (link.before.is_none() && args[..index].contains(&args[index]))
                || (too_long && (index == 0 || index == args.len() - 1))
        };
        (0..args.len()).map(conflicts).collect()
    }

    /// A register that is linked to a copied one cannot lie beside the copy.
    fn spread_conflicts(&self, args: &[Arg], copied: &mut [bool]) {
        let link = |index: usize| args[index].reg().map(|reg| self.links[reg.index()]).unwrap_or_default();
        if copied.contains(&true) {
            (1..args.len()).for_each(|index| copied[index] |= copied[index - 1] && link(index).before.is_some());
            (1..args.len()).rev().for_each(|at| copied[at - 1] |= copied[at] && link(at - 1).after.is_some());
        }
    }

    fn copy(&mut self, site: &Site, args: Args, copied: &[bool], class: Class, is_tied: bool) -> Args {
        let graph = &self.code.graphs[class.bank()];
        let keeps_lanes = self.code.exposure.is_masked(site.block) && reads_all_lanes(&site.inst, site.slot);
        let is_private = is_tied || keeps_lanes || args.contains(&Arg::Undef);
        if !is_private
            && let Some((block, outcome)) = self.shared.get(&args)
            && graph.dominates(*block, site.block)
        {
            return outcome.clone();
        }
        let mut outcome = args.clone();
        let mut pairs: SmallVec<[(Block, (VReg, Arg)); 8]> = SmallVec::new();
        for (arg, _) in outcome.iter_mut().zip(copied).filter(|(_, copied)| **copied) {
            let source = arg.reg().filter(|_| !is_tied).map(|reg| self.links[reg.index()].block);
            let invariant_in = source.and_then(|source| graph.outermost_loop_after(source, site.block));
            let block = invariant_in.map_or(site.block, |outermost| graph.dominator(outermost.header));
            let is_pinned = arg.reg().is_some_and(|reg| self.needs_inactive_lanes(site, reg));
            let block = source.filter(|_| is_pinned).unwrap_or(block);
            let reg = self.new_reg(class, block);
            pairs.push((block, (reg, std::mem::replace(arg, Arg::Reg(reg)))));
        }
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            let (block, pairs) = (run[0].0, run.iter().map(|&(_, pair)| pair).collect::<SmallVec<[_; 8]>>());
            let copy = self.code.new_copy(&pairs, site.inst.line);
            let data = &self.code.function.blocks[block];
            let index = if block == site.block { site.index } else { data.insts.len() };
            self.copies.push((block, index, copy));
        }
        if !is_private {
            self.shared.insert(args, (site.block, outcome.clone()));
        }
        outcome
    }

    fn link(&mut self, args: &[Arg], class: Class) {
        let alignment = self.code.alignment(class, args.len()) as u8;
        for (index, arg) in args.iter().enumerate() {
            let Arg::Reg(reg) = *arg else { continue };
            let link = &mut self.links[reg.index()];
            if alignment > link.alignment {
                (link.alignment, link.remainder) = (alignment, index as u8 % alignment);
            }
            if let Some(&Arg::Reg(next)) = args.get(index + 1) {
                link.after = next.into();
                self.links[next.index()].before = reg.into();
            }
        }
    }
}

impl Link {
    fn add_reader(&mut self) {
        self.readers = self.readers.saturating_add(1);
    }
}
