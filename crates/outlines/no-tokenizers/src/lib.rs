//! Without its hub feature, `outlines-core` names nothing of `tokenizers` 0.22 but this type. Yet it asks for the
//! Oniguruma C library with it, which does not build for wasm. The workspace patches this crate in instead.

pub type Error = Box<dyn std::error::Error + Send + Sync>;
