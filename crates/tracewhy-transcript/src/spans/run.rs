//! From the spans of a trace to its runs, and what they say of each as a whole.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value};
use tracewhy_chat::usage;
use tracewhy_chat::value::{Json, structured};
use tracewhy_model::run::{Arguments, Ending, RunHead, Step, Usage};

use super::conventions::Kind;
use super::tree::{Node, Tree};
use super::{Attributes, DROPPED, Event, LooseEvent, SESSIONS, Span, exchange, steps};
use crate::context::Context;
use crate::draft::Draft;
use crate::notes::Note;
use crate::roles::{Labels, Role, Roles, plain_name};
use crate::scores::Named;
use crate::{labels, outcome};

/// Attributes that tracers write, as against those that describe the run.
const TRACER_PREFIXES: &[&str] = &[
    "gen_ai.",
    "llm.",
    "ai.",
    "input.",
    "output.",
    "tool.",
    "openinference.",
    "gcp.",
    "logfire.",
    "pydantic_ai.",
    "model_request_",
    "all_messages",
    "telemetry.",
    "otel.",
    "service.",
    "host.",
    "process.",
    "os.",
    "code.",
    "thread.",
    "http.",
    "url.",
    "net",
    "server.",
    "client.",
    "rpc.",
    "span.",
    "exception.",
    "error.",
    "internal.",
    "k8s.",
    "container.",
    "user_agent.",
    "graph.",
    "evaluation.score",
    "evaluation.label",
    "evaluation.name",
    "traceloop.entity.",
    "traceloop.span.",
    "langfuse.observation.",
    "retrieval.",
    "embedding.",
    "operation.",
    "langsmith.span.",
    "langsmith.trace.",
    DROPPED,
];
/// Events whose attributes stand for those of their span.
const CONTENT_EVENTS: &[&str] = &[
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
];

/// Whether the attribute `key` is, or holds, what the user calls `name`.
fn leads_to(key: &str, name: &str) -> bool {
    name.strip_prefix(key)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        || key.strip_prefix("metadata.") == Some(name)
}

/// The value that the user calls `name`, as an id.
pub(super) fn named(attributes: &Attributes, name: &str) -> Option<String> {
    attributes
        .iter()
        .filter(|(key, _)| leads_to(key, name))
        .find_map(|(key, text)| {
            let value = Value::from(text);
            Some(
                name.strip_prefix(key)
                    .and_then(|rest| rest.strip_prefix('.'))
                    .map_or(Some(value.clone()), |path| value.find(path))?
                    .label(),
            )
        })
}

/// Adds the attributes that the user named and, if they `count`, those that may describe the run.
fn add_labels(
    labels: &mut Map<String, Value>,
    attributes: &Attributes,
    roles: &Roles,
    count: impl Fn(&str) -> bool,
) {
    let names: Vec<_> = Role::all().filter_map(|role| roles.name(role)).collect();
    // CrewAI gives each of its own tasks a new random id in every run.
    let is_crews = attributes.any(&["crew_id"]).is_some();
    for (key, text) in attributes.iter() {
        let is_own = || {
            !is_crews && !TRACER_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) && count(key)
        };
        if names.iter().any(|name| leads_to(key, name)) || is_own() {
            labels
                .entry(key)
                .or_insert_with(|| structured(text).unwrap_or_else(|| text.into()));
        }
    }
}

