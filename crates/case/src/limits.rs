//! How much input is read. Each limit lies well above real use, and past it the input is refused at once.

/// The text of one case, one request or one output.
pub const MAX_TEXT_BYTES: usize = 16 << 20;

/// Objects and arrays inside one another. vLLM itself stops at 64 for a schema and 80 for a structural tag.
pub const MAX_NESTING: usize = 200;

/// A permalink's fragment. Firefox opens no longer address.
pub const MAX_LINK_BYTES: usize = 1_000_000;

pub(crate) fn megabytes(bytes: usize) -> String {
    format!("{} MB", bytes.div_ceil(1 << 20))
}
