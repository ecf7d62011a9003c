"""Turns the engines' timings into tables and a plot."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from workload import Json

OURS, WASM, XGRAMMAR, LLGUIDANCE, GLRMASK = "Maskscope", "Maskscope in wasm", "XGrammar", "llguidance", "GLRMask"
PYTHON = "Maskscope from Python"
LINES = {
    OURS: ("-", "#0b62d6"),
    PYTHON: ("-", "#1b2a4a"),
    WASM: ("-", "#56b4e9"),
    XGRAMMAR: ("--", "#d55e00"),
    LLGUIDANCE: ("-.", "#009e73"),
    GLRMASK: (":", "#a0589a"),
}


class Samples(NamedTuple):
    """Microseconds. Steps are net of the engine's timing and binding overhead."""

    first: Any
    cold: Any
    warm: Any


def samples(timings: Json, group: str) -> dict[str, Samples]:
    """Each engine's times on the cases of a group that all of its engines finished."""
    engines = {name: engine for name, engine in timings.items() if cases_of(engine, group)}
    shared = [
        n for n in cases_of(timings[OURS], group) if all("failure" not in e["cases"][n] for e in engines.values())
    ]

    def gather(engine: Json) -> Samples:
        cases = [engine["cases"][name] for name in shared]
        cold, warm = (np.concatenate([c[key] for c in cases]) - engine["overhead_us"] for key in ("cold_us", "warm_us"))
        return Samples(np.array([case["first_us"] for case in cases]), cold, warm)

    return {name: gather(engine) for name, engine in engines.items()} if shared else {}


def cases_of(engine: Json, group: str) -> Json:
    return {name: case for name, case in engine["cases"].items() if case["group"] == group}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{3 if value >= 10 else 2}g}"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def p99(values: Any) -> float:
    return float(np.percentile(values, 99))


def speed_table(title: str, engines: dict[str, Samples]) -> str:
    if not engines:
        return f"{title}: no case was finished by every engine."
    rows = [
        [name, f"{number(np.median(first) / 1e3)} / {number(p99(first) / 1e3)}"]
        + [f"{number(steps.mean())} / {number(p99(steps))} / {number(steps.max())}" for steps in (cold, warm)]
        for name, (first, cold, warm) in engines.items()
    ]
    header = ["engine", "first mask p50 / p99, ms", "cold step mean / p99 / max, µs", "warm step mean / p99 / max, µs"]
    return f"{title}: {len(engines[OURS].first):,} cases, {len(engines[OURS].cold):,} steps.\n\n{table(header, rows)}"


def ratio_table(engines: dict[str, Samples]) -> str:
    """Each other engine's time over Maskscope's, so a figure under 1 is a loss."""
    if not engines:
        return ""
    measures = {
        name: np.array([np.median(first), p99(first), cold.mean(), p99(cold), cold.max(), warm.mean(), p99(warm)])
        for name, (first, cold, warm) in engines.items()
    }
    ours = measures.pop(OURS)
    rows = [[name, *map(number, theirs / ours)] for name, theirs in measures.items()]
    header = ["first p50", "first p99", "cold mean", "cold p99", "cold max", "warm mean", "warm p99"]
    return table(["times Maskscope's", *header], rows)


def engine_table(timings: Json) -> str:
    rows = []
    for name, engine in timings.items():
        cases = cases_of(engine, "schemas").values()
        failures = Counter(case["failure"] for case in cases if "failure" in case)
        left_out = ", ".join(f"{count} {failure}" for failure, count in failures.most_common()) or "none"
        peak = max(case.get("peak_bytes", 0) for case in cases) / 1e6
        rows.append([name, number(engine["prepare_us"] / 1e3), number(engine["overhead_us"]), number(peak), left_out])
    return table(["engine", "vocabulary, ms", "overhead a step, µs", "peak memory, MB", "schemas left out"], rows)


def total(case: Json) -> float:
    return float(case["first_us"] + sum(case["cold_us"]))


def hard_table(timings: Json) -> str:
    rows = []
    for name, ours in cases_of(timings[OURS], "hard").items():
        pair = [ours, timings[XGRAMMAR]["cases"][name]]
        cells = [c.get("failure") or f"{number(c['first_us'] / 1e3)} + {number(sum(c['cold_us']) / 1e3)}" for c in pair]
        ratio = "" if any("failure" in case for case in pair) else number(total(pair[1]) / total(ours))
        rows.append([name, *cells, ratio])
    return table(["case: first mask + all cold steps, ms", OURS, XGRAMMAR, "ratio"], rows)


def scale_table(timings: Json) -> str:
    cases, rows = cases_of(timings[OURS], "scale"), []
    for kind in ("tools", "output"):
        sizes = [[c for name, c in cases.items() if name.startswith(f"{kind}/{size}/")] for size in ("small", "large")]
        times = [float(np.median([total(case) for case in size])) / 1e3 for size in sizes]
        memory = [float(np.median([case["case_bytes"] for case in size])) / 1e6 for size in sizes]
        rows.append([kind] + [f"{number(a)} to {number(b)} ({b / a:.1f} times)" for a, b in (times, memory)])
    return table(["ten times the", "time, ms", "memory, MB"], rows)


def markdown(timings: Json) -> str:
    speeds = []
    for title, group in (("Schemas", "schemas"), ("Tool tags", "tags")):
        engines = samples(timings, group)
        speeds += [speed_table(title, engines), ratio_table(engines)]
    return "\n\n".join([*speeds, engine_table(timings), hard_table(timings), scale_table(timings)]) + "\n"


def plot(timings: Json, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    titles = ["First mask, ms", "Cold step, µs", "Warm step, µs"]
    # Even steps on a logit axis give the tail as much room as the middle.
    shares = 1 / (1 + np.exp(-np.linspace(-2.2, 6.9, 80)))
    for column, axes in enumerate(figure.subplots(1, 3)):
        for name, engine in samples(timings, "schemas").items():
            values = np.quantile(engine[column], shares) / (1e3 if column == 0 else 1)
            dashes, colour = LINES[name]
            axes.plot(shares, values, dashes, color=colour, label=name, linewidth=2.4 if name == OURS else 1.5)
        axes.set(title=titles[column], xscale="logit", yscale="log", xlabel="percentile")
        axes.set_xticks([0.1, 0.5, 0.9, 0.99, 0.999], ["10", "50", "90", "99", "99.9"])
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.minorticks_off()
        axes.grid(color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "masks"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
