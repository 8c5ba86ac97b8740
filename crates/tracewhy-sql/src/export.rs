//! The script that writes staged records as the Parquet files of a benchmark's case.

use std::ops::Range;
use std::path::Path;

use tracewhy_model::Nanos;

use crate::prepare::{Input, Table};
use crate::quote;

const PLACE: [(&str, &str); 2] = [
    ("k8s.pod.name", "VARCHAR"),
    ("k8s.namespace.name", "VARCHAR"),
];

impl Table {
    /// The benchmark's columns between `time` and the attributes.
    fn exported(self) -> &'static str {
        match self {
            Self::Traces => {
                r#"id_text(high) || id_text(low) AS trace_id, id_text(span) AS span_id,
                coalesce(id_text(parent), '') AS parent_span_id, span_name,
                span_kind AS "attr.span_kind", service_name, duration::UBIGINT AS duration,
                if(failed, 'Error', status_code) AS "attr.status_code""#
            }
            Self::Logs => {
                "id_text(high) || id_text(low) AS trace_id, id_text(span) AS span_id, level,
                service_name, message"
            }
            Self::Gauges => "metric, value, service_name",
            Self::Sums => {
                "metric, value, service_name, if(delta, 'Delta', 'Cumulative') AS temporality"
            }
            Self::Histograms => "metric, service_name, count, value AS sum, min, max",
        }
    }

    /// The further attributes that queries on the benchmark count on, with their types.
    fn expected(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Traces => &[
                ("k8s.service.name", "VARCHAR"),
                ("http.request.method", "VARCHAR"),
                ("http.request.content_length", "UBIGINT"),
                ("http.response.content_length", "UBIGINT"),
                ("http.response.status_code", "USMALLINT"),
            ],
            Self::Logs | Self::Histograms => &[("k8s.service.name", "VARCHAR")],
            Self::Gauges | Self::Sums => &[
                ("k8s.node.name", "VARCHAR"),
                ("k8s.container.name", "VARCHAR"),
            ],
        }
    }

    /// The time that decides where a record goes: that of its trace, if it has one.
    fn dated_by(self) -> &'static str {
        match self {
            Self::Traces | Self::Logs => "coalesce(trace_ns, time_ns)",
            _ => "time_ns",
        }
    }
}

/// Follows [`views`](crate::prepare::views). One thread gives the same bytes on every machine.
pub(crate) fn script(
    inputs: &[Input],
    Range { start, end }: Range<Nanos>,
    folder: &Path,
) -> String {
    let mut script = String::from("SET threads = 1;\n");
    for input in inputs {
        let (table, name) = (input.table, input.table.name());
        script += &format!(
            "CREATE TABLE exported_{name} AS SELECT abnormal,
                timezone('UTC', make_timestamp_ns(time_ns)) AS time, {}, {}
            FROM ready_{name} WHERE {date} >= {} AND {date} < {} ORDER BY {};\n",
            table.exported(),
            attributes(input).join(", "),
            start.0,
            end.0,
            table.order(),
            date = table.dated_by(),
        );
        for (side, abnormal) in [("normal", false), ("abnormal", true)] {
            script += &format!(
                "COPY (SELECT * EXCLUDE (abnormal) FROM exported_{name} WHERE abnormal = {abnormal})
                TO {} (COMPRESSION zstd);\n",
                quote::path(&folder.join(format!("{side}_{name}.parquet"))),
            );
        }
    }
    script
}

/// The attribute columns. What a reader took from a column of another name goes under the usual one.
fn attributes(
    Input {
        table, attributes, ..
    }: &Input,
) -> Vec<String> {
    let has = |key: &str| {
        attributes
            .iter()
            .any(|it| it.name.eq_ignore_ascii_case(&format!("attr.{key}")))
    };
    let named = |key: &str, value: &str| format!("{value} AS \"attr.{key}\"");
    let own = attributes
        .iter()
        .map(|it| format!("{} AS {}", it.expression, quote::identifier(&it.name)));
    let mut columns: Vec<_> = own.collect();
    let mut derived = vec![
        ("service.instance.id", "nullif(instance, '')"),
        ("service.version", "nullif(version, '')"),
    ];
    derived.extend(
        (*table == Table::Traces).then_some(("db.system", "if(\"database\", 'other_sql', NULL)")),
    );
    columns.extend(
        derived
            .iter()
            .filter(|it| !has(it.0))
            .map(|(key, value)| named(key, value)),
    );
    let expected = PLACE.iter().chain(table.expected()).filter(|it| !has(it.0));
    columns.extend(expected.map(|(key, kind)| named(key, &format!("NULL::{kind}"))));
    columns
}
