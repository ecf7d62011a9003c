"""Compiles the masking kernels for a card, and launches them. The card must be the current device."""

import ctypes
import functools
from typing import Any

import torch
from cuda.bindings import driver, nvrtc

from . import _native

DTYPES = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32"}


class _Batch(ctypes.Structure):
    """`Batch` in the kernels' source."""

    _fields_ = [
        *((name, ctypes.c_void_p) for name in ("logits", "masks", "indices", "slots")),
        *((name, ctypes.c_uint32) for name in ("stride", "mask_stride", "vocab_size", "rows")),
    ]


def send(words: bytearray, to: torch.Tensor, stream: int) -> None:
    """For a few kilobytes, which the driver takes at once, and sooner than PyTorch pins them."""
    _check(driver.cuMemcpyHtoDAsync(to.data_ptr(), words, len(words), stream))


def apply(logits: torch.Tensor, masks: torch.Tensor, message: torch.Tensor, rows: int, stream: int) -> None:
    """`message` begins with `rows` rows of the logits, and then the row of `masks` for each."""
    small, large = _load(logits.get_device(), logits.dtype)
    vocab_size, indices = logits.shape[1], message.data_ptr()
    pointers = (logits.data_ptr(), masks.data_ptr(), indices, indices + 4 * rows)
    batch = _Batch(*pointers, logits.stride(0), masks.stride(0), vocab_size, rows)
    grid, threads, scouts = _native.kernel_shape(rows, vocab_size, logits.element_size())
    arguments = [batch, *map(ctypes.c_uint32, scouts or ())]
    addresses = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    function = large if scouts else small
    _check(driver.cuLaunchKernel(function, *grid, threads, 1, 1, 0, stream, ctypes.addressof(addresses), 0))


@functools.cache
def _load(device: int, dtype: torch.dtype) -> list[Any]:
    """Builds machine code, which a driver loads even if it is a minor release older than NVRTC."""
    source, options = _native.kernel_source(DTYPES[dtype])
    flags = [flag.encode() for flag in [*options, "-arch=sm_{}{}".format(*torch.cuda.get_device_capability(device))]]
    program = _check(nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], []))
    try:
        _check(nvrtc.nvrtcCompileProgram(program, len(flags), flags))
        code = bytes(_check(nvrtc.nvrtcGetCUBINSize(program)))
        _check(nvrtc.nvrtcGetCUBIN(program, code))
    finally:
        nvrtc.nvrtcDestroyProgram(program)
    module = _check(driver.cuModuleLoadData(code))
    return [_check(driver.cuModuleGetFunction(module, name)) for name in (b"apply_small", b"apply_large")]


def _check(outcome: tuple[Any, ...]) -> Any:
    if outcome[0]:
        raise RuntimeError(f"CUDA failed with {outcome[0].name}")
    return outcome[-1]
