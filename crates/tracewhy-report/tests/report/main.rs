//! The crate as its callers see it.

mod cases;
mod page;
mod table;
mod terminal;
mod untrusted;
