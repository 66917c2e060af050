//! `wavelift targets`: the processors that `--mcpu` can name.

use std::io::Write;

use anyhow::Result;
use wavelift_isa::{Feature, PROCESSORS, Target};

/// The settings that may follow a processor's name, each with the feature that it needs.
const SETTINGS: [(Feature, &str); 4] = [
    (Feature::SRAMECC, "sramecc"),
    (Feature::XNACK, "xnack"),
    (Feature::WGP_MODE, "cumode"),
    (Feature::WAVE32, "wavefrontsize64"),
];

pub fn run() -> Result<()> {
    let mut out = std::io::stdout().lock();
    writeln!(out, "processor      family    wave  LDS (KiB)  settings")?;
    for target in PROCESSORS.iter().map(Target::new) {
        let settings: Vec<_> = SETTINGS.iter().filter(|row| target.has(row.0)).map(|row| row.1).collect();
        let (family, wave, lds) = (target.processor.family.name(), target.wave_size(), target.lds_bytes() >> 10);
        writeln!(out, "{:<14} {family:<9} {wave:>4} {lds:>10}  {}", target.name(), settings.join(" "))?;
    }
    Ok(())
}
