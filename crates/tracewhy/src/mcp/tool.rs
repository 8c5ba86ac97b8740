//! A tool's input schema, and the way from the JSON of a call to the arguments of a command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Command;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::roots::{Roots, Stamp};
use crate::cli::parameters::{Kind, Parameter, parameters};

#[derive(Default)]
pub(super) struct Tool {
    pub name: &'static str,
    about: &'static str,
    /// The arguments of a command, by the names that they have here.
    offered: Vec<(&'static str, Parameter)>,
    /// The schemas of all its arguments.
    properties: Map<String, Value>,
    required: &'static [&'static str],
}

/// The checked arguments of a call. The named ones are those that no command has.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Call {
    /// The arguments for the command. Each path in them is real, and inside the roots.
    #[serde(skip)]
    pub words: Vec<OsString>,
    #[serde(skip)]
    pub stamp: Stamp,
    pub path: Option<PathBuf>,
    pub query: String,
    pub limit: Option<u32>,
    pub from: String,
    pub to: String,
    pub answer: Value,
}

impl Tool {
    pub(super) fn new(name: &'static str, about: &'static str) -> Self {
        Self {
            name,
            about,
            ..Self::default()
        }
    }

    pub(super) fn offers(
        self,
        command: &Command,
        names: impl IntoIterator<Item = &'static str>,
    ) -> Self {
        (names.into_iter()).fold(self, |tool, name| tool.offers_as(command, name, name))
    }

    pub(super) fn offers_as(self, command: &Command, declared: &str, name: &'static str) -> Self {
        let parameter = (parameters(command).into_iter())
            .find(|parameter| parameter.name == declared && !parameter.is_output)
            .unwrap_or_else(|| panic!("`{declared}` is no input of {command}"));
        let mut tool = self.own(name, schema(&parameter));
        tool.offered.push((name, parameter));
        tool
    }

    pub(super) fn own(mut self, name: &str, schema: Value) -> Self {
        self.properties.insert(name.to_owned(), schema);
        self
    }

    pub(super) fn requires(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self }
    }

    /// As a model is told of it.
    pub(super) fn listed(&self) -> tracewhy_llm::Tool {
        tracewhy_llm::Tool {
            name: self.name.to_owned(),
            description: self.about.to_owned(),
            parameters: json!({"type": "object", "properties": self.properties, "required": self.required, "additionalProperties": false}),
        }
    }

    pub(super) fn call(&self, given: &Value, roots: &Roots) -> Result<Call, String> {
        if let Some(name) = self.required.iter().find(|name| given[name].is_null()) {
            return Err(format!("`{name}` must be given"));
        }
        let mut names = given.as_object().into_iter().flat_map(Map::keys);
        if let Some(name) = names.find(|name| !self.properties.contains_key(*name)) {
            return Err(format!("{} has no argument `{name}`", self.name));
        }
        let mut call = Call::deserialize(given)
            .map_err(|cause| format!("an argument has the wrong type: {cause}"))?;
        let mut positional = vec!["--".into()];
        for (name, parameter) in &self.offered {
            let texts = texts(parameter, &given[name]).ok_or_else(|| {
                let wanted = &self.properties[*name];
                format!("`{name}` has the wrong type for its schema, {wanted}")
            })?;
            for text in texts {
                let value: OsString = match parameter.kind {
                    Kind::Path => roots.input(Path::new(&text), &mut call.stamp)?.into(),
                    _ => text.into(),
                };
                match &parameter.flag {
                    None => positional.push(value),
                    Some(flag) if parameter.kind == Kind::Switch => call.words.push(flag.into()),
                    // In one word with its flag, a value cannot pass for another flag.
                    Some(flag) => call.words.push([flag.into(), value].join("=".as_ref())),
                }
            }
        }
        call.words.extend(positional);
        Ok(call)
    }
}

fn schema(parameter: &Parameter) -> Value {
    let mut schema = match parameter.kind {
        Kind::Switch => json!({"type": "boolean"}),
        Kind::Integer => json!({"type": "integer"}),
        Kind::Number => json!({"type": "number"}),
        Kind::Pair => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        _ if parameter.choices.is_empty() => json!({"type": "string"}),
        _ => json!({"type": "string", "enum": parameter.choices}),
    };
    if parameter.is_repeated && parameter.kind != Kind::Pair {
        schema = json!({"type": "array", "items": schema});
    }
    schema["description"] = json!(parameter.help);
    schema
}

/// A text for each time that the argument is given. None if the value does not fit its schema.
fn texts(parameter: &Parameter, value: &Value) -> Option<Vec<String>> {
    let text = |value: &Value| match parameter.kind {
        Kind::Integer | Kind::Number => value.as_number().map(ToString::to_string),
        _ => value.as_str().map(str::to_owned),
    };
    let pair = |(name, value)| Some(format!("{name}={}", text(value)?));
    match parameter.kind {
        _ if value.is_null() => Some(Vec::new()),
        Kind::Switch => Some(Vec::from_iter(value.as_bool()?.then(String::new))),
        Kind::Pair => value.as_object()?.iter().map(pair).collect(),
        _ if parameter.is_repeated => value.as_array()?.iter().map(text).collect(),
        _ => Some(vec![text(value)?]),
    }
}

#[cfg(test)]
mod tests {
    use clap::{arg, value_parser};

    use super::*;
    use crate::cli::parameters::declaration;

    /// `explain`, after it has gained flags that read, write and run.
    fn extended() -> Command {
        let commands = declaration();
        commands.find_subcommand("explain").unwrap().clone().args([
            arg!(--notes <FILE>).value_parser(value_parser!(PathBuf)),
            arg!(--program <NAME>),
            arg!(--save),
            arg!(--copies <N>).value_parser(value_parser!(u32)),
        ])
    }

    /// The words for a call, in a folder of which only `inside` may be read.
    fn words(offered: &[&'static str], given: Value) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let inside = folder.path().canonicalize().unwrap().join("inside");
        std::fs::create_dir(&inside).unwrap();
        for file in ["notes", "../private"] {
            std::fs::write(inside.join(file), "").unwrap();
        }
        let tool = Tool::new("explain", "").offers(&extended(), offered.iter().copied());
        let call = tool.call(&given, &Roots::new(std::slice::from_ref(&inside)).unwrap())?;
        let line = call.words.join(" ".as_ref()).into_string().unwrap();
        Ok(line.replace(inside.to_str().unwrap(), "ROOT"))
    }

    #[test]
    fn a_new_flag_is_out_of_reach_until_it_is_offered() {
        let given = json!({"notes": "notes", "program": "sh", "save": true, "copies": 2});
        for (name, value) in given.as_object().unwrap() {
            let refusal = format!("explain has no argument `{name}`");
            assert_eq!(words(&["inputs"], json!({name: value})), Err(refusal));
        }
        assert_eq!(
            words(&["notes", "program", "save", "copies"], given).unwrap(),
            "--notes=ROOT/notes --program=sh --save --copies=2 --"
        );
    }

    #[test]
    fn an_offered_path_stays_inside_the_roots() {
        for given in [
            json!({"notes": "../private"}),
            json!({"side_table": ["notes", "../private"]}),
        ] {
            let refusal = words(&["notes", "side_table"], given).unwrap_err();
            assert!(refusal.ends_with("that may be read"), "{refusal}");
        }
    }

    #[test]
    #[should_panic(expected = "`html` is no input of explain")]
    fn a_flag_that_writes_the_result_cannot_be_offered() {
        Tool::new("explain", "").offers(&extended(), ["html"]);
    }
}
