//! Workload clusters, reached through their kubeconfig Secrets, and the Nodes in them.

mod connection;
mod kubeconfig;
mod node;

pub use connection::Workloads;
pub use node::NodeReconciler;
