#!/usr/bin/env python3
"""Times perfhound on long histories, and its replay beside Apache Otava.

usage: history.py PERFHOUND [--years 1 10] [--otava HISTORY.csv]

The made-up history has 320 configs a night, each with 26 metrics and the facts that `run` records.
It needs GNU time, and --otava the apache-otava package.
"""

import argparse
import csv
import datetime
import importlib
import os
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

LATENCIES = [
    f"{statistic}_{latency}_ms"
    for latency in ("ttft", "tpot", "itl", "e2el")
    for statistic in ("mean", "median", "p90", "p95", "p99")
]
RATES = [
    "output_throughput",
    "total_token_throughput",
    "request_throughput",
    "output_throughput_per_gpu",
    "total_token_throughput_per_gpu",
    "accept_length",
]
JUDGED = ["output_throughput", "mean_tpot_ms", "mean_ttft_ms"]
DIMENSIONS = ["model", "isl", "osl", "concurrency"]
CONFIGS = [
    (f"model-{model}", isl, 1024, 4 << level)
    for model in range(20)
    for isl in (1024, 8192)
    for level in range(8)
]


def facts(config: tuple[str, int, int, int], commit: str) -> dict[str, str | float]:
    return {
        "client": "perfhound",
        "range_ratio": 0.8,
        "num_prompts": 10 * config[3],
        "chat_template": "false",
        "arguments": f"--model {config[0]} -tp 8 --kv_cache_dtype fp8",
        "gpu": "AMD Instinct MI355X",
        "gpu_count": 8,
        "rocm": "7.2.3",
        "host": f"node-{commit[:1]}",
        "image": f"engine:nightly-{commit[:8]}",
        "image_digest": f"sha256:{commit}",
    }


def write_year(path: Path, year: int) -> None:
    """1% noise, a slow spike in 2% of results, and a five-night loss about once a month."""
    draw = random.Random(year)
    slow_until: dict[str, int] = {}
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        columns = [*DIMENSIONS, *facts(CONFIGS[0], ""), *RATES, *LATENCIES]
        table.writerow(["timestamp", "commit", "engine", *columns])
        for night in range(365):
            day = datetime.date(2016 + year, 1, 1) + datetime.timedelta(days=night)
            commit = draw.randbytes(20).hex()
            if draw.random() < 1 / 30:
                slow_until[draw.choice(CONFIGS)[0]] = night + 5
            for config in CONFIGS:
                speed = draw.gauss(1, 0.01) * (0.8 if draw.random() < 0.02 else 1)
                speed *= 0.9 if night < slow_until.get(config[0], 0) else 1
                rates = [90 * config[3] * speed / (1 + n) for n in range(len(RATES))]
                latencies = [
                    20 * draw.gauss(1, 0.003 if "tpot" in name else 0.05) / speed
                    for name in LATENCIES
                ]
                figures = [f"{figure:.6g}" for figure in rates + latencies]
                known = facts(config, commit).values()
                table.writerow(
                    [f"{day}T01:00:00Z", commit, "atom", *config, *known, *figures]
                )


def measure(
    *command: str | Path, codes: Collection[int] = (0, 1)
) -> tuple[float, float]:
    """Seconds and peak MiB. GNU time starts it, as a child of Python inherits Python's peak."""
    began = time.perf_counter()
    child = subprocess.run(
        ["time", "--format=%M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    if child.returncode not in codes:
        raise SystemExit(f"failed: {command}\n{child.stderr}")
    return time.perf_counter() - began, int(child.stderr.split()[-1]) / 1024


def mebibytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*.*")) / 2**20


def size_in_git(store: Path, git_dir: Path) -> float:
    git = ["git", f"--git-dir={git_dir}", f"--work-tree={store}"]
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "."], ["gc", "-q"]):
        subprocess.run([*git, *identity, *step], check=True)
    return mebibytes(git_dir / "objects")


def long_histories(perfhound: Path, years: list[int], scratch: Path) -> None:
    store, history, site = scratch / "store", scratch / "year.csv", scratch / "site"
    for year in range(max(years, default=0)):
        write_year(history, year)
        seconds, peak = measure(perfhound, "import", history, "--store", store)
        if year + 1 not in years:
            continue
        print(f"{year + 1} year(s): {mebibytes(store):.0f} MiB of files")
        if year == 0:
            print(f"  {size_in_git(store, scratch / 'git'):.0f} MiB in git")
        print(f"  import of the last year: {seconds:.2f} s, {peak:.0f} MiB")
        for command in (
            ["check"],
            ["baseline", "show"],
            ["replay"],
            ["report", "--repo=owner/name", "--dry-run"],
            ["dashboard", f"--out={site}"],
        ):
            runs = [measure(perfhound, *command, "--store", store) for _ in range(3)]
            seconds, peak = sorted(runs)[1]
            print(f"  {command[0]}: {seconds:.2f} s, {peak:.0f} MiB", flush=True)
        pages = {page.name: page.stat().st_size / 2**20 for page in site.iterdir()}
        print(f"  {len(pages)} pages, {mebibytes(site):.0f} MiB in all")
        print(
            f"  first {pages['index.html']:.2f}, largest {max(pages.values()):.2f} MiB"
        )


def beside_otava(perfhound: Path, history: Path, scratch: Path) -> None:
    """Otava gets the series already parsed, and is not timed on starting up."""
    find_changes = importlib.import_module("otava.analysis").compute_change_points
    series: defaultdict[tuple[str, ...], list[float]] = defaultdict(list)
    with history.open(newline="") as file:
        for row in csv.DictReader(file):
            for metric in JUDGED:
                if value := float(row.get(metric) or 0):
                    series[metric, *(row[name] for name in DIMENSIONS)].append(value)

    store = scratch / "beside-otava"
    measure(perfhound, "import", history, "--store", store)
    times = [measure(perfhound, "replay", "--store", store)[0] for _ in range(3)]
    ours = sorted(times)[1]
    print(f"{history.name}: replay {ours:.3f} s")
    for name, after_each_run in (("once, at the end", False), ("after each run", True)):
        began = time.perf_counter()
        for values in series.values():
            for known in range(4 if after_each_run else len(values), len(values) + 1):
                if known > 3:
                    find_changes(values[:known])
        took = time.perf_counter() - began
        print(f"  Otava, {name}: {took:.2f} s, {took / ours:.0f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfhound", type=Path)
    parser.add_argument("--years", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--otava", type=Path, metavar="HISTORY.csv")
    args = parser.parse_args()
    os.environ.pop("GITHUB_TOKEN", None)
    with tempfile.TemporaryDirectory() as scratch:
        long_histories(args.perfhound, args.years, Path(scratch))
        if args.otava:
            beside_otava(args.perfhound, args.otava, Path(scratch))


if __name__ == "__main__":
    main()
