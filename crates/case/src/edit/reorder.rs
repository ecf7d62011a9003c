//! A member that is removed and set again to the same value only moves to the end, so its text moves as it was typed.

use maskscope_schema::pointer;

use super::{Edit, Splicer, split_trivia};
use crate::tree::Node;
use crate::{Document, Span};

/// `None` if the two edits are no such move, or the text cannot make it.
pub(super) fn to_end(document: &Document, remove: &Edit, set: &Edit) -> Option<Document> {
    let (Edit::Remove { pointer: from }, Edit::Set { pointer: to, value }) = (remove, set) else { return None };
    let request = &document.case().request;
    (from == to && request.pointer(from) == Some(value) && document.quoting.is_none()).then_some(())?;
    let (parent, member) = (node_at(document, pointer::parent(from))?, node_at(document, from)?);
    let last = parent.children().max_by_key(|node| node.span.end)?;
    let moved = by_lines(document.text(), member, last).or_else(|| {
        let without = remove.apply(document)?;
        Splicer::new(&without).append(node_at(&without, pointer::parent(from))?, &document.text()[member.extent()])
    })?;
    document.reread(&moved).filter(|new| new.case().request == *request)
}

fn node_at<'a>(document: &'a Document, at: &str) -> Option<&'a Node> {
    pointer::steps(at).try_fold(&document.request, |node, step| node.child(&step))
}

/// For members with lines of their own, which take along the comments above and beside them.
fn by_lines(text: &str, member: &Node, last: &Node) -> Option<String> {
    let (start, own, theirs) = (lines_above(text, member)?, line_rest(text, member)?, line_rest(text, last)?);
    let has_comma = |rest: &Span| text[rest.clone()].starts_with(',');
    (has_comma(&own) && own.end <= last.extent().start).then_some(())?;
    let (added, dropped) = if has_comma(&theirs) { ("", 0) } else { (",", 1) };
    let moved = [&text[start..own.start], &text[own.start + dropped..own.end]].concat();
    Some(
        [&text[..start], &text[own.end..theirs.start], added, &text[theirs.clone()], &moved, &text[theirs.end..]]
            .concat(),
    )
}

/// Where the member's first line starts, or the comments that stand on the lines above it.
fn lines_above(text: &str, member: &Node) -> Option<usize> {
    let mut lines = text[..member.extent().start].rsplit('\n');
    let indentation = lines.next().filter(|before| before.trim().is_empty())?;
    let comments = lines.take_while(|line| ["//", "#"].iter().any(|mark| line.trim_start().starts_with(mark)));
    Some(member.extent().start - indentation.len() - comments.map(|line| line.len() + 1).sum::<usize>())
}

/// The rest of the member's last line, if that is at most a comma and a comment.
fn line_rest(text: &str, member: &Node) -> Option<Span> {
    let rest = text[member.span.end..].split_inclusive('\n').next().filter(|rest| rest.ends_with('\n'))?;
    let is_closed = rest.matches("/*").count() == rest.matches("*/").count();
    let is_trivia = split_trivia(rest.strip_prefix(',').unwrap_or(rest)).1.is_empty();
    (is_closed && is_trivia).then(|| member.span.end..member.span.end + rest.len())
}
