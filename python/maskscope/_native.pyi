import os
from collections.abc import Sequence
from typing import Any, Literal, Self, SupportsIndex, TypedDict, final, type_check_only

__all__ = [
    "VERSION",
    "XGRAMMAR_VERSION",
    "Error",
    "Grammar",
    "LimitError",
    "Matcher",
    "Slots",
    "Tokenizer",
    "audit",
    "command",
    "diagnose",
    "kernel_shape",
    "kernel_source",
    "lint",
    "merge_tallies",
    "parse",
    "report",
    "trace",
    "unknown_settings",
]

VERSION: str
XGRAMMAR_VERSION: str

class Error(ValueError):
    """The input is unusable."""

class LimitError(Error):
    """The input is past one of Maskscope's limits."""

@final
class Tokenizer:
    """A vocabulary, with all that is prepared for it. Make one, and share it between matchers and threads."""

    def __new__(cls, name: str | os.PathLike[str]) -> Self:
        """Loads a hub name, a file, a folder or `bytes`."""
    @staticmethod
    def from_pieces(pieces: Sequence[bytes], *, stop_tokens: Sequence[int]) -> Tokenizer:
        """Takes each token's bytes, as in XGrammar's `decoded_vocab`. An empty one is always masked."""
    @property
    def vocab_size(self) -> int:
        """The width of the model's logits, padding included."""
    @property
    def stop_tokens(self) -> list[int]: ...
    def encode(self, text: str) -> list[int]:
        """Recognizes special tokens in the text, and adds none."""

@final
class Grammar:
    """A constraint, compiled as XGrammar does. It never changes, and belongs to no tokenizer."""

    @staticmethod
    def from_structural_tag(tag: dict[str, Any] | str) -> Grammar: ...
    @staticmethod
    def from_json_schema(
        schema: dict[str, Any] | bool | str, *, whitespace: Literal["compact", "spaced"] | int | None = None
    ) -> Grammar:
        """`whitespace` is any amount, none, one space after each separator, or at most so many characters in a row."""
    @staticmethod
    def from_regex(pattern: str) -> Grammar: ...
    @staticmethod
    def from_ebnf(text: str) -> Grammar: ...
    @staticmethod
    def from_lark(text: str) -> Grammar: ...
    @property
    def is_exact(self) -> bool:
        """False if it holds something on which XGrammar's masks are known to differ."""

@type_check_only
class _Refusal(TypedDict):
    cause: str
    message: str
    pointer: str

@final
class Matcher:
    """One output's progress through a grammar."""

    def __new__(
        cls,
        grammar: Grammar,
        tokenizer: Tokenizer,
        *,
        vocab_size: int | None = None,
        stop_tokens: Sequence[int] | None = None,
    ) -> Self: ...
    def accept_token(self, token: SupportsIndex) -> bool:
        """Advances, unless the token is masked."""
    def fill_next_token_bitmask(self, bitmask: Any, index: int = 0) -> Literal[True]:
        """Overwrites a row of an int32 array or CPU tensor. Token `i` is bit `i % 32` of word `i // 32`."""
    def rollback(self, count: int = 1) -> None: ...
    def reset(self) -> None: ...
    def is_terminated(self) -> bool:
        """Whether a stop token has been accepted."""
    def explain(self, token: SupportsIndex) -> _Refusal | None:
        """Why the token is masked here, or None if it is allowed. The pointer leads into the grammar's source."""

def trace(case: str, tokenizer: Tokenizer) -> str: ...
def lint(case: str, tokenizer: Tokenizer) -> str: ...
def parse(case: str, tokenizer: Tokenizer) -> str: ...
def diagnose(case: str, tokenizer: Tokenizer) -> str: ...
def audit(lines: list[bytes], settings: str, tokenizer: Tokenizer, file: str, first_line: int) -> str: ...
def unknown_settings(settings: str) -> list[str]: ...
def merge_tallies(settings: str, left: str, right: str) -> str: ...
def report(settings: str, tally: str) -> str: ...
def command(arguments: list[str]) -> int: ...
def kernel_source(dtype: str) -> tuple[str, list[str]]: ...
def kernel_shape(rows: int, vocab_size: int, logit_bytes: int) -> tuple[list[int], int, list[int] | None]: ...

@final
class Slots:
    def __new__(cls, vocab_size: int, capacity: int) -> Self: ...
    def place(self, matchers: Sequence[Matcher | None]) -> tuple[bytearray, int, int]: ...
