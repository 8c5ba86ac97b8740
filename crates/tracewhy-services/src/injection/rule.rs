//! PAVE's propagation rules, and the layers and states that they speak of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A kind of node in the graph of a system.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// A machine.
    Host,
    /// A container.
    Container,
    /// A pod, or another instance of a service.
    Pod,
    /// A service.
    Service,
    /// An operation of a service.
    Span,
}

impl Layer {
    /// Its name in JSON, and before the `|` of a component.
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Container => "container",
            Self::Pod => "pod",
            Self::Service => "service",
            Self::Span => "span",
        }
    }
}

macro_rules! states {
    ($($(#[$doc:meta])* $state:ident = $name:literal, $short:literal;)*) => {
        /// How a node differs from its baseline, in the benchmark's words.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[non_exhaustive]
        pub enum State {
            $($(#[$doc])* #[serde(rename = $name, alias = $short)] $state,)*
        }

        impl State {
            /// Every state.
            pub const ALL: &[Self] = &[$(Self::$state,)*];

            /// Its name in JSON.
            pub fn name(self) -> &'static str {
                match self { $(Self::$state => $name,)* }
            }

            /// Its name in the paper's table of rules.
            pub fn short(self) -> &'static str {
                match self { $(Self::$state => $short,)* }
            }
        }
    };
}

states! {
    /// Most requests take longer.
    Slow = "high_avg_latency", "lat";
    /// The slowest requests take longer.
    SlowTail = "high_p99_latency", "p99";
    /// Requests wait long and then give up.
    Timeout = "timeout", "timeout";
    /// Requests fail more.
    Failing = "high_error_rate", "err";
    /// Requests succeed, and their callers see them fail.
    Reset = "connection_reset", "reset";
    /// Requests write errors to the log.
    LogErrors = "high_log_errors", "log_err";
    /// Requests are gone, or lack steps that they used to take.
    Missing = "missing_span", "missing";
    /// It shows the injected fault itself.
    Injected = "injection_affected", "injected";
    /// CPU use is high.
    HighCpu = "high_cpu", "cpu";
    /// Memory use is high.
    HighMemory = "high_memory", "mem";
    /// Its process was restarted.
    Restarting = "restarting", "restart";
    /// Its process is gone.
    Killed = "killed", "killed";
    /// It does not answer.
    Unavailable = "unavailable", "unavailable";
    /// Nothing deviates.
    Healthy = "healthy", "healthy";
}

/// A way by which a deviation can lead to one in an operation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Its name, such as `H-01`.
    pub id: String,
    /// Where the cause lies.
    pub from: Layer,
    /// The states of the cause. None stands for any.
    #[serde(default)]
    pub states: Vec<State>,
    /// The nodes between the two, which need not deviate. From one span to the next, an effect
    /// always runs from callee to caller.
    #[serde(default)]
    pub through: Vec<Layer>,
    /// The states that it can bring about in the operation.
    pub to: Vec<State>,
}
