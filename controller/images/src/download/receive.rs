//! From the network to a draft in the cache, by way of a thread that unpacks.

use std::io::{self, BufRead, Read};

use bytes::{Buf, Bytes};
use caplv_crds::value::Sha256;
use tokio::sync::{mpsc, watch};

use super::{Progress, Request};
use crate::cache::Draft;
use crate::transport::{self, Opened};
use crate::unpack::{Ending, unpack};
use crate::{Error, Hasher, Result, blocking};

/// Of the network's chunks, between the socket and the decoder.
const QUEUED_CHUNKS: usize = 32;

pub(super) async fn receive(
    request: &Request,
    mut draft: Draft,
    report: &watch::Sender<Progress>,
) -> Result<(Draft, Sha256)> {
    let Opened { mut response, digest } =
        transport::open(&request.source, &request.credentials).await?;
    tracing::info!(from = %request.source.location, "downloading");
    report.send_modify(|progress| progress.announced = response.content_length());
    let chunked = response.headers().contains_key(reqwest::header::TRANSFER_ENCODING);
    let announced = chunked || response.content_length().is_some();
    let ending = if announced { Ending::Announced } else { Ending::HangUp };
    let (kind, pin, report) = (request.kind, request.source.sha256, report.clone());
    let (queue, chunks) = mpsc::channel(QUEUED_CHUNKS);
    // The user's digest says all that the server's could.
    let promised = digest.filter(|_| pin.is_none()).map(|digest| (digest, Hasher::new()));
    let body =
        Body { chunks, current: Bytes::new(), ended: false, promised, report: report.clone() };
    let unpacked = blocking(move || {
        let found = unpack(kind, body, ending, &mut draft, |size| {
            report.send_modify(|progress| progress.size = size);
            if report.is_closed() { Err(stopped()) } else { Ok(()) }
        })?;
        match pin {
            Some(expected) if expected != found => Err(Error::WrongDigest { expected, found }),
            _ => Ok((draft, found)),
        }
    });
    let pump = async {
        loop {
            let chunk = response.chunk().await.map_err(|error| {
                Error::Unavailable(format!(
                    "the download was cut short: {}",
                    transport::failure(error)
                ))
            });
            let more = matches!(chunk, Ok(Some(_)));
            if queue.send(chunk).await.is_err() || !more {
                return std::future::pending().await;
            }
        }
    };
    tokio::select! {
        outcome = unpacked => outcome,
        never = pump => never,
    }
}

pub(super) fn stopped() -> Error {
    Error::Unavailable("the download was stopped".into())
}

/// A response for a thread that blocks. Its end is a message, so a dropped sender is no end.
struct Body {
    chunks: mpsc::Receiver<Result<Option<Bytes>>>,
    current: Bytes,
    ended: bool,
    promised: Option<(Sha256, Hasher)>,
    report: watch::Sender<Progress>,
}

impl Body {
    fn next_chunk(&mut self) -> Result<()> {
        let Some(chunk) = self.chunks.blocking_recv().ok_or_else(stopped)?? else {
            self.ended = true;
            return match self.promised.take().map(|(promised, hasher)| (promised, hasher.finish()))
            {
                Some((promised, found)) if promised != found => Err(Error::Refused(format!(
                    "the registry sent sha256:{found} for the layer sha256:{promised}"
                ))),
                _ => Ok(()),
            };
        };
        self.promised.iter_mut().for_each(|(_, hasher)| hasher.update(&chunk));
        // Counted without waking the readers.
        self.report.send_if_modified(|progress| {
            progress.received += chunk.len() as u64;
            false
        });
        self.current = chunk;
        Ok(())
    }
}

impl BufRead for Body {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.current.is_empty() && !self.ended {
            self.next_chunk().map_err(io::Error::other)?;
        }
        Ok(&self.current)
    }

    fn consume(&mut self, amount: usize) {
        self.current.advance(amount);
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
