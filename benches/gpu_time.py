#!/usr/bin/env python3
"""How long ATOM's catalog holds a GPU under perfhound, against an engine start for each config.

usage: gpu_time.py PERFHOUND SCRIPTED_ENGINE MODELS.json [--seconds 1]

The scripted engine takes as long to start as to serve one config: a single request.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path


def write_suite(path: Path, engine: Path, variants: Counter[str], ms: float) -> None:
    timing = ["--startup-ms", ms, "--ttft-ms", 0, "--tpot-ms", ms / 7]
    models = [
        # Configs differ in input length, so that each is the same single request.
        {"name": name, "sweep": {"shapes": [f"{8 + n}/8" for n in range(configs)]}}
        for name, configs in variants.items()
    ]
    suite = {
        "engine": {
            "kind": "custom",
            "command": [str(engine.resolve()), "--port", "{port}", *timing],
        },
        "sweep": {
            "concurrency": [1],
            "prompts_per_slot": 1,
            "warmups_per_slot": 0,
            "range_ratio": 1,
        },
        "models": models,
    }
    path.write_text(json.dumps(suite))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("perfhound", "engine", "catalog"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=1, help="of one config")
    args = parser.parse_args()
    perfhound = args.perfhound.resolve()
    plan = subprocess.check_output([perfhound, "plan", args.catalog, "--format=json"])
    variants = Counter(config["model"] for config in json.loads(plan)["configs"])

    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(scratch) / "suite.yaml"
        write_suite(suite, args.engine, variants, 1000 * args.seconds)
        began = time.perf_counter()
        subprocess.run(
            [perfhound, "run", suite], cwd=scratch, check=True, capture_output=True
        )
        took = time.perf_counter() - began

    configs, starts = variants.total(), len(variants)
    engine_time = (configs + starts) * args.seconds
    print(f"{configs} configs on {starts} starts: {took:.1f} s")
    print(f"{took / (2 * configs * args.seconds):.1%} of a start for each config")
    print(f"{1 - engine_time / took:.2%} of it beyond the engine's own time")


if __name__ == "__main__":
    main()
