//! Takes types and bodies over from a module whose tables number things in their own way.

use rustc_hash::FxHashMap;
use wavelift_ir::{Aggregate, Aggregates, Op, Type};

use super::ModuleBuilder;

impl ModuleBuilder<'_> {
    /// `other` has read the same symbols, but the bodies of later functions.
    pub fn take_bodies(&mut self, other: Self) {
        let ModuleBuilder { module: mut from, pending, .. } = other;
        let asm: Vec<u32> = from.asm.into_iter().map(|asm| self.add_asm(asm)).collect();
        let notes = self.module.notes.len() as u32 - 1;
        self.module.notes.extend(from.notes.drain(1..));
        let mut types = Types::new(&from.aggregates, &mut self.module.aggregates);
        for &(index, _) in &pending {
            let mut body = from.functions[index].body.take().unwrap_or_default();
            body.renumber(|inst| {
                if let Op::Asm(index) = &mut inst.op {
                    *index = asm[*index as usize];
                }
                inst.ty = types.import(inst.ty);
                inst.note += if inst.note == 0 { 0 } else { notes };
            });
            self.module.functions[index].body = Some(body);
        }
        self.pending.extend(pending);
    }
}

/// Gives the aggregate types of one module their numbers in another.
pub struct Types<'a> {
    from: &'a Aggregates,
    into: &'a mut Aggregates,
    known: FxHashMap<Type, Type>,
}

impl<'a> Types<'a> {
    pub fn new(from: &'a Aggregates, into: &'a mut Aggregates) -> Self {
        Types { from, into, known: FxHashMap::default() }
    }

    pub fn import(&mut self, ty: Type) -> Type {
        let shape = match self.from.shape(ty) {
            None => return ty,
            Some(_) if let Some(&known) = self.known.get(&ty) => return known,
            Some(&Aggregate::Array { element, count }) => Aggregate::Array { element: self.import(element), count },
            Some(Aggregate::Struct { members, packed }) => {
                Aggregate::Struct { members: members.iter().map(|&it| self.import(it)).collect(), packed: *packed }
            }
        };
        *self.known.entry(ty).or_insert(self.into.intern(shape))
    }
}
