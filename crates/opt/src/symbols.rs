//! Drops the functions and variables that nothing can reach, and refuses those that are used but not defined.

use wavelift_ir::{AddressSpace, Body, Contents, Error, Function, Module, Op, Symbol, Value};

/// Whether something outside the module can call it. A runtime only launches kernels, so other functions count only
/// in a module that has none.
pub fn entry_test(module: &Module) -> impl Fn(&Function) -> bool + use<> {
    let has_kernels = module.functions.iter().any(|function| function.is_kernel && function.body.is_some());
    move |function| {
        function.body.is_some() && if has_kernels { function.is_kernel } else { !function.linkage.is_discardable() }
    }
}

/// Calls `visit` with each symbol that a body uses, and the instruction that does.
fn visit_uses(body: &Body, mut visit: impl FnMut(Symbol, Value)) {
    fn search(body: &Body, value: Value, visit: &mut impl FnMut(Symbol)) {
        for &operand in body.operands(value) {
            match body[operand].op {
                Op::Address(symbol) => visit(symbol),
                Op::ConstParts if !body.ty(operand).is_int() => search(body, operand, visit),
                _ => {}
            }
        }
    }
    body.placed().for_each(|user| search(body, user, &mut |symbol| visit(symbol, user)));
}

fn relocated(contents: &Contents) -> impl Iterator<Item = Symbol> {
    let relocations = if let Contents::Data { relocations, .. } = contents { &relocations[..] } else { &[] };
    relocations.iter().map(|relocation| relocation.symbol)
}

/// Finds which functions and which variables can be reached. `enter` may change a function before it is searched.
pub fn reach(
    module: &mut Module,
    mut enter: impl FnMut(&mut Module, usize) -> Result<(), Error>,
) -> Result<[Vec<bool>; 2], Error> {
    let is_entry = entry_test(module);
    let entries = (0..).zip(&module.functions).filter(|(_, function)| is_entry(function));
    let mut work: Vec<Symbol> = entries.map(|(index, _)| Symbol::Function(index)).collect();
    for (index, global) in (0..).zip(&module.globals) {
        let is_exported = !global.linkage.is_discardable() && global.contents != Contents::External;
        work.extend((is_exported && global.space != AddressSpace::LDS).then_some(Symbol::Global(index)));
    }
    let (mut functions, mut globals) = (vec![false; module.functions.len()], vec![false; module.globals.len()]);
    while let Some(symbol) = work.pop() {
        match symbol {
            Symbol::Function(index) if !std::mem::replace(&mut functions[index as usize], true) => {
                enter(module, index as usize)?;
                module.functions[index as usize]
                    .body
                    .iter()
                    .for_each(|body| visit_uses(body, |used, _| work.push(used)));
            }
            Symbol::Global(index) if !std::mem::replace(&mut globals[index as usize], true) => {
                work.extend(relocated(&module.globals[index as usize].contents));
            }
            _ => {}
        }
    }
    Ok([functions, globals])
}

pub fn remove_unused(module: &mut Module) -> Result<(), Error> {
    if module.globals.is_empty() && module.functions.iter().all(entry_test(module)) {
        return Ok(());
    }
    reach(module, |_, _| Ok(())).map(|reached| retain(module, reached))
}

/// Keeps only what [`reach`] has found.
pub fn retain(module: &mut Module, [functions, globals]: [Vec<bool>; 2]) {
    let (functions, globals) = (compact(&mut module.functions, &functions), compact(&mut module.globals, &globals));
    let renamed = |symbol: Symbol| match symbol {
        Symbol::Function(index) => functions[index as usize].map(Symbol::Function),
        Symbol::Global(index) => globals[index as usize].map(Symbol::Global),
    };
    module.functions.iter_mut().flat_map(|function| &mut function.body).for_each(|body| body.rename_symbols(renamed));
    for global in &mut module.globals {
        if let Contents::Data { relocations, .. } = &mut global.contents {
            relocations.iter_mut().for_each(|each| each.symbol = renamed(each.symbol).expect("it is reached"));
        }
    }
}

/// Gives each item's new index.
fn compact<T>(items: &mut Vec<T>, kept: &[bool]) -> Vec<Option<u32>> {
    let (mut keep, mut numbers) = (kept.iter(), 0..);
    items.retain(|_| keep.next() == Some(&true));
    kept.iter().map(|&kept| if kept { numbers.next() } else { None }).collect()
}

pub fn check_defined(module: &mut Module) -> Result<(), Error> {
    let is_missing = |symbol: Symbol| match symbol {
        Symbol::Function(index) => module.functions[index as usize].body.is_none(),
        Symbol::Global(index) => {
            let global = &module.globals[index as usize];
            global.contents == Contents::External && global.space != AddressSpace::LDS
        }
    };
    let functions = (0..module.functions.len() as u32).map(Symbol::Function);
    if !functions.chain((0..module.globals.len() as u32).map(Symbol::Global)).any(is_missing) {
        return Ok(());
    }
    let mut uses = Vec::new();
    for function in &module.functions {
        if let Some(body) = &function.body {
            visit_uses(body, |symbol, user| uses.push((symbol, &function.name, body[user].line)));
        }
    }
    for global in &module.globals {
        uses.extend(relocated(&global.contents).map(|symbol| (symbol, &global.name, global.line)));
    }
    uses.into_iter().find(|&(symbol, ..)| is_missing(symbol)).map_or(Ok(()), |(symbol, user, line)| {
        Err(Error::new(line, format!("`@{}` is not defined, but `@{user}` uses it", module.symbol_name(symbol))))
    })
}
