//! What the tests of several commands share.

pub(crate) mod process;
pub(crate) mod server;
