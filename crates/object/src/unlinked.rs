//! The bytes, symbols and relocations of an object: what a [`Module`] and an assembly file both come down to.

use std::borrow::Cow;

use wavelift_isa::Target;

use crate::layout::Layout;
use crate::metadata::descriptor_name;
use crate::{Area, DebugSection, Descriptor, Error, Half, Image, Module, Place, Symbol, Version, Visibility};

/// An object before it is written. Every place in it must lie in the stored bytes of its image, symbols' apart.
#[derive(Debug)]
pub struct Unlinked<'a> {
    pub target: Target,
    pub version: Version,
    /// By [`Area`].
    pub images: [Image; 4],
    pub symbols: Vec<Definition<'a>>,
    pub relocations: Vec<Relocation>,
    /// The contents of the metadata note.
    pub metadata: Option<Vec<u8>>,
    pub debug: Vec<DebugSection>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Label,
    Function,
    Data,
}

#[derive(Clone, Debug)]
pub struct Definition<'a> {
    pub name: Cow<'a, str>,
    pub kind: SymbolKind,
    /// None if another object must define it.
    pub place: Option<Place>,
    pub size: u64,
    pub visibility: Visibility,
    /// A linker may prefer another object's definition.
    pub is_weak: bool,
}

/// By its number in ELF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Absolute32Low = 1,
    Absolute32High = 2,
    Absolute64 = 3,
    Relative32 = 4,
    Relative64 = 5,
    Absolute32 = 6,
    /// Of the distance to a slot that holds the symbol's address.
    Slot32Low = 8,
    Slot32High = 9,
    Relative32Low = 10,
    Relative32High = 11,
    /// The load address plus the addend.
    Loaded64 = 13,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub place: Place,
    pub kind: RelocationKind,
    /// An index into [`Unlinked::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

impl Module {
    /// The code object, ready to load.
    pub fn link(&self) -> Result<Vec<u8>, Error> {
        self.unlinked()?.link()
    }

    /// An object file for a linker.
    pub fn relocatable(&self) -> Result<Vec<u8>, Error> {
        Ok(self.unlinked()?.relocatable())
    }

    fn unlinked(&self) -> Result<Unlinked<'_>, Error> {
        let layout = Layout::new(self)?;
        let (symbols, relocations) = (self.definitions(&layout), self.relocations(&layout));
        let (target, version, metadata) = (self.target, self.version, Some(self.metadata()));
        let functions = &symbols[..self.functions.len()];
        let span = functions.iter().filter_map(|it| Some(it.place?.offset + it.size)).max().unwrap_or(0);
        let debug = self.lines.sections(functions.iter().map(|function| function.size), span);
        Ok(Unlinked { target, version, images: layout.images, symbols, relocations, metadata, debug })
    }

    /// The functions, the data, the descriptors and then the aliases.
    fn definitions(&self, layout: &Layout) -> Vec<Definition<'_>> {
        let define = |name, place: Place, size, visibility| {
            let kind = if place.area == Area::Code { SymbolKind::Function } else { SymbolKind::Data };
            Definition { name, kind, place: Some(place), size, visibility, is_weak: false }
        };
        let functions = (0..).zip(&self.functions).map(|(index, function)| {
            let place = layout.place(Symbol::Function(index));
            define(Cow::from(&function.name), place, function.code.len() as u64, function.visibility())
        });
        let data = (0..).zip(&self.data).map(|(index, data)| {
            define(Cow::from(&data.name), layout.place(Symbol::Data(index)), data.contents.size(), data.visibility)
        });
        let descriptors = self.kernels().enumerate().map(|(nth, (_, function, _))| {
            define(descriptor_name(function).into(), Layout::descriptor(nth), Descriptor::BYTES, Visibility::Exported)
        });
        let aliases = self.aliases.iter().map(|&(ref name, index)| {
            define(
                name.into(),
                layout.place(Symbol::Data(index as u32)),
                self.data[index].contents.size(),
                Visibility::Exported,
            )
        });
        functions.chain(data).chain(descriptors).chain(aliases).collect()
    }

    fn relocations(&self, layout: &Layout) -> Vec<Relocation> {
        let mut all = Vec::new();
        let mut add = |owner: Place, offset, kind, symbol, addend| {
            let symbol = match symbol {
                Symbol::Function(index) => index as usize,
                Symbol::Data(index) => self.functions.len() + index as usize,
            };
            all.push(Relocation { place: Place { offset: owner.offset + offset, ..owner }, kind, symbol, addend });
        };
        for (index, function) in (0..).zip(&self.functions) {
            for fixup in &function.fixups {
                let kind = match fixup.half {
                    Half::Low => RelocationKind::Relative32Low,
                    Half::High => RelocationKind::Relative32High,
                };
                add(layout.place(Symbol::Function(index)), fixup.offset.into(), kind, fixup.symbol, fixup.addend);
            }
        }
        for (nth, (index, ..)) in self.kernels().enumerate() {
            let (field, entry) = (Descriptor::ENTRY_FIELD, Symbol::Function(index as u32));
            add(Layout::descriptor(nth), field, RelocationKind::Relative64, entry, field as i64);
        }
        for (index, data) in (0..).zip(&self.data) {
            let place = layout.place(Symbol::Data(index));
            for pointer in data.contents.pointers() {
                add(place, pointer.offset, RelocationKind::Absolute64, pointer.symbol, pointer.addend);
            }
        }
        all
    }
}

impl Unlinked<'_> {
    /// Leaves only relocations that linking or the loader can apply: distances, and pointers in writable data.
    pub(crate) fn prepare_to_link(&mut self) -> Result<(), Error> {
        let mut slots = vec![None; self.symbols.len()];
        for index in 0..self.relocations.len() {
            let Relocation { place, kind, symbol, .. } = self.relocations[index];
            let invalid = |fault| Err(Error::Invalid { name: self.symbols[symbol].name.to_string(), fault });
            let direct = match kind {
                _ if self.symbols[symbol].place.is_none() => return invalid("is used but not defined"),
                RelocationKind::Slot32Low => RelocationKind::Relative32Low,
                RelocationKind::Slot32High => RelocationKind::Relative32High,
                RelocationKind::Absolute64 if place.area == Area::Writable => continue,
                RelocationKind::Relative32 | RelocationKind::Relative64 => continue,
                RelocationKind::Relative32Low | RelocationKind::Relative32High => continue,
                _ => return invalid("has no address until it is loaded, which only 8 bytes of data can receive"),
            };
            let slot = *slots[symbol].get_or_insert_with(|| self.add_slot(symbol));
            (self.relocations[index].kind, self.relocations[index].symbol) = (direct, slot);
        }
        Ok(())
    }

    /// Adds a variable that holds the address of `symbol`, and returns its own symbol.
    fn add_slot(&mut self, symbol: usize) -> usize {
        let image = &mut self.images[Area::Writable as usize];
        let place = Place { area: Area::Writable, offset: image.reserve(8, 8) };
        image.bytes.resize(image.size as usize, 0);
        self.relocations.push(Relocation { place, kind: RelocationKind::Absolute64, symbol, addend: 0 });
        self.symbols.push(Definition {
            name: format!("{}.address", self.symbols[symbol].name).into(),
            kind: SymbolKind::Data,
            place: Some(place),
            size: 8,
            visibility: Visibility::Local,
            is_weak: false,
        });
        self.symbols.len() - 1
    }
}
