//! API types, defaults and validation rules of caplv. Nothing here does I/O.
//!
//! Each kind has a folder, and each group of fields a file in it with four things: the API type
//! (`RootDiskSpec`), its parsed type (`RootDisk`), its rules (`parse`) and its `defaults`.
//! A new group joins its kind's spec, `check` and `defaults` in that folder's `mod.rs`.

#![allow(clippy::duplicated_attributes, reason = "it takes two printer columns for duplicates")]

pub mod bundle;
mod claims;
pub mod cluster;
pub mod defaults;
mod finding;
pub mod host;
pub mod ip_pool;
pub mod keys;
mod kind;
pub mod known;
mod lean;
pub mod lookup;
pub mod machine;
pub mod manifests;
pub mod names;
mod redact;
pub mod reference;
mod shape;
pub mod template;
mod tolerant;
mod update;
pub mod value;
mod wording;

pub use claims::{Claims, Holder};
pub use cluster::{LibvirtCluster, LibvirtClusterSpec, LibvirtClusterStatus, ValidCluster};
pub use finding::{Cause, Finding, Findings, Severity};
pub use host::{LibvirtHost, LibvirtHostSpec, LibvirtHostStatus, ValidHost};
pub use kind::{Kind, review, review_request};
pub use known::Known;
pub use lean::Lean;
pub use lookup::{Lookup, ObjectKey};
pub use machine::{LibvirtMachine, LibvirtMachineSpec, LibvirtMachineStatus, ValidMachine};
pub use template::{LibvirtClusterTemplate, LibvirtMachineTemplate};
pub use value::{Fingerprint, HostUri, MacAddress, Mode, SshAddress, TmpfsSize};

/// For `skip_serializing_if`, on fields where the zero value means the same as absence.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
