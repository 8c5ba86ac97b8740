//! A graph file: nodes with the user's own errors and costs, and the edges between them.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use tracewhy_input::content::{self, Content};
use tracewhy_input::json::{NOT_NUMBERS, tokens};
use tracewhy_input::{Cause, Error, FormatError, Found, Place, ReadError, Source};
use tracewhy_model::counted;

use crate::graph::{Edge, ErrorGraph, Node};

const SCHEMA: &str = "tracewhy.graph/1";
const SCHEMA_FAMILY: &str = "tracewhy.graph/";
/// The most JSON in one file, once decompressed.
const MAX_BYTES: usize = 64 << 20;
/// How much is looked at to tell a graph from other JSON.
const SNIFFED_BYTES: u64 = 1 << 20;
/// The most of a value that a message quotes.
const QUOTED_BYTES: usize = 60;

// The spellings of each key, the preferred first.
const NODES: &[&str] = &["nodes", "vertices"];
const EDGES: &[&str] = &["edges", "links"];
const SINK: &[&str] = &["sink", "t_star"];
const ID: &[&str] = &["id", "key", "name", "label"];
const ERROR: &[&str] = &["error", "err"];
const COST: &[&str] = &["cost"];
const AGENT: &[&str] = &["agent", "role", "name", "node_type"];
const TEXT: &[&str] = &["text", "label", "content", "description"];
const FROM: &[&str] = &["from", "source", "src"];
const TO: &[&str] = &["to", "target", "dst"];
const KIND: &[&str] = &["type", "kind", "edge_type", "label"];
/// A document with one of these is a run or a trace, even if it also describes a graph.
const TRACE_KEYS: &[&str] = &[
    "messages",
    "history",
    "steps",
    "traj",
    "trajectory",
    "spans",
    "observations",
    "samples",
    "simulations",
];

/// What can be wrong with a graph file.
#[derive(Debug, thiserror::Error)]
pub(crate) enum GraphError {
    #[error("not a graph: {0}")]
    Shape(String),
    #[error("holds {0} files, where one graph is expected")]
    NotOneFile(usize),
    #[error("the graph is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the schema is `{0}`, and this version reads `{SCHEMA}`")]
    Schema(String),
    #[error("the graph is marked as undirected")]
    Undirected,
    #[error("no node has an `error`")]
    NoErrors,
    #[error("two nodes have the id `{0}`")]
    RepeatedId(String),
    #[error("the key `{0}` is given twice")]
    RepeatedKey(String),
    #[error("{what} names `{id}`, which is not a node")]
    Dangling { what: String, id: String },
    #[error("the {key} of node `{id}` is {value}, not a finite number of 0 or more")]
    Amount {
        key: &'static str,
        id: String,
        value: String,
    },
}

impl FormatError for GraphError {
    fn hint(&self) -> String {
        match self {
            Self::Shape(_) | Self::NoErrors => {
                r#"a graph is {"nodes": [{"id": "a", "error": 0.5}, ...], "edges": [{"from": "a", "to": "b"}, ...]}"#
            }
            Self::NotOneFile(_) => "name the file of one graph",
            Self::TooLarge => "shorten the nodes' text, or keep only what leads to the failure",
            Self::Schema(_) => "upgrade tracewhy, or write the graph in the version that it reads",
            Self::Undirected => "export a directed graph: error travels one way along an edge",
            Self::RepeatedId(_) => "give each node an id of its own",
            Self::RepeatedKey(_) => "remove one of them",
            Self::Dangling { .. } => "add that node, or correct the id",
            Self::Amount { .. } => "write a number; a sound step has an error of 0",
        }.into()
    }
}

/// Whether `sources` are graph files, all of them.
///
/// Only the start of each is looked at. A damaged file is left for its reader to report.
pub fn holds_graph(sources: &[Source]) -> Result<bool, Error> {
    let files = related(sources);
    for source in &files {
        match bytes(source, SNIFFED_BYTES) {
            Ok(head) if is_graph(&head) => {}
            Err(error) if matches!(error.cause, Cause::Open(_)) => {
                return Err(Error::new(source.shown.display(), error));
            }
            _ => return Ok(false),
        }
    }
    Ok(!files.is_empty())
}

