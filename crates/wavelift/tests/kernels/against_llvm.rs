//! The other forms of output, judged by LLVM's assembler and linker.

use std::fs;
use std::process::Command;

use wavelift::{Emit, Options, Target};
use wavelift_object::CodeObject;

use crate::{cases, options};

pub fn tool(folder: &std::path::Path, command: &str) {
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn assembly_and_objects_link_to_the_same_code() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for case in cases::all() {
        for processor in case.processors().into_iter().filter(|processor| case.compiles_for(processor)) {
            for (emit, name) in [(Emit::Assembly, "text.s"), (Emit::Object, "ours.o")] {
                let mut options = options(processor);
                options.emit = emit;
                fs::write(folder.join(name), wavelift::compile(case.source.as_bytes(), &options).unwrap().bytes)
                    .unwrap();
            }
            let wave = if case.source.contains("+wavefrontsize64") { "+wavefrontsize64" } else { "" };
            let features = format!("{wave}{}", if processor.starts_with("gfx12") { ",+real-true16" } else { "" });
            tool(
                folder,
                &format!(
                    "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -mattr={features} -filetype=obj text.s -o text.o"
                ),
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

/// It asks for no input but its arguments, so that both compilers set up the same registers.
const BARE_KERNEL: &str = r#"
define amdgpu_kernel void @test(ptr addrspace(1) %out) #0 {
  store i32 0, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-implicitarg-ptr"
  "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z"
  "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-flat-scratch-init" }
"#;

#[test]
fn every_target_has_llc_s_elf_flags_modes_and_occupancy() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("in.ll"), BARE_KERNEL).unwrap();
    let word =
        |name: &str, at: usize| u32::from_le_bytes(*fs::read(folder.join(name)).unwrap()[at..].first_chunk().unwrap());
    let facts = |name: &str| {
        tool(folder, &format!("llvm-objcopy-22 --dump-section .rodata=descriptor {name} copy"));
        let setup = word("descriptor", 52);
        let is_padded = (setup >> 1 & 0x1f) + (setup >> 7 & 0xf).count_ones() >= 16;
        // The flags, the modes above the register counts, the padding of SGPRs, and the inputs with the wave size.
        [word(name, 48), word("descriptor", 48) >> 10, is_padded.into(), word("descriptor", 56)]
    };
    for processor in &wavelift_isa::PROCESSORS {
        let name = processor.name;
        let llc = format!("llc-22 in.ll -mtriple=amdgcn-amd-amdhsa -mcpu={name}");
        let settings = [
            ("", ""),
            (":xnack-", "-xnack"),
            (":sramecc+:xnack+", "+sramecc,+xnack"),
            (":sramecc-", "-sramecc"),
            (":cumode+", "+cumode"),
            (":wavefrontsize64+", "+wavefrontsize64"),
        ];
        for (suffix, features) in settings {
            let Ok(target) = Target::parse(&format!("{name}{suffix}")) else { continue };
            let mut options = Options::new(target);
            options.emit = Emit::Object;
            fs::write(folder.join("ours.o"), wavelift::compile(BARE_KERNEL.as_bytes(), &options).unwrap().bytes)
                .unwrap();
            tool(folder, &format!("{llc} -mattr={features} -filetype=obj -o theirs.o"));
            assert_eq!(facts("ours.o"), facts("theirs.o"), "{name}{suffix}");
        }
        let clobber = "  call void asm sideeffect \"\", \"~{v99}\"()\n  ret void";
        fs::write(folder.join("wide.ll"), BARE_KERNEL.replace("  ret void", clobber)).unwrap();
        tool(folder, &format!("{} -o wide.s", llc.replace("in.ll", "wide.ll")));
        let occupancy = format!("; Occupancy: {}\n", Target::new(processor).waves_for_vgprs(100));
        assert!(fs::read_to_string(folder.join("wide.s")).unwrap().contains(&occupancy), "{name}");
    }
}
