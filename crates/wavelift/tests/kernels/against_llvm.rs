//! The other forms of output, judged by LLVM's assembler and linker.

use std::fs;
use std::process::Command;

use wavelift::Emit;
use wavelift_object::CodeObject;

use crate::{PROCESSORS, cases, options};

fn tool(folder: &std::path::Path, command: &str) {
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn assembly_and_objects_link_to_the_same_code() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for processor in PROCESSORS {
        for case in cases::all().iter().filter(|case| case.compiles_for(processor)) {
            for (emit, name) in [(Emit::Assembly, "text.s"), (Emit::Object, "ours.o")] {
                let mut options = options(processor);
                options.emit = emit;
                fs::write(folder.join(name), wavelift::compile(case.source.as_bytes(), &options).unwrap().bytes)
                    .unwrap();
            }
            tool(
                folder,
                &format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj text.s -o text.o"),
            );
            tool(folder, "ld.lld-22 -shared ours.o -o ours.hsaco");
            let [assembled, ours] = ["text", "ours"].map(|name| {
                tool(
                    folder,
                    &format!("llvm-objcopy-22 --dump-section .text=code --dump-section .rodata=data {name}.o"),
                );
                ["code", "data"].map(|section| fs::read(folder.join(section)).unwrap())
            });
            assert!(assembled == ours, "{} on {processor}", case.name);
            CodeObject::read(&fs::read(folder.join("ours.hsaco")).unwrap(), 0).unwrap();
        }
    }
}
