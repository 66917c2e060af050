//! The passes on their own, the guard, the hints and the report.

use std::num::NonZeroUsize;

use wavelift::report::{Limit, Registers};
use wavelift::{KernelReport, Options, Pass, Transformed, Verdict};

use crate::{PROCESSORS, options};

const FILTER_BANK: &str = include_str!("../../../../examples/filter_bank.ll");

fn transform(source: &str, passes: &[&str], options: &Options) -> Transformed {
    let passes: Vec<Pass> = passes.iter().map(|name| Pass::parse(name).unwrap()).collect();
    wavelift::transform(source.as_bytes(), &passes, options).unwrap()
}

fn report(source: &str, mut options: Options) -> KernelReport {
    options.explain = true;
    wavelift::compile(source.as_bytes(), &options).unwrap().kernels.remove(0)
}

fn verdict_on_hoisting(report: &KernelReport) -> Verdict {
    report.explanation.as_ref().unwrap().guard.iter().find(|decision| decision.pass == "licm").unwrap().verdict
}

fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          {body}
          ret void
        }}"
    )
}

/// A kernel with a loop, and with the given code before it, in it and after it.
fn with_loop(before: &str, within: &str, after: &str) -> String {
    kernel(&format!(
        "{before}
        br label %loop
        loop:
        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
        {within}
        %next = add i32 %i, 1
        %again = icmp ult i32 %next, %n
        br i1 %again, label %loop, label %exit
        exit:
        {after}"
    ))
}

/// The numbers of the blocks that have a line with `text` in it, after the pass.
fn blocks_with(source: &str, pass: &str, text: &str) -> Vec<usize> {
    let printed = transform(source, &[pass], &options("gfx942")).text;
    let blocks = printed.split_once("\n}").unwrap().0.split(":\n").skip(1);
    blocks.enumerate().filter(|(_, block)| block.contains(text)).map(|(number, _)| number).collect()
}

#[test]
fn the_guard_saves_a_wave_in_the_example() {
    for processor in PROCESSORS {
        let mut unguarded = options(processor);
        unguarded.guard.enabled = false;
        let (guarded, unguarded) = (report(FILTER_BANK, options(processor)), report(FILTER_BANK, unguarded));
        assert_eq!(verdict_on_hoisting(&guarded), Verdict::LosesWave);
        assert!(guarded.occupancy > unguarded.occupancy, "{guarded:?}\n{unguarded:?}");
    }
}

#[test]
fn the_guard_saves_a_spill_under_a_limit() {
    let mut limited = options("gfx1100");
    limited.max_vgprs = Some(80);
    let guarded = report(FILTER_BANK, limited);
    assert_eq!((verdict_on_hoisting(&guarded), guarded.scratch_bytes), (Verdict::StartsSpilling, 0));
}

