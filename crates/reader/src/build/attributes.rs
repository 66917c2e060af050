//! The meaning of attributes, calling conventions, scopes and the target triple.

use std::borrow::Cow;

use smallvec::SmallVec;
use wavelift_ir::{
    Access, Aggregates, AtomicOp, Attributes, Body, Denormals, Error, Flags, Function, Inlining, Op, Param, ParamFlags,
    Scope, Type, UnusedInputs, Value,
};

use super::Result;

#[derive(Clone)]
pub struct Attribute<'a> {
    pub key: Cow<'a, str>,
    /// What follows `=`, or stands in parentheses.
    pub value: Cow<'a, str>,
    /// Whether the key is in quotes.
    pub is_string: bool,
    pub line: u32,
}

pub fn check_triple(triple: &str) -> std::result::Result<(), String> {
    let mut parts = triple.split('-');
    let (architecture, system) = (parts.next().unwrap_or_default(), parts.nth(1).unwrap_or_default());
    if !triple.is_empty() && architecture != "amdgcn" && !architecture.starts_with("amdgpu") {
        Err(format!("the module is for the target `{triple}`, not for AMD GPUs (`amdgcn-amd-amdhsa`)"))
    } else if !matches!(system, "amdhsa" | "unknown" | "") {
        Err(format!("the target `{triple}` is not supported: only `amdgcn-amd-amdhsa` is"))
    } else {
        Ok(())
    }
}

/// Whether the calling convention of this name is that of kernels.
pub fn is_kernel_convention(name: &str) -> std::result::Result<bool, String> {
    match name {
        "amdgpu_kernel" | "spir_kernel" => Ok(true),
        "ccc" | "fastcc" | "coldcc" | "spir_func" | "amdgpu_gfx" => Ok(false),
        "amdgpu_vs"
        | "amdgpu_ls"
        | "amdgpu_hs"
        | "amdgpu_es"
        | "amdgpu_gs"
        | "amdgpu_ps"
        | "amdgpu_cs"
        | "amdgpu_cs_chain"
        | "amdgpu_cs_chain_preserve" => {
            Err(format!("the calling convention `{name}` is not supported: it is for graphics shaders"))
        }
        _ => Err(format!("the calling convention `{name}` is not supported")),
    }
}

#[inline]
pub fn alignment(bytes: u64) -> std::result::Result<u32, &'static str> {
    if bytes.is_power_of_two() { Ok(bytes.min(1 << 31) as u32) } else { Err("an alignment must be a power of two") }
}

/// The access within the `syncscope` of this name.
pub fn scoped(access: Access, name: &[u8]) -> std::result::Result<Access, String> {
    let stem = name.strip_suffix(b"-one-as").or(name.strip_suffix(b"one-as"));
    let scope = match stem.unwrap_or(name) {
        b"cluster" => Scope::Agent,
        stem => Scope::named(stem).ok_or_else(|| format!("the scope `{}` is unknown", name.escape_ascii()))?,
    };
    Ok(Access { scope, one_address_space: stem.is_some(), ..access })
}

/// Applies `byref` or `byval`, which `flag` names.
pub fn set_pointee(
    param: &mut Param,
    flag: ParamFlags,
    pointee: Type,
    aggregates: &Aggregates,
) -> std::result::Result<(), String> {
    let limit = crate::MAX_OBJECT_BYTES;
    if !param.ty.is_pointer() || param.ty.is_vector() || aggregates.size(pointee) > limit {
        return Err(format!("`byref` and `byval` need a pointer to at most {limit} bytes"));
    }
    param.flags |= flag;
    param.pointee_size = aggregates.size(pointee) as u32;
    param.align.get_or_insert(aggregates.align(pointee));
    Ok(())
}

pub fn apply_attributes<'b, 'a: 'b>(
    function: &mut Function,
    list: impl Iterator<Item = &'b Attribute<'a>>,
) -> Result<()> {
    let attributes = &mut function.attributes;
    let mut single = None;
    for attribute in list {
        let Attribute { key, value, line, .. } = attribute;
        apply(attributes, &mut single, attribute)
            .ok_or_else(|| Error::new(*line, format!("the attribute `{key}` cannot have the value `{value}`")))?;
    }
    attributes.denormals_f32 = single.unwrap_or(attributes.denormals_f16_f64);
    for mode in [&mut attributes.denormals_f32, &mut attributes.denormals_f16_f64] {
        if function.is_kernel && *mode == Denormals::Dynamic {
            *mode = Denormals::Keep;
        }
    }
    Ok(())
}

