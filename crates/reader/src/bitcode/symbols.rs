//! Functions, variables and aliases. Each stays a record until it is needed, so a library costs only what is used.

use wavelift_ir::{Attributes, Contents, Error, Function, Global, Linkage, Param, Type, Value};

use super::codes::{self, module as code};
use super::instructions::align;
use super::stream::{Extent, Fields, damaged};
use super::values::Slot;
use super::{Reader, attributes};
use crate::build::{Callee, Name, Result, VARIADIC, apply_attributes, is_kernel_convention, types};

pub struct SymbolRecord<'a> {
    pub name: Name<'a>,
    /// Of its address.
    ty: Type,
    linkage: u64,
    visibility: u64,
    kind: Kind<'a>,
    /// Whether it has been queued for building.
    is_needed: bool,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Function {
        signature: u64,
        convention: u64,
        attributes: u64,
        is_optimised: bool,
        body: Option<Extent<'a>>,
    },
    /// With its meaning, once it has been called.
    Intrinsic(Option<Callee>),
    Variable {
        ty: u64,
        is_constant: bool,
        initializer: Option<u64>,
        align: u64,
        is_externally_initialized: bool,
    },
    Alias {
        target: u64,
    },
}

impl<'a> SymbolRecord<'a> {
    pub fn is_definition(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Function { body: Some(_), .. } | Variable { initializer: Some(_), .. } | Alias { .. })
    }

    pub fn is_internal(&self) -> bool {
        codes::linkage(self.linkage) == Linkage::Internal
    }

    pub fn set_body(&mut self, extent: Extent<'a>) {
        if let Kind::Function { body, .. } = &mut self.kind {
            *body = Some(extent);
        }
    }
}

impl<'a> Reader<'a> {
    /// Notes a symbol, and says whether a function's block belongs to it.
    pub(super) fn read_symbol(&mut self, code: u64, fields: &[u64], strings: &'a [u8]) -> Result<bool> {
        let mut fields = Fields(fields);
        let [start, length] = fields.array()?;
        let name = match strings.get(start as usize..).and_then(|rest| rest.get(..length as usize)) {
            None => return damaged("a symbol's name lies outside the string table"),
            Some([]) => Name::Number(self.symbols.len() as u32),
            Some(name) => Name::Word(name),
        };
        let mut has_body = false;
        let (kind, space, linkage, visibility) = match code {
            code::FUNCTION => {
                let [signature, convention, is_declaration, linkage, attributes, _, _, visibility] = fields.array()?;
                has_body = is_declaration == 0;
                let is_intrinsic = !has_body && matches!(name, Name::Word(name) if name.starts_with(b"llvm."));
                let [_, unnamed_address] = [(); 2].map(|()| fields.optional());
                let is_optimised = unnamed_address != 0;
                let function = Kind::Function { signature, convention, attributes, is_optimised, body: None };
                (if is_intrinsic { Kind::Intrinsic(None) } else { function }, 0, linkage, visibility)
            }
            code::VARIABLE => {
                let [ty, packed, initializer, linkage, align, _] = fields.array()?;
                let [visibility, is_thread_local, _, external] = [(); 4].map(|()| fields.optional());
                if is_thread_local != 0 {
                    return Err(Error::new(0, format!("`@{name}` is thread-local, which is not supported")));
                }
                let (is_constant, initializer) = (packed & 1 == 1, initializer.checked_sub(1));
                let is_externally_initialized = external != 0;
                let kind = Kind::Variable { ty, is_constant, initializer, align, is_externally_initialized };
                (kind, packed >> 2, linkage, visibility)
            }
            _ => {
                let [_, space, target, linkage, visibility] = fields.array()?;
                (Kind::Alias { target }, space, linkage, visibility)
            }
        };
        let ty = types::pointer(space).map_err(|fault| Error::new(0, fault))?;
        self.values.slots.push(Slot::Symbol(self.symbols.len()));
        self.symbols.push(SymbolRecord { name, ty, linkage, visibility, kind, is_needed: false });
        Ok(has_body)
    }

