//! `maskscope._native`, which `python/maskscope` wraps. Its types are described in `_native.pyi` there.
//!
//! Documents cross as JSON text. All work runs through [`call`], without the GIL and with panics caught.

#![cfg(feature = "extension")]

mod audit;
mod bitmask;
mod call;
mod cases;
mod explain;
mod grammar;
mod kernel;
mod matcher;
mod slots;
mod tokenizer;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        audit::{audit, merge_tallies, report, unknown_settings},
        call::{Error, LimitError},
        cases::{diagnose, lint, parse, trace},
        grammar::Grammar,
        kernel::{kernel_shape, kernel_source},
        matcher::Matcher,
        slots::Slots,
        tokenizer::Tokenizer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const XGRAMMAR_VERSION: &str = maskscope_grammar::XGRAMMAR_VERSION;

    /// Runs the command, and gives its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
        crate::call::deep(py, || Ok(maskscope::main(arguments)))
    }
}
