//! Holds the shipped RBAC against the API server's record of what caplv asked for.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use caplv_lab::install::shipped;
use caplv_lab::object::text;
use caplv_lab::pod::{items, words};
use caplv_lab::prelude::*;

/// An account, a group, a resource and a verb.
type Right = [String; 4];

/// Every right was needed, none is given twice, and none was lacking.
pub async fn check(audit_log: &Path) -> Result<()> {
    let listed = granted(&shipped().await?)?;
    let granted = BTreeSet::from_iter(listed.iter().cloned());
    assert_eq!(granted.len(), listed.len(), "a right is given twice: {listed:?}");
    // The Lease is renewed only every few seconds.
    let all_used = async || Ok(needed(audit_log)?.is_superset(&granted).then_some(()));
    eventually("every right to be used", all_used).await.ok();
    let needed = needed(audit_log)?;
    let (spare, lacking) = (&granted - &needed, &needed - &granted);
    assert!(spare.is_empty() && lacking.is_empty(), "spare: {spare:?}\nlacking: {lacking:?}");
    Ok(())
}

fn granted(objects: &[Value]) -> Result<Vec<Right>> {
    let mut rights = Vec::new();
    for binding in objects.iter().filter(|object| object["roleRef"].is_object()) {
        let named = &binding["roleRef"];
        let is_named =
            |it: &&Value| it["kind"] == named["kind"] && it["metadata"]["name"] == named["name"];
        let role = objects.iter().find(is_named).context("a binding has no role")?;
        for (subject, rule) in items(&binding["subjects"])
            .flat_map(|subject| items(&role["rules"]).map(move |rule| (subject, rule)))
        {
            let account = text(subject, "/name")?;
            for group in words(&rule["apiGroups"]) {
                for resource in words(&rule["resources"]) {
                    let right = |verb| [account, group, resource, verb].map(String::from);
                    rights.extend(words(&rule["verbs"]).map(right));
                }
            }
        }
    }
    Ok(rights)
}

fn needed(audit_log: &Path) -> Result<BTreeSet<Right>> {
    let mut rights = BTreeSet::new();
    // The last line may be half written.
    for line in fs::read_to_string(audit_log)?.split_inclusive('\n').filter(|it| it.ends_with('\n'))
    {
        let event: Value = serde_json::from_str(line)?;
        let account = text(&event, "/user/username")?.rsplit(':').next().unwrap_or_default();
        let mut need = |group: &str, resource: String, verb: &str| {
            rights.insert([account.into(), group.into(), resource, verb.into()])
        };
        let field = |name: &str| event["objectRef"][name].as_str();
        let resource = [field("resource"), field("subresource")].into_iter().flatten();
        let resource = resource.collect::<Vec<_>>().join("/");
        need(field("apiGroup").unwrap_or_default(), resource, text(&event, "/verb")?);
        // OwnerReferencesPermissionEnforcement checks this right, with no audit event of its own.
        for owner in items(&event["requestObject"]["metadata"]["ownerReferences"]) {
            if owner["blockOwnerDeletion"] == true {
                let group = text(owner, "/apiVersion")?.split('/').next().unwrap_or_default();
                need(
                    group,
                    format!("{}s/finalizers", text(owner, "/kind")?.to_lowercase()),
                    "update",
                );
            }
        }
    }
    Ok(rights)
}
