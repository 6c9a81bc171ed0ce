#!/usr/bin/env python3
"""Times `perfhound dashboard` on a made-up history of nightly runs, and gives the site's size.

Each night has a new commit and image. Results scatter by 1% to 3%, one in a hundred is a lone slow
spike, and every model loses speed for a few nights about three times a year.
"""

import argparse
import csv
import itertools
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

SHAPES = [(1024, 1024), (8192, 1024)]
CONCURRENCIES = [2, 4, 8, 16, 32, 64, 128, 256]
HEADER = (
    "timestamp commit engine model isl osl concurrency image "
    "output_throughput total_token_throughput mean_tpot_ms mean_ttft_ms"
).split()


def history(models: int, nights: int) -> Iterator[list[object]]:
    rng = random.Random(1)
    bad_until = [0] * models
    for night in range(nights):
        day = datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)
        run = [day.isoformat(), rng.randbytes(20).hex(), "atom"]
        for model in range(models):
            if rng.random() < 3 / 365:
                bad_until[model] = night + rng.randint(1, 8)
            level = (100 + 10 * model) * (0.8 if night < bad_until[model] else 1)
            for (isl, osl), concurrency in itertools.product(SHAPES, CONCURRENCIES):
                spike = 0.7 if rng.random() < 0.01 else 1
                speed = level / concurrency**0.4 * spike * rng.gauss(1, 0.01 * (1 + model % 3))
                output = speed * concurrency
                ttft_ms = isl / 10 * rng.lognormvariate(0, 0.1)
                metrics = [output, output * (1 + isl / osl), 1000 / speed, ttft_ms]
                config = [f"Model-{model}", isl, osl, concurrency, f"engine:nightly_{day:%Y%m%d}"]
                yield [*run, *config, *(round(value, 2) for value in metrics)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perfhound", default="target/release/perfhound")
    parser.add_argument("--models", type=int, default=20, help="of 16 configs each")
    parser.add_argument("--nights", type=int, default=365)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table, store, site = (Path(folder, name) for name in ["history.csv", "store", "site"])
        with table.open("w", newline="") as file:
            csv.writer(file).writerows(itertools.chain([HEADER], history(args.models, args.nights)))
        subprocess.run([args.perfhound, "import", table, "--store", store], check=True)

        command = [args.perfhound, "dashboard", "--store", store, "--out", site]
        started = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(args.perfhound, command, os.environ), 0)
        seconds = time.perf_counter() - started
        if status:
            raise SystemExit("perfhound dashboard failed")
        sizes = {page.name: page.stat().st_size / 1e6 for page in site.iterdir()}
    print(f"{seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB of memory at most")
    print(
        f"first page {sizes['index.html']:.2f} MB, largest {max(sizes.values()):.2f} MB, "
        f"all {sum(sizes.values()):.0f} MB"
    )


if __name__ == "__main__":
    main()
