//! Between JSON Pointers and places in the editor, which counts UTF-16 code units where the engine counts bytes.

use std::ops::Range;

use maskscope_case::{Document, Span};
use serde::{Deserialize, Serialize};

use super::{Failure, Query};
use crate::worker::Workspace;

pub type Utf16Range = Range<usize>;

/// How much of the text at a pointer to mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    /// The key alone, or the value's start where there is no key.
    Key,
    /// The key and the value, unless they are so long that marking them all would point at nothing.
    Member,
}

/// Where each pointer was written. The request as a whole has no place.
#[derive(Serialize, Deserialize)]
pub struct Locate(pub Vec<(String, Extent)>);

impl Query for Locate {
    type Reply = Vec<Utf16Range>;

    fn answer(self, workspace: &mut Workspace) -> Result<Self::Reply, Failure> {
        let document = workspace.current_document()?;
        let spans: Vec<_> = self.0.iter().map(|(pointer, extent)| span(document, pointer, *extent)).collect();
        Ok(utf16_ranges(document.text(), &spans))
    }
}

fn span(document: &Document, pointer: &str, extent: Extent) -> Span {
    const LONGEST_MEMBER: usize = 320;
    let place = document.locate(pointer);
    let is_short = place.whole().len() <= LONGEST_MEMBER && !pointer.is_empty();
    match place.key.clone() {
        Some(key) if extent == Extent::Key || !is_short => key,
        _ if is_short => place.whole(),
        _ => place.value.start..document.text().ceil_char_boundary(place.value.start + 1),
    }
}

/// The pointer to what stands at an offset.
#[derive(Serialize, Deserialize)]
pub struct PointerAt(pub usize);

impl Query for PointerAt {
    type Reply = Option<String>;

    fn answer(self, workspace: &mut Workspace) -> Result<Option<String>, Failure> {
        let document = workspace.current_document()?;
        let mut units = 0;
        let found = document.text().char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > self.0
        });
        Ok(found.and_then(|(byte, _)| document.pointer_at(byte)))
    }
}

/// Converts any number of spans in one pass over the text.
pub(super) fn utf16_ranges(text: &str, spans: &[Span]) -> Vec<Utf16Range> {
    let mut ends: Vec<_> = spans.iter().flat_map(|span| [span.start, span.end]).enumerate().collect();
    ends.sort_unstable_by_key(|&(_, byte)| byte);
    let mut offsets = vec![0; ends.len()];
    let (mut bytes, mut units) = (0, 0);
    for (index, byte) in ends {
        let byte = text.floor_char_boundary(byte);
        units += text[bytes..byte].encode_utf16().count();
        (bytes, offsets[index]) = (byte, units);
    }
    offsets.chunks_exact(2).map(|pair| pair[0]..pair[1]).collect()
}
