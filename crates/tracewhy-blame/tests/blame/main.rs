//! Graph files and repair regions.

mod graph;
mod region;
