//! Turns the lists of constructors and destructors of global variables into two kernels of one work-item each, which
//! the runtime launches when it loads and unloads the code object.

use wavelift_ir::{AddressSpace, Attributes, Body, Builder, Contents, Function, Linkage, Module, Op, Symbol, Type};

/// The name that each input's list starts with, the kernel that runs it, and the attribute that marks that kernel.
const LISTS: [(&str, &str, &str); 2] = [
    ("llvm.global_ctors", "amdgcn.device.init", "device-init"),
    ("llvm.global_dtors", "amdgcn.device.fini", "device-fini"),
];
/// An entry holds a priority, a function at offset 8, and a variable that does not matter here.
const ENTRY_BYTES: u64 = 24;

pub fn add_kernels(module: &mut Module) {
    for (is_reversed, (list, kernel, attribute)) in [false, true].into_iter().zip(LISTS) {
        let mut calls: Vec<(u32, Symbol, u32)> = Vec::new();
        for global in module.globals.iter_mut().filter(|global| global.name.starts_with(list)) {
            // Under its own name LLVM would take it for a list again.
            global.name.replace_range(.."llvm".len(), "");
            let Contents::Data { bytes, relocations } = &global.contents else { continue };
            for entry in relocations.iter().filter(|relocation| relocation.offset % ENTRY_BYTES == 8) {
                let byte = |at| bytes.get(entry.offset as usize - 8 + at).copied().unwrap_or(0);
                calls.push((u32::from_le_bytes(std::array::from_fn(byte)), entry.symbol, global.line));
            }
        }
        calls.retain(|call| matches!(call.1, Symbol::Function(_)));
        calls.sort_by_key(|&(priority, ..)| priority);
        if is_reversed {
            calls.reverse();
        }
        if calls.is_empty() || module.functions.iter().any(|function| function.name == kernel) {
            continue;
        }

        let line = calls[0].2;
        let (function, mut body) = super::new_function(kernel.into(), line, &[], Type::VOID);
        let mut at = Builder { body: &mut body, block: Body::ENTRY, line };
        for (_, symbol, _) in calls {
            let callee = at.body.intern(Op::Address(symbol), Type::pointer(AddressSpace::FLAT));
            at.op(Op::Call, Type::VOID, &[callee]);
        }
        at.op(Op::Return, Type::VOID, &[]);
        let others = vec![(attribute.into(), String::new())];
        let attributes = Attributes { flat_work_group_size: Some((1, 1)), others, ..Attributes::default() };
        module.functions.push(Function {
            linkage: Linkage::Weak,
            is_kernel: true,
            attributes,
            body: Some(body),
            ..function
        });
    }
}
