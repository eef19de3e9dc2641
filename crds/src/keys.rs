//! Finalizers, annotations and labels: ours, and those of Cluster API that we read.

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1alpha1";

pub const MACHINE_FINALIZER: &str = "infrastructure.cluster.x-k8s.io/libvirt-machine";
/// On a machine from its creation until its placement. The API server decides early whether a
/// deletion waits for finalizers, and so would ignore a first one that came during the request.
pub const UNPLACED_FINALIZER: &str = "infrastructure.cluster.x-k8s.io/libvirt-unplaced";
pub const HOST_FINALIZER: &str = "infrastructure.cluster.x-k8s.io/libvirt-host";

/// Lets a machine's deletion finish without its host.
pub const ABANDON_ANNOTATION: &str = "infrastructure.cluster.x-k8s.io/libvirt-abandon";
pub const PAUSED_ANNOTATION: &str = "cluster.x-k8s.io/paused";
pub const MANAGED_BY_ANNOTATION: &str = "cluster.x-k8s.io/managed-by";
pub const DELETE_FOR_MOVE_ANNOTATION: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

pub const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const WATCH_FILTER_LABEL: &str = "cluster.x-k8s.io/watch-filter";
/// On a CRD: the versions of it that keep Cluster API's v1beta2 contract.
pub const CONTRACT_LABEL: &str = "cluster.x-k8s.io/v1beta2";
/// On a CRD: `clusterctl move` sees only kinds that carry it.
pub const CLUSTERCTL_LABEL: &str = "clusterctl.cluster.x-k8s.io";
/// On an object or its CRD: `clusterctl move` takes it along, though no Cluster owns it.
pub const MOVE_LABEL: &str = "clusterctl.cluster.x-k8s.io/move";
