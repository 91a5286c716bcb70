"""The files that make up one input."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.errors import InputError


def is_path(source: Any) -> bool:
    """Whether a source names a file or a folder."""
    return isinstance(source, str | os.PathLike)


def paths_of(source: Any) -> list[Path]:
    """The files and folders that a source names. There are none if it is in memory."""
    listed = source if isinstance(source, list | tuple) else [source]
    return list(map(Path, listed)) if all(map(is_path, listed)) else []


def _by_number(path: Path) -> list[str | int]:
    """A key by which part-2 comes before part-10."""
    pieces = re.split(r"(\d+)", path.name)
    return [*(int(piece) if n % 2 else piece for n, piece in enumerate(pieces)), -1, path.name]


def _files_in(folder: Path) -> Iterator[Path]:
    # Spark and others keep their own notes under such names, as _SUCCESS and .part-0.crc.
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "_", "~$")))
    for path in sorted(shown, key=_by_number):
        yield from _files_in(path) if path.is_dir() else [path]


def files_of(source: Any) -> list[Path]:
    """A source's files, with each folder replaced by the files in and below it."""
    files: dict[str, Path] = {}
    for path in paths_of(source):
        own = list(_files_in(path)) if path.is_dir() else [path]
        if not own:
            raise InputError(f"{path}: the folder holds no file. Check the path.")
        for file in own:
            if files.setdefault(os.path.realpath(file), file) is not file:
                raise InputError(f"{file}: is given twice. Give each file once.")
    return list(files.values())


def is_in_parts(source: Any) -> bool:
    """Whether a source is a folder or several files."""
    paths = paths_of(source)
    return len(paths) > 1 or any(path.is_dir() for path in paths)


def names_within(source: Any) -> list[Path]:
    """Each file's path below the folder that holds them all."""
    holders = (path if path.is_dir() else path.parent for path in paths_of(source))
    top = os.path.commonpath(list(map(os.path.abspath, holders)))
    return [Path(os.path.relpath(file, top)) for file in files_of(source)]
