//! Graph files and repair regions.

mod graph;
