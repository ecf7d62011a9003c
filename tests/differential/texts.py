"""Seeded random regexes and grammar texts. `faults` is the chance of each odd or broken piece."""

import random


def words(text: str) -> list[str]:
    return text.split()


ATOMS = words(r"""
a b c ab 0 - é 中 " . \d \w \s \D \W \S \. \\ \/ \n \t \x41 \u00e9 \u{1F600} \" < , }
""")
ODD_ATOMS = words(r"""
^ $ \b \1 \p{L} \q \cA \0 \e \x4 \xZ \u12 \uZZZZ \U0001F600 ] { ( ) * ? (?=a) (?!b) (?<=a) (?i) (?<n>a) (?P<n>b)
(?<n1>a) () [] [^] \ud83d \A
""")
MEMBERS = words(r"""
a b a-c 0-9 A-Z _ . " é а-я 一-龥 \d \w \s \S \W \- \] \\ \n \x20 \u0800-\uffff \x00-\x1f
""")
ODD_MEMBERS = words(r"""
- - ^ \^ [ c-a \b \p \D \xe9 \u00e9 \x2d \x7f \. \/ \cA \u{41} \1
""")
REPEATS = ["*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "*?", "{0}"]
ODD_REPEATS = ["++", "{,2}", "{3,1}", "{1, 2}", "{2}{2}", "{0,140}", "{130,}", "??"]

LITERALS = ['"a"', '"b"', '"ab"', '"c"', '""', '"é"', r'"\n"', r'"\x41"', r'"\u4e2d"', r'"\""', '"<a>"']
CLASSES = ["[a-c]", "[^a]", "[0-9]", r"[^\n\"]", "[é-中]", r"[\-\]a]", "[^]", r"[ \t]"]
MACROS = [
    "Token(97, 270)",
    "ExcludeToken(97, 98)",
    'Regex("[^a]b?")',
    'Regex(".a", json_string=true)',
    'Regex("a.", flags="i")',
    'Substring("a", "bc", "a")',
    'TagDispatch(("ab", one), ("<a>", two), excludes=("bc",))',
    'TagDispatch(("a", two), loop_after_dispatch=false)',
    "TokenTagDispatch((97, one), excludes=(98,))",
]
ODD_ELEMENTS = ["()", "[]", r"[\d]", "'a'", "three", r'"\q"', "|", '"a"{2,1}', '"a"*+', "# note\n", "Token()", "[a"]
ATTRIBUTES = ["[lazy]", "[max_chars=2]", "[capture]", "[temperature=0.5]"]

LARK_TERMINALS = ['"a"', '"b"', '"ab"i', '"é"', r'"\n"', '"a".."c"', "/[a-c]+/", "/a.?/", "/./s", "/b/i", r"/\d\/?/"]
LARK_COMMON = words(r"""
DIGIT HEXDIGIT INT SIGNED_INT DECIMAL _EXP FLOAT SIGNED_FLOAT NUMBER SIGNED_NUMBER ESCAPED_STRING LCASE_LETTER
UCASE_LETTER LETTER WORD CNAME WS_INLINE WS CR LF NEWLINE SH_COMMENT CPP_COMMENT C_COMMENT SQL_COMMENT
""")
LARK_ELEMENTS = ["one", "two", "WORDY", "LIBRARY", '%json {"type": "integer"}', '%lark { start: "x"+ }', "<[97-98]>"]
LARK_ODD = ["three", "@other", "<[^97]>", "<[*]>", "'a'", '""', "~/a/", '"a" & "b"', "/(?=a)/", '"a"~2..1']


def regex(rng: random.Random, faults: float = 0.06, depth: int = 2) -> str:
    def choose(usual: list[str], odd: list[str]) -> str:
        return rng.choice(odd if rng.random() < faults else usual)

    def part() -> str:
        roll = rng.random()
        if roll < 0.25:
            members = "".join(choose(MEMBERS, ODD_MEMBERS) for _ in range(rng.randint(1, 3)))
            atom = f"[{rng.choice(['', '', '^'])}{members}]"
        elif roll < 0.4 and depth > 0:
            atom = f"({rng.choice(['', '?:'])}{regex(rng, faults, depth - 1)})"
        else:
            atom = choose(ATOMS, ODD_ATOMS)
        return atom + (choose(REPEATS, ODD_REPEATS) if rng.random() < 0.35 else "")

    body = "|".join("".join(part() for _ in range(rng.randint(0, 3))) for _ in range(rng.choice([1, 1, 2])))
    return rng.choice(["^{}$", "^{}$", "{}"]).format(body) or "a"


def nested_regex(rng: random.Random, depth: int = 2) -> str:
    """Groups and repetitions over a few letters, where the shape of an automaton shows."""

    def part() -> str:
        atom = f"({nested_regex(rng, depth - 1)})" if depth > 0 and rng.random() < 0.5 else rng.choice("abcd")
        return atom + rng.choice(["", "", "", "?", "?", "?", "+", "+", "*", "{2}", "{0,2}", "{1,2}", "{1,}", "{0,}"])

    return "|".join("".join(part() for _ in range(rng.randint(1, 2))) for _ in range(rng.choice([1, 1, 2])))


def expression(rng: random.Random, elements: list[str], odd: list[str], repeats: list[str], depth: int = 1) -> str:
    def element() -> str:
        if depth > 0 and rng.random() < 0.2:
            text = f"({expression(rng, elements, odd, repeats, depth - 1)})"
        else:
            text = rng.choice(odd if odd and rng.random() < 0.03 else elements)
        return text + (rng.choice(repeats) if rng.random() < 0.3 else "")

    return " | ".join(" ".join(element() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))


def ebnf(rng: random.Random, faults: float = 1) -> str:
    def body(elements: list[str]) -> str:
        return expression(rng, elements, ODD_ELEMENTS if faults else [], [*REPEATS[:7], "{1,140}"])

    plain = LITERALS + CLASSES
    anything = plain * 2 + ["one", "two", "root"] * 4 + MACROS
    attribute = rng.choice(ATTRIBUTES) if rng.random() < 0.15 * faults else ""
    return f"root ::= {body(anything)}\none ::= {body(anything)}\ntwo{attribute} ::= {body(plain)}\n"


def lark(rng: random.Random) -> str:
    def body(elements: list[str], odd: list[str]) -> str:
        return expression(rng, elements, odd, ["*", "+", "?", "~2", "~1..2", "{,2}", "{2,}"])

    anything = LARK_TERMINALS + LARK_ELEMENTS * 2 + ['["a" one]']
    attribute = rng.choice([*ATTRIBUTES, '[suffix="b"]', '[stop="c"]']) if rng.random() < 0.15 else ""
    directives = ['%ignore " "', "%ignore /[ \\n]+/", '%grammar_options {"allow_initial_skip": true}', "// note"]
    lines = [
        f"start: {body(anything, LARK_ODD)}",
        f'?one: {body(anything, LARK_ODD)} -> alias\n  | "c"',
        f"two{attribute}: {body(LARK_TERMINALS, [])}",
        f"WORDY: {body([*LARK_TERMINALS, 'LIBRARY'], ['one', 'WORDY'])}",
        f"%import common.{rng.choice(LARK_COMMON)} -> LIBRARY",
        *(directive for directive in directives if rng.random() < 0.25),
    ]
    return "\n".join(lines)
