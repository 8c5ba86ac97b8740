//! Weighs a request without decoding it. An empty span is two bytes long, and hundreds once decoded,
//! so a limit on bytes alone does not bound memory.

use prost::encoding::{WireType, decode_key, decode_varint};
use tracewhy_input::json;
use tracewhy_input::recording::Encoding;

/// A resource, scope, span, log record or metric, against 1 for any lesser part.
const RECORD_WEIGHT: usize = 8;
/// What any request may weigh: half a million records.
const LEAST_LIMIT: usize = 4_000_000;
/// Real requests have more bytes than this to each unit of weight.
const BYTES_PER_UNIT: usize = 5;
/// As deep as `prost` decodes.
const MAX_DEPTH: usize = 100;

pub(crate) fn is_excessive(encoding: Encoding, request: &[u8]) -> bool {
    outweighs(
        encoding,
        request,
        LEAST_LIMIT.max(request.len() / BYTES_PER_UNIT),
    )
}

pub(crate) fn outweighs(encoding: Encoding, request: &[u8], limit: usize) -> bool {
    // No part is shorter than a byte.
    request.len() * RECORD_WEIGHT > limit
        && match encoding {
            Encoding::Protobuf => protobuf_weight(request, 0) > limit,
            Encoding::Json => json_weight(request) > limit,
        }
}

/// Without a schema, text that looks like a message is weighed too, which errs by little.
fn protobuf_weight(mut message: &[u8], depth: usize) -> usize {
    let mut weight = 0;
    while let Some((wire_type, payload)) = next_field(&mut message) {
        if wire_type == WireType::LengthDelimited && depth < MAX_DEPTH {
            weight += if depth < 3 { RECORD_WEIGHT } else { 1 };
            weight += protobuf_weight(payload, depth + 1);
        }
    }
    weight
}

fn next_field<'a>(message: &mut &'a [u8]) -> Option<(WireType, &'a [u8])> {
    if message.is_empty() {
        return None;
    }
    let (_, wire_type) = decode_key(message).ok()?;
    let length = match wire_type {
        WireType::LengthDelimited => decode_varint(message).ok()?.try_into().ok()?,
        WireType::Varint => decode_varint(message).map(|_| 0).ok()?,
        WireType::SixtyFourBit => size_of::<u64>(),
        WireType::ThirtyTwoBit => size_of::<u32>(),
        WireType::StartGroup | WireType::EndGroup => 0,
    };
    Some((wire_type, message.split_off(..length)?))
}

fn json_weight(request: &[u8]) -> usize {
    // The lists of resources, of scopes and of records lie at these depths.
    let weight = |depth| match depth {
        2 | 4 | 6 => RECORD_WEIGHT,
        _ => 1,
    };
    json::comma_depths(request).map(weight).sum()
}
