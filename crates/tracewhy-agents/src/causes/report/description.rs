//! A node in words: where it is, what kind it is, and what happens.

use std::collections::BTreeMap;

use tracewhy_model::FaultKind;

use crate::causes::diagnosis::Diagnosis;
use crate::causes::divergence_kind::{DivergenceKind as Kind, Words};
use crate::causes::samples::{Occurrence, SampledPair};
use crate::index::text::quote;

/// A stop is placed at a tool if this share of the runs stop after it, and else at the agent.
const ONE_PLACE: f64 = 0.6;
/// A call is taken to be provoked if fewer than this share had their counterpart's arguments.
const SAME_ARGUMENTS: f64 = 0.25;
/// How many calls a quoted text must be the whole result of, as a share.
const ONE_TEXT: f64 = 0.8;

pub(in crate::causes) struct Description<'a> {
    pub kind: Kind,
    pub component: String,
    pub components: Vec<String>,
    pub fault_kind: FaultKind,
    /// What happens, as a clause.
    pub finding: String,
    /// The most usual detail.
    pub detail: String,
    /// The one result that nearly all of its calls return.
    pub quoted: Option<String>,
    /// Whether it shows at several tools.
    pub is_spread: bool,
    pub occurrences: Vec<(&'a SampledPair, &'a Occurrence)>,
}

impl<'a> Description<'a> {
    pub(in crate::causes) fn new(diagnosis: &'a Diagnosis<'_>, index: usize, agent: &str) -> Self {
        let node = &diagnosis.nodes[index];
        let (kind, occurrences) = (node.key.kind, diagnosis.occurrences(index));
        let name = |&(tool, _): &(u64, u64)| diagnosis.scan.name(tool).to_owned();
        let mut components: Vec<_> = node.tools.iter().map(name).collect();
        let is_scattered = (node.tools[0].1 as f64) < ONE_PLACE * node.tests.exposed.runs as f64;
        if kind.fault_kind == FaultKind::EarlyStop && is_scattered {
            components = vec![agent.to_owned()];
        }
        let seen = || occurrences.iter().map(|(_, occurrence)| *occurrence);
        let at_component = seen().filter(|it| it.tool == components[0]);
        let detail = commonest(at_component.map(|it| it.detail.as_str()))
            .or_else(|| commonest(seen().map(|it| it.detail.as_str())));
        let whole = commonest(
            seen()
                .filter(|it| it.is_whole)
                .filter_map(|it| it.result.as_deref()),
        );
        let quoted =
            whole.filter(|&(_, count)| count as f64 >= ONE_TEXT * occurrences.len() as f64);
        let quoted =
            quoted.filter(|_| [Kind::RETURNS, Kind::RETURNS_UNSEEN, Kind::FAILS].contains(&kind));
        let mut description = Self {
            kind,
            component: components[0].clone(),
            is_spread: components.len() > 1,
            components,
            fault_kind: kind.fault_kind,
            finding: String::new(),
            detail: detail.map(|(text, _)| text.to_owned()).unwrap_or_default(),
            quoted: quoted.map(|(text, _)| text.to_owned()),
            occurrences,
        };
        if description.is_provoked(node.is_new()) {
            description.fault_kind = FaultKind::BadArguments;
        }
        description.finding = description.clause(agent, node.key.detail != 0);
        if kind == Kind::REPLACES {
            description.components.push(description.detail.clone());
        }
        description
    }

    /// Whether a tool fails or finds nothing because of what it is given. One fixed message that
    /// the baseline never gets, and that names no argument, is the tool's own.
    fn is_provoked(&self, is_new: bool) -> bool {
        let seen = self.occurrences.iter().map(|(_, occurrence)| occurrence);
        let compared: Vec<_> = seen.clone().filter_map(|it| it.same_arguments).collect();
        let same = compared.iter().filter(|&&same| same).count();
        let echoing = seen.filter(|it| it.echoes_argument).count();
        let is_about_arguments = self.kind == Kind::RETURNS && !is_new
            || self.kind == Kind::FAILS && (!is_new || 2 * echoing > self.occurrences.len());
        is_about_arguments && (same as f64) < SAME_ARGUMENTS * compared.len() as f64
    }

    /// The sighting to quote from.
    pub(super) fn typical(&self) -> Option<&'a Occurrence> {
        let seen = || self.occurrences.iter().map(|(_, occurrence)| *occurrence);
        let fits = |it: &&Occurrence| it.tool == self.component && it.detail == self.detail;
        seen().find(fits).or_else(|| seen().next())
    }

    fn clause(&self, agent: &str, has_one_detail: bool) -> String {
        let tool = match self.components.len() {
            count if self.is_spread => format!("{} (or one of {} more)", self.component, count - 1),
            _ => self.component.clone(),
        };
        let detail = &self.detail;
        let result = self.typical().and_then(|it| it.result.as_deref());
        let text = quote(self.quoted.as_deref().or(result).unwrap_or(detail));
        let like = if self.quoted.is_some() {
            ""
        } else {
            "text like "
        };
        let among = if has_one_detail { "" } else { ", among others" };
        let after = match self.component == agent {
            true => String::new(),
            false => format!(" after {tool}"),
        };
        let provoked = match self.fault_kind {
            FaultKind::BadArguments => " gets other arguments and",
            _ => "",
        };
        (self.kind.wording)(&Words {
            tool: &tool,
            detail,
            among,
            after: &after,
            provoked,
            result: &format!("{like}{text}"),
            has_result: result.is_some_and(|result| !result.is_empty()),
        })
    }
}

/// The most frequent item with its count; of equals, the least.
fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count)
}
