//! Liveness against the textbook's sets.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use wavelift_isa::Target;
use wavelift_mir::{Bank, Block, Function, Graphs, Liveness, VReg};

use super::generator::{Matrices, generate};

/// What is live once each block's phis have run.
fn live_sets(function: &Function, graphs: &Graphs, bank: Bank) -> SecondaryMap<Block, BTreeSet<VReg>> {
    let mut sets = SecondaryMap::<Block, BTreeSet<VReg>>::new();
    loop {
        let before = sets.clone();
        for (block, data) in function.blocks.iter().rev() {
            let mut live = BTreeSet::new();
            for &edge in graphs[bank].edges(block) {
                let is_phi = |reg: &&VReg| function.blocks[edge.to].phis.iter().any(|phi| phi.result == **reg);
                live.extend(sets[edge.to].iter().filter(|reg| !is_phi(reg)));
                live.extend(function.phi_inputs(edge, bank).filter_map(|(_, input)| input.reg()));
            }
            for inst in data.insts.iter().rev() {
                function.def_regs(inst).for_each(|reg| _ = live.remove(&reg));
                live.extend(function.use_regs(inst).filter(|&reg| function.banks[reg] == bank));
            }
            sets[block] = live;
        }
        if sets == before {
            return sets;
        }
    }
}

#[test]
fn misses_nothing_and_adds_little() {
    let (mut exact, mut claimed) = (0, 0);
    for seed in super::seeds() {
        let function = generate(seed, &Target::parse("gfx942").unwrap(), Matrices::Nowhere);
        let graphs = Graphs::new(&function);
        let liveness = Liveness::new(&function, &graphs);
        for bank in [Bank::Scalar, Bank::Vector] {
            let sets = live_sets(&function, &graphs, bank);
            for block in function.blocks.keys().filter(|&block| function.blocks[block].holds(bank)) {
                let is_live = |&reg: &VReg| function.banks[reg] == bank && liveness.is_live(reg, liveness.entry(block));
                assert!(sets[block].iter().all(is_live), "seed {seed}, {block}");
                exact += sets[block].len();
                claimed += function.banks.keys().filter(is_live).count();
            }
        }
    }
    assert!(claimed <= exact + exact / 20, "{claimed} for {exact}");
}
