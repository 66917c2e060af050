//! LLVM's text is refused, or gives a module that can be printed.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(module) = wavelift_reader::read(input) {
        std::hint::black_box(module.to_string());
    }
});
