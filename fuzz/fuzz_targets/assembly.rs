//! Assembly is refused or linked.

#![no_main]

use wavelift_isa::Target;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    let target = Target::parse(if text.contains("gfx11") { "gfx1100" } else { "gfx942" }).ok();
    if let Ok(object) = wavelift_asm::assemble(&text, target, "", true) {
        object.link().ok();
    }
});
