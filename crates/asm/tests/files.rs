//! Whole files: what they become, what is refused, and that no damage to one makes the assembler panic.

use wavelift_asm::{assemble, assemble_fragment, disassemble};
use wavelift_isa::Target;
use wavelift_object::{CodeObject, Input, Version};

const KERNEL: &str = include_str!("kernel.s");
const BASE: u64 = 0x10000;

fn link(text: &str) -> Vec<u8> {
    assemble(text, None, "", true).unwrap().link().unwrap()
}

fn address(object: &CodeObject, name: &str) -> u64 {
    object.symbols.iter().find(|symbol| symbol.name == name).unwrap().address
}

#[test]
fn a_kernel_loads_with_its_descriptor_data_and_metadata() {
    let object = CodeObject::read(&link(KERNEL), BASE).unwrap();
    let (kernel, table) = (object.kernel("sum").unwrap(), address(&object, "table"));
    assert_eq!((object.version, kernel.entry), (Version::V5, address(&object, "sum")));
    assert_eq!(kernel.descriptor.vgprs_and_agprs(&object.target), (12, 12));
    assert!(kernel.descriptor.inputs().has(Input::KernargPointer) && kernel.descriptor.user_sgprs() == 2);
    assert_eq!(kernel.metadata.arguments[0].name.as_deref(), Some("n"));
    assert!(object.bytes_from(table).unwrap().starts_with(b"\x01\x00\xfe\xffa\nAB\0"));
    assert!(object.bytes_from(address(&object, "pointer")).unwrap().starts_with(&(table + 2).to_le_bytes()));

    let listing = disassemble(&object).to_string();
    let lines: Vec<_> = listing.lines().map(|line| line.split(';').next().unwrap().trim()).collect();
    let distance = format!("s_add_u32 s4, s4, {:#x}", table.wrapping_sub(kernel.entry + 4) as u32);
    assert_eq!(lines[3..6], ["sum:", "s_getpc_b64 s[4:5]", &distance]);
    assert_eq!(
        lines[7..12],
        ["s_mov_b32 s6, lit(0x3)", ".L0_0:", "s_sub_u32 s6, s6, 1", "s_cbranch_scc0 .L0_0", "s_branch .L0_1"]
    );
    assert!(lines.contains(&".amdhsa_accum_offset 12"));
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    assert_eq!(link(&format!("\u{feff}{}", KERNEL.replace('\n', "\r\n"))), link(KERNEL));
}

#[test]
fn a_load_through_the_offset_table_finds_the_address() {
    let object = CodeObject::read(&link(&KERNEL.replace("@rel32", "@gotpcrel32")), BASE).unwrap();
    let entry = address(&object, "sum");
    let distance = u32::from_le_bytes(*object.bytes_from(entry + 8).unwrap().first_chunk().unwrap());
    let slot = object.bytes_from(entry + 4 + u64::from(distance)).unwrap();
    assert!(slot.starts_with(&address(&object, "table").to_le_bytes()));
}

#[test]
fn an_undefined_symbol_is_left_to_the_linker_only_in_an_object_file() {
    let text = KERNEL.replace(".quad table", ".quad elsewhere");
    let object = assemble(&text, None, "", false).unwrap();
    assert!(object.symbols.iter().any(|symbol| symbol.name == "elsewhere" && symbol.place.is_none()));
    assert_eq!(assemble(&text, None, "", true).unwrap_err().to_string(), "line 37: `elsewhere` is not defined");
}

#[test]
fn mistakes_are_named_with_their_lines() {
    let cases = [
        ("--gfx942", "--gfx9999", 1, "unknown processor"),
        ("\t.text", "\t.macro twice", 3, "`.macro` is not supported"),
        (".Ldone:", ".Lother:", 14, "`.Ldone` is not defined"),
        ("\ts_endpgm", "sum: s_endpgm", 17, "`sum` is already defined"),
        ("v_mov_b32 v9, 0", ".zero 0x20000", 14, "too far"),
        ("v_mov_b32 v9, 0", ".zero 1 << 40", 15, "too large"),
        (".p2align 8", "s_nop 0", 22, "after `.p2align 8`"),
        ("accum_offset 12", "accum_offset 10", 22, "multiple of 4"),
        ("accum_offset 12", "wavefront_size32 1", 26, "gfx942 has no"),
        ("agprs, 8", "agprs, sum.agprs", 24, "defined by itself"),
        (".short 1,", ".short 65536,", 30, "does not fit"),
        (".symbol: sum.kd", ".symbol: other.kd", 39, "`other.kd` is missing"),
        (".wavefront_size: 64", ".wave: 64", 39, "missing field `.wavefront_size`"),
        (".sgpr_count: 13", ".sgpr_count: ]", 52, "not YAML"),
    ];
    for (old, new, line, cause) in cases {
        let error = assemble(&KERNEL.replace(old, new), None, "", true).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{new}: {error}");
    }
    let error = assemble(KERNEL, Target::parse("gfx1100").ok(), "", true).unwrap_err();
    assert_eq!(error.cause, "the text is for gfx942, not gfx1100");
}

#[test]
fn deep_expressions_are_refused_and_long_ones_work() {
    let target = Target::parse("gfx942").unwrap();
    let deep = assemble_fragment(&format!(".long {}1", "(-".repeat(100_000)), &target);
    assert!(deep.unwrap_err().cause.contains("nested"));
    let long = assemble_fragment(&format!(".long 0{}\none = 1", "+one".repeat(100_000)), &target);
    assert_eq!(long.unwrap(), 100_000u32.to_le_bytes());
}

#[test]
fn damaged_text_is_refused_at_one_of_its_lines_or_gives_a_file() {
    let words: Vec<_> = KERNEL.split_inclusive([' ', '\t', '\n', ',', '(', '@', ':']).collect();
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..4) {
            let extremes = ["", "-1", "0x7fffffffffffffff", "\"", "é", ".bss\n", "[", "|"];
            let source = if rng.bool() { &words[..] } else { &extremes };
            damaged[rng.usize(..words.len())] = source[rng.usize(..source.len())];
        }
        let text = damaged.concat();
        match assemble(&text, None, "", true) {
            Ok(object) => object.link().iter().for_each(|file| assert!(file.starts_with(b"\x7fELF"))),
            Err(error) => assert!((1..=text.lines().count() + 1).contains(&(error.line as usize)), "{error}"),
        }
    }
}
