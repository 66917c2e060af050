//! Runs one work-item of a function, before or after any pass. All address spaces are the same small memory.

use cranelift_entity::EntityRef;
use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{AtomicOp, Body, Contents, FloatFormat, Module, Op, Scalar, Symbol, Type, Value, evaluate};

/// The scalars of a value, in order.
pub type Scalars = Vec<Scalar>;

/// Arguments may point below this address. Global variables and the stack lie above it.
pub const USER_BYTES: usize = 4096;

pub struct Machine<'a> {
    module: &'a Module,
    pub memory: Vec<u8>,
    globals: Vec<usize>,
    /// How many last places the reciprocal and the root of a `float` are off by, as the hardware's may be.
    pub error: i32,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, memory: &[u8]) -> Self {
        let mut machine = Machine { module, memory: memory.into(), globals: Vec::new(), error: 0 };
        for global in &module.globals {
            let address = machine.allocate(global.size as usize);
            if let Contents::Data { bytes, .. } = &global.contents {
                machine.memory[address..][..bytes.len()].copy_from_slice(bytes);
            }
            machine.globals.push(address);
        }
        machine
    }

    fn allocate(&mut self, size: usize) -> usize {
        let address = self.memory.len().next_multiple_of(16);
        self.memory.resize(address + size, 0);
        address
    }

    /// The type of each scalar, and its position in bits.
    fn layout(&self, ty: Type) -> Vec<(Type, usize)> {
        if !ty.is_aggregate() {
            return (0..ty.lanes()).map(|lane| (ty.element(), (lane * ty.element_bits()) as usize)).collect();
        }
        let moved =
            |(member, offset)| self.layout(member).into_iter().map(move |(ty, at)| (ty, at + 8 * offset as usize));
        self.module.aggregates.members(ty).flat_map(moved).collect()
    }

    fn decode(&self, ty: Type, bytes: &[u8]) -> Scalars {
        let bit = |at: usize| u128::from(bytes[at / 8] >> (at % 8) & 1);
        let scalar = |(ty, at): (Type, usize)| Scalar::new(ty, (0..ty.bits() as usize).map(|n| bit(at + n) << n).sum());
        self.layout(ty).into_iter().map(scalar).collect()
    }

    /// Leaves the bytes that no scalar touches as they are.
    fn encode(layout: &[(Type, usize)], scalars: &[Scalar], bytes: &mut [u8]) {
        layout.iter().for_each(|&(ty, at)| bytes[at / 8..(at + ty.bits() as usize).div_ceil(8)].fill(0));
        for (&(ty, at), scalar) in layout.iter().zip(scalars) {
            (0..ty.bits() as usize)
                .for_each(|n| bytes[(at + n) / 8] |= ((scalar.bits >> n & 1) as u8) << ((at + n) % 8));
        }
    }

    fn load(&self, ty: Type, address: Scalar) -> Scalars {
        self.decode(ty, &self.memory[address.bits as usize..])
    }

    pub fn store(&mut self, ty: Type, address: usize, scalars: &[Scalar]) {
        Self::encode(&self.layout(ty), scalars, &mut self.memory[address..]);
    }

    fn get(&self, body: &Body, values: &[Scalars], value: Value) -> Scalars {
        let (ty, operands) = (body.ty(value), body.operands(value));
        let parts = || operands.iter().flat_map(|&part| self.get(body, values, part));
        let bits = match body[value].op {
            Op::Const(bits) => bits.into(),
            Op::ConstParts if ty.is_vector() || ty.is_aggregate() => return parts().collect(),
            Op::ConstParts => parts().rev().fold(0, |high, limb| high << 64 | limb.bits),
            Op::Zero => 0,
            Op::Undef => u128::MAX / 7,
            Op::Address(Symbol::Global(index)) => self.globals[index as usize] as u128,
            Op::Address(Symbol::Function(index)) => index.into(),
            _ => return values[value.index()].clone(),
        };
        self.layout(ty).into_iter().map(|(ty, _)| Scalar::new(ty, bits)).collect()
    }

    /// None if the function meets poison or undefined behaviour, unless `lenient`, which takes poison for any value.
    pub fn call(&mut self, function: usize, arguments: &[Scalars], lenient: bool) -> Option<Scalars> {
        let body = self.module.functions[function].body.as_ref().expect("the function is defined");
        let mut values = vec![Scalars::new(); body.value_count()];
        body.params.iter().zip(arguments).for_each(|(param, argument)| values[param.index()] = argument.clone());
        let mut block = Body::ENTRY;
        for _ in 0..100_000 {
            let mut successor = 0;
            for &value in &body[block].insts {
                let operands: Vec<Scalars> =
                    body.operands(value).iter().map(|&each| self.get(body, &values, each)).collect();
                match body[value].op {
                    Op::Return => return Some(operands.concat()),
                    Op::Unreachable => return None,
                    Op::Jump => {}
                    Op::Branch => successor = 1 - operands[0][0].bits as usize,
                    Op::Switch => successor = (1..operands.len()).find(|&at| operands[at] == operands[0]).unwrap_or(0),
                    Op::Call => {
                        values[value.index()] = self.call(operands[0][0].bits as usize, &operands[1..], lenient)?
                    }
                    _ => values[value.index()] = self.execute(body, value, &operands, lenient)?,
                }
            }
            let next = body[block].succs[successor];
            let edge = body[next].preds.iter().position(|&pred| pred == block)?;
            let incoming: Vec<Scalars> =
                body[next].phis.iter().map(|&phi| self.get(body, &values, body.operand(phi, edge))).collect();
            body[next].phis.iter().zip(incoming).for_each(|(phi, scalars)| values[phi.index()] = scalars);
            block = next;
        }
        panic!("the function does not end")
    }

    fn execute(&mut self, body: &Body, value: Value, operands: &[Scalars], lenient: bool) -> Option<Scalars> {
        let (op, ty) = (body[value].op, body.ty(value));
        let (operand_ty, number) =
            (|at: usize| body.ty(body.operand(value, at)), |at: usize| operands[at][0].bits as usize);
        let before = |index: u32| {
            self.module
                .aggregates
                .members(operand_ty(0))
                .take(index as usize)
                .map(|(ty, _)| self.layout(ty).len())
                .sum::<usize>()
        };
        let with = |at: usize| [&operands[0][..at], &operands[1], &operands[0][at + operands[1].len()..]].concat();
        Some(match op {
            Op::BuildVector => operands.concat(),
            Op::ExtractElement => vec![*operands[0].get(number(1))?],
            Op::InsertElement => with(number(2)),
            Op::ExtractValue(index) => operands[0][before(index)..][..self.layout(ty).len()].into(),
            Op::InsertValue(index) => with(before(index)),
            Op::Select if !operand_ty(0).is_vector() => operands[2 - number(0)].clone(),
            Op::Bitcast => {
                let mut bytes = vec![0; ty.store_size() as usize];
                Self::encode(&self.layout(operand_ty(0)), &operands[0], &mut bytes);
                self.decode(ty, &bytes)
            }
            Op::AddrSpaceCast => vec![Scalar::new(ty, operands[0][0].bits)],
            Op::Alloca { size, .. } => vec![Scalar::new(ty, self.allocate(size as usize) as u128)],
            Op::Intrinsic(KernargSegmentPtr) => vec![Scalar::new(ty, 0)],
            Op::Intrinsic(IsPrivate | IsShared) => vec![Scalar::new(ty, (number(0) / 8 % 2) as u128)],
            Op::Load(_) => self.load(ty, operands[0][0]),
            Op::Store(_) => {
                self.store(operand_ty(1), number(0), &operands[1]);
                Scalars::new()
            }
            Op::AtomicRmw(..) | Op::CmpXchg(_) => {
                let old = self.load(ty, operands[0][0]);
                let new = match op {
                    Op::AtomicRmw(operation, _) => vec![update(operation, old[0], operands[1][0])?],
                    _ if old == operands[1] => operands[2].clone(),
                    _ => old.clone(),
                };
                self.store(ty, number(0), &new);
                old
            }
            Op::Intrinsic(Memcpy | Memmove) => {
                self.memory.copy_within(number(1)..number(1) + number(2), number(0));
                Scalars::new()
            }
            Op::Intrinsic(Memset) => {
                self.memory[number(0)..][..number(2)].fill(number(1) as u8);
                Scalars::new()
            }
            _ if ty == Type::VOID => Scalars::new(),
            _ => {
                let lane = |lane: usize| {
                    let scalars: Scalars = operands.iter().map(|each| each[lane.min(each.len() - 1)]).collect();
                    let hardware =
                        if let Op::Intrinsic(intrinsic) = op { self.hardware(intrinsic, ty, &scalars) } else { None };
                    hardware
                        .or_else(|| evaluate(op, ty.element(), &scalars))
                        .or(lenient.then_some(Scalar::new(ty.element(), 0)))
                };
                (0..ty.lanes() as usize).map(lane).collect::<Option<Scalars>>()?
            }
        })
    }

    /// The target's intrinsics as the manuals describe them, and the functions that the folder leaves alone.
    /// Division's helpers do not scale here, so they serve only for operands of moderate size.
    fn hardware(&self, intrinsic: Intrinsic, ty: Type, operands: &[Scalar]) -> Option<Scalar> {
        let (format, x, y) = (FloatFormat::of(ty), operands.first()?.float(), operands[operands.len() - 1].float());
        let flush = |x: f64| if ty == Type::F32 && x.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(x) } else { x };
        // One of the two floats next to the true result.
        let approximate = |exact: f64| {
            let nearest = exact as f32;
            match self.error {
                _ if ty != Type::F32 || !nearest.is_normal() => flush(exact),
                1 if f64::from(nearest) < exact => nearest.next_up().into(),
                -1 if f64::from(nearest) > exact => nearest.next_down().into(),
                _ => exact,
            }
        };
        let exponent = || {
            if x == 0.0 || !x.is_finite() {
                0
            } else {
                (-1074..1025).find(|&n| x.abs() < scale(1.0, n)).unwrap_or(1024)
            }
        };
        let number = match intrinsic {
            Rcp => approximate(1.0 / flush(x)),
            Rsq => approximate(1.0 / flush(x).sqrt()),
            HwSqrt => approximate(flush(x).sqrt()),
            HwExp2 => flush(x.exp2()),
            HwLog => flush(x).log2(),
            Exp => x.exp(),
            Exp2 => x.exp2(),
            Exp10 => 10f64.powf(x),
            Log => x.ln(),
            Log2 => x.log2(),
            Log10 => x.log10(),
            Ldexp => scale(x, operands[1].signed().clamp(-2200, 2200) as i32),
            FrexpMant => scale(x, -exponent()),
            FrexpExp => return Some(Scalar::new(ty, exponent() as u128)),
            DivScale => return Some(operands[1 - operands[2].bits as usize]),
            DivScaleFlag => return Some(Scalar::new(ty, 0)),
            DivFmas => return evaluate(Op::Intrinsic(Fma), ty, &operands[..3]),
            DivFixup => {
                let divisor = operands[1].float();
                let is_special = [y, divisor].iter().any(|each| *each == 0.0 || !each.is_finite());
                if is_special { y / divisor } else { x.copysign(y / divisor) }
            }
            _ => return None,
        };
        Some(Scalar::new(ty, format.encode(number).into()))
    }
}

