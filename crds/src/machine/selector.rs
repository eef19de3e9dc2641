//! Which hosts a machine may be placed on.

use std::collections::BTreeMap;

use kube::core::{Expression, Selector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::At;
use crate::value::label;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSelectorSpec {
    /// Labels that the host must have.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements, all of which must hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub match_expressions: Vec<RequirementSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct RequirementSpec {
    /// The label's key.
    pub key: String,
    /// In, NotIn, Exists or DoesNotExist.
    pub operator: Operator,
    /// The values for In and NotIn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    #[default]
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl HostSelectorSpec {
    pub(super) fn parse(&self, at: At<'_>) -> Selector {
        let labels = at.field("matchLabels");
        let equalities = self.match_labels.iter().filter_map(|(key, value)| {
            let at = labels.key(key);
            let (key, value) = (at.check(label::key(key)), at.check(label::value(value)));
            Some(Expression::Equal(key?, value?))
        });
        let mut selector: Selector = equalities.collect();
        selector.extend(
            at.field("matchExpressions").each(&self.match_expressions, RequirementSpec::parse),
        );
        selector
    }
}

impl RequirementSpec {
    fn parse(&self, at: At<'_>) -> Option<Expression> {
        let key = at.field("key").check(label::key(&self.key));
        let (at, operator) = (at.field("values"), self.operator);
        let values = at.each(&self.values, |value, at| at.check(label::value(value)));
        let values = values.into_iter().collect();
        match (operator, self.values.is_empty()) {
            (Operator::In, false) => Some(Expression::In(key?, values)),
            (Operator::NotIn, false) => Some(Expression::NotIn(key?, values)),
            (Operator::Exists, true) => Some(Expression::Exists(key?)),
            (Operator::DoesNotExist, true) => Some(Expression::DoesNotExist(key?)),
            (_, true) => at.check(Err(format!("is required with {operator:?}; list at least one"))),
            (_, false) => at.check(Err(format!("has no effect with {operator:?}; remove it"))),
        }
    }
}
