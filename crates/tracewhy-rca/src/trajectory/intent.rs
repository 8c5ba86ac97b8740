//! What a query is for.

use super::names::is_service_column;
use super::sql::{Channel, Sql, Test};
use crate::results::Intent::{self, *};

/// Parts of metric names, by what they measure. The first row that fits counts.
const METRICS: [(Intent, &[&str]); 5] = [
    (
        NetworkLayer,
        &[
            "hubble", "http", "network", "tcp", "drop", "packet", "rpc", "latency",
        ],
    ),
    (
        JvmState,
        &[
            "jvm",
            "gc",
            "queue",
            "hikari",
            "thread",
            "heap",
            "goroutine",
        ],
    ),
    (
        K8sState,
        &[
            "deployment",
            "replicaset",
            "restart",
            "phase",
            "ready",
            "kill",
            "uptime",
        ],
    ),
    (DbState, &["db.", "db_", "sql", "connection"]),
    (
        ContainerResource,
        &["cpu", "mem", "filesystem", "disk", "container", "pod"],
    ),
];

pub(super) fn is_status(column: &str) -> bool {
    column.contains("status") || matches!(column, "failed" | "error" | "is_error")
}

fn is_level(column: &str) -> bool {
    column == "level" || column.starts_with("severity")
}

/// The names and patterns that a query picks metrics by, in lower case.
pub(super) fn metrics(sql: &Sql) -> impl Iterator<Item = String> {
    let picks = sql
        .conditions
        .iter()
        .filter(|it| !it.negated && it.column.starts_with("metric"));
    picks.flat_map(|it| &it.values).map(|it| it.to_lowercase())
}

/// What each sort of metric that a name may be of is read for.
pub(super) fn of_metric(name: &str) -> impl Iterator<Item = Intent> {
    let fitting = METRICS
        .iter()
        .filter(|(_, parts)| parts.iter().any(|it| name.contains(it)));
    fitting.map(|row| row.0)
}

/// Whether it keeps only what went wrong.
pub(super) fn picks_errors(sql: &Sql) -> bool {
    sql.filtered.iter().any(|it| is_status(it) || is_level(it))
}

pub(super) fn follows_trace(sql: &Sql) -> bool {
    sql.selects(|column| column == "trace_id")
}

pub(super) fn of(sql: &Sql) -> Intent {
    let [traces, logs, reads_metrics] = Channel::ALL.map(|it| sql.reads(it));
    let of_service = sql.selects(is_service_column);
    let of_metrics = metrics(sql)
        .filter_map(|name| of_metric(&name).next())
        .min();
    let searches = |column: &str| matches!(column, "message" | "body" | "span_name");
    let is_search = sql
        .conditions
        .iter()
        .any(|it| it.test == Test::Like && !it.negated && searches(&it.column));
    let is_timeline = sql.measures_time || (sql.orders_by_time && picks_errors(sql));
    let rules = [
        (sql.joins_parent, CallTreeBuild),
        (sql.reads_normal && sql.reads_abnormal, BaselineContrast),
        (sql.reads_normal, BaselineCollect),
        (follows_trace(sql), TraceFollow),
        (is_timeline && !reads_metrics, ErrorTimeline),
        (reads_metrics, of_metrics.unwrap_or(MetricScan)),
        (is_search, KeywordSearch),
        (logs && of_service && sql.selects(is_level), ServiceErrorLog),
        (logs && of_service, ServiceLogBrowse),
        (logs, ErrorLogOverview),
        (
            traces && sql.columns.iter().any(|it| is_status(it)),
            ErrorRateScan,
        ),
        (traces && of_service, ServiceTraceScan),
        (
            traces && sql.counts && !sql.columns.contains("duration"),
            ThroughputCompare,
        ),
        (traces, LatencyRanking),
    ];
    rules
        .into_iter()
        .find(|rule| rule.0)
        .map_or(Unknown, |rule| rule.1)
}
