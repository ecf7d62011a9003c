//! One row of a caller's bitmask, borrowed for writing.

#![allow(unsafe_code, reason = "a mask is written straight into memory that Python owns")]

use pyo3::buffer::PyBuffer;
use pyo3::intern;
use pyo3::prelude::*;

use crate::call::unusable;

pub(crate) struct Row {
    buffer: PyBuffer<i32>,
    start: usize,
    width: usize,
}

impl Row {
    /// Row `index` of a buffer or a torch tensor, which must be at least `words` wide.
    pub(crate) fn of(bitmask: &Bound<'_, PyAny>, index: usize, words: usize) -> PyResult<Self> {
        // A tensor is no buffer, but its NumPy view is.
        let buffer = PyBuffer::<i32>::get(bitmask)
            .or_else(|_| PyBuffer::get(&bitmask.call_method0(intern!(bitmask.py(), "numpy"))?))
            .ok()
            .filter(|buffer| !buffer.readonly() && buffer.is_c_contiguous())
            .filter(|buffer| !matches!(buffer.format().to_bytes(), [b'>' | b'!', ..]))
            .ok_or_else(|| unusable("the bitmask must be a writable, contiguous array of int32, on the CPU"))?;
        let (rows, width) = match *buffer.shape() {
            [width] => (1, width),
            [rows, width] => (rows, width),
            _ => return Err(unusable("the bitmask must have one or two dimensions")),
        };
        if index >= rows || width < words {
            return Err(unusable(format!("a bitmask of {rows} x {width} has no row {index} of {words} words")));
        }
        Ok(Self { buffer, start: index * width, width })
    }

    pub(crate) fn words(&mut self) -> &mut [u32] {
        // SAFETY: the buffer is held, writable, aligned and contiguous, and the row lies within it. Threads fill
        // different rows, as they must for XGrammar.
        unsafe { std::slice::from_raw_parts_mut(self.buffer.buf_ptr().cast::<u32>().add(self.start), self.width) }
    }
}
