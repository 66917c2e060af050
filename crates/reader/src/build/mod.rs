//! Builds a module from LLVM's constructs, in one pass over the input.
//!
//! A symbol may be used before it is declared, and metadata comes last. So a use of an unknown symbol is a placeholder
//! and an attachment is only noted, until [`ModuleBuilder::finish`] settles both and verifies every body.

mod attributes;
mod calls;
mod function;
mod import;
mod initializer;
mod metadata;
mod name;
pub mod types;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wavelift_ir::{
    Block, Body, Error, Function, Global, InlineAsm, Linkage, Module, Op, Symbol, Type, Value, Workers, verify,
};

pub use attributes::{Attribute, alignment, apply_attributes, check_triple, is_kernel_convention, scoped, set_pointee};
pub use calls::Callee;
pub use function::FunctionBuilder;
pub use import::Types;
pub use metadata::{Attachment, Item, Metadata, Node};
pub use name::Name;

pub type Result<T> = std::result::Result<T, Error>;

pub const MODULE_ASSEMBLY: &str = "module-level assembly is not supported";
pub const VARIADIC: &str = "variadic functions are not supported";

/// What one input gave. Its own uses of an alias already lead to the target, but other inputs may use the name.
pub struct Unit {
    pub module: Module,
    pub aliases: Vec<Alias>,
}

pub struct Alias {
    pub name: String,
    pub target: Symbol,
    pub linkage: Linkage,
    pub line: u32,
}

/// What a global name stands for.
#[derive(Clone, Copy)]
enum Named {
    Symbol(Symbol),
    /// An alias, with its target among the initialisers.
    Alias(Value),
}

/// What a body needs once the whole input is known.
#[derive(Default)]
pub struct Pending<'a> {
    /// Placeholders, by the name and the type of the symbol that they stand for.
    symbols: FxHashMap<(Name<'a>, Type), Value>,
    attachments: Vec<(Value, Attachment, Node)>,
    /// Of each `llvm.read_register`: the shift that brings the register down, its type and its name.
    register_reads: Vec<(Value, Type, Node)>,
}

