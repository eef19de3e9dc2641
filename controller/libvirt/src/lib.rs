//! An async client for libvirt's RPC protocol, over any byte stream, for libvirt 8.0 and later.
//!
//! It covers only the procedures that caplv calls. Calls may be made concurrently, each has a
//! deadline, and a daemon that breaks the protocol or falls silent loses its connection.

mod addresses;
mod client;
mod domain;
mod download;
mod error;
mod events;
mod files;
mod network;
mod node;
mod storage;
mod upload;
mod wire;
pub mod xml;

pub use addresses::InterfaceAddress;
pub use client::Client;
pub use domain::{Domain, DomainState, ShutoffReason};
pub use error::{Code, Error, Result, ResultExt};
pub use events::{Event, Events};
pub use network::Network;
pub use node::Size;
pub use storage::{Pool, Volume};
pub use upload::Upload;
