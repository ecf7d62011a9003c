//! Traces an output as it was observed. The masks judge what the model wrote, and the schema what the client got.

use maskscope_case::{Observation, Output, Reply, Source};
use maskscope_vocab::TokenId;

use crate::rebuild::{breaks_off, rebuild_calls};
use crate::{Error, Session, Trace, Verdict, text};

const REBUILT: &str = "This text is rebuilt from a parsed response, so it may differ from what the model wrote. \
                       Send `return_token_ids: true` to get the exact tokens.";

const THINK: &str = "<think>";

/// What an editor or a shell adds to a saved text, each with the way to take it out.
type Cleaning = fn(&str) -> String;
const SAVING_MARKS: [(&str, Cleaning); 3] = [
    ("starts with a byte order mark", |text| text.trim_start_matches('\u{feff}').to_owned()),
    ("has CRLF line ends", |text| text.replace("\r\n", "\n")),
    ("ends with a line break", |text| text.strip_suffix('\n').unwrap_or(text).to_owned()),
];

impl Session {
    /// Traces one entry of a case's outputs. An error body or a log is no output, and gives an error.
    pub fn trace_observation(&mut self, observation: &Observation) -> Result<Trace, Error> {
        let is_cut_off = observation.is_cut_off(&self.request);
        let mut trace = match (&observation.source, &observation.output) {
            (Source::Error(error), _) => {
                let message = text::quote(&error.message);
                return Err(Error::Output(format!("this is the server's error, and holds no output: {message}")));
            }
            (Source::Log, _) => return Err(Error::Output("this is the server's log, not a model's output".into())),
            (Source::Response(response), Output::TokenIds(ids)) => {
                let mut trace = self.trace(&ids.iter().copied().map(TokenId).collect::<Vec<_>>())?;
                self.judge_as_received(&response.reply, is_cut_off, &mut trace);
                trace
            }
            (Source::Response(response), _) => self.trace_reply(&response.reply, is_cut_off)?,
            (_, Output::Text(text)) => self.trace_saved_text(text)?,
            (_, output) => self.trace_output(output)?,
        };
        trace.cut_off = is_cut_off;
        if is_cut_off {
            let used = observation.response().and_then(|response| response.completion_tokens);
            let after = used.map(|used| format!(" after {}", text::count(used, "token"))).unwrap_or_default();
            let label = match observation.finish_reason.as_deref() {
                Some(reason) if reason != "length" => format!(", though `finish_reason` says {}", text::quote(reason)),
                _ => String::new(),
            };
            trace.notes.insert(0, format!("The token limit cut this output off{after}{label}. Raise `max_tokens`."));
        }
        if let Some(error) = observation.error() {
            trace.notes.insert(0, format!("The server broke this response off: {}", text::quote(&error.message)));
        }
        Ok(trace)
    }

    pub(crate) fn trace_reply(&mut self, reply: &Reply, is_cut_off: bool) -> Result<Trace, Error> {
        let text = self.rebuild(reply, is_cut_off);
        let mut trace = self.trace_text(&text)?;
        self.judge_as_received(reply, is_cut_off, &mut trace);
        let decision = self.traced();
        if let Some(call) = reply.calls.iter().find(|call| !is_cut_off && breaks_off(decision, call)) {
            let cause = match trace.verdict {
                Some(Verdict::Incomplete) => "The grammar lets no call end there, so the rest was lost after sampling",
                _ => "Either the model stopped there, or the rest was lost after sampling",
            };
            let name = text::quote(&call.name);
            trace.notes.push(format!("The arguments of {name} break off, and the reply shows no token limit. {cause}, as in the server's parser."));
        }
        if !reply.reasoning.is_empty() && self.target.reasoning_parser().is_none() {
            trace
                .notes
                .push("The reply has reasoning, so its server has a reasoning parser; name it in the settings.".into());
        }
        if !reply.calls.is_empty() && decision.family.is_none() && !decision.json_fallback {
            trace.notes.push("This parser's own format is not modelled, so the calls are shown as JSON.".into());
        }
        trace.notes.extend((text != reply.content).then(|| REBUILT.to_owned()));
        Ok(trace)
    }

