//! Applies the identities, and gives the means to write them.
//!
//! A rule finds a value that equals an instruction's, or rewrites the instruction in place. It may add instructions
//! before it, which are simplified in turn. Every rewrite makes the expression smaller or moves a constant outwards, so
//! there is an end to them.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::{Bits, Dominators, KnownBits};
use wavelift_ir::{Access, AddressSpace, Block, Body, Flags, FloatTest, Inst, Intrinsic, Op, Type, Value};

use super::fold;
use super::numbering::Numbering;
use crate::Context;

/// How deep rules may nest by adding instructions.
const MOST_DEPTH: u32 = 6;
/// No access gains from more alignment.
const MOST_ALIGN_LOG2: u32 = 4;
/// The mask of `llvm.is.fpclass` for both kinds of NaN.
const NAN_CLASSES: u64 = 3;

pub enum Outcome {
    Unchanged,
    /// Rewritten to something simpler, to which more rules may apply.
    Changed,
    Equals(Value),
}
use Outcome::{Changed, Equals, Unchanged};

pub struct Rules<'a> {
    pub context: &'a Context<'a>,
    pub body: &'a mut Body,
    known: KnownBits<'a>,
    pub dominators: &'a Dominators,
    numbering: Numbering<'a>,
    /// By value, up to 255. It is an estimate, good only for judging whether a rewrite pays.
    uses: Vec<u8>,
    /// By value that has been visited.
    homes: Vec<Option<Block>>,
    /// By truth value: the last block that was entered by a branch on it, and what it is there.
    outcomes: Vec<Option<(Block, bool)>>,
    block: Block,
    /// The block's instructions so far.
    insts: Vec<Value>,
    line: u32,
    depth: u32,
}

impl<'a> Rules<'a> {
    pub fn new(context: &'a Context<'a>, body: &'a mut Body, dominators: &'a Dominators) -> Self {
        let mut uses = vec![0u8; body.value_count()];
        let operands = body.placed().flat_map(|value| body.operands(value));
        operands.for_each(|operand| uses[operand.index()] = uses[operand.index()].saturating_add(1));
        Rules {
            known: KnownBits::new(context.module, context.function, body),
            numbering: Numbering::new(body, dominators),
            homes: vec![None; uses.len()],
            outcomes: vec![None; if body.blocks.len() > 1 { uses.len() } else { 0 }],
            uses,
            context,
            body,
            dominators,
            block: Body::ENTRY,
            insts: Vec::new(),
            line: 0,
            depth: 0,
        }
    }

    pub fn block(&mut self, block: Block, folds_phis: bool) {
        self.block = block;
        self.note_outcome();
        for at in 0..if folds_phis { self.body[block].phis.len() } else { 0 } {
            let phi = self.body[block].phis[at];
            self.fold_phi(block, phi);
            self.fold_fixed_point(phi);
            self.known.update_phi(self.body, block, phi);
            self.homes[phi.index()] = Some(block);
        }
        for at in 0..self.body[block].insts.len() {
            let value = self.body[block].insts[at];
            self.line = self.body[value].line;
            self.body.resolve_operands(value);
            self.homes[value.index()] = Some(block);
            let equal = self.settle(value);
            if equal != value {
                self.body.replace(value, equal);
                let gained = self.uses[value.index()];
                self.uses.get_mut(equal.index()).into_iter().for_each(|uses| *uses = uses.saturating_add(gained));
            }
        }
        self.body[block].insts.clear();
        self.body[block].insts.append(&mut self.insts);
    }

    fn note_outcome(&mut self) {
        let [pred] = self.body[self.block].preds[..] else { return };
        let branch = self.body.terminator(pred);
        if self.op(branch) == Op::Branch
            && let Some(outcome) = self.outcomes.get_mut(self.body.operand(branch, 0).index())
        {
            *outcome = Some((self.block, self.body[pred].succs[0] == self.block));
        }
    }

    /// What a truth value must be for the current block to have been reached.
    pub fn outcome(&self, condition: Value) -> Option<bool> {
        let (block, holds) = (*self.outcomes.get(condition.index())?)?;
        self.dominators.dominates(block, self.block).then_some(holds)
    }

    /// The block of a value that has been visited.
    pub fn home(&self, value: Value) -> Option<Block> {
        if self.op(value).is_floating() { Some(Body::ENTRY) } else { *self.homes.get(value.index())? }
    }

    /// Gives a value that equals the instruction's. If that is its own, the instruction has been added to the block.
    fn settle(&mut self, value: Value) -> Value {
        loop {
            match if self.depth < MOST_DEPTH { self.apply(value) } else { Unchanged } {
                Changed => {}
                Equals(other) => return other,
                Unchanged => break,
            }
        }
        self.numbering.find_or_add(self.body, self.block, value).unwrap_or_else(|| {
            self.insts.push(value);
            value
        })
    }

