//! One connection: a task writes packets, routes the daemon's by serial number, and keeps it alive.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce, mpsc};
use tokio::time::timeout;

use super::packet::{self, Header, KEEPALIVE_PROGRAM, Kind, Packet, REMOTE_PROGRAM, Status};
use super::procedure::Procedure;
use super::xdr::Encode;
use crate::events::Event;
use crate::{Error, Result};

/// The daemon stops reading from a client that has five calls in progress. One slot stays free of
/// slow calls, or keepalives would go unread and both sides would hang up.
const SLOW_CALLS: usize = 4;
/// Bounds what an upload holds in memory.
const QUEUED_PACKETS: usize = 8;
/// Enough for a whole download.
const QUEUED_REPLIES: usize = 256;
const QUEUED_EVENTS: usize = 4096;

const PING_AFTER: Duration = Duration::from_secs(5);
const UNANSWERED_PINGS: u32 = 4;
const PING: u32 = 1;
const PONG: u32 = 2;

pub struct Connection {
    shared: Arc<Shared>,
    outgoing: mpsc::Sender<Vec<u8>>,
    slow_calls: Arc<Semaphore>,
    next_serial: AtomicU32,
}

#[derive(Default)]
struct Shared {
    waiting: Mutex<HashMap<u32, Waiter>>,
    ended: SetOnce<Error>,
    /// The daemon says nothing during an upload, so that it takes data is its sign of life.
    took_data: AtomicBool,
}

struct Waiter {
    packets: mpsc::Sender<Packet>,
    /// Held until the daemon has answered, even if the caller has lost interest.
    slot: Option<OwnedSemaphorePermit>,
}

/// A call, and the stream that may follow it under the same serial number.
pub struct Exchange<'a> {
    connection: &'a Connection,
    header: Header,
    deadline: Duration,
    packets: mpsc::Receiver<Packet>,
}

impl Connection {
    pub fn start(
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Self, mpsc::Receiver<Event>) {
        let shared = Arc::<Shared>::default();
        let (outgoing, queued) = mpsc::channel(QUEUED_PACKETS);
        let (announce, events) = mpsc::channel(QUEUED_EVENTS);
        let (task, keepalives) = (shared.clone(), outgoing.clone());
        tokio::spawn(async move {
            let cause = tokio::select! {
                Err(cause) = write(writer, queued) => cause,
                Err(cause) = task.read(reader, &keepalives, &announce) => cause,
                cause = task.ended.wait() => cause.clone(),
            };
            task.end(cause);
        });
        let slow_calls = Arc::new(Semaphore::new(SLOW_CALLS));
        (Self { shared, outgoing, slow_calls, next_serial: AtomicU32::new(1) }, events)
    }

