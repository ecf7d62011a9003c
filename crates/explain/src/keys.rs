//! Faults in an object's keys: unknown, out of order, repeated or missing.

use maskscope_grammar::{ExprId, Role};
use maskscope_matcher::{State, Symbol};
use maskscope_serving::{Enforcement, Part, escape_key};
use maskscope_session::Cause;
use maskscope_session::sort::sort_by_rank;
use maskscope_session::text::{all_of, any_of, by_likeness, capitalized, count, find, is_near_miss, quote};
use maskscope_session::thread::Thread;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use crate::Diagnosis;
use crate::scene::Scene;

const ORDER_HINT: &str = "JSON Schema allows any order, but XGrammar takes keys only in the order of `properties`.";
const CLOSED_HINT: &str = "JSON Schema allows undeclared keys, but XGrammar takes none without `additionalProperties`.";
const MAX_KEY_BYTES: usize = 256;

/// The object that the refusal is in.
struct Object<'a> {
    schema: &'a Value,
    expr: Option<ExprId>,
    pointer: Option<String>,
    name: String,
}

impl<'a> Object<'a> {
    fn at(scene: &Scene<'a>) -> Option<Self> {
        let source = scene.source;
        if let Some((thread, expr)) = scene.threads.iter().find_map(|thread| Some((thread, thread.container()?))) {
            let schema = source.value(expr).filter(|_| source.role(expr) == Role::Object)?;
            let name = thread.subject(expr);
            let name = name.strip_prefix("the arguments of ").unwrap_or(&name).to_owned();
            return Some(Self { schema, expr: Some(expr), pointer: source.request_pointer(expr), name });
        }
        // Where each argument is an element, the object has no brackets, and may have left no trace in the grammar.
        let is_among_elements = |thread: &&Thread| {
            thread.place().is_some_and(|place| matches!(place.part, Part::Arguments | Part::CallEnd))
        };
        let thread = scene.threads.iter().find(is_among_elements).filter(|_| source.decision().writes_elements())?;
        let tool = source.decision().tools.get(thread.tool()?).filter(|tool| tool.enforcement != Enforcement::Free)?;
        Some(Self {
            schema: tool.parameters.as_ref()?,
            expr: None,
            pointer: Some(tool.parameters_pointer()),
            name: quote(&tool.name),
        })
    }

    fn properties(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str)
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.properties().position(|known| known == key)
    }

    /// A pointer into the request, as far as it spells the schema out.
    fn pointer_to(&self, scene: &Scene, rest: &str) -> Option<String> {
        let (base, inner) = self.pointer.as_ref().map(|base| (base.clone(), format!("{base}{rest}")))?;
        Some(if scene.source.request.pointer(&inner).is_some() { inner } else { base })
    }

    fn property_pointer(&self, scene: &Scene, key: &str) -> Option<String> {
        self.pointer_to(scene, &format!("/properties/{}", escape_key(key)))
    }

    fn required_pointer(&self, scene: &Scene, key: &str) -> Option<String> {
        let index = self.schema["required"].as_array()?.iter().position(|required| required == key)?;
        self.pointer_to(scene, &format!("/required/{index}"))
    }
}

/// What stands around a key.
pub(crate) struct KeySyntax {
    pub(crate) opener: Vec<u8>,
    closer: u8,
}

impl KeySyntax {
    fn spell(&self, key: &str) -> Vec<u8> {
        [&self.opener, key.as_bytes(), &[self.closer]].concat()
    }
}

/// The markup around a key, in a format that writes each argument as an element.
pub(crate) fn element_syntax(scene: &Scene) -> Option<KeySyntax> {
    let from_lead = scene.threads.iter().find_map(|thread| {
        let (key, literal) = (thread.key()?, thread.literal()?);
        Some((literal[..key.bytes.start].to_vec(), *literal.get(key.bytes.end)?))
    });
    let from_family = || {
        const KEY: &str = "KEY";
        let written = scene.source.decision().write_arguments(&json!({KEY: ""}));
        let (before, after) = written.split_once(KEY)?;
        Some((before.trim_start().as_bytes().to_vec(), after.bytes().next()?))
    };
    let (opener, closer) = from_lead.filter(|(opener, _)| opener.contains(&b'<')).or_else(from_family)?;
    opener.contains(&b'<').then_some(KeySyntax { opener, closer })
}

