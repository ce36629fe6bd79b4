"""What a new process waits for: imports, compilation, and the command line."""

import os
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from harness import Row, timed

EMBED = "import mmq_sc as mmq; mmq.tl.lot_embed(mmq.tl.quantize(mmq.datasets.simulate()))"
DEMO = "import mmq_sc.cli; mmq_sc.cli.main(['demo', '--overwrite'])"


def _process(script: str, folder: str, repeat: int = 3) -> float:
    """Time a new Python that keeps its compiled kernels in ``folder``."""
    options = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": folder}, "capture_output": True}
    return timed(lambda: subprocess.run([sys.executable, "-c", script], check=True, **options), repeat)[0]


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        theirs = _process("import anndata", folder)
        for script in ("import mmq_sc", "import mmq_sc; mmq_sc.tl.quantize"):
            yield Row(f"`{script}`", _process(script, folder), "`import anndata`", theirs)
    for work, script in {
        "import, `simulate`, `quantize` and `lot_embed`": EMBED,
        "`mmq-sc demo`": DEMO,
    }.items():
        with TemporaryDirectory() as folder:
            yield Row(f"{work}, first after installing", _process(script, folder, 1), note="it compiles")
            yield Row(f"{work}, later", _process(script, folder))
