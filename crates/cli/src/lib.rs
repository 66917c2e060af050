//! The wavelift command.
