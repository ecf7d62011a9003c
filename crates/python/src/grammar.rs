//! `Grammar`

use std::sync::Arc;

use maskscope_grammar::{ErrorKind, Expr, Whitespace};
use pyo3::prelude::*;

use crate::call::{self, past_limit, unusable};

/// Roughly the memory of one piece or machine state, with its origin and what a matcher keeps for it.
const PIECE_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    StructuralTag,
    JsonSchema(Whitespace),
    Regex,
    Ebnf,
    Lark,
}

/// A compiled constraint, and the text that it came from.
#[pyclass(frozen, module = "maskscope")]
#[derive(Clone)]
pub(crate) struct Grammar {
    pub(crate) kind: Kind,
    pub(crate) source: Arc<str>,
    pub(crate) compiled: Arc<maskscope_grammar::Grammar>,
}

#[pymethods]
impl Grammar {
    #[staticmethod]
    fn from_structural_tag(tag: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::compile(tag.py(), Kind::StructuralTag, &json_text(tag)?)
    }

    #[staticmethod]
    #[pyo3(signature = (schema, *, whitespace = None))]
    fn from_json_schema(schema: &Bound<'_, PyAny>, whitespace: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let whitespace = whitespace.map_or(Ok(Whitespace::Any), read_whitespace)?;
        Self::compile(schema.py(), Kind::JsonSchema(whitespace), &json_text(schema)?)
    }

    #[staticmethod]
    fn from_regex(py: Python<'_>, pattern: &str) -> PyResult<Self> {
        Self::compile(py, Kind::Regex, pattern)
    }

    #[staticmethod]
    fn from_ebnf(py: Python<'_>, text: &str) -> PyResult<Self> {
        Self::compile(py, Kind::Ebnf, text)
    }

    #[staticmethod]
    fn from_lark(py: Python<'_>, text: &str) -> PyResult<Self> {
        Self::compile(py, Kind::Lark, text)
    }

    #[getter]
    fn is_exact(&self, py: Python<'_>) -> PyResult<bool> {
        let grammar = &self.compiled;
        call::deep(py, || {
            // XGrammar can lose one reading of a token that fits both a token set and the text beside it.
            let has_token_sets = grammar.ids().any(|id| matches!(grammar.expr(id), Expr::Token(_)));
            Ok(!has_token_sets && grammar.caveats().iter().all(|caveat| caveat.dialects.is_some()))
        })
    }

    fn __sizeof__(&self) -> usize {
        let pieces = self.compiled.ids().map(|id| match self.compiled.expr(id) {
            Expr::Machine(machine) => 1 + machine.states.len(),
            _ => 1,
        });
        2 * self.source.len() + PIECE_BYTES * pieces.sum::<usize>()
    }
}

impl Grammar {
    fn compile(py: Python<'_>, kind: Kind, source: &str) -> PyResult<Self> {
        use maskscope_grammar::Grammar as Compiled;
        call::deep(py, || {
            let json = || serde_json::from_str(source).map_err(|error| unusable(format!("this is not JSON: {error}")));
            let compiled = match kind {
                Kind::StructuralTag => Compiled::from_structural_tag(&json()?),
                Kind::JsonSchema(whitespace) => Compiled::from_json_schema(&json()?, whitespace),
                Kind::Regex => Compiled::from_regex(source),
                Kind::Ebnf => Compiled::from_ebnf(source),
                Kind::Lark => Compiled::from_lark(source),
            };
            Ok(Self { kind, source: source.into(), compiled: Arc::new(compiled.map_err(of_compiler)?) })
        })
    }
}

fn of_compiler(error: maskscope_grammar::Error) -> PyErr {
    let place = if error.pointer.is_empty() { String::new() } else { format!(" (at {})", error.pointer) };
    let message = format!("{}{place}", error.message);
    if error.kind == ErrorKind::TooLarge { past_limit(message) } else { unusable(message) }
}

/// A string is taken to be JSON already.
fn json_text(document: &Bound<'_, PyAny>) -> PyResult<String> {
    match document.is_instance_of::<pyo3::types::PyString>() {
        true => document.extract(),
        false => document.py().import("json")?.call_method1("dumps", (document,))?.extract(),
    }
}

fn read_whitespace(given: &Bound<'_, PyAny>) -> PyResult<Whitespace> {
    match (given.extract::<&str>(), given.extract()) {
        (Ok("compact"), _) => Ok(Whitespace::Compact),
        (Ok("spaced"), _) => Ok(Whitespace::Spaced),
        (_, Ok(count @ 1..)) => Ok(Whitespace::AtMost(count)),
        _ => Err(unusable("`whitespace` must be None, \"compact\", \"spaced\" or a count from 1")),
    }
}
