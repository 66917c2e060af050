//! A kernel descriptor as the `.amdhsa_` directives of assembly text give it.

use wavelift_isa::{Feature, File, Target};

use crate::descriptor::{ACCUM_GRANULE, ACCUM_GRANULES, SGPR_GRANULES, USER_SGPRS, VGPR_GRANULES, WAVE32};
use crate::descriptor::{Field, defaults};
use crate::{Descriptor, Inputs};

/// The directives that set no field, but add to the count of SGPRs.
const RESERVATIONS: [&str; 3] = ["reserve_vcc", "reserve_flat_scratch", "reserve_xnack_mask"];

/// Collects the directives of one `.amdhsa_kernel` block. Errors are sentences for whoever wrote it.
pub struct DescriptorBuilder {
    target: Target,
    /// Each field with its default, and with its value once given.
    fields: Vec<(Field, u32, Option<u32>)>,
    reserves: [bool; 3],
}

impl DescriptorBuilder {
    pub fn new(target: &Target) -> DescriptorBuilder {
        let fields = defaults(target).into_iter().map(|(field, default)| (field, default, None)).collect();
        DescriptorBuilder { target: *target, fields, reserves: [true, true, target.xnack.may_be_on()] }
    }

    /// `name` is without its `.amdhsa_`.
    pub fn set(&mut self, name: &str, value: i64) -> Result<(), String> {
        let target = &self.target;
        let within = |limit: u32| {
            let value = u32::try_from(value).ok().filter(|&value| value <= limit);
            value.ok_or_else(|| format!("`.amdhsa_{name}` must be from 0 to {limit}"))
        };
        if let Some(index) = RESERVATIONS.iter().position(|&reservation| reservation == name) {
            self.reserves[index] = within(1)? == 1;
            return Ok(());
        }
        let entry = self.fields.iter_mut().find(|entry| entry.0.3 == name);
        let (field, default, given) = entry.ok_or_else(|| format!("{} has no `.amdhsa_{name}`", target.name()))?;
        let value = within(match *field {
            VGPR_GRANULES => target.addressable(File::Vgpr) + target.addressable(File::Agpr),
            ACCUM_GRANULES => target.addressable(File::Vgpr),
            SGPR_GRANULES => target.addressable(File::Sgpr),
            USER_SGPRS => Inputs::MAX_USER_SGPRS.into(),
            _ => field.mask(),
        })?;
        if *field == WAVE32 && value != *default {
            return Err(format!("the code is assembled for waves of {}, and this asks otherwise", target.wave_size()));
        }
        given.replace(value).map_or(Ok(()), |_| Err(format!("`.amdhsa_{name}` is given twice")))
    }

    /// The descriptor, with no entry yet.
    pub fn finish(&self) -> Result<Descriptor, String> {
        let (target, mut descriptor) = (&self.target, Descriptor::default());
        let given = |wanted| self.fields.iter().find(|entry| entry.0 == wanted).and_then(|entry| entry.2);
        for &(field, default, value) in self.fields.iter().filter(|entry| entry.0 != USER_SGPRS) {
            if value.is_none() && field.granule(target).is_some() {
                return Err(format!("`.amdhsa_{}` is missing", field.3));
            }
            let reserved = if field == SGPR_GRANULES { reserved_sgprs(target, self.reserves) } else { 0 };
            descriptor.set(target, field, value.unwrap_or(default) + reserved);
        }
        if let Some((offset, vgprs)) = given(ACCUM_GRANULES).zip(given(VGPR_GRANULES))
            && (offset == 0 || offset % ACCUM_GRANULE != 0 || offset > vgprs.max(1).next_multiple_of(ACCUM_GRANULE))
        {
            return Err(format!("`.amdhsa_accum_offset` must be a multiple of 4, from 4 to the {vgprs} VGPRs in use"));
        }
        let inputs = descriptor.inputs();
        let needed = u32::from(inputs.first_preloaded_sgpr()) + u32::from(inputs.preloaded_dwords);
        let count = given(USER_SGPRS).unwrap_or(Inputs::MAX_USER_SGPRS.into());
        if needed > count {
            return Err(format!("the inputs take {needed} user SGPRs, but there are only {count}"));
        }
        descriptor.set(target, USER_SGPRS, given(USER_SGPRS).unwrap_or(needed));
        Ok(descriptor)
    }
}

/// The SGPRs that lie above the numbered ones, given whether VCC, the flat scratch base and the XNACK mask are used.
pub fn reserved_sgprs(target: &Target, [vcc, flat_scratch, xnack]: [bool; 3]) -> u32 {
    match () {
        _ if target.processor.simd_sgprs.is_none() => 2 * u32::from(vcc),
        _ if flat_scratch || target.has(Feature::ARCHITECTED_SCRATCH) => 6,
        _ if xnack => 4,
        _ => 2 * u32::from(vcc),
    }
}

impl Descriptor {
    /// Each directive's name, without its `.amdhsa_`, and a value that gives this descriptor again.
    pub fn directives(&self, target: &Target) -> impl Iterator<Item = (&'static str, u32)> {
        defaults(target).into_iter().map(move |(field, _)| match field.granule(target) {
            _ if field == SGPR_GRANULES => (field.3, self.sgprs_below(target, target.processor.extra_sgprs)),
            Some(granule) => (field.3, (self.get(field) + 1) * granule),
            None => (field.3, self.get(field)),
        })
    }
}
