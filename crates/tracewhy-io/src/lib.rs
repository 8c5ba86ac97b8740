//! What keeps the user's data safe on its way out: the secret mask, and the writing of files.

pub mod ci;
mod disk;
mod lock;
pub mod mask;
pub mod private;
#[cfg(unix)]
pub mod signals;
#[cfg(unix)]
mod sys;
pub mod temp;
mod write;

pub use disk::{describe, is_disk_full, says_disk_full};
pub use lock::Lock;
pub use write::{UNFINISHED, is_stream, parent, write};
