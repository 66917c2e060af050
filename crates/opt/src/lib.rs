//! Passes that link, optimise and prepare the IR.

pub mod scalarize;
