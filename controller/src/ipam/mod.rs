//! Addresses from pools, by Cluster API's IPAM contract: we make a claim, and the pool's provider
//! answers it with an address. A claim's name derives from its holder, so no status records it.

mod endpoint;
mod objects;

use std::sync::Arc;

use caplv_crds::ip_pool::IpPoolRef;
use caplv_crds::keys::{CLUSTER_NAME_LABEL, WATCH_FILTER_LABEL};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Resource, ResourceExt};

pub use endpoint::claim_endpoint;
use objects::ClaimSpec;
pub use objects::{Address, Claim};

use crate::api::is_deleting;
use crate::condition::{self, READY};
use crate::context::Context;
use crate::identity::derived_uuid;
use crate::text::shorten;
use crate::watch::{Interests, Key, Topic};

/// Leaves room for the rest of a claim's name, and for a provider's own suffix.
const READABLE_LENGTH: usize = 160;

/// `identity` tells the holder from an earlier one of its name, whose claim may still be there.
pub fn claim_key(holder: &Key, purpose: &str, identity: &str) -> Key {
    let readable = shorten(&holder.name, READABLE_LENGTH);
    let readable = readable.trim_end_matches(['.', '-']);
    let (mark, ..) = derived_uuid(&[&holder.name, identity]).as_fields();
    holder.sibling(&format!("{readable}-{purpose}-{mark:08x}"))
}

/// A claim of `holder`. While `keeper` lasts, the garbage collector leaves the claim alone, even
/// if the holder is deleted in the foreground or by force.
pub fn new_claim(
    key: &Key,
    pool: &IpPoolRef,
    cluster: &str,
    holder: &impl Resource<DynamicType = ()>,
    keeper: &impl Resource<DynamicType = ()>,
) -> Claim {
    let spec = ClaimSpec { cluster_name: cluster.into(), pool_ref: pool.clone() };
    let mut claim = Claim::new(&key.name, spec);
    claim.metadata.namespace = Some(key.namespace.to_string());
    claim.labels_mut().insert(CLUSTER_NAME_LABEL.into(), cluster.into());
    if let Some(filter) = holder.labels().get(WATCH_FILTER_LABEL) {
        claim.labels_mut().insert(WATCH_FILTER_LABEL.into(), filter.clone());
    }
    let controller = holder
        .controller_owner_ref(&())
        .map(|owner| OwnerReference { block_owner_deletion: Some(true), ..owner });
    claim.owner_references_mut().extend(controller.into_iter().chain(keeper.owner_ref(&())));
    claim
}

/// Makes the claim if it is not there. Gives its address, or what it is waiting for.
pub async fn obtain(
    context: &Context,
    interests: &Interests,
    wanted: Claim,
) -> kube::Result<Result<Arc<Address>, String>> {
    let key = Key::of(&wanted);
    interests.add(Topic::Claim(key.clone()));
    let IpPoolRef { kind, name: pool, .. } = &wanted.spec.pool_ref;
    let unanswered = format!("{kind} {pool} has not answered IPAddressClaim {}", key.name);
    let Some(claim) = context.caches.claims.get(&key) else {
        return match context
            .throttle
            .send(claims(context, &key).create(&Default::default(), &wanted))
            .await
        {
            Ok(_) => Ok(Err(unanswered)),
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(Err(unanswered)),
            Err(error) => Err(error),
        };
    };
    if is_deleting(&*claim) {
        return Ok(Err(format!("IPAddressClaim {} is being deleted", key.name)));
    }
    Ok(answer(context, &claim).ok_or_else(|| {
        let ready = claim.status.as_ref().and_then(|it| condition::find(&it.conditions, READY));
        match ready.filter(|ready| ready.status == "False") {
            Some(ready) => format!("{unanswered} ({}): {}", ready.reason, ready.message),
            None => format!("{unanswered}; check that the pool exists and has a free address"),
        }
    }))
}

/// The address that a claim was given earlier. It makes no claim, which would get another address.
pub fn held(context: &Context, interests: &Interests, key: &Key) -> Option<Arc<Address>> {
    interests.add(Topic::Claim(key.clone()));
    let claim = context.caches.claims.get(key)?;
    // A move drops the claim's status, and only its provider writes that again.
    answer(context, &claim).or_else(|| {
        let answers = context.caches.addresses.filter(|_, address| address.claim() == *key);
        answers.into_iter().min_by_key(|address| address.name_any())
    })
}

/// Does not wait for the provider, which may be gone.
pub async fn release(context: &Context, key: &Key) -> kube::Result<()> {
    context
        .throttle
        .send(claims(context, key).delete_opt(&key.name, &Default::default()))
        .await
        .map(drop)
}

fn answer(context: &Context, claim: &Claim) -> Option<Arc<Address>> {
    let (key, name) = (Key::of(claim), &claim.status.as_ref()?.address_ref.as_ref()?.name);
    let address = context.caches.addresses.get(&key.sibling(name))?;
    (address.claim() == key).then_some(address)
}

fn claims(context: &Context, key: &Key) -> Api<Claim> {
    Api::namespaced(context.client.clone(), &key.namespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_s_name_is_valid_wherever_the_holder_s_is_cut() {
        for dot in READABLE_LENGTH - 2..READABLE_LENGTH + 2 {
            let holder = Key::new("team", &format!("{}.{}", "a".repeat(dot), "b".repeat(90)));
            let claim = claim_key(&holder, "net0-0", "identity");
            assert_eq!(caplv_crds::value::name::object(&claim.name), Ok(claim.name.to_string()));
        }
    }
}
