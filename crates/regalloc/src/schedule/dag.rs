//! The dependences among a region's pieces, which are its nodes.

use std::ops::Range;

use cranelift_entity::{EntityRef, packed_option::PackedOption};
use wavelift_isa::Traits;
use wavelift_mir::{Block, Inst, Liveness, Opcode, VReg};

use super::effects::{Effects, writes_exec};
use super::region::Region;
use crate::code::{self, Code};
use crate::place::Class;

pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Starts {
    pred: u32,
    read: u32,
}

/// A register that the region reads or writes.
#[derive(Clone, Copy)]
pub struct Value {
    reg: VReg,
    pub class: Class,
    pub is_live_out: bool,
    /// Nodes, or [`NONE`].
    pub writer: u32,
    pub last_reader: u32,
    pub reader_count: u32,
    /// Indices of reads: the latest, and the latest that something already waits for.
    last_read: u32,
    awaited_read: u32,
}

impl Value {
    fn new(reg: VReg, class: Class, is_live_out: bool, writer: u32) -> Value {
        Value {
            reg,
            class,
            is_live_out,
            writer,
            last_reader: NONE,
            reader_count: 0,
            last_read: NONE,
            awaited_read: NONE,
        }
    }
}

#[derive(Clone, Copy)]
struct Read {
    value: u32,
    node: u32,
    earlier: u32,
}

#[derive(Clone, Copy)]
pub struct Dependence {
    pub node: u32,
    /// The later node reads what the earlier one writes.
    pub is_data: bool,
}

/// Reused from region to region.
pub struct Dag {
    /// By node, and then the ends.
    starts: Vec<Starts>,
    /// By node.
    written: Vec<Range<u32>>,
    pub has_effect: Vec<bool>,
    last_follower: Vec<u32>,
    preds: Vec<Dependence>,
    reads: Vec<Read>,
    pub values: Vec<Value>,
    /// By register: its index among the values, if the value there agrees.
    value_of: Vec<u32>,
    /// By register: the phi that it becomes in the next iteration.
    replaces: Vec<PackedOption<VReg>>,
    effects: Effects,
}

impl Dag {
    pub fn new(code: &Code) -> Dag {
        let mut replaces = vec![PackedOption::default(); code.reg_count()];
        for (block, data) in code.function.blocks.iter() {
            for phi in &data.phis {
                let mut inputs = data.preds(code.function.banks[phi.result]).iter().zip(&phi.inputs).take(3);
                if let Some(carried) = inputs.find(|(pred, _)| **pred >= block).and_then(|(_, input)| input.reg()) {
                    replaces[carried.index()] = phi.result.into();
                }
            }
        }
        Dag {
            starts: Vec::new(),
            written: Vec::new(),
            has_effect: Vec::new(),
            last_follower: Vec::new(),
            preds: Vec::new(),
            reads: Vec::new(),
            values: Vec::new(),
            value_of: vec![NONE; code.reg_count()],
            replaces,
            effects: Effects::default(),
        }
    }

    pub fn node_count(&self) -> u32 {
        self.written.len() as u32
    }

    fn range(&self, node: u32, field: fn(&Starts) -> u32) -> Range<usize> {
        field(&self.starts[node as usize]) as usize..field(&self.starts[node as usize + 1]) as usize
    }

    pub fn preds(&self, node: u32) -> &[Dependence] {
        &self.preds[self.range(node, |starts| starts.pred)]
    }

    /// The values that a node reads from others, each once.
    pub fn reads(&self, node: u32) -> impl Iterator<Item = usize> {
        self.reads[self.range(node, |starts| starts.read)].iter().map(|read| read.value as usize)
    }

    /// The values that a node writes and that are needed after it.
    pub fn results(&self, node: u32) -> impl Iterator<Item = &Value> {
        let Range { start, end } = self.written[node as usize];
        let is_needed = move |value: &&Value| value.writer == node && (value.is_live_out || value.reader_count > 0);
        self.values[start as usize..end as usize].iter().filter(is_needed)
    }

    pub fn readers(&self, value: usize) -> impl Iterator<Item = u32> {
        let at = |index: u32| self.reads.get(index as usize);
        std::iter::successors(at(self.values[value].last_read), move |read| at(read.earlier)).map(|read| read.node)
    }

