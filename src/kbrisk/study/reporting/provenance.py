"""What made a study's results."""

import platform
import subprocess
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from kbrisk.io.store import digest, header, save_json

_PACKAGES = (
    "duckdb gensim kbrisk lightgbm matplotlib numba numpy pandas pyarrow rapidfuzz scikit-learn "
    "scipy torch wikiextractor"
)


def _git(*arguments: str) -> str | None:
    """Git's answer, or None without Git or outside a repository."""
    try:
        command = ["git", *arguments]
        return subprocess.check_output(
            command, cwd=Path(__file__).parent, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def record_provenance(
    inputs: list[Path],
    made: list[Path],
    config: dict[str, Any],
    snakemake_version: str,
    out: Path,
) -> None:
    """Record the commit, versions, CPU, config and checksums behind a study's results.

    Inputs are named relative to the data folder, which is left out: it differs between machines.
    """
    folder = Path(config["data_dir"]).expanduser()
    checksums: dict[str, Any] = {}
    for path in inputs:
        name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
        # A downloaded dump recorded its date and published digests when it was verified.
        checksums[name] = header(path) if path.is_dir() else digest(path)
    # Reversed, so that of two copies of a package the one that Python imports wins.
    installed = {each.name.lower(): each.version for each in reversed(list(distributions()))}
    tools = {"python": platform.python_version(), "snakemake": snakemake_version}
    packages = {name: installed.get(name) for name in _PACKAGES.split()}
    # An installed copy of this file may lie, untracked, in someone else's repository.
    tracked = _git("ls-files", Path(__file__).name)
    facts = {
        "study": config["study"],
        "commit": _git("rev-parse", "HEAD") if tracked else None,
        "uncommitted_changes": bool(_git("status", "--porcelain", "-uno")) if tracked else None,
        "versions": tools | packages,
        "cpu": get_host_cpu_name(),  # results repeat exactly only on the same kind
        "inputs": checksums,
        "made": {str(path.relative_to(out.parent)): digest(path) for path in made},
        "config": {key: value for key, value in config.items() if key != "data_dir"},
    }
    save_json(out, "provenance", facts)
