//! OpenCL's `printf`: a call appends a format's number and its arguments to a buffer, which the runtime prints.
//!
//! Each call of `printf` becomes a call of a small function that writes its record, and the format goes in the
//! metadata. An optimising front end has done this already, and calls `__printf_alloc` for the room. That is defined
//! here too, unless a library gave it.

use wavelift_ir::{
    Access, AddressSpace, Block, Body, Builder, Contents, Error, Function, IntTest, Intrinsic, Module, Op, Ordering,
    Scope, Symbol, Type, Value,
};
use wavelift_object::{Argument, ArgumentKind, PRINTF_ESCAPES};

use super::new_function;
use crate::output::version;

const ALLOCATE: &str = "__printf_alloc";
const GLOBAL: Type = Type::pointer(AddressSpace::GLOBAL);
const FLAT: Type = Type::pointer(AddressSpace::FLAT);
/// Before the records come how many bytes of them there are, and the buffer's size.
const HEADER_BYTES: u64 = 8;

pub fn lower(module: &mut Module) -> Result<(), Error> {
    let find = |module: &Module, name: &str| module.functions.iter().position(|function| function.name == name);
    if let Some(printf) = find(module, "printf").filter(|&index| module.functions[index].body.is_none()) {
        let allocate = find(module, ALLOCATE).unwrap_or_else(|| {
            module.functions.push(new_function(ALLOCATE.into(), module.functions[printf].line, &[Type::I32], GLOBAL).0);
            module.functions.len() - 1
        });
        let numbers = module.printf_formats.iter().filter_map(|format| format.split(':').next()?.parse().ok());
        let mut lowering = Lowering { last_number: numbers.max().unwrap_or(0), allocate: allocate as u32, module };
        (0..lowering.module.functions.len()).try_for_each(|index| lowering.function(index, printf as u32))?;
    }
    if let Some(index) = find(module, ALLOCATE).filter(|&index| module.functions[index].body.is_none()) {
        module.functions[index] = allocator(module, module.functions[index].line);
    }
    Ok(())
}

struct Lowering<'a> {
    module: &'a mut Module,
    allocate: u32,
    last_number: u32,
}

/// One argument of a record.
enum Field {
    /// With its terminator, in whole dwords.
    Text(Vec<u8>),
    /// The writer's next parameter, as this type: widened by this cast if need be.
    Param(Op, Type),
}

impl Lowering<'_> {
    fn function(&mut self, index: usize, printf: u32) -> Result<(), Error> {
        let Some(mut body) = self.module.functions[index].body.take() else { return Ok(()) };
        let is_printf = |&call: &Value| {
            body[call].op == Op::Call && body[body.operand(call, 0)].op == Op::Address(Symbol::Function(printf))
        };
        for call in body.placed().filter(is_printf).collect::<Vec<_>>() {
            self.call(&mut body, call).map_err(|fault| Error::new(body[call].line, fault))?;
        }
        self.module.functions[index].body = Some(body);
        Ok(())
    }

    fn call(&mut self, body: &mut Body, call: Value) -> Result<(), &'static str> {
        let [_, format, ref arguments @ ..] = *body.operands(call) else { return Err("`printf` needs a format") };
        let format = self.text(body, format).ok_or("the format of `printf` must be a constant string")?;
        let format = String::from_utf8_lossy(&format);
        let writer = Op::Address(Symbol::Function(self.module.functions.len() as u32));
        let (mut fields, mut passed) = (Vec::new(), Vec::new());
        for (letter, &argument) in conversions(&format).zip(arguments) {
            let ty = body.ty(argument);
            if letter == 's' {
                let mut text = self.text(body, argument).ok_or("`%s` in `printf` needs a constant string")?;
                text.resize((text.len() + 1).next_multiple_of(4), 0);
                fields.push(Field::Text(text));
                continue;
            }
            passed.push(argument);
            fields.push(match ty {
                _ if ty.is_aggregate() => return Err("`printf` cannot print an aggregate"),
                _ if self.module.aggregates.size(ty).is_multiple_of(4) => Field::Param(Op::Bitcast, ty),
                _ if ty.is_float() => Field::Param(Op::FpExt, ty.with_element(Type::F32)),
                _ => {
                    Field::Param(if "ouxX".contains(letter) { Op::ZExt } else { Op::SExt }, ty.with_element(Type::I32))
                }
            });
        }

        self.last_number = self.last_number.wrapping_add(1);
        let sizes: String = fields.iter().map(|field| format!("{}:", self.size(field))).collect();
        let escaped = PRINTF_ESCAPES.iter().fold(format.into_owned(), |text, &(from, to)| text.replace(from, to));
        self.module.printf_formats.push(format!("{}:{}:{sizes}{escaped}", self.last_number, fields.len()));
        let types: Vec<Type> = passed.iter().map(|&argument| body.ty(argument)).collect();
        if !matches!(body.ty(call), Type::I32 | Type::VOID) {
            return Err("`printf` gives an i32");
        }
        let function = self.writer(&fields, &types, body.ty(call), body[call].line);
        self.module.functions.push(function);
        passed.insert(0, body.intern(writer, FLAT));
        body.set_operands(call, &passed);
        Ok(())
    }

    /// The string at a constant address, without its terminator.
    fn text(&self, body: &Body, mut pointer: Value) -> Option<Vec<u8>> {
        let mut offset = 0i64;
        let global = loop {
            match body[pointer].op {
                Op::Address(Symbol::Global(index)) => break &self.module.globals[index as usize],
                Op::PtrAdd => offset = offset.checked_add(body.as_signed(body.operand(pointer, 1))?)?,
                Op::AddrSpaceCast => {}
                _ => return None,
            }
            pointer = body.operand(pointer, 0);
        };
        let Contents::Data { bytes, .. } = &global.contents else { return None };
        let text = bytes.iter().copied().skip(offset.try_into().ok()?).take_while(|&byte| byte != 0);
        global.is_constant.then(|| text.collect())
    }

    fn size(&self, field: &Field) -> u64 {
        match field {
            Field::Text(bytes) => bytes.len() as u64,
            Field::Param(_, ty) => self.module.aggregates.size(*ty),
        }
    }

    /// The function that writes the latest format's record. Like `printf` it gives 0, or -1 if there is no room.
    fn writer(&self, fields: &[Field], params: &[Type], result: Type, line: u32) -> Function {
        let (function, mut body) = new_function(format!("printf.{}", self.last_number), line, params, result);
        let (write, full, mut params) = (body.add_block(), body.add_block(), body.params.clone().into_iter());
        let mut at = Builder { body: &mut body, block: Body::ENTRY, line };
        let size = at.body.constant(Type::I32, 4 + fields.iter().map(|field| self.size(field)).sum::<u64>());
        let (allocate, null) =
            (at.body.intern(Op::Address(Symbol::Function(self.allocate)), FLAT), at.body.zero(GLOBAL));
        let record = at.op(Op::Call, GLOBAL, &[allocate, size]);
        let has_room = at.icmp(IntTest::Ne, record, null);
        branch(&mut at, has_room, [write, full]);

        at.block = write;
        let mut values = vec![at.body.constant(Type::I32, self.last_number.into())];
        for field in fields {
            match *field {
                Field::Param(cast, ty) => values.extend(params.next().map(|param| at.cast(cast, param, ty))),
                Field::Text(ref bytes) => {
                    let dwords = bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword));
                    values.extend(dwords.map(|dword| at.body.constant(Type::I32, dword.into())));
                }
            }
        }
        values.into_iter().fold(0, |offset, value| {
            let address = offset_by(&mut at, record, offset);
            at.op(Op::Store(Access::aligned(4)), Type::VOID, &[address, value]);
            offset + self.module.aggregates.size(at.body.ty(value))
        });
        for (block, status) in [(write, 0), (full, u64::MAX)] {
            at.block = block;
            let status = (result != Type::VOID).then(|| at.body.constant(result, status));
            at.op(Op::Return, Type::VOID, status.as_slice());
        }
        Function { body: Some(body), ..function }
    }
}

