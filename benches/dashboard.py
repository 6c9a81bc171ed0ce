#!/usr/bin/env python3
"""Times `perfhound dashboard` on the made-up history of history.py, and gives the site's size."""

import argparse
import tempfile
from pathlib import Path

from history import measure, mebibytes, write_year


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfhound", type=Path)
    parser.add_argument("--years", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table, store, site = (Path(folder, it) for it in ["year.csv", "store", "site"])
        for year in range(args.years):
            write_year(table, year)
            measure(args.perfhound, "import", table, "--store", store)
        command = [args.perfhound, "dashboard", "--store", store, "--out", site]
        seconds, peak = sorted(measure(*command) for _ in range(3))[1]
        sizes = {page.name: page.stat().st_size / 2**20 for page in site.iterdir()}
        print(f"{seconds:.1f} s, {peak:.0f} MiB of memory")
        print(f"{len(sizes)} pages, {mebibytes(site):.0f} MiB in all")
        print(f"first {sizes['index.html']:.2f}, largest {max(sizes.values()):.2f} MiB")


if __name__ == "__main__":
    main()
