//! Each kind of fault, and the nearest thing that is none.

use wavelift_isa::{Counter, Feature, Flags, Inst, Op, Op::*, Operand, Special, Target, Waits, verify};
use wavelift_sim::{Cause, Error};

use crate::harness::*;

fn zero(register: u8) -> Inst {
    inst(V_MOV_B32, v(register, 1), [int(0)])
}

fn load(result: u8) -> Inst {
    inst(GLOBAL_LOAD_B32, v(result, 1), [v(0, 1), NONE, DATA])
}

fn use_of(source: Operand) -> Inst {
    inst(V_MOV_B32, v(9, 1), [source])
}

fn wait_for(target: &str, counter: Counter, count: u8) -> Inst {
    control(S_WAITCNT, Waits::only(counter, count).pack(&Target::parse(target).unwrap()).into())
}

#[track_caller]
fn assert_fault(test: Test, body: &[Inst], message: &str) {
    let cause = test.then(body).cause().to_string();
    assert!(cause.contains(message), "{cause}");
}

#[test]
fn a_fault_names_the_kernel_the_address_and_the_instruction() {
    let test = Test::new(RDNA).then(&[inst(GLOBAL_STORE_B32, NONE, [v(0, 1), v(0, 1), DATA]).with_imm(1000)]);
    let Err(Error::Fault(fault)) = test.run() else { panic!("no fault") };
    let expected = format!(
        "lane 21 accesses 4 bytes at offset 1021 of buffer `data`, which has 1024\n  \
         at {:#x}: global_store_b32 v0, v0, s[42:43] offset:1000\n  in kernel `test`, workgroup [0, 0, 0], wave 0",
        fault.address
    );
    assert_eq!((fault.to_string(), fault.address % 256), (expected, 12));
}

#[test]
fn accesses_outside_memory() {
    for target in BOTH {
        let test = || Test::new(target);
        assert_fault(test(), &[load(1).with_imm(-4)], "offset -4 of buffer `data`");
        assert_fault(test(), &[inst(DS_LOAD_B32, v(1, 1), [v(0, 1)]).with_imm(1024)], "of LDS, which has 1024");
        assert_fault(
            test(),
            &[inst(SCRATCH_STORE_B32, NONE, [v(0, 1), v(0, 1)])],
            "lane 29 accesses 4 bytes at offset 29 of scratch",
        );
        assert_fault(
            test(),
            &[zero(2), zero(3), inst(FLAT_LOAD_B32, v(1, 1), [v(2, 2)])],
            "0x0, which is in no buffer",
        );
        assert_fault(test(), &[inst(S_LOAD_B32, s(4, 1), [DATA]).with_imm(1024)], "offset 1024 of buffer `data`");
        assert_fault(
            test(),
            &[zero(1), inst(GLOBAL_STORE_B32, NONE, [v(1, 1), v(1, 1), s(0, 2)])],
            "arguments, which is read-only",
        );
        // An aligned load may be wider than what is left of the buffer; a store may not.
        let short = || test().with(|test| test.launch.buffers.get_mut("data").unwrap().size = 1028).then(&[zero(1)]);
        short().then(&[inst(GLOBAL_LOAD_B64, v(2, 2), [v(1, 1), NONE, DATA]).with_imm(1024)]).run().unwrap();
        assert_fault(
            short(),
            &[inst(GLOBAL_STORE_B64, NONE, [v(1, 1), v(2, 2), DATA]).with_imm(1024)],
            "which has 1028",
        );
    }
}

