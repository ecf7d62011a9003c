"""`MaskTable` against masks that are applied token by token. Its bookkeeping is also tested without a GPU."""

import random
import unittest
from importlib.util import find_spec
from typing import Any

import numpy
from maskscope import Error, Grammar, Matcher, Tokenizer
from maskscope._native import Slots
from support import allowed

HAS_GPU = False
if find_spec("torch"):
    import torch

    if HAS_GPU := torch.cuda.is_available():
        from maskscope.cuda import MaskTable


class Batch:
    """Matchers that wander through masks of every density, over a made-up vocabulary."""

    def __init__(self, vocab_size: int, rows: int) -> None:
        self.rng, self.vocab_size = random.Random(vocab_size + rows), vocab_size
        pieces = [bytes(self.rng.choices(b"abcdefgh", k=self.rng.randint(1, 4))) for _ in range(vocab_size - 9)]
        tokenizer = Tokenizer.from_pieces(
            [*(bytes([it]) for it in b"abcdefgh"), *pieces, b""], stop_tokens=[vocab_size - 1]
        )
        patterns = ["[a-h]*", "([a-c]+d)*", "(abcd|[e-h]{2,9}a)*", "([a-g]{0,12}h)*"]
        self.matchers = [Matcher(Grammar.from_regex(patterns[row % 4]), tokenizer) for row in range(rows)]

    def step(self) -> tuple[list[Matcher | None], Any]:
        """Moves on, and gives some of the matchers with each row's mask."""
        chosen = [matcher if self.rng.random() < 0.9 else None for matcher in self.matchers]
        words = numpy.full((len(chosen), (self.vocab_size + 31) // 32), -1, numpy.int32)
        for row, matcher in enumerate(chosen):
            if matcher:
                assert any(map(matcher.accept_token, self.rng.sample(range(8), 8)))
                matcher.fill_next_token_bitmask(words, row)
        return chosen, words


class Bookkeeping(unittest.TestCase):
    def test_every_row_finds_its_mask_in_its_slot(self) -> None:
        batch = Batch(300, rows=6)
        tables = [(Slots(300, capacity), numpy.zeros((capacity, 10), numpy.int32)) for capacity in (6, 200)]
        sent = [0, 0]
        for _ in range(300):
            matchers, expected = batch.step()
            for index, (slots, card) in enumerate(tables):
                message, rows, new = slots.place(matchers)
                parts = numpy.split(numpy.frombuffer(message, numpy.int32), [rows, 2 * rows, 2 * rows + new])
                card[parts[2]] = parts[3].reshape(new, 10)
                self.assertEqual(parts[0].tolist(), [row for row, matcher in enumerate(matchers) if matcher])
                self.assertEqual(allowed(card[parts[1]]), allowed(expected[parts[0]]))
                sent[index] += new
        self.assertEqual(sent[1], len(numpy.unique(tables[1][1], axis=0)) - 1)
        self.assertGreater(sent[0], 5 * sent[1])

    def test_refuses_what_does_not_fit(self) -> None:
        matchers = Batch(300, rows=3).matchers
        self.assertRaisesRegex(Error, "3 rows", Slots(300, 2).place, matchers)
        self.assertRaisesRegex(Error, "vocab_size", Slots(301, 3).place, matchers)


@unittest.skipUnless(HAS_GPU, "it needs an NVIDIA GPU")
class OnTheCard(unittest.TestCase):
    def expected(self, logits: Any, words: Any) -> Any:
        bits = numpy.unpackbits(words.view(numpy.uint8), axis=1, count=logits.shape[1], bitorder="little")
        return logits.masked_fill(torch.from_numpy(bits == 0).to(logits.device), -torch.inf)

    def test_equals_the_reference(self) -> None:
        for vocab_size, rows, padding in [
            (33, 1, 0),
            (1001, 7, 3),
            (50_257, 20, 0),
            (50_257, 300, 0),
            (32_768, 130, 64),
        ]:
            for dtype in (torch.bfloat16, torch.float16, torch.float32):
                batch, table = Batch(vocab_size, rows), MaskTable(vocab_size, slots=rows)
                for _ in range(8):
                    (matchers, words), whole = (
                        batch.step(),
                        torch.randn(rows, vocab_size + padding, device="cuda").to(dtype),
                    )
                    logits, expected = whole[:, :vocab_size], whole.clone()
                    expected[:, :vocab_size] = self.expected(logits, words)
                    table.apply(logits, matchers)
                    self.assertTrue(whole.equal(expected), (vocab_size, rows, dtype))

    def test_steps_queue_on_the_current_stream(self) -> None:
        batch, table = Batch(5000, rows=4), MaskTable(5000, slots=4)
        streams, source, results = [torch.cuda.Stream(), torch.cuda.Stream()], torch.randn(4, 5000, device="cuda"), []
        table.apply(source.clone(), batch.matchers)
        torch.cuda.synchronize()
        for step in range(40):
            matchers, words = batch.step()
            with torch.cuda.stream(streams[step % 3 % 2]):
                torch.cuda._sleep(5_000_000)  # The host runs ahead, and a launch on another stream would come too soon.
                logits = source.clone()
                table.apply(logits, matchers)
            results.append((logits, words))
        torch.cuda.synchronize()
        self.assertTrue(all(logits.equal(self.expected(source, words)) for logits, words in results))

    def test_the_host_does_not_wait_for_the_card(self) -> None:
        batch, table, logits = Batch(5000, rows=4096), MaskTable(5000), torch.zeros(4096, 5000, device="cuda")
        for _ in range(2):  # The first round compiles the kernel, and fills PyTorch's pools.
            matchers, _words = batch.step()
            torch.cuda.synchronize()
            torch.cuda._sleep(4_000_000_000)
            asleep = torch.cuda.current_stream().record_event()
            table.apply(logits, matchers)
            table.apply(logits, matchers)
        self.assertFalse(asleep.query())

    def test_refuses_what_does_not_fit_and_goes_on(self) -> None:
        batch, table, logits = Batch(100, rows=2), MaskTable(100), torch.zeros(2, 100, device="cuda")
        strided = torch.zeros(2, 200, device="cuda")[:, ::2]
        for wrong in (logits.cpu(), logits.double(), logits[:1], logits[:, :99], logits[:1].expand(2, 100), strided):
            self.assertRaises(Error, table.apply, wrong, batch.matchers)
        self.assertRaises(Error, MaskTable, 100, device="cpu")
        self.assertTrue(batch.matchers[1].accept_token(99))
        self.assertRaisesRegex(Error, "terminated", table.apply, logits, batch.matchers)
        batch.matchers[1].reset()
        matchers, words = batch.step()
        expected = self.expected(logits, words)
        table.apply(logits, [None, None])
        table.apply(logits, matchers)
        self.assertTrue(logits.equal(expected))
