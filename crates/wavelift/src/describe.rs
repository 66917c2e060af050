//! Tells register assignment what bounds a kernel's registers, and the loader what the kernel needs.

use wavelift_ir::{self as ir, Attributes, Function, Module};
use wavelift_isa::Target;
use wavelift_mir::{Limits, Usage};
use wavelift_object::{Denormals, FloatMode, HIDDEN_ARGUMENT_BYTES, Kernel, KernelKind};
use wavelift_opt::KernargLayout;
use wavelift_opt::pressure::Allowance;
use wavelift_select::Needs;

use crate::arguments;

/// A kernel's inputs alone can take this many, so a request for fewer is not honoured.
const FEWEST_SGPRS: u32 = 24;

pub fn limits(attributes: &Attributes, target: &Target, lds_bytes: u32) -> Limits {
    let Allowance { min_waves, max_waves, .. } = Allowance::new(target, attributes, lds_bytes);
    let Attributes { num_vgpr, num_sgpr, memory_bound, wave_limiter, .. } = *attributes;
    let max_vgprs = num_vgpr.map(|count| target.vgprs_for_request(count));
    let max_sgprs = num_sgpr.map(|most| most.max(FEWEST_SGPRS));
    Limits { min_waves, max_waves, max_vgprs, max_sgprs, memory_bound: memory_bound || wave_limiter }
}

pub fn kernel(module: &Module, function: &Function, layout: &KernargLayout, needs: &Needs, usage: Usage) -> Kernel {
    let attributes = &function.attributes;
    let places = function.params.iter().zip(&layout.slots);
    let mut arguments: Vec<_> =
        places.map(|(param, place)| arguments::explicit(param, place.offset, place.size)).collect();
    let (mut kernarg_bytes, mut kernarg_align) = (layout.size.next_multiple_of(4), layout.align.max(4));
    if needs.hidden_arguments {
        arguments.extend(arguments::hidden(module, function, hidden_offset(layout), needs.dynamic_lds));
        (kernarg_bytes, kernarg_align) = (hidden_offset(layout) + HIDDEN_ARGUMENT_BYTES, kernarg_align.max(8));
    }
    Kernel {
        vgprs: usage.vgprs,
        agprs: usage.agprs,
        sgprs: usage.sgprs,
        vgpr_spills: usage.spilled_vgprs,
        sgpr_spills: usage.spilled_sgprs,
        lds_bytes: needs.lds_bytes,
        scratch_bytes: usage.scratch_bytes + needs.variable_bytes,
        dynamic_stack: needs.dynamic_stack,
        inputs: needs.inputs,
        mode: float_mode(attributes),
        arguments,
        kernarg_bytes,
        kernarg_align,
        max_group_size: attributes.max_work_group_size(),
        required_group_size: attributes.required_work_group_size,
        group_size_hint: attributes.work_group_size_hint,
        vector_type_hint: attributes.vector_type_hint.clone(),
        uniform_groups: attributes.uniform_work_group_size,
        kind: attributes.others.iter().find_map(|(key, _)| match key.as_str() {
            "device-init" => Some(KernelKind::Init),
            "device-fini" => Some(KernelKind::Fini),
            _ => None,
        }),
        opencl_version: module.opencl_version,
    }
}

/// The size of the leading arguments that ask to be preloaded.
pub fn preloadable_bytes(function: &Function, layout: &KernargLayout) -> u32 {
    let in_registers = function.params.iter().take_while(|param| param.flags.contains(ir::ParamFlags::INREG));
    in_registers.zip(&layout.slots).last().map_or(0, |(_, slot)| (slot.offset + slot.size).next_multiple_of(4))
}

/// Where the hidden arguments start.
pub fn hidden_offset(layout: &KernargLayout) -> u32 {
    layout.size.next_multiple_of(8)
}

fn float_mode(attributes: &Attributes) -> FloatMode {
    let denormals = |mode| if mode == ir::Denormals::Flush { Denormals::Flush } else { Denormals::Keep };
    FloatMode {
        denormals_f32: denormals(attributes.denormals_f32),
        denormals_f16_f64: denormals(attributes.denormals_f16_f64),
        ieee: attributes.ieee_mode.unwrap_or(true),
        dx10_clamp: attributes.dx10_clamp.unwrap_or(true),
    }
}
