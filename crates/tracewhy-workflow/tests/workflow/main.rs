//! Alignment, changes, metrics and variants, with scripted models in the place of real ones.

#![allow(clippy::unwrap_used)]

mod calibration;
mod changes;
mod check;
mod meaning;
mod metrics;
mod properties;
