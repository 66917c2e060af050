//! Reads a linked code object, taking what ROCm's loader takes and refusing what it refuses.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};
use wavelift_isa::Target;

use crate::descriptor::ENTRY_ALIGN;
use crate::metadata::{Metadata, NOTE_OWNER, NOTE_TYPE};
use crate::{Descriptor, Error, KernelMetadata, RelocationKind, Version, elf_file};

type Header = elf::FileHeader64<LE>;

/// The highest address that a code object may use.
const MAX_IMAGE_BYTES: u64 = 1 << 32;

/// The relocations that the loader applies, each with the bytes of the address that it stores.
const LOADER_RELOCATIONS: [(RelocationKind, Range<usize>); 5] = [
    (RelocationKind::Absolute32, 0..4),
    (RelocationKind::Absolute32Low, 0..4),
    (RelocationKind::Absolute32High, 4..8),
    (RelocationKind::Absolute64, 0..8),
    (RelocationKind::Loaded64, 0..8),
];

/// A part of the loaded image. Past `bytes` it is zero.
#[derive(Clone, Debug)]
pub struct Segment {
    pub address: u64,
    pub size: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
    pub executable: bool,
}

/// A function or variable of the symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedRange {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
}

#[derive(Clone, Debug)]
pub struct LoadedKernel {
    pub metadata: KernelMetadata<'static>,
    pub descriptor: Descriptor,
    pub descriptor_address: u64,
    pub entry: u64,
}

/// A code object as loaded at `base`. Every address in it includes `base`.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// The processor. The wave size and workgroup mode are each kernel's own: see [`CodeObject::target_of`].
    pub target: Target,
    pub version: Version,
    pub base: u64,
    /// In order of address, with the relocations applied.
    pub segments: Vec<Segment>,
    pub symbols: Vec<NamedRange>,
    pub kernels: Vec<LoadedKernel>,
    pub printf: Vec<String>,
}

fn unloadable(cause: impl Display) -> Error {
    Error::Unloadable(cause.to_string())
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        unloadable(error)
    }
}

fn require(holds: bool, fault: impl Display) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(unloadable(fault)) }
}

