"""Counters that reach the server's `/metrics` from any of its processes.

vLLM's engine is a process of its own, and shares a folder of Prometheus files with the API server only if there are
several of those. So each process writes such a file, in the server's folder or else in one that the first process made.
"""

import atexit
import os
import shutil
import tempfile
import threading

from prometheus_client import REGISTRY
from prometheus_client.mmap_dict import MmapedDict, mmap_key
from prometheus_client.multiprocess import MultiProcessCollector

SERVERS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
OUR_FOLDER = "MASKSCOPE_METRICS_DIR"

# Each counter's label, the values that it starts with at zero, and its help.
COUNTERS: dict[str, tuple[str | None, list[str], str]] = {
    "tool_requests": (
        "grammar",
        ["applied", "none"],
        "Requests that may call a tool, by whether a grammar binds them.",
    ),
    "grammars": ("engine", ["maskscope", "xgrammar"], "Grammars compiled."),
    "compile_seconds": ("engine", ["maskscope", "xgrammar"], "Time spent compiling grammars."),
    "hand_overs": ("reason", ["not_modelled", "limit", "fault"], "Grammars and outputs left to XGrammar."),
    "refusals": ("cause", [], "Sampled tokens that the grammar refused."),
    "shadow_masks": (None, [""], "Masks compared with XGrammar's."),
    "shadow_differences": (None, [""], "Masks and verdicts that differed from XGrammar's."),
}


def expose() -> None:
    """Shows the counters of this process, and of those that it starts, in Prometheus's default registry."""
    if SERVERS_FOLDER in os.environ:
        return
    if not os.path.isdir(os.environ.get(OUR_FOLDER, "")):
        os.environ[OUR_FOLDER] = tempfile.mkdtemp(prefix="maskscope-")
        atexit.register(_remove, os.environ[OUR_FOLDER], os.getpid())
    MultiProcessCollector(REGISTRY, os.environ[OUR_FOLDER])


def count(name: str, label: str = "", amount: float = 1) -> None:
    _file.add(name, label, amount)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class _File:
    """This process's counters. It opens at the first count, by when the server has chosen its folder."""

    def __init__(self) -> None:
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._values: MmapedDict | None = None
        self._keys: dict[tuple[str, str], str] = {}

    def add(self, name: str, label: str, amount: float) -> None:
        with self._lock:
            try:
                if values := self._values or self._open():
                    key = self._key(name, label)
                    values.write_value(key, values.read_value(key)[0] + amount, 0)
            except OSError:
                pass  # A full disk or a lost folder must not fail a request.

    def _open(self) -> MmapedDict | None:
        if folder := os.environ.get(SERVERS_FOLDER) or os.environ.get(OUR_FOLDER):
            self._values = MmapedDict(os.path.join(folder, f"counter_maskscope-{os.getpid()}.db"))
            for name, (_, labels, _) in COUNTERS.items():
                for label in labels:
                    self._values.read_value(self._key(name, label))
        return self._values

    def _key(self, name: str, label: str) -> str:
        if (name, label) not in self._keys:
            metric, (label_name, _, about) = f"maskscope_{name}", COUNTERS[name]
            names, values = ([label_name], [label]) if label_name else ([], [])
            self._keys[name, label] = mmap_key(metric, f"{metric}_total", names, values, about)
        return self._keys[name, label]


_file = _File()
