//! An ELF file as a list of sections: gives them addresses and writes them with their headers.

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader};
use object::{LittleEndian, elf};

pub(crate) const OS_ABI_AMDHSA: u8 = 64;

const PAGE: u64 = 0x1000;
/// Three to load, and one each for `.dynamic` and `.note`.
const SEGMENTS: u32 = 5;

pub(crate) fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, true, elf::EM_AMDGPU)
}

/// A string table under construction.
pub(crate) struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Strings {
        let mut bytes = Vec::with_capacity(128);
        bytes.push(0);
        Strings(bytes)
    }

    pub fn add(&mut self, text: &str) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(0);
        offset
    }
}

pub(crate) struct Section {
    pub header: SectionHeader,
    pub bytes: Vec<u8>,
}

impl Section {
    fn segment_flags(&self) -> Option<elf::ProgramFlags> {
        let has = |flag: elf::SectionFlags| self.header.sh_flags.0 & flag.0 != 0;
        match () {
            _ if !has(elf::SHF_ALLOC) => None,
            _ if has(elf::SHF_EXECINSTR) => Some(elf::PF_R | elf::PF_X),
            _ if has(elf::SHF_WRITE) => Some(elf::PF_R | elf::PF_W),
            _ => Some(elf::PF_R),
        }
    }

    fn file_size(&self) -> u64 {
        if self.header.sh_type == elf::SHT_NOBITS { 0 } else { self.header.sh_size }
    }
}

pub(crate) struct ElfFile {
    header: FileHeader,
    /// Without the null section, so section `n` is at `n - 1`.
    sections: Vec<Section>,
    names: Strings,
    segments: Vec<ProgramHeader>,
    size: u64,
}

impl ElfFile {
    pub fn new(header: FileHeader) -> ElfFile {
        ElfFile { header, sections: Vec::with_capacity(16), names: Strings::new(), segments: Vec::new(), size: 0 }
    }

    /// Adds a section of `size` bytes and returns its index. Sections are added by segment: read-only, code, writable.
    pub fn add(&mut self, name: &str, header: SectionHeader, size: u64) -> u32 {
        let header = SectionHeader { sh_name: self.names.add(name), sh_size: size, ..header };
        self.sections.push(Section { header, bytes: Vec::new() });
        self.sections.len() as u32
    }

    pub fn add_bytes(&mut self, name: &str, header: SectionHeader, bytes: Vec<u8>) -> u32 {
        let index = self.add(name, header, bytes.len() as u64);
        self.section(index).bytes = bytes;
        index
    }

    pub fn section(&mut self, index: u32) -> &mut Section {
        &mut self.sections[index as usize - 1]
    }

    /// Gives each section its offset, and in a linked file its address. No section may be added afterwards.
    pub fn place(&mut self) {
        let names = self.add(".shstrtab", encoder().strtab_section_header(), 0);
        let bytes = std::mem::take(&mut self.names.0);
        self.section(names).header.sh_size = bytes.len() as u64;
        self.section(names).bytes = bytes;

        let linked = self.header.e_type == elf::ET_DYN;
        let segment_align = self.sections.iter().map(|section| section.header.sh_addralign).fold(PAGE, u64::max);
        let mut offset = encoder().file_header_size();
        offset += if linked { u64::from(SEGMENTS) * encoder().program_header_size() } else { 0 };
        for section in &mut self.sections {
            let start = offset.next_multiple_of(section.header.sh_addralign.max(1));
            section.header.sh_offset = start;
            offset = start + section.file_size();
            let Some(flags) = section.segment_flags().filter(|_| linked) else { continue };
            if self.segments.last().is_none_or(|segment| segment.p_flags != flags) {
                // Each segment is shifted by one more page, so that no page has two kinds of protection.
                let (p_offset, shift) = match self.segments.len() as u64 {
                    0 => (0, 0),
                    earlier => (start, earlier * segment_align),
                };
                self.segments.push(segment(elf::PT_LOAD, flags, p_offset, p_offset + shift, 0, segment_align));
            }
            let load = self.segments.last_mut().expect("one was just pushed");
            section.header.sh_addr = load.p_vaddr + (start - load.p_offset);
            load.p_filesz = offset - load.p_offset;
            load.p_memsz = section.header.sh_addr + section.header.sh_size - load.p_vaddr;
        }
        for (kind, section_type) in [(elf::PT_DYNAMIC, elf::SHT_DYNAMIC), (elf::PT_NOTE, elf::SHT_NOTE)] {
            for section in self.sections.iter().filter(|section| linked && section.header.sh_type == section_type) {
                let (header, flags) = (&section.header, section.segment_flags().unwrap_or(elf::PF_R));
                self.segments.push(segment(
                    kind,
                    flags,
                    header.sh_offset,
                    header.sh_addr,
                    header.sh_size,
                    header.sh_addralign,
                ));
            }
        }
        self.size = offset.next_multiple_of(8);
    }

    pub fn write(self) -> Vec<u8> {
        let (encoder, count) = (encoder(), self.sections.len() as u32);
        let layout = FileHeaderLayout {
            e_phoff: if self.segments.is_empty() { 0 } else { encoder.file_header_size() },
            segment_num: self.segments.len() as u32,
            e_shoff: self.size,
            section_num: count + 1,
            shstrtab_index: count,
        };
        let mut file = Vec::with_capacity((self.size + u64::from(count + 1) * encoder.section_header_size()) as usize);
        encoder.file_header(&mut file, &self.header, &layout).expect("a few sections fit the header");
        self.segments.iter().for_each(|segment| encoder.program_header(&mut file, segment));
        for section in &self.sections {
            debug_assert_eq!(section.bytes.len() as u64, section.file_size());
            file.resize(section.header.sh_offset as usize, 0);
            file.extend_from_slice(&section.bytes);
        }
        file.resize(self.size as usize, 0);
        encoder.null_section_header(&mut file, &layout);
        self.sections.iter().for_each(|section| encoder.section_header(&mut file, &section.header));
        file
    }
}

fn segment(
    kind: elf::ProgramType,
    flags: elf::ProgramFlags,
    offset: u64,
    address: u64,
    size: u64,
    align: u64,
) -> ProgramHeader {
    ProgramHeader {
        p_type: kind,
        p_flags: flags,
        p_offset: offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align: align,
    }
}
