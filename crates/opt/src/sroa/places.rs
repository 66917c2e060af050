//! Finds every access to each private variable, and the variables whose address goes anywhere else.

use cranelift_entity::EntityRef;
use wavelift_ir::{Block, Body, Op, Type, Value};

pub struct Access {
    pub inst: Value,
    pub block: Block,
    pub ty: Type,
    /// Meaningless if the access is indexed.
    pub offset: u32,
    /// Its offset is not a constant.
    pub is_indexed: bool,
}

impl Access {
    pub fn end(&self) -> u32 {
        self.offset + self.ty.store_size()
    }
}

pub struct Variable {
    pub alloca: Value,
    pub size: u32,
    /// In the order of the blocks.
    pub accesses: Vec<Access>,
    pub escapes: bool,
}

impl Variable {
    pub fn is_indexed(&self) -> bool {
        self.accesses.iter().any(|access| access.is_indexed)
    }
}

/// Where a pointer points.
#[derive(Clone, Copy)]
struct Place {
    variable: u32,
    offset: Option<i32>,
}

pub struct Places {
    pub variables: Vec<Variable>,
    table: Vec<Option<Place>>,
}

impl Places {
    /// `order` lists blocks after their dominators.
    pub fn find(body: &Body, order: &[Block]) -> Places {
        let mut places = Places { variables: Vec::new(), table: vec![None; body.value_count()] };
        for &block in order {
            body[block].insts.iter().for_each(|&value| places.visit(body, block, value));
        }
        order.iter().flat_map(|&block| &body[block].phis).for_each(|&phi| places.escape(body.operands(phi)));
        places
    }

    fn escape(&mut self, operands: &[Value]) {
        for place in operands.iter().filter_map(|operand| self.table[operand.index()]) {
            self.variables[place.variable as usize].escapes = true;
        }
    }

    fn visit(&mut self, body: &Body, block: Block, value: Value) {
        let (op, operands) = (body[value].op, body.operands(value));
        if let (Op::Alloca { size, .. }, [], Body::ENTRY) = (op, operands, block) {
            self.table[value.index()] = Some(Place { variable: self.variables.len() as u32, offset: Some(0) });
            return self.variables.push(Variable { alloca: value, size, accesses: Vec::new(), escapes: false });
        }
        let Some(place) = operands.first().and_then(|pointer| self.table[pointer.index()]) else {
            return self.escape(operands);
        };
        match op {
            Op::AddrSpaceCast => self.table[value.index()] = Some(place),
            Op::PtrAdd if !body.ty(value).is_vector() => {
                let step = body.as_signed(operands[1]).and_then(|step| i32::try_from(step).ok());
                let offset = place.offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
                self.table[value.index()] = Some(Place { offset, ..place });
            }
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                self.escape(&operands[1..]);
                let ty = body.ty(operands.get(1).copied().unwrap_or(value));
                let variable = &mut self.variables[place.variable as usize];
                let offset = place.offset.unwrap_or(0) as u32;
                variable.escapes |= ty.is_aggregate() || offset.saturating_add(ty.store_size()) > variable.size;
                variable.accesses.push(Access { inst: value, block, ty, offset, is_indexed: place.offset.is_none() });
            }
            _ => self.escape(operands),
        }
    }
}