    pub fn build(&mut self, code: &Code, liveness: &Liveness, region: &Region) {
        let function = &code.function;
        self.starts.clear();
        self.written.clear();
        self.has_effect.clear();
        self.last_follower.clear();
        self.last_follower.resize(region.pieces.len(), NONE);
        self.preds.clear();
        self.reads.clear();
        self.values.clear();
        self.effects.clear();
        self.starts.reserve(region.pieces.len() + 1);
        self.written.reserve(region.pieces.len());
        self.values.reserve(region.insts.len());
        self.reads.reserve(2 * region.insts.len());
        self.preds.reserve(2 * region.insts.len());
        let mut effects = std::mem::take(&mut self.effects);
        let (last_point, mut last_gap) = (liveness.exit(region.last) - 1, NONE);
        let value = |reg, writer| Value::new(reg, code.classes[reg], liveness.is_live(reg, last_point), writer);
        for (node, piece) in (0..).zip(&region.pieces) {
            self.starts.push(self.ends());
            let first_value = self.values.len() as u32;
            let inner = piece.gap.map_or(0..0, |gap| gap.before.index() + 1..gap.after.index() + 1);
            let phis = inner.flat_map(|block| &function.blocks[Block::new(block)].phis);
            if piece.gap.is_some() {
                self.follow(std::mem::replace(&mut last_gap, node), node, false);
                phis.clone().for_each(|phi| _ = self.add(value(phi.result, node)));
            }
            for index in piece.insts.clone() {
                let inst = &region.insts[index];
                function.use_regs(inst).for_each(|reg| self.read(reg, node, value));
                self.follow_other_readers(code, inst, node);
                function.def_regs(inst).for_each(|reg| _ = self.add(value(reg, node)));
                // A gap leaves the mask as it found it.
                if piece.gap.is_none() || !writes_exec(function, inst) {
                    effects.add(function, &region.insts, index, node, |earlier| self.follow(earlier, node, false));
                }
            }
            for phi in phis {
                phi.inputs.iter().filter_map(|input| input.reg()).for_each(|reg| self.read(reg, node, value));
                self.replaces[phi.result.index()].expand().inspect(|&older| self.follow_readers(older, node));
            }
            self.has_effect.push(
                piece.gap.is_some() || region.insts[piece.insts.clone()].iter().any(|inst| function.has_effect(inst)),
            );
            self.written.push(first_value..self.values.len() as u32);
        }
        if function.blocks[region.last].exit.reads_scc() {
            let node = self.node_count() - 1;
            self.follow(last_gap, node, false);
            effects.end(node, |earlier| self.follow(earlier, node, false));
        }
        self.starts.push(self.ends());
        self.effects = effects;
    }

    fn ends(&self) -> Starts {
        Starts { pred: self.preds.len() as u32, read: self.reads.len() as u32 }
    }

    fn find(&self, reg: VReg) -> Option<usize> {
        let index = self.value_of[reg.index()] as usize;
        self.values.get(index).filter(|value| value.reg == reg).map(|_| index)
    }

    fn add(&mut self, value: Value) -> usize {
        self.value_of[value.reg.index()] = self.values.len() as u32;
        self.values.push(value);
        self.values.len() - 1
    }

    fn read(&mut self, reg: VReg, node: u32, new_value: impl Fn(VReg, u32) -> Value) {
        let index = self.find(reg).unwrap_or_else(|| self.add(new_value(reg, NONE)));
        let value = &mut self.values[index];
        if value.last_reader != node && value.writer != node {
            let earlier = std::mem::replace(&mut value.last_read, self.reads.len() as u32);
            (value.last_reader, value.reader_count) = (node, value.reader_count + 1);
            self.reads.push(Read { value: index as u32, node, earlier });
            let writer = value.writer;
            self.follow(writer, node, true);
        }
    }

    fn follow(&mut self, earlier: u32, node: u32, is_data: bool) {
        if earlier < node && std::mem::replace(&mut self.last_follower[earlier as usize], node) != node {
            self.preds.push(Dependence { node: earlier, is_data });
        }
    }

    /// An instruction whose result would like the register of an older value stays after that value's readers, since
    /// overtaking them would cost a copy.
    fn follow_other_readers(&mut self, code: &Code, inst: &Inst, node: u32) {
        let function = &code.function;
        let is_load = inst.is(Traits::LOAD);
        for (to, from) in function.defs(inst).iter().zip(function.uses(inst)).filter(|_| inst.opcode == Opcode::Copy) {
            let pair = to.arg.reg().zip(from.arg.reg()).filter(|&(to, from)| code.classes[to] == code.classes[from]);
            pair.inspect(|&(_, from)| self.follow_readers(from, node));
        }
        if let Some(slot) = code::accumulator(inst) {
            let accumulator = function.uses(inst).iter().find(|part| part.slot == slot);
            accumulator.and_then(|part| part.arg.reg()).inspect(|&reg| self.follow_readers(reg, node));
        }
        for reg in function.def_regs(inst).take(if is_load { usize::MAX } else { 2 }) {
            self.replaces[reg.index()].expand().inspect(|&phi| self.follow_readers(phi, node));
        }
    }

    fn follow_readers(&mut self, reg: VReg, node: u32) {
        let Some(index) = self.find(reg).filter(|&index| !self.values[index].is_live_out) else { return };
        let value = &mut self.values[index];
        let (mut next, awaited) = (value.last_read, std::mem::replace(&mut value.awaited_read, value.last_read));
        while next != awaited {
            let read = self.reads[next as usize];
            self.follow(read.node, node, false);
            next = read.earlier;
        }
    }
}
