"""Starts real vLLM with the backend in one mode, and talks to it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).parents[2]
FLAGS = ["--chat-template", str(ROOT / "tests/live/chat-template.jinja"), "--trust-request-chat-template"]
START_SECONDS = 900
# The server is on this machine, whatever proxy the environment names.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int, log: Path) -> None:
        self._process, self._url, self.log = process, f"http://127.0.0.1:{port}", log

    def wait(self) -> None:
        """The log, unlike the port, cannot belong to some other server."""
        deadline = time.monotonic() + START_SECONDS
        while "Application startup complete" not in self.log.read_text(errors="replace"):
            if self._process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{self.log.read_text(errors='replace')[-6000:]}\nvLLM did not start")
            time.sleep(1)

    def cpu_seconds(self) -> float:
        """Of all the server's processes, on Linux."""
        ticks = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                ticks += int(fields[11]) + int(fields[12]) if int(fields[2]) == self._process.pid else 0
        return ticks / os.sysconf("SC_CLK_TCK")

    def open(self, route: str, body: Json | None = None) -> Any:
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(self._url + route, data or None, {"Content-Type": "application/json"})
        return OPENER.open(request, timeout=600)

    def post(self, route: str, body: Json) -> Json:
        with self.open(route, body) as response:
            reply: Json = json.load(response)
        return reply

    def counters(self) -> Counter[str]:
        """The backend's, as `name` or `name label`."""
        with self.open("/metrics") as response:
            lines = re.findall(
                r'^maskscope_(\w+)_total(?:{\w+="(\w+)"})? (\S+)$', response.read().decode(), re.MULTILINE
            )
        values: Any = {f"{name} {label}".strip(): float(value) for name, label, value in lines}
        return Counter(values)


@contextmanager
def start(serve: str, mode: str) -> Iterator[Server]:
    """`serve` is run as `SERVE PORT FLAG...`. Call `wait` before the first request."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if name != "VLLM_API_KEY"}
    environment["MASKSCOPE_BACKEND"] = mode
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        command = [serve, str(port), *FLAGS]
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, process_group=0)
        try:
            yield Server(process, port, Path(log.name))
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
