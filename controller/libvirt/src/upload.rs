//! Uploads into volumes.

use crate::wire::connection::Exchange;
use crate::wire::packet::{Kind, Status};
use crate::wire::procedure;
use crate::wire::xdr::Encode;
use crate::{Client, Result, Volume};

/// The largest stream payload that every libvirt accepts.
const PACKET_BYTES: usize = 262_120;

/// An upload in progress. Dropping it aborts the stream and leaves the volume half-written.
pub struct Upload<'a> {
    exchange: Exchange<'a>,
    finished: bool,
}

impl Client {
    /// Starts writing at the volume's beginning. Running out of space can crash the daemon, so the
    /// caller makes sure of the space first. Calls on this client queue behind the data.
    pub async fn upload(&self, volume: &Volume) -> Result<Upload<'_>> {
        self.upload_at(volume, 0).await
    }

    pub async fn upload_at(&self, volume: &Volume, offset: u64) -> Result<Upload<'_>> {
        const SPARSE: u32 = 1;
        let mut exchange = self
            .connection
            .begin(procedure::VOLUME_UPLOAD, (volume, offset, 0_u64, SPARSE))
            .await?;
        exchange.receive().await?;
        Ok(Upload { exchange, finished: false })
    }
}

impl Upload<'_> {
    pub async fn write(&mut self, data: &[u8]) -> Result<()> {
        for chunk in data.chunks(PACKET_BYTES) {
            self.exchange.send(Kind::Stream, Status::Continue, chunk).await?;
        }
        Ok(())
    }

    /// Leaves a hole of `length` bytes, and cuts off whatever the volume held beyond it.
    pub async fn skip(&mut self, length: u64) -> Result<()> {
        let mut hole = Vec::new();
        (length, 0).encode(&mut hole);
        self.exchange.send(Kind::Hole, Status::Continue, &hole).await
    }

    /// Returns once the daemon has written all that was sent.
    pub async fn finish(mut self) -> Result<()> {
        self.exchange.send(Kind::Stream, Status::Ok, &[]).await?;
        self.finished = true;
        self.exchange.receive().await.map(drop)
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.exchange.abort();
        }
    }
}
