"""Run the speed comparisons, and write the tables of the performance page.

    python benchmarks/run.py [TOPIC ...]

A topic is the end of a ``speed_*.py`` file's name; by default all run, each in a process of its own.
"""

import math
import os
import platform
import subprocess
import sys
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from harness import Row

HERE = Path(__file__).parent
TABLES = HERE.parent / "docs" / "tables"
PACKAGES = ("numpy", "numba", "anndata", "scikit-learn", "faiss-cpu", "POT", "flowio", "readfcs", "flowsom")


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.2g} ms" if value < 0.0995 else "0.1 s"


def line(row: Row) -> str:
    if math.isnan(row.theirs):
        return f"| {row.work} | {seconds(row.ours)} | | | | {row.note} |"
    ratio = row.theirs / row.ours
    shown = f"{ratio:.2f}" if ratio < 1 else f"{ratio:.1f}" if ratio < 20 else f"{ratio:.0f}"
    cells = (row.work, seconds(row.ours), row.peer, seconds(row.theirs), f"**{shown}x**", row.note)
    return f"| {' | '.join(cells)} |"


def machine() -> str:
    import llvmlite.binding

    from mmq_sc.core.parallel import usable_cores
    from mmq_sc.core.simd import LANES

    versions = []
    for package in PACKAGES:
        try:
            versions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    return (
        f"{usable_cores()} cores ({llvmlite.binding.get_host_cpu_name()}, {32 * LANES}-bit vectors), "
        f"{platform.system()}, Python {platform.python_version()}, {', '.join(versions)}.\n"
    )


def run(topic: str) -> None:
    lines = ["| Work | mmq_sc | Peer | Peer's time | Speed-up | Note |", "|---|--:|---|--:|--:|---|"]
    for row in import_module(f"speed_{topic}").rows():
        lines.append(line(row))
        print(lines[-1], flush=True)
    TABLES.mkdir(exist_ok=True)
    (TABLES / f"speed_{topic}.md").write_text("\n".join(lines) + "\n")
    if topic == "quantize":
        (TABLES / "machine.md").write_text(machine())


if __name__ == "__main__":
    if tuned := [name for name in os.environ if name.startswith("OPENBLAS_")]:
        sys.exit(f"Unset {', '.join(tuned)}, so that the peers run at their best.")
    topics = sys.argv[1:] or sorted(path.stem.removeprefix("speed_") for path in HERE.glob("speed_*.py"))
    if len(topics) == 1:
        run(topics[0])
    else:
        sys.exit(max(subprocess.call([sys.executable, __file__, topic]) for topic in topics))
