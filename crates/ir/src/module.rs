//! A module: its functions and global variables.

use crate::{Body, Type};

/// A function or a global variable, by its index in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(u32),
    Global(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub params: Vec<Param>,
    pub result: Type,
    /// None for a declaration.
    pub body: Option<Body>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
}
