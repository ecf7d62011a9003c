//! What the model wrote and what the client got, side by side.

use maskscope_analysis::{Error, Trace};
use maskscope_case::{Call, Observation, Output, Reply, Response};
use maskscope_reply::{Mode, Parsed, Strike};
use maskscope_serving::{ToolChoice, Written as Arguments};
use serde_json::Value;

use super::work_back;
use crate::run::{Run, Written, calls_of, is_masked};
use crate::{Answer, Examination, Sign, Symptom};

pub(super) struct Scene {
    pub(super) written: Written,
    pub(super) text: String,
    /// Whether `written` is only what the model could have written.
    pub(super) is_rebuilt: bool,
    /// What the client got, or would get.
    pub(super) reply: Reply,
    /// Set if the reply is a real one.
    pub(super) response: Option<Response>,
    pub(super) finish_reason: Option<String>,
    /// What the modelled parsers make of `written`.
    pub(super) parsed: Option<Parsed>,
    /// The rules that struck the reply that the client got. There are none if `parsed` does not give its calls.
    pub(super) strikes: Vec<(Strike, Mode)>,
    pub(super) examination: Examination,
    pub(super) trace: Option<Trace>,
    pub(super) notes: Vec<String>,
}

impl Scene {
    pub(super) fn new(run: &mut Run<'_>, observation: &Observation) -> Result<Self, Error> {
        let is_cut_off = observation.is_cut_off(&run.request);
        let response = observation.response();
        let mut written =
            Written { output: observation.output.clone(), chunks: observation.chunks.clone(), is_cut_off };
        // Token ids mean nothing without the model's tokenizer.
        let has_tokens = matches!(written.output, Output::TokenIds(_)) && run.tools.tokenizer.vocabulary().is_some();
        let rebuilt = response.filter(|_| !has_tokens).map(|response| work_back::written(run, response, &written));
        let is_rebuilt = rebuilt.is_some();
        written = rebuilt.unwrap_or(written);

        let scene = Self::of(run, written, is_rebuilt, response.cloned(), observation.finish_reason.clone())?;
        match &scene.written.output {
            Output::Text(text) if response.is_none() && scene.is_bare_arguments(run) => Self::of_arguments(run, text),
            _ => Ok(scene),
        }
    }

    /// For a call's arguments alone, as error messages and clients' logs quote them.
    pub(super) fn of_arguments(run: &mut Run<'_>, arguments: &str) -> Result<Self, Error> {
        let Some(name) = tool_for(run, arguments).or(run.decision().tools.first().map(|tool| tool.name.clone())) else {
            return Self::of(run, Written::text(arguments), false, None, None);
        };
        let written = Written::text(run.decision().write_calls(&[(&name, arguments.trim())]));
        let mut scene = Self::of(run, written, false, None, None)?;
        scene.notes.push(format!("This text has no markup, so it is read as the arguments of a call to `{name}`."));
        Ok(scene)
    }

    fn of(
        run: &mut Run<'_>,
        written: Written,
        is_rebuilt: bool,
        response: Option<Response>,
        finish_reason: Option<String>,
    ) -> Result<Self, Error> {
        let tokens = run.tokens(&written.output)?;
        let size = run.session.vocabulary().model_size().max(run.target.flags.vocab_size.unwrap_or(0));
        if let Some(token) = tokens.iter().find(|token| token.0 as usize >= size) {
            return Err(Error::Output(maskscope_reply::Error::UnknownToken(token.0).to_string()));
        }
        let bytes: Vec<u8> = tokens.iter().flat_map(|&token| run.session.vocabulary().bytes(token)).copied().collect();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let parsed = run.parse(&written).filter(|_| !crate::request::lacks_parser(run));
        let reply = match (&response, &parsed) {
            (Some(response), _) => response.reply.clone(),
            (None, Some(parsed)) => {
                let [reasoning, content] =
                    [&parsed.whole.reasoning, &parsed.whole.content].map(|text| text.clone().unwrap_or_default());
                Reply { reasoning, content, calls: calls_of(&parsed.whole) }
            }
            (None, None) => read_plainly(run, &text),
        };
        let strikes = match (&parsed, &response) {
            (Some(parsed), None) => parsed.strikes().into_iter().map(|(strike, mode)| (strike.clone(), mode)).collect(),
            (Some(parsed), Some(response)) if work_back::gives(parsed, response) => {
                let spared = if response.streamed { Mode::Whole } else { Mode::Streamed };
                parsed
                    .strikes()
                    .into_iter()
                    .filter(|(_, mode)| *mode != spared)
                    .map(|(strike, mode)| (strike.clone(), mode))
                    .collect()
            }
            _ => Vec::new(),
        };
        let ending = if written.is_cut_off { Some("length") } else { finish_reason.as_deref() };
        let mut answer = Answer::new(&reply.calls, &reply.content, ending);
        if response.is_none() && reply.content.trim().is_empty() {
            answer.raw = &text;
        }
        let mut examination = run.examiner.examine(&answer);
        let trace = run.trace(&written);
        let mut notes: Vec<_> = parsed.iter().flat_map(|parsed| parsed.assumed.clone()).collect();
        if examination.has_no_verdict {
            let unproven = examination.signs.extract_if(.., |sign| sign.symptom == Symptom::SchemaMiss);
            notes.extend(unproven.map(|sign| format!("The schema gives no verdict. {}", sign.detail)));
        }
        Ok(Self {
            written,
            text,
            is_rebuilt,
            reply,
            response,
            finish_reason,
            parsed,
            strikes,
            examination,
            trace,
            notes,
        })
    }

