"""The manual's examples that stand alone."""

import re
import unittest

from support import ROOT


class Manual(unittest.TestCase):
    def test_the_examples_hold(self) -> None:
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
        examples = [block for block in blocks if "assert" in block]
        self.assertEqual(len(examples), 2)
        for example in examples:
            exec(example, {})  # noqa: S102
