//! Checks a module, and places its functions, descriptors and data in four sections.
//!
//! The first descriptor is at the start of `.rodata`, where tinygrad's loader expects it.

use wavelift_isa::{Op, Target};

use crate::descriptor::check_limits;
use crate::{Contents, Data, Descriptor, Error, Module, Symbol};

/// What fills the gaps in code.
pub const S_NOP: u32 = 0xBF80_0000;
const S_CODE_END: u32 = 0xBF9F_0000;

/// The most that a file holds of one variable, and the most that a variable may be aligned.
pub const MAX_STORED_BYTES: u64 = 1 << 30;
pub const MAX_ZERO_BYTES: u64 = 1 << 40;
pub const MAX_ALIGN: u64 = 1 << 20;

/// One of the four sections that an object has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    ReadOnly,
    Code,
    Writable,
    Zeros,
}

impl Area {
    pub(crate) fn of(data: &Data) -> Area {
        match &data.contents {
            // The loader writes the pointers, even those of a constant.
            contents if !data.writable && contents.pointers().is_empty() => Area::ReadOnly,
            Contents::Zeros(_) => Area::Zeros,
            Contents::Bytes { .. } => Area::Writable,
        }
    }
}

/// What must follow the code, because instruction prefetch runs off its end.
pub(crate) struct CodePadding {
    pub align: u64,
    pub word: u32,
    pub bytes: u64,
}

impl CodePadding {
    pub fn of(target: &Target) -> CodePadding {
        let word = if target.supports(Op::S_CODE_END) { S_CODE_END } else { S_NOP };
        CodePadding {
            align: target.processor.cache_line_bytes.into(),
            word,
            bytes: target.processor.prefetch_bytes.into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub area: Area,
    pub offset: u64,
}

/// The contents of a section.
#[derive(Debug, Default)]
pub struct Image {
    /// Empty for [`Area::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
}

impl Image {
    /// Grows `size` alone, and returns where the new room starts.
    pub fn reserve(&mut self, align: u64, size: u64) -> u64 {
        let offset = self.size.next_multiple_of(align);
        self.size = offset + size;
        self.align = self.align.max(align);
        offset
    }

    fn fill_code(&mut self, end: u64, word: u32) {
        while (self.bytes.len() as u64) < end {
            self.bytes.extend(word.to_le_bytes());
        }
    }
}

pub(crate) struct Layout {
    /// By [`Area`].
    pub images: [Image; 4],
    functions: Vec<u64>,
    data: Vec<Place>,
}

impl Layout {
    pub fn new(module: &Module) -> Result<Layout, Error> {
        module.check()?;
        let mut images: [Image; 4] = Default::default();
        let functions = place_code(module, &mut images[Area::Code as usize]);
        for (_, function, kernel) in module.kernels() {
            let image = &mut images[Area::ReadOnly as usize];
            image.reserve(Descriptor::BYTES, Descriptor::BYTES);
            image.bytes.extend(Descriptor::new(&module.target, function, kernel).bytes());
        }
        let place_data = |data: &Data| {
            let area = Area::of(data);
            let image = &mut images[area as usize];
            let offset = image.reserve(data.align, data.contents.size());
            if area != Area::Zeros {
                image.bytes.resize(image.size as usize, 0);
            }
            if let Contents::Bytes { bytes, pointers } = &data.contents {
                let stored = &mut image.bytes[offset as usize..];
                stored.copy_from_slice(bytes);
                pointers.iter().for_each(|pointer| stored[pointer.offset as usize..][..8].fill(0));
            }
            Place { area, offset }
        };
        let data = module.data.iter().map(place_data).collect();
        Ok(Layout { images, functions, data })
    }

    pub fn place(&self, symbol: Symbol) -> Place {
        match symbol {
            Symbol::Function(index) => Place { area: Area::Code, offset: self.functions[index as usize] },
            Symbol::Data(index) => self.data[index as usize],
        }
    }

    /// The place of the `nth` kernel's descriptor.
    pub fn descriptor(nth: usize) -> Place {
        Place { area: Area::ReadOnly, offset: nth as u64 * Descriptor::BYTES }
    }
}

fn place_code(module: &Module, image: &mut Image) -> Vec<u64> {
    let padding = CodePadding::of(&module.target);
    let most: u64 = module.functions.iter().map(|function| function.code.len() as u64 + function.align()).sum();
    image.bytes.reserve((most + padding.align + padding.bytes) as usize);
    let mut offsets = Vec::with_capacity(module.functions.len());
    for function in &module.functions {
        let offset = image.reserve(function.align(), function.code.len() as u64);
        image.fill_code(offset, S_NOP);
        image.bytes.extend_from_slice(&function.code);
        function
            .fixups
            .iter()
            .for_each(|fixup| image.bytes[(offset + u64::from(fixup.offset)) as usize..][..4].fill(0));
        offsets.push(offset);
    }
    image.reserve(padding.align, padding.bytes);
    image.fill_code(image.size, padding.word);
    offsets
}

impl Module {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let exists = |symbol| match symbol {
            Symbol::Function(index) => (index as usize) < self.functions.len(),
            Symbol::Data(index) => (index as usize) < self.data.len(),
        };
        let require = |holds: bool, name: &str, fault| {
            if holds { Ok(()) } else { Err(Error::Invalid { name: name.into(), fault }) }
        };
        let names = self.functions.iter().map(|function| &function.name).chain(self.data.iter().map(|data| &data.name));
        for (name, index) in &self.aliases {
            require(*index < self.data.len(), name, "refers to a symbol that is not in the module")?;
        }
        for name in names.chain(self.aliases.iter().map(|alias| &alias.0)) {
            require(!name.is_empty() && !name.contains('\0'), name, "cannot be the name of a symbol")?;
        }
        for function in &self.functions {
            let (name, size) = (&function.name, function.code.len());
            require(size % 4 == 0, name, "is not a whole number of dwords")?;
            for fixup in &function.fixups {
                require(fixup.offset as usize + 4 <= size, name, "has a fixup outside its code")?;
                require(exists(fixup.symbol), name, "refers to a symbol that is not in the module")?;
            }
            function.kernel.iter().try_for_each(|kernel| check_limits(&self.target, name, kernel))?;
        }
        for data in &self.data {
            let (name, size) = (&data.name, data.contents.size());
            require(data.align.is_power_of_two(), name, "has an alignment that is not a power of two")?;
            let max_size = if Area::of(data) == Area::Zeros { MAX_ZERO_BYTES } else { MAX_STORED_BYTES };
            for (what, needed, limit) in [("bytes", size, max_size), ("bytes of alignment", data.align, MAX_ALIGN)] {
                if needed > limit {
                    return Err(Error::Limit { name: name.clone(), what, needed, limit });
                }
            }
            let mut free = 0;
            for pointer in data.contents.pointers() {
                let fits = free <= pointer.offset && pointer.offset.saturating_add(8) <= size;
                require(fits, name, "has pointers that overlap, are out of order or lie outside it")?;
                require(exists(pointer.symbol), name, "refers to a symbol that is not in the module")?;
                free = pointer.offset + 8;
            }
        }
        Ok(())
    }
}
