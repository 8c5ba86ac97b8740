//! One continuous recording.

use tracewhy::Verdict::{Inconclusive, NoChange, Worse};
use tracewhy_model::{Nanos, Onset};

use crate::check::{check, check_answer};
use crate::sim::{Case, Fault, LENGTH, Plan, START};

const ONSET: Nanos = Nanos((START + LENGTH) as i64);
const FROM_STORE: &str = "store>hub hub>web hub>orders orders>web";

#[track_caller]
fn assert_near(onset: Option<Onset>, seconds: f64) {
    let onset = onset.unwrap();
    assert!(
        onset.found && onset.time.seconds_since(ONSET).abs() <= seconds,
        "{}",
        onset.time
    );
}

#[test]
fn a_given_time_splits_as_two_inputs_would() {
    let case = Case::with_metrics(&[("store", Fault::Cpu(50))]);
    let apart = case.explain();
    let mut joined = case.joined();
    joined.options.at = Some(ONSET);
    let together = check(&joined, Worse, "store:cpu_stress", FROM_STORE);
    assert_eq!(together.root_causes, apart.root_causes);
    assert_eq!(
        together.onset,
        Some(Onset {
            time: ONSET,
            found: false
        })
    );
}

#[test]
fn the_onset_of_each_kind_of_fault_is_found() {
    for (fault, kind) in [
        (Fault::Network(50), "network_delay"),
        (Fault::Errors(0.5), "application_exception"),
        (Fault::Down, "pod_unavailable"),
        (Fault::Empty, "wrong_return_value"),
    ] {
        let case = Case::with(&[("store", fault)]).joined();
        assert_near(
            check_answer(&case, Worse, &format!("store:{kind}"), FROM_STORE).onset,
            1.0,
        );
    }
}

#[test]
fn sql_splits_where_explain_does() {
    check(
        &Case::with(&[("pay", Fault::Slow(60))]).joined(),
        Worse,
        "pay:application_method_slow",
        "pay>orders orders>web",
    );
}

#[test]
fn an_onset_that_only_metrics_show() {
    assert_near(
        Case::with_metrics(&[("ship", Fault::Memory)])
            .joined()
            .explain()
            .onset,
        5.0,
    );
}

#[test]
fn an_earlier_change_of_traffic_is_not_the_onset() {
    let mut before = Plan {
        start: START - LENGTH,
        seed: 7,
        mix: [1, 1, 6],
        ..Plan::baseline()
    }
    .run();
    before.spans.extend(Plan::baseline().run().spans);
    let case = Case::of(
        &before,
        &Plan::candidate(&[("store", Fault::Slow(50))]).run(),
    )
    .joined();
    assert_near(case.explain().onset, 1.0);
}

#[test]
fn an_incident_that_ends_is_found() {
    let mut after = Plan::candidate(&[("store", Fault::Slow(80))]).run();
    after.spans.extend(
        Plan {
            start: START + 2 * LENGTH,
            seed: 8,
            ..Plan::baseline()
        }
        .run()
        .spans,
    );
    let case = Case::of(&Plan::baseline().run(), &after).joined();
    assert_near(
        check_answer(&case, Worse, "store:application_method_slow", FROM_STORE).onset,
        1.0,
    );
}

#[test]
fn a_healthy_recording_has_no_onset() {
    for seed in 10..20 {
        let [baseline, candidate] = [(Plan::baseline(), seed), (Plan::candidate(&[]), seed + 100)]
            .map(|(plan, seed)| {
                Plan {
                    seed,
                    traces: 150,
                    ..plan
                }
                .run()
            });
        assert_eq!(
            check_answer(&Case::of(&baseline, &candidate).joined(), NoChange, "", "").onset,
            None
        );
    }
}

#[test]
fn a_short_recording_is_inconclusive() {
    let [baseline, candidate] =
        [Plan::baseline(), Plan::candidate(&[])].map(|plan| Plan { traces: 9, ..plan }.run());
    let explanation = check_answer(
        &Case::of(&baseline, &candidate).joined(),
        Inconclusive,
        "",
        "",
    );
    assert!(explanation.needed.unwrap().ends_with("record 22 more."));
}

#[test]
fn a_time_in_the_wrong_zone_is_refused_with_the_range() {
    let mut case = Case::with(&[]).joined();
    case.options.at = Some(Nanos(ONSET.0 + 8 * 3600 * Nanos::SECOND));
    let error = tracewhy::explain(&case.inputs, &case.options).unwrap_err();
    assert!(error.is_bad_input() && error.hint().unwrap().contains("offset"));
    assert!(
        error
            .to_string()
            .contains("which run from 2023-11-14T22:13:20Z to 2023-11-14T22:15:19.8Z"),
        "{error}"
    );
}

#[test]
fn an_incident_at_either_end_is_no_all_clear() {
    let sick = Plan::candidate(&[("store", Fault::Errors(1.0))]);
    let brief = Plan {
        traces: 8,
        ..Plan::baseline()
    };
    let early = Case::of(&brief.run(), &sick.run()).joined().explain();
    assert_eq!(early.verdict, Inconclusive);
    assert!(early.needed.unwrap().starts_with("The baseline has"));
    let late = Case::of(&Plan::baseline().run(), &Plan { traces: 15, ..sick }.run())
        .joined()
        .explain();
    assert_eq!(
        (late.verdict, late.root_causes[0].component.as_str()),
        (Worse, "store")
    );
    assert_near(late.onset, 5.0);
}
