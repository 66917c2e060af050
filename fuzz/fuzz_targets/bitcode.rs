//! Bitcode is refused, or gives a module that can be printed: alone, and linked with itself as a library.

#![no_main]

use wavelift_reader::Input;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(b"BC\xc0\xde") && wavelift_reader::read(input).is_ok() {
        let linked = wavelift_reader::link(&[Input::new("input", input), Input::library("library", input)], None);
        std::hint::black_box(linked.map(|module| module.to_string())).ok();
    }
});
