//! From a request to vLLM's decision, compiling whatever that decision turns on.

use std::sync::Arc;

use maskscope_grammar::{ErrorKind, Grammar, Whitespace};
use maskscope_serving::{CompileFailure, Compilers, Constraint, Decision, Target};
use serde_json::Value;

use crate::{Guidance, GuidanceSource};

/// What the server does with a request, for callers that need no masks and so have no tokenizer.
///
/// Without `guidance`, whatever it hands to llguidance is taken to compile.
pub fn decide(request: &Value, target: &Target, guidance: Option<&dyn Guidance>) -> Decision {
    target.decide(request, &mut Compiler::new(guidance))
}

pub(crate) type Compiled = Result<Arc<Grammar>, maskscope_grammar::Error>;

/// Answers vLLM's "does it compile?", and keeps the grammars so that none is built twice.
pub struct Compiler<'a> {
    guidance: Option<&'a dyn Guidance>,
    compiled: Vec<(Constraint, Compiled)>,
}

impl<'a> Compiler<'a> {
    pub fn new(guidance: Option<&'a dyn Guidance>) -> Self {
        Self { guidance, compiled: Vec::new() }
    }

    pub(crate) fn grammar(&mut self, constraint: &Constraint) -> Compiled {
        if let Some((_, known)) = self.compiled.iter().find(|(known, _)| known == constraint) {
            return known.clone();
        }
        let compiled = compile(constraint).map(Arc::new);
        self.compiled.push((constraint.clone(), compiled.clone()));
        compiled
    }
}

impl Compilers for Compiler<'_> {
    fn xgrammar(&mut self, constraint: &Constraint) -> Result<(), CompileFailure> {
        match self.grammar(constraint) {
            Err(error) if error.kind == ErrorKind::Refused => {
                Err(CompileFailure { pointer: error.pointer, message: error.message })
            }
            // vLLM checks a grammar before it has a tokenizer to look the names up in.
            Ok(grammar) if grammar.names_tokens_by_text() => Err(CompileFailure {
                pointer: String::new(),
                message: "it names a token by its text; use the id".into(),
            }),
            // Our own limits are not XGrammar's.
            _ => Ok(()),
        }
    }

    fn guidance(&mut self, constraint: &Constraint) -> Result<(), CompileFailure> {
        let checked = self.guidance.map_or(Ok(()), |guidance| guidance.check(guidance_source(constraint)));
        checked.map_err(|message| CompileFailure { pointer: String::new(), message })
    }
}

fn compile(constraint: &Constraint) -> Result<Grammar, maskscope_grammar::Error> {
    match constraint {
        Constraint::StructuralTag(tag) => Grammar::from_structural_tag(tag),
        Constraint::Json { schema, compact: true } => Grammar::from_json_schema(schema, Whitespace::Compact),
        Constraint::Json { schema, compact: false } => Grammar::from_json_schema(schema, Whitespace::Any),
        Constraint::Regex(pattern) => Grammar::from_regex(pattern),
        Constraint::Choice(choices) => Grammar::from_choice(choices),
        Constraint::Ebnf(text) => Grammar::from_ebnf(text),
        Constraint::Lark(text) => Grammar::from_lark(text),
    }
}

pub(crate) fn guidance_source(constraint: &Constraint) -> GuidanceSource<'_> {
    match constraint {
        Constraint::StructuralTag(tag) => GuidanceSource::StructuralTag(tag),
        Constraint::Json { schema, compact } => GuidanceSource::JsonSchema { schema, any_whitespace: !compact },
        Constraint::Regex(pattern) => GuidanceSource::Regex(pattern),
        Constraint::Choice(choices) => GuidanceSource::Choice(choices),
        Constraint::Ebnf(text) | Constraint::Lark(text) => GuidanceSource::Grammar(text),
    }
}
