//! The metadata note, from which the runtime learns each kernel's arguments. It is MessagePack.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use wavelift_isa::Feature;

use crate::descriptor::Registers;
use crate::{Function, Kernel, Module, Version};

pub(crate) const NOTE_OWNER: &[u8] = b"AMDGPU";
pub(crate) const NOTE_TYPE: u32 = 32;

/// The size of the block of hidden arguments, which starts at the next multiple of 8 after the explicit ones.
pub const HIDDEN_ARGUMENT_BYTES: u32 = 256;

/// How the text of an OpenCL `printf` format spells these characters in the note.
pub const PRINTF_ESCAPES: [(char, &str); 7] =
    [('\x07', r"\a"), ('\x08', r"\b"), ('\x0c', r"\f"), ('\n', r"\n"), ('\r', r"\r"), ('\x0b', r"\v"), (':', r"\72")];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentKind {
    #[default]
    ByValue,
    GlobalBuffer,
    /// An OpenCL `__local` pointer.
    DynamicSharedPointer,
    Sampler,
    Image,
    Pipe,
    Queue,
    HiddenNone,
    HiddenBlockCountX,
    HiddenBlockCountY,
    HiddenBlockCountZ,
    HiddenGroupSizeX,
    HiddenGroupSizeY,
    HiddenGroupSizeZ,
    HiddenRemainderX,
    HiddenRemainderY,
    HiddenRemainderZ,
    HiddenGlobalOffsetX,
    HiddenGlobalOffsetY,
    HiddenGlobalOffsetZ,
    HiddenGridDims,
    HiddenPrintfBuffer,
    HiddenHostcallBuffer,
    HiddenMultigridSyncArg,
    HiddenHeapV1,
    HiddenDefaultQueue,
    HiddenCompletionAction,
    HiddenDynamicLdsSize,
    HiddenPrivateBase,
    HiddenSharedBase,
    HiddenQueuePtr,
}

impl ArgumentKind {
    /// Each hidden argument, with its offset in their block and its size.
    pub const HIDDEN: [(ArgumentKind, u32, u32); 23] = [
        (Self::HiddenBlockCountX, 0, 4),
        (Self::HiddenBlockCountY, 4, 4),
        (Self::HiddenBlockCountZ, 8, 4),
        (Self::HiddenGroupSizeX, 12, 2),
        (Self::HiddenGroupSizeY, 14, 2),
        (Self::HiddenGroupSizeZ, 16, 2),
        (Self::HiddenRemainderX, 18, 2),
        (Self::HiddenRemainderY, 20, 2),
        (Self::HiddenRemainderZ, 22, 2),
        (Self::HiddenGlobalOffsetX, 40, 8),
        (Self::HiddenGlobalOffsetY, 48, 8),
        (Self::HiddenGlobalOffsetZ, 56, 8),
        (Self::HiddenGridDims, 64, 2),
        (Self::HiddenPrintfBuffer, 72, 8),
        (Self::HiddenHostcallBuffer, 80, 8),
        (Self::HiddenMultigridSyncArg, 88, 8),
        (Self::HiddenHeapV1, 96, 8),
        (Self::HiddenDefaultQueue, 104, 8),
        (Self::HiddenCompletionAction, 112, 8),
        (Self::HiddenDynamicLdsSize, 120, 4),
        (Self::HiddenPrivateBase, 192, 4),
        (Self::HiddenSharedBase, 196, 4),
        (Self::HiddenQueuePtr, 200, 8),
    ];

    /// The same for version 4.
    const HIDDEN_V4: [(ArgumentKind, u32, u32); 8] = [
        (Self::HiddenGlobalOffsetX, 0, 8),
        (Self::HiddenGlobalOffsetY, 8, 8),
        (Self::HiddenGlobalOffsetZ, 16, 8),
        (Self::HiddenPrintfBuffer, 24, 8),
        (Self::HiddenHostcallBuffer, 24, 8),
        (Self::HiddenDefaultQueue, 32, 8),
        (Self::HiddenCompletionAction, 40, 8),
        (Self::HiddenMultigridSyncArg, 48, 8),
    ];

