"""Runs the manual's Ray Data recipe, as it is printed, on a local cluster."""

import json
import os
import re
import subprocess
import sys
import unittest

from support import ROOT, require, scratch, write_log

require("ray")


class Recipe(unittest.TestCase):
    def test_gives_the_commands_report(self) -> None:
        folder = scratch(self)
        (folder / "logs").mkdir()
        logs = [folder / "logs" / name for name in ("a.jsonl", "b.jsonl", "c.jsonl.gz", "d.jsonl.gz")]
        for index, log in enumerate(logs):
            write_log(log, range(index * 500, index * 500 + 500))
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
        [recipe] = [block for block in blocks if "ray.data" in block]
        start = 'import ray; ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")\n'
        end = 'import json; json.dump(report, open("report.json", "w"))\n'
        # Without this file, Ray asks the clouds' metadata addresses where it runs, even with its usage reports off.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = os.environ | {"HOME": str(folder), "RAY_USAGE_STATS_ENABLED": "0"}
        subprocess.run([sys.executable, "-c", start + recipe + end], cwd=folder, env=environment, check=True)

        flags = ["--json", "--tool-call-parser", "hermes", "--tool-strict-level", "parameter"]
        names = [f"logs/{log.name}" for log in logs]
        printed = subprocess.check_output([sys.executable, "-m", "maskscope", "audit", *names, *flags], cwd=folder)
        report = json.loads((folder / "report.json").read_bytes())
        self.assertEqual((report["sound"], report["valid_but_blocked"], report["prevented"]), (1000, 500, 500))
        self.assertEqual(report, json.loads(printed))
