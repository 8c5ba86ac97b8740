//! A sink that keeps what it gets, and ways to run the readers on bytes.

use std::path::Path;

use tracewhy_input::{Error, Input, ReadReport, Source, open};
use tracewhy_model::{Attribute, Log, Sample, Sink, Span, SpanKind};
use tracewhy_telemetry::{Options, read};

use crate::files::folder;

pub(crate) const T0: i64 = 1_700_000_000_000_000_000;

/// A span, owned.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Call {
    pub(crate) start: i64,
    pub(crate) trace: u128,
    pub(crate) id: u64,
    pub(crate) parent: Option<u64>,
    pub(crate) duration: u64,
    pub(crate) service: String,
    pub(crate) name: String,
    pub(crate) kind: SpanKind,
    pub(crate) failed: bool,
}

/// `count` spans, three to a trace, in the order in which [`Seen`] sorts them.
pub(crate) fn calls(count: u64) -> Vec<Call> {
    let call = |n: u64| Call {
        start: T0 + n as i64 * 1_001_000,
        trace: 0xfeed << 100 | u128::from(n / 3),
        id: 0xabc0_0000 + n,
        parent: (!n.is_multiple_of(3)).then_some(0xabc0_0000 + n - 1),
        duration: 1_234_000 + n * 1000,
        service: ["front", "café"][n as usize % 2].into(),
        name: ["GET /cart", "say \"hi\", twice"][n as usize % 2].into(),
        kind: [SpanKind::Server, SpanKind::Client][n as usize % 2],
        failed: n % 3 == 2,
    };
    (0..count).map(call).collect()
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Seen {
    wants_attributes: bool,
    pub(crate) calls: Vec<Call>,
    /// A line for each log and sample, and for what a [`Call`] leaves out of a span.
    pub(crate) lines: Vec<String>,
    pub(crate) attributes: Vec<String>,
    pub(crate) report: ReadReport,
}

impl Seen {
    fn keep(&mut self, line: String, attributes: &[Attribute<'_>]) {
        self.lines.push(line);
        self.attributes.extend(
            attributes
                .iter()
                .map(|a| format!("{}={:?}", a.key, a.value)),
        );
    }

    #[track_caller]
    pub(crate) fn warning(&self) -> &str {
        let [warning] = &*self.report.warnings else {
            panic!("{:?}", self.report.warnings)
        };
        warning
    }
}

impl Sink for Seen {
    fn wants_attributes(&self) -> bool {
        self.wants_attributes
    }

    fn span(&mut self, span: &Span<'_>) {
        self.calls.push(Call {
            start: span.start.0,
            trace: u128::from(span.trace.high) << 64 | u128::from(span.trace.low),
            id: span.id.0,
            parent: span.parent.map(|parent| parent.0),
            duration: span.duration,
            service: span.origin.service.into(),
            name: span.name.into(),
            kind: span.kind,
            failed: span.failed,
        });
        let Span {
            origin, database, ..
        } = span;
        self.keep(
            format!("{}|{}|database={database}", origin.instance, origin.version),
            span.attributes,
        );
    }

    fn log(&mut self, log: &Log<'_>) {
        let Log {
            origin,
            level,
            message,
            ..
        } = log;
        let ids = (
            log.trace.map(|trace| trace.low),
            log.span.map(|span| span.0),
        );
        let line = format!(
            "{}|{}|{}|{ids:?}|{level:?}|{message}",
            log.time.0 - T0,
            origin.service,
            origin.instance
        );
        self.keep(line, log.attributes);
    }

    fn sample(&mut self, sample: &Sample<'_>) {
        let Sample {
            origin,
            metric,
            series,
            kind,
            value,
            ..
        } = sample;
        let line = format!(
            "{metric}{{{series}}}|{}|{}|{}|{kind:?}|{value}",
            sample.time.0 - T0,
            origin.service,
            origin.instance
        );
        self.keep(line, sample.attributes);
    }
}

pub(crate) fn read_sources(
    sources: &[Source],
    options: &Options,
    wants_attributes: bool,
) -> Result<Seen, Error> {
    let (sinks, report) = read(sources, options, || Seen {
        wants_attributes,
        ..Seen::default()
    })?;
    let mut all = Seen {
        report,
        ..Seen::default()
    };
    for sink in sinks {
        all.calls.extend(sink.calls);
        all.lines.extend(sink.lines);
        all.attributes.extend(sink.attributes);
    }
    all.calls.sort();
    all.lines.sort();
    all.attributes.sort();
    Ok(all)
}

/// Reads a recording with and without attributes, which must make no other difference.
pub(crate) fn read_path(path: &Path, options: &Options) -> Result<Seen, Error> {
    let Input::Recording(sources) = open(path)? else {
        panic!("{} is a case", path.display())
    };
    let full = read_sources(&sources, options, true)?;
    let lean = read_sources(&sources, options, false)?;
    assert_eq!(
        (&lean.calls, &lean.lines, &lean.report),
        (&full.calls, &full.lines, &full.report)
    );
    assert_eq!(lean.attributes, [""; 0]);
    Ok(full)
}

/// Names and contents.
pub(crate) fn try_file(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: &Options,
) -> Result<Seen, Error> {
    read_path(
        &folder(&[(name, bytes.as_ref())]).path().join(name),
        options,
    )
}

#[track_caller]
pub(crate) fn file(name: &str, bytes: impl AsRef<[u8]>) -> Seen {
    try_file(name, bytes, &Options::default()).expect("a readable file")
}

/// Checks that `bytes` hold exactly `expected`, under a name that gives no clue.
#[track_caller]
pub(crate) fn check(bytes: impl AsRef<[u8]>, expected: &[Call]) {
    let seen = file("input", bytes);
    assert_eq!(seen.calls, expected);
    assert_eq!(
        seen.report,
        ReadReport {
            spans: expected.len() as u64,
            ..ReadReport::default()
        }
    );
}

/// Checks that `bytes` are bad input, and that the message or its hint has `words`.
#[track_caller]
pub(crate) fn check_refused(bytes: impl AsRef<[u8]>, words: &str) {
    let error = try_file("input", bytes, &Options::default()).expect_err(words);
    let said = format!("{error}; {}", error.hint().expect("a next step"));
    assert!(
        error.is_bad_input() && said.contains("input") && said.contains(words),
        "{said}"
    );
}
