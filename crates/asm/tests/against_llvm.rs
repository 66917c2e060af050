//! llvm-mc-22 as the judge of what text means.

#[path = "../../isa/tests/common/llvm_mc.rs"]
mod llvm_mc;
#[path = "../../isa/tests/common/mod.rs"]
#[expect(dead_code, reason = "only the generator is needed")]
mod samples;
mod spellings;

use std::process::Command;

use wavelift_asm::{assemble, assemble_fragment};
use wavelift_isa::{Bundle, PROCESSORS, Target};
use wavelift_object::CodeObject;

const NUMBERS: [&str; 16] = [
    "0",
    "-1",
    "64",
    "-17",
    "0xffff",
    "0x3c00",
    "0x3f80",
    "0x3f800000",
    "0x3ff00000",
    "0xffffffff",
    "1.0",
    "-4.0",
    "1.5",
    "0.15915494",
    "-|0.5|",
    "neg(0x1234)",
];

/// The lines that both assemblers take, but for different code.
fn differences(target: &Target, lines: &[String]) -> Vec<String> {
    let compare = |(line, theirs): (&String, Result<Vec<u8>, String>)| {
        let (ours, theirs) = (assemble_fragment(line, target).ok()?, theirs.ok()?);
        (ours != theirs).then(|| format!("{target}: {line} | {theirs:02x?} | ours {ours:02x?}"))
    };
    lines.iter().zip(llvm_mc::assemble(target, lines)).filter_map(compare).collect()
}

#[test]
fn the_listed_spellings_give_the_same_code() {
    for target in PROCESSORS.iter().map(Target::new) {
        let lines: Vec<_> = spellings::all().filter(|row| row.0 == target.name()).map(|row| row.1.into()).collect();
        for (line, theirs) in lines.iter().zip(llvm_mc::assemble(&target, &lines)) {
            assert_eq!(assemble_fragment(line, &target).map_err(|error| error.cause), theirs, "{line}");
        }
    }
}

/// The instruction with no suffix, in each family's spelling, and with numbers in place of its second operand.
fn variations(target: &Target, bundle: &Bundle, rng: &mut fastrand::Rng) -> Vec<String> {
    let text = bundle.display(target).to_string();
    let (Bundle::One(inst), Some((_, operands))) = (bundle, text.split_once(' ')) else { return Vec::new() };
    let spelled = Target::of_each_family().filter_map(|target| target.encoding(inst.op));
    let mut lines: Vec<_> = spelled.map(|encoding| format!("{} {operands}", encoding.mnemonic())).collect();
    lines.sort();
    lines.dedup();
    let mut words: Vec<_> = text.split(", ").collect();
    for _ in 0..if words.len() > 1 { 4 } else { 0 } {
        words[1] = NUMBERS[rng.usize(..NUMBERS.len())];
        lines.push(words.join(", "));
    }
    lines
}

#[test]
fn varied_instructions_never_give_other_code() {
    let (mut rng, mut failures) = (fastrand::Rng::with_seed(4), Vec::new());
    for target in Target::of_each_family() {
        let samples = samples::samples(&target, 2);
        let lines: Vec<_> = samples.iter().flat_map(|bundle| variations(&target, bundle, &mut rng)).collect();
        failures.extend(differences(&target, &lines));
    }
    assert!(failures.is_empty(), "{} differences:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn a_file_gives_the_same_descriptor_and_metadata() {
    let directory = tempfile::tempdir().unwrap();
    let [object, linked] = ["kernel.o", "kernel.hsaco"].map(|name| directory.path().join(name));
    let mut llvm_mc = Command::new("llvm-mc-22");
    llvm_mc.args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "tests/kernel.s", "-o"]).arg(&object);
    assert!(llvm_mc.status().unwrap().success());
    assert!(Command::new("ld.lld-22").arg("-shared").arg(&object).arg("-o").arg(&linked).status().unwrap().success());
    let ours = assemble(include_str!("kernel.s"), None, "", true).unwrap().link().unwrap();
    let [ours, theirs] = [ours, std::fs::read(linked).unwrap()].map(|file| {
        let object = CodeObject::read(&file, 0).unwrap();
        let kernel = &object.kernels[0];
        (kernel.metadata.clone(), kernel.descriptor.directives(&object.target).collect::<Vec<_>>())
    });
    assert_eq!(ours, theirs);
}
