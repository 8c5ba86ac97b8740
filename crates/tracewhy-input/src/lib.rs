//! The input pipeline, up to the point where a format gives records their meaning.
//!
//! 1. A [`Source`] is bytes with a name. [`open`] finds those behind a path.
//! 2. [`content::open`] decompresses them and tells their framing, and [`json`], [`protobuf`] or
//!    [`table`] cuts them into records.
//! 3. A format reads the records. The formats are in the crates that use this one.
//!
//! [`policy`] decides what a source that cannot be read does to the whole input.

pub mod cell;
pub mod content;
mod error;
pub mod inflate;
pub mod json;
pub mod parallel;
pub mod policy;
pub mod protobuf;
pub mod recording;
mod report;
mod source;
pub mod table;
pub mod text;
pub mod time;
mod unit;

pub use error::{Cause, Class, Error, FormatError, Place, ReadError};
pub use report::{Damage, Occurrences, ReadReport};
pub use source::{
    EXPERIMENT_LABELS, EXPERIMENT_STATE, Found, Input, Location, Source, every_file, one_file,
    open, originals, separate,
};
pub use text::read_text;
pub use time::{TimeError, parse_time};
pub use unit::{Unit, UnitError};
