"""The time and memory of `kbrisk audit` and the review loop, from the start of each process."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.clock import run_python
from kbrisk.api import fit
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_documents
from kbrisk.documents import Document
from kbrisk.io.csv_output import write_table

_FEW, _MANY = 1000, 100_000  # mentions
_MOST, _PER_PART, _SAMPLE = 2_000_000, 250_000, 400  # links
_CONTEXT = 160  # characters on each side of a mention
_MAX_MB, _MAX_RATIO = 4096, 25  # the ratio is of the times for _MOST and _MANY
_COMMAND = "from kbrisk.cli import main; sys.exit(main())"


def _repeated(documents: list[Document], mentions: int) -> list[Document]:
    """The documents over and over, under new ids, until they have so many mentions."""
    many: list[Document] = []
    while mentions > 0:
        document = documents[len(many) % len(documents)]
        many.append(replace(document, id=str(len(many)), mentions=document.mentions[:mentions]))
        mentions -= len(document.mentions)
    return many


def measure_audit_speed(base: Path, predictions: list[Path], study: str, out: Path) -> None:
    """Time the command on the documents of `predictions`, with and without a knowledge base."""
    documents = [document for path in predictions for document in read_documents(path)]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        file, model, ranked = (Path(scratch, name) for name in ("in.jsonl", "model", "out.csv"))
        fit(predictions[0], base, model)
        uses: dict[str, list[str | Path]] = {
            "a fitted model and its knowledge base": ["--model", model],
            "a knowledge base": ["--kb", base],
            "nothing": [],
        }
        for mentions in (_MANY, _FEW):
            chosen = _repeated(documents, mentions)
            jsonl.write(map(jsonl.as_record, chosen), file)
            entities = len({title for d in chosen for m in d.mentions for title in m.candidates})
            for given, flags in uses.items():
                cost = run_python(_COMMAND, "audit", file, *flags, "--out", ranked, cores=2)
                rows.append(
                    {"mentions": mentions, "entities": entities, **cost._asdict(), "given": given}
                )
    write_table(rows, study, out)


def _table_rows(documents: list[Document]) -> Iterator[dict[str, Any]]:
    """A row for each of the documents' links with its score, over and over under new ids."""
    rows = []
    for number, document in enumerate(documents):
        for mention in (mention for mention in document.mentions if mention.entity):
            left, right = document.sides(mention, _CONTEXT)
            rows.append(
                {"doc": number, "left": left, "mention": document.string(mention), "right": right}
                | {"entity": mention.entity, "to_review": mention.gold or "NIL"}
                | {"score": mention.candidates.get(mention.entity or "")}
            )
    return (row | {"doc": f"{copy}-{row['doc']}"} for copy in count() for row in rows)


def _write_parts(documents: list[Document], links: int, folder: Path) -> None:
    folder.mkdir()
    rows = islice(_table_rows(documents), links)
    for number in range(-(-links // _PER_PART)):
        part = pa.Table.from_pylist(list(islice(rows, _PER_PART)))
        pq.write_table(part, folder / f"part-{number}.parquet")


def _check(sample: Path, verdicts: Path) -> None:
    """Stand in for a reviewer, with the column that the commands pass through."""
    records = [json.loads(line) for line in sample.read_bytes().splitlines()]
    for mention in (mention for record in records for mention in record["mentions"]):
        mention["gold"] = mention["to_review"]
    jsonl.write(records, verdicts)


def measure_loop_scaling(
    predictions: list[Path], study: str, out: Path, sizes: tuple[int, int] = (_MANY, _MOST)
) -> None:
    """Audit, sample and estimate a folder of Parquet parts, at two sizes, without a knowledge base.

    `within_target` says whether a command keeps to 4 GB, and to 25 times the smaller size's time.
    """
    documents = [document for path in predictions for document in read_documents(path)]
    rows, first = [], dict[str, float]()
    for links in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            names = "links", "ranked.parquet", "sample.jsonl", "verdicts.jsonl"
            folder, ranked, sample, verdicts = (Path(scratch, name) for name in names)
            _write_parts(documents, links, folder)
            flags: dict[str, list[str | Path]] = {
                "audit": ["--out", ranked],
                "sample": ["--size", str(_SAMPLE), "--out", sample],
                "estimate": ["--verdicts", verdicts],
            }
            for command, own in flags.items():
                if command == "estimate":
                    _check(sample, verdicts)
                cost = run_python(_COMMAND, command, folder, *own, cores=2)
                ratio = cost.seconds / first.setdefault(command, cost.seconds)
                is_within = cost.peak_mb <= _MAX_MB and ratio <= _MAX_RATIO
                rows.append(
                    {"command": command, "links": links, **cost._asdict(), "time_ratio": ratio}
                    | {"within_target": is_within}
                )
    write_table(rows, study, out)
