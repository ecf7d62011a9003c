//! Reads tokenizer files.