#[test]
fn missing_waits() {
    for target in BOTH {
        let (test, missing) = (|| Test::new(target), |register: &str| Cause::MissingWait(register.into()));
        let loads = [load(1), load(2), wait_for(target, Counter::Vm, 1), use_of(v(1, 1))];
        test().then(&loads).run().unwrap();
        assert_eq!(test().then(&loads).then(&[use_of(v(2, 1))]).cause(), missing("v2"));
        assert_eq!(test().then(&[load(1), zero(1)]).cause(), missing("v1"));
        // Loads that return in order may share a result; others may not.
        test().then(&[load(1), load(1)]).run().unwrap();
        let from_lds = inst(DS_LOAD_B32, v(1, 1), [v(0, 1)]);
        assert_eq!(test().then(&[load(1), from_lds]).cause(), missing("v1"));
        // A later scalar load may return first, so it does not help to count.
        let scalar = |result| inst(S_LOAD_B32, s(result, 1), [DATA]);
        let one_left = wait_for(target, Counter::Lgkm, 1);
        assert_eq!(test().then(&[scalar(4), scalar(5), one_left, use_of(s(4, 1))]).cause(), missing("s4"));
        assert_eq!(test().then(&[from_lds, scalar(5), one_left, use_of(v(1, 1))]).cause(), missing("v1"));
    }
    // Only CDNA counts stores with the loads.
    let store = inst(GLOBAL_STORE_B32, NONE, [v(0, 1), v(0, 1), DATA]);
    let body = |target| [load(1), store, wait_for(target, Counter::Vm, 1), use_of(v(1, 1))];
    Test::new(CDNA).then(&body(CDNA)).run().unwrap();
    assert_fault(Test::new(RDNA), &body(RDNA), "v1 is used before");

    let to_lds = [inst(S_MOV_B32, s(124, 1), [int(0)]), inst(GLOBAL_LOAD_LDS_B32, NONE, [v(0, 1), NONE, DATA])];
    Test::new(CDNA).then(&to_lds).then(&[inst(DS_LOAD_B32, v(1, 1), [v(0, 1)]).with_imm(256)]).run().unwrap();
    assert_fault(
        Test::new(CDNA).then(&to_lds),
        &[inst(DS_LOAD_B32, v(1, 1), [v(0, 1)]).with_imm(8)],
        "LDS at offset 8 is used",
    );
}

#[test]
fn registers_beyond_the_descriptor() {
    assert_fault(Test::new(RDNA), &[zero(72)], "v72 is beyond the 72 registers");
    assert_fault(
        Test::new(CDNA),
        &[inst(V_ACCVGPR_READ_B32, v(0, 1), [wavelift_isa::Reg::agpr(8, 1).into()])],
        "a8 is beyond the 8",
    );
    assert_fault(Test::new(CDNA), &[inst(S_MOV_B32, s(50, 1), [int(0)])], "s50 is beyond the 50");
    assert_fault(
        Test::new(RDNA),
        &[inst(S_MOV_B32, s(124, 1), [int(300)]), inst(V_MOVRELS_B32, v(0, 1), [v(1, 1)])],
        "v301 is beyond",
    );
}

#[test]
fn hangs_traps_and_wild_jumps() {
    for target in BOTH {
        assert_eq!(Test::new(target).then(&[control(S_BRANCH, -1)]).cause(), Cause::Runaway(300_000));
        assert_eq!(Test::new(target).then(&[control(S_TRAP, 2)]).cause(), Cause::Trap);
        assert_eq!(Test::new(target).then(&[inst(S_SETPC_B64, NONE, [DATA])]).cause(), Cause::LeftCode);
        assert!(matches!(Test::new(target).with(|test| test.code.extend([0xFF; 8])).cause(), Cause::Undecodable(_)));

        // The first wave waits at a barrier, and the second loops.
        let body = [
            inst(V_READFIRSTLANE_B32, s(4, 1), [v(0, 1)]),
            inst(S_CMP_LG_U32, NONE, [s(4, 1), int(0)]),
            control(S_CBRANCH_SCC1, -1),
            Inst::new(S_BARRIER),
        ];
        let cause = Test::new(target).with(|test| test.launch.group_size[0] *= 2).then(&body).cause();
        assert!(matches!(cause, Cause::BarrierDeadlock { waiting: 1, running: 1, .. }), "{cause}");
    }
}