#[derive(Default)]
pub struct ModuleBuilder<'a> {
    pub module: Module,
    names: FxHashMap<Name<'a>, Named>,
    /// With their linkages and lines.
    aliases: Vec<(Name<'a>, Linkage, u32)>,
    asm: FxHashMap<InlineAsm, u32>,
    /// By function.
    pending: Vec<(usize, Pending<'a>)>,
    /// Each global's value in the body that holds the initialisers.
    initializers: Vec<(usize, Value)>,
    function_attachments: Vec<(usize, Cow<'a, [u8]>, Node)>,
    named_metadata: Vec<(Cow<'a, [u8]>, Node)>,
}

impl<'a> ModuleBuilder<'a> {
    fn name(&mut self, name: Name<'a>, named: Named, line: u32) -> Result<()> {
        match self.names.insert(name, named) {
            None => Ok(()),
            Some(_) => Err(Error::new(line, format!("`@{name}` is defined twice"))),
        }
    }

    pub fn add_function(&mut self, name: Name<'a>, function: Function) -> Result<usize> {
        let index = self.module.functions.len();
        if function.is_kernel && function.result != Type::VOID {
            return Err(Error::new(function.line, format!("the kernel `{}` must return void", function.name)));
        }
        self.name(name, Named::Symbol(Symbol::Function(index as u32)), function.line)?;
        self.module.functions.push(function);
        Ok(index)
    }

    pub fn define_function(&mut self, index: usize, builder: FunctionBuilder<'a>) -> Result<()> {
        let (body, pending) = builder.finish()?;
        self.module.functions[index].body = Some(body);
        self.pending.push((index, pending));
        Ok(())
    }

    pub fn add_global(&mut self, name: Name<'a>, mut global: Global, initializer: Option<Value>) -> Result<()> {
        let index = self.module.globals.len();
        match global.name.as_str() {
            // Each input has lists of its own.
            "llvm.global_ctors" | "llvm.global_dtors" => global.linkage = Linkage::Internal,
            // Lists for the optimiser, and what `-fembed-bitcode` adds.
            name if name.starts_with("llvm.") && !name.starts_with("llvm.amdgcn.") => return Ok(()),
            _ => {}
        }
        if global.size > crate::MAX_OBJECT_BYTES {
            let limit = crate::MAX_OBJECT_BYTES;
            return Err(Error::new(
                global.line,
                format!("`@{}` is larger than the limit of {limit} bytes", global.name),
            ));
        }
        self.name(name, Named::Symbol(Symbol::Global(index as u32)), global.line)?;
        self.initializers.extend(initializer.map(|value| (index, value)));
        self.module.globals.push(global);
        Ok(())
    }

    pub fn add_alias(&mut self, name: Name<'a>, target: Value, linkage: Linkage, line: u32) -> Result<()> {
        self.aliases.push((name, linkage, line));
        self.name(name, Named::Alias(target), line)
    }

    pub fn add_asm(&mut self, asm: InlineAsm) -> u32 {
        *self.asm.entry(asm).or_insert_with_key(|asm| {
            self.module.asm.push(asm.clone());
            self.module.asm.len() as u32 - 1
        })
    }

    pub fn attach_to_function(&mut self, function: usize, kind: Cow<'a, [u8]>, node: Node) {
        self.function_attachments.push((function, kind, node));
    }

    pub fn add_named_metadata(&mut self, name: Cow<'a, [u8]>, node: Node) {
        self.named_metadata.push((name, node));
    }

    /// The address of the symbol of this name, which may be declared later.
    pub fn address(&self, function: &mut FunctionBuilder<'a>, name: Name<'a>, ty: Type) -> Value {
        match self.names.get(&name) {
            Some(&Named::Symbol(symbol)) if Type::pointer(self.module.space(symbol)) == ty => {
                function.body.intern(Op::Address(symbol), ty)
            }
            _ => function.symbol_placeholder(name, ty),
        }
    }

    /// `constants` holds the initialisers of globals and the targets of aliases.
    pub fn finish(
        mut self,
        constants: FunctionBuilder<'a>,
        metadata: &mut impl Metadata,
        workers: &Workers,
    ) -> Result<Unit> {
        let (mut constants, pending) = constants.finish()?;
        let aliases = self.settle_aliases(&constants, &pending)?;
        self.settle_symbols(&mut constants, &pending)?;
        for &(index, value) in &self.initializers {
            let line = self.module.globals[index].line;
            let contents = initializer::contents(&self.module, &constants, value);
            self.module.globals[index].contents = contents.map_err(|fault| Error::new(line, fault))?;
        }
        for &(ref name, node) in &self.named_metadata {
            metadata::apply_to_module(&mut self.module, name, node, metadata)?;
        }
        for &(index, ref kind, node) in &self.function_attachments {
            metadata::apply_to_function(&mut self.module.functions[index], kind, node, metadata)?;
        }
        let mut meanings = metadata::Meanings::default();
        for (index, pending) in std::mem::take(&mut self.pending) {
            let mut body = self.module.functions[index].body.take().unwrap_or_default();
            for &(value, kind, node) in &pending.attachments {
                meanings.apply(&mut self.module.notes, &mut body[value], kind, node, metadata)?;
            }
            for &(shift, ty, name) in &pending.register_reads {
                let Some((first, _)) = metadata::exec_field(name, metadata)?.filter(|field| Type::int(field.1) == ty)
                else {
                    return Err(Error::new(
                        body[shift].line,
                        "`llvm.read_register` is supported only for `exec` and its halves",
                    ));
                };
                body.operands_mut(shift)[1] = body.constant(Type::I64, first);
            }
            self.settle_symbols(&mut body, &pending)?;
            let function = &mut self.module.functions[index];
            attributes::apply_to_body(&function.attributes, &mut body);
            function.body = Some(body);
        }
        workers.if_started(|workers| check_bodies(&mut self.module, workers))?;
        Ok(Unit { module: self.module, aliases })
    }

    /// Makes the name of each alias stand for its target.
    fn settle_aliases(&mut self, constants: &Body, pending: &Pending<'a>) -> Result<Vec<Alias>> {
        let placeholders: FxHashMap<Value, Name> = pending.symbols.iter().map(|(key, &value)| (value, key.0)).collect();
        let mut aliases = Vec::new();
        for &(name, linkage, line) in &self.aliases {
            let follow = |named: &Named| match *named {
                Named::Symbol(_) => None,
                Named::Alias(target) => match constants[target].op {
                    Op::Address(symbol) => Some(Named::Symbol(symbol)),
                    _ => self.names.get(placeholders.get(&target)?).copied(),
                },
            };
            let chain = std::iter::successors(Some(self.names[&name]), follow);
            let Some(Named::Symbol(target)) = chain.take(crate::MAX_NESTING as usize).last() else {
                return Err(Error::new(line, format!("the alias `@{name}` must name a function or a variable")));
            };
            self.names.insert(name, Named::Symbol(target));
            aliases.push(Alias { name: name.symbol(), target, linkage, line });
        }
        Ok(aliases)
    }

    fn settle_symbols(&self, body: &mut Body, pending: &Pending<'a>) -> Result<()> {
        let mut placeholders: Vec<_> = pending.symbols.iter().map(|(&(name, ty), &value)| (value, name, ty)).collect();
        placeholders.sort_unstable_by_key(|&(value, ..)| value);
        for (placeholder, name, ty) in placeholders {
            let fault = |fault: &str| Error::new(body[placeholder].line, format!("`@{name}` {fault}"));
            let Some(&Named::Symbol(symbol)) = self.names.get(&name) else { return Err(fault("is not declared")) };
            let declared = Type::pointer(self.module.space(symbol));
            if declared != ty {
                return Err(fault(&format!("has the type {declared}, but is used as {ty}")));
            }
            let address = body.intern(Op::Address(symbol), ty);
            body.replace(placeholder, address);
        }
        body.resolve_aliases();
        Ok(())
    }
}

/// One entry of a phi.
pub type Incoming = (Value, Block);

fn check_bodies(module: &mut Module, workers: &Workers) -> Result<()> {
    let checked = workers.map_bodies(module, |module, index, mut body| {
        verify(&module.aggregates, &module.functions[index], &body)?;
        // LLVM lets such blocks hold what no pass should meet, such as an instruction that uses itself.
        body.remove_unreachable_blocks();
        Ok((index, body))
    });
    checked.into_iter().try_for_each(|outcome| outcome.map(|(index, body)| module.functions[index].body = Some(body)))
}
