//! Rewrites of a `pattern`.

use regex_syntax::ast::{self, Ast, RepetitionKind};

use super::subschema::Subschema;
use crate::Fix;

pub(super) const LENGTHS: [&str; 2] = ["minLength", "maxLength"];

/// `^[a-z]+$` with lengths 2 to 4 is `^[a-z]{2,4}$`.
pub(super) fn fold_lengths(place: &Subschema) -> Option<Fix> {
    let source = place.schema["pattern"].as_str().filter(|_| place.schema.get("format").is_none())?;
    let body = source.strip_prefix('^')?.strip_suffix('$')?;
    let Ast::Repetition(repeat) = &ast::parse::Parser::new().parse(body).ok()? else { return None };
    let least = match repeat.op.kind {
        RepetitionKind::ZeroOrMore => 0,
        RepetitionKind::OneOrMore => 1,
        _ => return None,
    };
    if !matches!(*repeat.ast, Ast::ClassBracketed(_) | Ast::ClassPerl(_) | Ast::Dot(_)) {
        return None;
    }
    let bound = |keyword| place.schema.get(keyword).map_or(Some(None), |bound| bound.as_u64().map(Some));
    let (min, max) = (bound("minLength")?.unwrap_or(0).max(least), bound("maxLength")?);
    if max.is_some_and(|max| max < min) {
        return None;
    }
    let max = max.map(|max| max.to_string()).unwrap_or_default();
    let pattern = format!("^{}{{{min},{max}}}$", &body[..repeat.op.span.start.offset]);
    let mut fix = with_pattern(place, "Move the length into the pattern", &pattern, ", with no length bounds");
    fix.edits.extend(place.remove(&LENGTHS));
    Some(fix)
}

/// Spells out the text that an unanchored pattern allows around its match.
pub(super) fn anchor(place: &Subschema) -> Option<Fix> {
    // Between tags, a class that takes `<` would swallow the closing tag and all that follows.
    let (any, title) = match place.is_bare_text() {
        true => ("[^<]*", "Allow text without `<` around the match"),
        false => (r"[\s\S]*", "Spell out the text around the match"),
    };
    let source = place.schema["pattern"].as_str()?;
    let has_branches = matches!(ast::parse::Parser::new().parse(source).ok()?, Ast::Alternation(_));
    let (body, starts) = source.strip_prefix('^').map_or((source, false), |body| (body, true));
    let (body, ends) =
        body.strip_suffix('$').filter(|body| !body.ends_with('\\')).map_or((body, false), |body| (body, true));
    if has_branches && source.contains(['^', '$']) {
        return None;
    }
    let body = if has_branches { format!("({body})") } else { body.to_owned() };
    let pattern = format!("^{}{body}{}$", if starts { "" } else { any }, if ends { "" } else { any });
    Some(Fix { changes_meaning: place.is_bare_text(), ..with_pattern(place, title, &pattern, "") })
}

fn with_pattern(place: &Subschema, title: &str, pattern: &str, more: &str) -> Fix {
    // A JSON string is a string in both languages.
    let literal = serde_json::Value::from(pattern);
    Fix::edits(title, vec![place.set("pattern", pattern)]).in_source(
        format!("Write `Field(pattern={literal})`{more}."),
        format!("Write `.regex(new RegExp({literal}))`{more}."),
    )
}
