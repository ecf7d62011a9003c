//! Sets up the engine that makes a decision's masks, and says what is not known about them.

use std::sync::Arc;

use maskscope_grammar::{ErrorKind, Expr};
use maskscope_matcher::{Binding, Program};
use maskscope_serving::{Backend, Constraint, Decision, Target};
use serde_json::Value;

use crate::compile::{Compiler, guidance_source};
use crate::cursor::Engine;
use crate::session::traced;
use crate::source::Source;
use crate::tokenizer::Prepared;
use crate::{Error, Guidance, GuidanceBinding, Overview, caveats, text};

pub(crate) struct Setting<'a> {
    pub(crate) target: &'a Target,
    pub(crate) prepared: &'a Prepared,
    pub(crate) binding: &'a Binding,
    pub(crate) guidance: Option<&'a dyn Guidance>,
    pub(crate) overview: &'a mut Overview,
}

impl Setting<'_> {
    /// The engine, and the grammar's source map where the masks are XGrammar's.
    pub(crate) fn engine(
        mut self,
        decision: &Arc<Decision>,
        request: &Arc<Value>,
        compiler: &mut Compiler,
    ) -> Result<(Engine, Option<Source>), Error> {
        let traced = traced(decision);
        let engine = match (traced.backend, &traced.constraint) {
            (Backend::None, _) => Engine::Free,
            (Backend::Xgrammar, Some(constraint)) => match compiler.grammar(constraint) {
                Ok(grammar) => {
                    let source = Source::new(grammar, decision.clone(), request.clone());
                    return Ok((self.own(&source), Some(source)));
                }
                Err(error) => self.without_grammar(constraint, &error, traced)?,
            },
            (Backend::Guidance, Some(constraint)) => self.handed_in("llguidance", self.guidance, constraint),
            (Backend::Outlines, Some(constraint)) => {
                self.not_modelled(
                    "vLLM fails the request if Outlines takes more than five seconds to index its pattern, as it can \
                    for a large schema or a long `maxLength`.",
                );
                self.handed_in("Outlines", self.guidance.and_then(Guidance::outlines), constraint)
            }
            _ => Engine::Absent(decision.summary.clone()),
        };
        Ok((engine, None))
    }

    fn own(&mut self, source: &Source) -> Engine {
        let grammar = &source.grammar;
        if grammar.ids().any(|id| matches!(grammar.expr(id), Expr::Token(_))) {
            self.not_modelled(
                "After a token of several bytes that fits both a token format and the text beside it, XGrammar can \
                lose one of the two readings. These masks keep both.",
            );
        }
        let (installed, modelled) = (self.target.xgrammar(), grammar.dialect());
        if installed.numbers() != modelled.numbers() {
            self.not_modelled(&format!(
                "XGrammar {installed} is not modelled. These masks are {}'s.",
                modelled.version()
            ));
        }
        self.overview.warnings.extend(caveats::of_release(grammar, source.decision(), self.target));
        for note in caveats::not_modelled(grammar, source.decision()) {
            self.not_modelled(&format!("{}{}.", note.text.trim_end_matches('.'), at(note.pointer)));
        }
        match Program::new(grammar.clone(), self.prepared.index(), self.binding) {
            Ok(program) => Engine::Own(Box::new(Arc::new(program).into())),
            Err(error) => {
                let message =
                    format!("The grammar names the token {}, which this vocabulary lacks.", text::quote(&error.text));
                self.overview.reject(&message, source.request_pointer(error.expr).unwrap_or_default());
                Engine::Absent(message)
            }
        }
    }

    /// For a constraint that XGrammar may well take, but that we do not compile.
    fn without_grammar(
        &mut self,
        constraint: &Constraint,
        error: &maskscope_grammar::Error,
        decision: &Decision,
    ) -> Result<Engine, Error> {
        let place = at(decision.anchors.resolve(&error.pointer, 0).and_then(|place| place.pointer));
        if error.kind == ErrorKind::TooLarge {
            return Err(Error::Limit(format!("{}{place}", error.message)));
        }
        if let Constraint::Lark(text) = constraint {
            self.not_modelled(
                "These masks are an approximation by llguidance. vLLM gives Lark to XGrammar, which may differ.",
            );
            // The directive marks the text as Lark for llguidance.
            let lark = Constraint::Lark(format!("{text}\n%llguidance {{}}\n"));
            return Ok(self.handed_in("llguidance", self.guidance, &lark));
        }
        let notice = format!("These masks are not modelled: {}{place}.", error.message);
        self.not_modelled(&notice);
        Ok(Engine::Absent(notice))
    }

    fn handed_in(&mut self, name: &str, backend: Option<&dyn Guidance>, constraint: &Constraint) -> Engine {
        let Some(backend) = backend else {
            self.overview.needs_guidance = self.guidance.is_none();
            return Engine::Absent(format!("vLLM gives this request to {name}, which is not loaded."));
        };
        let binding = GuidanceBinding {
            vocabulary: &self.prepared.vocabulary,
            size: self.binding.vocab_size,
            stop_tokens: &self.binding.stop_tokens,
            additional_properties: self.target.flags.config().disable_additional_properties != Some(true),
        };
        backend.compile(guidance_source(constraint), binding).map(Engine::Guidance).unwrap_or_else(|error| {
            let notice = format!("{name} gives no masks here: {error}.");
            self.overview.warn(&notice);
            Engine::Absent(notice)
        })
    }

    fn not_modelled(&mut self, notice: &str) {
        self.overview.not_modelled.push(notice.to_owned());
    }
}

fn at(pointer: Option<String>) -> String {
    pointer.map(|pointer| format!(" (at {})", text::shorten(&pointer, 120))).unwrap_or_default()
}
