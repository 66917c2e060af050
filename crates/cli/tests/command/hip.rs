//! `run --device hip` and `selftest`, on a stand-in for the HIP runtime.
//!
//! If `HIP_INCLUDE_DIR` names the directory that holds `hip/hip_runtime_api.h`, the stand-in is built against that.

use std::process::Command;

use wavelift_isa::PROCESSORS;

use crate::directory::Directory;

const ON_GPU: &str = "STAND_IN_TARGET=gfx942:sramecc+:xnack-";
const RUN: &str = "run saxpy.hsaco saxpy.json --device hip --hip-library lib/libamdhip64.so.7";

fn with_stand_in() -> Directory {
    let here = Directory::new();
    here.write("lib/hip.c", include_str!("hip_stand_in.c"));
    let mut cc = Command::new("cc");
    cc.current_dir(&here.0).args(["-shared", "-fPIC", "lib/hip.c", "-o", "lib/libamdhip64.so.7"]);
    if let Some(headers) = std::env::var_os("HIP_INCLUDE_DIR") {
        cc.args(["-DREAL_HEADERS", "-D__HIP_PLATFORM_AMD__", "-I"]).arg(headers);
    }
    assert!(cc.status().unwrap().success());
    here.succeeds("compile saxpy.ll --mcpu gfx942");
    here
}

#[test]
fn a_launch_reaches_the_gpu_whole() {
    let here = with_stand_in();
    assert_eq!(here.succeeds(&format!("{ON_GPU} {RUN} --print y:f32")), "y: 10.5 21.0 31.5 42.0 52.5 63.0\n");

    let launch = String::from_utf8(here.read("saxpy.json")).unwrap().replace(r#""size": 24"#, r#""size": 28"#);
    here.write("saxpy.json", launch.replace(r#"{"buffer": "x"}"#, r#"{"buffer": "x", "offset": 4}"#));
    assert_eq!(here.succeeds(&format!("{ON_GPU} {RUN} --print y:f32")), "y: 11.0 21.5 32.0 42.5 53.0 60.0 0.0\n");
}

#[test]
fn each_failure_is_named_and_writes_nothing() {
    let here = with_stand_in();
    here.fails(RUN, 1, "hipGetDeviceCount failed: no device (error 100)");
    here.fails(&format!("{RUN}.absent"), 1, "cannot load the HIP runtime");
    here.fails(&format!("{ON_GPU} {RUN} --stats stats.json"), 2, "simulator");
    here.fails(&format!("{ON_GPU} STAND_IN_FAULT=crash {RUN} --out out"), 1, "hipDeviceSynchronize failed");
    here.write("saxpy.json", String::from_utf8(here.read("saxpy.json")).unwrap().replace("06000000", "06"));
    here.fails(&format!("{ON_GPU} {RUN} --out out"), 1, "saxpy.json: args[3]: the kernel takes 4 bytes here");
    assert!(!here.0.path().join("out").exists());
}

#[test]
fn the_selftest_passes_on_a_processor_of_each_family() {
    let here = with_stand_in();
    for family in PROCESSORS.chunk_by(|one, next| one.family == next.family).filter(|it| it[0].generic_version == 0) {
        let printed = here.succeeds(&format!("ROCM_PATH=. STAND_IN_TARGET={} selftest", family[0].name));
        assert!(printed.contains(" on Stand-in (") && printed.matches(" ok\n").count() >= 9, "{printed}");
    }
}

#[test]
fn the_selftest_sees_one_wrong_bit() {
    with_stand_in().fails(&format!("ROCM_PATH=. {ON_GPU} STAND_IN_FAULT=flip selftest"), 1, "\n0 passed, 10 failed\n");
}
