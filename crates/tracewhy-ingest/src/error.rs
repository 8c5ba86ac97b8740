//! Why an input could not be read.

use std::{fmt, io};

use crate::inflate::{FREE, RATIO};
use crate::runs::Problem;
use crate::table::field_names;

/// A position in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// A line of text, from 1.
    Line(u64),
    /// A row of a Parquet file, from 1.
    Row(u64),
    /// An offset after decompression, from 0.
    Byte(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot be opened: {0}")]
    Open(io::Error),
    #[error("cannot be read: {0}")]
    Read(io::Error),
    #[error("cannot be copied to a temporary file: {}", tracewhy_io::describe(.0))]
    Spool(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file is empty once decompressed")]
    EmptyInside,
    #[error("the file holds no spans, log lines or samples")]
    NoRecords,
    #[error("the folder holds no telemetry")]
    NoTelemetry,
    #[error("the folder is not one case, but has cases in it, such as {0}")]
    NestedCase(String),
    #[error("the recording's format is {0}, and this tracewhy knows {known}", known = crate::recording::SCHEMA)]
    OtherVersion(String),
    #[error("the file is cut off: {0}")]
    CutOff(String),
    #[error("the file is corrupt: {0}")]
    Corrupt(String),
    #[error("Parquet that is compressed with Brotli or LZO is not supported")]
    Codec,
    #[error("no record can be read ({count} damaged); the first: {first}")]
    AllDamaged { count: u64, first: String },
    #[error("unknown format: {0}")]
    UnknownFormat(&'static str),
    #[error("not a known table of spans, logs or metrics; its columns are {0}")]
    UnknownTable(String),
    #[error("no column for `{field}` among {columns}")]
    MissingColumn {
        field: &'static str,
        columns: String,
    },
    #[error("two columns are named `{0}`")]
    RepeatedColumn(String),
    #[error("the unit of column `{0}` is not known; --duration-unit gives it")]
    UnknownUnit(String),
    #[error("the date `{date}` in column `{column}` could have the day or the month first")]
    AmbiguousDate { column: String, date: String },
    #[error("there is no field `{0}`")]
    UnknownField(String),
    #[error("no table has a column `{0}`")]
    UnusedMapping(String),
    #[error("{what} is larger than the limit of {} MiB", limit >> 20)]
    TooLarge { what: &'static str, limit: usize },
    #[error("the file is larger than the limit of {} MiB", .0 >> 20)]
    LargeFile(usize),
    #[error("{0} has more values than the limit of {limit}", limit = crate::format::MAX_VALUES)]
    TooManyValues(&'static str),
    #[error("once decompressed it is past the limit of {} MiB and {RATIO} times its size", FREE >> 20)]
    Inflated,
    #[error("it is not text, but {0}")]
    NotText(&'static str),
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("it is a folder, where a file is wanted")]
    Folder,
    #[error("its columns are nested deeper than the limit of {0} levels")]
    DeepColumns(usize),
    #[error("JSON is nested deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error(transparent)]
    Runs(#[from] Problem),
    #[error(transparent)]
    Table(crate::table::TableError),
    #[error(transparent)]
    Graph(crate::graph::GraphError),
    #[error(transparent)]
    Experiment(crate::rca::RcaError),
    #[error(transparent)]
    Workflow(#[from] crate::workflow::WorkflowError),
}

impl Cause {
    pub(crate) fn at(self, place: Place) -> Fault {
        Fault {
            place: Some(place),
            cause: self,
        }
    }
}

/// An error that does not yet know its file.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) place: Option<Place>,
    pub(crate) cause: Cause,
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Self { place: None, cause }
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Cause::Runs(problem).into()
    }
}

impl From<io::Error> for Fault {
    /// Errors without an operating system code come from a decompressor, and so from the data.
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Cause>() {
            Ok(cause) => return cause.into(),
            Err(error) => error,
        };
        match error.kind() {
            _ if error.raw_os_error().is_some() => Cause::Read(error),
            io::ErrorKind::UnexpectedEof => Cause::CutOff("its compressed data ends early".into()),
            _ => Cause::Corrupt(error.to_string()),
        }
        .into()
    }
}

/// Why an input could not be read: the file, the place in it and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {}", place.map(|place| format!(", {place}")).unwrap_or_default(), brief(cause))]
pub struct Error {
    file: String,
    place: Option<Place>,
    cause: Cause,
}

/// A parser's message may quote all of its input. The start and the end say what is wrong.
fn brief(cause: &Cause) -> String {
    const LONGEST: usize = 1600;
    const EACH_END: usize = 160;
    let text = tracewhy_io::mask::mask(&cause.to_string()).into_owned();
    if text.len() <= LONGEST {
        return text;
    }
    let [start, end] = [EACH_END, text.len() - EACH_END].map(|it| text.floor_char_boundary(it));
    format!("{}…{}", &text[..start], &text[end..])
}

impl Error {
    pub(crate) fn new(file: impl fmt::Display, fault: impl Into<Fault>) -> Self {
        let Fault { place, cause } = fault.into();
        Self {
            file: file.to_string(),
            place,
            cause,
        }
    }

    /// What to do next.
    pub fn hint(&self) -> Option<String> {
        const FORMATS: &str = "tracewhy reads OTLP (JSON, JSON lines, protobuf), Jaeger and Tempo \
                               JSON, and CSV or Parquet tables";
        let fields = field_names();
        Some(match &self.cause {
            Cause::Read(_) => return None,
            Cause::Runs(problem) => problem.hint(),
            Cause::Experiment(flaw) => flaw.hint(),
            Cause::Table(flaw) => flaw.hint().into(),
            Cause::Graph(flaw) => flaw.hint().into(),
            Cause::Workflow(flaw) => flaw.hint().into(),
            Cause::Open(_) => "check the path and its permissions".into(),
            Cause::Spool(_) => "set TMPDIR to a writable folder with free space".into(),
            Cause::Empty | Cause::EmptyInside | Cause::NoRecords => {
                "check that whatever writes it ran to its end, and had something to write".into()
            }
            Cause::NoTelemetry | Cause::UnknownFormat(_) => FORMATS.into(),
            Cause::Codec => "write it again with zstd or Snappy".into(),
            Cause::NestedCase(_) => "name the folder of one case".into(),
            Cause::OtherVersion(_) => "use the version of tracewhy that recorded it".into(),
            Cause::CutOff(_) => {
                "copy or export it again once its writer has finished, or remove the unfinished \
                 record"
                    .into()
            }
            Cause::Corrupt(_) | Cause::TooDeep(_) => "copy or export the file again".into(),
            Cause::AllDamaged { .. } => {
                "fix the export or, for a table, choose another column with --column FIELD=COLUMN"
                    .into()
            }
            Cause::UnknownTable(_) | Cause::UnknownField(_) => {
                format!("name the columns with --column FIELD=COLUMN; the fields are {fields}")
            }
            Cause::MissingColumn { field, .. } => format!("name it with --column {field}=COLUMN"),
            Cause::AmbiguousDate { .. } => "write the dates as YYYY-MM-DD".into(),
            Cause::RepeatedColumn(_) => "rename or remove one of them".into(),
            Cause::UnknownUnit(_) => "add --duration-unit with one of ns, us, ms or s".into(),
            Cause::UnusedMapping(_) => "check its spelling against the table's header".into(),
            Cause::LargeFile(_) | Cause::NotText(_) | Cause::Folder => {
                "check that the path names the right file".into()
            }
            Cause::Encoding => "save it as UTF-8".into(),
            Cause::Inflated => {
                "if it really is data, decompress it first, or write it in smaller parts".into()
            }
            Cause::DeepColumns(_) => "export only the columns that you need".into(),
            Cause::TooLarge { .. } | Cause::TooManyValues(_) => {
                "export smaller batches: a file of many lines, rows or messages can be any size"
                    .into()
            }
        })
    }

    /// Whether the file holds nothing but white space.
    pub fn is_empty_file(&self) -> bool {
        matches!(self.cause, Cause::Empty | Cause::EmptyInside)
    }

    /// Whether the file could be opened and read, so that what it holds is at fault.
    pub(crate) fn is_in_content(&self) -> bool {
        self.is_bad_input() && !matches!(self.cause, Cause::Open(_))
    }

    /// Whether the file is an agent's run in the format of another release.
    pub fn is_other_version(&self) -> bool {
        matches!(
            self.cause,
            Cause::Experiment(crate::rca::RcaError::Version(_))
        )
    }

    /// Whether the input or a flag is at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self.cause, Cause::Read(_) | Cause::Spool(_))
    }
}
