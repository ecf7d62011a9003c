//! How the grammar meets the tokens: which are special, which stop, and where it starts.

use serde_json::{Map, Value};

use super::{Change, Decider, reasoning_parsers::REASONING_PARSERS};
use crate::reasoning::{Ends, Switch};
use crate::request::{field, flag};
use crate::{Cause, Constraint, PromptReasoning, Reason, ReasoningGate, ReasoningParser, Route, Target};

const FLAG: &str = "--reasoning-parser";
const DEFAULTS_FLAG: &str = "--default-chat-template-kwargs";

impl Decider<'_> {
    pub(super) fn bind(&mut self, stop_tokens: Vec<u32>) -> Result<(), Reason> {
        let Some(constraint) = &self.decision.constraint else { return Ok(()) };
        let full_vocabulary = matches!(constraint, Constraint::StructuralTag(_) | Constraint::Lark(_));
        self.decision.specials_are_text = full_vocabulary || !self.release.has(Change::SpecialTokenFilter);
        if !stop_tokens.is_empty() {
            let reason = if self.release.has(Change::RequestStopTokens) {
                self.decision.request_stop_tokens = stop_tokens;
                Reason::new(Cause::StopTokens, "The request's stop tokens are masked until the output may end.")
            } else {
                let since = Change::RequestStopTokens.since();
                Reason::new(
                    Cause::Ignored,
                    format!("Before {since}, the grammar does not know the request's stop tokens."),
                )
            };
            self.decision.note(reason.at("/stop_token_ids"));
        }
        self.wait_for_reasoning()
    }

    fn wait_for_reasoning(&mut self) -> Result<(), Reason> {
        let parser = self.target.reasoning_parser();
        let Some(name) = parser.map(|parser| parser.name).or(self.target.flags.reasoning_parser_name()) else {
            return Ok(());
        };
        if parser.is_some_and(|parser| parser.own_constraints) {
            let text = format!("`{name}` can change the grammar by rules of its own. It is assumed not to.");
            self.decision.note(Reason::new(Cause::Assumed, text).flag(FLAG));
        }
        let reason = match (self.overridden()?, parser.map(|parser| (parser, parser.ends))) {
            (Some(reason), _) => reason,
            (_, Some((parser, Ends::At(gate)))) => self.gate(parser, gate),
            (_, Some((_, Ends::AtOnce))) if self.target.serves_gpt_oss() => {
                at_once("it describes Harmony's analysis channel too").flag(FLAG)
            }
            (_, Some((_, Ends::AtOnce))) => at_once(&format!("`{name}` never holds it back")).flag(FLAG),
            (_, Some((_, Ends::Never))) => {
                let clause = format!("the {name} reasoning parser never sees reasoning end");
                let reason = Reason::new(Cause::Reasoning, format!("The grammar is built but never starts: {clause}."));
                self.decision.never_applied(&clause, reason.flag(FLAG));
                return Ok(());
            }
            (_, None) if REASONING_PARSERS.iter().any(|parser| parser.name == name) => {
                let text = format!("vLLM {} has no reasoning parser `{name}`, unless a plugin adds it.", self.release);
                Reason::new(Cause::NotModelled, text).flag(FLAG)
            }
            _ => {
                let text =
                    format!("Where `{name}` sees reasoning end is not modelled, so give only the output after it.");
                Reason::new(Cause::NotModelled, text).flag(FLAG)
            }
        };
        self.decision.note(reason);
        Ok(())
    }

    /// The setting that binds the grammar at once, whatever the parser would say.
    fn overridden(&self) -> Result<Option<Reason>, Reason> {
        if self.target.flags.config().enable_in_reasoning == Some(true) {
            return Ok(Some(
                at_once("`enable_in_reasoning` is on").flag("--structured-outputs-config.enable_in_reasoning"),
            ));
        }
        let is_excluded = self.target.route == Route::Chat && flag(self.body, "", "include_reasoning")? == Some(false);
        Ok(is_excluded.then(|| at_once("`include_reasoning` is false").at("/include_reasoning")))
    }

    fn gate(&mut self, parser: ReasoningParser, gate: ReasoningGate) -> Reason {
        let kwargs = template_kwargs(self.body, self.target);
        let prompt = self.target.flags.reasoning_in_prompt;
        let is_plain = gate.implied_end.is_none() && parser.switch == Switch::ALWAYS && parser.formerly.is_none();
        if !self.release.has(Change::ReasoningEndsSettled) && !is_plain {
            let since = Change::ReasoningEndsSettled.since();
            let text = format!("Where `{}` sees reasoning end before vLLM {since} is assumed.", parser.name);
            self.decision.note(Reason::new(Cause::Assumed, text).flag(FLAG));
        }
        match (prompt, parser.switch.read(&kwargs)) {
            (Some(PromptReasoning::Closed), _) => return at_once("the prompt has closed reasoning").flag(FLAG),
            (Some(PromptReasoning::Open), _) if parser.prompt_opens => {}
            (_, (true, _)) => {}
            (_, (false, None)) => return at_once("the request does not turn thinking on").flag(FLAG),
            (_, (false, Some(key))) => {
                let own =
                    field(&self.body["chat_template_kwargs"], key).map(|_| format!("/chat_template_kwargs/{key}"));
                return match own.or_else(|| Some(effort(self.body, self.target)?.0.to_owned())) {
                    Some(pointer) => at_once("the request turns thinking off").at(pointer),
                    None => at_once("the server turns thinking off by default").flag(DEFAULTS_FLAG),
                };
            }
        }
        let drops_opener = gate.implied_end.is_some() && !self.release.has(Change::OpenerReachesGrammar);
        let gate = ReasoningGate { drops_opener, ..gate };
        self.decision.reasoning = Some(gate);
        let mut text = gate.describe();
        let (asked_for, key) = Switch { keys: &["thinking", "enable_thinking"], ..Switch::ALWAYS }.read(&kwargs);
        if let (None, false, Some(key)) = (prompt, asked_for, key) {
            text += &format!(" `{}` ignores `{key}`, unless the template closes reasoning in the prompt.", parser.name);
        }
        Reason::new(Cause::Reasoning, text).flag(FLAG)
    }
}

