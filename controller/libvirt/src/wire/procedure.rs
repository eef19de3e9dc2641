//! The procedures that we call, by their numbers in libvirt's remote protocol.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Procedure {
    pub number: u32,
    /// Whether it waits on a process or a disk, and so ties up one of the daemon's slots.
    pub slow: bool,
    pub deadline: Duration,
}

const fn quick(number: u32) -> Procedure {
    Procedure { number, slow: false, deadline: Duration::from_secs(60) }
}

const fn slow(number: u32) -> Procedure {
    Procedure { number, slow: true, deadline: Duration::from_secs(180) }
}

pub const AUTH_LIST: Procedure = quick(66);
pub const AUTH_POLKIT: Procedure = quick(70);
pub const CONNECT_OPEN: Procedure = slow(1);
pub const SUPPORTS_FEATURE: Procedure = quick(60);

pub const LIBRARY_VERSION: Procedure = quick(157);
pub const NODE_INFO: Procedure = quick(6);
pub const FREE_MEMORY: Procedure = quick(102);
pub const CAPABILITIES: Procedure = slow(7);
pub const DOMAIN_CAPABILITIES: Procedure = slow(342);

pub const DOMAINS: Procedure = quick(273);
pub const DOMAIN_INFO: Procedure = quick(16);
pub const DOMAIN_BY_NAME: Procedure = quick(23);
pub const DOMAIN_DEFINE: Procedure = slow(350);
pub const DOMAIN_START: Procedure = slow(196);
pub const DOMAIN_START_FROM_XML: Procedure = slow(10);
/// It takes no slot: a frozen QEMU would keep that from the very call that kills it.
pub const DOMAIN_SHUTDOWN: Procedure = quick(33);
pub const DOMAIN_DESTROY: Procedure = slow(12);
pub const DOMAIN_UNDEFINE: Procedure = slow(231);
pub const DOMAIN_STATE: Procedure = quick(212);
pub const DOMAIN_XML: Procedure = quick(14);
pub const DOMAIN_AUTOSTART: Procedure = quick(15);
pub const DOMAIN_SET_AUTOSTART: Procedure = quick(29);
pub const DOMAIN_SET_METADATA: Procedure = quick(264);
pub const DOMAIN_ADDRESSES: Procedure = quick(353);
pub const DOMAIN_BLOCK_INFO: Procedure = quick(194);
pub const DOMAIN_BLOCK_PEEK: Procedure = slow(103);

pub const POOLS: Procedure = quick(281);
pub const POOL_BY_NAME: Procedure = quick(84);
pub const POOL_CREATE: Procedure = slow(76);
pub const POOL_XML: Procedure = quick(88);
pub const POOL_DEFINE: Procedure = quick(77);
pub const POOL_START: Procedure = slow(78);
pub const POOL_STOP: Procedure = quick(80);
pub const POOL_DELETE: Procedure = quick(81);
pub const POOL_UNDEFINE: Procedure = quick(82);
pub const POOL_REFRESH: Procedure = slow(83);
pub const POOL_VOLUMES: Procedure = quick(282);

pub const VOLUME_CREATE: Procedure = slow(93);
pub const VOLUME_CLONE: Procedure = Procedure { deadline: Duration::from_secs(3600), ..slow(125) };
pub const VOLUME_RESIZE: Procedure = slow(260);
pub const VOLUME_DELETE: Procedure = slow(94);
pub const VOLUME_XML: Procedure = quick(99);
pub const VOLUME_UPLOAD: Procedure = quick(208);
pub const VOLUME_DOWNLOAD: Procedure = quick(209);

pub const NETWORKS: Procedure = quick(283);
pub const NETWORK_XML: Procedure = quick(43);
pub const NETWORK_DEFINE: Procedure = quick(41);
pub const NETWORK_SET_AUTOSTART: Procedure = quick(48);
pub const NETWORK_START: Procedure = slow(39);
pub const NETWORK_STOP: Procedure = slow(42);
pub const NETWORK_UNDEFINE: Procedure = quick(49);

pub const WATCH_DOMAINS: Procedure = quick(316);
pub const WATCH_POOLS: Procedure = quick(368);
pub const WATCH_NETWORKS: Procedure = quick(313);
pub const DOMAIN_EVENT: u32 = 318;
pub const POOL_EVENT: u32 = 370;
pub const POOL_REFRESH_EVENT: u32 = 373;
pub const NETWORK_EVENT: u32 = 315;