    pub(super) fn sign(&self, symptom: Symptom) -> Option<&Sign> {
        self.examination.signs.iter().find(|sign| sign.symptom == symptom)
    }

    /// Whether the reply is a real one, and the modelled parser makes the same calls of `written`.
    pub(super) fn is_reproduced(&self) -> bool {
        self.parsed.as_ref().zip(self.response.as_ref()).is_some_and(|(parsed, real)| work_back::gives(parsed, real))
    }

    /// The trace, if the masks rule the output out.
    pub(super) fn refusal(&self) -> Option<&Trace> {
        self.trace.as_ref().filter(|trace| is_masked(trace, &self.written))
    }

    /// Broken JSON that starts as some tool's arguments do, where neither a call nor an answer looks like that.
    fn is_bare_arguments(&self, run: &Run<'_>) -> bool {
        let decision = run.decision();
        let is_read =
            self.parsed.iter().any(|parsed| !parsed.streamed.calls.is_empty()) || !self.reply.calls.is_empty();
        let is_expected =
            decision.answer.is_some() || decision.json_fallback || decision.tool_choice == ToolChoice::None;
        !(is_read || is_expected || self.written.is_cut_off || decision.writes_elements())
            && serde_json::from_str::<Value>(&self.text).is_err()
            && tool_for(run, &self.text).is_some()
    }
}

/// The tool that declares the key with which `arguments` start.
fn tool_for(run: &Run<'_>, arguments: &str) -> Option<String> {
    let (key, _) = arguments.trim_start().strip_prefix('{')?.trim_start().strip_prefix('"')?.split_once('"')?;
    let is_envelope = key == "name" && ["\"arguments\"", "\"parameters\""].iter().any(|key| arguments.contains(key));
    let declared = |tool: &&maskscope_serving::Tool| {
        let keys =
            tool.parameters.iter().filter_map(|schema| schema["properties"].as_object()).flat_map(|it| it.keys());
        let (is_first, others) = keys.fold((false, 0), |(is_first, count), each| {
            (is_first || each == key, count + usize::from(arguments.contains(&format!("\"{each}\""))))
        });
        (is_first && !is_envelope).then_some(others)
    };
    let tools = run.decision().tools.iter().rev().filter_map(|tool| Some((declared(&tool)?, tool)));
    tools.max_by_key(|(count, _)| *count).map(|(_, tool)| tool.name.clone())
}

/// The calls as the model wrote them, for a server whose parsers are not modelled.
fn read_plainly(run: &Run<'_>, text: &str) -> Reply {
    let reading = run.decision().read(text);
    let call = |call: maskscope_serving::Call| {
        let arguments = match call.arguments {
            Arguments::Value(value) => value.to_string(),
            _ => text[call.arguments_span].to_owned(),
        };
        Some(Call { name: call.name?, arguments })
    };
    let content = reading.answer.map_or(reading.prose, |(span, _)| text[span].to_owned());
    Reply { reasoning: String::new(), content, calls: reading.calls.into_iter().filter_map(call).collect() }
}
