//! Finds the value that a refusal is in, and the keyword to blame.

use maskscope_grammar::{ExprId, Role};
use maskscope_schema::pointer;
use maskscope_session::text::{find, name_or_quote};
use maskscope_session::thread::Thread;
use serde_json::Value;

use crate::Diagnosis;
use crate::scene::{Scene, is_word};

/// How far back the start of a value is looked for. A longer one is quoted from there.
const MAX_VALUE_BYTES: usize = 400;

/// The value that the refusal is in, or that must begin there.
pub(crate) struct Slot {
    /// The pieces that describe it, over all alternatives.
    pub(crate) layers: Vec<ExprId>,
    pub(crate) subject: String,
    /// The value as the output has it, also past the refusal.
    pub(crate) written: Vec<u8>,
    pub(crate) has_begun: bool,
    /// Whether the text ends before the value does.
    pub(crate) is_cut: bool,
}

impl Slot {
    pub(crate) fn at(scene: &mut Scene) -> Option<Self> {
        let slot_of = |thread: &Thread| thread.value_layers().last().copied().filter(|_| !thread.is_whitespace());
        let previous = scene.takers_before(scene.at);
        let is_numeric = |byte: u8| is_word(byte) || b".+-".contains(&byte);
        let runs_on = is_numeric(scene.byte()) && scene.before().last().copied().is_some_and(is_numeric);
        let goes_on = |slot: &ExprId| scene.threads.iter().any(|thread| slot_of(thread) == Some(*slot));
        // A number that could end here is not at fault for a misplaced comma.
        let could_end = scene.may_stop || scene.threads.iter().any(|thread| slot_of(thread).is_none());
        let begun = previous
            .iter()
            .filter_map(slot_of)
            .find(|slot| runs_on || (goes_on(slot) && !(could_end && is_delimiter(scene.byte()))));
        let slot = begun.or_else(|| {
            scene
                .threads
                .iter()
                .find_map(slot_of)
                .filter(|slot| !previous.iter().any(|thread| slot_of(thread) == Some(*slot)))
        })?;
        let threads: Vec<_> =
            scene.threads.iter().chain(&previous).filter(|thread| slot_of(thread) == Some(slot)).cloned().collect();
        let mut start = scene.at;
        while begun.is_some()
            && scene.at - start < MAX_VALUE_BYTES
            && scene.takers_before(start).iter().any(|thread| slot_of(thread) == Some(slot))
        {
            start -= 1;
        }
        let mut layers: Vec<_> = threads.iter().flat_map(Thread::value_layers).collect();
        layers.sort();
        layers.dedup();
        let (written, is_cut) = written_value(scene, start);
        Some(Self { layers, subject: threads.first()?.subject(slot), written, has_begun: begun.is_some(), is_cut })
    }

    pub(crate) fn find(&self, scene: &Scene, role: Role) -> Option<ExprId> {
        self.layers.iter().copied().find(|&expr| scene.source.role(expr) == role)
    }

    /// The subschema of a piece that points at one of its keywords, or at itself.
    pub(crate) fn schema<'a>(scene: &Scene<'a>, expr: ExprId) -> Option<&'a Value> {
        let at = scene.source.grammar.pointer(expr)?;
        let is_keyword =
            matches!(scene.source.role(expr), Role::Pattern | Role::Format | Role::Length | Role::Enum | Role::Union);
        scene.source.constraint_at(if is_keyword { pointer::parent(&at) } else { &at })
    }

    /// The written value; a bare text stands for a string.
    pub(crate) fn parsed(&self, as_string: bool) -> Option<Value> {
        let json = serde_json::from_slice::<Value>(&self.written).ok().filter(|value| !as_string || value.is_string());
        json.or_else(|| as_string.then(|| String::from_utf8_lossy(self.written.trim_ascii()).into()))
            .filter(|_| !self.is_cut)
    }

    /// Whether JSON Schema itself has nothing against the value.
    pub(crate) fn is_valid(&self, scene: &Scene, schema: &Value, as_string: bool) -> bool {
        self.parsed(as_string).and_then(|value| scene.violations(schema, &value)).is_some_and(|found| found.is_empty())
    }

    pub(crate) fn quoted(&self) -> String {
        match self.is_cut {
            true => format!("a value that starts with {}", name_or_quote(&self.written)),
            false => name_or_quote(&self.written),
        }
    }
}

pub(crate) fn is_delimiter(byte: u8) -> bool {
    b",}]<".contains(&byte) || byte.is_ascii_whitespace()
}

/// The value that starts at `start`, and whether the text ends first.
pub(crate) fn written_value(scene: &Scene, start: usize) -> (Vec<u8>, bool) {
    let (text, read) = (&scene.text[start..], scene.at - start);
    let closer = scene.source.decision().family.and_then(|family| family.argument_closer());
    let is_in_json = scene.text[..start].trim_ascii_end().last().is_none_or(|byte| b":[,".contains(byte));
    let end = match (closer.filter(|_| !is_in_json), text.first()) {
        (Some(closer), _) => find(text, closer.as_bytes()),
        (None, Some(b'"' | b'{' | b'[')) => {
            let mut values = serde_json::Deserializer::from_slice(text).into_iter::<serde::de::IgnoredAny>();
            let broken_string =
                || text.iter().skip(read.max(1)).position(|&byte| byte == b'"').map(|end| read.max(1) + end + 1);
            values.next().and_then(Result::ok).map(|_| values.byte_offset()).or_else(broken_string)
        }
        (None, _) => text[read..].iter().position(|&byte| is_delimiter(byte)).map(|end| (read + end).max(1)),
    };
    let value = &text[..end.unwrap_or(text.len())];
    // In a value that is cut, the refused byte may itself be the last whitespace.
    let length = value.trim_ascii_end().len().max(if end.is_none() { (read + 1).min(value.len()) } else { 0 });
    (if value.trim_ascii().is_empty() { value } else { value[..length].trim_ascii_start() }.to_vec(), end.is_none())
}

pub(crate) fn blame(scene: &Scene, expr: ExprId, diagnosis: Diagnosis) -> Diagnosis {
    diagnosis.at(scene.source.request_pointer(expr), "")
}

/// Blames a keyword of the subschema that `expr` was compiled from.
pub(crate) fn blame_keyword(scene: &Scene, expr: ExprId, keyword: &str, diagnosis: Diagnosis) -> Diagnosis {
    let pointer = scene.source.request_pointer(expr).map(|at| {
        let candidates = [format!("{at}/{keyword}"), format!("{}/{keyword}", pointer::parent(&at))];
        candidates.into_iter().find(|pointer| scene.source.request.pointer(pointer).is_some()).unwrap_or(at)
    });
    diagnosis.at(pointer, "")
}
