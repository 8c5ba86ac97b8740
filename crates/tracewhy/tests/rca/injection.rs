//! The ways in which an injection can be given.

use std::collections::BTreeSet;

use serde_json::json;
use tracewhy_rca::read::{injection_json, read_injection};
use tracewhy_rca::results::{Direction, FaultType, Injection};

fn read(text: &str) -> Result<Injection, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_injection(file.path()).map_err(|error| error.to_string())
}

/// Each fault as `service:type`, with its peer if it has one.
fn faults(injection: &Injection) -> String {
    let faults = injection.faults.iter().map(|it| {
        let parts = [&*it.service, it.fault_type.name]
            .into_iter()
            .chain(it.peer.as_deref());
        Vec::from_iter(parts).join(":")
    });
    Vec::from_iter(faults).join(" ")
}

fn window(injection: &Injection) -> [String; 2] {
    [injection.start(), injection.end()].map(|time| time.unwrap().to_string())
}

#[test]
fn the_newer_shape_lists_faults_and_is_written_back() {
    let entries = json!([
        {"app": "cart", "chaos_type": "NetworkLoss", "target_service": "db", "direction": "both"},
        {"chaos_type": "PodKill"},
        {"app": "pay", "chaos_type": "JVMReturn", "class": "Card", "method": "check", "start_time": "2030-01-31T06:06:00Z"},
    ]);
    let record = json!({"start_time": "2030-01-31T14:05:00+08:00", "end_time": "2030-01-31T06:09:00", "engine_config": entries});
    let injection = read(&record.to_string()).unwrap();
    assert_eq!(faults(&injection), "cart:NetworkLoss:db pay:JVMReturn");
    assert_eq!(
        window(&injection),
        ["2030-01-31T06:05:00Z", "2030-01-31T06:09:00Z"]
    );
    assert_eq!(injection.faults[0].direction, Some(Direction::Both));
    assert_eq!(read(&injection_json(&injection)), Ok(injection));
}

#[test]
fn the_older_shape_has_an_index_and_three_places_for_its_target() {
    let truth = json!([{"service": ["last", "other"], "pod": null}]);
    for (point, wanted) in [
        (
            json!({"source_service": "cart", "target_service": "pay"}),
            "cart:NetworkDelay:pay",
        ),
        (json!({"app_name": "cart"}), "cart:NetworkDelay"),
        (json!({}), "last:NetworkDelay"),
    ] {
        let display =
            json!({"injection_point": point, "duration": 4, "namespace": "ts2"}).to_string();
        let record = json!({"engine_config": "{}", "fault_type": 17, "display_config": display, "ground_truth": truth, "start_time": "2030-01-31 06:05:00"});
        let injection = read(&record.to_string()).unwrap();
        assert_eq!(
            (&*faults(&injection), injection.namespace.as_deref()),
            (wanted, Some("ts2"))
        );
        assert_eq!(window(&injection)[1], "2030-01-31T06:09:00Z");
    }
}

