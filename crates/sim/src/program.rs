//! Decodes each instruction once, when a wave first reaches it, and runs waves over the result.

use std::ops::Range;
use std::sync::OnceLock;

use wavelift_isa::{Bundle, Cost, File, Flags, Inst, Op, Operand, Reg, Special, Target, Traits, Type, Unit};
use wavelift_isa::{Fault, Position, decode, verify, verify_dual, verify_written};
use wavelift_object::{CodeObject, LoadedKernel};

use crate::fault::Stop;
use crate::memory::{PRIVATE_BASE, SHARED_BASE};
use crate::scoreboard::{FIRST_ROW_SLOT, SCC_SLOT, Slot, Usage};
use crate::wave::{Context, Row, Scalar, Wave};
use crate::{Cause, access, control, scalar, scalar_float, vector};

/// Carries out one instruction. The program counter already points past it.
pub type Action = Box<dyn Fn(&mut Wave, &mut Context) -> Result<(), Stop> + Send + Sync>;

/// An action that has no effect on the simulated state.
pub fn nothing() -> Action {
    Box::new(|_, _| Ok(()))
}

/// The processor, and the registers that a kernel's descriptor grants.
#[derive(Clone, Copy)]
pub struct Machine {
    pub target: Target,
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
}

impl Machine {
    pub fn rows(&self) -> usize {
        (self.vgprs + self.agprs) as usize
    }

    pub fn row_of(&self, register: Reg) -> Row {
        usize::from(register.index) + if register.file == File::Agpr { self.vgprs as usize } else { 0 }
    }

    /// The first row of an operand that must be vector registers.
    pub fn row(&self, operand: Operand) -> Result<Row, Cause> {
        let register = operand.reg().filter(|register| register.file != File::Sgpr);
        register.map(|register| self.row_of(register)).ok_or(Cause::Illegal("an operand must be a vector register"))
    }

    /// An operand that must not be vector registers, read as `ty`. A missing one is zero.
    pub fn scalar(&self, operand: Operand, ty: Type) -> Result<Scalar, Cause> {
        let is_wide = self.target.dwords(ty) > 1;
        let aperture = |address: u64| Scalar::Constant(if is_wide { address } else { address & u64::from(u32::MAX) });
        Ok(match operand {
            Operand::None => Scalar::Constant(0),
            Operand::Reg(register) if register.is_null() => Scalar::Constant(0),
            Operand::Reg(Reg { file: File::Sgpr, index, count: 1 }) => Scalar::Register(index),
            Operand::Reg(Reg { file: File::Sgpr, index, .. }) => Scalar::Pair(index),
            Operand::Reg(_) => return Err(Cause::Illegal("an operand must not be a vector register")),
            Operand::Inline(_) | Operand::Literal(_) => {
                Scalar::Constant(operand.value(ty).ok_or(Cause::Unsupported("this constant"))?)
            }
            Operand::Special(Special::SharedBase) => aperture(SHARED_BASE),
            Operand::Special(Special::SharedLimit) => aperture(SHARED_BASE + u64::from(u32::MAX)),
            Operand::Special(Special::PrivateBase) => aperture(PRIVATE_BASE),
            Operand::Special(Special::PrivateLimit) => aperture(PRIVATE_BASE + u64::from(u32::MAX)),
            Operand::Special(Special::Scc) => Scalar::Scc,
            Operand::Special(Special::Vccz) => Scalar::IsZero(self.target.vcc()),
            Operand::Special(Special::Execz) => Scalar::IsZero(self.target.exec()),
            Operand::Special(_) => return Err(Cause::Unsupported("this operand")),
        })
    }

    /// Source `index` of `inst`, which must not be vector registers.
    pub fn scalar_source(&self, inst: &Inst, index: usize) -> Result<Scalar, Cause> {
        self.scalar(inst.srcs[index], inst.op.info().srcs[index].unwrap_or(Type::U32))
    }

    pub fn slots(&self, register: Reg) -> Range<Slot> {
        let first = match register.file {
            File::Sgpr => register.index.into(),
            File::Vgpr | File::Agpr => FIRST_ROW_SLOT + self.row_of(register) as Slot,
        };
        first..first + if register.is_null() { 0 } else { register.count.into() }
    }

    pub fn slot_name(&self, slot: Slot) -> String {
        match u32::from(slot).checked_sub(FIRST_ROW_SLOT.into()) {
            Some(row) if row < self.vgprs => register_name(File::Vgpr, row),
            Some(row) => register_name(File::Agpr, row - self.vgprs),
            None if self.slots(Reg::vcc(2)).contains(&slot) => "vcc".into(),
            None => register_name(File::Sgpr, slot.into()),
        }
    }

