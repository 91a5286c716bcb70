"""A study's time and memory by rule, from the figures that Snakemake recorded for each job."""

import csv
from collections import defaultdict
from pathlib import Path

from kbrisk.tidy import write_table


def summarise_costs(folder: str, study: str, out: Path) -> None:
    jobs: dict[str, list[dict[str, str]]] = defaultdict(list)
    for path in sorted(Path(folder).rglob("*.tsv")):
        with path.open(encoding="utf-8") as file:
            rule = path.relative_to(folder).parts[0].removesuffix(".tsv")
            jobs[rule] += csv.DictReader(file, delimiter="\t")

    def values(rows: list[dict[str, str]], column: str) -> list[float]:
        return [float(row[column]) for row in rows if row[column] not in ("NA", "-")] or [0]

    table = [
        {"rule": rule, "jobs": len(rows), "seconds": sum(values(rows, "s"))}
        | {"longest_s": max(values(rows, "s")), "peak_mb": max(values(rows, "max_rss"))}
        for rule, rows in jobs.items()
    ]
    write_table(table, study, out)
