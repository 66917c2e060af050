//! llvm-mc-22 as the judge of the opcode table, the encoder, the printer and the verifier.

mod common;

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::Command;

use wavelift_isa::Target;

/// For each line, its bytes or the assembler's complaint.
fn assemble(target: &Target, lines: &[String]) -> Vec<Result<Vec<u8>, String>> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(lines.join("\n").as_bytes()).unwrap();
    input.rewind().unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={}", target.name())])
        .arg(format!("-mattr=+wavefrontsize{}", target.wave_size()))
        .stdin(input)
        .output()
        .expect("llvm-mc-22 is installed");
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let complaint = |line: &str| {
        let (number, message) = line.strip_prefix("<stdin>:")?.split_once(':')?;
        Some((number.parse::<usize>().ok()?, message.split_once("error: ")?.1.to_string()))
    };
    let mut complaints: BTreeMap<_, _> = stderr.lines().filter_map(complaint).collect();
    let mut encodings = stdout.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let mut bytes =
        || encodings.next().unwrap().split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect();
    (1..=lines.len()).map(|number| complaints.remove(&number).map_or_else(|| Ok(bytes()), Err)).collect()
}

#[test]
fn the_text_of_every_form_of_every_opcode_assembles_to_our_bytes() {
    let mut failures = Vec::new();
    for target in common::targets() {
        let samples = common::samples(&target, 20);
        let lines: Vec<_> = samples.iter().map(|bundle| bundle.display(&target).to_string()).collect();
        for ((bundle, line), theirs) in samples.iter().zip(&lines).zip(assemble(&target, &lines)) {
            let ours = common::bytes(&target, bundle);
            if theirs.as_ref() != Ok(&ours) {
                failures
                    .push(format!("{target} wave{}: {line} | {theirs:02x?} | ours {ours:02x?}", target.wave_size()));
            }
        }
    }
    assert!(failures.is_empty(), "{} differences:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_opcode_table_is_fresh() {
    let output = Command::new("python3").args(["-B", "../../tools/opcode_table/generate.py"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.stdout == include_bytes!("../opcodes.txt"), "run tools/opcode_table/generate.py");
}
