//! Writes an object as a linked code object or as a relocatable one.
//!
//! Both come from one list of symbols and one of relocations. Linking applies the relative relocations and leaves the
//! loader only the pointers in data, so a module without those has no `.rela.dyn`, which tinygrad cannot load.

use gimli::write::RelocationTarget;
use object::elf;
use object::write::elf::{FileHeader, Rel, SectionHeader, Sym};

use crate::elf_file::{self, ElfFile, Strings, encoder};
use crate::metadata::{NOTE_OWNER, NOTE_TYPE};
use crate::{Area, Definition, Error, Image, Place, Relocation, RelocationKind, SymbolKind, Unlinked, Visibility};

/// A file under construction, with the index of each [`Area`]'s section, or 0 where it has none.
struct Writer {
    images: [Image; 4],
    file: ElfFile,
    areas: [u32; 4],
    /// The sections that have symbols of their own, which come first in the table.
    named_sections: Vec<u32>,
}

impl Unlinked<'_> {
    /// The code object, ready to load.
    pub fn link(mut self) -> Result<Vec<u8>, Error> {
        self.prepare_to_link()?;
        let mut writer = Writer::new(&mut self, elf::ET_DYN);
        let mut all: Vec<_> = self.symbols.iter().filter(|definition| definition.place.is_some()).collect();
        all.sort_by_key(|definition| definition.visibility == Visibility::Exported);
        let exported = &all[all.partition_point(|definition| definition.visibility != Visibility::Exported)..];
        let (encoder, chains) = (encoder(), exported.len() as u32 + 1);
        let pointers = self.relocations.iter().filter(|it| it.kind == RelocationKind::Absolute64).count();
        let pointer_bytes = pointers as u64 * encoder.rel_size(true);

        let [dynsym, dynstr] = writer.add_symbol_table(true, exported, 0);
        let mut buckets = Vec::new();
        let hash_of = |index: u32| Some(elf::hash(exported[index.checked_sub(1)? as usize].name.as_bytes()));
        encoder.hash_table(&mut buckets, chains, chains, hash_of);
        let hash = writer.file.add_bytes(".hash", encoder.hash_section_header(dynsym), buckets);
        let header =
            SectionHeader { sh_flags: elf::SHF_ALLOC, sh_link: dynsym, ..encoder.relocation_section_header(true) };
        let rela = (pointers > 0).then(|| writer.file.add(".rela.dyn", header, pointer_bytes));
        writer.add_areas([Area::ReadOnly, Area::Code], &all);
        let tags = if rela.is_some() { 9 } else { 6 };
        let dynamic = writer.file.add(".dynamic", encoder.dynamic_section_header(dynstr), tags * encoder.dyn_size());
        writer.add_areas([Area::Writable, Area::Zeros], &all);
        let debug = writer.add_debug_sections(&self);
        let locals = all.len() - exported.len();
        let [symtab, _] = writer.add_symbol_table(false, &all, locals);
        writer.file.place();

        writer.fill_symbol_table(dynsym, exported, 0);
        writer.fill_symbol_table(symtab, &all, locals);
        writer.apply_to_debug_sections(&self, &debug);
        let for_loader = writer.apply(&self);
        let file = &mut writer.file;
        let mut entries = vec![
            (elf::DT_SYMTAB, file.section(dynsym).header.sh_addr),
            (elf::DT_SYMENT, encoder.sym_size()),
            (elf::DT_STRTAB, file.section(dynstr).header.sh_addr),
            (elf::DT_STRSZ, file.section(dynstr).header.sh_size),
            (elf::DT_HASH, file.section(hash).header.sh_addr),
        ];
        if let Some(rela) = rela {
            let section = file.section(rela);
            section.bytes = for_loader;
            let address = section.header.sh_addr;
            entries.extend([
                (elf::DT_RELA, address),
                (elf::DT_RELASZ, pointer_bytes),
                (elf::DT_RELAENT, encoder.rel_size(true)),
            ]);
        }
        for (tag, value) in entries.into_iter().chain([(elf::DT_NULL, 0)]) {
            encoder.dynamic(&mut file.section(dynamic).bytes, tag, value).expect("any value fits a 64-bit file");
        }
        Ok(writer.file.write())
    }

    /// An object file for a linker.
    pub fn relocatable(mut self) -> Vec<u8> {
        let mut writer = Writer::new(&mut self, elf::ET_REL);
        let mut order: Vec<_> = (0..self.symbols.len()).collect();
        order.sort_by_key(|&index| self.symbols[index].visibility != Visibility::Local);
        let all: Vec<_> = order.iter().map(|&index| &self.symbols[index]).collect();
        let locals = all.partition_point(|definition| definition.visibility == Visibility::Local);
        writer.add_areas([Area::Code, Area::ReadOnly, Area::Writable, Area::Zeros], &all);
        writer.named_sections = writer.add_debug_sections(&self);
        let [symtab, _] = writer.add_symbol_table(false, &all, locals);
        writer.fill_symbol_table(symtab, &all, locals);

        let mut numbers = vec![0; order.len()];
        (1 + self.debug.len() as u32..).zip(order).for_each(|(number, index)| numbers[index] = number);
        for (area, name) in
            [(Area::Code, ".rela.text"), (Area::ReadOnly, ".rela.rodata"), (Area::Writable, ".rela.data")]
        {
            let mut bytes = Vec::new();
            for relocation in self.relocations.iter().filter(|relocation| relocation.place.area == area) {
                let Relocation { place, kind, symbol, addend } = *relocation;
                push_relocation(&mut bytes, place.offset, kind, numbers[symbol], addend);
            }
            writer.add_relocations(name, bytes, symtab, writer.areas[area as usize]);
        }
        for (section, index) in self.debug.iter().zip(writer.named_sections.clone()) {
            let mut bytes = Vec::new();
            for relocation in &section.relocations {
                let (kind, symbol) = match relocation.target {
                    RelocationTarget::Symbol(function) => (RelocationKind::Absolute64, numbers[function]),
                    RelocationTarget::Section(id) => {
                        let earlier = self.debug.iter().take_while(|other| other.id != id).count();
                        (RelocationKind::Absolute32, 1 + earlier as u32)
                    }
                };
                push_relocation(&mut bytes, relocation.offset as u64, kind, symbol, relocation.addend);
            }
            writer.add_relocations(&format!(".rela{}", section.id.name()), bytes, symtab, index);
        }
        writer.file.place();
        writer.file.write()
    }
}

