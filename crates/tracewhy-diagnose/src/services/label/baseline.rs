//! Whether a baseline is clean enough to judge a fault against.

use tracewhy_model::Verdict;
use tracewhy_summary::Summary;

use crate::services::system::System;
use crate::services::{Thresholds, explain_services};

/// With this share of user requests failing, the system was broken before the injection.
const BROKEN: f64 = 0.25;

/// What was wrong in a baseline, of which these are the two halves, if anything was.
pub fn baseline_flaw(halves: &[Summary; 2]) -> Option<String> {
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
    let entries = system.sites.values().filter(|site| site.faces_users);
    let (failed, all) = entries
        .flat_map(|site| &site.whole)
        .fold((0, 0), |(failed, all), route| {
            (failed + route.failed.total(), all + route.requests.total())
        });
    (failed > 0 && failed as f64 >= BROKEN * all as f64)
        .then(|| format!("{failed} of the baseline's {all} user requests fail"))
}
