//! Labels each Secret that one of our objects names, so that `clusterctl move` takes it along.
//! An owner reference would do that too, but would have a user's key garbage-collected.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use caplv_crds::Kind;
use caplv_crds::keys::MOVE_LABEL;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;

use crate::api::is_deleting;
use crate::context::{Context, SecretMetadata};
use crate::watch::{Cache, Change, Interests, Key, Next, Reconciler, Workers};

/// clusterctl reads no value. This one tells our label from a user's, which is never removed.
const OURS: &str = "caplv";

/// For each Secret, the objects that name it, and whether this controller serves each.
#[derive(Default)]
pub struct SecretUsers(Mutex<HashMap<Key, HashMap<User, bool>>>);

/// An object's kind and name.
type User = (String, String);

impl SecretUsers {
    /// The objects of one kind that name this Secret.
    pub fn of<K: Kind>(&self, secret: &Key) -> Vec<Key> {
        let secrets = self.0.lock();
        let users = secrets.get(secret).into_iter().flat_map(HashMap::keys);
        let of_kind = users.filter(|(kind, _)| *kind == K::kind(&()));
        of_kind.map(|(_, name)| Key::new(&secret.namespace, name)).collect()
    }
}

#[derive(Default)]
pub struct MoveLabeller;

impl Workers<MoveLabeller> {
    pub fn user_changed<K: Kind>(self: &Arc<Self>, context: &Context, change: &Change<K>) {
        if !change.touches(|user| (user.secret_names(), context.serves(user))) {
            return;
        }
        let user = (K::kind(&()).into_owned(), change.key.name.to_string());
        let named = change.new.map(Kind::secret_names).unwrap_or_default();
        let served = change.new.is_some_and(|user| context.serves(user));
        for name in change.versions().flat_map(Kind::secret_names).collect::<BTreeSet<_>>() {
            let secret = Key::new(&change.key.namespace, name);
            let mut secrets = context.secret_users.0.lock();
            let users = secrets.entry(secret.clone()).or_default();
            if named.contains(&name) {
                users.insert(user.clone(), served);
            } else if users.remove(&user).is_some() && users.is_empty() {
                secrets.remove(&secret);
            }
            drop(secrets);
            self.wake(&secret);
        }
    }

    pub fn secret_changed(self: &Arc<Self>, context: &Context, change: &Change<SecretMetadata>) {
        let is_used = context.secret_users.0.lock().contains_key(change.key);
        if is_used || change.versions().any(has_our_label) {
            self.wake(change.key);
        }
    }
}

fn has_our_label(secret: &SecretMetadata) -> bool {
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
        let has_served_user = (context.secret_users.0.lock().get(&Key::of(&*secret)))
            .map(|users| users.values().any(|served| *served));
        let label = match has_served_user {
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
