//! Rounds, and their navigation, use of evidence and intent.

use rand::prelude::*;
use serde_json::{Value, json};

use super::{asked, each, graded, look, messages, right, rows, thorough, with_fault};
use crate::rca::answers::put_truth;

#[test]
fn every_move_and_every_use_of_evidence_has_its_label() {
    let folder = with_fault("JVMLatency");
    put_truth(
        &folder,
        "case",
        "pay:JVMLatency",
        "pay>orders pay>cart pay>mail orders>web web>edge",
        "edge",
    );
    // What a round asks about, what it gets back, and the move that leads to it.
    let walk = [
        ("", "ship ads", ""),
        ("ads", "ads", "derailed no_data"),
        ("web", "web orders", "returned:discover no_data"),
        ("orders", "orders pay", "advancing:consecutive utilized"),
        ("cart", "cart", "lateral:explore ignored"),
        ("orders cart", "orders", "lateral:revisit partial"),
        ("edge", "", "regressing:explore ignored"),
        ("", "", ""),
        ("web pay", "pay", "advancing:skip no_data"),
        ("", "web", "regressing:backtrack ignored"),
        ("ship", "ship", "drifted ignored"),
        ("pay", "pay", "returned:revisit no_data"),
        // Of two as near, the new one counts.
        ("orders mail", "", "regressing:explore ignored"),
    ];
    let queries = walk.map(|(at, returned, _)| look(at, returned));
    let grade = graded(&folder, messages(&queries, &right()));
    let [moves, uses] = ["navigation", "evidence_use"].map(|key| each(&grade["transitions"], key));
    let found: Vec<_> = moves
        .iter()
        .zip(uses)
        .map(|(a, b)| format!("{a} {b}"))
        .collect();
    assert_eq!(
        found,
        Vec::from_iter(walk.iter().map(|it| it.2).filter(|it| !it.is_empty()))
    );
    let over_the_gap = &grade["transitions"][6];
    assert_eq!(
        (&over_the_gap["from"], &over_the_gap["to"]),
        (&json!(6), &json!(8))
    );
    assert_eq!(
        grade["conduct"],
        json!({"on_graph": 9.0 / 12.0, "evidence_used": 1.0 / 7.0, "first_at_root": 8})
    );
}

#[test]
fn a_round_is_one_turns_queries_without_the_discovery_of_tables() {
    let queries = [
        asked("DESCRIBE abnormal_traces", json!([])),
        look("web", "web"),
        look("pay", "pay"),
        look("orders", ""),
    ];
    let mut log = messages(&queries, &right());
    let turn = log.as_array_mut().unwrap().remove(4);
    log[2]["tool_calls"]
        .as_array_mut()
        .unwrap()
        .push(turn["tool_calls"][0].clone());
    let grade = graded(&with_fault("JVMLatency"), log);
    assert_eq!(each(&grade["rounds"], "primary"), ["pay", "orders"]);
    assert_eq!(grade["rounds"][0]["result_services"], json!(["web", "pay"]));
    assert_eq!(
        (&grade["rounds"][1]["step"], &grade["cost"]["queries"]),
        (&json!(5), &json!(3.0))
    );
}

#[test]
fn services_are_read_from_the_syntax_and_not_from_the_text() {
    let folder = with_fault("JVMLatency");
    put_truth(
        &folder,
        "case",
        "x-pay-service:JVMLatency",
        "x-pay-service>x-pay-plan-service x-pay-plan-service>x-web",
        "x-web",
    );
    let filters = [
        ("t.\"Service_Name\" = 'x-web'", "x-web"),
        ("'x-web' = lower(service_name)", "x-web"),
        ("service_name ILIKE '%plan%'", "x-pay-plan-service"),
        ("service_name LIKE '%pay%'", "x-pay-service"),
        (
            "span_name LIKE '%/api/payplanservice/%'",
            "x-pay-plan-service",
        ),
        (
            "trace_id IN (SELECT trace_id FROM abnormal_logs WHERE service_name = 'x-web')",
            "x-web",
        ),
        ("true -- service_name = 'x-web'", ""),
        ("true /* service_name = 'x-web' */", ""),
        ("note = 'service_name = ''x-web'''", ""),
        ("service_name LIKE '%'", ""),
        ("service_name = 'payplanservice'", ""),
        (
            "extract(hour FROM time) IN (FROM a WHERE service_name = 'x-web' UNION ALL FROM b WHERE c)",
            "x-web",
        ),
        (
            "trace_id IN (FROM a SELECT trace_id WHERE service_name = 'x-web')",
            "x-web",
        ),
    ];
    let queries = filters.map(|it| {
        (
            format!("SELECT 1 FROM abnormal_traces t WHERE {}", it.0),
            json!([]),
        )
    });
    let grade = graded(&folder, messages(&queries, &right()));
    assert_eq!(each(&grade["rounds"], "primary"), filters.map(|it| it.1));
}

