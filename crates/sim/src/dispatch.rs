//! Does the runtime's part of a launch: checks it, allocates memory, and fills in the arguments and the packet.

use std::collections::BTreeMap;

use wavelift_isa::Target;
use wavelift_object::{ArgumentKind, CodeObject, Input, LoadedKernel};

use crate::host::{Host, Printed};
use crate::memory::{self, MAX_BUFFER_BYTES, MAX_REGIONS, Memory, PRIVATE_BASE, SCRATCH_BACKING, SHARED_BASE};
use crate::program::Program;
use crate::{Argument, Launch, access, contention};

/// What a work-item's stack gets beyond its fixed size, if it can grow.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
const MAX_SCRATCH_BYTES: u32 = 256 << 10;
const MAX_KERNARG_BYTES: u32 = 1 << 20;
const MAX_GROUP_SIZE: u32 = 1024;
const QUEUE_BYTES: u64 = 256;
/// Where the queue holds the high halves of the two apertures.
const QUEUE_APERTURES: usize = 0x40;
const KERNEL_DISPATCH_PACKET: u16 = 2;

/// What all the waves of a launch share.
pub struct Dispatch<'a> {
    pub launch: &'a Launch,
    pub kernel: &'a LoadedKernel,
    pub target: Target,
    pub program: Program<'a>,
    pub memory: Memory,
    pub host: Host,
    printf_formats: &'a [String],
    pub buffer_addresses: BTreeMap<&'a str, u64>,
    /// The user SGPRs, preloaded arguments included, by number.
    pub user_sgprs: Vec<u32>,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub group_count: u64,
    pub waves_per_group: u32,
    pub resident_groups: u32,
}

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

pub fn find_kernel<'a>(object: &'a CodeObject, name: &str) -> Result<&'a LoadedKernel, String> {
    object.kernel(name).ok_or_else(|| {
        let names: Vec<_> = object.kernels.iter().take(8).map(|kernel| format!("`{}`", kernel.metadata.name)).collect();
        let more = if object.kernels.len() > names.len() { " and more" } else { "" };
        let present = if names.is_empty() { "none".into() } else { names.join(", ") };
        format!("the code object has no kernel `{name}`; it has {present}{more}")
    })
}

impl<'a> Dispatch<'a> {
    pub fn new(
        object: &'a CodeObject,
        kernel: &'a LoadedKernel,
        target: Target,
        launch: &'a Launch,
    ) -> Result<Self, String> {
        let (items, group_count) = check_grid(kernel, launch)?;
        let descriptor = &kernel.descriptor;
        let stack = if descriptor.dynamic_stack() { DYNAMIC_STACK_BYTES } else { 0 };
        let scratch_bytes =
            if descriptor.scratch_enabled() { descriptor.scratch_bytes().saturating_add(stack) } else { 0 };
        require!(scratch_bytes <= MAX_SCRATCH_BYTES, "the kernel needs more than {MAX_SCRATCH_BYTES} bytes of scratch");

        let mut dispatch = Dispatch {
            launch,
            kernel,
            target,
            program: Program::new(object, kernel, target),
            memory: load_image(object)?,
            host: Host::default(),
            printf_formats: &object.printf,
            buffer_addresses: BTreeMap::new(),
            user_sgprs: Vec::new(),
            lds_bytes: 0,
            scratch_bytes,
            group_count,
            waves_per_group: items.div_ceil(target.wave_size()),
            resident_groups: 0,
        };
        dispatch.allocate_buffers()?;
        let kernarg = dispatch.fill_arguments()?;
        dispatch.host = Host::new(kernel, &mut dispatch.memory)?;
        dispatch.fill_user_sgprs(&kernarg)?;
        dispatch.resident_groups = contention::resident_groups(&target, kernel, dispatch.lds_bytes, items);
        require!(dispatch.resident_groups > 0, "a workgroup of {items} needs more registers than a compute unit has");
        Ok(dispatch)
    }

    pub fn printed(&self) -> Printed {
        self.host.printed(&self.memory, self.printf_formats)
    }

    fn allocate_buffers(&mut self) -> Result<(), String> {
        // The image, the arguments, the packet, the queue and the host's two buffers are regions too.
        let most = MAX_REGIONS - 6;
        require!(self.launch.buffers.len() <= most, "there are more than {most} buffers");
        for (name, buffer) in &self.launch.buffers {
            let size = buffer.size;
            require!(size <= MAX_BUFFER_BYTES, "buffer `{name}` is larger than {MAX_BUFFER_BYTES} bytes");
            require!(buffer.contents.len() as u64 <= size, "the contents of buffer `{name}` exceed its size, {size}");
            let region = self.memory.add(format!("buffer `{name}`"), size, 0)?;
            region.write_bytes(0, &buffer.contents);
            self.buffer_addresses.insert(name, region.base);
        }
        Ok(())
    }

