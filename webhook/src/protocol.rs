//! The parts of `admission.k8s.io/v1` that we read and write.
//!
//! kube's own review types build every object as a tree, managed fields and all. These skip what
//! no rule reads.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caplv_crds::defaults::Add;
use caplv_crds::{Findings, Kind, keys};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::body::{Refusal, refusal};
use crate::metrics::Verdict;

/// Far above any real object. A parsed value can take a hundred times the bytes of its text.
const MOST_VALUES: usize = 50_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Request<'a> {
    pub uid: String,
    pub kind: GroupKind,
    #[serde(borrow)]
    pub object: Option<Object<'a>>,
    #[serde(borrow)]
    pub old_object: Option<Object<'a>>,
    dry_run: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct GroupKind {
    pub kind: String,
}

#[derive(Deserialize)]
pub(crate) struct Object<'a> {
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Metadata {
    pub name: Option<String>,
    namespace: Option<String>,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<Annotations>,
    pub finalizers: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "topology.cluster.x-k8s.io/dry-run")]
    topology_dry_run: Option<IgnoredAny>,
}

impl<'a> Request<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Review<'a> {
            #[serde(borrow)]
            request: Request<'a>,
        }
        if body.len() > MOST_VALUES && count_values(body) > MOST_VALUES {
            let message = format!("the review holds more than {MOST_VALUES} values");
            return Err(refusal(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        serde_json::from_slice(body).map(|review: Review<'_>| review.request).map_err(malformed)
    }

    /// The annotation alone is not enough, since anyone can store it.
    pub fn is_topology_dry_run(&self) -> bool {
        let annotations = self.object.as_ref().and_then(|it| it.metadata.annotations.as_ref());
        self.dry_run == Some(true) && annotations.is_some_and(|it| it.topology_dry_run.is_some())
    }
}

/// Counts the brackets and commas outside strings.
fn count_values(json: &[u8]) -> usize {
    let (mut in_string, mut escaped) = (false, false);
    let starts_value = |byte: &&u8| {
        in_string ^= **byte == b'"' && !escaped;
        escaped = **byte == b'\\' && !escaped;
        !in_string && matches!(byte, b'{' | b'[' | b',')
    };
    json.iter().filter(starts_value).count()
}

/// Says where, and not what: serde's message would quote the value.
fn malformed(error: serde_json::Error) -> Refusal {
    let fault = if error.is_data() { "a missing or wrongly typed field" } else { "invalid JSON" };
    let (line, column) = (error.line(), error.column());
    let message = format!("not an AdmissionReview: {fault} at line {line}, column {column}");
    refusal(StatusCode::BAD_REQUEST, message)
}

impl Object<'_> {
    pub fn spec<T: for<'de> Deserialize<'de>>(&self) -> Result<T, Refusal> {
        serde_json::from_str(self.spec.map_or("{}", RawValue::get)).map_err(malformed)
    }

    pub fn to_kind<K: Kind>(&self) -> Result<K, Refusal> {
        let mut object = K::default();
        *object.spec_mut() = self.spec()?;
        let metadata = object.meta_mut();
        let Metadata { name, namespace, labels, .. } = &self.metadata;
        (metadata.name, metadata.namespace) = (name.clone(), namespace.clone());
        metadata.labels = labels.clone();
        Ok(object)
    }

    pub fn has_spec(&self) -> bool {
        self.spec.is_some()
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Response {
    uid: String,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reply {
    api_version: &'static str,
    kind: &'static str,
    response: Response,
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response }
    }
}

/// What a reply repeats of its request.
pub(crate) struct Heading {
    pub uid: String,
    pub kind: String,
    pub name: String,
}

impl Reply {
    pub fn patched(uid: String, patch: &[Add]) -> Self {
        let patch = serde_json::to_vec(patch).ok().filter(|_| !patch.is_empty());
        Self::from(Response {
            uid,
            allowed: true,
            patch_type: patch.is_some().then_some("JSONPatch"),
            patch: patch.map(|json| BASE64_STANDARD.encode(json)),
            ..Response::default()
        })
    }

    /// kubectl prints the causes and drops the message; other clients do the opposite.
    pub fn decided(Heading { uid, kind, name }: Heading, findings: Findings) -> Self {
        let warnings = findings.warnings().map(ToString::to_string).collect();
        let errors = findings.into_errors();
        let status = errors.has_errors().then(|| {
            let causes = errors.iter().map(|error| {
                json!({"reason": "FieldValueInvalid", "field": error.field, "message": error.message})
            });
            json!({
                "code": 422,
                "reason": "Invalid",
                "message": format!("{kind} {name:?} is invalid: {errors}"),
                "details": {
                    "group": keys::GROUP,
                    "kind": kind,
                    "name": name,
                    "causes": Value::from_iter(causes),
                },
            })
        });
        Response { uid, allowed: status.is_none(), status, warnings, ..Response::default() }.into()
    }

    pub fn verdict(&self) -> Verdict {
        match &self.response.status {
            None if self.response.warnings.is_empty() => Verdict::Admitted,
            None => Verdict::Warned,
            Some(status) if status["reason"] == "Invalid" => Verdict::Refused,
            Some(_) => Verdict::Undecided,
        }
    }

    /// No verdict: the client should try again.
    pub fn undecided(uid: String, message: &str) -> Self {
        let status = json!({"code": 503, "reason": "ServiceUnavailable", "message": message});
        Response { uid, status: Some(status), ..Response::default() }.into()
    }
}
