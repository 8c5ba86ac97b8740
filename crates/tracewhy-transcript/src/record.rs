//! One JSON record, whose long list is parsed an item at a time.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tracewhy_input::json::{self, JsonError, parse};

/// Keys under which one document lists many runs, spans or traces.
const BULK: &[&str] = &[
    "simulations",
    "samples",
    "spans",
    "runs",
    "results",
    "episodes",
    "trajectories",
    "records",
    "data",
    "traces",
];

/// A record whose long list, if it has one, is still text. Its items are parsed one at a time,
/// since parsed JSON takes many times the room.
pub(crate) struct Record<'a> {
    pub(crate) head: Value,
    pub(crate) bulk: Option<Bulk<'a>>,
}

pub(crate) struct Bulk<'a> {
    pub(crate) key: String,
    pub(crate) items: Vec<&'a RawValue>,
    /// Whether nothing follows it in the record.
    pub(crate) is_last: bool,
}

impl Record<'_> {
    /// The record with its list parsed and in place.
    pub(crate) fn whole(mut self) -> Value {
        if let (Some(bulk), Value::Object(head)) = (self.bulk, &mut self.head) {
            let items = bulk
                .items
                .iter()
                .map(|item| parse(item.get()).unwrap_or_default());
            head.insert(bulk.key, items.collect());
        }
        self.head
    }
}

impl From<Value> for Record<'_> {
    fn from(head: Value) -> Self {
        Self { head, bulk: None }
    }
}

impl<'de> Deserialize<'de> for Record<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    /// A list on a line of its own holds the messages of one run.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut messages: Vec<Value> = Vec::new();
        while let Some(message) = items.next_element()? {
            messages.push(message);
        }
        Ok(Value::from_iter([("messages", messages)]).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut head = Map::new();
        let mut bulk: Option<Bulk<'de>> = None;
        while let Some(key) = entries.next_key::<String>()? {
            if let Some(bulk) = &mut bulk {
                bulk.is_last = false;
            }
            if bulk.is_some() || !BULK.contains(&key.as_str()) {
                head.insert(key, entries.next_value()?);
                continue;
            }
            let text = entries.next_value::<&RawValue>()?.get();
            if let Ok(items) = serde_json::from_str(text) {
                bulk = Some(Bulk {
                    key,
                    items,
                    is_last: true,
                });
            } else {
                head.insert(key, parse(text).map_err(serde::de::Error::custom)?);
            }
        }
        Ok(Record {
            head: head.into(),
            bulk,
        })
    }
}

/// Hands on the records in `text`, which is nearly always one, or none if any is damaged.
pub(crate) fn each(text: &[u8], mut take: impl FnMut(Record<'_>)) -> Result<(), JsonError> {
    fn all(text: &str) -> serde_json::Result<Vec<Record<'_>>> {
        serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect()
    }
    let take_all = |text: &str| all(text).map(|records| records.into_iter().for_each(&mut take));
    Ok(json::leniently(json::text(text)?, take_all)?)
}