    /// Puts the schema's verdict on `reply` in place of that on the model's text, and says where they part.
    fn judge_as_received(&mut self, reply: &Reply, is_cut_off: bool, trace: &mut Trace) {
        let (was_valid, written) = (trace.schema_valid, trace.called_tools.len());
        self.judge_reply(reply, is_cut_off, trace);
        if was_valid == Some(true) && trace.schema_valid == Some(false) {
            let note = "The text is valid as written, so it is the server's parser that changed or retyped a value.";
            trace.notes.push(note.into());
        }
        if reply.calls.is_empty() && written > 0 && !is_cut_off {
            trace.notes.push("The text holds a call, but the client got none.".into());
        }
    }

    /// The text that a model would have written for a parsed response.
    fn rebuild(&self, reply: &Reply, is_cut_off: bool) -> String {
        let decision = self.traced();
        let has_answer = !reply.content.is_empty() || !reply.calls.is_empty();
        // A stream sends the whitespace between two calls as content.
        let content = if reply.calls.len() > 1 && reply.content.trim().is_empty() { "" } else { &reply.content };
        let (reasoning, content) = match (self.cursor.reasoning, content.strip_prefix(THINK)) {
            (None, _) => (String::new(), content),
            // Some parsers leave reasoning in the content, behind an opener of their own.
            (Some(end), Some(kept)) if reply.reasoning.is_empty() => {
                let (reasoning, content) = kept.split_once(end.closer).unwrap_or((kept, ""));
                (
                    format!("{reasoning}{}", if reply.calls.is_empty() && reasoning == kept { "" } else { end.closer }),
                    content,
                )
            }
            // Whatever else they give as content or as a call came after reasoning's end.
            (Some(end), _) => (format!("{}{}", reply.reasoning, if has_answer { end.closer } else { "" }), content),
        };
        let answer = match reply.calls.is_empty() {
            true => decision.write_answer(content),
            // With channels, content is a message of its own, which the reply does not place.
            false if !decision.write_answer("").is_empty() => rebuild_calls(decision, &reply.calls, is_cut_off),
            false => content.to_owned() + &rebuild_calls(decision, &reply.calls, is_cut_off),
        };
        reasoning + &answer
    }

    /// Traces the text byte for byte, and names what saving it may have added, if that is what fails.
    fn trace_saved_text(&mut self, text: &str) -> Result<Trace, Error> {
        let trace = self.trace_text(text)?;
        let (mut cleaned, mut best, mut causes) = (text.to_owned(), standing(&trace), Vec::new());
        for (mark, clean) in SAVING_MARKS {
            let cleaner = if best < SOUND { clean(&cleaned) } else { continue };
            if cleaner != cleaned {
                let now = standing(&self.trace_text(&cleaner)?);
                causes.extend((now > best).then_some(mark));
                (cleaned, best) = (cleaner, best.max(now));
            }
        }
        // The cursor must be left on the text as it was given.
        let mut trace = if cleaned == text { trace } else { self.trace_text(text)? };
        let note = |mark| format!("The output {mark}, which is a cause. If saving it added that, take it out.");
        trace.notes.extend(causes.into_iter().map(note));
        Ok(trace)
    }
}

/// How well an output did, for comparing two spellings of it: how many of its own characters the masks let pass,
/// whether it may stop, and whether it is valid.
type Standing = (usize, bool, Option<bool>);

const SOUND: Standing = (usize::MAX, true, Some(true));

fn standing(trace: &Trace) -> Standing {
    let own = |passed: &str| passed.chars().filter(|c| !matches!(c, '\u{feff}' | '\r')).count();
    let passed = trace.refused_span.as_ref().map_or(usize::MAX, |refused| own(&trace.text[..refused.start]));
    (passed, trace.verdict != Some(Verdict::Incomplete), trace.schema_valid)
}
