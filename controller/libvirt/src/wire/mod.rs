//! The wire: XDR values, packets, and the connection that matches replies to calls.

pub mod connection;
pub mod packet;
pub mod procedure;
pub mod xdr;
