//! Takes spans and log records from the readers of OTLP, Tempo and Jaeger.

use tracewhy_chat::value::Json;
use tracewhy_input::json::parse;
use tracewhy_model::{self as model, Attribute, Log, Sample, Sink};
use tracewhy_telemetry::{EVENT_NAME_KEY, EVENTS_KEY, STATUS_KEY, STATUS_MESSAGE_KEY};

use super::{Attributes, Event, Item, LooseEvent, Span, put, put_span};
use crate::context::Context;
use crate::spill_buffer::Origin;

/// Under which a log record's body is kept.
pub(super) const BODY: &str = "body";

pub(crate) struct Collector<'a> {
    context: &'a Context<'a>,
    origin: Origin,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(context: &'a Context<'a>, source: u32) -> Self {
        Self {
            context,
            origin: Origin { source, rank: 0 },
        }
    }
}

fn owned(attribute: &Attribute<'_>) -> (String, String) {
    let text = match attribute.value {
        model::Value::Text(text) => text.into(),
        model::Value::Int(value) => value.to_string(),
        model::Value::Float(value) => value.to_string(),
        model::Value::Bool(value) => value.to_string(),
    };
    (attribute.key.into(), text)
}

impl Sink for Collector<'_> {
    fn wants_attributes(&self) -> bool {
        true
    }

    fn span(&mut self, read: &model::Span<'_>) {
        let mut span = Span {
            start: read.start.0,
            id: read.id.to_string(),
            trace: read.trace.to_string(),
            parent: read
                .parent
                .map(|parent| parent.to_string())
                .unwrap_or_default(),
            end: read.start.0.saturating_add_unsigned(read.duration),
            name: read.name.into(),
            failed: read.failed,
            ..Span::default()
        };
        for (key, value) in read.attributes.iter().map(owned) {
            match key.as_str() {
                STATUS_KEY => {}
                STATUS_MESSAGE_KEY | "otel.status_description" => span.message = value,
                // Jaeger's way to write the status.
                "error" if value == "true" => span.failed = true,
                EVENTS_KEY => {
                    let events = parse(&value).unwrap_or_default();
                    span.events.extend(events.items().iter().map(|event| Event {
                        name: event["name"].text(),
                        attributes: Attributes::of(&event["attributes"]),
                    }));
                }
                _ => span.attributes.0.push((key, value)),
            }
        }
        put_span(self.context, self.origin, span);
    }

    fn log(&mut self, log: &Log<'_>) {
        let mut attributes = Attributes(log.attributes.iter().map(owned).collect());
        let name = attributes.get(EVENT_NAME_KEY).to_owned();
        if let Some(trace) = log.trace.filter(|_| name.starts_with("gen_ai.")) {
            attributes.0.push((BODY.into(), log.message.into()));
            let span = log.span.map(|span| span.to_string()).unwrap_or_default();
            let event = LooseEvent {
                time: log.time.0,
                span,
                event: Event { name, attributes },
            };
            put(
                self.context,
                self.origin,
                &trace.to_string(),
                &Item::Event(event),
            );
        }
    }

    fn sample(&mut self, _: &Sample<'_>) {}
}