    pub fn check_range(&self, file: File, first: u32, count: u8) -> Result<(), Cause> {
        let granted = match file {
            File::Sgpr => self.sgprs,
            File::Vgpr => self.vgprs,
            File::Agpr => self.agprs,
        };
        let last = first.saturating_add(u32::from(count.max(1)) - 1);
        if last < granted {
            Ok(())
        } else {
            Err(Cause::RegisterOutOfRange { register: register_name(file, last), granted })
        }
    }

    /// Lets through what the verifier keeps out of our own code, but the hardware can run.
    fn tolerate(&self, inst: &Inst, fault: Fault) -> Result<(), Fault> {
        let is_harmless = match fault {
            // Such as a 16-bit literal whose sign is extended.
            Fault::Kind(Position::Src(index)) => {
                inst.srcs[index].is_constant()
                    && self.target.accepts(inst.op, index, inst.long).allows(inst.srcs[index])
            }
            // A scalar load may overwrite its own address if that is naturally aligned, which shows when it runs.
            Fault::EarlyClobber(_) if inst.op.unit() == Unit::ScalarMemory => true,
            // LLVM sets a bit of it that CDNA 2 does not read.
            Fault::Modifier(_) => inst.op == Op::BUFFER_WBL2,
            Fault::EarlyClobber(Position::Src(2)) => spoils_high_addend(inst),
            _ => false,
        };
        if is_harmless { Ok(()) } else { Err(fault) }
    }

    /// Checks the rules that the hardware takes for granted.
    fn check(&self, bundle: &Bundle) -> Result<(), Cause> {
        match bundle {
            Bundle::One(inst) => verify(&self.target, inst).or_else(|fault| self.tolerate(inst, fault))?,
            Bundle::Dual(pair) => match verify_dual(&self.target, pair) {
                Err(Fault::BankConflict) => verify_written(&self.target, bundle)?,
                verdict => verdict?,
            },
        }
        for inst in bundle.insts() {
            let is_numbered = |register: &Reg| {
                register.file != File::Sgpr || u32::from(register.index) < self.target.addressable(File::Sgpr)
            };
            for register in inst.def_regs().chain(inst.src_regs()).filter(is_numbered) {
                self.check_range(register.file, register.index.into(), register.count)?;
            }
            if inst.mods.flags.intersects(Flags::GDS | Flags::TFE) {
                return Err(Cause::Unsupported("gds or tfe"));
            }
        }
        Ok(())
    }

    fn usage(&self, insts: &[Inst]) -> Usage {
        let (target, op) = (&self.target, insts[0].op);
        let is_load = op.unit().is_memory() || matches!(op, Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64);
        let implied = |slots: &mut Vec<Slot>, op: Op, [scc, exec, m0]: [Traits; 3]| {
            slots.extend(op.is(scc).then_some(SCC_SLOT));
            slots.extend(op.is(exec).then_some(Slot::from(Reg::EXEC_INDEX)));
            slots.extend(op.is(m0).then_some(Slot::from(Reg::M0_INDEX)));
        };
        let mut slots = Vec::with_capacity(8);
        for inst in insts {
            // Loads into the two halves of a register may be on their way together.
            let merged = inst.op.info().tied.filter(|_| inst.op.is(Traits::MERGES)).map(usize::from);
            let sources =
                (0..inst.srcs.len()).filter(|&index| Some(index) != merged).filter_map(|index| inst.srcs[index].reg());
            slots.extend(
                sources.chain(inst.op.is(Traits::READS_VCC).then(|| target.vcc())).flat_map(|reg| self.slots(reg)),
            );
            implied(&mut slots, inst.op, [Traits::READS_SCC, Traits::READS_EXEC, Traits::READS_M0]);
        }
        let reads = slots.len();
        for inst in insts.iter().filter(|_| !is_load) {
            slots.extend(inst.def_regs().flat_map(|register| self.slots(register)));
            implied(&mut slots, inst.op, [Traits::WRITES_SCC, Traits::WRITES_EXEC, Traits::WRITES_M0]);
        }
        let cost = if op == Op::S_DELAY_ALU { Cost { issue: 0, ..target.cost(op) } } else { target.cost(op) };
        let data = insts[0].srcs[0].reg().map_or(0, |address| address.count.into());
        let stored_half = access::stored_half(op).filter(|_| insts[0].srcs[1].reg().is_some()).map(|half| (data, half));
        Usage { slots: slots.into(), reads, stored_half, unit: op.unit(), cost }
    }

