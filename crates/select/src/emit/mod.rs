//! Appends machine instructions, and moves operands to the register bank that an instruction needs.
//!
//! Constants and copies from scalar to vector registers are made once per block, or once before a loop that does not
//! change them. Assignment makes constants again, nearer their uses, if registers run short.

mod masks;
mod scalar;
mod source;
mod vector;

use cranelift_entity::EntityRef;
pub use masks::Logic;
use rustc_hash::FxHashMap;
pub use source::{Args, Src};
pub use vector::Extras;
use wavelift_isa::{Extension, Modifiers, Op, Reg, Target};
use wavelift_mir::{Arg, Bank, Block, BlockData, Exit, Function, Inst, Opcode, Part, Slot, Test, VReg};

/// A loop that holds the current block.
struct OpenLoop {
    preheader: Block,
    /// The position of the first block after it.
    end: u32,
    /// Registers below this number are defined before it.
    first_reg: usize,
}

pub struct Emitter<'a> {
    pub target: &'a Target,
    pub function: Function,
    pub block: Block,
    pub line: u32,
    /// The first opcode that was asked for and that the target lacks.
    pub missing: Option<Op>,
    /// The place of the current block in the program's order.
    position: u32,
    loops: Vec<OpenLoop>,
    /// Copies in the other bank, or of constants, each with the position up to which it can be used.
    copies: FxHashMap<(Arg, Bank), (VReg, u32)>,
    constant_pairs: FxHashMap<u64, (Src, u32)>,
    /// By register: the one with which it already forms an aligned pair, and whether it is the upper of the two.
    partners: Vec<Option<(VReg, bool)>>,
    /// The results of this block's DPP moves that write every lane, with their sources and patterns.
    dpp_moves: FxHashMap<Arg, (Arg, Extension)>,
}

impl<'a> Emitter<'a> {
    pub fn new(target: &'a Target, expected_insts: usize) -> Self {
        let mut function = Function::default();
        function.parts.reserve(4 * expected_insts);
        function.banks.reserve(expected_insts);
        Emitter {
            target,
            function,
            block: Block::default(),
            line: 0,
            missing: None,
            position: 0,
            loops: Vec::new(),
            copies: FxHashMap::default(),
            constant_pairs: FxHashMap::default(),
            dpp_moves: FxHashMap::default(),
            partners: Vec::with_capacity(expected_insts),
        }
    }

    pub fn start_block(&mut self) -> Block {
        self.dpp_moves = FxHashMap::default();
        self.block = self.function.blocks.push(BlockData { loop_depth: self.loops.len() as u32, ..Default::default() });
        self.block
    }

    /// Ends the block with a branch whose targets are connected later.
    pub fn end_with_branch(&mut self, test: Test, optional: bool) {
        self.function.blocks[self.block].exit =
            Exit::Branch { test, taken: self.block, otherwise: self.block, optional };
    }

    pub fn enter_loop(&mut self, preheader: Block, end: u32) {
        self.loops.push(OpenLoop { preheader, end, first_reg: self.function.banks.len() });
    }

    pub fn move_to(&mut self, position: u32) {
        self.position = position;
        while self.loops.last().is_some_and(|innermost| innermost.end <= position) {
            self.loops.pop();
        }
    }

    pub fn new_reg(&mut self, bank: Bank) -> VReg {
        self.partners.push(None);
        self.function.banks.push(bank)
    }

    pub fn new_regs(&mut self, bank: Bank, count: usize) -> Args {
        let first = self.function.banks.len();
        (0..count).for_each(|_| _ = self.new_reg(bank));
        let reg = |offset| Arg::Reg(VReg::new(first + offset));
        // Few operands are wider, and these need no loop.
        if count <= 4 { Args::from_buf_and_len(std::array::from_fn(reg), count) } else { (0..count).map(reg).collect() }
    }

    pub fn is_vector(&self, arg: Arg) -> bool {
        arg.reg().is_some_and(|reg| self.function.banks[reg] == Bank::Vector)
    }

