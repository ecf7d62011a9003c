//! Changes to a request or a server that cure findings.

mod apply;
mod keywords;
mod merge;
mod patterns;
mod subschema;
mod vet;

use maskscope_case::{Edit, EditError};
use maskscope_serving::{Cause, Constraint, Decision, Enforcement, Reason, Route, StrictLevel, Tool, ToolChoice};
use maskscope_session::text;
use serde_json::{Value, json};

pub use self::apply::{FixError, Fixed, apply};
pub(super) use self::keywords::{allow_null, for_departure, name_types, remove, required_first};
pub(super) use self::vet::withdraw_refused;
use super::{Fix, Linter, Setting};

impl Fix {
    /// A change to the request that keeps its meaning.
    pub fn edits(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { title: title.into(), edits, settings: Vec::new(), changes_meaning: false, pydantic: None, zod: None }
    }

    /// New values for the server's settings, each at a JSON Pointer. Null restores the default.
    pub fn settings<'a>(title: impl Into<String>, settings: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let settings = settings.into_iter().map(|(pointer, value)| Setting { pointer: pointer.to_owned(), value });
        Self { settings: settings.collect(), ..Self::edits(title, Vec::new()) }
    }

    #[must_use]
    pub fn changing_meaning(self) -> Self {
        Self { changes_meaning: true, ..self }
    }

    /// The same change in the code that generates the schema.
    fn in_source(self, pydantic: impl Into<String>, zod: impl Into<String>) -> Self {
        Self { pydantic: Some(pydantic.into()), zod: Some(zod.into()), ..self }
    }

    /// Makes the change to a case's fields, without asking whether it does harm. On an error they are half changed.
    pub fn apply_to(&self, request: &mut Value, server: &mut Value) -> Result<(), EditError> {
        self.edits.iter().try_for_each(|edit| edit.apply_to(request))?;
        self.apply_settings(server)
    }

    fn apply_settings(&self, server: &mut Value) -> Result<(), EditError> {
        for Setting { pointer, value } in &self.settings {
            if server.is_null() {
                *server = json!({});
            }
            match (value, server.pointer(pointer)) {
                (Value::Null, None) => {}
                (Value::Null, Some(_)) => Edit::Remove { pointer: pointer.clone() }.apply_to(server)?,
                _ => set(pointer, value.clone()).apply_to(server)?,
            }
        }
        Ok(())
    }

    /// Whether it may be applied without asking: it edits only the request, which then means what it did.
    pub fn is_safe(&self) -> bool {
        self.settings.is_empty() && !self.changes_meaning
    }
}

fn pointer_of(edit: &Edit) -> &str {
    let (Edit::Set { pointer, .. } | Edit::Insert { pointer, .. } | Edit::Remove { pointer }) = edit;
    pointer
}

fn set(pointer: impl Into<String>, value: impl Into<Value>) -> Edit {
    Edit::Set { pointer: pointer.into(), value: value.into() }
}

/// The ways to have `tool`, or every tool, held to its schema. There are none where `strict` is not the obstacle.
pub(super) fn enforce(linter: &Linter, tool: Option<&Tool>) -> Vec<Fix> {
    let decision = linter.decision;
    let loose: Vec<_> = match tool {
        Some(tool) => vec![tool],
        None => decision.tools.iter().collect(),
    };
    let loose: Vec<_> = loose.into_iter().filter(|tool| !tool.held_strict && tool.strict != Some(true)).collect();
    let ignores_strict = decision.family.is_some_and(|family| family.name == "hy_v4");
    let is_blocked = decision.reason(Cause::FormatAlone).is_some();
    if decision.level.is_none() || ignores_strict || is_blocked || loose.is_empty() {
        return Vec::new();
    }
    let title = match &loose[..] {
        [only] => format!("Mark {} strict", text::quote(&only.name)),
        _ => "Mark every tool strict".to_owned(),
    };
    let mut strict = Fix::edits(title, loose.iter().map(|tool| set(tool.pointer() + "/strict", true)).collect())
        .in_source(
            "Use `openai.pydantic_function_tool()`, or `bind_tools(tools, strict=True)` in LangChain.",
            "Use `zodFunction()` from `openai/helpers/zod`.",
        );
    let version = linter.session.target.release;
    // An explicit `false` is someone's choice. And before 0.31, a tag replaces the output format.
    let drops_format =
        !version.has_strict_level() && decision.answer.is_some() && loose[0].enforcement == Enforcement::Absent;
    strict.changes_meaning = drops_format || loose.iter().any(|tool| tool.strict == Some(false));
    let level =
        Fix::settings("Set the strict level to parameter", [("/tool_strict_level", json!(StrictLevel::Parameter))]);
    [strict].into_iter().chain(version.has_strict_level().then_some(level)).collect()
}

pub(super) fn move_guided(request: &Value, reason: &Reason) -> Vec<Fix> {
    let Some((pointer, value)) = reason.pointer.as_ref().and_then(|it| Some((it, request.pointer(it)?))) else {
        return Vec::new();
    };
    let kind = pointer.trim_start_matches('/').trim_start_matches("guided_");
    let remove = Edit::Remove { pointer: pointer.clone() };
    let has_format = ["structured_outputs", "response_format"].iter().any(|field| !request[field].is_null());
    vec![match kind {
        "decoding_backend" | "whitespace_pattern" => Fix::edits(format!("Remove `guided_{kind}`"), vec![remove]),
        _ if has_format => return Vec::new(),
        _ => Fix::edits(
            format!("Move it to `structured_outputs.{kind}`"),
            vec![set(format!("/structured_outputs/{kind}"), value.clone()), remove],
        ),
    }]
}

/// The flag reaches plain JSON only.
pub(super) fn compact_json(decision: &Decision) -> Vec<Fix> {
    let settings = [
        ("/structured_outputs_config/backend", json!("xgrammar")),
        ("/structured_outputs_config/disable_any_whitespace", json!(true)),
    ];
    let is_plain = matches!(decision.constraint, Some(Constraint::Json { .. }));
    Vec::from_iter(is_plain.then(|| Fix::settings("Forbid whitespace in JSON", settings)))
}

pub(super) fn rename(decision: &Decision, tool: &Tool, name: &str) -> Vec<Fix> {
    let mut edits = vec![set(tool.name_pointer(), name)];
    let chosen = if decision.route == Route::Chat { "/tool_choice/function/name" } else { "/tool_choice/name" };
    edits.extend((decision.tool_choice == ToolChoice::Named(tool.index)).then(|| set(chosen, name)));
    vec![Fix::edits(format!("Rename it to {}", text::quote(name)), edits).changing_meaning()]
}
