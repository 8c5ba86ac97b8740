//! A plan's text, for the line of a mistake, and the files that it names.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toml::de::{DeTable, DeValue};
use tracewhy_input::read_text;

use super::file::File;
use crate::Error;

/// For a plan, a prompt, a schema and a list of tools.
const MOST_BYTES: usize = 16 << 20;
const GUIDE: &str = "docs/reference/experiment-plans.md lists the keys of a plan";

#[derive(Debug)]
pub(crate) struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<(Self, File), Error> {
        let text = read_text(path, MOST_BYTES)?;
        let source = Self {
            path: path.to_owned(),
            text,
        };
        let file = toml::from_str(&source.text).map_err(|error: toml::de::Error| {
            let place = source.place(error.span().filter(|it| it.end > 0).map(|it| it.start));
            Error::mistake(place, error.message(), GUIDE)
        })?;
        Ok((source, file))
    }

    /// A plan with the same keys that is in memory, and so has no lines. `path` only names it.
    pub(super) fn of_value(path: &Path, plan: &Value) -> Result<(Self, File), Error> {
        let file = serde::Deserialize::deserialize(plan)
            .map_err(|cause| Error::mistake(path.display(), cause.to_string(), GUIDE))?;
        Ok((
            Self {
                path: path.to_owned(),
                text: String::new(),
            },
            file,
        ))
    }

    /// Where commands run, and paths start.
    pub(crate) fn folder(&self) -> &Path {
        self.path
            .parent()
            .filter(|it| !it.as_os_str().is_empty())
            .unwrap_or(Path::new("."))
    }

    fn place(&self, offset: Option<usize>) -> String {
        let line =
            offset.map(|at| self.text.bytes().take(at).filter(|&it| it == b'\n').count() + 1);
        let line = line.map(|line| format!(", line {line}"));
        format!("{}{}", self.path.display(), line.unwrap_or_default())
    }

    /// The line of these nested keys, or of as many of them as there are. A number is a list's index.
    pub(crate) fn at(&self, keys: &[&str]) -> String {
        let root = DeTable::parse(&self.text).map(|it| DeValue::Table(it.into_inner()));
        let (mut value, mut offset) = (root.as_ref().ok(), None);
        for &key in keys {
            let inner =
                value.and_then(|it| it.get(key).or_else(|| it.get(key.parse::<usize>().ok()?)));
            offset = inner.map(|it| it.span().start).or(offset);
            value = inner.map(|it| it.get_ref());
        }
        self.place(offset)
    }

    pub(crate) fn mistake(
        &self,
        keys: &[&str],
        cause: impl Into<String>,
        hint: impl Into<String>,
    ) -> Error {
        Error::mistake(self.at(keys), cause, hint)
    }

    /// Fails unless the value at `keys` `holds`, which it does if it is `what`.
    pub(crate) fn demand(&self, holds: bool, keys: &[&str], what: &str) -> Result<(), Error> {
        match holds {
            true => Ok(()),
            false => Err(self.mistake(keys, format!("`{}` must be {what}", keys.join(".")), GUIDE)),
        }
    }

    /// Fails if one of the `keys` of `table` is set, where they mean nothing `unless`.
    pub(crate) fn forbid(
        &self,
        table: &str,
        keys: &[(&str, bool)],
        unless: &str,
    ) -> Result<(), Error> {
        keys.iter().find(|it| it.1).map_or(Ok(()), |(key, _)| {
            Err(self.mistake(
                &[table, key],
                format!("`{table}.{key}` means nothing unless {unless}"),
                "remove it",
            ))
        })
    }

    pub(crate) fn text_file(&self, keys: &[&str], name: &Path) -> Result<String, Error> {
        match read_text(&self.existing(keys, name)?, MOST_BYTES) {
            Err(error) if error.is_empty_file() => Err(self.mistake(
                keys,
                error.to_string(),
                "write the text there, or name another file",
            )),
            text => Ok(text?),
        }
    }

    /// The records of the file that `value` names, or `value` itself as a list, each with its place.
    pub(crate) fn records(
        &self,
        keys: &[&str],
        value: &Value,
        names: &[&str],
    ) -> Result<Vec<(String, Value)>, Error> {
        match value {
            Value::String(name) => Ok(tracewhy_input::table::read_records(
                &self.existing(keys, Path::new(name))?,
                names,
            )?),
            Value::Array(items) => {
                let place = self.at(keys);
                Ok((1..)
                    .zip(items)
                    .map(|(nth, it)| (format!("{place}, item {nth}"), it.clone()))
                    .collect())
            }
            _ => self
                .demand(false, keys, "a file's name or a list")
                .map(|()| Vec::new()),
        }
    }

    /// The path of a file that the plan names.
    fn existing(&self, keys: &[&str], name: &Path) -> Result<PathBuf, Error> {
        let path = self.folder().join(name);
        match fs::metadata(&path) {
            Ok(_) => Ok(path),
            Err(cause) => Err(self.mistake(
                keys,
                format!("{}: {cause}", name.display()),
                "paths start from the plan's folder",
            )),
        }
    }
}
