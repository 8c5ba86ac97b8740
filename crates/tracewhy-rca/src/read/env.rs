//! A case's `env.json`.

use std::path::Path;

use serde_json::json;
use tracewhy_input::Error;
use tracewhy_model::Nanos;

use super::RcaError;
use super::document::{self, text, time};

const KEYS: [[&str; 2]; 2] = [
    ["NORMAL_START", "NORMAL_END"],
    ["ABNORMAL_START", "ABNORMAL_END"],
];

/// Where and when a case was recorded.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Env {
    /// The system's namespace.
    pub namespace: Option<String>,
    /// The start and end of the baseline, and of the period with the faults.
    pub windows: Option<[[Nanos; 2]; 2]>,
}

impl Env {
    /// Reads the file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let env = document::read(path)?.into_iter().next().unwrap_or_default();
        if !env.is_object() {
            let cause = "it should be an object, with keys such as `NORMAL_START`".to_owned();
            return Err(RcaError::Shape(cause).within(path.display()));
        }
        let times = KEYS.as_flattened().iter().map(|key| time(&env, key));
        let times: Result<Vec<_>, _> = times.collect();
        let windows = match times.map_err(|error| error.within(path.display()))?[..] {
            [Some(a), Some(b), Some(c), Some(d)] => Some([[a, b], [c, d]]),
            _ => None,
        };
        Ok(Self {
            namespace: text(&env["NAMESPACE"]),
            windows,
        })
    }

    /// The file's text. Times are whole Unix seconds, in strings.
    pub fn json(&self) -> String {
        let namespace = self.namespace.as_deref().unwrap_or_default();
        let mut env = json!({"NAMESPACE": namespace, "TIMEZONE": "UTC"});
        let times = self.windows.iter().flatten().flatten();
        for (key, time) in KEYS.as_flattened().iter().zip(times) {
            env[key] = time.0.div_euclid(Nanos::SECOND).to_string().into();
        }
        format!("{env:#}\n")
    }
}