#[test]
fn every_type_that_chaos_mesh_plants_is_told_from_its_manifest() {
    let manifests = [
        ("Pod", "action: pod-kill", "PodKill"),
        ("Pod", "action: pod-failure", "PodFailure"),
        (
            "Pod",
            "action: container-kill, containerNames: [app]",
            "ContainerKill",
        ),
        (
            "Stress",
            "stressors: {cpu: {workers: 1}, memory: {size: 1GB}}",
            "CPUStress MemoryStress",
        ),
        ("HTTP", "target: Request, abort: true", "HTTPRequestAbort"),
        ("HTTP", "target: Response, abort: true", "HTTPResponseAbort"),
        (
            "HTTP",
            "target: Request, delay: 1s, abort: false",
            "HTTPRequestDelay",
        ),
        (
            "HTTP",
            "target: Response, delay: 1s, code: 200",
            "HTTPResponseDelay",
        ),
        (
            "HTTP",
            "target: Response, replace: {body: eA==}",
            "HTTPResponseReplaceBody",
        ),
        (
            "HTTP",
            "target: Response, patch: {body: {type: JSON}}",
            "HTTPResponsePatchBody",
        ),
        (
            "HTTP",
            "target: Request, path: /a, replace: {path: /b}",
            "HTTPRequestReplacePath",
        ),
        (
            "HTTP",
            "target: Request, replace: {method: PUT}",
            "HTTPRequestReplaceMethod",
        ),
        (
            "HTTP",
            "target: Response, replace: {code: 503}",
            "HTTPResponseReplaceCode",
        ),
        ("DNS", "action: error", "DNSError"),
        ("DNS", "action: random", "DNSRandom"),
        ("Time", "timeOffset: -10m", "TimeSkew"),
        (
            "Network",
            "action: delay, delay: {latency: 10ms}",
            "NetworkDelay",
        ),
        (
            "Network",
            "action: netem, loss: {loss: '9'}, duplicate: {duplicate: '9'}",
            "NetworkLoss NetworkDuplicate",
        ),
        ("Network", "action: corrupt", "NetworkCorrupt"),
        ("Network", "action: bandwidth", "NetworkBandwidth"),
        ("Network", "action: partition", "NetworkPartition"),
        ("JVM", "action: latency, latency: 5", "JVMLatency"),
        ("JVM", "action: return", "JVMReturn"),
        ("JVM", "action: exception", "JVMException"),
        ("JVM", "action: gc", "JVMGarbageCollector"),
        (
            "JVM",
            "action: stress, cpuCount: 2, memType: ''",
            "JVMCPUStress",
        ),
        (
            "JVM",
            "action: stress, cpuCount: 0, memType: heap",
            "JVMMemoryStress",
        ),
        ("JVM", "action: mysql, latency: 5", "JVMMySQLLatency"),
        ("JVM", "action: mysql, exception: boom", "JVMMySQLException"),
    ];
    let mut untold: BTreeSet<_> = FaultType::ALL.iter().map(|it| it.name).collect();
    for (kind, spec, wanted) in manifests {
        let text = format!(
            "kind: {kind}Chaos\nspec: {{selector: {{labelSelectors: {{app: cart}}}}, {spec}}}"
        );
        assert_eq!(faults(&read(&text).unwrap()).replace("cart:", ""), wanted);
        untold.retain(|name| !wanted.split(' ').any(|it| it == *name));
    }
    assert_eq!(untold, ["JVMRuntimeMutator"].into());
}

#[test]
fn a_resource_that_has_run_gives_its_times() {
    let injection = read(
        "kind: Namespace
---
kind: NetworkChaos
metadata: {creationTimestamp: '2030-01-31T06:04:58Z'}
spec:
  action: delay
  duration: 5m
  selector: {namespaces: [shop], pods: {shop: [cart-0]}}
  target: {selector: {labelSelectors: {app.kubernetes.io/name: pay}}}
status:
  experiment:
    containerRecords:
    - events:
      - {operation: Apply, type: Failed, timestamp: 2030-01-31T06:04:59Z}
      - {operation: Apply, type: Succeeded, timestamp: 2030-01-31T06:05:00Z}
      - {operation: Recover, type: Succeeded, timestamp: 2030-01-31T06:07:00Z}
---
kind: Schedule
spec:
  type: PodChaos
  podChaos:
    action: pod-kill
    duration: 1m30s
    selector: {expressionSelectors: [{key: app, operator: In, values: [ads, mail]}]}
status: {time: 2030-01-31T06:06:00Z}
",
    );
    let injection = injection.unwrap();
    assert_eq!(
        faults(&injection),
        "cart-0:NetworkDelay:pay ads:PodKill mail:PodKill"
    );
    assert_eq!(
        window(&injection),
        ["2030-01-31T06:05:00Z", "2030-01-31T06:07:30Z"]
    );
    assert_eq!(injection.namespace.as_deref(), Some("shop"));
}

