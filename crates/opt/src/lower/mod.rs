//! Passes that each remove one kind of construct which selection does not know. They run while vectors are whole.

pub mod aggregates;
pub mod atomics;
pub mod calls;
pub mod fat_pointers;
pub mod intrinsics;
pub mod kernel_arguments;
pub mod lds;
pub mod memory;
pub mod stack;
pub mod whole_wave;
