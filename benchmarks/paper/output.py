"""Where figures and tables go."""

import io
import platform
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from joblib import cpu_count
from matplotlib.figure import Figure
from PIL import Image


@dataclass(frozen=True)
class Output:
    """A folder with ``figures/`` and ``tables/``."""

    folder: Path

    def figure(self, name: str, figure: Figure) -> None:
        """Save a PNG with a palette, which is a third of the size."""
        drawn = io.BytesIO()
        figure.savefig(drawn, dpi=100, bbox_inches="tight")
        with Image.open(drawn) as image:
            small = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        small.save(self._path(f"figures/{name}.png"), optimize=True)

    def table(self, name: str, table: pd.DataFrame, caption: str) -> None:
        """Save a table of text as Markdown, with its index as the first column."""
        table = table.reset_index()
        rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
        lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
        self._path(f"tables/{name}.md").write_text("\n".join([caption, "", *lines, ""]), encoding="utf-8")

    def _path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def machine() -> str:
    """Say what the times were measured on."""
    return f"{cpu_count()} cores ({platform.machine()}, {platform.system()})"


def by_atoms(table: pd.DataFrame) -> pd.DataFrame:
    """Head each column with its number of atoms."""
    return table.rename(columns="K = {}".format)
