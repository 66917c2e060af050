//! `wavelift llc`, as build scripts and LLVM's tests call it.

use std::fs::{self, File};
use std::process::{Command, Output};

const WAVELIFT: &str = env!("CARGO_BIN_EXE_wavelift");
const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.ll");

fn piped(arguments: &str) -> Output {
    Command::new(WAVELIFT).args(arguments.split(' ')).stdin(File::open(EXAMPLE).unwrap()).output().unwrap()
}

#[test]
fn it_gives_what_compile_gives() {
    let flags = "-mtriple=amdgcn-amd-amdhsa -mcpu gfx1100 -mattr=+cumode -O3 -verify-machineinstrs -filetype=obj -o -";
    let object = piped(&format!("llc {flags}")).stdout;
    assert!(object.starts_with(b"\x7fELF"));
    assert_eq!(object, piped("compile - --mcpu gfx1100:cumode+ --emit obj").stdout);
}

#[test]
fn it_runs_passes_alone() {
    let text = piped("llc -mcpu=gfx942 -passes=amdgpu-lower-kernel-arguments").stdout;
    assert!(String::from_utf8(text).unwrap().contains("kernarg.segment.ptr"));
}

#[test]
fn it_refuses_other_platforms_and_unknown_flags() {
    for flag in ["-mtriple=amdgcn-amd-amdpal", "-mtriple=x86_64", "-global-isel", "-mattr=+nothing"] {
        assert_eq!(piped(&format!("llc -mcpu=gfx942 {flag}")).status.code(), Some(2), "{flag}");
    }
}

#[test]
#[cfg(unix)]
fn under_its_other_name_it_writes_assembly_beside_the_input() {
    let directory = tempfile::tempdir().unwrap();
    let (link, input) = (directory.path().join("wavelift-llc"), directory.path().join("kernel.ll"));
    std::os::unix::fs::symlink(WAVELIFT, &link).unwrap();
    fs::copy(EXAMPLE, &input).unwrap();
    assert!(Command::new(link).arg("-mcpu=gfx942").arg(&input).status().unwrap().success());
    assert!(fs::read_to_string(input.with_extension("s")).unwrap().contains("s_endpgm"));
}