fn push_relocation(table: &mut Vec<u8>, r_offset: u64, kind: RelocationKind, r_sym: u32, r_addend: i64) {
    encoder().relocation(table, true, &Rel { r_offset, r_sym, r_type: elf::RelocationType(kind as u32), r_addend });
}

fn note(metadata: &[u8]) -> Vec<u8> {
    let mut note = Vec::with_capacity(metadata.len() + 24);
    note.extend([NOTE_OWNER.len() as u32 + 1, metadata.len() as u32, NOTE_TYPE].into_iter().flat_map(u32::to_le_bytes));
    for part in [NOTE_OWNER, metadata] {
        note.extend_from_slice(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

impl Writer {
    /// Takes the images out of `object`.
    fn new(object: &mut Unlinked, e_type: elf::FileType) -> Writer {
        let mut file = ElfFile::new(FileHeader {
            os_abi: elf::OsAbi(elf_file::OS_ABI_AMDHSA),
            abi_version: object.version.abi(),
            e_type,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(object.target.elf_flags()),
        });
        let header =
            SectionHeader { sh_type: elf::SHT_NOTE, sh_flags: elf::SHF_ALLOC, sh_addralign: 4, ..Default::default() };
        if let Some(metadata) = &object.metadata {
            file.add_bytes(".note", header, note(metadata));
        }
        Writer { images: std::mem::take(&mut object.images), file, areas: [0; 4], named_sections: Vec::new() }
    }

    /// Adds a section for each of `areas` that has something in it.
    fn add_areas<const N: usize>(&mut self, areas: [Area; N], definitions: &[&Definition]) {
        for area in areas {
            let has_symbol = || definitions.iter().filter_map(|it| it.place).any(|place| place.area == area);
            if area != Area::Code && self.images[area as usize].size == 0 && !has_symbol() {
                continue;
            }
            let (name, sh_type, sh_flags) = match area {
                Area::ReadOnly => (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
                Area::Code => (".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
                Area::Writable => (".data", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
                Area::Zeros => (".bss", elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            };
            let image = std::mem::take(&mut self.images[area as usize]);
            let header = SectionHeader { sh_type, sh_flags, sh_addralign: image.align, ..Default::default() };
            let index = self.file.add(name, header, image.size);
            self.file.section(index).bytes = image.bytes;
            self.areas[area as usize] = index;
        }
    }

    fn add_debug_sections(&mut self, object: &Unlinked) -> Vec<u32> {
        let header = || SectionHeader { sh_type: elf::SHT_PROGBITS, sh_addralign: 1, ..Default::default() };
        object.debug.iter().map(|it| self.file.add_bytes(it.id.name(), header(), it.bytes.clone())).collect()
    }

    /// In a linked file each debug section starts at 0.
    fn apply_to_debug_sections(&mut self, object: &Unlinked, indices: &[u32]) {
        for (section, &index) in object.debug.iter().zip(indices) {
            for relocation in &section.relocations {
                let place = match relocation.target {
                    RelocationTarget::Symbol(function) => object.symbols[function].place,
                    RelocationTarget::Section(_) => None,
                };
                let value = place.map_or(0, |place| self.address(place)).wrapping_add_signed(relocation.addend);
                let size = relocation.size.into();
                self.file.section(index).bytes[relocation.offset..][..size]
                    .copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
    }

    /// Adds the relocations of a section, if it has any.
    fn add_relocations(&mut self, name: &str, table: Vec<u8>, symtab: u32, section: u32) {
        if !table.is_empty() {
            let mut header = encoder().relocation_section_header(true);
            (header.sh_flags, header.sh_link, header.sh_info) = (elf::SHF_INFO_LINK, symtab, section);
            self.file.add_bytes(name, header, table);
        }
    }

    /// Adds a symbol table, still empty, and its strings.
    fn add_symbol_table(&mut self, dynamic: bool, definitions: &[&Definition], locals: usize) -> [u32; 2] {
        let leading = 1 + self.named_sections.len();
        let (encoder, locals) = (encoder(), (leading + locals) as u32);
        let (size, mut strings) = ((leading + definitions.len()) as u64 * encoder.sym_size(), Strings::new());
        for definition in definitions {
            strings.add(&definition.name);
        }
        let (names, table_header, strings_header) = match dynamic {
            true => ([".dynsym", ".dynstr"], encoder.dynsym_section_header(0, locals), encoder.dynstr_section_header()),
            false => {
                ([".symtab", ".strtab"], encoder.symtab_section_header(0, locals), encoder.strtab_section_header())
            }
        };
        let table = self.file.add(names[0], table_header, size);
        let strings = self.file.add_bytes(names[1], strings_header, strings.0);
        self.file.section(table).header.sh_link = strings;
        [table, strings]
    }

    fn fill_symbol_table(&mut self, table: u32, definitions: &[&Definition], locals: usize) {
        let (mut bytes, mut st_name) = (Vec::with_capacity(self.file.section(table).header.sh_size as usize), 1);
        encoder().null_symbol(&mut bytes);
        for &section in &self.named_sections {
            let st_info = elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION);
            let (section, st_other, st_shndx) = (Some(section), elf::SymbolOther(0), elf::SHN_UNDEF);
            encoder()
                .symbol(&mut bytes, &Sym { section, st_name: 0, st_info, st_other, st_shndx, st_value: 0, st_size: 0 });
        }
        for (index, definition) in definitions.iter().enumerate() {
            let binding = match definition.is_weak {
                _ if index < locals => elf::STB_LOCAL,
                true => elf::STB_WEAK,
                false => elf::STB_GLOBAL,
            };
            let kind = match definition.kind {
                SymbolKind::Label => elf::STT_NOTYPE,
                SymbolKind::Function => elf::STT_FUNC,
                SymbolKind::Data => elf::STT_OBJECT,
            };
            let visibility = match definition.visibility {
                Visibility::Local => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Exported if definition.place.is_none() => elf::STV_DEFAULT,
                Visibility::Exported => elf::STV_PROTECTED,
            };
            let symbol = Sym {
                section: definition.place.map(|place| self.areas[place.area as usize]),
                st_name,
                st_info: elf::SymbolInfo::new(binding, kind),
                st_other: elf::SymbolOther(0).with_visibility(visibility),
                st_shndx: elf::SHN_UNDEF,
                st_value: definition.place.map_or(0, |place| self.address(place)),
                st_size: definition.size,
            };
            encoder().symbol(&mut bytes, &symbol);
            st_name += definition.name.len() as u32 + 1;
        }
        self.file.section(table).bytes = bytes;
    }

    fn address(&mut self, place: Place) -> u64 {
        self.file.section(self.areas[place.area as usize]).header.sh_addr + place.offset
    }

    /// Applies the relative relocations, and returns a table of the rest.
    fn apply(&mut self, object: &Unlinked) -> Vec<u8> {
        let mut for_loader = Vec::new();
        for &Relocation { place, kind, symbol, addend } in &object.relocations {
            let there = object.symbols[symbol].place.map_or(0, |place| self.address(place));
            let (here, there) = (self.address(place), there.wrapping_add_signed(addend));
            let distance = there.wrapping_sub(here).to_le_bytes();
            let value = match kind {
                RelocationKind::Relative32 | RelocationKind::Relative32Low => &distance[..4],
                RelocationKind::Relative32High => &distance[4..],
                RelocationKind::Relative64 => &distance[..],
                _ => {
                    push_relocation(&mut for_loader, here, RelocationKind::Loaded64, 0, there as i64);
                    continue;
                }
            };
            let bytes = &mut self.file.section(self.areas[place.area as usize]).bytes;
            bytes[place.offset as usize..][..value.len()].copy_from_slice(value);
        }
        for_loader
    }
}
