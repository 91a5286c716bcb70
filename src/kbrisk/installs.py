"""What the light install, or one without an extra, cannot do."""

from importlib.util import find_spec

from kbrisk.errors import InputError


def require_full_install(task: str, *packages: str) -> None:
    """Refuse a task, before any of it is done, if a package that it needs is not installed."""
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(
            f"{task} needs the full install, as this one lacks {', '.join(missing)}. In a checkout "
            "of kbrisk, run: pip uninstall kbrisk-light && pip install ."
        )


def require_extra(task: str, extra: str, *packages: str) -> None:
    """The same for packages that one of the extras brings, to either install."""
    if missing := [package for package in packages if not find_spec(package)]:
        folder = "." if find_spec("snakemake") else "./light"
        raise InputError(
            f"{task} needs the extra `{extra}`, as this install lacks {', '.join(missing)}. In a "
            f'checkout of kbrisk, run: pip install "{folder}[{extra}]"'
        )
