//! Asks a backend whether it compiles a constraint, and blames the request for what it refuses.

use serde_json::Value;

use crate::{Anchors, Cause, Constraint, Reason, Tool};

/// Says whether a backend compiles a constraint, which some of a server's decisions turn on.
pub trait Compilers {
    fn xgrammar(&mut self, constraint: &Constraint) -> Result<(), CompileFailure>;
    fn guidance(&mut self, constraint: &Constraint) -> Result<(), CompileFailure>;

    /// Without Outlines at hand, whatever goes to it is taken to compile.
    fn outlines(&mut self, _constraint: &Constraint) -> Result<(), CompileFailure> {
        Ok(())
    }
}

/// [`Compilers`] for callers that have none: every constraint is taken to compile.
#[derive(Clone, Copy, Debug)]
pub struct AssumeCompiles;

impl Compilers for AssumeCompiles {
    fn xgrammar(&mut self, _: &Constraint) -> Result<(), CompileFailure> {
        Ok(())
    }

    fn guidance(&mut self, _: &Constraint) -> Result<(), CompileFailure> {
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
    pub(crate) fn refused_by(&self, engine: &str, failure: &CompileFailure) -> Reason {
        let message = failure.message.trim_end().trim_end_matches('.');
        self.blame(Cause::Uncompilable, &failure.pointer, |whose| format!("{engine} refuses {whose}: {message}."))
    }

    /// A reason at the part of the request behind `pointer`. `sentence` gets a phrase for whose part that is.
    pub(crate) fn blame(&self, cause: Cause, pointer: &str, sentence: impl Fn(&str) -> String) -> Reason {
        let location = self.anchors.resolve(pointer, 0);
        let whose = match location.as_ref().and_then(|location| self.tools.get(location.tool?)) {
            Some(tool) => format!("the schema of `{}`", tool.name),
            None => format!("the {}", self.constraint.noun()),
        };
        Reason::new(cause, sentence(&whose)).at(location.and_then(|location| location.pointer).unwrap_or_default())
    }
}

/// The string formats that XGrammar enforces, by the standard that defines them.
const FORMATS: [&[&str]; 5] = [
    &["date", "time", "date-time", "duration"],
    &["email", "hostname", "ipv4", "ipv6"],
    &["uri", "uri-reference", "uri-template"],
    &["json-pointer", "relative-json-pointer"],
    &["uuid"],
];

pub(crate) fn is_known_format(format: &Value) -> bool {
    FORMATS.into_iter().flatten().any(|known| format == known)
}
