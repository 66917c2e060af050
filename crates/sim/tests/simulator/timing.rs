//! The timing model: what it must reward, and with the feature `llvm-tests` how it compares with `llvm-mca`.

use wavelift_isa::{Inst, Op::*, encode_dual};
use wavelift_sim::Statistics;

use crate::harness::*;

fn statistics(test: Test, body: &[Inst]) -> Statistics {
    test.then(body).run().unwrap().statistics
}

/// The cycles that `body` adds to a wave that runs alone.
fn latency(target: &str, body: &[Inst]) -> u64 {
    statistics(Test::new(target), body).latency - statistics(Test::new(target), &[]).latency
}

fn add(result: u8, source: u8) -> Inst {
    inst(V_ADD_F32, v(result, 1), [v(source, 1), v(source, 1)])
}

fn load(result: u8) -> Inst {
    inst(GLOBAL_LOAD_B32, v(result, 1), [v(0, 1), NONE, DATA])
}

#[test]
fn dependent_instructions_wait_for_their_operands() {
    assert_eq!([CDNA, RDNA].map(|target| latency(target, &[add(1, 2); 10])), [40, 10]);
    assert_eq!([CDNA, RDNA].map(|target| latency(target, &[add(1, 1); 10])), [40, 46]);
    assert_eq!(latency(CDNA, &[control(S_NOP, 3)]), 16);
}

#[test]
fn work_hides_behind_loads_and_matrix_instructions() {
    for target in BOTH {
        let (together, apart) = ([load(1), load(2), wait()], [load(1), wait(), load(2), wait()]);
        assert!(latency(target, &together) < 340 && latency(target, &apart) > 640);
        assert_eq!(latency(target, &[load(1), add(3, 4), add(5, 4), wait()]), latency(target, &[load(1), wait()]));
    }
    let product = inst(V_MFMA_F32_32X32X8_F16, v(16, 16), [v(2, 2), v(4, 2), v(16, 16)]);
    assert_eq!(latency(CDNA, &[product, add(6, 7), add(8, 7), product]), latency(CDNA, &[product, product]));
    assert_eq!(latency(CDNA, &[product; 11]) - latency(CDNA, &[product; 10]), 32);
}

#[test]
fn resident_waves_hide_latency_but_not_work() {
    let with_vgprs = |vgprs, body: &[Inst]| {
        statistics(Test::new(CDNA).with(|test| (test.kernel.vgprs, test.kernel.agprs) = (vgprs, 0)), body)
    };
    let waiting = [load(1), wait()].repeat(4);
    let [many, few] = [64, 256].map(|vgprs| with_vgprs(vgprs, &waiting));
    assert_eq!([many.resident_groups, few.resident_groups], [32, 8]);
    assert!(few.cycles > 3.5 * many.cycles);
    // Four SIMDs, each busy for four cycles an instruction.
    let working = [64, 256].map(|vgprs| with_vgprs(vgprs, &[add(1, 2); 1000]).cycles);
    assert!(working.iter().all(|cycles| (1000.0..1001.0).contains(cycles)), "{working:?}");
}

#[test]
fn announced_stalls_and_dual_issue_free_the_alu() {
    let cycles = |body: &[Inst]| statistics(Test::new(RDNA), body).cycles;
    let (plain, announced) = (cycles(&[add(1, 1); 200]), cycles(&[control(S_DELAY_ALU, 1), add(1, 1)].repeat(200)));
    assert!(plain > 4.5 * announced, "{plain} {announced}");
    let mut dual = Test::new(RDNA);
    (0..100).for_each(|_| encode_dual(&dual.target, &[add(1, 4), add(2, 5)], &mut dual.code).unwrap());
    assert!(cycles(&[add(1, 4), add(2, 5)].repeat(100)) > 1.9 * statistics(dual, &[]).cycles);
}

#[cfg(feature = "llvm-tests")]
mod against_llvm {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use wavelift_isa::{Op, Target, Traits, Unit, verify};

