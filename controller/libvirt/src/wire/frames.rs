//! Splits the daemon's bytes into packets, within a bound on the memory that they take.

use std::io::ErrorKind;
use std::sync::Arc;

use bytes::Bytes;
use futures::Stream;
use tokio::io::{AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Error, Result};

/// The daemon's own limit on a packet, and ours on all the packets of a connection that are in use.
const MOST_BYTES: u32 = 32 << 20;
/// A longer packet gets memory only as its bytes arrive.
const TRUSTED_LENGTH: u32 = 64 << 10;

/// Holds most replies whole. A fleet has a thousand of these.
const BUFFER: usize = 1 << 10;

struct Frame {
    bytes: Vec<u8>,
    _share: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Frame {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Packets, less their length words. Reading pauses while earlier ones fill the bound.
pub fn frames(reader: impl AsyncRead + Unpin) -> impl Stream<Item = Result<Bytes>> {
    let start =
        (BufReader::with_capacity(BUFFER, reader), Arc::new(Semaphore::new(MOST_BYTES as usize)));
    futures::stream::try_unfold(start, |(mut reader, room)| async move {
        let frame = read(&mut reader, room.clone()).await?;
        Ok(frame.map(|frame| (Bytes::from_owner(frame), (reader, room))))
    })
}

/// `None` if the stream ends first.
async fn read(
    reader: &mut (impl AsyncRead + Unpin),
    room: Arc<Semaphore>,
) -> Result<Option<Frame>> {
    let length = match reader.read_u32().await {
        Ok(claimed @ 4..=MOST_BYTES) => claimed - 4,
        Ok(claimed) => return Err(Error::Malformed(format!("a packet claims {claimed} bytes"))),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        Err(error) => return Err(Error::closed(error)),
    };
    let share = room.acquire_many_owned(length).await.map_err(Error::closed)?;
    let mut bytes = Vec::with_capacity(length.min(TRUSTED_LENGTH) as usize);
    let read = reader.take(length.into()).read_to_end(&mut bytes).await.map_err(Error::closed)?;
    Ok((read == length as usize).then_some(Frame { bytes, _share: share }))
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt};

    use super::*;

    #[tokio::test]
    async fn reading_pauses_while_unread_packets_fill_the_bound() {
        let mut packet = vec![0; 20 << 20];
        packet[..4].copy_from_slice(&(20_u32 << 20).to_be_bytes());
        let mut frames = std::pin::pin!(frames(packet.as_slice().chain(packet.as_slice())));
        let first = frames.next().await.unwrap().unwrap();
        assert!(tokio::task::unconstrained(frames.next()).now_or_never().is_none());
        drop(first);
        assert_eq!(frames.next().await.unwrap().unwrap().len(), packet.len() - 4);
        assert!(frames.next().await.is_none());
    }
}
