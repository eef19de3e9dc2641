//! The four mistakes that the demo shows and the tests check.

use anyhow::Result;
use serde_json::{Value, json};

use crate::host::{Host, Mode};
use crate::machine::machine_manifest;
use crate::namespace::{Namespace, host_manifest};

pub struct Mistake {
    pub title: &'static str,
    pub manifest: Value,
    /// The field that the refusal must name.
    pub field: &'static str,
    /// Words of the fix that it must offer.
    pub fix: &'static str,
}

/// Also registers the session daemon of `host`, the namespace's host `lab`, as the LibvirtHost `desktop`.
pub async fn mistakes(namespace: &Namespace, host: &Host) -> Result<[Mistake; 4]> {
    let session = host.uri(Mode::Session);
    namespace.register("desktop", host, json!({"uri": session})).await?.ready().await?;
    let machine = |patch| machine_manifest("mistake", patch);
    Ok([
        Mistake {
            title: "A host whose URI ends in /sessions",
            manifest: host_manifest("mistake", host, json!({"uri": format!("{session}s")})).await?,
            field: "spec.uri",
            fix: r#"did you mean "/session"?"#,
        },
        Mistake {
            title: "A libvirt network on a session-mode host",
            manifest: machine(
                json!({"hostRef": {"name": "desktop"}, "network": {"type": "network", "name": "default"}}),
            ),
            field: "spec.network.type",
            fix: "bridge",
        },
        Mistake {
            title: "A storage pool that the host lacks",
            manifest: machine(
                json!({"rootDisk": {"storagePool": "fast", "baseImagePool": "default"}}),
            ),
            field: "spec.rootDisk.storagePool",
            fix: "default",
        },
        Mistake {
            title: "A Kubernetes quantity where tmpfs syntax belongs",
            manifest: machine(
                json!({"rootDisk": {"ephemeralPool": true, "ephemeralPoolSize": "8Gi"}}),
            ),
            field: "spec.rootDisk.ephemeralPoolSize",
            fix: r#"did you mean "8G"?"#,
        },
    ])
}
