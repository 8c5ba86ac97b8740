//! Deviation tests, propagation rules and forward verification.
//!
//! This crate works on summaries alone: it reads no file and knows no format.

mod cover;
mod services;
mod verify;

pub use services::{Thresholds, explain_recording, explain_services};