    /// Lays out LDS, and returns the argument segment with its explicit arguments and garbage between them.
    fn fill_arguments(&mut self) -> Result<Vec<u8>, String> {
        let (metadata, given) = (&self.kernel.metadata, &self.launch.arguments);
        let size = metadata.kernarg_bytes;
        require!(size <= MAX_KERNARG_BYTES, "the kernel's arguments take more than {MAX_KERNARG_BYTES} bytes");
        let fits = metadata.arguments.iter().all(|slot| slot.offset.saturating_add(slot.size) <= size);
        require!(fits, "the kernel's metadata has an argument outside the argument segment");
        let explicit = || metadata.arguments.iter().filter(|slot| !slot.kind.is_hidden());
        let count = explicit().count();
        require!(count == given.len(), "`{}` takes {count} arguments, but `args` has {}", metadata.name, given.len());

        let dwords = size.next_multiple_of(16) as usize / 4;
        let mut segment: Vec<u8> = (0..dwords).flat_map(|index| memory::garbage(index).to_le_bytes()).collect();
        let mut lds = u64::from(self.kernel.descriptor.lds_bytes()) + u64::from(self.launch.dynamic_lds);
        for (index, (slot, argument)) in explicit().zip(given).enumerate() {
            let is_local = slot.kind == ArgumentKind::DynamicSharedPointer;
            let bytes = match argument {
                Argument::Bytes(bytes) => bytes.clone(),
                Argument::Pointer { buffer, offset } => {
                    let base = self.buffer_addresses.get(buffer.as_str());
                    let base = base.ok_or_else(|| format!("args[{index}]: there is no buffer `{buffer}`"))?;
                    base.wrapping_add_signed(*offset).to_le_bytes().into()
                }
                Argument::Lds(bytes) => {
                    require!(is_local, "args[{index}]: the kernel does not take a `__local` pointer here");
                    let start = lds.next_multiple_of(slot.pointee_align.unwrap_or(1).max(1).into());
                    lds = start + u64::from(*bytes);
                    (start as u32).to_le_bytes().into()
                }
            };
            let (wanted, length) = (slot.size as usize, bytes.len());
            require!(length == wanted, "args[{index}]: the kernel takes {wanted} bytes here, not {length}");
            segment[slot.offset as usize..][..wanted].copy_from_slice(&bytes);
        }
        let limit = self.target.lds_bytes();
        require!(lds <= limit.into(), "the launch needs {lds} bytes of LDS, but the limit is {limit}");
        self.lds_bytes = lds as u32;
        Ok(segment)
    }

    fn dimensions(&self) -> u16 {
        let Launch { groups, group_size, .. } = self.launch;
        (1..3).rfind(|&axis| groups[axis] > 1 || group_size[axis] > 1).map_or(1, |axis| axis as u16 + 1)
    }

    fn hidden_value(&self, kind: ArgumentKind, queue: u64) -> u64 {
        let Launch { groups, group_size, .. } = self.launch;
        match kind {
            ArgumentKind::HiddenBlockCountX => groups[0].into(),
            ArgumentKind::HiddenBlockCountY => groups[1].into(),
            ArgumentKind::HiddenBlockCountZ => groups[2].into(),
            ArgumentKind::HiddenGroupSizeX => group_size[0].into(),
            ArgumentKind::HiddenGroupSizeY => group_size[1].into(),
            ArgumentKind::HiddenGroupSizeZ => group_size[2].into(),
            ArgumentKind::HiddenGridDims => self.dimensions().into(),
            ArgumentKind::HiddenDynamicLdsSize => (self.lds_bytes - self.kernel.descriptor.lds_bytes()).into(),
            ArgumentKind::HiddenPrivateBase => PRIVATE_BASE >> 32,
            ArgumentKind::HiddenSharedBase => SHARED_BASE >> 32,
            ArgumentKind::HiddenQueuePtr => queue,
            ArgumentKind::HiddenPrintfBuffer => self.host.printf_buffer.unwrap_or(0),
            ArgumentKind::HiddenHostcallBuffer => self.host.calls.as_ref().map_or(0, |calls| calls.address),
            _ => 0,
        }
    }

    fn add_constant(&mut self, name: &str, size: u64, offset: usize, bytes: &[u8]) -> Result<u64, String> {
        let region = self.memory.add(name.into(), size, size)?;
        region.write_bytes(offset, bytes);
        Ok(region.base)
    }

    /// The HSA dispatch packet.
    fn packet(&self, kernarg: u64) -> Vec<u8> {
        let Launch { groups, group_size: size, .. } = self.launch;
        let halves = [KERNEL_DISPATCH_PACKET, self.dimensions(), size[0] as u16, size[1] as u16, size[2] as u16, 0];
        let words = [groups[0] * size[0], groups[1] * size[1], groups[2] * size[2], self.scratch_bytes, self.lds_bytes];
        let addresses = [self.kernel.descriptor_address, kernarg, 0, 0];
        let start = halves.into_iter().flat_map(u16::to_le_bytes).chain(words.into_iter().flat_map(u32::to_le_bytes));
        start.chain(addresses.into_iter().flat_map(u64::to_le_bytes)).collect()
    }