    pub async fn begin(
        &self,
        procedure: Procedure,
        arguments: impl Encode,
    ) -> Result<Exchange<'_>> {
        let mut slot = None;
        if procedure.slow {
            slot = self.while_open(self.slow_calls.clone().acquire_owned()).await?.ok();
        }
        // Once there is room, nothing is awaited until the call is queued: a cancelled call holds no slot.
        let room = self.room().await?;
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        let header = Header {
            program: REMOTE_PROGRAM,
            procedure: procedure.number,
            kind: Kind::Call,
            serial,
            status: Status::Ok,
        };
        let (sender, packets) = mpsc::channel(QUEUED_REPLIES);
        self.shared.waiting.lock().insert(serial, Waiter { packets: sender, slot });
        room.send(header.with(arguments));
        Ok(Exchange { connection: self, header, deadline: procedure.deadline, packets })
    }

    pub fn ended(&self) -> Option<&Error> {
        self.shared.ended.get()
    }

    pub fn close(&self) {
        self.shared.end(Error::Closed("caplv closed it".into()));
    }

    async fn room(&self) -> Result<mpsc::Permit<'_, Vec<u8>>> {
        match self.in_time(Duration::from_secs(120), self.outgoing.reserve()).await? {
            Ok(room) => Ok(room),
            Err(_) => Err(self.shared.ended.wait().await.clone()),
        }
    }

    async fn while_open<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            cause = self.shared.ended.wait() => Err(cause.clone()),
        }
    }

    /// A late call may still take effect, so nothing known through this connection holds after one.
    async fn in_time<T>(&self, deadline: Duration, work: impl Future<Output = T>) -> Result<T> {
        timeout(deadline, self.while_open(work)).await.unwrap_or_else(|_| {
            self.shared.end(Error::Timeout(deadline));
            Err(Error::Timeout(deadline))
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

impl Exchange<'_> {
    /// The next packet's payload, or the error that it carries.
    pub async fn receive(&mut self) -> Result<Bytes> {
        let packet = self.connection.in_time(self.deadline, self.packets.recv()).await?;
        packet.ok_or_else(|| Error::Malformed("a call lost its reply".into()))?.into_payload()
    }

    /// Sends a stream packet, unless the daemon has reported that the stream failed.
    pub async fn send(&mut self, kind: Kind, status: Status, payload: &[u8]) -> Result<()> {
        if let Ok(packet) = self.packets.try_recv() {
            packet.into_payload()?;
        }
        self.connection
            .room()
            .await?
            .send(Header { kind, status, ..self.header }.with_bytes(payload));
        self.connection.shared.took_data.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Tells the daemon to close a stream, without waiting for it.
    pub fn abort(&self) {
        let packet = Header { kind: Kind::Stream, status: Status::Error, ..self.header }.with(());
        let outgoing = self.connection.outgoing.clone();
        tokio::spawn(async move { outgoing.send(packet).await });
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        self.packets.close();
        let mut waiting = self.connection.shared.waiting.lock();
        if waiting.get(&self.header.serial).is_some_and(|waiter| waiter.slot.is_none()) {
            waiting.remove(&self.header.serial);
        }
    }
}

impl Shared {
    fn end(&self, cause: Error) {
        // The first cause is the true one.
        self.ended.set(cause).ok();
    }

    async fn read(
        &self,
        reader: impl AsyncRead + Unpin,
        outgoing: &mpsc::Sender<Vec<u8>>,
        events: &mpsc::Sender<Event>,
    ) -> Result<()> {
        // When the queue is full, other traffic does a keepalive's work.
        let keepalive = |procedure| {
            let header = Header {
                program: KEEPALIVE_PROGRAM,
                procedure,
                kind: Kind::Message,
                serial: 0,
                status: Status::Ok,
            };
            outgoing.try_send(header.with(())).ok();
        };
        let mut frames = packet::frames(reader);
        let mut pings = 0;
        loop {
            let Ok(frame) = timeout(PING_AFTER, frames.next()).await else {
                pings = if self.took_data.swap(false, Ordering::Relaxed) { 1 } else { pings + 1 };
                if pings > UNANSWERED_PINGS {
                    return Err(Error::Timeout(PING_AFTER * pings));
                }
                keepalive(PING);
                continue;
            };
            pings = 0;
            let frame =
                frame.ok_or_else(|| Error::Closed("the host hung up".into()))?.map_err(closed)?;
            let packet = Packet::parse(frame.freeze())?;
            match packet.header {
                Header { program: KEEPALIVE_PROGRAM, procedure: PING, .. } => keepalive(PONG),
                Header { program: REMOTE_PROGRAM, kind: Kind::Message, .. } => {
                    // Dropping an event would leave a stale picture; a new connection reads afresh.
                    if let Some(Err(mpsc::error::TrySendError::Full(_))) =
                        Event::parse(packet)?.map(|event| events.try_send(event))
                    {
                        return Err(Error::Closed("events came faster than they were read".into()));
                    }
                }
                Header { program: REMOTE_PROGRAM, .. } => self.deliver(packet),
                _ => {}
            }
        }
    }

    fn deliver(&self, packet: Packet) {
        let serial = packet.header.serial;
        let mut waiting = self.waiting.lock();
        if let Some(waiter) = waiting.get_mut(&serial) {
            waiter.slot = None;
            if waiter.packets.try_send(packet).is_err() {
                waiting.remove(&serial);
            }
        }
    }
}

async fn write(
    mut writer: impl AsyncWrite + Unpin,
    mut queued: mpsc::Receiver<Vec<u8>>,
) -> Result<()> {
    while let Some(packet) = queued.recv().await {
        writer.write_all(&packet).await.map_err(closed)?;
    }
    Ok(())
}

fn closed(error: std::io::Error) -> Error {
    Error::Closed(error.to_string())
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, DuplexStream};

    use super::*;
    use crate::wire::procedure::LIBRARY_VERSION;

    fn connection() -> (Connection, DuplexStream) {
        let (ours, daemon) = tokio::io::duplex(4096);
        let (reader, writer) = tokio::io::split(ours);
        (Connection::start(reader, writer).0, daemon)
    }

    fn header(program: u32, procedure: u32, kind: Kind, serial: u32) -> Header {
        Header { program, procedure, kind, serial, status: Status::Ok }
    }

    #[tokio::test]
    async fn replies_reach_their_calls_in_any_order() {
        let (connection, mut daemon) = connection();
        let mut first = connection.begin(LIBRARY_VERSION, ()).await.unwrap();
        let mut second = connection.begin(LIBRARY_VERSION, ()).await.unwrap();
        for (serial, text) in [(2, b"two!"), (1, b"one!")] {
            daemon
                .write_all(&header(REMOTE_PROGRAM, 157, Kind::Reply, serial).with_bytes(text))
                .await
                .unwrap();
        }
        assert_eq!(first.receive().await.unwrap(), "one!");
        assert_eq!(second.receive().await.unwrap(), "two!");
    }

    #[tokio::test]
    async fn a_ping_is_answered() {
        let (_connection, mut daemon) = connection();
        daemon
            .write_all(&header(KEEPALIVE_PROGRAM, PING, Kind::Message, 0).with(()))
            .await
            .unwrap();
        let mut answer = [0; 28];
        daemon.read_exact(&mut answer).await.unwrap();
        assert_eq!(answer[..], header(KEEPALIVE_PROGRAM, PONG, Kind::Message, 0).with(()));
    }

    #[tokio::test]
    async fn a_silent_daemon_lives_for_as_long_as_it_takes_an_upload() {
        let (connection, mut daemon) = connection();
        let mut upload = connection.begin(LIBRARY_VERSION, ()).await.unwrap();
        let send = async {
            while upload.send(Kind::Stream, Status::Continue, &[0; 1000]).await.is_ok() {}
        };
        let read_slowly = async {
            while daemon.read_exact(&mut [0; 1000]).await.is_ok() {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        let too_long_a_silence = PING_AFTER * (UNANSWERED_PINGS + 1) + Duration::from_secs(1);
        timeout(too_long_a_silence, futures::future::join(send, read_slowly)).await.unwrap_err();
        assert!(connection.ended().is_none());
    }

    #[tokio::test]
    async fn garbage_and_huge_lengths_end_the_connection() {
        for garbage in
            [&b"\xff\xff\xff\xff"[..], b"\0\0\0\0", b"\0\0\0\x08abcd", b"Welcome to the host\n"]
        {
            let (connection, mut daemon) = connection();
            let mut call = connection.begin(LIBRARY_VERSION, ()).await.unwrap();
            daemon.write_all(garbage).await.unwrap();
            assert!(
                matches!(call.receive().await, Err(Error::Closed(_) | Error::Malformed(_))),
                "{garbage:?}"
            );
            assert!(connection.ended().is_some());
        }
    }
}