#[test]
fn a_workflow_gives_the_faults_of_its_steps() {
    let selector = json!({"labelSelectors": {"app": "cart"}});
    let templates = json!([
        {"name": "all", "templateType": "Parallel", "deadline": "240s", "children": ["one"]},
        {"name": "one", "templateType": "DNSChaos", "dnsChaos": {"action": "error", "selector": selector}},
    ]);
    let workflow = json!({"kind": "Workflow", "spec": {"entry": "all", "templates": templates}, "status": {"startTime": "2030-01-31T06:05:00Z"}});
    let injection = read(&json!({"kind": "List", "items": [workflow]}).to_string()).unwrap();
    assert_eq!(
        (&*faults(&injection), &*window(&injection)[1]),
        ("cart:DNSError", "2030-01-31T06:09:00Z")
    );
}

#[test]
fn a_bad_injection_says_what_was_found() {
    let deep = "[".repeat(100_000);
    for (text, words) in [
        (
            r#"{"engine_config": [{"app": "a", "chaos_type": "Flood"}]}"#,
            "`Flood` is not a known type",
        ),
        (r#"{"fault_type": 99}"#, "`99` is not a known type"),
        (r#"{"fault_type": 1}"#, "names no target"),
        (
            r#"{"fault_type": 1, "display_config": "{"}"#,
            "`display_config`: EOF",
        ),
        (
            r#"{"engine_config": [{"app": "a", "chaos_type": 1}], "end_time": "soon"}"#,
            "`end_time`: `soon` is not a time",
        ),
        ("kind: IOChaos", "`IOChaos` is not a known type"),
        (
            "kind: PodChaos\nspec: {action: pod-kill}",
            "the selector of the PodChaos names no target",
        ),
        ("kind: Deployment", "it holds only Deployment"),
        ("", "the file is empty"),
        ("7", "describes no fault"),
        ("a: [", "neither JSON nor YAML"),
        (&deep, "neither JSON nor YAML"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_selector_without_a_namespace_has_that_of_its_manifest() {
    let manifest = "kind: PodChaos\nmetadata: {namespace: shop}\n\
                    spec: {action: pod-kill, selector: {labelSelectors: {app: cart}}}";
    assert_eq!(read(manifest).unwrap().namespace.as_deref(), Some("shop"));
}

#[test]
fn a_manifest_is_read_as_chaos_mesh_reads_it() {
    let network = |spec: &str| read(&format!("kind: NetworkChaos\nspec: {{{spec}}}")).unwrap();
    let cart = "selector: {pods: {shop: [cart]}}";
    let peers = network(&format!(
        "{cart}, action: delay, target: {{selector: {{pods: {{shop: [pay, redis]}}}}}}"
    ));
    assert_eq!(
        faults(&peers),
        "cart:NetworkDelay:pay cart:NetworkDelay:redis"
    );
    assert_eq!(peers.namespace.as_deref(), Some("shop"));
    for (settings, wanted) in [
        (
            "delay: {latency: 9ms}, loss: {loss: '0', correlation: '25'}",
            "cart:NetworkDelay",
        ),
        (
            "delay: {latency: 0ms}, loss: {loss: 0.5}",
            "cart:NetworkLoss",
        ),
    ] {
        assert_eq!(
            faults(&network(&format!("{cart}, action: netem, {settings}"))),
            wanted
        );
    }
    let labels = "{app.kubernetes.io/component: backend, app.kubernetes.io/name: pay}";
    let named = network(&format!(
        "action: delay, selector: {{labelSelectors: {labels}}}"
    ));
    assert_eq!(faults(&named), "pay:NetworkDelay");
    let headers =
        "kind: HTTPChaos\nspec: {mode: all, target: Request, port: 80, patch: {headers: [[a, b]]}}";
    let error = read(headers).unwrap_err();
    assert!(
        error.contains("`HTTPChaos with request patch headers` is not"),
        "{error}"
    );
}
