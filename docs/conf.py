"""Sphinx settings."""

from importlib import metadata
from pathlib import Path

project = "mmq_sc"
release = metadata.version("mmq-sc")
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
autosummary_ignore_module_all = False
napoleon_use_rtype = False

# Sphinx reads only below this folder, so the tutorials are copied in, and their links made to follow.
HERE = Path(__file__).parent
(HERE / "tutorials").mkdir(exist_ok=True)
for notebook in (HERE.parent / "tutorials").glob("*.ipynb"):
    (HERE / "tutorials" / notebook.name).write_bytes(notebook.read_bytes().replace(b"](../docs/", b"](../"))
