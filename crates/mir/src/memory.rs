//! What the scheduler and the memory model need to know about an access or a fence.

pub use wavelift_ir::{Ordering, Scope};

bitflags::bitflags! {
    /// The kinds of memory that an access may touch or a fence orders.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Spaces: u8 {
        const GLOBAL = 1;
        const LDS = 2;
        const SCRATCH = 4;
    }
}

/// A part in a program's own tracking of its loads to LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asynchrony {
    /// A load that no later access and no other fence waits for.
    Load,
    /// A fence that closes a batch of such loads.
    Mark,
    /// A fence that waits for all closed batches but this many of the latest.
    Wait(u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Empty for an instruction that touches no memory, such as `ds_bpermute`.
    pub spaces: Spaces,
    /// Accesses to different objects never overlap. 0 stands for any object.
    pub object: u16,
    /// A compare-and-swap's is its two orderings merged.
    pub ordering: Ordering,
    pub scope: Scope,
    /// A `one-as` scope.
    pub one_address_space: bool,
    pub volatile: bool,
    pub nontemporal: bool,
    /// A load of memory that nothing writes before it.
    pub invariant: bool,
    /// The address is a multiple of two to this power.
    pub align_log2: u8,
    pub asynchrony: Option<Asynchrony>,
}
