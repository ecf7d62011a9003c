"""Applies matchers' masks to logits on an NVIDIA GPU. It needs PyTorch and `cuda-bindings`."""

from collections.abc import Sequence

import torch

from . import _kernel
from ._native import Error, Matcher, Slots

__all__ = ["MaskTable"]

# A grid of blocks has at most this many rows.
_MAX_SLOTS = 65_535
# The driver may wait for the stream before it copies more than this from memory that is not pinned.
_SMALL_BYTES = 32 << 10


class MaskTable:
    """Keeps recent masks on the card, so that a step sends eight bytes for each row and only the masks that are new.

    Use it from one thread at a time.
    """

    def __init__(self, vocab_size: int, *, slots: int = 4096, device: torch.device | str | int = "cuda") -> None:
        if not (vocab_size > 0 and 0 < slots <= _MAX_SLOTS):
            raise Error(f"`vocab_size` must be at least 1, and `slots` from 1 to {_MAX_SLOTS}")
        self._masks = torch.empty((slots, (vocab_size + 31) // 32), dtype=torch.int32, device=device)
        if not self._masks.is_cuda or torch.cuda.get_device_capability(self._masks.device) < (8, 0):
            raise Error("the device must be an NVIDIA GPU, Ampere or later")
        self._vocab_size, self._slots = vocab_size, Slots(vocab_size, slots)
        self._message = self._masks.new_empty(_SMALL_BYTES // 4)
        self._device = self._masks.get_device()
        self._stream = torch.cuda.current_stream(self._device)

    def apply(self, logits: torch.Tensor, matchers: Sequence[Matcher | None]) -> None:
        """Sets each row's masked logits to -inf, in place, on the current stream. A row with None is left alone."""
        self._check(logits, len(matchers))
        with torch.cuda.device(self._device):
            if torch.cuda.is_current_stream_capturing():
                raise Error("masks change at every step, so a CUDA graph cannot hold them")
            self._follow(torch.cuda.current_stream(self._device))
            try:
                message, rows = self._send(matchers)
            except BaseException:
                # Some slots may be booked for masks that never reached the card.
                self._slots = Slots(self._vocab_size, len(self._masks))
                raise
            if rows:
                _kernel.apply(logits, self._masks, message, rows, self._stream.cuda_stream)

    def _check(self, logits: torch.Tensor, rows: int) -> None:
        if not logits.is_cuda or logits.get_device() != self._device or logits.dtype not in _kernel.DTYPES:
            raise Error(f"the logits must be bfloat16, float16 or float32, on {self._masks.device}")
        if logits.shape != (rows, self._vocab_size):
            raise Error(f"the logits must have a row of {self._vocab_size} for each of the {rows} matchers")
        if logits.stride(1) != 1 or (rows > 1 and not self._vocab_size <= logits.stride(0) < 1 << 32):
            raise Error("each row of the logits must be contiguous, and apart from the others")

    def _follow(self, stream: torch.cuda.Stream) -> None:
        """A step on another stream must not overwrite a slot that the last step has yet to read."""
        if stream.cuda_stream != self._stream.cuda_stream:
            stream.wait_stream(self._stream)
            self._masks.record_stream(stream)
            self._message.record_stream(stream)
            self._stream = stream

    def _send(self, matchers: Sequence[Matcher | None]) -> tuple[torch.Tensor, int]:
        words, rows, new = self._slots.place(matchers)
        if not new and len(words) <= _SMALL_BYTES:
            if rows:
                _kernel.send(words, self._message, self._stream.cuda_stream)
            return self._message, rows
        # PyTorch reuses pinned memory only once the copy from it has run, so the host need not wait.
        message = torch.frombuffer(words, dtype=torch.int32).pin_memory().to(self._masks.device, non_blocking=True)
        if new:
            slots, masks = message[2 * rows : 2 * rows + new], message[2 * rows + new :]
            self._masks[slots] = masks.view(new, -1)
        return message, rows
