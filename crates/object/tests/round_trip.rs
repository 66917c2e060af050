//! Writes modules and reads them back; with the feature `llvm-tests`, also through LLVM's assembler and linker.

use wavelift_isa::{Feature, Reg, Target};
use wavelift_object::*;

const BASE: u64 = 0x7_0000_0000;
const S_ENDPGM_GFX9: u32 = 0xBF81_0000;

fn code(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn module(target: &str) -> Module {
    let mut module = Module::new(Target::parse(target).unwrap());
    let has_agprs = module.target.has(Feature::AGPRS);
    let mut inputs = Inputs::default().with(Input::DispatchPointer).with(Input::KernargPointer).with(Input::GroupIdY);
    (inputs.last_item_dimension, inputs.preloaded_dwords) = (1, if has_agprs { 2 } else { 0 });
    let pointer = Argument {
        name: Some("y".into()),
        type_name: Some("struct \"a;b\" // #*".into()),
        address_space: Some(AddressSpace::Global),
        actual_access: Some(Access::ReadOnly),
        is_const: true,
        ..Argument::new(ArgumentKind::GlobalBuffer, 0, 8)
    };
    let kernel = Kernel {
        vgprs: 21,
        agprs: if has_agprs { 9 } else { 0 },
        sgprs: 35,
        lds_bytes: 512,
        scratch_bytes: 48,
        inputs,
        mode: FloatMode { denormals_f32: Denormals::Flush, ..FloatMode::default() },
        arguments: std::iter::once(pointer).chain(Argument::hidden(Version::V6, 8)).collect(),
        kernarg_bytes: 8 + HIDDEN_ARGUMENT_BYTES,
        kernarg_align: 8,
        required_group_size: Some([64, 2, 1]),
        uniform_groups: true,
        opencl_version: Some([2, 0]),
        ..Kernel::default()
    };
    let fixups = vec![
        Fixup { offset: 4, half: Half::Low, symbol: Symbol::Data(0), addend: 4 },
        Fixup { offset: 12, half: Half::High, symbol: Symbol::Data(0), addend: 12 },
    ];
    let function =
        |name: &str, code, fixups, kernel| Function { name: name.into(), code, fixups, kernel, ..Function::default() };
    module.functions = vec![
        function("helper", code(&[1]), vec![], None),
        // Two `s_add_u32` with literals.
        function("main", code(&[0x8000_FF00, 0, 0x8001_FF01, 0]), fixups, Some(kernel)),
        function("odd name", code(&[S_ENDPGM_GFX9]), vec![], Some(Kernel::default())),
    ];
    let pointers = vec![
        Pointer { offset: 8, symbol: Symbol::Data(2), addend: 5 },
        Pointer { offset: 16, symbol: Symbol::Function(0), addend: 0 },
    ];
    let data = |name: &str, visibility, writable, contents| Data {
        name: name.into(),
        visibility,
        writable,
        align: 16,
        contents,
    };
    module.data = vec![
        data("table", Visibility::Local, false, Contents::Bytes { bytes: (1..=20).collect(), pointers: vec![] }),
        data("links", Visibility::Hidden, false, Contents::Bytes { bytes: vec![7; 28], pointers }),
        data("counters", Visibility::Exported, true, Contents::Zeros(4000)),
    ];
    module.printf = vec!["1:1:4:%d\n".into()];
    module
}

fn address(object: &CodeObject, name: &str) -> u64 {
    object.symbols.iter().find(|symbol| symbol.name == name).unwrap().address
}

fn word(object: &CodeObject, address: u64) -> u64 {
    u32::from_le_bytes(*object.bytes_from(address).unwrap().first_chunk().unwrap()).into()
}

fn assert_linked(object: &CodeObject) {
    let entry = object.kernel("main").unwrap().entry;
    assert_eq!(entry, address(object, "main"));
    let distance = word(object, entry + 4) | word(object, entry + 12) << 32;
    assert_eq!(entry.wrapping_add(distance), address(object, "table"));
    assert_eq!(object.bytes_from(address(object, "table")).unwrap()[..3], [1, 2, 3]);
    let pointer = |offset| {
        word(object, address(object, "links") + offset) | word(object, address(object, "links") + offset + 4) << 32
    };
    assert_eq!([pointer(8), pointer(16)], [address(object, "counters") + 5, address(object, "helper")]);
    assert_eq!(word(object, address(object, "links") + 24), 0x0707_0707);
}

#[test]
fn a_linked_module_reads_back() {
    for (target, counts, group_id, sgprs) in [("gfx942", (24, 16), 6, 41), ("gfx1100", (24, 0), 15, 37)] {
        let module = module(target);
        let object = CodeObject::read(&module.link().unwrap(), BASE).unwrap();
        assert_linked(&object);
        let (kernel, written) = (object.kernel("main").unwrap(), module.functions[1].kernel.as_ref().unwrap());
        assert_eq!(object.target_of(kernel).unwrap(), module.target);
        assert_eq!(kernel.descriptor.vgprs_and_agprs(&module.target), counts);
        assert_eq!(kernel.descriptor.inputs(), written.inputs);
        assert_eq!(kernel.descriptor.register(&object.target, Input::KernargPointer), Some(Reg::sgpr(2, 2)));
        assert_eq!(kernel.descriptor.register(&object.target, Input::GroupIdY), Some(Reg::sgpr(group_id, 1)));
        assert_eq!(written.inputs.register(&module.target, Input::GroupIdY), Some(Reg::sgpr(group_id, 1)));
        assert_eq!(kernel.descriptor.mode_register(), 0x3C0);
        assert_eq!((kernel.metadata.sgprs, &*kernel.metadata.arguments), (sgprs, &*written.arguments));
        assert_eq!(object.printf, module.printf);
    }
}

#[test]
fn only_pointers_in_data_need_dynamic_relocations() {
    let has_relocations = |module: &Module| module.link().unwrap().windows(9).any(|name| name == b".rela.dyn");
    let mut module = module("gfx1100");
    assert!(has_relocations(&module));
    module.data.truncate(1);
    assert!(!has_relocations(&module));
}

#[test]
fn what_the_hardware_cannot_run_is_refused() {
    let mut module = module("gfx1100");
    module.functions[2].kernel = Some(Kernel { lds_bytes: 70_000, ..Kernel::default() });
    assert_eq!(module.link().unwrap_err().to_string(), "`odd name` needs 70000 bytes of LDS, but the limit is 65536");
    module.functions[1].fixups[0].offset = 14;
    assert_eq!(module.relocatable().unwrap_err().to_string(), "`main` has a fixup outside its code");
}

#[test]
fn damaged_files_are_read_or_refused() {
    let module = module("gfx942");
    let (file, mut random) = (module.link().unwrap(), fastrand::Rng::with_seed(1));
    assert!(CodeObject::read(&module.relocatable().unwrap(), BASE).unwrap_err().to_string().ends_with("not linked"));
    assert!((0..file.len()).step_by(7).all(|length| CodeObject::read(&file[..length], BASE).is_err()));
    let mut refused = 0;
    for _ in 0..5000 {
        let mut damaged = file.clone();
        (0..3).for_each(|_| damaged[random.usize(..file.len())] = [0, 0x80, 0xFF, random.u8(..)][random.usize(..4)]);
        refused += usize::from(CodeObject::read(&damaged, BASE).is_err());
    }
    assert!((500..5000).contains(&refused));
}

#[cfg(feature = "llvm-tests")]
#[test]
fn llvm_assembles_and_links_the_other_outputs_to_the_same() {
    for target in ["gfx942", "gfx942:sramecc+:xnack-", "gfx1100"] {
        let (module, directory) = (module(target), tempfile::tempdir().unwrap());
        let run = |command: &str| {
            let mut words = command.split(' ');
            let output =
                std::process::Command::new(words.next().unwrap()).args(words).current_dir(&directory).output().unwrap();
            assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        };
        let text = module.assembly(|index, out| match &module.functions[index] {
            Function { fixups, code, .. } if fixups.is_empty() => {
                *out += &format!(".long {}\n", u32::from_le_bytes(code[..].try_into().unwrap()))
            }
            Function { fixups, .. } => {
                (0..2).for_each(|n| *out += &format!("s_add_u32 s{n}, s{n}, {}\n", module.fixup_text(&fixups[n])));
            }
        });
        let ours = module.link().unwrap();
        for (name, bytes) in
            [("text.s", text.unwrap().as_bytes()), ("direct.o", &module.relocatable().unwrap()), ("ours", &ours)]
        {
            std::fs::write(directory.path().join(name), bytes).unwrap();
        }
        let features = if target.contains(':') { "+sramecc,-xnack" } else { "" };
        run(&format!(
            "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={} -mattr={features} -filetype=obj text.s -o text.o",
            module.target.name()
        ));
        run("llvm-readelf-22 --all ours direct.o");
        let ours = CodeObject::read(&ours, BASE).unwrap();
        for name in ["text", "direct"] {
            run(&format!("ld.lld-22 -shared {name}.o -o {name}"));
            let theirs = CodeObject::read(&std::fs::read(directory.path().join(name)).unwrap(), BASE).unwrap();
            assert_linked(&theirs);
            assert_eq!((theirs.target, theirs.version, &theirs.printf), (ours.target, ours.version, &ours.printf));
            for (a, b) in ours.kernels.iter().zip(&theirs.kernels) {
                assert_eq!(a.metadata, b.metadata);
                let (a, b) =
                    (ours.bytes_from(a.descriptor_address).unwrap(), theirs.bytes_from(b.descriptor_address).unwrap());
                assert_eq!((&a[..16], &a[24..64]), (&b[..16], &b[24..64]), "{target} {name}");
            }
            let tail = |object: &CodeObject| object.bytes_from(address(object, "main") + 16).unwrap().to_vec();
            assert_eq!(tail(&ours), tail(&theirs));
        }
    }
}
