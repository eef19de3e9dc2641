//! Names and identifiers derived from a machine. Changing any of them orphans running VMs.

use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::value::{MacAddress, name::is_dns_label};

/// What a name keeps beside a dash and ten hex digits, within a hostname's 63 characters.
const KEPT: usize = 52;

/// The name of a machine's domain, hostname and Node: `<namespace>-<cluster>-<machine>`,
/// shortened with a hash when that is no valid hostname.
pub fn domain_name(namespace: &str, cluster: &str, machine: &str) -> String {
    let joined = [namespace, cluster, machine].join("-");
    if is_dns_label(&joined) {
        return joined;
    }
    let readable: String = joined
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .take(KEPT)
        .collect();
    let hash = digest([namespace, cluster, machine].join("/").as_bytes());
    format!("{}-{}", readable.trim_matches('-'), hex::encode(hash))
}

/// The tmpfs pool of the machine with this [`domain_name`].
pub fn ephemeral_pool_name(domain_name: &str) -> String {
    format!("{domain_name}-pool")
}

pub fn provider_id(uuid: Uuid) -> String {
    format!("libvirt:///{uuid}")
}

/// The MAC of a NIC that names none. It has 40 hashed bits: with the 24 of QEMU's usual
/// `52:54:00` prefix, a fleet of 5,000 would probably hold a duplicate.
pub fn mac_address(uuid: Uuid, nic_index: usize) -> MacAddress {
    let [a, b, c, d, e] = digest(format!("{uuid}/{nic_index}").as_bytes());
    MacAddress([0x52, a, b, c, d, e])
}

fn digest(bytes: &[u8]) -> [u8; 5] {
    let [a, b, c, d, e, ..]: [u8; 32] = Sha256::digest(bytes).into();
    [a, b, c, d, e]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_valid_hostname_is_kept() {
        assert_eq!(domain_name("team", "prod", "worker-0"), "team-prod-worker-0");
    }

    #[test]
    fn long_or_dotted_names_become_distinct_hostnames() {
        let long = "w".repeat(200);
        let names = [format!("{long}a"), format!("{long}b"), "a.b".into(), "a-b".into()]
            .map(|machine| domain_name("team", "prod", &machine));
        assert!(names.iter().all(|name| is_dns_label(name)), "{names:?}");
        assert_ne!(names[0], names[1]);
        assert_ne!(names[2], names[3]);
    }

    #[test]
    fn each_nic_gets_its_own_admissible_mac() {
        let uuid = Uuid::from_u128(7);
        assert_ne!(mac_address(uuid, 0), mac_address(uuid, 1));
        assert_ne!(mac_address(uuid, 0), mac_address(Uuid::from_u128(8), 0));
        assert_eq!(mac_address(uuid, 0).to_string().parse(), Ok(mac_address(uuid, 0)));
    }
}
