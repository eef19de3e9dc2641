//! `caplv controller`

use std::num::NonZeroU16;
use std::path::PathBuf;

use caplv_controller::{Metrics, Options};
use caplv_crds::ObjectKey;
use caplv_crds::value::Quantity;

use crate::process::{self, ProcessFlags};

/// Each connected host takes four, and container runtimes start a process with a soft limit of 1,024.
const DESCRIPTORS: u64 = 1 << 16;

#[derive(clap::Args)]
pub struct Flags {
    /// Work only while holding a Lease, so that several replicas can run
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, value_name = "BOOL")]
    leader_elect: bool,
    /// Watch this namespace only
    #[arg(long)]
    namespace: Option<String>,
    /// Reconcile only objects labelled cluster.x-k8s.io/watch-filter=VALUE
    #[arg(long, value_name = "VALUE")]
    watch_filter: Option<String>,
    /// Reach this Cluster with the controller's own identity, and not through its kubeconfig Secret
    #[arg(long, value_name = "NAMESPACE/NAME")]
    local_cluster: Option<ObjectKey>,
    /// How many objects of each kind are reconciled at once
    #[arg(long, value_name = "COUNT", default_value = "256")]
    max_concurrent_reconciles: NonZeroU16,
    /// Where downloaded images are kept; it may be lost at any time [default: ~/.cache/caplv]
    #[arg(long, value_name = "DIR")]
    base_image_cache_dir: Option<PathBuf>,
    /// The most that this cache holds, and so the most data that an image may have
    #[arg(long, value_name = "SIZE", default_value = "40Gi")]
    #[arg(value_parser = |text: &str| Quantity::Text(text.into()).disk_bytes())]
    base_image_cache_size: u64,
    #[command(flatten)]
    process: ProcessFlags,
}

#[tokio::main]
pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let process = flags.process.start().await?;
    rlimit::increase_nofile_limit(DESCRIPTORS)?;
    // Cluster API's manifests pass an empty value for "all".
    let given = |value: Option<String>| value.filter(|value| !value.is_empty());
    let options = Options {
        namespace: given(flags.namespace),
        watch_filter: given(flags.watch_filter),
        max_concurrent_reconciles: flags.max_concurrent_reconciles,
        leader_elect: flags.leader_elect,
        local_cluster: flags.local_cluster,
        image_cache_directory: flags
            .base_image_cache_dir
            .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache/caplv")),
        image_cache_bytes: flags.base_image_cache_size,
    };
    let client = process::kube_client().await?;
    let synced = |metrics: Metrics| {
        process.exporter.serve(move |registry| metrics.describe(registry));
        process.readiness.set(true);
    };
    Ok(caplv_controller::run(client, options, synced, process.stop.cancelled()).await?)
}
