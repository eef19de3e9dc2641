//! A YAML value with its line. An alias shares its anchor's node, and is never expanded in memory
//! until the weight of the whole is known.

use std::borrow::Cow;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::scalar;
use crate::finding::At;

/// Roughly the bytes that one value takes as JSON in memory, beside its text.
const VALUE_WEIGHT: usize = 64;

#[derive(Clone)]
pub(super) struct Node<'a> {
    pub line: usize,
    pub content: Content<'a>,
}

#[derive(Clone)]
pub(super) enum Content<'a> {
    /// A scalar without quotes, whose type depends on its spelling.
    Plain(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Rc<[Node<'a>]>),
    Map(Rc<[Member<'a>]>),
}

#[derive(Clone)]
pub(super) struct Member<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Plain(text) | Content::Text(text) => Some(text),
            Content::List(_) | Content::Map(_) => None,
        }
    }

    /// Of this value alone, without what it holds.
    pub fn weight(&self) -> usize {
        VALUE_WEIGHT + self.text().map_or(0, str::len)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Plain(text) if scalar::resolve(text).is_null())
    }

    /// The value that counts: the last of its name, or else a merged one.
    pub fn get(&self, name: &str) -> Option<&Node<'a>> {
        let Content::Map(members) = &self.content else { return None };
        let own = members.iter().rfind(|member| member.key.text() == Some(name));
        let merged = || members.iter().flat_map(Member::merged).find_map(|map| map.get(name));
        own.map(|member| &member.value).or_else(merged)
    }

    /// The JSON that kubectl would send, or `None` if that weighs more than `budget`.
    pub fn to_json(&self, budget: &mut usize, at: At<'_>) -> Option<Value> {
        *budget = budget.checked_sub(self.weight())?;
        Some(match &self.content {
            Content::Plain(text) => scalar::resolve(text),
            Content::Text(text) => Value::String(text.to_string()),
            Content::List(items) => {
                let items = items.iter().enumerate();
                items.map(|(i, item)| item.to_json(budget, at.index(i))).collect::<Option<_>>()?
            }
            Content::Map(members) => Value::Object(map_to_json(members, budget, at)?),
        })
    }
}

fn map_to_json(
    members: &[Member<'_>],
    budget: &mut usize,
    at: At<'_>,
) -> Option<Map<String, Value>> {
    let mut map = Map::new();
    for Member { key, value } in members.iter().filter(|member| !member.merges()) {
        *budget = budget.checked_sub(key.weight())?;
        let name = key.text().unwrap_or_default();
        if map.insert(name.into(), value.to_json(budget, at.field(name))?).is_some() {
            at.field(name).warn("is given twice, and only this one counts; remove the other");
        }
    }
    for merged in members.iter().flat_map(Member::merged) {
        if let Value::Object(merged) = merged.to_json(budget, at)? {
            for (name, value) in merged {
                map.entry(name).or_insert(value);
            }
        }
    }
    Some(map)
}

impl<'a> Member<'a> {
    pub fn merges(&self) -> bool {
        matches!(&self.key.content, Content::Plain(key) if key == "<<")
    }

    /// The maps that a `<<` member brings in.
    pub fn merged(&self) -> &[Node<'a>] {
        match &self.value.content {
            _ if !self.merges() => &[],
            Content::List(maps) => maps,
            _ => std::slice::from_ref(&self.value),
        }
    }
}
