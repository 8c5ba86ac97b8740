//! The names of a recording's data files, such as `traces-000001.binpb.gz`.

use std::fmt;

/// A kind of telemetry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    /// Spans.
    Traces,
    /// Data points.
    Metrics,
    /// Log records.
    Logs,
}

impl Signal {
    /// Every signal.
    pub const ALL: [Self; 3] = [Self::Traces, Self::Metrics, Self::Logs];

    /// As OTLP's paths spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Traces => "traces",
            Self::Metrics => "metrics",
            Self::Logs => "logs",
        }
    }
}

/// How an export request is written.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Encoding {
    /// Stored after its length, as four big-endian bytes.
    Protobuf,
    /// Stored as one line.
    Json,
}

impl Encoding {
    fn extension(self) -> &'static str {
        match self {
            Self::Protobuf => "binpb.gz",
            Self::Json => "jsonl.gz",
        }
    }
}

/// The name of a data file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Name {
    /// What its requests carry.
    pub signal: Signal,
    /// How they are written.
    pub encoding: Encoding,
    /// Its place among all files of the recording, by when they were begun.
    pub number: u64,
}

impl Name {
    /// None for a name that the recorder would not give.
    pub fn parse(text: &str) -> Option<Self> {
        let (signal, rest) = text.split_once('-')?;
        let (number, extension) = rest.split_once('.')?;
        let mut encodings = [Encoding::Protobuf, Encoding::Json].into_iter();
        let name = Self {
            signal: Signal::ALL.into_iter().find(|it| it.name() == signal)?,
            encoding: encodings.find(|it| it.extension() == extension)?,
            number: number.parse().ok()?,
        };
        (name.to_string() == text).then_some(name)
    }

    /// The name of the file that a marker called `text` is for.
    pub fn of_marker(text: &str) -> Option<Self> {
        Self::parse(text.strip_suffix(super::MARKER_SUFFIX)?)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (signal, extension) = (self.signal.name(), self.encoding.extension());
        write!(f, "{signal}-{:06}.{extension}", self.number)
    }
}
