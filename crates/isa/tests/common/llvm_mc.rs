//! Asks llvm-mc-22 for the code of instructions.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::Command;

use wavelift_isa::{Feature, Target};

/// For each line, its bytes or the assembler's complaint.
pub fn assemble(target: &Target, lines: &[String]) -> Vec<Result<Vec<u8>, String>> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(lines.join("\n").as_bytes()).unwrap();
    input.rewind().unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={}", target.name())])
        .arg(format!(
            "-mattr=+wavefrontsize{},{}real-true16",
            target.wave_size(),
            if target.has(Feature::TRUE16) { '+' } else { '-' }
        ))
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
