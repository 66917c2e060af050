//! Moves one module's symbols into another, whose tables number types, notes, assembly and lines in their own way.

use rustc_hash::FxHashMap;
use wavelift_ir::{Contents, Linkage, Module, Op, Symbol};

use crate::build::Types;

pub struct Renumbering<'a> {
    pub into: &'a mut Module,
    /// The new number of each alias scope and domain, by its input and its number there.
    pub scopes: &'a mut FxHashMap<(u32, u32), u32>,
    pub input: u32,
    pub is_library: bool,
}

impl Renumbering<'_> {
    /// `renamed` gives the new index of any symbol of `from`; those that are kept get theirs in order.
    pub fn append(self, mut from: Module, renamed: impl Fn(Symbol) -> Symbol, is_kept: impl Fn(Symbol) -> bool) {
        let Renumbering { into, scopes, input, is_library } = self;
        for scope in from.notes.iter_mut().flat_map(|note| note.scopes.iter_mut().chain(&mut note.disjoint_scopes)) {
            for number in [&mut scope.domain, &mut scope.id] {
                let next = scopes.len() as u32;
                *number = *scopes.entry((input, *number)).or_insert(next);
            }
        }
        for note in &mut from.notes {
            note.scopes.sort_unstable();
            note.disjoint_scopes.sort_unstable();
        }
        let (notes, asm) = (into.notes.len() as u32 - 1, into.asm.len() as u32);
        into.notes.extend(from.notes.drain(1..));
        into.asm.append(&mut from.asm);
        let lines = into.lines.append(input, from.lines);
        let mut types = Types::new(&from.aggregates, &mut into.aggregates);

        for (_, mut function) in (0..).zip(from.functions).filter(|(index, _)| is_kept(Symbol::Function(*index))) {
            if is_library && function.body.is_some() {
                function.linkage = Linkage::Internal;
                function.body.take_if(|_| function.is_kernel);
            }
            (function.line, function.result) = (function.line + lines, types.import(function.result));
            function.params.iter_mut().for_each(|param| param.ty = types.import(param.ty));
            if let Some(body) = &mut function.body {
                body.renumber(|inst| {
                    inst.op = match inst.op {
                        Op::Address(symbol) => Op::Address(renamed(symbol)),
                        Op::Asm(index) => Op::Asm(index + asm),
                        op => op,
                    };
                    inst.ty = types.import(inst.ty);
                    inst.line += if inst.line == 0 { 0 } else { lines };
                    inst.note += if inst.note == 0 { 0 } else { notes };
                });
            }
            into.functions.push(function);
        }
        for (index, mut global) in (0..).zip(from.globals) {
            if !is_kept(Symbol::Global(index)) {
                // Dynamic LDS is declared by each input that uses it, perhaps with another alignment.
                if let Symbol::Global(kept) = renamed(Symbol::Global(index))
                    && let Some(kept) = into.globals.get_mut(kept as usize)
                {
                    kept.align = kept.align.max(global.align);
                }
                continue;
            }
            if is_library && global.contents != Contents::External {
                global.linkage = Linkage::Internal;
            }
            if let Contents::Data { relocations, .. } = &mut global.contents {
                relocations.iter_mut().for_each(|relocation| relocation.symbol = renamed(relocation.symbol));
            }
            global.line += lines;
            into.globals.push(global);
        }
    }
}
