//! The SSA intermediate representation and its analyses.