fn at_once(why: &str) -> Reason {
    Reason::new(Cause::Reasoning, format!("The grammar binds from the first token: {why}."))
}

/// The reasoning effort that the request asks for, and a pointer to the field that does.
fn effort<'a>(body: &'a Value, target: &Target) -> Option<(&'static str, &'a str)> {
    let reads_thinking = target.route == Route::Messages && target.release.has(Change::MessagesThinking);
    let pointer = match target.route {
        _ if reads_thinking && matches!(body["thinking"]["type"].as_str(), Some("disabled" | "between_tools")) => {
            return Some(("/thinking/type", "none"));
        }
        Route::Chat => "/reasoning_effort",
        Route::Responses => "/reasoning/effort",
        Route::Messages => "/output_config/effort",
    };
    Some((pointer, body.pointer(pointer)?.as_str()?))
}

/// The server's defaults, under the request's own keys and those that its reasoning effort sets.
pub(crate) fn template_kwargs(body: &Value, target: &Target) -> Map<String, Value> {
    let mut own = body["chat_template_kwargs"].as_object().cloned().unwrap_or_default();
    if let Some((_, effort)) = effort(body, target) {
        own.insert("reasoning_effort".to_owned(), effort.into());
        own.entry("enable_thinking").or_insert((effort != "none").into());
    }
    let mut kwargs = target.flags.default_chat_template_kwargs.clone().unwrap_or_default();
    kwargs.extend(own.into_iter().filter(|(_, value)| !value.is_null() && value != "auto"));
    kwargs
}
