"""The size and cost of a study's knowledge base, and from them an estimate for all of Wikipedia."""

import bz2
import os
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.costs import rule_costs
from kbrisk.io.csv_output import write_table
from kbrisk.io.store import header
from kbrisk.kb.corpus import Corpus
from kbrisk.kb.wiki.dump import dump_files
from kbrisk.progress import progress

_FULL_XML_GB = 100
_SHARDED = ("wikiextractor", "extract", "count_shard", "index_shard", "word_frequencies")
_MERGES = ("redirects", "catalogue", "corpus", "prior")


def _xml_bytes(path: Path) -> int:
    with bz2.open(path) if path.suffix == ".bz2" else path.open("rb") as file:
        return file.seek(0, os.SEEK_END)


def _gigabytes(*paths: Path) -> float:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(path.stat().st_size for path in files) / 1e9


def estimate_full_size(
    dump: list[Path], base: Path, shards: list[Path], costs: str, study: str, out: Path
) -> None:
    """Measure a knowledge base, and scale its time and disk by the amount of XML.

    `costs` is the folder of Snakemake's benchmark files. Counts are measured, but not scaled.
    """
    xml_gb = sum(map(_xml_bytes, progress(dump_files(dump), "dump files"))) / 1e9
    hours = {cost.rule: cost.seconds / 3600 for cost in rule_costs(Path(costs))}
    scaled = {
        "xml_gb": xml_gb,
        "sharded_hours": sum(hours.get(rule, 0) for rule in _SHARDED),
        "merge_hours": sum(hours[rule] for rule in _MERGES),
        "kb_gb": _gigabytes(base),
        "corpus_gb": _gigabytes(base / "corpus"),
        "shards_gb": _gigabytes(*shards),
    }
    corpus = Corpus.open(base / "corpus")
    counted = {
        "entities": header(base / "catalogue")["entities"],
        "tokens": len(corpus.tokens),
        "links": len(corpus.links),
        "prior_rows": pq.read_metadata(base / "prior" / "prior.parquet").num_rows,
    }
    rows = [
        {"quantity": name, "measured": value, "full_estimate": value * _FULL_XML_GB / xml_gb}
        for name, value in scaled.items()
    ]
    rows += [{"quantity": name, "measured": value} for name, value in counted.items()]
    write_table(rows, study, out)
