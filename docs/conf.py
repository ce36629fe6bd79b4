"""Sphinx settings."""

from pathlib import Path
from types import ModuleType

import mmq_sc

project = "mmq_sc"
release = mmq_sc.__version__
copyright = "the mmq_sc developers"

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "tables", "_templates"]
templates_path = ["_templates"]
html_theme = "furo"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the tests run the tutorials
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# Public names load lazily, so Sphinx does not find them by itself.
modules = [getattr(mmq_sc, name) for name in mmq_sc.__all__]
autosummary_context = {"public": {m.__name__: m.__all__ for m in modules if isinstance(m, ModuleType)}}
napoleon_use_rtype = False

# Sphinx reads only below this folder, so the tutorials are copied in, and their links made to follow.
HERE = Path(__file__).parent
(HERE / "tutorials").mkdir(exist_ok=True)
for notebook in (HERE.parent / "tutorials").glob("*.ipynb"):
    (HERE / "tutorials" / notebook.name).write_bytes(notebook.read_bytes().replace(b"](../docs/", b"](../"))
