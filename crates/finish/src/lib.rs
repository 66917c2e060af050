//! Turns code with assigned registers into bytes.
