"""Redraw the figures of Gachon, Cazelles and Bigot, and write the tables that docs/reproduction.md shows."""

import argparse
import time
from pathlib import Path

from paper import cohorts, eurosat, gaussians, rare
from paper.output import Output

PARTS = {"1": gaussians.run, "2": rare.run, "3": cohorts.run, "6": eurosat.run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", nargs="+", choices=PARTS, default=list(PARTS), help="3 also draws 4")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs")
    parser.add_argument("--quick", action="store_true", help="fewer cells, trials and splits")
    options = parser.parse_args()
    for figure in options.figures:
        start = time.perf_counter()
        PARTS[figure](Output(options.out), options.quick)
        print(f"Figure {figure}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
