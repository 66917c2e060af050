//! A function's instructions and control-flow graph.

use std::collections::hash_map::Entry;
use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Flags, Op, Symbol, Type, low_mask, sign_extend};

/// An instruction, and the value that it computes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Value(u32);
entity_impl!(Value, "%");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    /// The line of the input that it came from.
    pub line: u32,
    /// Its entry in the module's table of notes (range, alias scopes...); 0 for none.
    pub note: u32,
    first_operand: u32,
    operand_count: u32,
}

impl Inst {
    pub fn new(op: Op, ty: Type) -> Inst {
        Inst { op, ty, flags: Flags::empty(), line: 0, note: 0, first_operand: 0, operand_count: 0 }
    }

    /// Another operation at the same place in the input, with the same flags and notes.
    pub fn with(self, op: Op, ty: Type) -> Inst {
        Inst { op, ty, ..self }
    }

    fn operands(&self) -> Range<usize> {
        self.first_operand as usize..(self.first_operand + self.operand_count) as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    pub phis: Vec<Value>,
    /// Ends in a terminator.
    pub insts: Vec<Value>,
    /// One for each edge, so a block may be listed twice.
    pub preds: SmallVec<[Block; 4]>,
    pub succs: SmallVec<[Block; 4]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The value of each parameter.
    pub params: Vec<Value>,
    /// All of it comes from LLVM's optimiser, which marks its functions `unnamed_addr` or `local_unnamed_addr`.
    pub is_optimised: bool,
    /// It has gained the code of other functions, in which the arguments may be constants.
    pub has_inlined: bool,
    insts: PrimaryMap<Value, Inst>,
    operands: Vec<Value>,
    constants: FxHashMap<(Op, Type), Value>,
    has_aliases: bool,
}

impl Body {
    /// The first block, which has no predecessors.
    pub const ENTRY: Block = Block(0);

    /// One more than the highest value id, for sizing side tables.
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Adds an edge. The caller adds an operand to each phi of `to`.
    pub fn add_edge(&mut self, from: Block, to: Block) {
        self.blocks[from].succs.push(to);
        self.blocks[to].preds.push(from);
    }

    /// Makes an instruction that stands in no block yet.
    pub fn create(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let first_operand = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        self.insts.push(Inst { first_operand, operand_count: operands.len() as u32, ..inst })
    }

