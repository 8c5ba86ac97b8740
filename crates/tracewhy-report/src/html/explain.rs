//! The page of an explanation.

use serde::Serialize;
use tracewhy_model::{Evidence, Explanation, RootCause};

use super::agents::{Agents, Reach};
use super::claim::Claim;
use super::graph::Graph;
use super::propagation::nodes_and_edges;
use super::shell::{Error, render};
use crate::words;

/// The most columns of each side of a set-up change.
const VALUE_COLUMNS: usize = 600;

/// Renders an explanation as one page that needs no network and no script.
///
/// The same explanation gives the same bytes. If the propagation cannot be drawn, the page says
/// so and still lists every hop.
pub fn html(explanation: &Explanation) -> Result<String, Error> {
    render("explain.html", &Page::new(explanation))
}

#[derive(Serialize)]
struct Page<'a> {
    verdict: &'static str,
    summary: &'a str,
    needed: Option<&'a str>,
    unchecked: Vec<String>,
    baseline: String,
    candidate: String,
    onset: Option<String>,
    agents: Option<Agents<'a>>,
    graph: Option<Graph>,
    causes: Vec<Cause<'a>>,
    impact: Vec<Effect<'a>>,
    hops: Vec<Hop<'a>>,
    /// Each with its component, what changed, and the two values.
    setup_changes: Vec<(&'a str, &'static str, [String; 2])>,
    mix_changes: Vec<Claim<'a>>,
    /// Each with its score.
    leads: Vec<(&'a str, String)>,
    skipped: Option<String>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Cause<'a> {
    component: &'a str,
    phrase: &'static str,
    kind: &'static str,
    path: &'a [String],
    reaches_users: bool,
    reach: Option<Reach<'a>>,
    next_step: &'a str,
    claims: Vec<Claim<'a>>,
}

#[derive(Serialize)]
struct Effect<'a> {
    component: &'a str,
    phrase: &'static str,
    claims: Vec<Claim<'a>>,
}

#[derive(Serialize)]
struct Hop<'a> {
    source: &'a str,
    target: &'a str,
    claims: Vec<Claim<'a>>,
}

impl<'a> Page<'a> {
    fn new(explanation: &'a Explanation) -> Self {
        let traffic = &explanation.traffic;
        let extents = [&traffic.baseline, &traffic.candidate].map(|side| [side.start, side.end]);
        let claims = |evidence: &'a [Evidence]| -> Vec<Claim<'a>> {
            evidence.iter().map(|it| Claim::new(it, extents)).collect()
        };
        let cause = |cause: &'a RootCause| Cause {
            component: &cause.component,
            phrase: cause.fault_kind.phrase(),
            kind: cause.fault_kind.name(),
            path: words::path(cause),
            reaches_users: cause.reaches_users,
            reach: Reach::new(cause),
            next_step: &cause.next_step,
            claims: claims(&cause.evidence),
        };
        let impact = explanation.impact.iter().map(|impact| Effect {
            component: &impact.component,
            phrase: words::harm(impact.effect),
            claims: claims(&impact.evidence),
        });
        let hops = explanation.propagation.iter().map(|hop| Hop {
            source: &hop.from,
            target: &hop.to,
            claims: claims(&hop.evidence),
        });
        let leads = words::leads(explanation);
        let leads = leads.map(|lead| (&*lead.component, words::number(lead.score, 3)));
        let changes = explanation
            .setup_changes
            .iter()
            .map(|it| (&*it.component, it.what, words::values(it, VALUE_COLUMNS)));
        let skipped = explanation.skipped_records;
        let (nodes, edges) = nodes_and_edges(explanation);
        Self {
            verdict: explanation.verdict.name(),
            summary: &explanation.summary,
            needed: explanation.needed.as_deref(),
            unchecked: words::unchecked_items(explanation),
            baseline: words::period(&traffic.baseline),
            candidate: words::period(&traffic.candidate),
            onset: words::onset(explanation),
            agents: explanation.agents.as_ref().map(Agents::new),
            graph: Graph::draw(&nodes, &edges),
            causes: explanation.root_causes.iter().map(cause).collect(),
            impact: impact.collect(),
            hops: hops.collect(),
            setup_changes: changes.collect(),
            mix_changes: claims(&traffic.mix_changes),
            leads: leads.collect(),
            skipped: (skipped > 0).then(|| words::counted(skipped, "damaged record")),
            warnings: &explanation.warnings,
        }
    }
}
