//! Compares every operation, ordering, scope and address space with what llc-22's memory legaliser makes of it.

use std::fmt::Write as _;
use std::io::{Seek, Write};
use std::process::Command;

use wavelift_isa::{Counter, Feature, Flags, Inst, Op, Reg, Target, Waits};
use wavelift_mir::{Memory, Ordering, Scope, Spaces};

use super::{Step, access, fence};

const ORDERINGS: [(Ordering, &str); 6] = [
    (Ordering::Unordered, "unordered"),
    (Ordering::Monotonic, "monotonic"),
    (Ordering::Acquire, "acquire"),
    (Ordering::Release, "release"),
    (Ordering::AcqRel, "acq_rel"),
    (Ordering::SeqCst, "seq_cst"),
];
const SCOPES: [(Scope, &str); 5] = [
    (Scope::SingleThread, "singlethread"),
    (Scope::Wavefront, "wavefront"),
    (Scope::Workgroup, "workgroup"),
    (Scope::Agent, "agent"),
    (Scope::System, ""),
];
/// An address space with its load, store and exchange.
const SPACES: [(u32, Op, Op, Option<Op>); 4] = [
    (0, Op::FLAT_LOAD_B32, Op::FLAT_STORE_B32, Some(Op::FLAT_ATOMIC_ADD_U32)),
    (1, Op::GLOBAL_LOAD_B32, Op::GLOBAL_STORE_B32, Some(Op::GLOBAL_ATOMIC_ADD_U32)),
    (3, Op::DS_LOAD_B32, Op::DS_STORE_B32, Some(Op::DS_ADD_U32)),
    (5, Op::SCRATCH_LOAD_B32, Op::SCRATCH_STORE_B32, None),
];
const METADATA: &str = r#"
!0 = !{!"amdgpu-synchronize-as", !"local"}
!1 = !{!"amdgpu-synchronize-as", !"global"}
!2 = !{i32 1}
"#;

struct Case {
    /// `%v`, if it defines it, is used.
    ir: String,
    space: u32,
    /// Nothing for a fence.
    inst: Option<Inst>,
    memory: Memory,
}

fn synchronising_cases(memory: Memory, ordering: &str, scope: &str, cases: &mut Vec<Case>) {
    let suffix = format!("syncscope(\"{scope}\") {ordering}");
    let is = |orderings: &[Ordering]| orderings.contains(&memory.ordering);
    if !is(&[Ordering::Unordered, Ordering::Monotonic]) {
        for (spaces, tag) in [(Spaces::all(), ""), (Spaces::LDS, ", !mmra !0"), (Spaces::GLOBAL, ", !mmra !1")] {
            cases.push(Case {
                ir: format!("fence {suffix}{tag}"),
                space: 1,
                inst: None,
                memory: Memory { spaces, ..memory },
            });
        }
    }
    for (space, load, store, add) in SPACES {
        let mut push = |ir, inst| cases.push(Case { ir, space, inst: Some(inst), memory });
        let pointer = format!("ptr addrspace({space}) %p");
        if !is(&[Ordering::Release, Ordering::AcqRel]) {
            push(
                format!("%v = load atomic i32, {pointer} {suffix}, align 4"),
                Inst::new(load).with_def(Reg::vgpr(0, 1)),
            );
        }
        if !is(&[Ordering::Acquire, Ordering::AcqRel]) {
            push(format!("store atomic i32 %x, {pointer} {suffix}, align 4"), Inst::new(store));
        }
        if let Some(add) = add.filter(|_| !is(&[Ordering::Unordered])) {
            let returning = Inst::new(add).with_def(Reg::vgpr(0, 1));
            let returning = if space == 3 { returning } else { returning.with_flags(Flags::GLC) };
            push(format!("%v = atomicrmw add {pointer}, i32 %x {suffix}"), returning);
            push(format!("%w = atomicrmw add {pointer}, i32 %x {suffix}"), Inst::new(add));
            let exchange = format!("%w = cmpxchg {pointer}, i32 %x, i32 7 {suffix} monotonic");
            push(format!("{exchange}\n%v = extractvalue {{i32, i1}} %w, 0"), returning);
        }
    }
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for ((ordering, ordering_name), (scope, scope_name)) in ORDERINGS.into_iter().flat_map(|o| SCOPES.map(|s| (o, s))) {
        for (one_address_space, name) in
            [(false, scope_name), (true, format!("{scope_name}-one-as").trim_start_matches('-'))]
        {
            let memory = Memory { ordering, scope, one_address_space, ..Memory::default() };
            synchronising_cases(memory, ordering_name, name, &mut cases);
        }
    }
    for (space, load, store, _) in SPACES {
        for (volatile, nontemporal) in [(false, false), (false, true), (true, false), (true, true)] {
            let memory = Memory { volatile, nontemporal, ..Memory::default() };
            let (word, tag) =
                (if volatile { "volatile" } else { "" }, if nontemporal { ", !nontemporal !2" } else { "" });
            let operands = format!("ptr addrspace({space}) %p{tag}");
            for (ir, op) in [
                (format!("%v = load {word} i32, {operands}"), load),
                (format!("store {word} i32 %x, {operands}"), store),
            ] {
                cases.push(Case { ir, space, inst: Some(Inst::new(op)), memory });
            }
        }
    }
    cases
}