/// Hands on the runs among `spans`, and returns how many there were.
pub(super) fn emit_all(
    context: &Context<'_>,
    source: u32,
    mut spans: Vec<Span>,
    mut events: Vec<LooseEvent>,
    shares_session: bool,
) -> usize {
    spans.sort();
    let mut seen = HashSet::new();
    spans.retain(|span| seen.insert((span.trace.clone(), span.id.clone())));
    events.sort();
    events.dedup();
    let index_of: HashMap<_, _> = spans
        .iter()
        .zip(0..)
        .map(|(span, index)| (span.id.clone(), index))
        .collect();
    let mut of_trace = Vec::new();
    for LooseEvent { span, event, .. } in events {
        index_of
            .get(&span)
            .map_or(&mut of_trace, |&index: &usize| &mut spans[index].events)
            .push(event);
    }
    for span in &mut spans {
        let content = span
            .events
            .extract_if(.., |event| CONTENT_EVENTS.contains(&event.name.as_str()));
        span.attributes
            .0
            .extend(content.flat_map(|event| event.attributes.0));
    }
    let trees = split(Tree::new(spans), &context.roles);
    let is_split = trees.len() > 1;
    let mut emitted = 0;
    for tree in &trees {
        let about = if is_split { &[][..] } else { &of_trace };
        let Some((mut draft, record)) = read(tree, about, context) else {
            continue;
        };
        if is_split {
            draft.run.head.id = format!(
                "{}/{}",
                draft.run.head.id, tree.nodes[tree.downwards[0]].span.id
            );
        }
        // Runs that each have a task and a score are whole, whatever session they share.
        if shares_session && draft.run.head.score.is_none() {
            draft.note(Note::SharedSession, "");
        }
        context.emit(source, draft, &record, false);
        emitted += 1;
    }
    emitted
}

/// A harness may put all its tasks in one trace. Each outermost span with a task then heads a run.
fn split(tree: Tree, roles: &Roles) -> Vec<Tree> {
    let mut heads: Vec<Option<usize>> = vec![None; tree.nodes.len()];
    let mut first_of = BTreeMap::new();
    for &index in &tree.downwards {
        let node = &tree.nodes[index];
        heads[index] = node.parent.and_then(|parent| heads[parent]);
        if heads[index].is_none() && !node.in_tool && node.kind != Kind::Tool {
            let mut record = Map::new();
            add_labels(&mut record, &node.span.attributes, roles, |_| true);
            let record = record.into();
            let labels = Labels::new(&record);
            let [task, trial] = [Role::Task, Role::Trial].map(|role| roles.label(role, &labels));
            // Spans that each have a score are repeats, even without a number.
            let own = roles
                .get(Role::Score, &labels)
                .filter(|_| node.kind != Kind::Model && trial.is_empty());
            if !task.is_empty() {
                heads[index] = Some(
                    *first_of
                        .entry((task, trial, own.map(|_| index)))
                        .or_insert(index),
                );
            }
        }
    }
    let has_work = |head: usize| {
        let mut members = tree.nodes.iter().zip(&heads);
        members.any(|(node, own)| *own == Some(head) && node.kind != Kind::Other)
    };
    let tasks: HashSet<_> = first_of
        .keys()
        .map(|(task, trial, _)| (task, trial))
        .collect();
    if tasks.len() < 2
        && first_of
            .values()
            .filter(|&&head| has_work(head))
            .nth(1)
            .is_none()
    {
        return vec![tree];
    }
    let mut groups = BTreeMap::<_, Vec<Span>>::new();
    for ((index, mut node), head) in tree.nodes.into_iter().enumerate().zip(&heads) {
        if *head == Some(index) && node.parent.is_some() {
            node.span.parent.clear();
        }
        groups.entry(head).or_default().push(node.span);
    }
    groups.into_values().map(Tree::new).collect()
}

