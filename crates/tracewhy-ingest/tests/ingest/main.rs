//! Whole files, made by the tests, through `open` and `read`.

mod damage;
mod delimited;
mod folders;
mod formats;
mod harness;
mod parquet;
mod properties;
mod signals;
mod writers;
