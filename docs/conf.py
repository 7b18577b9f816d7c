"""Sphinx's settings. Its source folder is the repository, so links work on GitHub and the site."""

import re

from sphinx.application import Sphinx

project = "longneedle"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/README"
include_patterns = ["README.md", "docs/**.md", "metrics/*/README.md", "notebooks/*.ipynb"]

html_theme = "furo"
html_title = "longneedle"
html_extra_path = ["index.html"]
html_show_copyright = False

myst_heading_anchors = 3
smartquotes = False  # Sphinx would set the two hyphens of a flag as a dash.
nb_execution_mode = "off"  # The notebooks keep their outputs, which the tests check.
default_role = "code"  # Docstrings put code in single backticks.
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
# These are the headings in the docstring of `Suite`.
_SECTIONS = [
    "Making rows",
    "Naming configs",
    "Inputs",
    "Checking rows",
    "Scoring",
    "Exporting",
    "The card",
]
napoleon_custom_sections = [(section, "params_style") for section in _SECTIONS]
toc_object_entries_show_parents = "hide"

_LINK = re.compile(r"\]\(([^)#]+)\)")


def _menu(caption: str, targets: list[str]) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *targets, "```", ""])


def _add_menus(app: Sphinx, name: str, source: list[str]) -> None:
    """Make the site's menu from the pages' own lists, since GitHub would show a toctree as code."""
    text = source[0]
    if name == root_doc:
        source[0] += _menu("Overview", ["../README.md"])
        for section in text.split("\n## ")[1:]:
            source[0] += _menu(section.partition("\n")[0], _LINK.findall(section))
    if name == "docs/reference/metrics":
        cards = [target for target in _LINK.findall(text) if target.endswith("README.md")]
        source[0] += _menu("Cards", cards)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_menus)
