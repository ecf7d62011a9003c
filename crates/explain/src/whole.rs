//! Tokens that are masked whatever their bytes, and those that llguidance or Outlines masks.

use maskscope_matcher::Symbol;
use maskscope_serving::Backend;
use maskscope_session::cursor::Point;
use maskscope_session::text::{all_of, any_of, name_or_quote, quote};
use maskscope_session::{Cause, Error, TokenGroup};
use maskscope_vocab::TokenId;

use crate::scene::first_character;
use crate::{Diagnosis, Explainer};

/// So much trailing whitespace is no longer indentation.
const LOOPING_BLANKS: usize = 16;

impl Explainer<'_> {
    /// The backend that was handed in to make the masks.
    pub(crate) fn guide(&self) -> &'static str {
        if self.session.traced().backend == Backend::Outlines { "Outlines" } else { "llguidance" }
    }

    /// Neither tells more than the refused byte.
    pub(crate) fn why_guidance_masks(&mut self, token: TokenId, refused: usize) -> Result<Diagnosis, Error> {
        let bytes = self.session.bytes_of(&[token]);
        let forced = self.session.forced_bytes()?;
        let (guide, splits_forced_text) = (self.guide(), self.session.traced().backend != Backend::Outlines);
        if splits_forced_text
            && !forced.is_empty()
            && (forced.starts_with(&bytes) || bytes.starts_with(&forced))
            && refused == 0
        {
            let message =
                format!("{} must follow, and llguidance allows only the tokenizer's own split of it.", quote(forced));
            return Ok(Diagnosis::new(Cause::Syntax, message));
        }
        let (read, ahead) = bytes.split_at(refused.min(bytes.len()));
        let place = match read {
            [] => format!("here; expected {}", any_of(&self.expected_here()?)),
            _ => format!("after {}", quote(read)),
        };
        let message = format!("{guide} does not allow {} {place}.", name_or_quote(first_character(ahead)));
        Ok(Diagnosis::new(Cause::Syntax, message).hint(format!("{guide} does not say which keyword is responsible.")))
    }

    pub(crate) fn why_masked_whole(&mut self, token: TokenId) -> Diagnosis {
        let (name, size) = (quote(self.session.vocabulary().bytes(token)), self.session.cursor.binding.vocab_size);
        if self.session.cursor.is_stop(token) {
            return self.why_not_finished(&name);
        }
        if token.0 as usize >= size {
            let message = format!("Token {} is outside the model's vocabulary of {size}.", token.0);
            return Diagnosis::new(Cause::Padding, message);
        }
        if self.session.prepared.group(token) == TokenGroup::Padding {
            let message =
                format!("Token {} has no text: it only pads the vocabulary, and no grammar allows it.", token.0);
            return Diagnosis::new(Cause::Padding, message);
        }
        if self.session.cursor.point() == Point::Reasoning {
            let message = format!("{name} would end reasoning and start the grammar, which cannot begin with it.");
            return Diagnosis::new(Cause::Reasoning, message);
        }
        if self.session.vocabulary().stop_tokens().contains(&token) {
            let stops = self
                .session
                .cursor
                .binding
                .stop_tokens
                .iter()
                .map(|&stop| quote(self.session.vocabulary().bytes(stop)));
            let stops = all_of(&stops.collect::<Vec<_>>());
            let message =
                format!("{name} is the tokenizer's end token and never text, but this server stops only on {stops}.");
            return Diagnosis::new(Cause::StopToken, message).hint(format!("Add {} to `stop_token_ids`.", token.0));
        }
        if self.session.cursor.matcher().is_some_and(|matcher| matcher.is_text(token)) {
            let message = format!("Each byte of {name} is allowed, but XGrammar masks it as one token.");
            let hint = "It looks ahead wrongly where a token runs from one rule into the next. Shorter tokens can spell \
                        the same text.";
            return Diagnosis::new(Cause::Syntax, message).hint(hint.to_owned());
        }
        let kind = self.session.traced().constraint.as_ref().map_or("grammar", |constraint| constraint.noun());
        let message = format!("{name} is a special token, and vLLM masks those everywhere under a {kind}.");
        Diagnosis::new(Cause::SpecialToken, message)
            .hint("Only structural tags and Lark match special tokens by their text.".to_owned())
    }

    fn why_not_finished(&mut self, stop: &str) -> Diagnosis {
        let start = format!("The output is not complete, so the stop token {stop} is masked");
        let Some((automaton, state)) = self.session.cursor.state() else {
            return Diagnosis::new(Cause::StopToken, start + ".");
        };
        let Some(symbols) = automaton.shortest_completion(state) else {
            return Diagnosis::new(Cause::StopToken, start + ", and no text can complete it.");
        };
        let byte = |symbol: &Symbol| if let Symbol::Byte(byte) = symbol { Some(*byte) } else { None };
        let message = match symbols.iter().map(byte).collect::<Option<Vec<_>>>() {
            Some(bytes) => format!("{start}; the shortest way to finish is {}.", quote(bytes)),
            None => format!("{start}; expected {}.", any_of(&self.expected_here().unwrap_or_default())),
        };
        let blanks = self.session.cursor.text().iter().rev().take_while(|byte| byte.is_ascii_whitespace()).count();
        let hint = "Whitespace is unbounded here, so a model that wants to stop can write it until `max_tokens`.";
        let diagnosis =
            Diagnosis::new(Cause::StopToken, message).hint((blanks >= LOOPING_BLANKS).then(|| hint.to_owned()));
        Diagnosis { origin: self.origin_here(), ..diagnosis }
    }
}
