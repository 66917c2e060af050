//! Bitcode gives what its text gives, a library is read only in part, and damage is refused.

use wavelift_ir::{Location, Module, Workers};
use wavelift_reader::{Input, link, read};

const TEXT: &[u8] = include_bytes!("everything.ll");
const BITCODE: &[u8] = include_bytes!("everything.bc");

/// The module's text, with values numbered in order of appearance.
fn canonical(module: &Module) -> String {
    let (text, mut seen) = (module.to_string(), Vec::new());
    let renumbered = text.split("%v").map(|part| {
        let (number, rest) = part.split_at(part.find(|other: char| !other.is_ascii_digit()).unwrap_or(part.len()));
        if !seen.contains(&number) {
            seen.push(number);
        }
        format!("%v{}{rest}", seen.iter().take_while(|&&other| other != number).count())
    });
    renumbered.collect()
}

#[test]
fn bitcode_gives_what_its_text_gives() {
    let [text, bitcode] = [TEXT, BITCODE].map(|input| read(input).unwrap());
    assert_eq!(canonical(&bitcode), canonical(&text));
    for module in [text, bitcode] {
        let body = module.functions[3].body.as_ref().unwrap();
        let locations: Vec<_> = body.placed().filter_map(|value| module.lines.location(body[value].line)).collect();
        assert_eq!(locations, [Location { file: 0, line: 3, column: 7 }]);
        assert_eq!((&module.lines.files()[0].directory[..], &module.lines.files()[0].name[..]), ("/src", "all.cl"));
    }
}

#[test]
fn a_wrapper_is_taken_off() {
    let header = [0x0b17_c0de, 0, 20, BITCODE.len() as u32, 0].map(u32::to_le_bytes);
    let wrapped = [header.as_flattened(), BITCODE, &[0; 12]].concat();
    assert_eq!(read(&wrapped).unwrap().to_string(), read(BITCODE).unwrap().to_string());
}

#[test]
fn a_library_gives_only_what_is_used() {
    let module =
        link(&[Input::new("a", b"declare float @twice(float)"), Input::library("b", BITCODE)], &Workers::alone())
            .unwrap();
    let functions: Vec<_> = module.functions.iter().map(|it| (it.name.as_str(), it.body.is_some())).collect();
    assert_eq!((functions, module.globals.len()), (vec![("double", true), ("outer", false)], 0));
}

#[test]
fn an_error_in_bitcode_names_the_function() {
    let name = BITCODE.windows(13).position(|window| window == b"workitem.id.x").unwrap();
    let mut changed = BITCODE.to_vec();
    changed[name + 12] = b'w';
    let error =
        link(&[Input::new("a", b"declare void @f()"), Input::new("b", &changed)], &Workers::alone()).unwrap_err();
    let message = "in `all`: the intrinsic `llvm.amdgcn.workitem.id.w` is unknown or not supported";
    assert_eq!((error.input, error.line, &error.message[..]), (1, 0, message));
}

#[test]
fn every_truncation_is_refused_and_no_flipped_bit_panics() {
    for length in 4..BITCODE.len() {
        assert!(read(&BITCODE[..length]).unwrap_err().message.contains("damaged"), "{length}");
    }
    let flipped = (32..8 * BITCODE.len()).step_by(7).map(|bit| {
        let mut changed = BITCODE.to_vec();
        changed[bit / 8] ^= 1 << (bit % 8);
        read(&changed)
    });
    assert!(flipped.filter(Result::is_err).count() > 100);
}
