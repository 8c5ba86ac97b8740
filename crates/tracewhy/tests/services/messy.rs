//! Telemetry as it really arrives gives the answer that clean telemetry does.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tracewhy::Verdict::{NoChange, Worse};

use crate::services::check::{check, check_answer, check_claims};
use crate::services::sim::{Case, Fault, MS, Period, Plan, Span};

const CAUSE: &str = "pay:application_method_slow";
const HOPS: &str = "pay>orders orders>web";

fn periods() -> [Period; 2] {
    [
        Plan::baseline(),
        Plan::candidate(&[("pay", Fault::Slow(80))]),
    ]
    .map(|plan| plan.run())
}

fn case(change: impl FnMut(Period) -> Period) -> Case {
    let [baseline, candidate] = periods().map(change);
    Case::of(&baseline, &candidate)
}

fn json(case: &Case) -> String {
    serde_json::to_string(&case.explain()).unwrap()
}

#[test]
fn order_threads_and_spilling_do_not_change_a_byte() {
    let expected = json(&case(|period| period));
    for (seed, threads, memory) in [
        (1, 1, 1 << 30),
        (2, 3, 1 << 30),
        (3, 1, 20_000),
        (4, 5, 50_000),
    ] {
        let mut shuffled = case(|mut period| {
            period.spans.shuffle(&mut StdRng::seed_from_u64(seed));
            period
        });
        shuffled.options.memory = memory;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        assert_eq!(pool.install(|| json(&shuffled)), expected, "seed {seed}");
    }
}

#[test]
fn repeated_spans_count_once() {
    let repeated = case(|mut period| {
        let longer = |span: &Span| Span {
            duration: span.duration * 9,
            logs: Vec::new(),
            ..span.clone()
        };
        let copies: Vec<_> = period.spans.iter().take(500).map(longer).collect();
        period.spans.splice(..0, copies);
        period
    });
    let explanation = check(&repeated, Worse, CAUSE, HOPS);
    assert_eq!(
        explanation.root_causes,
        case(|period| period).explain().root_causes
    );
    assert_eq!(
        explanation.warnings[0],
        "repeated spans in the baseline, counted once: 500"
    );
}

#[test]
fn trace_ids_cut_to_64_bits_rejoin_their_trace() {
    let cut = |span: &mut Span| {
        span.trace &= if span.service == "pay" {
            u64::MAX.into()
        } else {
            u128::MAX
        }
    };
    let cut = case(|period| period.map(cut));
    assert_eq!(json(&cut), json(&case(|period| period)));
    check_claims(&cut, &cut.explain());
}

#[test]
fn clock_skew_is_neither_a_fault_nor_a_hindrance() {
    let skew = |span: &mut Span| span.start += if span.service == "bank" { 3000 * MS } else { 0 };
    let [baseline, candidate] = periods();
    check(
        &Case::of(&baseline, &candidate.map(skew)),
        Worse,
        CAUSE,
        HOPS,
    );
    let healthy = Plan::candidate(&[]).run().map(skew);
    check_answer(&Case::of(&baseline, &healthy), NoChange, "", "");
    check_answer(
        &Case::of(
            &baseline.without_client_spans(),
            &healthy.without_client_spans(),
        ),
        NoChange,
        "",
        "",
    );
}

#[test]
fn traces_without_their_root() {
    check(
        &case(|period| period.keep(|span| span.parent != 0 || span.trace % 3 != 0)),
        Worse,
        CAUSE,
        HOPS,
    );
    let all_rootless = case(|period| period.map(|span| span.parent = span.parent.max(1)));
    check_answer(&all_rootless, Worse, CAUSE, HOPS);
}

#[test]
fn spans_lost_at_random_are_no_fault() {
    let [baseline, candidate] = periods();
    for (seed, share) in [(1, 0.03), (2, 0.1), (3, 0.2)] {
        let mut random = StdRng::seed_from_u64(seed);
        let healthy = Plan::candidate(&[])
            .run()
            .keep(|_| !random.random_bool(share));
        let explanation = check_answer(&Case::of(&baseline, &healthy), NoChange, "", "");
        assert!(
            explanation
                .warnings
                .iter()
                .any(|warning| warning.contains("have no parent"))
        );
        check(
            &Case::of(
                &baseline,
                &candidate.clone().keep(|_| !random.random_bool(share)),
            ),
            Worse,
            CAUSE,
            HOPS,
        );
    }
}

#[test]
fn another_sampling_rate_is_no_change() {
    let [baseline, candidate] = periods();
    let sampled = |period: Period| period.keep(|span| span.trace % 3 == 0);
    check_answer(
        &Case::of(&baseline, &sampled(Plan::candidate(&[]).run())),
        NoChange,
        "",
        "",
    );
    check_answer(
        &Case::of(&baseline, &sampled(candidate)),
        Worse,
        CAUSE,
        HOPS,
    );
}

#[test]
fn spans_that_are_their_own_ancestors_are_counted() {
    let looped = case(|mut period| {
        period.spans[1].parent = period.spans[1].id;
        period
    });
    let explanation = check(&looped, Worse, CAUSE, HOPS);
    assert!(explanation.warnings[0].contains("their own ancestors: 1"));
}

#[test]
fn names_stay_text_in_queries() {
    let hostile = case(|period| {
        period.map(|span| {
            span.service = span
                .service
                .replace("pay", "p'ay\u{1b}[2J\"; DROP VIEW x; --");
            span.name = span
                .name
                .replace("/charge", &format!("/charge/{}/支払\n?q='", span.id % 1000));
        })
    });
    let explanation = hostile.explain();
    assert!(
        explanation.root_causes[0].evidence[0]
            .claim
            .contains("/charge/{id}/支払")
    );
    assert!(
        !explanation.root_causes[0].evidence[0]
            .sql
            .contains(char::is_control)
    );
    check_claims(&hostile, &explanation);
}

#[test]
fn metrics_in_another_time_zone_are_pointed_out() {
    let [baseline, mut candidate] = [Plan::baseline(), Plan::candidate(&[])].map(|plan| {
        Plan {
            metrics: true,
            ..plan
        }
        .run()
    });
    candidate
        .usage
        .iter_mut()
        .for_each(|usage| usage.1 += 8 * 3_600_000 * MS);
    let warnings = Case::of(&baseline, &candidate).explain().warnings;
    assert_eq!(
        warnings,
        ["the metrics lie 8.0 hours from the candidate's spans; check their time zone"]
    );
}

#[test]
fn skew_that_makes_calls_seem_to_overlap_is_no_fault() {
    let [baseline, candidate] = [Plan::baseline(), Plan::candidate(&[])].map(|plan| {
        Plan {
            faults: vec![("pay", Fault::Slow(100)), ("ship", Fault::Slow(100))],
            ..plan
        }
        .run()
        .without_client_spans()
    });
    let skewed =
        candidate.map(|span| span.start -= if span.service == "ship" { 100 * MS } else { 0 });
    check_answer(&Case::of(&baseline, &skewed), NoChange, "", "");
}

#[test]
fn without_parents_no_cause_is_named() {
    let flat = case(|mut period| {
        period.spans.iter_mut().for_each(|span| span.parent = 0);
        period
    });
    let warnings = check_answer(&flat, Worse, "", "").warnings;
    assert!(warnings.join("").contains("check the parent ids"));
}
