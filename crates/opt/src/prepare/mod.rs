//! Passes that reshape values and memory accesses so that selection makes better code of them.

pub mod byte_vectors;
mod linear;
pub mod near_uses;
pub mod vectorize;
