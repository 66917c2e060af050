//! `wavelift run` as a user sees it.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelift_isa::{Inst, Op, Operand, Reg, Target, encode};
use wavelift_object::{Argument, ArgumentKind, Function, Input, Inputs, Kernel, Module};

/// A kernel in which each work-item stores its id to its element of a buffer.
fn code_object() -> Vec<u8> {
    let mut module = Module::new(Target::parse("gfx942").unwrap());
    let (pointer, id, offset) = (Reg::sgpr(2, 2), Reg::vgpr(0, 1), Reg::vgpr(1, 1));
    let mut code = Vec::new();
    for inst in [
        Inst::new(Op::S_LOAD_B64).with_def(pointer).with_src(0, Reg::sgpr(0, 2)),
        Inst::new(Op::V_LSHLREV_B32).with_def(offset).with_srcs([Operand::dword(2), id.into()]),
        Inst::new(Op::S_WAITCNT),
        Inst::new(Op::GLOBAL_STORE_B32).with_srcs([offset.into(), id.into(), pointer.into()]),
        Inst::new(Op::S_ENDPGM),
    ] {
        encode(&module.target, &inst, &mut code).unwrap();
    }
    let (inputs, arguments) =
        (Inputs::default().with(Input::KernargPointer), vec![Argument::new(ArgumentKind::GlobalBuffer, 0, 8)]);
    let kernel = Kernel { vgprs: 2, sgprs: 4, inputs, arguments, kernarg_bytes: 8, ..Kernel::default() };
    module.functions.push(Function { name: "ids".into(), code, kernel: Some(kernel), ..Function::default() });
    module.link().unwrap()
}

/// Runs `items` work-items on a buffer of four, and returns the exit status and all that was printed.
fn run(directory: &Path, items: u32, options: &str) -> (i32, String) {
    let launch = format!(
        r#"{{"kernel": "ids", "groups": [1, 1, 1], "group_size": [{items}, 1, 1],
            "buffers": {{"x": {{"size": 16, "file": "x.bin"}}}}, "args": [{{"buffer": "x"}}]}}"#
    );
    fs::create_dir_all(directory.join("in")).unwrap();
    for (name, bytes) in
        [("ids.hsaco", &code_object()[..]), ("in/launch.json", launch.as_bytes()), ("in/x.bin", &[0xFF; 16])]
    {
        fs::write(directory.join(name), bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavelift"));
    let output = command
        .current_dir(directory)
        .args(["run", "ids.hsaco", "in/launch.json"])
        .args(options.split(' '))
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_run_writes_buffers_and_statistics() {
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(run(directory.path(), 3, "--out out --stats stats.json --print x:i32"), (0, "x: 0 1 2 -1\n".into()));
    assert_eq!(fs::read(directory.path().join("out/x.bin")).unwrap()[8..], [2, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF]);
    let statistics: serde_json::Value =
        serde_json::from_slice(&fs::read(directory.path().join("stats.json")).unwrap()).unwrap();
    assert_eq!(statistics["instructions"], 5);
}

#[test]
fn a_failure_leaves_no_output() {
    let directory = tempfile::tempdir().unwrap();
    let (status, message) = run(directory.path(), 5, "--out out --stats stats.json");
    assert!(status == 1 && message.starts_with("error: ids.hsaco: lane 4 accesses 4 bytes at offset 16"), "{message}");
    assert_eq!(run(directory.path(), 4, "--stats stats.json --out ids.hsaco/out").0, 1);
    assert_eq!(run(directory.path(), 4, "--stats stats.json --print y:f32").0, 1);
    assert_eq!(run(directory.path(), 4, "--stats stats.json --print x:f31").0, 2);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
}
