//! LLVM's MIR is refused or optimised.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    wavelift_llvm_mir::verify(&text).ok();
    wavelift_llvm_mir::optimise_mir(&text, if input.len() % 2 == 0 { "gfx942" } else { "gfx1100" }, "").ok();
});