/// LLVM's cache policy operand.
fn policy(flags: Flags) -> u32 {
    let bits = [(Flags::GLC, 1), (Flags::SLC, 2), (Flags::DLC, 4), (Flags::ENGINE_SCOPE, 8), (Flags::SC1, 16)];
    bits.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, bit)| bit).sum()
}

fn wait_words(waits: Waits) -> impl Iterator<Item = String> {
    Counter::ALL.into_iter().filter(move |&counter| waits[counter] == 0).map(|counter| format!("{counter:?}"))
}

fn step_words(steps: &[Step]) -> Vec<String> {
    let words = |step: &Step| match *step {
        Step::Wait { waits, lds_loads } => wait_words(waits).chain(lds_loads.then(|| "LdsLoads".into())).collect(),
        Step::Cache(op, flags) => vec![format!("{op:?} {}", policy(flags))],
    };
    steps.iter().flat_map(words).collect()
}

fn ours(target: &Target, case: &Case) -> Vec<String> {
    let Some(inst) = &case.inst else { return step_words(&fence(target, case.memory)) };
    let plan = access(target, inst, case.memory);
    let access = vec![format!("access {}", policy(plan.bits | inst.mods.flags))];
    [step_words(&plan.before), access, step_words(&plan.after)].concat()
}

fn theirs(target: &Target, line: &str) -> Vec<String> {
    let explicit = line.split("implicit").next().unwrap_or(line).trim_end_matches([' ', ',']);
    let mut words = explicit.rsplit("= ").next().unwrap_or(explicit).split_whitespace();
    let (opcode, last) = (words.next().unwrap_or(""), words.last().and_then(|word| word.parse().ok()).unwrap_or(0u32));
    match opcode {
        "S_WAITCNT_soft" => wait_words(Waits::unpack(target, last as u16)).collect(),
        "S_WAITCNT_VSCNT_soft" | "S_WAIT_STORECNT_soft" => vec!["Vs".into()],
        "S_WAIT_LOADCNT_soft" => vec!["Vm".into()],
        "S_WAIT_DSCNT_soft" => vec!["Lgkm".into()],
        "S_WAIT_KMCNT_soft" => vec!["Km".into()],
        // Its bits are not encoded here.
        "BUFFER_WBL2" if !target.has(Feature::SCOPE_BITS) => vec![format!("{opcode} 0")],
        "S_WAITCNT_lds_direct" => vec!["LdsLoads".into()],
        // Spills name a stack slot.
        _ if line.contains("%ir.p") && !line.contains("%stack") => vec![format!("access {last}")],
        _ if opcode.starts_with("BUFFER_") && !line.contains("%stack")
            || matches!(opcode, "GLOBAL_INV" | "GLOBAL_WB") =>
        {
            vec![format!("{opcode} {last}")]
        }
        _ => Vec::new(),
    }
}

/// Adjacent waits may come in any order.
fn in_order(mut words: Vec<String>) -> Vec<String> {
    words.split_mut(|word| word.contains(' ')).for_each(<[String]>::sort);
    words
}

#[test]
fn every_access_and_fence_gets_what_llc_gives() {
    let (cases, mut module) = (cases(), String::from(METADATA));
    for (index, Case { ir, space, .. }) in cases.iter().enumerate() {
        let result = if ir.contains("%v") { "%v" } else { "%x" };
        writeln!(module, "define i32 @f{index}(ptr addrspace({space}) %p, i32 %x) {{\n{ir}\nret i32 {result}\n}}")
            .unwrap();
    }
    let families: Vec<_> = Target::of_each_family().collect();
    let wgp_modes = families.iter().filter(|target| !target.cu_mode).map(|target| (target.name(), false));
    for (processor, cu_mode) in families.iter().map(|target| (target.name(), true)).chain(wgp_modes) {
        let mut target = Target::parse(processor).unwrap();
        target.set("cumode", cu_mode).unwrap();
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(module.as_bytes()).unwrap();
        input.rewind().unwrap();
        let output = Command::new("llc-22")
            .args(["-O0", "-mtriple=amdgcn-amd-amdhsa", "-stop-after=si-memory-legalizer", "-o", "-"])
            .args([
                format!("-mcpu={processor}"),
                format!("-mattr=+enable-flat-scratch,{}cumode", if cu_mode { '+' } else { '-' }),
            ])
            .stdin(input)
            .output()
            .expect("llc-22 is installed");
        let text = String::from_utf8(output.stdout).unwrap();
        let bodies: Vec<_> = text.split("\nbody:").skip(1).collect();
        assert_eq!(bodies.len(), cases.len(), "{}", String::from_utf8_lossy(&output.stderr));
        for (case, body) in cases.iter().zip(bodies) {
            let lines = body.lines().take_while(|line| *line != "...");
            let expected: Vec<_> = lines.flat_map(|line| theirs(&target, line)).collect();
            assert_eq!(
                in_order(ours(&target, case)),
                in_order(expected),
                "{} on {processor}, CU mode {cu_mode}",
                case.ir
            );
        }
    }
}
