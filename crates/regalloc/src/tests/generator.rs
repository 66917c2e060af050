//! Seeded random functions, with both graphs and every kind of operand constraint. They compute nothing useful.

use fastrand::Rng;
use smallvec::smallvec;
use wavelift_isa::{File, Modifiers, Op, Reg, Target, Traits, Unit};
use wavelift_mir::{Arg, Bank, Block, BlockData, Exit, Function, Inst, InstFlags, Opcode, Part, Phi};
use wavelift_mir::{Slot, Spaces, Test, VReg};

const BANKS: [Bank; 2] = [Bank::Scalar, Bank::Vector];

/// By bank: the registers that dominate the current place, as they were defined together.
type Scope = [Vec<Vec<VReg>>; 2];

pub struct Generator<'a> {
    rng: Rng,
    target: &'a Target,
    function: Function,
    block: Block,
    scope: Scope,
    /// How many of the latest definitions an operand usually comes from, which sets the pressure.
    reach: usize,
    loop_depth: u32,
    matrices: Matrices,
    /// How many divergent branches and loops hold the current place.
    divergence: u32,
}

/// Where instructions that ignore the mask may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matrices {
    Nowhere,
    UnderFullMask,
    /// Their operands cannot be spilled there, so such functions are kept small.
    Anywhere,
}

pub fn generate(seed: u64, target: &Target, matrices: Matrices) -> Function {
    let mut rng = Rng::with_seed(seed);
    let (reach, function, scope) = (rng.choice([3, 10, 40, 150]).unwrap_or(3), Function::default(), Scope::default());
    let reach = if matrices == Matrices::Anywhere { reach.min(5) } else { reach };
    let mut generator = Generator {
        rng,
        target,
        function,
        block: Block::default(),
        scope,
        reach,
        loop_depth: 0,
        matrices,
        divergence: 0,
    };
    generator.start(true);
    for (bank, register) in (0..4).map(|at| (Bank::Scalar, Reg::sgpr(at, 1))).chain([(Bank::Vector, Reg::vgpr(0, 1))]) {
        let reg = generator.function.banks.push(bank);
        generator.function.inputs.push((reg, register));
        generator.scope[bank as usize].push(vec![reg]);
    }
    generator.function.frame_bytes = generator.rng.choice([0, 0, 6, 4080]).unwrap_or(0);
    generator.region(if matrices == Matrices::Anywhere { 2 } else { 3 });
    (0..reach).for_each(|_| generator.hardware(Op::GLOBAL_STORE_B64, InstFlags::empty()));
    generator.function
}

