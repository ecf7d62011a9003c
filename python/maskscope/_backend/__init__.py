"""The servers' entry points. Each server loads them in all of its processes, so they import nothing until asked to.

The backend stands in for XGrammar's compiler and matcher, beneath the server's own classes. Whatever the server does
around them, such as reading a legacy tag or rolling back a draft, stays the server's.
"""

import os


def plug_into_vllm() -> None:
    if mode := _mode():
        from . import vllm

        vllm.install(shadow=mode == "shadow")


def plug_into_sglang() -> None:
    if mode := _mode():
        from . import sglang

        sglang.install(shadow=mode == "shadow")


def _mode() -> str | None:
    mode = os.environ.get("MASKSCOPE_BACKEND") or "off"
    if mode not in ("off", "on", "shadow"):
        raise SystemExit(f"MASKSCOPE_BACKEND is {mode!r}, and must be on, shadow or off.")
    return None if mode == "off" else mode