/// Times a power of two, in steps of which only the last can round.
fn scale(x: f64, exponent: i32) -> f64 {
    let first = exponent % 1000;
    (0..(exponent / 1000).abs()).fold(x * 2f64.powi(first), |x, _| x * 2f64.powi(1000 * exponent.signum()))
}

/// What an atomic stores, as the language reference says.
fn update(operation: AtomicOp, old: Scalar, value: Scalar) -> Option<Scalar> {
    let (x, y) = (old.bits, value.bits);
    let with = |op: Op| evaluate(op, old.ty, &[old, value]);
    let bits = match operation {
        AtomicOp::Xchg => y,
        AtomicOp::Nand => !(x & y),
        AtomicOp::UIncWrap if x >= y => 0,
        AtomicOp::UIncWrap => x + 1,
        AtomicOp::UDecWrap if x == 0 || x > y => y,
        AtomicOp::UDecWrap => x - 1,
        AtomicOp::USubCond => x.checked_sub(y).unwrap_or(x),
        AtomicOp::USubSat => x.saturating_sub(y),
        AtomicOp::Max => old.signed().max(value.signed()) as u128,
        AtomicOp::UMin => x.min(y),
        AtomicOp::FMax => return with(Op::Intrinsic(Maxnum)),
        _ => return with(Op::named(operation.name()?.as_bytes())?),
    };
    Some(Scalar::new(old.ty, bits))
}
