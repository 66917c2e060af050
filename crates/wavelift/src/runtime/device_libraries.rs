//! Defines the constants by which AMD's device libraries ask how they are being compiled.
//!
//! Clang links a tiny file for each of them. Here they follow from the target and the options, unless an input
//! defines them itself.

use wavelift_ir::{AddressSpace, Contents, Linkage, Module};
use wavelift_isa::Target;

/// What the mathematical functions of the device libraries may assume. The defaults are the exact ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LibraryMath {
    /// No argument or result is infinite or a NaN.
    pub finite_only: bool,
    /// Accuracy may be traded for speed.
    pub unsafe_math: bool,
    /// Denormal `float`s count as zero. Newer libraries ask the function's attributes instead.
    pub denormals_are_zero: bool,
    /// A `float` square root need not be correctly rounded.
    pub approximate_sqrt: bool,
}

pub fn define_controls(module: &mut Module, target: &Target, math: LibraryMath) {
    let version = crate::output::version(module) as u8;
    let is_missing = |global: &&mut wavelift_ir::Global| global.contents == Contents::External;
    for global in module.globals.iter_mut().filter(is_missing).filter(|it| it.space == AddressSpace::CONSTANT) {
        let value: u32 = match global.name.strip_prefix("__oclc_") {
            Some("finite_only_opt") => math.finite_only.into(),
            Some("unsafe_math_opt") => math.unsafe_math.into(),
            Some("daz_opt") => math.denormals_are_zero.into(),
            Some("correctly_rounded_sqrt32") => (!math.approximate_sqrt).into(),
            Some("wavefrontsize64") => (target.wave_size() == 64).into(),
            Some("wavefrontsize_log2") => target.wave_size().ilog2(),
            Some("ISA_version") => isa_version(target.name()),
            Some("ABI_version") => 100 * u32::from(version),
            _ => continue,
        };
        let bytes = value.to_le_bytes().into_iter().take(global.size as usize).collect();
        (global.linkage, global.is_constant) = (Linkage::Internal, true);
        global.contents = Contents::Data { bytes, relocations: Vec::new() };
    }
}

/// A processor's name ends in its major version, and a hexadecimal digit each for the minor one and the stepping.
/// A generic one counts as the first of its major version.
fn isa_version(processor: &str) -> u32 {
    let processor = processor.replace("-generic", "00");
    let (major, rest) = processor.trim_start_matches("gfx").split_at(processor.len() - "gfx00".len());
    let digits = u32::from_str_radix(rest, 16).unwrap_or(0);
    1000 * major.parse().unwrap_or(0) + 100 * (digits >> 4) + (digits & 15)
}

#[test]
fn isa_versions_are_those_of_the_libraries() {
    assert_eq!(["gfx90a", "gfx942", "gfx1100", "gfx1201"].map(isa_version), [9010, 9402, 11000, 12001]);
    assert_eq!(isa_version("gfx11-generic"), 11000);
}
