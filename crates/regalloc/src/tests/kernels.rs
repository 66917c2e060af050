//! Small kernels whose best code is known.

use smallvec::smallvec;
use wavelift_isa::{Modifiers, Op, Reg, Target, Traits, Unit};
use wavelift_mir::{Arg, Bank, Block, BlockData, Exit, Function, Inst, ItemKind, Opcode, Part, Phi, Program};
use wavelift_mir::{Slot, Spaces, Test};

use crate::{Error, Options, allocate};

/// Uniform code, with an address in `v0` and a count in `s0`.
struct Kernel {
    target: Target,
    function: Function,
    block: Block,
    address: Arg,
    count: Arg,
}

impl Kernel {
    fn new(processor: &str) -> Kernel {
        let mut function = Function::default();
        let block = function.blocks.push(BlockData { in_thread_graph: true, ..BlockData::default() });
        let [address, count] = [Bank::Vector, Bank::Scalar].map(|bank| function.banks.push(bank));
        function.inputs = vec![(address, Reg::vgpr(0, 1)), (count, Reg::sgpr(0, 1))];
        Kernel {
            target: Target::parse(processor).unwrap(),
            function,
            block,
            address: Arg::Reg(address),
            count: Arg::Reg(count),
        }
    }

    fn vectors(&mut self, count: usize) -> Vec<Arg> {
        (0..count).map(|_| Arg::Reg(self.function.banks.push(Bank::Vector))).collect()
    }

    fn push(&mut self, inst: Inst, results: &[Arg], sources: &[&[Arg]]) {
        let uses = (0..).zip(sources).flat_map(|(at, args)| args.iter().map(move |&arg| Part::new(arg, Slot::Src(at))));
        let inst = self.function.with_parts(inst, results.iter().map(|&arg| Part::new(arg, Slot::Def(0))), uses);
        self.function.blocks[self.block].insts.push(inst);
    }

    fn op_at(&mut self, op: Op, offset: usize, sources: &[&[Arg]]) -> Vec<Arg> {
        let mut inst =
            Inst { mods: Modifiers { imm: offset as i32, ..Modifiers::plain(op) }, ..Inst::new(Opcode::Hardware(op)) };
        if op.unit().is_memory() {
            inst.memory.spaces = if op.unit() == Unit::Lds { Spaces::LDS } else { Spaces::GLOBAL };
        }
        let results = self.vectors(self.target.def_dwords(op, 0).into());
        self.push(inst, &results, sources);
        results
    }

    fn op(&mut self, op: Op, sources: &[&[Arg]]) -> Vec<Arg> {
        self.op_at(op, 0, sources)
    }

    fn load(&mut self, op: Op, index: usize) -> Vec<Arg> {
        self.op_at(op, 16 * index, &[&[self.address]])
    }

    fn store(&mut self, values: &[Arg]) {
        for (index, data) in values.chunks(4).enumerate() {
            let op = if data.len() == 4 { Op::DS_STORE_B128 } else { Op::DS_STORE_B32 };
            self.op_at(op, 16 * index, &[&[self.address], data]);
        }
    }

    fn start_after(&mut self, pred: Block, loop_depth: u32) -> Block {
        self.block = self.function.blocks.push(BlockData { in_thread_graph: true, loop_depth, ..BlockData::default() });
        self.connect(pred, self.block);
        self.block
    }

    fn connect(&mut self, from: Block, to: Block) {
        self.function.blocks[from].exit = Exit::Jump(to);
        self.function.blocks[from].thread_succs.push(to);
        self.function.blocks[to].thread_preds.push(from);
        self.function.blocks[to].wave_preds.push(from);
    }

    /// A loop that carries `count` values, which start as zero. Returns their last state.
    fn repeat(&mut self, count: usize, body: impl FnOnce(&mut Kernel, &[Arg]) -> Vec<Arg>) -> Vec<Arg> {
        let (header, phis) = (self.start_after(self.block, 1), self.vectors(count));
        let next = body(self, &phis);
        self.op(Op::S_CMP_EQ_U32, &[&[self.count], &[Arg::Const(0)]]);
        let (latch, after) = (self.start_after(header, 1), self.start_after(header, 0));
        self.connect(latch, header);
        let data = &mut self.function.blocks[header];
        data.exit = Exit::Branch { test: Test::SccSet, taken: after, otherwise: latch, optional: false };
        let phi =
            |(phi, &next): (&Arg, &Arg)| Phi { result: phi.reg().unwrap(), inputs: smallvec![Arg::Const(0), next] };
        data.phis = phis.iter().zip(&next).map(phi).collect();
        next
    }

