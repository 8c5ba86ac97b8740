//! n8n's exported workflows.

use std::collections::HashMap;

use tracewhy_input::ReadError;

use super::Format;
use crate::model::{Node, Role, Setting, Settings, Step, Workflow};
use crate::read::WorkflowError;
use crate::read::document::{Item, is_among};
use crate::read::draft::{self, Draft};
use crate::read::record::{self, Standing};
use crate::read::settings::{self, Treatment};

const STICKY_NOTE: &str = "stickyNote";
const OF_NODE: &[&str] = &[
    "id",
    "name",
    "position",
    "webhookId",
    "notes",
    "notesInFlow",
    "color",
    "credentials",
];
const OF_WORKFLOW: &[&str] = &[
    "nodes",
    "connections",
    "pinData",
    "staticData",
    "meta",
    "tags",
    "triggerCount",
    "shared",
    "description",
    "versionCounter",
    "activeVersionId",
    "homeProject",
    "parentFolderId",
];
/// Kept even in a record of a set.
const BEHAVIOUR: &[&str] = &["settings", "active"];
/// What the editor remembers of a choice from a list, beside its value.
const CACHED: &[&str] = &["cachedResultName", "cachedResultUrl"];
/// Node types whose first output is a branch even when no other is connected, with the names of
/// their outputs.
const BRANCHING: &[(&str, &[&str])] = &[
    ("if", &["true", "false"]),
    ("switch", &[]),
    ("splitInBatches", &[]),
    ("compareDatasets", &[]),
    ("textClassifier", &[]),
    ("sentimentAnalysis", &[]),
];
/// Node types that tell their inputs apart.
const JOINING: &[&str] = &["merge", "compareDatasets"];
/// What comes before the quoted name of a node in an expression.
const CALLS: &[&str] = &["$(", "$node[", "$items("];

pub(super) const FORMAT: Format = Format::Document { recognises, read };

fn recognises(document: &Item) -> bool {
    let is_node =
        |node: &Item| node.has("typeVersion") || node.has("parameters") && node.has("type");
    let nodes = document.get("nodes").map_or(&[][..], Item::items);
    nodes.iter().any(|node| node.has("typeVersion"))
        || document.get("connections").is_some_and(Item::is_map) && nodes.iter().any(is_node)
}

fn read(document: &Item, standing: Standing) -> Result<Workflow, ReadError> {
    let nodes = document.only(&["nodes"])?.map_or(&[][..], Item::items);
    let nodes = Vec::from_iter(nodes.iter().filter(|node| kind(node) != STICKY_NOTE));
    let mut names = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        let name = node
            .word("name")
            .ok_or_else(|| node.expected("a node with a `name`"))?;
        if names.insert(name, index).is_some() {
            return Err(WorkflowError::RepeatedStep(name.into()).at(node.line));
        }
    }
    let reader = Reader { nodes, names };
    let mut draft = Draft::default();
    for node in &reader.nodes {
        draft.step(reader.step(node)?, node.line)?;
    }
    for connections in document.all(&["connections"]) {
        if !connections.is_map() {
            return Err(connections.expected("connections by the name of their source"));
        }
        for (source, kinds) in connections.entries() {
            if !kinds.is_map() {
                return Err(kinds.expected("connections by their kind, such as `main`"));
            }
            for (kind, outputs) in kinds.entries() {
                reader.connect(&mut draft, source, kind, outputs.one_or_many())?;
            }
        }
    }
    let rule = |path: &str, item: &Item| Ok(reader.value(path, item));
    for (key, item) in document
        .entries()
        .filter(|(key, _)| is_among(key, BEHAVIOUR))
    {
        settings::flatten(&mut draft.settings, key, item, &rule)?;
    }
    record::unknown_keys(
        &mut draft.settings,
        document,
        standing,
        &[OF_WORKFLOW, BEHAVIOUR],
    )?;
    draft.finish(document.line)
}

/// A node's type without its package.
fn kind(node: &Item) -> &str {
    let name = node.word("type").unwrap_or_default();
    name.rsplit('.').next().unwrap_or_default()
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|it| it == b'-' || it.is_ascii_hexdigit())
}

struct Reader<'a> {
    nodes: Vec<&'a Item>,
    names: HashMap<&'a str, usize>,
}