/// Reads the one graph in `sources`, and returns it with warnings.
///
/// Nodes and edges keep the order of the file, which may hold up to 64 MiB of JSON.
pub fn read_graph(sources: &[Source]) -> Result<(ErrorGraph, Vec<String>), Error> {
    let files = related(sources);
    let [source] = files[..] else {
        let input = sources.first().map(|it| it.input.display().to_string());
        let input = input.unwrap_or_else(|| "the input".into());
        return Err(Error::new(input, GraphError::NotOneFile(files.len())));
    };
    let file = source.shown.display();
    let (graph, notes) = read(source).map_err(|error| Error::new(&file, error))?;
    let warnings = notes.iter().map(|note| format!("{file}: {note}"));
    Ok((graph, warnings.collect()))
}

fn related(sources: &[Source]) -> Vec<&Source> {
    let is_related = |source: &&Source| source.found != Found::Unrelated;
    sources.iter().filter(is_related).collect()
}

fn bytes(source: &Source, limit: u64) -> Result<Vec<u8>, ReadError> {
    let Content::Text(text) = content::open(source, None)? else {
        return Err(GraphError::Shape("the file is not JSON".into()).into());
    };
    let mut bytes = Vec::new();
    text.into_reader().take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_graph(head: &[u8]) -> bool {
    let is = |token: &[u8], names: &[&str]| {
        let name = token.get(1..token.len().saturating_sub(1));
        names.iter().any(|it| Some(it.as_bytes()) == name)
    };
    if !head.trim_ascii_start().starts_with(b"{") {
        return false;
    }
    let (mut depth, mut found) = (0, false);
    let (mut last, mut top_key): (&[u8], &[u8]) = (&[], &[]);
    for token in tokens(head).filter(|token| !token.trim_ascii().is_empty()) {
        match token {
            b"{" | b"[" => depth += 1,
            b"}" | b"]" if depth == 1 => return found,
            b"}" | b"]" => depth -= 1,
            b":" if depth == 1 && is(last, TRACE_KEYS) => return false,
            b":" if depth == 1 => {
                top_key = last;
                found |= is(last, NODES);
            }
            b":" if depth == 2 && is(top_key, &["graph"]) => found |= is(last, NODES),
            [b'"', name @ ..]
                if depth == 1
                    && last == b":"
                    && is(top_key, &["schema"])
                    && name.starts_with(b"tracewhy.") =>
            {
                return name.starts_with(SCHEMA_FAMILY.as_bytes());
            }
            _ => {}
        }
        last = token;
    }
    // A long list of edges may come before the nodes.
    found || is(top_key, EDGES)
}

/// Puts quotes around Python's `NaN` and `Infinity`, so that a message can say whose they are.
fn quote_non_numbers(text: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(text.len());
    for token in tokens(text) {
        match token {
            _ if NOT_NUMBERS.contains(&token) => quoted.extend([b"\"", token, b"\""].concat()),
            _ => quoted.extend_from_slice(token),
        }
    }
    quoted
}

fn read(source: &Source) -> Result<(ErrorGraph, Vec<String>), ReadError> {
    let text =
        tracewhy_input::text::whole(source, MAX_BYTES).map_err(|error| match error.cause {
            Cause::LargeFile(_) => GraphError::TooLarge.into(),
            _ => error,
        })?;
    // Only ASCII is added, and only between tokens.
    let text =
        String::from_utf8(quote_non_numbers(text.as_bytes())).map_err(|_| Cause::Encoding)?;
    let root = serde_json::from_str(&text).map_err(|error| {
        let said = error.to_string();
        let what = said.split(" at line ").next().unwrap_or_default();
        let cause = match error.is_eof() {
            true => Cause::CutOff("its JSON ends early".into()),
            false => Cause::from(GraphError::Shape(format!("the JSON is not valid: {what}"))),
        };
        cause.at(Place::Line(error.line() as u64))
    })?;
    Document { text: &text }.graph(root)
}

/// An object's entries in order, repeats included, with their values unparsed.
#[derive(Default)]
struct Object<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Object<'a> {
    fn of(value: &'a RawValue) -> Option<Self> {
        serde_json::from_str(value.get()).ok()
    }

    fn get(&self, spellings: &[&str]) -> Option<&'a RawValue> {
        let entry = |name: &&str| self.0.iter().find(|(key, _)| key == name);
        spellings.iter().find_map(entry).map(|&(_, value)| value)
    }

    /// As `get`, but `null` counts as absent.
    fn given(&self, spellings: &[&str]) -> Option<&'a RawValue> {
        let mut values = spellings.iter().filter_map(|name| self.get(&[name]));
        values.find(|value| value.get() != "null")
    }

    fn text(&self, spellings: &[&str]) -> String {
        self.given(spellings).map(words).unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

fn list(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}

/// A string's content, or any other value as it is written.
fn words(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

/// A string or a number as an id. `1`, `1.0` and `"1"` are the same.
fn id(value: &RawValue) -> Option<String> {
    let text = value.get();
    match text.bytes().next()? {
        b'"' => Some(words(value)),
        b'-' | b'0'..=b'9' => Some(text.strip_suffix(".0").unwrap_or(text).to_owned()),
        _ => None,
    }
}

fn brief(text: &str) -> String {
    let text = &*tracewhy_io::mask::mask(text);
    match text.floor_char_boundary(QUOTED_BYTES) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}

/// The text that all values borrow from, which tells their lines.
struct Document<'a> {
    text: &'a str,
}

impl<'a> Document<'a> {
    fn error(&self, value: &RawValue, error: GraphError) -> ReadError {
        let offset = (value.get().as_ptr().addr()).saturating_sub(self.text.as_ptr().addr());
        let before = self.text.bytes().take(offset);
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        Cause::from(error).at(Place::Line(line as u64))
    }

    fn misshapen(&self, value: &RawValue, what: impl Into<String>) -> ReadError {
        self.error(value, GraphError::Shape(what.into()))
    }

    /// None if `value` is not an object.
    fn object(&self, value: &'a RawValue) -> Result<Option<Object<'a>>, ReadError> {
        let Some(mut object) = Object::of(value) else {
            return Ok(None);
        };
        object.0.sort_by(|a, b| a.0.cmp(&b.0));
        match object.0.array_windows().find(|[a, b]| a.0 == b.0) {
            Some([_, (key, value)]) => Err(self.error(value, GraphError::RepeatedKey(brief(key)))),
            None => Ok(Some(object)),
        }
    }

    fn graph(&self, root: &'a RawValue) -> Result<(ErrorGraph, Vec<String>), ReadError> {
        let top = self.object(root)?;
        let top = top.ok_or_else(|| self.misshapen(root, "the JSON is not an object"))?;
        // NetworkX keeps a graph's attributes here, and the JSON Graph Format the whole graph.
        let inner = top.get(&["graph"]).map(|graph| self.object(graph));
        let inner = inner.transpose()?.flatten().unwrap_or_default();
        let find = |keys| top.given(keys).or_else(|| inner.given(keys));

        if let Some(schema) = find(&["schema"]).filter(|it| words(it) != SCHEMA) {
            return Err(self.error(schema, GraphError::Schema(brief(&words(schema)))));
        }
        if let Some(directed) = find(&["directed"]).filter(|it| it.get() == "false") {
            return Err(self.error(directed, GraphError::Undirected));
        }
        let mut notes = Vec::new();
        let listed = find(NODES).ok_or_else(|| GraphError::Shape("there are no `nodes`".into()))?;
        let (nodes, positions) = self.nodes(listed, &mut notes)?;
        let position = |value: &RawValue, what: &dyn Fn() -> String| {
            let id = id(value);
            let found = id.as_ref().and_then(|id| positions.get(id));
            found.copied().ok_or_else(|| {
                let (what, id) = (what(), brief(id.as_deref().unwrap_or(value.get())));
                self.error(value, GraphError::Dangling { what, id })
            })
        };

        let listed = find(EDGES).ok_or_else(|| GraphError::Shape("there are no `edges`".into()))?;
        let listed = list(listed).ok_or_else(|| self.misshapen(listed, "`edges` is not a list"))?;
        let mut edges = Vec::with_capacity(listed.len());
        for (index, value) in listed.into_iter().enumerate() {
            let what = || format!("edges[{index}]");
            let (from, to, kind) = self
                .edge(value)?
                .ok_or_else(|| self.misshapen(value, format!("{} needs two ends", what())))?;
            let (from, to) = (position(from, &what)?, position(to, &what)?);
            edges.push(Edge { from, to, kind });
        }
        if edges.is_empty() && nodes.len() > 1 {
            notes.push("the graph has no edges, so no error can be followed".into());
        }
        let sink = find(SINK).map(|sink| position(sink, &|| "the sink".into()));
        let sink = sink.transpose()?;
        Ok((ErrorGraph { nodes, edges, sink }, notes))
    }

    fn nodes(
        &self,
        listed: &'a RawValue,
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Node>, HashMap<String, usize>), ReadError> {
        let entries: Vec<_> = match (list(listed), Object::of(listed)) {
            (Some(items), _) => items.into_iter().map(|item| (None, item)).collect(),
            (_, Some(map)) => map.0.into_iter().map(|(id, it)| (Some(id), it)).collect(),
            _ => return Err(self.misshapen(listed, "`nodes` is neither a list nor a map")),
        };
        let (mut nodes, mut positions) = (Vec::new(), HashMap::new());
        let mut unrated = Vec::new();
        for (index, (key, value)) in entries.into_iter().enumerate() {
            let fields = match (self.object(value)?, &key) {
                (Some(fields), _) => fields,
                // A map may go from each id straight to its error.
                (None, Some(_)) => Object(vec![("error".into(), value)]),
                (None, None) => Object(vec![("id".into(), value)]),
            };
            let id = key.or_else(|| id(fields.given(ID)?));
            let id =
                id.ok_or_else(|| self.misshapen(value, format!("nodes[{index}] has no id")))?;
            if positions.insert(id.clone(), index).is_some() {
                return Err(self.error(value, GraphError::RepeatedId(brief(&id))));
            }
            // JavaScript and pandas write NaN as null, so a null error is not an absent one.
            let error = self.amount(fields.get(ERROR), "error", &id)?;
            if error.is_none() {
                unrated.push(brief(&id));
            }
            nodes.push(Node {
                agent: fields.text(AGENT),
                text: fields.text(TEXT),
                error: error.unwrap_or(0.0),
                cost: self.amount(fields.given(COST), "cost", &id)?.unwrap_or(1.0),
                id,
            });
        }
        if let Some(first) = unrated.first() {
            if unrated.len() == nodes.len() {
                return Err(self.error(listed, GraphError::NoErrors));
            }
            let count = counted(unrated.len() as u64, "node");
            notes.push(format!(
                "an error of 0 is assumed for {count} without one, such as `{first}`"
            ));
        }
        Ok((nodes, positions))
    }

    fn amount(
        &self,
        value: Option<&RawValue>,
        key: &'static str,
        id: &str,
    ) -> Result<Option<f64>, ReadError> {
        let Some(value) = value else { return Ok(None) };
        let text = words(value);
        match text.trim().parse::<f64>() {
            Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok(Some(amount.abs())),
            _ => {
                let (id, shown) = (brief(id), format!("`{}`", brief(&text)));
                Err(self.error(
                    value,
                    GraphError::Amount {
                        key,
                        id,
                        value: shown,
                    },
                ))
            }
        }
    }

    /// The ends and kind of an object, or of `[from, to]` with its kind or attributes third.
    fn edge(
        &self,
        value: &'a RawValue,
    ) -> Result<Option<(&'a RawValue, &'a RawValue, String)>, ReadError> {
        if let Some(fields) = self.object(value)? {
            let ends = fields.given(FROM).zip(fields.given(TO));
            return Ok(ends.map(|(from, to)| (from, to, fields.text(KIND))));
        }
        Ok(match list(value).as_deref() {
            Some(&[from, to]) => Some((from, to, String::new())),
            Some(&[from, to, more]) => {
                // A number there is a weight, and not a kind.
                let named = || serde_json::from_str(more.get()).unwrap_or_default();
                Some((
                    from,
                    to,
                    Object::of(more).map_or_else(named, |it| it.text(KIND)),
                ))
            }
            _ => None,
        })
    }
}