impl CodeObject {
    /// Loads `file` at `base`, a multiple of 256 below 2^48.
    pub fn read(file: &[u8], base: u64) -> Result<CodeObject, Error> {
        require(file.starts_with(&elf::ELFMAG), "it is not an ELF file")?;
        let header = Header::parse(file)?;
        let ident = header.e_ident();
        let is_amdhsa = header.e_machine(LE) == elf::EM_AMDGPU && ident.os_abi.0 == elf_file::OS_ABI_AMDHSA;
        require(is_amdhsa, "it is not for amdgcn-amd-amdhsa")?;
        require(header.e_type(LE) == elf::ET_DYN, "it is not linked")?;
        let version = Version::ALL.into_iter().find(|version| version.abi() == ident.abi_version);
        let version = version.ok_or_else(|| unloadable("only versions 4 to 6 are supported"))?;
        let flags = header.e_flags(LE).0;
        let target = Target::from_elf_flags(flags).map_err(unloadable)?;

        let segments = read_segments(header, file, base)?;
        let mut object = CodeObject {
            target,
            version,
            base,
            segments,
            symbols: Vec::new(),
            kernels: Vec::new(),
            printf: Vec::new(),
        };
        let sections = header.sections(LE, file)?;
        object.relocate(&sections, file)?;
        let descriptors = object.read_symbols(&sections, file)?;
        for section in sections.iter() {
            let Some(mut notes) = section.notes(LE, file)? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == NOTE_OWNER && note.n_type(LE).0 == NOTE_TYPE {
                    object.read_metadata(note.desc(), &descriptors)?;
                }
            }
        }
        Ok(object)
    }

    pub fn kernel(&self, name: &str) -> Option<&LoadedKernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    /// The target with the wave size and workgroup mode of one kernel.
    pub fn target_of(&self, kernel: &LoadedKernel) -> Result<Target, Error> {
        let mut target = self.target;
        target.set("wavefrontsize32", kernel.descriptor.wave32()).map_err(unloadable)?;
        target.set("cumode", !kernel.descriptor.wgp_mode()).map_err(unloadable)?;
        Ok(target)
    }

    /// The stored bytes from `address` to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let segment = &self.segments[self.segment_at(address)?];
        segment.bytes.get((address - segment.address) as usize..)
    }

    fn segment_at(&self, address: u64) -> Option<usize> {
        let index = self.segments.partition_point(|segment| segment.address <= address).checked_sub(1)?;
        (address - self.segments[index].address < self.segments[index].size).then_some(index)
    }

    fn relocate(&mut self, sections: &SectionTable<Header>, file: &[u8]) -> Result<(), Error> {
        // The loader skips a table that names a section to apply to.
        for section in sections.iter().filter(|section| section.sh_info(LE) == 0) {
            let Some((relocations, link)) = section.rela(LE, file)? else { continue };
            let symbols = sections.symbol_table_by_index(LE, file, link)?;
            for relocation in relocations {
                let mut value = self.base.wrapping_add_signed(relocation.r_addend(LE));
                if let index @ 1.. = relocation.r_sym(LE, false) {
                    let symbol = symbols.symbol(SymbolIndex(index as usize))?;
                    let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
                    require(!symbol.is_undefined(LE), format_args!("`{name}` is undefined"))?;
                    value = value.wrapping_add(symbol.st_value(LE));
                }
                let value = value.to_le_bytes();
                let kind = relocation.r_type(LE, false).0;
                let (_, bytes) = LOADER_RELOCATIONS
                    .into_iter()
                    .find(|&(known, _)| known as u32 == kind)
                    .ok_or_else(|| unloadable(format_args!("the loader cannot apply relocations of type {kind}")))?;
                let value = &value[bytes];
                let address = self.base.wrapping_add(relocation.r_offset(LE));
                let slot = self.segment_at(address).and_then(|index| {
                    let segment = &mut self.segments[index];
                    segment.bytes.get_mut((address - segment.address) as usize..)?.get_mut(..value.len())
                });
                slot.ok_or_else(|| unloadable("a relocation is outside every segment"))?.copy_from_slice(value);
            }
        }
        Ok(())
    }

    /// Keeps the functions and variables, and returns the address of each symbol that can be a descriptor.
    fn read_symbols<'a>(
        &mut self,
        sections: &SectionTable<'a, Header>,
        file: &'a [u8],
    ) -> Result<HashMap<&'a [u8], u64>, Error> {
        let mut symbols = sections.symbols(LE, file, elf::SHT_SYMTAB)?;
        if symbols.is_empty() {
            symbols = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
        }
        let mut descriptors = HashMap::new();
        for symbol in symbols.iter().filter(|symbol| !symbol.is_undefined(LE)) {
            let is_function = symbol.st_type() == elf::STT_FUNC;
            if is_function || symbol.st_type() == elf::STT_OBJECT {
                let (name, address) = (symbols.symbol_name(LE, symbol)?, self.base.wrapping_add(symbol.st_value(LE)));
                if !is_function && !symbol.is_local() {
                    descriptors.insert(name, address);
                }
                let name = String::from_utf8_lossy(name).into_owned();
                self.symbols.push(NamedRange { name, address, size: symbol.st_size(LE), is_function });
            }
        }
        Ok(descriptors)
    }

    fn read_metadata(&mut self, note: &[u8], descriptors: &HashMap<&[u8], u64>) -> Result<(), Error> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(note);
        reader.set_max_depth(16);
        let all: Metadata = serde::Deserialize::deserialize(&mut reader)
            .map_err(|error| unloadable(format_args!("its metadata is malformed: {error}")))?;
        self.printf.extend(all.printf.into_owned());
        for metadata in all.kernels {
            let fault = |fault| unloadable(format_args!("the descriptor `{}` {fault}", metadata.symbol));
            let descriptor_address = *descriptors.get(metadata.symbol.as_bytes()).ok_or_else(|| fault("is missing"))?;
            let bytes = self.bytes_from(descriptor_address).and_then(<[u8]>::first_chunk);
            let bytes = bytes.filter(|_| descriptor_address % Descriptor::BYTES == 0);
            let descriptor = Descriptor::from_bytes(bytes.ok_or_else(|| fault("is misaligned or cut short"))?);
            let entry = descriptor_address.wrapping_add(descriptor.entry_offset());
            if !entry.is_multiple_of(ENTRY_ALIGN)
                || !self.segment_at(entry).is_some_and(|at| self.segments[at].executable)
            {
                return Err(fault("has an entry that is misaligned or outside the code"));
            }
            self.kernels.push(LoadedKernel { metadata, descriptor, descriptor_address, entry });
        }
        Ok(())
    }
}

fn read_segments(header: &Header, file: &[u8], base: u64) -> Result<Vec<Segment>, Error> {
    let (mut segments, mut end, mut stored) = (Vec::new(), 0, 0);
    for load in header.program_headers(LE, file)?.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD) {
        let bytes = load.data(LE, file).map_err(|_| unloadable("a segment runs past the end of the file"))?;
        let (start, size, flags) = (load.p_vaddr(LE), load.p_memsz(LE), load.p_flags(LE).0);
        stored += bytes.len();
        require(end <= start && stored <= file.len(), "its segments overlap or are out of order")?;
        require(bytes.len() as u64 <= size, "a segment holds more than its size")?;
        end = start.saturating_add(size);
        require(end <= MAX_IMAGE_BYTES, "its image is larger than 4 GiB")?;
        let (writable, executable) = (flags & elf::PF_W.0 != 0, flags & elf::PF_X.0 != 0);
        segments.push(Segment { address: base + start, size, bytes: bytes.to_vec(), writable, executable });
    }
    Ok(segments)
}
