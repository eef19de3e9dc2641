//! Every case of `tests/cases/` gets its verdict, with the same fields and words at each door.

use std::collections::BTreeMap;

use anyhow::ensure;
use caplv_lab::cases::{self, Case, Expected};
use caplv_lab::object::text;
use caplv_lab::prelude::*;
use caplv_lab::webhook::Webhook;
use futures::StreamExt;

use super::{store, validate, within};

/// Fields with their whole messages.
type Found = BTreeMap<String, String>;

#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    pub errors: Found,
    warnings: Found,
}

/// Runs `check` on every case, and reports all that fail.
pub async fn each_case(check: impl AsyncFn(&Case) -> Result<()>) -> Result<()> {
    let cases = cases::all()?;
    let faults = futures::stream::iter(&cases)
        .map(async |case| check(case).await.err().map(|error| format!("{}: {error:#}", case.name)));
    let faults: Vec<_> = faults.buffer_unordered(4).filter_map(async |fault| fault).collect().await;
    ensure!(faults.is_empty(), "{} of {} cases:\n{}", faults.len(), cases.len(), faults.join("\n"));
    Ok(())
}

fn bundle(case: &Case) -> Result<String> {
    let (mut objects, subject) = case.objects()?;
    objects.push(subject);
    Ok(serde_saphyr::to_string_multiple(&objects)?)
}

/// What `caplv validate` says of the object under test.
pub async fn by_command(case: &Case, namespace: &str) -> Result<Verdict> {
    let run = validate(&["-o", "json", "-n", namespace, "-"], bundle(case)?).await?;
    ensure!(run.code == Some((!case.errors.is_empty()).into()), "{}{}", run.stdout, run.stderr);
    let (_, subject) = case.objects()?;
    let mut verdict = Verdict::default();
    for finding in run.findings()?.iter().filter(|it| it["name"] == subject["metadata"]["name"]) {
        let is_error = finding["severity"] == "error";
        let found = if is_error { &mut verdict.errors } else { &mut verdict.warnings };
        let earlier =
            found.insert(text(finding, "/field")?.into(), text(finding, "/message")?.into());
        ensure!(earlier.is_none(), "a second finding for one field: {finding}");
    }
    Ok(verdict)
}

fn matches(found: &Found, expected: &Expected) -> bool {
    found.keys().eq(expected.keys())
        && found.values().zip(expected.values()).all(|(message, part)| message.contains(part))
}

fn ensure_hidden(case: &Case, output: &str) -> Result<()> {
    ensure!(case.hides.as_ref().is_none_or(|secret| !output.contains(secret)), "shown: {output}");
    Ok(())
}

#[tokio::test]
async fn the_command_gives_each_case_its_findings_and_no_others() -> Result<()> {
    each_case(async |case| {
        let verdict = by_command(case, "default").await?;
        let Verdict { errors, warnings } = &verdict;
        ensure!(matches(errors, &case.errors) && matches(warnings, &case.warnings), "{verdict:?}");
        match case.hides {
            Some(_) => ensure_hidden(case, &validate(&["-"], bundle(case)?).await?.stdout),
            None => Ok(()),
        }
    })
    .await
}

#[tokio::test]
async fn the_service_answers_as_the_command_does() -> Result<()> {
    let webhook = Webhook::start().await?;
    each_case(async |case| {
        let bundle = bundle(case)?;
        let (status, body) =
            webhook.connect().await?.post("/v1/validate", bundle.as_bytes()).await?;
        ensure!(status == if case.errors.is_empty() { 200 } else { 422 }, "{status}: {body}");
        let expected =
            json!({"findings": validate(&["-o", "json", "-"], bundle).await?.findings()?});
        ensure!(serde_json::from_str::<Value>(&body)? == expected, "{body}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn kubectl_prints_what_the_command_does() -> Result<()> {
    each_case(async |case| {
        let namespace = Namespace::empty().await?;
        let outcome = compare_with_kubectl(case, &namespace).await;
        namespace.close();
        outcome
    })
    .await
}

async fn compare_with_kubectl(case: &Case, namespace: &Namespace) -> Result<()> {
    let expected = by_command(case, &namespace.name).await?;
    let (others, subject) = case.objects()?;
    for other in others {
        store(namespace, other).await?;
    }
    let subject = serde_saphyr::to_string(&within(namespace, subject))?;
    let mut printed = String::new();
    // The webhook learns of the other objects a moment after they are stored.
    let agreed = eventually("kubectl to agree", async || {
        let reply = namespace.kubectl_with("apply --dry-run=server -f -", &subject).await?;
        printed = reply.stderr;
        let agrees = match case.by_schema {
            true => expected.errors.keys().all(|field| printed.contains(field)),
            false => read_kubectl(&printed) == expected,
        };
        Ok((agrees && reply.succeeded == expected.errors.is_empty()).then_some(()))
    });
    agreed.await.with_context(|| format!("expected {expected:?}, but it printed {printed}"))?;
    ensure_hidden(case, &printed)
}

fn read_kubectl(stderr: &str) -> Verdict {
    let mut verdict = Verdict::default();
    for line in stderr.lines() {
        let (found, finding) = match line.strip_prefix("Warning: ") {
            Some(warning) => (&mut verdict.warnings, warning),
            None => {
                let alone = line.split_once("\" is invalid: ").map(|(_, cause)| cause);
                (&mut verdict.errors, line.strip_prefix("* ").or(alone).unwrap_or(line))
            }
        };
        found.extend(
            finding.split_once(": ").map(|(field, message)| (field.into(), message.into())),
        );
    }
    verdict
}