    pub(super) fn need(&mut self, index: usize) {
        if !std::mem::replace(&mut self.symbols[index].is_needed, true) {
            self.queue.push_back(index);
        }
    }

    pub(super) fn address(&mut self, index: usize) -> Value {
        self.need(index);
        let SymbolRecord { name, ty, .. } = self.symbols[index];
        self.builder.address(&mut self.function, name, ty)
    }

    /// What a call of the symbol means, if it is an intrinsic.
    pub(super) fn intrinsic(&mut self, index: usize) -> Result<Option<Callee>> {
        let SymbolRecord { name, kind: Kind::Intrinsic(meaning), .. } = &mut self.symbols[index] else {
            return Ok(None);
        };
        if meaning.is_none() {
            *meaning = Some(Callee::named(&name.to_string()).or_else(|fault| self.function.fault(fault))?);
        }
        Ok(*meaning)
    }

    /// Adds a symbol to the module, which queues those that it uses.
    pub(super) fn build_symbol(&mut self, index: usize) -> Result<()> {
        let SymbolRecord { name: key, ty: pointer, linkage, visibility, kind, .. } = self.symbols[index];
        let (name, linkage, visibility) = (key.symbol(), codes::linkage(linkage), codes::visibility(visibility));
        let line = self.lines.start_symbol(&name);
        self.function.line = line;
        match kind {
            Kind::Intrinsic(_) => Ok(()),
            Kind::Alias { target } => {
                let target = self.constant(target, 0)?;
                self.builder.add_alias(key, target, linkage, line)
            }
            Kind::Variable { ty, is_constant, initializer, align: aligned, is_externally_initialized } => {
                let ty = self.types.value_type(ty)?;
                let initializer = initializer.map(|number| self.constant(number, 0)).transpose()?;
                if initializer.is_some_and(|value| self.function.body.ty(value) != ty) {
                    return damaged("an initialiser does not fit its variable");
                }
                let aggregates = &self.builder.module.aggregates;
                let global = Global {
                    name,
                    line,
                    linkage,
                    visibility,
                    space: pointer.address_space(),
                    size: aggregates.size(ty),
                    align: if aligned == 0 { aggregates.align(ty) } else { align(aligned)? },
                    is_constant,
                    is_externally_initialized,
                    contents: Contents::External,
                };
                self.builder.add_global(key, global, initializer)
            }
            Kind::Function { signature, convention, attributes: list, is_optimised, body } => {
                let signature = self.types.signature(signature)?;
                if signature.is_variadic && body.is_some() {
                    return self.function.fault(VARIADIC);
                }
                let is_kernel = is_kernel_convention(&codes::convention(convention));
                let params = signature.params.iter().map(|&ty| self.types.value_type(ty).map(Param::new));
                let mut function = Function {
                    name,
                    line,
                    linkage,
                    visibility,
                    is_kernel: is_kernel.or_else(|fault| self.function.fault(fault))?,
                    params: params.collect::<Result<_>>()?,
                    result: self.types.get(signature.result)?,
                    attributes: Attributes::default(),
                    body: None,
                };
                self.apply_attribute_list(&mut function, list)?;
                let index = self.builder.add_function(key, function)?;
                body.map_or(Ok(()), |extent| self.read_body(index, extent, is_optimised))
            }
        }
    }

    fn apply_attribute_list(&self, function: &mut Function, list: u64) -> Result<()> {
        for group in self.attributes.list(list) {
            if let Some(param) = function.params.get_mut((group.place as usize).wrapping_sub(1)) {
                group.apply(param, &self.types, &self.builder.module.aggregates)?;
            }
        }
        let own = self.attributes.list(list).filter(|group| group.place == attributes::FUNCTION);
        apply_attributes(function, own.flat_map(|group| &group.spelled))
    }
}
