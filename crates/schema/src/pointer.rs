//! JSON Pointers (RFC 6901), kept as plain strings since that is how every view carries them.

use jsonptr::{Pointer, Token};

/// A key as one step of a pointer, without the slash.
pub fn escape(key: &str) -> String {
    Token::new(key).into_encoded().into_owned()
}

/// The pointer to `key` in the value at `pointer`.
pub fn join(pointer: &str, key: &str) -> String {
    [pointer, "/", Token::new(key).encoded()].concat()
}

/// The pointer with these keys and indices.
pub fn from_steps<S: AsRef<str>>(steps: impl IntoIterator<Item = S>) -> String {
    steps.into_iter().map(|step| join("", step.as_ref())).collect()
}

/// The keys and indices of a pointer, unescaped. A step with a stray `~` is taken as it stands.
pub fn steps(pointer: &str) -> impl DoubleEndedIterator<Item = String> {
    let steps = pointer.strip_prefix('/').map(|rest| rest.split('/'));
    let unescape = |step| Token::from_encoded(step).map_or_else(|_| String::from(step), |it| it.decoded().into_owned());
    steps.into_iter().flatten().map(unescape)
}

/// Whether `text` is a well-formed pointer.
pub fn is_pointer(text: &str) -> bool {
    Pointer::parse(text).is_ok()
}

/// The pointer without its last step. The root is its own parent.
pub fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Whether `pointer` is `outer`, or leads into it.
pub fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The key, if the pointer leads to an entry of `properties`.
pub fn property(pointer: &str) -> Option<String> {
    steps(pointer).next_back().filter(|_| parent(pointer).ends_with("/properties"))
}
