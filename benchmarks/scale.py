"""Memory, time and Ctrl-C on large folders of simulated FCS files: python benchmarks/scale.py [SCRATCH].

It needs Linux, and 21 GB of free disk. Each case runs in a new process that may open 256 files.
"""

import io
import json
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import time
from array import array
from pathlib import Path
from tempfile import TemporaryDirectory

import flowio
import numpy as np
from harness import timed

import mmq_sc as mmq
from mmq_sc.core.parallel import Workers

COFACTOR = 150
CASES = {
    "2 GB": (108, 460_000),
    "20 GB: ten times as many": (1080, 460_000),
    "one file of 5 GB": (1, 125_000_000),
    "5,000 files": (5000, 10_000),
}


def write_files(folder: Path, n_files: int, n_cells: int) -> None:
    """Fill each file with simulated cells, repeated as often as it takes."""
    samples = mmq.datasets.simulate(12, min(n_cells, 500_000))
    blocks = [(COFACTOR * np.sinh(adata.X)).tobytes() for adata in samples.values()]
    n_values = n_cells * len(samples.markers)
    # flowio takes the size of the data from the length of the array, and writes what the array holds.
    header, promised = io.BytesIO(), type("Promised", (array,), {"__len__": lambda _: n_values})("f")
    flowio.create_fcs(header, promised, samples.markers)
    for index in range(n_files):
        block = blocks[index % len(blocks)]
        with (folder / f"s{index}.fcs").open("wb") as file:
            file.writelines([header.getvalue(), *[block] * (4 * n_values // len(block))])
    os.sync()


def evict(paths: list[Path]) -> None:
    """Drop files from the page cache, so that small and large studies alike come from the disk."""
    for path in paths:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_plainly(paths: list[Path]) -> float:
    """Time reading the bytes once and doing nothing with them."""

    def read(path: Path) -> None:
        buffer = bytearray(1 << 22)
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    evict(paths)
    with Workers() as workers:
        return timed(lambda: list(workers.map(read, paths)), repeat=1)[0]


class Metered(Workers):
    """Counts the bytes that would travel to and from a cluster."""

    sent = 0

    def map(self, function, tasks, **options):
        for task, result in zip(tasks, super().map(function, tasks, **options), strict=True):
            if not options.get("local"):
                Metered.sent += len(pickle.dumps((function, task, result)))
            yield result


def measure(folder: str) -> dict[str, float]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    mmq.tl.lot_embed(mmq.tl.quantize(mmq.pp.arcsinh(mmq.datasets.simulate(3), 1), 8))  # load the kernels
    paths = list(Path(folder).iterdir())
    plain = read_plainly(paths)
    evict(paths)
    start, cpu = time.perf_counter(), time.process_time()
    samples = mmq.pp.arcsinh(mmq.io.read_samples(folder), COFACTOR)
    mmq.tl.lot_embed(mmq.tl.quantize(samples))
    found = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu, "plain": plain}

    sys.modules["mmq_sc.tl._quantize"].Workers = Metered
    mmq.tl.quantize(samples)
    found["travel"] = Metered.sent / len(samples)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start with it ignored
    pressed = time.perf_counter() + 0.5
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        mmq.tl.quantize(samples, 256, method="pooled")
    except KeyboardInterrupt:
        found["interrupt"] = time.perf_counter() - pressed
    # Unlike ru_maxrss, this does not inherit the parent's peak.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return found | {"peak": int(peak.split()[1]) * 1024}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2])))
        sys.exit()
    lines = [
        "| Files | Cells | Time | Plain read | CPU per million cells | Peak memory "
        "| Ctrl-C | Would travel, per sample |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
    ]
    for name, (n_files, n_cells) in CASES.items():
        with TemporaryDirectory(dir=next(iter(sys.argv[1:]), None)) as folder:
            write_files(Path(folder), n_files, n_cells)
            own = json.loads(subprocess.check_output([sys.executable, __file__, "--measure", folder]))
        millions = n_files * n_cells / 1e6
        lines.append(
            f"| {name} | {millions:,.0f} million | {own['seconds']:.1f} s | {own['plain']:.1f} s "
            f"| {1000 * own['cpu'] / millions:.0f} ms | {own['peak'] / 1e6:.0f} MB "
            f"| {own['interrupt']:.2f} s | {own['travel'] / 1e3:,.0f} kB |"
        )
        print(lines[-1], flush=True)
    (Path(__file__).parents[1] / "docs" / "tables" / "scale.md").write_text("\n".join(lines) + "\n")