#[test]
fn the_percentage_applies_from_the_baseline() {
    // With one wave to a SIMD in any case, no occupancy is at stake.
    let source = FILTER_BANK
        .replace("%bands) {", r#"%bands) "amdgpu-waves-per-eu"="1,1" "amdgpu-flat-work-group-size"="64,64" {"#);
    for (min_baseline, max_increase, expected) in
        [(96, 20, Verdict::Kept), (32, 20, Verdict::ExceedsIncrease), (32, 200, Verdict::Kept)]
    {
        let mut options = options("gfx942");
        (options.guard.min_baseline, options.guard.max_increase) = (min_baseline, max_increase);
        assert_eq!(verdict_on_hoisting(&report(&source, options)), expected);
    }
}

#[test]
fn an_undone_function_is_the_original_and_others_keep_their_changes() {
    let small = with_loop("", "%x = mul i32 %id, %id\n store i32 %x, ptr addrspace(1) %out", "");
    let mut options = options("gfx942");
    options.recording.changes = true;
    let function = |passes: &[&str], name: &str| {
        let transformed = transform(&format!("{FILTER_BANK}{small}"), &[&["scalarizer"], passes].concat(), &options);
        let text = transformed.text.split("define ").find(|text| text.contains(name)).unwrap().to_owned();
        (text, transformed.log)
    };
    let (text, log) = function(&["guard(licm)"], "@filter_bank");
    assert_eq!(text, function(&[], "@filter_bank").0);
    assert_ne!(text, function(&["licm"], "@filter_bank").0);
    assert_eq!(function(&["guard(licm)"], "@test").0, function(&["licm"], "@test").0);
    assert_eq!((log.functions_guarded, log.changes_kept(), log.changes_undone()), (2, 1, 1));
}

#[test]
fn the_estimate_sees_back_edges_and_ignores_what_is_uniform() {
    let need = |index: &str| {
        let load = format!(
            "%p = getelementptr <32 x i32>, ptr addrspace(1) %in, i32 {index}
            %kept = load <32 x i32>, ptr addrspace(1) %p"
        );
        // `%kept` is last read before `%passing` is loaded, but the next iteration needs it again.
        let within = "store volatile <32 x i32> %kept, ptr addrspace(1) %out
            %passing = load volatile <32 x i32>, ptr addrspace(1) %p
            store volatile <32 x i32> %passing, ptr addrspace(1) %out";
        report(&with_loop(&load, within, ""), options("gfx1100")).explanation.unwrap().estimated_need
    };
    assert!((64..=68).contains(&need("%id")), "{}", need("%id"));
    assert!((32..=34).contains(&need("%n")), "{}", need("%n"));
}

#[test]
fn hoisting_leaves_what_may_trap_or_change() {
    let place = |within: &str, text| {
        blocks_with(&with_loop("", &format!("{within}\n store i32 %x, ptr addrspace(1) %out"), ""), "licm", text)
    };
    assert_eq!(place("%x = udiv i32 %id, 7", "udiv"), [0]);
    assert_eq!(place("%x = udiv i32 %id, %n", "udiv"), [1]);
    assert_eq!(place("%x = load i32, ptr addrspace(3) null", "load"), [0]);
    assert_eq!(place("%x = load i32, ptr addrspace(1) %in", "load"), [1]);
    assert_eq!(place("%x = load i32, ptr addrspace(3) null\n call void @llvm.amdgcn.s.barrier()", "load"), [1]);
    assert_eq!(place("%x = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)", "readfirstlane"), [1]);
}

#[test]
fn sinking_passes_a_loop_but_enters_none() {
    let (product, store) = ("%x = mul i32 %id, %n", "store i32 %x, ptr addrspace(1) %out");
    assert_eq!(blocks_with(&with_loop(product, "", store), "sink", "mul"), [2]);
    assert_eq!(blocks_with(&with_loop(product, store, ""), "sink", "mul"), [0]);
    let of_two_loads =
        "%a = load i32, ptr addrspace(1) %in\n %b = load i32, ptr addrspace(1) %out\n %x = mul i32 %a, %b";
    assert_eq!(blocks_with(&with_loop(of_two_loads, "", store), "sink", "mul"), [0]);
}

#[test]
fn only_a_free_address_is_copied_into_a_loop() {
    let place = |offset: &str| {
        let address = format!("%p = getelementptr i8, ptr addrspace(1) %out, i32 {offset}");
        blocks_with(&with_loop(&address, "store i32 %i, ptr addrspace(1) %p", ""), "codegenprepare", "getelementptr")
    };
    assert_eq!((place("16"), place("%id")), (vec![1], vec![0]));
}

#[test]
fn bytes_that_are_made_and_used_singly_stay_unpacked() {
    let phi_type = |user: &str| {
        let within = "%v = phi <4 x i8> [ zeroinitializer, %entry ], [ %w, %loop ]\n %w = mul <4 x i8> %v, %v";
        blocks_with(&with_loop("", within, user), "amdgpu-late-codegenprepare", "phi <4 x i8>")
    };
    assert_eq!(phi_type("%x = extractelement <4 x i8> %w, i32 1"), [1]);
    assert_eq!(phi_type("store <4 x i8> %w, ptr addrspace(1) %out"), [0; 0]);
}

#[test]
fn hints_count_callees_indirection_strides_and_buffers() {
    let hints = |source: &str| {
        let report = report(source, options("gfx942"));
        let costs = report.costs.unwrap();
        (report.memory_bound, report.wave_limiter, [costs.memory, costs.indirect, costs.large_stride])
    };
    let arithmetic = "%a = mul i32 %id, %n\n %b = mul i32 %a, %a\n %c = xor i32 %b, %n";
    let access = |address: &str| {
        let first = "%x = load i32, ptr addrspace(1) %in";
        kernel(&format!("{arithmetic}\n {first}\n %p = getelementptr {address}\n store i32 %c, ptr addrspace(1) %p"))
    };
    assert_eq!(hints(&access("i8, ptr addrspace(1) %in, i32 64")), (false, false, [2, 0, 0]));
    assert_eq!(hints(&access("i8, ptr addrspace(1) %in, i32 68")), (false, true, [2, 0, 1]));
    assert_eq!(hints(&access("i32, ptr addrspace(1) %out, i32 %x")), (false, true, [2, 1, 0]));

    let callee = "define internal void @fill(ptr addrspace(1) %p) {
          store <8 x i32> zeroinitializer, ptr addrspace(1) %p
          ret void
        }";
    let caller = kernel("call void @fill(ptr addrspace(1) %out)");
    assert_eq!(hints(&format!("{caller}\n{callee}")), (true, true, [8, 0, 0]));
    let buffer = "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 0)
        call void @llvm.amdgcn.raw.ptr.buffer.store.v4i32(<4 x i32> zeroinitializer, ptr addrspace(8) %r, i32 %id, i32 0, i32 0)";
    assert_eq!(hints(&kernel(buffer)), (true, true, [4, 0, 0]));
}

