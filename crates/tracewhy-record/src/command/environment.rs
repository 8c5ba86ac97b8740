//! The variables that send a command's telemetry to the recorder.

use std::env;
use std::process::Command;

use axum::http::Uri;
use tracewhy_input::recording::Signal;

use crate::ledger::Ledger;

const OTLP: &str = "OTEL_EXPORTER_OTLP";
/// Settings meant for another backend, which would switch TLS on or show that backend's keys.
const OF_A_BACKEND: &[&str] = &[
    "ENDPOINT",
    "INSECURE",
    "HEADERS",
    "CERTIFICATE",
    "CLIENT_CERTIFICATE",
    "CLIENT_KEY",
];
const PROXIES: &[&str] = &["http_proxy", "https_proxy", "all_proxy", "grpc_proxy"];

/// The protocol is left to the SDK, which may have only one exporter installed: `url` serves all.
pub(super) fn direct(command: &mut Command, url: &str, ledger: &Ledger) {
    for signal in Signal::ALL {
        let upper = signal.name().to_uppercase();
        // A signal's own endpoint needs a path for HTTP and none for gRPC, so no value suits both.
        for setting in OF_A_BACKEND {
            command.env_remove(format!("{OTLP}_{upper}_{setting}"));
        }
        let exporter = format!("OTEL_{upper}_EXPORTER");
        match value(&exporter) {
            None => _ = command.env(exporter, "otlp"),
            Some(chosen) if chosen.contains("otlp") => {}
            Some(chosen) => ledger.warn(format!(
                "{exporter} is {chosen}, so the command may send no {}; unset it, or add otlp",
                signal.name()
            )),
        }
    }
    for setting in OF_A_BACKEND {
        command.env_remove(format!("{OTLP}_{setting}"));
    }
    command.env(format!("{OTLP}_ENDPOINT"), url);
    command.env(format!("{OTLP}_INSECURE"), "true");
    if value("OTEL_SDK_DISABLED").is_some_and(|text| text.eq_ignore_ascii_case("true")) {
        ledger.warn("OTEL_SDK_DISABLED is true, so the command may send nothing; unset it".into());
    }
    if let Some(host) = url.parse::<Uri>().ok().as_ref().and_then(Uri::host) {
        bypass_proxy(command, host.trim_matches(['[', ']']));
    }
}

/// A proxy cannot reach this machine's loopback, and should not see the telemetry.
fn bypass_proxy(command: &mut Command, host: &str) {
    let either_case = |name: &str| value(name).or_else(|| value(&name.to_uppercase()));
    if !PROXIES.iter().any(|name| either_case(name).is_some()) {
        return;
    }
    let grpc = value("no_grpc_proxy").map(|_| "no_grpc_proxy");
    for name in ["no_proxy", "NO_PROXY"].into_iter().chain(grpc) {
        let hosts = match value(name).or_else(|| either_case("no_proxy")) {
            Some(all) if all == "*" => all,
            Some(hosts) => format!("{hosts},{host}"),
            None => host.into(),
        };
        command.env(name, hosts);
    }
}

fn value(name: &str) -> Option<String> {
    env::var(name).ok().filter(|text| !text.trim().is_empty())
}
