//! The way from Python into Rust and back: the GIL is released, and every failure becomes an ordinary exception.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::create_exception;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

create_exception!(maskscope, Error, PyValueError, "The input is unusable.");
create_exception!(maskscope, LimitError, Error, "The input is past one of Maskscope's limits.");

/// The limits on nesting are set for a stack of this size, which a Python thread need not have.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` without the GIL. PyO3 would raise a panic as a `BaseException`, which no server catches.
pub(crate) fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| {
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(PyRuntimeError::new_err("Maskscope met a fault of its own; please report it")))
    })
}

/// As [`run`], for work that recurses over a document.
pub(crate) fn deep<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    run(py, || stacker::maybe_grow(STACK_BYTES - (1 << 20), STACK_BYTES, work))
}

pub(crate) fn unusable(error: impl Display) -> PyErr {
    Error::new_err(format!("{error:#}"))
}

pub(crate) fn past_limit(error: impl Display) -> PyErr {
    LimitError::new_err(error.to_string())
}

pub(crate) fn of_analysis(error: maskscope_analysis::Error) -> PyErr {
    if matches!(error, maskscope_analysis::Error::Limit(_)) { past_limit(error) } else { unusable(error) }
}
