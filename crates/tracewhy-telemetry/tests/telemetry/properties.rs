//! What holds for any spans, any damage and any number of threads.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use tracewhy_input::{Input, open, parse_time};
use tracewhy_model::{Nanos, SpanKind};
use tracewhy_telemetry::Options;

use crate::files::folder;
use crate::harness::{Call, T0, calls, check, read_sources};
use crate::writers::every_format;

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

prop_compose! {
    /// Times are whole microseconds, which is all that Jaeger keeps.
    fn any_call()(
        ids in (1..=u128::MAX, 1..=u64::MAX, proptest::option::of(1..=u64::MAX)),
        micros in (0..1_i64 << 40, 0..1_u64 << 32),
        service in "[a-zé]{1,8}",
        name in "[a-z][a-z,;\"'\\\\\n {}世]{0,12}[a-z]",
        kind in proptest::sample::select(&[SpanKind::Unknown, SpanKind::Internal, SpanKind::Consumer][..]),
        failed: bool,
    ) -> Call {
        let (trace, id, parent) = ids;
        Call { start: T0 + micros.0 * 1000, trace, id, parent, duration: micros.1 * 1000, service, name, kind, failed }
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn any_spans_survive_every_format(mut calls in vec(any_call(), 1..8)) {
        calls.sort();
        for (_, bytes) in every_format(&calls) {
            check(bytes, &calls);
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_corruption_gives_an_honest_count_or_bad_input(changes in vec(any::<(Index, u8)>(), 1..4)) {
        for (format, mut bytes) in every_format(&calls(6)) {
            for (at, byte) in &changes {
                *at.get_mut(&mut bytes) = *byte;
            }
            let files = folder(&[("input", &bytes)]);
            let Ok(Input::Recording(sources)) = open(&files.path().join("input")) else { unreachable!() };
            match read_sources(&sources, &Options::default(), true) {
                Ok(seen) => {
                    prop_assert_eq!(seen.report.spans, seen.calls.len() as u64, "{}", format);
                    prop_assert!(seen.report.damaged == 0 || !seen.report.warnings.is_empty());
                    prop_assert!(seen.calls.iter().all(|call| call.start.checked_add_unsigned(call.duration).is_some()));
                }
                Err(error) => prop_assert!(error.is_bad_input(), "{}: {}", format, error),
            }
        }
    }

    #[test]
    fn a_time_reads_back_as_it_is_shown(nanos in 100_000_000 * Nanos::SECOND..4_000_000_000 * Nanos::SECOND) {
        let seconds = format!("{}.{:09}", nanos / Nanos::SECOND, nanos % Nanos::SECOND);
        for text in [Nanos(nanos).to_string(), nanos.to_string(), seconds] {
            prop_assert_eq!(parse_time(&text), Ok(Nanos(nanos)));
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let mut calls = calls(6000);
    calls
        .iter_mut()
        .skip(2500)
        .step_by(500)
        .for_each(|call| call.id = 0);
    for (format, bytes) in every_format(&calls) {
        let files = folder(&[("a", &bytes)]);
        let Input::Recording(sources) = open(files.path()).unwrap() else {
            panic!("a case")
        };
        let [one, many] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| read_sources(&sources, &Options::default(), false).unwrap())
        });
        assert_eq!(
            (one.report.spans, one.report.damaged),
            (5993, 7),
            "{format}"
        );
        assert!(one == many, "{format}");
    }
}
