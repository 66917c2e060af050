//! The exec-mask optimiser fuses what it should, and random mask code computes the same after it.

mod common;

use common::{OFF, inst, s, v};
use wavelift_finish::exec_masks::{Effects, Instruction, Rules, Scalars, optimise};
use wavelift_isa::{File, Inst, Op, Operand, Reg, Target, Traits, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Known(Inst);

impl Instruction for Known {
    fn known(&self) -> Option<&Inst> {
        Some(&self.0)
    }

    fn effects(&self, exec: Reg) -> Effects {
        Effects::of(&self.0, exec)
    }

    fn disturbs(&self, reg: Reg) -> bool {
        self.0.def_regs().any(|def| def.overlaps(reg))
    }

    fn replaced_by(&self, inst: Inst) -> Known {
        Known(inst)
    }
}

const EXEC: Operand = Operand::Reg(Reg::exec(1));

fn optimised(code: &[Inst], live: Scalars) -> Vec<Inst> {
    let mut block = code.iter().copied().map(Known).collect();
    optimise(&mut block, live | Scalars::of(Reg::exec(1)), &Rules::of(&Target::parse("gfx1100").unwrap()));
    block.into_iter().map(|known| known.0).collect()
}

#[test]
fn plain_moves_become_saveexec_and_cmpx() {
    let (x, y, z, live) = (s(0, 1), s(1, 1), s(2, 1), Scalars::of(Reg::sgpr(0, 1)));
    let save = inst(Op::S_MOV_B32, x, [EXEC]);
    let enter = |op, srcs| [save, inst::<2>(op, z, srcs), inst(Op::S_MOV_B32, EXEC, [z])];
    assert_eq!(optimised(&enter(Op::S_AND_B32, [x, y]), live), [inst(Op::S_AND_SAVEEXEC_B32, x, [y])]);
    assert_eq!(optimised(&enter(Op::S_AND_NOT1_B32, [x, y]), live), [inst(Op::S_AND_NOT0_SAVEEXEC_B32, x, [y])]);
    assert_eq!(optimised(&enter(Op::S_AND_B32, [x, y]), Scalars::ALL), enter(Op::S_AND_B32, [x, y]));

    let other_side = [inst(Op::S_OR_SAVEEXEC_B32, x, [y]), inst(Op::S_XOR_B32, EXEC, [EXEC, x])];
    assert_eq!(optimised(&other_side, live), [inst(Op::S_AND_NOT1_SAVEEXEC_B32, x, [y])]);

    let compared = [&[inst(Op::V_CMP_LT_U32, y, [v(0, 1), v(1, 1)])], &enter(Op::S_AND_B32, [x, y])[..]].concat();
    assert_eq!(optimised(&compared, live), [save, inst(Op::V_CMPX_LT_U32, OFF, [v(0, 1), v(1, 1)])]);
}

const SGPRS: u8 = 4;

/// A wave whose one VGPR has a bit per lane.
#[derive(Clone, Copy)]
struct Wave {
    sgprs: [u32; 128],
    vgpr: u32,
    scc: bool,
}

impl Wave {
    fn read(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Reg(Reg { file: File::Sgpr, index, .. }) => self.sgprs[usize::from(index)],
            Operand::Reg(_) => self.vgpr,
            _ => operand.value(Type::U32).unwrap_or(0) as u32,
        }
    }

    fn run(&mut self, inst: &Inst) {
        let (exec, is_saveexec) = (self.read(EXEC), inst.op.name().contains("saveexec"));
        let (a, b) = (self.read(inst.srcs[0]), if is_saveexec { exec } else { self.read(inst.srcs[1]) });
        let result = match inst.op.name().trim_end_matches("_b32").trim_end_matches("_saveexec") {
            "s_mov" => a,
            "s_and" => a & b,
            "s_or" => a | b,
            "s_xor" => a ^ b,
            "s_nand" => !(a & b),
            "s_and_not0" => !a & b,
            "s_and_not1" => a & !b,
            "s_or_not0" => !a | b,
            "s_or_not1" => a | !b,
            "s_cselect" => [b, a][usize::from(self.scc)],
            "v_cmp_ne_u32" | "v_cmpx_ne_u32" => (a ^ b) & exec,
            "v_xor" => return self.vgpr ^= a.rotate_left(1) & exec,
            name => panic!("the test does not know {name}"),
        };
        if inst.op.is(Traits::WRITES_SCC) {
            self.scc = result != 0;
        }
        if let Some(def) = inst.defs[0].reg() {
            self.sgprs[usize::from(def.index)] = if is_saveexec { exec } else { result };
        }
        if inst.op.is(Traits::WRITES_EXEC) {
            self.sgprs[usize::from(Reg::EXEC_INDEX)] = result;
        }
    }
}

fn random_inst(rng: &mut fastrand::Rng) -> Inst {
    let [x, y, z] = [(); 3].map(|()| if rng.u8(..3) == 0 { EXEC } else { s(rng.u8(..SGPRS), 1) });
    let plain = s(rng.u8(..SGPRS), 1);
    let logic = [Op::S_AND_B32, Op::S_OR_B32, Op::S_XOR_B32, Op::S_NAND_B32, Op::S_AND_NOT1_B32, Op::S_OR_NOT1_B32];
    match rng.u8(..10) {
        0 | 1 => inst(Op::S_MOV_B32, plain, [EXEC]),
        2 => inst(Op::S_MOV_B32, EXEC, [plain]),
        3 => inst(Op::V_CMP_NE_U32, plain, [y, v(0, 1)]),
        4 => inst(Op::V_XOR_B32, v(0, 1), [y, v(0, 1)]),
        5 => inst(rng.choice([Op::S_OR_SAVEEXEC_B32, Op::S_AND_SAVEEXEC_B32]).unwrap(), plain, [y]),
        6 => inst(Op::S_CSELECT_B32, x, [y, z]),
        _ => inst(rng.choice(logic).unwrap(), x, [y, z]),
    }
}

#[test]
fn random_code_keeps_its_live_values() {
    let (mut rng, mut changed) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..100_000 {
        let code: Vec<_> = (0..rng.usize(2..8)).map(|_| random_inst(&mut rng)).collect();
        let regs: Vec<_> = (0..SGPRS).filter(|_| rng.bool()).map(|index| Reg::sgpr(index, 1)).collect();
        let scc = if rng.bool() { Scalars::SCC } else { Scalars::NONE };
        let better = optimised(&code, regs.iter().fold(scc, |live, &reg| live | Scalars::of(reg)));
        changed += usize::from(better != code);
        let start = Wave { sgprs: [(); 128].map(|()| rng.u32(..) & rng.u32(..16)), vgpr: rng.u32(..), scc: rng.bool() };
        let [before, after] = [&code, &better].map(|code| {
            let mut wave = start;
            code.iter().for_each(|inst| wave.run(inst));
            let values: Vec<_> = regs.iter().map(|&reg| wave.read(reg.into())).collect();
            (values, wave.read(EXEC), wave.vgpr, wave.scc && scc == Scalars::SCC)
        });
        assert_eq!(before, after, "{code:#?}");
    }
    assert!(changed > 5000, "only {changed} cases were rewritten");
}
