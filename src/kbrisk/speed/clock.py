"""Measuring time and memory."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The shortest time in seconds, and the first result. Repeats leave compilation out."""
    times, results = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        results.append(work())
        times.append(time.perf_counter() - start)
    return min(times), results[0]


def run_python(statement: str, *arguments: str | Path, cores: int = 1) -> tuple[float, float]:
    """Seconds and peak megabytes of a fresh interpreter, held to some cores if possible."""
    package = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({package!r}); {statement}"
    start, peak = time.perf_counter(), 0
    child = psutil.Popen([sys.executable, "-c", code, *map(str, arguments)])
    if hasattr(child, "cpu_affinity"):
        child.cpu_affinity(child.cpu_affinity()[:cores])
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.02)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return time.perf_counter() - start, peak / 2**20


def extract(dump: Path, out: Path) -> tuple[float, float]:
    return run_python(
        "from pathlib import Path; from kbrisk.wiki.extract import extract_shard; "
        "extract_shard([Path(sys.argv[1])], 0, 1, Path(sys.argv[2]))",
        dump,
        out,
    )
