//! Repair regions on graphs with known errors.

mod build;
mod properties;
mod reference;
mod roots;
mod scale;
mod testbed;
