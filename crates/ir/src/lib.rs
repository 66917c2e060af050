//! The SSA intermediate representation and its analyses.
//!
//! The IR has LLVM's semantics in a flatter form. A function's [`Body`] is a few arrays indexed by `u32` ids and owns
//! all that it refers to but aggregate types and symbols, so a snapshot is a `clone`. There are no use lists: a pass
//! rebuilds a block's instruction list and redirects uses with [`Body::replace`] and [`Body::resolve_aliases`].

pub mod analysis;
mod attributes;
mod body;
mod builder;
mod cfg;
mod error;
mod evaluate;
mod float;
mod intrinsic;
mod layout;
mod lines;
mod module;
mod names;
mod op;
mod print;
mod types;
mod verify;
mod workers;

pub use attributes::{Attributes, Denormals, Inlining, MemoryCosts, UnusedInputs};
pub use body::{Block, BlockData, Body, Inst, Value};
pub use builder::Builder;
pub use error::Error;
pub use evaluate::{Scalar, evaluate};
pub use float::{FloatFormat, power_of_two};
pub use intrinsic::{Divergence, Effect, Intrinsic, Signature, Slot};
pub use layout::{Aggregate, Aggregates};
pub use lines::{Lines, Location, SourceFile};
pub use module::{
    AliasScope, Contents, Function, Global, InlineAsm, Linkage, Module, Note, OpenClArgument, Param, ParamFlags,
    Relocation, Symbol, Visibility,
};
pub use op::{Access, AtomicOp, Flags, FloatTest, IntTest, Op, Ordering, Scope};
pub use types::{AddressSpace, Kind, Type, low_mask, sign_extend};
pub use verify::{MAX_AGGREGATE_LEAVES, verify};
pub use workers::Workers;
