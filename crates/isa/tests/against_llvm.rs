//! llvm-mc-22 as the judge of the opcode table, the encoder, the printer and the verifier.

mod common;
#[path = "common/llvm_mc.rs"]
mod llvm_mc;

use std::process::Command;

use llvm_mc::assemble;

#[test]
fn the_text_of_every_form_of_every_opcode_assembles_to_our_bytes() {
    let mut failures = Vec::new();
    for target in common::targets() {
        let samples = common::samples(&target, 20);
        let lines: Vec<_> = samples.iter().map(|bundle| bundle.display(&target).to_string()).collect();
        for ((bundle, line), theirs) in samples.iter().zip(&lines).zip(assemble(&target, &lines)) {
            let ours = common::bytes(&target, bundle);
            // LLVM mistakes this hint of an atomic for a load's, which has another name at system scope.
            let is_misread = theirs.is_err() && line.ends_with("TH_ATOMIC_NT_RETURN scope:SCOPE_SYS");
            if theirs.as_ref() != Ok(&ours) && !is_misread {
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
