//! Every file that a command reads: as people save it, damaged, fuzzed, and full of hostile text.
#![allow(clippy::unwrap_used)]

mod fuzz;
#[path = "../../../tracewhy-ingest/tests/common/fuzzer.rs"]
mod fuzzer;
#[path = "../common/process.rs"]
mod process;
mod readers;
mod refused;
mod saved;
mod text;
mod trials;
