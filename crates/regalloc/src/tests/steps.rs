//! What single steps promise, on random functions.

use wavelift_isa::{Operand, Target};
use wavelift_mir::{Function, Graphs, ItemKind};

use super::generator::{Matrices, generate};
use crate::budget::Budget;
use crate::code::Code;
use crate::lanes::Exposure;
use crate::place::{Class, PerClass};
use crate::schedule::{Chains, hide_latency};
use crate::state::State;
use crate::{Options, check, dead, fit, tuples};

/// Calls `test` with each function, and with its state just before scheduling.
fn for_each_state(mut test: impl FnMut(&Function, State)) {
    for target in Target::of_each_family() {
        for seed in super::seeds() {
            let mut function = generate(seed, &target, Matrices::UnderFullMask);
            dead::drop_dead_code(&mut function);
            let (graphs, chains) = (Graphs::new(&function), Chains::new(&function));
            let exposure = Exposure::new(&function, &graphs);
            let mut code = Code::new(function.clone(), &graphs, &chains, &exposure, &target);
            tuples::separate_tuples(&mut code);
            test(&function, State::new(code));
        }
    }
}

#[test]
fn hiding_latency_keeps_within_the_limits() {
    for_each_state(|_, mut state| {
        let limits = PerClass(state.pressure.peak.0.map(|peak| peak + 4));
        state.update(|code, liveness, pressure| hide_latency(code, liveness, pressure, limits));
        for class in Class::REGISTERS {
            assert!(state.pressure.peak[class] <= limits[class], "{:?} over {limits:?}", state.pressure.peak);
        }
    });
}

#[test]
fn the_checker_finds_a_wrong_source() {
    let (mut rng, mut tried, mut found) = (fastrand::Rng::with_seed(1), 0, 0);
    for_each_state(|function, state| {
        let (graphs, target) = (state.code.graphs, state.code.target);
        let options = Options { verify: true, max_vgprs: Some(64), ..Options::default() };
        let (mut emitted, _) = fit::fit(state, &Budget::new(target, &function.limits, &options), &options).unwrap();
        assert_eq!(check::check(function, graphs, target, &emitted), Ok(()));
        let items = emitted.program.blocks.values_mut().flat_map(|block| &mut block.items);
        let sources = items.filter_map(|item| match &mut item.kind {
            ItemKind::Inst(wavelift_isa::Inst { srcs: [Operand::Reg(source), ..], .. }) => Some(source),
            _ => None,
        });
        if let Some(source) = rng.choice(sources.collect::<Vec<_>>()) {
            source.index ^= 4;
            tried += 1;
            found += u32::from(check::check(function, graphs, target, &emitted).is_err());
        }
    });
    // Some sources are undefined, and some registers hold the same value.
    assert!(found >= tried * 8 / 10, "{found} of {tried}");
}
