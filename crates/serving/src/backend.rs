//! vLLM's choice between XGrammar, guidance and Outlines.

use serde_json::Value;

use crate::json::containers;
use crate::{Anchors, Backend, BackendSetting, Cause, Constraint, Reason, Tool};

pub(crate) const BACKEND_FLAG: &str = "--structured-outputs-config.backend";
const SCHEMA_DEPTH: usize = 64;
const TAG_DEPTH: usize = 80;
const XGRAMMAR_FORMATS: [&str; 14] = [
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "json-pointer",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

/// Says whether a backend compiles a constraint, which some of vLLM's decisions turn on.
pub trait Compilers {
    fn xgrammar(&mut self, constraint: &Constraint) -> Result<(), CompileFailure>;
    fn guidance(&mut self, constraint: &Constraint) -> Result<(), CompileFailure>;

    /// Without Outlines at hand, whatever goes to it is taken to compile.
    fn outlines(&mut self, _constraint: &Constraint) -> Result<(), CompileFailure> {
        Ok(())
    }
}

/// Why a backend refuses a constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileFailure {
    /// A JSON Pointer into the constraint's document; empty for the whole.
    pub pointer: String,
    pub message: String,
}

/// A built constraint, with what it takes to blame the request for its faults.
pub(crate) struct Candidate<'a> {
    pub(crate) constraint: &'a Constraint,
    pub(crate) anchors: &'a Anchors,
    pub(crate) tools: &'a [Tool],
}

impl Candidate<'_> {
    /// The backend that serves this, and the reason for it.
    pub(crate) fn route(
        &self,
        setting: BackendSetting,
        compilers: &mut dyn Compilers,
    ) -> Result<(Backend, Reason), Reason> {
        let by_flag = |backend, name: &str| {
            Ok((backend, Reason::new(Cause::Backend, format!("The server always uses {name}.")).flag(BACKEND_FLAG)))
        };
        match setting {
            BackendSetting::Outlines if matches!(self.constraint, Constraint::StructuralTag(_)) => {
                Err(Reason::new(Cause::InvalidServer, "Outlines takes no structural tag.").flag(BACKEND_FLAG))
            }
            BackendSetting::Outlines => self
                .outlines(compilers)
                .and_then(|()| by_flag(Backend::Outlines, "Outlines, whose masks are not modelled")),
            BackendSetting::Guidance => self.guidance(compilers).and_then(|()| by_flag(Backend::Guidance, "guidance")),
            BackendSetting::Xgrammar => self.xgrammar(compilers).and_then(|()| by_flag(Backend::Xgrammar, "XGrammar")),
            BackendSetting::Auto => match self.xgrammar(compilers) {
                Ok(()) => {
                    let text = format!("XGrammar compiles the {}.", self.constraint.noun());
                    Ok((Backend::Xgrammar, Reason::new(Cause::Backend, text)))
                }
                Err(first) => self.second_choice(first, compilers),
            },
        }
    }

    /// vLLM makes one more attempt, never two.
    fn second_choice(&self, first: Reason, compilers: &mut dyn Compilers) -> Result<(Backend, Reason), Reason> {
        let continued = |cause, more: &str| Reason { cause, text: format!("{} {more}", first.text), ..first.clone() };
        match self.constraint {
            Constraint::StructuralTag(_) => Err(continued(
                Cause::Uncompilable,
                "vLLM's error does not name this cause; for tools it reads \"Invalid grammar specification: 'triggers'\".",
            )),
            Constraint::Json { schema, .. }
                if schemas(schema).any(|(_, part)| part.get("patternProperties").is_some()) =>
            {
                let more =
                    "Since the schema has `patternProperties`, it goes to Outlines, whose masks are not modelled.";
                self.outlines(compilers).map_err(|second| continued(Cause::Uncompilable, &second.text))?;
                Ok((Backend::Outlines, continued(Cause::Backend, more)))
            }
            _ => match self.guidance(compilers) {
                Ok(()) => Ok((Backend::Guidance, continued(Cause::Backend, "vLLM uses guidance instead."))),
                Err(second) => Err(continued(Cause::Uncompilable, &second.text)),
            },
        }
    }

    pub(crate) fn xgrammar(&self, compilers: &mut dyn Compilers) -> Result<(), Reason> {
        if let Constraint::Json { schema, .. } = self.constraint
            && let Some((pointer, what)) = kept_from_xgrammar(schema)
        {
            return Err(self.blame(Cause::Uncompilable, &pointer, |whose| {
                format!("vLLM does not give {whose} to XGrammar, because of {what}.")
            }));
        }
        compilers.xgrammar(self.constraint).map_err(|failure| self.refused_by("XGrammar", &failure))
    }

    fn guidance(&self, compilers: &mut dyn Compilers) -> Result<(), Reason> {
        if matches!(self.constraint, Constraint::StructuralTag(tag) if tag.get("structures").is_none()) {
            let text = "Guidance takes only the legacy form of structural tag, so tool tags need XGrammar.";
            return Err(Reason::new(Cause::InvalidServer, text).flag(BACKEND_FLAG));
        }
        compilers.guidance(self.constraint).map_err(|failure| self.refused_by("Guidance", &failure))
    }

    fn outlines(&self, compilers: &mut dyn Compilers) -> Result<(), Reason> {
        compilers.outlines(self.constraint).map_err(|failure| self.refused_by("Outlines", &failure))
    }

    pub(crate) fn check_depth(&self) -> Result<(), Reason> {
        let (document, limit, counted) = match self.constraint {
            Constraint::Json { schema, .. } => (schema, SCHEMA_DEPTH, ""),
            Constraint::StructuralTag(tag) => (tag, TAG_DEPTH, ", counting the tag around it"),
            _ => return Ok(()),
        };
        let Some((pointer, ..)) = containers(document).find(|&(_, depth, _)| depth > limit) else { return Ok(()) };
        Err(self.blame(Cause::TooDeep, &pointer, |whose| {
            format!("Objects and arrays nest more than {limit} levels deep in {whose}{counted}.")
        }))
    }

    fn refused_by(&self, engine: &str, failure: &CompileFailure) -> Reason {
        let message = failure.message.trim_end().trim_end_matches('.');
        self.blame(Cause::Uncompilable, &failure.pointer, |whose| format!("{engine} refuses {whose}: {message}."))
    }

    fn blame(&self, cause: Cause, pointer: &str, sentence: impl Fn(&str) -> String) -> Reason {
        let place = self.anchors.resolve(pointer, 0);
        let whose = match place.as_ref().and_then(|place| self.tools.get(place.tool?)) {
            Some(tool) => format!("the schema of `{}`", tool.name),
            None => format!("the {}", self.constraint.noun()),
        };
        Reason::new(cause, sentence(&whose)).at(place.and_then(|place| place.pointer).unwrap_or_default())
    }
}

