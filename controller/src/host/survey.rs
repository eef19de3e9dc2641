//! What libvirt does not tell of a host, or not to a session, read from its kernel.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::{Error, Link};

impl Link {
    pub async fn bridges(&self) -> Result<Vec<String>, Error> {
        const SCRIPT: &str = r#"cd /sys/class/net && for device in */bridge; do [ -d "$device" ] && echo "${device%/*}"; done; true"#;
        let mut bridges: Vec<_> =
            self.ssh.script(SCRIPT, &[]).await?.lines().map(String::from).collect();
        bridges.sort();
        Ok(bridges)
    }

    /// The main table's IPv4 routes, each with its device.
    pub async fn routes(&self) -> Result<Vec<(String, Ipv4Net)>, Error> {
        // Both of our architectures are little-endian, and the kernel prints addresses as stored.
        let address = |hex| {
            u32::from_str_radix(hex, 16).ok().map(|bits| Ipv4Addr::from_bits(bits.swap_bytes()))
        };
        let table = self.ssh.script("cat /proc/net/route", &[]).await?;
        let routes = table.lines().filter_map(|line| {
            let columns: Vec<_> = line.split_whitespace().collect();
            let [device, destination, _, _, _, _, _, mask, ..] = columns[..] else { return None };
            Some((
                device.into(),
                Ipv4Net::with_netmask(address(destination)?, address(mask)?).ok()?,
            ))
        });
        Ok(routes.collect())
    }

    /// Whether this much memory could be had without swapping.
    pub async fn has_memory(&self, wanted_mb: u64) -> Result<bool, Error> {
        // Free memory is one quick call, and usually settles it.
        if self.libvirt.free_memory().await? >> 20 >= wanted_mb {
            return Ok(true);
        }
        let table = self.ssh.script("cat /proc/meminfo", &[]).await?;
        let line = table.lines().find_map(|line| line.strip_prefix("MemAvailable:"));
        let available_kib: Option<u64> =
            line.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        Ok(available_kib.is_some_and(|available| available >> 10 >= wanted_mb))
    }

    /// A host that shuts down stops its guests just as its owner would.
    pub async fn is_shutting_down(&self) -> Result<bool, Error> {
        // A session daemon saves its guests while logind delays the shutdown, before systemd stops.
        const SCRIPT: &str = concat!(
            "busctl --timeout=5 get-property org.freedesktop.login1 /org/freedesktop/login1 ",
            "org.freedesktop.login1.Manager PreparingForShutdown; systemctl is-system-running; true",
        );
        let answers = self.ssh.script(SCRIPT, &[]).await?;
        Ok(answers.lines().any(|answer| ["b true", "stopping"].contains(&answer)))
    }
}
