//! Describes a kernel's arguments to the runtime.

use wavelift_ir::{self as ir, Function, Module, Param, ParamFlags, UnusedInputs};
use wavelift_object::{Access, AddressSpace, Argument, ArgumentKind, Version};

pub fn explicit(param: &Param, offset: u32, size: u32) -> Argument {
    let opencl = param.opencl.as_deref().cloned().unwrap_or_default();
    let qualifiers = opencl.type_qualifiers.unwrap_or_default();
    let is_qualified = |word| qualifiers.split(' ').any(|each| each == word);
    let is_pointer = param.ty.is_pointer() && !param.ty.is_vector() && !param.flags.contains(ParamFlags::BYREF);
    let space = is_pointer.then(|| param.ty.address_space());
    let kind = match opencl.base_type_name.as_deref().unwrap_or_default() {
        _ if is_qualified("pipe") => ArgumentKind::Pipe,
        "sampler_t" => ArgumentKind::Sampler,
        "queue_t" => ArgumentKind::Queue,
        name if name.starts_with("image") && name.ends_with("_t") => ArgumentKind::Image,
        _ if space == Some(ir::AddressSpace::LDS) => ArgumentKind::DynamicSharedPointer,
        _ if is_pointer => ArgumentKind::GlobalBuffer,
        _ => ArgumentKind::ByValue,
    };
    let is_plain_pointer = matches!(kind, ArgumentKind::GlobalBuffer | ArgumentKind::DynamicSharedPointer);
    let has = |flag| is_pointer && param.flags.contains(ParamFlags::NOALIAS | flag);
    Argument {
        name: opencl.name.or_else(|| Some(param.name.clone())).filter(|name| !name.is_empty()),
        type_name: opencl.type_name.filter(|name| !name.is_empty()),
        address_space: space.filter(|_| is_plain_pointer).and_then(address_space),
        pointee_align: (space == Some(ir::AddressSpace::LDS)).then(|| param.align.unwrap_or(1)),
        access: match opencl.access_qualifier.as_deref() {
            Some("read_only") => Some(Access::ReadOnly),
            Some("write_only") => Some(Access::WriteOnly),
            Some("read_write") => Some(Access::ReadWrite),
            _ => None,
        },
        actual_access: match (has(ParamFlags::READONLY), has(ParamFlags::WRITEONLY)) {
            (true, _) => Some(Access::ReadOnly),
            (_, true) => Some(Access::WriteOnly),
            _ => None,
        },
        is_const: is_qualified("const"),
        is_restrict: is_qualified("restrict"),
        is_volatile: is_qualified("volatile"),
        is_pipe: is_qualified("pipe"),
        ..Argument::new(kind, offset, size)
    }
}

fn address_space(space: ir::AddressSpace) -> Option<AddressSpace> {
    Some(match space {
        ir::AddressSpace::FLAT => AddressSpace::Generic,
        ir::AddressSpace::GLOBAL => AddressSpace::Global,
        ir::AddressSpace::REGION => AddressSpace::Region,
        ir::AddressSpace::LDS => AddressSpace::Local,
        ir::AddressSpace::CONSTANT => AddressSpace::Constant,
        ir::AddressSpace::PRIVATE => AddressSpace::Private,
        _ => return None,
    })
}

/// The hidden arguments that the runtime must fill. Some cost it a buffer or a thread, so a kernel can decline them.
pub fn hidden(module: &Module, kernel: &Function, start: u32, has_dynamic_lds: bool) -> impl Iterator<Item = Argument> {
    let may_use = |input| !kernel.attributes.unused_inputs.contains(input);
    let is_local = |param: &Param| param.ty == ir::Type::pointer(ir::AddressSpace::LDS);
    let (version, prints) = (crate::output::version(module), !module.printf_formats.is_empty());
    let is_wanted = move |kind| match kind {
        // The two share a place.
        ArgumentKind::HiddenHostcallBuffer if version == Version::V4 && prints => false,
        ArgumentKind::HiddenPrintfBuffer => prints,
        ArgumentKind::HiddenHostcallBuffer => may_use(UnusedInputs::HOSTCALL_PTR),
        ArgumentKind::HiddenMultigridSyncArg => may_use(UnusedInputs::MULTIGRID_SYNC_ARG),
        ArgumentKind::HiddenHeapV1 => may_use(UnusedInputs::HEAP_PTR),
        ArgumentKind::HiddenDefaultQueue => may_use(UnusedInputs::DEFAULT_QUEUE),
        ArgumentKind::HiddenCompletionAction => may_use(UnusedInputs::COMPLETION_ACTION),
        ArgumentKind::HiddenQueuePtr => may_use(UnusedInputs::QUEUE_PTR),
        ArgumentKind::HiddenDynamicLdsSize => has_dynamic_lds || kernel.params.iter().any(is_local),
        // The apertures are read from registers.
        ArgumentKind::HiddenPrivateBase | ArgumentKind::HiddenSharedBase => false,
        _ => true,
    };
    // In version 4 the runtime takes the places in order, so one that is declined must still be listed.
    Argument::hidden(version, start).filter_map(move |argument| match argument.kind {
        kind if is_wanted(kind) => Some(argument),
        kind if version != Version::V4 || kind == ArgumentKind::HiddenPrintfBuffer => None,
        ArgumentKind::HiddenHostcallBuffer if prints => None,
        _ => Some(Argument { kind: ArgumentKind::HiddenNone, ..argument }),
    })
}
