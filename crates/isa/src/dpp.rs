//! The lane patterns of DPP16.

use std::ops::RangeInclusive;

use crate::{Feature, Target};

/// A run of DPP controls, printed as `name:first`, `name:first + 1` and so on, or as a bare name.
pub(crate) struct DppPattern {
    pub controls: RangeInclusive<u16>,
    pub name: &'static str,
    pub first: Option<u16>,
    needs: Feature,
}

pub(crate) const QUAD_PERM: &str = "quad_perm";
pub(crate) const NEW_BROADCAST: &str = "row_newbcast";

const fn pattern(controls: RangeInclusive<u16>, name: &'static str, first: Option<u16>, needs: Feature) -> DppPattern {
    DppPattern { controls, name, first, needs }
}

static PATTERNS: [DppPattern; 15] = [
    pattern(0..=0xff, QUAD_PERM, None, Feature::empty()),
    pattern(0x101..=0x10f, "row_shl", Some(1), Feature::empty()),
    pattern(0x111..=0x11f, "row_shr", Some(1), Feature::empty()),
    pattern(0x121..=0x12f, "row_ror", Some(1), Feature::empty()),
    pattern(0x130..=0x130, "wave_shl", Some(1), Feature::DPP_WAVE_SHIFTS),
    pattern(0x134..=0x134, "wave_rol", Some(1), Feature::DPP_WAVE_SHIFTS),
    pattern(0x138..=0x138, "wave_shr", Some(1), Feature::DPP_WAVE_SHIFTS),
    pattern(0x13c..=0x13c, "wave_ror", Some(1), Feature::DPP_WAVE_SHIFTS),
    pattern(0x140..=0x140, "row_mirror", None, Feature::empty()),
    pattern(0x141..=0x141, "row_half_mirror", None, Feature::empty()),
    pattern(0x142..=0x142, "row_bcast", Some(15), Feature::DPP_WAVE_SHIFTS),
    pattern(0x143..=0x143, "row_bcast", Some(31), Feature::DPP_WAVE_SHIFTS),
    pattern(0x150..=0x15f, NEW_BROADCAST, Some(0), Feature::DPP_NEW_BROADCAST),
    pattern(0x150..=0x15f, "row_share", Some(0), Feature::DPP_ROW_SHARE),
    pattern(0x160..=0x16f, "row_xmask", Some(0), Feature::DPP_ROW_SHARE),
];

impl Target {
    pub(crate) fn dpp_pattern(&self, control: u16) -> Option<&'static DppPattern> {
        PATTERNS.iter().find(|pattern| pattern.controls.contains(&control) && self.has(pattern.needs))
    }

    /// The control that text writes as `name:number`, or as a bare name.
    pub fn dpp_control(&self, name: &str, number: Option<u16>) -> Option<u16> {
        PATTERNS.iter().filter(|pattern| pattern.name == name && self.has(pattern.needs)).find_map(|pattern| {
            let offset = match (pattern.first, number) {
                (Some(first), Some(number)) => number.checked_sub(first)?,
                (None, None) if name != QUAD_PERM => 0,
                _ => return None,
            };
            pattern.controls.start().checked_add(offset).filter(|control| pattern.controls.contains(control))
        })
    }

    pub fn supports_dpp_control(&self, control: u16) -> bool {
        self.dpp_pattern(control).is_some()
    }
}
