//! What a session daemon needs from its host, since it has no privilege of its own.

use super::{Error, Fault, Link, Reason};

/// Where distributions put the helper, in the order that libvirt looks.
const HELPERS: [&str; 4] = [
    "/usr/libexec/qemu-bridge-helper",
    "/usr/libexec/qemu/qemu-bridge-helper",
    "/usr/lib/qemu/qemu-bridge-helper",
    "/usr/lib/qemu-bridge-helper",
];

const SURVEY: &str = concat!(
    r#"PATH="$PATH:/usr/sbin:/sbin"; for helper; do [ -e "$helper" ] || continue; echo "helper $helper"; "#,
    r#"if [ -u "$helper" ] || getcap "$helper" 2>/dev/null | grep -q cap_net_admin; then "#,
    r#"[ -x "$helper" ] && echo privileged; fi; break; done; "#,
    r#"[ -d /run/systemd/system ] && echo systemd; [ -e "/var/lib/systemd/linger/$(id -un)" ] && echo lingering; true"#,
);

pub(super) async fn check(link: &Link, user: &str) -> Result<Result<(), Fault>, Error> {
    let survey = link.ssh.script(SURVEY, &HELPERS).await?;
    let has = |fact| survey.lines().any(|line| line == fact);
    let mut missing = Vec::new();
    match survey.lines().find_map(|line| line.strip_prefix("helper ")) {
        None => missing.push("qemu-bridge-helper is missing; install qemu-system-common or qemu-kvm-common".into()),
        Some(helper) if !has("privileged") => missing.push(format!(
            "{user} cannot run {helper} with privilege; give it the setuid bit or the capability cap_net_admin"
        )),
        Some(_) => {}
    }
    if has("systemd") && !has("lingering") {
        missing.push(format!(
            "lingering is off, so systemd may take the daemon's files at logout; run `loginctl enable-linger {user}`"
        ));
    }
    Ok(if missing.is_empty() {
        Ok(())
    } else {
        Err(Reason::SessionModeMisconfigured.because(missing.join("; ")))
    })
}
