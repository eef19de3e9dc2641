//! A packet is its length, a header of six words, and a payload.

use bytes::Bytes;

use super::xdr::{Decode, Encode};
use crate::{Code, Error, Result};

pub const REMOTE_PROGRAM: u32 = 0x2000_8086;
pub const KEEPALIVE_PROGRAM: u32 = 0x6b65_6570;
const PROTOCOL_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Call = 0,
    Reply = 1,
    Message = 2,
    Stream = 3,
    Hole = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok = 0,
    Error = 1,
    Continue = 2,
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub program: u32,
    pub procedure: u32,
    pub kind: Kind,
    pub serial: u32,
    pub status: Status,
}

impl Header {
    pub fn with(self, payload: impl Encode) -> Vec<u8> {
        let mut body = Vec::new();
        payload.encode(&mut body);
        self.with_bytes(&body)
    }

    pub fn with_bytes(self, payload: &[u8]) -> Vec<u8> {
        let length = 28 + payload.len();
        let mut packet = Vec::with_capacity(length);
        u32::try_from(length).unwrap_or(u32::MAX).encode(&mut packet);
        (
            self.program,
            PROTOCOL_VERSION,
            self.procedure,
            self.kind as u32,
            self.serial,
            self.status as u32,
        )
            .encode(&mut packet);
        packet.extend_from_slice(payload);
        packet
    }
}

pub struct Packet {
    pub header: Header,
    pub payload: Bytes,
}

impl Packet {
    pub fn parse(mut frame: Bytes) -> Result<Self> {
        let (program, _version, procedure, kind, serial, status): (u32, u32, u32, u32, u32, u32) =
            Decode::decode(&mut frame)?;
        let kind = [Kind::Reply, Kind::Message, Kind::Stream]
            .into_iter()
            .find(|known| *known as u32 == kind);
        let status = [Status::Ok, Status::Error, Status::Continue]
            .into_iter()
            .find(|known| *known as u32 == status);
        let (kind, status) =
            kind.zip(status).ok_or_else(|| Error::Malformed("unknown packet type".into()))?;
        Ok(Self { header: Header { program, procedure, kind, serial, status }, payload: frame })
    }

    /// The payload, or the error that the daemon sent in its place.
    pub fn into_payload(mut self) -> Result<Bytes> {
        if self.header.status != Status::Error {
            return Ok(self.payload);
        }
        let (code, _subsystem, message): (i32, i32, Option<String>) =
            Decode::decode(&mut self.payload)?;
        Err(Error::Daemon {
            code: Code(code),
            message: message.unwrap_or_else(|| format!("libvirt error {code}")),
        })
    }
}