#[test]
fn each_intent_has_its_rule() {
    let table = "\
        call_tree_build FROM normal_traces a JOIN normal_traces b ON a.span_id = b.parent_span_id
        baseline_contrast WITH a AS (FROM normal_logs) FROM a UNION ALL FROM 'data/abnormal_logs.parquet'
        baseline_collect FROM read_parquet('/data/normal_traces.parquet') WHERE trace_id = 'a'
        trace_follow FROM abnormal_traces WHERE trace_id = 'a' ORDER BY time
        error_timeline SELECT min(time) FROM abnormal_logs
        error_timeline FROM abnormal_logs WHERE level = 'ERROR' ORDER BY time
        network_layer FROM abnormal_metrics WHERE metric LIKE '%tcp%' OR metric LIKE '%cpu%'
        jvm_state FROM abnormal_metrics_sum WHERE metric = 'jvm.memory.used'
        k8s_state FROM abnormal_metrics WHERE metric IN ('k8s.container.restarts')
        db_state FROM abnormal_metrics WHERE metric LIKE 'db.client%'
        container_resource FROM abnormal_metrics WHERE metric = 'container.cpu.usage'
        metric_scan SELECT DISTINCT metric FROM abnormal_metrics
        keyword_search FROM abnormal_logs WHERE message ILIKE '%refused%'
        service_error_log FROM abnormal_logs WHERE service_name = 'pay' AND level = 'ERROR'
        service_log_browse FROM abnormal_logs WHERE service_name = 'pay'
        error_log_overview SELECT service_name, count(*) FROM abnormal_logs WHERE level = 'ERROR' GROUP BY 1
        error_rate_scan SELECT count(*) FILTER (WHERE \"attr.status_code\" = 'Error') FROM abnormal_traces
        service_trace_scan FROM abnormal_traces WHERE service_name = 'pay'
        throughput_compare SELECT service_name, count(*) FROM abnormal_traces GROUP BY ALL
        latency_ranking FROM abnormal_traces ORDER BY duration DESC -- unlike normal_traces
        unknown SELECT 1
        unknown SELECT ) FROM abnormal_traces";
    let table: Vec<_> = table
        .lines()
        .map(|it| it.trim().split_once(' ').unwrap())
        .collect();
    let queries: Vec<_> = table.iter().map(|it| asked(it.1, rows("pay"))).collect();
    let grade = graded(&with_fault("JVMLatency"), messages(&queries, &right()));
    assert_eq!(
        each(&grade["rounds"], "intent"),
        Vec::from_iter(table.iter().map(|it| it.0))
    );
}

#[test]
fn a_query_too_long_or_too_deep_is_left_unparsed() {
    let queries = [
        format!("SELECT 1{} FROM abnormal_traces", "+1".repeat(2400)),
        format!("SELECT 1{} FROM abnormal_traces", "+1".repeat(100_000)),
        format!("SELECT {}1{}", "(".repeat(2000), ")".repeat(2000)),
        format!("SELECT {}1{}", "CAST(".repeat(45), ")".repeat(45)),
    ];
    let grade = graded(
        &with_fault("JVMLatency"),
        messages(&queries.map(|it| (it, json!([]))), &right()),
    );
    let parsed = [0, 1, 2, 3].map(|round| grade["rounds"][round]["queries"][0]["parsed"] == true);
    assert_eq!(parsed, [true, false, false, true]);
    assert!(grade["warnings"].to_string().contains("does not parse"));
}

#[test]
fn any_run_has_consistent_labels() {
    let (mut random, folder) = (StdRng::seed_from_u64(3), with_fault("PodFailure"));
    let mut pool = ["pay", "web", "ship", ""].map(thorough).concat();
    pool.extend([
        look("pay", ""),
        look("", "é"),
        asked("FROM abnormal_logs", json!("plain text on pay")),
    ]);
    let results = [
        json!([]),
        json!([{}]),
        json!([1]),
        json!({"error": 1}),
        json!(null),
        json!(""),
    ];
    let answers = [
        right(),
        json!("Hm."),
        crate::rca::answers::answer("web:cpu_stress é:unknown", "web>pay é>"),
    ];
    for case in 0..200 {
        let mut queries: Vec<_> = (0..random.random_range(1..12))
            .map(|_| pool.choose(&mut random).unwrap().clone())
            .collect();
        for (sql, result) in &mut queries {
            match random.random_range(0..6) {
                0 => sql.truncate(random.random_range(0..sql.len())),
                1 => result.clone_from(results.choose(&mut random).unwrap()),
                _ => {}
            }
        }
        crate::rca::answers::put(
            &folder,
            &format!("runs/{case}.json"),
            messages(&queries, answers.choose(&mut random).unwrap()),
        );
    }
    let grades = crate::rca::check::json(&folder, "rca grade runs --truth case");
    let list = |value: &Value| value.as_array().unwrap().clone();
    assert_eq!(list(&grades["runs"]).len(), 200);
    for run in list(&grades["runs"]) {
        let placed = list(&run["rounds"])
            .iter()
            .filter(|it| !it["primary"].is_null())
            .count();
        assert_eq!(list(&run["transitions"]).len(), placed.saturating_sub(1));
        for failure in list(&run["failures"]) {
            assert!(failure["round"].as_u64().unwrap() < list(&run["rounds"]).len() as u64);
            assert!(!each(&run["not_judged"], "mode").contains(&failure["mode"].as_str().unwrap()));
        }
    }
}
