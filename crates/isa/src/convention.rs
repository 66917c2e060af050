//! The calling convention, which is private to a code object.
//!
//! A function leaves every register as it found it, in every lane, except its results and the temporaries in the active
//! lanes, VCC, SCC and M0. So a caller keeps its values in registers across a call, the callee saves just what it
//! writes, and a small one saves nothing.
//! Arguments and results are in VGPRs from v0 up, a dword each. The inputs that a kernel gets from the hardware are
//! handed on in the SGPRs in which a kernel would get them.

use crate::Reg;

pub const TEMPORARIES: [Reg; 2] = [Reg::vgpr(0, 8), Reg::sgpr(0, 12)];
pub const RETURN_ADDRESS: Reg = Reg::sgpr(30, 2);
/// The first scratch address that the callee may use. The stack grows upwards.
pub const STACK_POINTER: Reg = Reg::sgpr(32, 1);
pub const STACK_ALIGNMENT: u32 = 16;
/// Where dynamic LDS starts, which depends on the kernel.
pub const DYNAMIC_LDS: Reg = Reg::sgpr(33, 1);
pub const WORK_ITEM_IDS: Reg = Reg::vgpr(31, 1);
/// Arguments or a result that take more go through memory.
pub const MOST_DWORDS: u32 = 31;
