//! An async client for libvirt's RPC protocol.
