//! Workload clusters, and the Nodes and certificate requests in them.
//!
//! Each machine has a second worker for this ([`NodeReconciler`]). It writes to the workload
//! cluster only, and hands what it learns to the machine's own worker as a [`Report`].

mod approval;
mod certificates;
mod connection;
mod kubeconfig;
mod labels;
mod linking;
mod member;
mod node;
mod pkcs10;
mod reconciler;
mod report;
mod requests;

pub use connection::Workloads;
pub use member::remove_node;
pub use reconciler::NodeReconciler;
pub use report::{Report, Reports, Verdict};
