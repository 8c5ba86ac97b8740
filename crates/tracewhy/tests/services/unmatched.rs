//! Operations and services that only one side has.

use tracewhy::Verdict::{Inconclusive, Worse};

use crate::services::check::{check, check_answer};
use crate::services::sim::{Case, Fault, Plan, Span};

fn against_baseline(faults: &[(&'static str, Fault)], change: impl FnMut(&mut Span)) -> Case {
    Case::of(
        &Plan::baseline().run(),
        &Plan::candidate(faults).run().map(change),
    )
}

#[test]
fn a_renamed_operation_is_compared_with_its_old_name() {
    let case = against_baseline(&[("pay", Fault::Slow(200))], |span| {
        span.name = span.name.replace("/charge", "/v2/charge")
    });
    let explanation = check(
        &case,
        Worse,
        "pay:application_method_slow",
        "pay>orders orders>web",
    );
    assert!(
        explanation.root_causes[0].evidence[0]
            .claim
            .contains("(before, \"GET /charge\")")
    );
}

#[test]
fn a_renamed_entry_operation_does_not_hide_harm() {
    let case = against_baseline(&[("store", Fault::Errors(0.5))], |span| {
        span.name = span.name.replace("/*", "/shop")
    });
    check(
        &case,
        Worse,
        "store:application_exception",
        "store>hub hub>web hub>orders orders>web",
    );
}

#[test]
fn a_new_service_that_fails() {
    let case = against_baseline(&[("bank", Fault::Errors(0.6))], |span| {
        span.service = span.service.replace("bank", "wallet")
    });
    check(
        &case,
        Worse,
        "wallet:application_exception",
        "wallet>pay pay>orders orders>web",
    );
}

#[test]
fn unrelated_systems_cannot_be_compared() {
    let case = against_baseline(&[], |span| span.service.insert_str(0, "other-"));
    let explanation = check_answer(&case, Inconclusive, "", "");
    assert!(
        explanation
            .needed
            .unwrap()
            .starts_with("web served users in the baseline")
    );
}

#[test]
fn names_that_hold_values_do_not_hide_a_slowdown() {
    let [baseline, candidate] = [
        Plan::baseline(),
        Plan::candidate(&[("hub", Fault::Slow(200))]),
    ]
    .map(|plan| {
        plan.run().map(|span| {
            if span.service == "hub" && span.name.contains('/') {
                span.name = format!("GET /user/u{}", span.id);
            }
        })
    });
    assert_eq!(Case::of(&baseline, &candidate).explain().verdict, Worse);
}
