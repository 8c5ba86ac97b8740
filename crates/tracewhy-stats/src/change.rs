//! Finding where a rate rose.

use crate::Share;

/// A run of periods whose rate is above that of the periods before it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Change {
    /// The first period of the run.
    pub start: usize,
    /// The period after its last.
    pub end: usize,
    /// The log-likelihood ratio against one rate throughout.
    pub strength: f64,
}

/// The likeliest run of raised rate that starts at `earliest` or later: the binomial scan
/// statistic (Kulldorff, 1997). The run may last to the end, or the rate may fall back.
pub fn strongest_rise(periods: &[Share], earliest: usize) -> Option<Change> {
    let all: Share = periods.iter().copied().sum();
    let null = log_likelihood(all);
    let mut best: Option<Change> = None;
    let mut before = Share::default();
    for (start, &first) in periods.iter().enumerate() {
        if start >= earliest && first.hits > 0 && before.total > 0 {
            let mut inside = Share::default();
            for (last, &period) in periods.iter().enumerate().skip(start) {
                inside = inside + period;
                let outside = Share::new(all.hits - inside.hits, all.total - inside.total);
                if inside.rate() <= before.rate().max(outside.rate()) {
                    continue;
                }
                let strength = log_likelihood(inside) + log_likelihood(outside) - null;
                if best.is_none_or(|best| strength > best.strength) {
                    let end = last + 1;
                    best = Some(Change {
                        start,
                        end,
                        strength,
                    });
                }
            }
        }
        before = before + first;
    }
    best
}

fn log_likelihood(share: Share) -> f64 {
    let part = |share: Share| match share.hits {
        0 => 0.0,
        hits => hits as f64 * share.rate().ln(),
    };
    part(share) + part(share.complement())
}
