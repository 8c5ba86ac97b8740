//! Which key, attribute or column holds a run's task, score and so on.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tracewhy_chat::value::{Json, squeezed};
use tracewhy_input::Error;
use tracewhy_input::table::reader::Wanted;
use tracewhy_model::{is_same_name, names_a_score};

use crate::error::RunError;

/// How to read runs whose names do not explain themselves.
#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// Pairs of a role and the attribute, JSON key, dotted path or column that holds it.
    pub fields: Vec<(String, String)>,
    /// Keys, attributes and columns that hold further scores, whatever their names say.
    pub scores: Vec<String>,
}

/// What a value means to a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Id,
    Task,
    Trial,
    Score,
    Expected,
    Answer,
    Error,
    Status,
    Messages,
    Side,
}

/// Each role, its name in a flag, and its usual names as [`squeezed`] spells them, best first.
#[rustfmt::skip]
const ROLES: [(Role, &str, &[&str]); 10] = [
    (Role::Id, "id", &[
        "runid", "traceid", "contexttraceid", "sessionid", "conversationid", "trajectoryid",
        "episodeid", "id", "run", "trace", "session", "file", "filename",
    ]),
    (Role::Task, "task", &[
        "taskid", "caseid", "testcaseid", "instanceid", "sampleid", "exampleid", "questionid",
        "problemid", "scenarioid", "testid", "datasetitemid", "customid", "taskname", "casename",
        "testcase", "task", "case",
    ]),
    (Role::Trial, "trial", &["trial", "trialid", "epoch", "repeat", "repetition", "attempt", "rollout"]),
    (Role::Score, "score", &[
        "score", "reward", "passed", "pass", "success", "correct", "iscorrect", "resolved", "solved",
        "utility", "correctness", "accuracy", "tasksuccess", "grade", "scorevalue",
    ]),
    (Role::Expected, "expected", &[
        "expectedcalls", "expectedtoolcalls", "expectedtools", "expectedactions", "goldcalls",
        "goldactions", "referencetoolcalls", "expectedtrajectory", "referencetrajectory", "expected",
    ]),
    (Role::Answer, "answer", &[
        "expectedanswer", "expectedanswers", "expectedoutput", "goldanswer", "referenceanswer",
        "groundtruth", "target", "expected",
    ]),
    (Role::Error, "error", &["error", "exception", "errormessage", "crashed"]),
    (Role::Status, "status", &["terminationreason", "exitstatus", "ending", "status"]),
    (Role::Messages, "messages", &[
        "messages", "traj", "trajectory", "conversation", "conversations", "history", "transcript",
        "steps", "turns", "items", "events", "toolcalls", "calls",
    ]),
    (Role::Side, "side", &["side"]),
];

/// Objects in which logs keep what they say about a run, and the same as prefixes of attributes.
const SCOPES: &[&str] = &[
    "metadata",
    "meta",
    "info",
    "extra",
    "labels",
    "attributes",
    "eval",
    "evaluation",
    "result",
    "langfuse.trace.metadata",
    "langsmith.metadata",
    "traceloop.association.properties",
];

impl Role {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        ROLES.iter().map(|entry| entry.0)
    }

    pub(crate) fn name(self) -> &'static str {
        ROLES[self as usize].1
    }

    pub(crate) fn usual_names(self) -> &'static [&'static str] {
        ROLES[self as usize].2
    }

    pub(crate) fn names() -> String {
        ROLES.map(|entry| entry.1).join(", ")
    }
}

/// A key without its scope, as [`squeezed`] spells it.
pub(crate) fn plain_name(key: &str) -> String {
    let bare = SCOPES
        .iter()
        .find_map(|scope| key.strip_prefix(scope)?.strip_prefix('.'));
    squeezed(bare.unwrap_or(key))
}

/// A value at the top of a record or in one of its [`SCOPES`].
pub(crate) struct Entry<'a> {
    pub(crate) key: &'a str,
    pub(crate) name: String,
    pub(crate) value: &'a Value,
}

/// A record's values by name.
pub(crate) struct Labels<'a> {
    record: &'a Value,
    pub(crate) entries: Vec<Entry<'a>>,
}

impl<'a> Labels<'a> {
    pub(crate) fn new(record: &'a Value) -> Self {
        let scopes = record
            .entries()
            .filter(|(key, _)| SCOPES.contains(&key.as_str()));
        let entries = record
            .entries()
            .chain(scopes.flat_map(|(_, scope)| scope.entries()));
        let mut entries: Vec<_> = entries
            .map(|(key, value)| Entry {
                key,
                name: plain_name(key),
                value,
            })
            .collect();
        if let Some(value) = record["task"].get("id") {
            entries.push(Entry {
                key: "task.id",
                name: "taskid".into(),
                value,
            });
        }
        Self { record, entries }
    }

