//! A module: its functions, its global variables, and the tables that their bodies index.

use crate::{AddressSpace, Aggregates, Attributes, Body, Lines, Type, Value};

/// A function or a global variable, by its index in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(u32),
    Global(u32),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub aggregates: Aggregates,
    /// Indexed by [`Op::Asm`](crate::Op::Asm).
    pub asm: Vec<InlineAsm>,
    /// Indexed by [`Inst::note`](crate::Inst::note). The first is empty.
    pub notes: Vec<Note>,
    /// 4, 5 or 6, if the module asks for one.
    pub code_object_version: Option<u8>,
    /// The entries of `llvm.printf.fmts`.
    pub printf_formats: Vec<String>,
    /// Major and minor, if the source was OpenCL C.
    pub opencl_version: Option<[u32; 2]>,
    /// Further names under which variables are exported, each with the variable's own.
    pub aliases: Vec<(String, String)>,
    pub lines: Lines,
}

impl Default for Module {
    fn default() -> Module {
        Module {
            functions: Vec::new(),
            globals: Vec::new(),
            aggregates: Aggregates::default(),
            asm: Vec::new(),
            notes: vec![Note::default()],
            code_object_version: None,
            printf_formats: Vec::new(),
            opencl_version: None,
            aliases: Vec::new(),
            lines: Lines::default(),
        }
    }
}

impl Module {
    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Function(index) => &self.functions[index as usize].name,
            Symbol::Global(index) => &self.globals[index as usize].name,
        }
    }

    /// The address space that a symbol lies in.
    pub fn space(&self, symbol: Symbol) -> AddressSpace {
        match symbol {
            Symbol::Function(_) => AddressSpace::FLAT,
            Symbol::Global(index) => self.globals[index as usize].space,
        }
    }

    pub fn note(&self, body: &Body, value: Value) -> &Note {
        &self.notes[body[value].note as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Visible outside, but another definition may take its place.
    Weak,
    /// Weak, and dropped if nothing refers to it.
    LinkOnce,
    Internal,
}

impl Linkage {
    /// Whether a definition that nothing in the module refers to can go.
    pub fn is_discardable(self) -> bool {
        matches!(self, Linkage::LinkOnce | Linkage::Internal)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The line of the input on which it starts.
    pub line: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub is_kernel: bool,
    pub params: Vec<Param>,
    pub result: Type,
    pub attributes: Attributes,
    /// None for a declaration.
    pub body: Option<Body>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub ty: Type,
    /// Empty if it only has a number.
    pub name: String,
    pub flags: ParamFlags,
    /// The alignment in bytes of what a pointer points to, if it is stated or follows from `byref` or `byval`.
    pub align: Option<u32>,
    /// The size in bytes of what a `byref` or `byval` pointer points to.
    pub pointee_size: u32,
    pub opencl: Option<Box<OpenClArgument>>,
}

impl Param {
    pub fn new(ty: Type) -> Param {
        Param { ty, name: String::new(), flags: ParamFlags::empty(), align: None, pointee_size: 0, opencl: None }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u8 {
        const INREG = 1;
        const NOALIAS = 1 << 1;
        const READONLY = 1 << 2;
        const WRITEONLY = 1 << 3;
        /// Points to the argument itself, which for a kernel lies in the kernarg segment.
        const BYREF = 1 << 4;
        /// Points to a copy that the callee owns.
        const BYVAL = 1 << 5;
        const ZEROEXT = 1 << 6;
        const SIGNEXT = 1 << 7;
    }
}

/// A parameter's entries in the `kernel_arg_*` metadata; None where the kernel has no such list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpenClArgument {
    pub name: Option<String>,
    pub type_name: Option<String>,
    pub base_type_name: Option<String>,
    /// `none`, `read_only`, `write_only` or `read_write`.
    pub access_qualifier: Option<String>,
    /// Any of `const`, `restrict`, `volatile` and `pipe`, with spaces between.
    pub type_qualifiers: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub line: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub space: AddressSpace,
    /// In bytes. An external LDS variable of size 0 is the start of dynamic LDS.
    pub size: u64,
    pub align: u32,
    /// Nothing writes it, not even the host.
    pub is_constant: bool,
    /// The host may change it before a launch.
    pub is_externally_initialized: bool,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// Defined elsewhere.
    External,
    Undefined,
    /// Its first bytes. The rest are zero, and so are those under a relocation.
    Data {
        bytes: Vec<u8>,
        relocations: Vec<Relocation>,
    },
}

/// The address of `symbol` plus `addend`, held at `offset` in a global's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
    /// Of the pointer that is stored, which gives its size.
    pub space: AddressSpace,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}

/// The metadata of an instruction that does not fit in its flags.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    /// The result lies in `start..end`, which may wrap.
    pub range: Option<(u64, u64)>,
    /// `!fpmath`: the error that the result may have, in units of the last place.
    pub ulps: f32,
    /// Of `memcpy` and its kin: the alignments of the first two arguments, as powers of two.
    pub argument_align_log2: [u8; 2],
    /// `!alias.scope`: the scopes that the access is in.
    pub scopes: Vec<AliasScope>,
    /// `!noalias`: the scopes whose accesses it does not alias.
    pub disjoint_scopes: Vec<AliasScope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasScope {
    pub domain: u32,
    pub id: u32,
}
