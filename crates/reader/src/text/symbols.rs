//! Reads functions, global variables and aliases.

use smallvec::SmallVec;
use wavelift_ir::{AddressSpace, Attributes, Contents, Function, Global, Linkage, Param, Type, Visibility};

use super::Parser;
use super::cursor::text;
use super::names::Name;
use crate::build::{FunctionBuilder, Result, VARIADIC};

/// The keywords with which the description of a symbol starts.
#[derive(Default)]
struct Binding {
    linkage: Linkage,
    visibility: Visibility,
    is_declaration: bool,
}

impl<'a> Parser<'a> {
    fn binding(&mut self) -> Binding {
        let mut binding = Binding::default();
        loop {
            match self.cursor.peek_word() {
                b"private" | b"internal" => binding.linkage = Linkage::Internal,
                b"weak" | b"weak_odr" | b"common" => binding.linkage = Linkage::Weak,
                b"linkonce" | b"linkonce_odr" | b"available_externally" => binding.linkage = Linkage::LinkOnce,
                b"extern_weak" => (binding.linkage, binding.is_declaration) = (Linkage::Weak, true),
                b"external" => binding.is_declaration = true,
                b"hidden" => binding.visibility = Visibility::Hidden,
                b"protected" => binding.visibility = Visibility::Protected,
                b"appending"
                | b"default"
                | b"dso_local"
                | b"dso_preemptable"
                | b"unnamed_addr"
                | b"local_unnamed_addr" => {}
                _ => return binding,
            }
            self.cursor.word();
        }
    }

    /// What follows `define` or `declare`.
    pub fn function(&mut self, is_definition: bool, line: u32) -> Result<()> {
        while self.cursor.peek() == b'!' {
            self.cursor.name(b'!').and_then(|_| self.skip_node())?;
        }
        let Binding { linkage, visibility, .. } = self.binding();
        let is_kernel = self.calling_convention()?;
        self.param_attributes(&mut Param::new(Type::VOID))?;
        let (result, name) = (self.ty()?, self.cursor.name(b'@')?);
        if name.starts_with(b"llvm.") && !is_definition {
            // Each call says all that there is to know of an intrinsic.
            self.cursor.skip_brackets()?;
            return self.attribute_list(false).map(drop);
        }
        self.cursor.expect(b'(')?;
        let params: SmallVec<[_; 8]> = self.list(b')', |this| this.param(is_definition))?;
        let (params, names): (Vec<Param>, Vec<Option<Name>>) = params.into_iter().flatten().unzip();
        let mut body = FunctionBuilder::new(params.iter().map(|param| param.ty));
        body.body.is_optimised = self.cursor.eat_word(b"local_unnamed_addr") || self.cursor.eat_word(b"unnamed_addr");
        let attributes = Attributes::default();
        let function = Function {
            name: Name::new(name).symbol_with(text),
            line,
            linkage,
            visibility,
            is_kernel,
            params,
            result,
            attributes,
            body: None,
        };
        let index = self.builder.add_function(Name::new(name), function)?;
        let attributes = self.attribute_list(is_definition)?;
        self.attributes.push(attributes);
        if !is_definition {
            return Ok(());
        }

        while self.cursor.peek() == b'!' {
            let (kind, node) = (self.cursor.name(b'!')?, self.skip_node()?);
            self.builder.attach_to_function(index, kind.into(), node);
        }
        self.cursor.expect(b'{')?;
        if self.share.contains(&(self.cursor.here().position as usize)) {
            self.body(index, line, body, names)?;
        } else {
            self.skip_body()?;
        }
        self.body_ends.push(self.cursor.here());
        Ok(())
    }

    fn body(&mut self, index: usize, line: u32, body: FunctionBuilder<'a>, names: Vec<Option<Name<'a>>>) -> Result<()> {
        let constants = std::mem::replace(&mut self.function, body);
        self.function.line = line;
        for (at, name) in names.into_iter().enumerate() {
            self.define_value(name, self.function.body.params[at])?;
        }
        self.blocks()?;
        self.builder.define_function(index, std::mem::replace(&mut self.function, constants))
    }

    /// None for `...`.
    fn param(&mut self, of_definition: bool) -> Result<Option<(Param, Option<Name<'a>>)>> {
        if self.cursor.eat_word(b"...") {
            return if of_definition { self.cursor.fault(VARIADIC) } else { Ok(None) };
        }
        let mut param = Param::new(self.value_type()?);
        self.param_attributes(&mut param)?;
        let name = if self.cursor.peek() == b'%' { Some(self.cursor.symbol(b'%')?) } else { None };
        if let Some(Name::Word(name)) = name {
            param.name = text(name).into();
        }
        Ok(Some((param, name)))
    }

    /// `@name = ...`
    pub fn global(&mut self) -> Result<()> {
        let line = self.cursor.line;
        self.function.line = line;
        let name = self.cursor.name(b'@')?;
        self.cursor.expect(b'=')?;
        let Binding { linkage, visibility, is_declaration } = self.binding();
        let space = self.address_space()?.unwrap_or(AddressSpace::FLAT);
        let is_externally_initialized = self.cursor.eat_word(b"externally_initialized");
        if self.cursor.eat_word(b"alias") {
            return self.alias(Name::new(name), linkage, line);
        }
        let is_constant = self.cursor.eat_word(b"constant");
        if !is_constant && !self.cursor.eat_word(b"global") {
            return Err(self.cursor.unexpected("`global`, `constant` or `alias`"));
        }
        let ty = self.value_type()?;
        let table = if is_declaration { None } else { self.table(ty) };
        let initializer = if is_declaration || table.is_some() { None } else { Some(self.constant(ty)?) };
        let mut align = self.builder.module.aggregates.align(ty);
        while self.cursor.eat(b',') {
            if self.cursor.eat_word(b"align") {
                align = self.alignment()?;
            } else if self.cursor.peek() == b'!' {
                self.cursor.name(b'!').and_then(|_| self.skip_node())?;
            } else if self.attribute()?.key != "comdat" && self.cursor.peek() == b'"' {
                self.cursor.string()?;
            }
        }
        self.attribute_list(false)?;
        let global = Global {
            name: Name::new(name).symbol_with(text),
            line,
            linkage,
            visibility,
            space,
            size: self.builder.module.aggregates.size(ty),
            align,
            is_constant: is_constant && !is_externally_initialized,
            is_externally_initialized,
            contents: table.unwrap_or(Contents::External),
        };
        self.builder.add_global(Name::new(name), global, initializer)
    }

    fn alias(&mut self, name: Name<'a>, linkage: Linkage, line: u32) -> Result<()> {
        self.ty()?;
        self.cursor.expect(b',')?;
        let ty = self.value_type()?;
        let target = self.constant(ty)?;
        self.builder.add_alias(name, target, linkage, line)
    }
}
