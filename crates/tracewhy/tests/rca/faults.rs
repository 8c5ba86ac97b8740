//! What is made of each kind of fault.

use tracewhy::rca::LabelVerdict::*;
use tracewhy::rca::{self, DropReason, Experiment, Label, State};
use tracewhy::{Nanos, Options};

use crate::check::{check, injected, label, sides, with_case};
use crate::sim::{Fault, LENGTH, MS, Period, Plan, START};

const FROM_STORE: &str = "store>hub hub>web hub>orders orders>web";
const FROM_PAY: &str = "pay>orders orders>web";

fn reasons(label: &Label, service: &str) -> Vec<DropReason> {
    let dropped = label.dropped.iter().filter(|it| it.to == service);
    dropped.map(|it| it.reason).collect()
}

#[test]
fn each_fault_is_followed_from_its_target_and_from_no_other_on_its_path() {
    for (planted, fault_type) in [
        (Fault::Slow(60), "JVMLatency"),
        (Fault::Network(60), "NetworkDelay"),
        (Fault::Network(60), "NetworkLoss"),
        (Fault::Network(60), "HTTPRequestDelay"),
        (Fault::Database(60), "JVMMySQLLatency"),
        (Fault::Errors(0.5), "JVMException"),
        (Fault::Down, "PodKill"),
        (Fault::Down, "NetworkPartition"),
        (Fault::Empty, "JVMReturn"),
    ] {
        let sides = sides(&[("store", planted)]);
        check(
            &label(&sides, &format!("store:{fault_type}")),
            Attributed,
            FROM_STORE,
        );
        for innocent in ["hub", "orders", "web", "pay"] {
            check(
                &label(&sides, &format!("{innocent}:{fault_type}")),
                Ineffective,
                "",
            );
        }
    }
}

#[test]
fn a_deviation_of_another_kind_or_origin_is_set_aside() {
    let slow = label(&sides(&[("pay", Fault::Slow(60))]), "pay:JVMException");
    check(&slow, Ineffective, "");
    assert_eq!(reasons(&slow, "pay")[0], DropReason::WrongKind);
    assert!(!slow.unexplained.is_empty());
    let misled = label(&sides(&[("pay", Fault::Empty)]), "orders:JVMReturn");
    assert_eq!(reasons(&misled, "orders")[0], DropReason::Inherited);
}

#[test]
fn a_fault_that_users_do_not_feel_is_absorbed() {
    check(
        &label(&sides(&[("mail", Fault::Slow(80))]), "mail:JVMLatency"),
        Absorbed,
        "",
    );
    let optional = label(&sides(&[("ads", Fault::Errors(0.6))]), "ads:JVMException");
    check(&optional, Absorbed, "");
    assert!(
        optional
            .dropped
            .iter()
            .any(|it| it.from.as_deref() == Some("ads") && it.to == "web")
    );
}

#[test]
fn harm_that_comes_from_elsewhere_is_not_put_down_to_the_fault() {
    let sides = sides(&[("mail", Fault::Slow(80)), ("bank", Fault::Slow(900))]);
    let label = label(&sides, "mail:JVMLatency");
    check(&label, UnexplainedImpact, "");
    assert_eq!(reasons(&label, "bank"), [DropReason::NoRoute]);
}

#[test]
fn several_faults_each_get_a_verdict() {
    let sides = sides(&[
        ("pay", Fault::Errors(0.7)),
        ("ads", Fault::Network(50)),
        ("mail", Fault::Slow(80)),
    ]);
    let label = label(
        &sides,
        "pay:JVMException ads:NetworkDelay mail:JVMLatency ship:PodKill",
    );
    check(&label, Attributed, &format!("{FROM_PAY} ads>web"));
    let verdicts: Vec<_> = label.faults.iter().map(|it| it.verdict).collect();
    assert_eq!(verdicts, [Attributed, Attributed, Absorbed, Ineffective]);
    assert_eq!(label.faults[0].path, ["pay", "orders", "web"]);
    assert_eq!(label.root_causes.len(), 3);
}

#[test]
fn a_fault_between_two_services_starts_at_the_end_that_is_named() {
    let sides = sides(&[("bank", Fault::Network(60))]);
    check(
        &label(&sides, "pay:NetworkDelay:bank"),
        Attributed,
        FROM_PAY,
    );
    check(
        &label(&sides, "bank:NetworkDelay:pay"),
        Attributed,
        &format!("bank>pay {FROM_PAY}"),
    );
    check(&label(&sides, "pay:NetworkDelay:orders"), Ineffective, "");
}

#[test]
fn a_delay_on_all_of_a_services_traffic_is_not_its_callees() {
    let sides = sides(&[("pay", Fault::Network(60)), ("bank", Fault::Network(60))]);
    check(&label(&sides, "pay:NetworkDelay"), Attributed, FROM_PAY);
    check(&label(&sides, "bank:NetworkDelay"), Ineffective, "");
}

