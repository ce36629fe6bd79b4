"""Sphinx settings."""

from importlib.metadata import version
from pathlib import Path
from shutil import copytree, ignore_patterns

project = "mmq_sc"
release = version("mmq-sc")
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

# Sphinx reads only below this folder.
HERE = Path(__file__).parent
copytree(
    HERE.parent / "tutorials", HERE / "tutorials", ignore=ignore_patterns("*.py", ".*"), dirs_exist_ok=True
)
