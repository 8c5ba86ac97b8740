//! Whether a baseline is clean enough to judge a fault against.

use tracewhy_explain::Verdict;
use tracewhy_stats::{Share, strongest_rise};
use tracewhy_summary::{Route, Summary};

use crate::system::System;
use crate::{Thresholds, explain_services};

/// With this share of user requests failing, the system was broken before the injection.
const BROKEN: f64 = 0.25;
/// The log-likelihood ratio from which a spell of failures is no chance.
const UNMISTAKABLE: f64 = 30.0;

/// What was wrong in a baseline, of which these are the two halves, if anything was.
pub fn baseline_problem(halves: &[Summary; 2]) -> Option<String> {
    let [first, second] = halves;
    // A fault may begin within the baseline, or linger from the experiment before.
    for (worse, [usual, odd]) in [("second", [first, second]), ("first", [second, first])] {
        let explanation = explain_services(usual, odd, Thresholds::default());
        if let (Verdict::Worse, Some(cause)) =
            (explanation.verdict, explanation.root_causes.first())
        {
            let (service, fault) = (&cause.component, cause.fault_kind.phrase());
            return Some(format!(
                "users fare worse in the {worse} half of the baseline, starting in {service} ({fault})"
            ));
        }
    }
    let system = System::new([first, second], Thresholds::default());
    let windows = [0, 1].map(|half| failures(&system, half)).concat();
    let Share { hits, total } = windows.iter().copied().sum();
    if hits > 0 && hits as f64 >= BROKEN * total as f64 {
        return Some(format!(
            "{hits} of the baseline's {total} user requests fail"
        ));
    }
    // One that lies across the middle leaves the halves alike.
    let spell = strongest_rise(&windows, 1).filter(|it| it.strength >= UNMISTAKABLE)?;
    let share: Share = windows[spell.start..spell.end].iter().copied().sum();
    let Share { hits, total } = share;
    (share.rate() >= BROKEN)
        .then(|| format!("in a part of the baseline, {hits} of {total} user requests fail"))
}

/// The failing user requests in each window of one half.
fn failures(system: &System<'_>, half: usize) -> Vec<Share> {
    let mut all = Route::default();
    let entries = system.sites.values().filter(|site| site.faces_users);
    entries.for_each(|site| all.merge(&site.whole[half]));
    all.failed.out_of(&all.requests)
}