#[test]
fn the_report_says_what_limits_occupancy() {
    let mut unguarded = options("gfx942");
    unguarded.guard.enabled = false;
    let wide = report(FILTER_BANK, unguarded);
    assert_eq!((wide.occupancy, &wide.occupancy_limited_by[..]), (4, &[Limit::Vgprs][..]));
    assert_eq!(wide.shed_for_next_wave, Some(Registers { vgprs: wide.vgprs - 96, sgprs: 0 }));
    let peak = wide.explanation.unwrap().peak;
    assert_eq!(peak.live.iter().map(|value| value.vgprs).sum::<u32>(), peak.vgprs);
    let weights = 1 + FILTER_BANK.lines().position(|line| line.contains("%weights =")).unwrap() as u32;
    assert!(peak.live.iter().any(|value| (value.line, value.vgprs) == (weights, 48)), "{peak:?}");

    let source =
        kernel("store volatile i32 0, ptr addrspace(3) @tile") + "\n@tile = addrspace(3) global [65536 x i8] undef";
    let tiled = report(&source, options("gfx942"));
    assert_eq!((tiled.lds_bytes, tiled.occupancy, tiled.shed_for_next_wave), (65536, 4, None));
    assert_eq!(tiled.occupancy_limited_by, [Limit::Lds]);
}

#[test]
fn neither_threads_nor_recording_change_the_code() {
    let source: String = (0..5).map(|copy| FILTER_BANK.replace("@filter_bank", &format!("@copy{copy}"))).collect();
    let compile = |jobs: usize, explain: bool| {
        let mut options = options("gfx1100");
        (options.jobs, options.explain) = (NonZeroUsize::new(jobs), explain);
        wavelift::compile(source.as_bytes(), &options).unwrap()
    };
    let (alone, parallel) = (compile(1, true), compile(4, true));
    assert_eq!((&alone.bytes, &alone.log), (&parallel.bytes, &parallel.log));
    assert_eq!(alone.bytes, compile(4, false).bytes);
}

#[test]
fn a_memory_bound_kernel_spends_the_registers_that_its_lds_leaves_free() {
    let mut body = "%start = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
        %sum0 = load volatile <4 x i32>, ptr addrspace(3) @tile\n"
        .to_owned();
    for (before, row) in (0..28).zip(1..) {
        body += &format!(
            "%p{row} = getelementptr i8, ptr addrspace(1) %start, i32 {}
            %row{row} = load <4 x i32>, ptr addrspace(1) %p{row}
            %sum{row} = mul <4 x i32> %sum{before}, %row{row}\n",
            128 * row
        );
    }
    let source = kernel(&(body + "store <4 x i32> %sum28, ptr addrspace(1) %out"))
        + "\n@tile = addrspace(3) global [65536 x i8] undef";
    let mut unhinted = options("gfx942");
    unhinted.disabled_passes.push("amdgpu-perf-hint".into());
    let (hinted, unhinted) = (report(&source, options("gfx942")), report(&source, unhinted));
    assert!(hinted.memory_bound && hinted.vgprs > 64 && unhinted.vgprs <= 64, "{hinted:?}\n{unhinted:?}");
    assert_eq!(hinted.occupancy, unhinted.occupancy);
}

#[test]
fn hoisting_keeps_few_masks_across_a_loop() {
    let test = |index| format!("%m{index} = icmp eq i32 %id, {index}\n store i1 %m{index}, ptr addrspace(1) %out\n");
    let source = with_loop("", &(0..100).map(test).collect::<String>(), "");
    assert_eq!(blocks_with(&source, "licm", "icmp eq"), [0, 1]);
}

#[test]
fn an_optimised_kernel_is_still_folded_after_inlining() {
    let source = "
        define internal i32 @pick(i1 %first, i32 %a, i32 %b) unnamed_addr {
          br i1 %first, label %divide, label %done
        divide:
          %quotient = udiv i32 %a, %b
          br label %done
        done:
          %result = phi i32 [ %quotient, %divide ], [ %b, %0 ]
          ret i32 %result
        }
        define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %a, i32 %b) local_unnamed_addr {
          %picked = call i32 @pick(i1 false, i32 %a, i32 %b)
          store i32 %picked, ptr addrspace(1) %out
          ret void
        }";
    let mut options = options("gfx942");
    options.recording.print_after = vec!["simplifycfg".into()];
    let log = wavelift::compile(source.as_bytes(), &options).unwrap().log;
    assert!(log.dumps[0].1.contains("store") && !log.dumps[0].1.contains("udiv"), "{}", log.dumps[0].1);
}
