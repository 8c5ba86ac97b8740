//! One module a format.

pub(super) mod plain;
pub(super) mod worfbench;
