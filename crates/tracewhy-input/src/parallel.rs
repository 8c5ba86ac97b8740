//! Reads the pieces of one source on every thread.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::ReadError;

/// Cuts pieces one at a time, reads them in parallel, and merges what they give in any order. Of
/// several errors, the earliest wins.
pub fn read_pieces<P: Send, T: Default + Send>(
    mut next_piece: impl FnMut() -> Result<Option<P>, ReadError> + Send,
    read: impl Fn(P) -> Result<T, ReadError> + Sync,
    merge: fn(T, T) -> T,
) -> Result<T, ReadError> {
    let failed = AtomicBool::new(false);
    let pieces = std::iter::from_fn(|| {
        tracewhy_model::interrupt::checkpoint();
        if failed.load(Ordering::Relaxed) {
            return None;
        }
        next_piece()
            .inspect_err(|_| failed.store(true, Ordering::Relaxed))
            .transpose()
    });
    pieces
        .fuse()
        .enumerate()
        .par_bridge()
        .map(|(index, piece)| {
            piece.and_then(&read).map_err(|error| {
                failed.store(true, Ordering::Relaxed);
                (index, error)
            })
        })
        .reduce(
            || Ok(T::default()),
            |a, b| match (a, b) {
                (Ok(a), Ok(b)) => Ok(merge(a, b)),
                (Err(a), Err(b)) => Err(if a.0 < b.0 { a } else { b }),
                (Err(only), Ok(_)) | (Ok(_), Err(only)) => Err(only),
            },
        )
        .map_err(|(_, error)| error)
}
