//! Whole files, made by the tests, through `open` and `read`.

mod damage;
mod delimited;
#[path = "../../../tracewhy-input/tests/common/files.rs"]
mod files;
mod folders;
mod formats;
mod fuzz;
#[path = "../../../tracewhy-input/tests/common/fuzzer.rs"]
mod fuzzer;
mod harness;
mod limits;
mod parquet;
mod properties;
mod recording;
mod signals;
mod writers;