    fn allocate(self, max_vgprs: Option<u32>) -> Result<Program, Error> {
        allocate(self.function, &self.target, &Options { verify: true, max_vgprs, ..Options::default() })
    }
}

fn ops(program: &Program, loop_depth: u32) -> Vec<Op> {
    let items = program.blocks.values().filter(|block| block.loop_depth == loop_depth).flat_map(|block| &block.items);
    items.filter_map(|item| if let ItemKind::Inst(inst) = item.kind { Some(inst.op) } else { None }).collect()
}

/// A loop that multiplies `side` by `side` tiles, with all its loads first.
fn matrix_loop(processor: &str, op: Op, side: usize) -> Program {
    let mut kernel = Kernel::new(processor);
    let (width, factor) = (usize::from(kernel.target.def_dwords(op, 0)), op.info().srcs[0].unwrap().dwords());
    let sums = kernel.repeat(side * side * width, |kernel, sums| {
        let mut tile = |index| (0..factor / 2).flat_map(|_| kernel.load(Op::DS_LOAD_B64, index)).collect();
        let tiles: Vec<Vec<Arg>> = (0..2 * side).map(&mut tile).collect();
        let product = |(at, sum): (usize, &[Arg])| kernel.op(op, &[&tiles[at / side], &tiles[side + at % side], sum]);
        sums.chunks(width).enumerate().flat_map(product).collect()
    });
    kernel.store(&sums);
    kernel.allocate(None).unwrap()
}

#[test]
fn matrix_loops_have_no_copies() {
    let (mfma, wmma) = (Op::V_MFMA_F32_32X32X8_F16, Op::V_WMMA_F32_16X16X16_F16);
    for (processor, op, side) in [("gfx942", mfma, 2), ("gfx942", mfma, 4), ("gfx942", mfma, 5), ("gfx1100", wmma, 4)] {
        let program = matrix_loop(processor, op, side);
        let others: Vec<Op> =
            ops(&program, 1).into_iter().filter(|other| ![op, Op::DS_LOAD_B64].contains(other)).collect();
        assert_eq!(others, [Op::S_CMP_EQ_U32], "{processor}, {side} tiles a side");
        assert_eq!(program.usage.scratch_bytes, 0);
        assert_eq!(program.usage.agprs > 0, op == mfma && side >= 4);
    }
}

#[test]
fn a_tiled_product_is_reordered_to_fit() {
    let (side, depth) = (4, 64);
    let mut kernel = Kernel::new("gfx1100");
    let sums = kernel.repeat(side * side, |kernel, sums| {
        let mut row = |index| (0..depth / 4).flat_map(|at| kernel.load(Op::DS_LOAD_B128, index * depth + at)).collect();
        let rows: Vec<Vec<Arg>> = (0..2 * side).map(&mut row).collect();
        let dot = |(at, &sum): (usize, &Arg)| {
            let pairs = rows[at / side].iter().zip(&rows[side + at % side]);
            pairs.fold(sum, |sum, (&a, &b)| kernel.op(Op::V_FMA_F32, &[&[a], &[b], &[sum]])[0])
        };
        sums.iter().enumerate().map(dot).collect()
    });
    kernel.store(&sums);
    let target = kernel.target;
    let usage = kernel.allocate(None).unwrap().usage;
    assert_eq!((usage.scratch_bytes, target.waves_for_vgprs(usage.vgprs)), (0, target.max_waves()));
}

#[test]
fn loads_go_before_the_work_that_waits_for_them() {
    let mut kernel = Kernel::new("gfx942");
    let (address, mut sum) = (kernel.load(Op::DS_LOAD_B64, 0), kernel.address);
    for index in 0..8 {
        let loaded = kernel.op_at(Op::GLOBAL_LOAD_B32, 4 * index, &[&address]);
        sum = kernel.op(Op::V_XOR_B32, &[&[sum], &loaded])[0];
    }
    kernel.store(&[sum]);
    assert_eq!(ops(&kernel.allocate(None).unwrap(), 0)[1..9], [Op::GLOBAL_LOAD_B32; 8]);
}

