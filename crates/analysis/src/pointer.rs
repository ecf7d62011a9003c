//! JSON Pointers, taken apart.

/// The keys and indices of a pointer, unescaped.
pub(crate) fn steps(pointer: &str) -> impl DoubleEndedIterator<Item = String> {
    let steps = pointer.strip_prefix('/').map(|rest| rest.split('/'));
    steps.into_iter().flatten().map(|step| step.replace("~1", "/").replace("~0", "~"))
}

pub(crate) fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The key, if the pointer leads to an entry of `properties`.
pub(crate) fn property(pointer: &str) -> Option<String> {
    steps(pointer).next_back().filter(|_| parent(pointer).ends_with("/properties"))
}
