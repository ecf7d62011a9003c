//! The kernels' source and shapes, for `maskscope.cuda` to compile and launch.

use maskscope_kernel::Apply;
use pyo3::prelude::*;

/// The source, and NVRTC's options for it.
#[pyfunction]
pub(crate) fn kernel_source(dtype: &str) -> (&'static str, Vec<String>) {
    (maskscope_kernel::SOURCE, maskscope_kernel::options(dtype).unwrap_or_default())
}

/// The fields of an [`Apply`].
#[pyfunction]
pub(crate) fn kernel_shape(
    rows: usize,
    vocab_size: usize,
    logit_bytes: usize,
) -> ([usize; 3], usize, Option<[u32; 2]>) {
    let Apply { grid, threads, scouts } = Apply::new(rows, vocab_size, logit_bytes);
    (grid, threads, scouts)
}