    /// Adds the hidden arguments, puts what the user SGPRs point to in memory, and works out their values.
    fn fill_user_sgprs(&mut self, explicit: &[u8]) -> Result<(), String> {
        let apertures = (PRIVATE_BASE | SHARED_BASE >> 32).to_le_bytes();
        let queue = self.add_constant("the queue", QUEUE_BYTES, QUEUE_APERTURES, &apertures)?;
        let mut segment = explicit.to_vec();
        for slot in self.kernel.metadata.arguments.iter().filter(|slot| slot.kind.is_hidden()) {
            let value = self.hidden_value(slot.kind, queue).to_le_bytes();
            segment[slot.offset as usize..]
                .iter_mut()
                .take(slot.size as usize)
                .zip(value)
                .for_each(|(to, byte)| *to = byte);
        }
        let kernarg = self.add_constant("the kernel's arguments", segment.len() as u64, 0, &segment)?;
        let packet = self.packet(kernarg);
        let packet = self.add_constant("the dispatch packet", packet.len() as u64, 0, &packet)?;

        let (descriptor, inputs) = (&self.kernel.descriptor, self.kernel.descriptor.inputs());
        let first = usize::from(inputs.first_preloaded_sgpr());
        let used = first + usize::from(inputs.preloaded_dwords);
        require!(used <= descriptor.user_sgprs().into(), "the descriptor enables more user SGPRs than it counts");
        self.user_sgprs = vec![0; first];
        let values = [
            (Input::DispatchPointer, packet),
            (Input::QueuePointer, queue),
            (Input::KernargPointer, kernarg),
            (Input::FlatScratchInit, SCRATCH_BACKING),
            (Input::ScratchSize, self.scratch_bytes.next_multiple_of(4).into()),
        ];
        for (register, value) in
            values.into_iter().filter_map(|(input, value)| Some((descriptor.register(&self.target, input)?, value)))
        {
            register
                .range()
                .zip([value as u32, (value >> 32) as u32])
                .for_each(|(at, dword)| self.user_sgprs[at] = dword);
        }
        if let Some(resource) = descriptor.register(&self.target, Input::ScratchResource) {
            self.user_sgprs[resource.range()].copy_from_slice(&access::scratch_resource(&self.target));
        }
        let preloaded = segment.as_chunks().0.iter().skip(inputs.preload_offset.into()).take(used - first);
        self.user_sgprs.extend(preloaded.map(|&bytes| u32::from_le_bytes(bytes)));
        require!(self.user_sgprs.len() == used, "the descriptor preloads more than the argument segment holds");
        Ok(())
    }
}

/// Returns the work-items in a workgroup, and the number of workgroups.
fn check_grid(kernel: &LoadedKernel, launch: &Launch) -> Result<(u32, u64), String> {
    let Launch { groups, group_size, .. } = launch;
    require!(
        !groups.contains(&0) && !group_size.contains(&0),
        "`groups` and `group_size` cannot be zero in any dimension"
    );
    let items = group_size.iter().fold(1u32, |items, &size| items.saturating_mul(size));
    let limit = kernel.metadata.max_group_size.min(MAX_GROUP_SIZE);
    require!(items <= limit, "`group_size` is {group_size:?}, but the kernel allows at most {limit} work-items");
    let required = kernel.metadata.required_group_size.unwrap_or(*group_size);
    require!(required == *group_size, "`group_size` is {group_size:?}, but the kernel requires {required:?}");
    let count = groups.iter().fold(1u64, |count, &groups| count.saturating_mul(groups.into()));
    let fits = count <= u32::MAX.into() && groups.iter().zip(group_size).all(|(a, b)| a.checked_mul(*b).is_some());
    require!(fits, "the grid has more than 2^32 - 1 workgroups, or work-items in one dimension");
    Ok((items, count))
}

fn load_image(object: &CodeObject) -> Result<Memory, String> {
    let size = object.segments.last().map_or(0, |segment| segment.address + segment.size - object.base);
    require!(size <= MAX_BUFFER_BYTES, "the code object's image is larger than {MAX_BUFFER_BYTES} bytes");
    let writable = object.segments.iter().find(|segment| segment.writable);
    let mut memory = Memory::default();
    let region =
        memory.add("the code object".into(), size, writable.map_or(size, |segment| segment.address - object.base))?;
    for segment in &object.segments {
        region.write_bytes((segment.address - object.base) as usize, &segment.bytes);
    }
    Ok(memory)
}
