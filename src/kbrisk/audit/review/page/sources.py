"""The page's template, style and scripts, which lie beside this module."""

from importlib.resources import files

# They become one script, which controls.js starts.
_SCRIPTS = (
    *("links.js", "verdicts.js", "conflicts.js", "typing.js", "search.js", "files.js"),
    *("view.js", "actions.js", "spans.js", "runs.js", "legacy.js", "controls.js"),
)


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def template() -> str:
    """The page's HTML, as a Jinja template."""
    return _read("page.html")


def style() -> str:
    """The page's CSS."""
    return _read("page.css")


def script() -> str:
    """All of the page's JavaScript."""
    return "\n".join(map(_read, _SCRIPTS))
