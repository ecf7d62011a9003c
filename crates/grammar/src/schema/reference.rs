//! `$ref`. Each target is written once for each syntax that it appears in.
//!
//! Targets are written where they are first met, as in XGrammar, since the order decides what a bare object means.
//! Only when the stack is already deep do they wait their turn, so that a chain may be of any length.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::keywords::Keyword;
use super::node::{Kind, Node};
use super::{Compiler, Form, Style, Syntax};
use crate::dialect::Dialect;
use crate::error::{Failure, Fault};
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

/// Past this depth a target waits, so the stack never holds more than this and one whole subschema.
const WAIT_DEPTH: usize = 24;

#[derive(Default)]
pub(super) struct Targets<'a> {
    rules: FxHashMap<(&'a str, Syntax, Form), ExprId>,
    first_syntaxes: FxHashMap<&'a str, Syntax>,
    waiting: Vec<Target<'a>>,
    /// The URIs that are known to lead to something other than a `$ref`.
    grounded: FxHashSet<&'a str>,
}

struct Target<'a> {
    rule: ExprId,
    schema: &'a Value,
    place: Place,
    syntax: Syntax,
    form: Form,
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn reference(&mut self, uri: &'a str, at: Place, syntax: Syntax, form: Form) -> Result<ExprId, Failure> {
        let rule = if !is_local(uri) {
            self.depart(at, Keyword::Ref, Departure::ExternalRef);
            self.write(&Node { place: at, kind: Kind::Any }, syntax, form)?
        } else {
            let syntax = self.target_syntax(uri, at, syntax);
            match self.targets.rules.get(&(uri, syntax, form)) {
                Some(&rule) => rule,
                None => self.target(uri, at, syntax, form)?,
            }
        };
        let place = self.builder.places.key(at, Keyword::Ref.name());
        Ok(self.builder.label(rule, place.with(Role::Reference)))
    }

    fn target_syntax(&mut self, uri: &'a str, at: Place, syntax: Syntax) -> Syntax {
        if self.options.style.outermost(true) != Syntax::Arguments {
            return syntax;
        }
        // From 0.2.6 on, the arguments themselves count as the first use of `#`.
        let is_root = uri == "#" && self.builder.dialect >= Dialect::V0_2_6;
        let first = *self.targets.first_syntaxes.entry(uri).or_insert(if is_root { Syntax::Arguments } else { syntax });
        // DeepSeek V4.1 writes a parameter's type with its value, and keeps those rules apart.
        let is_apart = self.options.style == Style::DeepSeek41 && syntax == Syntax::Parameter;
        if first != syntax && !is_apart && self.meet(Quirk::RefsKeepFirstSyntax, at, Keyword::Ref) {
            first
        } else {
            syntax
        }
    }

    fn target(&mut self, uri: &'a str, at: Place, syntax: Syntax, form: Form) -> Result<ExprId, Failure> {
        let schema = self.find(uri);
        let other = if self.builder.dialect.has(Quirk::UndecodedRefs) { Reading::Decoded } else { Reading::Verbatim };
        if schema.map(std::ptr::from_ref) != other.find(self.root, uri).map(std::ptr::from_ref) {
            self.meet(Quirk::UndecodedRefs, at, Keyword::Ref);
        }
        let schema =
            schema.ok_or_else(|| self.refuse(at, Keyword::Ref, &format!("names `{uri}`, which does not exist")))?;
        self.ground(uri, at)?;
        let place =
            self.reading().steps(uri).iter().fold(self.root_place, |place, step| self.builder.places.key(place, step));
        let name = uri.rsplit('/').next().filter(|&name| name != "#").unwrap_or("schema");
        let rule = self.builder.declare(name, place.with(Role::Part));
        self.targets.rules.insert((uri, syntax, form), rule);
        let target = Target { rule, schema, place, syntax, form };
        if self.builder.depth() < WAIT_DEPTH {
            self.define(target)?;
        } else {
            self.targets.waiting.push(target);
        }
        Ok(rule)
    }

    pub(super) fn define_waiting(&mut self) -> Result<(), Failure> {
        while let Some(target) = self.targets.waiting.pop() {
            self.define(target)?;
        }
        Ok(())
    }

    fn define(&mut self, Target { rule, schema, place, syntax, form }: Target<'a>) -> Result<(), Failure> {
        let depth = self.builder.restart_depth();
        let node = self.read(schema, place)?;
        self.close_later_bares(&node, syntax);
        let is_root = place == self.root_place && !self.options.embedded;
        let outer = std::mem::replace(&mut self.in_nested_root, is_root);
        let body = self.write_closed(&node, syntax, form)?;
        self.in_nested_root = outer;
        if is_root {
            self.builder.assert_end(rule);
        }
        self.builder.define(rule, body);
        self.builder.resume_depth(depth);
        Ok(())
    }

    pub(super) fn find(&self, uri: &str) -> Option<&'a Value> {
        self.reading().find(self.root, uri)
    }

    fn reading(&self) -> Reading {
        if self.builder.dialect.has(Quirk::UndecodedRefs) { Reading::Verbatim } else { Reading::Decoded }
    }

    /// Refuses a `$ref` that leads only to other `$ref`s.
    fn ground(&mut self, first: &'a str, at: Place) -> Result<(), Failure> {
        let mut chain = FxHashSet::default();
        let mut next = Some(first);
        while let Some(uri) = next.filter(|uri| !self.targets.grounded.contains(uri)) {
            if chain.contains(uri) && self.builder.dialect < Dialect::V0_2_9 {
                return Err(self.builder.error(at, Fault::not_modelled("a `$ref` that leads only back to itself")));
            }
            if !chain.insert(uri) {
                return Err(self.refuse(at, Keyword::Ref, &format!("is circular: `{uri}` leads only back to itself")));
            }
            next = self.find(uri).and_then(|target| target.get("$ref")?.as_str());
        }
        self.targets.grounded.extend(chain);
        Ok(())
    }
}

fn is_local(uri: &str) -> bool {
    uri == "#" || uri.starts_with("#/")
}

/// XGrammar's own reading of a `$ref`, which is not JSON Schema's: only a pointer from the document's root is followed,
/// and `$id` and anchors mean nothing.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// The pointer is percent-decoded before it is split, and a `~` that starts no escape stands for itself.
    Decoded,
    /// See [`Quirk::UndecodedRefs`]. Empty steps are skipped.
    Verbatim,
}

impl Reading {
    fn find<'a>(self, root: &'a Value, uri: &str) -> Option<&'a Value> {
        if !is_local(uri) {
            return None;
        }
        self.steps(uri).iter().try_fold(root, |value, step| match value {
            Value::Array(items) if self == Reading::Decoded => {
                items.get(step.parse::<usize>().ok().filter(|index| index.to_string() == *step)?)
            }
            _ => value.get(&**step),
        })
    }

    fn steps(self, uri: &str) -> Vec<Cow<'_, str>> {
        let written = uri.split('/').skip(1).map(Cow::from);
        match self {
            Reading::Verbatim => written.filter(|step| !step.is_empty()).collect(),
            Reading::Decoded if !uri.contains(['%', '~']) => written.collect(),
            Reading::Decoded => {
                let decoded = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
                decoded.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~").into()).collect()
            }
        }
    }
}
