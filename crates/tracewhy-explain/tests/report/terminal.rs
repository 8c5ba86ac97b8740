//! The text of an explanation.

use insta::assert_snapshot;
use tracewhy_explain::{Verdict, terminal};

use crate::cases;

#[test]
fn incident() {
    assert_snapshot!(terminal(&cases::incident(), 100));
}

#[test]
fn incident_in_a_narrow_window() {
    assert_snapshot!(terminal(&cases::incident(), 44));
}

#[test]
fn cause_that_does_not_reach_users() {
    assert_snapshot!(terminal(&cases::contained(), 100));
}

#[test]
fn thin_baseline() {
    assert_snapshot!(terminal(&cases::thin(), 100));
}

#[test]
fn no_change() {
    let mut explanation = cases::bare(Verdict::NoChange, "No change: nothing deviates.");
    explanation.split_at = explanation.traffic.candidate.start;
    assert_snapshot!(terminal(&explanation, 100));
}

#[test]
fn many_causes() {
    assert_snapshot!(terminal(&cases::sprawl(40), 100));
}

#[test]
fn any_amount_of_text_fits_one_screen() {
    for word in [
        "a ",
        "支付",
        "fifty-one-columns-wrap-as-badly-as-any-word-can-do ",
    ] {
        for length in [1, 4, 30, 500] {
            let text = terminal(&cases::filled_with(&word.repeat(length), 12), 100);
            assert!(text.lines().count() <= 35, "{text}");
        }
    }
}
