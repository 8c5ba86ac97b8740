//! Telling a full disk from other failures to write.

use std::io::{self, ErrorKind};

/// How Linux, macOS and Windows word a full disk and a spent quota, in lower case.
const PHRASES: [&str; 4] = [
    "no space left on device",
    "disk quota exceeded",
    "disc quota exceeded",
    "not enough space on the disk",
];

/// Whether the disk, or the user's quota on it, has no room left.
pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}

/// The same for the message of a library or another program.
pub fn says_disk_full(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    PHRASES.iter().any(|phrase| message.contains(phrase))
}

/// The cause of a failed write, for a message.
pub fn describe(error: &io::Error) -> String {
    match is_disk_full(error) {
        true => format!("the disk is full: {error}"),
        false => error.to_string(),
    }
}
