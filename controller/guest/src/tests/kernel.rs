use super::*;

const OURS: &str = "ignition.platform.id=qemu flatcar.oem.id=qemu";

fn arguments(given: &str) -> Result<String, String> {
    with_guest(plain(), |guest| crate::ignition_arguments(guest, given))
        .map_err(|it| it.to_string())
}

#[test]
fn words_that_hide_the_config_go_and_the_rest_is_kept_as_written() {
    let given = "a=\"b  c\" ignition.config.url=oem:/dev/disk/by-id/virtio-ignition \
                 ignition.platform.id=metal quiet -- single";
    assert_eq!(
        arguments(given).unwrap(),
        format!(
            "{OURS} ignition.firstboot flatcar.first_boot=1 ip=192.0.2.10:::255.255.255.0:vm::none \
             a=\"b  c\" quiet -- single"
        )
    );
}

#[test]
fn the_user_s_own_network_and_first_boot_flags_stand() {
    let given = "ip=dhcp ignition.firstboot flatcar.first_boot=0";
    assert_eq!(arguments(given).unwrap(), format!("{OURS} {given}"));
}

#[test]
fn another_config_or_too_long_a_line_is_refused() {
    let refusal = |given: &str| arguments(given).unwrap_err();
    assert!(refusal("ignition.config.url=https://configs.test/a").contains("remove it"));
    assert!(refusal(&"x".repeat(2000)).contains("too long"));
}

#[test]
fn the_initramfs_gets_the_first_nic_s_vlan_and_dhcp_after_its_static_addresses() {
    let fields = json!({"addresses": ["2001:db8::5/64"], "dhcp4": true, "dhcp6": true, "vlan": 7, "mtu": 9000});
    let line = with_guest(json!({"network": nic(fields)}), |it| crate::ignition_arguments(it, ""));
    let network = "ifname=net0:52:54:00:12:34:50 vlan=net0.7:net0 \
                   ip=[2001:db8::5]:::64:vm:net0.7:none ip=:::::net0.7:dhcp";
    assert_eq!(line.unwrap(), format!("{OURS} ignition.firstboot flatcar.first_boot=1 {network}"));
}
