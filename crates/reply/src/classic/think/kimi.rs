//! Kimi K3's reasoning, which stands in a `think` element.

use std::ops::Range;

use super::{both, news};
use crate::Prompt;
use crate::classic::cut::{content_to, without};
use crate::classic::elements::kimi::{CLOSE, MARKERS, OPEN, RESPONSE, SEP, tags, unwrapped};
use crate::classic::search::{Piece, Search, first_hit, overlap};
use crate::seam::{Context, Habits, Log, Message, Outcome, ReasoningParser, Step, Text, Token};

static THINK: [[Piece; 5]; 2] = tags("think");

pub(in crate::classic) struct Kimi {
    is_on: bool,
    ended_in_prompt: bool,
    /// Whether the response element is left for the tool parser to unwrap.
    keeps_elements: bool,
    searches: [Search; 2],
    sent: Range<usize>,
    has_closed: bool,
    /// Without a tool parser, it unwraps the stream's content too: its search for the opener, and how far it has come.
    response: Option<(Search, Option<usize>)>,
}

impl Kimi {
    pub(in crate::classic) fn new(cx: &Context, is_alone: bool) -> Self {
        let stated = cx.template_value("thinking").filter(|it| !it.is_null()).and(cx.template_flag("thinking"));
        let is_on = stated.or(cx.template_flag("enable_thinking")).unwrap_or(true);
        Self {
            is_on,
            ended_in_prompt: !is_on || cx.prompt == Prompt::ClosesReasoning,
            keeps_elements: cx.calls_tools(),
            searches: [Search::new(&THINK[0], 0), Search::new(&THINK[1], 0)],
            sent: 0..0,
            has_closed: false,
            response: is_alone.then(|| (Search::new(&RESPONSE[0], 0), None)),
        }
    }

    /// The content that `text` has gained from `from` on.
    fn content(&mut self, text: &Text, from: usize) -> Text {
        const TAGS: [&str; 3] = ["<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"];
        let Some((opener, sent)) = &mut self.response else { return text.slice(from..) };
        let sent = sent.get_or_insert_with(|| {
            opener.from(from);
            from
        });
        *sent = opener.peek(text).map_or(0, |hit| hit.all.end).max(*sent);
        without(&content_to(text, sent, text.len() - overlap(text, &TAGS)), &TAGS[1..])
    }
}

/// Whether `tokens` end with a tag of the element, and if so whether that closes it.
fn ending_tag(tokens: &[Token]) -> Option<bool> {
    let before = tokens.split_last().filter(|(last, _)| last.is(SEP))?.1;
    let back = before.iter().rev().take("think".len() + 1).position(|token| token.is(OPEN) || token.is(CLOSE))?;
    let (marker, word) = before[before.len() - back - 1..].split_first()?;
    word.iter().flat_map(|token| token.bytes).eq(b"think").then(|| marker.is(CLOSE))
}

impl ReasoningParser for Kimi {
    fn habits(&self) -> Habits {
        Habits { markers: &MARKERS, shows_special: true, ..Habits::default() }
    }

    fn whole(&mut self, text: &Text, _: &mut Log) -> Outcome<Message> {
        let start = first_hit(text, 0, &THINK[0]).map(|hit| hit.all.end);
        let (reasoning, rest) = match first_hit(text, start.unwrap_or(0), &THINK[1]) {
            _ if !self.is_on => (0..0, 0),
            Some(closer) => (start.unwrap_or(0)..closer.all.start, closer.all.end),
            None if start.is_none() && first_hit(text, 0, &RESPONSE[0]).is_some() => (0..0, 0),
            None => (start.unwrap_or(0)..text.len(), text.len()),
        };
        let rest = text.slice(rest..);
        Ok(both(text.slice(reasoning), if self.keeps_elements { rest } else { unwrapped(&rest) }))
    }

    fn ended_in_prompt(&self) -> bool {
        self.ended_in_prompt
    }

    fn step(&mut self, step: Step, _: &mut Log) -> Outcome<Message> {
        let text = step.text;
        if self.has_closed || self.ended_in_prompt {
            return Ok(Message::content(self.content(text, step.from)));
        }
        let start = self.searches[0].peek(text).map_or(0, |hit| hit.all.end);
        let closer = self.searches[1].peek(text).map(|hit| hit.all.clone());
        let held = overlap(&text[start..], &["<|open|>think<|sep|>", "<|close|>think<|sep|>"]);
        let end = closer.as_ref().map_or(text.len() - held, |closer| closer.start.max(start));
        self.has_closed = closer.is_some();
        Ok(both(
            news(text, &mut self.sent, start..end),
            closer.map(|closer| self.content(text, closer.end)).unwrap_or_default(),
        ))
    }

    /// Unlike the text above, this goes by tokens, so after a spelled closer no call is ever read.
    fn has_ended(&mut self, step: Step) -> bool {
        (step.from_token..step.tokens.len()).rev().find_map(|last| ending_tag(&step.tokens[..=last])) == Some(true)
    }

    fn content_tokens<'a>(&self, tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
        super::tokens_after(tokens, SEP).unwrap_or_default()
    }

    fn reopens(&self) -> bool {
        self.response.is_some()
    }
}
