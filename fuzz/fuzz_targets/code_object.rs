//! A code object is refused, or loaded and disassembled.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(object) = wavelift_object::CodeObject::read(input, 0) {
        std::hint::black_box(wavelift_asm::disassemble(&object).to_string());
    }
});