    use super::*;

    /// What `llvm-mca` says of `body`, in its own unit of time.
    fn analyse(target: &Target, body: &[Inst], option: &str) -> serde_json::Value {
        let mut command = Command::new("llvm-mca-22");
        command.args(["-mtriple=amdgcn-amd-amdhsa", "-json", "-resource-pressure=false", "-mcpu", target.name()]);
        command.args(target.has(wavelift_isa::Feature::TRUE16).then_some("-mattr=+real-true16"));
        let mut child = command.arg(option).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let text: String = body.iter().map(|inst| format!("{}\n", inst.display(target))).collect();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        let report: serde_json::Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        report["CodeRegions"][0].clone()
    }

    /// Whether LLVM's figure for `op` can be compared with ours.
    fn is_comparable(op: Op) -> bool {
        let name = op.name();
        let is_control = op.unit() == Unit::Control || op.is(Traits::INDIRECT);
        // It times WMMA as one addition, and on RDNA an f64 `v_cmpx` far faster than the same `v_cmp`.
        let is_unmodelled =
            op.unit() == Unit::Matrix && !name.contains("mfma") || name.starts_with("v_cmpx") && name.ends_with("f64");
        let crashes_llvm_mca = op.unit() == Unit::Buffer && name.contains("d16");
        !(is_control || is_unmodelled || crashes_llvm_mca)
    }

    #[test]
    fn each_opcode_has_llvm_s_latency() {
        for target in [CDNA, RDNA, "gfx90a", "gfx1030", "gfx1201"].map(|name| Target::parse(name).unwrap()) {
            let ops = Op::all().iter().filter(|&&op| target.supports(op) && is_comparable(op));
            let body: Vec<_> =
                ops.map(|&op| with_registers(&target, op)).filter(|inst| verify(&target, inst).is_ok()).collect();
            let report = analyse(&target, &body, "-instruction-tables");
            let rows = report["InstructionInfoView"]["InstructionList"].as_array().unwrap();
            assert!(body.len() > 800 && rows.len() == body.len());
            for (inst, row) in body.iter().zip(rows) {
                // LLVM adds four units for reading an MFMA's operands, which a chain of them does not pay.
                let theirs =
                    row["Latency"].as_u64().unwrap() as u16 - if inst.op.unit() == Unit::Matrix { 4 } else { 0 };
                assert_eq!(target.cost(inst.op).latency, theirs * target.issue_cycles(), "{:?} on {target}", inst.op);
            }
        }
    }

    #[test]
    fn straight_line_code_takes_about_as_long() {
        let mut random = fastrand::Rng::with_seed(5);
        for (name, _) in BOTH.into_iter().flat_map(|name| (0..6).map(move |round| (name, round))) {
            let target = Target::parse(name).unwrap();
            let mut body = Vec::new();
            for _ in 0..300 {
                let [a, b, c] = [(); 3].map(|()| v(random.u8(1..12), 1));
                match random.u8(..40) {
                    0 => body.extend([load(12), add(1, 2), wait(), add(3, 12)]),
                    1 => body.extend([inst(DS_LOAD_B32, v(13, 1), [v(0, 1)]), wait(), add(4, 13)]),
                    2..5 => body.push(inst(V_EXP_F32, a, [b])),
                    5..8 => body.push(inst(V_CVT_F32_I32, a, [b])),
                    8..10 => body.push(inst(V_MUL_LO_U32, a, [b, c])),
                    10..18 => body.push(inst(S_ADD_U32, s(4, 1), [s(4, 1), s(5, 1)])),
                    _ => body.push(inst(V_FMA_F32, a, [b, c, a])),
                }
            }
            let theirs = analyse(&target, &body, "-iterations=1")["SummaryView"]["TotalCycles"].as_f64().unwrap()
                * f64::from(target.issue_cycles());
            let ratio = latency(name, &body) as f64 / theirs;
            assert!((0.93..1.07).contains(&ratio), "{name}: {ratio}");
        }
    }
}
