//! Builds and runs test kernels.

use std::collections::BTreeMap;

use wavelift_isa::{Accepts, File, Flags, Inst, Op, Op::*, Operand, Reg, Target, Traits, Unit, encode};
use wavelift_object::{ArgumentKind, Function, Input, Inputs, Kernel, Module};
use wavelift_sim::{Argument, Buffer, Cause, Error, Launch, Options, Outcome};

pub const CDNA: &str = "gfx942";
pub const RDNA: &str = "gfx1100";
pub const BOTH: [&str; 2] = [CDNA, RDNA];
/// What a register holds unless a test says otherwise.
pub const OLD: u32 = 0xAAAA_AAAA;
/// The address of the buffer `data`, which has 1024 bytes.
pub const DATA: Operand = s(42, 2);
pub const NONE: Operand = Operand::None;
/// How many VGPRs [`Test::registers`] sets and returns.
const REGISTERS: usize = 64;

pub const fn v(index: u8, count: u8) -> Operand {
    Operand::Reg(Reg::vgpr(index, count))
}

pub const fn s(index: u8, count: u8) -> Operand {
    Operand::Reg(Reg::sgpr(index, count))
}

pub fn int(value: i32) -> Operand {
    Operand::dword(value as u32)
}

pub fn inst<const N: usize>(op: Op, result: Operand, sources: [Operand; N]) -> Inst {
    Inst::new(op).with_def(result).with_srcs(sources)
}

pub fn control(op: Op, imm: i32) -> Inst {
    Inst::new(op).with_imm(imm)
}

pub fn wait() -> Inst {
    control(S_WAITCNT, 0)
}

/// A kernel that takes the buffers `registers` and `data`.
pub struct Test {
    pub target: Target,
    pub kernel: Kernel,
    pub launch: Launch,
    pub options: Options,
    pub code: Vec<u8>,
}

impl Test {
    /// A kernel with no code yet.
    pub fn empty(target: &str) -> Test {
        let target = Target::parse(target).unwrap();
        let pointer = |offset| wavelift_object::Argument::new(ArgumentKind::GlobalBuffer, offset, 8);
        let kernel = Kernel {
            vgprs: 72,
            agprs: target.addressable(File::Agpr).min(8),
            sgprs: 48,
            lds_bytes: 1024,
            scratch_bytes: 32,
            inputs: Inputs::default().with(Input::KernargPointer).with(Input::GroupIdX),
            arguments: vec![pointer(0), pointer(8)],
            kernarg_bytes: 16,
            ..Kernel::default()
        };
        let data = Buffer { size: 1024, contents: (0..1024).map(|index| index as u8).collect() };
        let registers = Buffer { size: 64 * 4 * REGISTERS as u64, contents: Vec::new() };
        let launch = Launch {
            kernel: "test".into(),
            groups: [1; 3],
            group_size: [target.wave_size(), 1, 1],
            dynamic_lds: 0,
            buffers: BTreeMap::from([("registers".into(), registers), ("data".into(), data)]),
            arguments: ["registers", "data"].map(|name| Argument::Pointer { buffer: name.into(), offset: 0 }).into(),
        };
        Test {
            target,
            kernel,
            launch,
            options: Options { max_instructions: 300_000, ..Options::default() },
            code: Vec::new(),
        }
    }

    /// A kernel that has loaded its arguments.
    pub fn new(target: &str) -> Test {
        Test::empty(target).then(&[inst(S_LOAD_B128, s(40, 4), [s(0, 2), NONE]), wait()])
    }

