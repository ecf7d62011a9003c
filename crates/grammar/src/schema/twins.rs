//! [`Quirk::MistakenTwins`]: XGrammar reads a subschema only once, and before 0.2.9 it knew one by a summary that left
//! out the order of keys, and every key that is named like an annotation, even among `properties`.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Compiler;
use super::keywords::{ANNOTATIONS, Types};
use super::node::Node;
use crate::error::Failure;
use crate::limits::MAX_DEPTH;
use crate::origin::Place;
use crate::quirk::Quirk;

/// Keywords whose keys are names.
const MAPS: [&str; 2] = ["properties", "patternProperties"];

#[derive(Default)]
pub(super) struct Twins<'a> {
    /// The subschema that was read for each summary.
    read: FxHashMap<u64, (&'a Value, Place)>,
    /// What each subschema was taken for when it was first met, by its address. A later reading must not differ.
    taken_for: FxHashMap<*const Value, Option<(&'a Value, Place)>>,
    digests: FxHashMap<*const Value, Digest>,
}

#[derive(Clone, Copy)]
struct Digest {
    /// What XGrammar knows a subschema by.
    summary: u64,
    /// Also tells apart those that it mistakes for each other.
    meaning: u64,
}

impl<'a> Compiler<'a, '_> {
    /// Reads a subschema, or the earlier one that XGrammar takes it for.
    pub(super) fn read_or_twin(
        &mut self,
        schema: &'a Value,
        place: Place,
        assumed: Types,
    ) -> Result<Node<'a>, Failure> {
        let Digest { summary, meaning } = self.twins.digest(schema, 0);
        let earlier = self.twins.read.get(&summary).copied();
        let twin = *self.twins.taken_for.entry(schema).or_insert(earlier);
        match twin.filter(|(twin, _)| self.twins.digest(twin, 0).meaning != meaning) {
            Some((twin, twin_place)) => {
                self.builder.meet(Quirk::MistakenTwins, place);
                Ok(Node { place, ..self.read_itself(twin, twin_place, assumed)? })
            }
            None => {
                let node = self.read_itself(schema, place, assumed)?;
                if earlier.is_none() {
                    self.twins.read.insert(summary, (schema, place));
                }
                Ok(node)
            }
        }
    }
}

impl Twins<'_> {
    fn digest(&mut self, value: &Value, depth: usize) -> Digest {
        if let Some(&known) = self.digests.get(&std::ptr::from_ref(value)) {
            return known;
        }
        let [mut summary, mut meaning] = [(); 2].map(|()| DefaultHasher::new());
        value.is_array().hash(&mut summary);
        match value {
            // Nothing that deep is read, so it only has to be unlike any other.
            _ if depth > 2 * MAX_DEPTH + 2 => std::ptr::from_ref(value).hash(&mut summary),
            Value::Array(items) => {
                for item in items {
                    let item = self.digest(item, depth + 1);
                    item.summary.hash(&mut summary);
                    item.meaning.hash(&mut meaning);
                }
            }
            Value::Object(members) => {
                let mut kept = Vec::from_iter(members.iter().filter(|(key, _)| !ANNOTATIONS.contains(&key.as_str())));
                kept.sort_unstable_by_key(|&(key, _)| key);
                for (key, member) in kept {
                    (key, self.digest(member, depth + 1).summary).hash(&mut summary);
                    (key, self.meaning_of_keyword(key, member, depth + 1)).hash(&mut meaning);
                }
            }
            scalar => scalar.to_string().hash(&mut summary),
        }
        summary.finish().hash(&mut meaning);
        let digest = Digest { summary: summary.finish(), meaning: meaning.finish() };
        self.digests.insert(value, digest);
        digest
    }

    fn meaning_of_keyword(&mut self, keyword: &str, value: &Value, depth: usize) -> u64 {
        let mut meaning = DefaultHasher::new();
        match value {
            Value::Object(schemas) if MAPS.contains(&keyword) => {
                schemas
                    .iter()
                    .for_each(|(name, schema)| (name, self.digest(schema, depth + 1).meaning).hash(&mut meaning));
            }
            _ if matches!(keyword, "const" | "enum") => value.to_string().hash(&mut meaning),
            _ => return self.digest(value, depth).meaning,
        }
        meaning.finish()
    }
}
