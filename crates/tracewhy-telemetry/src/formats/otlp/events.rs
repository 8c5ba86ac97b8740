//! A span's events, which stay as they came until a reader asks for them.

use opentelemetry_proto::tonic::trace::v1::span;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use tracewhy_input::cell::{Pair, Scalar};
use tracewhy_input::json::loose::List;

use super::{borrow, wire};

#[derive(Default)]
pub(crate) enum Events<'a> {
    #[default]
    None,
    Text(&'a RawValue),
    Decoded(&'a [span::Event]),
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    name: Scalar<'a>,
    attributes: wire::Attributes<'a>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Events<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Self::Text)
    }
}

impl Events<'_> {
    /// A list of objects with a `name` and a map of `attributes`.
    pub(crate) fn as_json(&self) -> Scalar<'static> {
        match self {
            Self::None => Scalar::default(),
            Self::Text(text) => {
                let events: List<Event<'_>> = serde_json::from_str(text.get()).unwrap_or_default();
                list(
                    events
                        .iter()
                        .map(|event| json(event.name.cell().str(), &event.attributes)),
                )
            }
            Self::Decoded(events) => list(
                events
                    .iter()
                    .map(|event| json(&event.name, &borrow::attributes(&event.attributes))),
            ),
        }
    }
}

pub(crate) fn json(name: &str, attributes: &[Pair<'_>]) -> Json {
    let attributes = attributes
        .iter()
        .map(|pair| (pair.key(), tracewhy_input::cell::json(&pair.value)));
    Json::from_iter([
        ("name", name.into()),
        ("attributes", attributes.collect::<Json>()),
    ])
}

pub(crate) fn list(events: impl Iterator<Item = Json>) -> Scalar<'static> {
    Scalar::Nested(events.collect::<Json>().to_string())
}