    pub fn any_vector(&self, args: &[Arg]) -> bool {
        args.iter().any(|&arg| self.is_vector(arg))
    }

    /// An instruction with plain modifiers and no operands yet. Add its results, then its sources, then push it.
    pub fn begin(&mut self, op: Op) -> Inst {
        if !self.target.supports(op) {
            self.missing.get_or_insert(op);
        }
        Inst { mods: Modifiers::plain(op), ..self.begin_pseudo(Opcode::Hardware(op)) }
    }

    pub fn begin_pseudo(&self, opcode: Opcode) -> Inst {
        Inst { line: self.line, first_part: self.function.parts.len() as u32, ..Inst::new(opcode) }
    }

    #[inline]
    pub fn add(&mut self, inst: &mut Inst, slot: Slot, args: &[Arg]) {
        debug_assert_eq!(inst.use_range().end, self.function.parts.len(), "another instruction came between");
        *if matches!(slot, Slot::Def(_)) { &mut inst.def_count } else { &mut inst.use_count } += args.len() as u16;
        if let [arg] = *args {
            return self.function.parts.push(Part::new(arg, slot));
        }
        self.function.parts.extend(args.iter().map(|&arg| Part::new(arg, slot)));
        if inst.opcode != Opcode::Copy {
            for pair in args.chunks_exact(2) {
                if let [Arg::Reg(low), Arg::Reg(high)] = *pair {
                    self.partners[low.index()].get_or_insert((high, false));
                    self.partners[high.index()].get_or_insert((low, true));
                }
            }
        }
    }

    /// Adds an operand of one dword that must be in the given register.
    pub fn add_fixed(&mut self, inst: &mut Inst, slot: Slot, arg: Arg, register: Reg) {
        self.add(inst, slot, &[arg]);
        self.function.parts.last_mut().expect("it was just added").fixed = Some((register.file, register.index));
    }

    pub fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    /// An instruction with only a 16-bit immediate.
    pub fn control(&mut self, op: Op, imm: i32) {
        let mut inst = self.begin(op);
        inst.mods.imm = imm;
        self.push(inst);
    }

    /// Whether the register is the upper one of an aligned pair.
    pub fn is_upper(&self, arg: Arg) -> bool {
        arg.reg().and_then(|reg| self.partners[reg.index()]).is_some_and(|(_, is_upper)| is_upper)
    }

    /// Whether two registers can be an aligned pair with no copy, as far as is known yet.
    pub fn can_pair(&self, low: Arg, high: Arg) -> bool {
        let (Arg::Reg(low), Arg::Reg(high)) = (low, high) else { return false };
        let partners = [low, high].map(|reg| self.partners[reg.index()]);
        let is_free = partners == [None, None] && low != high && self.function.banks[low] == self.function.banks[high];
        is_free || partners[0] == Some((high, false))
    }

    fn copy_inst(&mut self, args: &[Arg], bank: Bank) -> (Inst, Args) {
        let (results, mut inst) = (self.new_regs(bank, args.len()), self.begin_pseudo(Opcode::Copy));
        self.add(&mut inst, Slot::Def(0), &results);
        self.add(&mut inst, Slot::Src(0), args);
        (inst, results)
    }

    fn copy_at_end_of(&mut self, block: Block, args: &[Arg], bank: Bank) -> Args {
        let (inst, results) = self.copy_inst(args, bank);
        self.function.blocks[block].insts.push(inst);
        results
    }

    pub fn copy_at_start_of(&mut self, block: Block, args: &[Arg], bank: Bank) -> Args {
        let (inst, results) = self.copy_inst(args, bank);
        self.function.blocks[block].insts.insert(0, inst);
        results
    }

    /// A copy that nothing else uses.
    pub fn fresh_copy(&mut self, arg: Arg, bank: Bank) -> Arg {
        self.copy_at_end_of(self.block, &[arg], bank)[0]
    }

