#!/usr/bin/env python3
"""Cost and accuracy of the load generator, side by side with vllm-bench.

    cargo build --release --bins --examples
    benches/load.py --vllm-bench PATH

Each client runs against a fresh scripted engine, whose journal has the times at which each request
really came in and its first and last token went out. Clients take turns, and the table has medians.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

RELEASE = Path(__file__).resolve().parent.parent / "target" / "release"


@dataclass(frozen=True)
class Load:
    isl: int
    osl: int
    concurrency: int
    prompts: int
    warmups: int


@dataclass(frozen=True)
class Figures:
    cpu_us_per_token: float
    peak_mib: float
    ttft_error_ms: float
    queued_ms: float
    tpot_error_pct: float
    first_request_s: float


# Gives the command that leaves its result in result.json or on stdout.
Client = Callable[[str, Load], list[str]]


def perfhound(program: Path, flags: str, url: str, load: Load) -> list[str]:
    arguments = f"""bench --url {url} --isl {load.isl} --osl {load.osl} --range-ratio 1
        --concurrency {load.concurrency} --num-prompts {load.prompts} --warmups {load.warmups}
        --format json {flags}"""
    return [str(program), *arguments.split()]


def vllm_bench(program: Path, url: str, load: Load) -> list[str]:
    """At its cheapest: one thread, token ids, a built-in tokenizer and no progress bar."""
    arguments = f"""--backend vllm --base-url {url} --model scripted --tokenizer gpt2
        --dataset-name random --prompt-token-ids --ignore-eos --disable-tqdm
        --random-input-len {load.isl} --random-output-len {load.osl}
        --max-concurrency {load.concurrency} --num-prompts {load.prompts}
        --num-warmups {load.warmups} --save-result --result-filename result.json"""
    return ["env", "TOKIO_WORKER_THREADS=1", str(program), *arguments.split()]


@contextmanager
def serving(program: Path, journal: Path) -> Iterator[str]:
    command = [str(program), "--ttft-ms=50", "--tpot-ms=10", f"--journal={journal}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as engine:
        try:
            assert engine.stdout
            yield next(
                line.split()[-1]
                for line in engine.stdout
                if line.startswith("listening")
            )
        finally:
            engine.kill()


def measure(engine: Path, client: Client, load: Load) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        journal, stdout, saved = (
            folder / "journal",
            folder / "stdout",
            folder / "result.json",
        )
        with serving(engine, journal) as url, stdout.open("w") as output:
            started = time.time()
            process = subprocess.Popen(client(url, load), cwd=folder, stdout=output)
            _, status, usage = os.wait4(process.pid, 0)
        result = json.loads((saved if saved.exists() else stdout).read_text() or "{}")
        if status != 0 or result["completed"] != load.prompts:
            sys.exit(f"not every request succeeded: {client(url, load)}")
        with journal.open() as lines:
            requests = sorted(
                (entry["at"], entry["ttft_ms"], entry["e2el_ms"], entry["queued_ms"])
                for entry in map(json.loads, lines)
                if entry.get("max_tokens") == load.osl
            )

    measured = requests[-load.prompts :]
    ttft = statistics.mean(first for _, first, _, _ in measured)
    queued = statistics.mean(queued for *_, queued in measured)
    tpot = statistics.mean(
        (last - first) / (load.osl - 1) for _, first, last, _ in measured
    )
    return Figures(
        cpu_us_per_token=1e6
        * (usage.ru_utime + usage.ru_stime)
        / (len(requests) * load.osl),
        peak_mib=usage.ru_maxrss / 1024,
        ttft_error_ms=result["mean_ttft_ms"] - ttft - queued,
        queued_ms=queued,
        tpot_error_pct=100 * (result["mean_tpot_ms"] / tpot - 1),
        first_request_s=requests[0][0] - started,
    )


LOADS = {
    "256": Load(isl=1024, osl=1024, concurrency=256, prompts=512, warmups=256),
    "1024": Load(isl=1024, osl=1024, concurrency=1024, prompts=2048, warmups=1024),
    "long": Load(isl=8192, osl=16, concurrency=128, prompts=1280, warmups=0),
    "many": Load(isl=8192, osl=16, concurrency=128, prompts=12800, warmups=0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--perfhound", type=Path, default=RELEASE / "perfhound")
    parser.add_argument(
        "--engine", type=Path, default=RELEASE / "examples" / "scripted-engine"
    )
    parser.add_argument("--vllm-bench", type=Path)
    parser.add_argument(
        "--every-gap", action="store_true", help="also time bench --every-gap"
    )
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    ours = partial(perfhound, args.perfhound.resolve())
    clients: dict[str, Client] = {"perfhound": partial(ours, "")}
    if args.every_gap:
        clients["perfhound --every-gap"] = partial(ours, "--every-gap")
    if args.vllm_bench:
        clients["vllm-bench"] = partial(vllm_bench, args.vllm_bench.resolve())

    print(
        "| Load | Client | CPU µs per token | Peak MiB | TTFT error, ms | Queued, ms "
        "| TPOT error, % | First request, s |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )
    for load in (LOADS[name] for name in args.loads):
        rounds = [
            [astuple(measure(args.engine, client, load)) for client in clients.values()]
            for _ in range(args.rounds)
        ]
        for name, runs in zip(clients, zip(*rounds, strict=True), strict=True):
            cpu, peak, ttft, queued, tpot, first = map(
                statistics.median, zip(*runs, strict=True)
            )
            print(
                f"| {load.prompts} of {load.isl}/{load.osl} at {load.concurrency} | {name} "
                f"| {cpu:.2f} | {peak:.0f} | {ttft:+.2f} | {queued:.2f} "
                f"| {tpot:+.3f} | {first:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
