"""The functions on dicts answer as the command does."""

import datetime
import json
import pickle
import subprocess
import sys
import unittest
import warnings
from typing import Any

import maskscope
from support import ROOT, SMOLLM2, example, logged_call, scratch, write_log

SERVER = {"tool_call_parser": "hermes", "tool_strict_level": "parameter"}


def command(*arguments: object, given: str = "") -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "maskscope", *map(str, arguments)]
    return subprocess.run(line, input=given, capture_output=True, text=True, encoding="utf-8", check=False)


class Cases(unittest.TestCase):
    def test_each_answer_is_the_commands(self) -> None:
        names = ["wrong-field-name", "closer-in-value", "masked-escapes", "deepseek-xml", "stream-differs"]
        cases = [example(name) for name in names]
        for ask in (maskscope.trace, maskscope.lint, maskscope.parse, maskscope.diagnose):
            given = "\n".join(map(json.dumps, cases))
            printed = command(ask.__name__, "-", "--json", "--tokenizer", SMOLLM2, given=given).stdout.splitlines()
            for name, case, line in zip(names, cases, printed, strict=True):
                about_files = ("name", "file", "line", "accepted")
                expected = {key: value for key, value in json.loads(line).items() if key not in about_files}
                with self.subTest(ask.__name__, case=name):
                    self.assertEqual(ask(case, tokenizer=SMOLLM2), expected)

    def test_a_case_names_its_tokenizer(self) -> None:
        case = example("wrong-field-name") | {"tokenizer": str(SMOLLM2)}
        refused = maskscope.trace(case)["outputs"][0]
        self.assertEqual(refused["explanation"]["cause"], "unknown_key")
        self.assertLess(
            len(refused["token_ids"]), len(maskscope.trace(case, tokenizer="bytes")["outputs"][0]["token_ids"])
        )

    def test_unusable_input_raises(self) -> None:
        with self.assertRaisesRegex(maskscope.Error, "version"):
            maskscope.trace({"version": 2, "request": {}})
        with self.assertRaisesRegex(maskscope.Error, "tool_strict_level"):
            maskscope.lint({"request": {}, "server": {"tool_strict_level": "utmost"}})
        with self.assertRaisesRegex(maskscope.Error, "not a file"):
            maskscope.trace({"request": {}}, tokenizer="./no such tokenizer")

    def test_input_past_a_limit_is_a_limit_error(self) -> None:
        self.assertRaises(maskscope.LimitError, maskscope.trace, {"request": {}, "outputs": [{"text": "a" * 2**24}]})
        self.assertRaises(maskscope.LimitError, maskscope.trace, {"request": json.loads("[" * 250 + "]" * 250)})

    def test_the_command_keeps_its_exit_status(self) -> None:
        self.assertEqual(command("--version").stdout.split(), ["maskscope", maskscope.__version__])
        self.assertEqual(command("trace", ROOT / "public/examples/wrong-field-name.json", "-t", "bytes").returncode, 1)
        self.assertEqual(command("trace", "no-such-file.json").returncode, 2)


class Audits(unittest.TestCase):
    def test_batches_add_up_to_the_commands_report(self) -> None:
        log = scratch(self) / "calls.jsonl"
        write_log(log, range(40))
        log.write_text(log.read_text() + "not a line of JSON\n")
        flags = [
            "--tool-call-parser",
            "hermes",
            "--tool-strict-level",
            "parameter",
            "--since",
            "tool_strict_level=auto",
        ]
        expected = json.loads(command("audit", log, "--json", *flags).stdout)
        fields = ("sound", "valid_but_blocked", "prevented", "unread_lines")
        self.assertEqual([expected[field] for field in fields], [20, 10, 10, 1])

        lines, since = log.read_text().splitlines(), {"tool_strict_level": "auto"}
        tallies = [
            maskscope.audit(lines[start : start + 7], SERVER, since=since, file=log, first_line=start + 1)
            for start in range(0, len(lines), 7)
        ]
        self.assertEqual(sum(pickle.loads(pickle.dumps(tallies[::-1]))).report(), expected)

    def test_lines_may_be_dicts_or_bytes(self) -> None:
        lines: list[Any] = [
            logged_call(0) | {"at": datetime.date(2026, 1, 1)},
            json.dumps(logged_call(3)).encode(),
            b"\xff",
        ]
        report = maskscope.audit(lines, SERVER).report()
        self.assertEqual((report["sound"], report["prevented"], report["unread_lines"]), (1, 1, 1))
        with self.assertRaises(TypeError):
            maskscope.audit(json.dumps(logged_call(0)), SERVER)

    def test_half_of_a_batch_line_is_counted(self) -> None:
        request = {"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": logged_call(0)["request"]}
        tally = maskscope.audit([request], SERVER) + maskscope.audit([], SERVER)
        self.assertEqual(tally.report()["unread_lines"], 1)

    def test_a_mistyped_setting_is_named(self) -> None:
        typo = {"tool_strict_levl": "parameter"}
        self.assertWarnsRegex(UserWarning, "tool_strict_levl", maskscope.audit, [], SERVER | typo)
        self.assertWarnsRegex(UserWarning, "tool_strict_levl", maskscope.audit, [], SERVER, since=typo)
        with warnings.catch_warnings(action="error"):
            maskscope.audit([], SERVER | {"route": "chat", "vllm": "0.35"}, since={"sglang": "1.0", "vllm": None})

    def test_other_settings_do_not_add(self) -> None:
        with self.assertRaisesRegex(maskscope.Error, "different settings"):
            maskscope.audit([], SERVER) + maskscope.audit([], {"tool_call_parser": "hermes"})
