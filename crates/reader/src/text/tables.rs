//! Reads a global's array of integers straight into bytes. Lookup tables can be most of a module, and making a constant
//! of each entry takes three times as long.

use wavelift_ir::{Aggregate, Contents, Type};

use super::{Parser, literals};

impl Parser<'_> {
    /// If the initialiser is anything else, or wrong, it is left unread.
    pub fn table(&mut self, ty: Type) -> Option<Contents> {
        let (start, mut bytes) = (self.cursor, Vec::new());
        if self.append_array(ty, &mut bytes).is_none() {
            self.cursor = start;
            return None;
        }
        while bytes.pop_if(|byte| *byte == 0).is_some() {}
        Some(Contents::Data { bytes, relocations: Vec::new() })
    }

    fn append_array(&mut self, ty: Type, bytes: &mut Vec<u8>) -> Option<()> {
        let &Aggregate::Array { element, count } = self.builder.module.aggregates.shape(ty)? else { return None };
        for at in 0..count {
            if !self.cursor.eat(if at == 0 { b'[' } else { b',' }) || self.value_type().ok()? != element {
                return None;
            }
            if matches!(element, Type::I8 | Type::I16 | Type::I32 | Type::I64) {
                let end = bytes.len() + element.store_size() as usize;
                bytes.extend_from_slice(&literals::short_integer(self.cursor.word())?.to_le_bytes());
                bytes.truncate(end);
            } else {
                self.append_array(element, bytes)?;
            }
        }
        (count > 0 && self.cursor.eat(b']')).then_some(())
    }
}
