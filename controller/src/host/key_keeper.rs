//! Takes the finalizer off a key's Secret when no machine's deletion can need that key.

use std::sync::Arc;

use caplv_crds::keys::HOST_FINALIZER;
use caplv_crds::{Kind, LibvirtHost};

use crate::api::{has_finalizer, is_deleting};
use crate::context::{Context, SecretMetadata};
use crate::watch::{Cache, Interests, Key, Next, Reconciler, Topic};

#[derive(Default)]
pub struct KeyKeeper;

impl Reconciler for KeyKeeper {
    type Object = SecretMetadata;
    const NAME: &str = "key";

    fn cache(context: &Context) -> &Cache<SecretMetadata> {
        &context.caches.secrets
    }

    async fn reconcile(
        &mut self,
        secret: Arc<SecretMetadata>,
        context: &Arc<Context>,
        interests: &Interests,
    ) -> kube::Result<Next> {
        if !has_finalizer(&*secret, HOST_FINALIZER) {
            return Ok(None);
        }
        let key = Key::of(&*secret);
        let uses_it = |host: &LibvirtHost| host.secret_names().contains(&&*key.name);
        // One host that needs the key is reason enough, so only that one is followed.
        let needed = context.secret_users.of::<LibvirtHost>(&key).into_iter().any(|host| {
            interests.add(Topic::Host(host.clone()));
            if is_deleting(&*secret) {
                interests.add(Topic::Tenants(host.clone()));
            }
            let still_uses_it = context.caches.hosts.get(&host).is_some_and(|host| uses_it(&host));
            still_uses_it && (!is_deleting(&*secret) || context.ledger.lock().has_placed(&host))
        });
        if !needed {
            context.set_finalizer(Self::cache(context), secret, HOST_FINALIZER, false).await?;
        }
        Ok(None)
    }
}
