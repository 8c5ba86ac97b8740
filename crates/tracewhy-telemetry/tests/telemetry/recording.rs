//! The folder that `record` writes, and the requests that may go in it.

use proptest::prelude::*;
use serde_json::json;
use tracewhy_input::Error;
use tracewhy_input::recording::{Encoding, Signal};
use tracewhy_telemetry::{Admitted, Options, Rejection, admit};

use crate::files::{Files, folder};
use crate::harness::{Call, Seen, calls, read_path};
use crate::properties::seeded;
use crate::writers::{gzip, otlp, protobuf};

const MANIFEST: (&str, &[u8]) = ("recording.json", br#"{"schema":"tracewhy.recording/1"}"#);
const FILES: [(Encoding, &str, &str); 2] = [
    (
        Encoding::Protobuf,
        "traces-000001.binpb.gz",
        "traces-000001.binpb.gz.open",
    ),
    (
        Encoding::Json,
        "traces-000001.jsonl.gz",
        "traces-000001.jsonl.gz.open",
    ),
];

fn request(encoding: Encoding, calls: &[Call]) -> Vec<u8> {
    match encoding {
        Encoding::Protobuf => protobuf(calls),
        Encoding::Json => format!("{:#}", otlp(calls)).into(),
    }
}

fn traces(encoding: Encoding, body: impl AsRef<[u8]>) -> Result<Admitted, Rejection> {
    admit(Signal::Traces, encoding, body.as_ref())
}

fn member(encoding: Encoding, calls: &[Call]) -> Vec<u8> {
    gzip(
        traces(encoding, request(encoding, calls))
            .expect("a sound request")
            .stored,
    )
}

fn read(files: &Files<'_>) -> Result<Seen, Error> {
    read_path(
        folder(&[&[MANIFEST], files].concat()).path(),
        &Options::default(),
    )
}

#[test]
fn an_open_file_cut_at_any_byte_gives_its_whole_requests() {
    let calls = calls(3);
    for (encoding, name, marker) in FILES {
        let [first, second] = [&calls[..2], &calls[2..]].map(|it| member(encoding, it));
        for cut in 0..second.len() {
            let bytes = [&first, &second[..cut]].concat();
            let seen = read(&[(name, &bytes), (marker, b"")]).unwrap();
            assert_eq!(
                (&*seen.calls, seen.report.damaged),
                (&calls[..2], 0),
                "{cut}"
            );
            assert_eq!(seen.report.warnings.len(), usize::from(cut > 0));
        }
    }
}

#[test]
fn an_open_file_with_no_whole_request_hides_no_other() {
    let (calls, (encoding, name, marker)) = (calls(3), FILES[0]);
    let whole = member(encoding, &calls);
    for torn in [&[][..], &whole[..20], &[0; 512]] {
        let seen = read(&[
            (name, torn),
            (marker, b""),
            ("traces-000002.binpb.gz", &whole),
        ]);
        assert_eq!(seen.unwrap().calls, calls);
    }
}

#[test]
fn no_flipped_bit_in_an_open_file_passes_for_an_unfinished_request() {
    let (calls, (encoding, name, marker)) = (calls(3), FILES[0]);
    let members: Vec<_> = calls.chunks(1).map(|it| member(encoding, it)).collect();
    for at in members[0].len()..members[0].len() + members[1].len() {
        let mut bytes = members.concat();
        bytes[at] ^= 1 << (at % 8);
        let seen = read(&[(name, &bytes), (marker, b"")]).unwrap();
        assert!(seen.calls == calls || seen.report.damaged == 1, "{at}");
    }
}

#[test]
fn a_closed_file_must_be_whole() {
    for (encoding, name, _) in FILES {
        let bytes = member(encoding, &calls(3)).repeat(2);
        let error = read(&[(name, &bytes[..bytes.len() - 20])]).unwrap_err();
        assert!(error.to_string().contains("cut off"), "{error}");
    }
}

#[test]
fn a_recording_of_another_version_is_refused() {
    let manifest = (MANIFEST.0, &br#"{"schema":"tracewhy.recording/2"}"#[..]);
    let error = read(&[manifest, (FILES[0].1, &member(FILES[0].0, &calls(1)))]).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains("tracewhy.recording/2"));
}

#[test]
fn unknown_fields_mean_nothing_even_where_other_formats_use_them() {
    let calls = calls(2);
    let mut document = otlp(&calls);
    document["data"] = json!([{ "spans": [{}] }]);
    let after_a_field = [b"\x28\xb5\x2f".into(), protobuf(&calls)].concat();
    for ((encoding, name, _), body) in FILES
        .into_iter()
        .zip([after_a_field, document.to_string().into()])
    {
        let seen = read(&[(name, &gzip(traces(encoding, body).unwrap().stored))]).unwrap();
        assert_eq!((seen.calls, seen.report.damaged), (calls.clone(), 0));
    }
}

#[test]
fn half_a_surrogate_pair_does_not_cost_the_batch() {
    let text = otlp(&calls(1))
        .to_string()
        .replace("GET /cart", r"cut \ud83d");
    assert_eq!(traces(Encoding::Json, text).unwrap().records, 1);
}

#[test]
fn a_request_of_countless_empty_parts_is_not_decoded() {
    let json = format!(r#"{{"resourceSpans":[{}{{}}]}}"#, "{},".repeat(600_000));
    for outcome in [
        traces(Encoding::Protobuf, b"\x0a\x00".repeat(600_000)),
        traces(Encoding::Json, json),
    ] {
        assert!(matches!(outcome, Err(Rejection::TooManyParts)));
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn whatever_is_admitted_is_read_back(
        file in 0..FILES.len(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..3),
    ) {
        let (encoding, name, _) = FILES[file];
        let mut body = request(encoding, &calls(3));
        for (at, byte) in edits {
            *at.get_mut(&mut body) = byte;
        }
        if let Ok(admitted @ Admitted { records: 1.., .. }) = traces(encoding, body) {
            let report = read(&[(name, &gzip(admitted.stored))]).unwrap().report;
            let damaged = admitted.damaged.map_or(0, |(count, _)| count);
            prop_assert_eq!((report.spans, report.damaged), (admitted.records, damaged));
        }
    }
}
