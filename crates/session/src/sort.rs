//! One sort for many kinds of list.

/// A stable sort. Only the ranks are sorted, so all callers share that code; each `sort_by_key` would add a kilobyte
/// to the page's download.
pub fn sort_by_rank<T, R: Into<usize>>(items: &mut [T], mut rank: impl FnMut(&T) -> R) {
    items.sort_by_cached_key(|item| rank(item).into());
}
