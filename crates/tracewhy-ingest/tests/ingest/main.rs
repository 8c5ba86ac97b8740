//! Whole files, made by the tests.

#[path = "../../../tracewhy-input/tests/common/files.rs"]
mod files;
#[path = "../../../tracewhy-input/tests/common/fuzzer.rs"]
mod fuzzer;
mod graph;
mod workflow;
