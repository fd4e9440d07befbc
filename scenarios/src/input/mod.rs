//! Reads what users write, and says where it is wrong.

pub(crate) mod columns;
pub(crate) mod document;
pub(crate) mod limits;
pub(crate) mod memory;
pub(crate) mod source;
pub(crate) mod suggest;
pub(crate) mod table;
pub(crate) mod wording;

pub use document::{Fault, Part};
pub use memory::memory_left;
pub(crate) use source::{Binary, read_limited};
pub use source::{InputError, Source};