/// Every object that vLLM's screens take for a schema: any at all, even a default value, short of an array in an array.
fn schemas(root: &Value) -> impl Iterator<Item = (String, &Value)> {
    let mut skipped: Vec<String> = Vec::new();
    containers(root).filter_map(move |(pointer, _, value)| {
        if skipped.iter().any(|above| pointer.starts_with(above)) {
            return None;
        }
        let items = value.as_array().into_iter().flatten().enumerate();
        skipped.extend(items.filter(|(_, item)| item.is_array()).map(|(i, _)| format!("{pointer}/{i}/")));
        value.is_object().then_some((pointer, value))
    })
}

/// The first keyword for which vLLM steers a plain schema away from XGrammar. Schemas in a tag are never screened.
fn kept_from_xgrammar(schema: &Value) -> Option<(String, String)> {
    schemas(schema).find_map(|(pointer, part)| {
        let (keyword, partner) = screened_keyword(part)?;
        let beside = partner.map(|partner| format!(" beside `{partner}`")).unwrap_or_default();
        Some((format!("{pointer}/{keyword}"), format!("`{keyword}`{beside}")))
    })
}

/// A keyword that fails the screen, and the neighbour that makes it fail.
fn screened_keyword(schema: &Value) -> Option<(&'static str, Option<&'static str>)> {
    let typed = |name: &str| {
        schema["type"] == name || schema["type"].as_array().is_some_and(|all| all.iter().any(|t| t == name))
    };
    let first_in =
        |schema: &Value, keywords: &[&'static str]| keywords.iter().copied().find(|k| schema.get(k).is_some());
    let first = |keywords: &[&'static str]| first_in(schema, keywords);
    let length_and_shape =
        |schema: &Value| first_in(schema, &["minLength", "maxLength"]).zip(first_in(schema, &["pattern", "format"]));
    let alone = |keyword| (keyword, None);

    let number = || first(&["multipleOf"]).filter(|_| typed("number") || typed("integer")).map(alone);
    let array =
        || first(&["uniqueItems", "contains", "minContains", "maxContains"]).filter(|_| typed("array")).map(alone);
    let string = || {
        let unknown = first(&["format"]).filter(|_| !XGRAMMAR_FORMATS.iter().any(|known| schema["format"] == *known));
        let bounded = length_and_shape(schema).map(|(length, shape)| (length, Some(shape)));
        unknown.map(alone).or(bounded).filter(|_| typed("string"))
    };
    let names = || {
        let names = schema.get("propertyNames").filter(|_| typed("object"))?;
        let closed = first(&["unevaluatedProperties"]).filter(|keyword| schema[keyword] != true);
        let partner = first(&["properties", "patternProperties"]).or(closed);
        (partner.is_some() || length_and_shape(names).is_some()).then_some(("propertyNames", partner))
    };
    let patterns = || {
        let patterns = schema["patternProperties"].as_object().filter(|_| typed("object"))?;
        let partner = first(&["properties"]);
        (partner.is_some() || patterns.len() > 1).then_some(("patternProperties", partner))
    };
    let all_of = || schema["allOf"].as_array().filter(|parts| parts.len() > 1).map(|_| alone("allOf"));
    number().or_else(array).or_else(string).or_else(names).or_else(patterns).or_else(all_of)
}
