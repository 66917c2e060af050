//! Keeps the one promise of LLVM's calling convention that a program can see.
//!
//! Inline assembly may leave a value in a callee-saved register, call a `noinline` function that clobbers it, and find
//! the value again. So such a function saves and restores those registers itself, whether or not it is then inlined.

use wavelift_ir::{Body, Builder, Error, InlineAsm, Inlining, Module, Op, Type};
use wavelift_isa::{Reg, Target};

pub fn preserve(module: &mut Module, target: &Target) -> Result<(), Error> {
    let Module { functions, asm, .. } = module;
    let called = functions.iter_mut().filter(|it| !it.is_kernel && it.attributes.inlining == Inlining::Never);
    let has_asm = !asm.is_empty();
    for (line, body) in called.filter(|_| has_asm).filter_map(|function| Some((function.line, function.body.as_mut()?)))
    {
        let registers = named_registers(body, asm, target);
        let mut add = |constraints| {
            asm.push(InlineAsm { text: String::new(), constraints, has_side_effects: true });
            Op::Asm(asm.len() as u32 - 1)
        };
        let pair = |reg: Reg| ["=", ""].map(|sign| add(format!("{sign}{{{}}}", reg.display(target))));
        let statements: Vec<_> = registers.into_iter().map(pair).collect();
        wrap(body, line, &statements);
    }
    Ok(())
}

/// The callee-saved registers that the body's inline assembly names, one by one.
fn named_registers(body: &Body, asm: &[InlineAsm], target: &Target) -> Vec<Reg> {
    let statements =
        body.placed().filter_map(|value| if let Op::Asm(index) = body[value].op { Some(index) } else { None });
    let names = statements.flat_map(|index| asm[index as usize].constraints.split(['{', '}']).skip(1).step_by(2));
    let regs = names.filter_map(|name| wavelift_asm::parse_register(target, &name.to_ascii_lowercase()).ok()?);
    let dwords = regs.flat_map(|reg| reg.range().map(move |index| Reg { index: index as u8, count: 1, ..reg }));
    let mut saved: Vec<_> = dwords.filter(|reg| reg.is_callee_saved_in_llvm()).collect();
    saved.sort_unstable_by_key(|reg| (reg.file, reg.index));
    saved.dedup();
    saved
}

/// Runs the first of each pair on entry, and the second on its result before every return.
fn wrap(body: &mut Body, line: u32, statements: &[[Op; 2]]) {
    let rest = std::mem::take(&mut body[Body::ENTRY].insts);
    let mut builder = Builder::new(body, Body::ENTRY);
    builder.line = line;
    let saved: Vec<_> = statements.iter().map(|&[save, _]| builder.op(save, Type::I32, &[])).collect();
    builder.body[Body::ENTRY].insts.extend(rest);
    for block in builder.body.blocks.keys() {
        let Some(&last) = builder.body[block].insts.last().filter(|&&last| builder.body[last].op == Op::Return) else {
            continue;
        };
        builder.body[block].insts.pop();
        builder.block = block;
        for (&[_, restore], &value) in statements.iter().zip(&saved) {
            builder.op(restore, Type::VOID, &[value]);
        }
        builder.keep(last);
    }
}
