"""Sphinx configuration. `make docs` builds the site into out/site."""

import functools
import inspect
import sys
from pathlib import Path

from numpydoc.xref import DEFAULT_LINKS

sys.path.append(str(Path(__file__).parent))
import public_api

project = "dynsys"
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
default_role = "literal"  # `name` in a docstring is code, as in Markdown
smartquotes = False  # would turn the "--" of an option into a dash
myst_heading_anchors = 3

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = False
html_show_sourcelink = False
html_sidebars = {"index": [], "architecture": []}  # these pages have no subpages
html_static_path = ["_static"]
html_css_files = ["layout.css"]
html_theme_options = {"navbar_align": "left", "secondary_sidebar_items": ["page-toc"]}

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "abort_on_example_error": True,
    "capture_repr": (),
    "download_all_examples": False,
    "notebook_extensions": set(),
    "min_reported_time": float("inf"),  # the times would mostly measure compilation
    "write_computation_times": False,
}

toc_object_entries_show_parents = "hide"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False  # autodoc documents the methods and properties

# dynsys.Basins and dynsys.basins would share a file on a case-insensitive file system.
autosummary_filename_map = {name: f"{name}-class" for name in public_api.CLASSES}

# Link the types in docstrings to their pages. An exported class takes precedence over a namesake.
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# numpydoc's default links need Python's intersphinx inventory, which an offline build lacks.
numpydoc_xref_aliases = {name: name for name in DEFAULT_LINKS} | {
    name.rpartition(".")[2]: name
    for name in [*public_api.REFERENCE_SECTIONS["Components of results"], *public_api.CLASSES]
}

# One page for each section, from which autosummary generates one page for each name.
_reference_directory = Path(__file__).with_name("reference")
_reference_directory.mkdir(exist_ok=True)
for _index, (_title, _names) in enumerate(public_api.REFERENCE_SECTIONS.items()):
    (_reference_directory / f"{_index}-{_title.split()[0].strip(',').lower()}.rst").write_text(
        f"{_title}\n{'=' * len(_title)}\n\n.. autosummary::\n   :toctree: generated\n"
        "   :signatures: none\n\n" + "".join(f"   ~{name}\n" for name in _names)
    )


def _skip_member(app, scope, name, member, skip, options):
    """Skip members marked "For internal use", and fields, which the Attributes section of the class describes."""
    if "For internal use" in (inspect.getdoc(member) or ""):
        return True
    is_property = isinstance(member, property | functools.cached_property)
    return True if scope == "class" and not (is_property or inspect.isroutine(member)) else None


def _hide_result_constructor(app, object_type, name, member, options, signature, return_annotation):
    """Omit the constructor signature of a result or component, which only the analyses instantiate."""
    is_result = object_type == "class" and (name in public_api.RESULTS or member in public_api.COMPONENTS)
    return ("", None) if is_result else None


def setup(app):
    """Register the event handlers with Sphinx."""
    app.connect("autodoc-skip-member", _skip_member)
    app.connect("autodoc-process-signature", _hide_result_constructor)
