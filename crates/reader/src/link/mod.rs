//! Joins inputs into one module, and takes from libraries what the inputs use.
//!
//! A name that is not internal stands for one symbol in all inputs: a plain definition, or else the first weak one,
//! or else that of the first library that has one. What a library gives becomes internal, so it is never exported.
//! A symbol that nothing defines stays a declaration: it is an error only if optimised code still uses it.

mod libraries;
mod renumber;

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_ir::{Contents, Error, Linkage, Module, Symbol, Visibility, Workers};

use crate::Input;
use crate::build::{Alias, Result, Unit};
use renumber::Renumbering;

/// A symbol of the input with this index.
type Origin = (usize, Symbol);

/// How strongly a symbol claims its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Declared,
    Library,
    Weak,
    Defined,
}

/// A function, a variable or an alias, as the linker sees it.
struct Named<'a> {
    name: &'a str,
    symbol: Symbol,
    linkage: Linkage,
    line: u32,
    is_defined: bool,
}

impl Unit {
    /// The functions, then the variables.
    fn symbols(&self) -> impl Iterator<Item = Named<'_>> {
        let functions = (0..).zip(&self.module.functions).map(|(index, it)| {
            let (symbol, is_defined) = (Symbol::Function(index), it.body.is_some());
            Named { name: &it.name, symbol, linkage: it.linkage, line: it.line, is_defined }
        });
        functions.chain((0..).zip(&self.module.globals).map(|(index, it)| {
            let (symbol, is_defined) = (Symbol::Global(index), it.contents != Contents::External);
            Named { name: &it.name, symbol, linkage: it.linkage, line: it.line, is_defined }
        }))
    }

    /// All that other inputs can see, aliases included.
    fn public(&self) -> impl Iterator<Item = Named<'_>> {
        let aliases = self.aliases.iter().map(|it| Named {
            name: &it.name,
            symbol: it.target,
            linkage: it.linkage,
            line: it.line,
            is_defined: true,
        });
        self.symbols().chain(aliases).filter(|named| named.linkage != Linkage::Internal)
    }

    fn fault(&self, input: usize, line: u32, message: String) -> Error {
        Error { input: input as u32, ..self.module.lines.place(Error::new(line, message)) }
    }
}

/// The module of the only input.
pub fn alone(Unit { mut module, aliases }: Unit) -> Module {
    export_aliases(&mut module, aliases);
    module
}

pub fn link(inputs: &[Input], workers: &Workers) -> Result<Module> {
    let units = libraries::read_all(inputs, workers)?;
    let chosen = choose(inputs, &units)?;

    // A symbol that keeps its own name gets the next index. The others then take that of the one they stand for.
    let (mut numbers, mut counts) = (FxHashMap::default(), [0, 0]);
    for (input, unit) in units.iter().enumerate() {
        for Named { symbol, .. } in unit.symbols().filter(|named| !chosen.contains_key(&(input, named.symbol))) {
            let (count, numbered): (_, fn(u32) -> Symbol) = match symbol {
                Symbol::Function(_) => (&mut counts[0], Symbol::Function),
                Symbol::Global(_) => (&mut counts[1], Symbol::Global),
            };
            numbers.insert((input, symbol), numbered(*count));
            *count += 1;
        }
    }
    for (&(input, symbol), &other) in &chosen {
        let chain = std::iter::successors(Some(other), |origin| chosen.get(origin).copied());
        let Some(&number) = chain.take(crate::MAX_NESTING as usize).last().and_then(|last| numbers.get(&last)) else {
            return Err(Error::new(0, "aliases in several inputs name each other"));
        };
        numbers.insert((input, symbol), number);
    }

    let (mut module, mut scopes, mut aliases) = (Module::default(), FxHashMap::default(), Vec::new());
    for (input, unit) in units.into_iter().enumerate() {
        let is_library = inputs[input].is_library;
        if !is_library {
            merge_settings(&mut module, &unit.module).map_err(|message| unit.fault(input, 0, message))?;
        }
        let is_kept = |symbol| !chosen.contains_key(&(input, symbol));
        let symbol = |symbol| numbers[&(input, symbol)];
        let public = unit.aliases.into_iter().filter(|alias| !is_library && !alias.linkage.is_discardable());
        aliases.extend(public.map(|alias| Alias { target: symbol(alias.target), ..alias }));
        Renumbering { into: &mut module, scopes: &mut scopes, input: input as u32, is_library }.append(
            unit.module,
            symbol,
            is_kept,
        );
    }
    aliases.sort_by_key(|alias| alias.linkage != Linkage::External);
    separate_names(&mut module, &mut aliases);
    export_aliases(&mut module, aliases);
    Ok(module)
}

