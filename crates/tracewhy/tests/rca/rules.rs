//! The table of rules, and the layers beneath the services.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use tracewhy::rca::{self, LabelVerdict};
use tracewhy_rca::results::DropReason;

use crate::rca::check::{check, json, label_by, refused, run, sides, with_case};
use crate::rca::sim::Fault;

#[test]
fn the_printed_table_is_the_documented_one_and_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let table = json(&folder, "rca rules");
    assert_eq!(table["rules"].as_array().unwrap().len(), 14);
    fs::write(folder.path().join("rules.json"), table.to_string()).unwrap();
    assert_eq!(json(&folder, "rca rules --rules rules.json"), table);
    assert!(
        include_str!("../../../../docs/reference/labelling.md")
            .contains(&run(&folder, "rca rules").out)
    );
}

#[test]
fn a_hop_without_a_rule_is_dropped() {
    let mut rules = rca::rules(None).unwrap();
    rules.retain(|rule| rule.id != "H-01");
    let label = label_by(
        &sides(&[("bank", Fault::Slow(60))]),
        "bank:JVMLatency",
        &rules,
    );
    check(&label, LabelVerdict::UnexplainedImpact, "bank>pay");
    let nearest = &label.dropped[0];
    assert_eq!(
        (nearest.reason, &*nearest.to),
        (DropReason::NoRule, "orders")
    );
    assert!(label.edges.iter().all(|edge| !edge.reaches_users));
}

/// Gives each service a pod and a container, all on one host.
fn place(folder: &TempDir, pod_of: impl Fn(&str) -> String) {
    for side in ["normal", "abnormal"] {
        let path = folder.path().join(format!("case/{side}_traces.jsonl"));
        let placed = |line: &str| {
            let mut export: Value = serde_json::from_str(line).unwrap();
            let signal = export.as_object_mut().unwrap().values_mut().next().unwrap();
            let attributes = signal[0]["resource"]["attributes"].as_array_mut().unwrap();
            let service = attributes[0]["value"]["stringValue"]
                .as_str()
                .unwrap()
                .to_owned();
            let places = [
                ("k8s.pod.name", pod_of(&service)),
                ("k8s.container.name", service),
                ("k8s.node.name", "n1".into()),
            ];
            attributes.extend(
                places.map(|(key, name)| json!({"key": key, "value": {"stringValue": name}})),
            );
            format!("{export}\n")
        };
        fs::write(
            &path,
            String::from_iter(fs::read_to_string(&path).unwrap().lines().map(placed)),
        )
        .unwrap();
    }
}

fn edges(label: &Value) -> Vec<String> {
    let edge = |it: &Value| {
        format!("{} > {} {}", it["source"], it["target"], it["rules"]).replace('"', "")
    };
    label["edges"]
        .as_array()
        .unwrap()
        .iter()
        .map(edge)
        .collect()
}

#[test]
fn pressure_rises_from_the_container_and_a_rule_of_ones_own_leads_over_the_host() {
    let folder = with_case(
        &[("mail", Fault::Cpu(40)), ("ship", Fault::Slow(90))],
        "mail-0:CPUStress",
    );
    place(&folder, |service| format!("{service}-0"));
    let label = json(&folder, "rca label case");
    assert_eq!(label["verdict"], "unexplained_impact");
    assert_eq!(
        edges(&label),
        [
            "container|mail > pod|mail-0 [C-01]",
            "pod|mail-0 > service|mail [C-01]",
            "service|mail > span|mail::GET /message [C-01]"
        ]
    );
    let rule = "- {id: N-01, from: container, states: [cpu], through: [pod, host, pod, service], to: [lat]}";
    fs::write(folder.path().join("rules.yaml"), rule).unwrap();
    let label = json(&folder, "rca label case --rules rules.yaml");
    assert_eq!(
        label["faults"][0]["path"],
        json!(["mail", "ship", "orders", "web"])
    );
    assert!(edges(&label).contains(&"host|n1 > pod|ship-0 [N-01]".to_owned()));
    assert_eq!(label["component_to_service"]["host|n1"], "mail");
}

#[test]
fn a_delay_crosses_to_a_service_in_the_same_pod() {
    let folder = with_case(
        &[("mail", Fault::Slow(90)), ("ship", Fault::Slow(90))],
        "mail:JVMLatency",
    );
    place(&folder, |service| {
        format!("{}-0", service.replace("ship", "mail"))
    });
    let label = json(&folder, "rca label case");
    assert!(edges(&label).contains(&"pod|mail-0 > service|ship [X-01]".to_owned()));
    assert_eq!(label["verdict"], "attributed");
}

#[test]
fn a_bad_file_of_rules_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (text, words) in [
        (
            "- {id: A, from: span, to: [slow]}",
            "rule A: unknown variant `slow`",
        ),
        (
            "- {id: A, from: span, to: [lat], via: []}",
            "unknown field `via`",
        ),
        (
            "- {id: A, from: host, to: [lat]}",
            "no edge leads from a host to a span",
        ),
        (
            "[{id: A, from: span, to: []}, {id: A, from: span, to: []}]",
            "two rules A",
        ),
        (
            "{\"schema\": \"tracewhy.rules/2\", \"rules\": []}",
            "its schema is tracewhy.rules/2",
        ),
        ("- {id: H-1, to: []}", "no rule H-1 to turn off"),
        ("[]", "it holds no rule"),
        ("", "the file is empty"),
        ("{\"rules\": [", "neither JSON nor YAML"),
    ] {
        fs::write(folder.path().join("rules"), text).unwrap();
        refused(&folder, "rca rules --rules rules", words);
    }
}
