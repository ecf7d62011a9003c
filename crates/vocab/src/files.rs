//! Tells apart the files that a user or the hub supplies.

use sha2::{Digest, Sha256};

/// The largest tokenizer file that is read. Callers can check it before they read or download one.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// Names uploaded files by their contents, as `sha256:` and 16 hex digits, whatever their names and order.
pub fn content_hash(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> String {
    let mut digests: Vec<_> = files.iter().map(|(_, bytes)| Sha256::digest(bytes)).collect();
    digests.sort();
    let digest = Sha256::digest(digests.concat());
    digest[..8].iter().fold("sha256:".to_owned(), |name, byte| format!("{name}{byte:02x}"))
}
