//! The wire: XDR values, packets, and the connection that matches replies to calls.

pub mod connection;
mod frames;
pub mod packet;
pub mod procedure;
mod router;
pub mod xdr;
