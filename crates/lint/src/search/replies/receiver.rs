//! The server's parsers, set up to read the calls that the search writes.

use std::sync::Arc;

use maskscope_reply::{Generation, Handler, Parsed, Rule};
use maskscope_serving::{Backend, ToolChoice, Version};
use maskscope_vocab::Vocabulary;
use serde_json::{Value, json};

use crate::Linter;
use crate::subject::Subject;

/// How many tools get a trivial call, to see whether the tokenizer fits the parser.
const MAX_CONTROLS: usize = 3;

pub(super) struct Receiver {
    pub(super) handler: Handler,
    vocabulary: Arc<Vocabulary>,
    /// False where the session's tokenizer cannot be the model's, so that its chunks would prove nothing.
    pub(super) streams: bool,
    /// What the model writes to end its reasoning.
    pub(super) lead: String,
    /// What each message ends with, for a release whose parsers are assumed.
    pub(super) caveat: String,
}

impl Receiver {
    /// `None` if no call can be made, or its parser is not modelled. Those of older releases are known to differ.
    pub(super) fn of(linter: &Linter, subjects: &[Subject]) -> Option<Self> {
        let (target, decision) = (&linter.session.target, linter.decision);
        let is_modelled = decision.backend != Backend::NotModelled && target.release >= Version::DEFAULT;
        if !is_modelled || decision.tool_choice == ToolChoice::None || target.tool_parser().is_none() {
            return None;
        }
        let caveat = match target.release == Version::DEFAULT {
            true => String::new(),
            false => format!(" vLLM {}'s parser is assumed.", Version::DEFAULT),
        };
        let with = |vocabulary: Arc<Vocabulary>, streams| {
            let handler = Handler::decided(linter.request, target, decision, vocabulary.clone()).ok()?;
            let mut receiver =
                Self { handler, vocabulary, streams, lead: linter.after_reasoning(""), caveat: caveat.clone() };
            if decision.backend == Backend::None && target.reasoning_parser().is_some() {
                receiver.lead = receiver.end_of_reasoning()?.to_owned();
            }
            Some(receiver)
        };
        // A tokenizer that is not the model's can make every call fail, which is no fault of the request.
        let own = with(linter.session.vocabulary().clone(), true);
        let fits = |receiver: &Self| subjects.iter().take(MAX_CONTROLS).any(|subject| receiver.reads_a_call(subject));
        if own.as_ref().is_some_and(fits) {
            return own;
        }
        let is_served = |it: &Self| {
            it.parse("", 1)
                .is_some_and(|parsed| parsed.whole.strikes.iter().all(|strike| strike.rule != Rule::RequestRefused))
        };
        let bytes = with(Arc::new(Vocabulary::builtin(&[])), false);
        if bytes.as_ref().is_some_and(fits) { bytes } else { own.into_iter().chain(bytes).find(is_served) }
    }

    fn reads_a_call(&self, subject: &Subject) -> bool {
        let parsed =
            self.write(subject, &json!({"a": "b"}), 1).and_then(|call| self.parse(&format!("{}{call}", self.lead), 1));
        parsed
            .is_some_and(|it| it.whole.calls.iter().any(|call| serde_json::from_str::<Value>(&call.arguments).is_ok()))
    }

    /// With no grammar to say where reasoning ends, the parser is asked.
    fn end_of_reasoning(&self) -> Option<&'static str> {
        let ends = |lead: &&str| {
            let parsed = self.parse(&format!("{lead}Hi"), 1);
            parsed.is_some_and(|it| [it.whole, it.streamed].iter().all(|reply| reply.content.as_deref() == Some("Hi")))
        };
        std::iter::once("").chain(self.handler.markers()).find(ends)
    }

    /// An output that makes one call so many times. `None` if the model's format for that is not known.
    pub(super) fn write(&self, subject: &Subject, arguments: &Value, times: usize) -> Option<String> {
        let (decision, name) = (subject.decision, subject.tool.filter(|_| arguments.is_object())?.name.as_str());
        match decision.family.is_some() || decision.json_fallback {
            true => Some(decision.write_calls(&vec![(name, subject.spell(arguments).as_str()); times])),
            false => self.handler.write_call(name, arguments).filter(|_| times == 1),
        }
    }

    pub(super) fn parse(&self, output: &str, chunk: usize) -> Option<Parsed> {
        self.handler.parse(&Generation::new(self.vocabulary.encode(output).ok()?).in_chunks(&[chunk])).ok()
    }
}
