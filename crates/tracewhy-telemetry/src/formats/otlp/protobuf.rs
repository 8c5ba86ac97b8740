//! OTLP as protobuf: a bare export request, or the collector's file of length-prefixed requests.

use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::metrics::v1::MetricsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;
use tracewhy_input::content::{Content, MAX_VALUES};
use tracewhy_input::json::check_values as check_json_values;
use tracewhy_input::protobuf::{Messages, inflated};
use tracewhy_input::recording::Encoding;
use tracewhy_input::{Cause, Damage, Place, ReadError};

use super::{borrow, emit};
use crate::bulk;
use crate::context::Context;
use crate::formats::{Format, Reader, json};
use crate::tally::{Out, Tally};

pub(crate) const FORMAT: Format = Format {
    name: "OTLP protobuf",
    reader: Reader::Framed(|content, _, context| match content {
        Content::Protobuf(bytes, framing) => Ok(read_all(Messages::new(bytes, framing), context)),
        other => Err(other),
    }),
};

fn read_all(mut requests: Messages, context: &Context<'_>) -> Result<Tally, ReadError> {
    let tally = context.run(
        || requests.next_block(),
        |block, out| {
            for (place, request) in block {
                let request = inflated(request).map_err(|error| error.cause.at(place))?;
                check_values(&request).map_err(|cause| cause.at(place))?;
                if let Err(damage) = read_request(&request, place, out) {
                    out.tally.damaged.add(place, || damage);
                }
            }
            Ok(())
        },
    )?;
    Ok(Tally {
        stop: requests.cut,
        ..tally
    })
}

/// Refuses a request that would take many times its size in memory.
fn check_values(request: &[u8]) -> Result<(), Cause> {
    if request.starts_with(b"{") {
        check_json_values(request)
    } else if bulk::outweighs(Encoding::Protobuf, request, MAX_VALUES) {
        Err(Cause::TooManyValues("a protobuf message"))
    } else {
        Ok(())
    }
}

/// A request does not name its signal. The signals' records disagree on their fields' wire types,
/// so a wrong guess fails to decode, or else finds no span with a time and no metric with data.
pub(crate) fn read_request(request: &[u8], place: Place, out: &mut Out<'_>) -> Result<(), Damage> {
    if request.starts_with(b"{") {
        return json::read_with(&[super::json::read], request, place, out)
            .map_err(|error| error.to_string());
    }
    let traces = TracesData::decode(request);
    if let Ok(data) = &traces {
        let scopes = data
            .resource_spans
            .iter()
            .flat_map(|group| &group.scope_spans);
        if scopes
            .flat_map(|scope| &scope.spans)
            .any(|span| span.start_time_unix_nano != 0)
        {
            emit(&borrow::traces(data), place, out);
            return Ok(());
        }
    }
    if let Ok(data) = MetricsData::decode(request) {
        let scopes = data
            .resource_metrics
            .iter()
            .flat_map(|group| &group.scope_metrics);
        if scopes
            .flat_map(|scope| &scope.metrics)
            .any(|metric| metric.data.is_some())
        {
            emit(&borrow::metrics(&data), place, out);
            return Ok(());
        }
    }
    match (LogsData::decode(request), traces) {
        (Ok(data), _) => emit(&borrow::logs(&data), place, out),
        (_, Ok(data)) => emit(&borrow::traces(&data), place, out),
        _ => return Err("the message is not OTLP traces, metrics or logs".into()),
    }
    Ok(())
}
