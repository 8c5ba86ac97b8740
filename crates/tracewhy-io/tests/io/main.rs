//! The mask, and the writing of files.

#![allow(clippy::unwrap_used)]

mod ci;
#[cfg(unix)]
mod files;
mod mask;
mod properties;