/// The run, and its labels as a record. None if the spans are not an agent's.
fn read(tree: &Tree, about: &[Event], context: &Context<'_>) -> Option<(Draft, Value)> {
    let (mut draft, roles) = (Draft::new(context), &context.roles);
    let is_outer = |node: &Node| {
        node.parent.is_none() && !matches!(node.kind, Kind::Tool | Kind::Judge)
            || node.kind == Kind::Agent && node.owner.is_none()
    };
    let mut record = Map::new();
    let of_trace = about.iter().filter(|event| event.name.is_empty());
    let outer = tree
        .outermost_first()
        .filter(|node| is_outer(node))
        .map(|node| &node.span.attributes);
    for attributes in of_trace.clone().map(|event| &event.attributes).chain(outer) {
        add_labels(&mut record, attributes, roles, |_| true);
    }
    let fields = Value::from(record.clone());
    for node in tree.outermost_first().filter(|node| !is_outer(node)) {
        // Inside an agent, a `score` or an `error` is that of a step.
        let is_about_run = node.is_judging || node.owner.is_none() && node.kind != Kind::Tool;
        add_labels(&mut record, &node.span.attributes, roles, |key| {
            let is = |role: Role| role.usual_names().contains(&plain_name(key).as_str());
            let is_identity =
                || node.kind == Kind::Model && !node.in_tool && (is(Role::Task) || is(Role::Trial));
            is_about_run && !is(Role::Error) && !is(Role::Status) || is_identity()
        });
    }
    let record = Value::from(record);
    let labels = Labels::new(&record);
    let has = |role| roles.get(role, &labels).is_some();
    let is_agents = |node: &Node| {
        !node.is_judging && matches!(node.kind, Kind::Model | Kind::Tool | Kind::Agent)
    };
    let has_failed = || tree.nodes.iter().any(|node| node.span.failed);
    // A run that crashed before its first request has only the harness's span.
    if !(tree.nodes.iter().any(is_agents)
        || has(Role::Task) && (has(Role::Score) || has(Role::Trial) || has_failed()))
    {
        return None;
    }

    steps::add(tree, &mut draft);
    for request in of_trace
        .clone()
        .filter_map(|event| exchange::request(&event.attributes))
    {
        draft.open_with(0, &request);
    }
    let events = tree.outermost_first().flat_map(|node| &node.span.events);
    let stating = about.iter().chain(events).map(|event| &event.attributes);
    let stating = stating.chain(tree.outermost_first().map(|node| &node.span.attributes));
    let scores = stating.flat_map(Attributes::scores);
    draft.scores = Vec::from_iter(scores.map(|(name, value)| Named::new("", &name, &value)));
    describe(tree, &mut draft);
    draft.run.head.usage = usage(tree);
    end(tree, &mut draft.run.head, is_outer);
    labels::apply_usual(&mut draft, &labels, roles);
    let fields = Labels::new(&fields);
    let fields = fields
        .entries
        .iter()
        .map(|entry| (entry.key.trim_start_matches("metadata."), entry.value));
    labels::add_fields(&mut draft, fields, roles);

    let all = of_trace
        .map(|event| &event.attributes)
        .chain(tree.outermost_first().map(|node| &node.span.attributes));
    draft.other_ids.extend(
        all.filter_map(|attributes| attributes.any(SESSIONS))
            .map(Into::into)
            .take(1),
    );
    let trace = tree.nodes[0].span.trace.clone();
    draft
        .other_ids
        .push(std::mem::replace(&mut draft.run.head.id, trace));
    note_gaps(tree, &mut draft);
    Some((draft, record))
}

/// The set-up is that of the agent that the user talks to.
fn describe(tree: &Tree, draft: &mut Draft) {
    let own = || {
        tree.nodes
            .iter()
            .filter(|node| !node.is_judging && !node.in_tool)
    };
    let first = own()
        .find(|node| node.kind == Kind::Model)
        .or_else(|| own().find(|node| node.kind == Kind::Agent));
    let Some(first) = first else { return };
    let setup = &mut draft.run.setup;
    setup.agent.clone_from(&first.actor);
    // The first request may be traced at several levels, and each may know a part.
    let requests =
        own().filter(|node| node.kind == Kind::Model && node.span.start <= first.span.end);
    let agents = own().filter(|node| node.kind == Kind::Agent && node.actor == first.actor);
    requests
        .chain(agents)
        .for_each(|node| node.span.describe(setup));
}

fn usage(tree: &Tree) -> Usage {
    let counted = |has: fn(Usage) -> bool| {
        tree.innermost(|node| node.kind != Kind::Helper && has(node.span.usage()))
    };
    let sum =
        |counted: &[usize]| usage::total(counted.iter().map(|&it| tree.nodes[it].span.usage()));
    let with_tokens = counted(usage::has_tokens);
    let timed = |only_agents: bool| {
        let nodes = tree
            .nodes
            .iter()
            .filter(|node| !node.is_judging && (!only_agents || node.kind != Kind::Other));
        let times = nodes.map(|node| (node.span.start, node.span.end));
        times
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .map(|(start, end)| usage::seconds(start, end))
    };
    let seconds = timed(true).or_else(|| timed(false));
    if !with_tokens.is_empty() && has_unmeasured_call(tree, &with_tokens) {
        return Usage {
            seconds,
            ..Usage::default()
        };
    }
    Usage {
        cost: sum(&counted(|usage| usage.cost.is_some())).cost,
        seconds,
        ..sum(&with_tokens)
    }
}

