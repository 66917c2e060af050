//! The symbol table: labels, and names given to expressions.

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use wavelift_object::{SymbolKind, Visibility};

use crate::expression::{Expression, Value};
use crate::{Result, require};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Symbol(u32);
entity_impl!(Symbol);

/// A place in one of the file's sections.
#[derive(Clone, Copy, Default)]
pub(crate) struct Location {
    pub section: usize,
    pub offset: u64,
}

#[derive(Default)]
pub(crate) enum Meaning {
    #[default]
    Undefined,
    Label(Location),
    Known(Value),
    /// It names a symbol that was not defined when it was last looked at.
    Pending(Expression),
    /// Being evaluated, so to meet it again is a cycle.
    Open,
}

#[derive(Default)]
pub(crate) struct SymbolData<'a> {
    pub name: Cow<'a, str>,
    pub meaning: Meaning,
    pub kind: SymbolKind,
    pub size: u64,
    pub is_global: bool,
    /// `.local` has named it.
    pub is_private: bool,
    pub is_weak: bool,
    pub is_hidden: bool,
    /// An expression has named it before its value was known.
    pub is_awaited: bool,
}

impl SymbolData<'_> {
    pub fn visibility(&self) -> Visibility {
        match (self.is_global || matches!(self.meaning, Meaning::Undefined), self.is_hidden) {
            (false, _) => Visibility::Local,
            (true, true) => Visibility::Hidden,
            (true, false) => Visibility::Exported,
        }
    }
}

#[derive(Default)]
pub(crate) struct Symbols<'a> {
    pub all: PrimaryMap<Symbol, SymbolData<'a>>,
    by_name: FxHashMap<Cow<'a, str>, Symbol>,
    /// How often each numbered label has been defined.
    instances: FxHashMap<&'a str, u32>,
    /// Where the current statement puts its bytes.
    pub here: Location,
    /// The whole text has been read, so a symbol that is undefined now belongs to another object.
    pub is_complete: bool,
}

impl<'a> Symbols<'a> {
    pub fn named(&mut self, name: impl Into<Cow<'a, str>>) -> Symbol {
        let entry = self.by_name.entry(name.into());
        *entry.or_insert_with_key(|name| self.all.push(SymbolData { name: name.clone(), ..SymbolData::default() }))
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|&symbol| !matches!(self.all[symbol].meaning, Meaning::Undefined))
    }

    /// The last definition of a label such as `1:`, or the next.
    pub fn numbered(&mut self, digits: &'a str, is_next: bool) -> Symbol {
        let instance = self.instances.get(digits).copied().unwrap_or(0) + u32::from(is_next);
        self.named(format!(".L{digits} (number {instance})"))
    }

    pub fn define_numbered(&mut self, digits: &'a str) -> Result<()> {
        let symbol = self.numbered(digits, true);
        *self.instances.entry(digits).or_default() += 1;
        self.define_label(symbol)
    }

    /// A new label for `.`.
    pub fn dot(&mut self) -> Symbol {
        let name = format!(".L. (number {})", self.all.len()).into();
        self.all.push(SymbolData { name, meaning: Meaning::Label(self.here), ..SymbolData::default() })
    }

    pub fn define_label(&mut self, symbol: Symbol) -> Result<()> {
        let data = &mut self.all[symbol];
        require(matches!(data.meaning, Meaning::Undefined), format_args!("`{}` is already defined", data.name))?;
        data.meaning = Meaning::Label(self.here);
        Ok(())
    }

    /// Does what `.set` does. A name can be given a new value, unless something still waits for the old one.
    pub fn assign(&mut self, symbol: Symbol, expression: Expression) -> Result<()> {
        let meaning = expression.evaluate(self).map_or(Meaning::Pending(expression), Meaning::Known);
        let data = &mut self.all[symbol];
        let is_free = match data.meaning {
            Meaning::Undefined => true,
            Meaning::Label(_) => false,
            _ => !data.is_awaited,
        };
        require(is_free, format_args!("`{}` is already defined", data.name))?;
        data.meaning = meaning;
        Ok(())
    }

    pub fn location(&self, symbol: Symbol) -> Option<Location> {
        if let Meaning::Label(location) = self.all[symbol].meaning { Some(location) } else { None }
    }
}
