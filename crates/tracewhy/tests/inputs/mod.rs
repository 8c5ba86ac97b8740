//! Every file that a command reads: as people save it, damaged, fuzzed, and full of hostile text.

mod fuzz;
#[path = "../../../tracewhy-input/tests/common/fuzzer.rs"]
mod fuzzer;
mod readers;
mod refused;
mod saved;
mod text;
mod trials;

use crate::common::process;