/// For each symbol that gives way to another of its name: that other one.
fn choose(inputs: &[Input], units: &[Unit]) -> Result<FxHashMap<Origin, Origin>> {
    let mut best: FxHashMap<&str, (Claim, Origin)> = FxHashMap::default();
    for (input, unit) in units.iter().enumerate() {
        for named in unit.public() {
            let claim = match named.linkage {
                _ if !named.is_defined => Claim::Declared,
                _ if inputs[input].is_library => Claim::Library,
                Linkage::External => Claim::Defined,
                _ => Claim::Weak,
            };
            match best.entry(named.name) {
                Entry::Occupied(other) if claim == Claim::Defined && other.get().0 == claim => {
                    let other = inputs[other.get().1.0].name;
                    return Err(unit.fault(input, named.line, format!("`@{}` is also defined in {other}", named.name)));
                }
                Entry::Occupied(other) if claim <= other.get().0 => {}
                entry => drop(entry.insert_entry((claim, (input, named.symbol)))),
            }
        }
    }
    let mut chosen = FxHashMap::default();
    for (input, unit) in units.iter().enumerate() {
        for named in unit.symbols().filter(|named| named.linkage != Linkage::Internal) {
            let (other, symbol) = best[named.name].1;
            let (here, there) = (describe(&unit.module, named.symbol), describe(&units[other].module, symbol));
            if here != there {
                let message = format!("`@{}` is {here} here, but {there} in {}", named.name, inputs[other].name);
                return Err(unit.fault(input, named.line, message));
            } else if (other, symbol) != (input, named.symbol) {
                chosen.insert((input, named.symbol), (other, symbol));
            }
        }
    }
    Ok(chosen)
}

/// What all symbols of one name must agree on.
fn describe(module: &Module, symbol: Symbol) -> String {
    match symbol {
        Symbol::Function(index) if module.functions[index as usize].is_kernel => "a kernel".into(),
        Symbol::Function(_) => "a function".into(),
        Symbol::Global(_) => format!("a variable in address space {}", module.space(symbol).0),
    }
}

fn merge_settings(into: &mut Module, from: &Module) -> std::result::Result<(), String> {
    if let (Some(earlier), Some(version)) = (into.code_object_version, from.code_object_version)
        && earlier != version
    {
        return Err(format!("it asks for code object version {version}, but an earlier input for {earlier}"));
    }
    into.code_object_version = into.code_object_version.or(from.code_object_version);
    into.opencl_version = into.opencl_version.or(from.opencl_version);
    // The code holds each format's number as a plain constant, so it cannot change. HIP numbers them all 0.
    fn number(format: &str) -> Option<&str> {
        format.split(':').next().filter(|&number| number != "0")
    }
    let taken: FxHashSet<_> = into.printf_formats.iter().filter_map(|format| number(format)).collect();
    if from.printf_formats.iter().filter_map(|format| number(format)).any(|number| taken.contains(number)) {
        return Err("its `printf` formats have the same numbers as an earlier input's".into());
    }
    into.printf_formats.extend_from_slice(&from.printf_formats);
    Ok(())
}

/// Drops each alias that lost its name to another symbol, and gives a suffix to each internal symbol whose name is taken.
fn separate_names(module: &mut Module, aliases: &mut Vec<Alias>) {
    let functions = module.functions.iter_mut().map(|it| (it.linkage, &mut it.name));
    let globals = module.globals.iter_mut().map(|it| (it.linkage, &mut it.name));
    let (internal, public): (Vec<_>, Vec<_>) = functions.chain(globals).partition(|it| it.0 == Linkage::Internal);
    let mut taken: FxHashSet<String> = public.into_iter().map(|(_, name)| name.clone()).collect();
    aliases.retain(|alias| taken.insert(alias.name.clone()));
    for (suffix, (_, name)) in internal.into_iter().enumerate() {
        while !taken.insert(name.clone()) {
            *name += &format!(".{suffix}");
        }
    }
}

/// The runtime can look a variable up by an alias, so that variable must stay even if no code uses it.
fn export_aliases(module: &mut Module, aliases: Vec<Alias>) {
    for alias in aliases.into_iter().filter(|alias| !alias.linkage.is_discardable()) {
        let Symbol::Global(index) = alias.target else { continue };
        let global = &mut module.globals[index as usize];
        if global.linkage.is_discardable() {
            (global.linkage, global.visibility) = (Linkage::Weak, Visibility::Hidden);
        }
        module.aliases.push((alias.name, global.name.clone()));
    }
}
