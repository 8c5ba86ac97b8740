//! Why an input could not be read.

use std::any::Any;
use std::{fmt, io};

use crate::inflate::{FREE, RATIO};

/// A position in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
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

/// What kind of failure an error is, which is all that the [policy](crate::policy) knows of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// There are no bytes, or only white space.
    Empty,
    /// It was written to its end, and has no records.
    NoRecords,
    /// No format recognises it.
    Unknown,
    /// It is cut off or corrupt, or has only damaged records.
    Damaged,
    /// It is past a stated limit.
    Limit,
    /// The user or the machine must act before it can be read.
    Blocked,
}

/// An error that only one format, or one family of formats, can have.
pub trait FormatError: std::error::Error + Any + Send + Sync {
    /// What to do next.
    fn hint(&self) -> String;

    /// What kind of failure it is.
    fn class(&self) -> Class {
        Class::Blocked
    }
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum Cause {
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
    #[error("the folder holds no telemetry or agent logs that this command can read")]
    NoData,
    #[error("the folder is not one case, but has cases in it, such as {0}")]
    NestedCase(String),
    #[error("{0}")]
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
    #[error("two columns are named `{0}`")]
    RepeatedColumn(String),
    #[error("{what} is larger than the limit of {} MiB", limit >> 20)]
    TooLarge { what: &'static str, limit: usize },
    #[error("the file is larger than the limit of {} MiB", .0 >> 20)]
    LargeFile(usize),
    #[error("{0} has more values than the limit of {limit}", limit = crate::content::MAX_VALUES)]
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
    #[error("{0}")]
    Format(Box<dyn FormatError>),
}

impl Cause {
    /// The error at a place in its source.
    pub fn at(self, place: Place) -> ReadError {
        let place = Some(place);
        ReadError { place, cause: self }
    }

    /// The format's own error, if it is of this type.
    pub fn downcast<E: FormatError>(&self) -> Option<&E> {
        let Self::Format(error) = self else {
            return None;
        };
        (&**error as &dyn Any).downcast_ref()
    }

    /// What kind of failure it is.
    pub fn class(&self) -> Class {
        match self {
            Self::Format(error) => error.class(),
            Self::Empty => Class::Empty,
            Self::EmptyInside | Self::NoRecords => Class::NoRecords,
            Self::NoData | Self::UnknownFormat(_) | Self::NotText(_) => Class::Unknown,
            Self::CutOff(_)
            | Self::Corrupt(_)
            | Self::AllDamaged { .. }
            | Self::RepeatedColumn(_)
            | Self::Encoding => Class::Damaged,
            Self::TooLarge { .. }
            | Self::LargeFile(_)
            | Self::TooManyValues(_)
            | Self::Inflated
            | Self::TooDeep(_)
            | Self::DeepColumns(_)
            | Self::Codec => Class::Limit,
            Self::Open(_)
            | Self::Read(_)
            | Self::Spool(_)
            | Self::NestedCase(_)
            | Self::OtherVersion(_)
            | Self::Folder => Class::Blocked,
        }
    }
}

impl<E: FormatError> From<E> for Cause {
    fn from(error: E) -> Self {
        Self::Format(Box::new(error))
    }
}

/// An error that does not yet know its file.
#[derive(Debug)]
pub struct ReadError {
    /// Where it is, if that is known.
    pub place: Option<Place>,
    /// What went wrong.
    pub cause: Cause,
}

impl From<Cause> for ReadError {
    fn from(cause: Cause) -> Self {
        Self { place: None, cause }
    }
}

impl<E: FormatError> From<E> for ReadError {
    fn from(error: E) -> Self {
        Cause::from(error).into()
    }
}

impl From<io::Error> for ReadError {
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
    /// The error in the source that the user knows as `file`.
    pub fn new(file: impl fmt::Display, error: impl Into<ReadError>) -> Self {
        let ReadError { place, cause } = error.into();
        Self {
            file: file.to_string(),
            place,
            cause,
        }
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }

    /// What to do next.
    pub fn hint(&self) -> Option<String> {
        Some(match &self.cause {
            Cause::Read(_) => return None,
            Cause::Format(error) => error.hint(),
            Cause::Open(_) => "check the path and its permissions".into(),
            Cause::Spool(_) => "set TMPDIR to a writable folder with free space".into(),
            Cause::Empty | Cause::EmptyInside | Cause::NoRecords => {
                "check that whatever writes it ran to its end, and had something to write".into()
            }
            Cause::Codec => "write it again with zstd or Snappy".into(),
            Cause::NestedCase(_) => "name the folder of one case".into(),
            Cause::OtherVersion(_) => {
                "upgrade tracewhy, or use the version that recorded it".into()
            }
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
            Cause::RepeatedColumn(_) => "rename or remove one of them".into(),
            Cause::NoData
            | Cause::UnknownFormat(_)
            | Cause::LargeFile(_)
            | Cause::NotText(_)
            | Cause::Folder => "check that the path names the right file".into(),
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

    /// Whether no format recognised it, so that the list of formats is a better hint.
    pub fn is_unknown_format(&self) -> bool {
        matches!(self.cause, Cause::NoData | Cause::UnknownFormat(_))
    }

    /// Whether the file holds nothing but white space.
    pub fn is_empty_file(&self) -> bool {
        matches!(self.cause, Cause::Empty | Cause::EmptyInside)
    }

    /// Whether the file could be opened and read, so that what it holds is at fault.
    pub fn is_in_content(&self) -> bool {
        self.is_bad_input() && !matches!(self.cause, Cause::Open(_))
    }

    /// Whether the file is in the format of another release.
    pub fn is_other_version(&self) -> bool {
        matches!(self.cause, Cause::OtherVersion(_))
    }

    /// Whether the input or a flag is at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self.cause, Cause::Read(_) | Cause::Spool(_))
    }
}
