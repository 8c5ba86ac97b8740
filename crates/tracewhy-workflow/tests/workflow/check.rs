//! Builds workflows, and compares them.

use std::convert::Infallible;

use serde_json::Value;
use tracewhy_workflow::model::{Comparison, Edge, Node, Workflow};
use tracewhy_workflow::{Adviser, Approvals, Entailment, Gate, Language};

/// Scripted models. A vector counts letters, and a function gives each reading.
pub(crate) struct Scripted(pub fn(&str, &str) -> Entailment);

pub(crate) const ENTAILED: Entailment = Entailment::Read {
    entailment: 0.99,
    contradiction: 0.0,
};
/// Passes whatever it is shown, so that only a rule can stop a rewording.
pub(crate) const CREDULOUS: Scripted = Scripted(|_, _| ENTAILED);

pub(crate) fn letters(text: &str) -> Vec<f32> {
    let mut counts = [0.01_f32; 40];
    text.to_lowercase()
        .bytes()
        .for_each(|it| counts[usize::from(it) % 40] += 1.0);
    let length = counts.iter().map(|it| it * it).sum::<f32>().sqrt();
    counts.map(|it| it / length).into()
}

impl Language for Scripted {
    type Error = Infallible;

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Infallible> {
        Ok(texts.iter().map(|it| letters(it)).collect())
    }

    fn tokens(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Infallible> {
        Ok(texts
            .iter()
            .map(|it| it.split(' ').flat_map(letters).collect())
            .collect())
    }

    fn entail(&self, pairs: &[(&str, &str)]) -> Result<Vec<Entailment>, Infallible> {
        Ok(pairs
            .iter()
            .map(|(one, other)| self.0(one, other))
            .collect())
    }
}

/// The type of an LLM that is not there.
pub(crate) enum Nobody {}

impl Adviser for Nobody {
    type Error = Infallible;

    fn ask<T>(
        &self,
        _: &str,
        _: &Value,
        _: Value,
        _: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<Result<T, String>, Infallible> {
        match *self {}
    }
}

pub(crate) fn gate<'a>(
    language: Option<&'a Scripted>,
    approvals: &'a Approvals,
) -> Gate<'a, Scripted> {
    Gate {
        language,
        approvals,
        calibration: None,
    }
}

pub(crate) fn compare_with(
    language: Option<&Scripted>,
    golden: &Workflow,
    candidate: &Workflow,
) -> Comparison {
    gate(language, &Approvals::default())
        .compare(&[[golden, candidate]])
        .unwrap()
        .remove(0)
}

pub(crate) fn compare(golden: &Workflow, candidate: &Workflow) -> Comparison {
    compare_with(None, golden, candidate)
}

/// Steps apart by `;`. After a `|` come edges such as `0>1` and `1>E:yes`, or else it is a chain.
pub(crate) fn workflow(text: &str) -> Workflow {
    let (steps, edges) = text
        .split_once('|')
        .map_or((text, None), |(steps, edges)| (steps, Some(edges)));
    let mut workflow = Workflow::chain(steps.split(';').map(str::trim));
    let node = |name: &str| match name {
        "S" => Node::Start,
        "E" => Node::End,
        _ => Node::Step(name.parse().unwrap()),
    };
    let edge = |text: &str| {
        let (ends, label) = text
            .split_once(':')
            .map_or((text, None), |(ends, label)| (ends, Some(label.to_owned())));
        let (from, to) = ends.split_once('>').unwrap();
        Edge {
            from: node(from),
            to: node(to),
            label,
        }
    };
    if let Some(edges) = edges {
        workflow.edges = edges.split_whitespace().map(edge).collect();
    }
    workflow
}

/// The same workflow, with step `at` listed in place `places[at]`.
pub(crate) fn relisted(workflow: &Workflow, places: &[usize]) -> Workflow {
    let mut relisted = workflow.clone();
    for (step, &place) in workflow.steps.iter().zip(places) {
        relisted.steps[place] = step.clone();
        let settings = relisted.steps[place].settings.values_mut();
        settings
            .flat_map(|it| &mut it.references)
            .for_each(|it| *it = places[*it]);
    }
    for end in relisted
        .edges
        .iter_mut()
        .flat_map(|it| [&mut it.from, &mut it.to])
    {
        if let Node::Step(at) = end {
            *at = places[*at];
        }
    }
    relisted.edges.reverse();
    relisted
}
