//! Chooses the variables that go in the code object, and gives the IR's symbols their numbers there.

use wavelift_ir::{self as ir, AddressSpace, Error, Global, Linkage, Module};
use wavelift_object::{Contents, Data, Pointer, Symbol, Visibility};

pub struct Symbols<'a> {
    module: &'a Module,
    /// By index in the module.
    functions: Vec<Option<u32>>,
    globals: Vec<Option<u32>>,
    /// The globals that have a number, in its order.
    chosen: Vec<&'a Global>,
}

fn is_in_memory(global: &Global) -> bool {
    matches!(
        global.space,
        AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT | AddressSpace::FLAT
    )
}

impl<'a> Symbols<'a> {
    /// `compiled` lists the functions that the code object has, by index in the module.
    pub fn new(module: &'a Module, compiled: impl Iterator<Item = usize>) -> Result<Self, Error> {
        let (mut functions, globals) = (vec![None; module.functions.len()], vec![None; module.globals.len()]);
        compiled.zip(0..).for_each(|(index, number)| functions[index] = Some(number));
        let mut symbols = Symbols { module, functions, globals, chosen: Vec::new() };
        for (index, global) in (0..).zip(&module.globals) {
            let is_defined = global.contents != ir::Contents::External;
            if is_defined && is_in_memory(global) && !global.linkage.is_discardable() {
                symbols.resolve(ir::Symbol::Global(index), &global.name, global.line)?;
            }
        }
        Ok(symbols)
    }

    /// The symbol's number. `user` and `line` say who refers to it.
    pub fn resolve(&mut self, symbol: ir::Symbol, user: &str, line: u32) -> Result<Symbol, Error> {
        let refusal =
            |fault| Error::new(line, format!("`{user}` refers to `{}`, {fault}", self.module.symbol_name(symbol)));
        let index = match symbol {
            ir::Symbol::Global(index) => index as usize,
            ir::Symbol::Function(index) => {
                let function = &self.module.functions[index as usize];
                let fault =
                    if function.body.is_some() { "whose address cannot be taken" } else { "which is not defined" };
                return self.functions[index as usize].map(Symbol::Function).ok_or_else(|| refusal(fault));
            }
        };
        let global = &self.module.globals[index];
        if global.contents == ir::Contents::External {
            return Err(refusal("which is not defined"));
        } else if !is_in_memory(global) {
            return Err(refusal("which has no address in global memory"));
        }
        Ok(Symbol::Data(*self.globals[index].get_or_insert_with(|| {
            self.chosen.push(global);
            self.chosen.len() as u32 - 1
        })))
    }

    /// The variables that were referred to, and those that they refer to.
    pub fn into_data(mut self) -> Result<Vec<Data>, Error> {
        let mut data = Vec::new();
        while let Some(&global) = self.chosen.get(data.len()) {
            data.push(Data {
                name: global.name.clone(),
                visibility: visibility(global.linkage, global.visibility),
                writable: !global.is_constant,
                align: global.align.max(1).into(),
                contents: self.contents(global)?,
            });
        }
        Ok(data)
    }

    fn contents(&mut self, global: &Global) -> Result<Contents, Error> {
        let ir::Contents::Data { bytes, relocations } = &global.contents else {
            return Ok(Contents::Zeros(global.size));
        };
        if relocations.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Ok(Contents::Zeros(global.size));
        }
        let mut pointers = Vec::new();
        for relocation in relocations {
            if relocation.space.pointer_bits() != 64 {
                return Err(Error::new(
                    global.line,
                    format!("`{}` holds an address that is not 64 bits wide", global.name),
                ));
            }
            let symbol = self.resolve(relocation.symbol, &global.name, global.line)?;
            pointers.push(Pointer { offset: relocation.offset, symbol, addend: relocation.addend });
        }
        let mut bytes = bytes.clone();
        bytes.resize(global.size as usize, 0);
        Ok(Contents::Bytes { bytes, pointers })
    }
}

pub fn visibility(linkage: Linkage, visibility: ir::Visibility) -> Visibility {
    match (linkage, visibility) {
        (Linkage::Internal, _) => Visibility::Local,
        (_, ir::Visibility::Hidden) => Visibility::Hidden,
        _ => Visibility::Exported,
    }
}
