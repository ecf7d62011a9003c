//! Rewrites the few things that Jinja reads and minijinja does not, or reads differently. Lines keep their numbers.

use minijinja::machinery::{Token, tokenize};

use super::methods::{ATTRIBUTE, DICT_METHODS, ITEM};

/// The function that a loop's list is passed through.
pub(super) const ITERABLE: &str = "__iterable__";

/// After these, `[` opens a list rather than a subscript.
const KEYWORDS: [&str; 8] = ["in", "if", "else", "elif", "and", "or", "not", "is"];

pub(super) fn adapt(source: &str) -> String {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (tokens, spans): (Vec<_>, Vec<_>) = tokenize(&source, false, super::syntax()).map_while(Result::ok).unzip();
    let (mut adapted, mut copied) = (String::new(), 0);
    // Within a loop's head: the depth of brackets, and whether its `in` has passed.
    let mut head: Option<(usize, bool)> = None;
    for index in 1..tokens.len() {
        let span = spans[index].start_offset as usize..spans[index].end_offset as usize;
        let mut insert = |at: usize, text: &str| {
            adapted.extend([&source[copied.min(at)..at], text]);
            copied = copied.max(at);
        };
        // minijinja loops over `none` as over an empty list, where Python fails.
        head = match (head, &tokens[index]) {
            (None, Token::Ident("for")) if matches!(tokens[index - 1], Token::BlockStart) => Some((0, false)),
            (Some((0, false)), Token::Ident("in")) => {
                insert(span.end, &format!(" {ITERABLE}(("));
                Some((0, true))
            }
            (Some((0, true)), Token::Ident("if" | "recursive") | Token::BlockEnd) => {
                insert(spans[index - 1].end_offset as usize, "))");
                None
            }
            (Some((depth, is_past)), Token::ParenOpen | Token::BracketOpen | Token::BraceOpen) => {
                Some((depth + 1, is_past))
            }
            (Some((depth, is_past)), Token::ParenClose | Token::BracketClose | Token::BraceClose) => {
                Some((depth.saturating_sub(1), is_past))
            }
            (head, _) => head,
        };
        let (count, replacement) = match &tokens[index - 1..] {
            // Transformers' own tag, which marks the assistant's text for training and prints its body.
            [Token::BlockStart, Token::Ident("generation"), ..] => (1, "with".to_owned()),
            [Token::BlockStart, Token::Ident("endgeneration"), ..] => (1, "endwith".to_owned()),
            // On a dict, `.items` is the method even beside such a key, and `['items']` is the method without one.
            [Token::Dot, Token::Ident(name), next, ..]
                if DICT_METHODS.contains(name) && !matches!(next, Token::ParenOpen | Token::Assign) =>
            {
                (1, format!("{ATTRIBUTE}('{name}')"))
            }
            [before, Token::BracketOpen, Token::Str(name), Token::BracketClose, ..]
                if DICT_METHODS.contains(name) && ends_operand(before) =>
            {
                (3, format!(".{ITEM}('{name}')"))
            }
            _ => continue,
        };
        adapted.extend([&source[copied.min(span.start)..span.start], &replacement]);
        copied = spans[index + count - 1].end_offset as usize;
    }
    adapted + &source[copied..]
}

fn ends_operand(token: &Token<'_>) -> bool {
    match token {
        Token::Ident(name) => !KEYWORDS.contains(name),
        token => matches!(token, Token::BracketClose | Token::ParenClose),
    }
}
