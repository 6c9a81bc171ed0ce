#!/usr/bin/env python3
"""Times `perfhound profile diff` beside Python's `json` on one large PyTorch trace.

The trace is made by repeating the events of a real one, each copy later than the last. Python
needs about five times the trace's size in memory.
"""

import argparse
import gzip
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mib: float
    output: bytes


def repeat(seed: Path, large: Path, size: float) -> int:
    """Writes copies of the seed's events until there are `size` bytes, and gives their number."""
    with gzip.open(seed) if seed.suffix == ".gz" else seed.open("rb") as file:
        events: list[dict[str, Any]] = json.load(file)["traceEvents"]
    timed = [event for event in events if event.get("ph") == "X"]
    period = max(e["ts"] + e["dur"] for e in timed) - min(e["ts"] for e in timed)
    copies = 0
    with large.open("w") as out:
        out.write('{"traceEvents": [')
        while out.tell() < size:
            later = [
                {**e, "ts": round(e.get("ts", 0) + copies * period, 3)} for e in events
            ]
            out.write(("," if copies else "") + json.dumps(later)[1:-1])
            copies += 1
        out.write("]}")
    return copies


def cost(*command: str | Path) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfhound", type=Path, help="a release build")
    parser.add_argument("seed", type=Path, help="any PyTorch trace with GPU kernels")
    parser.add_argument("--gigabytes", type=float, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.json")
        # A child's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            copies = pool.submit(
                repeat, args.seed, large, args.gigabytes * 1e9
            ).result()
        ours = cost(
            args.perfhound, "profile", "diff", args.seed, large, "--format", "json"
        )
        if not math.isclose(json.loads(ours.output)["length_ratio"], copies):
            sys.exit(f"perfhound did not find {copies} copies of every kernel")
        # Leaving at once spares Python the time of freeing what it loaded.
        load = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"
        python = cost(sys.executable, "-c", load, large)
        print(f"{large.stat().st_size / 1e9:.2f} GB")
    for name, each in [("perfhound", ours), ("json.load", python)]:
        print(f"{name}  {each.seconds:6.1f} s  {each.peak_mib:7.0f} MiB")
    print(f"{python.seconds / ours.seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
