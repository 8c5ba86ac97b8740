//! What must hold for any runs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rayon::ThreadPoolBuilder;
use serde_json::json;
use tracewhy_model::run::Ending;

use super::span_writers::otlp;
use super::writers::{Episode, all_formats, episodes};
use super::{file, is_runs, lines, story, try_file, try_folder};

fn any_episodes() -> impl Strategy<Value = Vec<Episode>> {
    let call = ("[a-c]", 0..3, "[ a-z\"\\\\é\n{}]{0,8}").prop_map(|(tool, number, text)| {
        (
            tool,
            json!({"n": number, "text": text}),
            format!("got {text}."),
        )
    });
    let episode = (any::<bool>(), prop::collection::vec(call, 0..7));
    prop::collection::vec(episode, 1..4).prop_map(|all| {
        all.into_iter()
            .zip(1..)
            .map(|((passed, calls), number)| Episode {
                number,
                passed,
                calls,
            })
            .collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_format_reads_the_same(episodes in any_episodes()) {
        for (format, bytes) in all_formats(&episodes) {
            let seen = file(bytes);
            prop_assert_eq!(&seen.report.warnings, &[""; 0], "{}", format);
            prop_assert_eq!(seen.runs.len(), episodes.len(), "{}", format);
            for (run, episode) in seen.runs.iter().zip(&episodes) {
                prop_assert!(run.head.task.ends_with(&episode.task()), "{}", format);
                prop_assert_eq!(run.head.score, Some(f64::from(episode.passed)), "{}", format);
                prop_assert_eq!(run.head.ending, Ending::Finished, "{}", format);
                prop_assert_eq!(story(run), episode.story(), "{}", format);
            }
        }
    }

    #[test]
    fn order_files_copies_and_threads_do_not_matter(
        spans in Just(episodes(5).iter().flat_map(Episode::genai).collect::<Vec<_>>()).prop_shuffle(),
        rows in Just(episodes(9)).prop_shuffle(),
        split in 1..9_usize,
        threads in 1..4_usize,
    ) {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let read = |a: String, b: String| {
            pool.install(|| try_folder(&[("a", a.as_bytes()), ("b", b.as_bytes())])).unwrap().runs
        };
        let ordered: Vec<_> = episodes(5).iter().flat_map(Episode::genai).collect();
        prop_assert_eq!(read(otlp(&spans[..=split]), otlp(&spans[split..])), file(otlp(&ordered)).runs);
        let records = |rows: &[Episode]| lines(rows.iter().map(Episode::record));
        prop_assert_eq!(read(records(&rows[..split]), records(&rows[split..])), file(records(&episodes(9))).runs);
    }

    #[test]
    fn a_changed_byte_never_panics(changes in prop::collection::vec((any::<usize>(), any::<u8>()), 1..4)) {
        for (_, mut bytes) in all_formats(&episodes(2)) {
            for (at, byte) in &changes {
                let at = at % bytes.len();
                bytes[at] = *byte;
            }
            is_runs(&bytes);
            let _ = try_file(&bytes, &[]);
        }
    }
}

#[test]
fn a_cut_at_any_byte_is_refused_or_reported() {
    let episodes = episodes(1);
    for (format, bytes) in all_formats(&episodes) {
        // Every byte of a short file, and an even spread of a long one.
        for end in (0..bytes.trim_ascii_end().len()).step_by(bytes.len() / 400 + 1) {
            let Ok(seen) = try_file(&bytes[..end], &[]) else {
                continue;
            };
            // Between two spans there is no telling that more should follow.
            let is_between = bytes[end] == b'\n' || bytes[end - 1] == b'\n' || format == "protobuf";
            assert!(seen.report.damaged > 0 || is_between, "{format} at {end}");
            let scores = seen.scores();
            assert!(
                scores.len() == 1 && scores[0] != Some(0.0),
                "{format} at {end}"
            );
        }
    }
}

#[test]
fn fuzz_runs() {
    let mut seeds = Vec::from_iter(all_formats(&episodes(3)).into_iter().map(|it| it.1));
    seeds.extend([
        "task;trial;score;Cost\na;0;0,5;1.234,5\nb;1;pass;2\n",
        r#"{"type":"assistant","sessionId":"s","uuid":"1","parentUuid":null,"message":{"id":"m","role":"assistant","content":[{"type":"tool_use","id":"c","name":"Read","input":{"a":1}}],"usage":{"input_tokens":5}}}
{"type":"user","sessionId":"s","uuid":"2","parentUuid":"1","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"x"}]}}"#,
        r#"{"environment":"e","trajectory":[{"action":"ls -l","observation":"a","thought":"t"}],"history":[{"role":"user","content":"Fix it"}],"info":{"exit_status":"submitted","model_stats":{"tokens_sent":5}}}"#,
    ].map(Vec::from));
    crate::fuzzer::fuzz("runs", 200, &seeds, |_, bytes| {
        match super::try_file(bytes, &[]) {
            Ok(seen) => assert!(seen.report.damaged == 0 || !seen.report.warnings.is_empty()),
            Err(error) => assert!(error.is_bad_input(), "{error}"),
        }
    });
}
