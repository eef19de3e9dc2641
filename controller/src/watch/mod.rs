//! What wakes a reconciler: caches fed by watches, topics to wait on, and a task for each object.

mod cache;
mod topics;
mod workers;

pub use cache::{Cache, Change, within};
pub use caplv_crds::ObjectKey as Key;
pub use topics::{Interests, Topic, Topics};
pub use workers::{Next, Reconciler, Workers};
