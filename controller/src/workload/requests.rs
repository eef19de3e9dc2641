//! A workload cluster's pending kubelet certificate requests, by the Node that they name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use caplv_crds::Lean;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use kube::api::Patch;
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::json;

use super::connection::View;
use super::pkcs10::{self, Identity};
use crate::api::patch_params;
use crate::watch::Cache;

pub struct Request {
    pub object: CertificateSigningRequest,
    pub identity: Identity,
}

type ByName = BTreeMap<String, Arc<Request>>;

#[derive(Default)]
pub struct Requests {
    cache: Cache<CertificateSigningRequest>,
    /// By Node.
    pending: Arc<Mutex<HashMap<String, ByName>>>,
}

impl Request {
    fn pending(object: &CertificateSigningRequest) -> Option<Self> {
        let status = object.status.clone().unwrap_or_default();
        let mut conditions = status.conditions.iter().flatten();
        let decided =
            conditions.any(|each| ["Approved", "Denied", "Failed"].contains(&&*each.type_));
        if decided || status.certificate.is_some() {
            return None;
        }
        Some(Self {
            identity: pkcs10::kubelet_identity(&object.spec.request.0)?,
            object: object.clone(),
        })
    }
}

impl Requests {
    pub fn pending_for(&self, node: &str) -> Vec<Arc<Request>> {
        self.pending.lock().get(node).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    /// Follows the cluster for ever, and announces the Node of each new request.
    pub async fn follow(&self, client: &Client, announce: impl Fn(&str) + Send + 'static) {
        let pending = self.pending.clone();
        let follow = self.cache.follow(Api::all(client.clone()), move |change| {
            let mut pending = pending.lock();
            if let Some(Request { identity, .. }) = change.old.and_then(Request::pending)
                && let Some(requests) = pending.get_mut(&identity.node)
            {
                requests.remove(&*change.key.name);
                if requests.is_empty() {
                    pending.remove(&identity.node);
                }
            }
            if let Some(request) = change.new.and_then(Request::pending) {
                let node = request.identity.node.clone();
                pending
                    .entry(node.clone())
                    .or_default()
                    .insert(change.key.name.to_string(), Arc::new(request));
                announce(&node);
            }
        });
        follow.await;
    }
}

impl View {
    /// Approves the very version that was judged.
    pub(super) async fn approve(&self, request: &Request, message: &str) -> kube::Result<()> {
        let object = &request.object;
        let approved = json!({"type": "Approved", "status": "True", "reason": "LibvirtMachineVerified", "message": message});
        let patch = Patch::Merge(json!({
            "metadata": {"uid": object.uid(), "resourceVersion": object.resource_version()},
            "status": {"conditions": [approved]},
        }));
        let approve = async |requests: Api<Lean<CertificateSigningRequest>>| {
            requests
                .patch_subresource("approval", &object.name_any(), &patch_params(), &patch)
                .await
        };
        self.requests.cache.written(self.ask(approve).await?);
        Ok(())
    }
}