    /// The dword in a VGPR, copied at the end of `block` if it is not in one.
    pub fn vector_at_end_of(&mut self, block: Block, arg: Arg) -> Arg {
        if self.is_vector(arg) || arg == Arg::Undef { arg } else { self.copy_at_end_of(block, &[arg], Bank::Vector)[0] }
    }

    /// The best block in which to copy `arg`, and the position up to which the copy can then be used.
    fn place_for_copy(&self, arg: Arg) -> (Block, u32) {
        let is_invariant = |within: &&OpenLoop| arg.reg().is_none_or(|reg| reg.index() < within.first_reg);
        self.loops.last().filter(is_invariant).map_or((self.block, self.position + 1), |of| (of.preheader, of.end))
    }

    /// The dword in a register of the bank. A VGPR must be uniform to go to the scalar bank.
    pub fn in_bank(&mut self, arg: Arg, bank: Bank) -> Arg {
        if arg == Arg::Undef || arg.reg().is_some_and(|reg| self.function.banks[reg] == bank) {
            return arg;
        }
        if let Some(&(copy, _)) = self.copies.get(&(arg, bank)).filter(|(_, end)| self.position < *end) {
            return Arg::Reg(copy);
        }
        let (copy, end) = if self.is_vector(arg) {
            (self.valu(Op::V_READFIRSTLANE_B32, &[arg]), self.position + 1)
        } else if matches!(arg, Arg::Reg(_) | Arg::Const(_)) {
            let (block, end) = self.place_for_copy(arg);
            (self.copy_at_end_of(block, &[arg], bank)[0], end)
        } else {
            return self.fresh_copy(arg, bank);
        };
        self.copies.insert((arg, bank), (copy.reg().expect("a copy is a register"), end));
        copy
    }

    /// A uniform dword as an SGPR or a constant.
    pub fn scalar(&mut self, arg: Arg) -> Arg {
        if self.is_vector(arg) { self.in_bank(arg, Bank::Scalar) } else { arg }
    }

    /// The dwords as registers of one bank, fit to be one operand.
    pub fn tuple(&mut self, args: &[Arg], bank: Bank) -> Args {
        match (args, bank) {
            (&[Arg::Undef], _) => Args::from_elem(self.in_bank(Arg::Const(0), bank), 1),
            (&[arg], _) => Args::from_elem(self.in_bank(arg, bank), 1),
            (&[Arg::Const(_), Arg::Const(_)], Bank::Scalar) => self.constant_pair(Src::of(args)).args().into(),
            _ => {
                let mut is_first = true;
                let place = |&arg: &Arg| match arg {
                    Arg::Reg(reg) if self.function.banks[reg] == bank => arg,
                    Arg::Reg(_) if bank == Bank::Scalar => self.scalar(arg),
                    // An operand needs one register, to say which bank it is in.
                    Arg::Undef if std::mem::take(&mut is_first) && args.iter().all(|&each| each == arg) => {
                        self.fresh_copy(Arg::Const(0), bank)
                    }
                    Arg::Undef => arg,
                    _ => self.fresh_copy(arg, bank),
                };
                args.iter().map(place).collect()
            }
        }
    }

    fn constant_pair(&mut self, pair: Src) -> Src {
        let bits = pair.constant().expect("both dwords are constants");
        if let Some(&(known, _)) = self.constant_pairs.get(&bits).filter(|(_, end)| self.position < *end) {
            return known;
        }
        let (block, end) = self.place_for_copy(pair.low());
        let copy = Src::of(&self.copy_at_end_of(block, pair.args(), Bank::Scalar));
        self.constant_pairs.insert(bits, (copy, end));
        copy
    }

    /// The source in registers of one bank, with its modifiers.
    pub fn source_in(&mut self, src: Src, bank: Bank) -> Src {
        let is_there = |arg: Arg| arg.reg().is_some_and(|reg| self.function.banks[reg] == bank);
        if src.args.into_iter().all(is_there) { src } else { src.with_args(&self.tuple(src.args(), bank)) }
    }
}
