"""XGrammar's side of the check: compiles a case, and takes random walks through its masks."""

import importlib.metadata
import json
import random
import re
from typing import Any

import xgrammar as xgr
from cases import Case

# Every byte, then tokens that straddle the parts of a grammar, then the stop token.
WORDS = r"""
"< a"< ", ": ":" "} "] {" [" ]} }} }, }] ]] {}}  "," ":{ \" \n \u00 ab abc aa ba bc ca 00 10 .5 -1 1, 0} e+ true null é 中 😀 a" x<
</ >< a</ <a> <b> </a> <t> ="> |> <|"|> <|sep|> parameter </parameter> ｜DSML｜
"""
VOCABULARY = [
    *(bytes([byte]) for byte in range(256)),
    *(word.encode() for word in WORDS.split()),
    *(b"  ", b"\n\n", b' "', b'" ', b", ", b">\n", b"\n<", b"\xe4\xb8", b'\xad"', b"a\xc3", b" },"),
    b"<stop>",
]
STOP = len(VOCABULARY) - 1
MASK_BYTES = (len(VOCABULARY) + 7) // 8
BLANK = {token for token, piece in enumerate(VOCABULARY) if piece.isspace()}
CLOSING = [ord(char) for char in '""",,}]:<']
# Lead bytes whose next byte shows how overlong forms, surrogates and the last plane are treated.
LEADS = [0xC2, 0xC3, 0xE0, 0xE4, 0xED, 0xF0, 0xF4]

VERSION = importlib.metadata.version("xgrammar")
RELEASE = tuple(int(number) for number in re.findall(r"\d+", VERSION)[:3])

Walk = tuple[list[int], list[bytes]]


class Reference:
    def __init__(self) -> None:
        info = xgr.TokenizerInfo(VOCABULARY, stop_token_ids=[STOP])
        self.compiler = xgr.GrammarCompiler(info, max_threads=1, cache_enabled=False)
        self.buffer = xgr.allocate_token_bitmask(1, len(VOCABULARY))
        self.words = self.buffer.numpy()

    def compile(self, kind: str, source: Any) -> xgr.CompiledGrammar:
        """Compiles with the options that vLLM passes."""
        match kind:
            case "schema":
                return self.compiler.compile_json_schema(json.dumps(source))
            case "compact_schema":
                return self.compiler.compile_json_schema(
                    json.dumps(source), any_whitespace=False, separators=(",", ":")
                )
            case "spaced_schema":
                return self.compiler.compile_json_schema(json.dumps(source), any_whitespace=False)
            case "tag" if "structures" in source:
                items = [item | {"schema": json.dumps(item["schema"])} for item in source["structures"]]
                tags = [xgr.StructuralTagItem(**item) for item in items]
                return self.compiler.compile_structural_tag(tags, source["triggers"])
            case "tag":
                return self.compiler.compile_structural_tag(json.dumps(source))
            case "regex":
                return self.compiler.compile_regex(source)
            case "choice":
                choices = (json.dumps(choice, ensure_ascii=False) for choice in source)
                return self.compiler.compile_grammar("root ::= " + " | ".join(choices))
            case "lark":
                xgr.Grammar.from_lark(source)  # vLLM first checks it without a tokenizer
                return self.compiler.compile_lark(source)
        return self.compiler.compile_grammar(source)

    def mask(self, matcher: xgr.GrammarMatcher) -> bytes:
        matcher.fill_next_token_bitmask(self.buffer)
        bits = int.from_bytes(self.words.tobytes(), "little") & ((1 << len(VOCABULARY)) - 1)
        return bits.to_bytes(MASK_BYTES, "little")

    def walks(self, case: Case, count: int, length: int) -> list[Walk]:
        grammar = self.compile(case.kind, case.source)
        rng = random.Random(case.name)
        ebnf = str(grammar.grammar)
        has_token_edges = "Token(" in ebnf or "TokenTagDispatch(" in ebnf
        return [self.walk(grammar, literals(ebnf), has_token_edges, rng, length) for _ in range(count)]

    def walk(
        self, grammar: xgr.CompiledGrammar, hints: list[bytes], has_token_edges: bool, rng: random.Random, length: int
    ) -> Walk:
        """Mixes single tokens with the grammar's own literals, so that a walk leaves free text."""
        matcher = xgr.GrammarMatcher(grammar)
        tokens: list[int] = []
        masks = [self.mask(matcher)]
        pending = b""
        while len(tokens) < length and (allowed := members(masks[-1]) - {STOP}):
            if has_token_edges:
                # XGrammar loses parses after a token of several bytes that fits both a token edge and the text beside
                # it. That is not modelled, so the walk avoids such tokens. The masks still cover them.
                allowed = {token for token in allowed if token < 256 or VOCABULARY[token][0] not in allowed}
            if not (pending and pending[0] in allowed):
                fitting = [hint for hint in hints if hint[0] in allowed] if rng.random() < 0.3 else []
                pending = rng.choice(fitting) if fitting else b""
            token = pending[0] if pending else pick(allowed, rng)
            pending = pending[1:]
            if not matcher.accept_token(token):
                break
            tokens.append(token)
            masks.append(self.mask(matcher))
        return tokens, masks

    def contradicts_itself(self, case: Case, prefix: list[int], allowed: set[int], masked: set[int]) -> bool:
        """Whether XGrammar's parser refuses each of these tokens that its mask allows, and takes each that it masks."""
        matcher = xgr.GrammarMatcher(self.compile(case.kind, case.source))
        for token in prefix:
            self.mask(matcher)
            matcher.accept_token(token)
        self.mask(matcher)
        return all(matcher.fork().accept_token(token) == (token in masked) for token in allowed | masked)

    def replay(self, grammar: xgr.CompiledGrammar, tokens: list[int]) -> list[bytes]:
        matcher = xgr.GrammarMatcher(grammar)
        masks = [self.mask(matcher)]
        for token in tokens:
            if not matcher.accept_token(token):
                break
            masks.append(self.mask(matcher))
        return masks


def members(mask: bytes) -> set[int]:
    bits = bin(int.from_bytes(mask, "little"))[:1:-1]
    return {token for token, bit in enumerate(bits) if bit == "1"}


def pick(allowed: set[int], rng: random.Random) -> int:
    """Favours the tokens that close something, and the ends of runs, where off-by-one faults live."""
    roll = rng.random()
    ordered = sorted(allowed if roll > 0.9 else allowed - BLANK or allowed)
    if roll < 0.25:
        favoured = [token for token in CLOSING if token in allowed]
    elif roll < 0.3:
        favoured = [token for token in LEADS if token in allowed]
    elif roll < 0.45:
        favoured = [token for token in ordered if token > 255]
    elif roll < 0.65:
        favoured = [token for token in ordered if token < 128 and not {token - 1, token + 1} <= allowed]
    else:
        favoured = [token for token in ordered if token < 128]
    return rng.choice(favoured or ordered)


def literals(ebnf: str) -> list[bytes]:
    found = set()
    for quoted in re.findall(r'(?<=[ (])"((?:[^"\\\n]|\\.){2,})"', ebnf):
        try:
            found.add(quoted.replace("\\?", "?").encode().decode("unicode_escape").encode())
        except UnicodeError:
            continue
    return sorted(found)