    /// Adds an instruction before the one that is being rewritten.
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let mut inst = Inst::new(op, ty);
        inst.line = self.line;
        let value = self.body.create(inst, operands);
        self.depth += 1;
        let equal = self.settle(value);
        self.depth -= 1;
        equal
    }

    /// Whether the value will probably go when the instruction at hand stops using it.
    pub fn has_one_use(&self, value: Value) -> bool {
        self.uses.get(value.index()).is_none_or(|&uses| uses <= 1)
    }

    /// The operands of `value`, if it is an `op` of two.
    pub fn pair(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        Some((self.source(value, op)?, self.body.operand(value, 1)))
    }

    fn apply(&mut self, value: Value) -> Outcome {
        let (op, ty) = (self.body[value].op, self.body.ty(value));
        let operands = self.body.operands(value);
        let count = operands.len().min(3);
        let all @ [a, b, c] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(value));
        if self.body.as_constant(a).is_some() && operands.len() == count {
            if let Some(constant) = fold(self.context.function, self.body, op, ty, &all[..count]) {
                return Equals(constant);
            }
            if let Some(swapped) = swapped(op).filter(|_| self.body.as_constant(b).is_none()) {
                self.body[value].op = swapped;
                self.body.operands_mut(value).swap(0, 1);
                return Changed;
            }
        }
        if let Some(bits) = self.known.update(self.body, value).as_constant().filter(|_| !op.has_effects()) {
            return self.constant(ty, bits);
        }
        match op {
            Op::Load(access) | Op::Store(access) if self.is_better_aligned(access, a) => self.realign(value, access, a),
            Op::Select => self.select(value, a, b, c),
            Op::Bitcast => self.bitcast(value, a),
            Op::ExtractElement => self.extract(a, b),
            Op::BuildVector => self.build(value),
            Op::Freeze => self.freeze(a),
            Op::Branch => self.branch(value, a),
            Op::AddrSpaceCast
                if self.source(a, op).is_some_and(|x| self.body.ty(x) == ty && ty.bits() <= self.body.ty(a).bits()) =>
            {
                Equals(self.body.operand(a, 0))
            }
            _ if !ty.fits_constant() => Unchanged,
            Op::Load(access) if access.is_plain() => self.load(ty, a).map_or(Unchanged, |bits| self.constant(ty, bits)),
            Op::Intrinsic(Intrinsic::IsFpclass) if self.op(b) == Op::Const(NAN_CLASSES) => {
                self.rewrite(value, Op::FCmp(FloatTest::UNO), Flags::empty(), &[a, a])
            }
            Op::ICmp(test) => self.compare(value, test, a, b),
            Op::Trunc | Op::ZExt | Op::SExt => self.resize(value, a),
            _ if ty.is_float() => self.float(value, a, b),
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, a, b, c),
            Op::And | Op::Or | Op::Xor => self.bitwise(value, a, b),
            Op::Shl | Op::LShr | Op::AShr => self.shift(value, a, b),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.division(value, a, b),
            Op::Add | Op::PtrAdd | Op::Sub | Op::Mul => self.arithmetic(value, a, b),
            _ => Unchanged,
        }
    }

    /// Only in LDS does the alignment decide which instructions can be used.
    fn is_better_aligned(&self, access: Access, pointer: Value) -> bool {
        self.body.ty(pointer).address_space() == AddressSpace::LDS
            && self.bits(pointer).trailing_zeros().min(MOST_ALIGN_LOG2) > access.align_log2.into()
    }

    fn realign(&mut self, value: Value, access: Access, pointer: Value) -> Outcome {
        let access = Access { align_log2: self.bits(pointer).trailing_zeros().min(MOST_ALIGN_LOG2) as u8, ..access };
        self.body[value].op = if matches!(self.op(value), Op::Load(_)) { Op::Load(access) } else { Op::Store(access) };
        Changed
    }

    pub fn op(&self, value: Value) -> Op {
        self.body[value].op
    }

    pub fn bits(&self, value: Value) -> Bits {
        self.known.of(self.body, value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Outcome {
        Equals(self.body.constant(ty, bits))
    }

    /// The first operand of `value`, if it is an `op`.
    pub fn source(&self, value: Value, op: Op) -> Option<Value> {
        (self.op(value) == op).then(|| self.body.operand(value, 0))
    }

    /// The operands of `value`, if it is an `op` of something and a constant.
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        Some((self.source(value, op)?, self.body.as_constant(self.body.operand(value, 1))?))
    }

    /// Rewrites an instruction, which keeps those of its flags that are in `flags`.
    pub fn rewrite(&mut self, value: Value, op: Op, flags: Flags, operands: &[Value]) -> Outcome {
        self.body[value].op = op;
        self.body[value].flags &= flags;
        self.body.set_operands(value, operands);
        Changed
    }

    pub fn rewrite_with_constant(&mut self, value: Value, op: Op, flags: Flags, a: Value, bits: u64) -> Outcome {
        let ty = self.body.ty(a);
        let constant = self.body.constant(if op == Op::PtrAdd { ty.index_type() } else { ty }, bits);
        self.rewrite(value, op, flags, &[a, constant])
    }
}

/// The operation that gives the same with its first two operands exchanged.
fn swapped(op: Op) -> Option<Op> {
    match op {
        Op::ICmp(test) => Some(Op::ICmp(test.swapped())),
        Op::FCmp(test) => Some(Op::FCmp(test.swapped())),
        _ => op.is_commutative().then_some(op),
    }
}