    pub fn operands(&self, value: Value) -> &[Value] {
        &self.operands[self.insts[value].operands()]
    }

    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.insts[value].operands()]
    }

    pub fn operand(&self, value: Value, index: usize) -> Value {
        self.operands(value)[index]
    }

    pub fn set_operands(&mut self, value: Value, operands: &[Value]) {
        let inst = &mut self.insts[value];
        if operands.len() > inst.operand_count as usize {
            inst.first_operand = self.operands.len() as u32;
            self.operands.resize(self.operands.len() + operands.len(), value);
        }
        inst.operand_count = operands.len() as u32;
        self.operands[inst.operands()].copy_from_slice(operands);
    }

    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    pub fn makes_calls(&self) -> bool {
        self.placed().any(|value| matches!(self[value].op, Op::Call))
    }

    pub fn terminator(&self, block: Block) -> Value {
        *self.blocks[block].insts.last().expect("a block ends in a terminator")
    }

    /// The one value of a constant that has no operands: `Const`, `Zero`, `Undef` or `Address`.
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        match self.constants.entry((op, ty)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(self.insts.push(Inst::new(op, ty))),
        }
    }

    /// A scalar constant of at most 64 bits. Excess bits are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & low_mask(ty.bits())), ty)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.intern(if ty.fits_constant() { Op::Const(0) } else { Op::Zero }, ty)
    }

    /// An integer constant of any width from its 64-bit limbs, low first. Missing limbs are zero.
    pub fn wide_constant(&mut self, ty: Type, limbs: &[u64]) -> Value {
        if ty.fits_constant() {
            return self.constant(ty, limbs.first().copied().unwrap_or(0));
        }
        let limb = |at: u32| limbs.get(at as usize).map_or(0, |limb| limb & low_mask(ty.bits() - 64 * at));
        let limbs: Vec<Value> = (0..ty.bits().div_ceil(64)).map(|at| self.constant(Type::I64, limb(at))).collect();
        self.constant_parts(ty, &limbs)
    }

    /// A vector, an aggregate or a wide integer from its constant parts.
    pub fn constant_parts(&mut self, ty: Type, parts: &[Value]) -> Value {
        if parts.iter().all(|&part| matches!(self[part].op, Op::Const(0) | Op::Zero)) {
            return self.zero(ty);
        }
        self.create(Inst::new(Op::ConstParts, ty), parts)
    }

    /// A scalar of any width that holds `number`, sign-extended; or a vector of them.
    pub fn splat(&mut self, ty: Type, number: i64) -> Value {
        if ty.fits_constant() {
            self.constant(ty, number as u64)
        } else if ty.is_vector() {
            let element = self.splat(ty.element(), number);
            self.constant_parts(ty, &vec![element; ty.lanes() as usize])
        } else {
            let mut limbs = vec![(number >> 63) as u64; ty.bits().div_ceil(64) as usize];
            limbs[0] = number as u64;
            self.wide_constant(ty, &limbs)
        }
    }

    /// The bits of a scalar constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.insts[value].op { Some(bits) } else { None }
    }

    /// A scalar constant, sign-extended.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        Some(sign_extend(self.as_constant(value)?, self.ty(value).bits()))
    }

    /// Turns `old` into an alias of `new`. Its uses change at the next [`Body::resolve_aliases`].
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert_ne!(old, new);
        self.insts[old].op = Op::Alias;
        self.set_operands(old, &[new]);
        self.has_aliases = true;
    }

    /// The value behind any aliases.
    pub fn resolve(&self, mut value: Value) -> Value {
        while matches!(self.insts[value].op, Op::Alias) {
            value = self.operand(value, 0);
        }
        value
    }

    /// Makes one instruction's operands bypass aliases.
    pub fn resolve_operands(&mut self, value: Value) {
        for at in self.insts[value].operands() {
            self.operands[at] = self.resolve(self.operands[at]);
        }
    }

    /// Makes all operands bypass aliases, and takes the aliases out of their blocks.
    pub fn resolve_aliases(&mut self) {
        if !std::mem::take(&mut self.has_aliases) {
            return;
        }
        let targets: Vec<Value> = self.insts.keys().map(|value| self.resolve(value)).collect();
        self.operands.iter_mut().for_each(|operand| *operand = targets[operand.index()]);
        for block in self.blocks.values_mut() {
            block.phis.retain(|&value| targets[value.index()] == value);
            block.insts.retain(|&value| targets[value.index()] == value);
        }
    }

    /// The symbols whose addresses it has named, in no order. Some may have no uses left.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.constants.keys().filter_map(|&(op, _)| if let Op::Address(symbol) = op { Some(symbol) } else { None })
    }

    /// Follows a renumbering of the module's symbols. Those that are gone must have no uses.
    pub fn rename_symbols(&mut self, renamed: impl Fn(Symbol) -> Option<Symbol>) {
        let addresses: Vec<_> = self.constants.extract_if(|(op, _), _| matches!(op, Op::Address(_))).collect();
        for ((op, ty), value) in addresses {
            let symbol = if let Op::Address(symbol) = op { renamed(symbol) } else { None };
            self.insts[value].op = symbol.map_or(Op::Undef, Op::Address);
            self.constants.extend(symbol.map(|symbol| ((Op::Address(symbol), ty), value)));
        }
    }

    /// Lets `change` give each instruction the numbers that another module has for its symbol, type, note and line.
    pub fn renumber(&mut self, change: impl FnMut(&mut Inst)) {
        self.insts.values_mut().for_each(change);
        if self.constants.iter().all(|(&key, &value)| key == (self[value].op, self[value].ty)) {
            return;
        }
        let mut constants: Vec<Value> = std::mem::take(&mut self.constants).into_values().collect();
        constants.sort_unstable();
        for value in constants {
            let first = *self.constants.entry((self.insts[value].op, self.insts[value].ty)).or_insert(value);
            if first != value {
                self.replace(value, first);
            }
        }
        self.resolve_aliases();
    }

    /// How many operands of the instructions and phis in blocks name each value.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        self.placed().flat_map(|value| self.operands(value)).for_each(|operand| counts[operand.index()] += 1);
        counts
    }

    /// By value: its block. What stands in none counts as in the entry.
    pub fn homes(&self) -> Vec<Block> {
        let mut homes = vec![Body::ENTRY; self.value_count()];
        for (block, data) in &self.blocks {
            data.phis.iter().chain(&data.insts).for_each(|value| homes[value.index()] = block);
        }
        homes
    }

    /// Drops the instructions and phis on which no effect depends.
    pub fn remove_dead_code(&mut self) {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            Unseen,
            Live,
            Passed,
        }
        self.resolve_aliases();
        // One sweep backwards meets most users before their operands. The rest are `late`.
        let (mut states, mut late) = (vec![State::Unseen; self.value_count()], Vec::new());
        let need_operands = |states: &mut [State], late: &mut Vec<Value>, value: Value| {
            for &operand in self.operands(value) {
                if std::mem::replace(&mut states[operand.index()], State::Live) == State::Passed {
                    late.push(operand);
                }
            }
        };
        for values in self.blocks.values().rev().flat_map(|block| [&block.insts, &block.phis]) {
            for &value in values.iter().rev() {
                let is_live = states[value.index()] == State::Live || self.insts[value].op.has_effects();
                states[value.index()] = if is_live { State::Live } else { State::Passed };
                if is_live {
                    need_operands(&mut states, &mut late, value);
                }
            }
        }
        while let Some(value) = late.pop() {
            need_operands(&mut states, &mut late, value);
        }
        for block in self.blocks.values_mut() {
            block.phis.retain(|value| states[value.index()] == State::Live);
            block.insts.retain(|value| states[value.index()] == State::Live);
        }
    }
}

impl Index<Value> for Body {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Body {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}

impl Index<Block> for Body {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Body {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
