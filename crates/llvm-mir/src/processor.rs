//! What the pass needs to know of each of LLVM's processors, most of which Wavelift does not compile for.

use wavelift_finish::exec_masks::{Negation, Rules};
use wavelift_isa::Reg;

struct Generation {
    names: &'static str,
    has_wave32: bool,
    fuses_compares: bool,
}

const GENERATIONS: [Generation; 3] = [
    Generation {
        names: "generic generic-hsa bonaire carrizo fiji hainan hawaii iceland kabini kaveri mullins oland pitcairn \
            polaris10 polaris11 stoney tahiti tonga tongapro verde gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 \
            gfx704 gfx705 gfx801 gfx802 gfx803 gfx805 gfx810 gfx9-generic gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 \
            gfx90a gfx90c gfx9-4-generic gfx942 gfx950",
        has_wave32: false,
        fuses_compares: false,
    },
    Generation { names: "gfx10-1-generic gfx1010 gfx1011 gfx1012 gfx1013", has_wave32: true, fuses_compares: false },
    Generation {
        names: "gfx10-3-generic gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx11-generic gfx1100 gfx1101 \
            gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx12-generic gfx1200 gfx1201 gfx1250 gfx1251",
        has_wave32: true,
        fuses_compares: true,
    },
];

/// Each of `features` is a list such as `+wavefrontsize64,-xnack`. Of two that disagree, the later counts.
pub fn rules<const N: usize>(processor: &str, features: [&str; N]) -> Result<Rules, String> {
    let name = processor.split(':').next().filter(|name| !name.is_empty()).unwrap_or("generic");
    let generation = GENERATIONS.iter().find(|generation| generation.names.split(' ').any(|known| known == name));
    let generation = generation.ok_or_else(|| format!("unknown processor `{name}`"))?;
    let wave64 = features.iter().flat_map(|list| list.split(',')).rfind(|it| it.ends_with("wavefrontsize64"));
    let is_wave64 = !generation.has_wave32 || wave64.is_some_and(|feature| !feature.starts_with('-'));
    let exec = Reg::exec(1 + u8::from(is_wave64));
    Ok(Rules { exec, fuses_compares: generation.fuses_compares, negation: Negation::AsLlvm })
}
