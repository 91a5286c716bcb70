"""The time and memory of `kbrisk ask`, from the start of each process."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.clock import run_python
from kbrisk.ask.readers import has_something_to_read
from kbrisk.datasets import jsonl
from kbrisk.documents import Document
from kbrisk.errors import InputError
from kbrisk.io.csv_output import write_table
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.search import entity_count
from kbrisk.links.table import links_of
from kbrisk.study.pretraining.outputs import pooled_output

_LINKS = 1000
_MAX_SECONDS, _MAX_MB = {"first": 60, "repeat": 5}, 2048
_COMMAND = "from kbrisk.cli import main; sys.exit(main())"


def _first_links(family: dict[str, Any]) -> list[Document]:
    """The documents that hold the first links of a family's first linker."""
    linker, files = next(iter(family["files"].items()))
    read, _ = pooled_output(linker, {corpus: Path(path) for corpus, path in files.items()})
    chosen, wanted = [], _LINKS
    for document in read.documents:
        if linked := [mention for mention in document.mentions if mention.entity][:wanted]:
            chosen.append(replace(document, mentions=linked))
            wanted -= len(linked)
    return chosen


def measure_ask_speed(families: list[dict[str, Any]], study: str, out: Path) -> None:
    """Time the command on two cores, with the default models, which are downloaded beforehand.

    `within_target` says whether it keeps to 2 GB and 60 seconds, or 5 seconds for a repeat.
    """
    if not families:
        raise InputError("There are no links to time: the config has no built_in.families.")
    os.environ["OMP_NUM_THREADS"] = "2"  # the job has all cores, and each run gets two
    run_python(
        "from kbrisk.api import ask; ask([{'id': 1, 'text': 'In Oslo.', 'mentions': "
        "[{'start': 3, 'end': 7, 'entity': 'Oslo'}]}], cache='none')"
    )
    rows = []
    for family in families:
        documents, names = _first_links(family), family["names"]
        kb = KnowledgeBase.open(Path(names)) if names else KnowledgeBase.empty()
        if not has_something_to_read(links := links_of(kb, documents, 1, 0)):
            continue
        given = {"family": family["name"], "links": len(links)}
        given |= {"characters": links.characters.sum(), "catalogue": entity_count(kb)}
        with tempfile.TemporaryDirectory() as scratch:
            file, opinion = Path(scratch, "links.jsonl"), Path(scratch, "opinion.jsonl")
            jsonl.write(map(jsonl.as_record, documents), file)
            flags = ["--out", opinion, "--cache", scratch, *["--kb", names] * bool(names)]
            for run, seconds in _MAX_SECONDS.items():
                cost = run_python(_COMMAND, "ask", file, *flags, cores=2)
                is_within = cost.seconds <= seconds and cost.peak_mb <= _MAX_MB
                rows.append(given | {"run": run, **cost._asdict(), "within_target": is_within})
    write_table(rows, study, out)
