//! The intrinsics that the compiler knows.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    WorkitemIdX,
}

impl Intrinsic {
    /// Whether a call must stay even if its result is unused.
    pub fn has_effects(self) -> bool {
        false
    }
}
