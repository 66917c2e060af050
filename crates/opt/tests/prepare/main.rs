//! Runs functions before and after `prepare` on seeded random arguments, and checks the form that it promises.

mod arithmetic;
mod control;
mod interpreter;
mod memory;
mod optimiser;

use fastrand::Rng;
use interpreter::{Machine, Scalars, USER_BYTES};
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Body, Error, FloatFormat, Module, Op, Scalar, Type};
use wavelift_isa::Target;
use wavelift_opt::{PREPARE, PassManager};

fn read(text: &str) -> Module {
    wavelift_reader::read(text.as_bytes()).unwrap_or_else(|error| panic!("line {}: {error}\n{text}", error.line))
}

fn try_prepare(text: &str, processor: &str) -> Result<Module, Error> {
    let (mut module, target) = (read(text), Target::parse(processor).unwrap());
    let mut manager = PassManager::new(&target);
    manager.verify = true;
    manager.run(&mut module, PREPARE)?;
    module.functions.iter().flat_map(|function| &function.body).for_each(check_shape);
    Ok(module)
}

fn prepare(text: &str) -> Module {
    try_prepare(text, "gfx942").unwrap_or_else(|error| panic!("line {}: {error}\n{text}", error.line))
}

fn check_shape(body: &Body) {
    let dominators = Dominators::compute(body);
    assert!(body.blocks.values().filter(|block| block.succs.is_empty()).count() <= 1);
    assert_eq!(dominators.reverse_post_order.len(), body.blocks.len());
    for (at, &block) in dominators.reverse_post_order.iter().enumerate() {
        match body[body.terminator(block)].op {
            Op::Branch => {
                assert!(body[block].succs.iter().all(|&next| body[next].preds.len() == 1 && body[next].phis.is_empty()))
            }
            op => assert!(matches!(op, Op::Jump | Op::Return)),
        }
        for &header in body[block].succs.iter().filter(|next| dominators.reverse_post_order[..=at].contains(next)) {
            assert!(dominators.dominates(header, block) && body[header].preds.len() == 2);
        }
    }
}

/// Often a number at which something changes.
fn random_scalar(random: &mut Rng, ty: Type) -> Scalar {
    let (width, any) = (ty.bits(), random.u128(..));
    if ty.is_pointer() {
        return Scalar::new(ty, random.u128(..128) * 8);
    }
    let near = |random: &mut Rng, bits: u128| bits.wrapping_add(random.u128(..3)).wrapping_sub(1);
    let magnitude = if ty.is_float() {
        let format = FloatFormat::of(ty);
        let bits = match random.u8(..8) {
            0 => [0, format.infinity(), format.quiet_nan(), format.least_normal()][random.usize(..4)],
            1 => any as u64 % format.least_normal(),
            2 => format.encode(f64::from(random.u16(..400)) / 2.0),
            3 => format.encode(2f64.powi(random.i32(-4..130))),
            4 | 5 => format.encode(random.f64() * 2f64.powi(random.i32(-8..70))),
            _ => any as u64,
        };
        let bits = if random.u8(..4) == 0 { near(random, bits.into()) } else { bits.into() };
        return Scalar::new(ty, bits ^ u128::from(format.sign() * random.u64(..2)));
    } else {
        match random.u8(..5) {
            0 => random.u32(..=width).into(),
            1 => (1u128 << random.u32(..width)) + random.u128(..3) - 1,
            2 | 3 => any >> random.u32(128 - width..128),
            _ => any,
        }
    };
    Scalar::new(ty, if random.u8(..4) == 0 { !magnitude } else { magnitude })
}

struct Check {
    runs: u32,
    /// By how many last places a float may differ.
    ulps: u128,
    argument: fn(&mut Rng, Type) -> Scalar,
}

const EXACT: Check = Check { runs: 150, ulps: 0, argument: random_scalar };

impl Check {
    /// Compares the results of `@f`, and the memory that it leaves.
    fn same(&self, text: &str) {
        let modules = [read(text), prepare(text)];
        let index = |module: &Module| module.functions.iter().position(|function| function.name == "f").unwrap();
        let (mut random, mut compared) = (Rng::with_seed(text.len() as u64), 0);
        let memory: Vec<u8> = (0..USER_BYTES).map(|_| random.u8(..)).collect();
        for _ in 0..self.runs {
            let params = modules[0].functions[index(&modules[0])].params.iter();
            let lanes = |ty: Type| (0..ty.lanes()).map(|_| (self.argument)(&mut random, ty.element())).collect();
            let arguments: Vec<Scalars> = params.map(|param| param.ty).map(lanes).collect();
            let [mut before, mut after] = modules.each_ref().map(|module| Machine::new(module, &memory));
            let Some(expected) = before.call(index(&modules[0]), &arguments, false) else { continue };
            after.error = random.i32(-1..=1);
            let found = after.call(index(&modules[1]), &arguments, true).unwrap();
            let agree = expected.len() == found.len() && expected.iter().zip(&found).all(|(&a, &b)| self.agree(a, b));
            let agree = agree && before.memory[..USER_BYTES] == after.memory[..USER_BYTES];
            assert!(agree, "{text}\n{}\nfor {arguments:x?}\nexpected {expected:x?}\nfound {found:x?}", modules[1]);
            compared += 1;
        }
        assert!(compared > 0, "no run was free of poison: {text}");
    }

    fn agree(&self, a: Scalar, b: Scalar) -> bool {
        a == b || a.ty.is_float() && (a.float().is_nan() && b.float().is_nan() || a.bits.abs_diff(b.bits) <= self.ulps)
    }
}
