//! Aligns each LDS variable as far as an access to it could use, since only aligned LDS accesses can be wide.

use wavelift_ir::{AddressSpace, Error, Module};

const WIDEST_ACCESS: u64 = 16;

pub fn align(module: &mut Module) -> Result<(), Error> {
    for global in module.globals.iter_mut().filter(|global| global.space == AddressSpace::LDS && global.size > 0) {
        // The size is a multiple of it, so that the variables take no more room than before.
        global.align = global.align.max(1 << (global.size | WIDEST_ACCESS).trailing_zeros());
    }
    Ok(())
}
