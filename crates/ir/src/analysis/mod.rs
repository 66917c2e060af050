//! Facts about a body. Each analysis is computed on request and describes the body as it was then.

mod components;
mod counter;
mod dominators;
mod known_bits;
mod loops;
mod objects;
mod uniformity;
mod waves;

pub use components::Components;
pub use counter::{Counter, Induction};
pub use dominators::Dominators;
pub use known_bits::{Bits, KnownBits};
pub use loops::{Loop, Loops};
pub use objects::{Location, Object, Objects};
pub use uniformity::Uniformity;
pub use waves::Waiting;
