//! `wavelift opt`, `wavelift report` and the flags about passes, as a user sees them.

use std::process::Command;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/filter_bank.ll");

/// The exit status, the standard output and the standard error.
fn wavelift(command: &str, flags: &str) -> (i32, String, String) {
    let mut wavelift = Command::new(env!("CARGO_BIN_EXE_wavelift"));
    let output = wavelift.args([command, EXAMPLE, "--mcpu", "gfx942"]).args(flags.split(' ')).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, errors)
}

#[test]
fn opt_prints_times_and_counts() {
    let (status, text, log) =
        wavelift("opt", "--passes scalarizer,guard(licm) --stats --time-passes --print-after licm");
    assert_eq!(status, 0);
    assert!(log.starts_with(&format!("; after licm\n{text}")) && text.contains("@filter_bank("));
    assert!(log.contains("%  scalarizer\n") && log.contains("1 functions guarded, 0 changes kept, 1 changes undone"));
    assert!(wavelift("opt", "--list-passes").1.contains("optional  guard(licm)\n"));
}

#[test]
fn a_wrong_pass_is_wrong_usage() {
    assert_eq!(wavelift("opt", "--passes guard(nothing)").0, 2);
    assert_eq!(wavelift("report", "--disable-pass lower-switch").0, 2);
}

#[test]
fn the_report_shows_the_guard_unless_the_pass_is_off() {
    let kernel =
        |flags| serde_json::from_str::<serde_json::Value>(&wavelift("report", flags).1).unwrap()["kernels"][0].take();
    let hoists = |flags| kernel(flags)["guard"].as_array().unwrap().iter().any(|decision| decision["pass"] == "licm");
    assert!(hoists("--json") && !hoists("--json --disable-pass licm") && !hoists("--json -O0"));
    let kernel = kernel("--json");
    assert_eq!(kernel["name"], "filter_bank");
    assert!(kernel["vgprs"].as_u64().unwrap().abs_diff(kernel["estimated_vgprs"].as_u64().unwrap()) <= 12);
    assert!(kernel["memory_bound"].is_boolean() && kernel["wave_limiter"].is_boolean());
    assert!(wavelift("report", "-O3").1.contains("undone, as it would lose a wave"));
}

#[test]
fn a_report_past_its_limit_fails_and_names_the_kernel() {
    assert_eq!(wavelift("report", "--max-vgprs 64 --no-spills").0, 0);
    let (status, table, error) = wavelift("report", "--max-vgprs 32");
    assert!(status == 1 && table.contains("occupancy") && error.contains("`filter_bank` uses"));
}
