//! Facts about a body. Each analysis is computed on request and describes the body as it was then.

mod dominators;
mod loops;

pub use dominators::Dominators;
pub use loops::{Loop, Loops};
