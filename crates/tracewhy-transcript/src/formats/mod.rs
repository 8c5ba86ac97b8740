//! The formats of agent logs, one module each, and their registry.

mod agentdojo;
pub(crate) mod atif;
mod claude_code;
pub(crate) mod harbor;
pub(crate) mod inspect;
mod inspect_scores;
pub(crate) mod inspect_zip;
mod list;
mod plain;
mod rows;
mod swe_agent;
pub(crate) mod swe_bench;
mod tau;
pub(crate) mod tau2;
mod team;

use tracewhy_input::Source;

use crate::context::Context;
use crate::entry::Entry;
use crate::fragments::Fragment;
use crate::record::Record;
use crate::roles::Roles;
use crate::spans::{exported, langfuse};

/// Every format. A record is read by the first that recognises it. To add one, give it a file with a
/// [`Format`], and a line above the catch-alls at the end.
pub(crate) static FORMATS: &[&Format] = &[
    &tau::FORMAT,
    &tau2::RESULTS,
    &tau2::SIMULATION,
    &agentdojo::FORMAT,
    &team::FORMAT,
    &inspect::FORMAT,
    &atif::FORMAT,
    &swe_agent::FORMAT,
    &claude_code::FORMAT,
    &langfuse::TRACE,
    &langfuse::OBSERVATION,
    &exported::FORMAT,
    &rows::MESSAGE,
    &plain::FORMAT,
    &list::FORMAT,
    &rows::OUTCOME,
];

/// How one kind of JSON record is recognised and read.
pub(crate) struct Format {
    /// What messages call it. Empty if it goes by another's name.
    name: &'static str,
    recognises: fn(&Record<'_>, &Roles) -> bool,
    pub(crate) read: fn(Record<'_>, &mut Entry<'_>),
    /// Puts together the records that `read` deferred under one key.
    pub(crate) assemble: fn(&Context<'_>, Vec<Fragment>),
    /// Whether such a record shows that its source is about an agent, and not about services.
    pub(crate) shows_agent: fn(&Record<'_>, &Source) -> bool,
}

impl Format {
    pub(crate) const fn new(
        name: &'static str,
        recognises: fn(&Record<'_>, &Roles) -> bool,
        read: fn(Record<'_>, &mut Entry<'_>),
    ) -> Self {
        Self {
            name,
            recognises,
            read,
            assemble: |_, _| {},
            shows_agent: |_, _| true,
        }
    }

    pub(crate) const fn assembled_by(self, assemble: fn(&Context<'_>, Vec<Fragment>)) -> Self {
        Self { assemble, ..self }
    }

    pub(crate) const fn showing_agent_if(
        self,
        shows_agent: fn(&Record<'_>, &Source) -> bool,
    ) -> Self {
        Self {
            shows_agent,
            ..self
        }
    }

    pub(crate) fn of(record: &Record<'_>, roles: &Roles) -> Option<&'static Self> {
        FORMATS
            .iter()
            .copied()
            .find(|format| (format.recognises)(record, roles))
    }
}

/// Says which formats are read, of agent logs and of telemetry, for a source that has none of them.
pub fn known_formats() -> String {
    let logs = FORMATS
        .iter()
        .map(|format| format.name)
        .filter(|name| !name.is_empty());
    format!(
        "tracewhy reads agent logs ({}) and telemetry ({}); for other JSON logs, name the list of \
         messages with --field messages=KEY",
        Vec::from_iter(logs).join(", "),
        tracewhy_telemetry::format_names().join(", "),
    )
}
