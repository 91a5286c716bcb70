"""The finished knowledge base: one folder that can be copied to another machine."""

import os
import shutil
from pathlib import Path

from kbrisk.store import header, seal


def _link_or_copy(original: str | Path, copy: str | Path) -> None:
    try:
        os.link(original, copy)
    except OSError:  # not every file system has hard links
        shutil.copyfile(original, copy)


def assemble(parts: list[Path], keyword_threshold: float, top_topics: int, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for part in parts:
        if part.is_dir():
            hidden = shutil.ignore_patterns(".*")
            shutil.copytree(part, out / part.name, copy_function=_link_or_copy, ignore=hidden)
        else:
            _link_or_copy(part, out / part.name)
    evidence = {"keyword_threshold": keyword_threshold, "top_topics": top_topics}
    ids = {part.name: header(part)["id"] for part in parts}
    seal(out, "knowledge base", parts=ids, evidence=evidence)