    /// Those of `role`'s usual names that the record has, best first.
    pub(crate) fn usual(&self, role: Role) -> impl Iterator<Item = &Entry<'a>> {
        let names = role.usual_names().iter();
        names.flat_map(|name| self.entries.iter().filter(move |entry| entry.name == *name))
    }

    pub(crate) fn named(&self, name: &str) -> Option<Value> {
        self.record.find(name).or_else(|| {
            let name = plain_name(name);
            Some(
                self.entries
                    .iter()
                    .find(|entry| entry.name == name)?
                    .value
                    .clone(),
            )
        })
    }
}

/// The names that the user gave, and whether each has turned up.
#[derive(Debug, Default)]
pub(crate) struct Roles {
    names: [Option<String>; ROLES.len()],
    scores: Vec<String>,
    found: [AtomicBool; ROLES.len()],
}

impl Roles {
    /// Calls `read` with what is known of a table of runs, or about them.
    pub(crate) fn in_table<T>(&self, read: impl FnOnce(&Wanted<'_>) -> T) -> T {
        let is_score = |name: &str| match self.name(Role::Score) {
            Some(given) => plain_name(given) == name,
            None => Role::Score.usual_names().contains(&name),
        };
        read(&Wanted {
            is_known: &|name| {
                self.is_role(&plain_name(name)) || names_a_score(name) || self.is_scored(name)
            },
            is_any: false,
            // An id or an answer is text, however much it looks like a number.
            is_verbatim: &|name| {
                let name = plain_name(name);
                name == "answer" || self.is_role(&name) && !is_score(&name)
            },
            sheet: None,
        })
    }

    pub(crate) fn new(options: &RunOptions) -> Result<Self, Error> {
        let mut roles = Self {
            scores: options.scores.clone(),
            ..Self::default()
        };
        for (given, name) in &options.fields {
            let refuse = |problem| Error::new(format_args!("--field {given}={name}"), problem);
            let role = Role::all()
                .find(|role| role.name().eq_ignore_ascii_case(given.trim()))
                .ok_or_else(|| refuse(RunError::UnknownRole(given.clone())))?;
            if roles.names[role as usize]
                .replace(name.trim().into())
                .is_some()
            {
                return Err(refuse(RunError::RepeatedRole(role.name())));
            }
        }
        Ok(roles)
    }

    pub(crate) fn name(&self, role: Role) -> Option<&str> {
        self.names[role as usize].as_deref()
    }

    /// The names that the user gave as those of further scores.
    pub(crate) fn scored(&self) -> impl Iterator<Item = &str> {
        self.scores.iter().map(String::as_str)
    }

    pub(crate) fn is_scored(&self, name: &str) -> bool {
        self.scored().any(|given| is_same_name(given, name))
    }

    /// The value under the name that the user gave to `role`.
    pub(crate) fn named(&self, role: Role, labels: &Labels<'_>) -> Option<Value> {
        let value = labels.named(self.name(role)?)?;
        self.mark_found(role);
        Some(value)
    }

    /// The value under the user's name for `role` or else under a usual one, and that name.
    pub(crate) fn get(&self, role: Role, labels: &Labels<'_>) -> Option<(String, Value)> {
        if let Some(named) = self.named(role, labels) {
            return Some((plain_name(self.name(role)?), named));
        }
        // A key that the user gave another role does not also play its usual one.
        let is_free = |entry: &&Entry<'_>| !self.is_given(&entry.name);
        // A score that is null is missing: another key would measure something else.
        let is_filled = |entry: &&Entry<'_>| role == Role::Score || !entry.value.is_null();
        let entry = labels.usual(role).filter(is_free).find(is_filled)?;
        Some((entry.name.clone(), entry.value.clone()))
    }

    /// The value of `role` as an id.
    pub(crate) fn label(&self, role: Role, labels: &Labels<'_>) -> String {
        self.get(role, labels)
            .map(|(_, value)| value.label())
            .unwrap_or_default()
    }

    fn is_given(&self, name: &str) -> bool {
        self.names
            .iter()
            .flatten()
            .any(|given| plain_name(given) == name)
    }

    /// Whether `name`, as [`plain_name`] spells it, stands for any role.
    pub(crate) fn is_role(&self, name: &str) -> bool {
        self.is_given(name) || Role::all().any(|role| role.usual_names().contains(&name))
    }

    pub(crate) fn mark_found(&self, role: Role) {
        self.found[role as usize].store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_found(&self, role: Role) -> bool {
        self.found[role as usize].load(Ordering::Relaxed)
    }
}
