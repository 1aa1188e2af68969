"""The site that `make docs` builds. The README is its home, and its table of pages is the menu."""

import re

project = html_title = "tomphi"
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["*.md", "docs/**.md", "manifests/*/README.md"]
exclude_patterns = [".*", "out"]
myst_heading_anchors = 3
smartquotes = False  # they would change the options and values that a reader copies
html_theme = "furo"
html_show_copyright = html_copy_source = False
suppress_warnings = ["misc.highlighting_failure"]  # Pygments has no lexer for CSV


def add_menu(app, name, source):
    if name == root_doc:
        for part, pages in re.findall(r"(?m)^\| ([\w -]+) \| (\[.*) \|$", source[0]):
            files = "\n".join(re.findall(r"\]\((.*?)\)", pages))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n\n{files}\n```\n"
    elif name.startswith("manifests/"):
        source[0] = "---\norphan: true\n---\n" + source[0]


def setup(app):
    app.connect("source-read", add_menu)
