//! Labels each Secret that one of our objects names, so that `clusterctl move` takes it along.
//! An owner reference would do that too, but would have a user's key garbage-collected.

use std::sync::Arc;

use caplv_crds::keys::MOVE_LABEL;
use kube::ResourceExt;
use serde_json::json;

use crate::api::is_deleting;
use crate::context::{Context, SecretMetadata};
use crate::watch::{Cache, Interests, Key, Next, Reconciler};

/// clusterctl reads no value. This one tells our label from a user's, which is never removed.
const OURS: &str = "caplv";

#[derive(Default)]
pub struct MoveLabeller;

pub fn has_our_label(secret: &SecretMetadata) -> bool {
    secret.labels().get(MOVE_LABEL).is_some_and(|value| value == OURS)
}

impl Reconciler for MoveLabeller {
    type Object = SecretMetadata;
    const NAME: &str = "move-label";

    fn cache(context: &Context) -> &Cache<SecretMetadata> {
        &context.caches.secrets
    }

    async fn reconcile(
        &mut self,
        secret: Arc<SecretMetadata>,
        context: &Arc<Context>,
        _: &Interests,
    ) -> kube::Result<Next> {
        let label = match context.secret_users.any_is_served(&Key::of(&*secret)) {
            _ if is_deleting(&*secret) => return Ok(None),
            Some(true) if !secret.labels().contains_key(MOVE_LABEL) => Some(OURS),
            // A move would take the Secret away from whoever else uses it.
            None if has_our_label(&secret) => None,
            _ => return Ok(None),
        };
        let patch = json!({"metadata": {"labels": {MOVE_LABEL: label}}});
        context.merge(Self::cache(context), &secret, patch).await.and(Ok(None))
    }
}