#[test]
fn addresses_are_recomputed_before_anything_is_spilled() {
    let mut kernel = Kernel::new("gfx1100");
    let addresses: Vec<_> =
        (0..100).map(|at| kernel.op(Op::V_XOR_B32, &[&[Arg::Const(at)], &[kernel.address]])).collect();
    let sum = kernel.repeat(1, |kernel, sum| {
        let add = |sum: Vec<Arg>, address: &Vec<Arg>| {
            let loaded = kernel.op(Op::DS_LOAD_B32, &[address]);
            kernel.op(Op::V_ADD_F32, &[&sum, &loaded])
        };
        addresses.iter().fold(sum.to_vec(), add)
    });
    kernel.store(&sum);
    assert_eq!(kernel.allocate(Some(48)).unwrap().usage.scratch_bytes, 0);
}

#[test]
fn spills_are_wide_and_stay_out_of_loops() {
    let mut kernel = Kernel::new("gfx1100");
    let kept: Vec<Arg> = (0..8).flat_map(|index| kernel.load(Op::DS_LOAD_B128, index)).collect();
    let sums =
        kernel.repeat(32, |kernel, sums| sums.iter().flat_map(|&sum| kernel.op(Op::V_EXP_F32, &[&[sum]])).collect());
    kernel.store(&[sums, kept].concat());
    let program = kernel.allocate(Some(48)).unwrap();
    assert!(ops(&program, 1).iter().all(|op| !op.unit().is_memory()));
    let stores = ops(&program, 0).into_iter().filter(|op| op.unit() == Unit::Scratch && op.is(Traits::STORE)).count();
    assert!(program.usage.scratch_bytes <= 4 * 20 && stores <= 5, "{:?} in {stores} stores", program.usage);
}

#[test]
fn a_store_never_comes_before_its_value() {
    let mut kernel = Kernel::new("gfx1100");
    let test = |kernel: &mut Kernel| kernel.op(Op::S_CMP_EQ_U32, &[&[kernel.count], &[Arg::Const(0)]]);
    let entry = kernel.block;
    test(&mut kernel);
    let side = kernel.start_after(entry, 0);
    let kept = kernel.load(Op::DS_LOAD_B128, 0);
    test(&mut kernel);
    let (rejoin, skip) = (kernel.start_after(side, 0), kernel.start_after(entry, 0));
    // The join lies between the load and its use, which it does not lead to, and its phis crowd everything out.
    let (join, phis) = (kernel.start_after(rejoin, 0), kernel.vectors(16));
    kernel.connect(skip, join);
    let phi = |phi: &Arg| Phi { result: phi.reg().unwrap(), inputs: smallvec![Arg::Const(0), Arg::Const(1)] };
    kernel.function.blocks[join].phis = phis.iter().map(phi).collect();
    kernel.store(&phis);
    let leave = kernel.start_after(side, 0);
    kernel.store(&kept);
    for (from, otherwise, taken) in [(entry, side, skip), (side, rejoin, leave)] {
        kernel.function.blocks[from].exit = Exit::Branch { test: Test::SccSet, taken, otherwise, optional: false };
    }
    let options = Options { verify: true, fill_holes: true, max_vgprs: Some(12), ..Options::default() };
    assert!(allocate(kernel.function, &kernel.target, &options).unwrap().usage.scratch_bytes > 0);
}

#[test]
fn too_few_registers_is_an_error() {
    let mut kernel = Kernel::new("gfx1100");
    let [a, b] = [0, 1].map(|index| [kernel.load(Op::DS_LOAD_B128, index), kernel.load(Op::DS_LOAD_B128, 2)].concat());
    let product = kernel.op(Op::V_WMMA_F32_16X16X16_F16, &[&a, &b, &[Arg::Const(0); 8]]);
    kernel.store(&product);
    assert!(matches!(kernel.allocate(Some(20)), Err(Error::TooFewRegisters { limit: 20, .. })));
}

#[test]
fn the_verifier_names_the_faulty_instruction() {
    type Mistake = fn(&mut Kernel);
    let mistakes: [(Mistake, &str); 4] = [
        (
            |k| _ = k.op(Op::V_ADD_F64, &[&[k.address], &[k.address]]),
            "Src(0) has the wrong width, in `[%v2, %v3] = v_add_f64",
        ),
        (
            |k| _ = k.op(Op::DS_STORE_B32, &[&[k.count], &[k.address]]),
            "Src(0) is of a kind that the opcode does not take",
        ),
        (|k| _ = k.op(Op::S_CSELECT_B32, &[&[k.count], &[k.count]]), "reads SCC and is not glued to a writer"),
        (
            |k| {
                let undefined = k.vectors(1);
                k.store(&undefined);
            },
            "the definition of %2 does not dominate",
        ),
    ];
    for (mistake, expected) in mistakes {
        let mut kernel = Kernel::new("gfx942");
        mistake(&mut kernel);
        let message = kernel.allocate(None).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
