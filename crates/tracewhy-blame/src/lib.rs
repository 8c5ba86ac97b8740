//! Names the step that broke a run, and the least that must be redone.

pub mod report;