/// The key that the output was writing, or was about to write, at the refusal.
struct Attempt {
    name: String,
    /// Where its opening quote or markup starts.
    start: usize,
    /// Whether the text ends before the key does.
    is_cut: bool,
    syntax: KeySyntax,
}

fn attempt(scene: &Scene) -> Option<Attempt> {
    let in_json_key = scene.threads.iter().find_map(|thread| {
        let key = thread.key().filter(|key| {
            thread.literal().is_some_and(|text| text[..key.bytes.start].ends_with(b"\"") && !text.contains(&b'<'))
        })?;
        (key.bytes.start..=key.bytes.end)
            .contains(&thread.next.offset)
            .then(|| scene.at - (thread.next.offset - key.bytes.start) - 1)
    });
    let in_element = || {
        let syntax = element_syntax(scene)?;
        let first = scene.at.saturating_sub(syntax.opener.len() + MAX_KEY_BYTES);
        let blanks = scene.ahead().len() - scene.ahead().trim_ascii_start().len();
        let start = (first..=scene.at + blanks).rfind(|&start| scene.text[start..].starts_with(&syntax.opener))?;
        let name = start + syntax.opener.len();
        (name >= scene.at || !scene.text[name..scene.at].contains(&syntax.closer)).then_some((start, syntax))
    };
    let before_json_key = || {
        let is_closing = scene.threads.iter().any(|thread| thread.next.bytes.contains(b'}'));
        let comma = scene
            .ahead()
            .strip_prefix(b",")
            .or(Some(scene.ahead()).filter(|_| scene.before().trim_ascii_end().ends_with(b"{")))?;
        let key = comma.trim_ascii_start();
        (is_closing && key.starts_with(b"\"")).then(|| scene.text.len() - key.len())
    };
    let json = |start| (start, KeySyntax { opener: b"\"".to_vec(), closer: b'"' });
    let (start, syntax) = in_json_key.or_else(before_json_key).map(json).or_else(in_element)?;
    let rest = &scene.text[start + syntax.opener.len()..];
    let end = rest.iter().position(|&byte| byte == syntax.closer);
    let name = String::from_utf8_lossy(&rest[..end.unwrap_or(rest.len()).min(MAX_KEY_BYTES)]).into_owned();
    Some(Attempt { name, start, is_cut: end.is_none(), syntax })
}

pub(crate) fn wrong_key(scene: &mut Scene) -> Option<Diagnosis> {
    let object = Object::at(scene)?;
    let Some(attempt) = attempt(scene) else { return no_more_keys(scene, &object) };
    let threads = scene.threads_at((attempt.start + attempt.syntax.opener.len()).min(scene.at));
    let mut next: Vec<_> = threads.iter().filter_map(|thread| Some(thread.key()?.name)).collect();
    let positions: FxHashMap<_, _> = object.properties().zip(1_usize..).collect();
    sort_by_rank(&mut next, |key| positions.get(key.as_str()).copied().unwrap_or(0));
    next.dedup();
    let meant = |key: &&str| {
        *key == attempt.name || (attempt.is_cut && !attempt.name.is_empty() && key.starts_with(&attempt.name))
    };
    match object.properties().filter(meant).min_by_key(|key| key.len()) {
        Some(key) if next.iter().any(|next| next == key) => None,
        Some(key) => misplaced(scene, &object, &attempt, key, &next),
        None if attempt.name.is_empty() && attempt.is_cut => no_more_keys(scene, &object),
        None => Some(unknown(scene, &object, &attempt, &next)),
    }
}