/// The letter of each conversion that takes an argument.
fn conversions(format: &str) -> impl Iterator<Item = char> {
    let mut rest = format.chars();
    let letters = std::iter::from_fn(move || {
        rest.find(|&character| character == '%')?;
        rest.find(|&letter| "diouxXfFeEgGaAcsp%".contains(letter))
    });
    letters.filter(|&letter| letter != '%')
}

/// Takes room for a record from the buffer, or gives null. The count never passes the end, as the runtime trusts it.
fn allocator(module: &Module, line: u32) -> Function {
    let (function, mut body) = new_function(ALLOCATE.into(), line, &[Type::I32], GLOBAL);
    let (size, [test, claim, done, full]) = (body.params[0], [(); 4].map(|()| body.add_block()));
    let mut at = Builder { body: &mut body, block: Body::ENTRY, line };
    let slot = Argument::hidden(version(module), 0).find(|slot| slot.kind == ArgumentKind::HiddenPrintfBuffer);
    let hidden = at.intrinsic(Intrinsic::ImplicitargPtr, Type::pointer(AddressSpace::CONSTANT), &[]);
    let slot = offset_by(&mut at, hidden, slot.expect("every version has it").offset.into());
    let buffer = at.op(Op::Load(Access::aligned(8)), GLOBAL, &[slot]);
    let capacity = offset_by(&mut at, buffer, 4);
    let capacity = at.op(Op::Load(Access::aligned(4)), Type::I32, &[capacity]);
    at.body.add_edge(at.block, test);
    at.op(Op::Jump, Type::VOID, &[]);

    at.block = test;
    let relaxed =
        Access { ordering: Ordering::Monotonic, scope: Scope::Agent, one_address_space: true, ..Access::aligned(4) };
    let used = at.op(Op::Load(relaxed), Type::I32, &[buffer]);
    let wanted = at.binary(Op::Add, used, size);
    let end = at.with_constant(Op::Add, wanted, HEADER_BYTES);
    let fits = at.icmp(IntTest::Ule, end, capacity);
    branch(&mut at, fits, [claim, full]);

    at.block = claim;
    let exchange = Op::CmpXchg(Access { failure_ordering: Ordering::Monotonic, ..relaxed });
    let found = at.op(exchange, Type::I32, &[buffer, used, wanted]);
    let is_claimed = at.icmp(IntTest::Eq, found, used);
    branch(&mut at, is_claimed, [done, test]);

    at.block = done;
    let (records, used) = (offset_by(&mut at, buffer, HEADER_BYTES), at.cast(Op::ZExt, used, Type::I64));
    for (block, result) in [(done, at.op(Op::PtrAdd, GLOBAL, &[records, used])), (full, at.body.zero(GLOBAL))] {
        at.block = block;
        at.op(Op::Return, Type::VOID, &[result]);
    }
    Function { body: Some(body), ..function }
}

fn offset_by(at: &mut Builder, pointer: Value, bytes: u64) -> Value {
    let (ty, bytes) = (at.body.ty(pointer), at.body.constant(Type::I64, bytes));
    at.op(Op::PtrAdd, ty, &[pointer, bytes])
}

fn branch(at: &mut Builder, condition: Value, targets: [Block; 2]) {
    targets.into_iter().for_each(|target| at.body.add_edge(at.block, target));
    at.op(Op::Branch, Type::VOID, &[condition]);
}
