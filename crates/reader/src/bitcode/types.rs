//! The table of types. One that is not supported is an error only where it is used, as a library may hold any.

use wavelift_ir::{Aggregate, Aggregates, Error, Type};

use super::codes::types as code;
use super::stream::{Block, damaged};
use crate::build::{Result, types};

enum Entry {
    Plain(Type),
    Function(Signature),
    /// With the reason.
    Refused(String),
}

/// Types are given by their numbers.
#[derive(Clone)]
pub struct Signature {
    pub result: u64,
    pub params: std::rc::Rc<[u64]>,
    pub is_variadic: bool,
}

#[derive(Default)]
pub struct Types(Vec<Entry>);

impl Types {
    pub fn read(&mut self, mut block: Block, aggregates: &mut Aggregates) -> Result<()> {
        while block.next_record()? {
            let entry = match (block.code, &block.fields[..]) {
                (code::COUNT | code::STRUCT_NAME, _) => continue,
                (code::FUNCTION, &[is_variadic, result, ref params @ ..]) => {
                    Entry::Function(Signature { result, params: params.into(), is_variadic: is_variadic != 0 })
                }
                (code, fields) => self.plain(code, fields, aggregates).map_or_else(Entry::Refused, Entry::Plain),
            };
            self.0.push(entry);
        }
        Ok(())
    }

    fn plain(&self, code: u64, fields: &[u64], aggregates: &mut Aggregates) -> types::Checked {
        let member = |number: u64| self.value_type(number).map_err(|error| error.message);
        match (code, fields) {
            (code::VOID, _) => Ok(Type::VOID),
            (code::HALF, _) => Ok(Type::F16),
            (code::BFLOAT, _) => Ok(Type::BF16),
            (code::FLOAT, _) => Ok(Type::F32),
            (code::DOUBLE, _) => Ok(Type::F64),
            (code::INTEGER, &[bits]) => types::integer(bits),
            (code::POINTER, &[space]) | (code::TYPED_POINTER, &[_, space]) => types::pointer(space),
            (code::VECTOR, &[lanes, element] | &[lanes, element, 0]) => types::vector(lanes, member(element)?),
            (code::ARRAY, &[count, element]) => {
                types::aggregate(aggregates, Aggregate::Array { element: member(element)?, count })
            }
            (code::STRUCT | code::NAMED_STRUCT, &[packed, ref members @ ..]) => {
                let members = members.iter().map(|&number| member(number)).collect::<std::result::Result<_, _>>()?;
                types::aggregate(aggregates, Aggregate::Struct { members, packed: packed != 0 })
            }
            (code::VECTOR, _) => types::unsupported("vscale"),
            (code::OPAQUE, _) => types::unsupported("opaque"),
            (code::X86_FP80, _) => types::unsupported("x86_fp80"),
            (code::FP128, _) => types::unsupported("fp128"),
            (code::PPC_FP128, _) => types::unsupported("ppc_fp128"),
            (code::METADATA, _) => types::unsupported("metadata"),
            (code::TOKEN, _) => types::unsupported("token"),
            (code::TARGET, _) => types::unsupported("target"),
            _ => Err(format!("the type with code {code} is not supported")),
        }
    }

    /// Any type but a function's.
    #[inline]
    pub fn get(&self, number: u64) -> Result<Type> {
        match self.0.get(number as usize) {
            Some(&Entry::Plain(ty)) => Ok(ty),
            Some(Entry::Refused(reason)) => Err(Error::new(0, reason)),
            _ => damaged("a record names no type"),
        }
    }

    #[inline]
    pub fn value_type(&self, number: u64) -> Result<Type> {
        types::of_value(self.get(number)?).map_err(|fault| Error::new(0, fault))
    }

    pub fn signature(&self, number: u64) -> Result<Signature> {
        match self.0.get(number as usize) {
            Some(Entry::Function(signature)) => Ok(signature.clone()),
            _ => damaged("a record names no function type"),
        }
    }
}
