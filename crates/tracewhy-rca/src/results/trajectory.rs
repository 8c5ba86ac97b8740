//! The words in which an investigation is graded.

use serde::{Serialize, Serializer};

macro_rules! labels {
    ($(#[$about:meta])* $type:ident { $($variant:ident $name:literal $meaning:literal;)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $type {
            $(#[doc = $meaning] $variant,)*
        }

        impl $type {
            /// All of them, in order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in JSON.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it means, in a few words.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }

        tracewhy_model::text_schema!($type, "enum": Self::ALL);

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }
    };
}

labels! {
    /// How one round moves on the true graph from the round before.
    Navigation {
        Advances "advancing:consecutive" "One hop nearer a root";
        Skips "advancing:skip" "Several hops nearer a root";
        Revisits "lateral:revisit" "As near, at a service seen before";
        Explores "lateral:explore" "As near, at a new service";
        Backtracks "regressing:backtrack" "Farther, at a service seen before";
        Retreats "regressing:explore" "Farther, at a new service";
        Returns "returned:revisit" "Back on the graph, at a service seen before";
        Discovers "returned:discover" "Back on the graph, at a new service";
        Drifted "drifted" "Leaves the graph";
        Derailed "derailed" "Stays off the graph";
    }
}

labels! {
    /// Whether a round follows up the services of the true graph that the round before returned.
    EvidenceUse {
        Utilized "utilized" "It asks only about those";
        Partial "partial" "It asks about those and others";
        Ignored "ignored" "It asks about none of those";
        NoData "no_data" "There were none";
    }
}

labels! {
    /// What a query is for. Of several that fit, the first counts.
    Intent {
        CallTreeBuild "call_tree_build" "Joins spans to their parents";
        BaselineContrast "baseline_contrast" "Reads both periods";
        BaselineCollect "baseline_collect" "Reads the normal period";
        TraceFollow "trace_follow" "Follows single traces";
        ErrorTimeline "error_timeline" "Asks when something began";
        NetworkLayer "network_layer" "Reads network metrics";
        JvmState "jvm_state" "Reads runtime metrics";
        K8sState "k8s_state" "Reads restarts and readiness";
        DbState "db_state" "Reads database metrics";
        ContainerResource "container_resource" "Reads CPU, memory or disk";
        MetricScan "metric_scan" "Reads other metrics";
        KeywordSearch "keyword_search" "Searches messages or span names";
        ServiceErrorLog "service_error_log" "Reads a service's logs of some level";
        ServiceLogBrowse "service_log_browse" "Reads a service's logs";
        ErrorLogOverview "error_log_overview" "Reads the logs of all services";
        ErrorRateScan "error_rate_scan" "Reads the status of spans";
        ServiceTraceScan "service_trace_scan" "Reads a service's spans";
        ThroughputCompare "throughput_compare" "Counts spans";
        LatencyRanking "latency_ranking" "Reads the spans of all services";
        Unknown "unknown" "Does not parse, or reads no telemetry";
    }
}

impl Intent {
    /// The stage of an investigation that it belongs to.
    pub fn stage(self) -> &'static str {
        use Intent::*;
        match self {
            ErrorRateScan | ErrorLogOverview | LatencyRanking | ThroughputCompare | MetricScan => {
                "triage"
            }
            CallTreeBuild | TraceFollow | ServiceTraceScan => "trace",
            ErrorTimeline | KeywordSearch | ServiceErrorLog | ServiceLogBrowse => "log",
            NetworkLayer | JvmState | K8sState | DbState | ContainerResource => "metric",
            BaselineContrast | BaselineCollect => "baseline",
            Unknown => "unknown",
        }
    }
}

labels! {
    /// A family of failure modes.
    FailureFamily {
        Omitted "OMIT" "Evidence never fetched";
        Misread "MIS" "Evidence misread";
        General "GEN" "Reasoning without ground";
    }
}

labels! {
    /// A way in which an investigation goes wrong.
    FailureMode {
        NoBaseline "no_baseline_comparison" "No baseline comparison";
        EdgeUntested "claimed_edge_untested" "Claimed edge untested";
        ResourcesUnchecked "resource_unchecked" "Resources unchecked";
        NoPeerRanking "no_peer_ranking" "No ranking against peers";
        ServiceLevel "stopped_at_service_level" "Stopped at service level";
        TimingUnchecked "timing_unchecked" "Timing unchecked";
        SilenceAsHealth "silence_as_health" "Silence taken for health";
        LoudestVictim "loudest_victim_blamed" "Loudest victim blamed";
        Confused "direction_or_status_confused" "Direction or status confused";
        EarlyGuess "locked_on_early_guess" "Locked on an early guess";
        InventedCause "invented_cause" "Cause outside the data";
        ChannelDropped "channel_dropped" "Channel dropped";
    }
}

impl FailureMode {
    /// Its family.
    pub fn family(self) -> FailureFamily {
        match self {
            _ if self < Self::SilenceAsHealth => FailureFamily::Omitted,
            _ if self < Self::EarlyGuess => FailureFamily::Misread,
            _ => FailureFamily::General,
        }
    }

    /// Its family and its number there, such as `MIS2`.
    pub fn code(self) -> String {
        let up_to = Self::ALL
            .iter()
            .filter(|&&it| it.family() == self.family() && it <= self);
        format!("{}{}", self.family().name(), up_to.count())
    }
}
