//! Turns IR into machine IR.
