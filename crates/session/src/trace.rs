//! Runs one output through the masks.

use std::ops::Range;

use maskscope_case::Output;
use maskscope_vocab::TokenId;

use crate::cursor::{Engine, Point};
use crate::{Error, Gate, Session, Trace, Verdict, text};

/// The most tokens in one output.
const MAX_OUTPUT_TOKENS: usize = 2_000_000;

impl Session {
    /// Traces a bare output. [`Session::trace_observation`] also knows how it ended.
    pub fn trace_output(&mut self, output: &Output) -> Result<Trace, Error> {
        match output {
            Output::Text(text) => self.trace_text(text),
            Output::TokenIds(ids) => self.trace(&ids.iter().copied().map(TokenId).collect::<Vec<_>>()),
            Output::Reply(reply) => self.trace_reply(reply, false),
        }
    }

    pub fn trace_text(&mut self, text: &str) -> Result<Trace, Error> {
        self.trace(&self.encode(text)?)
    }

    /// Leaves the cursor before the refused token, or at the end. The trace has no explanation yet.
    pub fn trace(&mut self, tokens: &[TokenId]) -> Result<Trace, Error> {
        self.check_output(tokens)?;
        let bytes = self.bytes_of(tokens);
        let mut trace = Trace {
            verdict: None,
            rejected_at_byte: None,
            schema_valid: None,
            schema_errors: Vec::new(),
            called_tools: Vec::new(),
            cut_off: false,
            token_ids: tokens.to_vec(),
            steps: Vec::new(),
            text: String::from_utf8_lossy(&bytes).into_owned(),
            refused_span: None,
            explanation: None,
            gate: None,
            notes: Vec::new(),
        };
        if !matches!(self.cursor.engine, Engine::Absent(_)) {
            self.run_masks(tokens, &bytes, &mut trace)?;
        }
        let before_stop =
            tokens.split_last().filter(|(last, _)| self.cursor.is_stop(**last)).map_or(tokens, |(_, rest)| rest);
        self.run_schemas(&String::from_utf8_lossy(&self.bytes_of(before_stop)), &mut trace);
        Ok(trace)
    }

    pub fn bytes_of(&self, tokens: &[TokenId]) -> Vec<u8> {
        tokens.iter().map(|&token| self.vocabulary().bytes(token)).collect::<Vec<_>>().concat()
    }

    fn check_output(&self, tokens: &[TokenId]) -> Result<(), Error> {
        if tokens.len() > MAX_OUTPUT_TOKENS {
            let length = tokens.len();
            return Err(Error::Limit(format!("the output has {length} tokens, and the limit is {MAX_OUTPUT_TOKENS}")));
        }
        let size = self.cursor.binding.vocab_size.max(self.vocabulary().len());
        match tokens.iter().find(|token| token.0 as usize >= size) {
            Some(TokenId(id)) => Err(Error::Output(format!(
                "the token id {id} is outside this vocabulary of {size}; is it the model's tokenizer?"
            ))),
            None => Ok(()),
        }
    }

    fn run_masks(&mut self, tokens: &[TokenId], bytes: &[u8], trace: &mut Trace) -> Result<(), Error> {
        self.cursor.truncate(0);
        let mut rest = tokens;
        let verdict = loop {
            trace.steps.push(self.cursor.step()?);
            let Some((&token, later)) = rest.split_first() else {
                break if self.cursor.may_stop()? { Verdict::Accepted } else { Verdict::Incomplete };
            };
            if !self.cursor.push(token)? {
                break Verdict::Rejected;
            }
            rest = later;
            if self.cursor.point() == Point::Stopped {
                if !rest.is_empty() {
                    trace.notes.push(format!(
                        "A stop token ends the output {} early.",
                        text::count(rest.len() as u64, "token")
                    ));
                }
                break Verdict::Accepted;
            }
        };
        if matches!(self.cursor.engine, Engine::Free) {
            return Ok(());
        }
        trace.verdict = Some(verdict);
        trace.gate = self.gate();
        if let (Verdict::Rejected, Some(&token)) = (verdict, rest.first()) {
            let start = self.cursor.text().len();
            let refused = start + self.cursor.refused_byte(token).unwrap_or(0);
            let end = start + self.vocabulary().bytes(token).len();
            trace.rejected_at_byte = Some(refused);
            trace.refused_span = Some(lossy_span(bytes, &trace.text, refused..end));
        }
        Ok(())
    }

    fn gate(&self) -> Option<Gate> {
        let end = self.cursor.reasoning?;
        let tokens = self.cursor.tokens();
        let has_started = |step: &usize| !matches!(self.cursor.point_at(*step), Point::Reasoning | Point::Stopped);
        Some((1..=tokens.len()).find(has_started).map_or(Gate::NeverStarts, |step| {
            let by_opener = end.opener.is_some_and(|(_, token)| token == Some(tokens[step - 1]));
            Gate::StartsAt(step - usize::from(by_opener))
        }))
    }
}

/// Where a span of `bytes` lies in their lossy decoding, `text`.
fn lossy_span(bytes: &[u8], text: &str, span: Range<usize>) -> Range<usize> {
    let is_boundary = |offset: &usize| bytes.get(*offset).is_none_or(|byte| byte & 0xC0 != 0x80);
    let start = (0..=span.start).rfind(is_boundary).unwrap_or(0);
    let end = (span.end..=bytes.len()).find(is_boundary).unwrap_or(bytes.len());
    let decoded = |offset: usize| text.floor_char_boundary(String::from_utf8_lossy(&bytes[..offset]).len());
    decoded(start)..decoded(end)
}
