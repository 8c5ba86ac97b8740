//! OTLP as JSON, also in the envelopes of Tempo and of Jaeger's third API.

use serde::Deserialize;
use tracewhy_input::Place;
use tracewhy_input::json::JsonError;
use tracewhy_input::json::loose::List;

use super::wire::Resource;
use crate::formats::json::each_document;
use crate::formats::{Format, Reader};
use crate::tally::Out;

pub(crate) const FORMAT: Format = Format {
    name: "OTLP or Tempo JSON",
    reader: Reader::Json {
        signatures: &[
            "\"resourceSpans\"",
            "\"resourceLogs\"",
            "\"resourceMetrics\"",
            "\"resource_spans\"",
            "\"resource_logs\"",
            "\"resource_metrics\"",
            "\"batches\"",
        ],
        read,
    },
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
#[serde(expecting = "an object")]
struct Document<'a> {
    /// Tempo calls them batches.
    #[serde(alias = "resource_spans", alias = "batches")]
    resource_spans: Option<List<Resource<'a>>>,
    #[serde(alias = "resource_logs")]
    resource_logs: Option<List<Resource<'a>>>,
    #[serde(alias = "resource_metrics")]
    resource_metrics: Option<List<Resource<'a>>>,
    /// The envelope of Tempo's second API and of Jaeger's third.
    #[serde(alias = "result")]
    trace: Option<Box<Document<'a>>>,
}

impl Document<'_> {
    fn emit(self, place: Place, out: &mut Out<'_>) -> bool {
        let mut is_otlp = self.trace.is_some_and(|inner| inner.emit(place, out));
        for resources in [
            self.resource_spans,
            self.resource_logs,
            self.resource_metrics,
        ]
        .iter()
        .flatten()
        {
            super::emit(resources, place, out);
            is_otlp = true;
        }
        is_otlp
    }
}

pub(crate) fn read(text: &str, place: Place, out: &mut Out<'_>) -> Result<(), JsonError> {
    each_document(text, |document: Document<'_>| document.emit(place, out))
}