/// Whether a model answered a request for which none of the `counted` spans speaks.
fn has_unmeasured_call(tree: &Tree, counted: &[usize]) -> bool {
    let mut is_covered = vec![false; tree.nodes.len()];
    for &index in &tree.downwards {
        let inherits = tree.nodes[index].parent.is_some_and(|it| is_covered[it]);
        is_covered[index] = inherits || counted.binary_search(&index).is_ok();
    }
    // A second instrumentor may trace the same request beside the first.
    let has_twin = |span: &Span| {
        let mut others = counted.iter().map(|&it| &tree.nodes[it].span);
        others.any(|other| other.start < span.end && span.start < other.end)
    };
    let calls = tree.innermost(|node| node.kind == Kind::Model);
    let mut calls = calls.into_iter().filter(|&index| !is_covered[index]);
    calls.any(|index| !tree.nodes[index].span.failed && !has_twin(&tree.nodes[index].span))
}

/// A run ended as its last agent or its root did. Errors further in may have been got over.
fn end(tree: &Tree, head: &mut RunHead, is_outer: impl Fn(&Node) -> bool) {
    let outer = || {
        tree.nodes
            .iter()
            .filter(|node| is_outer(node) && !node.is_judging)
    };
    let agent = outer().rfind(|node| node.kind == Kind::Agent);
    let root = outer()
        .rfind(|node| node.parent.is_none() && (node.span.parent.is_empty() || agent.is_none()));
    // With no agent's span, a last request that failed is how the run ended.
    let last = tree
        .nodes
        .iter()
        .rfind(|node| !node.is_judging && matches!(node.kind, Kind::Model | Kind::Tool));
    let last = last.filter(|node| agent.is_none() && node.kind == Kind::Model && !node.in_tool);
    for error in [agent, root, last]
        .into_iter()
        .flatten()
        .filter_map(|node| node.span.error())
    {
        let mut ended = RunHead::default();
        outcome::end_with_error(&mut ended, if error.is_empty() { "error" } else { &error });
        if head.ending == Ending::Finished
            || head.ending == Ending::Crashed && ended.ending == Ending::Limit
        {
            (head.ending, head.reason) = (ended.ending, ended.reason);
        }
    }
}

fn note_gaps(tree: &Tree, draft: &mut Draft) {
    if tree
        .nodes
        .iter()
        .any(|node| !matches!(node.span.attributes.get(DROPPED), "" | "0"))
    {
        draft.note(Note::DroppedAttributes, "");
    }
    let has_content = |step: &Step| {
        step.call()
            .is_none_or(|call| call.arguments != Arguments::Unrecorded)
    };
    let has_requests = tree.nodes.iter().any(|node| node.kind == Kind::Model)
        && draft.run.head.ending == Ending::Finished;
    let lacks_content = |step: &Step| {
        step.call().is_some_and(|call| {
            call.arguments == Arguments::Unrecorded && call.reply.text().is_none()
        })
    };
    if draft.steps().any(lacks_content) || has_requests && !draft.steps().any(has_content) {
        draft.note(Note::NoContent, "");
    }
    // A span is written when it ends, so a process that dies leaves children without their root.
    // An agent's span with a missing parent is only the start of what was exported.
    let tops = || tree.nodes.iter().filter(|node| node.parent.is_none());
    if tops().all(|node| !node.span.parent.is_empty())
        && tops().any(|node| matches!(node.kind, Kind::Model | Kind::Tool))
    {
        let last = tree
            .nodes
            .iter()
            .rfind(|node| matches!(node.kind, Kind::Model | Kind::Tool));
        let position = draft
            .steps()
            .next_back()
            .filter(|step| step.call().is_some())
            .map(|step| step.position as usize);
        let ends_in_call = last.is_some_and(|last| {
            last.kind == Kind::Tool
                || position.is_some_and(|at| std::ptr::eq(&tree.nodes[at], last))
        });
        if ends_in_call && draft.run.head.ending == Ending::Finished {
            draft.run.head.ending = Ending::CutOff;
        }
        draft.note(Note::MissingRoot, "");
    }
}
