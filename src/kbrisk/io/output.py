"""Writing a file that a user named, whatever kind of file it is."""

import gzip
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from kbrisk.errors import InputError
from kbrisk.io.store import replacing

# No program would open plain text under these names.
_UNWRITTEN_SUFFIXES = (".bz2", ".xz", ".zst", ".zip", ".xlsx", ".xls", ".ods")


def require_written_kind(path: Path) -> None:
    """Refuse an output whose name promises a kind of file that is not written."""
    if path.suffix.lower() in _UNWRITTEN_SUFFIXES:
        raise InputError(
            f"{path}: a {path.suffix} file is not written. Name a text file, such as a .csv, which "
            "Excel opens. Add .gz to compress it."
        )


def _is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, none of which can be replaced."""
    descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return descriptor or (path.exists() and not path.is_file())


def _open_bytes(path: Path, stack: ExitStack) -> Any:
    if str(path) == "-":
        sys.stdout.flush()
        stack.callback(sys.stdout.buffer.flush)
        return sys.stdout.buffer
    if _is_stream(path):
        return stack.enter_context(path.open("ab"))
    target = Path(os.path.realpath(path))
    scratch = stack.enter_context(replacing(target))
    stream = stack.enter_context(scratch.open("wb"))
    if target.exists():  # before anything is written, since the mode may keep it private
        shutil.copymode(target, scratch)
    return stream


@contextmanager
def writing_bytes(path: Path) -> Iterator[Any]:
    """A stream to a file, a pipe or "-" (standard output), gzipped if the name ends in .gz.

    A plain file is replaced only if the block succeeds, and keeps its mode. A symbolic link is
    written through. An OSError names the path.
    """
    require_written_kind(path)
    try:
        with ExitStack() as stack:
            stream = _open_bytes(path, stack)
            if path.suffix.lower() == ".gz":  # without a name or a time, so that bytes repeat
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            yield stream
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(".part")):
            error.filename = str(path)
        raise


@contextmanager
def writing(path: str | Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Like `writing_bytes`, for text. Line ends are written as given."""
    if Path(path).suffix.lower() == ".parquet":
        raise InputError(f"{path}: this output is not written as Parquet. Name a text file.")
    with writing_bytes(Path(path)) as stream, ExitStack() as stack:
        if encoding == "utf-8-sig":  # the codec would leave the mark out of a pipe
            stream.write("".encode(encoding))
            encoding = "utf-8"
        text = io.TextIOWrapper(stream, encoding, errors="backslashreplace", newline="")
        stack.callback(text.detach)  # which flushes, and leaves standard output open
        yield text
