//! The memory that all requests under way may take together.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::refusal::Refusal;

/// Several seconds of heavy traffic, which rides out a slow sync.
const LEAST_BYTES: usize = 64 << 20;
/// How many requests of the largest size must fit.
const LARGEST_REQUESTS: usize = 3;
/// What a request costs beside its body, which bounds the number of small ones.
const OVERHEAD: usize = 16 << 10;

pub(super) struct Budget {
    limit: usize,
    taken: AtomicUsize,
}

impl Budget {
    pub(super) fn new(max_request: usize) -> Self {
        Self {
            limit: LEAST_BYTES.max(LARGEST_REQUESTS * max_request),
            taken: AtomicUsize::new(0),
        }
    }

    pub(super) fn share(&self) -> Result<Share<'_>, Refusal> {
        let mut share = Share {
            budget: self,
            bytes: 0,
        };
        share.cover(0).map(|()| share)
    }
}

/// One request's part of the budget, until it is dropped.
pub(super) struct Share<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Share<'_> {
    /// Grows to cover a body of `length` bytes.
    pub(super) fn cover(&mut self, length: usize) -> Result<(), Refusal> {
        let more = (length + OVERHEAD).saturating_sub(self.bytes);
        let grown = |taken| Some(taken + more).filter(|&total| total <= self.budget.limit);
        let taken = &self.budget.taken;
        let update = taken.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown);
        update.map_err(|_| Refusal::busy())?;
        self.bytes += more;
        Ok(())
    }

    /// Whether others may soon be refused for want of memory.
    pub(super) fn is_contested(&self) -> bool {
        self.budget.taken.load(Ordering::Relaxed) > self.budget.limit / 2
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.taken.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::refusal::Code;

    #[test]
    fn a_full_budget_refuses_for_now_and_takes_requests_again() {
        let budget = Budget::new(1 << 20);
        let mut shares: Vec<_> = std::iter::from_fn(|| budget.share().ok()).collect();
        assert_eq!(shares.len(), LEAST_BYTES / OVERHEAD);
        let refusal = shares[0].cover(1).unwrap_err();
        assert_eq!(refusal.reason.code(), Code::Unavailable);
        assert!(shares[0].is_contested());
        shares.truncate(1);
        assert!(shares[0].cover(1 << 20).is_ok() && !shares[0].is_contested());
    }
}