fn unknown(scene: &Scene, object: &Object, attempt: &Attempt, next: &[String]) -> Diagnosis {
    let (name, owner) = (quote(&attempt.name), &object.name);
    let declared = by_likeness(&attempt.name, object.properties());
    let unescaped = serde_json::from_str::<String>(&format!("\"{}\"", attempt.name)).ok();
    if let Some(key) = unescaped.filter(|key| declared.contains(&key.as_str())) {
        let message = format!("XGrammar takes the key {} only as it is declared, not as {name}.", quote(&key));
        return Diagnosis::new(Cause::Escape, message).at(object.property_pointer(scene, &key), "key");
    }
    let quoted = |keys: Vec<&str>| keys.into_iter().map(quote).collect::<Vec<_>>();
    let instead = match next.is_empty() {
        true => "no more keys".to_owned(),
        false => any_of(&quoted(by_likeness(&attempt.name, next.iter().map(String::as_str)))),
    };
    let message = match attempt.is_cut {
        _ if declared.is_empty() => {
            format!("{} declares no properties, so it takes no key, not even {name}.", capitalized(owner))
        }
        true => format!("No property of {owner} starts with {name}; expected {instead}."),
        false => format!("{name} is not a property of {owner}; expected {instead}."),
    };
    let is_open =
        ["additionalProperties", "unevaluatedProperties"].iter().all(|keyword| object.schema.get(keyword).is_none());
    let hint = match declared.first().filter(|key| is_near_miss(&attempt.name, key)) {
        Some(key) => Some(format!("Did the model mean {}?", quote(key))),
        None if declared.len() > next.len() => Some(format!("It declares {}.", all_of(&quoted(declared.clone())))),
        None => (is_open && object.pointer.is_some()).then(|| CLOSED_HINT.to_owned()),
    };
    Diagnosis::new(Cause::UnknownKey, message)
        .hint(hint)
        .at(object.pointer_to(scene, "/properties"), format!("properties of {owner}"))
}

/// A declared key that cannot come here.
fn misplaced(scene: &mut Scene, object: &Object, attempt: &Attempt, key: &str, next: &[String]) -> Option<Diagnosis> {
    let (name, owner) = (quote(key), &object.name);
    let is_later = next.last().is_some_and(|last| object.position(last) < object.position(key));
    if let Some(required) = next.last().filter(|_| is_later) {
        let follows = attempt.is_cut || find(scene.ahead(), &attempt.syntax.spell(required)).is_some();
        let (required_name, label) = (quote(required), format!("key {}", quote(required)));
        if follows {
            let message = format!("{required_name} must come before {name} in {owner}.");
            return Some(
                Diagnosis::new(Cause::KeyOrder, message)
                    .hint(ORDER_HINT.to_owned())
                    .at(object.property_pointer(scene, required), label),
            );
        }
        let message = format!("{required_name} is required by {owner}, and must come before {name}.");
        return Some(Diagnosis::new(Cause::MissingKey, message).at(object.required_pointer(scene, required), label));
    }
    let (pointer, label) = (object.property_pointer(scene, key), format!("key {name}"));
    if was_written(scene, object, attempt, key) {
        return Some(
            Diagnosis::new(Cause::RepeatedKey, format!("{name} is already written in {owner}.")).at(pointer, label),
        );
    }
    let overtaker =
        object.properties().skip(object.position(key)? + 1).find(|later| was_written(scene, object, attempt, later));
    let Some(overtaker) = overtaker else { return no_more_keys(scene, object) };
    let message = format!("{name} must come before {} in {owner}.", quote(overtaker));
    Some(Diagnosis::new(Cause::KeyOrder, message).hint(ORDER_HINT.to_owned()).at(pointer, label))
}

/// Whether this very object already has the key.
fn was_written(scene: &mut Scene, object: &Object, attempt: &Attempt, key: &str) -> bool {
    let spelled = attempt.syntax.spell(key);
    let call_closer = scene.source.decision().family.and_then(|family| family.call_closer());
    let mut end = attempt.start;
    while let Some(start) = (0..end).rfind(|&start| scene.text[start..attempt.start].starts_with(&spelled)) {
        let is_ours = |thread: &Thread| {
            thread.key().is_some_and(|found| found.name == key)
                && object.expr.is_none_or(|expr| thread.container() == Some(expr))
        };
        if scene.takers_before(start + spelled.len()).iter().any(is_ours) {
            let between = &scene.text[start..attempt.start];
            return match attempt.syntax.closer == b'"' && attempt.syntax.opener == b"\"" {
                true => stays_inside(between),
                false => call_closer.is_none_or(|closer| find(between, closer.as_bytes()).is_none()),
            };
        }
        end = start;
    }
    false
}

