//! Where a `$ref` leads, within one document.
//!
//! `referencing` resolves the URIs. Its registry is not used: that gives a target's value but not its place, which is
//! what a finding needs, and it carries every metaschema.

use std::sync::{Arc, OnceLock};

use percent_encoding::percent_decode_str;
use referencing::{Uri, uri};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::{pointer, subschemas};

/// Resolves the references of one schema. Clones share what has been learnt about it.
#[derive(Clone, Debug)]
pub struct References<'a> {
    root: &'a Value,
    index: SharedIndex,
}

pub(crate) type SharedIndex = Arc<OnceLock<Index>>;

/// The subschema that a reference leads to.
#[derive(Clone, Debug, PartialEq)]
pub struct Referent<'a> {
    /// Its place in the root.
    pub pointer: String,
    pub schema: &'a Value,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self::with_index(root, SharedIndex::default())
    }

    pub(crate) fn with_index(root: &'a Value, index: SharedIndex) -> Self {
        Self { root, index }
    }

    pub fn root(&self) -> &'a Value {
        self.root
    }

    /// Where the `$ref` of `schema` leads. `schema` is a part of the root; a copy is taken to stand at the top.
    pub fn follow(&self, schema: &Value) -> Option<Referent<'a>> {
        self.resolve(schema, schema.get("$ref")?.as_str()?)
    }

    /// Where `reference` leads if `from` holds it: by pointer, by anchor or by `$id`. Nothing is fetched.
    pub fn resolve(&self, from: &Value, reference: &str) -> Option<Referent<'a>> {
        let index = self.index.get_or_init(|| Index::new(self.root));
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let own = index.scopes.get(&address_of(from)).copied().unwrap_or(0);
        let resource = match address {
            "" => own,
            _ => *index.by_uri.get(uri::resolve_against(&index.resources[own].uri.borrow(), address).ok()?.as_str())?,
        };
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let at = |pointer: String| Some(Referent { schema: self.root.pointer(&pointer)?, pointer });
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return at(index.anchors.get(&(resource, fragment.into_owned()))?.clone());
        }
        // Many write draft 4's `id` as a mere label, and go on pointing from the top of the document.
        let Resource { pointer, is_draft_4, .. } = &index.resources[resource];
        at(format!("{pointer}{fragment}")).or_else(|| at(fragment.into()).filter(|_| *is_draft_4 && address.is_empty()))
    }
}

/// The names that a document gives to its parts.
#[derive(Debug, Default)]
pub(crate) struct Index {
    /// The root, and each subschema with an `$id` of its own.
    resources: Vec<Resource>,
    by_uri: FxHashMap<String, usize>,
    /// The pointer for each resource's anchors.
    anchors: FxHashMap<(usize, String), String>,
    /// The resource around each subschema, by the subschema's address, unless that is the root.
    scopes: FxHashMap<usize, usize>,
}

#[derive(Debug)]
struct Resource {
    uri: Uri<String>,
    pointer: String,
    is_draft_4: bool,
}

impl Index {
    fn new(root: &Value) -> Self {
        let unnamed = uri::from_str("").expect("the empty reference is well-formed");
        let is_draft_4 = |schema: &Value| schema["$schema"].as_str().map(|dialect| dialect.contains("/draft-04/"));
        let top = Resource { uri: unnamed, pointer: String::new(), is_draft_4: is_draft_4(root) == Some(true) };
        let mut index = Self { resources: vec![top], ..Self::default() };
        // Before 2019-09, everything beside a `$ref` is ignored, an id too.
        let ignores_siblings = root["$schema"].as_str().is_some_and(|dialect| dialect.contains("/draft-0"));
        let mut enclosing = vec![0];
        for (at, schema) in subschemas(root) {
            while enclosing.pop_if(|inner| !pointer::is_within(&at, &index.resources[*inner].pointer)).is_some() {}
            let mut scope = enclosing[enclosing.len() - 1];
            let is_draft_4 = is_draft_4(schema).unwrap_or(index.resources[scope].is_draft_4);
            let id = schema[if is_draft_4 { "id" } else { "$id" }].as_str();
            let id = id.filter(|_| !ignores_siblings || schema.get("$ref").is_none());
            let (address, old_anchor) = id.map_or(("", ""), |id| id.split_once('#').unwrap_or((id, "")));
            if !address.is_empty()
                && let Ok(uri) = uri::resolve_against(&index.resources[scope].uri.borrow(), address)
            {
                scope = index.add(Resource { uri, pointer: at.clone(), is_draft_4 });
                enclosing.push(scope);
            }
            let anchors = [schema["$anchor"].as_str(), schema["$dynamicAnchor"].as_str(), Some(old_anchor)];
            for name in anchors.into_iter().flatten().filter(|name| !name.is_empty()) {
                index.anchors.entry((scope, name.to_owned())).or_insert_with(|| at.clone());
            }
            if scope != 0 {
                index.scopes.insert(address_of(schema), scope);
            }
        }
        index
    }

    /// A root that names itself replaces the unnamed one.
    fn add(&mut self, resource: Resource) -> usize {
        if resource.pointer.is_empty() {
            self.resources.clear();
        }
        let number = self.resources.len();
        self.by_uri.entry(resource.uri.as_str().to_owned()).or_insert(number);
        self.resources.push(resource);
        number
    }
}

fn address_of(schema: &Value) -> usize {
    std::ptr::from_ref(schema).addr()
}
