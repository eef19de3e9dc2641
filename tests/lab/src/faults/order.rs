//! One cycle's machine and its fate, drawn at random.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::rig::{ADDRESS_POOL, HOSTS, PRIVATE, PRIVATE_HOST, STAGED, STAGED_VOLUME};
use super::secrets::JOIN_TOKEN;
use crate::ipam::pool_ref;
use crate::machine::machine_manifest;
use crate::namespace::{LAB, in_cluster};
use crate::object::merged;

pub const TMPFS_MB: u64 = 32;

pub struct Order {
    pub name: String,
    pub manifest: Value,
    pub bootstrap: String,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Runs,
    /// With this `failureReason`.
    Refused(&'static str),
    /// Whatever has become of it by then.
    DeletedAfter(Duration),
}

impl Order {
    /// A machine that any host can run.
    pub fn plain(name: &str, patch: Value) -> Self {
        let anywhere = json!({"hostRef": null, "hostSelector": {}});
        Self {
            name: name.into(),
            manifest: merged(machine_manifest(name, anywhere), &json!({"spec": patch})),
            bootstrap: format!("#cloud-config\nruncmd:\n  - join --token {JOIN_TOKEN}\n"),
            fate: Fate::Runs,
        }
    }

    /// Every host has a stranger's domain with the name that this one needs.
    pub(super) fn namesake() -> Self {
        Self { fate: Fate::Refused("DomainAlreadyExists"), ..Self::plain("taken", json!({})) }
    }

    pub(super) fn random(number: usize, rng: &mut Rng) -> Self {
        let on = |host| json!({"hostRef": {"name": host}, "hostSelector": null});
        let disk = |name, pool| json!({"name": name, "size": "64Mi", "storagePool": pool});
        let tmpfs = json!({"ephemeralPool": true, "ephemeralPoolSize": format!("{TMPFS_MB}M")});
        let from_pool = json!({"addresses": null, "addressesFromPools": [pool_ref(ADDRESS_POOL)]});
        let spec = json!({
            "domain": {"memoryMB": 128 + 32 * rng.u64(..3)},
            "rootDisk": {"baseImagePool": "default"},
        });
        // Each with the percentage of machines that have it.
        let traits = [
            (30, on(HOSTS[rng.usize(..HOSTS.len())].0)),
            (20, json!({"domain": {"firmware": "uefi"}})),
            (20, json!({"rootDisk": tmpfs})),
            (25, json!({"rootDisk": {"storagePool": "small"}})),
            (20, json!({"rootDisk": {"cloneStrategy": "full-clone"}})),
            (25, json!({"additionalDisks": [disk("data", "small"), disk("scratch", "default")]})),
            (20, json!({"network": from_pool})),
            (10, json!({"shutdownGraceSeconds": 1})),
        ];
        let mut order = Self::plain(&format!("m{number}"), spec);
        let mut add = |patch: &Value| json_patch::merge(&mut order.manifest["spec"], patch);
        traits.iter().filter(|(share, _)| rng.u8(..100) < *share).for_each(|(_, patch)| add(patch));
        let cluster = match rng.u8(..100) {
            ..20 => {
                add(&json!({"rootDisk": {"baseImage": STAGED_VOLUME}}));
                STAGED
            }
            20..30 => {
                add(&on(PRIVATE_HOST));
                add(&json!({"network": {
                    "type": "network", "name": PRIVATE, "dhcp4": true,
                    "addresses": null, "addressesFromPools": null,
                }}));
                PRIVATE
            }
            _ => LAB,
        };
        order.manifest = in_cluster(order.manifest, cluster);

        let file =
            json!({"path": "/etc/token", "contents": {"source": format!("data:,{JOIN_TOKEN}")}});
        let ignition = json!({"ignition": {"version": "3.3.0"}, "storage": {"files": [file]}});
        if rng.u8(..100) < 30 {
            order.bootstrap = ignition.to_string();
        }
        // The earliest deletions meet the placement.
        let within_ms = if number.is_multiple_of(2) { 50 } else { 3000 };
        match rng.u8(..100) {
            ..20 => order.fate = Fate::DeletedAfter(Duration::from_millis(rng.u64(..within_ms))),
            // A parser's complaint is the likeliest way for a secret to get out.
            20..22 => {
                order.bootstrap = ignition.to_string().trim_end_matches('}').into();
                order.fate = Fate::Refused("InvalidBootstrapData");
            }
            _ => {}
        }
        order
    }
}