    fn action(&self, bundle: &Bundle) -> Result<Action, Cause> {
        let inst = match bundle {
            Bundle::One(inst) => inst,
            Bundle::Dual(pair) => return vector::prepare_dual(self, pair),
        };
        match inst.op.unit() {
            Unit::ScalarAlu | Unit::Control => {
                control::prepare(self, inst)?.map_or_else(|| scalar::prepare(self, inst), Ok)
            }
            Unit::Transcendental if inst.def_regs().any(|def| def.file == File::Sgpr) => {
                scalar_float::prepare(self, inst)
            }
            Unit::VectorAlu | Unit::Transcendental | Unit::Matrix => vector::prepare(self, inst),
            Unit::ScalarMemory | Unit::Global | Unit::Flat | Unit::Scratch | Unit::Buffer | Unit::Lds => {
                access::prepare(self, inst)
            }
        }
    }
}

/// Whether a 64-bit multiply-add writes its low result over the high half of its addend. Where that is early clobber,
/// LLVM still does so if it needs only the low result. The high one is then garbage.
pub fn spoils_high_addend(inst: &Inst) -> bool {
    let (Some(result), Some(addend)) = (inst.defs[0].reg(), inst.srcs[2].reg()) else { return false };
    matches!(inst.op, Op::V_MAD_U64_U32 | Op::V_MAD_I64_I32) && result.overlaps(addend) && result.index > addend.index
}

fn register_name(file: File, index: u32) -> String {
    format!("{}{index}", ["s", "v", "a"][file as usize])
}

struct Step {
    size: u64,
    usage: Usage,
    action: Action,
}

pub struct Program<'a> {
    pub machine: Machine,
    address: u64,
    code: &'a [u8],
    /// By dword.
    steps: Vec<OnceLock<Box<Step>>>,
}

impl<'a> Program<'a> {
    pub fn new(object: &'a CodeObject, kernel: &LoadedKernel, target: Target) -> Program<'a> {
        let (vgprs, agprs) = kernel.descriptor.vgprs_and_agprs(&target);
        let machine = Machine { target, sgprs: kernel.descriptor.sgprs(&target), vgprs, agprs };
        let segment = object.segments.iter().rfind(|segment| segment.address <= kernel.entry);
        let (address, code) = segment.map_or((0, &[][..]), |segment| (segment.address, &segment.bytes));
        Program { machine, address, code, steps: (0..code.len() / 4).map(|_| OnceLock::new()).collect() }
    }

    fn decode(&self, address: u64) -> Result<(Bundle, usize), Cause> {
        let bytes = self.code.get(address.wrapping_sub(self.address) as usize..).ok_or(Cause::LeftCode)?;
        Ok(decode(&self.machine.target, bytes)?)
    }

    pub fn text(&self, address: u64) -> Option<String> {
        let (bundle, _) = self.decode(address).ok()?;
        Some(bundle.display(&self.machine.target).to_string())
    }

    #[cold]
    fn prepare(&self, address: u64) -> Result<&Step, Cause> {
        let offset = address.wrapping_sub(self.address);
        let cell = self.steps.get((offset / 4) as usize).filter(|_| offset.is_multiple_of(4)).ok_or(Cause::LeftCode)?;
        let (machine, (bundle, size)) = (&self.machine, self.decode(address)?);
        machine.check(&bundle)?;
        let step = Step { size: size as u64, usage: machine.usage(bundle.insts()), action: machine.action(&bundle)? };
        Ok(cell.get_or_init(|| Box::new(step)))
    }

    #[inline]
    fn step(&self, wave: &mut Wave, context: &mut Context) -> Result<(), Stop> {
        // Rotating puts a misaligned address far outside the table.
        let index = wave.pc.wrapping_sub(self.address).rotate_right(2) as usize;
        let step = match self.steps.get(index).and_then(OnceLock::get) {
            Some(step) => step,
            None => self.prepare(wave.pc).inspect_err(|cause| {
                // After a wild jump, the instruction to blame is the last one.
                wave.current = if *cause == Cause::LeftCode { wave.current } else { wave.pc };
            })?,
        };
        wave.current = wave.pc;
        wave.pc += step.size;
        wave.scoreboard.issue(&step.usage).map_err(|slot| wave.missing_wait(slot))?;
        (step.action)(wave, context)
    }

    /// Runs `wave` for at most `most` instructions. Returns how many it issued, and why it stopped.
    pub fn run(&self, wave: &mut Wave, context: &mut Context, most: u64) -> (u64, Stop) {
        for issued in 1..most + 1 {
            if let Err(stop) = self.step(wave, context) {
                return (issued, stop);
            }
        }
        (most, Stop::Yield)
    }
}
