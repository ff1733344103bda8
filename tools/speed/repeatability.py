#!/usr/bin/env python3
"""Usage: tools/speed/repeatability.py SDMABENCH BARE_LOOPS FOLDER [PART]...

Measures on NVIDIA GPU 0 whether sdmabench's answers repeat, and what it adds to a small copy.
The parts are advice, tune, small and overlap. Every run's JSON is kept in FOLDER.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Document = dict[str, Any]
Cell = tuple[str, int]  # a route and a size

RUN_COUNT = 8
TUNE_COUNT = 5
SMALL_ROUND_COUNT = 9
LARGE_BYTES = 64 << 20


@dataclass
class Setup:
    sdmabench: str
    bare_loops: str
    folder: Path

    def run(self, name: str, *arguments: str) -> tuple[Document, float]:
        """Gives the run's document, and its seconds."""
        path = self.folder / f"{name}.json"
        start = time.monotonic()
        subprocess.run([self.sdmabench, *arguments, "-o", path], check=True)
        return json.loads(path.read_text()), time.monotonic() - start


def report(work: str, figure: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {figure} | {target}{'' if is_met else ': **missed**'} |", flush=True)


def rates_of(document: Document, field: str = "gbps") -> dict[Cell, dict[str, float]]:
    rates: dict[Cell, dict[str, float]] = {}
    for row in document["results"]:
        if field in row:
            rates.setdefault((row["route"], row["bytes"]), {})[row["method"]] = row[field]
    return rates


def judge_advice(runs: list[Document]) -> None:
    """A method's standing in a cell is its median share of the best, over the other runs."""
    rates = [rates_of(run) for run in runs]
    losses = []
    for index, run in enumerate(runs):
        others = rates[:index] + rates[index + 1 :]
        for advised, (route, size) in itertools.product(run["advice"], rates[index]):
            if (
                route != advised["route"]
                or not advised["min_bytes"] <= size <= advised["max_bytes"]
            ):
                continue
            cells = [other[route, size] for other in others]
            standings = {
                method: statistics.median(cell[method] / max(cell.values()) for cell in cells)
                for method in cells[0]
            }
            losses.append(1 - standings[advised["method"]] / max(standings.values()))
    share = sum(loss <= 0.03 for loss in losses) / len(losses)
    figure = f"{share:.1%} of {len(losses)}; the worst loses {max(losses):.1%}"
    report("Cells where the advice is within 3% of the best", figure, "97%", share >= 0.97)


def with_planted_loss(run: Document) -> Document:
    planted = json.loads(json.dumps(run))
    for row in planted["results"]:
        for field in row:
            if "gbps" in field and row["link"] == "local" and row["bytes"] >= LARGE_BYTES:
                row[field] *= 0.9
    return planted


def has_regression(setup: Setup, before: list[Path], after: list[Path]) -> bool:
    with tempfile.TemporaryDirectory(dir=setup.folder) as scratch:
        for side, paths in (("before", before), ("after", after)):
            os.mkdir(f"{scratch}/{side}")
            for path in paths:
                os.link(path, f"{scratch}/{side}/{path.name}")
        command = [setup.sdmabench, "compare", f"{scratch}/before", f"{scratch}/after"]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    if status > 1:
        sys.exit(f"compare exited with {status}")
    return status == 1


def judge_compare(setup: Setup, runs: list[Document]) -> None:
    healthy = [setup.folder / f"bench-{i}.json" for i in range(len(runs))]
    planted = [setup.folder / f"planted-{i}.json" for i in range(len(runs))]
    for path, run in zip(planted, runs, strict=True):
        path.write_text(json.dumps(with_planted_loss(run)))
    alarms = []
    finds = []
    for first in itertools.combinations(range(len(runs)), 3):
        before = [healthy[i] for i in first]
        for second in itertools.combinations(set(range(len(runs))) - set(first), 3):
            alarms.append(has_regression(setup, before, [healthy[i] for i in second]))
            finds.append(has_regression(setup, before, [planted[i] for i in second]))
    report(
        "`compare`, three healthy runs a side: false alarms",
        f"{sum(alarms)} of {len(alarms)}",
        "at most 5%",
        sum(alarms) <= 0.05 * len(alarms),
    )
    report(
        "The same, with 10% lost in the large local rows: found",
        f"{sum(finds)} of {len(finds)}",
        "all",
        all(finds),
    )


def measure_advice(setup: Setup) -> None:
    runs, seconds = zip(*(setup.run(f"bench-{i}") for i in range(RUN_COUNT)), strict=True)
    median = statistics.median(seconds)
    report(
        "The default run",
        f"{median:.1f} s ({min(seconds):.1f} to {max(seconds):.1f})",
        "at most 8 s",
        median <= 8,
    )
    judge_advice(list(runs))
    judge_compare(setup, list(runs))


def measure_tune(setup: Setup) -> None:
    """Two runs of bench are joined by their `runtime` rows, which no tuning file changes."""
    errors = []
    for i in range(TUNE_COUNT):
        saved = str(setup.folder / f"tuning-{i}.json")
        tune, _ = setup.run(f"tune-{i}", "tune", "--save", saved)
        sizes = sorted({row["bytes"] for row in tune["results"]})
        sweep = ["-b", str(sizes[0]), "-e", str(sizes[-1]), "-f", str(sizes[1] // sizes[0])]
        plain = rates_of(setup.run(f"plain-{i}", *sweep)[0], "ratio")
        tuned = rates_of(setup.run(f"tuned-{i}", *sweep, "--tuning", saved)[0], "ratio")
        for gain in tune["gains"]:
            cell = gain["route"], gain["bytes"]
            old_method = gain["change"].split()[0]
            before = plain[cell][old_method] / plain[cell]["runtime"]
            found = tuned[cell][gain["method"]] / tuned[cell]["runtime"] / before - 1
            errors.append((abs(found - gain["gain"]), gain["gain"]))
            print(
                f"tune {i}: {cell} {gain['change']}: {gain['gain']:+.1%}, bench {found:+.1%}",
                file=sys.stderr,
            )
    held_count = sum(error <= max(0.05, claimed / 3) for error, claimed in errors)
    report(
        "Gains of `tune` that `bench` finds again, within 5 points or a third",
        f"{held_count} of {len(errors)}",
        "all",
        held_count == len(errors),
    )


def measure_small(setup: Setup) -> None:
    small = ["--method", "runtime,kernel", "-b", "4K", "-e", "4K", "-n", "2000"]
    figures: dict[tuple[str, str, float], list[tuple[float, float]]] = {}
    for i in range(SMALL_ROUND_COUNT):
        lines = subprocess.run(
            [setup.bare_loops], capture_output=True, text=True, check=True
        ).stdout
        bare = {
            (route, method): float(us) for route, method, us in map(str.split, lines.splitlines())
        }
        plain = rates_of(setup.run(f"small-{i}", *small)[0], "p50_us")
        early = rates_of(setup.run(f"prelaunch-{i}", *small, "--prelaunch")[0], "p50_us")
        for (route, method), bare_us in bare.items():
            figures.setdefault((f"`{method}` / its bare loop", route, 1.05), []).append(
                (plain[route, 4096][method], bare_us)
            )
            most = 0.65 if method == "kernel" else float("inf")
            figures.setdefault(
                (f"`{method} --prelaunch` / the bare copy call", route, most), []
            ).append((early[route, 4096][method], bare[route, "runtime"]))
    for (work, route, most), pairs in sorted(figures.items()):
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(own / other for own, other in pairs)
        report(
            f"4 KiB, {route}: {work}",
            f"{ratio:.2f} ({ours:.2f} us against {theirs:.2f})",
            f"at most {most}" if most < 2 else "none",
            ratio <= most,
        )


def measure_overlap(setup: Setup) -> None:
    _, seconds = setup.run("overlap", "overlap")
    report("The default `overlap`", f"{seconds:.1f} s", "at most 20 s", seconds <= 20)


def main() -> None:
    parts = {
        "advice": measure_advice,
        "tune": measure_tune,
        "small": measure_small,
        "overlap": measure_overlap,
    }
    if len(sys.argv) < 4 or not set(sys.argv[4:]) <= set(parts):
        sys.exit(__doc__)
    setup = Setup(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    setup.folder.mkdir(parents=True, exist_ok=True)
    os.environ["UCX_NET_DEVICES"] = "lo"
    print("| Work | Figure | Target |\n|---|---|---|")
    for name in sys.argv[4:] or parts:
        parts[name](setup)


if __name__ == "__main__":
    main()
