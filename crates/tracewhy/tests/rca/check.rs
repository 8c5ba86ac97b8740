//! Case folders, and the one check that every scenario goes through.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use tracewhy::rca::{self, Label, LabelVerdict, Rule};
use tracewhy_rca::report::label_report;
use tracewhy_rca::results::{Fault as ModelFault, FaultType};
use tracewhy_report::Format;
use tracewhy_summary::Summary;

use crate::rca::process::{Done, command, finish};
use crate::rca::sim::{Fault, LENGTH, Period, Plan, START};

/// When the simulated faults begin and end, in Unix seconds.
pub(crate) const WINDOW: [u64; 2] = [
    (START + LENGTH) / 1_000_000_000,
    (START + 2 * LENGTH) / 1_000_000_000,
];

/// Faults written as `service:type`, or `service:type:peer`.
pub(crate) fn injected(text: &str) -> Vec<ModelFault> {
    let fault = |text: &str| {
        let parts: Vec<_> = text.split(':').collect();
        let mut fault = ModelFault::new(parts[0], FaultType::named(parts[1]).unwrap());
        fault.peer = parts.get(2).map(ToString::to_string);
        fault
    };
    text.split_whitespace().map(fault).collect()
}

pub(crate) fn sides(planted: &[(&'static str, Fault)]) -> [Summary; 2] {
    [Plan::baseline(), Plan::candidate(planted)].map(|plan| plan.run().summary())
}

pub(crate) fn label_by([before, after]: &[Summary; 2], faults: &str, rules: &[Rule]) -> Label {
    tracewhy_services::label(before, after, &injected(faults), rules).unwrap()
}

pub(crate) fn label(sides: &[Summary; 2], faults: &str) -> Label {
    label_by(sides, faults, &rca::rules(None).unwrap())
}

/// Checks the verdict, the hops (`from>to`, in any order), and that the graph hangs together.
#[track_caller]
pub(crate) fn check(label: &Label, verdict: LabelVerdict, hops: &str) {
    let (graph, shown) = (
        label.causal_graph(),
        label_report(label, Format::Terminal(100)).text(100),
    );
    let wanted: BTreeSet<_> = hops
        .split_whitespace()
        .filter_map(|hop| hop.split_once('>'))
        .collect();
    assert_eq!(
        (label.verdict, graph.service_edges()),
        (verdict, wanted.clone()),
        "\n{shown}"
    );
    assert_eq!(
        BTreeSet::from_iter(label.propagation.iter().map(|it| (&*it.from, &*it.to))),
        wanted
    );
    assert!(label.propagation.iter().all(|hop| !hop.evidence.is_empty()));
    check_shape(label);
}

#[track_caller]
pub(crate) fn check_shape(label: &Label) {
    let graph = label.causal_graph();
    let mut reached: BTreeSet<_> = graph.root_causes.iter().map(|it| &it.component).collect();
    for _ in &graph.edges {
        let next = graph
            .edges
            .iter()
            .filter(|edge| reached.contains(&edge.source));
        reached.extend(Vec::from_iter(next.map(|edge| &edge.target)));
    }
    assert_eq!(
        reached,
        graph.nodes.iter().map(|it| &it.component).collect()
    );
    assert_eq!(reached, graph.component_to_service.keys().collect());
    assert_eq!(
        graph.alarm_nodes.is_empty(),
        label.verdict != LabelVerdict::Attributed
    );
    assert_eq!(
        graph.root_causes.is_empty(),
        label.verdict == LabelVerdict::Ineffective
    );
    assert!(
        label
            .stages
            .verified
            .edges
            .iter()
            .all(|it| label.stages.candidates.edges.contains(it))
    );
    assert!(
        label_report(label, Format::Terminal(100))
            .text(100)
            .lines()
            .count()
            <= 35
    );
}

/// A short period before and one during some faults, with metrics. `seed` tells cases apart.
pub(crate) fn periods(seed: u64, planted: &[(&'static str, Fault)]) -> [Period; 2] {
    [Plan::baseline(), Plan::candidate(planted)].map(|plan| {
        Plan {
            seed: plan.seed + 2 * seed,
            traces: 80,
            mix: [2, 1, 2],
            metrics: true,
            ..plan
        }
        .run()
    })
}

pub(crate) fn write_case(folder: &Path, [before, after]: &[Period; 2], faults: &str) {
    fs::create_dir_all(folder).unwrap();
    before.write(&folder.join("normal_traces.jsonl"));
    after.write(&folder.join("abnormal_traces.jsonl"));
    let entry = |it: &ModelFault| json!({"app": it.service, "chaos_type": it.fault_type});
    let entries: Vec<_> = injected(faults).iter().map(entry).collect();
    let injection =
        json!({"start_time": WINDOW[0], "end_time": WINDOW[1], "engine_config": entries});
    fs::write(folder.join("injection.json"), injection.to_string()).unwrap();
}

/// A temporary folder with one case in it, called `case`.
pub(crate) fn with_case(planted: &[(&'static str, Fault)], faults: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_case(&folder.path().join("case"), &periods(0, planted), faults);
    folder
}

pub(crate) fn run(folder: &TempDir, line: &str) -> Done {
    finish(&mut command(
        folder.path(),
        &Vec::from_iter(line.split(' ')),
    ))
}

#[track_caller]
pub(crate) fn json(folder: &TempDir, line: &str) -> serde_json::Value {
    let done = run(folder, &format!("{line} --json"));
    assert_eq!(done.status, 0, "{}", done.err);
    serde_json::from_str(&done.out).unwrap()
}

/// Checks that a command is refused as bad input, in these words.
#[track_caller]
pub(crate) fn refused(folder: &TempDir, line: &str, words: &str) {
    let done = run(folder, line);
    assert_eq!(
        (done.status, done.out.as_str()),
        (2, ""),
        "{line}: {}",
        done.err
    );
    assert!(done.err.contains(words), "{line}: {}", done.err);
}
