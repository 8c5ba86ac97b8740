//! Sources, framing and tables, without any format.

#[path = "../common/files.rs"]
mod files;
mod tables;
