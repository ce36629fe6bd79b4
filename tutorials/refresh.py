"""Rerun tutorials and store their outputs, kept small: python tutorials/refresh.py [NOTEBOOK ...]."""

import base64
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def execute(path: Path) -> nbformat.NotebookNode:
    """Run a notebook in an empty folder."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as folder:
        options = {"record_timing": False, "store_widget_state": False, "timeout": 900}
        return NotebookClient(notebook, resources={"metadata": {"path": folder}}, **options).execute()


def shrink(notebook: nbformat.NotebookNode) -> None:
    """Drop widgets and progress bars, which need a kernel, and give each picture a palette."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if WIDGET not in output.get("data", ())]
            for data in (output.data for output in cell.outputs if "image/png" in output.get("data", ())):
                picture, small = Image.open(io.BytesIO(base64.b64decode(data["image/png"]))), io.BytesIO()
                picture.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE).save(
                    small, "png", optimize=True
                )
                data["image/png"] = base64.b64encode(small.getvalue()).decode()


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        notebook = execute(path)
        shrink(notebook)
        nbformat.write(notebook, path)
