//! Results for agent runs, in the terminal and on the page.

use insta::assert_snapshot;
use tracewhy_explain::{Explanation, html, terminal};

use crate::agent_cases as cases;

#[test]
fn regression() {
    assert_snapshot!(terminal(&cases::regression(), 100));
}

#[test]
fn regression_in_a_narrow_window() {
    assert_snapshot!(terminal(&cases::regression(), 60));
}

#[test]
fn harmless_change() {
    assert_snapshot!(terminal(&cases::harmless(), 100));
}

#[test]
fn no_baseline() {
    assert_snapshot!(terminal(&cases::alone(), 100));
}

#[test]
fn any_amount_of_text_fits_one_screen() {
    for word in [
        "a ",
        "支付",
        "fifty-one-columns-wrap-as-badly-as-any-word-can-do ",
    ] {
        for length in [1, 4, 30, 200] {
            for result in cases::filled_with(&word.repeat(length), 12) {
                let text = terminal(&result, 100);
                assert!(text.lines().count() <= 35, "{text}");
            }
        }
    }
}

#[track_caller]
fn assert_shows(result: &Explanation, texts: &[&str]) {
    let page = html(result).expect("a page");
    for text in texts {
        assert!(page.contains(text), "{text}");
    }
    let body = page.split_once("<body>").expect("a body").1;
    assert!(!body.contains("users") && !body.contains("traces") && !body.contains("NaN"));
}

#[test]
fn the_page_has_the_outcome_the_path_and_both_runs() {
    assert_shows(
        &cases::regression(),
        &[
            "-18 points (-32 to -4.3)",
            "a change of 19 points or more",
            "63%, 55% for k = 1 to 2",
            "swap-9",
            "48 runs exposed, 30 harmed",
            "<title>refund → score</title>",
            "Before: run 14 scored 1",
            "<tr class=\"cause\">",
            "no such step",
            "from get_order</p>",
            "Act at once.",
        ],
    );
}

#[test]
fn the_page_has_groups_and_differences() {
    assert_shows(
        &cases::harmless(),
        &["suite=swaps (60)", "the agent repeats search", "swap-31"],
    );
}

#[test]
fn the_page_without_a_baseline_calls_the_matrix_associations() {
    assert_shows(
        &cases::alone(),
        &[
            "28 of 50",
            "not judged",
            "These are associations",
            "58% (95% interval 46% to 69%)",
        ],
    );
}
