//! Recognising metrics of CPU, memory and restarts by their names.

use tracewhy_summary::SeriesKey;

/// What a metric measures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Usage {
    /// CPU, with the value that stands for a whole core or the whole limit, if that is known.
    Cpu(Option<f64>),
    /// Memory, with the value that stands for the whole limit, if it is a share of one.
    Memory(Option<f64>),
    Restarts,
}

/// Words that mark a metric of the machine, of a setting or of what is not in use.
const NOT_OWN_USE: [&str; 22] = [
    "node",
    "host",
    "system",
    "count",
    "request",
    "requests",
    "quota",
    "period",
    "periods",
    "shares",
    "spec",
    "available",
    "free",
    "idle",
    "virtual",
    "max",
    "committed",
    "cache",
    "faults",
    "failures",
    "failcnt",
    "init",
];

/// How OpenTelemetry's gauges of CPU use in cores end.
pub(super) const CORES: &str = ".cpu.usage";

/// Tells what a metric measures from the words in its name.
pub(crate) fn usage_of(key: &SeriesKey) -> Option<Usage> {
    let mut spaced = String::new();
    for (previous, character) in std::iter::once(' ')
        .chain(key.metric.chars())
        .zip(key.metric.chars())
    {
        if previous.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
    }
    let words: Vec<_> = spaced.split(|c: char| !c.is_alphanumeric()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    if has(&["restart", "restarts"]) {
        return Some(Usage::Restarts);
    }
    let share = if spaced.contains('%') || has(&["percent", "pct"]) {
        Some(100.0)
    } else {
        has(&["utilization", "utilisation", "ratio"]).then_some(1.0)
    };
    let unused = key
        .labels
        .split(['=', ','])
        .any(|word| ["idle", "free"].contains(&word));
    if unused || has(&NOT_OWN_USE) || (share.is_none() && has(&["limit", "limits"])) {
        None
    } else if has(&["cpu"]) {
        let in_cores = if key.is_total {
            has(&["time", "seconds"])
        } else {
            spaced.ends_with(CORES)
        };
        Some(Usage::Cpu(share.or(in_cores.then_some(1.0))))
    } else {
        (has(&["memory", "mem", "heap", "rss"]) && !key.is_total).then_some(Usage::Memory(share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_metric_names() {
        for (metric, is_total, expected) in [
            ("container.cpu.usage", false, Some(Usage::Cpu(Some(1.0)))),
            (
                "container_cpu_usage_seconds_total",
                true,
                Some(Usage::Cpu(Some(1.0))),
            ),
            ("CpuUsageRate(%)", false, Some(Usage::Cpu(Some(100.0)))),
            ("cpu", false, Some(Usage::Cpu(None))),
            (
                "k8s.pod.memory_limit_utilization",
                false,
                Some(Usage::Memory(Some(1.0))),
            ),
            (
                "container.memory.working_set",
                false,
                Some(Usage::Memory(None)),
            ),
            ("k8s.container.restarts", false, Some(Usage::Restarts)),
            ("k8s.container.cpu_limit", false, None),
            ("k8s.node.cpu.utilization", false, None),
            ("container.memory.available", false, None),
            ("http.server.active_requests", false, None),
        ] {
            let [service, instance, labels] = ["", "", ""].map(Into::into);
            let key = SeriesKey {
                service,
                metric: metric.into(),
                instance,
                labels,
                is_total,
            };
            assert_eq!(usage_of(&key), expected, "{metric}");
        }
    }
}
