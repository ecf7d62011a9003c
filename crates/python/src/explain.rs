//! Why a matcher refuses a token. The debugger answers, on a request that asks for the same grammar.

use maskscope_analysis::{Session, Tokenizer};
use maskscope_grammar::Whitespace;
use maskscope_matcher::{Automaton, Binding, State};
use maskscope_vocab::TokenId;
use serde_json::{Value, json};

use crate::grammar::{Grammar, Kind};

pub(crate) struct Refusal<'a> {
    pub(crate) grammar: &'a Grammar,
    pub(crate) tokenizer: &'a Tokenizer,
    pub(crate) binding: &'a Binding,
    pub(crate) prefix: &'a [TokenId],
    pub(crate) token: TokenId,
}

impl Refusal<'_> {
    /// `state` is that after the prefix.
    pub(crate) fn explain(&self, automaton: &mut Automaton, state: State) -> Value {
        self.by_debugger().unwrap_or_else(|| {
            let message = "The grammar does not allow this token here.";
            json!({"cause": "syntax", "message": message, "pointer": self.waiting_at(automaton, state)})
        })
    }

    /// `None` for a grammar that no request to vLLM gives, such as one with a bound on whitespace.
    fn by_debugger(&self) -> Option<Value> {
        let source = &*self.grammar.source;
        let parsed = || serde_json::from_str::<Value>(source).ok();
        let (request, root) = match self.grammar.kind {
            Kind::StructuralTag => (json!({"response_format": parsed()?}), "/response_format"),
            Kind::JsonSchema(_) => (json!({"structured_outputs": {"json": parsed()?}}), "/structured_outputs/json"),
            Kind::Regex => (json!({"structured_outputs": {"regex": source}}), "/structured_outputs/regex"),
            Kind::Ebnf | Kind::Lark => {
                (json!({"structured_outputs": {"grammar": source}}), "/structured_outputs/grammar")
            }
        };
        let is_compact = matches!(self.grammar.kind, Kind::JsonSchema(Whitespace::Compact));
        let server = json!({
            "vllm": "0.35",
            "structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": is_compact},
            "vocab_size": self.binding.vocab_size,
            "stop_token_ids": self.binding.stop_tokens,
        });
        let mut session = Session::new(&request, &server, self.tokenizer).ok()?;
        let why = session.why(self.prefix, self.token).ok().filter(|why| !why.allowed)?;
        let pointer = why.origin.as_ref().and_then(|origin| origin.pointer.as_ref()?.strip_prefix(root));
        Some(json!({"cause": why.cause, "message": why.message, "pointer": pointer.unwrap_or_default()}))
    }

    /// The place of a piece that waits for the first refused byte.
    fn waiting_at(&self, automaton: &mut Automaton, state: State) -> String {
        let bytes = self.tokenizer.vocabulary().map_or(&[][..], |vocabulary| vocabulary.bytes(self.token));
        let state = automaton.run(state, bytes).err().map_or(state, |refusal| refusal.state);
        let pieces = automaton
            .expected(state)
            .into_iter()
            .flat_map(|it| [it.expr].into_iter().chain(it.stack.into_iter().rev()));
        pieces.filter_map(|piece| self.grammar.compiled.pointer(piece)).next().unwrap_or_default()
    }
}
