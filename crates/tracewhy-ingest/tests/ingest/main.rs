//! Whole files, made by the tests, through `open` and `read` or `read_runs`.

mod damage;
mod delimited;
mod folders;
mod formats;
mod fuzz;
#[path = "../common/fuzzer.rs"]
mod fuzzer;
mod graph;
mod harness;
mod limits;
mod parquet;
mod properties;
mod recording;
mod runs;
mod signals;
mod tables;
mod workflow;
mod writers;
