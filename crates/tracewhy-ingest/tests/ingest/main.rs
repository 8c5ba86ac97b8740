//! Whole files, made by the tests, through `open` and `read` or `read_runs`.

mod damage;
mod delimited;
mod folders;
mod formats;
mod graph;
mod harness;
mod parquet;
mod properties;
mod recording;
mod runs;
mod signals;
mod workflow;
mod writers;
