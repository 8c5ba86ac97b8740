//! What every command shares: its error, and the files and folders that it writes.

mod error;
mod file;
mod folder;

pub use self::error::Error;
pub use self::file::{update, write};
pub use self::folder::{claim, resolved};
