//! What the client gets for one output, with each stretch of text tied to the tokens that it came from.

use std::ops::Range;

use maskscope_reply::{Delta, Fate, Harm, Mode, Parsed, Part, Reply};
use serde::{Deserialize, Serialize};

use super::{Failure, Query};
use crate::worker::Workspace;

/// A longer output is tied to its tokens a stretch at a time, since each piece is an element of the page.
const MOST_SINGLE_TOKENS: usize = 2_000;
const MOST_PIECES: usize = 4_000;
const MOST_STRIKES: usize = 20;

/// Parses the output with this index.
#[derive(Serialize, Deserialize)]
pub struct Parse(pub usize);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReplyView {
    /// The whole reply, the streamed one, and the one that was pasted, if one was.
    pub columns: Vec<Column>,
    pub strikes: Vec<StrikeView>,
    /// Those that send something.
    pub deltas: Vec<DeltaView>,
    pub assumed: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub title: String,
    pub fields: Vec<Field>,
    /// The output, with each stretch's fate as its label.
    pub fates: Vec<(String, Piece)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub label: String,
    pub pieces: Vec<Piece>,
    /// Whether the other of the whole and the streamed reply has something else here.
    pub differs: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub text: String,
    /// Empty for text that the parser made up.
    pub tokens: Range<usize>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StrikeView {
    pub code: String,
    pub does_harm: bool,
    /// Which replies it struck.
    pub scope: String,
    pub text: String,
    pub tokens: Range<usize>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DeltaView {
    pub tokens: Range<usize>,
    /// Each part's label, and what it gains.
    pub parts: Vec<(String, String)>,
}

impl Query for Parse {
    type Reply = ReplyView;
    const IS_FULL: bool = true;

    fn answer(self, workspace: &mut Workspace) -> Result<ReplyView, Failure> {
        let observation = workspace.observation(self.0)?;
        let parsed = match workspace.session()?.parse_output(&observation) {
            Err(maskscope_analysis::Error::Settings(not_modelled)) => return Err(Failure(not_modelled)),
            received => received?.parsed,
        };
        let mut columns = vec![
            column("Whole", &parsed.whole, &parsed.streamed, &parsed),
            column("Streamed", &parsed.streamed, &parsed.whole, &parsed),
        ];
        columns.extend(observation.response().map(|response| pasted(&response.reply, &observation.finish_reason)));
        let strikes = parsed.strikes().into_iter().take(MOST_STRIKES).map(|(strike, mode)| StrikeView {
            code: strike.rule.code().to_owned(),
            does_harm: strike.harm != Harm::None,
            scope: match mode {
                Mode::Whole => "whole",
                Mode::Streamed => "streamed",
                Mode::Both => "both",
            }
            .to_owned(),
            text: format!("{} {}", strike.message, strike.cure),
            tokens: tokens_of(&strike.span, &parsed),
        });
        let deltas = parsed.deltas.iter().map(delta).filter(|delta| !delta.parts.is_empty()).collect();
        Ok(ReplyView { columns, strikes: strikes.collect(), deltas, assumed: parsed.assumed.clone() })
    }
}

/// A reply's texts, each with its label.
fn texts(reply: &Reply) -> Vec<(&'static str, Option<Part>, &str)> {
    let calls = reply.calls.iter().enumerate().flat_map(|(index, call)| {
        [
            ("name", Some(Part::Name(index)), Some(&*call.name)),
            ("arguments", Some(Part::Arguments(index)), Some(&*call.arguments)),
        ]
    });
    let before = [
        ("error", None, reply.error.as_deref()),
        ("reasoning", Some(Part::Reasoning), reply.reasoning.as_deref()),
        ("content", Some(Part::Content), reply.content.as_deref()),
    ];
    let all =
        before.into_iter().chain(calls).chain([("finish", None, reply.finish_reason.map(|reason| reason.name()))]);
    all.take(MOST_PIECES).filter_map(|(label, part, text)| Some((label, part, text?))).collect()
}

fn column(title: &str, reply: &Reply, other: &Reply, parsed: &Parsed) -> Column {
    let others = texts(other);
    let fields = texts(reply).into_iter().map(|entry @ (label, part, text)| Field {
        label: label.to_owned(),
        pieces: pieces(text, part, reply, parsed),
        differs: !others.contains(&entry),
    });
    let fates = reply.fates.iter().take(MOST_PIECES).map(|stretch| {
        let text = parsed.text.get(stretch.span.clone()).unwrap_or_default().to_owned();
        (fate_name(stretch.fate).to_owned(), Piece { text, tokens: tokens_of(&stretch.span, parsed) })
    });
    Column { title: title.to_owned(), fields: fields.collect(), fates: fates.collect() }
}

fn fate_name(fate: Fate) -> &'static str {
    match fate {
        Fate::Reasoning => "reasoning",
        Fate::Content => "content",
        Fate::Name => "name",
        Fate::Argument => "argument",
        Fate::Dropped => "dropped",
        _ => "markup",
    }
}

fn pasted(reply: &maskscope_case::Reply, finish_reason: &Option<String>) -> Column {
    let calls = reply.calls.iter().flat_map(|call| [("name", &call.name), ("arguments", &call.arguments)]);
    let before = [("reasoning", &reply.reasoning), ("content", &reply.content)].into_iter();
    let all = before
        .filter(|(_, text)| !text.is_empty())
        .chain(calls)
        .chain(finish_reason.iter().map(|text| ("finish", text)));
    let field = |(label, text): (&str, &String)| Field {
        label: label.to_owned(),
        pieces: vec![Piece { text: text.clone(), tokens: 0..0 }],
        differs: false,
    };
    Column { title: "As pasted".to_owned(), fields: all.take(MOST_PIECES).map(field).collect(), fates: Vec::new() }
}

/// Cuts one text of a reply wherever its source changes.
fn pieces(text: &str, part: Option<Part>, reply: &Reply, parsed: &Parsed) -> Vec<Piece> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    let mut cut = |end: usize, tokens: Range<usize>| {
        if let Some(piece) = text.get(done..end).filter(|piece| !piece.is_empty()) {
            pieces.push(Piece { text: piece.to_owned(), tokens });
            done = end;
        }
    };
    for link in reply.links.iter().take(MOST_PIECES).filter(|link| Some(link.part) == part) {
        cut(link.text.start, 0..0);
        let tokens = tokens_of(&link.span, parsed);
        if link.text.len() == link.span.len() && parsed.token_ends.len() <= MOST_SINGLE_TOKENS {
            for token in tokens.clone() {
                cut(link.text.start + parsed.token_ends[token].min(link.span.end) - link.span.start, token..token + 1);
            }
        }
        cut(link.text.end, tokens);
    }
    cut(text.len(), 0..0);
    pieces
}

/// The tokens that hold any byte of a span.
fn tokens_of(span: &Range<usize>, Parsed { token_ends, .. }: &Parsed) -> Range<usize> {
    let first = token_ends.partition_point(|&end| end <= span.start);
    let last = token_ends.partition_point(|&end| end < span.end).max(first);
    first.min(token_ends.len())..(last + 1).min(token_ends.len())
}

fn delta(delta: &Delta) -> DeltaView {
    let calls = delta.calls.iter().flat_map(|call| [("name", &call.name), ("arguments", &call.arguments)]);
    let reasoning = delta.reasoning.iter().map(|text| ("reasoning", text));
    let parts = reasoning.chain(delta.content.iter().map(|text| ("content", text))).chain(calls);
    let parts = parts.filter(|(_, text)| !text.is_empty()).map(|(label, text)| (label.to_owned(), text.clone()));
    DeltaView { tokens: delta.tokens.clone(), parts: parts.collect() }
}
