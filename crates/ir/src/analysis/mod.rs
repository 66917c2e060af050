//! Facts about a body. Each analysis is computed on request and describes the body as it was then.

mod dominators;
mod loops;
mod uniformity;
mod waves;

pub use dominators::Dominators;
pub use loops::{Loop, Loops};
pub use uniformity::Uniformity;
pub use waves::Waiting;