/// Whether JSON text ends in the object in which it starts.
fn stays_inside(json: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| depth >= 0) {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'{', false) => depth += 1,
            (b'}', false) => depth -= 1,
            _ => {}
        }
    }
    depth == 0
}

/// A comma after the last key that the object can take.
fn no_more_keys(scene: &Scene, object: &Object) -> Option<Diagnosis> {
    if scene.byte() != b','
        || !scene.threads.iter().any(|thread| thread.next.bytes.contains(b'}'))
        || scene.before().trim_ascii_end().ends_with(b"{")
    {
        return None;
    }
    let (reason, keyword) = match object.schema["maxProperties"].as_u64() {
        Some(most) => (format!("may have {} at most", count(most, "key")), "/maxProperties"),
        None => ("has no property after this one".to_owned(), "/properties"),
    };
    let message = format!("{} {reason}, so `}}` must follow, not `,`.", capitalized(&object.name));
    Some(
        Diagnosis::new(Cause::UnknownKey, message)
            .at(object.pointer_to(scene, keyword), format!("properties of {}", object.name)),
    )
}

/// The end of an object that still lacks a key.
pub(crate) fn missing_key(scene: &mut Scene) -> Option<Diagnosis> {
    let object = Object::at(scene)?;
    let is_json_end = scene.byte() == b'}' && !scene.before().trim_ascii_end().ends_with(b":");
    let is_markup_end = scene.ahead().trim_ascii_start().starts_with(b"</")
        || scene.text[scene.at.saturating_sub(1)..].starts_with(b"</");
    let end = match is_json_end {
        true => "`}`".to_owned(),
        false if is_markup_end && scene.threads.iter().any(|thread| thread.key().is_some()) => {
            "the end of the call".to_owned()
        }
        false => return None,
    };
    let owner = &object.name;
    let key = first_key_ahead(scene, scene.state, object.expr);
    if let Some((key, pointer)) =
        key.and_then(|key| object.required_pointer(scene, &key).map(|pointer| (quote(key), pointer)))
    {
        let message = format!("{key} is required by {owner} and still missing, so {end} is masked.");
        let hint = "A model that has nothing to say for it may write whitespace instead, which is unbounded here.";
        let loops = scene.threads.iter().any(Thread::is_whitespace) && !scene.before().trim_ascii_end().ends_with(b"{");
        return Some(
            Diagnosis::new(Cause::MissingKey, message)
                .hint(loops.then(|| hint.to_owned()))
                .at(Some(pointer), format!("key {key}")),
        );
    }
    let least = object.schema["minProperties"].as_u64().filter(|_| !scene.before().trim_ascii_end().ends_with(b","))?;
    let message = format!("{} needs at least {}, so {end} is masked.", capitalized(owner), count(least, "key"));
    Some(
        Diagnosis::new(Cause::MissingKey, message)
            .at(object.pointer_to(scene, "/minProperties"), format!("properties of {owner}")),
    )
}

/// The first key of this object on the shortest way to the end.
fn first_key_ahead(scene: &mut Scene, mut state: State, object: Option<ExprId>) -> Option<String> {
    let source = scene.source;
    let automaton = scene.automaton()?;
    for symbol in automaton.shortest_completion(state)?.into_iter().take(2 * MAX_KEY_BYTES) {
        let Symbol::Byte(byte) = symbol else { return None };
        let takers = source.takers(automaton, state, byte);
        if object.is_some() && !takers.iter().any(|thread| thread.outwards().any(|expr| Some(expr) == object)) {
            return None;
        }
        let ends_key = |thread: &Thread| thread.key().filter(|key| key.bytes.end == thread.next.offset);
        if let Some(key) = takers.iter().find_map(ends_key) {
            return Some(key.name);
        }
        state = automaton.step(state, byte)?;
    }
    None
}
