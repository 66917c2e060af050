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

#[test]
fn bitcode_compiles_to_the_same_bytes_as_its_text() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for case in cases::all().iter().filter(|case| case.compiles_for("gfx942")) {
        fs::write(folder.join("case.ll"), format!("target datalayout = \"i64:64\"\n{}", case.source)).unwrap();
        tool(folder, "llvm-as-22 case.ll");
        let compile =
            |name| wavelift::compile(&fs::read(folder.join(name)).unwrap(), &options("gfx942")).unwrap().bytes;
        assert!(compile("case.bc") == compile("case.ll"), "{}", case.name);
    }
}

#[test]
fn line_tables_lead_to_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (emit, name) in [(Emit::Hsaco, "ours.hsaco"), (Emit::Object, "ours.o")] {
        let mut options = options("gfx942");
        options.emit = emit;
        fs::write(folder.join(name), wavelift::compile(crate::linking::LOCATED.as_bytes(), &options).unwrap().bytes)
            .unwrap();
    }
    tool(folder, "ld.lld-22 -shared ours.o -o linked.hsaco");
    for name in ["ours.hsaco", "ours.o", "linked.hsaco"] {
        tool(folder, &format!("llvm-dwarfdump-22 --verify {name}"));
        let listing = Command::new("llvm-objdump-22").args(["-dl", name]).current_dir(folder).output().unwrap().stdout;
        let listing = String::from_utf8(listing).unwrap();
        assert!(
            listing.contains("/src/a \"b\".py:12\n\ts_sleep 1") && listing.contains("/lib/c.py:40\n\ts_sleep 2"),
            "{listing}"
        );
    }
}
