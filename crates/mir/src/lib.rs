//! The machine IR, before and after register assignment.
