//! Reading, alignment, changes, metrics and variants, with scripted models in the place of real ones.

#![allow(clippy::unwrap_used)]

mod calibration;
mod changes;
mod check;
#[path = "../../../tracewhy-input/tests/common/files.rs"]
mod files;
#[path = "../../../tracewhy-input/tests/common/fuzzer.rs"]
mod fuzzer;
mod meaning;
mod metrics;
mod properties;
mod read;