/// None if the value is wrong. `single` is the denormal mode for `float`, if it has its own.
fn apply(attributes: &mut Attributes, single: &mut Option<Denormals>, attribute: &Attribute) -> Option<()> {
    let (key, value) = (&*attribute.key, &*attribute.value);
    match key {
        "alwaysinline" => attributes.inlining = Inlining::Always,
        "noinline" => attributes.inlining = Inlining::Never,
        "inlinehint" if attributes.inlining == Inlining::Unspecified => attributes.inlining = Inlining::Hint,
        "amdgpu-flat-work-group-size" => {
            // Like LLVM, ignore a range that no launch can have.
            let [least, most] = numbers(value)?;
            let is_possible = 1 <= least && least <= most && most <= Attributes::MAX_WORK_GROUP_SIZE;
            attributes.flat_work_group_size = is_possible.then_some((least, most));
        }
        "amdgpu-waves-per-eu" => {
            let range = numbers(value).map(|[least, most]| (least, Some(most).filter(|&most| most != 0)));
            attributes.waves_per_eu = Some(range.or_else(|| Some((value.trim().parse().ok()?, None)))?);
        }
        "amdgpu-max-num-workgroups" => attributes.max_work_groups = Some(numbers(value)?),
        "amdgpu-num-vgpr" => attributes.num_vgpr = Some(value.parse().ok()?).filter(|&count| count != 0),
        "amdgpu-num-sgpr" => attributes.num_sgpr = Some(value.parse().ok()?).filter(|&count| count != 0),
        "amdgpu-implicitarg-num-bytes" => attributes.implicit_argument_bytes = Some(value.parse().ok()?),
        "amdgpu-ieee" => attributes.ieee_mode = Some(value.parse().ok()?),
        "amdgpu-dx10-clamp" => attributes.dx10_clamp = Some(value.parse().ok()?),
        "uniform-work-group-size" => attributes.uniform_work_group_size = value.is_empty() || value.parse().ok()?,
        "denormal-fp-math" => attributes.denormals_f16_f64 = denormals(value, ',')?,
        "denormal-fp-math-f32" => *single = Some(denormals(value, ',')?),
        "denormal_fpenv" => {
            for part in value.split(',') {
                match part.trim().strip_prefix("float:") {
                    Some(modes) => *single = Some(denormals(modes, '|')?),
                    None => attributes.denormals_f16_f64 = denormals(part, '|')?,
                }
            }
        }
        "amdgpu-memory-bound" => attributes.memory_bound = value == "true",
        "amdgpu-wave-limiter" => attributes.wave_limiter = value == "true",
        "target-cpu" => attributes.target_cpu = Some(value.into()),
        "target-features" => attributes.target_features = value.into(),
        _ if !attribute.is_string => {}
        _ => match key.strip_prefix("amdgpu-no-").and_then(unused_input) {
            Some(input) => attributes.unused_inputs |= input,
            None => attributes.others.push((key.into(), value.into())),
        },
    }
    Some(())
}

fn unused_input(name: &str) -> Option<UnusedInputs> {
    let spelling = |byte: &u8| if *byte == b'-' { b'_' } else { byte.to_ascii_uppercase() };
    let flag: SmallVec<[u8; 32]> = name.as_bytes().iter().map(spelling).collect();
    UnusedInputs::from_name(str::from_utf8(&flag).ok()?)
}

fn numbers<const N: usize>(text: &str) -> Option<[u32; N]> {
    text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// From a mode for results and, if it differs, one for operands. Only operands must be flushed when that is asked.
fn denormals(modes: &str, separator: char) -> Option<Denormals> {
    let modes = modes.split(separator).map(|mode| match mode.trim() {
        "ieee" | "" => Some(Denormals::Keep),
        "preserve-sign" | "preservesign" | "positive-zero" | "positivezero" => Some(Denormals::Flush),
        "dynamic" => Some(Denormals::Dynamic),
        _ => None,
    });
    modes.collect::<Option<Vec<_>>>()?.pop()
}

/// Turns the function attribute that older front ends use for fast atomics into what newer ones put on each atomic.
pub(super) fn apply_to_body(attributes: &Attributes, body: &mut Body) {
    if !attributes.others.iter().any(|(key, value)| key == "amdgpu-unsafe-fp-atomics" && value == "true") {
        return;
    }
    for value in body.placed().collect::<Vec<Value>>() {
        if matches!(body[value].op, Op::AtomicRmw(operation, _) if AtomicOp::is_float(operation)) {
            body[value].flags |= Flags::NO_FINE_GRAINED_MEMORY | Flags::NO_REMOTE_MEMORY | Flags::IGNORE_DENORMAL_MODE;
        }
    }
}
