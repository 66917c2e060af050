//! Runs small kernels, built instruction by instruction, and checks them against values from AMD's manuals.

mod arithmetic;
mod faults;
mod harness;
mod lanes;
mod launches;
mod matrices;
mod memory;
mod timing;
