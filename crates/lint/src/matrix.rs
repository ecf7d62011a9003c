//! One request under every modelled release and strict level.

use maskscope_serving::{Backend, Decision, Enforcement, Server, StrictLevel, Target, ToolChoice, Version};
use maskscope_session::{Compiler, Error, Guidance};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is enforced, by release and strict level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Matrix {
    /// The oldest release first.
    pub rows: Vec<MatrixRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MatrixRow {
    pub version: String,
    /// One for each level, or a single one for a release without the flag.
    pub cells: Vec<MatrixCell>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MatrixCell {
    pub level: Option<String>,
    /// Whether this is the release's default level for the parser.
    pub is_default: bool,
    /// Whether these are the case's own settings.
    pub is_current: bool,
    pub strength: Strength,
    /// A few words, such as "names only".
    pub label: String,
    /// The decision in one line.
    pub summary: String,
}

/// How much of what the request describes is enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    Full,
    Partial,
    None,
    /// The request is refused, or its tools cannot be called.
    Broken,
}

/// `request` and `server` are a case's fields. The server's version and strict level only say which cell is current.
pub fn matrix(request: &Value, server: &Value, guidance: Option<&dyn Guidance>) -> Result<Matrix, Error> {
    let given = Server::from(&Target::read(server)?);
    let mut compiler = Compiler::new(guidance);
    let mut row = |version: Version| {
        let default = given.default_strict_level(version);
        let levels = if version.has_strict_level() { StrictLevel::ALL.map(Some).to_vec() } else { vec![None] };
        let cell = |level: Option<StrictLevel>| {
            let server = Server { vllm: Some(version), tool_strict_level: level, ..given.clone() };
            let decision = maskscope_serving::decide(request, &server, &mut compiler);
            let (strength, label) = assess(&decision);
            let is_level = level.is_none_or(|level| level == given.tool_strict_level.unwrap_or(default));
            MatrixCell {
                level: level.map(|level| level.to_string()),
                is_default: level.is_none_or(|level| level == default),
                is_current: is_level && version == given.version().modelled(),
                strength,
                label,
                summary: decision.summary,
            }
        };
        MatrixRow { version: version.to_string(), cells: levels.into_iter().map(cell).collect() }
    };
    Ok(Matrix { rows: Version::MODELLED.into_iter().map(&mut row).collect() })
}

fn assess(decision: &Decision) -> (Strength, String) {
    let count = |enforcement| decision.tools.iter().filter(|tool| tool.enforcement == enforcement).count();
    let (pinned, shallow, free) = (count(Enforcement::Pinned), count(Enforcement::Shallow), count(Enforcement::Free));
    let (strength, calls) = match (decision.backend, pinned, shallow, free) {
        (Backend::Error, ..) => return (Strength::Broken, "refused".to_owned()),
        (Backend::NotModelled, ..) => return (Strength::None, "not modelled".to_owned()),
        (Backend::None, ..) => return (Strength::None, "no grammar".to_owned()),
        (_, 0, 0, 0) if decision.tool_choice == ToolChoice::None => return (Strength::Full, "the format".to_owned()),
        (_, 0, 0, 0) => return (Strength::Broken, "format only, no calls".to_owned()),
        (_, _, 0, 0) => (Strength::Full, "names and arguments".to_owned()),
        (_, 0, 0, _) => (Strength::Partial, "names only".to_owned()),
        (_, 0, ..) => (Strength::Partial, "names and outline".to_owned()),
        _ => (Strength::Partial, format!("names, {pinned} of {} schemas", pinned + shallow + free)),
    };
    match &decision.answer {
        Some(answer) if answer.enforced => (strength, format!("{calls}, or format")),
        Some(_) => (Strength::Partial, format!("{calls}, format dropped")),
        None => (strength, calls),
    }
}