    pub fn is_hidden(self) -> bool {
        self as u8 >= Self::HiddenNone as u8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AddressSpace {
    Private,
    Global,
    Constant,
    Local,
    Generic,
    Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: ArgumentKind,
    #[serde(rename = ".name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The type as the OpenCL source spells it.
    #[serde(rename = ".type_name", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    #[serde(rename = ".address_space", skip_serializing_if = "Option::is_none")]
    pub address_space: Option<AddressSpace>,
    /// The alignment that a `__local` pointer needs.
    #[serde(rename = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
    /// The OpenCL access qualifier.
    #[serde(rename = ".access", skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// What the kernel really does through the pointer.
    #[serde(rename = ".actual_access", skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<Access>,
    #[serde(rename = ".is_const", default, skip_serializing_if = "Not::not")]
    pub is_const: bool,
    #[serde(rename = ".is_restrict", default, skip_serializing_if = "Not::not")]
    pub is_restrict: bool,
    #[serde(rename = ".is_volatile", default, skip_serializing_if = "Not::not")]
    pub is_volatile: bool,
    #[serde(rename = ".is_pipe", default, skip_serializing_if = "Not::not")]
    pub is_pipe: bool,
}

impl Argument {
    pub fn new(kind: ArgumentKind, offset: u32, size: u32) -> Argument {
        Argument { offset, size, kind, ..Argument::default() }
    }

    /// All hidden arguments, for a block at `start`. The runtime fills only those that a kernel lists.
    pub fn hidden(version: Version, start: u32) -> impl Iterator<Item = Argument> {
        let all: &[_] = if version == Version::V4 { &ArgumentKind::HIDDEN_V4 } else { &ArgumentKind::HIDDEN };
        all.iter().map(move |&(kind, offset, size)| Argument::new(kind, start + offset, size))
    }
}

/// When the runtime launches a kernel by itself: on loading the code object, or on unloading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KernelKind {
    Normal,
    Init,
    Fini,
}

/// One kernel's entry in the note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelMetadata<'a> {
    #[serde(rename = ".name")]
    pub name: Cow<'a, str>,
    /// The name of the descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Cow<'a, [Argument]>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_align: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub dynamic_stack: bool,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    /// With the reserved ones.
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    /// With the AGPRs.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".agpr_count", skip_serializing_if = "Option::is_none")]
    pub agprs: Option<u32>,
    #[serde(rename = ".sgpr_spill_count", default)]
    pub sgpr_spills: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spills: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_group_size: u32,
    #[serde(rename = ".reqd_workgroup_size", skip_serializing_if = "Option::is_none")]
    pub required_group_size: Option<[u32; 3]>,
    #[serde(rename = ".workgroup_size_hint", skip_serializing_if = "Option::is_none")]
    pub group_size_hint: Option<[u32; 3]>,
    #[serde(rename = ".vec_type_hint", skip_serializing_if = "Option::is_none")]
    pub vector_type_hint: Option<Cow<'a, str>>,
    #[serde(rename = ".uniform_work_group_size", skip_serializing_if = "Option::is_none")]
    pub uniform_groups: Option<u32>,
    #[serde(rename = ".workgroup_processor_mode", skip_serializing_if = "Option::is_none")]
    pub wgp_mode: Option<u32>,
    #[serde(rename = ".kind", skip_serializing_if = "Option::is_none")]
    pub kind: Option<KernelKind>,
    #[serde(rename = ".language", skip_serializing_if = "Option::is_none")]
    pub language: Option<Cow<'a, str>>,
    #[serde(rename = ".language_version", skip_serializing_if = "Option::is_none")]
    pub language_version: Option<[u32; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Metadata<'a> {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata<'a>>,
    #[serde(rename = "amdhsa.printf", default, skip_serializing_if = "<[_]>::is_empty")]
    pub printf: Cow<'a, [String]>,
    #[serde(rename = "amdhsa.target", default)]
    target: String,
    #[serde(rename = "amdhsa.version")]
    version: [u32; 2],
}

/// The metadata as a tree, as its YAML has it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MetadataNode {
    Flag(bool),
    Number(u64),
    Text(String),
    List(Vec<MetadataNode>),
    Map(BTreeMap<String, MetadataNode>),
}

impl MetadataNode {
    /// The note's contents and the descriptors that it names, or what the runtime would miss in it.
    pub fn encode(&self) -> Result<(Vec<u8>, Vec<String>), String> {
        let bytes = rmp_serde::to_vec(self).map_err(|error| error.to_string())?;
        let metadata: Metadata = rmp_serde::from_slice(&bytes).map_err(|error| error.to_string())?;
        Ok((bytes, metadata.kernels.into_iter().map(|kernel| kernel.symbol).collect()))
    }
}

pub(crate) fn descriptor_name(function: &Function) -> String {
    [&function.name, ".kd"].concat()
}

impl Module {
    pub(crate) fn target_id(&self) -> String {
        format!("amdgcn-amd-amdhsa--{}", self.target)
    }

    pub(crate) fn metadata(&self) -> Vec<u8> {
        let metadata = Metadata {
            kernels: self.kernels().map(|(_, function, kernel)| self.kernel_metadata(function, kernel)).collect(),
            printf: Cow::Borrowed(&self.printf),
            target: self.target_id(),
            version: [1, if self.version == Version::V4 { 1 } else { 2 }],
        };
        let mut bytes = Vec::with_capacity(2048 * metadata.kernels.len());
        rmp_serde::encode::write_named(&mut bytes, &metadata).expect("plain data can be written to a vector");
        bytes
    }

    fn kernel_metadata<'a>(&self, function: &'a Function, kernel: &'a Kernel) -> KernelMetadata<'a> {
        let target = &self.target;
        let registers = Registers::of(target, kernel);
        KernelMetadata {
            name: Cow::Borrowed(&function.name),
            symbol: descriptor_name(function),
            arguments: Cow::Borrowed(&kernel.arguments),
            kernarg_bytes: kernel.kernarg_bytes,
            kernarg_align: kernel.kernarg_align.max(4),
            lds_bytes: kernel.lds_bytes,
            scratch_bytes: kernel.scratch_bytes,
            dynamic_stack: kernel.dynamic_stack,
            wave_size: target.wave_size(),
            sgprs: registers.scalar,
            vgprs: registers.vector,
            agprs: target.has(Feature::AGPRS).then_some(kernel.agprs),
            sgpr_spills: kernel.sgpr_spills,
            vgpr_spills: kernel.vgpr_spills,
            max_group_size: kernel.max_group_size,
            required_group_size: kernel.required_group_size,
            group_size_hint: kernel.group_size_hint,
            vector_type_hint: kernel.vector_type_hint.as_deref().map(Cow::Borrowed),
            uniform_groups: kernel.uniform_groups.then_some(1),
            wgp_mode: target.has(Feature::WGP_MODE).then_some((!target.cu_mode).into()),
            kind: kernel.kind,
            language: kernel.opencl_version.map(|_| Cow::Borrowed("OpenCL C")),
            language_version: kernel.opencl_version,
        }
    }
}
