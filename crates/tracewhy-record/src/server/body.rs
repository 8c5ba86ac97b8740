//! From the bytes on the wire to an export request, within limits of size and time.

use std::borrow::Cow;
use std::io::Read;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::budget::Share;
use super::route::{Compression, Protocol, Route};
use crate::refusal::{Reason, Refusal};

/// How long a body may take: three times what SDKs wait for an answer.
const TIMEOUT: Duration = Duration::from_secs(30);
/// How long it may take while others need its memory.
const TIMEOUT_WHEN_CONTESTED: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(250);
/// A gRPC message follows a byte that says whether it is compressed, and four of length.
const GRPC_PREFIX: usize = 5;

/// Memory is taken as bytes arrive, so a sender cannot hold any by a promise alone.
pub(super) async fn receive(
    body: &mut Body,
    route: Route,
    limit: usize,
    share: &mut Share<'_>,
) -> Result<Vec<u8>, Refusal> {
    let most = match route.protocol {
        Protocol::Grpc => limit + GRPC_PREFIX,
        Protocol::Http(_) => limit,
    };
    let start = Instant::now();
    let mut bytes = Vec::new();
    if body.size_hint().lower() > most as u64 {
        return Err(Refusal::too_large(limit));
    }
    loop {
        let next = timeout(CHECK_EVERY, body.frame()).await;
        let allowed = match share.is_contested() {
            true => TIMEOUT_WHEN_CONTESTED,
            false => TIMEOUT,
        };
        match next {
            Ok(None) => return Ok(bytes),
            Ok(Some(Err(error))) => return Err(Reason::Unfinished.because(error.to_string())),
            _ if start.elapsed() > allowed => {
                return Err(Reason::Stalled.because("its body was too slow to arrive"));
            }
            Ok(Some(Ok(frame))) => {
                let data = frame.into_data().unwrap_or_default();
                if bytes.len() + data.len() > most {
                    return Err(Refusal::too_large(limit));
                }
                share.cover(bytes.len() + data.len())?;
                bytes.extend_from_slice(&data);
            }
            Err(_) => {}
        }
    }
}

/// A sender that is cut off while it writes sees a broken connection, and never the refusal.
pub(super) async fn discard(mut body: Body) {
    let all = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(TIMEOUT_WHEN_CONTESTED, all).await;
}

/// Takes off gRPC's prefix and the compression.
pub(super) fn unpack(bytes: &[u8], route: Route, limit: usize) -> Result<Cow<'_, [u8]>, Refusal> {
    let (message, compression) = match (route.protocol, bytes.split_first_chunk()) {
        (Protocol::Http(_), _) => (bytes, route.compression),
        (Protocol::Grpc, Some((&[flag, a, b, c, d], message)))
            if u32::from_be_bytes([a, b, c, d]) as usize == message.len()
                && flag <= u8::from(route.compression.is_some()) =>
        {
            (message, route.compression.filter(|_| flag == 1))
        }
        (Protocol::Grpc, _) => {
            return Err(Reason::Malformed.because("its body is not one gRPC message"));
        }
    };
    let decoder: Box<dyn Read> = match compression {
        None => return Ok(message.into()),
        Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(message)),
        Some(Compression::Deflate) => Box::new(ZlibDecoder::new(message)),
    };
    let mut plain = Vec::new();
    match decoder.take(limit as u64 + 1).read_to_end(&mut plain) {
        Ok(length) if length > limit => Err(Refusal::too_large(limit)),
        Ok(_) => Ok(plain.into()),
        Err(error) => Err(Reason::Malformed.because(format!("it does not decompress: {error}"))),
    }
}