impl Generator<'_> {
    fn start(&mut self, in_thread_graph: bool) -> Block {
        self.block =
            self.function.blocks.push(BlockData { in_thread_graph, loop_depth: self.loop_depth, ..Default::default() });
        self.block
    }

    fn jump(&mut self, from: Block, to: Block) {
        self.function.blocks[from].exit = Exit::Jump(to);
        self.function.blocks[to].wave_preds.push(from);
    }

    fn branch(&mut self, from: Block, test: Test, [otherwise, taken]: [Block; 2]) {
        self.function.blocks[from].exit = Exit::Branch { test, taken, otherwise, optional: false };
        [otherwise, taken].into_iter().for_each(|to| self.function.blocks[to].wave_preds.push(from));
    }

    fn thread_edge(&mut self, from: Block, to: Block) {
        self.function.blocks[from].thread_succs.push(to);
        self.function.blocks[to].thread_preds.push(from);
    }

    fn edge(&mut self, from: Block, to: Block) {
        self.jump(from, to);
        self.thread_edge(from, to);
    }

    fn pick(&mut self, scope: &[Vec<VReg>], width: usize) -> Vec<Arg> {
        let mut args = Vec::new();
        while args.len() < width {
            let reach = if self.rng.u8(..) < 16 { scope.len() } else { self.reach.min(scope.len()) };
            let regs = &scope[scope.len() - 1 - self.rng.usize(..reach)];
            let skipped = if self.rng.u8(..) < 64 { self.rng.usize(..regs.len()) } else { 0 };
            args.extend(regs.iter().skip(skipped).take(width - args.len()).map(|&reg| Arg::Reg(reg)));
        }
        args
    }

    fn sources(&mut self, bank: Bank, width: usize) -> Vec<Arg> {
        let scope = std::mem::take(&mut self.scope[bank as usize]);
        let mut args = self.pick(&scope, width);
        self.scope[bank as usize] = scope;
        if width > 1 && self.rng.u8(..) < 16 {
            args[self.rng.usize(..width)] = Arg::Undef;
        }
        args
    }

    fn inputs(&mut self, scope: &[Vec<VReg>], width: usize) -> Vec<Arg> {
        match self.rng.u8(..16) {
            0 => vec![Arg::Undef; width],
            1 => (0..width).map(|_| Arg::Const(self.rng.u32(..100))).collect(),
            _ => self.pick(scope, width),
        }
    }

    fn define(&mut self, bank: Bank, width: usize) -> Vec<VReg> {
        let regs: Vec<VReg> = (0..width).map(|_| self.function.banks.push(bank)).collect();
        self.scope[bank as usize].push(regs.clone());
        regs
    }

    /// Adds phis to the current block, with an input from each scope.
    fn phis(&mut self, bank: Bank, scopes: &[&Scope]) {
        for _ in 0..self.rng.usize(..=self.reach.min(30)) {
            let width = self.rng.choice([1, 1, 1, 2, 4, 8]).unwrap_or(1);
            let inputs: Vec<Vec<Arg>> = scopes.iter().map(|scope| self.inputs(&scope[bank as usize], width)).collect();
            for (index, result) in self.define(bank, width).into_iter().enumerate() {
                let inputs = inputs.iter().map(|args| args[index]).collect();
                self.function.blocks[self.block].phis.push(Phi { result, inputs });
            }
        }
    }

    fn push(&mut self, inst: Inst, defs: Vec<Part>, uses: Vec<Part>) {
        let inst = self.function.with_parts(inst, defs, uses);
        self.function.blocks[self.block].insts.push(inst);
    }

    /// Any instruction, with operands as the opcode table describes them.
    fn hardware(&mut self, op: Op, flags: InstFlags) {
        let Some(encoding) = self.target.encoding(op) else { return };
        let bank = |accepts: wavelift_isa::Accepts| BANKS[usize::from(accepts.contains(wavelift_isa::Accepts::VGPR))];
        let (mut defs, mut uses) = (Vec::new(), Vec::new());
        for index in 0..if op.unit() == Unit::Global { 2 } else { 4 } {
            let width = self.target.src_dwords(&wavelift_isa::Inst::new(op), index).into();
            let args = self.sources(bank(encoding.srcs[index]), width);
            let fixed = |at| (op == Op::V_DIV_FMAS_F32 && index == 3).then_some((File::Sgpr, Reg::VCC_INDEX + at));
            uses.extend((0..).zip(args).map(|(at, arg)| Part { arg, slot: Slot::Src(index as u8), fixed: fixed(at) }));
        }
        if op.is(Traits::LOAD) && op.unit() != Unit::ScalarMemory && self.rng.bool() {
            let old = self.sources(Bank::Vector, self.target.def_dwords(op, 0).into());
            uses.extend(old.into_iter().map(|arg| Part::new(arg, Slot::Old(0))));
        }
        for index in (0..2).filter(|&index| op.info().defs[index].is_some()) {
            let width = self.target.def_dwords(op, index).into();
            let args = match index == 1 && self.rng.bool() {
                true => vec![Arg::Undef; width],
                false => self.define(bank(encoding.defs[index]), width).into_iter().map(Arg::Reg).collect(),
            };
            defs.extend(args.into_iter().map(|arg| Part::new(arg, Slot::Def(index as u8))));
        }
        let mut inst = Inst { flags, mods: Modifiers::plain(op), ..Inst::new(Opcode::Hardware(op)) };
        if op.unit().is_memory() {
            inst.memory.spaces = if op.unit() == Unit::Lds { Spaces::LDS } else { Spaces::GLOBAL };
            (inst.memory.object, inst.memory.volatile) = (self.rng.u16(..3), self.rng.u8(..) < 16);
        }
        self.push(inst, defs, uses);
    }

    fn copy(&mut self, bank: Bank) {
        let (width, from) = (self.rng.usize(1..=4), BANKS[self.rng.usize(..=bank as usize)]);
        let uses = match self.rng.bool() {
            true => self.sources(from, width),
            false => (0..width).map(|_| Arg::Const(self.rng.choice([0, 0, 1, 1000]).unwrap_or(0))).collect(),
        };
        let defs = self.define(bank, width).into_iter().map(|reg| Part::new(Arg::Reg(reg), Slot::Def(0))).collect();
        self.push(Inst::new(Opcode::Copy), defs, uses.into_iter().map(|arg| Part::new(arg, Slot::Src(0))).collect());
    }

    fn straight_code(&mut self) {
        use Op::*;
        const SCALAR: &[Op] = &[S_ADD_U32, S_ADD_U32, S_MUL_I32, S_AND_B64, S_LOAD_B64, S_LOAD_B256];
        const VECTOR: &[Op] = &[
            V_XOR_B32,
            V_XOR_B32,
            V_LSHL_OR_B32,
            V_FMA_F32,
            V_FMAC_F32,
            V_ADD_F64,
            V_MAD_U64_U32,
            V_ADD_CO_U32,
            V_CMP_LT_U32,
            V_CNDMASK_B32,
            V_DIV_FMAS_F32,
            V_READFIRSTLANE_B32,
            V_EXP_F32,
            GLOBAL_LOAD_B32,
            GLOBAL_LOAD_B96,
            GLOBAL_LOAD_B128,
            GLOBAL_STORE_B32,
            GLOBAL_STORE_B128,
            DS_LOAD_B64,
            DS_STORE_B64,
            DS_STORE_2ADDR_B32,
            S_BARRIER,
            S_BARRIER_WAIT,
        ];
        const MATRIX: &[Op] = &[
            V_MFMA_F32_32X32X8_F16,
            V_MFMA_F32_16X16X16_F16,
            V_WMMA_F32_16X16X16_F16,
            V_WMMA2_F32_16X16X16_F16,
            V_SWMMAC_F32_16X16X32_F16,
        ];
        let has_matrices =
            self.matrices == Matrices::Anywhere || (self.matrices == Matrices::UnderFullMask && self.divergence == 0);
        let is_thread = self.function.blocks[self.block].in_thread_graph;
        for _ in 0..self.rng.usize(..if is_thread { 8 + self.reach / 2 } else { 3 }) {
            let ops = match self.rng.u8(..if is_thread { 20 } else { 4 }) {
                0 => {
                    self.hardware(S_ADD_U32, InstFlags::empty());
                    self.hardware(S_ADDC_U32, InstFlags::GLUED);
                    continue;
                }
                choice @ (1 | 4) => {
                    self.copy(BANKS[usize::from(choice == 4)]);
                    continue;
                }
                2 | 3 => SCALAR,
                5 if has_matrices => &[V_READLANE_B32],
                6..9 if has_matrices => MATRIX,
                _ => VECTOR,
            };
            let ops: Vec<_> = ops.iter().filter(|&&op| self.target.supports(op)).collect();
            if let Some(&op) = self.rng.choice(ops) {
                self.hardware(op, InstFlags::empty());
            }
        }
    }

    fn region(&mut self, depth: u32) {
        self.straight_code();
        for _ in 0..self.rng.u32(..=depth.min(2)) {
            let kind = self.rng.u32(..4);
            self.divergence += kind % 2;
            match kind {
                0 => self.uniform_choice(depth - 1),
                1 => self.divergent_choice(depth - 1),
                _ => self.repeat(depth - 1, kind == 3),
            }
            self.divergence -= kind % 2;
            self.straight_code();
        }
    }

    /// A region in a scope of its own: its first block, its last, and what reaches its end.
    fn side(&mut self, depth: u32) -> (Block, Block, Scope) {
        let (outer, first) = (self.scope.clone(), self.start(true));
        if self.rng.u8(..) < 32 {
            BANKS.into_iter().for_each(|bank| self.phis(bank, &[&outer]));
        }
        self.region(depth);
        (first, self.block, std::mem::replace(&mut self.scope, outer))
    }

    fn uniform_choice(&mut self, depth: u32) {
        self.hardware(Op::S_CMP_EQ_U32, InstFlags::empty());
        let (head, sides) = (self.block, [0; 2].map(|_| self.side(depth)));
        let join = self.start(true);
        self.branch(head, Test::SccSet, [sides[0].0, sides[1].0]);
        for &(first, last, _) in &sides {
            self.thread_edge(head, first);
            self.edge(last, join);
        }
        BANKS.into_iter().for_each(|bank| self.phis(bank, &[&sides[0].2, &sides[1].2]));
    }

    /// A side that the wave skips if no lane wants it. Ends in a block outside the thread graph.
    fn masked_side(&mut self, head: Block, depth: u32) -> (Block, Scope) {
        let (before, guard) = (self.block, self.start(false));
        self.jump(before, guard);
        self.straight_code();
        let (first, last, scope) = self.side(depth);
        let (skip, after) = (self.start(false), self.start(false));
        self.branch(guard, Test::ExecZero, [first, skip]);
        self.thread_edge(head, first);
        [last, skip].into_iter().for_each(|from| self.jump(from, after));
        self.phis(Bank::Scalar, &[&scope, &self.scope.clone()]);
        (last, scope)
    }

    fn divergent_choice(&mut self, depth: u32) {
        let head = self.block;
        let sides = [0; 2].map(|_| self.masked_side(head, depth));
        let (before, join) = (self.block, self.start(true));
        self.jump(before, join);
        sides.iter().for_each(|&(last, _)| self.thread_edge(last, join));
        self.phis(Bank::Vector, &[&sides[0].1, &sides[1].1]);
    }

    fn repeat(&mut self, depth: u32, is_divergent: bool) {
        self.loop_depth += 1;
        let (before, outer, header) = (self.block, self.scope.clone(), self.start(true));
        self.edge(before, header);
        BANKS.into_iter().for_each(|bank| self.phis(bank, &[&outer]));
        self.region(depth);
        let end = self.block;
        let carried = if is_divergent {
            let [(exit, leaving), (latch, staying)] = [0; 2].map(|_| self.masked_side(end, 0));
            let (test, back) = (self.block, self.start(false));
            self.jump(back, header);
            self.thread_edge(latch, header);
            self.loop_depth -= 1;
            let after = self.start(true);
            self.branch(test, Test::ExecZero, [back, after]);
            self.thread_edge(exit, after);
            let carried = [self.scope[0].clone(), staying[1].clone()];
            self.scope[1] = outer[1].clone();
            self.phis(Bank::Vector, &[&leaving]);
            carried
        } else {
            self.hardware(Op::S_CMP_EQ_U32, InstFlags::empty());
            let (first, latch, carried) = self.side(depth.min(1));
            self.edge(latch, header);
            self.loop_depth -= 1;
            let after = self.start(true);
            self.branch(end, Test::SccSet, [first, after]);
            [first, after].into_iter().for_each(|to| self.thread_edge(end, to));
            carried
        };
        let mut inputs: [Vec<Arg>; 2] = Default::default();
        for index in 0..self.function.blocks[header].phis.len() {
            let bank = self.function.banks[self.function.blocks[header].phis[index].result] as usize;
            if inputs[bank].is_empty() {
                inputs[bank] = self.inputs(&carried[bank], 8);
            }
            let phi = &mut self.function.blocks[header].phis[index];
            phi.inputs = smallvec![phi.inputs[0], inputs[bank].remove(0)];
        }
    }
}
