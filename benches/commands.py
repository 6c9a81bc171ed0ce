#!/usr/bin/env python3
"""Times each command on a small suite, a wide one, and one whose configs are all one sweep.

usage: commands.py PERFHOUND SCRIPTED_ENGINE [--sizes small wide deep]

Each has 30 made-up nights, and then a night in which every config loses a fifth. The scripted
engine answers at once, so the time of `run` and `ab` is perfhound's own and the engine's starts.
"""

import argparse
import csv
import json
import os
import random
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from history import measure

NIGHTS = 30
# Models, input lengths and output lengths, each at two levels of concurrency.
SIZES = {"small": (1, 2, 1), "wide": (25, 20, 10), "deep": (1, 50, 20)}
COMMANDS = [
    "plan suite.yaml",
    "import nights.csv",
    "check",
    "check results --commit slow --engine custom --out out",
    "replay",
    "baseline show",
    "report --repo owner/name --dry-run",
    "dashboard",
    "baseline accept --only model=model-0,isl=8 --reason intended",
    "data push --remote ../remote.git",
    "compare before.csv after.csv",
    "run suite.yaml --no-record --testbed other",
    "ab suite.yaml --only model=model-0,isl<10 --head-arg=-x --max-rounds 3",
]

Row = dict[str, str | float]


def night(size: str, day: int, speed: float) -> Iterator[Row]:
    draw = random.Random(day)
    for model, isl, osl, concurrency in product(*map(range, SIZES[size]), (1, 2)):
        tpot = draw.gauss(10, 0.1) / speed
        yield {
            "timestamp": f"2026-03-{day:02}T01:00:00Z",
            "commit": f"{day:040x}",
            "engine": "custom",
            "model": f"model-{model}",
            "isl": 8 + isl,
            "osl": 2 + osl,
            "concurrency": concurrency,
            "output_throughput": 1000 * concurrency / tpot,
            "mean_tpot_ms": tpot,
            "mean_ttft_ms": draw.gauss(100, 5) / speed,
        }


def write_table(path: str, rows: list[Row]) -> None:
    with open(path, "w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def write_results(folder: Path, rows: list[Row]) -> None:
    """A file for each config, as benchmark_serving leaves them."""
    folder.mkdir()
    names = {
        "model": "model_id",
        "isl": "random_input_len",
        "osl": "random_output_len",
        "concurrency": "max_concurrency",
    }
    for number, row in enumerate(rows):
        result = {names.get(name, name): row[name] for name in list(row)[3:]}
        result |= {"date": "20260331-010000", "completed": 1, "num_prompts": 1}
        (folder / f"{number}.json").write_text(json.dumps(result))


def write_inputs(size: str, engine: Path) -> int:
    """Into the current folder. Gives the number of configs."""
    nights = [list(night(size, day, 1)) for day in range(1, NIGHTS + 1)]
    slow = list(night(size, NIGHTS + 1, 0.8))
    write_table("nights.csv", [row for rows in nights for row in rows])
    write_table("before.csv", nights[-1])
    write_table("after.csv", slow)
    write_results(Path("results"), slow)
    suite = {
        "engine": {
            "kind": "custom",
            "command": [str(engine), "--port={port}", "--ttft-ms=0", "--tpot-ms=0"],
        },
        "sweep": {
            "shapes": sorted({f"{row['isl']}/{row['osl']}" for row in slow}),
            "concurrency": [1, 2],
            "prompts_per_slot": 1,
            "warmups_per_slot": 0,
            "range_ratio": 1,
        },
        "models": [{"name": name} for name in sorted({row["model"] for row in slow})],
    }
    Path("suite.yaml").write_text(json.dumps(suite))
    subprocess.run(["git", "init", "-q", "--bare", "remote.git"], check=True)
    return len(slow)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfhound", type=Path)
    parser.add_argument("engine", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    args = parser.parse_args()
    perfhound, engine = args.perfhound.resolve(), args.engine.resolve()
    os.environ.pop("GITHUB_TOKEN", None)
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            print(f"{size}: {write_inputs(size, engine)} configs", flush=True)
            for command in COMMANDS:
                # On timings this short, `ab` cannot tell.
                codes = (0, 1, 3) if command.startswith("ab") else (0, 1)
                seconds, peak = measure(perfhound, *shlex.split(command), codes=codes)
                print(f"  {seconds:7.2f} s {peak:5.0f} MiB  {command}", flush=True)


if __name__ == "__main__":
    main()