    pub fn then(mut self, body: &[Inst]) -> Test {
        for inst in body {
            encode(&self.target, inst, &mut self.code).unwrap_or_else(|fault| panic!("{inst:?}: {fault}"));
        }
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Test)) -> Test {
        change(&mut self);
        self
    }

    pub fn group_id(&self) -> Operand {
        self.kernel.inputs.register(&self.target, Input::GroupIdX).unwrap().into()
    }

    /// Sets EXEC to `mask`, in each half of a wave64.
    pub fn exec(&self, mask: u32) -> Vec<Inst> {
        (0..self.target.mask_dwords())
            .map(|half| inst(S_MOV_B32, s(Reg::EXEC_INDEX + half, 1), [Operand::dword(mask)]))
            .collect()
    }

    pub fn run(self) -> Result<Outcome, Error> {
        let Test { target, kernel, launch, options, code } = self.then(&[Inst::new(S_ENDPGM)]);
        let mut module = Module::new(target);
        module.functions.push(Function { name: "test".into(), code, kernel: Some(kernel), ..Function::default() });
        wavelift_sim::run(&module.link().unwrap(), &launch, &options)
    }

    pub fn cause(self) -> Cause {
        match self.run() {
            Err(Error::Fault(fault)) => fault.cause,
            other => panic!("expected a fault, not {:?}", other.map(|outcome| outcome.statistics)),
        }
    }

    /// Runs `body` with each register and lane set to `initial`, and returns them afterwards, by register.
    pub fn registers(mut self, initial: impl Fn(usize, usize) -> u32, body: &[Inst]) -> Vec<Vec<u32>> {
        let (lanes, base, offset) = (self.target.wave_size() as usize, s(40, 2), v(70, 1));
        let contents =
            (0..lanes * REGISTERS).flat_map(|index| initial(index % REGISTERS, index / REGISTERS).to_le_bytes());
        self.launch.buffers.get_mut("registers").unwrap().contents = contents.collect();
        let quads = (0..REGISTERS as u8).step_by(4).map(|first| (v(first, 4), 4 * i32::from(first)));
        let loads = quads.clone().map(|(quad, at)| inst(GLOBAL_LOAD_B128, quad, [offset, NONE, base]).with_imm(at));
        let stores = quads.map(|(quad, at)| inst(GLOBAL_STORE_B128, NONE, [offset, quad, base]).with_imm(at));
        let mut all = vec![inst(V_LSHLREV_B32, offset, [int(8), v(0, 1)])];
        all.extend(
            loads.chain([wait()]).chain(body.iter().copied()).chain([wait()]).chain(self.exec(u32::MAX)).chain(stores),
        );
        let words = dwords(&self.then(&all).run().unwrap_or_else(|error| panic!("{error}")).buffers["registers"]);
        (0..REGISTERS).map(|register| (0..lanes).map(|lane| words[lane * REGISTERS + register]).collect()).collect()
    }
}

pub fn dwords(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect()
}

/// `op` with registers for all its operands: the result from register 0, and source `n` from register `32 + 8n`.
pub fn with_registers(target: &Target, op: Op) -> Inst {
    let (info, encoding, mut inst) = (op.info(), target.encoding(op).unwrap(), Inst::new(op));
    let pick = |accepts: Accepts, first: u8, dwords: u8| match () {
        _ if dwords == 0 => NONE,
        _ if accepts.contains(Accepts::VGPR) => v(first, dwords),
        _ if accepts.contains(Accepts::AGPR) => Reg::agpr(0, dwords).into(),
        _ if accepts.contains(Accepts::SGPR) => s(first / 2, dwords),
        _ if accepts.contains(Accepts::LITERAL) => Operand::Literal(0x1234),
        _ => NONE,
    };
    inst.long = encoding.long.is_some();
    inst.mods.flags.set(Flags::GLC, op.is(Traits::ATOMIC) && op.unit() != Unit::Lds);
    for index in 0..2 {
        let is_mask = info.defs[index].is_some_and(|ty| ty.is_mask()) && !encoding.defs[index].is_empty();
        inst.defs[index] = if is_mask {
            target.vcc().into()
        } else {
            pick(encoding.defs[index], 32 * index as u8, target.def_dwords(op, index))
        };
    }
    for index in (0..inst.srcs.len()).rev() {
        inst.srcs[index] = match info.srcs[index] {
            Some(ty) if ty.is_mask() => target.vcc().into(),
            _ if info.tied == Some(index as u8) || op.unit() == Unit::Matrix && index == 2 && info.tied.is_none() => {
                inst.defs[0]
            }
            _ if op.unit() == Unit::Scratch && index == 2 => NONE,
            _ => pick(encoding.src(index, inst.long), 32 + 8 * index as u8, target.src_dwords(&inst, index)),
        };
    }
    match op {
        V_DIV_SCALE_F32 | V_DIV_SCALE_F64 => inst.with_src(0, inst.srcs[1]),
        V_WRITELANE_B32 => inst.with_src(1, int(0)),
        _ => inst,
    }
}
