//! The plain description of a module, from which every output is made.

use wavelift_isa::Target;

use crate::{Argument, Inputs, KernelKind, LineTable};

/// The code object version. For processors that are not generic, 5 and 6 differ only in the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    V4 = 4,
    V5 = 5,
    #[default]
    V6 = 6,
}

impl Version {
    pub const ALL: [Version; 3] = [Version::V4, Version::V5, Version::V6];

    /// The value of the ELF header's ABI version byte.
    pub(crate) fn abi(self) -> u8 {
        self as u8 - 2
    }
}

#[derive(Clone, Debug)]
pub struct Module {
    pub target: Target,
    pub version: Version,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// OpenCL `printf` formats, as `ID:COUNT:SIZE:...:TEXT`.
    pub printf: Vec<String>,
    /// Further names under which variables are exported, each with its index in `data`.
    pub aliases: Vec<(String, usize)>,
    pub lines: LineTable,
}

impl Module {
    pub fn new(target: Target) -> Module {
        Module {
            target,
            version: Version::default(),
            functions: Vec::new(),
            data: Vec::new(),
            printf: Vec::new(),
            aliases: Vec::new(),
            lines: LineTable::default(),
        }
    }

    /// Each kernel, with its function's index.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = (usize, &Function, &Kernel)> {
        self.functions
            .iter()
            .enumerate()
            .filter_map(|(index, function)| Some((index, function, function.kernel.as_ref()?)))
    }
}

/// Something with an address, by its index in [`Module::functions`] or [`Module::data`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(u32),
    Data(u32),
}

/// Who can find a symbol by name. Nothing can replace a definition, so code may always reach one directly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// Only this module.
    #[default]
    Local,
    /// Also other objects that are linked with it.
    Hidden,
    /// Also the runtime.
    Exported,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// A kernel is exported whatever this says.
    pub visibility: Visibility,
    pub code: Vec<u8>,
    pub fixups: Vec<Fixup>,
    pub kernel: Option<Kernel>,
}

impl Function {
    pub(crate) fn visibility(&self) -> Visibility {
        if self.kernel.is_some() { Visibility::Exported } else { self.visibility }
    }

    pub(crate) fn align(&self) -> u64 {
        if self.kernel.is_some() { crate::descriptor::ENTRY_ALIGN } else { 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

/// A literal that receives one half of `symbol + addend - (address of the literal)`.
///
/// In the usual `s_getpc_b64`, `s_add_u32`, `s_addc_u32`, the addends are 4 and 12 more than the wanted offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// Of the literal, within the function's code.
    pub offset: u32,
    pub half: Half,
    pub symbol: Symbol,
    pub addend: i64,
}

/// Which denormal numbers survive; the others become zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    Flush = 0,
    KeepInputs = 1,
    KeepOutputs = 2,
    #[default]
    Keep = 3,
}

/// The mode register at a kernel's start. Rounding is to nearest even.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode {
    pub denormals_f32: Denormals,
    pub denormals_f16_f64: Denormals,
    pub ieee: bool,
    pub dx10_clamp: bool,
}

impl Default for FloatMode {
    fn default() -> FloatMode {
        FloatMode { denormals_f32: Denormals::Keep, denormals_f16_f64: Denormals::Keep, ieee: true, dx10_clamp: true }
    }
}

/// What a kernel, with all that it calls, asks of the hardware and the runtime.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// One more than the highest VGPR in use. The writer adds those that hold inputs.
    pub vgprs: u32,
    pub agprs: u32,
    /// One more than the highest numbered SGPR in use. The writer adds inputs, VCC and the other reserved ones.
    pub sgprs: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub lds_bytes: u32,
    /// Per work-item.
    pub scratch_bytes: u32,
    /// The stack may grow past `scratch_bytes`.
    pub dynamic_stack: bool,
    pub inputs: Inputs,
    pub mode: FloatMode,
    /// The explicit arguments in order, then the hidden ones.
    pub arguments: Vec<Argument>,
    /// The size of the argument segment, hidden arguments included.
    pub kernarg_bytes: u32,
    pub kernarg_align: u32,
    pub max_group_size: u32,
    pub required_group_size: Option<[u32; 3]>,
    pub group_size_hint: Option<[u32; 3]>,
    pub vector_type_hint: Option<String>,
    /// The grid is a whole number of workgroups.
    pub uniform_groups: bool,
    pub kind: Option<KernelKind>,
    pub opencl_version: Option<[u32; 2]>,
}

impl Default for Kernel {
    fn default() -> Kernel {
        Kernel {
            vgprs: 0,
            agprs: 0,
            sgprs: 0,
            vgpr_spills: 0,
            sgpr_spills: 0,
            lds_bytes: 0,
            scratch_bytes: 0,
            dynamic_stack: false,
            inputs: Inputs::default(),
            mode: FloatMode::default(),
            arguments: Vec::new(),
            kernarg_bytes: 0,
            kernarg_align: 4,
            max_group_size: 1024,
            required_group_size: None,
            group_size_hint: None,
            vector_type_hint: None,
            uniform_groups: false,
            kind: None,
            opencl_version: None,
        }
    }
}

/// A variable in global or constant memory.
#[derive(Clone, Debug)]
pub struct Data {
    pub name: String,
    pub visibility: Visibility,
    pub writable: bool,
    /// A power of two.
    pub align: u64,
    pub contents: Contents,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Zeros(u64),
    /// `pointers` are in order of offset and replace the bytes that they cover.
    Bytes {
        bytes: Vec<u8>,
        pointers: Vec<Pointer>,
    },
}

impl Contents {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Contents::Zeros(size) => *size,
            Contents::Bytes { bytes, .. } => bytes.len() as u64,
        }
    }

    pub(crate) fn pointers(&self) -> &[Pointer] {
        match self {
            Contents::Zeros(_) => &[],
            Contents::Bytes { pointers, .. } => pointers,
        }
    }
}

/// Eight bytes of data that receive `symbol + addend` when the module is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
}