#[test]
fn rules_that_silicon_does_not_enforce() {
    let store = inst(GLOBAL_STORE_B32, NONE, [v(1, 1), v(0, 1), DATA]).with_imm(4);
    assert_fault(
        Test::new(CDNA),
        &[zero(1), store, wait(), inst(S_LOAD_B64, s(4, 2), [DATA])],
        "reads offset 4 of buffer `data` after",
    );
    let negative = inst(S_MOV_B32, s(4, 1), [int(4)]);
    assert_fault(
        Test::new(RDNA),
        &[negative, inst(S_LOAD_B32, s(5, 1), [DATA, s(4, 1)]).with_imm(-8)],
        "less than zero",
    );
    let atomic = inst(GLOBAL_ATOMIC_ADD_U32, NONE, [v(0, 1), v(0, 1), DATA]);
    assert_fault(Test::new(RDNA), &[atomic], "not aligned");

    let both = [inst(S_MOV_B32, s(4, 1), [int(1)]), inst(V_AND_B32, v(1, 1), [int(3), v(0, 1)])];
    let both = [&both[..], &[inst(SCRATCH_LOAD_U8, v(2, 1), [v(1, 1), NONE, s(4, 1)])]].concat();
    Test::new(CDNA).then(&both).run().unwrap();
    assert_fault(Test::new(RDNA), &both, "carry out of their low two bits");
    let below_zero = [inst(V_MOV_B32, v(1, 1), [int(-4)]), inst(SCRATCH_LOAD_B32, v(2, 1), [v(1, 1)]).with_imm(8)];
    assert_fault(Test::new(RDNA), &below_zero, "offset 4294967300 of scratch");
    let release = [zero(1), inst(SCRATCH_STORE_B32, NONE, [v(1, 1), v(1, 1)]), control(S_SENDMSG, 3)];
    assert_fault(Test::new(RDNA), &release, "released while a scratch store");

    let private = [
        inst(S_MOV_B64, s(4, 2), [Operand::Special(Special::PrivateBase)]),
        zero(2),
        inst(V_MOV_B32, v(3, 1), [s(5, 1)]),
    ];
    let atomic = inst(FLAT_ATOMIC_ADD_U64, v(4, 2), [v(2, 2), v(2, 2)]).with_flags(Flags::GLC);
    assert_fault(Test::new(CDNA).then(&private), &[atomic], "64-bit atomic on scratch");
    let before = [inst(V_MOV_B32, v(2, 1), [int(-4)]), inst(V_ADD_NC_U32, v(3, 1), [int(-1), v(3, 1)])];
    assert_fault(
        Test::new(CDNA).then(&private).then(&before),
        &[inst(FLAT_LOAD_B32, v(4, 1), [v(2, 2)]).with_imm(8)],
        "another aperture",
    );

    let scratch = inst(SCRATCH_LOAD_B32, v(2, 1), [NONE, NONE, s(4, 1)]).with_imm(-4);
    assert_fault(Test::new(CDNA), &[scratch], "the immediate -4 is out of range");
    let product = inst(V_WMMA_F32_16X16X16_F16, v(8, 8), [v(8, 8), v(16, 8), v(24, 8)]);
    assert_fault(Test::new(RDNA), &[product], "the result overlaps source 0");
    let wide =
        |result| Inst { defs: [v(result, 2), s(125, 1)], ..inst(V_MAD_U64_U32, NONE, [int(2), int(3), v(4, 2)]) };
    assert_fault(Test::new(RDNA), &[wide(4)], "the result overlaps source 2");
    let spoiled = Test::new(RDNA).registers(|_, _| 0, &[wide(5)]);
    assert!(spoiled[5][0] == 6 && spoiled[6][0] != 0);
}

#[test]
fn both_entries_of_a_kernel_that_preloads_arguments_must_agree() {
    let kernel = |prologue: &[Inst]| {
        let mut test = Test::empty(CDNA).then(prologue);
        test.kernel.inputs.preloaded_dwords = 2;
        test.kernel.inputs.preload_offset = 2;
        let rest = (252 - test.code.len()) / 4;
        let test = test.then(&[control(S_BRANCH, rest as i32)]).then(&vec![control(S_TRAP, 2); rest]);
        test.then(&[zero(1), inst(GLOBAL_STORE_B32, NONE, [v(1, 1), v(1, 1), s(2, 2)])])
    };
    let load = |offset| inst(S_LOAD_B64, s(2, 2), [s(0, 2)]).with_imm(offset);
    assert_eq!(kernel(&[load(8), wait()]).run().unwrap().buffers["data"][..5], [0, 0, 0, 0, 4]);
    for prologue in [&[load(8)][..], &[load(0), wait()], &[]] {
        assert_fault(kernel(prologue), &[], "must load the preloaded arguments");
    }
}

/// Compilers of compute kernels have no use for these.
fn is_out_of_scope(op: Op) -> bool {
    let parts =
        ["_format_", "s_atomic_", "s_buffer_atomic_", "s_store_", "s_buffer_store_", "s_scratch_", "s_dcache_discard"];
    let graphics = [V_MULLIT_F32, S_WAIT_EVENT, S_ENDPGM_ORDERED_PS_DONE, DS_CONDXCHG32_RTN_B64];
    let system = [S_RFE_B64, S_ENDPGM_SAVED, S_SETVSKIP, S_SENDMSGHALT];
    parts.iter().any(|part| op.name().contains(part)) || graphics.contains(&op) || system.contains(&op)
}

