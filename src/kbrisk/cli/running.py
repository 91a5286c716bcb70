"""Running a command, and reporting what stops it."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from kbrisk.cli.arguments import parser
from kbrisk.cli.next_step import next_step
from kbrisk.errors import InputError, printable
from kbrisk.installs import require_full_install

_WORSE = 3  # of compare --fail-if-worse
_INTERRUPTED, _BROKEN_PIPE, _TERMINATED = 130, 141, 143  # as a shell reports those signals
# A large file makes millions of objects that all stay, so searching for garbage rarely pays.
_OBJECTS_BETWEEN_COLLECTIONS = 5_000_000


class _Printable(logging.Formatter):
    """Messages quote the user's files, whose text must not reach the terminal as commands."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _run(arguments: list[str]) -> NoReturn:
    package = Path(__file__).parents[1]
    root = package / "_workflow" if (package / "_workflow").is_dir() else package.parents[1]
    require_full_install("kbrisk run", "snakemake", "torch")
    if not (root / "Snakefile").is_file():
        raise InputError("kbrisk run needs the full install. kbrisk-light has no workflow.")
    # The packaged configs and profiles can be named as in a checkout.
    located = [
        str(root / argument)
        if argument.startswith(("config/", "profiles/"))
        and not Path(argument).exists()
        and (root / argument).exists()
        else argument
        for argument in arguments
    ]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile"), *located]
    os.execv(sys.executable, command)


def _dispatch(
    command: str, verify: str | None = None, fail_if_worse: bool = False, **options: Any
) -> int:
    from kbrisk import api  # after parsing, so that --help is quick
    from kbrisk.kb.knowledge_base import KnowledgeBase

    if verify:
        KnowledgeBase.open(Path(verify)).verify()
        print(f"{verify}: every file is as it was built.", file=sys.stderr)
        return 0
    if command == "compare" and options["size"] and not (options["out"] or options["html"]):
        raise InputError("Name the sample's file with --out, such as sample.jsonl.")
    result = getattr(api, command)(**options)
    print(f"Next: {next_step(command, options, result)}", file=sys.stderr)
    return _WORSE if fail_if_worse and result.is_worse else 0


def _lacks_memory(error: BaseException) -> bool:
    """Under a cap on memory, a library may fail to load, or a thread to start."""
    signs = ("failed to map segment", "allocate memory", "can't start new thread", "bad_alloc")
    is_named = not isinstance(error, InputError) and any(sign in str(error) for sign in signs)
    cause = error.__cause__ or error.__context__
    return isinstance(error, MemoryError) or is_named or bool(cause and _lacks_memory(cause))


def _problem(error: Exception) -> str | None:
    """What to tell the user. None for a fault of the program, which keeps its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if _lacks_memory(error):
        return (
            "out of memory. Unfinished outputs were not written. Raise the limit on memory (see "
            "`ulimit -v`, or your job's), or split the input."
        )
    if not isinstance(error, OSError):
        return None
    place = "" if error.filename is None else f"{error.filename}: "
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        advice = "The output was not written. Free some space, or write it elsewhere."
    elif error.errno == errno.EFBIG:
        advice = "The output was not written. Raise `ulimit -f`, or write it elsewhere."
    else:
        advice = "Check the path." if place else "The output was not written."
    return f"{place}{error.strerror or error}. {advice}"


@contextmanager
def _kill_as_interruption(received: list[int]) -> Iterator[None]:
    """Let a plain `kill` unwind as Ctrl-C does, so that unfinished files are removed."""

    def interrupt(number: int, frame: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other can set a handler
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, interrupt))
        yield


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("kbrisk").setLevel(logging.INFO)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # nor is there a need for one last search
    kills: list[int] = []
    try:
        if arguments[:1] == ["run"]:
            _run(arguments[1:])
        with _kill_as_interruption(kills):
            return _dispatch(**vars(parser().parse_args(arguments)))
    except KeyboardInterrupt:
        print("kbrisk: interrupted. Unfinished outputs were not written.", file=sys.stderr)
        return _TERMINATED if kills else _INTERRUPTED
    except BrokenPipeError:  # as after `--out - | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except Exception as error:
        if not (problem := _problem(error)):
            raise
        print(f"kbrisk: {problem}", file=sys.stderr)
        return 1