impl Reader<'_> {
    fn step(&self, node: &Item) -> Result<Step, ReadError> {
        let mut settings = Settings::new();
        let is_generated =
            |item: &Item| item.text().is_some_and(is_uuid) && item.text() == node.word("webhookId");
        settings::rest(&mut settings, "", node, &[OF_NODE], &|path, item| {
            Ok(match path {
                "parameters.path" if is_generated(item) => Treatment::Ignored,
                _ => self.value(path, item),
            })
        })?;
        for (kind, credential) in node.all(&["credentials"]).flat_map(Item::entries) {
            let name = (credential.get("name").or(credential.get("id"))).unwrap_or(credential);
            let path = format!("credentials.{kind}");
            settings::flatten(&mut settings, &path, name, &settings::keep)?;
        }
        let name = node.word("name").unwrap_or_default();
        Ok(Step {
            key: name.into(),
            text: draft::one_line(name),
            role: Role::Title,
            settings,
        })
    }

    fn value(&self, path: &str, item: &Item) -> Treatment {
        let mut keys = path.rsplit('.');
        let (key, parent) = (keys.next().unwrap_or_default(), keys.next());
        // The editor gives each row of a list an id. An `id` elsewhere may name what to act on.
        let is_row_id = key == "id"
            && parent.is_some_and(|it| it.parse::<usize>().is_ok())
            && item.text().is_some_and(is_uuid);
        let is_unset = item.is_map() && item.entries().next().is_none()
            || parent.is_none() && item.scalar() == Some("false");
        match item.text() {
            _ if is_row_id || is_unset || CACHED.contains(&key) => Treatment::Ignored,
            Some(text) if text.contains(['$', '(']) => Treatment::As(self.expression(text)),
            _ => Treatment::AsItIs,
        }
    }

    fn expression(&self, text: &str) -> Setting {
        let quoted = |at: usize| {
            let rest = CALLS
                .iter()
                .find_map(|call| text[at..].strip_prefix(call))?
                .trim_start();
            let quote = rest.chars().next().filter(|c| "'\"`".contains(*c))?;
            let mut is_escaped = false;
            let length = rest[1..].find(|c| {
                let closes = c == quote && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                closes
            })?;
            let start = text.len() - rest.len();
            let name = rest[1..=length].replace(&format!("\\{quote}"), &quote.to_string());
            Some((start..start + length + 2, *self.names.get(name.as_str())?))
        };
        let dotted = |at: usize| {
            let rest = text[at..].strip_prefix("$node.")?;
            let name = rest
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()?;
            let start = text.len() - rest.len();
            Some((start..start + name.len(), *self.names.get(name)?))
        };
        let starts = text.match_indices('$').map(|(at, _)| at);
        settings::referring(
            text,
            starts.filter_map(|at| quoted(at).or_else(|| dotted(at))),
        )
    }

    fn connect(
        &self,
        draft: &mut Draft,
        source: &str,
        link: &str,
        outputs: &[Item],
    ) -> Result<(), ReadError> {
        let has_branches = outputs
            .iter()
            .skip(1)
            .any(|it| !it.one_or_many().is_empty());
        for (output, targets) in outputs.iter().enumerate() {
            for target in targets.one_or_many() {
                let index = |name: &str| {
                    let unknown = || WorkflowError::UnknownStep(name.into()).at(target.line);
                    self.names.get(name).copied().ok_or_else(unknown)
                };
                let name = target.word("node");
                let name = name.ok_or_else(|| target.expected("a connection with a `node`"))?;
                let (from, to) = (index(source)?, index(name)?);
                let names = BRANCHING.iter().find(|it| it.0 == kind(self.nodes[from]));
                let branch = (has_branches || names.is_some()).then(|| {
                    let name = names.and_then(|it| it.1.get(output));
                    name.map_or_else(|| format!("output {output}"), |&name| name.into())
                });
                let input = target.word("index").unwrap_or("0");
                let input = (input != "0" || JOINING.contains(&kind(self.nodes[to])))
                    .then(|| format!("input {input}"));
                let mut rest = Settings::new();
                settings::rest(
                    &mut rest,
                    "",
                    target,
                    &[&["node", "index"]],
                    &|key, item| {
                        let repeats_link = key == "type" && item.text() == Some(link);
                        Ok(if repeats_link {
                            Treatment::Ignored
                        } else {
                            Treatment::AsItIs
                        })
                    },
                )?;
                let parts = [(link != "main").then(|| link.into()), branch, input];
                let label =
                    draft::label(parts.into_iter().flatten().chain(settings::spelled(rest)));
                draft.edge(Node::Step(from), Node::Step(to), label, target.line)?;
            }
        }
        Ok(())
    }
}