#[test]
fn pressure_must_show_in_the_targets_own_metrics() {
    let folder = with_case(&[("pay", Fault::Cpu(30)), ("ship", Fault::Memory)], "");
    let label = |target: &str, fault: &str| {
        let mut experiment = Experiment::default();
        (experiment.targets, experiment.faults) = (vec![target.into()], vec![fault.into()]);
        let case = folder.path().join("case");
        rca::label(
            &case,
            &experiment,
            &rca::rules(None).unwrap(),
            &Options::default(),
        )
        .unwrap()
    };
    let busy = label("pay", "CPUStress");
    check(&busy, Attributed, FROM_PAY);
    assert!(busy.root_causes[0].state.contains(&State::HighCpu));
    check(&label("orders", "CPUStress"), Ineffective, "");
    check(&label("pay", "MemoryStress"), Ineffective, "");
    check(&label("ship", "MemoryStress"), UnexplainedImpact, "");
}

#[test]
fn without_metrics_pressure_is_judged_by_spans_and_no_gauge_is_claimed() {
    let label = label(&sides(&[("pay", Fault::Cpu(40))]), "pay:CPUStress");
    check(&label, Attributed, FROM_PAY);
    assert!(label.warnings[0].contains("for want of metrics"));
    assert!(
        label
            .nodes
            .iter()
            .all(|node| !node.state.contains(&State::HighCpu))
    );
}

#[test]
fn an_effect_that_precedes_the_injection_is_dropped() {
    let [before, after] = sides(&[("pay", Fault::Slow(60))]);
    let mut faults = injected("pay:JVMLatency");
    faults[0].start = Some(Nanos((START + LENGTH + 45_000 * MS) as i64));
    let label =
        tracewhy_diagnose::label(&before, &after, &faults, &rca::rules(None).unwrap()).unwrap();
    check(&label, UnexplainedImpact, "");
    assert_eq!(reasons(&label, "pay")[0], DropReason::TooEarly);
}

/// A period whose first half is sound.
fn late(planted: &[(&'static str, Fault)], traces: u64) -> Period {
    let is_late = |span: &crate::sim::Span| span.start >= START + LENGTH * 3 / 2;
    let [sound, hurt] = [&[], planted].map(|faults| {
        Plan {
            traces,
            seed: 2 + faults.len() as u64,
            ..Plan::candidate(faults)
        }
        .run()
    });
    let half = |period: Period, wanted: bool| {
        let tops = period
            .spans
            .iter()
            .filter(|span| span.parent == 0 && is_late(span) == wanted);
        let traces: std::collections::HashSet<_> = tops.map(|span| span.trace).collect();
        period.keep(|span| traces.contains(&span.trace)).spans
    };
    Period {
        spans: [half(sound, false), half(hurt, true)].concat(),
        usage: Vec::new(),
    }
}

#[test]
fn states_are_placed_in_time_and_rare_operations_do_not_go_missing() {
    let sides = [
        Plan::baseline().run(),
        late(&[("hub", Fault::Slow(900))], 300),
    ]
    .map(|it| it.summary());
    let label = label(&sides, "hub:JVMLatency");
    check(&label, Attributed, "hub>web hub>orders orders>web");
    let node = label
        .nodes
        .iter()
        .find(|it| it.component == "span|hub::GET /item")
        .unwrap();
    let onset = Nanos((START + LENGTH * 3 / 2) as i64);
    assert_eq!(
        Vec::from_iter(node.timeline.iter().map(|it| it.state)),
        [State::Slow]
    );
    assert!(node.timeline[0].start.seconds_since(onset).abs() < 4.0);
    assert!(node.timestamp.unwrap().seconds_since(onset).abs() < 8.0);
    assert!(!label.stages.observed.services["bank"].contains(&State::Missing));
}

#[test]
fn a_load_generator_stands_for_users() {
    let driven = |mut period: Period| {
        let tops: Vec<_> = period
            .spans
            .iter()
            .filter(|span| span.parent == 0)
            .cloned()
            .collect();
        period = period.map(|span| {
            span.parent = if span.parent == 0 {
                !span.id
            } else {
                span.parent
            }
        });
        for mut top in tops {
            (top.id, top.service, top.kind) =
                (!top.id, "load".into(), tracewhy_model::SpanKind::Client);
            (top.duration, top.logs) = (top.duration + MS, Vec::new());
            period.spans.push(top);
        }
        period.summary()
    };
    let sides = [
        Plan::baseline(),
        Plan::candidate(&[("pay", Fault::Slow(60))]),
    ]
    .map(|plan| driven(plan.run()));
    let label = label(&sides, "pay:JVMLatency");
    check(&label, Attributed, FROM_PAY);
    assert_eq!(label.alarm_nodes[0].component, "span|web::/*");
}
