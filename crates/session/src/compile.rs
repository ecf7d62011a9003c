//! From a request to vLLM's decision, compiling whatever that decision turns on.

use std::sync::Arc;

use maskscope_grammar::{Dialect, ErrorKind, Grammar, Whitespace};
use maskscope_serving::{CompileFailure, Compilers, Constraint, Decision, Target};
use serde_json::Value;

use crate::{Guidance, GuidanceSource};

/// What the server does with a request, for callers that need no masks and so have no tokenizer.
///
/// Without `guidance`, whatever it hands to llguidance or Outlines is taken to compile.
pub fn decide(request: &Value, target: &Target, guidance: Option<&dyn Guidance>) -> Decision {
    Compiler::new(guidance).decide(request, target)
}

pub(crate) type Compiled = Result<Arc<Grammar>, maskscope_grammar::Error>;

/// Answers the server's "does it compile?", and keeps the grammars so that none is built twice.
pub struct Compiler<'a> {
    guidance: Option<&'a dyn Guidance>,
    /// That of the target that was last decided for.
    setup: Setup,
    compiled: Vec<(Setup, Constraint, Compiled)>,
}

/// Which XGrammar a server has, and how it calls it.
#[derive(Clone, Copy, PartialEq)]
struct Setup {
    dialect: Dialect,
    compact: Whitespace,
}

impl<'a> Compiler<'a> {
    pub fn new(guidance: Option<&'a dyn Guidance>) -> Self {
        Self { guidance, setup: Setup::of(&Target::default()), compiled: Vec::new() }
    }

    /// Decides with the target's own XGrammar. One compiler can serve many targets.
    pub fn decide(&mut self, request: &Value, target: &Target) -> Decision {
        self.setup = Setup::of(target);
        target.decide(request, self)
    }

    /// The grammar of a constraint, for the target that was last decided for.
    pub fn grammar(&mut self, constraint: &Constraint) -> Compiled {
        let setup = self.setup;
        if let Some((.., known)) = self.compiled.iter().find(|known| known.0 == setup && known.1 == *constraint) {
            return known.clone();
        }
        let compiled = setup.compile(constraint).map(Arc::new);
        self.compiled.push((setup, constraint.clone(), compiled.clone()));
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
        check(self.guidance, constraint)
    }

    fn outlines(&mut self, constraint: &Constraint) -> Result<(), CompileFailure> {
        check(self.guidance.and_then(Guidance::outlines), constraint)
    }
}

fn check(backend: Option<&dyn Guidance>, constraint: &Constraint) -> Result<(), CompileFailure> {
    let checked = backend.map_or(Ok(()), |backend| backend.check(guidance_source(constraint)));
    checked.map_err(|message| CompileFailure { pointer: String::new(), message })
}

impl Setup {
    /// A version of XGrammar that has no dialect gets the nearest before it, or the oldest.
    fn of(target: &Target) -> Self {
        let installed = target.xgrammar().numbers();
        let dialect = Dialect::ALL.iter().rfind(|dialect| dialect.numbers() <= installed).unwrap_or(&Dialect::ALL[0]);
        let compact = if target.spaces_compact_json() { Whitespace::Spaced } else { Whitespace::Compact };
        Self { dialect: *dialect, compact }
    }

    fn compile(self, constraint: &Constraint) -> Result<Grammar, maskscope_grammar::Error> {
        match constraint {
            Constraint::StructuralTag(tag) => self.dialect.structural_tag(tag),
            Constraint::Json { schema, compact: true } => self.dialect.json_schema(schema, self.compact),
            Constraint::Json { schema, compact: false } => self.dialect.json_schema(schema, Whitespace::Any),
            Constraint::Regex(pattern) => self.dialect.regex(pattern),
            Constraint::Choice(choices) => self.dialect.choice(choices),
            Constraint::Ebnf(text) => self.dialect.ebnf(text),
            Constraint::Lark(text) => self.dialect.lark(text),
        }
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