#[test]
fn every_other_opcode_is_known() {
    for target in Target::of_each_family() {
        let name = target.name();
        let (mut unknown, mut unbuilt) = (Vec::new(), Vec::new());
        for &op in Op::all().iter().filter(|&&op| target.supports(op) && !is_out_of_scope(op)) {
            let mut inst = with_registers(&target, op);
            if matches!(op, V_CVT_F32_FP8 | V_CVT_F32_BF8) && target.has(Feature::FP8_VOP1_BUG) {
                let (dst, unused, srcs) = Default::default();
                (inst.long, inst.mods.extension) =
                    (false, wavelift_isa::Extension::Sdwa { dst, unused, srcs, sign_extend: 0 });
            } else if op.name().starts_with("s_waitcnt_") && inst.srcs[0] != NONE {
                inst.srcs[0] = s(125, 1);
            } else if op == S_BARRIER_SIGNAL {
                inst.srcs[0] = int(-1);
            }
            if let Err(fault) = verify(&target, &inst) {
                unbuilt.push((op, fault));
            } else if let Err(Error::Fault(fault)) = Test::new(name).then(&[inst]).run() {
                unknown.extend((fault.cause == Cause::Unsupported("this instruction")).then_some(op));
            }
        }
        assert_eq!((unknown, unbuilt), (vec![], vec![]), "{name}");
    }
}

#[test]
fn damaged_instructions_run_or_fault() {
    let mut random = fastrand::Rng::with_seed(11);
    for name in BOTH {
        let target = Target::parse(name).unwrap();
        let ops: Vec<_> = Op::all().iter().filter(|&&op| target.supports(op)).collect();
        let rounds = 3000;
        let ran = (0..rounds).filter(|_| {
            let mut test = Test::new(name).with(|test| test.options.max_instructions = 100);
            let start = test.code.len();
            test = test.then(&[with_registers(&target, *ops[random.usize(..ops.len())])]);
            for _ in 0..random.u8(1..4) {
                let at = random.usize(start..test.code.len());
                test.code[at] ^= [1 << random.u8(..8), random.u8(..)][random.usize(..2)];
            }
            test.run().is_ok()
        });
        assert!((rounds / 10..rounds).contains(&ran.count()));
    }
}

#[test]
fn scratch_needs_its_base_where_the_hardware_does_not_set_it() {
    for target in ["gfx90a", "gfx1030"] {
        let store = [zero(1), inst(SCRATCH_STORE_B32, NONE, [v(1, 1), v(1, 1)])];
        assert_fault(Test::empty(target), &store, "the flat scratch base is not set up");
    }
}

#[test]
fn the_halves_of_a_barrier_come_in_turn() {
    let (signal, wait) = (inst(S_BARRIER_SIGNAL, NONE, [int(-1)]), control(S_BARRIER_WAIT, 0xffff));
    Test::empty("gfx1201").then(&[signal, wait, signal, wait]).run().unwrap();
    assert_fault(Test::empty("gfx1201"), &[signal, signal], "signals the barrier twice");
    assert_fault(Test::empty("gfx1201"), &[wait], "has not signalled");
}

#[test]
fn scalar_and_lds_loads_have_counters_of_their_own_on_rdna_4() {
    let loads = [zero(1), inst(S_LOAD_B32, s(4, 1), [s(0, 2), NONE]), inst(DS_LOAD_B32, v(2, 1), [v(1, 1)])];
    let after = |wait| Test::empty("gfx1201").then(&loads).then(&[control(wait, 0)]);
    after(S_WAIT_KMCNT).then(&[use_of(s(4, 1))]).run().unwrap();
    after(S_WAIT_DSCNT).then(&[use_of(v(2, 1))]).run().unwrap();
    assert_fault(after(S_WAIT_DSCNT), &[use_of(s(4, 1))], "before a wait");
    assert_fault(after(S_WAIT_KMCNT), &[use_of(v(2, 1))], "before a wait");
}

#[test]
fn one_half_of_a_register_can_be_stored_while_the_other_is_loaded() {
    let loading =
        |target| Test::new(target).then(&[zero(1), inst(GLOBAL_LOAD_D16_B16, v(1, 1), [v(0, 1), v(1, 1), DATA])]);
    let store = |op| [inst(op, NONE, [v(0, 1), v(1, 1), DATA])];
    loading(RDNA).then(&store(GLOBAL_STORE_D16_HI_B16)).run().unwrap();
    assert_fault(loading(RDNA), &store(GLOBAL_STORE_B16), "v1 is used before");
    assert_fault(loading(RDNA), &store(GLOBAL_STORE_B32), "v1 is used before");
    // With SRAM-ECC the load may write the whole register.
    assert_fault(loading(CDNA), &store(GLOBAL_STORE_D16_HI_B16), "v1 is used before");
}
